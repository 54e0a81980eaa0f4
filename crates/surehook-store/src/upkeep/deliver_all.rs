//! Sending an endpoint everything that it has not received.
//!
//! The task walks history as a [catch-up](super::catch_up) does, oldest first. It restarts what has
//! failed, queues what was missed, and makes what is pending due, each with a new deadline. It marks
//! them all as its own, so that [their endings are counted](super::task_counts).
//!
//! The lane reads nothing until the walk has ended. So no event overtakes an earlier one of its key,
//! and none of the backlog leaves before it is marked.

use std::collections::BTreeMap;
use std::time::Duration;

use surehook_core::model::endpoint::Endpoint;
use surehook_types::id::{EndpointId, MessageId, TaskId};
use surehook_types::time::{MINUTE, Timestamp};

use super::catch_up::Undelivered;
use super::task_counts::TaskCounts;
use super::tasks::Task;
use crate::error::Result;
use crate::handles::TasksMut;
use crate::history::messages::MessageFilter;
use crate::locks::LockedLanes;
use crate::reference::Ref;
use crate::sql::Batch;

/// A delivery that starts later than this is left to its `deliverAt`. One that starts sooner may
/// only have been restarted by a transaction that began after this one.
const SOON: Duration = MINUTE;

impl TasksMut<'_> {
    pub(super) async fn deliver_next(
        self,
        lanes: &LockedLanes<'_>,
        task: &mut Task,
        endpoint_id: EndpointId,
        filter: &MessageFilter,
    ) -> Result<()> {
        let app = task.app_id;
        let endpoint = self.tx.endpoints().get(app, &Ref::Id(endpoint_id)).await?;
        let Undelivered { mut pending, failed, absent } =
            self.tx.catch_ups().next_undelivered(task, endpoint_id, filter).await?;

        let failed: Vec<_> = failed.into_iter().map(|(id, _)| (app, id)).collect();
        let mut owed = self.tx.messages().summaries(&failed).await?;
        owed.extend(
            self.tx.deliveries().missed_among(&endpoint, &absent, &filter.except_types).await?,
        );
        let (sendable, unsendable): (Vec<_>, Vec<_>) = (owed.iter())
            .partition(|summary| self.tx.messages().obstacle_to_sending(summary).is_none());
        let mut sendable: Vec<_> = sendable.iter().map(|summary| summary.message.id).collect();
        sendable.sort_unstable();
        self.tx.deliveries().restart(lanes, app, endpoint_id, &sendable).await?;

        pending.extend(sendable);
        pending.sort_unstable();
        let mut changes = self.adopt(task, &endpoint, &pending).await?;
        changes.entry(task.id).or_default().unsendable = unsendable.len() as i64;
        self.change_counts(changes).await?;
        self.tx.lanes().wake(lanes, [(endpoint_id, self.tx.now())].into()).await
    }

    /// Makes these pending deliveries the task's own, and due unless they wait for their keys. Returns
    /// the changes to its counts, and to those of the earlier tasks that had some of them.
    async fn adopt(
        self,
        task: &mut Task,
        endpoint: &Endpoint,
        ids: &[MessageId],
    ) -> Result<BTreeMap<TaskId, TaskCounts>> {
        let now = self.tx.now();
        let batch = Batch::of(ids).with("endpoint_id", |_| endpoint.id).with("id", |id| id);
        let sql = "SELECT p.message_id, p.started_at, p.task_id FROM batch, pending p
                   WHERE p.endpoint_id == batch.endpoint_id AND p.message_id == batch.id";
        let mut rows: Vec<(MessageId, Timestamp, Option<TaskId>)> =
            self.tx.each(sql, batch).await?;
        rows.sort_unstable();

        let mut changes: BTreeMap<TaskId, TaskCounts> = BTreeMap::new();
        let mut adopted = Vec::new();
        for (id, started_at, owner) in rows {
            if started_at > now + SOON {
                changes.entry(task.id).or_default().scheduled += 1;
            } else if owner < Some(task.id) {
                adopted.push(id);
                changes.entry(task.id).or_default().pending += 1;
                if let Some(earlier) = owner {
                    let counts = changes.entry(earlier).or_default();
                    counts.pending -= 1;
                    counts.taken_over += 1;
                }
            }
        }
        task.affected += adopted.len();

        let batch = Batch::of(&adopted)
            .with("endpoint_id", |_| endpoint.id)
            .with("id", |id| id)
            .with("task_id", |_| task.id)
            .with("now", |_| now)
            .with("due_by", |_| endpoint.retry_at.unwrap_or(now));
        let sql = "UPDATE pending
                   SET task_id = batch.task_id, rejected_at = NULL,
                       started_at = greatest(pending.started_at, batch.now),
                       due_at = CASE WHEN pending.due_at IS NOT NULL
                                     THEN greatest(least(pending.due_at, batch.due_by),
                                                   pending.started_at, batch.now) END
                   FROM batch
                   WHERE pending.endpoint_id == batch.endpoint_id AND pending.message_id == batch.id";
        self.tx.execute_each(sql, batch).await?;
        Ok(changes)
    }
}
