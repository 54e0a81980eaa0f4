//! A source's settings and secret, as a client sends them.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use surehook_core::model::endpoint::Link;
use surehook_core::source::{
    Dedupe, Pointer, Source, SourceOrdering, SourceSettings, SourceType, Verify,
};
use surehook_types::Invalid;
use surehook_types::name::{Email, HeaderName, Label, Uid};
use utoipa::ToSchema;

use crate::api::http::{Field, Fields, FromFields, MetadataPatch, Nested, Result, within};

/// The body of a PATCH.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct SourcePatch {
    name: Field<Label>,
    pub uid: Field<Uid>,
    #[serde(skip)]
    metadata: MetadataPatch,
    r#type: Field<SourceType>,
    verify: Field<Nested<Verify>>,
    pub queue: Field<Link>,
    tolerance_seconds: Field<u32>,
    event_id: Field<Pointer>,
    event_type: Field<Pointer>,
    dedupe: Field<Dedupe>,
    ordering: Field<Nested<SourceOrdering>>,
    forward_headers: Field<Vec<HeaderName>>,
    notify_email: Field<Email>,
    /// From `verify.secret`, or else from `config.secret`.
    #[serde(skip)]
    secret: Option<String>,
    verified: Option<bool>,
}

/// The body of a POST or a PUT.
pub struct SourceIn {
    pub settings: SourcePatch,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The provider's secret, which is never read back. With `verify`, it may be given there.
    #[serde(skip_serializing)]
    #[schema(write_only)]
    pub secret: Option<String>,
}

#[derive(Deserialize)]
struct WithConfig {
    config: Option<Config>,
}

#[derive(Deserialize)]
struct WithSecret {
    secret: Option<String>,
}

/// What only an answer has. A client may send back what it has read.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "they are read only to be dropped")]
struct ReadOnly {
    ingest_url: Option<Value>,
    previous_secrets_expire_at: Option<Value>,
    refused: Option<Value>,
    duplicates: Option<Value>,
}

impl FromFields for SourcePatch {
    fn from_fields(mut fields: Fields) -> Result<Self, Invalid> {
        fields.take::<ReadOnly>()?;
        let metadata = fields.take_metadata()?;
        let config = fields.take::<WithConfig>()?.config.unwrap_or_default();
        let mut patch = Self { metadata, secret: config.secret, ..fields.finish()? };
        if let Field::Given(verify) = &mut patch.verify {
            let WithSecret { secret } =
                verify.fields.take().map_err(|invalid| within("verify", invalid))?;
            patch.secret = secret.or(patch.secret);
        }
        Ok(patch)
    }
}

impl FromFields for SourceIn {
    fn from_fields(fields: Fields) -> Result<Self, Invalid> {
        Ok(Self { settings: SourcePatch::from_fields(fields)? })
    }
}

impl SourcePatch {
    pub fn configure(mut self, source: &mut Source) -> Result<(), Invalid> {
        let secret = self.secret.take();
        let verified = self.verified;
        let settings = self.apply(source.settings.clone())?;
        // The type is as it was, so only an explicit `"verify": null` can have removed it.
        let removes_verify = settings.r#type == source.settings.r#type
            && source.settings.verify.is_some()
            && settings.verify.is_none();
        source.configure(settings, secret, verified.or(removes_verify.then_some(false)))
    }

    fn apply(self, present: SourceSettings) -> Result<SourceSettings, Invalid> {
        let name = self.name.required("name", present.name)?;
        let default = SourceSettings::new(name, self.r#type.required("type", present.r#type)?);
        Ok(SourceSettings {
            name: default.name,
            uid: self.uid.optional(present.uid),
            metadata: self.metadata.apply(present.metadata),
            r#type: default.r#type,
            verify: self.verify.merged_optional("verify", present.verify)?,
            queue: self.queue.optional(present.queue),
            tolerance_seconds: (self.tolerance_seconds)
                .defaulted(present.tolerance_seconds, default.tolerance_seconds),
            event_id: self.event_id.optional(present.event_id),
            event_type: self.event_type.optional(present.event_type),
            dedupe: self.dedupe.defaulted(present.dedupe, default.dedupe),
            ordering: self.ordering.merged_optional("ordering", present.ordering)?,
            forward_headers: (self.forward_headers)
                .defaulted(present.forward_headers, default.forward_headers),
            notify_email: self.notify_email.optional(present.notify_email),
        })
    }
}

impl SourceIn {
    /// The settings and the secret of a new source.
    pub fn create(self) -> Result<(SourceSettings, Option<String>), Invalid> {
        let mut given = self.settings;
        let secret = given.secret.take();
        let must_verify = given.verified == Some(true);
        let default = SourceSettings::new(given.name.demand("name")?, given.r#type.demand("type")?);
        let settings = given.apply(default)?;
        settings.check_verification(secret.is_some(), must_verify)?;
        Ok((settings, secret))
    }

    /// What this body does to a source that exists.
    pub fn into_replacement(self) -> SourcePatch {
        let given = self.settings;
        SourcePatch {
            name: given.name.reset_if_absent(),
            uid: given.uid.reset_if_absent(),
            metadata: given.metadata.reset_if_absent(),
            r#type: given.r#type.reset_if_absent(),
            verify: given.verify.replacing(),
            ordering: given.ordering.replacing(),
            ..given
        }
    }
}
