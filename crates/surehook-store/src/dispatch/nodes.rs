//! Membership. A node renews one row, and that is the lease on all of its lanes.

use std::time::Duration;

use surehook_core::dispatch::lane::Lease;
use surehook_types::id::{EndpointId, NodeId};
use surehook_types::time::Timestamp;

use crate::sql::{Batch, Mode, params};
use crate::{Result, Store, Tx};

/// How long after a node's last renewal the others may take its lanes.
pub const LEASE: Duration = Duration::from_secs(10);

/// A node that has not renewed for this long is not one to leave lanes to.
pub(crate) const LATE: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub struct Heartbeat {
    /// No other node takes its lanes before then.
    pub leased_until: Timestamp,
    /// What the database had before this renewal. If that is less than the node was last told, the
    /// database has lost commits.
    pub previously_until: Timestamp,
    /// The lanes that the database says it holds.
    pub held: Vec<Lease>,
    /// How many lanes each other node holds.
    pub others: Vec<usize>,
}

impl Store {
    /// Joins as a new node.
    pub async fn join(&self) -> Result<NodeId> {
        let join = |tx: Tx| async move {
            let (node, keys) = (tx.new_id(), tx.shared().keyring.ids());
            if !tx.is_clustered() {
                // The file's lock proves that every earlier process has ended.
                tx.evict_expired(Timestamp::MAX).await?;
                tx.note_use_by(node).await?;
            }
            // A node that was away during a rotation could not read the lanes that it took.
            tx.check_keyring().await?;
            let sql = "INSERT INTO nodes (id, version, expires_at, lanes, master_keys)
                       VALUES ($1, $2, $3, 0, $4)";
            tx.execute(sql, params![node, env!("CARGO_PKG_VERSION"), tx.lease_end(), keys])
                .await
                .map(|()| node)
        };
        let node = self.database.transact(Mode::Write, join).await?;
        *self.database.shared.node.lock().expect("never poisoned") = Some(node);
        Ok(node)
    }

    /// Renews a node's lease, and evicts the nodes that failed to. Gives nothing if this one was
    /// evicted. A node that is `leaving` no longer counts when lanes are shared out.
    pub async fn heartbeat(&self, node: NodeId, leaving: bool) -> Result<Option<Heartbeat>> {
        let mode = if self.is_clustered() { Mode::Write } else { Mode::Read };
        self.database
            .transact(mode, move |tx| async move { tx.heartbeat(node, leaving).await })
            .await
    }

    /// Leaves, and frees whatever lanes the node still holds.
    pub async fn leave(&self, node: NodeId) -> Result<()> {
        let leave = move |tx: Tx| async move {
            let sql = "UPDATE nodes SET expires_at = 0 WHERE id = $1";
            tx.execute(sql, params![node]).await?;
            tx.evict(node).await
        };
        self.database.transact(Mode::Write, leave).await
    }
}

impl Tx {
    fn lease_end(&self) -> Timestamp {
        if self.is_clustered() { self.now() + LEASE } else { Timestamp::MAX }
    }

    async fn heartbeat(&self, node: NodeId, leaving: bool) -> Result<Option<Heartbeat>> {
        // An expired lease may be renewed. The lock keeps evictions off the lanes that are left.
        let sql = "SELECT expires_at FROM nodes WHERE id = $1 FOR NO KEY UPDATE";
        let Some(expires_at) = self.first::<Timestamp>(sql, params![node]).await? else {
            return Ok(None);
        };
        let sql = "SELECT endpoint_id, app_id, epoch FROM lanes WHERE node_id = $1";
        let held = self.all(sql, params![node]).await?;
        let lease = |(endpoint_id, app_id, epoch)| Lease { endpoint_id, app_id, epoch };
        let held: Vec<_> = held.into_iter().map(lease).collect();
        let mut others = Vec::new();
        if self.is_clustered() {
            let sql = "UPDATE nodes SET expires_at = $2, lanes = $3 WHERE id = $1";
            let params = params![node, self.lease_end(), (!leaving).then_some(held.len())];
            self.execute(sql, params).await?;
            self.end_abandoned_writers().await?;
            // If it was the database that was away, the others get a turn to renew too. Evicted,
            // they could not record what they sent meanwhile, and it would be sent again.
            if expires_at > self.now() + LEASE / 2 {
                self.evict_expired(self.now()).await?;
            }
            let sql =
                "SELECT lanes FROM nodes WHERE id <> $1 AND lanes IS NOT NULL AND expires_at > $2";
            others = self.all(sql, params![node, self.now() + LEASE - LATE]).await?;
        }
        let leased_until = self.lease_end();
        Ok(Some(Heartbeat { leased_until, previously_until: expires_at, held, others }))
    }

    async fn evict_expired(&self, by: Timestamp) -> Result<()> {
        let sql = "SELECT id FROM nodes WHERE expires_at <= $1 FOR UPDATE SKIP LOCKED";
        for node in self.all(sql, params![by]).await? {
            self.evict(node).await?;
        }
        Ok(())
    }

    /// Leaves a lane that is locked, and so the node's row, for a later heartbeat. To wait for it
    /// would hold up this node's own renewal.
    async fn evict(&self, node: NodeId) -> Result<()> {
        let sql = "SELECT endpoint_id FROM lanes WHERE node_id = $1 FOR NO KEY UPDATE SKIP LOCKED";
        let ids: Vec<EndpointId> = self.all(sql, params![node]).await?;
        let batch = Batch::of(&ids).with("id", |id| id).with("now", |_| self.now());
        let sql = "UPDATE lanes SET node_id = NULL, epoch = lanes.epoch + 1, due_at = batch.now
                   FROM batch WHERE lanes.endpoint_id == batch.id";
        self.execute_each(sql, batch).await?;
        let sql = "DELETE FROM nodes
                   WHERE id = $1 AND NOT EXISTS (SELECT 1 FROM lanes WHERE node_id = $1)";
        self.execute(sql, params![node]).await?;
        self.execute("DELETE FROM nudges WHERE node_id = $1", params![node]).await
    }
}
