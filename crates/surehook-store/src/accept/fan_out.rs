//! Storing messages, with a delivery for each endpoint that wants them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use surehook_core::delivery::Pending;
use surehook_core::id::{AppId, EndpointId};
use surehook_core::lane::Lease;
use surehook_core::message::Message;

use super::recipients;
use crate::history::listed;
use crate::sql::{Batch, Json};
use crate::{Hint, Result, Tx};

/// Deliveries a statement. A large fan-out is written in parts, to bound its memory.
const PART: usize = 10_000;

/// A message, and each endpoint that gets it with the version of it that was seen.
pub(crate) type Addressed = (Message, Vec<(EndpointId, i64)>);

impl Tx {
    /// `versions` has the routing version of each message's application.
    pub(super) async fn fan_out(
        &self,
        messages: Vec<Message>,
        versions: &HashMap<AppId, i64>,
    ) -> Result<()> {
        let (mut part, mut deliveries) = (Vec::new(), 0);
        for message in messages {
            let routes = self.routes(message.app_id, versions[&message.app_id]).await?;
            let endpoints = recipients(&routes, &message.event);
            deliveries += endpoints.len();
            part.push((message, endpoints));
            if deliveries >= PART {
                self.store_messages(std::mem::take(&mut part)).await?;
                deliveries = 0;
            }
        }
        self.store_messages(part).await
    }

    /// Stores one message outside the shared commit, for every endpoint that wants it.
    pub(crate) async fn store_message(&self, message: Message) -> Result<()> {
        let endpoints = recipients(&self.current_routes(message.app_id).await?, &message.event);
        self.store_messages(vec![(message, endpoints)]).await
    }

    pub(crate) async fn store_messages(&self, addressed: Vec<Addressed>) -> Result<()> {
        let batch = Batch::of(addressed.iter().map(|(message, _)| message))
            .with("app_id", |message| message.app_id)
            .with("id", |message| message.id)
            .with("event_type", |message| &message.event.event_type)
            .with("event_id", |message| &message.event.event_id)
            .with("channels", |message| listed(&message.event.channels))
            .with("tags", |message| listed(&message.event.tags))
            .with("key", |message| &message.event.key)
            .with("sequence", |message| message.event.sequence)
            .with("deliver_at", |message| message.event.deliver_at)
            .with("expires_at", |message| message.event.expires_at)
            .with("erase_at", |message| message.event.erase_at)
            .with("content_type", |message| &message.event.content_type)
            .with("context", |message| message.event.context.as_ref().map(Json))
            .with("payload", |message| &message.event.payload);
        let ids: Vec<_> = addressed.iter().flat_map(|(_, to)| to).map(|(id, _)| *id).collect();
        let lanes = self.pin_lanes(ids).await?;
        self.insert("messages", batch).await?;
        let (mut deliveries, mut to_wake) = (Vec::new(), BTreeMap::new());
        let own_node = self.own_node();
        for (message, endpoints) in addressed {
            let (pending, message) = (Pending::new(&message, self.now()), Arc::new(message));
            for (endpoint_id, version) in endpoints {
                // An endpoint with no lane was deleted a moment ago.
                let Some(lane) = lanes.get(&endpoint_id) else { continue };
                if lane.node.is_some() && lane.node == own_node {
                    let lease = Lease { endpoint_id, epoch: lane.epoch };
                    let (message, delivery) = (message.clone(), pending.clone());
                    self.hint(Hint::Fresh { lease, version, message, delivery });
                } else {
                    let at = to_wake.entry(endpoint_id).or_insert(pending.started_at);
                    *at = pending.started_at.min(*at);
                }
                deliveries.push((message.app_id, endpoint_id, pending.clone()));
            }
        }
        self.insert_deliveries(&deliveries).await?;
        self.insert_pending(&deliveries).await?;
        self.announce(&lanes, to_wake, false).await
    }

    pub(crate) async fn insert_deliveries(
        &self,
        new: &[(AppId, EndpointId, Pending)],
    ) -> Result<()> {
        let batch = Batch::of(new)
            .with("app_id", |(app, _, _)| app)
            .with("endpoint_id", |(_, endpoint, _)| endpoint)
            .with("message_id", |(_, _, pending)| pending.message_id);
        self.insert("deliveries", batch).await
    }

    pub(crate) async fn insert_pending(&self, new: &[(AppId, EndpointId, Pending)]) -> Result<()> {
        let is_due = |pending: &Pending| pending.started_at <= self.now();
        let batch = Batch::of(new)
            .with("endpoint_id", |(_, endpoint, _)| endpoint)
            .with("message_id", |(_, _, pending)| pending.message_id)
            .with("due_at", |(_, _, pending)| pending.started_at)
            .with("started_at", |(_, _, pending)| pending.started_at)
            .with("expires_at", |(_, _, pending)| pending.expires_at)
            .with("payload_bytes", |(_, _, pending)| pending.payload_bytes)
            .with("key", |(_, _, pending)| pending.key().filter(|_| is_due(pending)))
            .with("scheduled_key", |(_, _, pending)| pending.key().filter(|_| !is_due(pending)))
            .with("sequence", |(_, _, pending)| pending.place.as_ref().map(|(_, number)| number))
            .with("resends", |(_, _, pending)| pending.resends);
        self.insert("pending", batch).await?;
        self.count_latecomers(new).await
    }
}
