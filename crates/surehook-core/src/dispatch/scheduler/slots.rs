//! A node's slots for requests in flight.
//!
//! A slot cannot be taken back, and a request may hang for minutes. So room is kept beforehand: for
//! endpoints that answer promptly, and for applications that hold few slots.

use super::Usage;
use crate::dispatch::lane::{Demand, Responsiveness};

#[derive(Debug)]
pub(super) struct Slots {
    total: usize,
    pub used: Usage,
    /// Those of the used ones that slow endpoints have.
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
        // Slow endpoints borrow what nobody else wants, so the others divide what they have left.
        let (total, used) = (self.total - self.used_by_slow, self.used.total() - self.used_by_slow);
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

    /// Whether an application gets a slot although others have taken its endpoint's room.
    fn allows_application(&self, demand: &Demand<'_>) -> bool {
        use Responsiveness::{Hanging, Prompt, Slow, Unknown};
        let (held, largest) = (self.used.of(demand.endpoint.app_id), self.used.largest());
        let is_its_first = match demand.responsiveness {
            Prompt => held == 0 && self.room_above(0) > 0,
            Unknown | Slow => held == 0 && self.room_above(1) > 0,
            Hanging => false,
        };
        let is_outweighed = largest > self.total / 32 && held * 2 < largest;
        let gives_back = demand.in_flight == 0 || matches!(demand.responsiveness, Prompt | Slow);
        let has_room = self.room_above(3) > 0 || held * 4 < self.room_above(1);
        is_its_first || is_outweighed && gives_back && has_room
    }

    /// The free slots beyond this many reserves, each a 32nd of all slots.
    fn room_above(&self, reserves: usize) -> usize {
        (self.total - self.used.total()).saturating_sub(reserves * self.total.div_ceil(32))
    }

    pub fn take(&mut self, demand: &Demand<'_>) {
        self.used.add(demand.endpoint.app_id, 1);
        self.used_by_slow += usize::from(demand.responsiveness == Responsiveness::Slow);
    }

    pub fn give_back(&mut self, demand: &Demand<'_>) {
        self.used.remove(demand.endpoint.app_id, 1);
        self.used_by_slow -= usize::from(demand.responsiveness == Responsiveness::Slow);
    }
}
