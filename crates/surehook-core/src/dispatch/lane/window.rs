//! The few deliveries that a lane keeps in memory, and what it knows of the rest.
//!
//! Deliveries arrive two ways: read from the store, and handed over fresh after their commit.
//! Either may be stale when it arrives. This module keeps one from being sent twice because of it.

use std::collections::{HashMap, HashSet, VecDeque};

use surehook_types::id::MessageId;
use surehook_types::origin::ScopedKey;
use surehook_types::time::Timestamp;

use crate::model::delivery::Pending;

#[derive(Debug, Default)]
pub(super) struct Window {
    ready: VecDeque<Pending>,
    ready_ids: HashSet<MessageId>,
    /// Taken for sending or ending, and not yet recorded.
    busy: HashMap<MessageId, Option<ScopedKey>>,
    reading: Option<Fetch>,
    /// A fresh delivery up to this id may have been read, and even finished, already.
    highest_read: Option<MessageId>,
    /// The store may hold wanted deliveries that are not here.
    pub more: bool,
    /// When that next becomes true by itself.
    pub more_at: Option<Timestamp>,
}

/// A read of the store that is under way.
#[derive(Debug)]
pub(super) struct Fetch {
    pub limit: usize,
    /// Recorded since it began, so that it may show them and their keys as they were before.
    recorded: HashMap<MessageId, Option<ScopedKey>>,
    /// Something changed since it began, so that none of it can be trusted.
    pub void: bool,
}

impl Window {
    pub fn ready(&self) -> usize {
        self.ready.len()
    }

    pub fn first(&self) -> Option<&Pending> {
        self.ready.front()
    }

    pub fn is_reading(&self) -> bool {
        self.reading.is_some()
    }

    pub fn expect_more_at(&mut self, at: Option<Timestamp>) {
        self.more_at = Timestamp::earliest(self.more_at, at);
    }

    /// Drops what is ready, to read it again.
    pub fn clear(&mut self) {
        self.ready.clear();
        self.ready_ids.clear();
        self.more = true;
    }

    /// Drops what is ready and what is being read.
    pub fn void(&mut self) {
        self.clear();
        if let Some(reading) = &mut self.reading {
            reading.void = true;
        }
    }

    /// Begins a read that has room for `new` deliveries, and gives its limit.
    pub fn begin_reading(&mut self, new: usize) -> usize {
        // What is here is still pending in the store, so it will be read again. So will a newer
        // number of each busy key, which cannot be taken yet.
        let known = self.ready.len() + self.busy.len() + self.busy.values().flatten().count();
        let limit = if new == 0 { 0 } else { new + known };
        if limit > 0 {
            (self.more, self.more_at) = (false, None);
        }
        self.reading = Some(Fetch { limit, recorded: HashMap::new(), void: false });
        limit
    }

    pub fn end_reading(&mut self) -> Option<Fetch> {
        self.reading.take()
    }

    /// Whether a delivery from a read is one that the lane does not have.
    pub fn is_news(&mut self, id: MessageId, reading: &Fetch) -> bool {
        self.highest_read = self.highest_read.max(Some(id));
        !(self.ready_ids.contains(&id)
            || self.busy.contains_key(&id)
            || reading.recorded.contains_key(&id))
    }

    pub fn holds_a_key(&self) -> bool {
        self.busy.values().any(Option::is_some)
    }

    /// The keys that have been busy at any time during a read.
    pub fn busy_keys(&self, reading: &Fetch) -> HashSet<ScopedKey> {
        self.busy.values().chain(reading.recorded.values()).flatten().cloned().collect()
    }

    pub fn push(&mut self, delivery: Pending) {
        self.ready_ids.insert(delivery.message_id);
        self.ready.push_back(delivery);
    }

    /// Takes a delivery straight from its commit, unless older ones wait or it may be a repeat.
    pub fn push_fresh(&mut self, delivery: Pending, capacity: usize) {
        let id = delivery.message_id;
        if self.ready_ids.contains(&id) || self.busy.contains_key(&id) {
            return;
        }
        if self.more || self.ready.len() >= capacity || Some(id) <= self.highest_read {
            self.more = true;
        } else {
            self.push(delivery);
        }
    }

    pub fn pop(&mut self) -> Option<Pending> {
        let delivery = self.ready.pop_front()?;
        self.ready_ids.remove(&delivery.message_id);
        Some(delivery)
    }

    /// Marks a delivery as taken. With `holds_key`, no other of its key may go meanwhile.
    pub fn occupy(&mut self, delivery: &Pending, holds_key: bool) {
        self.busy.insert(delivery.message_id, delivery.key().filter(|_| holds_key).cloned());
    }

    pub fn vacate(&mut self, id: MessageId) {
        let key = self.busy.remove(&id).flatten();
        if let Some(reading) = &mut self.reading {
            reading.recorded.insert(id, key);
        }
    }
}
