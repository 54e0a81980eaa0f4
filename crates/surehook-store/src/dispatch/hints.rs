//! Telling a lane's holder that there is something to do.
//!
//! A lane with pending work is always either held or due. That is exact, and rests on the locks.
//! Hints to a holder only save time: it also reads the store unasked.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use surehook_core::dispatch::lane::Lease;
use surehook_core::model::delivery::Pending;
use surehook_types::id::{AppId, EndpointId, MessageId, NodeId, Position};
use surehook_types::message::Message;
use surehook_types::time::Timestamp;

use crate::Result;
use crate::handles::LanesMut;
use crate::sql::Batch;

#[derive(Debug)]
pub enum Wakeup {
    /// A new delivery for a lane of this node, and the version of its endpoint that was seen.
    Fresh { lease: Lease, version: i64, message: Arc<Message>, delivery: Pending },
    /// A lane has new deliveries.
    Grew(EndpointId),
    /// An endpoint, or deliveries that its lane may have in memory, were changed.
    Changed(EndpointId),
    /// A lane with no holder has become due.
    Unheld,
    /// There is a task to run.
    Task,
}

pub(crate) struct LockedLane {
    pub app_id: AppId,
    pub node: Option<NodeId>,
    pub epoch: i64,
    /// Its mark: the pending deliveries up to this message are in the tallies.
    pub counted_to: MessageId,
    due_at: Option<Timestamp>,
}

pub(crate) type LockedLanes = BTreeMap<EndpointId, LockedLane>;

impl LanesMut<'_> {
    /// Keeps these lanes from being released as idle until this transaction's work is visible.
    pub(crate) async fn pin(self, ids: Vec<EndpointId>) -> Result<LockedLanes> {
        self.lock_with(ids.into_iter().collect(), "FOR KEY SHARE").await
    }

    /// Keeps their holders from recording, and others from changing them.
    pub(crate) async fn lock(self, ids: impl Into<Vec<EndpointId>>) -> Result<LockedLanes> {
        self.lock_with(ids.into().into_iter().collect(), "FOR NO KEY UPDATE").await
    }

    pub(super) async fn lock_with(
        self,
        ids: BTreeSet<EndpointId>,
        lock: &str,
    ) -> Result<LockedLanes> {
        let sql = format!(
            "SELECT l.endpoint_id, l.app_id, l.node_id, l.epoch, l.counted_to, l.due_at
             FROM batch, lanes l
             WHERE l.endpoint_id == batch.id {lock} OF l"
        );
        let rows = self.tx.each(&sql, Batch::of(&ids).with("id", |id| id)).await?;
        let lane = |(id, (app_id, node, epoch, counted_to, due_at))| {
            (id, LockedLane { app_id, node, epoch, counted_to, due_at })
        };
        Ok(rows.into_iter().map(lane).collect())
    }

    pub(crate) async fn wake_changed(self, lanes: &LockedLanes) -> Result<()> {
        self.wake(lanes, lanes.keys().map(|&id| (id, self.tx.now())).collect(), true).await
    }

    /// Tells of work that is due at the given times, on lanes that this transaction has locked.
    pub(crate) async fn wake(
        self,
        lanes: &LockedLanes,
        due: BTreeMap<EndpointId, Timestamp>,
        changed: bool,
    ) -> Result<()> {
        let (mut unheld, mut remote) = (Vec::new(), Vec::new());
        for (id, at) in due {
            let Some(lane) = lanes.get(&id) else { continue };
            match lane.node {
                None if lane.due_at.is_none_or(|known| at < known) => unheld.push((id, at)),
                None => {}
                node if node == self.tx.own_node() => {
                    self.tx.wake(if changed { Wakeup::Changed(id) } else { Wakeup::Grew(id) });
                }
                Some(node) => remote.push((node, id)),
            }
        }
        if !unheld.is_empty() {
            self.tx.wake(Wakeup::Unheld);
        }
        let batch = Batch::of(&unheld).with("id", |(id, _)| id).with("at", |(_, at)| at);
        let sql = "UPDATE lanes SET due_at = least(coalesce(lanes.due_at, batch.at), batch.at)
                   FROM batch WHERE lanes.endpoint_id == batch.id";
        self.tx.execute_each(sql, batch).await?;

        let batch = Batch::of(&remote)
            .with("node_id", |(node, _)| node)
            .with("place", |_| self.tx.new_id::<Position>())
            .with("endpoint_id", |(_, id)| id)
            .with("changed", |_| changed);
        self.tx.insert("nudges", batch).await
    }
}
