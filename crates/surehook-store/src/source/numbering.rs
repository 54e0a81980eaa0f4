//! A source whose numbering has changed: it reads its keys or numbers elsewhere in the body, or
//! has read none for a while.
//!
//! Numbers from before the change say nothing about those after it. The change only notes its
//! time, and each key catches up with its next event, so no transaction walks all the keys.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use surehook_core::source::{KeyState, SourceOrdering, SourceSettings};
use surehook_types::id::{AppId, Id, MessageId};
use surehook_types::message::Message;
use surehook_types::origin::ScopedKey;
use surehook_types::time::Timestamp;

use crate::error::Result;
use crate::handles::{SourceKeys, SourceKeysMut};
use crate::records;
use crate::sql::{Batch, params};

/// For this long after a change, a request that was read under the old settings may still arrive.
const IN_FLIGHT: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(super) struct Numbering {
    pub ordering: SourceOrdering,
    pub changed_at: Option<Timestamp>,
}

impl Numbering {
    /// Messages before this one have numbers of an earlier numbering.
    pub fn first_message(&self) -> MessageId {
        self.changed_at.map_or(MessageId::from_bits(0), MessageId::first_at)
    }
}

impl SourceKeys<'_> {
    /// Absent for a source that keeps no order.
    pub(super) async fn numbering(self, source: AppId) -> Result<Option<Numbering>> {
        let sql = "SELECT settings, renumbered_at FROM sources WHERE app_id = $1";
        let row: Option<(String, _)> = self.tx.first(sql, params![source]).await?;
        let Some((record, changed_at)) = row else { return Ok(None) };
        let settings: SourceSettings = records::read("source", record)?.known;
        Ok(settings.ordering.map(|ordering| Numbering { ordering, changed_at }))
    }

    /// The numbering of each source that has a keyed event among these messages.
    pub(super) async fn numberings(
        self,
        messages: Vec<&Message>,
    ) -> Result<HashMap<AppId, Option<Numbering>>> {
        let mut numberings = HashMap::new();
        for Message { app_id, event, .. } in messages {
            if app_id.is_source()
                && event.key.is_some()
                && let Entry::Vacant(entry) = numberings.entry(*app_id)
            {
                entry.insert(self.numbering(*app_id).await?);
            }
        }
        Ok(numberings)
    }
}

impl SourceKeysMut<'_> {
    pub(super) async fn note_renumbering(self, source: AppId) -> Result<()> {
        let sql = "UPDATE sources SET renumbered_at = $2 WHERE app_id = $1";
        self.tx.execute(sql, params![source, self.tx.now()]).await
    }

    /// Runs before events claim their numbers. An event that was read under the old settings is
    /// read again. Then any event of an earlier numbering that holds one of their numbers gives it
    /// up.
    pub(crate) async fn follow_renumbering(self, messages: Vec<&mut Message>) -> Result<()> {
        let numberings =
            self.numberings(messages.iter().map(|message| &**message).collect()).await?;
        let mut numbers = BTreeSet::new();
        for Message { app_id, event, .. } in messages {
            let Some(Some(numbering)) = numberings.get(app_id) else { continue };
            let Some(changed_at) = numbering.changed_at else { continue };
            if event.key.is_some() && self.tx.now() < changed_at + IN_FLIGHT {
                numbering.ordering.reread_key_and_sequence(event);
            }
            if let Some((key, sequence)) = event.scoped_key().zip(event.sequence) {
                numbers.insert((*app_id, key, sequence, numbering.first_message()));
            }
        }
        let batch = Batch::of(&numbers)
            .with("app_id", |(app, ..)| app)
            .with("key", |(_, key, ..)| key)
            .with("sequence", |(.., sequence, _)| sequence)
            .with("first_id", |(.., first)| first);
        let sql = "DELETE FROM key_numbers USING batch
                   WHERE key_numbers.app_id == batch.app_id AND key_numbers.key == batch.key
                     AND key_numbers.sequence == batch.sequence
                     AND key_numbers.message_id < batch.first_id";
        self.tx.execute_each(sql, batch).await
    }

    /// Brings a key's state up to date, before its event with this number is judged.
    pub(super) async fn refresh_key(
        self,
        (source, key): &(AppId, ScopedKey),
        state: &mut KeyState,
        numbering: &Numbering,
        sequence: i64,
    ) -> Result<()> {
        let first = numbering.first_message();
        if let Some(changed_at) = numbering.changed_at
            && state.renumbered_at != Some(changed_at)
        {
            let sql = "SELECT id FROM messages WHERE app_id = $1 AND key = $2 AND id < $3 LIMIT 1";
            let was_in_use = state.passed.is_some()
                || self
                    .tx
                    .first::<MessageId>(sql, params![source, key.name, first])
                    .await?
                    .is_some();
            state.renumber(changed_at, was_in_use.then_some(sequence));
        }
        // Version 0.1.0 did not update the state under `fifo`. So if the number before this one was
        // claimed, and no event of the key waits, that event was forwarded and there is no gap.
        if state.opens_gap(&numbering.ordering, sequence) {
            let sql = "SELECT message_id FROM key_numbers
                       WHERE app_id = $1 AND key = $2 AND sequence = $3";
            let previous: Option<MessageId> =
                self.tx.first(sql, params![source, key, sequence - 1]).await?;
            if previous.is_some_and(|id| id >= first) {
                state.skip_to(sequence);
            }
        }
        Ok(())
    }
}
