//! An endpoint's custom headers.

use std::collections::BTreeMap;

use http::{HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};
use surehook_types::Invalid;

pub(super) const MAX_HEADERS: usize = 32;
pub(crate) const MAX_HEADER_BYTES: usize = 4_096;

/// Names that frame the request, or that Surehook sets itself.
const RESERVED: &[&str] = &[
    "connection",
    "content-encoding",
    "content-length",
    "content-type",
    "expect",
    "host",
    "keep-alive",
    "proxy-connection",
    "svix-id",
    "svix-signature",
    "svix-timestamp",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "webhook-attempt-id",
    "webhook-id",
    "webhook-signature",
    "webhook-source-query",
    "webhook-test",
    "webhook-timestamp",
];

/// A header whose name has one of these in it is never read back.
const SENSITIVE: &[&str] = &["auth", "cookie", "key", "passw", "secret", "signature", "token"];

/// Names keep the case that they were written in, and are compared without it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Headers(BTreeMap<String, String>);

impl Headers {
    pub(super) fn set(&mut self, name: &str, value: &str) -> Result<(), Invalid> {
        Invalid::unless_at_most(
            "headers",
            name.len() + value.len(),
            MAX_HEADER_BYTES,
            "bytes each",
        )?;
        let invalid = |problem| Invalid::new(format!("headers.{name}"), problem);
        HeaderName::try_from(name).map_err(|_| invalid("is not a header name"))?;
        if Self::is_reserved(name) {
            return Err(invalid("is set by Surehook, and cannot be replaced"));
        }
        let value = value.trim_matches([' ', '\t']);
        if !value.is_ascii() {
            return Err(invalid("must be in ASCII"));
        }
        HeaderValue::try_from(value)
            .map_err(|_| invalid("must not contain line breaks or control characters"))?;
        self.remove(name);
        self.0.insert(name.to_owned(), value.to_owned());
        Ok(())
    }

    pub(super) fn remove(&mut self, name: &str) {
        self.0.retain(|known, _| !known.eq_ignore_ascii_case(name));
    }

    /// Takes out the headers that are never read back.
    pub(super) fn take_sensitive(&mut self) -> impl Iterator<Item = (String, String)> {
        self.0.extract_if(.., |name, _| Self::is_sensitive(name))
    }

    /// Puts back a header that was checked when it was set.
    pub(super) fn restore(&mut self, name: String, value: String) {
        self.0.insert(name, value);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub(crate) fn is_reserved(name: &str) -> bool {
        RESERVED.iter().any(|reserved| reserved.eq_ignore_ascii_case(name))
    }

    /// Whether a value is long enough to be a secret, whatever its name.
    pub(super) fn may_be_secret(value: &str) -> bool {
        value.len() >= 12
    }

    pub fn is_sensitive(name: &str) -> bool {
        let name = name.to_ascii_lowercase();
        SENSITIVE.iter().any(|word| name.contains(word))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_compared_without_case() {
        let mut headers = Headers::default();
        headers.set("X-Team", "red").unwrap();
        headers.set("x-TEAM", " blue").unwrap();
        assert_eq!(headers.iter().collect::<Vec<_>>(), [("x-TEAM", "blue")]);
        assert!(Headers::is_sensitive("X-API-KEY") && !Headers::is_sensitive("X-Team"));
    }

    #[test]
    fn a_value_that_is_not_ascii_is_refused_as_such() {
        let invalid = Headers::default().set("X-Team", "Zürich").unwrap_err();
        assert_eq!(invalid.to_string(), "headers.X-Team: must be in ASCII");
    }

    #[test]
    fn a_header_cannot_reframe_or_forge_the_request() {
        for (name, value) in [("HOST", "a"), ("Webhook-Id", "a"), ("a b", "c"), ("a", "b\r\nc: d")]
        {
            assert!(Headers::default().set(name, value).is_err(), "{name}");
        }
    }
}
