//! A model of what the store keeps for one endpoint.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use surehook_core::dispatch::lane::{
    AlertKind, DueBatch, FetchDue, Fetched, LaneState, Lease, Record, Recorded, Release, Step,
    Wanted,
};
use surehook_core::model::delivery::{Ending, Next, Pending, Status};
use surehook_core::model::endpoint::{Endpoint, Ordering};
use surehook_types::id::{Id, MessageId};
use surehook_types::origin::ScopedKey;
use surehook_types::time::Timestamp;

use crate::log::{Event, Log};

/// A deliberate mistake, for the checker to find.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    DropsRetries,
    IgnoresSuccess,
    RetriesAtOnce,
    ForgetsState,
    HidesPauses,
    SleepsTooLong,
    ExpectsMore,
    EndsLeasesEarly,
}

struct Row {
    delivery: Pending,
    /// Absent while it is blocked.
    due_at: Option<Timestamp>,
}

pub struct Store {
    pub endpoint: Endpoint,
    pub log: Log,
    pub flaw: Option<Flaw>,
    /// The session that has the lease.
    pub holder: Option<usize>,
    /// When a lane with no holder needs one.
    pub due_at: Option<Timestamp>,
    expired: bool,
    epoch: i64,
    state: String,
    pub states_saved: usize,
    pending: BTreeMap<usize, Row>,
    finished: BTreeMap<usize, Pending>,
    /// The failed deliveries that block their `fifo` keys.
    pub blockers: BTreeSet<usize>,
    highest_attempted: BTreeMap<ScopedKey, usize>,
}

pub fn number(id: MessageId) -> usize {
    id.bits() as usize
}

impl Store {
    pub fn new(endpoint: Endpoint) -> Self {
        Self {
            endpoint,
            log: Log::new(),
            flaw: None,
            holder: None,
            due_at: None,
            expired: false,
            epoch: 0,
            state: "{}".to_owned(),
            states_saved: 0,
            pending: BTreeMap::new(),
            finished: BTreeMap::new(),
            blockers: BTreeSet::new(),
            highest_attempted: BTreeMap::new(),
        }
    }

    pub fn lease(&self) -> Lease {
        Lease { endpoint_id: self.endpoint.id, app_id: self.endpoint.app_id, epoch: self.epoch }
    }

    pub fn state(&self) -> LaneState {
        serde_json::from_str(&self.state).unwrap()
    }

    pub fn backlog(&self) -> usize {
        self.pending.len()
    }

    pub fn acquire(&mut self, session: usize, now: Timestamp) -> (Lease, LaneState) {
        (self.holder, self.due_at, self.epoch) = (Some(session), None, self.epoch + 1);
        let takeover = std::mem::take(&mut self.expired);
        self.log.push((now, Event::Acquired { epoch: self.epoch, takeover }));
        (self.lease(), self.state())
    }

    pub fn expire(&mut self, now: Timestamp) {
        (self.holder, self.due_at, self.expired) = (None, Some(now), true);
    }

    pub fn release(&mut self, release: &Release, now: Timestamp) {
        if release.lease != self.lease() {
            return;
        }
        self.save(&release.state);
        self.holder = None;
        self.due_at = match release.idle {
            Some(rest) if rest.version == self.endpoint.version => {
                let first = |wanted| self.wanted(wanted).map(|(at, _)| at).min();
                rest.wake_at(first(Wanted::Due), first(Wanted::Overdue { deadline: rest.deadline }))
            }
            _ => Some(now),
        };
        if self.flaw == Some(Flaw::SleepsTooLong) {
            self.due_at = self.due_at.map(|at| at + Duration::from_secs(10_000));
        }
    }

    fn save(&mut self, state: &LaneState) {
        self.states_saved += 1;
        if self.flaw != Some(Flaw::ForgetsState) {
            self.state = serde_json::to_string(state).unwrap();
        }
    }

    pub fn change(&mut self, now: Timestamp, change: impl FnOnce(&mut Endpoint)) {
        let was_stopped = self.endpoint.stopped_at().is_some();
        change(&mut self.endpoint);
        self.endpoint.version += 1;
        if self.endpoint.stopped_at().is_some() != was_stopped {
            self.log.push((now, Event::Stopped(!was_stopped)));
        }
    }

    pub fn insert(&mut self, delivery: Pending) {
        let due_at = Some(delivery.started_at);
        self.pending.insert(number(delivery.message_id), Row { delivery, due_at });
    }

    /// The unblocked rows, each with the time from which it is wanted.
    fn wanted(&self, wanted: Wanted) -> impl Iterator<Item = (Timestamp, &Pending)> {
        self.pending.values().filter_map(move |Row { delivery, due_at }| {
            let at = match (wanted, (*due_at)?) {
                (Wanted::Overdue { deadline }, _) => {
                    let deadline = deadline.map(|deadline| delivery.started_at + deadline);
                    Timestamp::earliest(deadline, delivery.expires_at)?
                }
                (_, due_at) => due_at,
            };
            Some((at, delivery))
        })
    }

    pub fn fetch_due(&self, fetch: &FetchDue) -> DueBatch {
        let (mut rows, later): (Vec<_>, Vec<_>) =
            self.wanted(fetch.wanted).partition(|&(at, _)| at <= fetch.now);
        let least_tried = fetch.wanted == Wanted::LeastTried;
        rows.sort_by_key(|&(at, delivery)| (least_tried.then_some(delivery.attempts), at));
        let seen = |(_, delivery): (_, &Pending)| Fetched {
            behind: self.is_behind(delivery, fetch.ordering),
            delivery: delivery.clone(),
        };
        let endpoint = (fetch.version != self.endpoint.version).then(|| {
            let paused_at = self.endpoint.paused_at;
            let paused_at = paused_at.filter(|_| self.flaw != Some(Flaw::HidesPauses));
            Arc::new(Endpoint { paused_at, ..self.endpoint.clone() })
        });
        let next_at = match self.flaw {
            Some(Flaw::ExpectsMore) => Some(fetch.now),
            _ => later.iter().map(|&(at, _)| at).min(),
        };
        DueBatch {
            declined: false,
            is_queueing: false,
            endpoint,
            deliveries: rows.into_iter().take(fetch.limit).map(seen).collect(),
            next_at,
        }
    }

    fn is_behind(&self, delivery: &Pending, ordering: Ordering) -> bool {
        let (Some(key), own) = (delivery.key(), number(delivery.message_id)) else { return false };
        let same_key = |(_, row): (_, &Row)| row.delivery.key() == Some(key);
        match ordering {
            Ordering::None => false,
            Ordering::Fifo => self.pending.range(..own).any(same_key) || self.is_blocked(key, own),
            Ordering::Latest => {
                self.pending.range(own + 1..).any(same_key)
                    || self.highest_attempted.get(key).is_some_and(|&highest| highest > own)
            }
        }
    }

    fn is_blocked(&self, key: &ScopedKey, message: usize) -> bool {
        self.blockers.range(..message).any(|blocker| self.finished[blocker].key() == Some(key))
    }

    /// Saves a record, with the request that it tells of.
    pub fn record(&mut self, record: &Record, request: Option<usize>, now: Timestamp) -> Recorded {
        let message_id = record.step.as_ref().map(|step| step.delivery.message_id);
        let fenced = record.lease != self.lease();
        let mut recorded = Recorded { lease: record.lease, message_id, fenced, due_at: None };
        if fenced {
            return recorded;
        }
        self.log.extend(request.map(|request| (now, Event::Recorded { request })));
        if let Some(state) = &record.state {
            self.save(state);
        }
        if record.alerts.iter().any(|alert| alert.kind == AlertKind::Gone) {
            self.change(now, |endpoint| endpoint.disable_as_gone(now));
        }
        if let Some(step) = &record.step {
            recorded.due_at = self.step(step, request.is_some(), now);
        }
        recorded
    }

    fn step(&mut self, step: &Step, attempted: bool, now: Timestamp) -> Option<Timestamp> {
        let (delivery, message) = (&step.delivery, number(step.delivery.message_id));
        if let Some(key) = delivery.key().filter(|_| attempted) {
            let highest = self.highest_attempted.entry(key.clone()).or_default();
            *highest = message.max(*highest);
        }
        let row = self.pending.get_mut(&message)?;
        if attempted {
            let used = u32::from(delivery.resends > 0);
            let resends = row.delivery.resends.saturating_sub(used);
            row.delivery =
                Pending { resends, started_at: row.delivery.started_at, ..delivery.clone() };
        }
        let next = match (step.next, self.flaw) {
            _ if attempted && row.delivery.resends > 0 => Next::Retry(now),
            (Next::Retry(_), Some(Flaw::DropsRetries)) => {
                return self.pending.remove(&message)?.due_at;
            }
            (Next::Retry(_), Some(Flaw::RetriesAtOnce)) => Next::Retry(now),
            (Next::End(_), Some(Flaw::IgnoresSuccess)) if attempted && delivery.attempts == 1 => {
                Next::Retry(now)
            }
            (next, _) => next,
        };
        match next {
            Next::Retry(at) => return Some(*row.due_at.insert(at)),
            Next::WaitForKey => row.due_at = None,
            Next::End(ending) => self.finish(message, ending, step.ordering, now),
        }
        self.unblock(delivery.key()?, now)
    }

    fn finish(&mut self, message: usize, ending: Ending, ordering: Ordering, now: Timestamp) {
        let Some(Row { delivery, .. }) = self.pending.remove(&message) else { return };
        if ordering == Ordering::Fifo && delivery.key().is_some() && ending.status() == Status::Fail
        {
            self.blockers.insert(message);
        }
        self.finished.insert(message, delivery);
        self.log.push((now, Event::Ended { message, ending }));
    }

    fn unblock(&mut self, key: &ScopedKey, now: Timestamp) -> Option<Timestamp> {
        let (&message, _) = self.pending.iter().find(|(_, row)| row.delivery.key() == Some(key))?;
        let blocked = self.is_blocked(key, message);
        let row = self.pending.get_mut(&message).filter(|row| row.due_at.is_none() && !blocked)?;
        row.due_at = Some(now);
        if row.delivery.attempts == 0 {
            row.delivery.started_at = now;
            self.log.push((now, Event::Restarted { message }));
        }
        Some(now)
    }

    pub fn resend(&mut self, message: usize, now: Timestamp) {
        if let Some(old) = self.finished.remove(&message) {
            self.blockers.remove(&message);
            let (first_attempt_at, rejected_at) = (None, None);
            let (started_at, attempts, resends) = (now, 0, 0);
            self.insert(Pending {
                started_at,
                attempts,
                first_attempt_at,
                rejected_at,
                resends,
                ..old
            });
            self.log.push((now, Event::Restarted { message }));
        }
        if let Some(row) = self.pending.get_mut(&message) {
            row.delivery.resends += 1;
            row.due_at = Some(now);
            self.log.push((now, Event::Resent { message }));
        }
    }

    pub fn cancel(&mut self, message: usize, now: Timestamp) {
        self.finish(message, Ending::Canceled, Ordering::None, now);
        self.unblock_after(message, now);
    }

    pub fn skip_blockers(&mut self, now: Timestamp) {
        while let Some(message) = self.blockers.pop_first() {
            self.log.push((now, Event::Ended { message, ending: Ending::Skipped }));
            self.unblock_after(message, now);
        }
    }

    fn unblock_after(&mut self, message: usize, now: Timestamp) {
        if let Some(key) = self.finished.get(&message).and_then(Pending::key).cloned() {
            self.unblock(&key, now);
        }
    }
}
