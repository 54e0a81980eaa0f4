//! An HMAC scheme, as data: which headers hold what, and which string is signed.

use std::str::FromStr;

use aws_lc_rs::hmac;
use base64::Engine;
use http::HeaderMap;
use serde::{Deserialize, Serialize};
use surehook_types::signing::BASE64;
use utoipa::ToSchema;

use super::refusal::{Refusal, RefusalReason};

pub(super) struct HmacScheme {
    pub signature: HeaderField,
    pub timestamp: Option<HeaderField>,
    pub id: Option<HeaderField>,
    pub signed: Template,
    pub algorithm: Algorithm,
    pub encoding: Encoding,
}

impl HmacScheme {
    /// The most common scheme: HMAC-SHA256 in hex, with no timestamp and no id.
    pub fn new(signature: HeaderField, signed: &str) -> Self {
        Self {
            signature,
            timestamp: None,
            id: None,
            signed: signed.parse().expect("a provider's own template is valid"),
            algorithm: Algorithm::Sha256,
            encoding: Encoding::Hex,
        }
    }
}

/// A header's value, or the entries of a list in it that have a prefix.
#[derive(Clone)]
pub(super) struct HeaderField {
    /// The header's names. The first that is present counts.
    spellings: Vec<String>,
    separator: Option<char>,
    prefix: String,
}

impl HeaderField {
    pub fn header(name: &str) -> Self {
        Self { spellings: vec![name.to_ascii_lowercase()], separator: None, prefix: String::new() }
    }

    /// Adds another name for the header.
    pub fn or(mut self, spelling: &str) -> Self {
        self.spellings.push(spelling.to_owned());
        self
    }

    /// Says that the header is a list.
    pub fn split_at(self, separator: char) -> Self {
        Self { separator: Some(separator), ..self }
    }

    /// Keeps only the entries with this prefix, and strips it.
    pub fn after(self, prefix: &str) -> Self {
        Self { prefix: prefix.to_owned(), ..self }
    }

    pub fn name(&self) -> &str {
        &self.spellings[0]
    }

    pub fn spellings(&self) -> &[String] {
        &self.spellings
    }

    pub fn values<'a>(&self, headers: &'a HeaderMap) -> Result<Vec<&'a str>, Refusal> {
        let missing = || {
            let names = self.spellings.join(" or ");
            Refusal::new(RefusalReason::MissingHeader, format!("the header {names} is missing"))
        };
        let name = self.spellings.iter().find(|&name| headers.contains_key(name));
        let lines = headers.get_all(name.ok_or_else(missing)?).into_iter();
        let values: Vec<_> = (lines.filter_map(|line| line.to_str().ok()))
            .flat_map(|line| line.split(|sign| Some(sign) == self.separator))
            .filter_map(|entry| entry.trim().strip_prefix(&self.prefix))
            .filter(|value| !value.is_empty())
            .collect();
        match values.is_empty() {
            true if self.prefix.is_empty() => Err(self.malformed("is empty, or is not ASCII")),
            true => Err(self.malformed(&format!("has nothing that starts with {}", self.prefix))),
            false => Ok(values),
        }
    }

    pub fn value<'a>(&self, headers: &'a HeaderMap) -> Result<&'a str, Refusal> {
        self.values(headers).map(|values| values[0])
    }

    pub fn malformed(&self, problem: &str) -> Refusal {
        Refusal::new(
            RefusalReason::MalformedHeader,
            format!("the header {} {problem}", self.name()),
        )
    }
}

/// The signed string, such as `{timestamp}.{body}`.
pub(super) struct Template(Vec<Part>);

#[derive(PartialEq)]
pub(super) enum Part {
    Text(String),
    Id,
    Timestamp,
    Body,
}

impl Template {
    pub fn has(&self, part: Part) -> bool {
        self.0.contains(&part)
    }

    pub fn fill<'a>(&'a self, id: &'a str, timestamp: &'a str, body: &'a [u8]) -> Vec<&'a [u8]> {
        let bytes = |part: &'a Part| match part {
            Part::Text(text) => text.as_bytes(),
            Part::Id => id.as_bytes(),
            Part::Timestamp => timestamp.as_bytes(),
            Part::Body => body,
        };
        self.0.iter().map(bytes).collect()
    }
}

impl FromStr for Template {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const RULE: &str = "must hold {body} once, may hold {id} and {timestamp}, \
                            and has at most 256 bytes";
        let mut pieces = text.split('{');
        let mut parts = vec![Part::Text(pieces.next().unwrap_or_default().to_owned())];
        for piece in pieces {
            let (part, text) = match piece.split_once('}') {
                Some(("id", text)) => (Part::Id, text),
                Some(("timestamp", text)) => (Part::Timestamp, text),
                Some(("body", text)) => (Part::Body, text),
                _ => return Err(RULE),
            };
            parts.extend([part, Part::Text(text.to_owned())]);
        }
        let bodies = parts.iter().filter(|&part| *part == Part::Body).count();
        if bodies == 1 && text.len() <= 256 { Ok(Self(parts)) } else { Err(RULE) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Algorithm {
    Sha1,
    Sha256,
    Sha512,
}

impl Algorithm {
    pub(super) fn hmac(self) -> hmac::Algorithm {
        match self {
            Self::Sha1 => hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY,
            Self::Sha256 => hmac::HMAC_SHA256,
            Self::Sha512 => hmac::HMAC_SHA512,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    Hex,
    Base64,
}

impl Encoding {
    pub(super) fn decode(self, text: &str) -> Option<Vec<u8>> {
        match self {
            Self::Hex => hex::decode(text).ok(),
            Self::Base64 => BASE64.decode(text).ok(),
        }
    }
}
