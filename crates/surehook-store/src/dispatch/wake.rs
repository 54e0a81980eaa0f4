//! Making sure that new work on a lane gets done.
//!
//! A lane with pending work always has a holder or a due time. The lanes' locks make that exact. A
//! lane with no holder is made due here, and a holder is sent a [`Wakeup`].

use std::collections::BTreeMap;

use surehook_types::id::{EndpointId, Position};
use surehook_types::time::Timestamp;

use crate::error::Result;
use crate::handles::LanesMut;
use crate::locks::PinnedLanes;
use crate::sql::Batch;
use crate::wakeup::Wakeup;

impl LanesMut<'_> {
    /// Has these lanes read their endpoints and their deliveries again.
    pub(crate) async fn wake_changed(self, lanes: &PinnedLanes<'_>) -> Result<()> {
        let due = lanes.keys().map(|&id| (id, self.tx.now())).collect();
        self.notify(lanes, due, true).await
    }

    /// Announces new deliveries, the first of which on each lane is due at the given time.
    pub(crate) async fn wake(
        self,
        lanes: &PinnedLanes<'_>,
        due: BTreeMap<EndpointId, Timestamp>,
    ) -> Result<()> {
        self.notify(lanes, due, false).await
    }

    async fn notify(
        self,
        lanes: &PinnedLanes<'_>,
        due: BTreeMap<EndpointId, Timestamp>,
        changed: bool,
    ) -> Result<()> {
        lanes.assert_covers(due.keys().copied());
        let mut unheld = Vec::new();
        let mut remote = Vec::new();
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
