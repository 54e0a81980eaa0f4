//! Missed messages: those that an endpoint wants and has no delivery for, because they came before
//! it was created, while it was disabled, or under other filters.

use std::collections::HashSet;

use surehook_core::model::endpoint::{Endpoint, Filter, FilterInput, Miss};
use surehook_types::id::{AppId, EndpointId, Id, MessageId};
use surehook_types::message::Message;
use surehook_types::name::EventTypeName;
use surehook_types::time::Timestamp;

use super::messages::Summary;
use crate::computing::compute;
use crate::error::Result;
use crate::handles::Deliveries;
use crate::page::{Page, PageRequest};
use crate::sql::{Batch, params};

/// A count looks at this many messages, the latest first.
const MAX_EXAMINED: usize = 1_000;

/// A request applies filters up to this [cost](Filter::cost), and reads this much payload for them.
pub(crate) const MAX_COST: usize = 64 << 20;
const MAX_BYTES: usize = 2 << 20;

/// An endpoint with no delivery of a message, and why it does not want it, if it does not.
type Unserved = (Endpoint, Option<Miss>);

#[derive(Clone, Copy, Debug)]
pub struct MissedCount {
    pub count: usize,
    /// Every message of that time was looked at.
    pub is_exact: bool,
}

impl Deliveries<'_> {
    /// Counts the missed messages that the endpoint is owed, and that the viewer could have sent.
    pub async fn count_missed(self, endpoint: &Endpoint) -> Result<MissedCount> {
        self.count_missed_between(endpoint, endpoint.owed_since, Timestamp::MAX).await
    }

    /// The same, for the messages from before those that it is owed.
    pub async fn count_missed_earlier(self, endpoint: &Endpoint) -> Result<MissedCount> {
        self.count_missed_between(endpoint, Timestamp::MIN, endpoint.owed_since).await
    }

    async fn count_missed_between(
        self,
        endpoint: &Endpoint,
        since: Timestamp,
        until: Timestamp,
    ) -> Result<MissedCount> {
        let sql = "SELECT m.id, coalesce(
                       (SELECT TRUE FROM deliveries d WHERE d.endpoint_id = $2 AND d.message_id = m.id),
                       (SELECT TRUE FROM fan_outs f WHERE f.app_id = $1 AND f.message_id = m.id),
                       FALSE)
                   FROM messages m WHERE m.app_id = $1 AND m.id >= $3 AND m.id < $4
                   ORDER BY m.id DESC LIMIT $5";
        let app = endpoint.app_id;
        let [from, to] = [since, until].map(MessageId::first_at);
        let mut rows: Vec<(MessageId, bool)> =
            self.tx.all(sql, params![app, endpoint.id, from, to, MAX_EXAMINED + 1]).await?;
        let is_exact = rows.len() <= MAX_EXAMINED;
        rows.truncate(MAX_EXAMINED);

        let absent = rows.into_iter().filter(|(_, is_queued)| !is_queued);
        let absent: Vec<_> = absent.map(|(id, _)| (app, id)).collect();
        let mut missed =
            self.missed_among(endpoint, &absent, self.tx.viewer().hidden_types()).await?;
        missed.retain(|summary| self.tx.messages().obstacle_to_sending(summary).is_none());
        let Some(filter) = endpoint.settings.filter.clone() else {
            return Ok(MissedCount { count: missed.len(), is_exact });
        };
        let matching = self.count_matching(app, filter, &missed).await?;
        Ok(MissedCount { is_exact: is_exact && matching.is_exact, ..matching })
    }

    /// Applies a filter to as many of these messages as a request may, the latest first.
    async fn count_matching(
        self,
        app: AppId,
        filter: Filter,
        summaries: &[Summary],
    ) -> Result<MissedCount> {
        let mut ids: Vec<_> = summaries.iter().map(|summary| summary.message.id).collect();
        ids.sort_unstable_by(|one, other| other.cmp(one));
        let bytes = MAX_BYTES.min(MAX_COST / filter.passes());
        let read = self.tx.messages().read_within(app, &ids, bytes).await?;
        let is_exact = read.len() == ids.len();

        let events: Vec<_> = read.into_iter().filter_map(|(_, it)| Some(it?.event)).collect();
        let cost = events.iter().map(|event| filter.cost(event)).sum();
        let count =
            move || events.iter().filter(|it| filter.matches(&FilterInput::new(it))).count();
        Ok(MissedCount { count: compute(app, cost, count).await?, is_exact })
    }

    /// The endpoints that missed a message which can still be sent. A page may end short, or empty,
    /// and yet not be the last.
    pub async fn list_missed_by(
        self,
        app: AppId,
        message: MessageId,
        request: PageRequest<EndpointId>,
    ) -> Result<Page<Endpoint, EndpointId>> {
        let ids = [(app, message)];
        let is_fanning_out = !self.tx.fan_outs().unfinished_among(&ids).await?.is_empty();
        let summary = self.for_any_endpoint(&ids, self.tx.viewer().hidden_types()).await?.pop();
        let sendable =
            |summary: &Summary| self.tx.messages().obstacle_to_sending(summary).is_none();
        if is_fanning_out || !summary.is_some_and(|summary| sendable(&summary)) {
            return Ok(request.page(Vec::new(), None, |endpoint: &Endpoint| endpoint.id));
        }
        let Page { items, ends, done } = self.list_unserved(app, message, request).await?;
        let wanting = items.into_iter().filter(|(_, miss)| miss.is_none());
        Ok(Page { items: wanting.map(|(endpoint, _)| endpoint).collect(), ends, done })
    }

    /// The endpoints that have no delivery of a message, and do not want it. A page may end short,
    /// or empty, and yet not be the last.
    pub async fn list_unwanted_by(
        self,
        app: AppId,
        message: MessageId,
        request: PageRequest<EndpointId>,
    ) -> Result<Page<(Endpoint, Miss), EndpointId>> {
        let Page { items, ends, done } = self.list_unserved(app, message, request).await?;
        let items = items.into_iter().filter_map(|(endpoint, miss)| Some((endpoint, miss?)));
        Ok(Page { items: items.collect(), ends, done })
    }

    /// Those of these pairs that have a delivery.
    pub async fn existing_among(
        self,
        pairs: &[(EndpointId, MessageId)],
    ) -> Result<HashSet<(EndpointId, MessageId)>> {
        let batch = Batch::of(pairs).with("endpoint_id", |(id, _)| id).with("id", |(_, id)| id);
        let sql = "SELECT d.endpoint_id, d.message_id FROM batch, deliveries d
                   WHERE d.endpoint_id == batch.endpoint_id AND d.message_id == batch.id";
        let found: Vec<(EndpointId, MessageId)> = self.tx.each(sql, batch).await?;
        Ok(found.into_iter().collect())
    }

    async fn list_unserved(
        self,
        app: AppId,
        id: MessageId,
        request: PageRequest<EndpointId>,
    ) -> Result<Page<Unserved, EndpointId>> {
        let summary = self.tx.messages().summaries(&[(app, id)]).await?.pop();
        let summary = summary.filter(|it| !it.message.event.stays_with_its_endpoint());
        let Some(Summary { message: Message { mut event, .. }, .. }) = summary else {
            return Ok(request.page(Vec::new(), None, |(endpoint, _): &Unserved| endpoint.id));
        };
        let backward = request.is_backward();
        let mut page = self.tx.endpoints().list(app, request).await?;
        let pairs: Vec<_> = page.items.iter().map(|endpoint| (endpoint.id, id)).collect();
        let served = self.existing_among(&pairs).await?;
        page.items.retain(|endpoint| !served.contains(&(endpoint.id, id)));

        if page.items.iter().any(|endpoint| endpoint.settings.filter.is_some()) {
            event = self.tx.messages().get(app, id).await?.event;
        }
        let cost_of = |it: &Endpoint| it.settings.filter.as_ref().map_or(0, |it| it.cost(&event));
        page.shorten(MAX_COST, backward, cost_of, |endpoint| endpoint.id);
        let cost = page.items.iter().map(cost_of).sum();
        let explain = move || {
            let input = FilterInput::new(&event);
            page.try_map(|endpoint| {
                let miss = endpoint.settings.subscription().miss_of_input(&event, &input);
                Ok((endpoint, miss))
            })
        };
        compute(app, cost, explain).await?
    }

    /// Those of these messages, which have no delivery to the endpoint, that its types and channels
    /// cover. The caller applies its filter.
    pub(crate) async fn missed_among(
        self,
        endpoint: &Endpoint,
        absent: &[(AppId, MessageId)],
        except_types: &[EventTypeName],
    ) -> Result<Vec<Summary>> {
        let subscription = endpoint.settings.subscription();
        let mut summaries = self.for_any_endpoint(absent, except_types).await?;
        summaries.retain(|summary| subscription.covers(&summary.message.event));
        Ok(summaries)
    }

    /// Leaves out test events, and events that their source withholds or that were dismissed.
    async fn for_any_endpoint(
        self,
        ids: &[(AppId, MessageId)],
        except_types: &[EventTypeName],
    ) -> Result<Vec<Summary>> {
        let withheld = self.tx.withheld().among(ids).await?;
        let mut summaries = self.tx.messages().summaries(ids).await?;
        summaries.retain(|Summary { message, .. }| {
            let event = &message.event;
            let is_dismissed = event.problem().is_some_and(|problem| problem.dismissed);
            let is_held_back = is_dismissed || withheld.contains(&message.id);
            !(is_held_back
                || event.stays_with_its_endpoint()
                || except_types.contains(&event.event_type))
        });
        Ok(summaries)
    }
}
