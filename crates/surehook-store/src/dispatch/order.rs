//! Order within a key.
//!
//! Accepting a message knows nothing of order. When the lane's holder finds a delivery behind
//! another of its key, the delivery loses its due time and *waits for its key*. Whatever ends a
//! delivery makes the key's lowest one due again. Both take the lane's lock, so no delivery is left
//! waiting for one that has ended.

use std::collections::BTreeMap;

use surehook_core::model::endpoint::{Endpoint, Ordering};
use surehook_types::id::{AppId, EndpointId, MessageId};
use surehook_types::message::Event;
use surehook_types::name::Key;
use surehook_types::origin::ScopedKey;

use crate::error::Result;
use crate::handles::{KeyOrder, KeyOrderMut};
use crate::locks::{FencedLanes, LockedLanes};
use crate::page::{Page, PageRequest};
use crate::sql::{Batch, Query, params};

/// Counts of blocked keys, and of the deliveries that wait behind one, stop at this number.
const MAX_COUNT: usize = 1_000;

/// A `fifo` head that failed for good, and holds up its key.
#[derive(Clone, Debug, PartialEq)]
pub struct BlockedKey {
    pub message_id: MessageId,
    pub key: Key,
    pub sequence: i64,
    /// The key's pending deliveries.
    pub waiting: i64,
}

/// An expression for the number below which an endpoint sends no event of a key under `latest`, or
/// for 0. It is the highest that the endpoint has attempted, or that its source has set.
///
/// What was attempted before the source renumbered the key does not count. So neither a renumbering
/// nor a superseded event has to write a row for each of the source's endpoints.
pub(super) fn latest(app: &str, endpoint: &str, key: &str) -> String {
    let of_source = |column| {
        format!(
            "coalesce((SELECT k.{column} FROM source_keys k
                       WHERE k.app_id = {app} AND k.key = {key}), 0)"
        )
    };
    format!(
        "greatest({}, coalesce((SELECT n.sequence FROM latest_numbers n
                                WHERE n.endpoint_id = {endpoint} AND n.key = {key}
                                  AND n.renumbered_at = {}), 0))",
        of_source("superseded_below"),
        of_source("renumbered_at"),
    )
}

/// An expression for how many of an endpoint's keys are blocked.
pub(crate) fn blocked_key_count(endpoint: &str) -> String {
    format!(
        "(SELECT count(*) FROM (SELECT DISTINCT b.key FROM blocked_keys b
                                WHERE b.endpoint_id = {endpoint}
                                ORDER BY b.key LIMIT {MAX_COUNT}) blocked)"
    )
}

impl KeyOrder<'_> {
    pub async fn list_blocked_keys(
        self,
        endpoint: EndpointId,
        request: PageRequest<MessageId>,
    ) -> Result<Page<BlockedKey, MessageId>> {
        let query = Query::new(format!(
            "SELECT b.message_id, b.key, b.sequence,
                    (SELECT count(*) FROM (SELECT 1 FROM pending p
                                           WHERE p.endpoint_id = b.endpoint_id AND p.key = b.key
                                           LIMIT {MAX_COUNT}) waiting)
             FROM blocked_keys b"
        ));
        let query = query.and("b.endpoint_id = ?", endpoint);
        let cursor_of = |row: &(MessageId, ScopedKey, _, _)| row.0;
        let page = self.tx.pages().by_column(query, "b.message_id", request, cursor_of);
        page.await?.try_map(|(message_id, key, sequence, waiting)| {
            Ok(BlockedKey { message_id, key: key.name, sequence, waiting })
        })
    }

    pub(super) async fn count_blocked_keys(self, endpoint: EndpointId) -> Result<i64> {
        let sql = format!("SELECT {}", blocked_key_count("$1"));
        Ok(self.tx.first(&sql, params![endpoint]).await?.unwrap_or(0))
    }

    /// The number below which an endpoint that wants only the latest sends no event of a key.
    pub(crate) async fn latest_number(self, endpoint: &Endpoint, key: &ScopedKey) -> Result<i64> {
        let sql = format!("SELECT {}", latest("$1", "$2", "$3"));
        Ok(self.tx.first(&sql, params![endpoint.app_id, endpoint.id, key]).await?.unwrap_or(0))
    }

    /// Whether the endpoint wants only the latest, and has been sent a higher number of this key.
    pub(crate) async fn is_overtaken(self, endpoint: &Endpoint, event: &Event) -> Result<bool> {
        let (Ordering::Latest, Some(key)) = (endpoint.settings.ordering, &event.scoped_key())
        else {
            return Ok(false);
        };
        let latest = self.latest_number(endpoint, key).await?;
        Ok(event.sequence.is_some_and(|sequence| sequence < latest))
    }
}

impl KeyOrderMut<'_> {
    pub(super) async fn block_keys(
        self,
        lanes: &FencedLanes<'_>,
        heads: &[(EndpointId, &(ScopedKey, i64), MessageId)],
    ) -> Result<()> {
        lanes.assert_covers(heads.iter().map(|(endpoint, ..)| *endpoint));
        let batch = Batch::of(heads)
            .with("endpoint_id", |(endpoint, _, _)| endpoint)
            .with("key", |(_, (key, _), _)| key)
            .with("sequence", |(_, (_, sequence), _)| sequence)
            .with("message_id", |(_, _, message)| message);
        self.tx.upsert("blocked_keys", batch, "ON CONFLICT DO NOTHING").await
    }

    /// Unblocks the keys that these failed messages block, and returns those keys.
    pub(crate) async fn unblock(
        self,
        lanes: &LockedLanes<'_>,
        endpoint: EndpointId,
        heads: &[MessageId],
    ) -> Result<Vec<ScopedKey>> {
        lanes.assert_covers([endpoint]);
        let batch = Batch::of(heads).with("endpoint_id", |_| endpoint).with("id", |id| id);
        let sql = "DELETE FROM blocked_keys USING batch
                   WHERE blocked_keys.endpoint_id == batch.endpoint_id
                     AND blocked_keys.message_id == batch.id
                   RETURNING key";
        self.tx.each(sql, batch).await
    }

    /// Notes the highest number that each endpoint has just attempted of a key.
    pub(super) async fn note_latest(
        self,
        numbers: BTreeMap<(EndpointId, AppId, &ScopedKey), i64>,
    ) -> Result<()> {
        let inbound = numbers.keys().filter(|(_, app, _)| app.is_source());
        let batch =
            Batch::of(inbound).with("app_id", |(_, app, _)| app).with("key", |(.., key)| key);
        let sql = "SELECT k.app_id, k.key, coalesce(k.renumbered_at, 0) FROM batch, source_keys k
                   WHERE k.app_id == batch.app_id AND k.key == batch.key";
        let renumbered: BTreeMap<(AppId, ScopedKey), i64> =
            self.tx.each(sql, batch).await?.into_iter().collect();

        let numbers: Vec<_> = numbers.into_iter().collect();
        let batch = Batch::of(&numbers)
            .with("endpoint_id", |((endpoint, ..), _)| endpoint)
            .with("key", |((.., key), _)| key)
            .with("sequence", |(_, sequence)| sequence)
            .with("renumbered_at", |&((_, app, key), _)| {
                renumbered.get(&(app, key.clone())).copied().unwrap_or(0)
            });
        let clauses = "ON CONFLICT (endpoint_id, key) DO UPDATE
                       SET sequence = CASE WHEN latest_numbers.renumbered_at = excluded.renumbered_at
                                           THEN greatest(latest_numbers.sequence, excluded.sequence)
                                           ELSE excluded.sequence END,
                           renumbered_at = excluded.renumbered_at";
        self.tx.upsert("latest_numbers", batch, clauses).await
    }
}
