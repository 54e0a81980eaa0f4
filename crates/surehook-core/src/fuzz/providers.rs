//! Every provider's check and reader. An input is a provider's name on a line, and a request.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use surehook_types::name::EventId;

use super::request::{Request, check_own_url, now, verifier};
use super::{Property, split_once, text};
use crate::source::{Evidence, PROVIDERS, Provider, Refusal, Verifier};

properties![
    a_changed_request_is_refused_or_is_no_new_event,
    whatever_a_provider_signs_can_be_answered_and_forwarded,
];

/// A source of one provider, with its sample's credential.
struct Receiver {
    provider: &'static Provider,
    verifier: Verifier,
    certificate_key: Option<Vec<u8>>,
    /// The provider's sample, as an input.
    sample: String,
}

struct Receivers(BTreeMap<&'static str, Receiver>);

impl Receivers {
    fn of(is_wanted: fn(&Provider) -> bool) -> Self {
        let providers = PROVIDERS.iter().filter(|provider| is_wanted(provider));
        Self(providers.map(|provider| (provider.name, Receiver::of(provider))).collect())
    }

    fn samples(&self) -> Vec<String> {
        self.0.values().map(|receiver| receiver.sample.clone()).collect()
    }

    fn route(&self, input: &[u8]) -> Option<(&Receiver, Request)> {
        let (name, request) = split_once(input, b'\n')?;
        Some((self.0.get(text(name)?)?, Request::parse(request)?))
    }
}

impl Receiver {
    fn of(provider: &'static Provider) -> Self {
        let sample = &provider.sample;
        let mut head = vec![provider.name.to_owned()];
        head.extend((!sample.query.is_empty()).then(|| sample.query.to_owned()));
        head.extend(sample.headers.iter().map(|(name, value)| format!("{name}: {value}")));
        let settings =
            json!({"name": "a", "type": provider.source_type(), "verify": provider.verify()});
        let settings = serde_json::from_value(settings).unwrap();
        Self {
            provider,
            verifier: verifier(settings, sample.credential).unwrap(),
            certificate_key: sample.certificate_key.map(|key| BASE64_STANDARD.decode(key).unwrap()),
            sample: format!("{}\n\n{}", head.join("\n"), sample.body),
        }
    }

    fn verify(&self, request: &Request) -> Result<(), Refusal> {
        let inbound = request.inbound();
        let head = self.verifier.check_head(inbound.url, inbound.headers, now());
        self.verifier.certificate_url(&inbound)?.iter().for_each(check_own_url);
        let certificate_key = self.certificate_key.as_deref();
        let evidence = Evidence { now: Some(now()), certificate_key, compressed_body: None };
        self.verifier.verify(&inbound, evidence)?;
        assert_eq!(head, Ok(()), "a good request is refused before its body is read");
        assert!(!self.verifier.is_ping(&inbound), "a good request is dropped as a ping");
        Ok(())
    }

    /// For each event of a request, the marks by which a replay of it is recognised.
    fn marks(&self, request: &Request) -> Vec<Vec<EventId>> {
        let arrivals = request.read(&self.verifier).into_iter().flatten();
        let marks = arrivals.map(|arrival| {
            let traits = arrival.fingerprint.map(|fingerprint| fingerprint.traits());
            traits.into_iter().flatten().chain(arrival.event.event_id).collect()
        });
        marks.collect()
    }
}

/// What the manual says of each provider decides how much may change.
fn a_changed_request_is_refused_or_is_no_new_event() -> Property {
    let receivers = Receivers::of(|provider| provider.credential().is_some());
    Property::new(&receivers.samples(), move |input| {
        let (receiver, request) = receivers.route(input)?;
        let Provider { signs, caveat, sample, .. } = receiver.provider;
        receiver.verify(&request).ok()?;

        if signs.contains("nothing") {
            let (input, token) = (String::from_utf8_lossy(input), sample.credential.unwrap());
            // The last digits of base64 have bits to spare, and JSON may escape any character.
            let in_base64 = BASE64_STANDARD.encode(&token[..token.len() / 3 * 3]);
            assert!([token, &in_base64, "\\"].iter().any(|form| input.contains(form)));
        } else if caveat.contains("again under another id") {
            assert_eq!(request.body, sample.body);
        } else {
            let (_, original) = receivers.route(receiver.sample.as_bytes()).unwrap();
            let known = receiver.marks(&original).concat();
            for marks in receiver.marks(&request) {
                assert!(marks.iter().any(|mark| known.contains(mark)));
            }
        }
        Some(())
    })
}

/// The kinds of request that no provider's sample shows.
const OTHER_REQUESTS: [&str; 10] = [
    "amazon-sns\n\n{\"Type\":\"SubscriptionConfirmation\",\
     \"SubscribeURL\":\"https://sns.eu-west-1.amazonaws.com/?Token=1\"}",
    "discord\n\n{\"type\":1}",
    "generic-webhook\n?token=abc&a=%20\nce-specversion: 1.0\nce-id: 1\nce-source: /a\n\
     ce-type: a%2Eb\ncontent-type: text/plain; charset=utf-8\n\nhello",
    "generic-webhook\ncontent-type: application/cloudevents+json\ntracestate: a=b\n\
     traceparent: 00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01\n\n\
     {\"specversion\":\"1.0\",\"id\":\"1\",\"source\":\"/a\",\"type\":\"a\"}",
    "generic-webhook\ncontent-type:\n\nhello",
    "meta\n?hub.mode=subscribe&hub.verify_token=token&hub.challenge=1\n\n",
    "microsoft-graph\n?validationToken=a+b\n\n",
    "slack\n\npayload=%7B%22type%22%3A%22url_verification%22%2C%22challenge%22%3A%22a%22%7D",
    "twitch\n\n{\"challenge\":\"a\"}",
    "zoom\n\n{\"event\":\"endpoint.url_validation\",\"payload\":{\"plainToken\":\"a\"}}",
];

fn whatever_a_provider_signs_can_be_answered_and_forwarded() -> Property {
    let receivers = Receivers::of(|provider| provider.takes_requests);
    let mut samples = receivers.samples();
    samples.extend(OTHER_REQUESTS.map(String::from));
    Property::new(&samples, move |input| {
        let (receiver, request) = receivers.route(input)?;
        request.read(&receiver.verifier).map(drop)
    })
}
