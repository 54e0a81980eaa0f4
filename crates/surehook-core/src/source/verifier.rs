//! Whether a request comes from its provider.

use aws_lc_rs::constant_time::verify_slices_are_equal;
use aws_lc_rs::hmac;
use base64::Engine;
use bytes::Bytes;
use http::HeaderMap;
use surehook_types::Invalid;
use surehook_types::signing::{self, BASE64, Secret};
use surehook_types::time::Timestamp;

use super::profile::{Acknowledgement, Profile, Proof};
use super::refusal::{Refusal, RefusalReason};
use super::scheme::{Algorithm, Encoding, HeaderField};
use super::settings::{Dedupe, SourceSettings};

const MAX_SECRET_BYTES: usize = 1_024;

/// Verifies and reads the requests of one source.
pub struct Verifier {
    pub(super) settings: SourceSettings,
    pub(super) profile: Profile,
    keys: Vec<Vec<u8>>,
}

/// A request, as it came.
pub struct Inbound<'a> {
    /// The public URL that it was sent to.
    pub url: &'a str,
    pub headers: &'a HeaderMap,
    pub body: &'a Bytes,
}

/// What a request's headers say of its signature.
pub struct SignatureClaim<'a> {
    signatures: Vec<Vec<u8>>,
    algorithm: Algorithm,
    id: &'a str,
    /// The signed time: as it was written, and in seconds since 1970.
    pub(super) timestamp: Option<(&'a str, i64)>,
}

impl Verifier {
    pub fn new<'a>(
        settings: SourceSettings,
        secrets: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self, Invalid> {
        settings.check()?;
        let secrets: Vec<_> = secrets.into_iter().collect();
        let profile = settings.provider().profile(settings.verify.as_ref(), !secrets.is_empty())?;
        let keys = keys(&profile.proof, &secrets)
            .map_err(|problem| Invalid::new(settings.secret_field(), problem))?;
        let has_id = profile.delivery_id.is_some() || profile.event_id.is_some();
        if settings.dedupe == Dedupe::Header && !has_id {
            return Err(Invalid::new(
                "dedupe",
                "cannot be header: this provider sends no id in one",
            ));
        }
        Ok(Self { settings, profile, keys })
    }

    pub fn acknowledgement(&self) -> Acknowledgement {
        self.profile.acknowledgement
    }

    /// The `webhook-challenge-response` to a Standard Webhooks sender that is checking the URL.
    /// Its key is derived from the secret, so that it can never pass for a signature.
    pub fn answer_challenge(&self, headers: &HeaderMap) -> Option<String> {
        let Proof::StandardHmac(_) = self.profile.proof else { return None };
        let challenge = headers.get("webhook-challenge")?;
        let sign = |key: &[u8], text| hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), text);
        let answer = sign(sign(&self.keys[0], b"wev-v1").as_ref(), challenge.as_bytes());
        Some(format!("v1,{}", BASE64.encode(answer)))
    }

    /// Checks that the headers are present and well formed.
    pub fn claim<'a>(&self, headers: &'a HeaderMap) -> Result<SignatureClaim<'a>, Refusal> {
        let mut claim = SignatureClaim {
            signatures: Vec::new(),
            algorithm: Algorithm::Sha256,
            id: "",
            timestamp: None,
        };
        match &self.profile.proof {
            Proof::None => {}
            Proof::Token(field) => claim.signatures.push(field.value(headers)?.into()),
            Proof::UrlHmac(scheme) => {
                claim.signatures = signatures(&scheme.signature, Encoding::Base64, headers)?;
                claim.algorithm = (scheme.algorithm)(headers)?;
            }
            Proof::Hmac(scheme) | Proof::StandardHmac(scheme) => {
                claim.signatures = signatures(&scheme.signature, scheme.encoding, headers)?;
                claim.algorithm = scheme.algorithm;
                claim.id = scheme.id.as_ref().map_or(Ok(""), |field| field.value(headers))?;
                claim.timestamp =
                    scheme.timestamp.as_ref().map(|field| timestamp(field, headers)).transpose()?;
            }
        }
        Ok(claim)
    }

    /// Checks that the signed time, if there is one, is close to this clock's.
    pub fn check_time(&self, claim: &SignatureClaim<'_>, now: Timestamp) -> Result<(), Refusal> {
        let Some((_, sent)) = claim.timestamp else { return Ok(()) };
        let off = sent.abs_diff(now.seconds());
        let allowed = self.settings.tolerance_seconds;
        if off <= allowed.into() {
            return Ok(());
        }
        let side = if sent < now.seconds() { "behind" } else { "ahead of" };
        let detail =
            format!("the timestamp is {off} seconds {side} this clock; {allowed} are allowed");
        Err(Refusal::new(RefusalReason::BadTimestamp, detail))
    }

    /// Checks the signatures against each live secret, in constant time.
    pub fn verify(&self, claim: &SignatureClaim<'_>, request: &Inbound<'_>) -> Result<(), Refusal> {
        let is_claimed = |expected: &[u8]| {
            claim.signatures.iter().any(|given| verify_slices_are_equal(given, expected).is_ok())
        };
        let is_signed = |parts: &[&[u8]]| {
            self.keys.iter().any(|key| {
                let mut mac = hmac::Context::with_key(&hmac::Key::new(claim.algorithm.hmac(), key));
                parts.iter().for_each(|part| mac.update(part));
                is_claimed(mac.sign().as_ref())
            })
        };
        let (matches, problem) = match &self.profile.proof {
            Proof::None => return Ok(()),
            Proof::Token(_) => {
                (self.keys.iter().any(|key| is_claimed(key)), "the token is not the secret")
            }
            Proof::Hmac(scheme) | Proof::StandardHmac(scheme) => {
                let timestamp = claim.timestamp.map_or("", |(text, _)| text);
                let parts = scheme.signed.fill(claim.id, timestamp, request.body);
                (is_signed(&parts), "no signature matches the secret")
            }
            Proof::UrlHmac(scheme) => {
                let body = (scheme.signed_body)(request.url, request.body)?;
                let signs = |url: &String| is_signed(&[url.as_bytes(), &body]);
                let problem = "no signature matches the secret and the public URL";
                ((scheme.url_spellings)(request.url).iter().any(signs), problem)
            }
        };
        if matches { Ok(()) } else { Err(Refusal::new(RefusalReason::BadSignature, problem)) }
    }
}

fn keys(proof: &Proof, secrets: &[&str]) -> Result<Vec<Vec<u8>>, String> {
    let key = |secret: &&str| match (proof, secret.trim()) {
        (Proof::None, _) => Err("is not used; to verify a generic-webhook, give verify".into()),
        (_, text) if text.is_empty() || text.len() > MAX_SECRET_BYTES => {
            Err(format!("must be 1 to {MAX_SECRET_BYTES} bytes long"))
        }
        (Proof::StandardHmac(_), text) => match text.parse::<Secret>()? {
            secret if secret.scheme() == signing::Scheme::Hmac => Ok(secret.bytes().to_vec()),
            _ => Err("must be a shared secret, whsec_ and then base64".into()),
        },
        (_, "whsec_") => Err("has nothing after whsec_".into()),
        (_, text) => Ok(text.into()),
    };
    if secrets.is_empty() && !matches!(proof, Proof::None) {
        return Err("is required".into());
    }
    secrets.iter().map(key).collect()
}

fn signatures(
    field: &HeaderField,
    encoding: Encoding,
    headers: &HeaderMap,
) -> Result<Vec<Vec<u8>>, Refusal> {
    let values = field.values(headers)?.into_iter();
    let decoded: Vec<_> = values.filter_map(|text| encoding.decode(text)).collect();
    match (decoded.is_empty(), encoding) {
        (false, _) => Ok(decoded),
        (true, Encoding::Hex) => Err(field.malformed("has no signature in hex")),
        (true, Encoding::Base64) => Err(field.malformed("has no signature in base64")),
    }
}

fn timestamp<'a>(field: &HeaderField, headers: &'a HeaderMap) -> Result<(&'a str, i64), Refusal> {
    let text = field.value(headers)?;
    let seconds = text.parse().map_err(|_| field.malformed("has no whole number of seconds"))?;
    Ok((text, seconds))
}
