//! The steps after an endpoint's ordering has changed: no key stays blocked, and no delivery still
//! waits for its key.
//!
//! The lane follows the new ordering from the start, and makes a delivery wait again if that
//! ordering requires it.

use std::collections::BTreeSet;

use surehook_types::id::{AppId, EndpointId, MessageId};
use surehook_types::time::Timestamp;

use super::chores::{Chore, Reached, reached};
use crate::error::Result;
use crate::handles::KeyOrderMut;
use crate::locks::LockedLanes;
use crate::sql::params;

/// Deliveries per step.
const STEP: usize = 1_000;

impl KeyOrderMut<'_> {
    pub(crate) async fn forget(
        self,
        lanes: &LockedLanes<'_>,
        app: AppId,
        endpoint: EndpointId,
    ) -> Result<()> {
        lanes.assert_covers([endpoint]);
        self.tx.chores().start(lanes, app, Chore::LiftBlocks(endpoint)).await?;
        self.tx.chores().start(lanes, app, Chore::ReleaseWaiting(endpoint)).await
    }

    /// Unblocks the keys that were blocked before the change. A key that has been blocked since,
    /// under the new ordering, stays so.
    pub(super) async fn lift_blocks(
        self,
        endpoint: EndpointId,
        changed_at: Timestamp,
        after: MessageId,
    ) -> Result<Reached> {
        let lanes = self.tx.lanes().lock([endpoint]).await?;
        let sql = "SELECT b.message_id,
                          (SELECT d.ended_at FROM deliveries d
                           WHERE d.endpoint_id = b.endpoint_id AND d.message_id = b.message_id)
                   FROM blocked_keys b WHERE b.endpoint_id = $1 AND b.message_id > $2
                   ORDER BY b.message_id LIMIT $3";
        let heads: Vec<(MessageId, Option<Timestamp>)> =
            self.tx.all(sql, params![endpoint, after, STEP]).await?;
        // The first step has the lane's lock from before the change, so all that it finds are older.
        let is_first = changed_at == self.tx.now();
        let older = heads.iter().filter(|(_, ended_at)| is_first || *ended_at <= Some(changed_at));
        let keys =
            self.unblock(&lanes, endpoint, &older.map(|&(id, _)| id).collect::<Vec<_>>()).await?;

        let keys: BTreeSet<_> = keys.into_iter().map(|key| (endpoint, key)).collect();
        if !self.promote(&lanes, keys).await?.is_empty() {
            self.tx.lanes().wake(&lanes, [(endpoint, self.tx.now())].into()).await?;
        }
        Ok(reached(&heads.into_iter().map(|(id, _)| id).collect::<Vec<_>>(), STEP))
    }

    pub(super) async fn release_waiting(
        self,
        endpoint: EndpointId,
        after: MessageId,
    ) -> Result<Reached> {
        let lanes = self.tx.lanes().lock([endpoint]).await?;
        let sql = "SELECT message_id, due_at IS NULL FROM pending
                   WHERE endpoint_id = $1 AND message_id > $2 ORDER BY message_id LIMIT $3";
        let rows: Vec<(MessageId, bool)> = self.tx.all(sql, params![endpoint, after, STEP]).await?;
        let waiting: Vec<_> =
            rows.iter().filter(|(_, waits)| *waits).map(|&(id, _)| (endpoint, id)).collect();
        if !waiting.is_empty() {
            self.make_due(&waiting).await?;
            self.tx.lanes().wake(&lanes, [(endpoint, self.tx.now())].into()).await?;
        }
        Ok(reached(&rows.into_iter().map(|(id, _)| id).collect::<Vec<_>>(), STEP))
    }
}
