//! Where a lane's scan for due deliveries starts, while some transaction in PostgreSQL stays open.
//!
//! PostgreSQL then cannot remove the index entries of ended deliveries. They pile up at the head of
//! the lane, and each scan would pass them all. So when scans pass many, the node notes where the
//! lane's first live entry is, and the next scans start there.
//!
//! A delivery can still commit behind a start. Three rules make sure that it is found:
//!
//! - A start stays behind the clock, so few deliveries commit behind it.
//! - It expires, and the next scan is from the head.
//! - It holds for one lease, and a lane that is released as idle is read from its head.

use std::time::{Duration, Instant};

use surehook_core::dispatch::lane::FetchDue;
use surehook_types::time::Timestamp;

use crate::error::Result;
use crate::handles::Lanes;

/// Passing this many dead entries costs about as much as the rest of a fetch.
const MANY_ENTRIES: usize = 2_000;

/// A scan starts at least this long before the present, to find rows whose commit was slow.
const MARGIN: Duration = Duration::from_secs(2);

impl Lanes<'_> {
    /// A running count of the entries that this connection has read from the index of due times,
    /// dead ones included. SQLite keeps no dead ones, and counts nothing.
    pub(super) async fn due_entries_read(self) -> Result<usize> {
        if !self.tx.is_clustered() {
            return Ok(0);
        }
        let sql = "SELECT pg_stat_get_xact_tuples_returned('pending_by_due'::regclass)";
        Ok(self.tx.first(sql, &[]).await?.unwrap_or(0))
    }

    /// Moves these lanes' starts, if their scans passed many `dead` entries in all.
    pub(super) async fn move_scan_starts(self, fetches: &[FetchDue], dead: usize) -> Result<()> {
        if dead <= MANY_ENTRIES * fetches.len() {
            return Ok(());
        }
        let starts = &self.tx.shared().lane_starts;
        let latest = self.tx.now() - MARGIN;
        for FetchDue { lease, .. } in fetches {
            let id = lease.endpoint_id;
            let start = starts.of(*lease, &id);
            let began = Instant::now();
            let first = self.first_pending(id, "due_at", start.unwrap_or(Timestamp::MIN)).await?;
            let due_at = first.map_or(latest, |first| first.min(latest));
            match start {
                None => starts.begin(*lease, id, due_at, began.elapsed()),
                Some(_) => starts.advance(&id, due_at),
            }
        }
        Ok(())
    }
}
