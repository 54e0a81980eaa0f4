//! The circuit breaker, which replaces a flood of doomed requests with one probe at a time.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use surehook_types::time::{Seconds, Timestamp};

use crate::model::breaker::BreakerPolicy;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Breaker {
    in_a_row: u32,
    /// The times of the failures that are still inside the window.
    window: VecDeque<Timestamp>,
    pub open: Option<Open>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Open {
    pub since: Timestamp,
    pub probe_at: Timestamp,
    pub probing: bool,
    failed_probes: u32,
}

impl Breaker {
    /// Only a probe closes an open breaker. Any other request was sent before it opened.
    pub fn succeed(&mut self, probe: bool) {
        self.in_a_row = 0;
        if probe {
            *self = Self::default();
        }
    }

    /// Counts a failure while closed, and says whether it opened the breaker.
    pub fn fail(&mut self, policy: &BreakerPolicy, now: Timestamp) -> bool {
        if self.open.is_some() {
            return false;
        }
        self.in_a_row += 1;
        let mut opens = self.in_a_row >= policy.consecutive_failures;
        if let Some((most, length)) = policy.window_failures.zip(policy.window_seconds) {
            self.window.retain(|&at| now - at < length.duration());
            self.window.push_back(now);
            opens |= self.window.len() >= most as usize;
        }
        if opens {
            let probe_at = now + policy.pause_seconds.duration();
            self.window.clear();
            self.open = Some(Open { since: now, probe_at, probing: false, failed_probes: 0 });
        }
        opens
    }

    /// Pauses again after a probe that did not succeed, and for longer if the endpoint is at fault.
    pub fn pause_again(&mut self, policy: &BreakerPolicy, at_fault: bool, now: Timestamp) {
        let Some(open) = &mut self.open else { return };
        open.failed_probes += u32::from(at_fault);
        let pause = policy.pause_seconds.0 * f64::from(open.failed_probes).exp2();
        open.probe_at = now + Seconds(pause.min(policy.max_pause_seconds.0)).duration();
        open.probing = false;
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn at(seconds: u64) -> Timestamp {
        Timestamp::MIN + Duration::from_secs(seconds)
    }

    #[test]
    fn a_success_resets_the_failures_in_a_row() {
        let policy = BreakerPolicy { consecutive_failures: 2, ..Default::default() };
        let mut breaker = Breaker::default();
        assert!(!breaker.fail(&policy, at(0)));
        breaker.succeed(false);
        assert!(!breaker.fail(&policy, at(1)));
        assert!(breaker.fail(&policy, at(2)));
    }

    #[test]
    fn the_window_slides_and_ignores_successes() {
        let policy = BreakerPolicy {
            window_failures: Some(3),
            window_seconds: Some(Seconds(60.0)),
            ..Default::default()
        };
        let mut breaker = Breaker::default();
        let opened = [0, 59, 61, 118].map(|second| {
            breaker.succeed(false);
            breaker.fail(&policy, at(second))
        });
        assert_eq!(opened, [false, false, false, true]);
    }

    #[test]
    fn the_pause_doubles_up_to_its_limit() {
        let policy = BreakerPolicy { consecutive_failures: 1, ..Default::default() };
        let mut breaker = Breaker::default();
        breaker.fail(&policy, at(0));
        let pauses = [(); 7].map(|()| {
            breaker.pause_again(&policy, true, at(0));
            breaker.open.as_ref().unwrap().probe_at
        });
        assert_eq!(pauses, [20, 40, 80, 160, 320, 600, 600].map(at));
    }
}
