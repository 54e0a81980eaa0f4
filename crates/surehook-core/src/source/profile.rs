//! A profile: how to verify and read the requests of one source. Its provider builds it.

use http::HeaderMap;

use super::document::{Document, Pointer};
use super::refusal::Refusal;
use super::scheme::{Algorithm, HeaderField, HmacScheme};

#[derive(Default)]
pub(super) struct Profile {
    pub proof: Proof,
    /// Where the event's id is, if it is as trustworthy as the body.
    pub event_id: Option<Selector>,
    /// An id that the signature does not cover.
    pub delivery_id: Option<HeaderField>,
    /// The first of these that is present gives the event's type.
    pub event_type: Vec<Selector>,
    /// Whether distinct events routinely have the same body. Their type and their delivery id are
    /// then trusted to tell them apart.
    pub shares_bodies: bool,
    /// The headers that describe the event, and are passed on. None is a signature or a secret.
    pub headers: &'static [&'static str],
    /// Gives the answer to a verified request that only checks the URL, and `None` for an event.
    pub handshake: Option<fn(&Document<'_>) -> Option<String>>,
    pub acknowledgement: Acknowledgement,
}

/// How a request proves that it comes from the provider.
#[derive(Default)]
pub(super) enum Proof {
    /// It does not. Only the token in the URL protects the source.
    #[default]
    None,
    /// A header holds the secret itself.
    Token(HeaderField),
    /// An HMAC of the body, whose key is the secret's text.
    Hmac(HmacScheme),
    /// An HMAC of the body, whose key is the secret decoded as Standard Webhooks specifies.
    StandardHmac(HmacScheme),
    /// An HMAC of the URL and the body, whose key is the secret's text.
    UrlHmac(UrlScheme),
}

/// A signature, in base64, of the public URL followed by some form of the body.
pub(super) struct UrlScheme {
    pub signature: HeaderField,
    pub algorithm: fn(&HeaderMap) -> Result<Algorithm, Refusal>,
    /// Each way in which the provider may have written the URL when it signed.
    pub url_spellings: fn(&str) -> Vec<String>,
    /// Given the URL and the body, the bytes that follow the URL in the signed string.
    pub signed_body: fn(&str, &[u8]) -> Result<Vec<u8>, Refusal>,
}

/// Where a value is in a request.
pub(super) enum Selector {
    Header(HeaderField),
    /// In the body of every event.
    Body(Pointer),
    /// In the body of some kinds of event, so its absence is no problem.
    SomeBodies(Pointer),
}

impl Selector {
    pub fn header(name: &str) -> Self {
        Self::Header(HeaderField::header(name))
    }

    pub fn body(pointer: &str) -> Self {
        Self::Body(Pointer::known(pointer))
    }

    /// Where most senders put an event's type.
    pub fn usual_types() -> Vec<Self> {
        ["/type", "/event_type", "/eventType"].map(Self::body).into()
    }
}

/// How a provider wants to hear that its request was taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Acknowledgement {
    /// 200, with a body for whoever reads the provider's log.
    #[default]
    Receipt,
    /// 200 alone, since a body would be shown to the provider's user.
    Empty,
    /// 204, since a body would be read as instructions.
    NoContent,
}
