//! A node's slots for requests in flight.
//!
//! A slot cannot be taken back, and a request may hang for minutes. So room is kept beforehand: for
//! endpoints that answer promptly, and for applications that hold few slots.

use super::usage::Usage;
use crate::dispatch::lane::{Demand, Responsiveness};

#[derive(Debug)]
pub(super) struct Slots {
    total: usize,
    pub used: Usage,
    /// How many of the used slots belong to slow endpoints.
    used_by_slow: usize,
}

impl Slots {
    pub fn new(total: usize) -> Self {
        Self { total, used: Usage::default(), used_by_slow: 0 }
    }

    pub fn allows(&self, demand: &Demand<'_>) -> bool {
        self.allows_endpoint(demand) || self.allows_application(demand)
    }

    /// The less is known of an endpoint, and the more it has in flight, the more room it must leave.
    fn allows_endpoint(&self, demand: &Demand<'_>) -> bool {
        use Responsiveness::{Hanging, Prompt, Slow, Unknown};
        // Slow endpoints only borrow slots that nobody else wants. So their slots are left out when
        // the shares of the other kinds are worked out.
        let total = self.total - self.used_by_slow;
        let used = self.used.total() - self.used_by_slow;
        // The free slots, if only this many eighths of the total could be used.
        let room_below = |eighths: usize| (total * eighths / 8).saturating_sub(used);
        let in_flight = demand.in_flight;
        match (demand.responsiveness, in_flight) {
            (Prompt, 0) => self.room_above(2) > 0,
            // Many prompt endpoints can hang in one moment, as when they share a host.
            (Prompt, _) => self.room_above(2) > 0 && in_flight * 2 < room_below(5),
            (Unknown, 0) => self.room_above(2) > 0 && room_below(7) > 0,
            (Slow, _) => in_flight < self.room_above(3),
            (Hanging, 0) => self.room_above(3) > 0 && room_below(4) > 0,
            (Unknown | Hanging, _) => self.room_above(3) > 0 && in_flight < room_below(2),
        }
    }

    /// Whether a small application may draw on the reserves, when its endpoint has no room. It may
    /// for its first slot, or while another application holds over twice as many.
    fn allows_application(&self, demand: &Demand<'_>) -> bool {
        use Responsiveness::{Hanging, Prompt, Slow, Unknown};
        let held = self.used.of(demand.endpoint.app_id);
        let largest = self.used.largest();
        let is_its_first = match demand.responsiveness {
            Prompt => held == 0 && self.room_above(0) > 0,
            Unknown | Slow => held == 0 && self.room_above(1) > 0,
            Hanging => false,
        };
        let is_outweighed = largest > self.total / 32 && held * 2 < largest;
        let is_low_risk = demand.in_flight == 0 || matches!(demand.responsiveness, Prompt | Slow);
        let has_room = self.room_above(3) > 0 || held * 4 < self.room_above(1);
        is_its_first || (is_outweighed && is_low_risk && has_room)
    }

    /// The slots that are free after setting aside this many reserves. A reserve is a 32nd of all slots.
    fn room_above(&self, reserves: usize) -> usize {
        (self.total - self.used.total()).saturating_sub(reserves * self.total.div_ceil(32))
    }

    pub fn take(&mut self, demand: &Demand<'_>) {
        self.used.add(demand.endpoint.app_id, 1);
        debug_assert!(self.used.total() <= self.total, "more slots are in use than there are");
        self.used_by_slow += usize::from(demand.responsiveness == Responsiveness::Slow);
    }

    pub fn give_back(&mut self, demand: &Demand<'_>) {
        self.used.remove(demand.endpoint.app_id, 1);
        self.used_by_slow -= usize::from(demand.responsiveness == Responsiveness::Slow);
    }
}
