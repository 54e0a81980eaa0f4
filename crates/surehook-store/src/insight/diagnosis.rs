//! The nodes, the database, and work that nobody is doing.

use std::time::Duration;

use serde::Serialize;
use surehook_types::id::NodeId;
use surehook_types::time::{MINUTE, Timestamp};

use crate::dispatch::nodes::{LATE, LEASE};
use crate::error::{Error, Result};
use crate::handles::{DatabaseInfo, Nodes, Overviews};
use crate::sql::params;

/// Work that has been due for this long, with no node on it, is stuck.
const STUCK_AFTER: Duration = MINUTE;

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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stuck {
    pub overdue_lanes: i64,
    pub stalled_tasks: i64,
    pub overdue_emails: i64,
}

impl Stuck {
    /// What one node should report. A node with no mail server is not meant to send emails, though
    /// customers may still ask for them.
    pub fn on_node(self, sends_email: bool) -> Self {
        Self { overdue_emails: if sends_email { self.overdue_emails } else { 0 }, ..self }
    }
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

impl Overviews<'_> {
    pub async fn stuck_work(self) -> Result<Stuck> {
        // Two kinds of overdue email are not stuck. One about a recovery waits for the emails
        // before it. And an application's emails wait while its others are being tried, as when
        // their recipients hang.
        let sql = "SELECT (SELECT count(*) FROM lanes WHERE node_id IS NULL AND due_at < $1),
                          (SELECT count(*) FROM tasks WHERE NOT finished AND updated_at < $1),
                          (SELECT count(*) FROM emails e
                           WHERE due_at < $1 AND kind <> 'endpoint.recovered'
                             AND (SELECT 1 FROM emails tried
                                  WHERE tried.app_id = e.app_id AND tried.tried_at >= $1
                                  LIMIT 1) IS NULL)";
        let counts = self.tx.first(sql, params![self.tx.now() - STUCK_AFTER]).await?;
        let (overdue_lanes, stalled_tasks, overdue_emails) = counts.unwrap_or_default();
        Ok(Stuck { overdue_lanes, stalled_tasks, overdue_emails })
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
