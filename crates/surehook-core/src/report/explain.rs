//! Explains a delivery in words: which stage it is in and why, what happens next, and what would help.

use serde::{Deserialize, Serialize};
use surehook_types::answer::Answer;
use surehook_types::id::MessageId;
use surehook_types::message::Problem;
use surehook_types::time::Timestamp;
use utoipa::ToSchema;

use crate::dispatch::lane::{Health, HealthState};
use crate::model::delivery::{Attempt, Ending, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Delivered,
    Failed,
    Canceled,
    /// Behind a message of its key that has failed for good.
    Blocked,
    /// Behind a message of its key that is pending.
    Waiting,
    Disabled,
    Paused,
    /// By the breaker, at the receiver's request, or for the egress proxy.
    Held,
    /// Its `deliverAt` has not come.
    Scheduled,
    Retrying,
    /// In flight, or in line to be.
    Due,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Remedy {
    Resend,
    Cancel,
    Skip,
    /// Resume the endpoint.
    Resume,
    /// Enable the endpoint.
    Enable,
    /// Call the endpoint's `retry-now`.
    Retry,
}

/// What is known of one delivery.
#[derive(Clone, Debug, Default)]
pub struct DeliveryFacts<'a> {
    pub ending: Option<Ending>,
    pub due_at: Option<Timestamp>,
    pub last_attempt: Option<&'a Attempt>,
    /// Absent if the endpoint has been deleted.
    pub health: Option<&'a Health>,
    /// Present if it waits for its key.
    pub head: Option<Head>,
    /// This delivery has failed for good, and later messages of its key wait for it.
    pub blocks_key: bool,
    /// Under `latest`, a higher number of its key has been attempted.
    pub overtaken: bool,
    /// When its publisher asked for it to be sent.
    pub deliver_at: Option<Timestamp>,
    /// Its payload is there, and it has not expired.
    pub sendable: bool,
}

/// The message of the same key that a delivery is behind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Head {
    pub message_id: MessageId,
    pub failed: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DeliveryExplanation {
    pub stage: Stage,
    pub explanation: String,
    pub next_attempt_at: Option<Timestamp>,
    pub remedies: Vec<Remedy>,
}

impl DeliveryFacts<'_> {
    pub fn explain(&self, now: Timestamp) -> DeliveryExplanation {
        let mut explained = match (self.ending, self.health) {
            (Some(ending), _) => self.ended(ending),
            (None, None) => self.ended(Ending::EndpointDeleted),
            (None, Some(health)) => self.pending(health, now),
        };
        if let Some(attempt) = self.last_attempt.filter(|it| it.answer != Answer::Canceled) {
            let answer = attempt.answer;
            explained.explanation += &format!(" Its last attempt ended with {answer}.");
        }
        explained
    }

    fn ended(&self, ending: Ending) -> DeliveryExplanation {
        let mut explanation = String::from(match ending {
            Ending::Delivered => "The receiver took it.",
            Ending::CanceledByScript => "The endpoint's script canceled it, so nothing was sent.",
            Ending::Deadline => "The retry policy's deadline left no time for another attempt.",
            Ending::AttemptsExhausted => "The retry policy allows no more attempts.",
            Ending::Rejected => "The receiver rejected it, and the grace period is over.",
            Ending::Expired => "Its expiry left no time for another attempt.",
            Ending::Canceled => "Someone canceled it.",
            Ending::Skipped => "Someone let its key go on without it.",
            Ending::Superseded => "A later message of its key replaced it.",
            Ending::Expunged => "Its payload was erased before it could be delivered.",
            Ending::EndpointDeleted => "Its endpoint was deleted.",
        });
        let outdated = self.overtaken || ending == Ending::Superseded;
        let resendable = self.sendable && self.health.is_some() && !outdated;
        let mut remedies = Vec::from_iter(resendable.then_some(Remedy::Resend));
        if self.blocks_key {
            explanation += " Later messages of its key wait until it is resent or skipped.";
            remedies.push(Remedy::Skip);
        }
        let stage = match ending.status() {
            Status::Success => Stage::Delivered,
            Status::Fail => Stage::Failed,
            _ => Stage::Canceled,
        };
        DeliveryExplanation { stage, explanation, next_attempt_at: None, remedies }
    }

    fn pending(&self, health: &Health, now: Timestamp) -> DeliveryExplanation {
        use HealthState::*;
        let cause = health.reason.as_deref().unwrap_or_default();
        let later = self.due_at.is_some_and(|at| at > now);
        let scheduled = later && self.due_at == self.deliver_at;
        let (stage, explanation, remedy) = match (health.state, self.head) {
            (Disabled, _) => (
                Stage::Disabled,
                format!("The endpoint was {cause}. It waits until that is enabled again."),
                Some(Remedy::Enable),
            ),
            (Paused, _) => (
                Stage::Paused,
                "The endpoint is paused. It waits until that is resumed.".into(),
                Some(Remedy::Resume),
            ),
            (_, Some(Head { message_id, failed: true })) => (
                Stage::Blocked,
                format!(
                    "It waits until {message_id}, which failed for good, is resent or skipped."
                ),
                None,
            ),
            (_, Some(Head { message_id, .. })) => (
                Stage::Waiting,
                format!("It waits for {message_id}, which is before it in its key."),
                None,
            ),
            _ if self.overtaken => (
                if scheduled { Stage::Scheduled } else { Stage::Due },
                "A later message of its key has been sent, so it will be canceled when it is due."
                    .into(),
                None,
            ),
            _ if scheduled => {
                (Stage::Scheduled, "Its publisher asked for it to be sent later.".into(), None)
            }
            _ if health.waits_for_proxy => (
                Stage::Held,
                "It waits for the server's egress proxy, which is down. That uses up no attempts."
                    .into(),
                None,
            ),
            (Open | Probing, _) => (
                Stage::Held,
                format!("Sending has stopped after {cause}. It goes once a probe gets through."),
                (health.state == Open).then_some(Remedy::Retry),
            ),
            (Throttled, _) => (Stage::Held, format!("The endpoint is throttled: {cause}."), None),
            _ if later => (Stage::Retrying, "It will be tried again.".into(), Some(Remedy::Resend)),
            _ => (Stage::Due, "It is being sent, or is in line to be.".into(), None),
        };
        let due_at = self.due_at.filter(|_| !self.overtaken);
        DeliveryExplanation {
            stage,
            explanation,
            next_attempt_at: due_at.zip(health.next_attempt_at).map(|(own, any)| own.max(any)),
            remedies: remedy.into_iter().chain([Remedy::Cancel]).collect(),
        }
    }
}

/// One sentence on all of a message's deliveries. A source may have `withheld` it from them all.
pub fn summary(deliveries: &DeliveryCounts, withheld: bool, problem: Option<&Problem>) -> String {
    let StatusCounts { success, pending, fail, canceled } = deliveries.by_status;
    let uncounted =
        if deliveries.partial { " It has more deliveries, too many to count." } else { "" };
    let parts = [
        (fail, "failed for"),
        (pending, "pending for"),
        (success, "delivered to"),
        (canceled, "canceled for"),
    ];
    let parts = parts.into_iter().filter(|&(count, _)| count > 0).map(|(count, state)| {
        format!("{state} {count} endpoint{}", if count == 1 { "" } else { "s" })
    });
    let text = parts.collect::<Vec<_>>().join(", ");
    if !text.is_empty() {
        return format!("{}{}.{uncounted}", text[..1].to_uppercase(), &text[1..]);
    }
    String::from(match (withheld, problem.is_some_and(Problem::withholds)) {
        (true, false) => "Withheld until its key's missing number comes, or the gap is skipped.",
        (true, true) => "Withheld until someone releases or dismisses it.",
        (false, true) => "Not sent: it was withheld, and then dismissed or wanted by no endpoint.",
        (false, false) => "Not sent: no enabled endpoint wanted it when it came.",
    })
}

/// The summary of a message that has yet to be given all its deliveries.
pub fn summary_so_far(deliveries: &DeliveryCounts) -> String {
    let queueing = "Stored, and still being queued for its application's endpoints.";
    if *deliveries == DeliveryCounts::default() {
        return queueing.into();
    }
    format!("{queueing} {}", summary(deliveries, false, None))
}

/// The summary of a message that is in its application's log, and so may be polled.
pub fn summary_with_pollers(deliveries: &DeliveryCounts, is_unread: bool) -> String {
    let polled = match is_unread {
        true => "A polling destination has yet to read this far.",
        false => "Every polling destination has read this far.",
    };
    if *deliveries == DeliveryCounts::default() {
        return format!("Sent to no endpoint. {polled}");
    }
    format!("{} {polled}", summary(deliveries, false, None))
}

/// What was counted of a message's deliveries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DeliveryCounts {
    pub by_status: StatusCounts,
    /// It has too many to count. A failed or canceled one is counted if there is any.
    pub partial: bool,
}

impl DeliveryCounts {
    pub fn new(statuses: impl IntoIterator<Item = Status>, partial: bool) -> Self {
        let mut by_status = StatusCounts::default();
        statuses.into_iter().for_each(|status| *by_status.of(status) += 1);
        Self { by_status, partial }
    }

    pub fn may_have(mut self, status: Status) -> bool {
        let may_be_uncounted = self.partial && !matches!(status, Status::Fail | Status::Canceled);
        may_be_uncounted || *self.by_status.of(status) > 0
    }
}

/// A message's deliveries, by status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = Tally)]
pub struct StatusCounts {
    pub success: u32,
    pub pending: u32,
    pub fail: u32,
    pub canceled: u32,
}

impl StatusCounts {
    pub fn of(&mut self, status: Status) -> &mut u32 {
        match status {
            Status::Success => &mut self.success,
            Status::Pending | Status::Sending => &mut self.pending,
            Status::Fail => &mut self.fail,
            Status::Canceled => &mut self.canceled,
        }
    }
}

#[cfg(test)]
mod tests {
    use surehook_types::id::Id;
    use surehook_types::time::{HOUR, MINUTE};

    use super::*;

    const NOW: Timestamp = Timestamp::MIN;

    fn health(state: HealthState, next_attempt_at: Option<Timestamp>) -> Health {
        let (reason, since, oldest_pending_at) = Default::default();
        Health {
            state,
            reason,
            since,
            next_attempt_at,
            backlog: 1,
            oldest_pending_at,
            blocked_keys: 0,
            last_failed_at: None,
            behind_since: None,
            needs_newer_node: false,
            waits_for_proxy: false,
        }
    }

    #[test]
    fn a_hold_on_the_endpoint_wins_over_the_deliverys_own_time() {
        use HealthState::*;
        for (state, free_at, stage) in [
            (Healthy, Some(NOW), Stage::Due),
            (Throttled, Some(NOW + MINUTE), Stage::Held),
            (Open, Some(NOW + HOUR), Stage::Held),
            (Paused, None, Stage::Paused),
            (Disabled, None, Stage::Disabled),
        ] {
            let health = health(state, free_at);
            let facts =
                DeliveryFacts { due_at: Some(NOW), health: Some(&health), ..Default::default() };
            let explained = facts.explain(NOW);
            assert_eq!((explained.stage, explained.next_attempt_at), (stage, free_at));
        }
    }

    #[test]
    fn a_delivery_behind_another_has_no_time_of_its_own() {
        let health = health(HealthState::Healthy, Some(NOW));
        for (failed, stage) in [(true, Stage::Blocked), (false, Stage::Waiting)] {
            let head = Some(Head { message_id: MessageId::from_bits(1), failed });
            let explained =
                DeliveryFacts { head, health: Some(&health), ..Default::default() }.explain(NOW);
            assert_eq!((explained.stage, explained.next_attempt_at), (stage, None));
        }
    }

    #[test]
    fn a_resend_is_offered_only_where_it_would_be_taken() {
        let health = health(HealthState::Healthy, None);
        let ending = Some(Ending::Deadline);
        let failed =
            DeliveryFacts { ending, health: Some(&health), sendable: true, ..Default::default() };
        assert_eq!(failed.explain(NOW).remedies, [Remedy::Resend]);
        for facts in [
            DeliveryFacts { sendable: false, ..failed.clone() },
            DeliveryFacts { health: None, ..failed.clone() },
            DeliveryFacts { overtaken: true, ..failed.clone() },
            DeliveryFacts { ending: Some(Ending::Superseded), ..failed.clone() },
        ] {
            assert_eq!(facts.explain(NOW).remedies, []);
        }
    }

    #[test]
    fn a_summary_puts_the_worst_first() {
        let counts = DeliveryCounts::new([Status::Success, Status::Fail, Status::Success], false);
        let said = summary(&counts, false, None);
        assert_eq!(said, "Failed for 1 endpoint, delivered to 2 endpoints.");
    }
}
