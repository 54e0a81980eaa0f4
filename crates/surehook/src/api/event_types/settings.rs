//! An event type's settings, as a client sends them.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use surehook_core::model::event_type::EventTypeSettings;
use surehook_types::Invalid;
use surehook_types::name::{EventTypeName, Label};
use utoipa::ToSchema;

use crate::api::http::{Field, Fields, FromFields, Result};

/// The body of a PATCH.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct EventTypePatch {
    /// It cannot be changed, so it may only agree with the path.
    pub name: Field<EventTypeName>,
    description: Field<String>,
    archived: Field<bool>,
    deprecated: Field<bool>,
    pub schemas: Field<BTreeMap<String, Value>>,
    enforce_schema: Field<bool>,
    group_name: Field<Label>,
    feature_flags: Field<Vec<Label>>,
}

// The body of a POST.
#[derive(Deserialize, ToSchema)]
pub struct EventTypeIn {
    pub name: EventTypeName,
    #[serde(flatten)]
    #[schema(value_type = EventTypeSettings)]
    pub settings: EventTypePatch,
}

impl FromFields for EventTypePatch {
    fn from_fields(fields: Fields) -> Result<Self, Invalid> {
        fields.finish()
    }
}

impl FromFields for EventTypeIn {
    fn from_fields(fields: Fields) -> Result<Self, Invalid> {
        let settings: EventTypePatch = fields.finish()?;
        Ok(Self { name: settings.name.demand("name")?, settings })
    }
}

impl EventTypePatch {
    /// What this body does as that of a PUT.
    pub fn into_replacement(self) -> Self {
        Self {
            description: self.description.reset_if_absent(),
            archived: self.archived.reset_if_absent(),
            deprecated: self.deprecated.reset_if_absent(),
            schemas: self.schemas.reset_if_absent(),
            group_name: self.group_name.reset_if_absent(),
            feature_flags: self.feature_flags.reset_if_absent(),
            ..self
        }
    }

    pub fn apply(self, present: EventTypeSettings) -> EventTypeSettings {
        let default = EventTypeSettings::default();
        EventTypeSettings {
            description: self.description.defaulted(present.description, default.description),
            archived: self.archived.defaulted(present.archived, default.archived),
            deprecated: self.deprecated.defaulted(present.deprecated, default.deprecated),
            schemas: self.schemas.optional(present.schemas),
            enforce_schema: (self.enforce_schema)
                .defaulted(present.enforce_schema, default.enforce_schema),
            group_name: self.group_name.optional(present.group_name),
            feature_flags: self.feature_flags.optional(present.feature_flags),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_single_feature_flag_of_an_older_sdk_still_hides_its_event_type() {
        let body: Fields = serde_json::from_value(json!({"featureFlag": "beta"})).unwrap();
        let settings = body.read::<EventTypePatch>().unwrap().apply(EventTypeSettings::default());
        assert_eq!(json!(settings.feature_flags), json!(["beta"]));
    }
}
