//! How a task's deliveries have ended.
//!
//! A pending delivery names the task that counts it, and the transaction that ends the delivery
//! changes that task's counts. So they are exact, and reading them walks no history. Whoever changes
//! them has locked the lane of the task's endpoint.

use std::collections::{BTreeMap, HashMap};

use surehook_core::model::delivery::Status;
use surehook_types::id::TaskId;

use crate::error::Result;
use crate::handles::{Tasks, TasksMut};
use crate::history::deliveries::Ended;
use crate::sql::{Batch, FromRow, Row, params};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TaskCounts {
    pub pending: i64,
    pub succeeded: i64,
    pub failed: i64,
    pub canceled: i64,
    /// A later task counts these.
    pub taken_over: i64,
    /// These wait for their `deliverAt`, and no task counts how they end.
    pub scheduled: i64,
    /// These messages had expired or been erased.
    pub unsendable: i64,
}

impl FromRow for TaskCounts {
    fn from_row(row: &mut Row) -> Result<Self> {
        let (pending, succeeded, failed, canceled) = FromRow::from_row(row)?;
        let (taken_over, scheduled, unsendable) = FromRow::from_row(row)?;
        Ok(Self { pending, succeeded, failed, canceled, taken_over, scheduled, unsendable })
    }
}

impl Tasks<'_> {
    pub(super) async fn counts_of(self, tasks: &[TaskId]) -> Result<HashMap<TaskId, TaskCounts>> {
        let sql = "SELECT c.task_id, c.pending, c.succeeded, c.failed, c.canceled, c.taken_over,
                          c.scheduled, c.unsendable
                   FROM batch, task_counts c WHERE c.task_id == batch.id";
        Ok(self.tx.each(sql, Batch::of(tasks).with("id", |id| id)).await?.into_iter().collect())
    }
}

impl TasksMut<'_> {
    pub(super) async fn start_counts(self, task: TaskId) -> Result<()> {
        let sql = "INSERT INTO task_counts (task_id, updated_at) VALUES ($1, $2)";
        self.tx.execute(sql, params![task, self.tx.now()]).await
    }

    /// Runs no statement unless one of these deliveries is a task's.
    pub(crate) async fn count_endings(self, ended: &[Ended]) -> Result<()> {
        let mut changes: BTreeMap<TaskId, TaskCounts> = BTreeMap::new();
        for delivery in ended {
            let Some(task) = delivery.task_id else { continue };
            let counts = changes.entry(task).or_default();
            counts.pending -= 1;
            match delivery.ending.status() {
                Status::Success => counts.succeeded += 1,
                Status::Fail => counts.failed += 1,
                _ => counts.canceled += 1,
            }
        }
        self.change_counts(changes).await
    }

    /// Adds these amounts to the tasks' counts.
    pub(super) async fn change_counts(self, changes: BTreeMap<TaskId, TaskCounts>) -> Result<()> {
        let changes = Vec::from_iter(changes);
        let batch = Batch::of(&changes)
            .with("id", |(task, _)| task)
            .with("pending", |(_, by)| by.pending)
            .with("succeeded", |(_, by)| by.succeeded)
            .with("failed", |(_, by)| by.failed)
            .with("canceled", |(_, by)| by.canceled)
            .with("taken_over", |(_, by)| by.taken_over)
            .with("scheduled", |(_, by)| by.scheduled)
            .with("unsendable", |(_, by)| by.unsendable)
            .with("now", |_| self.tx.now());
        let sql = "UPDATE task_counts
                   SET pending = task_counts.pending + batch.pending,
                       succeeded = task_counts.succeeded + batch.succeeded,
                       failed = task_counts.failed + batch.failed,
                       canceled = task_counts.canceled + batch.canceled,
                       taken_over = task_counts.taken_over + batch.taken_over,
                       scheduled = task_counts.scheduled + batch.scheduled,
                       unsendable = task_counts.unsendable + batch.unsendable,
                       updated_at = batch.now,
                       version = task_counts.version + 1
                   FROM batch
                   WHERE task_counts.task_id == batch.id
                     AND task_counts.version = (SELECT c.version FROM task_counts c
                                                WHERE c.task_id = batch.id
                                                ORDER BY c.version DESC LIMIT 1)";
        self.tx.execute_each(sql, batch).await
    }
}
