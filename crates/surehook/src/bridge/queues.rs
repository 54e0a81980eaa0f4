//! Sources that read a RabbitMQ queue. Every node reads each, and acknowledges after the commit.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use surehook_core::source::{Queued, Source, Verifier};
use surehook_mailbox::rabbitmq::{Delivery, Refusal, UNREADABLE};
use surehook_types::envelope::is_envelope;
use surehook_types::id::AppId;
use surehook_types::message::{Event, JSON, Problem, ProblemReason};
use surehook_types::time::Timestamp;
use tokio::task::JoinHandle;
use tokio::time::sleep;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use super::Bridge;

/// How soon a change to a source takes effect.
const POLL: Duration = Duration::from_secs(1);

/// The messages that a reader holds unacknowledged, and so the most that share a commit.
const PREFETCH: u16 = 128;

struct Reader {
    /// When the settings that it reads with were saved.
    version: Timestamp,
    task: JoinHandle<()>,
    _stop: DropGuard,
}

/// Keeps one reader running for each such source, with its present settings.
pub async fn read(bridge: Arc<Bridge>, stop: CancellationToken) {
    let tasks = TaskTracker::new();
    let start = |source: Source, outdated: Option<Reader>| {
        let version = source.updated_at;
        let earlier = outdated.map(|reader| reader.task);
        let stop = stop.child_token();
        let task = tasks.spawn(read_queue(bridge.clone(), source, earlier, stop.clone()));
        Reader { version, task, _stop: stop.drop_guard() }
    };
    let mut readers = HashMap::<AppId, Reader>::new();
    let follow = async {
        loop {
            match bridge.store.read(|tx| async move { tx.sources().reading_queues().await }).await {
                Ok(sources) => {
                    // The readers that stay in `before` are stopped when their guards are dropped.
                    let mut before = std::mem::take(&mut readers);
                    for source in sources {
                        let id = source.id;
                        let reader = match before.remove(&id) {
                            Some(reader) if reader.version == source.updated_at => reader,
                            outdated => start(source, outdated),
                        };
                        readers.insert(id, reader);
                    }
                }
                Err(error) => tracing::warn!(%error, "cannot list the sources that read a queue"),
            }
            sleep(POLL).await;
        }
    };
    stop.run_until_cancelled(follow).await;
    tasks.close();
    tasks.wait().await;
}

async fn read_queue(
    bridge: Arc<Bridge>,
    source: Source,
    earlier: Option<JoinHandle<()>>,
    stop: CancellationToken,
) {
    // Wait until the source's earlier reader has stored its messages, so that they keep their order.
    if let Some(earlier) = earlier {
        earlier.await.ok();
    }
    let Some(queue) = &source.settings.queue else { return };
    let verifier =
        source.verifier(bridge.store.clock().now()).map_err(|invalid| invalid.to_string());
    let note = |fault| {
        bridge.connections.queue_faults.note(source.id, fault, bridge.store.clock().now());
    };
    match (queue.find_in(&bridge.connections.brokers), verifier) {
        (Ok(broker), Ok(verifier)) => {
            let keep = |messages| bridge.keep(source.id, &verifier, messages);
            let consumer = broker.consumer(&*queue.name).prefetch(PREFETCH);
            let mut fault = consumer.fault();
            // This ends with the consumer.
            let follow_faults = async {
                while fault.changed().await.is_ok() {
                    note(fault.borrow_and_update().clone());
                }
            };
            tokio::join!(consumer.run_batches(keep, stop.cancelled()), follow_faults);
        }
        (Err(error), _) | (_, Err(error)) => {
            tracing::warn!(source_id = %source.id, error, "a source's queue is not read");
            note(Some(error));
            stop.cancelled().await;
        }
    }
    note(None);
}

impl Bridge {
    /// Stores all of the messages in one commit, or none.
    async fn keep(
        &self,
        id: AppId,
        verifier: &Verifier,
        messages: Vec<Delivery>,
    ) -> Result<(), Refusal> {
        let mut events = Vec::new();
        for message in &messages {
            events.push(match &message.unreadable {
                Some(cause) => unreadable_event(message, cause),
                None => self.read_event(verifier, message)?,
            });
        }
        let received = self.intake.receive_queued(id, events).await;
        received.map_err(|error| Refusal::Passing(error.to_string()))
    }

    fn read_event(&self, verifier: &Verifier, message: &Delivery) -> Result<Event, Refusal> {
        if message.body.len() > self.max_queued_bytes {
            let limit = self.max_queued_bytes;
            return Err(Refusal::Unreadable(format!("the body has more than {limit} bytes")));
        }
        let message = message.decompressed(self.max_queued_bytes)?;
        let content_type = message.content_type.as_deref().unwrap_or(JSON);
        let envelope = is_envelope(content_type).then(|| message.envelope()).transpose()?;
        let own_type = message.event_type.as_ref().unwrap_or(&message.routing_key);
        Ok(verifier.read_queued(&Queued {
            body: &message.body,
            content_type,
            id: envelope.as_ref().map(|envelope| &*envelope.id).or(message.message_id.as_deref()),
            event_type: envelope.as_ref().map_or(own_type, |envelope| &envelope.event_type),
            traceparent: (message.traceparent.as_deref())
                .or_else(|| envelope.as_ref()?.traceparent.as_deref()),
        }))
    }
}

/// An event for a message that cannot be read. It has a problem, so it is withheld with a notice.
fn unreadable_event(message: &Delivery, cause: &str) -> Event {
    let mut event = Event::new(UNREADABLE.parse().expect("a valid name"), message.body.clone());
    event.event_id = message.message_id.as_ref().and_then(|id| id.parse().ok());
    event.content_type = message.content_type.clone();
    event.note_problem(Problem::new(ProblemReason::Unreadable, cause));
    event
}
