//! The operator's own databases and brokers: outboxes and queues lead into the pipeline, and inboxes
//! and exchanges lead out of it.

mod binding;
mod last_seen;
mod outbox;
mod queues;
mod upkeep;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

pub use binding::{BoundMailbox, Unusable, under_key};
use futures_util::future::join_all;
use last_seen::QueueFaults;
use surehook_core::model::endpoint::Link;
use surehook_core::model::notice::Notice;
use surehook_core::report::attention::{Facts, MailboxFacts};
use surehook_mailbox::Mailbox;
use surehook_mailbox::rabbitmq::Broker;
use surehook_store::Store;
use surehook_types::name::{Email, Uid};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::intake::Intake;
use crate::metrics;

/// What `--mailbox` and `--broker` name.
pub struct Connections {
    pub mailboxes: BTreeMap<Uid, Arc<BoundMailbox>>,
    pub brokers: BTreeMap<Uid, Broker>,
    queue_faults: QueueFaults,
}

impl Connections {
    pub async fn new(
        mailboxes: BTreeMap<Uid, Mailbox>,
        brokers: BTreeMap<Uid, Broker>,
        store: &Store,
    ) -> surehook_store::Result<Self> {
        let server = store.read(|tx| async move { tx.database().id().await }).await?;
        let bind = |(name, mailbox)| {
            (name, Arc::new(BoundMailbox::new(mailbox, store.clone(), server.clone())))
        };
        let mailboxes = mailboxes.into_iter().map(bind).collect();
        Ok(Self { mailboxes, brokers, queue_faults: QueueFaults::default() })
    }

    /// This node's part of the facts for the list of what needs attention.
    pub async fn facts(&self) -> Facts {
        let mut mailboxes = Vec::new();
        for (name, mailbox) in &self.mailboxes {
            mailboxes.push(async move {
                MailboxFacts { name: name.clone(), state: mailbox.last_seen.state().await }
            });
        }
        let mailboxes = join_all(mailboxes).await;
        Facts { mailboxes, sources: self.queue_faults.facts(), ..Facts::default() }
    }

    /// Refuses a stream, if the broker is there to say that the link names one.
    pub async fn check_queue(&self, link: &Link) -> Result<(), String> {
        match self.brokers.get(&link.connection).filter(|_| link.scheme() == "broker") {
            Some(broker) => {
                broker.consumer(&*link.name).check().await.map_err(|error| error.to_string())
            }
            None => Ok(()),
        }
    }
}

/// Brings outbox rows and queues' messages in.
pub struct Bridge {
    pub connections: Arc<Connections>,
    pub store: Store,
    pub intake: Arc<Intake>,
    pub notify_email: Option<Email>,
    pub max_queued_bytes: usize,
    /// How long a mailbox's finished rows are kept. Absent if this server leaves them alone.
    pub mailbox_retention: Option<Duration>,
}

impl Bridge {
    /// Ends after the stop, once what is on its way is stored.
    pub async fn run(self, stop: CancellationToken) {
        let (bridge, mut loops) = (Arc::new(self), JoinSet::new());
        for (name, mailbox) in bridge.connections.mailboxes.clone() {
            let watched = mailbox.clone();
            let watch = metrics::watch_mailbox(name.clone(), move || {
                let mailbox = watched.clone();
                async move { mailbox.status().await.ok() }
            });
            loops.spawn(until(stop.clone(), watch));
            let report = upkeep::report_parked(bridge.clone(), name.clone(), mailbox.clone());
            loops.spawn(until(stop.clone(), report));
            if let Some(retention) = bridge.mailbox_retention {
                let prune = upkeep::prune(name.clone(), mailbox.clone(), retention);
                loops.spawn(until(stop.clone(), prune));
            }
            loops.spawn(outbox::relay(bridge.clone(), name, mailbox, stop.clone()));
        }
        if !bridge.connections.brokers.is_empty() {
            loops.spawn(queues::read(bridge, stop));
        }
        loops.join_all().await;
    }

    /// Raises notices about mailboxes, which are emailed to the operator.
    async fn raise(&self, notices: Vec<Notice>) -> surehook_store::Result<()> {
        let email = self.notify_email.clone();
        self.store
            .write(|tx| async move { tx.notices().raise(email.as_ref(), &notices).await })
            .await
    }
}

/// Runs work that may be cut off at any point.
async fn until(stop: CancellationToken, work: impl Future<Output = ()>) {
    stop.run_until_cancelled(work).await;
}
