//! The kinds of item, with what each means and what ends it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What is wrong. The most urgent kinds come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = AttentionKind)]
pub enum Kind {
    WorkStuck,
    ProxyDown,
    MailboxUnusable,
    QueueUnread,
    SourceRefusing,
    SourceWithoutEndpoint,
    EndpointFailing,
    EndpointGone,
    EndpointNeedsNewerNode,
    KeysBlocked,
    DeliveriesFailed,
    RowsParked,
    MailboxLagging,
    RequestsOverdue,
    Gaps,
    EventsWithheld,
    EndpointBehind,
    ConsumerStalled,
    ListIncomplete,
    EndpointRetrying,
    EndpointThrottled,
    EndpointPaused,
    EndpointDisabled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = AttentionSeverity)]
pub enum Severity {
    /// Surehook cannot do its own work.
    Problem,
    /// Events wait or are lost until someone acts.
    Warning,
    /// Someone chose it, or it may pass by itself.
    Info,
}

impl Kind {
    pub const ALL: [Self; 23] = [
        Self::WorkStuck,
        Self::ProxyDown,
        Self::MailboxUnusable,
        Self::QueueUnread,
        Self::SourceRefusing,
        Self::SourceWithoutEndpoint,
        Self::EndpointFailing,
        Self::EndpointGone,
        Self::EndpointNeedsNewerNode,
        Self::KeysBlocked,
        Self::DeliveriesFailed,
        Self::RowsParked,
        Self::MailboxLagging,
        Self::RequestsOverdue,
        Self::Gaps,
        Self::EventsWithheld,
        Self::EndpointBehind,
        Self::ConsumerStalled,
        Self::ListIncomplete,
        Self::EndpointRetrying,
        Self::EndpointThrottled,
        Self::EndpointPaused,
        Self::EndpointDisabled,
    ];

    pub fn severity(self) -> Severity {
        match self {
            Self::WorkStuck | Self::ProxyDown | Self::MailboxUnusable | Self::QueueUnread => {
                Severity::Problem
            }
            Self::SourceRefusing
            | Self::SourceWithoutEndpoint
            | Self::EndpointFailing
            | Self::EndpointGone
            | Self::EndpointNeedsNewerNode
            | Self::KeysBlocked
            | Self::DeliveriesFailed
            | Self::RowsParked
            | Self::MailboxLagging
            | Self::RequestsOverdue
            | Self::Gaps
            | Self::EventsWithheld
            | Self::EndpointBehind
            | Self::ConsumerStalled
            | Self::ListIncomplete => Severity::Warning,
            Self::EndpointRetrying
            | Self::EndpointThrottled
            | Self::EndpointPaused
            | Self::EndpointDisabled => Severity::Info,
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::WorkStuck => "Background work is stuck",
            Self::ProxyDown => "The egress proxy cannot be used",
            Self::MailboxUnusable => "A mailbox cannot be used",
            Self::QueueUnread => "A queue cannot be read",
            Self::SourceRefusing => "Requests are refused",
            Self::SourceWithoutEndpoint => "Events go to no endpoint",
            Self::EndpointFailing => "Delivery has stopped",
            Self::EndpointGone => "Disabled by the receiver",
            Self::EndpointNeedsNewerNode => "Deliveries wait for a newer node",
            Self::KeysBlocked => "Keys are blocked",
            Self::DeliveriesFailed => "Deliveries have failed for good",
            Self::RowsParked => "Rows are parked",
            Self::MailboxLagging => "A mailbox is behind",
            Self::RequestsOverdue => "Nobody handles overdue requests",
            Self::Gaps => "Keys wait for missing events",
            Self::EventsWithheld => "Events are withheld",
            Self::EndpointBehind => "Deliveries have waited for over an hour",
            Self::ConsumerStalled => "A consumer has stopped reading",
            Self::ListIncomplete => "This list is incomplete",
            Self::EndpointRetrying => "Attempts are failing",
            Self::EndpointThrottled => "Receivers ask for fewer requests",
            Self::EndpointPaused => "Delivery is paused",
            Self::EndpointDisabled => "Disabled while messages come",
        }
    }

    /// What ends an item of this kind.
    pub fn advice(self) -> &'static str {
        match self {
            Self::WorkStuck => "Check that a node is live, and read the nodes' logs.",
            Self::ProxyDown => {
                "Repair the proxy, or --egress-proxy. Delivery then goes on by itself."
            }
            Self::MailboxUnusable => "Repair the cause. The server then reconnects by itself.",
            Self::QueueUnread => "Repair the broker or the queue. The server then reads on.",
            Self::SourceRefusing => {
                "Repair the cause, and have the provider send them again: they are not stored."
            }
            Self::SourceWithoutEndpoint => "Add an endpoint, and then deliver everything to it.",
            Self::EndpointFailing => "Repair the cause, and then deliver everything.",
            Self::EndpointGone => "Deliver everything once the receiver is back, or delete it.",
            Self::EndpointNeedsNewerNode => "Finish the upgrade.",
            Self::KeysBlocked => "Resend or skip the message that blocks each key.",
            Self::DeliveriesFailed => {
                "Deliver them before retention deletes them, or dismiss them."
            }
            Self::RowsParked => "Repair what their errors name, and retry them. Or skip them.",
            Self::MailboxLagging => {
                "Read the errors of rows that are retried. For an inbox, check that a worker runs."
            }
            Self::RequestsOverdue => "Run a worker on the source that their reply_to names.",
            Self::Gaps => "Have the missing events sent, or skip each gap.",
            Self::EventsWithheld => "Release or dismiss each event.",
            Self::EndpointBehind => "Repair the cause and retry now, or raise its limits.",
            Self::ConsumerStalled => {
                "Start the consumer. If it is gone, delete it or its destination."
            }
            Self::ListIncomplete => "End some of the other items, and the rest appear.",
            Self::EndpointRetrying => "Retries go on by themselves. After a repair, retry now.",
            Self::EndpointThrottled => "The rate goes up again by itself.",
            Self::EndpointPaused => "Resume it when the receiver is ready.",
            Self::EndpointDisabled => "Enable it and deliver what it missed, or delete it.",
        }
    }
}
