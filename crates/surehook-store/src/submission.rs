//! What is handed to [`accept`](crate::accept), and what comes back.

use std::time::Instant;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use surehook_core::source::Fingerprint;
use surehook_types::Invalid;
use surehook_types::id::{AppId, MessageId};
use surehook_types::message::Event;
use tokio::sync::oneshot;

use crate::error::Result;
use crate::idempotency::IdempotencyKey;
use crate::reference::Ref;
use crate::shared::filter_results::EventResults;

/// One request's events.
#[derive(Clone, Debug)]
pub struct Publish {
    pub app: Ref<AppId>,
    /// The events that the caller found invalid are here too, so that a repeat of the request gets
    /// their verdicts as well.
    pub events: Vec<Result<Event, Invalid>>,
    pub key: Option<IdempotencyKey>,
    /// Whether the request succeeds, and so uses up its key, even if events are turned away.
    pub partial: bool,
}

/// An outbox row. Those of one key must be given in order.
#[derive(Clone, Debug)]
pub struct Relayed {
    pub event: Result<Event, Invalid>,
    /// The id that it had before this database was restored. Its receivers may know that id.
    pub message_id: Option<MessageId>,
    /// It was published before its mailbox had an id.
    pub predates_origins: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Receipt {
    /// A verdict for each event. `repeated` verdicts are those of an earlier request with this key.
    Judged {
        app: AppId,
        verdicts: Vec<Verdict>,
        repeated: bool,
    },
    NoApplication,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Accepted {
        id: MessageId,
        #[serde(skip_serializing_if = "Option::is_none")]
        sequence: Option<i64>,
    },
    /// The event id belongs to this earlier message.
    Duplicate {
        id: MessageId,
    },
    /// It clashes with how its key was numbered before, or an outbox has reused its event id.
    Conflict {
        problem: String,
    },
    Invalid {
        field: String,
        problem: String,
    },
}

/// A request as the writer takes it.
pub(crate) struct Submission {
    pub publish: Publish,
    /// One for each event, in order. The events past its end are [`Provenance::Plain`].
    pub provenances: Vec<Provenance>,
    /// One for each event, in order, or none at all.
    pub filter_results: Vec<EventResults>,
    /// Likewise, each event's payload if it is to be stored compressed.
    pub compressed: Vec<Option<Bytes>>,
}

impl Submission {
    pub fn new(publish: Publish, provenances: Vec<Provenance>) -> Self {
        Self { publish, provenances, filter_results: Vec::new(), compressed: Vec::new() }
    }

    /// The filters' results for an event, if they hold for it as it is `stored`. A source can change
    /// an event's key while accepting it.
    pub fn results_for(&self, index: usize, stored: &Event) -> Option<&EventResults> {
        let results = self.filter_results.get(index)?;
        (self.publish.events[index].as_ref().ok()?.key == stored.key).then_some(results)
    }
}

/// How an event came, where that bears on whether it is a repeat.
#[derive(Clone, Default)]
pub(crate) enum Provenance {
    #[default]
    Plain,
    /// A request to a source, which has no id that can be trusted.
    Fingerprinted(Box<Fingerprint>),
    /// An outbox row. See [`Relayed`].
    Relayed { message_id: Option<MessageId>, predates_origins: bool },
}

impl Provenance {
    pub fn fingerprint(&self) -> Option<&Fingerprint> {
        if let Self::Fingerprinted(fingerprint) = self { Some(fingerprint) } else { None }
    }
}

/// A submission that waits for a commit.
pub(crate) struct QueuedSubmission {
    pub request: Submission,
    pub since: Instant,
    pub reply: oneshot::Sender<Result<Receipt>>,
}
