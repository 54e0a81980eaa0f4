//! Recording: many lanes' attempts and next states in one transaction.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use surehook_core::dispatch::lane::{Record, Recorded, Step};
use surehook_core::model::delivery::{Attempt, Ending, Next, Status};
use surehook_core::model::endpoint::Ordering;
use surehook_types::id::{AppId, AttemptId, EndpointId, MessageId};
use surehook_types::time::Timestamp;

use super::hints::LockedLanes;
use crate::handles::{Records, RecordsMut};
use crate::history::{CountChanges, Ended};
use crate::metrics::METRICS;
use crate::sql::{Batch, Json};
use crate::{Result, Store, WriteTx};

/// A lane's record, with the attempt that led to it if there was one.
#[derive(Clone, Debug)]
pub struct Entry {
    pub record: Record,
    pub attempt: Option<Attempt>,
}

/// An entry that moves a delivery on.
#[derive(Clone, Copy)]
pub(crate) struct Move<'a> {
    pub app_id: AppId,
    pub endpoint_id: EndpointId,
    pub message_id: MessageId,
    pub step: &'a Step,
    pub attempt: Option<&'a Attempt>,
}

impl Entry {
    fn as_move(&self, lanes: &LockedLanes) -> Option<Move<'_>> {
        let app_id = lanes.get(&self.record.lease.endpoint_id)?.app_id;
        self.record.step.as_ref().map(|step| Move {
            app_id,
            endpoint_id: self.record.lease.endpoint_id,
            message_id: step.delivery.message_id,
            step,
            attempt: self.attempt.as_ref(),
        })
    }
}

impl Move<'_> {
    fn ending(&self) -> Option<Ending> {
        if let Next::End(ending) = self.step.next { Some(ending) } else { None }
    }

    fn ended(&self, ending: Ending, lanes: &LockedLanes) -> Ended {
        let Self { endpoint_id, message_id, step, .. } = *self;
        let counted = message_id <= lanes[&endpoint_id].counted_to;
        Ended { endpoint_id, message_id, ending, attempts: step.delivery.attempts, counted }
    }

    /// The owed resends that this step settles. Any beyond them keep the delivery pending.
    fn resends_settled(&self) -> u32 {
        match (self.attempt, self.ending()) {
            (Some(attempt), _) => attempt.manual.into(),
            (None, Some(_)) => self.step.delivery.resends,
            (None, None) => 0,
        }
    }
}

impl Store {
    /// Saves entries, and gives a result for each. With `again`, an earlier call with the same
    /// entries failed, and what it may have committed is not saved twice.
    pub async fn record(&self, entries: Arc<[Entry]>, again: bool) -> Result<Vec<Recorded>> {
        let shared = entries.clone();
        let record = move |tx: WriteTx| async move { tx.records().save(&shared, again).await };
        let began = Instant::now();
        let results = self.database.write(record).await;
        results.inspect(|results| {
            METRICS.records.observe(results.len(), began);
            self.database.shared.activity.note(&entries, results, self.clock().now());
        })
    }
}

impl Records<'_> {
    async fn saved_attempts(
        self,
        entries: &[Entry],
        lanes: &LockedLanes,
    ) -> Result<HashSet<AttemptId>> {
        let moves: Vec<_> = entries.iter().filter_map(|entry| entry.as_move(lanes)).collect();
        let batch = Batch::of(&moves)
            .with("app_id", |it| it.app_id)
            .with("message_id", |it| it.message_id)
            .with("id", |it| it.attempt.map(|attempt| attempt.id));
        let sql = "SELECT a.id FROM batch, attempts a
                   WHERE a.app_id == batch.app_id AND a.message_id == batch.message_id
                     AND a.id = batch.id";
        Ok(self.tx.each(sql, batch).await?.into_iter().collect())
    }
}

impl RecordsMut<'_> {
    async fn save(self, entries: &[Entry], again: bool) -> Result<Vec<Recorded>> {
        // An epoch that is only read does not fence: the lock holds off a takeover until the commit.
        // The stronger one also waits for the earlier call, should that still be committing.
        let ids = entries.iter().map(|entry| entry.record.lease.endpoint_id).collect();
        let lanes = self
            .tx
            .lanes()
            .lock_with(ids, if again { "FOR NO KEY UPDATE" } else { "FOR SHARE" })
            .await?;
        let is_held = |entry: &Entry| {
            let lease = entry.record.lease;
            lanes.get(&lease.endpoint_id).is_some_and(|lane| lane.epoch == lease.epoch)
        };
        let saved =
            if again { self.saved_attempts(entries, &lanes).await? } else { HashSet::new() };
        let is_new =
            |entry: &Entry| entry.attempt.as_ref().is_none_or(|it| !saved.contains(&it.id));
        let live: Vec<_> = entries.iter().filter(|entry| is_held(entry) && is_new(entry)).collect();

        let moves: Vec<_> = live.iter().filter_map(|entry| entry.as_move(&lanes)).collect();
        let (ended, unfinished) = self.remove_ended(&moves).await?;
        let due = self.reschedule(&unfinished).await?;
        let mut tallies = CountChanges::default();
        self.tx.attempts().insert(&moves, &mut tallies).await?;
        let late: BTreeSet<_> = (unfinished.iter())
            .filter(|it| {
                it.attempt.is_some() && !due.contains_key(&(it.endpoint_id, it.message_id))
            })
            .map(|it| (it.app_id, it.message_id))
            .collect();
        self.tx.erasure().erase_late_replies(&Vec::from_iter(late)).await?;
        let endings: Vec<_> = ended.iter().map(|(it, ending)| it.ended(*ending, &lanes)).collect();
        self.tx.deliveries().mark_ended(&endings, &mut tallies).await?;
        self.tx.counts().save(tallies).await?;
        let promoted = self.keep_order(&moves, &ended).await?;
        self.save_states(&live).await?;
        self.tx.notices().raise_for_records(&live, &ended).await?;

        let result = |entry: &Entry| {
            let lease = entry.record.lease;
            let message_id = entry.record.step.as_ref().map(|step| step.delivery.message_id);
            let due_at = if again || promoted.contains(&lease.endpoint_id) {
                Some(self.tx.now())
            } else {
                message_id.and_then(|id| due.get(&(lease.endpoint_id, id)).copied().flatten())
            };
            Recorded { lease, message_id, fenced: !is_held(entry), due_at }
        };
        Ok(entries.iter().map(result).collect())
    }

    /// Splits the moves into those that ended their delivery, and the rest.
    async fn remove_ended<'a>(
        self,
        moves: &[Move<'a>],
    ) -> Result<(Vec<(Move<'a>, Ending)>, Vec<Move<'a>>)> {
        let batch = Batch::of(moves.iter().filter(|it| it.ending().is_some()))
            .with("endpoint_id", |it| it.endpoint_id)
            .with("message_id", |it| it.message_id)
            .with("settled", Move::resends_settled);
        let sql = "DELETE FROM pending USING batch
                   WHERE pending.endpoint_id == batch.endpoint_id
                     AND pending.message_id == batch.message_id AND pending.resends <= batch.settled
                   RETURNING batch.endpoint_id, batch.message_id";
        let removed: HashSet<(EndpointId, MessageId)> =
            self.tx.each(sql, batch).await?.into_iter().collect();
        let (mut ended, mut unfinished) = (Vec::new(), Vec::new());
        for &it in moves {
            match it.ending().filter(|_| removed.contains(&(it.endpoint_id, it.message_id))) {
                Some(ending) => ended.push((it, ending)),
                None => unfinished.push(it),
            }
        }
        Ok((ended, unfinished))
    }

    /// Gives each delivery's new due time. One that was canceled meanwhile is left out.
    async fn reschedule(
        self,
        moves: &[Move<'_>],
    ) -> Result<HashMap<(EndpointId, MessageId), Option<Timestamp>>> {
        let batch = Batch::of(moves)
            .with("endpoint_id", |it| it.endpoint_id)
            .with("message_id", |it| it.message_id)
            .with("attempts", |it| it.step.delivery.attempts)
            .with("first_attempt_at", |it| it.step.delivery.first_attempt_at)
            .with("rejected_at", |it| it.step.delivery.rejected_at)
            .with("settled", Move::resends_settled)
            .with("now", |_| self.tx.now())
            .with("due_at", |it| match it.step.next {
                Next::Retry(at) => Some(at),
                Next::End(_) => Some(self.tx.now()),
                Next::WaitForKey => None,
            });
        let sql = "UPDATE pending
                   SET attempts = batch.attempts,
                       first_attempt_at = batch.first_attempt_at,
                       rejected_at = batch.rejected_at,
                       resends = greatest(pending.resends - batch.settled, 0),
                       due_at = CASE WHEN pending.resends > batch.settled AND batch.due_at IS NOT NULL
                                     THEN batch.now ELSE batch.due_at END
                   FROM batch
                   WHERE pending.endpoint_id == batch.endpoint_id
                     AND pending.message_id == batch.message_id
                   RETURNING pending.endpoint_id, pending.message_id, pending.due_at";
        Ok(self.tx.each(sql, batch).await?.into_iter().collect())
    }

    /// Gives the endpoints on which a parked delivery became due.
    async fn keep_order(
        self,
        moves: &[Move<'_>],
        ended: &[(Move<'_>, Ending)],
    ) -> Result<BTreeSet<EndpointId>> {
        let blocks: Vec<_> = (ended.iter())
            .filter(|(it, ending)| {
                it.step.ordering == Ordering::Fifo && ending.status() == Status::Fail
            })
            .filter_map(|(it, _)| {
                Some((it.endpoint_id, it.step.delivery.key_and_sequence.as_ref()?, it.message_id))
            })
            .collect();
        self.tx.order().block_keys(&blocks).await?;

        let (mut keys, mut latest) = (BTreeSet::new(), BTreeMap::new());
        for it in moves {
            let Some((key, sequence)) = &it.step.delivery.key_and_sequence else { continue };
            if !matches!(it.step.next, Next::Retry(_)) {
                keys.insert((it.endpoint_id, key.clone()));
            }
            if it.step.ordering == Ordering::Latest && it.attempt.is_some() {
                let highest = latest.entry((it.endpoint_id, key)).or_insert(*sequence);
                *highest = (*highest).max(*sequence);
            }
        }
        self.tx.order().note_latest(latest).await?;
        self.tx.order().promote(keys).await
    }

    async fn save_states(self, entries: &[&Entry]) -> Result<()> {
        let last_of_each: BTreeMap<_, _> = (entries.iter().map(|entry| &entry.record))
            .filter_map(|record| Some((record.lease.endpoint_id, record.state.as_ref()?)))
            .collect();
        let states: Vec<_> = last_of_each.into_iter().collect();
        let batch = Batch::of(&states)
            .with("id", |(id, _)| id)
            .with("state", |(_, it)| Json(it))
            .with("troubled", |(_, it)| it.is_troubled(self.tx.now()));
        let sql = "UPDATE lanes SET state = batch.state, troubled = batch.troubled FROM batch
                   WHERE lanes.endpoint_id == batch.id";
        self.tx.execute_each(sql, batch).await
    }
}
