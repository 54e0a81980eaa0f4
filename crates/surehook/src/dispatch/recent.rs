//! A cache of messages that were just accepted and could not be sent at once. It saves reading them
//! back from the database.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use surehook_types::id::MessageId;
use surehook_types::message::Message;

const MAX_BYTES: usize = 8 << 20;

/// A larger message would evict too many of other applications' messages.
const LARGEST_BYTES: usize = MAX_BYTES / 8;

/// Another node may erase a payload at any time, so none is kept here for long.
const MAX_AGE: Duration = Duration::from_secs(5);

/// Roughly a message's size without its payload.
const OVERHEAD_BYTES: usize = 512;

#[derive(Default)]
pub struct Recent {
    by_id: HashMap<MessageId, Arc<Message>>,
    oldest_first: VecDeque<(MessageId, usize, Instant)>,
    bytes: usize,
}

impl Recent {
    pub fn keep(&mut self, message: Arc<Message>) {
        let (id, bytes) = (message.id, message.event.payload_bytes() + OVERHEAD_BYTES);
        if bytes <= LARGEST_BYTES && self.by_id.insert(id, message).is_none() {
            self.oldest_first.push_back((id, bytes, Instant::now()));
            self.bytes += bytes;
        }
        self.trim();
    }

    /// Drops the oldest messages, until the rest are young enough and fit.
    pub fn trim(&mut self) {
        while let Some(&(id, bytes, since)) = self.oldest_first.front()
            && (self.bytes > MAX_BYTES || since.elapsed() > MAX_AGE)
        {
            self.oldest_first.pop_front();
            self.by_id.remove(&id);
            self.bytes -= bytes;
        }
    }

    pub fn get(&self, id: MessageId) -> Option<&Arc<Message>> {
        self.by_id.get(&id)
    }
}
