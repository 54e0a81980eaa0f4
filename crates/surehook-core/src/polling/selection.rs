//! Which of the log's messages a poll gives.

use serde::{Deserialize, Serialize};
use surehook_types::id::MessageId;
use surehook_types::message::{Event, Message};
use surehook_types::name::{Channel, EventTypeName};
use surehook_types::time::Timestamp;
use utoipa::ToSchema;

use super::{MAX_BATCH_SIZE, PollerSettings};
use crate::model::endpoint::{FilterInput, Subscription};

/// A page ends once its filter has cost this much, by `Filter::cost`.
const MAX_FILTER_COST: usize = 64 << 20;

/// What one poll asks for, and may see.
pub struct Selection {
    subscription: Subscription,
    /// The types that are hidden from the reader, and that the subscription does not name.
    hidden_types: Vec<EventTypeName>,
    /// A poll may narrow the subscription to one type and one channel.
    pub event_type: Option<EventTypeName>,
    pub channel: Option<Channel>,
    pub limit: usize,
}

/// A part of the log, with the messages in it that a selection covers.
pub struct LogPage {
    pub messages: Vec<(Timestamp, Message)>,
    /// Its last position.
    pub through: Timestamp,
    /// The log has nothing after it.
    pub done: bool,
}

/// What is left of a [`LogPage`] after the filter and the limit.
pub struct PollPage {
    pub messages: Vec<Message>,
    pub skipped: Vec<(MessageId, SkipReason)>,
    pub through: Timestamp,
    pub done: bool,
}

/// Why a message is left out of a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum SkipReason {
    /// Its `expiresAt` has passed.
    Expired,
    /// Its payload has been erased.
    Erased,
}

impl Selection {
    /// `hidden_types` are those that the reader may not see.
    pub fn new(
        settings: &PollerSettings,
        hidden_types: &[EventTypeName],
        limit: Option<usize>,
    ) -> Self {
        let is_named = |name: &EventTypeName| {
            settings.event_types.iter().flatten().any(|pattern| pattern.name() == Some(name))
        };
        let hidden_types = hidden_types.iter().filter(|name| !is_named(name));
        Self {
            subscription: settings.subscription(),
            hidden_types: hidden_types.cloned().collect(),
            event_type: None,
            channel: None,
            limit: limit.unwrap_or(settings.batch_size).min(MAX_BATCH_SIZE),
        }
    }

    /// Applies all but the filter, and needs no payload.
    pub fn covers(&self, event: &Event) -> bool {
        self.subscription.covers(event)
            && !self.hidden_types.contains(&event.event_type)
            && self.event_type.as_ref().is_none_or(|wanted| *wanted == event.event_type)
            && self.channel.as_ref().is_none_or(|wanted| event.channels.contains(wanted))
    }

    /// How many covered messages are worth reading for one page.
    pub fn candidates(&self) -> usize {
        if self.subscription.filter.is_some() { MAX_BATCH_SIZE } else { self.limit }
    }

    /// A bound on the work of [`Self::page`], by `Filter::cost`.
    pub fn cost(&self, page: &LogPage) -> usize {
        let Some(filter) = &self.subscription.filter else { return 0 };
        page.messages.iter().map(|(_, message)| filter.cost(&message.event)).sum()
    }

    /// Applies the filter, which may take long.
    pub fn page(&self, LogPage { messages, through, done }: LogPage, now: Timestamp) -> PollPage {
        let mut page = PollPage { messages: Vec::new(), skipped: Vec::new(), through, done };
        let filter = self.subscription.filter.as_ref();
        let mut cost = 0;
        let mut candidates = messages.into_iter().peekable();
        while let Some((position, message)) = candidates.next() {
            let event = &message.event;
            cost += filter.map_or(0, |filter| filter.cost(event));
            if event.payload.is_none() {
                page.skipped.push((message.id, SkipReason::Erased));
            } else if filter.is_none_or(|filter| filter.matches(&FilterInput::new(event))) {
                if event.expires_at.is_some_and(|at| at <= now) {
                    page.skipped.push((message.id, SkipReason::Expired));
                } else {
                    page.messages.push(message);
                }
            }
            let is_full = page.messages.len() == self.limit || cost >= MAX_FILTER_COST;
            if is_full && candidates.peek().is_some() {
                return PollPage { through: position, done: false, ..page };
            }
        }
        page
    }
}
