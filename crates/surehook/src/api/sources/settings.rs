//! A source's settings and secret, as a client sends them.

use serde::Deserialize;
use surehook_core::model::endpoint::Link;
use surehook_core::source::{
    AddressRange, Credentials, Dedupe, FormField, Pointer, Protection, Provider, ProviderName,
    Source, SourceOrdering, SourceSettings, SourceType, Verify,
};
use surehook_store::Error;
use surehook_types::Invalid;
use surehook_types::name::{Email, HeaderName, Label, Uid};

use super::config::Config;
use crate::api::http::{Field, Fields, FromFields, MetadataPatch, Nested, Result, within};

/// The body of a PATCH.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct SourcePatch {
    name: Field<Label>,
    pub uid: Field<Uid>,
    #[serde(skip)]
    metadata: MetadataPatch,
    provider: Option<ProviderName>,
    r#type: Field<SourceType>,
    verify: Field<Nested<Verify>>,
    allowed_addresses: Field<Vec<AddressRange>>,
    pub queue: Field<Link>,
    tolerance_seconds: Field<u32>,
    event_id: Field<Pointer>,
    event_type: Field<Pointer>,
    dedupe: Field<Dedupe>,
    ordering: Field<Nested<SourceOrdering>>,
    forward_headers: Field<Vec<HeaderName>>,
    notify_email: Field<Email>,
    /// Its secret may have been given as `verify.secret`.
    #[serde(skip)]
    config: Config,
    #[serde(skip)]
    pub secret_field: SecretField,
    verified: Option<bool>,
}

/// The body of a POST or a PUT.
pub struct SourceIn {
    pub settings: SourcePatch,
}

/// Where a body has its secret, or would have it.
#[derive(Clone, Copy, Default)]
pub enum SecretField {
    #[default]
    Config,
    Verify,
}

impl SecretField {
    /// Makes an error about the secret name that field.
    pub fn locate(self, error: Error) -> Error {
        match (self, error) {
            (Self::Verify, Error::Invalid(invalid)) if invalid.field == FormField::SECRET => {
                Invalid::new("verify.secret", invalid.problem).into()
            }
            (_, error) => error,
        }
    }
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
const READ_ONLY: &[&str] =
    &["ingestUrl", "previousSecretsExpireAt", "nextDueAt", "refused", "duplicates"];

impl FromFields for SourcePatch {
    fn from_fields(mut fields: Fields) -> Result<Self, Invalid> {
        fields.discard(READ_ONLY);
        let metadata = fields.take_metadata()?;
        let config = fields.take::<WithConfig>()?.config.unwrap_or_default();
        let mut patch = Self { metadata, config, ..fields.finish()? };
        if let Field::Given(verify) = &mut patch.verify {
            let WithSecret { secret } =
                verify.fields.take().map_err(|invalid| within("verify", invalid))?;
            if secret.is_some() || patch.config.secret.is_none() && patch.provider.is_none() {
                patch.secret_field = SecretField::Verify;
                patch.config.secret = secret;
            }
        }
        if let (Field::Absent, Some(seconds)) =
            (&patch.tolerance_seconds, patch.config.timestamp_grace_seconds)
        {
            patch.tolerance_seconds = Field::Given(seconds);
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
        let mut config = std::mem::take(&mut self.config);
        let verified = self.verified;
        let nulls_verify = matches!(self.verify, Field::Null);
        let mut settings = self.apply(source.settings.clone())?;
        config.apply_cron(&mut settings)?;
        let removes_verify = nulls_verify
            && settings.r#type == source.settings.r#type
            && source.settings.verify.is_some()
            && settings.verify.is_none();
        let credentials = config.into_credentials(settings.provider())?;
        source.configure(settings, credentials, verified.or(removes_verify.then_some(false)))
    }

    /// The `type` and `verify` that the body's three ways to name a provider come to.
    ///
    /// A client may send back what it has read, with only one of them changed. So those that are as
    /// they were give way.
    fn provider(
        &mut self,
        present: &SourceSettings,
    ) -> Result<(SourceType, Option<Verify>), Invalid> {
        let (r#type, verify) = (std::mem::take(&mut self.r#type), std::mem::take(&mut self.verify));
        let given_type = r#type.given().copied();
        let named = self.provider.map(ProviderName::provider);
        let Some(named) =
            named.filter(|&named| named != present.provider() || given_type.is_none())
        else {
            let verify = verify.merged_optional("verify", present.verify.clone())?;
            return Ok((r#type.required("type", present.r#type)?, verify));
        };

        let is_new = named != present.provider();
        let start = if is_new { named.verify() } else { present.verify.clone() };
        let verify = verify.merged_optional("verify", start)?;
        let verify = verify.filter(|verify| !is_new || Some(verify) != present.verify.as_ref());
        let verify = match (verify, named.verify()) {
            // A `verify` that names no provider has the default one.
            (Some(options), Some(own)) if options.provider == Default::default() => {
                Some(Verify { provider: own.provider, ..options })
            }
            (verify, own) => verify.or(own),
        };
        if given_type.is_some_and(|given| given != named.source_type() && given != present.r#type) {
            return Err(disagrees("type", named));
        }
        if verify.as_ref().is_some_and(|verify| verify.provider.provider() != named) {
            return Err(disagrees("verify", named));
        }
        Ok((named.source_type(), verify))
    }

    fn apply(mut self, present: SourceSettings) -> Result<SourceSettings, Invalid> {
        let (r#type, verify) = self.provider(&present)?;
        let default = SourceSettings::new(self.name.required("name", present.name)?, r#type);
        Ok(SourceSettings {
            name: default.name,
            uid: self.uid.optional(present.uid),
            metadata: self.metadata.apply(present.metadata),
            r#type: default.r#type,
            verify,
            cron: present.cron,
            allowed_addresses: (self.allowed_addresses.optional(present.allowed_addresses))
                .filter(|addresses| !addresses.is_empty()),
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

fn disagrees(field: &str, named: &Provider) -> Invalid {
    Invalid::new(field, format!("does not go with the provider {}; leave it out", named.name))
}

impl SourceIn {
    /// The settings and the credentials of a new source.
    pub fn create(self) -> Result<(SourceSettings, Credentials), Invalid> {
        let mut given = self.settings;
        let mut config = std::mem::take(&mut given.config);
        let least = match given.verified {
            Some(true) => Protection::Addresses,
            _ => Protection::UrlOnly,
        };
        let name = given.name.demand("name")?;
        let default = match given.provider.map(ProviderName::provider) {
            Some(named) if given.r#type.given().is_some_and(|&it| it != named.source_type()) => {
                return Err(disagrees("type", named));
            }
            Some(named) => SourceSettings::new(name, named.source_type()),
            None => {
                let missing = |_| Invalid::new("type", "is required, unless provider is given");
                SourceSettings::new(name, given.r#type.demand("type").map_err(missing)?)
            }
        };
        let mut settings = given.apply(default)?;
        config.apply_cron(&mut settings)?;
        let credentials = config.into_credentials(settings.provider())?;
        settings.require(least, credentials.credential.is_some())?;
        Ok((settings, credentials))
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
            config: given.config.replacing(),
            ..given
        }
    }
}
