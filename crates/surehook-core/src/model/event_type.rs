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
    /// The schemas by version, oldest first, in the order 1.9, 1.10, 2, 10.
    pub fn versions(&self) -> Vec<(&String, &serde_json::Value)> {
        let mut versions: Vec<_> = self.schemas.iter().flatten().collect();
        versions.sort_by_cached_key(|(version, _)| parts(version));
        versions
    }

    /// Refuses `schemas` that are one schema, whose keywords would be taken for versions.
    pub fn refuse_bare_schema(&self) -> Result<(), Invalid> {
        const KEYWORDS: [&str; 7] =
            ["$schema", "$ref", "type", "properties", "required", "examples", "items"];
        let is_keyword = |(name, value): (&String, &serde_json::Value)| {
            KEYWORDS.contains(&name.as_str()) || value.is_array()
        };
        if self.schemas.iter().flatten().any(is_keyword) {
            let problem = r#"needs a version for each schema, as in {"1": {"type": "object"}}"#;
            return Err(Invalid::new("schemas", problem));
        }
        Ok(())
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

/// A version's runs of digits and of other text, in a form that sorts numbers by their values.
fn parts(version: &str) -> Vec<(usize, Vec<u8>)> {
    let runs = version.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let part = |run: &[u8]| {
        if !run[0].is_ascii_digit() {
            return (usize::MAX, run.to_ascii_lowercase());
        }
        let digits: Vec<_> = run.iter().copied().skip_while(|&digit| digit == b'0').collect();
        (digits.len(), digits)
    };
    runs.map(part).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_in_the_order_of_their_numbers() {
        let order = ["1", "1.9", "1.10", "2", "10", "2026-02-01", "2026-10-01", "v9", "v10"];
        let schemas = order.iter().map(|&version| (version.to_owned(), true.into())).collect();
        let settings = EventTypeSettings { schemas: Some(schemas), ..Default::default() };
        let sorted: Vec<_> =
            settings.versions().into_iter().map(|(version, _)| version.as_str()).collect();
        assert_eq!(sorted, order);
    }
}
