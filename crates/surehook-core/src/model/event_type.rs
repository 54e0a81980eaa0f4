//! An event type: an entry in the catalogue of what can be sent. Publishing needs none.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use surehook_types::Invalid;
use surehook_types::name::{EventTypeName, Label};
use surehook_types::time::Timestamp;
use utoipa::ToSchema;

#[derive(Clone, Debug, PartialEq)]
pub struct EventType {
    pub name: EventTypeName,
    pub settings: EventTypeSettings,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct EventTypeSettings {
    #[schema(max_length = 16384)]
    pub description: String,
    /// Messages of an archived type are refused.
    pub archived: bool,
    pub deprecated: bool,
    /// A JSON Schema for each version of the payload.
    pub schemas: Option<BTreeMap<String, serde_json::Value>>,
    /// Whether a payload that matches none of the schemas is refused.
    pub enforce_schema: bool,
    pub group_name: Option<Label>,
    #[schema(max_items = 100)]
    pub feature_flags: Option<Vec<Label>>,
}

impl EventTypeSettings {
    /// The schemas by version, oldest first, with 10 after 9.
    pub fn versions(&self) -> Vec<(&String, &serde_json::Value)> {
        let mut versions: Vec<_> = self.schemas.iter().flatten().collect();
        versions.sort_by_key(|(version, _)| version.len());
        versions
    }

    pub fn check(&self) -> Result<(), Invalid> {
        let versions = self.schemas.as_ref().map_or(0, BTreeMap::len);
        if self.enforce_schema && versions == 0 {
            return Err(Invalid::new("enforceSchema", "needs at least one of schemas"));
        }
        let flags = self.feature_flags.as_ref().map_or(0, Vec::len);
        Invalid::unless_at_most("featureFlags", flags, 100, "entries")?;
        Invalid::unless_at_most("schemas", versions, 16, "versions")?;
        Invalid::unless_at_most("description", self.description.len(), 16_384, "bytes")
    }
}
