//! When a failed delivery is tried again, and when it gives up.

mod explain;

use std::time::Duration;

pub use explain::{Estimate, Explanation, Outlasts, Wait};
use serde::{Deserialize, Serialize};
use surehook_types::Invalid;
use surehook_types::answer::{Answer, Outcome};
use surehook_types::time::{Seconds, Timestamp};
use utoipa::ToSchema;

use crate::model::delivery::{Ending, Next, Pending};

const YEAR_SECONDS: f64 = 31_536_000.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct RetryPolicy {
    /// Retry n waits a uniform time from 0 to min(cap, base × 2^(n−1)).
    #[schema(value_type = f64, minimum = 0.001, maximum = 31536000)]
    pub base_seconds: Seconds,
    #[schema(value_type = f64, minimum = 0.001, maximum = 31536000)]
    pub cap_seconds: Seconds,
    /// Explicit waits, each ±10%, in place of the formula. The delivery fails after the last.
    #[schema(max_items = 100)]
    pub schedule: Option<Vec<Seconds>>,
    #[schema(value_type = f64, minimum = 0.1, maximum = 31536000)]
    pub deadline_seconds: Seconds,
    /// Counts the first attempt too.
    #[schema(minimum = 1, maximum = 1000000)]
    pub max_attempts: Option<u32>,
    /// How long a rejected delivery is still retried, since a broken deploy also answers 404.
    #[schema(value_type = f64, minimum = 0, maximum = 31536000)]
    pub rejection_grace_seconds: Seconds,
    pub deadline_while_held: WhileHeld,
}

/// What the deadline does while an endpoint is paused, disabled, open or held by `Retry-After`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum WhileHeld {
    Runs,
    Stops,
}

impl Default for RetryPolicy {
    fn default() -> Self {
        Self {
            base_seconds: Seconds(2.0),
            cap_seconds: Seconds(3_600.0),
            schedule: None,
            deadline_seconds: Seconds(259_200.0),
            max_attempts: None,
            rejection_grace_seconds: Seconds(86_400.0),
            deadline_while_held: WhileHeld::Runs,
        }
    }
}

impl RetryPolicy {
    pub fn check(&self) -> Result<(), Invalid> {
        let within = |field, seconds: Seconds, least| {
            Invalid::unless_within(field, seconds.0, least..=YEAR_SECONDS)
        };
        within("retry.baseSeconds", self.base_seconds, 0.001)?;
        within("retry.capSeconds", self.cap_seconds, 0.001)?;
        within("retry.deadlineSeconds", self.deadline_seconds, 0.1)?;
        within("retry.rejectionGraceSeconds", self.rejection_grace_seconds, 0.0)?;
        Invalid::unless_within("retry.maxAttempts", self.max_attempts, 1..=1_000_000)?;
        let schedule = self.schedule.as_deref().unwrap_or_default();
        Invalid::unless_at_most("retry.schedule", schedule.len(), 100, "waits")?;
        schedule.iter().try_for_each(|&wait| within("retry.schedule", wait, 0.0))
    }

    /// The shortest and longest wait in seconds before retry `number`, which counts from 1.
    /// Absent if the policy allows no such retry.
    fn wait_range(&self, number: u32) -> Option<(f64, f64)> {
        if self.max_attempts.is_some_and(|most| number >= most) {
            return None;
        }
        let Some(schedule) = &self.schedule else {
            let ceiling = self.base_seconds.0 * f64::from(number - 1).exp2();
            return Some((0.0, ceiling.min(self.cap_seconds.0)));
        };
        schedule.get(number as usize - 1).map(|wait| (wait.0 * 0.9, wait.0 * 1.1))
    }

    /// Counts an attempt against a delivery, and decides what follows. The caller checks the
    /// deadline with [`Self::too_late`]. `jitter` is uniform from 0 to 1.
    pub fn after(
        &self,
        delivery: &mut Pending,
        answer: Answer,
        now: Timestamp,
        jitter: f64,
    ) -> Next {
        let outcome = answer.outcome();
        delivery.attempts = delivery.attempts.saturating_add(1);
        delivery.rejected_at =
            (outcome == Outcome::Rejected).then(|| delivery.rejected_at.unwrap_or(now));

        let retry_at = self.wait_range(delivery.attempts).map(|(least, most)| {
            let wait = Seconds(least + (most - least) * jitter).duration();
            now + wait.max(answer.wait().unwrap_or_default())
        });
        let grace = self.rejection_grace_seconds.duration();
        let out_of_grace = |since| retry_at.unwrap_or(now) >= since + grace;
        match (outcome, retry_at) {
            (Outcome::Delivered, _) => Next::End(Ending::Delivered),
            (Outcome::Gone, _) => Next::Retry(now),
            _ if delivery.rejected_at.is_some_and(out_of_grace) => Next::End(Ending::Rejected),
            (_, Some(at)) => Next::Retry(at),
            (_, None) => Next::End(Ending::AttemptsExhausted),
        }
    }

    /// How a delivery ends, if `at` is too late to attempt it. `held` is how long its lane has been
    /// held since the delivery started.
    pub fn too_late(&self, delivery: &Pending, at: Timestamp, held: Duration) -> Option<Ending> {
        let credit =
            if self.deadline_while_held == WhileHeld::Stops { held } else { Duration::ZERO };
        if delivery.expires_at.is_some_and(|expiry| at >= expiry) {
            Some(Ending::Expired)
        } else if at >= delivery.started_at + self.deadline_seconds.duration() + credit {
            Some(Ending::Deadline)
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use surehook_types::id::{AppId, Id, MessageId};
    use surehook_types::message::{Event, Message};
    use surehook_types::time::{DAY, HOUR};

    use super::*;

    const NOW: Timestamp = Timestamp::MIN;

    fn delivery(attempts: u32) -> Pending {
        let event = Event::new("a".parse().unwrap(), "{}".into());
        let message = Message { id: MessageId::from_bits(1), app_id: AppId::SYSTEM, event };
        Pending { attempts, ..Pending::new(&message, NOW) }
    }

    fn status(code: u16) -> Answer {
        Answer::Status { code, retry_after: None }
    }

    fn retry_in(seconds: u64) -> Next {
        Next::Retry(NOW + Duration::from_secs(seconds))
    }

    #[test]
    fn waits_double_up_to_the_cap_however_many_attempts_there_were() {
        let next = |attempts, jitter| {
            RetryPolicy::default().after(&mut delivery(attempts), status(500), NOW, jitter)
        };
        assert_eq!([next(0, 1.0), next(3, 1.0), next(3, 0.5)], [2, 16, 8].map(retry_in));
        assert_eq!([next(11, 1.0), next(5_000, 1.0)], [3_600; 2].map(retry_in));
        assert_eq!(next(u32::MAX, 0.0), retry_in(0));
    }

    #[test]
    fn a_schedule_or_a_limit_ends_the_delivery() {
        let scheduled = RetryPolicy { schedule: Some(vec![Seconds(10.0)]), ..Default::default() };
        let limited = RetryPolicy { max_attempts: Some(2), ..Default::default() };
        assert_eq!(scheduled.after(&mut delivery(0), status(500), NOW, 0.0), retry_in(9));
        for policy in [scheduled, limited] {
            let next = policy.after(&mut delivery(1), status(500), NOW, 0.0);
            assert_eq!(next, Next::End(Ending::AttemptsExhausted));
            assert_eq!(policy.after(&mut delivery(1), status(410), NOW, 0.0), retry_in(0));
        }
    }

    #[test]
    fn retry_after_wins_over_jitter() {
        let answer = Answer::Status { code: 429, retry_after: Some(HOUR) };
        assert_eq!(
            RetryPolicy::default().after(&mut delivery(0), answer, NOW, 0.0),
            retry_in(3_600)
        );
    }

    #[test]
    fn a_rejection_is_retried_only_for_the_grace_period() {
        let (policy, mut rejected) = (RetryPolicy::default(), delivery(0));
        assert_eq!(policy.after(&mut rejected, status(404), NOW, 1.0), retry_in(2));
        let next = policy.after(&mut rejected, status(404), NOW + DAY, 0.0);
        assert_eq!(next, Next::End(Ending::Rejected));

        let strict = RetryPolicy { rejection_grace_seconds: Seconds(0.0), ..policy };
        let next = strict.after(&mut delivery(0), status(404), NOW, 0.0);
        assert_eq!(next, Next::End(Ending::Rejected));
    }

    #[test]
    fn a_hold_can_stop_the_deadline_but_not_an_expiry() {
        let runs = RetryPolicy::default();
        let stops = RetryPolicy { deadline_while_held: WhileHeld::Stops, ..Default::default() };
        let at = NOW + 3 * DAY;
        assert_eq!(runs.too_late(&delivery(0), at, HOUR), Some(Ending::Deadline));
        assert_eq!(stops.too_late(&delivery(0), at, HOUR), None);
        let expiring = Pending { expires_at: Some(at), ..delivery(0) };
        assert_eq!(stops.too_late(&expiring, at, HOUR), Some(Ending::Expired));
    }
}
