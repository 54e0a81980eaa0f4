//! One attempt: sends a message by its endpoint's way, and notes what came back.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE, RETRY_AFTER, USER_AGENT};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use surehook_core::dispatch::lane::AttemptRequest;
use surehook_core::egress::address::AddressPolicy;
use surehook_core::egress::reply;
use surehook_core::model::delivery::Attempt;
use surehook_core::model::endpoint::{Destination, Endpoint, Format, Link, Target};
use surehook_types::answer::{self, Answer, Fault};
use surehook_types::envelope;
use surehook_types::envelope::Envelope;
use surehook_types::id::{AppId, AttemptId, Id};
use surehook_types::message::Message;
use surehook_types::signing::Signed;
use surehook_types::time::Timestamp;
use tokio::time::timeout;

use super::payloads::Payload;
use crate::bridge::{Connections, Handover};
use crate::egress::{Egress, Failure, Outgoing};

const AGENT: &str = concat!("Surehook/", env!("CARGO_PKG_VERSION"));

const STANDARD_NAMES: [&str; 3] = ["webhook-id", "webhook-timestamp", "webhook-signature"];
const SVIX_NAMES: [&str; 3] = ["svix-id", "svix-timestamp", "svix-signature"];

/// Where endpoints may be.
pub struct Policies {
    pub customers: AddressPolicy,
    /// Also has the ranges of `--forward-cidr`.
    pub operator: AddressPolicy,
}

impl Policies {
    pub fn of(&self, app: AppId) -> &AddressPolicy {
        if app.is_operators() { &self.operator } else { &self.customers }
    }
}

pub struct Sender {
    pub egress: Egress,
    pub policies: Arc<Policies>,
    pub connections: Arc<Connections>,
    pub svix_headers: bool,
}

/// What an attempt sends. Making it takes time in proportion to the payload's size, and no I/O.
pub(super) enum Prepared {
    Web(SignedBody),
    Link(Box<Envelope>),
}

pub(super) struct SignedBody {
    body: Bytes,
    message_id: String,
    timestamp: String,
    signatures: Vec<String>,
}

impl Prepared {
    /// `now` is the database's time.
    pub fn new(endpoint: &Endpoint, payload: &Payload, now: Timestamp) -> Self {
        let message = &payload.message;
        let body = match (&endpoint.settings.url, endpoint.settings.format) {
            (Destination::Link(_), _) => return Self::Link(Box::new(Envelope::of(message))),
            (_, Format::Raw) => message.event.payload.clone().unwrap_or_default(),
            (_, Format::CloudEvents) => payload.envelope(),
        };
        let message_id = message.id.to_string();
        let timestamp = Timestamp::from(SystemTime::now()).seconds().to_string();
        let signed = Signed { message_id: &message_id, timestamp: &timestamp, body: &body };
        let secrets = endpoint.credentials.live_secrets(now);
        let signatures = secrets.map(|secret| secret.sign(endpoint.id, &signed)).collect();
        Self::Web(SignedBody { body, message_id, timestamp, signatures })
    }
}

/// An answer, and what came with it.
struct Response {
    answer: Answer,
    text: Vec<u8>,
    /// These are credentials too, for as long as their timestamp is accepted.
    signatures: Vec<String>,
}

impl Response {
    fn status(code: u16, retry_after: Option<Duration>, text: impl Into<Vec<u8>>) -> Self {
        Self {
            answer: Answer::Status { code, retry_after },
            text: text.into(),
            signatures: Vec::new(),
        }
    }
}

impl From<Failure> for Response {
    fn from(Failure { fault, detail }: Failure) -> Self {
        Self { answer: Answer::Fault(fault), text: detail.into(), signatures: Vec::new() }
    }
}

impl Sender {
    /// `now` is the database's time.
    pub(super) async fn deliver(
        &self,
        request: &AttemptRequest,
        message: &Message,
        prepared: Prepared,
        now: Timestamp,
    ) -> (Answer, Attempt) {
        let (endpoint, settings) = (&request.endpoint, &request.endpoint.settings);
        let (id, started) = (AttemptId::new(now, rand::random()), Instant::now());
        let Response { answer, text, signatures } = match (&settings.url, prepared) {
            (Destination::Web(target), Prepared::Web(signed)) => {
                self.post(target, request, message, signed, id).await
            }
            (Destination::Link(link), Prepared::Link(envelope)) => {
                Box::pin(self.hand_over(link, &envelope, settings.timeout_seconds.duration())).await
            }
            _ => unreachable!("it was prepared for this endpoint"),
        };
        let confidential = || {
            [
                endpoint.credentials.confidential(now),
                signatures,
                surehook_core::source::query_secrets(&message.event),
            ]
            .concat()
        };
        let attempt = Attempt {
            id,
            url: settings.url.shown().to_owned(),
            duration: started.elapsed(),
            outcome: match answer {
                Answer::Status { code, .. } => Ok(code),
                Answer::Fault(fault) => Err(fault),
            },
            response: match text.is_empty() {
                true => String::new(),
                false => reply::excerpt(&text, &confidential()),
            },
            manual: request.delivery.resends > 0,
        };
        (answer, attempt)
    }

    /// The history has one shape, so an inbox and an exchange answer in HTTP's terms.
    async fn hand_over(&self, link: &Link, envelope: &Envelope, limit: Duration) -> Response {
        match timeout(limit, self.connections.send(link, envelope)).await {
            Ok(Ok(Handover::Taken)) => Response::status(200, None, ""),
            Ok(Ok(Handover::Duplicate)) => Response::status(200, None, "the inbox has it already"),
            Ok(Ok(Handover::Refused(cause))) => Response::status(422, None, cause),
            Ok(Err(failure)) => failure.into(),
            Err(_) => Failure::timeout(limit).into(),
        }
    }

    async fn post(
        &self,
        target: &Target,
        request: &AttemptRequest,
        message: &Message,
        SignedBody { body, message_id, timestamp, signatures }: SignedBody,
        id: AttemptId,
    ) -> Response {
        let (endpoint, settings) = (&request.endpoint, &request.endpoint.settings);
        let (now, started) = (id.time(), Instant::now());
        let content_type = match settings.format {
            Format::Raw => message.event.content_type(),
            Format::CloudEvents => envelope::CONTENT_TYPE,
        };
        let proof = [&message_id, &timestamp, &signatures.join(" ")];
        let headers = || self.headers(endpoint, message, content_type, id, proof);

        let outgoing = Outgoing {
            method: Method::POST,
            target,
            headers: &headers,
            body,
            timeout: settings.timeout_seconds.duration(),
            max_reply_bytes: reply::READ_BYTES,
        };
        let response = match self.egress.send(self.policies.of(endpoint.app_id), outgoing).await {
            Ok(reply) => {
                let header = reply.headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok());
                let wait = header.and_then(|it| answer::retry_after(it, now + started.elapsed()));
                Response::status(reply.status.as_u16(), wait, reply.body)
            }
            Err(failure) => {
                if failure.fault == Fault::Blocked && request.delivery.attempts == 0 {
                    let (attempt_id, endpoint_id) = (id, endpoint.id);
                    tracing::warn!(message_id, %attempt_id, %endpoint_id, "a delivery was refused: {failure}");
                }
                failure.into()
            }
        };
        Response { signatures, ..response }
    }

    /// `proof` has the values for [`STANDARD_NAMES`].
    fn headers(
        &self,
        endpoint: &Endpoint,
        message: &Message,
        content_type: &str,
        id: AttemptId,
        proof: [&String; 3],
    ) -> HeaderMap {
        let mut headers = HeaderMap::with_capacity(12);
        let mut set = |name: HeaderName, value: &str| {
            // Every value was checked when it was stored. A later one replaces an earlier one.
            if let Ok(value) = HeaderValue::from_bytes(value.as_bytes()) {
                headers.insert(name, value);
            }
        };
        for (name, value) in message.event.headers() {
            name.parse().map(|name| set(name, value)).ok();
        }
        set(USER_AGENT, AGENT);
        set(CONTENT_TYPE, content_type);
        set(HeaderName::from_static("webhook-attempt-id"), &id.to_string());
        for names in [STANDARD_NAMES].into_iter().chain(self.svix_headers.then_some(SVIX_NAMES)) {
            for (name, value) in names.into_iter().zip(proof) {
                set(HeaderName::from_static(name), value);
            }
        }
        endpoint.credentials.basic_auth().inspect(|login| set(AUTHORIZATION, login));
        for (name, value) in endpoint.credentials.headers().iter() {
            name.parse().map(|name| set(name, value)).ok();
        }
        headers
    }
}
