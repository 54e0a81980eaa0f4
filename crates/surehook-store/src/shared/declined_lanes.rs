//! Lanes that this node cannot serve, because their endpoints have settings that it does not know.
//!
//! Such a lane is given back, due in a few seconds. In a cluster this node then leaves it alone for
//! a second more, so that a node which knows the settings takes it first.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use surehook_types::id::EndpointId;
use surehook_types::time::Timestamp;

const WAIT: Duration = Duration::from_secs(4);

/// Short, since due lanes that a node skips still take up room in each of its polls.
const LEFT_TO_OTHERS: Duration = Duration::from_secs(1);

/// A lane that is due and has not been declined again for this long is no longer a declined one.
const REMEMBERED: Duration = Duration::from_secs(10);

/// When each declined lane is due again.
#[derive(Default)]
pub(crate) struct DeclinedLanes(Mutex<HashMap<EndpointId, Timestamp>>);

impl DeclinedLanes {
    pub fn decline(&self, id: EndpointId, now: Timestamp) {
        self.lanes().insert(id, now + WAIT);
    }

    /// When a lane that is given back now should next have a holder.
    pub fn due_at(&self, id: EndpointId, now: Timestamp) -> Timestamp {
        self.lanes().get(&id).map_or(now, |&due_at| due_at.max(now))
    }

    /// Removes from `ids` the lanes that are still left to other nodes.
    pub fn skip(&self, ids: &mut Vec<EndpointId>, now: Timestamp) {
        let lanes = self.recent(now);
        ids.retain(|id| lanes.get(id).is_none_or(|&due_at| now >= due_at + LEFT_TO_OTHERS));
    }

    /// The lanes that this node keeps declining.
    pub fn ids(&self, now: Timestamp) -> BTreeSet<EndpointId> {
        self.recent(now).keys().copied().collect()
    }

    fn recent(&self, now: Timestamp) -> MutexGuard<'_, HashMap<EndpointId, Timestamp>> {
        let mut lanes = self.lanes();
        // The upper bound lets go of a lane if the clock is set back.
        lanes.retain(|_, due_at| now < *due_at + REMEMBERED && *due_at <= now + 2 * WAIT);
        lanes
    }

    fn lanes(&self) -> MutexGuard<'_, HashMap<EndpointId, Timestamp>> {
        self.0.lock().expect("never poisoned")
    }
}
