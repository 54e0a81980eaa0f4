//! What passes between a lane and its scheduler.

use std::time::Duration;

use surehook_types::time::Timestamp;

use super::command::Command;
use super::request::Demand;

/// What the scheduler lends a lane for one turn.
pub(crate) struct Turn<'a> {
    pub now: Timestamp,
    /// No other node can take the lane before this time.
    pub leased_until: Timestamp,
    /// Asks for a slot and for the payload's memory, and gets both or neither.
    pub take_slot: &'a mut dyn FnMut(&Demand<'_>) -> bool,
    pub commands: &'a mut Vec<Command>,
}

/// When a lane needs its next turn.
pub(crate) enum NextTurn {
    /// By this time, or sooner if it gets an input.
    By(Timestamp),
    /// When a slot, and memory for a payload, may be free.
    WhenSlotIsFree,
    /// Never: it has given up its lease.
    Released,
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
