//! Endpoints that are in trouble, or have not received what they should.
//!
//! An endpoint is one item at most. One outage leaves an open breaker, a backlog, failed deliveries
//! and blocked keys, so the item takes its kind from the first of those, and counts them all.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use surehook_types::id::{AppId, EndpointId};
use surehook_types::name::Uid;
use surehook_types::time::{HOUR, Timestamp};
use utoipa::ToSchema;

use super::{Item, Kind, MAX_COUNT, MailboxFacts, MailboxState, Subject, counted, counted_up_to};
use crate::dispatch::lane::{HealthState, LaneState};

/// An endpoint is behind once a delivery has waited for this long.
pub const BEHIND_AFTER: Duration = HOUR;

#[derive(Clone, Debug)]
pub struct EndpointFacts {
    pub owner: AppId,
    pub id: EndpointId,
    /// The mailbox that it delivers to, if it is a `mailbox://` endpoint.
    pub mailbox: Option<Uid>,
    pub lane: LaneState,
    pub paused_at: Option<Timestamp>,
    pub disabled_at: Option<Timestamp>,
    /// It was the receiver that disabled it.
    pub gone: bool,
    /// Its owner has had a message since it was disabled.
    pub has_later_messages: bool,
    /// When its longest-waiting delivery could first go. That is ahead for one that is scheduled.
    pub waiting_since: Option<Timestamp>,
    pub blocked_since: Option<Timestamp>,
    /// When the first delivery failed that has been neither sent again nor dismissed.
    pub failed_since: Option<Timestamp>,
    /// This node gives its lane back, because it does not know all its settings.
    pub needs_newer_node: bool,
}

/// What an endpoint has not received.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Undelivered {
    pub pending: i64,
    /// Deliveries that failed for good, and are not dismissed. The count stops at 1,000.
    pub failed: i64,
    /// When the latest of those failed.
    pub last_failed_at: Option<Timestamp>,
    /// The count stops at 1,000.
    pub blocked_keys: i64,
    /// Messages that it wants and has no delivery for, among the latest 1,000 that it is owed.
    pub missed: i64,
    /// It is owed more than those 1,000, so it may have missed more.
    pub may_have_missed_more: bool,
}

impl EndpointFacts {
    pub fn needs_attention(&self, now: Timestamp) -> bool {
        self.item(&[], now).is_some()
    }

    pub(super) fn item(&self, mailboxes: &[MailboxFacts], now: Timestamp) -> Option<Item> {
        let subject = Subject::Endpoint { owner: self.owner, id: self.id };
        let item = |kind, detail: &str, since| Item::new(kind, subject.clone(), detail, since);

        if let Some(since) = self.disabled_at {
            if self.gone {
                return Some(item(Kind::EndpointGone, "its receiver answered HTTP 410", since));
            }
            let is_owed = self.has_later_messages
                || self.waiting_since.or(self.failed_since).or(self.blocked_since).is_some();
            return is_owed.then(|| item(Kind::EndpointDisabled, "it is disabled", since));
        }
        if let Some(since) = self.paused_at {
            return Some(item(Kind::EndpointPaused, "it is paused", since));
        }

        let waiting_since = self.waiting_since.filter(|&since| since <= now);
        if let Some(since) = waiting_since.filter(|_| self.needs_newer_node) {
            let detail = "it has settings that this node does not know";
            return Some(item(Kind::EndpointNeedsNewerNode, detail, since));
        }
        if let Some(outage) = self.lane.proxy_outage.as_ref().filter(|_| waiting_since.is_some()) {
            let detail = "it is reached through the proxy";
            return Some(item(Kind::ProxyDown, detail, outage.since).caused_by(&outage.cause));
        }
        let state = self.lane.health_state(waiting_since.is_some(), now);
        let is_open = matches!(state, HealthState::Open | HealthState::Probing);
        let (cause, troubled_since) = self.lane.trouble(now);
        let is_retrying = self.lane.is_failing() && waiting_since.is_some();
        let troubled_since = troubled_since.or(waiting_since).unwrap_or(now);

        if let Some(outage) =
            self.outage_of_its_mailbox(mailboxes).filter(|_| is_open || is_retrying)
        {
            let detail = "it delivers to this mailbox";
            return Some(item(Kind::MailboxUnusable, detail, troubled_since).caused_by(outage));
        }
        if is_open {
            let detail = "its attempts keep failing";
            return Some(item(Kind::EndpointFailing, detail, troubled_since).caused_by(cause));
        }
        if let Some(since) = self.blocked_since {
            return Some(item(Kind::KeysBlocked, "later events wait behind a failed one", since));
        }
        if let Some(since) = self.failed_since {
            return Some(item(Kind::DeliveriesFailed, "it has not received everything", since));
        }
        let waiting_since = waiting_since?;
        if now - waiting_since >= BEHIND_AFTER {
            let cause = if is_retrying { cause } else { "limits, or messages that keep failing" };
            return Some(
                item(Kind::EndpointBehind, "it is behind", waiting_since).caused_by(cause),
            );
        }
        if state == HealthState::Throttled {
            return Some(item(Kind::EndpointThrottled, "it is slowed", troubled_since));
        }
        let detail = "its latest attempt failed";
        is_retrying.then(|| item(Kind::EndpointRetrying, detail, troubled_since).caused_by(cause))
    }

    fn outage_of_its_mailbox<'a>(&self, mailboxes: &'a [MailboxFacts]) -> Option<&'a str> {
        let own = mailboxes.iter().find(|mailbox| Some(&mailbox.name) == self.mailbox.as_ref())?;
        match &own.state {
            MailboxState::Unusable { cause, .. } => Some(cause),
            MailboxState::Usable { .. } => None,
        }
    }
}

impl Undelivered {
    /// An item's detail, followed by these counts.
    pub fn after(&self, detail: &str) -> String {
        let missed = counted(self.missed, "message was missed", "messages were missed");
        let at_least = if self.may_have_missed_more { "at least " } else { "" };
        let counts = [
            (self.pending, counted(self.pending, "delivery waits", "deliveries wait")),
            (
                self.failed,
                counted_up_to(MAX_COUNT, self.failed, "delivery has", "deliveries have")
                    + " failed for good",
            ),
            (
                self.blocked_keys,
                counted_up_to(MAX_COUNT, self.blocked_keys, "key is", "keys are") + " blocked",
            ),
            (self.missed, format!("{at_least}{missed}")),
        ];
        let phrases: Vec<_> =
            counts.into_iter().filter(|(count, _)| *count > 0).map(|(_, phrase)| phrase).collect();
        match phrases.is_empty() {
            true => detail.to_owned(),
            false => format!("{detail}: {}", phrases.join(", ")),
        }
    }
}
