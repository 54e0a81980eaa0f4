//! Accepting messages: many requests share one transaction.
//!
//! # Inputs and outputs
//!
//! | call on `Store` | takes | returns |
//! |---|---|---|
//! | `publish` | a [`Publish`]: one request's events, perhaps with an idempotency key | a [`Receipt`] |
//! | `relay` | one application's outbox rows, each key's in order | a [`Receipt`] |
//! | `receive`, `receive_request` | a source's verified events | each one's [`Verdict`] |
//!
//! A call returns once its transaction has committed. `Error::Overloaded` means that nothing was
//! stored. After `Error::Unavailable` the commit may have happened, so a caller tries again with the
//! same event ids or idempotency key. A commit also sends wake-ups to the lanes that got deliveries.
//!
//! # States
//!
//! A request is *queued*, then *taken* into a commit, then *answered*. While it is queued it may be
//! refused as overloaded: when it has waited too long, or the queue is full and its application has
//! the most in it. If a commit fails for a reason that is not transient, each of its requests is
//! tried alone.
//!
//! In the transaction, each event goes one of these ways:
//!
//! ```text
//! event ─┬─> Invalid                  the caller found it so
//!        └─> candidate ─┬─> Duplicate its id or fingerprint is an earlier message's
//!                       ├─> Conflict  its number clashes, or an outbox has reused its id
//!                       └─> Accepted ─┬─> fanned out: its deliveries are in this commit
//!                                     ├─> deferred:   they are written in later steps
//!                                     └─> withheld:   its source does not forward it yet
//! ```
//!
//! # The order of calls
//!
//! Before its request is queued, a publisher [applies its application's filters](crate::filtering),
//! and compresses its payloads.
//!
//! | step | does | in | locks |
//! |---|---|---|---|
//! | 1 | Finds the applications, and claims the idempotency keys. A repeated request stops here. | `routes`, `idempotency` | idempotency keys |
//! | 2 | Claims event ids, and turns duplicates away. | `identity`, `repeats`, `outbox`, `before_origins` | event ids |
//! | 3 | Numbers the rest within their keys. | `numbers` | keys' counters |
//! | 4 | Lets each source withhold events. | `source::gate` | sources' keys |
//! | 5 | Stores the messages, and writes or defers their deliveries. Adds them to the log of an application that has a poller. | `fan_out`, `deferred`, `polling` | pins lanes, then logs |
//! | 6 | Corrects or releases the idempotency keys whose requests did not go as expected. | `idempotency` | |
//!
//! Each step locks its rows in sorted order, so that two nodes' commits wait for each other and do
//! not deadlock.
//!
//! # Invariants
//!
//! A debug build asserts these:
//!
//! - Each request gets one receipt. Unless it is a repeat, that has one verdict for each event.
//! - A message is stored for each new `Accepted` verdict, and for no other.
//! - A published event with a key is stored with a number.
//! - A source's event is `Accepted` or `Duplicate`, since its provider could not correct it.
//! - Step 5 writes at most `fan_out::MAX_DELIVERIES` deliveries.
//!
//! These follow from the order of the steps, and the conformance suite checks them:
//!
//! - An event that is turned away uses up no event id and no number.
//! - The numbers that Surehook gives a key follow the order of the commits.
//! - An endpoint gets every message that is accepted after its creation has committed.
//! - No event reaches a lane before an earlier one of its key.

mod before_origins;
mod candidate;
pub(crate) mod deferred;
pub(crate) mod fan_out;
mod filters;
mod identity;
mod numbers;
mod outbox;
mod payloads;
mod repeats;
pub(crate) mod routes;
pub(crate) mod writer;

use std::collections::HashMap;

use bytes::Bytes;
use surehook_types::Invalid;
use surehook_types::id::AppId;
use surehook_types::message::Event;
use tokio::try_join;

use self::candidate::Candidate;
use self::fan_out::{IfUnreadable, Prepared, Widths};
use crate::compression::compress;
use crate::error::{Error, Result};
use crate::handles::MessagesMut;
use crate::reference::Ref;
use crate::submission::{Publish, Receipt, Submission, Verdict};

impl MessagesMut<'_> {
    /// Accepts an event for each of these applications, outside the shared commit. Returns how many
    /// took it: the others have had its event id, or have been deleted.
    pub(crate) async fn publish_to_each(self, apps: &[AppId], event: &Event) -> Result<usize> {
        let payload = event.payload.as_deref().filter(|_| self.tx.shared().may_compress());
        let compressed = vec![payload.and_then(compress)];
        let submission = |&app| {
            let events = vec![Ok(event.clone())];
            let publish = Publish { app: Ref::Id(app), events, key: None, partial: true };
            Submission { compressed: compressed.clone(), ..Submission::new(publish, Vec::new()) }
        };
        let submissions: Vec<_> = apps.iter().map(submission).collect();
        let (receipts, _) = self.accept(&submissions, IfUnreadable::Defer).await?;
        let took_it = |receipt: &&Receipt| matches!(receipt, Receipt::Judged { verdicts, .. } if verdicts.iter().any(is_accepted));
        Ok(receipts.iter().filter(took_it).count())
    }

    /// Runs the steps for one commit's requests. Also returns what each application's messages cost.
    async fn accept(
        self,
        submissions: &[Submission],
        if_unreadable: IfUnreadable,
    ) -> Result<(Vec<Receipt>, Widths)> {
        let requests: Vec<_> = submissions.iter().map(|submission| &submission.publish).collect();

        // Nearly every request is accepted whole. So its key is claimed with that answer, and is
        // written a second time only if the request goes another way.
        let expected: Vec<_> =
            requests.iter().map(|request| self.expected_verdicts(request)).collect();
        let mut first_with_key = HashMap::new();
        for (index, request) in requests.iter().enumerate() {
            if let Some(key) = request.key {
                first_with_key.entry(key).or_insert(index);
            }
        }
        let claims = first_with_key.iter().map(|(&key, &index)| (key, encode(&expected[index])));
        // Statements that are awaited together share one round trip.
        let (apps, earlier_answers) = try_join!(biased;
            self.tx.routes().resolve_applications(requests.iter().map(|request| &request.app)),
            self.tx.idempotency().claim_many(claims.collect()),
        )?;
        let mut verdicts = expected.clone();
        for (key, answer) in &earlier_answers {
            verdicts[first_with_key[key]] =
                serde_json::from_slice(answer).map_err(Error::internal)?;
        }
        let app_of = |index: usize| apps.get(&requests[index].app).map(|&(id, _)| id);
        let is_repeat = |index: usize| {
            let repeats = |key| first_with_key[&key] != index || earlier_answers.contains_key(&key);
            requests[index].key.is_some_and(repeats)
        };

        let mut candidates = Vec::new();
        for (index, submission) in submissions.iter().enumerate() {
            if let Some(app) = app_of(index)
                && !is_repeat(index)
            {
                candidates.extend(Candidate::of_request(index, app, submission, &expected[index]));
            }
        }
        let counters = self.tx.event_ids().settle(&mut candidates).await?;

        let mut messages = Vec::new();
        let mut prepared = Prepared::default();
        for candidate in candidates {
            candidate.assert_settled();
            let Candidate { message, request, event, verdict, .. } = candidate;
            let accepted = Verdict::Accepted { id: message.id, sequence: message.event.sequence };
            if let Some(known) = submissions[request].results_for(event, &message.event) {
                prepared.filter_results.insert(message.id, known);
            }
            if let Some(Some(payload)) = submissions[request].compressed.get(event) {
                prepared.payloads.insert(message.id, payload.clone());
            }
            messages.extend(verdict.is_none().then_some(message));
            verdicts[request][event] = verdict.unwrap_or(accepted);
        }
        let stored = messages.len();
        self.tx.shared().published_types.note(&messages);
        let inbound = messages.extract_if(.., |message| message.app_id.is_source()).collect();
        messages.extend(self.tx.source_keys().admit(inbound).await?);
        let versions = apps.values().copied().collect();
        let widths = self
            .store_and_fan_out(&counters, messages, &versions, &prepared, if_unreadable)
            .await?;
        for (name, &(app, _)) in &apps {
            if let Ref::Uid(uid) = name {
                self.tx.shared().routes.note_uid(uid, app);
            }
        }

        let mut corrections = Vec::new();
        for (index, request) in requests.iter().enumerate() {
            let Some(key) = request.key else { continue };
            if is_repeat(index) {
                verdicts[index] = verdicts[first_with_key[&key]].clone();
            } else if app_of(index).is_none() || !succeeded(request, &verdicts[index]) {
                self.tx.idempotency().release(key).await?;
            } else if verdicts[index] != expected[index] {
                corrections.push((key, encode(&verdicts[index])));
            }
        }
        self.tx.idempotency().save_answers(&corrections).await?;

        let receipt = |(index, verdicts)| match app_of(index) {
            Some(app) => Receipt::Judged { app, verdicts, repeated: is_repeat(index) },
            None => Receipt::NoApplication,
        };
        let receipts: Vec<_> = verdicts.into_iter().enumerate().map(receipt).collect();
        if cfg!(debug_assertions) {
            assert_receipts(&requests, &receipts, stored);
        }
        Ok((receipts, widths))
    }

    /// The verdicts that a request gets if every valid event is accepted as it is.
    fn expected_verdicts(self, request: &Publish) -> Vec<Verdict> {
        let verdict = |event: &Result<Event, Invalid>| match event {
            Ok(event) => Verdict::Accepted { id: self.tx.new_id(), sequence: event.sequence },
            Err(Invalid { field, problem }) => {
                Verdict::Invalid { field: field.clone(), problem: problem.clone() }
            }
        };
        request.events.iter().map(verdict).collect()
    }
}

fn is_accepted(verdict: &Verdict) -> bool {
    matches!(verdict, Verdict::Accepted { .. })
}

/// Whether a request uses up its idempotency key.
fn succeeded(request: &Publish, verdicts: &[Verdict]) -> bool {
    request.partial || verdicts.iter().all(is_accepted)
}

fn encode(verdicts: &[Verdict]) -> Bytes {
    serde_json::to_vec(verdicts).expect("verdicts are plain data").into()
}

/// Checks the receipts against their requests, and against the number of messages that were stored.
fn assert_receipts(requests: &[&Publish], receipts: &[Receipt], stored: usize) {
    assert_eq!(receipts.len(), requests.len(), "each request gets one receipt");
    let mut accepted = 0;
    for (request, receipt) in requests.iter().zip(receipts) {
        if let Receipt::Judged { verdicts, repeated: false, .. } = receipt {
            assert_eq!(verdicts.len(), request.events.len(), "each event gets one verdict");
            accepted += verdicts.iter().filter(|verdict| is_accepted(verdict)).count();
        }
    }
    assert_eq!(accepted, stored, "a message is stored for each event that is accepted");
}
