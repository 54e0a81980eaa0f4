//! What is particular to rows from an outbox, where either database may have been restored.

use std::collections::{BTreeMap, HashSet};

use super::candidate::Candidate;
use crate::error::Result;
use crate::handles::{EventIds, EventIdsMut};
use crate::sql::Batch;
use crate::submission::{Provenance, Verdict};

impl EventIds<'_> {
    /// A mailbox gives an event id twice only if it has forgotten the first: it was restored or
    /// copied, or its records were pruned. If such a row differs from the message that has its id,
    /// it is refused, for a person to judge. So are the later rows of its key.
    pub(super) async fn refuse_reused_ids(self, candidates: &mut [Candidate]) -> Result<()> {
        let repeated = |candidate: &Candidate| match (&candidate.provenance, &candidate.verdict) {
            (Provenance::Relayed { .. }, Some(Verdict::Duplicate { id })) => {
                Some((candidate.message.app_id, *id))
            }
            _ => None,
        };
        let owners: Vec<_> = candidates.iter().filter_map(repeated).collect();
        if owners.is_empty() {
            return Ok(());
        }
        let mut earlier = self.events_by_id(&owners).await?;
        earlier.extend(
            candidates
                .iter()
                .map(|candidate| (candidate.message.id, candidate.message.event.clone())),
        );

        let mut stopped = HashSet::new();
        for candidate in candidates {
            let event = &candidate.message.event;
            let line = event.key.clone().map(|key| (candidate.request, key));
            if let Some((_, owner)) = repeated(candidate)
                && earlier.get(&owner).is_some_and(|earlier| !event.may_repeat(earlier))
            {
                let problem = format!(
                    "its event id belongs to message {owner}, which differs from it, as when the \
                     sender's database is a restored backup or a copy. If it is the same event, skip \
                     the row. If it is a new one, run \
                     `surehook mailbox new-origin --database URL`"
                );
                candidate.verdict = Some(Verdict::Conflict { problem });
                stopped.extend(line);
            } else if candidate.verdict.is_none()
                && line.is_some_and(|line| stopped.contains(&line))
            {
                let problem = "an earlier event of its key was refused".into();
                candidate.verdict = Some(Verdict::Conflict { problem });
            }
        }
        Ok(())
    }
}

impl EventIdsMut<'_> {
    /// After this database is restored, an outbox sends some rows again. Each gets back the message
    /// id that it had before, since receivers may know that id. This runs after event ids are
    /// claimed, because claiming with a new message id is what shows that the row is not stored
    /// already.
    pub(super) async fn restore_message_ids(self, candidates: &mut [Candidate]) -> Result<()> {
        let mut former_ids = BTreeMap::new();
        for Candidate { message, verdict, provenance, .. } in candidates.iter_mut() {
            if let (None, Provenance::Relayed { message_id: Some(former), .. }) =
                (verdict, provenance)
            {
                former_ids.insert(std::mem::replace(&mut message.id, *former), *former);
            }
        }
        // If the row came twice in this commit, its duplicate must name the id that is stored.
        for candidate in candidates {
            if let Some(&id) = candidate.duplicate_of().and_then(|id| former_ids.get(&id)) {
                candidate.verdict = Some(Verdict::Duplicate { id });
            }
        }
        let changes = Vec::from_iter(former_ids);
        let batch =
            Batch::of(&changes).with("id", |(id, _)| id).with("former", |(_, former)| former);
        let sql = "UPDATE event_ids SET message_id = batch.former FROM batch
                   WHERE event_ids.message_id == batch.id";
        self.tx.execute_each(sql, batch).await
    }
}
