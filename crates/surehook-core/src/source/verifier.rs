//! Whether a request comes from its provider.

use std::borrow::Cow;
use std::net::IpAddr;

use base64::Engine;
use http::{HeaderMap, Method};
use ipnet::IpNet;
use surehook_types::Invalid;
use surehook_types::signing::BASE64;
use surehook_types::time::Timestamp;

use super::answer::Answer;
use super::hosts::own_url;
use super::key_kind::KeyKind;
use super::profile::{Keys, Profile, Token, is_same};
use super::providers::{FormField, Provider};
use super::refusal::{Refusal, RefusalReason};
use super::request::{Inbound, Request};
use super::scheme::{Claim, Scheme};
use super::settings::{Dedupe, SourceSettings};
use super::{addresses, batch};
use crate::model::endpoint::Target;

const MAX_CREDENTIAL_BYTES: usize = 1_024;

/// A longer body is no ping, and is not parsed to find that out.
const MAX_PING_BYTES: usize = 1_024;

/// Verifies and reads the requests of one source.
pub struct Verifier {
    pub(super) settings: SourceSettings,
    pub(super) profile: Profile,
    /// Those that are live, the present one first.
    pub(super) credentials: Vec<String>,
    /// What the credentials stand for in the profile's scheme.
    pub(super) keys: Vec<Vec<u8>>,
    pub(super) verify_token: Option<String>,
}

/// What a request is verified with, beside the source's own settings.
#[derive(Clone, Copy, Default)]
pub struct Evidence<'a> {
    /// Without it, a signed time is not checked.
    pub now: Option<Timestamp>,
    /// The public key, in DER, of the certificate at [`Verifier::certificate_url`].
    pub certificate_key: Option<&'a [u8]>,
    /// The body as it was sent, if that was compressed. A provider may have signed either form.
    pub compressed_body: Option<&'a [u8]>,
}

impl Verifier {
    pub fn new<'a>(
        settings: SourceSettings,
        credentials: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self, Invalid> {
        settings.check()?;
        let provider = settings.provider();
        let invalid = |problem: String| Invalid::new(provider.credential_field(), problem);
        let credentials: Vec<_> = credentials.into_iter().map(|it| it.trim().to_owned()).collect();
        check_credentials(provider, &credentials).map_err(invalid)?;

        let mut profile = provider.profile(settings.verify.as_ref(), &credentials)?;
        if credentials.is_empty() {
            (profile.token, profile.scheme) = (None, None);
        }
        let keys = profile.scheme.iter().flat_map(|scheme| {
            credentials.iter().map(move |credential| scheme.key.decode(credential))
        });
        let keys = match profile.token {
            // A secret that is no key is still good as a token.
            Some(_) => keys.flatten().collect(),
            None => keys.collect::<Result<_, _>>().map_err(invalid)?,
        };
        let has_id = profile.delivery_id.is_some() || profile.event_id.is_some();
        if settings.dedupe == Dedupe::Header && !has_id {
            let problem = "cannot be header: this provider sends no id in one";
            return Err(Invalid::new("dedupe", problem));
        }
        Ok(Self { settings, profile, credentials, keys, verify_token: None })
    }

    /// Adds the token that a provider's check of the URL must show.
    pub(super) fn with_verify_token(self, token: Option<&str>) -> Result<Self, Invalid> {
        let field = FormField::VERIFY_TOKEN;
        let token = token.map(str::trim);
        match token {
            Some(token) => check_length(token).map_err(|problem| Invalid::new(field, problem))?,
            None if self.settings.provider().field(field).is_some() => {
                return Err(Invalid::new(field, "is required"));
            }
            None => {}
        }
        Ok(Self { verify_token: token.map(Into::into), ..self })
    }

    /// False for a cron source. The caller must then refuse every request, since there is nothing
    /// to verify it with.
    pub fn takes_requests(&self) -> bool {
        self.settings.provider().takes_requests
    }

    /// Whether a refusal must ask for Basic authentication. Some senders give it only then.
    pub fn wants_basic(&self) -> bool {
        self.profile.token.as_ref().is_some_and(|token| token.is_basic)
    }

    /// The answer to a check of the URL that has no body and no signature, if this is one.
    pub fn open_handshake(
        &self,
        method: &Method,
        url: &str,
        headers: &HeaderMap,
    ) -> Result<Option<Answer>, Refusal> {
        let Some(answer) = self.profile.open_handshake else { return Ok(None) };
        answer(self.handshake_keys(), method, &Request::new(url, headers, b""))
    }

    pub(super) fn handshake_keys(&self) -> Keys<'_> {
        Keys {
            credentials: &self.credentials,
            decoded: &self.keys,
            verify_token: self.verify_token.as_deref(),
        }
    }

    /// Checks the sender's address, if the source has a list. `peer` is the connection's other end.
    pub fn check_address(
        &self,
        peer: IpAddr,
        headers: &HeaderMap,
        trusted_proxies: &[IpNet],
    ) -> Result<(), Refusal> {
        let Some(allowed) = &self.settings.allowed_addresses else { return Ok(()) };
        addresses::check(allowed, peer, headers, trusted_proxies)
    }

    /// Makes the checks that need no body, so that a bad request is refused before that is read.
    pub fn check_head(
        &self,
        url: &str,
        headers: &HeaderMap,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        if !self.profile.has_proof_in_head() || self.may_be_ping(headers) {
            return Ok(());
        }
        self.claim(&Request::new(url, headers, b""), Some(now)).map(drop)
    }

    /// Whether the request is the provider's unsigned check of the URL.
    pub fn is_ping(&self, inbound: &Inbound<'_>) -> bool {
        self.may_be_ping(inbound.headers)
            && inbound.body.len() <= MAX_PING_BYTES
            && self.profile.is_ping.is_some_and(|is_ping| is_ping(&inbound.into()))
    }

    /// Where the certificate is that the request was signed with, if the provider uses one.
    pub fn certificate_url(&self, inbound: &Inbound<'_>) -> Result<Option<Target>, Refusal> {
        let Some(scheme @ Scheme { key: KeyKind::Certificate { url, own_urls }, .. }) =
            &self.profile.scheme
        else {
            return Ok(None);
        };
        // Nothing is fetched for a request that would fail with any certificate.
        let request = inbound.into();
        scheme.claim(&request)?;
        self.contents(scheme, &request)?;
        own_url(&url.value(&request)?, "certificate", *own_urls).map(Some)
    }

    /// Checks the request's proof against each live credential.
    pub fn verify(&self, inbound: &Inbound<'_>, evidence: Evidence<'_>) -> Result<(), Refusal> {
        let request = Request::from(inbound);
        let proven_each = self.profile.batch.as_ref().filter(|batch| batch.proves_each);
        match batch::items(proven_each, &request)? {
            Some(items) if !items.is_empty() => items.into_iter().try_for_each(|item| {
                self.verify_one(&Request::new(request.url, request.headers, item), evidence)
            }),
            _ => self.verify_one(&request, evidence),
        }
    }

    fn verify_one(&self, request: &Request<'_>, evidence: Evidence<'_>) -> Result<(), Refusal> {
        let Some((scheme, claim)) = self.claim(request, evidence.now)? else { return Ok(()) };
        let is_signed =
            |key: &[u8], content: &[u8]| scheme.is_signed(&claim, request, key, content);
        let matches = if let KeyKind::Certificate { .. } = scheme.key {
            let contents = self.contents(scheme, request)?;
            (evidence.certificate_key)
                .is_some_and(|key| contents.iter().any(|content| is_signed(key, content)))
        } else {
            let content = scheme.content(request, &self.credentials[0])?;
            // Compressed bytes vouch for what they expand to only if all of them are signed.
            let compressed = evidence.compressed_body.filter(|_| scheme.content.is_none());
            let mut forms = std::iter::once(&*content).chain(compressed);
            forms.any(|content| self.keys.iter().any(|key| is_signed(key, content)))
        };
        if matches {
            return Ok(());
        }
        let certificate = match scheme.key {
            KeyKind::Certificate { .. } => "certificate and the ",
            _ => "",
        };
        let url = if scheme.url_spellings.is_some() { " and the public URL" } else { "" };
        let problem =
            format!("no signature matches the {certificate}{}{url}", self.credential_noun());
        Err(Refusal::new(RefusalReason::BadSignature, problem))
    }

    /// What is left to check of a request. Nothing is, if it has shown a token or needs no proof.
    pub(super) fn claim<'a>(
        &self,
        request: &Request<'a>,
        now: Option<Timestamp>,
    ) -> Result<Option<(&Scheme, Claim<'a>)>, Refusal> {
        if let Some(token) = &self.profile.token {
            let shown = self.check_token(token, request);
            if shown.is_ok() || !self.has_signature(request.headers) {
                return shown.map(|()| None);
            }
        }
        let Some(scheme) = &self.profile.scheme else { return Ok(None) };
        let claim = scheme.claim(request)?;
        if let Some((signed_at, now)) = claim.signed_at.zip(now) {
            self.check_time(signed_at.seconds, now)?;
        }
        Ok(Some((scheme, claim)))
    }

    fn check_token(&self, token: &Token, request: &Request<'_>) -> Result<(), Refusal> {
        let text = token.field.value(request)?;
        let decoded = token.is_basic.then(|| BASE64.decode(&*text).unwrap_or_default());
        let given = decoded.as_deref().unwrap_or(text.as_bytes());
        if self.credentials.iter().any(|credential| is_same(given, credential)) {
            return Ok(());
        }
        let problem = format!("the token is not the {}", self.credential_noun());
        Err(Refusal::new(RefusalReason::BadSignature, problem))
    }

    fn check_time(&self, sent: i64, now: Timestamp) -> Result<(), Refusal> {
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

    /// What the provider would have signed, for each live credential that the request fits.
    fn contents<'a>(
        &self,
        scheme: &Scheme,
        request: &Request<'a>,
    ) -> Result<Vec<Cow<'a, [u8]>>, Refusal> {
        let content = |credential: &String| scheme.content(request, credential);
        let contents: Vec<_> = self.credentials.iter().flat_map(content).collect();
        match contents.is_empty() {
            true => content(&self.credentials[0]).map(|content| vec![content]),
            false => Ok(contents),
        }
    }

    fn has_signature(&self, headers: &HeaderMap) -> bool {
        self.profile.scheme.as_ref().is_some_and(|scheme| scheme.signature.is_in(headers))
    }

    fn may_be_ping(&self, headers: &HeaderMap) -> bool {
        self.profile.is_ping.is_some() && !self.has_signature(headers)
    }

    fn credential_noun(&self) -> String {
        self.settings.provider().credential().map(FormField::noun).unwrap_or_default()
    }
}

fn check_credentials(provider: &Provider, credentials: &[String]) -> Result<(), String> {
    match (provider.credential(), credentials.is_empty()) {
        (Some(field), true) if field.required => return Err("is required".into()),
        (None, false) if !provider.takes_requests => {
            return Err(format!("is not used by {}", provider.name));
        }
        (None, false) => {
            return Err("is not used; to verify a generic-webhook, give verify or provider".into());
        }
        _ => {}
    }
    credentials.iter().try_for_each(|credential| match credential.as_str() {
        "whsec_" => Err("has nothing after whsec_".into()),
        credential => check_length(credential),
    })
}

fn check_length(credential: &str) -> Result<(), String> {
    match credential.len() {
        1..=MAX_CREDENTIAL_BYTES => Ok(()),
        _ => Err(format!("must be 1 to {MAX_CREDENTIAL_BYTES} bytes long")),
    }
}
