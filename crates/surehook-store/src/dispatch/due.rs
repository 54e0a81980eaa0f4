//! Reading a lane's next deliveries. Every query here walks an index from its start and stops
//! early, so the size of the backlog does not matter.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use surehook_core::dispatch::lane::{
    Backlog, DueBatch, FetchDue, Fetched, Health, LaneState, Lease, Wanted,
};
use surehook_core::model::delivery::Pending;
use surehook_core::model::endpoint::{Endpoint, Ordering};
use surehook_types::id::{EndpointId, Id, MessageId};
use surehook_types::time::Timestamp;
use tokio::try_join;

use crate::catalog::endpoints::HAS_APPLICATION;
use crate::error::{Error, Result};
use crate::handles::Lanes;
use crate::sql::{Batch, FromRow, Json, Row, params};
use crate::store::Store;
use crate::tx::{ReadTx, WriteTx};

/// A probe is the least tried among this many deliveries, those that have been due longest. An
/// index by attempts would find it exactly, but would cost every delivery a write.
const PROBE_CHOICES: usize = 1_000;

/// A query for the deliveries that do not wait for their keys and whose time in a column is from
/// `$4` to `$2`.
fn earliest(column: &str, limit: &str) -> String {
    format!(
        "SELECT * FROM pending WHERE endpoint_id = $1 AND {} AND {column} BETWEEN $4 AND $2
         ORDER BY {column} LIMIT {limit}",
        indexed(column)
    )
}

/// The two columns that hold the times at which deliveries started, each with the time that its
/// scan begins at. Most deliveries are still due at the moment they started, so `due_at` has that
/// time. Only the others are in the index on `started_at`, which saves most a write.
fn starts(scan_start: Timestamp) -> [(&'static str, Timestamp); 2] {
    [("due_at", scan_start), ("started_at", Timestamp::MIN)]
}

/// A condition for the rows in the index on a column of times. None of them waits for its key.
fn indexed(column: &str) -> &'static str {
    if column == "started_at" { "started_at < due_at" } else { "due_at IS NOT NULL" }
}

impl FromRow for Fetched {
    fn from_row(row: &mut Row) -> Result<Self> {
        let delivery = Pending {
            message_id: row.take()?,
            payload_bytes: row.take()?,
            key_and_sequence: row.take::<Option<_>>()?.zip(row.take()?),
            started_at: row.take()?,
            expires_at: row.take()?,
            attempts: row.take()?,
            first_attempt_at: row.take()?,
            rejected_at: row.take()?,
            resends: row.take()?,
        };
        Ok(Self { delivery, behind: false })
    }
}

impl Store {
    /// Reads each lane's next deliveries. A fetch for a deleted endpoint gets `NotFound`.
    pub async fn fetch_due(&self, fetches: Vec<FetchDue>) -> Result<Vec<Result<DueBatch>>> {
        let read = |tx: ReadTx| async move {
            let ids = fetches.iter().map(|fetch| fetch.lease.endpoint_id).collect();
            // Versions are read before catch-ups. So a lane that finds its endpoint enabled also
            // finds the catch-up that enabling it started.
            let (versions, catching_up, entries_before) = try_join!(biased;
                tx.lanes().endpoint_versions(ids),
                tx.catch_ups().under_way(),
                tx.lanes().due_entries_read(),
            )?;
            let mut batches = Vec::new();
            let mut fallen_due = Vec::new();
            for fetch in &fetches {
                match tx
                    .lanes()
                    .fetch_due(fetch, versions.get(&fetch.lease.endpoint_id), &mut fallen_due)
                    .await
                {
                    Err(error) if error.is_transient() => return Err(error),
                    batch => batches.push(batch),
                }
            }
            let found: usize = batches.iter().flatten().map(|batch| batch.deliveries.len()).sum();
            let dead = tx.lanes().due_entries_read().await?.saturating_sub(entries_before + found);
            tx.lanes().move_scan_starts(&fetches, dead).await?;
            catching_up.hold(&fetches, &mut batches);
            Ok((batches, fallen_due))
        };
        let (batches, fallen_due) = self.database.read(read).await?;
        if !fallen_due.is_empty() {
            let join = |tx: WriteTx| async move { tx.order().join_keys(&fallen_due).await };
            self.database.write(join).await?;
        }
        Ok(batches)
    }
}

impl Lanes<'_> {
    pub async fn health(self, endpoint: &Endpoint) -> Result<Health> {
        self.find_health(endpoint).await?.ok_or(Error::NotFound("endpoint"))
    }

    /// Returns `None` if the endpoint has been deleted since it was read.
    pub async fn find_health(self, endpoint: &Endpoint) -> Result<Option<Health>> {
        let sql = "SELECT state FROM lanes WHERE endpoint_id = $1";
        let state: Option<Json<LaneState>> = self.tx.first(sql, params![endpoint.id]).await?;
        let Some(Json(state)) = state else { return Ok(None) };
        let sql =
            "SELECT message_id FROM pending WHERE endpoint_id = $1 ORDER BY message_id LIMIT 1";
        let oldest: Option<MessageId> = self.tx.first(sql, params![endpoint.id]).await?;
        let owed = self.tx.fan_outs().owed_to(endpoint.id).await?;
        let (behind_since, last_failed_at) = self.tx.attention().arrears(endpoint.id).await?;
        let backlog = Backlog {
            behind_since,
            last_failed_at,
            count: self.tx.backlogs().size(endpoint.id).await? + owed.len() as i64,
            oldest_at: owed.into_iter().chain(oldest).min().map(MessageId::time),
            first_due_at: self.first_pending(endpoint.id, "due_at", Timestamp::MIN).await?,
            blocked_keys: self.tx.order().count_blocked_keys(endpoint.id).await?,
        };
        Ok(Some(state.health(endpoint, backlog, self.tx.now())))
    }

    pub(super) async fn endpoint_versions(
        self,
        ids: Vec<EndpointId>,
    ) -> Result<HashMap<EndpointId, i64>> {
        let sql = format!(
            "SELECT e.id, e.version FROM batch, endpoints e
             WHERE e.id == batch.id AND {HAS_APPLICATION}"
        );
        Ok(self.tx.each(&sql, Batch::of(&ids).with("id", |id| id)).await?.into_iter().collect())
    }

    /// Adds to `fallen_due` the scheduled deliveries that must join their keys before any can go.
    async fn fetch_due(
        self,
        fetch: &FetchDue,
        version: Option<&i64>,
        fallen_due: &mut Vec<(Lease, MessageId)>,
    ) -> Result<DueBatch> {
        let id = fetch.lease.endpoint_id;
        let now = fetch.now;
        let mut batch = DueBatch::default();
        if version != Some(&fetch.version) {
            match self.tx.endpoints().get_for_sending(id).await {
                Err(Error::UnknownSettings(cause)) => {
                    tracing::warn!(endpoint_id = %id, cause, "deliveries wait for another node");
                    self.tx.shared().declined_lanes.decline(id, self.tx.now());
                    return Ok(DueBatch { declined: true, ..DueBatch::default() });
                }
                endpoint => batch.endpoint = Some(Arc::new(endpoint?)),
            }
        }
        if fetch.limit == 0 {
            return Ok(batch);
        }
        let ordering =
            batch.endpoint.as_ref().map_or(fetch.ordering, |endpoint| endpoint.settings.ordering);

        let start = self.tx.shared().lane_starts.of(fetch.lease, &id).unwrap_or(Timestamp::MIN);

        // Each search is a query on the lane `$1` with the limit `$3`, and its range of times.
        let searches = match fetch.wanted {
            Wanted::Due => vec![(earliest("due_at", "$3"), start..=now)],
            Wanted::LeastTried => {
                let due = earliest("due_at", &format!("$3 + {PROBE_CHOICES}"));
                let least = format!("SELECT * FROM ({due}) due ORDER BY attempts, due_at LIMIT $3");
                vec![(least, start..=now)]
            }
            Wanted::Overdue { deadline } => {
                let started = |deadline| {
                    starts(start)
                        .map(|(column, from)| (earliest(column, "$3"), from..=now - deadline))
                };
                let started = deadline.into_iter().flat_map(started);
                let expired = (earliest("expires_at", "$3"), Timestamp::MIN..=now);
                [expired].into_iter().chain(started).collect()
            }
        };
        for (search, times) in searches {
            let room = fetch.limit - batch.deliveries.len();
            if room > 0 {
                batch.deliveries.extend(self.search(id, &search, times, room).await?);
            }
        }
        self.tx.order().mark_behind(fetch.lease, ordering, &mut batch.deliveries).await?;
        // Find scheduled deliveries that have fallen due, and must first join their keys. This
        // comes after the search, so that it finds every one that the search has read.
        if ordering != Ordering::None {
            let due = self.tx.order().fallen_due(id, now, fallen_due.len()).await?;
            if !due.is_empty() {
                fallen_due.extend(due.into_iter().map(|message| (fetch.lease, message)));
                return Ok(DueBatch { deliveries: Vec::new(), next_at: Some(now), ..batch });
            }
        }
        if batch.deliveries.len() < fetch.limit {
            let after = now + Duration::from_micros(1);
            batch.next_at = match fetch.wanted {
                Wanted::Due | Wanted::LeastTried => self.first_pending(id, "due_at", after).await?,
                Wanted::Overdue { deadline } => {
                    self.first_overdue_past(start, id, deadline, after).await?
                }
            };
        }
        Ok(batch)
    }

    async fn search(
        self,
        id: EndpointId,
        search: &str,
        times: RangeInclusive<Timestamp>,
        limit: usize,
    ) -> Result<Vec<Fetched>> {
        let sql = format!(
            "SELECT message_id, payload_bytes, key, sequence, started_at, expires_at, attempts,
                    first_attempt_at, rejected_at, resends
             FROM ({search}) p"
        );
        self.tx.all(&sql, params![id, times.end(), limit, times.start()]).await
    }

    /// The earliest time in a column, from `from` on, among the deliveries that do not wait for
    /// their keys.
    pub(super) async fn first_pending(
        self,
        id: EndpointId,
        column: &str,
        from: Timestamp,
    ) -> Result<Option<Timestamp>> {
        let sql = format!(
            "SELECT {column} FROM pending
             WHERE endpoint_id = $1 AND {} AND {column} >= $2
             ORDER BY {column} LIMIT 1",
            indexed(column)
        );
        self.tx.first(&sql, params![id, from]).await
    }

    /// The earliest time, from `from` on, at which a delivery expires or meets the deadline.
    pub(super) async fn first_overdue(
        self,
        id: EndpointId,
        deadline: Option<Duration>,
        from: Timestamp,
    ) -> Result<Option<Timestamp>> {
        self.first_overdue_past(Timestamp::MIN, id, deadline, from).await
    }

    /// Like [`Self::first_overdue`], with the due times read from `scan_start` on.
    async fn first_overdue_past(
        self,
        scan_start: Timestamp,
        id: EndpointId,
        deadline: Option<Duration>,
        from: Timestamp,
    ) -> Result<Option<Timestamp>> {
        let mut first = self.first_pending(id, "expires_at", from).await?;
        let Some(deadline) = deadline else { return Ok(first) };
        for (column, least) in starts(scan_start) {
            let start = self.first_pending(id, column, least.max(from - deadline)).await?;
            first = Timestamp::earliest(first, start.map(|start| start + deadline));
        }
        Ok(first)
    }
}
