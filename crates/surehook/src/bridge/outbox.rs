//! Outbox rows become messages. Each keeps its event id, so a row that is relayed again after a
//! crash between the two databases is a duplicate, and that counts as sent.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use surehook_core::model::notice::{Notice, Parked};
use surehook_mailbox::binding::Receipt as RowReceipt;
use surehook_mailbox::{BatchTransport, Outcome, Outgoing, SendError};
use surehook_store::{Error, Receipt, Relayed, Verdict};
use surehook_types::Invalid;
use surehook_types::id::MessageId;
use surehook_types::message::Event;
use surehook_types::name::Uid;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::Bridge;
use super::binding::{BoundMailbox, HEARTBEAT, Unusable};
use crate::tenant::Tenant;

const BATCH_ROWS: usize = 500;

/// How long one application's rows may take to check against their schemas. A batch has other
/// applications' rows too, so the rows that are left by then are retried later.
const CHECK_TIME: Duration = Duration::from_millis(500);
const PUT_OFF: &str = "the application's earlier rows took long to check against their schemas";

/// How soon a mailbox that cannot be used is tried again.
const RETRY: Duration = Duration::from_secs(1);

#[derive(Clone)]
struct OutboxRelay {
    bridge: Arc<Bridge>,
    name: Uid,
    mailbox: Arc<BoundMailbox>,
}

/// A row's message, or why it has none.
type Stored = Result<MessageId, Outcome>;

/// Relays a mailbox's outbox whenever the mailbox belongs to this server's database.
pub async fn relay(
    bridge: Arc<Bridge>,
    name: Uid,
    mailbox: Arc<BoundMailbox>,
    stop: CancellationToken,
) {
    let outbox = OutboxRelay { bridge, name, mailbox };
    while stop.run_until_cancelled(outbox.until_usable()).await.is_some() {
        let Ok(mailbox) = outbox.mailbox.open().await else { continue };
        let relay = mailbox.relay(outbox.clone()).for_server(outbox.mailbox.server());
        let stop = stop.child_token();
        tokio::join!(relay.batch_rows(BATCH_ROWS).run(stop.cancelled()), async {
            stop.run_until_cancelled(outbox.until_refused()).await;
            stop.cancel();
        });
    }
}

impl OutboxRelay {
    async fn until_usable(&self) {
        let mut logged = String::new();
        while let Err(error) = self.mailbox.heartbeat(&self.name).await {
            let error = error.to_string();
            if error != logged {
                tracing::error!(mailbox = %self.name, error, "cannot use a mailbox");
                logged = error;
            }
            sleep(RETRY).await;
        }
    }

    /// Returns when the mailbox refuses this server. An outage does not end it, since the relay
    /// retries by itself and notes the cause on the rows.
    async fn until_refused(&self) {
        loop {
            sleep(HEARTBEAT).await;
            if self.mailbox.heartbeat(&self.name).await.is_err_and(|error| error.is_refusal()) {
                return;
            }
        }
    }
}

impl BatchTransport for OutboxRelay {
    const DELAYS: bool = true;

    async fn send_batch(&self, rows: &[Outgoing]) -> Vec<Outcome> {
        let sent = self.send_and_confirm(rows).await;
        sent.unwrap_or_else(|error| vec![transient(&error); rows.len()])
    }
}

fn transient(error: &dyn std::error::Error) -> Outcome {
    Outcome::Failed(SendError::Passing(error.to_string()))
}

impl OutboxRelay {
    async fn send_and_confirm(&self, rows: &[Outgoing]) -> Result<Vec<Outcome>, Unusable> {
        let binding = self.mailbox.check().await?;
        let stored = self.send_all(rows).await;
        let receipt = |(row, stored): (&Outgoing, &Stored)| {
            Some(RowReceipt { row_id: row.id, message_id: stored.as_ref().ok()?.to_string() })
        };
        let receipts: Vec<_> = rows.iter().zip(&stored).filter_map(receipt).collect();
        if !receipts.is_empty() {
            self.mailbox.confirm(binding, &receipts).await?;
        }
        Ok(stored.into_iter().map(|stored| stored.err().unwrap_or(Outcome::Sent)).collect())
    }

    async fn send_all(&self, rows: &[Outgoing]) -> Vec<Stored> {
        let mut by_app: BTreeMap<&str, Vec<(usize, &Outgoing)>> = BTreeMap::new();
        for (index, row) in rows.iter().enumerate() {
            by_app.entry(&row.app).or_default().push((index, row));
        }
        let send = async |(app, rows): (&str, Vec<(usize, &Outgoing)>)| {
            let (indexes, rows): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
            let stored = self.send(app, &rows).await;
            let stored = stored.unwrap_or_else(|error| vec![Err(transient(&error)); rows.len()]);
            indexes.into_iter().zip(stored)
        };
        let stored = join_all(by_app.into_iter().map(send).collect::<Vec<_>>()).await;
        stored.into_iter().flatten().collect::<BTreeMap<_, _>>().into_values().collect()
    }

    /// Sends one application's rows in one commit.
    async fn send(&self, app: &str, rows: &[&Outgoing]) -> Result<Vec<Stored>, Error> {
        let (mut offered, mut relayed, mut stopped) = (Vec::new(), Vec::new(), HashSet::new());
        let (tenant, began) = (Tenant::application(app), Instant::now());
        let mut stored = vec![Err(Outcome::NotTried); rows.len()];
        for (index, row) in rows.iter().enumerate() {
            let key = row.envelope.key.as_ref();
            if key.is_some_and(|key| stopped.contains(key)) {
                continue;
            }
            if index > 0 && began.elapsed() > CHECK_TIME && self.has_schema(row).await? {
                stored[index] = Err(Outcome::Failed(SendError::Passing(PUT_OFF.into())));
                stopped.extend(key);
                continue;
            }
            let event = self.check(tenant, row).await?;
            stopped.extend(key.filter(|_| event.is_err()));
            offered.push(index);
            let message_id = row.message_id.as_ref().and_then(|id| id.parse().ok());
            relayed.push(Relayed { event, message_id, predates_origins: row.predates_origins });
        }

        let messages = match self.bridge.intake.relay(app, relayed).await? {
            Receipt::Judged { verdicts, .. } => verdicts.into_iter().map(message).collect(),
            Receipt::NoApplication => {
                vec![Err(format!("the server has no application {app}")); offered.len()]
            }
        };
        let mut notices = Vec::new();
        let mut parked = HashSet::new();
        for (index, message) in offered.into_iter().zip(messages) {
            let row = rows[index];
            match message {
                Ok(id) => stored[index] = Ok(id),
                // Only the first row of a key that is refused is parked. The later ones wait for it.
                Err(_) if row.envelope.key.as_ref().is_some_and(|key| !parked.insert(key)) => {}
                Err(cause) => {
                    notices.push(self.notice(row, &cause));
                    stored[index] = Err(Outcome::Failed(SendError::Unknown(cause)));
                }
            }
        }
        // The notices are stored before the rows are parked, so a crash may repeat one but loses none.
        if !notices.is_empty() {
            self.bridge.raise(notices).await?;
        }
        Ok(stored)
    }

    async fn has_schema(&self, row: &Outgoing) -> Result<bool, Error> {
        match event(row) {
            Ok(event) => self.bridge.intake.event_types.enforces_schema(&event.event_type).await,
            Err(_) => Ok(false),
        }
    }

    /// The outer error is the store's, and the inner one the row's.
    async fn check(&self, tenant: Tenant, row: &Outgoing) -> Result<Result<Event, Invalid>, Error> {
        match event(row) {
            Ok(event) => self.bridge.intake.event_types.check(tenant, event).await,
            invalid => Ok(invalid),
        }
    }

    fn notice(&self, row: &Outgoing, cause: &str) -> Notice {
        Notice::Parked(Parked {
            mailbox: self.name.clone(),
            row_id: row.id,
            app: row.app.clone(),
            event_id: row.envelope.id.clone(),
            cause: cause.into(),
        })
    }
}

fn event(row: &Outgoing) -> Result<Event, Invalid> {
    let channels = row.channels.iter().map(|name| name.parse()).collect::<Result<_, String>>();
    let tags = row.tags.iter().map(|name| name.parse()).collect::<Result<_, String>>();
    let mut event = row.envelope.clone().into_event()?;
    // Version 0.1.0 began this key, so the server has its numbers under no origin.
    if row.envelope.sequence_source.is_some() {
        event.set_key_origin(None);
    }
    Ok(Event {
        channels: channels.map_err(|rule| Invalid::new("channels", rule))?,
        tags: tags.map_err(|rule| Invalid::new("tags", rule))?,
        deliver_at: row.deliver_at,
        ..event
    })
}

/// The row's message, or why it was refused.
fn message(verdict: Verdict) -> Result<MessageId, String> {
    match verdict {
        Verdict::Accepted { id, .. } | Verdict::Duplicate { id } => Ok(id),
        Verdict::Conflict { problem } => Err(problem),
        Verdict::Invalid { field, problem } => Err(Invalid { field, problem }.to_string()),
    }
}
