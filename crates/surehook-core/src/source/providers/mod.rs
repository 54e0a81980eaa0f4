//! The registry of providers. The API, the command line, the console and the manual's table all
//! take their lists from [`PROVIDERS`].
//!
//! To add a provider, copy a file of this folder, such as `paddle.rs`, and add its name to the list
//! below. The tests then verify its sample, and print the row that the manual's table needs.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use surehook_types::Invalid;
use surehook_types::name::{HeaderName, Label};
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

use super::profile::Profile;
use super::scheme::{Algorithm, Encoding};

macro_rules! providers {
    ($($module:ident,)*) => {
        $(mod $module;)*

        /// Every provider, in the order in which people are offered them.
        pub static PROVIDERS: &[&Provider] = &[$(&$module::PROVIDER),*];
    };
}

providers! {
    stripe,
    github,
    shopify,
    slack,
    gitlab,
    paddle,
    twilio,
    svix,
    hmac,
    generic_webhook,
}

/// A service that sends webhooks: how it is set up, and how its requests are verified and read.
pub struct Provider {
    /// As in the API, on the command line and in stored settings.
    pub name: &'static str,
    /// Its name for people.
    pub label: &'static str,
    /// Whether Svix's SDKs know the name as a source's `type`. They refuse any other, so all other
    /// providers are of the type `generic-webhook`, and are named in `verify.provider`.
    pub is_svix_type: bool,
    /// What a user fills in.
    pub fields: &'static [FormField],
    /// Whether the provider chooses the secret. Otherwise the user does, and gives it to both sides.
    pub issues_secret: bool,
    /// What to do at the provider, given the source's URL.
    pub steps: &'static [&'static str],
    /// What its signature covers.
    pub signs: &'static str,
    /// How a repeated request is recognised.
    pub repeat_known_by: &'static str,
    /// What its proof does not protect against. Empty if there is nothing to add.
    pub caveat: &'static str,
    pub sample: Sample,
    build_profile: fn(&Setup<'_>) -> Result<Profile, Invalid>,
}

/// What a source's profile may depend on.
struct Setup<'a> {
    verify: Option<&'a Verify>,
    has_secret: bool,
}

/// A value that a user gives when setting up a source.
#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
pub struct FormField {
    /// Its path in the body of a source, such as `config.secret`.
    pub name: &'static str,
    pub label: &'static str,
    pub help: Option<&'static str>,
    pub required: bool,
    /// The value that applies if it is left out.
    pub default: Option<&'static str>,
    /// The only values that it may have. Empty for free text.
    #[schema(value_type = Vec<String>)]
    pub choices: &'static [&'static str],
}

/// A request as the provider sends it, and what must be read from it.
///
/// Make its signature with the provider's own SDK, or take it from the provider's manual.
pub struct Sample {
    pub secret: Option<&'static str>,
    pub headers: &'static [(&'static str, &'static str)],
    pub body: &'static str,
    pub event_type: &'static str,
    /// Absent if the provider sends no id that can be trusted.
    pub event_id: Option<&'static str>,
}

impl Sample {
    /// Where every sample was sent.
    pub const URL: &str = "https://hooks.example.com/in/sample";
    /// When every sample was signed, in seconds since 1970.
    pub const SIGNED_AT: i64 = 1_700_000_000;
}

impl Provider {
    /// The `type` of its sources.
    pub fn source_type(&'static self) -> SourceType {
        if self.is_svix_type { SourceType(self) } else { SourceType::generic() }
    }

    /// The field for its secret, if it has one.
    pub fn secret(&self) -> Option<&'static FormField> {
        self.fields.iter().find(|field| field.name == FormField::SECRET)
    }

    pub(super) fn profile(
        &self,
        verify: Option<&Verify>,
        has_secret: bool,
    ) -> Result<Profile, Invalid> {
        (self.build_profile)(&Setup { verify, has_secret })
    }
}

impl PartialEq for Provider {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Provider {}

impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl FormField {
    const SECRET: &str = "config.secret";

    const fn optional(name: &'static str, label: &'static str) -> Self {
        Self { name, label, help: None, required: false, default: None, choices: &[] }
    }

    const fn secret(help: &'static str) -> Self {
        Self { help: Some(help), required: true, ..Self::optional(Self::SECRET, "Secret") }
    }
}

/// Defines a type that is written as a provider's name, for those with or without `is_svix_type`.
macro_rules! provider_name {
    ($(#[$doc:meta])* $name:ident, is_svix_type: $is_svix_type:literal, schema: $schema:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name(&'static Provider);

        impl $name {
            pub fn provider(self) -> &'static Provider {
                self.0
            }

            /// Every value that it may have.
            pub fn names() -> Vec<&'static str> {
                providers_where($is_svix_type).map(|provider| provider.name).collect()
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.0.name)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let name = String::deserialize(deserializer)?;
                let found = providers_where($is_svix_type).find(|provider| provider.name == name);
                found.map(Self).ok_or_else(|| {
                    let names = Self::names().join("`, `");
                    de::Error::custom(format!("unknown variant `{name}`, expected one of `{names}`"))
                })
            }
        }

        impl PartialSchema for $name {
            fn schema() -> RefOr<Schema> {
                ObjectBuilder::new().schema_type(Type::String).enum_values(Some(Self::names())).into()
            }
        }

        impl ToSchema for $name {
            fn name() -> std::borrow::Cow<'static, str> {
                $schema.into()
            }
        }
    };
}

fn providers_where(is_svix_type: bool) -> impl Iterator<Item = &'static Provider> {
    PROVIDERS.iter().copied().filter(move |provider| provider.is_svix_type == is_svix_type)
}

provider_name! {
    /// A source's `type`: a provider that Svix's SDKs know.
    SourceType, is_svix_type: true, schema: "SourceType"
}

provider_name! {
    /// A source's `verify.provider`: a provider that Svix's SDKs do not know.
    VerifyProvider, is_svix_type: false, schema: "Provider"
}

impl SourceType {
    /// The type `generic-webhook`.
    pub fn generic() -> Self {
        Self(&generic_webhook::PROVIDER)
    }
}

impl Default for VerifyProvider {
    fn default() -> Self {
        Self(&hmac::PROVIDER)
    }
}

/// All but `provider` describe the scheme of the provider `hmac`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Verify {
    pub provider: VerifyProvider,
    /// `x-signature` by default.
    pub signature_header: Option<HeaderName>,
    /// What stands before the signature, such as `sha256=`.
    pub prefix: Option<Label>,
    /// `x-timestamp` by default. It holds seconds since 1970.
    pub timestamp_header: Option<HeaderName>,
    pub id_header: Option<HeaderName>,
    pub type_header: Option<HeaderName>,
    /// `{timestamp}.{body}` by default. It may also hold `{id}`.
    pub signed_string: Option<String>,
    pub algorithm: Option<Algorithm>,
    pub encoding: Option<Encoding>,
}

impl Verify {
    pub(super) fn check(&self, source_type: SourceType) -> Result<(), Invalid> {
        if source_type != SourceType::generic() {
            return Err(Invalid::new("verify", "goes only with the type generic-webhook"));
        }
        let without_options = Self { provider: self.provider, ..Self::default() };
        if *self.provider.0 != hmac::PROVIDER && *self != without_options {
            return Err(Invalid::new("verify", "takes only a secret, unless its provider is hmac"));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use bytes::Bytes;
    use http::HeaderMap;
    use serde_json::json;
    use surehook_types::time::Timestamp;

    use super::*;
    use crate::source::{Inbound, Parsed, Refusal, RefusalReason, Verifier};

    /// Sends a provider's sample to a source that has this secret, with this body.
    fn receive(
        provider: &'static Provider,
        secret: Option<&str>,
        body: &str,
    ) -> Result<Parsed, Refusal> {
        let verify = (!provider.is_svix_type).then(|| json!({"provider": provider.name}));
        let settings = json!({"name": "a", "type": provider.source_type(), "verify": verify});
        let verifier = Verifier::new(serde_json::from_value(settings).unwrap(), secret).unwrap();
        assert_eq!(verifier.settings.provider(), provider);

        let mut headers = HeaderMap::new();
        for &(name, value) in provider.sample.headers {
            headers.insert(name, value.parse().unwrap());
        }
        let body = Bytes::from(body.to_owned());
        let request = Inbound { url: Sample::URL, headers: &headers, body: &body };
        let claim = verifier.claim(&headers)?;
        verifier.check_time(&claim, Timestamp::from_micros(Sample::SIGNED_AT * 1_000_000))?;
        verifier.verify(&claim, &request)?;
        Ok(verifier.read(&request))
    }

    #[test]
    fn every_providers_sample_is_verified_and_read() {
        for &provider in PROVIDERS {
            let sample = &provider.sample;
            let parsed = receive(provider, sample.secret, sample.body);
            let parsed = parsed.unwrap_or_else(|refusal| panic!("{provider:?}: {refusal}"));
            let Parsed::Event(arrival) = parsed else { panic!("{provider:?}: a handshake") };
            let trusted_id =
                arrival.event.event_id.as_deref().filter(|_| arrival.fingerprint.is_none());
            assert_eq!(trusted_id, sample.event_id, "{provider:?}");
            assert_eq!(&*arrival.event.event_type, sample.event_type, "{provider:?}");
            assert_eq!(arrival.event.problem(), None, "{provider:?}");
        }
    }

    #[test]
    fn no_sample_passes_with_another_secret_or_a_signed_body_changed() {
        let bad_signature = Some(RefusalReason::BadSignature);
        for &provider in PROVIDERS.iter().filter(|provider| provider.secret().is_some()) {
            let sample = &provider.sample;
            let reason =
                |secret, body| receive(provider, secret, body).err().map(|error| error.reason);
            let other_secret = Some("whsec_YW5vdGhlciBzZWNyZXQgb2YgMjQgYi4u");
            assert_eq!(reason(other_secret, sample.body), bad_signature, "{provider:?}");

            let changed_body = format!("{}0", sample.body);
            let expected = bad_signature.filter(|_| !provider.signs.starts_with("nothing"));
            let outcome = receive(provider, sample.secret, &changed_body);
            assert_eq!(outcome.err().map(|error| error.reason), expected, "{provider:?}");
        }
    }

    #[test]
    fn names_are_unique_and_those_in_stored_settings_stay() {
        let names: BTreeSet<_> = PROVIDERS.iter().map(|provider| provider.name).collect();
        assert_eq!(names.len(), PROVIDERS.len());
        for name in ["generic-webhook", "github", "shopify", "slack", "stripe", "svix"] {
            assert!(SourceType::names().contains(&name), "{name}");
        }
        for name in ["gitlab", "hmac", "paddle", "twilio"] {
            assert!(VerifyProvider::names().contains(&name), "{name}");
        }
    }
}
