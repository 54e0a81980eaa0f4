//! The periods in which a lane was held. With `deadlineWhileHeld: stops`, they do not count
//! toward a deadline.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use surehook_types::time::Timestamp;

const MAX_SPANS: usize = 32;

/// Spans of time, in order. The last may end in the future.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Holds(Vec<(Timestamp, Timestamp)>);

impl Holds {
    /// Notes that the lane is held `until` then, or is free if that is not in the future.
    /// A hold that was not yet known began at `since`.
    pub fn set(&mut self, since: Timestamp, until: Timestamp, now: Timestamp) {
        match self.0.last_mut() {
            Some((_, end)) if *end > now => *end = until.max(now),
            last if until > now => {
                let start = last.map_or(since, |(_, end)| since.max(*end));
                self.0.push((start, until));
            }
            _ => {}
        }
        if self.0.len() > MAX_SPANS {
            // Joining the two closest spans errs toward a later deadline, which loses nothing.
            let gap = |&at: &usize| self.0[at].0 - self.0[at - 1].1;
            let at = (1..self.0.len()).min_by_key(gap).unwrap_or(1);
            self.0[at - 1].1 = self.0.remove(at).1;
        }
    }

    /// How long the lane is held between two instants.
    pub fn between(&self, from: Timestamp, to: Timestamp) -> Duration {
        self.0.iter().map(|&(start, end)| end.min(to) - start.max(from)).sum()
    }
}

#[cfg(test)]
mod tests {
    use surehook_types::time::{HOUR, MINUTE};

    use super::*;

    #[test]
    fn only_the_held_part_of_a_period_counts() {
        let at = |hours| Timestamp::MIN + HOUR * hours;
        let mut holds = Holds::default();
        holds.set(at(1), Timestamp::MAX, at(2));
        holds.set(at(4), at(4), at(4));
        holds.set(at(6), at(7), at(6));
        assert_eq!(holds.between(at(0), at(9)), 4 * HOUR);
        assert_eq!(holds.between(at(3), at(6)), HOUR);
    }

    #[test]
    fn the_list_stays_short_and_never_undercounts() {
        let mut holds = Holds::default();
        for now in (0..200).map(|hours| Timestamp::MIN + HOUR * hours) {
            holds.set(now, now + MINUTE, now);
        }
        assert_eq!(holds.0.len(), MAX_SPANS);
        assert!(holds.between(Timestamp::MIN, Timestamp::MAX) >= 200 * MINUTE);
    }
}
