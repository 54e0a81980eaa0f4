//! An event on its way through an accepting transaction.

use surehook_types::id::{AppId, MessageId};
use surehook_types::message::Message;

use crate::submission::{Provenance, Submission, Verdict};

/// A message that will be stored, unless a step turns it away.
pub(super) struct Candidate {
    pub message: Message,
    /// The number of its request in the commit, and its own number in that request.
    pub request: usize,
    pub event: usize,
    /// Set if it has been turned away: [`Verdict::Duplicate`] or [`Verdict::Conflict`].
    pub verdict: Option<Verdict>,
    pub provenance: Provenance,
}

impl Candidate {
    /// One for each valid event of a request. `expected` has the ids that they are to get.
    pub fn of_request(
        request: usize,
        app_id: AppId,
        submission: &Submission,
        expected: &[Verdict],
    ) -> impl Iterator<Item = Self> {
        let events = submission.publish.events.iter().zip(expected).enumerate();
        events.filter_map(move |(index, pair)| {
            let (Ok(event), &Verdict::Accepted { id, .. }) = pair else { return None };
            let message = Message { id, app_id, event: event.clone() };
            let provenance = submission.provenances.get(index).cloned().unwrap_or_default();
            Some(Self { message, request, event: index, verdict: None, provenance })
        })
    }

    pub fn is_turned_away(&self) -> bool {
        self.verdict.is_some()
    }

    /// The earlier message, if this one was turned away as its duplicate.
    pub fn duplicate_of(&self) -> Option<MessageId> {
        if let Some(Verdict::Duplicate { id }) = self.verdict { Some(id) } else { None }
    }

    /// In a debug build, checks what must hold once ids and numbers are settled.
    pub fn assert_settled(&self) {
        let Message { app_id, event, .. } = &self.message;
        match &self.verdict {
            None => debug_assert!(
                app_id.is_source() || event.key.is_none() || event.sequence.is_some(),
                "a published event with a key has a number"
            ),
            Some(Verdict::Duplicate { id }) => {
                debug_assert_ne!(*id, self.message.id, "no event is its own duplicate");
            }
            Some(verdict) => debug_assert!(
                matches!(verdict, Verdict::Conflict { .. }) && !app_id.is_source(),
                "only a publisher's event is turned away for anything but being a duplicate"
            ),
        }
    }
}
