//! The nodes, and the database.

use serde::Serialize;
use surehook_types::id::NodeId;
use surehook_types::time::Timestamp;

use crate::dispatch::nodes::{LATE, LEASE};
use crate::error::{Error, Result};
use crate::handles::{DatabaseInfo, Nodes};

#[derive(Clone, Debug)]
pub struct Node {
    pub id: NodeId,
    pub version: String,
    pub last_seen_at: Timestamp,
    pub state: NodeState,
    pub lanes: i64,
    /// It is this process.
    pub own: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum NodeState {
    Live,
    Leaving,
    /// It has missed several renewals of its lease.
    Late,
}

/// The database's software.
#[derive(Clone, Debug)]
pub struct Engine {
    pub version: String,
    /// A commit survives a loss of power.
    pub durable: bool,
}

impl Nodes<'_> {
    pub async fn list(self) -> Result<Vec<Node>> {
        let sql = "SELECT n.id, n.version, n.expires_at, n.lanes IS NULL,
                          (SELECT count(*) FROM lanes l WHERE l.node_id = n.id)
                   FROM nodes n ORDER BY n.id";
        let node = |(id, version, expires_at, leaving, lanes): (_, _, Timestamp, _, _)| {
            let last_seen_at = (expires_at - LEASE).min(self.tx.now());
            let state = match leaving {
                _ if self.tx.now() - last_seen_at >= LATE => NodeState::Late,
                true => NodeState::Leaving,
                false => NodeState::Live,
            };
            Node { id, version, last_seen_at, state, lanes, own: Some(id) == self.tx.own_node() }
        };
        Ok(self.tx.all(sql, &[]).await?.into_iter().map(node).collect())
    }
}

impl DatabaseInfo<'_> {
    pub async fn engine(self) -> Result<Engine> {
        let sql = match self.tx.is_clustered() {
            true => "SELECT current_setting('server_version'), current_setting('fsync') = 'on'",
            false => "SELECT sqlite_version(), TRUE",
        };
        let found = self.tx.first(sql, &[]).await?;
        let (version, durable) =
            found.ok_or_else(|| Error::internal("no version in the answer"))?;
        Ok(Engine { version, durable })
    }
}
