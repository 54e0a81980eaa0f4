//! Notices: what an owner is told, as an operational webhook and as an email.

mod email;
mod optional;

pub use email::NoticeEmail;
pub use optional::{
    Attempted, FinishedTask, OptionalNotice, SVIX_TASK_KINDS, TaskEnding, TaskResult,
};
use serde::{Deserialize, Serialize};
use surehook_types::id::{AppId, AttemptId, EndpointId, Id, MessageId};
use surehook_types::message::{Event, Problem};
use surehook_types::name::{EventId, EventOrigin, Key, Uid};
use surehook_types::time::Timestamp;

use crate::model::delivery::Ending;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", content = "data")]
pub enum Notice {
    #[serde(rename = "message.attempt.exhausted")]
    Exhausted(Exhausted),
    #[serde(rename = "endpoint.disabled")]
    Disabled(Trouble),
    #[serde(rename = "endpoint.failing")]
    Failing(Trouble),
    #[serde(rename = "endpoint.rejecting")]
    Rejecting(Trouble),
    #[serde(rename = "endpoint.recovered")]
    Recovered(Trouble),
    #[serde(rename = "source.gap")]
    Gap(Gap),
    #[serde(rename = "source.withheld")]
    Withheld(Withheld),
    #[serde(rename = "mailbox.parked")]
    Parked(Parked),
    #[serde(rename = "mailbox.inbox.parked")]
    InboxParked(InboxParked),
}

/// The endpoint that a notice is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Subject {
    pub app_id: AppId,
    pub app_uid: Option<Uid>,
    pub endpoint_id: EndpointId,
    pub endpoint_uid: Option<Uid>,
    pub url: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Trouble {
    #[serde(flatten)]
    pub subject: Subject,
    pub cause: String,
    pub fail_since: Option<Timestamp>,
    /// Pending deliveries.
    pub backlog: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trigger: Option<Trigger>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Trigger {
    Manual,
    Automatic,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Exhausted {
    #[serde(flatten)]
    pub subject: Subject,
    pub msg_id: MessageId,
    pub msg_event_id: Option<EventId>,
    pub reason: Ending,
    pub last_attempt: LastAttempt,
}

/// Svix's notices always have a last attempt. So a delivery that was never attempted gets one with an
/// id of zeros and status 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LastAttempt {
    pub id: AttemptId,
    pub response_status_code: u16,
    pub timestamp: Timestamp,
}

/// The source that a notice is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SourceSubject {
    pub source_id: AppId,
    pub source_uid: Option<Uid>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Gap {
    #[serde(flatten)]
    pub subject: SourceSubject,
    pub key: Key,
    /// Whose numbers these are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<EventOrigin>,
    /// The first number that is missing.
    pub awaited: i64,
    pub since: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Withheld {
    #[serde(flatten)]
    pub subject: SourceSubject,
    pub msg_id: MessageId,
    pub msg_event_id: Option<EventId>,
    pub problem: Problem,
}

/// An outbox row that the server refused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Parked {
    pub mailbox: Uid,
    pub row_id: i64,
    pub app: String,
    pub event_id: String,
    pub cause: String,
}

/// Inbox rows of one source that are parked for one cause.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InboxParked {
    pub mailbox: Uid,
    pub source: String,
    pub cause: String,
    /// How many there were at first. More may follow, with no further notice.
    pub rows: i32,
    /// The oldest of them.
    pub row_id: i64,
    pub event_id: String,
    pub event_type: String,
}

impl Notice {
    pub fn event_type(&self) -> &'static str {
        match self {
            Self::Exhausted(_) => "message.attempt.exhausted",
            Self::Disabled(_) => "endpoint.disabled",
            Self::Failing(_) => "endpoint.failing",
            Self::Rejecting(_) => "endpoint.rejecting",
            Self::Recovered(_) => "endpoint.recovered",
            Self::Gap(_) => "source.gap",
            Self::Withheld(_) => "source.withheld",
            Self::Parked(_) => "mailbox.parked",
            Self::InboxParked(_) => "mailbox.inbox.parked",
        }
    }

    /// The id of what it is about. Emails are gathered by this and the event type.
    pub fn subject_id(&self) -> u128 {
        match self {
            Self::Exhausted(details) => details.subject.endpoint_id.bits(),
            Self::Disabled(details)
            | Self::Failing(details)
            | Self::Rejecting(details)
            | Self::Recovered(details) => details.subject.endpoint_id.bits(),
            Self::Gap(Gap { subject, .. }) | Self::Withheld(Withheld { subject, .. }) => {
                subject.source_id.bits()
            }
            // Mailboxes have no ids, so one email stands for them all.
            Self::Parked(_) | Self::InboxParked(_) => AppId::SYSTEM.bits(),
        }
    }

    /// The application or source that it is about.
    pub fn app_id(&self) -> AppId {
        match self {
            Self::Exhausted(details) => details.subject.app_id,
            Self::Disabled(details)
            | Self::Failing(details)
            | Self::Rejecting(details)
            | Self::Recovered(details) => details.subject.app_id,
            Self::Gap(Gap { subject, .. }) | Self::Withheld(Withheld { subject, .. }) => {
                subject.source_id
            }
            Self::Parked(_) | Self::InboxParked(_) => AppId::SYSTEM,
        }
    }

    /// The notice as a message of the system application.
    pub fn event(&self) -> Event {
        event(self.event_type(), self)
    }
}

fn event(event_type: &str, notice: &impl Serialize) -> Event {
    let payload = serde_json::to_vec(notice).expect("a notice is plain data");
    Event::new(event_type.parse().expect("a valid name"), payload.into())
}
