//! An endpoint's state, in words for its owner.

use serde::{Deserialize, Serialize};
use surehook_types::time::Timestamp;
use utoipa::ToSchema;

use super::pacer::Cause;
use super::state::{Gate, LaneState};
use crate::model::endpoint::Endpoint;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Health {
    pub state: HealthState,
    /// The cause of the state. A healthy endpoint has one if its latest attempt failed.
    pub reason: Option<String>,
    pub since: Option<Timestamp>,
    pub next_attempt_at: Option<Timestamp>,
    /// Pending deliveries.
    pub backlog: i64,
    pub oldest_pending_at: Option<Timestamp>,
    /// Keys whose `fifo` head has failed for good, and that wait for a resend or a skip.
    /// The count stops at 1,000.
    pub blocked_keys: i64,
    /// When the latest delivery failed for good that has been neither sent again nor dismissed.
    pub last_failed_at: Option<Timestamp>,
    /// Since when a delivery has waited, if that is for an hour or more.
    pub behind_since: Option<Timestamp>,
    /// It has settings that the node which answers does not know, so that node sends it nothing.
    #[serde(default)]
    #[schema(required = true)]
    pub needs_newer_node: bool,
    /// Its deliveries wait because the server's egress proxy is down.
    #[serde(default)]
    #[schema(required = true)]
    pub waits_for_proxy: bool,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum HealthState {
    #[default]
    Healthy,
    Throttled,
    Open,
    Probing,
    Recovering,
    Paused,
    Disabled,
}

impl HealthState {
    pub const ALL: [Self; 7] = [
        Self::Healthy,
        Self::Throttled,
        Self::Open,
        Self::Probing,
        Self::Recovering,
        Self::Paused,
        Self::Disabled,
    ];
}

/// What an endpoint has yet to receive.
#[derive(Clone, Copy, Debug, Default)]
pub struct Backlog {
    pub count: i64,
    pub oldest_at: Option<Timestamp>,
    pub first_due_at: Option<Timestamp>,
    pub blocked_keys: i64,
    pub last_failed_at: Option<Timestamp>,
    pub behind_since: Option<Timestamp>,
}

/// A state, its cause, and when it began.
type Description = (HealthState, Option<String>, Option<Timestamp>);

/// Describes an endpoint that is disabled or paused.
fn describe_stopped(endpoint: &Endpoint) -> Option<Description> {
    if let Some(since) = endpoint.disabled_at {
        let by = if endpoint.gone { "the receiver's HTTP 410" } else { "an API call" };
        return Some((HealthState::Disabled, Some(format!("disabled by {by}")), Some(since)));
    }
    let since = endpoint.paused_at?;
    Some((HealthState::Paused, Some("paused by an API call".into()), Some(since)))
}

impl LaneState {
    pub fn health(mut self, endpoint: &Endpoint, backlog: Backlog, now: Timestamp) -> Health {
        self.on_endpoint(endpoint, now);
        let has_backlog = backlog.first_due_at.is_some_and(|at| at <= now);
        let stopped = describe_stopped(endpoint);
        let outage = self.proxy_outage.as_ref().filter(|_| has_backlog && stopped.is_none());
        let (state, mut reason, mut since) =
            stopped.unwrap_or_else(|| self.describe(has_backlog, now));
        if let Some(outage) = outage {
            reason = Some("the server's egress proxy is down".into());
            since = Some(outage.since);
        }
        let free_at = match self.gate(now) {
            Gate::Held(until) => until,
            Gate::Free | Gate::Probe => self.pacer.next_at.max(now),
        };
        let next_attempt_at = backlog.first_due_at.map(|at| at.max(free_at));
        Health {
            state,
            reason: endpoint.waits_for_newer_node().or(reason),
            since,
            next_attempt_at: next_attempt_at.filter(|&at| at < Timestamp::MAX),
            backlog: backlog.count,
            oldest_pending_at: backlog.oldest_at,
            blocked_keys: backlog.blocked_keys,
            last_failed_at: backlog.last_failed_at,
            behind_since: backlog.behind_since,
            needs_newer_node: !endpoint.unknown_settings.is_empty(),
            waits_for_proxy: outage.is_some(),
        }
    }

    /// Whether the lane's latest request failed, or its own state is anything but healthy.
    pub fn is_troubled(&self, now: Timestamp) -> bool {
        self.is_failing()
            || self.proxy_outage.is_some()
            || self.health_state(true, now) != HealthState::Healthy
    }

    /// The lane's own state, whether or not its endpoint is paused or disabled.
    pub(crate) fn health_state(&self, has_backlog: bool, now: Timestamp) -> HealthState {
        self.describe(has_backlog, now).0
    }

    /// The lane's latest failure in words, and when its present trouble began.
    pub(crate) fn trouble(&self, now: Timestamp) -> (&str, Option<Timestamp>) {
        let (_, _, in_state_since) = self.describe(true, now);
        (&self.episode.cause, Timestamp::earliest(self.episode.failing_since, in_state_since))
    }

    fn describe(&self, has_backlog: bool, now: Timestamp) -> Description {
        let cause = &self.episode.cause;
        let slowed =
            self.pacer.slowed.as_ref().filter(|slowed| has_backlog || !slowed.is_over(now));
        let (state, reason, since) = if let Some(open) = &self.breaker.open {
            let state = if open.probing { HealthState::Probing } else { HealthState::Open };
            (state, format!("too many failures, the latest with {cause}"), open.since)
        } else if self.asked_to_wait.1 > now {
            let reason = "the receiver asked for a wait with Retry-After".to_owned();
            (HealthState::Throttled, reason, self.asked_to_wait.0)
        } else if let Some(slowed) = slowed {
            let (state, after) = match slowed.cause {
                Cause::Throttled => (HealthState::Throttled, "HTTP 429"),
                Cause::Recovering => (HealthState::Recovering, "a hold"),
            };
            let reason = format!("slowed to {:.0} requests a second after {after}", slowed.rate);
            (state, reason, slowed.since)
        } else {
            let since = self.episode.failing_since;
            let reason = since.map(|_| format!("the latest attempt ended with {cause}"));
            return (HealthState::Healthy, reason, since);
        };
        (state, Some(reason), Some(since))
    }
}
