//! The part of a search that reads payloads. The node matches them, so no SQL depends on how a
//! payload is stored.

use std::collections::HashSet;

use surehook_core::report::payload_search::PayloadSearch;
use surehook_types::id::MessageId;
use surehook_types::message::Message;

use crate::computing::compute;
use crate::error::Result;
use crate::handles::Messages;
use crate::history::messages::PAGE_BYTES;

/// What is left of the payload bytes that one page of a search may read.
pub(super) struct PayloadScan {
    bytes_left: usize,
}

impl PayloadScan {
    pub fn new() -> Self {
        Self { bytes_left: PAGE_BYTES }
    }

    pub fn is_spent(&self) -> bool {
        self.bytes_left == 0
    }

    /// Keeps those of one application's messages whose payloads match. If it cannot read them all,
    /// it drops the rest too, and returns the last that it read.
    pub async fn retain_matching(
        &mut self,
        store: Messages<'_>,
        wanted: &PayloadSearch,
        messages: &mut Vec<Message>,
    ) -> Result<Option<MessageId>> {
        let Some(app) = messages.first().map(|message| message.app_id) else { return Ok(None) };
        let ids: Vec<_> = messages.iter().map(|message| message.id).collect();
        let read = store.read_within(app, &ids, self.bytes_left).await?;
        let stopped_at = (read.len() < ids.len()).then(|| ids[read.len() - 1]);

        let mut read: Vec<_> = read.into_iter().filter_map(|(_, message)| message).collect();
        let bytes = read.iter().map(|message| message.event.payload_bytes()).sum();
        self.bytes_left = match stopped_at {
            Some(_) => 0,
            None => self.bytes_left.saturating_sub(bytes),
        };
        let wanted = wanted.clone();
        let find = move || -> HashSet<MessageId> {
            read.retain(|message| wanted.matches(&message.event));
            read.iter().map(|message| message.id).collect()
        };
        let matching = compute(app, bytes, find).await?;
        messages.retain(|message| matching.contains(&message.id));
        Ok(stopped_at)
    }
}
