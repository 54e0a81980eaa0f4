//! Standard Webhooks signatures: `v1` is HMAC-SHA256, and `v2a` is Ed25519.

use std::str::FromStr;
use std::time::Duration;

use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use aws_lc_rs::{digest, hmac};
use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use secrecy::{ExposeSecret, SecretSlice};
use serde::{Deserialize, Serialize, Serializer};

use crate::id::EndpointId;
use crate::time::Timestamp;

/// How far a signature's timestamp may be from the receiver's clock, either way.
pub const TOLERANCE: Duration = Duration::from_secs(300);

/// Writes padding, and reads keys that were saved with or without it.
pub const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// The kind of a signing key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum Scheme {
    /// HMAC-SHA256, with a secret that both sides have.
    #[default]
    Hmac,
    /// Ed25519, where the receiver has only the public key.
    Ed25519,
}

/// A signing key: `whsec_…` for HMAC, or `whsk_…` for Ed25519.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Secret {
    scheme: Scheme,
    bytes: SecretSlice<u8>,
}

/// What a signature covers.
pub struct Signed<'a> {
    /// The value of the header `webhook-id`.
    pub message_id: &'a str,
    /// The value of the header `webhook-timestamp`: seconds since 1970.
    pub timestamp: &'a str,
    /// The request's exact bytes.
    pub body: &'a [u8],
}

/// Why a request's signature was not accepted.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SignatureError {
    /// The timestamp is not a whole number.
    #[error("the timestamp is not a number of seconds")]
    BadTimestamp,
    /// The timestamp is this many seconds from the clock, which is more than [`TOLERANCE`].
    #[error("the timestamp is {0} seconds away from this clock")]
    Stale(u64),
    /// The secret is another, or the request was changed.
    #[error("no signature matches the secret")]
    NoMatch,
}

impl Signed<'_> {
    fn parts(&self) -> [&[u8]; 5] {
        [self.message_id.as_bytes(), b".", self.timestamp.as_bytes(), b".", self.body]
    }
}

impl Secret {
    /// A new key, from bytes that a secure random generator gave.
    pub fn generate(scheme: Scheme, random: [u8; 32]) -> Self {
        Self { scheme, bytes: random.to_vec().into() }
    }

    /// Which kind of key it is.
    pub fn scheme(&self) -> Scheme {
        self.scheme
    }

    /// The key itself.
    pub fn bytes(&self) -> &[u8] {
        self.bytes.expose_secret()
    }

    /// The key without its prefix.
    pub fn base64(&self) -> String {
        BASE64.encode(self.bytes())
    }

    /// What a receiver verifies with: the shared secret, or the public half of a key pair.
    pub fn verifying_key(&self) -> String {
        match self.scheme {
            Scheme::Hmac => format!("whsec_{}", self.base64()),
            Scheme::Ed25519 => format!("whpk_{}", BASE64.encode(self.key_pair().public_key())),
        }
    }

    /// One entry of the `webhook-signature` header.
    pub fn sign(&self, endpoint: EndpointId, signed: &Signed<'_>) -> String {
        match self.scheme {
            Scheme::Hmac => {
                let mut mac = hmac::Context::with_key(&self.hmac_key());
                signed.parts().iter().for_each(|part| mac.update(part));
                format!("v1,{}", BASE64.encode(mac.sign()))
            }
            Scheme::Ed25519 => {
                let mut hash = digest::Context::new(&digest::SHA256);
                hash.update(format!("{endpoint}.").as_bytes());
                signed.parts().iter().for_each(|part| hash.update(part));
                format!("v2a,{}", BASE64.encode(self.key_pair().sign(hash.finish().as_ref())))
            }
        }
    }

    /// Checks the timestamp, then the `v1` entries of a `webhook-signature` header in constant time.
    pub fn verify(
        &self,
        signed: &Signed<'_>,
        header: &str,
        now: Timestamp,
    ) -> Result<(), SignatureError> {
        let sent: i64 = signed.timestamp.parse().map_err(|_| SignatureError::BadTimestamp)?;
        let off_seconds = sent.abs_diff(now.seconds());
        if off_seconds > TOLERANCE.as_secs() {
            return Err(SignatureError::Stale(off_seconds));
        }
        let (key, content) = (self.hmac_key(), signed.parts().concat());
        header
            .split(' ')
            .filter_map(|entry| BASE64.decode(entry.strip_prefix("v1,")?).ok())
            .take(16)
            .find_map(|tag| hmac::verify(&key, &content, &tag).ok())
            .ok_or(SignatureError::NoMatch)
    }

    fn hmac_key(&self) -> hmac::Key {
        hmac::Key::new(hmac::HMAC_SHA256, self.bytes())
    }

    fn key_pair(&self) -> Ed25519KeyPair {
        Ed25519KeyPair::from_seed_unchecked(&self.bytes()[..32]).expect("any 32 bytes are a seed")
    }
}

impl FromStr for Secret {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let (scheme, encoded) = match text.strip_prefix("whsk_") {
            Some(encoded) => (Scheme::Ed25519, encoded),
            None => (Scheme::Hmac, text.strip_prefix("whsec_").unwrap_or(text)),
        };
        let bytes = BASE64.decode(encoded).map_err(|_| "must be whsec_ or whsk_, then base64")?;
        match (scheme, bytes.len()) {
            // Some libraries save an Ed25519 seed with its public key behind it.
            (Scheme::Hmac, 16..=128) | (Scheme::Ed25519, 32 | 64) => {
                Ok(Self { scheme, bytes: bytes.into() })
            }
            (Scheme::Hmac, length) => Err(format!("must hold 16 to 128 bytes, not {length}")),
            (Scheme::Ed25519, length) => Err(format!("must hold 32 bytes, not {length}")),
        }
    }
}

impl TryFrom<String> for Secret {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// Writes the private key itself, for the store to encrypt.
impl Serialize for Secret {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let prefix = if self.scheme == Scheme::Hmac { "whsec_" } else { "whsk_" };
        serializer.collect_str(&format_args!("{prefix}{}", self.base64()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::id::Id;

    #[test]
    fn imported_keys_work_as_people_save_them() {
        let padded = format!("whsec_{}", BASE64.encode([7; 20]));
        let unpadded = padded.trim_end_matches('=');
        for text in [&padded, unpadded, &padded[6..], &format!("{padded}\r\n")] {
            assert_eq!(text.parse::<Secret>().unwrap().verifying_key(), padded);
        }
        assert!(format!("whsec_{}", BASE64.encode([7; 18])).parse::<Secret>().is_ok());
        for text in ["whsec_", "whsec_not base64", "whsk_AAAA", "whpk_AAAA"] {
            assert!(text.parse::<Secret>().is_err(), "{text}");
        }
    }

    #[test]
    fn one_good_signature_in_time_is_enough() {
        let secret = Secret::generate(Scheme::Hmac, [1; 32]);
        let signed = Signed { message_id: "msg_1", timestamp: "1000", body: b"{}" };
        let good = secret.sign(EndpointId::from_bits(1), &signed);
        let at = |seconds| Timestamp::MIN + Duration::from_secs(seconds);

        assert_eq!(secret.verify(&signed, &format!("v1,AAAA junk {good}"), at(1_300)), Ok(()));
        assert_eq!(secret.verify(&signed, &good, at(1_301)), Err(SignatureError::Stale(301)));
        assert_eq!(secret.verify(&signed, &good, at(699)), Err(SignatureError::Stale(301)));
        let altered = Signed { body: b"{ }", ..signed };
        assert_eq!(secret.verify(&altered, &good, at(1_000)), Err(SignatureError::NoMatch));
    }
}
