//! Whose background work is next on this node.

use std::sync::Mutex;

use surehook_types::id::{AppId, Id};

#[derive(Default)]
pub(crate) struct Background {
    pub fan_outs: RoundRobin,
    pub chores: RoundRobin,
    pub tasks: RoundRobin,
    pub reviews: RoundRobin,
    /// Held during a step on SQLite.
    pub step: tokio::sync::Mutex<()>,
}

/// Goes round the applications in the order of their ids.
#[derive(Default)]
pub(crate) struct RoundRobin(Mutex<u128>);

impl RoundRobin {
    /// The lowest id that has not had its turn in this round.
    pub fn next_id(&self) -> u128 {
        *self.0.lock().expect("never poisoned")
    }

    /// Notes whose turn it was. If no application had work, the next round begins.
    pub fn served(&self, app: Option<AppId>) {
        *self.0.lock().expect("never poisoned") = app.map_or(0, |app| app.bits() + 1);
    }
}
