//! What a lane remembers of its endpoint. It is saved with the attempts, so a lane that goes idle
//! or moves to another node forgets nothing.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use surehook_types::answer::{Answer, Outcome};
use surehook_types::time::Timestamp;

use super::breaker::Breaker;
use super::episode::{Alert, Episode};
use super::holds::Holds;
use super::pacer::Pacer;
use super::request::AttemptRequest;
use crate::model::delivery::{Ending, Pending};
use crate::model::endpoint::Endpoint;

/// An endpoint that answers within this time gives its slots back quickly.
pub(super) const PROMPT: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LaneState {
    pub(super) breaker: Breaker,
    pub(super) pacer: Pacer,
    pub(super) episode: Episode,
    pub(super) speed: Speed,
    /// When the first late answer came, if there has been no prompt one since.
    late_since: Option<Timestamp>,
    /// The start and the end of the latest wait that the receiver asked for with `Retry-After`.
    pub(super) asked_to_wait: (Timestamp, Timestamp),
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) proxy_outage: Option<Box<ProxyOutage>>,
    holds: Holds,
    last_success_at: Timestamp,
    /// The endpoint's version when it was last read.
    version: i64,
    /// Whether it was paused or disabled then.
    stopped: bool,
    /// Its [`Endpoint::retry_at`] then.
    retry_at: Option<Timestamp>,
}

/// How quickly an endpoint has been answering, whether well or badly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Speed {
    #[default]
    Unknown,
    Prompt,
    Slow,
}

/// What a lane may send.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Gate {
    Free,
    /// One probe.
    Probe,
    /// Nothing until then, which is `Timestamp::MAX` if no time is known.
    Held(Timestamp),
}

/// An outage of the egress proxy. It lasts until one of the lane's requests gets through.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ProxyOutage {
    pub since: Timestamp,
    /// The error, which only the operator may see.
    pub cause: String,
    /// When the proxy is next tried, with one request.
    pub(super) try_at: Timestamp,
}

impl LaneState {
    pub(super) fn gate(&self, now: Timestamp) -> Gate {
        let (_, asked_until) = self.asked_to_wait;
        let open = self.breaker.open.as_ref();
        let until = open.map_or(asked_until, |open| open.probe_at.max(asked_until));
        let until = self.proxy_outage.as_ref().map_or(until, |outage| outage.try_at.max(until));
        match open {
            _ if self.stopped || open.is_some_and(|open| open.probing) => {
                Gate::Held(Timestamp::MAX)
            }
            _ if until > now => Gate::Held(until),
            Some(_) => Gate::Probe,
            None => Gate::Free,
        }
    }

    /// Whether the latest attempt failed.
    pub(crate) fn is_failing(&self) -> bool {
        self.episode.failing_since.is_some()
    }

    pub(super) fn set_probing(&mut self, probing: bool) {
        if let Some(open) = &mut self.breaker.open {
            open.probing = probing;
        }
    }

    /// Takes in the endpoint's present settings, and returns true if they are new to the lane.
    pub(super) fn on_endpoint(&mut self, endpoint: &Endpoint, now: Timestamp) -> bool {
        if endpoint.version == self.version {
            return false;
        }
        // Whoever changed the endpoint has probably just fixed it, so probe at once.
        if let Some(open) = &mut self.breaker.open {
            open.probe_at = open.probe_at.min(now);
        }
        let stopped_at = endpoint.stopped_at();
        if self.stopped && stopped_at.is_none() {
            self.pacer.recover(now);
        }
        if endpoint.retry_at != self.retry_at {
            self.retry_at = endpoint.retry_at;
            self.end_waits(now);
            // A rate that a 429 has lowered stays in force.
            if self.pacer.slowed.is_none() {
                self.pacer.recover(now);
            }
        }
        self.version = endpoint.version;
        self.stopped = stopped_at.is_some();
        self.note_holds(stopped_at.unwrap_or(now), now);
        true
    }

    /// Ends every pause and wait by the time of the retry that was asked for.
    fn end_waits(&mut self, now: Timestamp) {
        let end = self.retry_at.map_or(now, |at| at.max(now));
        self.asked_to_wait.1 = self.asked_to_wait.1.min(end);
        if let Some(open) = &mut self.breaker.open {
            open.probe_at = open.probe_at.min(end);
        }
        if let Some(outage) = &mut self.proxy_outage {
            outage.try_at = outage.try_at.min(end);
        }
    }

    /// Updates the state from an answer, and gives the alerts for the endpoint's owner.
    pub(super) fn on_answer(
        &mut self,
        endpoint: &Endpoint,
        request: &AttemptRequest,
        answer: Answer,
        now: Timestamp,
    ) -> Vec<Alert> {
        self.update_speed(request, answer, now);
        // A request from before the outage does not show that it is over.
        let ended = self.proxy_outage.take_if(|outage| request.sent_at > outage.since);
        if ended.is_some() && self.pacer.slowed.is_none() {
            self.pacer.recover(now);
        }
        let alerts = match answer.outcome() {
            Outcome::Delivered => self.succeed(request, now).into_iter().collect(),
            _ => self.fail(endpoint, request, answer, now),
        };
        // This request left before the receiver was fixed, so its answer must not undo the retry.
        if Some(request.sent_at) < self.retry_at {
            self.end_waits(now);
        }
        self.note_holds(now, now);
        alerts
    }

    /// Being slow costs a lane its priority for slots. So a prompt endpoint stays prompt through
    /// late successes that were all in flight together: one hiccup, or a stall of this node, says
    /// little about the endpoint.
    fn update_speed(&mut self, request: &AttemptRequest, answer: Answer, now: Timestamp) {
        if now - request.sent_at <= PROMPT {
            self.speed = Speed::Prompt;
            self.late_since = None;
            return;
        }
        let first_round = request.sent_at < *self.late_since.get_or_insert(now);
        if !(self.speed == Speed::Prompt && first_round && answer.outcome() == Outcome::Delivered) {
            self.speed = Speed::Slow;
        }
    }

    fn succeed(&mut self, request: &AttemptRequest, now: Timestamp) -> Option<Alert> {
        self.last_success_at = now;
        self.breaker.succeed(request.probe);
        if request.probe {
            self.pacer.recover(now);
        } else {
            self.pacer.succeed();
        }
        if self.breaker.open.is_some() {
            return None;
        }
        self.episode.succeed(request.delivery.rejected_at.is_some(), now)
    }

    fn fail(
        &mut self,
        endpoint: &Endpoint,
        request: &AttemptRequest,
        answer: Answer,
        now: Timestamp,
    ) -> Vec<Alert> {
        let policy = &endpoint.settings.breaker;
        let limit = endpoint.throttle_rate();
        // If the endpoint has taken another delivery since this one first failed, it is the
        // message that is at fault.
        let poison = request.delivery.first_attempt_at.is_some_and(|at| self.last_success_at > at);
        let at_fault = !poison && matches!(answer.outcome(), Outcome::Retry | Outcome::Rejected);

        let opened = at_fault && self.breaker.fail(policy, now);
        if request.probe {
            self.breaker.pause_again(policy, at_fault, now);
        }
        match answer.outcome() {
            Outcome::Throttled => self.pacer.throttle(limit, request.sent_at, now),
            Outcome::Retry if at_fault => self.pacer.fail(limit, request.sent_at, now),
            _ => {}
        }
        if let Some(wait) = answer.wait() {
            let (since, until) = self.asked_to_wait;
            let asked = now + wait.min(policy.max_pause_seconds.duration());
            self.asked_to_wait = (if until > now { since } else { now }, until.max(asked));
        }
        self.episode.fail(answer, request.delivery.rejected_at.is_some(), opened, now)
    }

    /// Brings the periods of holds up to date. If a new hold is found, it began at `since`.
    pub(super) fn note_holds(&mut self, since: Timestamp, now: Timestamp) {
        let indefinite = self.stopped || self.breaker.open.is_some() || self.proxy_outage.is_some();
        self.holds.set(since, if indefinite { Timestamp::MAX } else { self.asked_to_wait.1 }, now);
    }

    /// Why a delivery may not be attempted at `at`. A hold with no known end is taken to last.
    pub(super) fn too_late(
        &self,
        endpoint: &Endpoint,
        delivery: &Pending,
        at: Timestamp,
    ) -> Option<Ending> {
        endpoint.settings.retry.too_late(delivery, at, self.holds.between(delivery.started_at, at))
    }
}
