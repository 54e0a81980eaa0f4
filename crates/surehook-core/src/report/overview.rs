//! All endpoints at a glance.

use std::collections::BTreeMap;

use surehook_types::id::EndpointId;
use surehook_types::time::Timestamp;

use crate::dispatch::lane::{HealthState, LaneState};

#[derive(Clone, Debug, Default)]
pub struct Overview {
    pub endpoints: i64,
    /// The endpoints that are unhealthy or have a backlog. All others are healthy and idle.
    pub notable: BTreeMap<EndpointId, Condition>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Condition {
    pub state: HealthState,
    pub backlog: i64,
    pub oldest_pending_at: Option<Timestamp>,
    pub blocked_keys: i64,
}

impl Condition {
    /// Adds what the endpoint's lane knows. Set `backlog` first.
    pub fn add_lane(&mut self, lane: &LaneState, now: Timestamp) {
        self.state = lane.health_state(self.backlog > 0, now);
    }
}

impl Overview {
    /// How many endpoints are in each state. Every state has an entry, even with none.
    pub fn states(&self) -> BTreeMap<HealthState, i64> {
        let mut states = BTreeMap::from(HealthState::ALL.map(|state| (state, 0)));
        for condition in self.notable.values() {
            *states.entry(condition.state).or_default() += 1;
        }
        let others = self.endpoints - self.notable.len() as i64;
        *states.entry(HealthState::Healthy).or_default() += others.max(0);
        states
    }

    pub fn backlog(&self) -> i64 {
        self.notable.values().map(|condition| condition.backlog).sum()
    }

    pub fn oldest_pending_at(&self) -> Option<Timestamp> {
        self.notable.values().filter_map(|condition| condition.oldest_pending_at).min()
    }

    pub fn blocked_keys(&self) -> i64 {
        self.notable.values().map(|condition| condition.blocked_keys).sum()
    }
}

#[cfg(test)]
mod tests {
    use surehook_types::id::Id;

    use super::HealthState::*;
    use super::*;

    #[test]
    fn an_endpoint_with_nothing_of_note_is_healthy() {
        let of = |state| Condition { state, ..Default::default() };
        let conditions = [Healthy, Disabled, Disabled, Open].map(of);
        let notable = (0..).map(EndpointId::from_bits).zip(conditions).collect();
        let overview = Overview { endpoints: 10, notable };
        assert_eq!([Healthy, Disabled, Probing].map(|state| overview.states()[&state]), [7, 2, 0]);
    }
}
