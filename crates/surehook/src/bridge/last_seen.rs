//! What this node has last seen of its mailboxes and queues, for the list of what needs attention.
//! Reading that list never asks a user's database or broker.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use surehook_core::report::attention::{BoxFacts, MailboxPart, MailboxState, SourceFacts, Waiting};
use surehook_mailbox::operate::{Backlog, Status};
use surehook_types::id::AppId;
use surehook_types::time::Timestamp;
use tokio::sync::watch;
use tokio::time::timeout;

/// How long the list waits for a mailbox's first answer, just after the node's start.
const FIRST_ANSWER: Duration = Duration::from_secs(2);

/// A mailbox's state when it was last asked.
pub struct LastSeen {
    state: watch::Sender<Option<MailboxState>>,
    started_at: Timestamp,
}

/// Why each source's queue cannot be read, and since when.
#[derive(Default)]
pub struct QueueFaults(Mutex<BTreeMap<AppId, (String, Timestamp)>>);

impl LastSeen {
    pub fn new(now: Timestamp) -> Self {
        Self { state: watch::Sender::new(None), started_at: now }
    }

    pub fn note(&self, answer: &Result<Status, impl Display>, now: Timestamp) {
        self.state.send_modify(|state| {
            let since = match state {
                None => self.started_at,
                Some(MailboxState::Unusable { since, .. }) => *since,
                Some(MailboxState::Usable { .. }) => now,
            };
            *state = Some(match answer {
                Ok(status) => usable(status, now),
                Err(error) => MailboxState::Unusable { cause: error.to_string(), since },
            });
        });
    }

    pub async fn state(&self) -> MailboxState {
        let mut changes = self.state.subscribe();
        let first_answer = async { changes.wait_for(Option::is_some).await.is_ok() };
        timeout(FIRST_ANSWER, first_answer).await.ok();
        self.state.borrow().clone().unwrap_or_else(|| MailboxState::Unusable {
            cause: "it has not answered yet".into(),
            since: self.started_at,
        })
    }
}

fn usable(status: &Status, now: Timestamp) -> MailboxState {
    let waiting = |count, since: Option<Timestamp>| {
        since.filter(|_| count > 0).map(|since| Waiting { count, since })
    };
    let facts = |part, rows: &Backlog, gaps| {
        let lag = Duration::try_from_secs_f64(rows.lag_seconds).unwrap_or_default();
        BoxFacts {
            part,
            due: waiting(rows.pending + rows.retrying, Some(now - lag)),
            retrying: rows.retrying,
            parked: waiting(rows.parked, rows.oldest_parked_at),
            gaps,
        }
    };
    let mut boxes = vec![facts(MailboxPart::Outbox, &status.outbox, None)];
    for source in &status.sources {
        let gaps = waiting(source.gaps, source.oldest_gap_at);
        boxes.push(facts(MailboxPart::Inbox(source.source.clone()), &source.backlog, gaps));
    }
    MailboxState::Usable { boxes, unhandled_deadline: status.requests.unhandled_deadline }
}

impl QueueFaults {
    fn all(&self) -> MutexGuard<'_, BTreeMap<AppId, (String, Timestamp)>> {
        self.0.lock().expect("nothing panics under this lock")
    }

    /// `fault` is absent once the queue is read, or is no longer to be.
    pub fn note(&self, source: AppId, fault: Option<String>, now: Timestamp) {
        let mut all = self.all();
        let since = all.remove(&source).map_or(now, |(_, since)| since);
        all.extend(fault.map(|fault| (source, (fault, since))));
    }

    pub fn facts(&self) -> Vec<SourceFacts> {
        let facts = |(&id, fault): (_, &(String, Timestamp))| SourceFacts {
            queue_fault: Some(fault.clone()),
            ..SourceFacts::new(id)
        };
        self.all().iter().map(facts).collect()
    }
}
