//! The scheduler: all the lanes that one node holds, with their timers and what they share.
//!
//! The scheduler does no I/O and reads no clock. A driver (the server, or the simulation) calls it
//! with what has happened and the time, and carries out the [`Command`]s that result.
//!
//! # States
//!
//! Between calls, each [lane](super::lane) is waiting for one of these:
//!
//! | it waits for | it gets its next turn |
//! |---|---|
//! | a time, or an input | from its timer, or straight after the input |
//! | a slot, or memory for a payload | in the next round of offers, or straight after an input |
//!
//! The node as a whole is either leased or not. It sends only before the time that
//! [`Scheduler::on_lease_renewed`] last gave, and nothing before the first such call.
//!
//! # Inputs
//!
//! | about | methods |
//! |---|---|
//! | leases | `on_lease_renewed`, `on_acquired`, `on_lost`, `shed` |
//! | wake-ups, which may be late, repeated or lost | `on_accepted`, `on_backlog_grew`, `on_changed` |
//! | results of commands | `on_fetched`, `on_answered`, `on_abandoned`, `on_proxy_down`, `on_recorded` |
//! | time | `tick` |
//!
//! # Outputs
//!
//! [`Scheduler::take_commands`] gives the work to do, and [`Scheduler::next_tick_at`] the time for
//! the next `tick`. `on_answered` returns its record directly, because the driver saves that
//! together with the attempt.
//!
//! # Order of calls
//!
//! 1. After any inputs, call `take_commands` and then `next_tick_at`. A tick may come early or late.
//! 2. Answer each command exactly once, as [`Command`] says. Answer a request or a record even if
//!    its lane has been lost, because the answer frees the slot and the counts that it took.
//! 3. Save records and releases in the order given. The record from `on_answered` comes before any
//!    command that is taken after that call.
//!
//! # Invariants
//!
//! Debug builds assert these, so the simulation checks them.
//!
//! 1. The counts by application add up to the lanes that are held.
//! 2. Each request in flight holds a slot, and no more slots or memory are in use than there are.
//! 3. A lane that asked for a turn by some time has a timer set for then or earlier.
//! 4. No more records are reported as saved than were given out.

mod lanes;
mod memory;
mod share;
mod slots;
mod usage;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, VecDeque};
use std::time::Duration;

pub use lanes::{LaneCounts, MAX_LANES};
use memory::Memory;
pub use share::LaneShare;
use slots::Slots;
use surehook_types::answer::Answer;
use surehook_types::id::{AppId, EndpointId};
use surehook_types::time::Timestamp;

use crate::dispatch::lane::{
    Allowance, AttemptRequest, Command, Demand, DueBatch, Lane, LaneState, Lease, NextTurn, Record,
    Recorded, Responsiveness, Turn,
};
use crate::model::delivery::{Ending, Pending};

/// The deliveries that all lanes together keep ready. Each lane may always keep a few, even if its
/// portion of this is smaller.
const TOTAL_READY: usize = 131_072;

/// While more records than this wait to be saved, each lane is limited to its portion.
const TOTAL_UNRECORDED: usize = 8_192;

/// An idle lane keeps its lease this long, so that steady traffic need not take it again and again.
const LINGER: Duration = Duration::from_secs(3);

/// How often lanes that were refused a slot ask again, in turn.
const SLOT_ROUND: Duration = Duration::from_millis(50);

#[derive(Debug)]
pub struct Scheduler {
    lanes: BTreeMap<EndpointId, HeldLane>,
    counts: LaneCounts,
    slots: Slots,
    memory: Memory,
    /// Records that were given out and are not yet saved.
    unrecorded: usize,
    timers: BTreeSet<(Timestamp, EndpointId)>,
    /// The lanes that wait for a slot or for memory, the longest waiting first.
    starved: VecDeque<(AppId, EndpointId)>,
    next_round_at: Timestamp,
    leased_until: Timestamp,
    commands: Vec<Command>,
}

#[derive(Debug)]
struct HeldLane {
    lane: Lane,
    since: Timestamp,
    /// When its timer fires, or `Timestamp::MAX` if none is set.
    timer: Timestamp,
    /// Whether it is in the line of starved lanes.
    starved: bool,
}

impl Scheduler {
    pub fn new(slots: usize) -> Self {
        Self {
            lanes: BTreeMap::new(),
            counts: LaneCounts::default(),
            slots: Slots::new(slots),
            memory: Memory::new(),
            unrecorded: 0,
            timers: BTreeSet::new(),
            starved: VecDeque::new(),
            next_round_at: Timestamp::MIN,
            leased_until: Timestamp::MIN,
            commands: Vec::new(),
        }
    }

    /// The commands that have been issued since the last call, in order.
    pub fn take_commands(&mut self) -> Vec<Command> {
        let is_record = |command: &&Command| matches!(command, Command::Record(_));
        self.unrecorded += self.commands.iter().filter(is_record).count();
        std::mem::take(&mut self.commands)
    }

    pub fn is_empty(&self) -> bool {
        self.lanes.is_empty()
    }

    /// The node's lease was renewed. Nothing is sent after `until` unless it is renewed again.
    pub fn on_lease_renewed(&mut self, until: Timestamp, now: Timestamp) {
        if std::mem::replace(&mut self.leased_until, until) <= now {
            let ids: Vec<_> = self.lanes.keys().copied().collect();
            ids.into_iter().for_each(|id| self.turn(id, now));
        }
    }

    /// The node has taken a lane. This replaces any lane that it held under an earlier epoch.
    pub fn on_acquired(&mut self, lease: Lease, state: LaneState, now: Timestamp) {
        let lane = Lane::new(lease, state, now);
        let held = HeldLane { lane, since: now, timer: Timestamp::MAX, starved: false };
        if self.lanes.insert(lease.endpoint_id, held).is_none() {
            self.counts.add(lease.app_id);
        }
        self.turn(lease.endpoint_id, now);
    }

    /// The lane was taken over, or its endpoint was deleted.
    pub fn on_lost(&mut self, lease: Lease) {
        if self.lane(lease).is_some() {
            self.remove(lease);
        }
    }

    /// Hands over `count` lanes, preferring those with few requests in flight, and then old ones.
    /// A crowded node begins with the application that has the most.
    pub fn shed(&mut self, count: usize, now: Timestamp) {
        let mut lanes: Vec<_> = self.lanes.values_mut().collect();
        lanes.sort_by_key(|HeldLane { lane, since, .. }| {
            let crowd = self.counts.is_crowded().then(|| self.counts.of(lane.lease.app_id));
            (!lane.leaving, Reverse(crowd), lane.in_flight, *since)
        });
        lanes.truncate(count);
        lanes.iter_mut().for_each(|held| held.lane.leaving = true);
        let ids: Vec<_> = lanes.iter().map(|held| held.lane.lease.endpoint_id).collect();
        ids.into_iter().for_each(|id| self.turn(id, now));
    }

    /// A delivery was just committed, by a transaction that saw this lease and endpoint version.
    pub fn on_accepted(&mut self, lease: Lease, version: i64, delivery: Pending, now: Timestamp) {
        match self.lane(lease) {
            Some(lane) => lane.on_accepted(delivery, version, now),
            None => return self.on_backlog_grew(lease.endpoint_id, now),
        }
        self.turn(lease.endpoint_id, now);
    }

    /// The store has new deliveries for an endpoint.
    pub fn on_backlog_grew(&mut self, id: EndpointId, now: Timestamp) {
        if let Some(held) = self.lanes.get_mut(&id) {
            held.lane.on_backlog_grew(now);
            self.turn(id, now);
        }
    }

    /// An endpoint, or deliveries that it already had, were changed.
    pub fn on_changed(&mut self, id: EndpointId, now: Timestamp) {
        if let Some(held) = self.lanes.get_mut(&id) {
            held.lane.on_changed();
            self.turn(id, now);
        }
    }

    /// A fetch is done. `batch` is absent if the store failed.
    pub fn on_fetched(&mut self, lease: Lease, batch: Option<DueBatch>, now: Timestamp) {
        let held = self.lanes.get_mut(&lease.endpoint_id);
        if let Some(held) = held.filter(|held| held.lane.lease == lease) {
            held.lane.on_fetched(batch, now, &mut self.commands);
            self.turn(lease.endpoint_id, now);
        }
    }

    /// A request has been answered. Gives the record to save with its attempt, or nothing if the lane
    /// has been lost. `jitter` is uniform from 0 to 1.
    pub fn on_answered(
        &mut self,
        request: AttemptRequest,
        answer: Answer,
        jitter: f64,
        now: Timestamp,
    ) -> Option<Record> {
        let lease = request.lease;
        self.give_back(&request);
        let record = self.lane(lease)?.on_answered(request, answer, jitter, now);
        self.unrecorded += 1;
        self.turn(lease.endpoint_id, now);
        Some(record)
    }

    /// A request was never made. With an ending, its delivery ends. Without, it is fetched again.
    pub fn on_abandoned(
        &mut self,
        request: AttemptRequest,
        ending: Option<Ending>,
        now: Timestamp,
    ) {
        let lease = request.lease;
        self.give_back(&request);
        let record = self.lane(lease).and_then(|lane| lane.on_abandoned(request, ending, now));
        self.commands.extend(record.map(Command::Record));
        self.turn(lease.endpoint_id, now);
    }

    /// A request did not get past the egress proxy, so it was no attempt.
    pub fn on_proxy_down(&mut self, request: AttemptRequest, cause: String, now: Timestamp) {
        let lease = request.lease;
        self.give_back(&request);
        let record = self.lane(lease).and_then(|lane| lane.on_proxy_down(request, cause, now));
        self.commands.extend(record.map(Command::Record));
        self.turn(lease.endpoint_id, now);
    }

    /// A record is saved, or was refused because the lane had been lost.
    pub fn on_recorded(&mut self, recorded: &Recorded, now: Timestamp) {
        debug_assert!(self.unrecorded > 0, "a record was saved that was never given out");
        self.unrecorded -= 1;
        if recorded.fenced {
            self.on_lost(recorded.lease);
        } else if let Some(lane) = self.lane(recorded.lease) {
            lane.on_recorded(recorded);
            self.turn(recorded.lease.endpoint_id, now);
        }
    }

    /// When [`Self::tick`] is next needed.
    pub fn next_tick_at(&self) -> Option<Timestamp> {
        let round_at = (!self.starved.is_empty()).then_some(self.next_round_at);
        Timestamp::earliest(self.timers.first().map(|(at, _)| *at), round_at)
    }

    /// Gives a turn to each lane whose timer is due, and offers slots if a round is due.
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

    /// Gives each starved lane one turn. The next turn always goes to the application that holds the
    /// fewest slots. A lane that got a slot and still wants more goes to the back of the line for the
    /// next round, and so do the other lanes of its application.
    fn offer_slots(&mut self, now: Timestamp) {
        self.memory.begin_round();
        let mut waiting = BTreeMap::new();
        let mut next_apps = BinaryHeap::new();
        for (position, (app, id)) in std::mem::take(&mut self.starved).into_iter().enumerate() {
            let lanes: &mut VecDeque<_> = waiting.entry(app).or_default();
            if lanes.is_empty() {
                next_apps.push(Reverse((self.slots.used.of(app), position, app)));
            }
            lanes.push_back(id);
        }
        let mut served_apps = BTreeSet::new();
        let mut served_lanes = BTreeSet::new();
        while let Some(Reverse((slots_before, position, app))) = next_apps.pop() {
            let lanes = waiting.get_mut(&app).expect("it was put there above");
            while let Some(id) = lanes.pop_front() {
                let Some(held) = self.lanes.get_mut(&id) else { continue };
                held.starved = false;
                self.turn_with(id, true, now);
                if self.slots.used.of(app) > slots_before {
                    served_apps.insert(app);
                    served_lanes.insert(id);
                    next_apps.push(Reverse((self.slots.used.of(app), position, app)));
                    break;
                }
            }
        }
        let was_served =
            |(app, id): &(_, _)| (served_apps.contains(app), served_lanes.contains(id));
        self.starved.make_contiguous().sort_by_key(was_served);
    }

    fn give_back(&mut self, request: &AttemptRequest) {
        self.slots.give_back(&request.demand());
        self.memory.give_back(&request.demand());
    }

    fn remove(&mut self, lease: Lease) {
        self.lanes.remove(&lease.endpoint_id);
        self.counts.remove(lease.app_id);
    }

    fn lane(&mut self, lease: Lease) -> Option<&mut Lane> {
        let lane = &mut self.lanes.get_mut(&lease.endpoint_id)?.lane;
        (lane.lease == lease).then_some(lane)
    }

    fn turn(&mut self, id: EndpointId, now: Timestamp) {
        self.turn_with(id, self.starved.is_empty(), now);
    }

    /// Gives a lane a turn. A slow or hanging lane gets slots only if it is `first_in_line`.
    /// Otherwise it would take back each slot as it freed it, and starved lanes would never get one.
    fn turn_with(&mut self, id: EndpointId, first_in_line: bool, now: Timestamp) {
        let has_lanes_to_spare = self.lanes.len() <= MAX_LANES / 4;
        let Some(held) = self.lanes.get_mut(&id) else { return };
        let lease = held.lane.lease;
        let portion = |whole| self.counts.portion(lease.app_id, whole);
        // On a busy node, an application with many lanes gives up each as soon as it is idle.
        let may_linger = has_lanes_to_spare || portion(MAX_LANES / 8) > 0;
        held.lane.allowance = Allowance {
            window: portion(TOTAL_READY),
            unrecorded: if self.unrecorded > TOTAL_UNRECORDED {
                portion(TOTAL_UNRECORDED)
            } else {
                usize::MAX
            },
            linger: if may_linger { LINGER } else { Duration::ZERO },
        };
        let mut take_slot = |demand: &Demand<'_>| {
            let is_late =
                matches!(demand.responsiveness, Responsiveness::Slow | Responsiveness::Hanging);
            let granted = (first_in_line || !is_late)
                && self.slots.allows(demand)
                && self.memory.allows(demand);
            if granted {
                self.slots.take(demand);
                self.memory.take(demand);
            }
            granted
        };
        let next_turn = held.lane.take_turn(&mut Turn {
            now,
            leased_until: self.leased_until,
            take_slot: &mut take_slot,
            commands: &mut self.commands,
        });
        debug_assert!(held.lane.in_flight <= self.slots.used.total(), "a request has no slot");
        match next_turn {
            // A timer that fires early costs only a turn, so a later time does not replace it.
            NextTurn::By(at) if at < held.timer => {
                self.timers.remove(&(held.timer, id));
                self.timers.insert((at, id));
                held.timer = at;
            }
            NextTurn::WhenSlotIsFree if !held.starved => {
                held.starved = true;
                self.starved.push_back((lease.app_id, id));
            }
            NextTurn::Released => self.remove(lease),
            NextTurn::By(_) => debug_assert!(
                held.timer == Timestamp::MAX || self.timers.contains(&(held.timer, id)),
                "the lane would never get its turn"
            ),
            NextTurn::WhenSlotIsFree => {}
        }
        debug_assert_eq!(self.counts.total(), self.lanes.len());
    }
}
