//! Series for charts. A node adds its attempts up in memory and saves them each second or so, which
//! keeps them out of the recording transaction. A crash costs the charts that second.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use surehook_core::report::activity::{AttemptCounts, Period};
use surehook_types::id::{EndpointId, Id};
use surehook_types::time::{HOUR, MINUTE, Timestamp};

use crate::error::Result;
use crate::handles::{ActivitySeries, ActivitySeriesMut};
use crate::shared::activity::Minute;
use crate::sql::{Batch, Json, params};
use crate::store::Store;
use crate::tx::WriteTx;

/// How many of the endpoints' minutes one transaction saves.
const STEP: usize = 250;

/// Stands for all endpoints together.
const EVERYONE: u128 = 0;

/// An endpoint, a step's length in seconds, and its start.
type Point = (u128, i64, Timestamp);

impl Store {
    /// Adds what this node has recorded since the last call to the series.
    pub async fn save_activity(&self) -> Result<()> {
        let unsaved = &self.database.shared.activity;
        let minutes: Arc<[Minute]> = unsaved.take().into();
        for first in (0..minutes.len()).step_by(STEP) {
            let all = minutes.clone();
            let end = minutes.len().min(first + STEP);
            let save = move |tx: WriteTx| async move { tx.activity().add(&all[first..end]).await };
            let saved = self.background_step(save).await;
            saved.inspect_err(|_| unsaved.put_back(&minutes[first..]))?;
        }
        Ok(())
    }
}

impl ActivitySeries<'_> {
    /// Every step of a period, at one endpoint or at all.
    pub async fn series(
        self,
        endpoint: Option<EndpointId>,
        period: Period,
    ) -> Result<Vec<(Timestamp, AttemptCounts)>> {
        let sql = "SELECT at, counts FROM activity
                   WHERE endpoint_id = $1 AND step_seconds = $2 AND at >= $3";
        let id = endpoint.map_or(EVERYONE, Id::bits);
        let step = period.step().as_secs() as i64;
        let rows = self.tx.all(sql, params![id, step, period.starts(self.tx.now()).next()]).await?;
        let mut saved: HashMap<Timestamp, Json<AttemptCounts>> = rows.into_iter().collect();
        let point = |at| (at, saved.remove(&at).map(|Json(counts)| counts).unwrap_or_default());
        Ok(period.starts(self.tx.now()).map(point).collect())
    }
}

impl ActivitySeriesMut<'_> {
    async fn add(self, minutes: &[Minute]) -> Result<()> {
        // In sorted order, so that two nodes' transactions cannot deadlock.
        let mut points: BTreeMap<Point, AttemptCounts> = BTreeMap::new();
        for ((endpoint, at), counts) in minutes {
            for id in [endpoint.bits(), EVERYONE] {
                for step in [MINUTE, HOUR] {
                    let point = (id, step.as_secs() as i64, at.floor(step));
                    points.entry(point).or_default().add(counts);
                }
            }
        }
        // The update changes nothing. It makes the statement return, and lock, the earlier row.
        let clauses =
            "ON CONFLICT (endpoint_id, step_seconds, at) DO UPDATE SET counts = activity.counts
                       RETURNING endpoint_id, step_seconds, at, counts";
        let empty: Vec<_> =
            points.keys().map(|&point| (point, Json(AttemptCounts::default()))).collect();
        let mut sums: Vec<(Point, Json<AttemptCounts>)> =
            self.tx.insert_with("activity", batch(&empty), clauses).await?;
        sums.iter_mut().for_each(|(point, Json(counts))| counts.add(&points[point]));
        let sql = "UPDATE activity SET counts = batch.counts FROM batch
                   WHERE activity.endpoint_id == batch.endpoint_id
                     AND activity.step_seconds == batch.step_seconds AND activity.at == batch.at";
        self.tx.execute_each(sql, batch(&sums)).await
    }
}

fn batch(points: &[(Point, Json<AttemptCounts>)]) -> Batch {
    Batch::of(points)
        .with("endpoint_id", |((id, _, _), _)| id)
        .with("step_seconds", |((_, step, _), _)| step)
        .with("at", |((_, _, at), _)| at)
        .with("counts", |(_, counts)| counts)
        .into()
}
