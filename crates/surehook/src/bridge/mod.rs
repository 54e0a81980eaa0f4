//! The operator's own databases and brokers: outboxes and queues lead into the pipeline, and inboxes
//! and exchanges lead out of it.

mod binding;
mod outbox;
mod queues;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use binding::{BoundMailbox, Unusable, under_key};
use surehook_core::model::endpoint::{Link, LinkKind};
use surehook_mailbox::rabbitmq::Broker;
use surehook_mailbox::{Envelope, Error, Mailbox, SendError};
use surehook_store::Store;
use surehook_types::answer::Fault;
use surehook_types::name::{Email, Uid};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::egress::Failure;
use crate::intake::Intake;
use crate::metrics;

/// What `--mailbox` and `--broker` name.
pub struct Connections {
    pub mailboxes: BTreeMap<Uid, Arc<BoundMailbox>>,
    pub brokers: BTreeMap<Uid, Broker>,
}

/// What an inbox or an exchange made of an event.
pub enum Handover {
    Taken,
    Duplicate,
    /// It will be the same until someone changes something.
    Refused(String),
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
        Ok(Self { mailboxes: mailboxes.into_iter().map(bind).collect(), brokers })
    }

    pub fn check(&self, link: &Link) -> Result<(), String> {
        match link.kind {
            LinkKind::Mailbox => find(&self.mailboxes, link).map(drop),
            LinkKind::Broker => find(&self.brokers, link).map(drop),
        }
    }

    /// Refuses a stream, if the broker is there to say that the link names one.
    pub async fn check_queue(&self, link: &Link) -> Result<(), String> {
        match self.brokers.get(&link.connection).filter(|_| link.kind == LinkKind::Broker) {
            Some(broker) => broker.consumer(&*link.name).check().await.map_err(|it| it.to_string()),
            None => Ok(()),
        }
    }

    /// Returns once the event is committed, or confirmed.
    pub async fn send(&self, link: &Link, envelope: &Envelope) -> Result<Handover, Failure> {
        let away = |detail| Failure { fault: Fault::Connect, detail };
        match link.kind {
            LinkKind::Mailbox => {
                let mailbox = find(&self.mailboxes, link).map_err(away)?;
                let mailbox = mailbox.open().await.map_err(|error| away(error.to_string()))?;
                match mailbox.receive(&link.name, envelope).await {
                    Ok(is_new) => Ok(if is_new { Handover::Taken } else { Handover::Duplicate }),
                    Err(Error::Invalid(cause)) => Ok(Handover::Refused(cause)),
                    Err(error) => Err(away(error.to_string())),
                }
            }
            LinkKind::Broker => {
                let broker = find(&self.brokers, link).map_err(away)?;
                match broker.publish(&link.name, &envelope.event_type, envelope).await {
                    Ok(()) => Ok(Handover::Taken),
                    Err(SendError::Unknown(cause)) => Ok(Handover::Refused(cause)),
                    Err(SendError::Passing(cause)) => Err(away(cause)),
                }
            }
        }
    }
}

fn find<'a, T>(named: &'a BTreeMap<Uid, T>, link: &Link) -> Result<&'a T, String> {
    let Link { kind, connection, .. } = link;
    named.get(connection).ok_or_else(|| format!("this node has no --{kind} named {connection}"))
}

/// Brings outbox rows and queues' messages in.
pub struct Bridge {
    pub connections: Arc<Connections>,
    pub store: Store,
    pub intake: Arc<Intake>,
    pub notify_email: Option<Email>,
    pub max_queued_bytes: usize,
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
            let watch = stop.clone().run_until_cancelled_owned(watch);
            loops.spawn(async { watch.await.unwrap_or_default() });
            loops.spawn(outbox::relay(bridge.clone(), name, mailbox, stop.clone()));
        }
        if !bridge.connections.brokers.is_empty() {
            loops.spawn(queues::read(bridge, stop));
        }
        loops.join_all().await;
    }
}
