//! Finding a key's head: to tell which deliveries are behind it, and to make it due.
//!
//! While some transaction stays open, PostgreSQL keeps the index entries of a key's ended
//! deliveries, and each search for its lowest number would pass them all. So when a search passes
//! many, the lane's holder notes the number that it found, and its next searches start there.
//!
//! No delivery is left below a start. One that arrives there is due, and the holder lowers the start
//! to each delivery that it fetches or records. A start also expires, like a lane's.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use surehook_core::dispatch::lane::{Fetched, Lease};
use surehook_core::model::endpoint::Ordering;
use surehook_types::id::{EndpointId, MessageId};
use surehook_types::origin::ScopedKey;

use super::order::latest;
use crate::error::Result;
use crate::handles::{KeyOrder, KeyOrderMut};
use crate::locks::FencedLanes;
use crate::sql::{Batch, FromRow, Row};

/// Passing this many dead entries costs about as much as the rest of a delivery's record.
const MANY_ENTRIES: i64 = 300;

/// A key of one lane.
type LaneKey = (EndpointId, ScopedKey);

/// What the search for a key's lowest pending delivery found.
struct FoundHead {
    key: LaneKey,
    sequence: Option<i64>,
    /// The delivery, if it waits for its key although nothing blocks that.
    waiting: Option<MessageId>,
    /// The index entries that the search read, dead ones included.
    entries: i64,
}

impl FromRow for FoundHead {
    fn from_row(row: &mut Row) -> Result<Self> {
        let key = FromRow::from_row(row)?;
        let before: i64 = row.take()?;
        let sequence = row.take()?;
        let after: i64 = row.take()?;
        Ok(Self { key, sequence, waiting: row.take()?, entries: after - before })
    }
}

/// A query for a column of the batch's key's first pending delivery `o`, from the key's start on.
fn first_pending(column: &str, direction: &str) -> String {
    format!(
        "(SELECT {column} FROM pending o
          WHERE o.endpoint_id = batch.endpoint_id AND o.key = batch.key AND o.sequence >= batch.start
          ORDER BY o.sequence {direction} LIMIT 1)"
    )
}

/// A query for the lowest number that blocks the batch's key.
const FIRST_BLOCK: &str = "(SELECT b.sequence FROM blocked_keys b
                            WHERE b.endpoint_id = batch.endpoint_id AND b.key = batch.key
                            ORDER BY b.sequence LIMIT 1)";

impl KeyOrder<'_> {
    /// Sets [`Fetched::behind`] for deliveries that a lane's holder has just read.
    pub(super) async fn mark_behind(
        self,
        lease: Lease,
        ordering: Ordering,
        fetched: &mut [Fetched],
    ) -> Result<()> {
        let (pending, ended) = match ordering {
            Ordering::None => return Ok(()),
            Ordering::Fifo => (first_pending("o.sequence", "ASC"), FIRST_BLOCK.to_owned()),
            Ordering::Latest => (
                first_pending("o.sequence", "DESC"),
                latest("batch.app_id", "batch.endpoint_id", "batch.key"),
            ),
        };

        let starts = &self.tx.shared().key_starts;
        let mut keys = BTreeSet::new();
        for (key, sequence) in
            fetched.iter().filter_map(|one| one.delivery.key_and_sequence.as_ref())
        {
            let key = (lease.endpoint_id, key.clone());
            starts.lower(&key, *sequence);
            keys.insert(key);
        }
        let batch = Batch::of(&keys)
            .with("app_id", |_| lease.app_id)
            .with("endpoint_id", |(endpoint, _)| endpoint)
            .with("key", |(_, key)| key)
            .with("start", |key| starts.of(lease, key).unwrap_or(i64::MIN));
        let sql = format!("SELECT batch.key, {pending}, {ended} FROM batch");
        let rivals: BTreeMap<ScopedKey, (Option<i64>, Option<i64>)> =
            self.tx.each(&sql, batch).await?.into_iter().collect();

        for one in fetched {
            let Some((key, sequence)) = &one.delivery.key_and_sequence else { continue };
            let (pending, ended) = rivals[key];
            one.behind = pending.into_iter().chain(ended).any(|rival| match ordering {
                Ordering::Latest => rival > *sequence,
                _ => rival < *sequence,
            });
        }
        Ok(())
    }

    /// Searches each key from its start on.
    async fn find_heads(self, starts: &[(LaneKey, Option<i64>)]) -> Result<Vec<FoundHead>> {
        let batch = Batch::of(starts)
            .with("endpoint_id", |((endpoint, _), _)| endpoint)
            .with("key", |((_, key), _)| key)
            .with("start", |(_, start)| start.unwrap_or(i64::MIN));
        // A running count. SQLite keeps no dead entries.
        let entries = match self.tx.is_clustered() {
            true => "pg_stat_get_xact_tuples_returned('pending_by_key'::regclass)",
            false => "0",
        };
        let if_waiting = "CASE WHEN o.due_at IS NULL AND NOT EXISTS (
                              SELECT 1 FROM blocked_keys b
                              WHERE b.endpoint_id = o.endpoint_id AND b.key = o.key
                                AND b.sequence < o.sequence
                          ) THEN o.message_id END";
        let sql = format!(
            "SELECT batch.endpoint_id, batch.key, {entries}, {}, {entries}, {} FROM batch",
            first_pending("o.sequence", "ASC"),
            first_pending(if_waiting, "ASC"),
        );
        self.tx.each(&sql, batch).await
    }
}

impl KeyOrderMut<'_> {
    /// Makes each key's lowest delivery due, if it waits for its key and the key is not blocked.
    /// Returns the endpoints that have new work.
    pub(crate) async fn promote(
        self,
        lanes: &FencedLanes<'_>,
        keys: BTreeSet<LaneKey>,
    ) -> Result<BTreeSet<EndpointId>> {
        let starts: Vec<_> = keys.into_iter().map(|key| (key, None)).collect();
        lanes.assert_covers(starts.iter().map(|((endpoint, _), _)| *endpoint));
        self.make_heads_due(&self.find_heads(&starts).await?).await
    }

    /// Like [`Self::promote`], for the lanes' holder, which uses and moves the keys' starts.
    /// `recorded` has the number of a delivery that it has just recorded for each key.
    pub(super) async fn promote_after_records(
        self,
        lanes: &FencedLanes<'_>,
        recorded: BTreeMap<LaneKey, i64>,
    ) -> Result<BTreeSet<EndpointId>> {
        let key_starts = &self.tx.shared().key_starts;
        let lease_of = |(endpoint_id, _): &LaneKey| {
            let lane = &lanes[endpoint_id];
            Lease { endpoint_id: *endpoint_id, app_id: lane.app_id, epoch: lane.epoch }
        };
        let starts: Vec<_> =
            recorded.keys().map(|key| (key.clone(), key_starts.of(lease_of(key), key))).collect();
        let began = Instant::now();
        let heads = self.find_heads(&starts).await?;

        let starts: BTreeMap<_, _> = starts.into_iter().collect();
        for FoundHead { key, sequence, entries, .. } in &heads {
            let reached = sequence.unwrap_or(recorded[key]);
            if starts[key].is_some() {
                key_starts.advance(key, reached);
            } else if *entries >= MANY_ENTRIES {
                key_starts.begin(lease_of(key), key.clone(), reached, began.elapsed());
            }
        }
        self.make_heads_due(&heads).await
    }

    async fn make_heads_due(self, heads: &[FoundHead]) -> Result<BTreeSet<EndpointId>> {
        let waiting: Vec<_> =
            heads.iter().filter_map(|head| Some((head.key.0, head.waiting?))).collect();
        self.make_due(&waiting).await?;
        Ok(waiting.into_iter().map(|(endpoint, _)| endpoint).collect())
    }

    /// Ends these deliveries' wait for their keys. The deadline of one that has never been tried
    /// starts now.
    pub(crate) async fn make_due(self, waiting: &[(EndpointId, MessageId)]) -> Result<()> {
        let batch = Batch::of(waiting)
            .with("endpoint_id", |(endpoint, _)| endpoint)
            .with("id", |(_, id)| id)
            .with("now", |_| self.tx.now());
        let sql = "UPDATE pending
                   SET due_at = batch.now,
                       started_at = CASE attempts WHEN 0 THEN batch.now ELSE started_at END
                   FROM batch
                   WHERE pending.endpoint_id == batch.endpoint_id AND pending.message_id == batch.id";
        self.tx.execute_each(sql, batch).await
    }
}
