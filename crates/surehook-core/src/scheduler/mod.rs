//! The scheduler: all the lanes that one node holds, with their timers and their shared slots.
//!
//! Events go in as method calls, and [`Command`]s come out.

mod share;
mod slots;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

pub use share::Share;
use slots::Slots;

use crate::answer::Answer;
use crate::delivery::{Ending, Pending};
use crate::id::EndpointId;
use crate::lane::{
    Command, Flight, Lane, LaneState, Lease, Record, Recorded, Sight, Speed, Turn, Wait,
};
use crate::time::Timestamp;

/// The lanes that one node holds at most.
pub const MAX_LANES: usize = 4_096;

/// An idle lane keeps its lease this long, so that steady traffic need not take it again and again.
const LINGER: Duration = Duration::from_secs(3);

/// How often lanes that were refused a slot ask again, in turn.
const SLOT_ROUND: Duration = Duration::from_millis(50);

#[derive(Debug)]
pub struct Scheduler {
    lanes: BTreeMap<EndpointId, Held>,
    slots: Slots,
    timers: BTreeSet<(Timestamp, EndpointId)>,
    starved: VecDeque<EndpointId>,
    next_round_at: Timestamp,
    leased_until: Timestamp,
    commands: Vec<Command>,
}

#[derive(Debug)]
struct Held {
    lane: Lane,
    since: Timestamp,
    timer: Timestamp,
    starved: bool,
}

impl Scheduler {
    pub fn new(slots: usize) -> Self {
        Self {
            lanes: BTreeMap::new(),
            slots: Slots::new(slots),
            timers: BTreeSet::new(),
            starved: VecDeque::new(),
            next_round_at: Timestamp::MIN,
            leased_until: Timestamp::MIN,
            commands: Vec::new(),
        }
    }

    /// What is to be done, in order.
    pub fn take_commands(&mut self) -> Vec<Command> {
        std::mem::take(&mut self.commands)
    }

    pub fn is_empty(&self) -> bool {
        self.lanes.is_empty()
    }

    /// The node's lease was renewed. Nothing is sent after `until` unless it is renewed again.
    pub fn renewed(&mut self, until: Timestamp, now: Timestamp) {
        if std::mem::replace(&mut self.leased_until, until) <= now {
            let ids: Vec<_> = self.lanes.keys().copied().collect();
            ids.into_iter().for_each(|id| self.turn(id, now));
        }
    }

    pub fn acquired(&mut self, lease: Lease, state: LaneState, now: Timestamp) {
        let lane = Lane::new(lease, state, now);
        let held = Held { lane, since: now, timer: Timestamp::MAX, starved: false };
        self.lanes.insert(lease.endpoint_id, held);
        self.turn(lease.endpoint_id, now);
    }

    /// The lane was taken over, or its endpoint was deleted.
    pub fn lost(&mut self, lease: Lease) {
        if self.lane(lease).is_some() {
            self.lanes.remove(&lease.endpoint_id);
        }
    }

    /// Hands over `count` lanes: those with the least to finish, and of them the longest held.
    pub fn shed(&mut self, count: usize, now: Timestamp) {
        let mut lanes: Vec<_> = self.lanes.values_mut().collect();
        lanes.sort_by_key(|held| (!held.lane.leaving, held.lane.in_flight, held.since));
        lanes.truncate(count);
        lanes.iter_mut().for_each(|held| held.lane.leaving = true);
        let ids: Vec<_> = lanes.iter().map(|held| held.lane.lease.endpoint_id).collect();
        ids.into_iter().for_each(|id| self.turn(id, now));
    }

    /// A delivery was just committed, by a transaction that saw this lease and endpoint version.
    pub fn fresh(&mut self, lease: Lease, version: i64, delivery: Pending, now: Timestamp) {
        match self.lane(lease) {
            Some(lane) => lane.fresh(delivery, version, now),
            None => return self.grew(lease.endpoint_id, now),
        }
        self.turn(lease.endpoint_id, now);
    }

    /// The store has new deliveries for an endpoint.
    pub fn grew(&mut self, id: EndpointId, now: Timestamp) {
        if let Some(held) = self.lanes.get_mut(&id) {
            held.lane.grew(now);
            self.turn(id, now);
        }
    }

    /// An endpoint, or deliveries that it already had, were changed.
    pub fn changed(&mut self, id: EndpointId, now: Timestamp) {
        if let Some(held) = self.lanes.get_mut(&id) {
            held.lane.changed();
            self.turn(id, now);
        }
    }

    /// `sight` is absent if the store failed.
    pub fn saw(&mut self, lease: Lease, sight: Option<Sight>, now: Timestamp) {
        let held = self.lanes.get_mut(&lease.endpoint_id);
        if let Some(held) = held.filter(|held| held.lane.lease == lease) {
            held.lane.saw(sight, now, &mut self.commands);
            self.turn(lease.endpoint_id, now);
        }
    }

    /// Gives the record to save with the attempt, ahead of any new commands, unless the lane is
    /// lost. `jitter` is uniform from 0 to 1.
    pub fn answered(
        &mut self,
        flight: Flight,
        answer: Answer,
        jitter: f64,
        now: Timestamp,
    ) -> Option<Record> {
        let lease = flight.lease;
        self.slots.give_back(&flight.delivery);
        let record = self.lane(lease)?.answered(flight, answer, jitter, now);
        self.turn(lease.endpoint_id, now);
        Some(record)
    }

    /// A request was never made. With an ending, it never will be.
    pub fn abandoned(&mut self, flight: Flight, ending: Option<Ending>, now: Timestamp) {
        let lease = flight.lease;
        self.slots.give_back(&flight.delivery);
        let record = self.lane(lease).and_then(|lane| lane.abandoned(flight, ending, now));
        self.commands.extend(record.map(Command::Record));
        self.turn(lease.endpoint_id, now);
    }

    pub fn recorded(&mut self, recorded: &Recorded, now: Timestamp) {
        if recorded.fenced {
            self.lost(recorded.lease);
        } else if let Some(lane) = self.lane(recorded.lease) {
            lane.recorded(recorded);
            self.turn(recorded.lease.endpoint_id, now);
        }
    }

    /// When [`Self::tick`] is next needed.
    pub fn next_tick_at(&self) -> Option<Timestamp> {
        let round_at = (!self.starved.is_empty()).then_some(self.next_round_at);
        Timestamp::earliest(self.timers.first().map(|(at, _)| *at), round_at)
    }

    pub fn tick(&mut self, now: Timestamp) {
        while let Some(&(at, id)) = self.timers.first().filter(|(at, _)| *at <= now) {
            self.timers.pop_first();
            if let Some(held) = self.lanes.get_mut(&id).filter(|held| held.timer == at) {
                held.timer = Timestamp::MAX;
                self.turn(id, now);
            }
        }
        // The clock may have been set back.
        self.next_round_at = self.next_round_at.min(now + SLOT_ROUND);
        if !self.starved.is_empty() && now >= self.next_round_at {
            self.next_round_at = now + SLOT_ROUND;
            self.offer_slots(now);
        }
    }

    /// Gives each starved lane a turn. One that got a slot and wants more goes to the back.
    fn offer_slots(&mut self, now: Timestamp) {
        let mut served = Vec::new();
        for id in std::mem::take(&mut self.starved) {
            let Some(held) = self.lanes.get_mut(&id) else { continue };
            held.starved = false;
            let (commands, waiting) = (self.commands.len(), self.starved.len());
            self.turn_with(id, true, now);
            if self.commands.len() > commands && self.starved.len() > waiting {
                served.extend(self.starved.pop_back());
            }
        }
        self.starved.extend(served);
    }

    fn lane(&mut self, lease: Lease) -> Option<&mut Lane> {
        let lane = &mut self.lanes.get_mut(&lease.endpoint_id)?.lane;
        (lane.lease == lease).then_some(lane)
    }

    fn turn(&mut self, id: EndpointId, now: Timestamp) {
        self.turn_with(id, self.starved.is_empty(), now);
    }

    /// A slow lane takes slots only when it is `first_in_line`, or it would keep them for ever.
    fn turn_with(&mut self, id: EndpointId, first_in_line: bool, now: Timestamp) {
        let linger = if self.lanes.len() > MAX_LANES / 4 { Duration::ZERO } else { LINGER };
        let Some(held) = self.lanes.get_mut(&id) else { return };
        let wait = held.lane.take_turn(&mut Turn {
            now,
            leased_until: self.leased_until,
            linger,
            take_slot: &mut |speed, in_flight, delivery| {
                (first_in_line || speed != Speed::Slow)
                    && self.slots.take(speed, in_flight, delivery)
            },
            commands: &mut self.commands,
        });
        match wait {
            // A timer that fires early costs only a turn, so a later time does not replace it.
            Wait::Until(at) if at < held.timer => {
                self.timers.remove(&(held.timer, id));
                self.timers.insert((at, id));
                held.timer = at;
            }
            Wait::Slot if !held.starved => {
                held.starved = true;
                self.starved.push_back(id);
            }
            Wait::Released => drop(self.lanes.remove(&id)),
            Wait::Until(_) | Wait::Slot => {}
        }
    }
}
