//! What is particular to rows from an outbox, where either database may have been restored.

use std::collections::HashSet;

use super::candidate::Candidate;
use crate::error::Result;
use crate::handles::{EventIds, EventIdsMut};
use crate::sql::Batch;
use crate::submission::{Provenance, Verdict};

impl EventIds<'_> {
    /// A mailbox gives no id twice, unless it has forgotten the first: it was restored or copied, or
    /// its records were pruned. A row that differs from the message with its id is then refused,
    /// for a person to judge, and so are the later rows of its key.
    pub(super) async fn refuse_reused_ids(self, candidates: &mut [Candidate]) -> Result<()> {
        let repeated = |it: &Candidate| match (&it.provenance, &it.verdict) {
            (Provenance::Relayed { .. }, Some(Verdict::Duplicate { id })) => {
                Some((it.message.app_id, *id))
            }
            _ => None,
        };
        let owners: Vec<_> = candidates.iter().filter_map(repeated).collect();
        if owners.is_empty() {
            return Ok(());
        }
        let mut earlier = self.events_by_id(&owners).await?;
        earlier.extend(candidates.iter().map(|it| (it.message.id, it.message.event.clone())));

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
                     the row. If it is a new one, run `surehook mailbox new-origin`"
                );
                candidate.verdict = Some(Verdict::Conflict { problem });
                stopped.extend(line);
            } else if candidate.verdict.is_none() && line.is_some_and(|it| stopped.contains(&it)) {
                let problem = "an earlier event of its key was refused".into();
                candidate.verdict = Some(Verdict::Conflict { problem });
            }
        }
        Ok(())
    }
}

impl EventIdsMut<'_> {
    /// A row that comes again after a restore gets the id under which it may have been delivered.
    /// It has claimed its event id under a new one, which showed that it is not here already.
    pub(super) async fn restore_message_ids(self, candidates: &mut [Candidate]) -> Result<()> {
        let mut changes = Vec::new();
        for Candidate { message, verdict, provenance, .. } in candidates {
            if let (None, Provenance::Relayed { message_id: Some(former), .. }) =
                (verdict, provenance)
            {
                changes.push((std::mem::replace(&mut message.id, *former), *former));
            }
        }
        let batch =
            Batch::of(&changes).with("id", |(id, _)| id).with("former", |(_, former)| former);
        let sql = "UPDATE event_ids SET message_id = batch.former FROM batch
                   WHERE event_ids.message_id == batch.id";
        self.tx.execute_each(sql, batch).await
    }
}
