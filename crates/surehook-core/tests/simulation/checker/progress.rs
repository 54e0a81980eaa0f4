//! A lane neither sits on work that could go, nor keeps the store busy for nothing.

use std::time::Duration;

use surehook_types::time::Timestamp;

use super::{Deliveries, Holds, Moment, Rule, is_success};
use crate::log::Event;

/// Long enough to wait for a slot behind requests that hang.
const MAX_STALL: Duration = Duration::from_secs(100);

/// Reads and acquisitions are paid for from an allowance that time and real events refill.
const CALLS_AT_ONCE: f64 = 40.0;
const CALLS_A_SECOND: f64 = 1.0;
const CALLS_A_SECOND_IN_FAULTS: f64 = 10.0;
const CALLS_AN_EVENT: f64 = 3.0;

#[derive(Default)]
pub struct Progress {
    moved_at: Timestamp,
    /// There has been a failure since the latest success that can have closed the breaker.
    failed_at: Option<Timestamp>,
    calls_owed: f64,
    counted_at: Timestamp,
}

impl Progress {
    pub fn judge(&mut self, moment: &mut Moment, deliveries: &Deliveries, holds: &Holds) {
        self.judge_spin(moment, holds);
        let (now, breaker) = (moment.now, &moment.settings.breaker);
        let longest_hold = breaker.max_pause_seconds.duration();
        let free_at = self.failed_at.map_or(Timestamp::MIN, |at| at + longest_hold);
        let free_at = free_at.max(self.moved_at).max(holds.calm_at);
        if now > free_at + MAX_STALL && moment.in_flight.is_empty() && !holds.stopped {
            let due_by = deliveries.first_due_by(moment.settings);
            moment.require(Rule::NoStall, due_by.is_none_or(|at| now <= at + MAX_STALL));
        }
        match moment.event {
            Event::Answered { request, answer } => {
                let (sent_at, _) = moment.in_flight[&request];
                self.moved_at = now;
                if is_success(answer) {
                    self.failed_at.take_if(|at| sent_at > *at);
                } else {
                    self.failed_at = Some(now);
                }
            }
            Event::Ended { .. } | Event::Stopped(_) => self.moved_at = now,
            _ => {}
        }
    }

    fn judge_spin(&mut self, moment: &mut Moment, holds: &Holds) {
        let calm = moment.now > holds.calm_at;
        let rate = if calm { CALLS_A_SECOND } else { CALLS_A_SECOND_IN_FAULTS };
        let earned = rate * (moment.now - self.counted_at).as_secs_f64();
        let cost = match moment.event {
            Event::Fetched | Event::Acquired { .. } => 1.0,
            _ => -CALLS_AN_EVENT,
        };
        // A late wake-up brings its read well after the event that paid for it.
        let most_saved = if calm { 0.0 } else { 5.0 * CALLS_AT_ONCE };
        self.calls_owed = (self.calls_owed - earned + cost).max(-most_saved);
        self.counted_at = moment.now;
        moment.require(Rule::NoSpin, self.calls_owed <= CALLS_AT_ONCE);
    }
}
