//! From a verified request to an event: its type, its id, its key and its number.

use aws_lc_rs::digest;
use bytes::Bytes;
use http::HeaderMap;
use http::header::CONTENT_TYPE;
use surehook_types::message::{Context, Event, JSON, Problem, ProblemReason};
use surehook_types::name::{EventId, EventOrigin, EventTypeName};

use super::document::{Document, Pointer};
use super::profile::{Proof, Selector};
use super::query::{self, QUERY_HEADER};
use super::repeat::Fingerprint;
use super::settings::Dedupe;
use super::verifier::{Inbound, Verifier};
use crate::model::endpoint::Headers;

const UNKNOWN_TYPE: &str = "unknown";

const MAX_CONTENT_TYPE_BYTES: usize = 1_024;

/// What a verified request turned out to be.
pub enum Parsed {
    /// The provider is checking the URL, and wants this text back.
    Handshake(String),
    Event(Box<Arrival>),
}

/// An event that came in a request.
pub struct Arrival {
    pub event: Event,
    /// Present if the request is signed, and has no id that can be trusted.
    pub fingerprint: Option<Fingerprint>,
}

/// A message from a queue, with the id and type that its envelope or its properties give.
pub struct Queued<'a> {
    pub body: &'a Bytes,
    pub content_type: &'a str,
    pub id: Option<&'a str>,
    pub event_type: &'a str,
}

/// A request whose signature has been checked.
struct Verified<'a> {
    verifier: &'a Verifier,
    request: &'a Inbound<'a>,
    document: Document<'a>,
}

impl Verifier {
    /// Reads a verified request. This cannot fail: if the event lacks something, that is noted as
    /// its problem, and the event is kept.
    pub fn read(&self, request: &Inbound<'_>) -> Parsed {
        let verified = Verified { verifier: self, request, document: Document::new(request.body) };
        match self.profile.handshake.and_then(|answer| answer(&verified.document)) {
            Some(answer) => Parsed::Handshake(answer),
            None => Parsed::Event(Box::new(verified.arrival())),
        }
    }

    /// Reads a queue's message. The source's pointers take precedence over the message's own id
    /// and type.
    pub fn read_queued(&self, queued: &Queued<'_>) -> Event {
        let headers: HeaderMap =
            queued.content_type.parse().map(|value| (CONTENT_TYPE, value)).into_iter().collect();
        let (body, request) =
            (queued.body, &Inbound { url: "", headers: &headers, body: queued.body });
        let mut event =
            Verified { verifier: self, request, document: Document::new(body) }.arrival().event;
        event.event_id = event.event_id.or_else(|| queued.id?.parse().ok());
        if let (None, Ok(event_type)) = (&self.settings.event_type, queued.event_type.parse()) {
            event.event_type = event_type;
        }
        event
    }
}

impl Verified<'_> {
    fn arrival(&self) -> Arrival {
        let (event_type, event_id) = (self.event_type(), self.event_id());
        let unknown = || UNKNOWN_TYPE.parse().expect("a valid name");
        let mut problem = event_id.clone().err().or(event_type.clone().err());
        let event_type = event_type.ok().flatten().unwrap_or_else(unknown);
        let event_id = event_id.ok().flatten();
        let fingerprint = event_id.is_none().then(|| self.fingerprint(&event_type)).flatten();

        let content_type = self.content_type().unwrap_or("application/octet-stream");
        let mut event = Event {
            event_id: event_id.or_else(|| fingerprint.as_ref().map(Fingerprint::event_id)),
            content_type: (content_type != JSON).then(|| content_type.to_owned()),
            ..Event::new(event_type, self.request.body.clone())
        };
        if let Some(ordering) = &self.verifier.settings.ordering {
            problem = ordering.read_key_and_sequence(&mut event, &self.document).err().or(problem);
        }
        let mut context = Context {
            problem,
            origin: fingerprint.is_none().then(|| self.origin()).flatten(),
            key_origin: event.scoped_key().and_then(|key| key.origin),
            ..crate::trace::context(self.request.headers)
        };
        for name in self.forwarded_names() {
            context
                .headers
                .extend(self.header(name).map(|value| (name.to_ascii_lowercase(), value)));
        }
        let query = query::of_url(self.request.url);
        if !query.is_empty() {
            context.headers.insert(QUERY_HEADER.to_owned(), query);
        }
        event.context = context.boxed();
        Arrival { event, fingerprint }
    }

    /// The origin of the event's id. An id at a pointer that the user chose has none, since several
    /// origins may share it.
    fn origin(&self) -> Option<EventOrigin> {
        let pointer = self.verifier.settings.event_id.as_ref();
        pointer
            .is_none_or(|pointer| *pointer == Pointer::known("/id"))
            .then(|| self.document.origin())?
    }

    fn content_type(&self) -> Option<&str> {
        let value = self.request.headers.get(CONTENT_TYPE)?.to_str().ok();
        value.filter(|value| value.len() <= MAX_CONTENT_TYPE_BYTES)
    }

    /// The headers that the user asked for, and those that describe the event.
    fn forwarded_names(&self) -> impl Iterator<Item = &str> {
        let Verifier { settings, profile, .. } = self.verifier;
        let of_hmac = settings
            .verify
            .iter()
            .flat_map(|verify| verify.id_header.iter().chain(&verify.type_header));
        let of_hmac =
            of_hmac.filter(|name| !Headers::is_reserved(name) && !Headers::is_sensitive(name));
        let named = settings.forward_headers.iter().chain(of_hmac).map(|name| &**name);
        named.chain(profile.headers.iter().copied())
    }

    /// A header that came on several lines is joined, as HTTP allows.
    fn header(&self, name: &str) -> Option<String> {
        let lines = self.request.headers.get_all(name).into_iter();
        let lines: Vec<_> = lines.map(|line| String::from_utf8_lossy(line.as_bytes())).collect();
        (!lines.is_empty()).then(|| lines.join(", "))
    }

    fn find(&self, location: &Selector) -> Option<String> {
        match location {
            Selector::Header(field) => field.value(self.request.headers).ok().map(str::to_owned),
            Selector::Body(pointer) | Selector::SomeBodies(pointer) => self.document.text(pointer),
        }
    }

    fn event_type(&self) -> Result<Option<EventTypeName>, Problem> {
        let text = match &self.verifier.settings.event_type {
            Some(pointer) => self.document.text(pointer),
            None => {
                self.verifier.profile.event_type.iter().find_map(|location| self.find(location))
            }
        };
        let problem = |rule| Problem::new(ProblemReason::BadType, format!("its type {rule}"));
        text.map(|text| text.parse()).transpose().map_err(problem)
    }

    fn event_id(&self) -> Result<Option<EventId>, Problem> {
        let Verifier { settings, profile, .. } = self.verifier;
        let problem = |detail| Problem::new(ProblemReason::NoEventId, detail);
        let in_body = |pointer: &Pointer| {
            self.document.text(pointer).ok_or_else(|| problem(format!("it has no id at {pointer}")))
        };
        let trusted_header =
            profile.delivery_id.as_ref().filter(|_| settings.dedupe == Dedupe::Header);
        let text = match (trusted_header, &settings.event_id, &profile.event_id) {
            (Some(field), _, _) => Some(
                field
                    .value(self.request.headers)
                    .map_err(|refusal| problem(refusal.detail))?
                    .to_owned(),
            ),
            (_, Some(pointer), _) | (_, _, Some(Selector::Body(pointer))) => {
                Some(in_body(pointer)?)
            }
            (_, _, location) => location.as_ref().and_then(|location| self.find(location)),
        };
        text.map(|text| text.parse()).transpose().map_err(|rule| problem(format!("its id {rule}")))
    }

    /// Absent if nothing is signed, since two events may then be alike in every byte.
    fn fingerprint(&self, event_type: &EventTypeName) -> Option<Fingerprint> {
        let (Inbound { url, headers, body }, profile) = (self.request, &self.verifier.profile);
        let mut content = digest::Context::new(&digest::SHA256);
        if profile.shares_bodies {
            content.update(format!("{event_type}\n").as_bytes());
        }
        let unsigned_query = match &profile.proof {
            Proof::None | Proof::Token(_) => return None,
            Proof::Hmac(_) | Proof::StandardHmac(_) => {
                content.update(body);
                query::of_url(url)
            }
            // A form with its fields in another order has the same signature, and is the same event.
            Proof::UrlHmac(scheme) => {
                content.update(query::as_written(url).as_bytes());
                content.update(&(scheme.signed_body)(url, body).ok()?);
                String::new()
            }
        };
        let field = profile.delivery_id.as_ref();
        let delivery_id = field.and_then(|field| field.value(headers).ok()).map(str::to_owned);
        // The provider's usual id still marks a retry when the user's pointer finds nothing.
        let delivery_id = delivery_id.or_else(|| self.find(profile.event_id.as_ref()?));
        Some(Fingerprint {
            content: content.finish(),
            event_type: event_type.to_string(),
            query: unsigned_query,
            delivery_id,
            delivery_headers: field.map(|field| field.spellings().to_vec()).unwrap_or_default(),
            signed_at: self.verifier.claim(headers).ok()?.timestamp.map(|(_, seconds)| seconds),
            tolerance_seconds: self.verifier.settings.tolerance_seconds,
            shares_bodies: profile.shares_bodies,
        })
    }
}
