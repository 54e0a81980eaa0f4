//! The loop that claims inbox rows and runs their handlers.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::future::{BoxFuture, FutureExt, join_all};
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use crate::error::panic_message;
use crate::operate::State;
use crate::wait::Poller;
use crate::{Claim, Error, Failure, Isolation, Mailbox, Received, Tx};

type Handler<'a> =
    Box<dyn Fn(Tx, Received) -> BoxFuture<'a, Result<(), Failure>> + Send + Sync + 'a>;

/// Handles one source of the inbox. Any number of instances may run one.
///
/// A handler's changes, what it publishes and the row's handled mark commit together. It is run
/// again after a deadlock, a failure or a crash, so effects outside the database need
/// [`Received::idempotency_key`].
///
/// ```
/// use surehook_mailbox::{Envelope, Error, Mailbox};
///
/// #[derive(serde::Deserialize)]
/// struct Paid {
///     order: i64,
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), Error> {
/// # let database = surehook_testkit::Database::new().await;
/// # database.query("CREATE TABLE shipments (order_id bigint)").await;
/// # let mailbox = Mailbox::new(database.url.as_str())?;
/// # mailbox.install().await?;
/// # let done = tokio::sync::Notify::new();
/// # let shutdown = done.notified();
/// mailbox.receive("shop", &Envelope::new("evt-1", "order.paid", r#"{"order":7}"#.into())).await?;
///
/// mailbox
///     .worker("shop")
///     .on("order.paid", async |tx, _row, paid: Paid| {
///         tx.execute("INSERT INTO shipments VALUES ($1)", &[&paid.order]).await?;
/// #       done.notify_one();
///         Ok(())
///     })
///     .run(shutdown)
///     .await;
/// # assert_eq!(database.query("TABLE shipments").await, [["7"]]);
/// # Ok(()) }
/// ```
#[must_use]
pub struct Worker<'a> {
    mailbox: Mailbox,
    source: String,
    handlers: HashMap<String, Handler<'a>>,
    otherwise: Option<Handler<'a>>,
    concurrency: usize,
    lease: Duration,
    poll_every: Duration,
    isolation: Isolation,
}

impl Mailbox {
    /// A worker for one source of the inbox. Give it handlers with [`Worker::on`], and then call
    /// [`Worker::run`].
    pub fn worker<'a>(&self, source: impl Into<String>) -> Worker<'a> {
        Worker {
            mailbox: self.clone(),
            source: source.into(),
            handlers: HashMap::new(),
            otherwise: None,
            concurrency: 4,
            lease: Duration::from_secs(30),
            poll_every: Duration::from_millis(50),
            isolation: Isolation::default(),
        }
    }
}

impl<'a> Worker<'a> {
    /// Handles one event type. A payload that is not the JSON of a `T` parks its row.
    pub fn on<T, F>(
        mut self,
        event_type: impl Into<String>,
        handler: impl Fn(Tx, Received, T) -> F + Send + Sync + 'a,
    ) -> Self
    where
        T: DeserializeOwned,
        F: Future<Output = Result<(), Failure>> + Send + 'a,
    {
        let decoding = move |tx, row: Received| match row.json() {
            Ok(payload) => handler(tx, row, payload).boxed(),
            Err(failure) => std::future::ready(Err(failure)).boxed(),
        };
        self.handlers.insert(event_type.into(), Box::new(decoding));
        self
    }

    /// Handles every other row. Without this they fail and are retried, since a newer instance may
    /// know their type, and are parked after their last attempt.
    pub fn otherwise<F>(self, handler: impl Fn(Tx, Received) -> F + Send + Sync + 'a) -> Self
    where
        F: Future<Output = Result<(), Failure>> + Send + 'a,
    {
        Self { otherwise: Some(Box::new(move |tx, row| handler(tx, row).boxed())), ..self }
    }

    /// How many rows are handled at once: 4 by default. They share the task that runs the worker.
    pub fn concurrency(self, handlers: usize) -> Self {
        Self { concurrency: handlers.max(1), ..self }
    }

    /// How long a handler may take, which is also how long the row of a dead worker waits: 30
    /// seconds by default.
    pub fn lease(self, lease: Duration) -> Self {
        Self { lease, ..self }
    }

    /// How often an idle worker looks for rows that other processes wrote: 50 ms by default.
    pub fn poll_every(self, poll_every: Duration) -> Self {
        Self { poll_every, ..self }
    }

    /// The level of the handlers' transactions: READ COMMITTED by default.
    pub fn isolation(self, isolation: Isolation) -> Self {
        Self { isolation, ..self }
    }

    /// Works until `stop` is ready, and then lets running handlers finish. Faults of the database
    /// are logged and waited out.
    pub async fn run(self, stop: impl Future<Output = ()> + Send) {
        let (queue_name, arrivals) =
            (format!("inbox source {}", self.source), self.mailbox.arrivals(&self.source));
        let poller = Poller::new(queue_name, arrivals, self.poll_every, stop);
        join_all((0..self.concurrency).map(|_| self.work(&poller))).await;
    }

    async fn work(&self, poller: &Poller<'_>) {
        while let Some(first) = poller.next(|| self.claim()).await {
            self.handle(first).await;
            while !poller.is_stopping()
                && let Ok(Some(next)) = self.claim().await
            {
                self.handle(next).await;
            }
        }
    }

    async fn claim(&self) -> Result<Option<Claim>, Error> {
        Ok(self.mailbox.claim_many(&self.source, 1, self.lease).await?.pop())
    }

    async fn handle(&self, claim: Claim) {
        let attempt =
            self.mailbox.transact(self.isolation, Some(self.lease), |tx| self.attempt(tx, &claim));
        let failure = match timeout(self.lease, AssertUnwindSafe(attempt).catch_unwind()).await {
            Ok(Ok(Ok(()))) => return,
            Ok(Ok(Err(failure))) => failure,
            Ok(Err(panic)) => {
                Failure::retry(format_args!("the handler {}", panic_message(&*panic)))
            }
            Err(_) => Failure::retry(format_args!("the handler took over {:?}", self.lease)),
        };

        let (source, id, cause) = (&self.source, claim.row.id, &failure.cause);
        match self.mailbox.fail(&claim, &failure).await {
            Ok(Some(State::Parked)) => tracing::error!(source, id, cause, "parked an inbox row"),
            Ok(Some(_)) => {
                tracing::warn!(source, id, cause, "a handler failed, and will be retried")
            }
            Ok(None) => tracing::debug!(source, id, cause, "a claim was overtaken"),
            Err(error) => tracing::warn!(source, id, cause, %error, "cannot record a failure"),
        }
    }

    async fn attempt(&self, tx: Tx, claim: &Claim) -> Result<(), Failure> {
        tx.complete(claim).await?;
        let row = &claim.row;
        match self.handlers.get(&row.event_type).or(self.otherwise.as_ref()) {
            Some(handler) => handler(tx, row.clone()).await,
            None => {
                Err(Failure::retry(format_args!("no handler is registered for {}", row.event_type)))
            }
        }
    }
}
