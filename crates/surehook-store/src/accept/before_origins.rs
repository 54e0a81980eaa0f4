//! Ids and keys that version 0.1.0 stored, with no origin. Each may be of any origin.

use std::collections::{BTreeMap, HashMap};

use surehook_types::id::{AppId, MessageId};
use surehook_types::message::Message;
use surehook_types::name::{EventId, EventOrigin, Key};
use surehook_types::origin::ScopedKey;

use super::candidate::Candidate;
use crate::error::Result;
use crate::handles::{EventIds, EventIdsMut, KeyNumbers, KeyNumbersMut};
use crate::sql::{Batch, params};
use crate::submission::Provenance;

impl EventIds<'_> {
    /// An id with no origin makes a duplicate of an event from any origin, unless the stored
    /// message shows that the two differ. Such a duplicate drops its origin here, so that claiming
    /// its id turns it away.
    pub(super) async fn find_repeats_without_origin(
        self,
        candidates: &mut [Candidate],
    ) -> Result<()> {
        let with_origin = |candidate: &Candidate| {
            let Message { app_id, event, .. } = &candidate.message;
            event.origin().and(Some((*app_id, event.event_id.clone()?)))
        };
        let wanted: Vec<_> = candidates.iter().filter_map(with_origin).collect();
        let batch = Batch::of(&wanted).with("app_id", |(app, _)| app).with("id", |(_, id)| id);
        let sql = "SELECT e.app_id, e.event_id, e.message_id FROM batch, event_ids e
                   WHERE e.app_id == batch.app_id AND e.event_id == batch.id AND NOT e.origin_known";
        let owners: HashMap<(AppId, EventId), MessageId> =
            self.tx.each(sql, batch).await?.into_iter().collect();
        let ids: Vec<_> = owners.iter().map(|(&(app, _), &id)| (app, id)).collect();
        let stored = self.events_by_id(&ids).await?;

        for candidate in candidates {
            let Some(owner) = with_origin(candidate).and_then(|id| owners.get(&id)) else {
                continue;
            };
            let event = &mut candidate.message.event;
            if stored.get(owner).is_none_or(|earlier| event.may_repeat(earlier)) {
                event.set_origin(None);
            }
        }
        Ok(())
    }
}

impl KeyNumbers<'_> {
    /// Whether this number continues the key that has no origin. An origin that starts from 1 is
    /// taken for another sender, unless the old key is still missing that number.
    async fn continues_old_key(self, app: AppId, key: &ScopedKey, sequence: i64) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM key_counters WHERE app_id = $1 AND key = $2),
                          EXISTS (SELECT 1 FROM key_numbers WHERE app_id = $1 AND key = $3),
                          EXISTS (SELECT 1 FROM key_numbers
                                  WHERE app_id = $1 AND key = $3 AND sequence = $4)";
        let (has_own_key, has_numbers, is_taken): (bool, bool, bool) =
            self.tx.first(sql, params![app, key, key.name, sequence]).await?.unwrap_or_default();
        Ok(!has_own_key && (sequence > 1 || (has_numbers && !is_taken)))
    }
}

impl EventIdsMut<'_> {
    /// A row from before its mailbox had an id is also recorded with no origin. If that mailbox is
    /// restored and upgraded again, it gets another id, and sends the row again from that new
    /// origin.
    pub(super) async fn record_rows_without_origin(self, candidates: &[Candidate]) -> Result<()> {
        let rows: BTreeMap<_, _> = (candidates.iter())
            .filter(|candidate| {
                matches!(candidate.provenance, Provenance::Relayed { predates_origins: true, .. })
            })
            .filter(|candidate| candidate.verdict.is_none())
            .filter_map(|Candidate { message, .. }| {
                Some(((message.app_id, message.event.event_id.as_ref()?), message.id))
            })
            .collect();
        let rows: Vec<_> = rows.into_iter().collect();
        let batch = Batch::of(&rows)
            .with("app_id", |((app, _), _)| app)
            .with("event_id", |((_, event_id), _)| event_id)
            .with("message_id", |(_, id)| id);
        self.tx.upsert("event_ids", batch, "ON CONFLICT DO NOTHING").await
    }
}

impl KeyNumbersMut<'_> {
    /// A source's key with no origin is taken over, with its gaps and its waiting events, by the
    /// first origin that continues its numbers. A mailbox needs no such guess, since it marks its
    /// old keys.
    pub(super) async fn continue_keys_without_origin(
        self,
        candidates: &mut [Candidate],
    ) -> Result<()> {
        let scoped = |candidate: &Candidate| {
            let Message { app_id, event, .. } = &candidate.message;
            let key = event.scoped_key().filter(|key| key.origin.is_some())?;
            (app_id.is_source() && candidate.verdict.is_none()).then_some((
                *app_id,
                key,
                event.sequence?,
            ))
        };
        let wanted: Vec<_> = candidates.iter().filter_map(scoped).collect();
        let batch =
            Batch::of(&wanted).with("app_id", |(app, ..)| app).with("key", |(_, key, _)| &key.name);
        let sql = "SELECT c.app_id, c.key, c.continued_by FROM batch, key_counters c
                   WHERE c.app_id == batch.app_id AND c.key == batch.key AND NOT c.origin_known";
        let mut continued: HashMap<(AppId, Key), Option<EventOrigin>> =
            self.tx.each(sql, batch).await?.into_iter().collect();

        for candidate in candidates {
            let Some((app, key, sequence)) = scoped(candidate) else { continue };
            let Some(continued_by) = continued.get_mut(&(app, key.name.clone())) else { continue };
            if continued_by.is_none() && self.continues_old_key(app, &key, sequence).await? {
                let sql = "UPDATE key_counters SET continued_by = coalesce(continued_by, $3)
                           WHERE app_id = $1 AND key = $2 RETURNING continued_by";
                *continued_by = self.tx.first(sql, params![app, key.name, key.origin]).await?;
            }
            if *continued_by == key.origin {
                candidate.message.event.set_key_origin(None);
            }
        }
        Ok(())
    }
}
