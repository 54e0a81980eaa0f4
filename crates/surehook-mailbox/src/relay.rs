//! The loop that takes rows out of the outbox and records what became of them.

use std::collections::HashSet;
use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::future::{BoxFuture, FutureExt, join_all};
use serde::de::IgnoredAny;
use tokio::time::{Instant, sleep, timeout};
use tokio_postgres::Row;

use crate::error::storable;
use crate::param::instant;
use crate::schema::VERSION;
use crate::transport::panicked;
use crate::wait::{Backoff, Poller};
use crate::{BatchTransport, Envelope, Error, Mailbox, Outcome, Outgoing, Param, SendError};

/// A batch ends with the row that takes it past this.
const BATCH_BYTES: i64 = 4 << 20;

const ALERT_LIMIT: Duration = Duration::from_secs(30);

/// A row that failed with an unknown error, and now waits for an operator.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parked {
    /// The row as it was given to the transport.
    pub row: Outgoing,
    /// The text of the transport's [`SendError::Unknown`].
    pub cause: String,
}

/// What a relay has done since it started, for your metrics. Clones share the counts.
#[derive(Clone, Debug, Default)]
pub struct RelayMetrics(Arc<Counters>);

#[derive(Debug, Default)]
struct Counters {
    sent: AtomicU64,
    retried: AtomicU64,
    parked: AtomicU64,
}

impl RelayMetrics {
    /// Rows that were sent.
    pub fn sent(&self) -> u64 {
        self.0.sent.load(Relaxed)
    }

    /// Attempts that met a transient fault.
    pub fn retried(&self) -> u64 {
        self.0.retried.load(Relaxed)
    }

    /// Rows that were parked.
    pub fn parked(&self) -> u64 {
        self.0.parked.load(Relaxed)
    }
}

/// Sends the outbox through a transport: straight after each commit of this [`Mailbox`], and in a
/// sweep that finds everything else. Any number of instances may run one, and keys keep their order.
///
/// ```
/// use surehook_mailbox::{Error, Event, Mailbox, Outgoing, SendError, Transport};
///
/// struct Print;
///
/// impl Transport for Print {
///     async fn send(&self, row: &Outgoing) -> Result<(), SendError> {
///         println!("{} for {}", row.envelope.event_type, row.app);
///         Ok(())
///     }
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), Error> {
/// # let database = surehook_testkit::Database::new().await;
/// # let mailbox = Mailbox::new(database.url.as_str())?;
/// # mailbox.install().await?;
/// let relay = mailbox.relay(Print).on_parked(async |parked| eprintln!("{}", parked.cause));
/// let metrics = relay.metrics();
/// tokio::spawn(relay.run(std::future::pending()));
///
/// mailbox.transaction(async |tx| tx.publish(&Event::new("shop", "ping", "{}")).await).await?;
/// # surehook_testkit::eventually("a send", async || (metrics.sent() == 1).then_some(())).await;
/// # Ok(()) }
/// ```
#[must_use]
pub struct Relay<T> {
    mailbox: Mailbox,
    transport: T,
    server: Option<String>,
    alert: Box<dyn Fn(Parked) -> BoxFuture<'static, ()> + Send + Sync>,
    metrics: RelayMetrics,
    batch_rows: i32,
    concurrency: usize,
    lease: Duration,
    sweep_every: Duration,
}

/// Rows under one lease.
struct LeasedRows {
    token: String,
    ids: Vec<i64>,
}

impl Mailbox {
    /// A relay that sends this outbox through `transport`. It does nothing until you call
    /// [`Relay::run`].
    pub fn relay<T: BatchTransport>(&self, transport: T) -> Relay<T> {
        Relay {
            mailbox: self.clone(),
            transport,
            server: None,
            alert: Box::new(|_| async {}.boxed()),
            metrics: RelayMetrics::default(),
            batch_rows: 100,
            concurrency: 4,
            lease: Duration::from_secs(10),
            sweep_every: Duration::from_millis(50),
        }
    }
}

impl<T: BatchTransport> Relay<T> {
    /// The alert, which is run after a row is parked. An error is logged and counted as well.
    pub fn on_parked<F>(self, alert: impl Fn(Parked) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = ()> + Send + 'static,
    {
        Self { alert: Box::new(move |parked| alert(parked).boxed()), ..self }
    }

    /// Relays for the Surehook server database that the mailbox is [bound](crate::binding) to.
    /// Any other relay of a bound mailbox gets no rows.
    pub fn for_server(self, server: impl Into<String>) -> Self {
        Self { server: Some(server.into()), ..self }
    }

    /// A handle on the relay's counts. Take it before [`Relay::run`].
    pub fn metrics(&self) -> RelayMetrics {
        self.metrics.clone()
    }

    /// The most rows in a batch: 100 by default, and at most 10,000.
    pub fn batch_rows(self, rows: usize) -> Self {
        Self { batch_rows: rows.clamp(1, 10_000) as i32, ..self }
    }

    /// How many batches are on their way at once: 4 by default.
    pub fn concurrency(self, batches: usize) -> Self {
        Self { concurrency: batches.max(1), ..self }
    }

    /// How long the rows of a dead relay wait: 10 seconds by default. A live one renews its lease.
    pub fn lease(self, lease: Duration) -> Self {
        Self { lease: lease.clamp(Duration::from_millis(100), Duration::from_hours(24)), ..self }
    }

    /// How often an idle relay looks for retries and for other processes' rows: 50 ms by default.
    pub fn sweep_every(self, sweep_every: Duration) -> Self {
        Self { sweep_every, ..self }
    }

    /// Sends until `stop` is ready, and then lets the batches on their way finish. Faults of the
    /// database are logged and waited out.
    pub async fn run(self, stop: impl Future<Output = ()> + Send) {
        let published = self.mailbox.published.clone();
        let poller = Poller::new("the outbox".into(), published, self.sweep_every, stop);
        join_all((0..self.concurrency).map(|_| self.work(&poller))).await;
    }

    async fn work(&self, poller: &Poller<'_>) {
        while let Some(batch) = poller.next(|| self.take()).await {
            let sent = tokio::select! {
                sent = self.send(&batch) => sent,
                never = self.keep_lease(&batch) => match never {},
            };
            if let Err(error) = async { self.record_and_report(&batch, sent?).await }.await {
                tracing::warn!(%error, "outbox rows will be sent again when their lease ends");
            }
            // Rows that waited behind these are now due.
            self.mailbox.wake_relay();
        }
    }

    async fn take(&self) -> Result<Option<LeasedRows>, Error> {
        let sql = "SELECT token::text, ids, more
            FROM surehook._take($1, $2, make_interval(secs => $3), $4, $5, $6)";
        let lease = self.lease.as_secs_f64();
        let params: [&dyn Param; 6] =
            [&self.batch_rows, &BATCH_BYTES, &lease, &T::DELAYS, &VERSION, &self.server];
        let row = self.mailbox.pool.call(sql, &params).await?.remove(0);
        if row.get("more") {
            self.mailbox.wake_relay();
        }
        let batch = LeasedRows { token: row.get("token"), ids: row.get("ids") };
        Ok((!batch.ids.is_empty()).then_some(batch))
    }

    async fn keep_lease(&self, LeasedRows { token, ids }: &LeasedRows) -> Infallible {
        let sql = "SELECT surehook._renew($1::uuid, $2, make_interval(secs => $3))";
        loop {
            sleep(self.lease / 3).await;
            let params: [&dyn Param; 3] = [token, ids, &self.lease.as_secs_f64()];
            if let Err(error) = self.mailbox.pool.call(sql, &params).await {
                tracing::warn!(%error, "cannot renew the lease on outbox rows");
            }
        }
    }

    async fn send(&self, batch: &LeasedRows) -> Result<Vec<(Outgoing, Outcome)>, Error> {
        // Payloads are read apart from taking, so that the other relays do not wait for them. A
        // row may have been skipped and erased meanwhile.
        //
        // Beside an open transaction, finding a key's counter passes a version for each publish. So
        // it is read once a batch, and only in a mailbox that has been upgraded.
        let sql = "WITH used AS MATERIALIZED (
                SELECT DISTINCT o.app, o.key FROM unnest($1) taken (id),
                    LATERAL (SELECT * FROM surehook.outbox o WHERE o.id = taken.id LIMIT 1) o
                WHERE (SELECT upgraded_at IS NOT NULL FROM surehook.identity)
            ), old_keys AS MATERIALIZED (
                SELECT app, key FROM used
                WHERE (SELECT k.predates_origins FROM surehook.outbox_keys k
                       WHERE k.app = used.app AND k.key = used.key)
            )
            SELECT o.*, (SELECT id FROM surehook.identity) AS mailbox,
                o.id < (SELECT first_row FROM surehook.identity) AS row_predates_origins,
                ((o.app, o.key) IN (SELECT * FROM old_keys)) IS TRUE AS key_predates_origins
            FROM unnest($1) WITH ORDINALITY taken (id, position),
                LATERAL (SELECT * FROM surehook.outbox o WHERE o.id = taken.id LIMIT 1) o
            WHERE o.erased_at IS NULL
            ORDER BY taken.position";
        let rows = self.mailbox.pool.call(sql, &[&batch.ids]).await?;
        let rows: Vec<_> = rows.iter().map(|row| outgoing(row, self.server.is_some())).collect();
        let send = AssertUnwindSafe(async { self.transport.send_batch(&rows).await });
        let outcomes = match send.catch_unwind().await {
            Ok(outcomes) if outcomes.len() == rows.len() => Ok(outcomes),
            Ok(_) => Err(SendError::Unknown("the transport did not answer for each row".into())),
            Err(panic) => Err(panicked(&*panic)),
        };
        let mut outcomes = outcomes.unwrap_or_else(|all| vec![Outcome::Failed(all); rows.len()]);
        undo_attempts_behind_a_failure(&rows, &mut outcomes);
        Ok(rows.into_iter().zip(outcomes).collect())
    }

    async fn record_and_report(
        &self,
        batch: &LeasedRows,
        sent: Vec<(Outgoing, Outcome)>,
    ) -> Result<(), Error> {
        let parked = self.record(batch, &sent).await?;
        let counters = &self.metrics.0;
        for (row, outcome) in sent {
            let (id, app) = (row.id, &row.app);
            match outcome {
                Outcome::Sent => drop(counters.sent.fetch_add(1, Relaxed)),
                Outcome::Failed(SendError::Passing(cause)) => {
                    counters.retried.fetch_add(1, Relaxed);
                    tracing::warn!(id, app, cause, "an outbox row failed, and will be retried");
                }
                Outcome::Failed(SendError::Unknown(cause)) if parked.contains(&id) => {
                    counters.parked.fetch_add(1, Relaxed);
                    tracing::error!(id, app, cause, "parked an outbox row");
                    // An alert that hangs or panics must not take the relay with it.
                    let alert =
                        AssertUnwindSafe(async { (self.alert)(Parked { row, cause }).await });
                    if !matches!(timeout(ALERT_LIMIT, alert.catch_unwind()).await, Ok(Ok(()))) {
                        tracing::error!(id, "the alert for a parked row did not finish");
                    }
                }
                Outcome::Failed(SendError::Unknown(_)) | Outcome::NotTried => {}
            }
        }
        Ok(())
    }

    /// Saves the outcomes, and gives the ids that were parked. It retries through a short outage,
    /// because a row whose success is not saved will be sent again.
    async fn record(
        &self,
        batch: &LeasedRows,
        sent: &[(Outgoing, Outcome)],
    ) -> Result<Vec<i64>, Error> {
        let (ids, states, errors): (Vec<i64>, Vec<&str>, Vec<String>) = sent
            .iter()
            .map(|(row, outcome)| match outcome {
                Outcome::Sent => (row.id, "sent", String::new()),
                Outcome::NotTried => (row.id, "pending", String::new()),
                Outcome::Failed(SendError::Passing(cause)) => (row.id, "retrying", storable(cause)),
                Outcome::Failed(SendError::Unknown(cause)) => (row.id, "parked", storable(cause)),
            })
            .collect();
        let sql = "SELECT surehook._record($1::uuid, $2, $3, $4)";
        let (until, mut backoff) = (Instant::now() + self.lease, Backoff::outage());
        loop {
            match self.mailbox.pool.call(sql, &[&batch.token, &ids, &states, &errors]).await {
                Err(error) if error.is_passing() && Instant::now() < until => backoff.wait().await,
                result => return Ok(result?.iter().map(|row| row.get(0)).collect()),
            }
        }
    }
}

/// Only a key's first failure counts as an attempt. The rows behind it are marked as not tried.
fn undo_attempts_behind_a_failure(rows: &[Outgoing], outcomes: &mut [Outcome]) {
    let mut stopped = HashSet::new();
    for (row, outcome) in rows.iter().zip(outcomes) {
        if *outcome != Outcome::Sent
            && row.ordering_key().is_some_and(|ordering_key| !stopped.insert(ordering_key))
        {
            *outcome = Outcome::NotTried;
        }
    }
}

fn outgoing(row: &Row, to_server: bool) -> Outgoing {
    let (app, payload): (String, String) = (row.get("app"), row.get("payload"));
    let is_json = serde_json::from_str::<IgnoredAny>(&payload).is_ok();
    let (event_id, event_type): (&str, &str) = (row.get("event_id"), row.get("event_type"));
    let mut envelope = Envelope::new(event_id, event_type, payload.into());
    if !is_json {
        envelope.content_type = "text/plain; charset=utf-8".into();
    }
    // Version 1 of the mailbox had no id, and sent events under a shorter source. A receiver may have
    // stored an old row, or an old key's numbers, under that source, so those keep it. Rows for a
    // Surehook server need not, since a server was never sent that source.
    let old_source = format!("/app/{app}");
    envelope.source = match row.get("row_predates_origins") && !to_server {
        true => old_source.clone(),
        false => format!("/mailbox/{}/app/{app}", row.get::<_, &str>("mailbox")),
    };
    envelope.sequence_source = Some(old_source)
        .filter(|old_source| row.get("key_predates_origins") && *old_source != envelope.source);
    envelope.time = instant(row, "created_at");
    envelope.key = row.get("key");
    envelope.sequence = row.get("sequence");
    envelope.correlation_id = row.get("correlation_id");
    envelope.reply_to = row.get("reply_to");
    envelope.deadline = instant(row, "deadline");
    envelope.traceparent = row.get("traceparent");
    Outgoing {
        id: row.get("id"),
        app,
        channels: row.get::<_, Option<_>>("channels").unwrap_or_default(),
        tags: row.get::<_, Option<_>>("tags").unwrap_or_default(),
        deliver_at: instant(row, "deliver_at"),
        attempt: row.get::<_, i32>("attempts").saturating_add(1),
        envelope,
        message_id: row.get("message_id"),
        predates_origins: row.get("row_predates_origins"),
    }
}
