//! Locks on lanes, and the guards that prove them.
//!
//! A lane's row is also its lock. From the weakest to the strongest:
//!
//! | who | method | guard | SQL | keeps out |
//! |---|---|---|---|---|
//! | accepting a message | `pin` | [`PinnedLanes`] | `KEY SHARE` | an idle release, and the endpoint's deletion |
//! | recording | `fence` | [`FencedLanes`] | `SHARE` | also a takeover, and changes by the API |
//! | changing an endpoint or its deliveries, counting its backlog | `lock` | [`LockedLanes`] | `NO KEY UPDATE` | also recording |
//! | releasing an idle lane | `lock_for_release` | [`LockedLanes`] | `UPDATE` | everything |
//!
//! A function that needs a lock takes its guard, and a stronger guard passes for a weaker one. The
//! lock itself lasts until the transaction ends, even if the guard is dropped before.
//!
//! To avoid deadlocks, lanes are locked in the order of their ids, and before any other row of their
//! endpoint or application.

use std::collections::{BTreeMap, BTreeSet};
use std::marker::PhantomData;
use std::ops::Deref;

use surehook_core::dispatch::lane::Lease;
use surehook_types::id::{AppId, EndpointId, MessageId, NodeId};
use surehook_types::time::Timestamp;

use crate::error::Result;
use crate::handles::LanesMut;
use crate::sql::Batch;
use crate::tx::WriteTx;

/// A lane's row, as it was when it was locked.
pub(crate) struct LaneRow {
    pub app_id: AppId,
    /// Its holder.
    pub node: Option<NodeId>,
    pub epoch: i64,
    /// Its mark: the pending deliveries up to this message are in the hourly counts.
    pub counted_to: MessageId,
    /// When a node should take it, if it has no holder.
    pub due_at: Option<Timestamp>,
}

/// Lanes that cannot be released as idle, or deleted, before this transaction's work is visible.
/// It reads as a map of those that exist.
pub(crate) struct PinnedLanes<'tx> {
    rows: BTreeMap<EndpointId, LaneRow>,
    /// Also has the endpoints that turned out to be deleted.
    requested: BTreeSet<EndpointId>,
    tx: PhantomData<&'tx WriteTx>,
}

/// Pinned lanes that also cannot change hands, or be changed through the API.
pub(crate) struct FencedLanes<'tx>(PinnedLanes<'tx>);

/// Fenced lanes whose holders also cannot record.
pub(crate) struct LockedLanes<'tx>(FencedLanes<'tx>);

impl PinnedLanes<'_> {
    /// Whether the lease's lane exists, and has not changed hands since the lease was given.
    pub fn is_current(&self, lease: Lease) -> bool {
        self.rows.get(&lease.endpoint_id).is_some_and(|lane| lane.epoch == lease.epoch)
    }

    /// In a debug build, checks that this is the guard of these endpoints' lanes.
    #[track_caller]
    pub fn assert_covers(&self, endpoints: impl IntoIterator<Item = EndpointId>) {
        debug_assert!(
            endpoints.into_iter().all(|id| self.requested.contains(&id)),
            "a lane is changed without its lock"
        );
    }
}

impl<'tx> From<LockedLanes<'tx>> for FencedLanes<'tx> {
    fn from(lanes: LockedLanes<'tx>) -> Self {
        lanes.0
    }
}

impl Deref for PinnedLanes<'_> {
    type Target = BTreeMap<EndpointId, LaneRow>;

    fn deref(&self) -> &Self::Target {
        &self.rows
    }
}

impl<'tx> Deref for FencedLanes<'tx> {
    type Target = PinnedLanes<'tx>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<'tx> Deref for LockedLanes<'tx> {
    type Target = FencedLanes<'tx>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<'tx> LanesMut<'tx> {
    pub(crate) async fn pin(self, ids: Vec<EndpointId>) -> Result<PinnedLanes<'tx>> {
        self.lock_rows(ids, "FOR KEY SHARE").await
    }

    pub(crate) async fn fence(self, ids: Vec<EndpointId>) -> Result<FencedLanes<'tx>> {
        Ok(FencedLanes(self.lock_rows(ids, "FOR SHARE").await?))
    }

    pub(crate) async fn lock(self, ids: impl Into<Vec<EndpointId>>) -> Result<LockedLanes<'tx>> {
        Ok(LockedLanes(FencedLanes(self.lock_rows(ids.into(), "FOR NO KEY UPDATE").await?)))
    }

    /// Waits for every transaction that has pinned these lanes, so their messages are all visible.
    pub(crate) async fn lock_for_release(self, ids: Vec<EndpointId>) -> Result<LockedLanes<'tx>> {
        Ok(LockedLanes(FencedLanes(self.lock_rows(ids, "FOR UPDATE").await?)))
    }

    async fn lock_rows(self, ids: Vec<EndpointId>, lock: &str) -> Result<PinnedLanes<'tx>> {
        let requested = BTreeSet::from_iter(ids);
        let sql = format!(
            "SELECT l.endpoint_id, l.app_id, l.node_id, l.epoch, l.counted_to, l.due_at
             FROM batch, lanes l
             WHERE l.endpoint_id == batch.id {lock} OF l"
        );
        let rows = self.tx.each(&sql, Batch::of(&requested).with("id", |id| id)).await?;
        let lane = |(id, (app_id, node, epoch, counted_to, due_at))| {
            (id, LaneRow { app_id, node, epoch, counted_to, due_at })
        };
        let rows = rows.into_iter().map(lane).collect();
        Ok(PinnedLanes { rows, requested, tx: PhantomData })
    }
}
