//! Series for charts. A node adds its attempts up in memory and saves them each second or so, which
//! keeps them out of the recording transaction. A crash costs the charts that second.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use surehook_core::dispatch::lane::Recorded;
use surehook_core::model::delivery::{Next, Status};
use surehook_core::report::activity::{AttemptCounts, Period};
use surehook_types::id::{EndpointId, Id};
use surehook_types::time::{HOUR, MINUTE, Timestamp};

use crate::handles::{ActivitySeries, ActivitySeriesMut};
use crate::sql::{Batch, Json, params};
use crate::{Entry, Result, Store, WriteTx};

/// Endpoints' minutes a transaction.
const STEP: usize = 250;

/// Stands for all endpoints together.
const EVERYONE: u128 = 0;

type Minute = ((EndpointId, Timestamp), AttemptCounts);

/// An endpoint, a step's length in seconds, and its start.
type Point = (u128, i64, Timestamp);

#[derive(Default)]
pub(crate) struct Unsaved(Mutex<HashMap<(EndpointId, Timestamp), AttemptCounts>>);

impl Unsaved {
    pub fn note(&self, entries: &[Entry], results: &[Recorded], now: Timestamp) {
        let mut minutes = self.0.lock().expect("never poisoned");
        for (Entry { record, attempt }, _) in entries.iter().zip(results).filter(|it| !it.1.fenced)
        {
            let gave_up = |next| matches!(next, Next::End(it) if it.status() == Status::Fail);
            let exhausted = record.step.as_ref().is_some_and(|step| gave_up(step.next));
            if attempt.is_none() && !exhausted {
                continue;
            }
            let counts = minutes.entry((record.lease.endpoint_id, now.floor(MINUTE))).or_default();
            counts.exhausted += u64::from(exhausted);
            if let Some(attempt) = attempt {
                counts.count_attempt(attempt.status() == Status::Success, attempt.duration);
            }
        }
    }

    fn take(&self) -> Vec<Minute> {
        std::mem::take(&mut *self.0.lock().expect("never poisoned")).into_iter().collect()
    }

    fn put_back(&self, unsaved: &[Minute]) {
        let mut minutes = self.0.lock().expect("never poisoned");
        unsaved.iter().for_each(|(key, counts)| minutes.entry(*key).or_default().add(counts));
    }
}

impl Store {
    /// Adds what this node has recorded since the last call to the series.
    pub async fn save_activity(&self) -> Result<()> {
        let unsaved = &self.database.shared.activity;
        let minutes: Arc<[Minute]> = unsaved.take().into();
        for first in (0..minutes.len()).step_by(STEP) {
            let (all, end) = (minutes.clone(), minutes.len().min(first + STEP));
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
        let (id, step) = (endpoint.map_or(EVERYONE, Id::bits), period.step().as_secs() as i64);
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
