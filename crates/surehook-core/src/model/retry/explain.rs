//! What a retry policy does to one delivery whose every attempt fails at once.

use serde::Serialize;
use surehook_types::time::Seconds;
use utoipa::ToSchema;

use super::RetryPolicy;

/// No schedule is longer than this, and the formula has reached its cap by then.
const LISTED_WAITS: u32 = 100;

#[derive(Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    pub waits: Vec<Wait>,
    /// Whether the last listed wait repeats until the deadline or the attempt limit.
    pub last_wait_repeats: bool,
    /// From the first attempt.
    pub last_attempt_seconds: Estimate,
    pub first_hour_requests: Estimate,
    /// Whether an attempt comes after the given outage, if that starts with the first attempt.
    pub outlasts_outage: Option<Outlasts>,
}

#[derive(Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Wait {
    pub retry: u32,
    pub least_seconds: Seconds,
    pub most_seconds: Seconds,
}

#[derive(Debug, PartialEq, Serialize, ToSchema)]
pub struct Estimate {
    pub least: f64,
    /// With every wait at its mean.
    pub expected: f64,
    /// Absent if there is no bound.
    pub most: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Outlasts {
    Always,
    Likely,
    Unlikely,
    Never,
}

/// How many retries a delivery gets within a time limit, and when the last is made.
struct Reach {
    retries: f64,
    seconds: f64,
}

impl RetryPolicy {
    pub fn explain(&self, outage: Option<Seconds>) -> Explanation {
        let deadline = self.deadline_seconds.0;
        let waits = self.distinct_waits();
        let (soonest, latest) = self.last_attempt_bounds();
        let expected = self.reach(deadline, 0.5).seconds.clamp(soonest, latest);
        let requests = |jitter| 1.0 + self.reach(deadline.min(3_600.0), jitter).retries;

        Explanation {
            last_wait_repeats: self.schedule.is_none()
                && self.wait_range(waits.len() as u32 + 1).is_some(),
            waits,
            last_attempt_seconds: Estimate {
                least: round(soonest),
                expected: round(expected),
                most: Some(round(latest)),
            },
            first_hour_requests: Estimate {
                least: requests(1.0),
                expected: requests(0.5),
                most: Some(requests(0.0)).filter(|most| most.is_finite()),
            },
            outlasts_outage: outage.map(|Seconds(outage)| match outage {
                _ if soonest >= outage => Outlasts::Always,
                _ if expected >= outage => Outlasts::Likely,
                _ if latest > outage => Outlasts::Unlikely,
                _ => Outlasts::Never,
            }),
        }
    }

    fn wait_ranges(&self) -> impl Iterator<Item = (f64, f64)> {
        (1..=LISTED_WAITS).map_while(|number| self.wait_range(number))
    }

    fn distinct_waits(&self) -> Vec<Wait> {
        let mut ranges: Vec<_> = self.wait_ranges().collect();
        if self.schedule.is_none() {
            ranges.dedup();
        }
        let wait = |(retry, (least, most))| Wait {
            retry,
            least_seconds: Seconds(round(least)),
            most_seconds: Seconds(round(most)),
        };
        (1..).zip(ranges).map(wait).collect()
    }

    /// How many retries follow the listed ones, and the longest wait before each.
    fn tail(&self) -> Option<(f64, f64)> {
        let (_, most) = self.wait_range(LISTED_WAITS + 1)?;
        let limit = self.max_attempts.map_or(f64::INFINITY, f64::from);
        Some((limit - f64::from(LISTED_WAITS + 1), most))
    }

    /// Follows the policy up to a time limit, with every wait at the same point of its range.
    fn reach(&self, limit_seconds: f64, jitter: f64) -> Reach {
        let mut reach = Reach { retries: 0.0, seconds: 0.0 };
        for (least, most) in self.wait_ranges() {
            let seconds = reach.seconds + least + (most - least) * jitter;
            if seconds >= limit_seconds {
                return reach;
            }
            reach = Reach { retries: reach.retries + 1.0, seconds };
        }
        match self.tail() {
            Some((count, _)) if jitter == 0.0 => reach.retries += count,
            Some((count, most)) => {
                let more = ((limit_seconds - reach.seconds) / (most * jitter)).floor().min(count);
                reach.retries += more;
                reach.seconds += more * most * jitter;
            }
            None => {}
        }
        reach
    }

    /// A delivery ends when its retries run out, or at any wait that would pass the deadline.
    fn last_attempt_bounds(&self) -> (f64, f64) {
        let deadline = self.deadline_seconds.0;
        let (mut early, mut late, mut soonest) = (0.0_f64, 0.0, f64::INFINITY);
        for (least, most) in self.wait_ranges() {
            if late + most >= deadline {
                soonest = soonest.min(early.max(deadline - most));
            }
            if early + least >= deadline {
                return (soonest, deadline.min(late));
            }
            (early, late) = (early + least, late + most);
        }
        let (count, most) = self.tail().unwrap_or_default();
        let end = if count.is_finite() { early } else { early.max(deadline - most) };
        (soonest.min(end), deadline.min(late + count * most))
    }
}

fn round(seconds: f64) -> f64 {
    (seconds * 1_000.0).round() / 1_000.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ceilings_of_2_to_256_seconds_add_up_to_510() {
        let policy = RetryPolicy { max_attempts: Some(9), ..Default::default() };
        let explained = policy.explain(None);
        let ceilings: Vec<_> = explained.waits.iter().map(|wait| wait.most_seconds.0).collect();
        assert_eq!(ceilings, [2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 128.0, 256.0]);
        let last = Estimate { least: 0.0, expected: 255.0, most: Some(510.0) };
        assert_eq!(explained.last_attempt_seconds, last);
        assert_eq!(explained.first_hour_requests.most, Some(9.0));
        assert!(!explained.last_wait_repeats);

        let outlasts =
            [200.0, 300.0, 600.0].map(|s| policy.explain(Some(Seconds(s))).outlasts_outage);
        assert_eq!(outlasts, [Outlasts::Likely, Outlasts::Unlikely, Outlasts::Never].map(Some));
    }

    #[test]
    fn the_default_policy_always_outlasts_a_weekend() {
        let explained = RetryPolicy::default().explain(Some(Seconds(2.5 * 86_400.0)));
        assert_eq!(explained.outlasts_outage, Some(Outlasts::Always));
        assert_eq!(explained.last_attempt_seconds.least, 259_200.0 - 3_600.0);
        assert_eq!(
            explained.first_hour_requests,
            Estimate { least: 11.0, expected: 12.0, most: None }
        );
        assert!(explained.last_wait_repeats);
    }

    #[test]
    fn random_runs_stay_within_the_stated_bounds() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..2_000 {
            let seconds = |rng: &mut fastrand::Rng, most| Seconds(f64::from(rng.u32(1..most)));
            let policy = RetryPolicy {
                base_seconds: seconds(&mut rng, 20),
                cap_seconds: seconds(&mut rng, 200),
                schedule: rng.bool().then(|| (0..5).map(|_| seconds(&mut rng, 400)).collect()),
                deadline_seconds: seconds(&mut rng, 2_000),
                max_attempts: rng.bool().then(|| rng.u32(1..200)),
                ..Default::default()
            };
            let mut last = 0.0;
            for (least, most) in (1..).map_while(|number| policy.wait_range(number)) {
                match last + least + (most - least) * rng.f64() {
                    next if next < policy.deadline_seconds.0 => last = next,
                    _ => break,
                }
            }
            let stated = policy.explain(None).last_attempt_seconds;
            let bounds = stated.least - 0.001..=stated.most.unwrap() + 0.001;
            assert!(bounds.contains(&last), "{last} is outside {stated:?} for {policy:?}");
        }
    }
}
