//! Attempts over time, in counts that can be added up.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use surehook_types::time::{HOUR, MINUTE, Timestamp};
use utoipa::ToSchema;

/// With this many buckets to a doubling, a percentile is within a tenth of the true one.
const BUCKETS_A_DOUBLING: f64 = 4.0;
const SHORTEST_MS: f64 = 0.1;

/// How far back a series goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Period {
    #[default]
    Hour,
    Day,
    Week,
}

impl Period {
    pub fn step(self) -> Duration {
        if self == Self::Hour { MINUTE } else { HOUR }
    }

    /// When each of its steps starts. The last is the one under way.
    pub fn starts(self, now: Timestamp) -> impl Iterator<Item = Timestamp> {
        let steps = match self {
            Self::Hour => 60,
            Self::Day => 24,
            Self::Week => 7 * 24,
        };
        (0..steps).rev().map(move |back| now.floor(self.step()) - self.step() * back)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AttemptCounts {
    pub succeeded: u64,
    pub failed: u64,
    /// Deliveries that failed for good.
    pub exhausted: u64,
    /// Attempts by the logarithm of their duration.
    latencies: BTreeMap<u8, u64>,
}

impl AttemptCounts {
    pub fn count_attempt(&mut self, succeeded: bool, duration: Duration) {
        *if succeeded { &mut self.succeeded } else { &mut self.failed } += 1;
        let doublings = (duration.as_secs_f64() * 1e3 / SHORTEST_MS).log2();
        *self.latencies.entry((doublings * BUCKETS_A_DOUBLING).round() as u8).or_default() += 1;
    }

    pub fn add(&mut self, other: &Self) {
        self.succeeded += other.succeeded;
        self.failed += other.failed;
        self.exhausted += other.exhausted;
        for (&bucket, count) in &other.latencies {
            *self.latencies.entry(bucket).or_default() += count;
        }
    }

    /// The milliseconds within which this share of the attempts ended.
    pub fn latency_ms(&self, share: f64) -> Option<f64> {
        let (wanted, mut seen) = ((self.succeeded + self.failed) as f64 * share, 0);
        let (&bucket, _) = self.latencies.iter().find(|&(_, count)| {
            seen += count;
            seen as f64 >= wanted
        })?;
        let exact = SHORTEST_MS * (f64::from(bucket) / BUCKETS_A_DOUBLING).exp2();
        Some((exact * 10.0).round() / 10.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_of_added_counts_are_within_a_tenth() {
        let mut halves = [AttemptCounts::default(), AttemptCounts::default()];
        for ms in 1..=1_000 {
            halves[ms as usize % 2].count_attempt(ms % 10 > 0, Duration::from_millis(ms));
        }
        let [mut all, other] = halves;
        all.add(&other);
        assert_eq!((all.succeeded, all.failed), (900, 100));
        for (share, exact) in [(0.5, 500.0), (0.95, 950.0)] {
            assert!((all.latency_ms(share).unwrap() / exact - 1.0).abs() < 0.1);
        }
    }

    #[test]
    fn no_attempts_have_no_latency_and_an_instant_one_has_the_least() {
        let mut counts = AttemptCounts::default();
        assert_eq!(counts.latency_ms(0.5), None);
        counts.count_attempt(false, Duration::ZERO);
        assert_eq!(counts.latency_ms(0.5), Some(SHORTEST_MS));
    }
}
