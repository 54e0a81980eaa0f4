//! An endpoint's settings, as a client sends them.
//!
//! A new setting needs a field in [`EndpointSettings`]. The compiler then asks for its default, and
//! for a line in [`EndpointPatch::apply`].

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use surehook_core::access::portal_limits::PortalLimits;
use surehook_core::model::breaker::BreakerPolicy;
use surehook_core::model::endpoint::{
    Destination, EndpointSettings, EventTypePattern, ExtraScheme, Filter, Format, Ordering,
};
use surehook_core::model::retry::RetryPolicy;
use surehook_types::Invalid;
use surehook_types::id::{EndpointId, OwnerKind};
use surehook_types::name::{Channel, Email, Uid};
use surehook_types::signing::{Scheme, Secret};
use surehook_types::time::Seconds;
use utoipa::ToSchema;

use super::extra_signature::ExtraSignatureIn;
use crate::api::http::{Field, Fields, FromFields, MetadataPatch, Nested, Result};

/// The body of a PATCH.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct EndpointPatch {
    url: Field<Destination>,
    pub uid: Field<Uid>,
    former_id: Field<Uid>,
    description: Field<String>,
    #[serde(skip)]
    metadata: MetadataPatch,
    disabled: Field<bool>,
    event_types: Field<Vec<EventTypePattern>>,
    channels: Field<Vec<Channel>>,
    filter: Field<Value>,
    throttle_rate: Field<u32>,
    max_concurrency: Field<u32>,
    timeout_seconds: Field<Seconds>,
    retry: Field<Nested<RetryPolicy>>,
    breaker: Field<Nested<BreakerPolicy>>,
    ordering: Field<Ordering>,
    format: Field<Format>,
    notify_email: Field<Email>,
    /// It is sealed with the credentials, so [`Self::apply`] leaves it to its own module.
    pub extra_signature: Field<Nested<ExtraScheme>>,
}

// What the OpenAPI document says of an `EndpointPatch`.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "it only describes a body")]
pub struct EndpointChange {
    #[serde(flatten)]
    settings: EndpointSettings,
    extra_signature: Option<ExtraSignatureIn>,
}

// The body of a POST or a PUT.
#[derive(Deserialize, ToSchema)]
pub struct EndpointIn {
    #[serde(flatten)]
    #[schema(value_type = EndpointChange)]
    pub settings: EndpointPatch,
    #[serde(flatten)]
    #[schema(inline)]
    pub credentials: CredentialsIn,
}

/// These can be given only when the endpoint is created. Later they have routes of their own.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CredentialsIn {
    /// `whsec_…` or `whsk_…`. One is made if it is absent.
    #[schema(value_type = Option<String>)]
    pub secret: Option<Secret>,
    /// The kind of secret to make.
    pub signature_scheme: Option<Scheme>,
    pub headers: Option<BTreeMap<String, String>>,
}

/// What only an answer has. A client may send back what it has read.
const READ_ONLY: &[&str] = &[
    "withheldHeaders",
    "authentication",
    "withheldAuthentication",
    "previousSecretsExpireAt",
    "runsScript",
    "wildcardFlags",
    "health",
];

impl FromFields for EndpointPatch {
    fn from_fields(mut fields: Fields) -> Result<Self, Invalid> {
        fields.discard(READ_ONLY);
        let metadata = fields.take_metadata()?;
        Ok(Self { metadata, ..fields.finish()? })
    }
}

impl FromFields for EndpointIn {
    fn from_fields(mut fields: Fields) -> Result<Self, Invalid> {
        let credentials = fields.take()?;
        Ok(Self { credentials, settings: EndpointPatch::from_fields(fields)? })
    }
}

/// `limits` are those that bind the caller, if any do.
fn defaults(url: Destination, limits: Option<&PortalLimits>) -> EndpointSettings {
    let mut defaults = EndpointSettings::new(url);
    if let Some(limits) = limits {
        limits.fit_defaults(&mut defaults);
    }
    defaults
}

impl EndpointPatch {
    /// The settings of a new endpoint.
    pub fn create(self, limits: Option<&PortalLimits>) -> Result<EndpointSettings, Invalid> {
        let default = defaults(self.url.demand("url")?, limits);
        self.apply(default, limits)
    }

    pub fn apply(
        self,
        present: EndpointSettings,
        limits: Option<&PortalLimits>,
    ) -> Result<EndpointSettings, Invalid> {
        // An unordered web endpoint that comes to lead to an inbox or an exchange takes their default.
        let keeps_ordering = present.url.origin().is_none() || present.ordering != Ordering::None;
        let url = self.url.required("url", present.url)?;
        let default = defaults(url, limits);
        let ordering = if keeps_ordering { present.ordering } else { default.ordering };
        let filter = self.filter.try_map(Filter::new)?.optional(present.filter);

        Ok(EndpointSettings {
            url: default.url,
            uid: self.uid.checked::<EndpointId>(present.uid)?,
            former_id: self.former_id.optional(present.former_id),
            description: self.description.defaulted(present.description, default.description),
            metadata: self.metadata.apply(present.metadata),
            disabled: self.disabled.defaulted(present.disabled, default.disabled),
            event_types: self.event_types.optional(present.event_types),
            wildcard_flags: present.wildcard_flags,
            channels: self.channels.optional(present.channels),
            filter,
            throttle_rate: self.throttle_rate.optional(present.throttle_rate),
            max_concurrency: (self.max_concurrency)
                .defaulted(present.max_concurrency, default.max_concurrency),
            timeout_seconds: (self.timeout_seconds)
                .defaulted(present.timeout_seconds, default.timeout_seconds),
            retry: self.retry.merged("retry", present.retry, default.retry)?,
            breaker: self.breaker.merged("breaker", present.breaker, default.breaker)?,
            ordering: self.ordering.defaulted(ordering, default.ordering),
            format: self.format.defaulted(present.format, default.format),
            notify_email: self.notify_email.optional(present.notify_email),
        })
    }
}

impl EndpointIn {
    /// What this body does to an endpoint that exists.
    pub fn into_replacement(self, owner: OwnerKind) -> Result<EndpointPatch, Invalid> {
        self.credentials.refuse()?;
        let mut given = self.settings;
        // Svix's ingest endpoints have no filters, and its operational ones have no channels. So
        // there, those are Surehook's own fields.
        if owner != OwnerKind::Source {
            given.event_types = given.event_types.reset_if_absent();
        }
        if owner == OwnerKind::Application {
            given.channels = given.channels.reset_if_absent();
        }
        Ok(EndpointPatch {
            url: given.url.reset_if_absent(),
            uid: given.uid.reset_if_absent(),
            description: given.description.reset_if_absent(),
            metadata: given.metadata.reset_if_absent(),
            disabled: given.disabled.reset_if_absent(),
            throttle_rate: given.throttle_rate.reset_if_absent(),
            retry: given.retry.replacing(),
            breaker: given.breaker.replacing(),
            extra_signature: given.extra_signature.replacing(),
            ..given
        })
    }
}

impl CredentialsIn {
    fn refuse(&self) -> Result<(), Invalid> {
        let field = match self {
            Self { secret: Some(_), .. } => "secret",
            Self { signature_scheme: Some(_), .. } => "signatureScheme",
            Self { headers: Some(_), .. } => "headers",
            _ => return Ok(()),
        };
        Err(Invalid::new(field, "can be given only when the endpoint is created"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read<T: FromFields>(body: Value) -> T {
        serde_json::from_value::<Fields>(body).unwrap().read().unwrap()
    }

    fn present() -> EndpointSettings {
        let retry = json!({"baseSeconds": 5, "maxAttempts": 3});
        let body = json!({"url": "https://a.example", "description": "x", "retry": retry});
        read::<EndpointIn>(body).settings.create(None).unwrap()
    }

    fn patch(body: Value) -> Result<EndpointSettings, Invalid> {
        read::<EndpointPatch>(body).apply(present(), None)
    }

    fn put(body: Value) -> EndpointSettings {
        let patch = read::<EndpointIn>(body).into_replacement(OwnerKind::Application).unwrap();
        patch.apply(present(), None).unwrap()
    }

    #[test]
    fn a_patch_tells_absent_from_null() {
        let patched = patch(json!({"retry": {"baseSeconds": null}})).unwrap();
        assert_eq!((patched.retry.base_seconds.0, patched.retry.max_attempts), (2.0, Some(3)));
        assert_eq!(patched.description, "x");
    }

    #[test]
    fn a_put_keeps_only_the_fields_that_stock_sdks_cannot_send() {
        let replaced = put(json!({"url": "https://b.example"}));
        assert_eq!((replaced.description.as_str(), replaced.retry), ("", present().retry));
    }

    #[test]
    fn a_put_replaces_a_nested_setting_whole() {
        let replaced = put(json!({"url": "https://b.example", "retry": {"maxAttempts": 9}}));
        assert_eq!((replaced.retry.base_seconds.0, replaced.retry.max_attempts), (2.0, Some(9)));
    }

    #[test]
    fn an_unknown_field_is_refused_by_name_unless_it_is_null() {
        let error = patch(json!({"retry": {"baseSecs": 1}})).unwrap_err();
        assert_eq!(error.field, "retry.baseSecs");
        assert_eq!(patch(json!({"secret": null, "retry": {"baseSecs": null}})), Ok(present()));
    }
}
