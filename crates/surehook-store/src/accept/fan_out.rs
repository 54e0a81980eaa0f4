//! Storing messages, with a delivery for each endpoint that wants them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use surehook_core::dispatch::lane::Lease;
use surehook_core::model::delivery::Pending;
use surehook_types::id::{AppId, EndpointId, MessageId};
use surehook_types::message::Message;

use super::numbers::LockedCounters;
use super::payloads::CompressedPayloads;
use crate::error::{Error, Result};
use crate::handles::{DeliveriesMut, MessagesMut};
use crate::shared::filter_results::EventResults;
use crate::shared::routes::{Route, recipients};
use crate::sql::{Batch, Json, listed};
use crate::wakeup::Wakeup;

/// The most deliveries that a commit writes for the messages that it accepts. The fan-outs that do
/// not fit are [deferred](super::deferred).
pub(super) const MAX_DELIVERIES: usize = 4_000;

/// Asking this many cached routes about a message takes about as long as writing one delivery.
const ROUTES_PER_DELIVERY: usize = 500;

/// The most uncached routes that a commit reads. After that, it reads only the routes of
/// applications that have no more than `FEW_ROUTES`.
const MAX_ROUTES_READ: usize = 2_000;
const FEW_ROUTES: usize = 16;

/// A message and its recipients. Each recipient is an endpoint, with the version of it that chose
/// the message.
pub(crate) type Addressed = (Message, Vec<(EndpointId, i64)>);

/// What one message of each application cost, in deliveries.
pub(crate) type Widths = HashMap<AppId, usize>;

/// What to do with the messages of an application whose routes this node cannot read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum IfUnreadable {
    /// Fail, so that the publisher tries another node.
    Refuse,
    /// Leave the fan-out to a node that can.
    Defer,
}

/// What their publishers have found of the filters' results for some messages.
type ResultsByMessage<'a> = HashMap<MessageId, &'a EventResults>;

/// The work that publishers have done ahead of the commit.
#[derive(Default)]
pub(super) struct Prepared<'a> {
    pub filter_results: ResultsByMessage<'a>,
    pub payloads: CompressedPayloads,
}

/// Each message's recipients, if no filter's result is lacking, and if finding and writing them
/// fits in `room`, which is then reduced.
fn address(
    routes: &[Route],
    messages: &[Message],
    results: &ResultsByMessage<'_>,
    room: &mut usize,
) -> Option<Vec<Vec<(EndpointId, i64)>>> {
    let mut left = room.checked_sub(routes.len() * messages.len() / ROUTES_PER_DELIVERY)?;
    *room = left;
    let mut all = Vec::new();
    for message in messages {
        let endpoints = recipients(routes, &message.event, results.get(&message.id).copied())?;
        left = left.checked_sub(endpoints.len())?;
        all.push(endpoints);
    }
    *room = left;
    Some(all)
}

impl MessagesMut<'_> {
    /// `versions` has the routing version of each message's application.
    pub(super) async fn store_and_fan_out(
        self,
        _: &LockedCounters,
        messages: Vec<Message>,
        versions: &HashMap<AppId, i64>,
        prepared: &Prepared<'_>,
        if_unreadable: IfUnreadable,
    ) -> Result<Widths> {
        let results = &prepared.filter_results;
        // The keys' counters are locked, so this finds any earlier event of theirs that another
        // node deferred.
        let keyed = messages
            .iter()
            .filter(|message| message.event.key.is_some())
            .map(|message| message.app_id);
        let queues =
            self.tx.fan_outs().last_positions(&Vec::from_iter(BTreeSet::from_iter(keyed))).await?;

        let log_entries = self.tx.poll_log().entries_for(&messages, versions).await?;
        let mut by_app: BTreeMap<AppId, Vec<Message>> = BTreeMap::new();
        for message in messages {
            by_app.entry(message.app_id).or_default().push(message);
        }
        let mut shares = Vec::new();
        let mut readable = MAX_ROUTES_READ;
        for (app, messages) in by_app {
            let limit = readable.max(FEW_ROUTES);
            let (routes, read) = match self.tx.routes().at_version(app, versions[&app], limit).await
            {
                Err(Error::UnknownSettings(_)) if if_unreadable == IfUnreadable::Defer => {
                    (None, limit)
                }
                found => found?,
            };
            readable = readable.saturating_sub(read);
            shares.push((app, routes, messages));
        }
        // The smallest first, so that no application is deferred for the sake of a larger one.
        shares.sort_by_key(|(_, routes, messages)| {
            routes.as_ref().map(|routes| routes.len() * messages.len())
        });

        let mut addressed = Vec::new();
        let mut widths = Widths::new();
        let mut room = MAX_DELIVERIES;
        for (app, routes, messages) in shares {
            let last = queues.get(&app).copied();
            let room_before = room;
            let usable = routes.as_ref().filter(|_| last.is_none());
            if let Some(to) =
                usable.and_then(|routes| address(routes, &messages, results, &mut room))
            {
                widths.insert(app, (room_before - room).div_ceil(messages.len()));
                addressed.extend(messages.into_iter().zip(to));
                continue;
            }
            widths.insert(app, routes.map_or(MAX_DELIVERIES, |routes| routes.len()));
            for message in &messages {
                if let Some(known) = results.get(&message.id) {
                    self.tx.shared().filter_results.offer(app, message.id, known);
                }
            }
            self.tx
                .fan_outs()
                .defer(messages.iter().collect(), versions[&app], false, last)
                .await?;
            addressed.extend(messages.into_iter().map(|message| (message, Vec::new())));
        }
        debug_assert!(addressed.iter().map(|(_, to)| to.len()).sum::<usize>() <= MAX_DELIVERIES);
        self.store_compressed(addressed, &prepared.payloads).await?;
        self.tx.poll_log().append(log_entries).await?;
        Ok(widths)
    }

    /// Stores one message with no key, outside the shared commit, for every endpoint that wants it.
    pub(crate) async fn store_one(self, message: Message) -> Result<()> {
        let app = message.app_id;
        let version = self.tx.routes().version(app).await?.ok_or(Error::NotFound("application"))?;
        let counters = LockedCounters::unless_keyed(&message);
        let counters = counters
            .ok_or_else(|| Error::internal("a keyed message must be accepted by the writer"))?;
        let versions = [(app, version)].into();
        let nothing = Prepared::default();
        self.store_and_fan_out(&counters, vec![message], &versions, &nothing, IfUnreadable::Refuse)
            .await
            .map(drop)
    }

    /// Stores one application's messages, which have no key, and leaves their deliveries to later
    /// steps.
    pub(crate) async fn store_deferred(self, app: AppId, messages: Vec<Message>) -> Result<()> {
        let version = self.tx.routes().version(app).await?.ok_or(Error::NotFound("application"))?;
        let last = self.tx.fan_outs().last_positions(&[app]).await?.remove(&app);
        self.tx.fan_outs().defer(messages.iter().collect(), version, false, last).await?;
        self.store_addressed(messages.into_iter().map(|message| (message, Vec::new())).collect())
            .await
    }

    pub(crate) async fn store_addressed(self, addressed: Vec<Addressed>) -> Result<()> {
        self.store_compressed(addressed, &CompressedPayloads::new()).await
    }

    async fn store_compressed(
        self,
        addressed: Vec<Addressed>,
        compressed: &CompressedPayloads,
    ) -> Result<()> {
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
            .with("payload", |message| {
                compressed.get(&message.id).or(message.event.payload.as_ref())
            })
            .with("uncompressed_bytes", |message| {
                compressed.contains_key(&message.id).then(|| message.event.payload_bytes())
            });
        let ids: Vec<_> = addressed.iter().flat_map(|(_, to)| to).map(|(id, _)| *id).collect();
        let lanes = self.tx.lanes().pin(ids).await?;
        self.tx.insert("messages", batch).await?;
        let mut deliveries = Vec::new();
        let mut to_wake = BTreeMap::new();
        let own_node = self.tx.own_node();
        for (message, endpoints) in addressed {
            let pending = Pending::new(&message, self.tx.now());
            let message = Arc::new(message);
            for (endpoint_id, version) in endpoints {
                // An endpoint with no lane was deleted a moment ago.
                let Some(lane) = lanes.get(&endpoint_id) else { continue };
                if lane.node.is_some() && lane.node == own_node {
                    let lease = Lease { endpoint_id, app_id: lane.app_id, epoch: lane.epoch };
                    let message = message.clone();
                    let delivery = pending.clone();
                    self.tx.wake(Wakeup::Fresh { lease, version, message, delivery });
                } else {
                    let at = to_wake.entry(endpoint_id).or_insert(pending.started_at);
                    *at = pending.started_at.min(*at);
                }
                deliveries.push((message.app_id, endpoint_id, pending.clone()));
            }
        }
        self.tx.deliveries().insert(&deliveries).await?;
        self.tx.deliveries().insert_pending(&deliveries).await?;
        self.tx.lanes().wake(&lanes, to_wake).await
    }
}

impl DeliveriesMut<'_> {
    pub(crate) async fn insert(self, new: &[(AppId, EndpointId, Pending)]) -> Result<()> {
        let batch = Batch::of(new)
            .with("app_id", |(app, _, _)| app)
            .with("endpoint_id", |(_, endpoint, _)| endpoint)
            .with("message_id", |(_, _, pending)| pending.message_id);
        self.tx.insert("deliveries", batch).await
    }

    pub(crate) async fn insert_pending(self, new: &[(AppId, EndpointId, Pending)]) -> Result<()> {
        let is_due = |pending: &Pending| pending.started_at <= self.tx.now();
        let batch = Batch::of(new)
            .with("endpoint_id", |(_, endpoint, _)| endpoint)
            .with("message_id", |(_, _, pending)| pending.message_id)
            .with("due_at", |(_, _, pending)| pending.started_at)
            .with("started_at", |(_, _, pending)| pending.started_at)
            .with("expires_at", |(_, _, pending)| pending.expires_at)
            .with("payload_bytes", |(_, _, pending)| pending.payload_bytes)
            .with("key", |(_, _, pending)| pending.key().filter(|_| is_due(pending)))
            .with("scheduled_key", |(_, _, pending)| pending.key().filter(|_| !is_due(pending)))
            .with("sequence", |(_, _, pending)| {
                pending.key_and_sequence.as_ref().map(|(_, number)| number)
            })
            .with("resends", |(_, _, pending)| pending.resends);
        self.tx.insert("pending", batch).await?;
        self.tx.backlogs().count_latecomers(new).await
    }
}
