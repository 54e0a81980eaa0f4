//! Taking lanes that are due, and giving them back.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use surehook_core::dispatch::lane::{LaneState, Lease, Release};
use surehook_core::dispatch::scheduler::LaneCounts;
use surehook_types::id::{AppId, EndpointId, Id, NodeId, Position};
use surehook_types::time::Timestamp;

use crate::error::Result;
use crate::handles::{Lanes, LanesMut};
use crate::sql::{Batch, Json, params};
use crate::store::Store;
use crate::tx::WriteTx;
use crate::wakeup::{REMOTE_WAKEUP_LIFETIME, Wakeup};

/// The applications that one poll finds by walking their ids.
const APPS_AT_ONCE: usize = 256;

/// What a node may take in one poll.
#[derive(Clone, Debug)]
pub struct Vacancies {
    /// The most lanes to take.
    pub limit: usize,
    pub held: LaneCounts,
    /// The [`Polled::next_app`] of the poll before.
    pub next_app: Option<AppId>,
}

/// Up to this many lanes, for a node that holds none.
impl From<usize> for Vacancies {
    fn from(limit: usize) -> Self {
        Self { limit, held: LaneCounts::default(), next_app: None }
    }
}

#[derive(Debug, Default)]
pub struct Polled {
    pub acquired: Vec<(Lease, LaneState)>,
    /// When the next lane with no holder is due.
    pub next_due_at: Option<Timestamp>,
    /// Where the next poll goes on searching for applications with due lanes. With `None`, it
    /// starts over.
    pub next_app: Option<AppId>,
}

impl Store {
    /// Takes lanes that have been due for at least `overdue_by`, and collects the wake-ups that
    /// other nodes have left for this one.
    pub async fn poll(
        &self,
        node: NodeId,
        vacancies: impl Into<Vacancies>,
        overdue_by: Duration,
    ) -> Result<Polled> {
        let vacancies = vacancies.into();
        let poll = move |tx: WriteTx| async move {
            if tx.is_clustered() {
                tx.lanes().collect_remote_wakeups(node).await?;
            }
            tx.lanes().acquire(node, vacancies, overdue_by).await
        };
        self.database.write(poll).await
    }

    /// Gives lanes back. Doing it twice is harmless.
    pub async fn release(&self, releases: Vec<Release>) -> Result<()> {
        self.database.write(|tx| async move { tx.lanes().release(releases).await }).await
    }

    /// Gives back lanes that the node holds without knowing it, because a poll committed and its
    /// answer was lost.
    pub async fn disown(&self, leases: Vec<Lease>) -> Result<()> {
        let disown = |tx: WriteTx| async move {
            let batch = Batch::of(&leases)
                .with("id", |lease| lease.endpoint_id)
                .with("epoch", |lease| lease.epoch)
                .with("now", |_| tx.now());
            let sql = "UPDATE lanes SET node_id = NULL, epoch = lanes.epoch + 1, due_at = batch.now
                       FROM batch WHERE lanes.endpoint_id == batch.id AND lanes.epoch = batch.epoch";
            tx.execute_each(sql, batch).await
        };
        self.database.write(disown).await
    }
}

impl Lanes<'_> {
    /// The next applications, from `first` on, that have a lane with work and no holder, each with
    /// when its first is due. It reads one entry of the index for each, however many lanes they have.
    async fn walk_applications(self, first: AppId) -> Result<Vec<(AppId, Timestamp)>> {
        let first_lane = |column: &str, condition: &str| {
            format!(
                "(SELECT l.{column} FROM lanes l
                  WHERE l.node_id IS NULL AND l.due_at IS NOT NULL AND l.app_id {condition}
                  ORDER BY l.app_id, l.due_at LIMIT 1)"
            )
        };
        let sql = format!(
            "WITH RECURSIVE walk (app_id, steps) AS (
                 SELECT {}, 1
                 UNION ALL
                 SELECT {}, steps + 1 FROM walk WHERE app_id IS NOT NULL AND steps < {APPS_AT_ONCE}
             )
             SELECT app_id, {} FROM walk WHERE app_id IS NOT NULL ORDER BY steps",
            first_lane("app_id", ">= $1"),
            first_lane("app_id", "> walk.app_id"),
            first_lane("due_at", ">= walk.app_id"),
        );
        self.tx.all(&sql, params![first]).await
    }
}

impl LanesMut<'_> {
    async fn collect_remote_wakeups(self, node: NodeId) -> Result<()> {
        let sql =
            "DELETE FROM nudges WHERE node_id = $1 AND place > $2 RETURNING endpoint_id, changed";
        let oldest = Position::first_at(self.tx.now() - REMOTE_WAKEUP_LIFETIME);
        let wakeups: BTreeSet<(_, bool)> =
            self.tx.all(sql, params![node, oldest]).await?.into_iter().collect();
        for (id, changed) in wakeups {
            self.tx.wake(if changed { Wakeup::Changed(id) } else { Wakeup::Grew(id) });
        }
        Ok(())
    }

    async fn acquire(
        self,
        node: NodeId,
        vacancies: Vacancies,
        overdue_by: Duration,
    ) -> Result<Polled> {
        let sql = "SELECT due_at FROM lanes WHERE node_id IS NULL AND due_at IS NOT NULL
                   ORDER BY due_at LIMIT 1";
        let next_due_at = self.tx.first(sql, &[]).await?;
        let due_by = self.tx.now() - overdue_by;
        if vacancies.limit == 0 || next_due_at.is_none_or(|at| at > due_by) {
            return Ok(Polled { next_due_at, ..Polled::default() });
        }
        // The lock keeps an eviction from missing the lanes that are taken here.
        let alive = "SELECT id FROM nodes WHERE id = $1 FOR KEY SHARE";
        if self.tx.first::<NodeId>(alive, params![node]).await?.is_none() {
            return Ok(Polled::default());
        }
        let (mut ids, next_app) = self.choose_lanes(vacancies, due_by).await?;
        if self.tx.is_clustered() {
            self.tx.shared().declined_lanes.skip(&mut ids, self.tx.now());
        }
        let take = "UPDATE lanes
                    SET node_id = batch.node, epoch = greatest(lanes.epoch + 1, batch.lowest)
                    FROM batch
                    WHERE lanes.endpoint_id == batch.id
                    RETURNING endpoint_id, app_id, epoch, state";
        let batch = Batch::of(&ids)
            .with("id", |id| id)
            .with("node", |_| node)
            .with("lowest", |_| self.tx.version_floor());
        let taken = self.tx.each(take, batch).await?;
        let lane = |(endpoint_id, app_id, epoch, Json(state))| {
            (Lease { endpoint_id, app_id, epoch }, state)
        };
        let acquired = taken.into_iter().map(lane).collect();
        Ok(Polled { acquired, next_due_at: self.tx.first(sql, &[]).await?, next_app })
    }

    /// Locks the lanes to take, and returns them with [`Polled::next_app`]. If it cannot take all that
    /// are due, it divides the vacancies between applications, and those that hold least go first.
    async fn choose_lanes(
        self,
        Vacancies { limit, mut held, next_app }: Vacancies,
        due_by: Timestamp,
    ) -> Result<(Vec<EndpointId>, Option<AppId>)> {
        let sql = "SELECT app_id FROM lanes WHERE node_id IS NULL AND due_at <= $1
                   ORDER BY due_at LIMIT $2";
        let mut apps: Vec<AppId> = self.tx.all(sql, params![due_by, limit + 1]).await?;
        let has_seen_all = apps.len() <= limit;
        let any = limit.min(held.room_for_any());
        if apps.len() <= any {
            let sql = "SELECT endpoint_id FROM lanes WHERE node_id IS NULL AND due_at <= $1
                       ORDER BY due_at LIMIT $2 FOR NO KEY UPDATE SKIP LOCKED";
            return Ok((self.tx.all(sql, params![due_by, any]).await?, None));
        }
        let mut resume_at = None;
        if !has_seen_all {
            // One application's lanes may fill the head of the queue, and hide all others. So also
            // read the queue's end, where a lane that has just fallen due is. Then walk the
            // applications by id, which reaches every other lane within a few polls.
            let sql = "SELECT app_id FROM lanes WHERE node_id IS NULL AND due_at <= $1
                       ORDER BY due_at DESC LIMIT $2";
            apps.extend(self.tx.all::<AppId>(sql, params![due_by, limit]).await?);
            let walked = self.walk_applications(next_app.unwrap_or(AppId::SYSTEM)).await?;
            resume_at = walked.get(APPS_AT_ONCE - 1).map(|&(app, _)| app);
            apps.extend(walked.into_iter().filter(|&(_, at)| at <= due_by).map(|(app, _)| app));
        }
        let mut seen = BTreeSet::new();
        apps.retain(|&app| held.room_for(app) > 0 && seen.insert(app));
        apps.sort_by_key(|&app| held.of(app));
        apps.truncate(limit);

        let mut chosen = Vec::new();
        for (done, &app) in apps.iter().enumerate() {
            let share = ((limit - chosen.len()) / (apps.len() - done)).min(held.room_for(app));
            let sql = "SELECT endpoint_id FROM lanes
                       WHERE app_id = $1 AND node_id IS NULL AND due_at <= $2
                       ORDER BY app_id, due_at LIMIT $3 FOR NO KEY UPDATE SKIP LOCKED";
            for id in self.tx.all::<EndpointId>(sql, params![app, due_by, share]).await? {
                held.add(app);
                chosen.push(id);
            }
        }
        Ok((chosen, resume_at))
    }

    async fn release(self, mut releases: Vec<Release>) -> Result<()> {
        releases.sort_by_key(|release| release.lease);
        let idle: Vec<_> = releases
            .iter()
            .filter_map(|release| Some((release.lease.endpoint_id, release.idle?)))
            .collect();
        let idle_ids: Vec<_> = idle.iter().map(|(id, _)| *id).collect();
        self.lock_for_release(idle_ids.clone()).await?;
        let versions = self.endpoint_versions(idle_ids).await?;

        let mut wake_times = HashMap::new();
        for (id, lane) in idle.iter().filter(|(id, lane)| versions.get(id) == Some(&lane.version)) {
            let due_at = self.first_pending(*id, "due_at", Timestamp::MIN).await?;
            let overdue_at = match due_at {
                Some(_) => self.first_overdue(*id, lane.deadline, Timestamp::MIN).await?,
                None => None,
            };
            wake_times.insert(*id, lane.wake_at(due_at, overdue_at));
        }
        let at_once = |id| Some(self.tx.shared().declined_lanes.due_at(id, self.tx.now()));
        let wake_at = |id| wake_times.get(&id).copied().unwrap_or_else(|| at_once(id));
        let batch = Batch::of(&releases)
            .with("id", |release| release.lease.endpoint_id)
            .with("epoch", |release| release.lease.epoch)
            .with("state", |release| Json(&release.state))
            .with("troubled", |release| release.state.is_troubled(self.tx.now()))
            .with("due_at", |release| wake_at(release.lease.endpoint_id));
        let sql = "UPDATE lanes
                   SET node_id = NULL, epoch = lanes.epoch + 1, state = batch.state,
                       troubled = batch.troubled, due_at = batch.due_at
                   FROM batch WHERE lanes.endpoint_id == batch.id AND lanes.epoch = batch.epoch";
        self.tx.execute_each(sql, batch).await
    }
}
