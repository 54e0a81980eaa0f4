//! All endpoints at a glance, and which of them to look at first.

use std::cmp::Reverse;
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
    /// Its latest attempt failed.
    pub failing: bool,
    /// It was the receiver that disabled it.
    pub gone: bool,
    pub backlog: i64,
    pub oldest_pending_at: Option<Timestamp>,
    pub blocked_keys: i64,
}

impl Condition {
    /// Adds what the endpoint's lane knows. Set `backlog` first.
    pub fn add_lane(&mut self, lane: &LaneState, now: Timestamp) {
        self.state = lane.health_state(self.backlog > 0, now);
        self.failing = lane.is_failing();
    }

    /// The endpoint's rank among those that need attention, with 0 the worst. Endpoints that stopped
    /// by themselves come first, then those that are slowed, and then those that someone stopped.
    fn urgency(&self) -> Option<u8> {
        use HealthState::*;
        match self.state {
            Open | Probing => Some(0),
            Disabled if self.gone => Some(0),
            Disabled if self.backlog == 0 => None,
            Paused | Disabled => Some(4),
            _ if self.blocked_keys > 0 => Some(1),
            Throttled => Some(3),
            _ if self.failing => Some(2),
            Recovering => Some(5),
            Healthy => None,
        }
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

    /// The endpoints that need attention, worst first.
    pub fn attention(&self) -> impl Iterator<Item = EndpointId> + use<> {
        let rank = |(&id, condition): (_, &Condition)| {
            Some((condition.urgency()?, Reverse(condition.backlog), id))
        };
        let mut ranked: Vec<_> = self.notable.iter().filter_map(rank).collect();
        ranked.sort_unstable();
        ranked.into_iter().map(|(_, _, id)| id)
    }
}

#[cfg(test)]
mod tests {
    use surehook_types::id::Id;

    use super::HealthState::*;
    use super::*;

    #[test]
    fn what_stopped_by_itself_comes_first_and_what_is_as_intended_not_at_all() {
        let of = |state, backlog| Condition { state, backlog, ..Default::default() };
        let conditions = [
            of(Healthy, 900),
            of(Disabled, 0),
            of(Paused, 900),
            Condition { failing: true, ..of(Healthy, 1) },
            Condition { blocked_keys: 1, ..of(Healthy, 1) },
            Condition { gone: true, ..of(Disabled, 0) },
            of(Open, 5),
        ];
        let notable = (0..).map(EndpointId::from_bits).zip(conditions).collect();
        let overview = Overview { endpoints: 10, notable };
        assert_eq!(overview.attention().map(Id::bits).collect::<Vec<_>>(), [6, 5, 4, 3, 2]);
        assert_eq!([Healthy, Disabled, Probing].map(|state| overview.states()[&state]), [6, 2, 0]);
    }
}
