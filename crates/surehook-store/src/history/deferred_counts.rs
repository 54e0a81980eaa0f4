//! Changes to the hourly counts that wait in the table `deferred_tallies`.
//!
//! A lane whose keys go in order commits hundreds of times a second. If each commit updated the
//! lane's row in `tallies`, then while some transaction stayed open, each would have to pass every
//! version of that row before it. So on PostgreSQL a small commit adds rows here instead, and a
//! background duty folds them into `tallies`. Whoever reads the counts adds up both tables, in one
//! statement.

use surehook_types::id::{EndpointId, Position};
use surehook_types::time::Timestamp;

use super::counts::{CountChanges, EndpointCounts};
use crate::error::Result;
use crate::handles::HourlyCountsMut;
use crate::sql::{Batch, params};
use crate::store::Store;
use crate::tx::{ReadTx, WriteTx};

/// A commit that changes more rows of `tallies` than this updates them itself. Such commits are few.
const MAX_DEFERRED_ROWS: usize = 32;

/// Rows folded per transaction. Their lanes cannot record meanwhile.
const STEP: usize = 1_000;

type Key = (EndpointId, Position);

impl Store {
    /// Moves the deferred changes into the hourly counts.
    pub async fn fold_deferred_counts(&self) -> Result<()> {
        loop {
            // This passes the dead rows, so it comes before any lane is locked.
            let find = |tx: ReadTx| async move {
                let sql = "SELECT endpoint_id, id FROM deferred_tallies
                           ORDER BY endpoint_id, id LIMIT $1";
                tx.all::<Key>(sql, params![STEP]).await
            };
            let keys = self.database.read(find).await?;
            let found = keys.len();
            if found > 0 {
                let fold = |tx: WriteTx| async move { tx.counts().fold(&keys).await };
                self.background_step(fold).await?;
            }
            if found < STEP {
                return Ok(());
            }
        }
    }
}

impl HourlyCountsMut<'_> {
    /// Like [`Self::save`], for a lane's records. They only lower the count of pending deliveries,
    /// so the one in `tallies` is never below zero.
    pub(crate) async fn save_or_defer(self, changes: CountChanges) -> Result<()> {
        if !self.tx.is_clustered() || changes.len() > MAX_DEFERRED_ROWS {
            return self.save(changes).await;
        }
        let rows = changes.into_rows();
        let batch = CountChanges::batch(&rows).with("id", |_| self.tx.new_id::<Position>());
        self.tx.insert("deferred_tallies", batch).await
    }

    async fn fold(self, keys: &[Key]) -> Result<()> {
        let endpoints: Vec<_> = keys.iter().map(|&(endpoint, _)| endpoint).collect();
        let lanes = self.tx.lanes().lock(endpoints).await?;
        let batch =
            Batch::of(keys).with("endpoint_id", |(endpoint, _)| endpoint).with("id", |(_, id)| id);
        let sql = "DELETE FROM deferred_tallies USING batch
                   WHERE deferred_tallies.endpoint_id == batch.endpoint_id
                     AND deferred_tallies.id == batch.id
                   RETURNING deferred_tallies.endpoint_id, hour, pending, succeeded, failed,
                             canceled, attempts_succeeded, attempts_failed";
        let rows: Vec<(EndpointId, Timestamp, EndpointCounts)> = self.tx.each(sql, batch).await?;

        let mut changes = CountChanges::default();
        for (endpoint, hour, counts) in rows {
            // A deleted endpoint has no lane, and keeps no counts.
            if lanes.contains_key(&endpoint) {
                changes.add(endpoint, hour, counts);
            }
        }
        self.save(changes).await
    }
}
