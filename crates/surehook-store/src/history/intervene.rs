//! What a user can do to deliveries: resend, cancel and skip them.

use std::collections::{BTreeSet, HashMap};

use surehook_core::model::delivery::{Ending, Pending};
use surehook_core::model::endpoint::Endpoint;
use surehook_types::id::{AppId, EndpointId, MessageId};
use surehook_types::message::{Event, Message};
use surehook_types::origin::ScopedKey;

use super::counts::CountChanges;
use super::deliveries::{Delivery, Ended, delivery};
use crate::error::{Error, Result};
use crate::handles::DeliveriesMut;
use crate::locks::LockedLanes;
use crate::sql::{Batch, params};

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
            self.restart(&lanes, endpoint.app_id, endpoint.id, &[message]).await?;
        }
        self.tx.lanes().wake_changed(&lanes).await
    }

    pub async fn cancel(self, endpoint: EndpointId, message: MessageId) -> Result<()> {
        let lanes = self.tx.lanes().lock([endpoint]).await?;
        if let Some(lane) = lanes.get(&endpoint) {
            self.tx.fan_outs().serve_early(lane.app_id, endpoint, &[message]).await?;
        }
        if self.end_pending(&lanes, endpoint, &[message], Ending::Canceled).await? == 0 {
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
        let keys = self.tx.order().unblock(&lanes, endpoint, &[message]).await?;
        if keys.is_empty()
            && self.end_pending(&lanes, endpoint, &[message], Ending::Skipped).await? == 0
        {
            return Err(Error::Conflict("the message is not pending and blocks no key".into()));
        }
        self.tx
            .order()
            .promote(&lanes, keys.into_iter().map(|key| (endpoint, key)).collect())
            .await?;
        self.tx.lanes().wake_changed(&lanes).await
    }

    /// Queues a test event for one endpoint, whatever its filters.
    pub async fn send_example(self, endpoint: &Endpoint, mut event: Event) -> Result<Message> {
        event.mark_as_test();
        let message = Message { id: self.tx.new_id(), app_id: endpoint.app_id, event };
        let recipients = vec![(endpoint.id, endpoint.version)];
        self.tx.messages().store_addressed(vec![(message.clone(), recipients)]).await?;
        Ok(message)
    }

    /// Ends those of these deliveries that are pending, and counts them.
    pub(crate) async fn end_pending(
        self,
        lanes: &LockedLanes<'_>,
        endpoint_id: EndpointId,
        messages: &[MessageId],
        ending: Ending,
    ) -> Result<usize> {
        let deliveries: Vec<_> = messages.iter().map(|&id| (endpoint_id, id)).collect();
        self.end_deliveries(lanes, &deliveries, ending).await
    }

    /// Ends those of these deliveries that are pending, on any lanes, and wakes their holders.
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
        self.end_deliveries(&lanes, &pending, ending).await?;
        self.tx.lanes().wake_changed(&lanes).await
    }

    async fn end_deliveries(
        self,
        lanes: &LockedLanes<'_>,
        deliveries: &[(EndpointId, MessageId)],
        ending: Ending,
    ) -> Result<usize> {
        lanes.assert_covers(deliveries.iter().map(|&(endpoint, _)| endpoint));
        let batch =
            Batch::of(deliveries).with("endpoint_id", |(to, _)| to).with("id", |(_, id)| id);
        let sql = "DELETE FROM pending USING batch
                   WHERE pending.endpoint_id == batch.endpoint_id AND pending.message_id == batch.id
                   RETURNING pending.endpoint_id, message_id, attempts, key, task_id";
        let removed: Vec<(EndpointId, MessageId, u32, Option<ScopedKey>, _)> =
            self.tx.each(sql, batch).await?;

        let mut changed = BTreeSet::new();
        let mut ended = Vec::new();
        let mut keys = BTreeSet::new();
        for (endpoint_id, message_id, attempts, key, task_id) in removed {
            let lane = lanes.get(&endpoint_id);
            let counted = lane.is_some_and(|lane| message_id <= lane.counted_to);
            changed.extend(lane.map(|_| endpoint_id));
            ended.push(Ended { endpoint_id, message_id, ending, attempts, counted, task_id });
            keys.extend(key.map(|key| (endpoint_id, key)));
        }
        // If the wake-up is lost, the new version makes a lane drop what it has in memory at its
        // next read.
        self.tx.endpoints().raise_versions(lanes, &Vec::from_iter(changed)).await?;

        let mut changes = CountChanges::default();
        self.mark_ended(&ended, &mut changes).await?;
        self.tx.counts().save(changes).await?;
        self.tx.order().promote(lanes, keys).await?;
        Ok(ended.len())
    }

    /// Makes these messages pending for an endpoint, and counts them. It passes over those that are
    /// pending already, withheld or dismissed, another endpoint's test events, or cannot be sent
    /// any more.
    pub(crate) async fn restart(
        self,
        lanes: &LockedLanes<'_>,
        app: AppId,
        endpoint: EndpointId,
        messages: &[MessageId],
    ) -> Result<usize> {
        lanes.assert_covers([endpoint]);
        // Read before the deliveries. An event that is released meanwhile is then found as
        // withheld, or with its delivery.
        let in_app: Vec<_> = messages.iter().map(|&id| (app, id)).collect();
        let withheld = self.tx.withheld().among(&in_app).await?;

        // Locked before the deliveries are read, or retention could delete those in between.
        let summaries = self.tx.messages().lock_shared(app, messages).await?;

        let batch = Batch::of(messages).with("endpoint_id", |_| endpoint).with("id", |id| id);
        let sql = format!(
            "SELECT d.message_id, {} FROM batch, deliveries d
             WHERE d.endpoint_id == batch.endpoint_id AND d.message_id == batch.id",
            delivery()
        );
        let known: HashMap<MessageId, Delivery> =
            self.tx.each(&sql, batch).await?.into_iter().collect();

        let mut new = Vec::new();
        let mut revived = Vec::new();
        let mut changes = CountChanges::default();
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
                _ if summary.message.event.problem().is_some_and(|problem| problem.dismissed) => {}
                Some(None) => {}
                Some(Some(ending)) => {
                    changes.count_delivery(endpoint, id, ending.status(), -1);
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
        self.tx.order().unblock(lanes, endpoint, &ids).await?;
        self.tx.counts().save(changes).await?;
        self.insert(&new).await?;
        new.extend(revived);
        self.insert_pending(&new).await?;
        Ok(new.len())
    }
}
