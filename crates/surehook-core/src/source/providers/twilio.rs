//! Twilio. It signs the URL that it called, followed by a form's fields in order. For any other
//! body, it puts the body's hash into that URL.

use std::collections::BTreeSet;

use aws_lc_rs::digest::{SHA256, digest};
use http::HeaderMap;
use url::{Position, Url, form_urlencoded};

use super::{FormField, Provider, Sample};
use crate::source::document::MAX_FORM_FIELDS;
use crate::source::profile::{Acknowledgement, Profile, Proof, Selector, UrlScheme};
use crate::source::query;
use crate::source::refusal::{Refusal, RefusalReason};
use crate::source::scheme::{Algorithm, HeaderField};

pub(super) static PROVIDER: Provider = Provider {
    name: "twilio",
    label: "Twilio",
    is_svix_type: false,
    fields: &[FormField::secret("It is the account's auth token.")],
    issues_secret: true,
    steps: &[
        "Give this URL as the webhook of a number or service.",
        "Copy it exactly, because Twilio signs the URL.",
    ],
    signs: "public URL, fields",
    repeat_known_by: "those and its idempotency token",
    caveat: "A captured request passes again once its record has expired.",
    sample: Sample {
        secret: Some("sample-secret"),
        headers: &[("x-twilio-signature", "MZfTuFLnXv7GN01MRWPbz38oPAo=")],
        body: "EventType=onMessageAdded&Body=Hello",
        event_type: "onMessageAdded",
        event_id: None,
    },
    build_profile: |_| Ok(profile()),
};

fn profile() -> Profile {
    Profile {
        proof: Proof::UrlHmac(UrlScheme {
            signature: HeaderField::header("x-twilio-signature"),
            algorithm,
            url_spellings,
            signed_body,
        }),
        delivery_id: Some(HeaderField::header("i-twilio-idempotency-token")),
        event_type: vec![Selector::body("/EventType")],
        headers: &["i-twilio-idempotency-token"],
        acknowledgement: Acknowledgement::NoContent,
        ..Profile::default()
    }
}

/// An auth token signs with SHA-1. A shared key says which algorithm it uses.
fn algorithm(headers: &HeaderMap) -> Result<Algorithm, Refusal> {
    let field = HeaderField::header("x-twilio-webhooks-signature-settings")
        .split_at(',')
        .after("algorithm=");
    match field.value(headers).unwrap_or("HMAC_SHA1").to_ascii_uppercase().as_str() {
        "HMAC_SHA1" => Ok(Algorithm::Sha1),
        "HMAC_SHA256" => Ok(Algorithm::Sha256),
        _ => Err(field.malformed("names an algorithm other than HMAC_SHA1 or HMAC_SHA256")),
    }
}

/// Twilio is not consistent about the port, so its own libraries try the URL with and without it.
fn url_spellings(url: &str) -> Vec<String> {
    let Ok(parsed) = Url::parse(url) else { return vec![url.to_owned()] };
    let after_scheme = url.split_once("://").map_or(url, |(_, rest)| rest);
    let tail = after_scheme.find('/').map_or("", |slash| &after_scheme[slash..]);
    let (host, port) = (&parsed[..Position::AfterHost], parsed.port_or_known_default());
    vec![format!("{host}{tail}"), format!("{host}:{}{tail}", port.unwrap_or_default())]
}

/// What follows the URL in the signed string.
fn signed_body(url: &str, body: &[u8]) -> Result<Vec<u8>, Refusal> {
    let mut parameters = form_urlencoded::parse(query::as_written(url).as_bytes());
    if let Some((_, hash)) = parameters.find(|(name, _)| name == "bodySHA256") {
        let problem = "the body does not have the hash that the URL's bodySHA256 gives";
        return match hash == hex::encode(digest(&SHA256, body)) {
            true => Ok(Vec::new()),
            false => Err(Refusal::new(RefusalReason::BadSignature, problem)),
        };
    }
    if form_urlencoded::parse(body).nth(MAX_FORM_FIELDS).is_some() {
        let problem = format!("the form has more than {MAX_FORM_FIELDS} fields");
        return Err(Refusal::new(RefusalReason::BadBody, problem));
    }
    let fields: BTreeSet<_> = form_urlencoded::parse(body).collect();
    Ok(fields.iter().flat_map(|(name, value)| name.bytes().chain(value.bytes())).collect())
}
