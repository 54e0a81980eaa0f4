//! A lane's window: the few deliveries that it keeps in memory, and what it knows of the rest.
//!
//! Deliveries arrive in two ways: fetched from the store, or handed over just after their commit.
//! Either may be out of date when it arrives, since the lane may have sent the delivery meanwhile.
//! The window's job is to keep such a delivery from being sent again.
//!
//! # States of a delivery
//!
//! ```text
//!                   push, push_accepted           pop, mark_busy
//!   in the store ─────────────────────────> ready ───────────────> busy
//!     ^   ^                                   │                     │
//!     │   └──────── clear, invalidate ────────┘                     │
//!     └──────────────────────────── clear_busy ─────────────────────┘
//! ```
//!
//! A fetched delivery that is not to be sent goes straight to busy. In every state it is still
//! pending in the store, so dropping one from memory loses nothing.
//!
//! # Inputs and outputs
//!
//! The methods in the diagram are the inputs. The outputs are the next delivery to send (`first`,
//! `pop`), and whether a fetch would find more (`store_has_more`, `more_at`).
//!
//! # Order of calls
//!
//! 1. A fetch is `begin_fetch`, then `end_fetch`, and then, unless it was invalidated,
//!    `note_fetched` for each of its deliveries. Only one for which that returns true may be pushed
//!    or marked busy.
//! 2. Any other method may be called between `begin_fetch` and `end_fetch`.
//! 3. `mark_busy` follows `pop` at once, and `clear_busy` follows when the delivery's record is saved.
//!
//! # Invariants
//!
//! Debug builds assert these, so the simulation checks them.
//!
//! 1. A delivery is ready at most once, and is never both ready and busy.
//! 2. Only a busy delivery stops being busy.
//! 3. At most one fetch is under way.

use std::collections::{HashMap, HashSet, VecDeque};

use surehook_types::id::MessageId;
use surehook_types::origin::ScopedKey;
use surehook_types::time::Timestamp;

use crate::model::delivery::Pending;

#[derive(Debug, Default)]
pub(super) struct Window {
    /// The deliveries that may be sent, in order.
    ready: VecDeque<Pending>,
    ready_ids: HashSet<MessageId>,
    /// The deliveries that are in flight or whose record is unsaved, each with the key that it holds.
    busy: HashMap<MessageId, Option<ScopedKey>>,
    fetch: Option<Fetch>,
    /// The highest id that any fetch has returned. A delivery that is handed over with an id up to
    /// this may already have been fetched, sent and recorded.
    highest_fetched: Option<MessageId>,
    /// Whether the store may hold wanted deliveries that are not here.
    pub store_has_more: bool,
    /// When the store's next delivery becomes a wanted one, as by falling due.
    pub more_at: Option<Timestamp>,
}

/// A read of the store that is under way.
#[derive(Debug)]
pub(super) struct Fetch {
    pub limit: usize,
    /// The deliveries that stopped being busy since the fetch began, with their keys. The fetch may
    /// show them as they were before their records were saved.
    finished: HashMap<MessageId, Option<ScopedKey>>,
    /// Something changed since the fetch began, so its result must be thrown away.
    pub invalidated: bool,
}

impl Window {
    pub fn ready(&self) -> usize {
        self.ready.len()
    }

    pub fn busy(&self) -> usize {
        self.busy.len()
    }

    pub fn first(&self) -> Option<&Pending> {
        self.ready.front()
    }

    pub fn is_fetching(&self) -> bool {
        self.fetch.is_some()
    }

    pub fn expect_more_at(&mut self, at: Option<Timestamp>) {
        self.more_at = Timestamp::earliest(self.more_at, at);
    }

    /// Drops the ready deliveries, so that they are fetched again.
    pub fn clear(&mut self) {
        self.ready.clear();
        self.ready_ids.clear();
        self.store_has_more = true;
    }

    /// Drops the ready deliveries, and also the result of any fetch that is under way.
    pub fn invalidate(&mut self) {
        self.clear();
        if let Some(fetch) = &mut self.fetch {
            fetch.invalidated = true;
        }
    }

    /// Begins a fetch that can find `room` new deliveries, and gives the limit to ask the store for.
    pub fn begin_fetch(&mut self, room: usize) -> usize {
        debug_assert!(self.fetch.is_none(), "a fetch is already under way");
        // The store will also return rows that are of no use: every delivery that is already here,
        // and for each busy key a newer delivery, which cannot be sent yet.
        let useless = self.ready.len() + self.busy.len() + self.busy.values().flatten().count();
        let limit = if room == 0 { 0 } else { room + useless };
        if limit > 0 {
            self.store_has_more = false;
            self.more_at = None;
        }
        self.fetch = Some(Fetch { limit, finished: HashMap::new(), invalidated: false });
        limit
    }

    pub fn end_fetch(&mut self) -> Option<Fetch> {
        self.fetch.take()
    }

    /// Notes that a fetch returned this delivery. Returns true if it is new to the lane.
    pub fn note_fetched(&mut self, id: MessageId, fetch: &Fetch) -> bool {
        self.highest_fetched = self.highest_fetched.max(Some(id));
        !self.contains(id) && !fetch.finished.contains_key(&id)
    }

    pub fn holds_a_key(&self) -> bool {
        self.busy.values().any(Option::is_some)
    }

    /// The keys that were busy at any time during a fetch.
    pub fn busy_keys(&self, fetch: &Fetch) -> HashSet<ScopedKey> {
        self.busy.values().chain(fetch.finished.values()).flatten().cloned().collect()
    }

    pub fn push(&mut self, delivery: Pending) {
        debug_assert!(!self.contains(delivery.message_id), "it would be sent twice: {delivery:?}");
        self.ready_ids.insert(delivery.message_id);
        self.ready.push_back(delivery);
    }

    /// Takes a delivery straight from its commit. It is left for a fetch if older deliveries wait in
    /// the store, if the window is full, or if it may have been sent already.
    pub fn push_accepted(&mut self, delivery: Pending, capacity: usize) {
        let id = delivery.message_id;
        if self.contains(id) {
            return;
        }
        if self.store_has_more || self.ready.len() >= capacity || Some(id) <= self.highest_fetched {
            self.store_has_more = true;
        } else {
            self.push(delivery);
        }
    }

    pub fn pop(&mut self) -> Option<Pending> {
        let delivery = self.ready.pop_front()?;
        self.ready_ids.remove(&delivery.message_id);
        debug_assert_eq!(self.ready_ids.len(), self.ready.len());
        Some(delivery)
    }

    /// Marks a delivery as busy. With `holds_key`, no other of its key may be sent meanwhile.
    pub fn mark_busy(&mut self, delivery: &Pending, holds_key: bool) {
        debug_assert!(!self.ready_ids.contains(&delivery.message_id), "still ready: {delivery:?}");
        self.busy.insert(delivery.message_id, delivery.key().filter(|_| holds_key).cloned());
    }

    pub fn clear_busy(&mut self, id: MessageId) {
        debug_assert!(self.busy.contains_key(&id), "{id} was not busy");
        let key = self.busy.remove(&id).flatten();
        if let Some(fetch) = &mut self.fetch {
            fetch.finished.insert(id, key);
        }
    }

    fn contains(&self, id: MessageId) -> bool {
        self.ready_ids.contains(&id) || self.busy.contains_key(&id)
    }
}
