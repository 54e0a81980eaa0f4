//! The size of a backlog, without counting it all each time.
//!
//! A counter that every accept raised would slow each message for the sake of the few that wait. So
//! each lane has a mark. Its pending deliveries up to the mark are in its hourly counts, and those
//! beyond are counted when someone asks. A background duty moves the mark over any that pile up.
//! The mark of a lane that keeps up never moves.

use std::time::Duration;

use surehook_core::model::delivery::Pending;
use surehook_types::id::{AppId, EndpointId, Id, MessageId};
use surehook_types::time::{HOUR, Timestamp};

use super::counts::CountChanges;
use crate::error::{Error, Result};
use crate::handles::{Backlogs, BacklogsMut};
use crate::sql::{Value, params};
use crate::store::Store;
use crate::tx::{ReadTx, WriteTx};

/// The mark moves only if more deliveries than this are beyond it. Fewer are quicker to count each
/// time.
const FEW: usize = 100;

/// The mark does not pass younger deliveries, since they are likely to end in a moment.
const MIN_AGE: Duration = Duration::from_secs(2);

/// Deliveries counted per transaction. Their lane cannot record meanwhile.
const STEP: usize = 5_000;

/// The relation `busy`: the `id` of each endpoint that has rows in a table, and last a NULL.
/// It takes one step through the index for each, however many rows that has.
pub(crate) fn endpoints_in(table: &str) -> String {
    format!(
        "WITH RECURSIVE busy (id) AS (
             SELECT (SELECT t.endpoint_id FROM {table} t ORDER BY t.endpoint_id LIMIT 1)
             UNION ALL
             SELECT (SELECT t.endpoint_id FROM {table} t WHERE t.endpoint_id > busy.id
                     ORDER BY t.endpoint_id LIMIT 1)
             FROM busy WHERE busy.id IS NOT NULL
         )"
    )
}

/// An expression for an endpoint's mark, which is NULL if it has been deleted.
fn mark(endpoint: &str) -> String {
    format!("(SELECT l.counted_to FROM lanes l WHERE l.endpoint_id = {endpoint})")
}

/// An expression for an endpoint's backlog within [`hours`]. Being one statement, it sees the mark
/// and the hourly counts at one moment.
fn size(endpoint: &str) -> String {
    format!(
        "(SELECT CAST(coalesce(sum(t.pending), 0) AS bigint) FROM tallies t
          WHERE t.endpoint_id = {endpoint} AND t.pending > 0 AND t.hour >= $1 AND t.hour < $2)
         + (SELECT CAST(coalesce(sum(d.pending), 0) AS bigint) FROM deferred_tallies d
            WHERE d.endpoint_id = {endpoint} AND d.hour >= $1 AND d.hour < $2)
         + (SELECT count(*) FROM pending p
            WHERE p.endpoint_id = {endpoint}
              AND p.message_id > greatest({}, $3) AND p.message_id < $4)",
        mark(endpoint)
    )
}

fn hours(from: Timestamp, to: Timestamp) -> Vec<Value> {
    params![from, to, MessageId::first_at(from), MessageId::first_at(to)].to_vec()
}

impl Store {
    /// Moves the marks over the deliveries that have piled up beyond them.
    pub async fn count_backlogs(&self) -> Result<()> {
        let find = |tx: ReadTx| async move {
            let sql = format!(
                "{} SELECT id FROM busy
                 WHERE (SELECT p.message_id FROM pending p
                        WHERE p.endpoint_id = busy.id AND p.message_id > {} AND p.message_id < $1
                        ORDER BY p.message_id LIMIT 1 OFFSET {FEW}) IS NOT NULL",
                endpoints_in("pending"),
                mark("busy.id"),
            );
            let until = MessageId::first_at(tx.now() - MIN_AGE);
            let piled_up: Vec<EndpointId> = tx.all(&sql, params![until]).await?;
            if !piled_up.is_empty() {
                // A mark must not pass a message that has yet to commit.
                tx.connection().settled(tx.now()).await?;
            }
            Ok::<_, Error>((piled_up, until))
        };
        let (piled_up, until) = self.database.read(find).await?;
        for endpoint in piled_up {
            let step =
                move |tx: WriteTx| async move { tx.backlogs().move_mark(endpoint, until).await };
            while self.background_step(step).await? {}
        }
        Ok(())
    }
}

impl Backlogs<'_> {
    pub(crate) async fn size(self, endpoint: EndpointId) -> Result<i64> {
        self.size_in_hours(endpoint, Timestamp::MIN, Timestamp::MAX).await
    }

    /// Counts the pending deliveries of the messages from `since` up to `until`.
    pub(super) async fn size_between(
        self,
        endpoint: EndpointId,
        since: Timestamp,
        until: Timestamp,
    ) -> Result<i64> {
        let from = if since == since.hour() { since } else { since.hour() + HOUR }.min(until);
        let to = if until >= self.tx.now() { until } else { until.hour() }.max(from);
        let mut count = self.size_in_hours(endpoint, from, to).await?;
        // Only an hour that the range cuts through is counted row by row.
        for cut in [[since, from], [to, until]].into_iter().filter(|[from, to]| from < to) {
            let sql = "SELECT count(*) FROM pending
                       WHERE endpoint_id = $1 AND message_id >= $2 AND message_id < $3";
            let [from, to] = cut.map(MessageId::first_at);
            count += self.tx.first(sql, params![endpoint, from, to]).await?.unwrap_or(0);
        }
        Ok(count)
    }

    async fn size_in_hours(self, id: EndpointId, from: Timestamp, to: Timestamp) -> Result<i64> {
        let params = [&hours(from, to)[..], params![id]].concat();
        Ok(self.tx.first(&format!("SELECT {}", size("$5")), &params).await?.unwrap_or(0))
    }

    /// Each endpoint that has a backlog, with its size and its oldest message.
    pub(crate) async fn list(self) -> Result<Vec<(EndpointId, i64, MessageId)>> {
        let sql = format!(
            "{} SELECT id, {}, (SELECT p.message_id FROM pending p WHERE p.endpoint_id = busy.id
                                ORDER BY p.message_id LIMIT 1)
             FROM busy WHERE {} IS NOT NULL",
            endpoints_in("pending"),
            size("busy.id"),
            mark("busy.id"),
        );
        self.tx.all(&sql, &hours(Timestamp::MIN, Timestamp::MAX)).await
    }
}

impl BacklogsMut<'_> {
    /// Returns whether there may be more.
    async fn move_mark(self, endpoint: EndpointId, until: MessageId) -> Result<bool> {
        let lanes = self.tx.lanes().lock([endpoint]).await?;
        let Some(lane) = lanes.get(&endpoint) else { return Ok(false) };
        let sql = "SELECT message_id FROM pending
                   WHERE endpoint_id = $1 AND message_id > $2 AND message_id < $3
                   ORDER BY message_id LIMIT $4";
        let ids: Vec<MessageId> =
            self.tx.all(sql, params![endpoint, lane.counted_to, until, STEP]).await?;
        let Some(last) = ids.last() else { return Ok(false) };

        let mut changes = CountChanges::default();
        ids.iter().for_each(|&id| changes.count_pending(endpoint, id, 1));
        self.tx.counts().save(changes).await?;
        let sql = "UPDATE lanes SET counted_to = $2 WHERE endpoint_id = $1";
        self.tx.execute(sql, params![endpoint, last]).await?;
        Ok(ids.len() == STEP)
    }

    /// Counts those of these new deliveries that are behind their lanes' marks. Only a delivery of
    /// a message from an earlier transaction can be. So for newly accepted messages, this runs no
    /// statement.
    pub(crate) async fn count_latecomers(self, new: &[(AppId, EndpointId, Pending)]) -> Result<()> {
        let late =
            || new.iter().filter(|(_, _, pending)| pending.message_id.time() != self.tx.id_time());
        let lanes = self.tx.lanes().lock(late().map(|(_, id, _)| *id).collect::<Vec<_>>()).await?;
        let mut changes = CountChanges::default();
        for (_, endpoint, Pending { message_id, .. }) in late() {
            if lanes.get(endpoint).is_some_and(|lane| *message_id <= lane.counted_to) {
                changes.count_pending(*endpoint, *message_id, 1);
            }
        }
        self.tx.counts().save(changes).await
    }
}
