//! Chores: the rest of a change that is too large for its request's transaction.
//!
//! A request takes a chore's first step itself, so a small change is whole when it commits. Only a
//! large one leaves a row in `chores`, which any node then takes further, a step at a time. Users
//! see no chores. They have a table of their own, because a node of an older version would fail on
//! a kind of task that it does not know.

use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use surehook_types::id::{AppId, EndpointId, Id, MessageId, Position};
use surehook_types::time::Timestamp;
use tokio::time::sleep;

use crate::error::{Error, Result};
use crate::handles::{Chores, ChoresMut};
use crate::locks::LockedLanes;
use crate::sql::{Batch, FromRow, Json, Query, Row, params};
use crate::store::Store;
use crate::tx::{ReadTx, WriteTx};
use crate::wakeup::Wakeup;

const SELECT: &str = "SELECT app_id, id, work, reached FROM chores";

/// How often a request checks whether its chores are done.
const POLL: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Chore {
    /// The application has been deleted.
    DeleteEndpoints,
    /// The application's `throttleRate`, which its endpoints inherit, has changed.
    RefreshEndpoints,
    /// The source's ordering has changed.
    RebindEndpoints,
    ReviewGaps,
    /// The endpoint's ordering has changed.
    LiftBlocks(EndpointId),
    #[serde(rename = "unpark")]
    ReleaseWaiting(EndpointId),
    /// The endpoint's URL has changed.
    RetryNow(EndpointId),
    /// The message's payload is to be erased.
    Erase(MessageId),
}

/// The key of the last row that a step dealt with. Absent if the chore is done.
pub(crate) type Reached = Option<String>;

/// Where a step that read `keys` has got to. A step with fewer than `limit` is the last.
pub(crate) fn reached(keys: &[impl ToString], limit: usize) -> Reached {
    keys.get(limit - 1).map(ToString::to_string)
}

struct SavedChore {
    id: Position,
    chore: Chore,
    reached: String,
}

impl FromRow for SavedChore {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self { id: row.take()?, chore: row.json()?, reached: row.take()? })
    }
}

/// The id after which a step begins. A chore starts with an empty text.
pub(super) fn after<I: Id>(reached: &str) -> Result<I> {
    match reached {
        "" => Ok(I::from_bits(0)),
        text => <I as FromStr>::from_str(text).map_err(Error::Internal),
    }
}

impl Store {
    /// Takes a step of the next application's chores, and returns whether there was one.
    pub(super) async fn run_chore_step(&self) -> Result<bool> {
        let step = |tx: WriteTx| async move {
            let sql = format!(
                "{SELECT} WHERE app_id >= $1 ORDER BY app_id, updated_at LIMIT 1
                 FOR UPDATE SKIP LOCKED"
            );
            match tx.background().next_in_turn(&tx.shared().background.chores, &sql).await? {
                Some((app, saved)) => tx.chores().advance(app, saved).await.map(|()| true),
                None => Ok(false),
            }
        };
        self.background_step(step).await
    }

    /// Returns once the changes that were made to an application before this call are complete.
    /// Some node must be calling [`Self::run_task_step`].
    pub async fn wait_for_chores(&self, app: AppId) -> Result<()> {
        let find = |sql: &'static str| {
            let read =
                move |tx: ReadTx| async move { tx.first::<Position>(sql, params![app]).await };
            self.read(read)
        };
        let newest = find("SELECT id FROM chores WHERE app_id = $1 ORDER BY id DESC LIMIT 1");
        let Some(newest) = newest.await? else { return Ok(()) };
        let oldest = "SELECT id FROM chores WHERE app_id = $1 ORDER BY id LIMIT 1";
        while find(oldest).await?.is_some_and(|id| id <= newest) {
            sleep(POLL).await;
        }
        Ok(())
    }
}

impl Chores<'_> {
    pub(super) async fn any_of(self, app: AppId) -> Result<bool> {
        let sql = "SELECT id FROM chores WHERE app_id = $1 LIMIT 1";
        Ok(self.tx.first::<Position>(sql, params![app]).await?.is_some())
    }
}

impl ChoresMut<'_> {
    /// Takes a chore's first step, and saves the rest in place of any earlier chore like it. The
    /// guard is that of the first step's lanes, which must be locked before the change that needs
    /// the chore.
    pub(crate) async fn start(self, _: &LockedLanes<'_>, app: AppId, chore: Chore) -> Result<()> {
        let Some(reached) = self.work_on(app, chore, self.tx.now(), "").await? else {
            return Ok(());
        };
        let earlier = Query::new("SELECT app_id, id FROM chores").and("app_id = ?", app);
        self.tx
            .pruning()
            .rows_of("chores", "app_id, id", earlier.and("work = ?", Json(chore)))
            .await?;
        self.save(app, &[chore], &reached).await
    }

    /// Leaves chores wholly to the background.
    pub(crate) async fn queue(self, app: AppId, chores: &[Chore]) -> Result<()> {
        self.save(app, chores, "").await
    }

    async fn save(self, app: AppId, chores: &[Chore], reached: &str) -> Result<()> {
        if !chores.is_empty() {
            self.tx.wake(Wakeup::Task);
        }
        let batch = Batch::of(chores)
            .with("app_id", |_| app)
            .with("id", |_| self.tx.new_id::<Position>())
            .with("work", Json)
            .with("reached", |_| reached)
            .with("updated_at", |_| self.tx.now());
        self.tx.insert("chores", batch).await
    }

    /// Takes a step of one of an application's chores, and returns whether it has any.
    pub(super) async fn advance_one_of(self, app: AppId) -> Result<bool> {
        let sql = format!("{SELECT} WHERE app_id = $1 ORDER BY updated_at LIMIT 1 FOR UPDATE");
        match self.tx.first::<(AppId, SavedChore)>(&sql, params![app]).await? {
            Some((_, saved)) => self.advance(app, saved).await.map(|()| true),
            None => Ok(false),
        }
    }

    async fn advance(
        self,
        app: AppId,
        SavedChore { id, chore, reached }: SavedChore,
    ) -> Result<()> {
        let Some(reached) = self.work_on(app, chore, id.time(), &reached).await? else {
            let sql = "DELETE FROM chores WHERE app_id = $1 AND id = $2";
            return self.tx.execute(sql, params![app, id]).await;
        };
        let sql = "UPDATE chores SET reached = $3, updated_at = $4 WHERE app_id = $1 AND id = $2";
        self.tx.execute(sql, params![app, id, reached, self.tx.now()]).await
    }

    async fn work_on(
        self,
        app: AppId,
        chore: Chore,
        started_at: Timestamp,
        reached: &str,
    ) -> Result<Reached> {
        match chore {
            Chore::DeleteEndpoints => self.tx.endpoints().delete_next(app, after(reached)?).await,
            Chore::RefreshEndpoints => self.tx.endpoints().refresh_next(app, after(reached)?).await,
            Chore::RebindEndpoints => self.tx.endpoints().rebind_next(app, after(reached)?).await,
            Chore::ReviewGaps => self.tx.gaps().mark_for_review(app, reached).await,
            Chore::LiftBlocks(id) => {
                self.tx.order().lift_blocks(id, started_at, after(reached)?).await
            }
            Chore::ReleaseWaiting(id) => self.tx.order().release_waiting(id, after(reached)?).await,
            Chore::RetryNow(id) => self.tx.deliveries().retry_next(id, after(reached)?).await,
            Chore::Erase(id) => self.tx.erasure().erase_wide(app, id, reached).await,
        }
    }
}
