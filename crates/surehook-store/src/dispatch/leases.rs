//! Taking lanes that are due, and giving them back.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use surehook_core::id::{EndpointId, Id, NodeId, Position};
use surehook_core::lane::{LaneState, Lease, Release};
use surehook_core::time::Timestamp;

use crate::sql::{Batch, Json, Mode, params};
use crate::{Hint, Result, Store, Tx};

/// Older nudges have been overtaken by the holder's own sweep. Skipping them keeps the search short
/// when dead rows cannot be vacuumed.
pub(crate) const NUDGE_LIFETIME: Duration = Duration::from_secs(6);

#[derive(Debug, Default)]
pub struct Polled {
    pub acquired: Vec<(Lease, LaneState)>,
    /// When the next lane with no holder is due.
    pub next_due_at: Option<Timestamp>,
}

impl Store {
    /// Takes up to `limit` lanes that have been due for `patience`, and passes on other nodes' hints.
    pub async fn poll(&self, node: NodeId, limit: usize, patience: Duration) -> Result<Polled> {
        let poll = move |tx: Tx| async move {
            if tx.is_clustered() {
                tx.collect_nudges(node).await?;
            }
            tx.acquire(node, limit, patience).await
        };
        self.database.transact(Mode::Write, poll).await
    }

    /// Gives lanes back. Doing it twice is harmless.
    pub async fn release(&self, releases: Vec<Release>) -> Result<()> {
        self.database.transact(Mode::Write, |tx| async move { tx.release(releases).await }).await
    }

    /// Gives back lanes whose acquisition committed unknown to the node.
    pub async fn disown(&self, leases: Vec<Lease>) -> Result<()> {
        let disown = |tx: Tx| async move {
            let batch = Batch::of(&leases)
                .with("id", |lease| lease.endpoint_id)
                .with("epoch", |lease| lease.epoch)
                .with("now", |_| tx.now());
            let sql = "UPDATE lanes SET node_id = NULL, epoch = lanes.epoch + 1, due_at = batch.now
                       FROM batch WHERE lanes.endpoint_id == batch.id AND lanes.epoch = batch.epoch";
            tx.execute_each(sql, batch).await
        };
        self.database.transact(Mode::Write, disown).await
    }
}

impl Tx {
    async fn collect_nudges(&self, node: NodeId) -> Result<()> {
        let sql =
            "DELETE FROM nudges WHERE node_id = $1 AND place > $2 RETURNING endpoint_id, changed";
        let oldest = Position::first_at(self.now() - NUDGE_LIFETIME);
        let nudges: BTreeSet<(_, bool)> =
            self.all(sql, params![node, oldest]).await?.into_iter().collect();
        for (id, changed) in nudges {
            self.hint(if changed { Hint::Changed(id) } else { Hint::Grew(id) });
        }
        Ok(())
    }

    async fn acquire(&self, node: NodeId, limit: usize, patience: Duration) -> Result<Polled> {
        let sql = "SELECT due_at FROM lanes WHERE node_id IS NULL AND due_at IS NOT NULL
                   ORDER BY due_at LIMIT 1";
        let next_due_at = self.first(sql, &[]).await?;
        let due_by = self.now() - patience;
        if limit == 0 || next_due_at.is_none_or(|at| at > due_by) {
            return Ok(Polled { acquired: Vec::new(), next_due_at });
        }
        // The lock keeps an eviction from missing the lanes that are taken here.
        let alive = "SELECT id FROM nodes WHERE id = $1 FOR KEY SHARE";
        if self.first::<NodeId>(alive, params![node]).await?.is_none() {
            return Ok(Polled::default());
        }
        let due = "SELECT endpoint_id FROM lanes WHERE node_id IS NULL AND due_at <= $1
                   ORDER BY due_at LIMIT $2 FOR NO KEY UPDATE SKIP LOCKED";
        let ids: Vec<EndpointId> = self.all(due, params![due_by, limit]).await?;
        let take = "UPDATE lanes
                    SET node_id = batch.node, epoch = greatest(lanes.epoch + 1, batch.lowest)
                    FROM batch
                    WHERE lanes.endpoint_id == batch.id RETURNING endpoint_id, epoch, state";
        let batch = Batch::of(&ids)
            .with("id", |id| id)
            .with("node", |_| node)
            .with("lowest", |_| self.version_floor());
        let taken = self.each(take, batch).await?;
        let lane = |(endpoint_id, epoch, Json(state))| (Lease { endpoint_id, epoch }, state);
        let acquired = taken.into_iter().map(lane).collect();
        Ok(Polled { acquired, next_due_at: self.first(sql, &[]).await? })
    }

    async fn release(&self, mut releases: Vec<Release>) -> Result<()> {
        releases.sort_by_key(|release| release.lease);
        let idle: Vec<_> =
            releases.iter().filter_map(|it| Some((it.lease.endpoint_id, it.rest?))).collect();
        // Once this lock is held, every message accepted for these lanes is visible.
        self.lock_lanes(idle.iter().map(|(id, _)| *id).collect(), "FOR UPDATE").await?;
        let versions = self.endpoint_versions(idle.iter().map(|(id, _)| *id).collect()).await?;

        let mut wake_times = HashMap::new();
        for (id, rest) in idle.iter().filter(|(id, rest)| versions.get(id) == Some(&rest.version)) {
            let due_at = self.first_pending(*id, "due_at", Timestamp::MIN).await?;
            let overdue_at = match due_at {
                Some(_) => self.first_overdue(*id, rest.deadline, Timestamp::MIN).await?,
                None => None,
            };
            wake_times.insert(*id, rest.wake_at(due_at, overdue_at));
        }
        let wake_at = |id| wake_times.get(&id).copied().unwrap_or(Some(self.now()));
        let batch = Batch::of(&releases)
            .with("id", |release| release.lease.endpoint_id)
            .with("epoch", |release| release.lease.epoch)
            .with("state", |release| Json(&release.state))
            .with("troubled", |release| release.state.is_troubled(self.now()))
            .with("due_at", |release| wake_at(release.lease.endpoint_id));
        let sql = "UPDATE lanes
                   SET node_id = NULL, epoch = lanes.epoch + 1, state = batch.state,
                       troubled = batch.troubled, due_at = batch.due_at
                   FROM batch WHERE lanes.endpoint_id == batch.id AND lanes.epoch = batch.epoch";
        self.execute_each(sql, batch).await
    }
}
