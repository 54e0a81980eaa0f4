//! An application's settings, as a client sends them.

use serde::Deserialize;
use surehook_core::model::application::ApplicationSettings;
use surehook_types::Invalid;
use surehook_types::id::AppId;
use surehook_types::name::{Email, Label, Uid};

use crate::api::access::OwnerPath;
use crate::api::http::{Field, Fields, FromFields, MetadataPatch, Result, uid_to_create, within};

/// The body of a PATCH.
#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ApplicationPatch {
    name: Field<Label>,
    pub uid: Field<Uid>,
    former_id: Field<Uid>,
    #[serde(skip)]
    metadata: MetadataPatch,
    throttle_rate: Field<u32>,
    notify_email: Field<Email>,
}

/// The body of a POST or a PUT.
#[derive(Clone)]
pub struct ApplicationIn {
    pub settings: ApplicationPatch,
}

impl FromFields for ApplicationPatch {
    fn from_fields(mut fields: Fields) -> Result<Self, Invalid> {
        let metadata = fields.take_metadata()?;
        Ok(Self { metadata, ..fields.finish()? })
    }
}

impl FromFields for ApplicationIn {
    fn from_fields(fields: Fields) -> Result<Self, Invalid> {
        Ok(Self { settings: ApplicationPatch::from_fields(fields)? })
    }
}

impl ApplicationPatch {
    pub fn apply(self, present: ApplicationSettings) -> Result<ApplicationSettings, Invalid> {
        Ok(ApplicationSettings {
            name: self.name.required("name", present.name)?,
            uid: self.uid.checked::<AppId>(present.uid)?,
            former_id: self.former_id.optional(present.former_id),
            metadata: self.metadata.apply(present.metadata),
            throttle_rate: self.throttle_rate.optional(present.throttle_rate),
            notify_email: self.notify_email.optional(present.notify_email),
        })
    }
}

impl ApplicationIn {
    pub fn create(self) -> Result<ApplicationSettings, Invalid> {
        let default = ApplicationSettings::new(self.settings.name.demand("name")?);
        self.settings.apply(default)
    }

    pub fn replace(self, present: ApplicationSettings) -> Result<ApplicationSettings, Invalid> {
        let given = self.settings;
        let patch = ApplicationPatch {
            name: given.name.reset_if_absent(),
            uid: given.uid.reset_if_absent(),
            metadata: given.metadata.reset_if_absent(),
            throttle_rate: given.throttle_rate.reset_if_absent(),
            ..given
        };
        patch.apply(present)
    }
}

/// The settings of the application that a path names, from the field `application` of a body that
/// may also create it.
pub fn first_settings(path: &OwnerPath, application: Fields) -> Result<ApplicationSettings> {
    let uid = uid_to_create(path.app_ref()?, "application")?;
    let settings = application.read().and_then(|mut body: ApplicationIn| {
        body.settings.uid.set_by_path("uid", uid)?;
        body.create()
    });
    Ok(settings.map_err(|invalid| within("application", invalid))?)
}
