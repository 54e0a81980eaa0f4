//! What a commit tells this node's dispatcher, so that it need not wait for its next poll.
//!
//! A wake-up only saves time, and may be lost: a lane's holder also reads the store every few
//! seconds. A wake-up for another node is a row in the table `nudges`, which that node polls.

use std::sync::Arc;
use std::time::Duration;

use surehook_core::dispatch::lane::Lease;
use surehook_core::model::delivery::Pending;
use surehook_types::id::EndpointId;
use surehook_types::message::Message;

/// How long a wake-up for another node is of use. By then its holder has read the lane anyway.
/// Skipping older rows keeps a poll short while dead rows cannot be vacuumed.
pub(crate) const REMOTE_WAKEUP_LIFETIME: Duration = Duration::from_secs(6);

#[derive(Debug)]
pub enum Wakeup {
    /// A new delivery for a lane of this node, and the version of its endpoint that routed it.
    Fresh { lease: Lease, version: i64, message: Arc<Message>, delivery: Pending },
    /// A lane has new deliveries.
    Grew(EndpointId),
    /// An endpoint was changed, or deliveries that its lane may have in memory were.
    Changed(EndpointId),
    /// A lane with no holder has become due.
    Unheld,
    /// There is background work: a task, a chore, a fan-out or a key to review.
    Task,
}
