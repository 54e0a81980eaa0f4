//! What makes an event unique: its event id, and its number within its key.
//!
//! Rows are taken in sorted order, so that two nodes' transactions cannot deadlock.

use std::collections::{BTreeMap, HashMap, HashSet};

use surehook_core::id::{AppId, MessageId};
use surehook_core::message::{Problem, ProblemReason};
use surehook_core::name::{EventId, Key};

use super::{Candidate, Verdict};
use crate::sql::Batch;
use crate::{Result, Tx};

struct Counter {
    by_publisher: bool,
    highest: i64,
}

impl Tx {
    /// Refuses the duplicates, and then numbers the rest, so that a duplicate uses up no number.
    pub(super) async fn settle_identities(&self, candidates: &mut [Candidate]) -> Result<()> {
        let likenesses = self.compare_with_content_ids(candidates).await?;
        self.claim_event_ids(candidates).await?;
        self.settle_repeats(candidates, &likenesses).await?;
        let unrefused = candidates.iter_mut().filter(|candidate| candidate.refusal.is_none());
        self.follow_renumbering(unrefused.map(|it| &mut it.message).collect()).await?;
        self.number(candidates).await?;

        // A provider cannot correct its request, so a source keeps the event, without its number.
        for Candidate { message, refusal, .. } in candidates.iter_mut() {
            if let (true, Some(Verdict::Conflict { problem })) =
                (message.app_id.is_source(), &refusal)
            {
                message.event.note_problem(Problem::new(ProblemReason::SequenceTaken, problem));
                (message.event.sequence, *refusal) = (None, None);
            }
        }

        // An event that was refused over its number gives its id back, and has no duplicates.
        let clashed = |c: &&Candidate| matches!(c.refusal, Some(Verdict::Conflict { .. }));
        let refusals: HashMap<_, _> =
            candidates.iter().filter(clashed).map(|c| (c.message.id, c.refusal.clone())).collect();
        let sql = "DELETE FROM event_ids USING batch WHERE event_ids.message_id == batch.id";
        self.execute_each(sql, Batch::of(refusals.keys()).with("id", |id| id)).await?;
        for candidate in candidates {
            if let Some(Verdict::Duplicate { id }) = &candidate.refusal
                && let Some(refusal) = refusals.get(id)
            {
                candidate.refusal.clone_from(refusal);
            }
        }
        Ok(())
    }

    async fn claim_event_ids(&self, candidates: &mut [Candidate]) -> Result<()> {
        let mut claims: BTreeMap<(AppId, EventId), MessageId> = BTreeMap::new();
        for Candidate { message, .. } in candidates.iter() {
            if let Some(event_id) = &message.event.event_id {
                claims.entry((message.app_id, event_id.clone())).or_insert(message.id);
            }
        }
        let owners = self.claim_ids(claims).await?;

        for Candidate { message, refusal, .. } in candidates {
            let event_id = message.event.event_id.clone();
            let owner = event_id.and_then(|event_id| owners.get(&(message.app_id, event_id)));
            *refusal = owner.filter(|&&id| id != message.id).map(|&id| Verdict::Duplicate { id });
        }
        Ok(())
    }

    /// Records each id that is new, and gives the message that each id belongs to.
    pub(super) async fn claim_ids(
        &self,
        claims: BTreeMap<(AppId, EventId), MessageId>,
    ) -> Result<HashMap<(AppId, EventId), MessageId>> {
        let rows: Vec<_> = claims.iter().collect();
        let batch = Batch::of(&rows)
            .with("app_id", |((app, _), _)| app)
            .with("event_id", |((_, event_id), _)| event_id)
            .with("message_id", |(_, id)| id);
        // The update changes nothing. It makes the statement return, and lock, the earlier row.
        let clauses =
            "ON CONFLICT (app_id, event_id) DO UPDATE SET message_id = event_ids.message_id
                       RETURNING app_id, event_id, message_id";
        Ok(self.insert_with("event_ids", batch, clauses).await?.into_iter().collect())
    }

    async fn number(&self, candidates: &mut [Candidate]) -> Result<()> {
        let mut keyed: Vec<_> = (candidates.iter_mut())
            .filter(|candidate| candidate.refusal.is_none())
            .filter_map(|c| Some(((c.message.app_id, c.message.event.key.clone()?), c)))
            .collect();
        let mut counters = self.lock_counters(&keyed).await?;

        let conflict = |problem: &str| Some(Verdict::Conflict { problem: problem.to_owned() });
        let mut given = Vec::new();
        for (key, Candidate { message, refusal, .. }) in &mut keyed {
            let Some(counter) = counters.get_mut(key) else { continue };
            // A source's settings decide who numbers its keys, and they can change.
            let is_source = message.app_id.is_source();
            let by_publisher =
                if is_source { message.event.sequence.is_some() } else { counter.by_publisher };
            match (message.event.sequence, by_publisher) {
                (Some(sequence), true) => {
                    counter.highest = counter.highest.max(sequence);
                    given.push((key.clone(), sequence, message.id));
                }
                (None, false) => {
                    counter.highest = counter.highest.saturating_add(1);
                    message.event.sequence = Some(counter.highest);
                }
                (Some(_), false) => {
                    *refusal = conflict("Surehook numbers this key; give no sequence")
                }
                (None, true) => {
                    *refusal = conflict("its publisher numbers this key; give a sequence")
                }
            }
        }

        let batch = Batch::of(&given)
            .with("app_id", |((app, _), _, _)| app)
            .with("key", |((_, key), _, _)| key)
            .with("sequence", |(_, sequence, _)| sequence)
            .with("message_id", |(_, _, id)| id);
        let clauses = "ON CONFLICT DO NOTHING RETURNING batch.message_id";
        let mut repeated: HashSet<_> = given.iter().map(|(_, _, id)| *id).collect();
        for id in self.insert_with::<MessageId>("key_numbers", batch, clauses).await? {
            repeated.remove(&id);
        }
        for (_, candidate) in keyed.iter_mut().filter(|(_, c)| repeated.contains(&c.message.id)) {
            candidate.refusal = conflict("another event of this key has this sequence number");
        }

        let counted: Vec<_> = (counters.iter())
            .filter(|((app, _), counter)| app.is_source() || !counter.by_publisher)
            .collect();
        let batch = Batch::of(&counted)
            .with("app_id", |((app, _), _)| app)
            .with("key", |((_, key), _)| key)
            .with("highest", |(_, counter)| counter.highest);
        let sql = "UPDATE key_counters SET highest = batch.highest FROM batch
                   WHERE key_counters.app_id == batch.app_id AND key_counters.key == batch.key";
        self.execute_each(sql, batch).await
    }

    /// A key's first event decides who numbers it. The lock makes numbers follow commit order.
    async fn lock_counters(
        &self,
        keyed: &[((AppId, Key), &mut Candidate)],
    ) -> Result<HashMap<(AppId, Key), Counter>> {
        let mut keys = BTreeMap::new();
        for (key, candidate) in keyed {
            keys.entry(key).or_insert(candidate.message.event.sequence.is_some());
        }
        let keys: Vec<_> = keys.into_iter().collect();
        let batch = Batch::of(&keys)
            .with("app_id", |((app, _), _)| app)
            .with("key", |((_, key), _)| key)
            .with("by_publisher", |(_, by_publisher)| by_publisher)
            .with("highest", |_| 0_i64);
        let clauses = "ON CONFLICT (app_id, key) DO UPDATE SET highest = key_counters.highest
                       RETURNING app_id, key, by_publisher, highest";
        let rows = self.insert_with("key_counters", batch, clauses).await?;
        let counter = |(key, by_publisher, highest)| (key, Counter { by_publisher, highest });
        Ok(rows.into_iter().map(counter).collect())
    }
}
