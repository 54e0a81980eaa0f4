//! Missed messages: those that an endpoint wants and has no delivery for, because they came before
//! it was created, while it was disabled, or under other filters.

use std::collections::HashSet;

use surehook_core::model::endpoint::{Endpoint, Subscription};
use surehook_types::id::{AppId, EndpointId, Id, MessageId};
use surehook_types::message::Event;
use surehook_types::name::EventTypeName;
use surehook_types::time::Timestamp;

use super::messages::Summary;
use crate::error::Result;
use crate::handles::Deliveries;
use crate::page::{Page, PageRequest};
use crate::sql::{Batch, params};

/// A count looks at this many messages, the latest first.
const MAX_EXAMINED: usize = 1_000;

#[derive(Clone, Copy, Debug)]
pub struct MissedCount {
    pub count: usize,
    /// Every message of that time was looked at.
    pub is_exact: bool,
}

fn wants(subscription: &Subscription, event: &Event) -> bool {
    subscription.wants(&event.event_type, &event.channels)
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
        Ok(MissedCount { count: missed.len(), is_exact })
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
        let Some(summary) = summary.filter(|summary| !is_fanning_out && sendable(summary)) else {
            return Ok(request.page(Vec::new(), None, |endpoint: &Endpoint| endpoint.id));
        };

        let mut page = self.tx.endpoints().list(app, request).await?;
        page.items.retain(|it| wants(&Subscription::of(&it.settings), &summary.message.event));
        let batch = Batch::of(&page.items).with("endpoint_id", |it| it.id).with("id", |_| message);
        let sql = "SELECT d.endpoint_id FROM batch, deliveries d
                   WHERE d.endpoint_id == batch.endpoint_id AND d.message_id == batch.id";
        let served: HashSet<EndpointId> = self.tx.each(sql, batch).await?.into_iter().collect();
        page.items.retain(|endpoint| !served.contains(&endpoint.id));
        Ok(page)
    }

    /// Those of these messages, which have no delivery to the endpoint, that it should have got.
    pub(crate) async fn missed_among(
        self,
        endpoint: &Endpoint,
        absent: &[(AppId, MessageId)],
        except_types: &[EventTypeName],
    ) -> Result<Vec<Summary>> {
        let subscription = Subscription::of(&endpoint.settings);
        let mut summaries = self.for_any_endpoint(absent, except_types).await?;
        summaries.retain(|summary| wants(&subscription, &summary.message.event));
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
