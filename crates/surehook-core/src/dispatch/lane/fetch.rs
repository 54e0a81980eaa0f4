//! How deliveries get into a lane's window: handed over after their commit, or fetched.

use surehook_types::time::Timestamp;

use super::command::{Command, DueBatch, FetchDue, Fetched, Wanted};
use super::turn::Turn;
use super::window::Fetch;
use super::{Lane, STORE_BACKOFF, SWEEP};
use crate::model::delivery::{Ending, Next, Pending};
use crate::model::endpoint::Ordering;

impl Lane {
    /// Someone else changed the endpoint, or its pending deliveries.
    pub fn on_changed(&mut self) {
        self.stale = true;
        self.window.invalidate();
    }

    /// The store has new deliveries.
    pub fn on_backlog_grew(&mut self, now: Timestamp) {
        self.active_at = now;
        match self.wanted {
            Wanted::Overdue { .. } => {}
            // A new delivery may have to go before one of its key that is ready, or replace it.
            _ if self.is_ordered() => self.window.clear(),
            _ => self.window.store_has_more = true,
        }
    }

    /// A delivery was just committed, by a transaction that saw this version of the endpoint.
    pub fn on_accepted(&mut self, delivery: Pending, version: i64, now: Timestamp) {
        self.active_at = now;
        if self.endpoint.as_ref().is_some_and(|endpoint| endpoint.version < version) {
            self.on_changed();
        } else if let Wanted::Overdue { deadline } = self.wanted {
            let deadline = deadline.map(|deadline| delivery.started_at + deadline);
            self.window.expect_more_at(Timestamp::earliest(deadline, delivery.expires_at));
        } else if self.stale || self.wanted != Wanted::Due || self.is_ordered() {
            // Only the store can say whether this delivery is the next to go.
            self.on_backlog_grew(now);
        } else if delivery.started_at > now {
            self.window.expect_more_at(Some(delivery.started_at));
        } else {
            self.window.push_accepted(delivery, self.capacity(now));
        }
    }

    /// Asks the store for deliveries if the window is running low, and for the endpoint if the lane
    /// is stale. A sweep asks in any case.
    pub(super) fn fetch_if_needed(&mut self, turn: &mut Turn<'_>) {
        let now = turn.now;
        let capacity = self.capacity(now);
        let low_water = if self.wanted == Wanted::LeastTried { 1 } else { capacity / 4 };
        let has_room = self.window.ready() < low_water && self.may_record_more();
        let sweep_is_due = now >= self.sweep_at;
        let is_needed = self.stale || sweep_is_due || (self.window.store_has_more && has_room);
        if !is_needed || self.window.is_fetching() {
            return;
        }
        if sweep_is_due {
            self.sweep_at = now + SWEEP;
        }
        turn.commands.push(Command::FetchDue(FetchDue {
            lease: self.lease,
            version: self.version(),
            ordering: self.ordering(),
            wanted: self.wanted,
            limit: self.window.begin_fetch(if has_room { capacity } else { 0 }),
            now,
        }));
    }

    /// Takes the result of a [`FetchDue`], which is absent if the store failed.
    pub fn on_fetched(
        &mut self,
        batch: Option<DueBatch>,
        now: Timestamp,
        commands: &mut Vec<Command>,
    ) {
        let Some(fetch) = self.window.end_fetch() else { return };
        let Some(batch) = batch else {
            self.backoff_until = now + STORE_BACKOFF;
            self.window.store_has_more = true;
            return;
        };
        if batch.declined {
            self.leaving = true;
            return;
        }
        if fetch.invalidated {
            return;
        }
        self.stale = false;
        self.expects_backlog = batch.is_queueing;
        if let Some(endpoint) = batch.endpoint {
            if self.state.on_endpoint(&endpoint, now) {
                commands.push(Command::Record(self.record(None, true)));
            }
            // The deliveries were chosen under the lane's former settings, so fetch them again.
            // A first fetch assumes no ordering, and its deliveries can be used if that was right.
            let was_first_fetch = self.endpoint.replace(endpoint).is_none();
            if !was_first_fetch || self.is_ordered() {
                return self.window.clear();
            }
        }
        if self.endpoint.is_none() {
            // The endpoint was deleted before the lane ever read it.
            self.leaving = true;
        } else if self.follow_gate(now) && fetch.limit > 0 {
            self.window.expect_more_at(batch.next_at);
            self.sort_fetched(batch.deliveries, &fetch, now, commands);
        }
    }

    /// Makes each new delivery ready, ends it, or has it wait for its key.
    fn sort_fetched(
        &mut self,
        deliveries: Vec<Fetched>,
        fetch: &Fetch,
        now: Timestamp,
        commands: &mut Vec<Command>,
    ) {
        let ordering = self.ordering();
        let mut store_has_more = self.window.store_has_more || deliveries.len() >= fetch.limit;
        if self.is_ordered() {
            // The batch has the current head of each key, which may not be the one that is ready.
            self.window.clear();
        }
        let busy_keys = self.window.busy_keys(fetch);
        for Fetched { delivery, behind } in deliveries {
            if !self.window.note_fetched(delivery.message_id, fetch) {
                continue;
            }
            self.active_at = now;
            let next = match (behind, ordering) {
                (true, Ordering::Fifo) => Some(Next::WaitForKey),
                (true, Ordering::Latest) => Some(Next::End(Ending::Superseded)),
                _ => self.too_late(&delivery, now).map(Next::End),
            };
            let key_is_busy = delivery.key().is_some_and(|key| busy_keys.contains(key));
            match (next, self.wanted) {
                (Some(next), _) => {
                    commands.push(Command::Record(self.record_without_attempt(delivery, next)))
                }
                (None, Wanted::Overdue { .. }) => {}
                // The lane fetches again when the key's busy delivery is recorded.
                (None, _) if key_is_busy => {}
                (None, Wanted::LeastTried) if self.window.ready() > 0 => store_has_more = true,
                (None, _) => self.window.push(delivery),
            }
        }
        self.window.store_has_more = store_has_more;
    }
}
