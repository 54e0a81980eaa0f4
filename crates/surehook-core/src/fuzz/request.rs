//! A request to a source as a property's input, and what must hold however it is read.

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method, Uri};
use surehook_types::envelope::{self, Envelope};
use surehook_types::id::{AppId, Id};
use surehook_types::message::Event;
use surehook_types::time::Timestamp;

use super::{message, split_once, text};
use crate::model::endpoint::Target;
use crate::source::{
    Answer, Arrival, Credentials, Handshake, Inbound, Parsed, Sample, Source, SourceSecrets,
    SourceSettings, Verifier, query_secrets, shown_headers,
};

/// When every sample was signed.
pub fn now() -> Timestamp {
    Timestamp::from_micros(Sample::SIGNED_AT * 1_000_000)
}

pub fn verifier(settings: SourceSettings, credential: Option<&str>) -> Option<Verifier> {
    let credentials =
        Credentials { credential: credential.map(Into::into), verify_token: Some("token".into()) };
    let secrets = SourceSecrets::new(credentials, 7);
    Source { id: AppId::from_bits(7), settings, secrets, updated_at: now() }.verifier(now()).ok()
}

pub struct Request {
    url: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Request {
    /// A line with the query if there is one, a line for each header, an empty line, and the body.
    pub fn parse(mut input: &[u8]) -> Option<Self> {
        let (mut url, mut headers) = (Sample::URL.to_owned(), HeaderMap::new());
        if input.starts_with(b"?") {
            let (query, rest) = split_once(input, b'\n')?;
            url = format!("{url}{}", text(query)?).parse::<Uri>().ok()?.to_string();
            input = rest;
        }
        loop {
            let (line, rest) = split_once(input, b'\n')?;
            if line.is_empty() {
                return Some(Self { url, headers, body: rest.to_vec().into() });
            }
            let (name, value) = split_once(line, b':')?;
            let value = HeaderValue::from_bytes(value.trim_ascii()).ok()?;
            headers.append(HeaderName::from_bytes(name).ok()?, value);
            input = rest;
        }
    }

    pub fn inbound(&self) -> Inbound<'_> {
        Inbound { url: &self.url, headers: &self.headers, body: &self.body }
    }

    /// Takes the steps that follow a good signature. They do not look at its value, so no request
    /// needs to be signed anew to reach them.
    pub fn read(&self, verifier: &Verifier) -> Option<Vec<Arrival>> {
        let inbound = self.inbound();
        let open_handshake = verifier.open_handshake(&Method::GET, &self.url, &self.headers);
        open_handshake.iter().flatten().for_each(check_answer);
        verifier.acknowledgement(&inbound).iter().for_each(check_answer);

        let arrivals = match verifier.read(&inbound).ok()? {
            Parsed::Handshake(Handshake::Answer(answer)) => {
                check_answer(&answer);
                Vec::new()
            }
            Parsed::Handshake(Handshake::Confirm(target)) => {
                check_own_url(&target);
                Vec::new()
            }
            Parsed::Event(arrival) => {
                assert_eq!(arrival.event.payload.as_ref(), Some(&self.body));
                vec![*arrival]
            }
            Parsed::Batch(arrivals) => arrivals,
        };
        arrivals.iter().for_each(|arrival| check_event(&arrival.event));
        Some(arrivals)
    }
}

/// A request must not choose where Surehook fetches from.
pub fn check_own_url(target: &Target) {
    let host = target.origin.host.to_string();
    let domains = [".amazonaws.com", ".amazonaws.com.cn", ".paypal.com"];
    assert!(domains.iter().any(|domain| host.ends_with(domain)));
    assert!(target.origin.tls && target.origin.port == 443);
}

fn check_answer(answer: &Answer) {
    assert!(answer.status.is_success() && !answer.content_type.contains("html"));
    assert!(answer.header.iter().all(|(_, value)| HeaderValue::try_from(value).is_ok()));
}

/// An event that is accepted can be forwarded, as it is and in an envelope.
pub fn check_event(event: &Event) {
    HeaderValue::from_bytes(event.content_type().as_bytes()).unwrap();
    for (name, value) in event.headers() {
        HeaderName::try_from(name).unwrap();
        HeaderValue::from_bytes(value.as_bytes()).unwrap();
    }
    assert!(event.sequence.is_none_or(|number| number >= 0));
    if let Some(context) = &event.context {
        let mut shown = event.clone();
        shown.context.as_mut().unwrap().headers = shown_headers(context);
        assert!(query_secrets(&shown).iter().all(|secret| secret == "***"));
    }

    let read = Envelope::read(&envelope::wrap(&message(event.clone()))).unwrap();
    assert!(Some(&read.data) == event.payload.as_ref() || Envelope::carried_by(event).is_some());
}
