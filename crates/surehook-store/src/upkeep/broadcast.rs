//! Giving one message to every application.
//!
//! A task of the system walks the applications in the order of their ids. A step's messages commit
//! with its progress, so each application gets one, whichever node takes the step and whenever it
//! crashes. The task's row holds the payload until the task ends.

use bytes::Bytes;
use surehook_types::Invalid;
use surehook_types::id::{AppId, Id, MessageId, OwnerKind, TaskId};
use surehook_types::message::Event;

use super::broadcast_event::Broadcast;
use super::tasks::{Task, Work};
use crate::error::{Error, Result};
use crate::handles::TasksMut;
use crate::sql::{SqlFuture, params};
use crate::tx::WriteTx;

/// A step has this many applications, or as many as this much payload is enough for.
const STEP_APPLICATIONS: usize = 100;
const STEP_BYTES: usize = 4 << 20;

impl TasksMut<'_> {
    /// Starts to give an event to each application that exists now. One that has had its event id
    /// is passed over.
    pub async fn start_broadcast(self, event: Event) -> Result<Task> {
        if event.key.is_some() {
            let problem = "cannot be in a broadcast, which keeps no order with other messages";
            return Err(Invalid::new("key", problem).into());
        }
        let payload = event.payload.clone();
        let broadcast = Broadcast::of(event);
        let task = self.start(AppId::SYSTEM, None, Work::Broadcast(Box::new(broadcast))).await?;
        let sql = "UPDATE tasks SET payload = $2 WHERE id = $1";
        self.tx.execute(sql, params![task.id, payload]).await?;
        Ok(task)
    }

    /// Takes a broadcast's next step. The task's `reached` has the bits of an application's id.
    pub(super) async fn broadcast_next(self, task: &mut Task, broadcast: Broadcast) -> Result<()> {
        let sql = "SELECT payload FROM tasks WHERE id = $1";
        let payload: Option<Option<Bytes>> = self.tx.first(sql, params![task.id]).await?;
        let payload =
            payload.flatten().ok_or_else(|| Error::internal("a broadcast has no payload"))?;
        let limit = (STEP_BYTES / payload.len().max(1)).clamp(1, STEP_APPLICATIONS);

        let sql = "SELECT id FROM applications WHERE id > $1 AND id < $2 ORDER BY id LIMIT $3";
        let until = AppId::first_at(task.id.time());
        let mut apps: Vec<AppId> = self.tx.all(sql, params![task.reached, until, limit]).await?;
        task.finished = apps.len() < limit;
        task.reached = apps.last().map_or(task.reached, |app| MessageId::from_bits(app.bits()));

        apps.retain(|app| app.kind() == OwnerKind::Application);
        task.examined += apps.len();
        let event = broadcast.into_event(payload);
        task.affected += publish(self.tx, &apps, &event).await?;
        if task.finished {
            self.erase_payload(task.id).await?;
        }
        Ok(())
    }

    /// Call this when a task ends, since nothing else would erase its copy of a payload.
    pub(super) async fn erase_payload(self, id: TaskId) -> Result<()> {
        let sql =
            "UPDATE tasks SET payload = NULL WHERE id = $1 AND payload IS NOT NULL RETURNING id";
        if self.tx.first::<TaskId>(sql, params![id]).await?.is_some() {
            self.tx.connection().note_erasure();
        }
        Ok(())
    }
}

/// An async function is compiled in each crate that polls it. Boxed, accepting is compiled only here.
fn publish<'a>(tx: &'a WriteTx, apps: &'a [AppId], event: &'a Event) -> SqlFuture<'a, usize> {
    Box::pin(tx.messages().publish_to_each(apps, event))
}
