//! What a user can do to deliveries: resend, cancel and skip them.

use std::collections::HashMap;

use surehook_core::model::delivery::{Ending, Pending};
use surehook_core::model::endpoint::{Endpoint, Ordering};
use surehook_types::id::{AppId, EndpointId, MessageId};
use surehook_types::message::{Event, Message};
use surehook_types::origin::ScopedKey;

use super::{CountChanges, Delivery, Ended, SUMMARY, Summary, delivery};
use crate::handles::{DeliveriesMut, KeyOrder, Messages, MessagesMut};
use crate::sql::{Batch, params};
use crate::{Error, Result};

impl KeyOrder<'_> {
    /// Whether the endpoint wants only the latest, and has been sent a higher number of this key.
    pub(crate) async fn is_overtaken(self, endpoint: &Endpoint, event: &Event) -> Result<bool> {
        let (Ordering::Latest, Some(key)) = (endpoint.settings.ordering, &event.scoped_key())
        else {
            return Ok(false);
        };
        Ok(self.latest_number(endpoint.id, key).await? > event.sequence)
    }
}

impl Messages<'_> {
    /// Why a message cannot be sent again.
    pub(crate) fn obstacle_to_sending(self, summary: &Summary) -> Option<&'static str> {
        if summary.payload_bytes.is_none() {
            Some("the message's payload has been erased")
        } else if summary.message.event.expires_at.is_some_and(|at| at <= self.tx.now()) {
            Some("the message has expired")
        } else {
            None
        }
    }
}

impl DeliveriesMut<'_> {
    /// Asks for one more request, now. A finished delivery starts afresh, retries included.
    pub async fn resend(self, endpoint: &Endpoint, message: MessageId) -> Result<()> {
        let lanes = self.tx.lanes().lock([endpoint.id]).await?;
        let summary = self.tx.messages().lock_shared(endpoint.app_id, &[message]).await?.pop();
        let summary = summary.filter(|_| !lanes.is_empty()).ok_or(Error::NotFound("message"))?;
        let event = &summary.message.event;
        if let Some(obstacle) = self.tx.messages().obstacle_to_sending(&summary) {
            return Err(Error::Conflict(obstacle.into()));
        }
        if event.stays_with_its_endpoint() {
            let deliveries = self.of_messages(&[(endpoint.app_id, message)]).await?;
            if !deliveries.iter().any(|(_, to, _)| *to == endpoint.id) {
                return Err(Error::Conflict("it is a test event for another endpoint".into()));
            }
        }
        if !self.tx.withheld().among(&[(endpoint.app_id, message)]).await?.is_empty() {
            return Err(Error::Conflict("its source is withholding the event".into()));
        }
        if self.tx.order().is_overtaken(endpoint, event).await? {
            return Err(Error::Conflict("a later event of its key has been sent".into()));
        }

        let sql = "UPDATE pending SET resends = resends + 1, due_at = $3, started_at = $3
                   WHERE endpoint_id = $1 AND message_id = $2 RETURNING message_id";
        let pending: Option<MessageId> =
            self.tx.first(sql, params![endpoint.id, message, self.tx.now()]).await?;
        if pending.is_none() {
            self.tx.withheld().set_dismissed(&summary.message, false).await?;
            self.restart(endpoint.app_id, endpoint.id, &[message]).await?;
        }
        self.tx.lanes().wake_changed(&lanes).await
    }

    pub async fn cancel(self, endpoint: EndpointId, message: MessageId) -> Result<()> {
        let lanes = self.tx.lanes().lock([endpoint]).await?;
        if let Some(lane) = lanes.get(&endpoint) {
            self.tx.fan_outs().serve_early(lane.app_id, endpoint, &[message]).await?;
        }
        if self.end_pending(endpoint, &[message], Ending::Canceled).await? == 0 {
            return Err(Error::Conflict("the message is not pending for this endpoint".into()));
        }
        self.tx.lanes().wake_changed(&lanes).await
    }

    /// Lets a key go on without a delivery: one that blocks it stays failed, and one that is
    /// pending is canceled.
    pub async fn skip(self, endpoint: EndpointId, message: MessageId) -> Result<()> {
        let lanes = self.tx.lanes().lock([endpoint]).await?;
        if let Some(lane) = lanes.get(&endpoint) {
            self.tx.fan_outs().serve_early(lane.app_id, endpoint, &[message]).await?;
        }
        let keys = self.tx.order().unblock(endpoint, &[message]).await?;
        if keys.is_empty() && self.end_pending(endpoint, &[message], Ending::Skipped).await? == 0 {
            return Err(Error::Conflict("the message is not pending and blocks no key".into()));
        }
        self.tx.order().promote(keys.into_iter().map(|key| (endpoint, key)).collect()).await?;
        self.tx.lanes().wake_changed(&lanes).await
    }

    /// Queues a test event for one endpoint, whatever its filters.
    pub async fn send_example(self, endpoint: &Endpoint, mut event: Event) -> Result<Message> {
        event.mark_as_test();
        let message = Message { id: self.tx.new_id(), app_id: endpoint.app_id, event };
        self.tx
            .messages()
            .store_addressed(vec![(message.clone(), vec![(endpoint.id, endpoint.version)])])
            .await?;
        Ok(message)
    }

    /// Ends those of these deliveries that are pending, and counts them. The lane is seized.
    pub(crate) async fn end_pending(
        self,
        endpoint_id: EndpointId,
        messages: &[MessageId],
        ending: Ending,
    ) -> Result<usize> {
        let deliveries: Vec<_> = messages.iter().map(|&id| (endpoint_id, id)).collect();
        self.end_deliveries(&deliveries, ending).await
    }

    /// Ends those of these deliveries that are pending, on any lanes, and tells their holders.
    pub(crate) async fn cancel_pending(
        self,
        deliveries: &[(EndpointId, MessageId)],
        ending: Ending,
    ) -> Result<()> {
        let batch =
            Batch::of(deliveries).with("endpoint_id", |(to, _)| to).with("id", |(_, id)| id);
        let sql = "SELECT p.endpoint_id, p.message_id FROM batch, pending p
                   WHERE p.endpoint_id == batch.endpoint_id AND p.message_id == batch.id";
        let pending: Vec<(EndpointId, MessageId)> = self.tx.each(sql, batch).await?;
        let lanes =
            self.tx.lanes().lock(pending.iter().map(|&(to, _)| to).collect::<Vec<_>>()).await?;
        self.end_deliveries(&pending, ending).await?;
        self.tx.lanes().wake_changed(&lanes).await
    }

    async fn end_deliveries(
        self,
        deliveries: &[(EndpointId, MessageId)],
        ending: Ending,
    ) -> Result<usize> {
        let batch =
            Batch::of(deliveries).with("endpoint_id", |(to, _)| to).with("id", |(_, id)| id);
        let sql = "DELETE FROM pending USING batch
                   WHERE pending.endpoint_id == batch.endpoint_id AND pending.message_id == batch.id
                   RETURNING pending.endpoint_id, message_id, attempts, key";
        let removed: Vec<(EndpointId, MessageId, u32, Option<ScopedKey>)> =
            self.tx.each(sql, batch).await?;

        let lanes = self.tx.lanes().lock(removed.iter().map(|it| it.0).collect::<Vec<_>>()).await?;
        // Should the hint be lost, this makes a lane's next sweep drop what it has in memory.
        self.tx.endpoints().raise_versions(&lanes.keys().copied().collect::<Vec<_>>()).await?;

        let end = |&(endpoint_id, message_id, attempts, _): &(EndpointId, MessageId, _, _)| Ended {
            endpoint_id,
            message_id,
            ending,
            attempts,
            counted: lanes.get(&endpoint_id).is_some_and(|lane| message_id <= lane.counted_to),
        };
        let (ended, mut tallies) =
            (removed.iter().map(end).collect::<Vec<_>>(), CountChanges::default());
        self.mark_ended(&ended, &mut tallies).await?;
        self.tx.counts().save(tallies).await?;
        let keys = removed.into_iter().filter_map(|(endpoint, _, _, key)| Some((endpoint, key?)));
        self.tx.order().promote(keys.collect()).await?;
        Ok(ended.len())
    }

    /// Makes these messages pending for an endpoint, and counts them. It passes over those that are
    /// pending already, withheld or dismissed, another endpoint's test events, or cannot be sent any
    /// more. The lane is seized.
    pub(crate) async fn restart(
        self,
        app: AppId,
        endpoint: EndpointId,
        messages: &[MessageId],
    ) -> Result<usize> {
        // Read before the deliveries, so that an event that is released meanwhile is in one of the two.
        let withheld = self
            .tx
            .withheld()
            .among(&messages.iter().map(|&id| (app, id)).collect::<Vec<_>>())
            .await?;

        // Held before the deliveries are read, or retention could delete those in between.
        let summaries = self.tx.messages().lock_shared(app, messages).await?;

        let batch = Batch::of(messages).with("endpoint_id", |_| endpoint).with("id", |id| id);
        let sql = format!(
            "SELECT d.message_id, {} FROM batch, deliveries d
             WHERE d.endpoint_id == batch.endpoint_id AND d.message_id == batch.id",
            delivery()
        );
        let known: HashMap<MessageId, Delivery> =
            self.tx.each(&sql, batch).await?.into_iter().collect();

        let (mut new, mut revived, mut tallies) = (Vec::new(), Vec::new(), CountChanges::default());
        for summary in summaries {
            let id = summary.message.id;
            let pending = Pending {
                payload_bytes: summary.payload_bytes.unwrap_or(0),
                resends: 1,
                ..Pending::new(&summary.message, self.tx.now())
            };
            match known.get(&id).map(|delivery| delivery.ending) {
                _ if self.tx.messages().obstacle_to_sending(&summary).is_some()
                    || withheld.contains(&id) => {}
                _ if summary.message.event.problem().is_some_and(|it| it.dismissed) => {}
                Some(None) => {}
                Some(Some(ending)) => {
                    tallies.count_delivery(endpoint, id, ending.status(), -1);
                    revived.push((app, endpoint, pending));
                }
                None if summary.message.event.stays_with_its_endpoint() => {}
                None => new.push((app, endpoint, pending)),
            }
        }

        let ids: Vec<_> = revived.iter().map(|(_, _, pending)| pending.message_id).collect();
        let batch = Batch::of(&ids).with("endpoint_id", |_| endpoint).with("id", |id| id);
        let sql = "UPDATE deliveries
                   SET failed = FALSE, canceled = FALSE, attempts = NULL, ending = NULL, ended_at = NULL
                   FROM batch
                   WHERE deliveries.endpoint_id == batch.endpoint_id AND deliveries.message_id == batch.id";
        self.tx.execute_each(sql, batch).await?;
        self.tx.order().unblock(endpoint, &ids).await?;
        self.tx.counts().save(tallies).await?;
        self.insert(&new).await?;
        new.extend(revived);
        self.insert_pending(&new).await?;
        Ok(new.len())
    }
}

impl MessagesMut<'_> {
    /// Reads messages, and keeps retention from deleting or erasing them meanwhile.
    pub(crate) async fn lock_shared(self, app: AppId, ids: &[MessageId]) -> Result<Vec<Summary>> {
        let sql = format!(
            "SELECT {SUMMARY} FROM batch, messages m
             WHERE m.app_id == batch.app_id AND m.id == batch.id FOR SHARE OF m"
        );
        self.tx.each(&sql, Batch::of(ids).with("app_id", |_| app).with("id", |id| id)).await
    }
}
