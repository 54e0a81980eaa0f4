//! Membership. A node renews one row, and that is the lease on all of its lanes.

use std::time::Duration;

use surehook_core::dispatch::lane::Lease;
use surehook_types::id::{EndpointId, NodeId};
use surehook_types::time::Timestamp;

use crate::error::Result;
use crate::handles::{Nodes, NodesMut};
use crate::postgres;
use crate::sql::{Batch, params};
use crate::store::Store;
use crate::tx::WriteTx;

/// How long after a node's last renewal the others may take its lanes.
pub const LEASE: Duration = Duration::from_secs(10);

/// A node that has not renewed for this long no longer counts when lanes are shared out.
pub(crate) const LATE: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub struct Heartbeat {
    /// No other node takes its lanes before then.
    pub leased_until: Timestamp,
    /// The lease's end in the database before this renewal. If that is earlier than the last
    /// heartbeat's `leased_until`, the database has lost commits.
    pub previously_until: Timestamp,
    /// The lanes that the database says it holds.
    pub held: Vec<Lease>,
    /// How many lanes each other node holds.
    pub others: Vec<usize>,
}

impl Store {
    /// Joins as a new node.
    pub async fn join(&self) -> Result<NodeId> {
        let join = |tx: WriteTx| async move {
            let node = tx.new_id();
            let keys = tx.shared().keyring.ids();
            if !tx.is_clustered() {
                // This process holds the file's lock, so every earlier one has ended.
                tx.nodes().evict_expired(Timestamp::MAX).await?;
                tx.database().note_use_by(node).await?;
            }
            // A node that missed a rotation of the master key must not join: it could not open the
            // endpoints' secrets.
            tx.vault().check_keyring().await?;
            let sql = "INSERT INTO nodes (id, version, expires_at, lanes, master_keys)
                       VALUES ($1, $2, $3, 0, $4)";
            tx.execute(sql, params![node, env!("CARGO_PKG_VERSION"), tx.nodes().lease_end(), keys])
                .await
                .map(|()| node)
        };
        let node = self.database.write(join).await?;
        *self.database.shared.node.lock().expect("never poisoned") = Some(node);
        Ok(node)
    }

    /// Renews a node's lease, and evicts the nodes that failed to. Returns `None` if this one was
    /// evicted. A node that is `leaving` no longer counts when lanes are shared out.
    pub async fn heartbeat(&self, node: NodeId, leaving: bool) -> Result<Option<Heartbeat>> {
        if self.is_clustered() {
            self.database
                .write(move |tx| async move { tx.nodes().renew(node, leaving).await })
                .await
        } else {
            self.database.read(move |tx| async move { tx.nodes().confirm(node).await }).await
        }
    }

    /// Leaves, and frees whatever lanes the node still holds.
    pub async fn leave(&self, node: NodeId) -> Result<()> {
        let leave = move |tx: WriteTx| async move {
            let sql = "UPDATE nodes SET expires_at = 0 WHERE id = $1";
            tx.execute(sql, params![node]).await?;
            tx.nodes().evict(node).await
        };
        self.database.write(leave).await
    }
}

impl Nodes<'_> {
    fn lease_end(self) -> Timestamp {
        if self.tx.is_clustered() { self.tx.now() + LEASE } else { Timestamp::MAX }
    }

    /// The heartbeat of the only node, on SQLite. Its lease never ends, so nothing is written.
    async fn confirm(self, node: NodeId) -> Result<Option<Heartbeat>> {
        let sql = "SELECT expires_at FROM nodes WHERE id = $1";
        let Some(previously_until) = self.tx.first(sql, params![node]).await? else {
            return Ok(None);
        };
        let held = self.leases_of(node).await?;
        let leased_until = self.lease_end();
        Ok(Some(Heartbeat { leased_until, previously_until, held, others: Vec::new() }))
    }

    async fn leases_of(self, node: NodeId) -> Result<Vec<Lease>> {
        let sql = "SELECT endpoint_id, app_id, epoch FROM lanes WHERE node_id = $1";
        let rows = self.tx.all(sql, params![node]).await?;
        let lease = |(endpoint_id, app_id, epoch)| Lease { endpoint_id, app_id, epoch };
        Ok(rows.into_iter().map(lease).collect())
    }
}

impl NodesMut<'_> {
    /// The heartbeat of a node in a cluster.
    async fn renew(self, node: NodeId, leaving: bool) -> Result<Option<Heartbeat>> {
        // An expired lease may be renewed. The lock stops an eviction from taking the lanes that
        // the node still has.
        let sql = "SELECT expires_at FROM nodes WHERE id = $1 FOR NO KEY UPDATE";
        let Some(previously_until) = self.tx.first::<Timestamp>(sql, params![node]).await? else {
            return Ok(None);
        };
        // This comes before any eviction, which might yet be rolled back.
        self.compress_once_upgraded().await?;
        let held = self.leases_of(node).await?;
        let leased_until = self.lease_end();
        let sql = "UPDATE nodes SET expires_at = $2, lanes = $3 WHERE id = $1";
        self.tx.execute(sql, params![node, leased_until, (!leaving).then_some(held.len())]).await?;
        self.tx.execute(&postgres::end_abandoned_writers(), &[]).await?;

        // If this renewal is late, the database may have been away, and the other nodes need time
        // to renew too. An evicted node cannot record what it sent, so that would be sent again.
        if previously_until > self.tx.now() + LEASE / 2 {
            self.evict_expired(self.tx.now()).await?;
        }
        let sql =
            "SELECT lanes FROM nodes WHERE id <> $1 AND lanes IS NOT NULL AND expires_at > $2";
        let others = self.tx.all(sql, params![node, self.tx.now() + LEASE - LATE]).await?;
        Ok(Some(Heartbeat { leased_until, previously_until, held, others }))
    }

    async fn evict_expired(self, by: Timestamp) -> Result<()> {
        let sql = "SELECT id FROM nodes WHERE expires_at <= $1 FOR UPDATE SKIP LOCKED";
        for node in self.tx.all(sql, params![by]).await? {
            self.evict(node).await?;
        }
        Ok(())
    }

    /// Frees a node's lanes, and deletes its row once it has none. A lane that is locked is left
    /// for a later heartbeat, since waiting for it would hold up this node's own renewal.
    async fn evict(self, node: NodeId) -> Result<()> {
        let sql = "SELECT endpoint_id FROM lanes WHERE node_id = $1 FOR NO KEY UPDATE SKIP LOCKED";
        let ids: Vec<EndpointId> = self.tx.all(sql, params![node]).await?;
        let batch = Batch::of(&ids).with("id", |id| id).with("now", |_| self.tx.now());
        let sql = "UPDATE lanes SET node_id = NULL, epoch = lanes.epoch + 1, due_at = batch.now
                   FROM batch WHERE lanes.endpoint_id == batch.id";
        self.tx.execute_each(sql, batch).await?;
        let sql = "DELETE FROM nodes
                   WHERE id = $1 AND NOT EXISTS (SELECT 1 FROM lanes WHERE node_id = $1)";
        self.tx.execute(sql, params![node]).await?;
        self.tx.execute("DELETE FROM nudges WHERE node_id = $1", params![node]).await
    }
}
