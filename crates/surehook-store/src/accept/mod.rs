//! Accepting messages: many publishers' in one transaction.

mod before_origins;
mod deferred;
mod fan_out;
mod identity;
mod numbers;
mod outbox;
mod repeats;
mod routes;
mod writer;

use std::collections::HashMap;

use bytes::Bytes;
pub(crate) use deferred::STEP_DELIVERIES;
use fan_out::Widths;
pub use outbox::Relayed;
pub(crate) use routes::{RouteCache, recipients};
use serde::{Deserialize, Serialize};
use surehook_core::source::Fingerprint;
use surehook_types::Invalid;
use surehook_types::id::{AppId, MessageId};
use surehook_types::message::{Event, Message};
use tokio::try_join;
pub(crate) use writer::Writer;

use crate::handles::MessagesMut;
use crate::{Error, IdempotencyKey, Ref, Result};

/// One request's events.
#[derive(Clone, Debug)]
pub struct Publish {
    pub app: Ref<AppId>,
    /// Those that the caller has refused already are here too, so that a repeat gets every verdict.
    pub events: Vec<Result<Event, Invalid>>,
    pub key: Option<IdempotencyKey>,
    /// Whether the request succeeds, and so uses up its key, even if events are turned away.
    pub partial: bool,
}

/// A request as the writer takes it.
pub(crate) struct Submission {
    pub publish: Publish,
    /// For each event in turn. Those past its end are [`Kind::Plain`].
    pub kinds: Vec<Kind>,
}

/// What else is known of an event, by the way in which it came.
#[derive(Clone, Default)]
pub(crate) enum Kind {
    #[default]
    Plain,
    /// A request to a source, which has no id that can be trusted.
    Fingerprinted(Box<Fingerprint>),
    /// An outbox row. See [`Relayed`].
    Relayed { message_id: Option<MessageId>, predates_origins: bool },
}

impl Kind {
    fn fingerprint(&self) -> Option<&Fingerprint> {
        if let Self::Fingerprinted(fingerprint) = self { Some(fingerprint) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Receipt {
    /// A verdict for each event. `repeated` verdicts are those of an earlier request with this key.
    Judged {
        app: AppId,
        verdicts: Vec<Verdict>,
        repeated: bool,
    },
    NoApplication,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Accepted {
        id: MessageId,
        #[serde(skip_serializing_if = "Option::is_none")]
        sequence: Option<i64>,
    },
    /// The event id belongs to this earlier message.
    Duplicate {
        id: MessageId,
    },
    /// It clashes with how its key was numbered before.
    Conflict {
        problem: String,
    },
    Invalid {
        field: String,
        problem: String,
    },
}

/// A message that will be stored, unless its verdict changes.
struct Candidate {
    message: Message,
    /// Which request and which of its events.
    position: (usize, usize),
    refusal: Option<Verdict>,
    kind: Kind,
}

impl MessagesMut<'_> {
    pub(crate) async fn accept(self, submissions: &[Submission]) -> Result<(Vec<Receipt>, Widths)> {
        let requests: Vec<_> = submissions.iter().map(|it| &it.publish).collect();
        // Nearly every request gets what it hoped for, so its key is written once, with that answer.
        let hoped: Vec<_> =
            requests.iter().map(|request| self.expected_verdicts(request)).collect();
        let mut owners = HashMap::new();
        for (index, request) in requests.iter().enumerate() {
            if let Some(key) = request.key {
                owners.entry(key).or_insert(index);
            }
        }
        let hopes = owners.iter().map(|(&key, &index)| (key, encode(&hoped[index])));
        // Statements that are awaited together share one round trip.
        let (apps, earlier) = try_join!(biased;
            self.tx.routes().resolve_applications(requests.iter().map(|request| &request.app)),
            self.tx.idempotency().claim_many(hopes.collect()),
        )?;
        let mut verdicts = hoped.clone();
        for (key, answer) in &earlier {
            verdicts[owners[key]] = serde_json::from_slice(answer).map_err(Error::internal)?;
        }
        let app = |index: usize| apps.get(&requests[index].app).map(|&(id, _)| id);
        let is_first = |index: usize| {
            requests[index]
                .key
                .is_none_or(|key| owners[&key] == index && !earlier.contains_key(&key))
        };

        let firsts = (0..requests.len()).filter(|&index| is_first(index));
        let mut candidates: Vec<_> = firsts
            .filter_map(|index| {
                Some(candidates(index, app(index)?, &submissions[index], &hoped[index]))
            })
            .flatten()
            .collect();
        self.tx.event_ids().settle(&mut candidates).await?;

        let mut messages = Vec::new();
        for Candidate { message, position: (request, event), refusal, .. } in candidates {
            let accepted = Verdict::Accepted { id: message.id, sequence: message.event.sequence };
            messages.extend(refusal.is_none().then_some(message));
            verdicts[request][event] = refusal.unwrap_or(accepted);
        }
        let inbound = messages.extract_if(.., |message| message.app_id.is_source()).collect();
        messages.extend(self.tx.source_keys().admit(inbound).await?);
        let widths = self.store_and_fan_out(messages, &apps.values().copied().collect()).await?;

        let mut corrections = Vec::new();
        for (index, request) in requests.iter().enumerate() {
            let Some(key) = request.key else { continue };
            if !is_first(index) {
                verdicts[index] = verdicts[owners[&key]].clone();
            } else if app(index).is_none() || !succeeded(request, &verdicts[index]) {
                self.tx.idempotency().release(key).await?;
            } else if verdicts[index] != hoped[index] {
                corrections.push((key, encode(&verdicts[index])));
            }
        }
        self.tx.idempotency().save_answers(&corrections).await?;
        let receipt = |(index, verdicts)| match app(index) {
            Some(app) => Receipt::Judged { app, verdicts, repeated: !is_first(index) },
            None => Receipt::NoApplication,
        };
        Ok((verdicts.into_iter().enumerate().map(receipt).collect(), widths))
    }

    /// The verdicts if every valid event is accepted as it is.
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

fn candidates(
    index: usize,
    app_id: AppId,
    submission: &Submission,
    hoped: &[Verdict],
) -> impl Iterator<Item = Candidate> {
    submission.publish.events.iter().zip(hoped).enumerate().filter_map(move |(place, pair)| {
        let (Ok(event), &Verdict::Accepted { id, .. }) = pair else { return None };
        let message = Message { id, app_id, event: event.clone() };
        let kind = submission.kinds.get(place).cloned().unwrap_or_default();
        Some(Candidate { message, position: (index, place), refusal: None, kind })
    })
}

fn succeeded(request: &Publish, verdicts: &[Verdict]) -> bool {
    request.partial || verdicts.iter().all(|verdict| matches!(verdict, Verdict::Accepted { .. }))
}

fn encode(verdicts: &[Verdict]) -> Bytes {
    serde_json::to_vec(verdicts).expect("verdicts are plain data").into()
}
