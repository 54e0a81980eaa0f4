//! What passes between a lane and its scheduler.

use std::time::Duration;

use surehook_types::time::Timestamp;

use super::Command;
use crate::model::delivery::Pending;
use crate::model::endpoint::Endpoint;

/// What the scheduler lends a lane for one turn.
pub(crate) struct Turn<'a> {
    pub now: Timestamp,
    /// The node's lease is certain until then.
    pub leased_until: Timestamp,
    /// Asks for a slot and for the payload's memory, and gets both or neither.
    pub take_slot: &'a mut dyn FnMut(&Demand<'_>) -> bool,
    pub commands: &'a mut Vec<Command>,
}

/// What a lane needs after its turn.
pub(crate) enum Wait {
    /// Another turn by then, or sooner if something happens to it.
    Until(Timestamp),
    /// A slot, or memory for a payload.
    Slot,
    /// Nothing: it has given up its lease.
    Released,
}

/// A request that a lane wants to make.
pub(crate) struct Demand<'a> {
    pub endpoint: &'a Endpoint,
    pub delivery: &'a Pending,
    pub responsiveness: Responsiveness,
    /// The lane's other requests.
    pub in_flight: usize,
}

/// How soon an endpoint is expected to give a slot back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Responsiveness {
    /// It answers within a second, whether well or badly.
    Prompt,
    /// It has never answered.
    Unknown,
    /// It takes longer, and succeeds.
    Slow,
    /// It takes longer and fails, or it has fallen silent.
    Hanging,
}

/// A lane's part of what all the node's lanes may keep. It shrinks as the node fills.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Allowance {
    /// Deliveries kept ready.
    pub window: usize,
    /// Records that are not yet saved.
    pub unrecorded: usize,
    /// How long it keeps its lease when it has nothing to do.
    pub linger: Duration,
}

impl Allowance {
    pub const UNLIMITED: Self =
        Self { window: usize::MAX, unrecorded: usize::MAX, linger: Duration::MAX };
}
