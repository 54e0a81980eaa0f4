//! What makes an event unique: its origin and its event id.
//!
//! Rows are taken in sorted order, so that two nodes' transactions cannot deadlock.

use std::collections::{BTreeMap, HashMap};

use surehook_types::id::{AppId, MessageId};
use surehook_types::message::{Event, Problem, ProblemReason};
use surehook_types::origin::ScopedId;

use super::candidate::Candidate;
use super::numbers::LockedCounters;
use crate::error::Result;
use crate::handles::{EventIds, EventIdsMut};
use crate::sql::Batch;
use crate::submission::Verdict;

impl EventIds<'_> {
    /// Those of these messages' events that still exist.
    pub(super) async fn events_by_id(
        self,
        ids: &[(AppId, MessageId)],
    ) -> Result<HashMap<MessageId, Event>> {
        Ok(self
            .tx
            .messages()
            .by_ids(ids)
            .await?
            .into_iter()
            .map(|message| (message.id, message.event))
            .collect())
    }
}

impl EventIdsMut<'_> {
    /// Turns the duplicates away, and then numbers the rest, so that a duplicate uses up no number.
    pub(super) async fn settle(self, candidates: &mut [Candidate]) -> Result<LockedCounters> {
        let likenesses = self.compare_with_content_ids(candidates).await?;
        self.find_repeats_without_origin(candidates).await?;
        self.mark_duplicates(candidates).await?;
        self.settle_repeats(candidates, &likenesses).await?;
        self.refuse_reused_ids(candidates).await?;

        self.tx.key_numbers().continue_keys_without_origin(candidates).await?;
        let remaining = candidates.iter_mut().filter(|candidate| !candidate.is_turned_away());
        let remaining = remaining.map(|candidate| &mut candidate.message).collect();
        self.tx.source_keys().follow_renumbering(remaining).await?;
        let counters = self.tx.key_numbers().assign(candidates).await?;
        keep_inbound_conflicts(candidates);
        self.release_ids_of_conflicts(candidates).await?;

        self.restore_message_ids(candidates).await?;
        self.record_rows_without_origin(candidates).await?;
        Ok(counters)
    }

    /// An event in conflict is not stored, so it gives its event id back. Its duplicates in this
    /// commit then have no original, and get the same conflict.
    async fn release_ids_of_conflicts(self, candidates: &mut [Candidate]) -> Result<()> {
        let conflicts: HashMap<_, _> = (candidates.iter())
            .filter(|candidate| matches!(candidate.verdict, Some(Verdict::Conflict { .. })))
            .map(|candidate| (candidate.message.id, candidate.verdict.clone()))
            .collect();
        for candidate in candidates {
            if let Some(conflict) = candidate.duplicate_of().and_then(|id| conflicts.get(&id)) {
                candidate.verdict.clone_from(conflict);
            }
        }
        let sql = "DELETE FROM event_ids USING batch WHERE event_ids.message_id == batch.id";
        self.tx.execute_each(sql, Batch::of(conflicts.keys()).with("id", |id| id)).await
    }

    async fn mark_duplicates(self, candidates: &mut [Candidate]) -> Result<()> {
        let mut claims: BTreeMap<(AppId, ScopedId), MessageId> = BTreeMap::new();
        for Candidate { message, .. } in candidates.iter() {
            if let Some(event_id) = message.event.scoped_id() {
                claims.entry((message.app_id, event_id)).or_insert(message.id);
            }
        }
        let owners = self.claim(claims).await?;

        for Candidate { message, verdict, .. } in candidates {
            let event_id = message.event.scoped_id();
            let owner = event_id.and_then(|event_id| owners.get(&(message.app_id, event_id)));
            *verdict = owner.filter(|&&id| id != message.id).map(|&id| Verdict::Duplicate { id });
        }
        Ok(())
    }

    /// Records each id that is new, and returns the message that each id belongs to.
    pub(super) async fn claim(
        self,
        claims: BTreeMap<(AppId, ScopedId), MessageId>,
    ) -> Result<HashMap<(AppId, ScopedId), MessageId>> {
        let rows: Vec<_> = claims.iter().collect();
        let batch = Batch::of(&rows)
            .with("app_id", |((app, _), _)| app)
            .with("event_id", |((_, event_id), _)| event_id)
            .with("message_id", |(_, id)| id)
            .with("origin_known", |_| true);
        // The update changes nothing. It makes the statement return, and lock, the earlier row.
        let clauses =
            "ON CONFLICT (app_id, event_id) DO UPDATE SET message_id = event_ids.message_id
                       RETURNING app_id, event_id, message_id";
        Ok(self.tx.insert_with("event_ids", batch, clauses).await?.into_iter().collect())
    }
}

/// A provider cannot correct its request, so a source keeps an event whose number is taken. The
/// event loses the number, and gets a note of the problem.
fn keep_inbound_conflicts(candidates: &mut [Candidate]) {
    for Candidate { message, verdict, .. } in candidates {
        if let Some(Verdict::Conflict { problem }) = &*verdict
            && message.app_id.is_source()
        {
            message.event.note_problem(Problem::new(ProblemReason::SequenceTaken, problem));
            message.event.sequence = None;
            *verdict = None;
        }
    }
}
