//! Pacing: the endpoint's own rate limit, and the lower one that follows a 429 or an outage.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use surehook_types::time::Timestamp;

/// A timer may fire this late, so a lane may catch up by this much. To keep any one second within
/// the rate all the same, the rate is spread over a second plus this.
const CATCH_UP: Duration = Duration::from_millis(2);
const SECOND: Duration = Duration::from_secs(1);

// The next four are in requests a second.

/// A lane starts again at this rate after an outage or a pause.
const RECOVERY_RATE: f64 = 10.0;
/// The first 429 lowers the rate no further than this.
const FIRST_CUT_FLOOR: f64 = 5.0;
/// Later failures lower it no further than this.
const LOWEST_RATE: f64 = 1.0;
/// A lowered rate is lifted once it has grown past this.
const AS_GOOD_AS_UNLIMITED: f64 = 65_535.0;

/// How long a 429 is remembered once the backlog is gone.
const THROTTLE_MEMORY: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Pacer {
    /// No request may start before then.
    pub next_at: Timestamp,
    pub slowed: Option<Slowed>,
    #[serde(skip)]
    meter: Meter,
}

/// A rate that is lowered for now, and grows again with each success.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Slowed {
    pub cause: Cause,
    pub since: Timestamp,
    pub rate: f64,
    cut_at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Cause {
    Throttled,
    Recovering,
}

/// Requests in this second and in the one before.
#[derive(Clone, Debug, Default, PartialEq)]
struct Meter {
    second: i64,
    counts: [u32; 2],
}

impl Slowed {
    /// Whether the lower rate can be lifted, once the lane has no backlog.
    pub fn is_over(&self, now: Timestamp) -> bool {
        self.cause == Cause::Recovering || now - self.cut_at >= THROTTLE_MEMORY
    }
}

impl Pacer {
    fn rate(&self, limit: Option<u32>) -> Option<f64> {
        let slowed = self.slowed.as_ref().map(|slowed| slowed.rate);
        limit.map(f64::from).into_iter().chain(slowed).reduce(f64::min)
    }

    pub fn is_pacing(&self, limit: Option<u32>) -> bool {
        self.rate(limit).is_some()
    }

    /// Counts a request, and sets the time for the next.
    pub fn sent(&mut self, limit: Option<u32>, now: Timestamp) {
        let Meter { second, counts: [this, before] } = self.meter;
        let counts = match now.seconds() - second {
            0 => [this + 1, before],
            1 => [1, this],
            _ => [1, 0],
        };
        self.meter = Meter { second: now.seconds(), counts };
        if let Some(rate) = self.rate(limit) {
            let interval = (SECOND + CATCH_UP).as_micros() as f64 / rate;
            let interval = Duration::from_micros(interval.ceil() as u64);
            self.next_at = self.next_at.max(now - CATCH_UP) + interval;
        }
    }

    /// Starts again at a low rate, after an outage or a pause.
    pub fn recover(&mut self, now: Timestamp) {
        self.slowed =
            Some(Slowed { cause: Cause::Recovering, since: now, rate: RECOVERY_RATE, cut_at: now });
    }

    /// A success adds a fixed step, so the rate doubles each second in a recovery, and every two
    /// seconds after a 429.
    pub fn succeed(&mut self) {
        if let Some(slowed) = &mut self.slowed {
            slowed.rate += if slowed.cause == Cause::Recovering { 0.7 } else { 0.35 };
        }
        self.slowed.take_if(|slowed| slowed.rate > AS_GOOD_AS_UNLIMITED);
    }

    /// Halves a rate that is already lowered. Requests that were sent before the last cut do not
    /// cut it again.
    pub fn fail(&mut self, limit: Option<u32>, sent_at: Timestamp, now: Timestamp) {
        let sending =
            self.rate(limit).unwrap_or_default().min(self.measured_rate().max(RECOVERY_RATE));
        if let Some(slowed) = self.slowed.as_mut().filter(|slowed| sent_at >= slowed.cut_at) {
            slowed.rate = (sending / 2.0).max(LOWEST_RATE);
            slowed.cut_at = now;
        }
    }

    /// Lowers the rate after a 429.
    pub fn throttle(&mut self, limit: Option<u32>, sent_at: Timestamp, now: Timestamp) {
        self.fail(limit, sent_at, now);
        let rate = (self.measured_rate() / 2.0).max(FIRST_CUT_FLOOR);
        let first = Slowed { cause: Cause::Throttled, since: now, rate, cut_at: now };
        self.slowed.get_or_insert(first).cause = Cause::Throttled;
    }

    fn measured_rate(&self) -> f64 {
        self.meter.counts[0].max(self.meter.counts[1]).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Timestamp = Timestamp::MIN;

    #[test]
    fn no_second_holds_more_than_the_rate_though_timers_are_late() {
        let mut rng = fastrand::Rng::with_seed(3);
        for rate in [1, 7, 100, 5_000] {
            let (mut pacer, mut now, mut sent) = (Pacer::default(), START + SECOND, Vec::new());
            while now < START + 11 * SECOND {
                while pacer.next_at <= now {
                    pacer.sent(Some(rate), now);
                    sent.push(now);
                }
                now = pacer.next_at + Duration::from_micros(rng.u64(0..1_500));
            }
            let rate = rate as usize;
            assert!(sent.windows(rate + 1).all(|run| run[rate] - run[0] >= SECOND), "{rate}");
            assert!(sent.len() * 100 >= rate * 990, "{rate}");
        }
    }

    #[test]
    fn a_burst_of_429s_halves_the_rate_once() {
        let mut pacer = Pacer::default();
        (0..100).for_each(|_| pacer.sent(None, START));
        (0..30).for_each(|_| pacer.throttle(None, START, START + SECOND));
        assert_eq!(pacer.rate(None), Some(50.0));
        pacer.throttle(None, START + SECOND, START + SECOND);
        assert_eq!(pacer.rate(None), Some(25.0));
    }
}
