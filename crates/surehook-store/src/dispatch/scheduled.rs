//! Deliveries whose `deliverAt` has not come take no part in their key's order.
//!
//! Such a row keeps its key in `scheduled_key`, and `key` is NULL. So the queries on order do not
//! see it, and never have to walk past it. When its time has come, the holder of an ordered lane
//! moves the key across, before it sends anything else.

use surehook_core::dispatch::lane::Lease;
use surehook_types::id::{EndpointId, MessageId};
use surehook_types::time::Timestamp;

use crate::error::Result;
use crate::handles::{KeyOrder, KeyOrderMut};
use crate::sql::{Batch, params};

/// Deliveries that join their keys in one transaction. Past it, each further lane adds [`FEW`].
const STEP: usize = 1_000;
const FEW: usize = 10;

impl KeyOrder<'_> {
    /// Some of the deliveries whose time has come by `now`, and that are not yet in their keys.
    /// `taken` says how many the transaction has from other lanes.
    pub(super) async fn fallen_due(
        self,
        endpoint: EndpointId,
        now: Timestamp,
        taken: usize,
    ) -> Result<Vec<MessageId>> {
        let sql = "SELECT message_id FROM pending
                   WHERE endpoint_id = $1 AND scheduled_key IS NOT NULL AND started_at <= $2
                   ORDER BY started_at LIMIT $3";
        self.tx.all(sql, params![endpoint, now, STEP.saturating_sub(taken).max(FEW)]).await
    }
}

impl KeyOrderMut<'_> {
    /// Puts these deliveries into their keys' order, on the lanes that are still held.
    pub(super) async fn join_keys(self, due: &[(Lease, MessageId)]) -> Result<()> {
        let ids: Vec<_> = due.iter().map(|(lease, _)| lease.endpoint_id).collect();
        let lanes = self.tx.lanes().lock(ids).await?;
        let held = due.iter().filter(|(lease, _)| lanes.is_current(*lease));
        let batch = Batch::of(held)
            .with("endpoint_id", |(lease, _)| lease.endpoint_id)
            .with("id", |(_, id)| id);
        let sql = "UPDATE pending SET key = coalesce(scheduled_key, key), scheduled_key = NULL
                   FROM batch
                   WHERE pending.endpoint_id == batch.endpoint_id AND pending.message_id == batch.id";
        self.tx.execute_each(sql, batch).await
    }
}
