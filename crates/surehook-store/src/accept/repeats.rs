//! Requests to a source that have no trusted id, and are known by their [`Fingerprint`].
//!
//! A fingerprint's hashes are kept in `event_ids`, and so are remembered as long as ids are.

use std::collections::{BTreeMap, HashMap};

use surehook_core::source::{Fingerprint, Likeness};
use surehook_types::id::{AppId, MessageId};
use surehook_types::message::Message;
use surehook_types::name::EventId;

use super::candidate::Candidate;
use crate::error::Result;
use crate::handles::{EventIds, EventIdsMut};
use crate::sql::Batch;

/// By a candidate's id: how alike it is to an earlier message, and that message's id.
pub(super) type Likenesses = HashMap<MessageId, (Likeness, MessageId)>;

impl EventIds<'_> {
    /// Compares requests with the records of version 0.1.0, which hashed only the content. A
    /// duplicate takes the record's event id, so that claiming the id turns it away.
    pub(super) async fn compare_with_content_ids(
        self,
        candidates: &mut [Candidate],
    ) -> Result<Likenesses> {
        let wanted: Vec<_> = (candidates.iter())
            .filter_map(|candidate| {
                Some((candidate.message.app_id, candidate.provenance.fingerprint()?.content_id()))
            })
            .collect();
        let batch = Batch::of(&wanted).with("app_id", |(app, _)| app).with("id", |(_, id)| id);
        let sql = "SELECT e.app_id, e.event_id, e.message_id FROM batch, event_ids e
                   WHERE e.app_id == batch.app_id AND e.event_id == batch.id";
        let owners: HashMap<(AppId, EventId), MessageId> =
            self.tx.each(sql, batch).await?.into_iter().collect();
        let ids: Vec<_> = owners.iter().map(|(&(app, _), &id)| (app, id)).collect();
        let stored: HashMap<_, _> = (self.tx.messages().summaries(&ids).await?.into_iter())
            .map(|summary| (summary.message.id, summary.message.event))
            .collect();

        let mut likenesses = Likenesses::new();
        for Candidate { message, provenance, .. } in candidates {
            let Some(fingerprint) = provenance.fingerprint() else { continue };
            let Some(&owner) = owners.get(&(message.app_id, fingerprint.content_id())) else {
                continue;
            };
            let likeness = fingerprint.compare(owner, stored.get(&owner));
            if likeness == Likeness::Duplicate {
                message.event.event_id = Some(fingerprint.content_id());
            }
            likenesses.insert(message.id, (likeness, owner));
        }
        Ok(likenesses)
    }
}

impl EventIdsMut<'_> {
    /// Runs after event ids are claimed. It marks the requests that may be repeats, so that they
    /// are withheld. It also keeps a copy of each duplicate, unless a delivery id proves that it is
    /// one.
    pub(super) async fn settle_repeats(
        self,
        candidates: &mut [Candidate],
        likenesses: &Likenesses,
    ) -> Result<()> {
        // A duplicate's traits are recorded too. A provider's retry has a signed time of its own,
        // and someone could replay that request.
        let mut claims = BTreeMap::new();
        for candidate in candidates.iter() {
            let Candidate { message, provenance, .. } = candidate;
            let owner = candidate.duplicate_of().unwrap_or(message.id);
            for hash in provenance.fingerprint().into_iter().flat_map(Fingerprint::traits) {
                claims.entry((message.app_id, hash.into())).or_insert(owner);
            }
        }
        let owners = self.claim(claims).await?;

        let mut unproven: Vec<(&Message, MessageId)> = Vec::new();
        for candidate in candidates {
            let duplicate_of = candidate.duplicate_of();
            let Candidate { message, provenance, .. } = candidate;
            let Some(fingerprint) = provenance.fingerprint() else { continue };
            let by_content = likenesses.get(&message.id);
            if let Some(original) = duplicate_of {
                let is_by_content = matches!(by_content, Some((Likeness::Duplicate, _)));
                if is_by_content || !fingerprint.has_delivery_id() {
                    unproven.push((message, original));
                }
                continue;
            }
            let original = match by_content {
                Some(&(Likeness::Doubtful, original)) => Some(original),
                _ => (fingerprint.traits().into_iter())
                    .filter_map(|hash| owners.get(&(message.app_id, hash.into())).copied())
                    .find(|&owner| owner != message.id),
            };
            if let Some(original) = original {
                message.event.note_same_body(original);
            }
        }
        self.tx.incidents().keep_duplicates(&unproven).await
    }
}
