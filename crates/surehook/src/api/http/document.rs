//! Settings as a client sends them, before they are laid over the present ones.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use surehook_core::model::endpoint::{Destination, EndpointSettings, Ordering};
use surehook_store::Ref;
use surehook_types::Invalid;

use super::error;

/// Names that older Svix SDKs use.
const RENAMED: [(&str, &str); 2] = [("rateLimit", "throttleRate"), ("filterTypes", "eventTypes")];

/// Fields that change nothing, or that a client has read and sends back.
const IGNORED: [&str; 5] = ["id", "createdAt", "updatedAt", "version", "withheldHeaders"];

/// The fields that Svix's SDKs can send, and that a PUT therefore resets if they are left out. It
/// keeps any other, as that is Surehook's own.
const SVIX_FIELDS: &[&str] = &[
    "archived",
    "channels",
    "deprecated",
    "description",
    "disabled",
    "eventTypes",
    "featureFlags",
    "groupName",
    "metadata",
    "name",
    "schemas",
    "throttleRate",
    "type",
    "uid",
    "url",
];

/// Objects whose fields a PATCH changes one by one.
pub const NESTED: [&str; 4] = ["breaker", "ordering", "retry", "verify"];

/// The field `metadata` replaces every entry, as in Svix. `metadata.NAME` changes only that one.
const METADATA_ENTRY: &str = "metadata.";

#[derive(Clone, Debug, Deserialize)]
pub struct Document(Map<String, Value>);

impl Document {
    /// Removes a field that is not one of the settings.
    pub fn take<T: DeserializeOwned>(&mut self, field: &str) -> Result<Option<T>, Invalid> {
        let value = self.0.remove(field).unwrap_or_default();
        serde_json::from_value(value).map_err(|error| Invalid::new(field, error))
    }

    /// The same, for a field of one of the settings.
    pub fn take_within(&mut self, outer: &str, field: &str) -> Result<Option<String>, Invalid> {
        let value = self.0.get_mut(outer).and_then(|outer| outer.as_object_mut()?.remove(field));
        serde_json::from_value(value.unwrap_or_default())
            .map_err(|error| Invalid::new(format!("{outer}.{field}"), error))
    }

    /// Whether it gives a value for a field, such as `retry.capSeconds`.
    pub fn gives(&self, path: &str) -> bool {
        let value = match path.split_once('.') {
            Some((outer, inner)) => self.0.get(outer).and_then(|outer| outer.get(inner)),
            None => self.0.get(path),
        };
        value.is_some_and(|value| !value.is_null())
    }

    /// Gives a field that the path names, unless the body names it otherwise.
    pub fn named_by_path(mut self, field: &str, name: &str) -> Result<Self, Invalid> {
        match self.0.insert(field.to_owned(), name.into()) {
            Some(Value::String(other)) if other != name => {
                Err(Invalid::new(field, "differs from the one in the path"))
            }
            _ => Ok(self),
        }
    }

    /// A PUT that addresses something by its uid, and gives none, does not take that uid away.
    pub fn keeping_name<I>(mut self, name: &Ref<I>) -> Self {
        if let Ref::Uid(uid) = name {
            self.0.entry("uid").or_insert_with(|| uid.to_string().into());
        }
        self
    }

    /// Gives an endpoint that comes to lead to an inbox or an exchange the ordering `fifo`, unless
    /// the body names one. A null ordering returns such an endpoint to `fifo`.
    pub fn ordering_links(mut self, present: Option<&EndpointSettings>) -> Self {
        let is_link = |url: &Destination| matches!(url, Destination::Link(_));
        let was_link = present.is_some_and(|present| is_link(&present.url));
        let url = self.0.get("url").and_then(|url| Destination::deserialize(url).ok());
        let takes_default = match self.0.get("ordering") {
            Some(given) => given.is_null(),
            None => !was_link && present.is_none_or(|present| present.ordering == Ordering::None),
        };
        if takes_default && url.as_ref().map_or(was_link, is_link) {
            self.0.insert("ordering".into(), "fifo".into());
        }
        self
    }

    /// For a POST.
    pub fn create<T: DeserializeOwned>(self) -> Result<T, Invalid> {
        self.over(Map::new())
    }

    /// For a PUT.
    pub fn replace<T: Serialize + DeserializeOwned>(self, present: &T) -> Result<T, Invalid> {
        self.replace_keeping(present, &[])
    }

    /// For a PUT to a route where the SDKs cannot send the fields in `own` either.
    pub fn replace_keeping<T: Serialize + DeserializeOwned>(
        self,
        present: &T,
        own: &[&str],
    ) -> Result<T, Invalid> {
        let is_own = |name: &str| own.contains(&name) || !SVIX_FIELDS.contains(&name);
        let mut kept = fields(present);
        kept.retain(|name, _| is_own(name) && !self.0.contains_key(name));
        self.over(kept)
    }

    /// For a PATCH: an absent field keeps its value, and a null one returns to its default.
    pub fn patch<T: Serialize + DeserializeOwned>(self, present: &T) -> Result<T, Invalid> {
        self.over(fields(present))
    }

    fn over<T: DeserializeOwned>(mut self, mut merged: Map<String, Value>) -> Result<T, Invalid> {
        for (old, new) in RENAMED {
            if let Some(value) = self.0.remove(old) {
                self.0.entry(new).or_insert(value);
            }
        }
        // Dropping this older form would show a hidden event type to everyone.
        if let Some(flag) = self.0.remove("featureFlag").filter(|flag| !flag.is_null())
            && self.0.get("featureFlags").is_none_or(Value::is_null)
        {
            self.0.insert("featureFlags".into(), vec![flag].into());
        }
        let entries: Vec<_> =
            self.0.keys().filter(|name| name.starts_with(METADATA_ENTRY)).cloned().collect();
        let entries: Vec<_> = entries.iter().filter_map(|name| self.0.remove_entry(name)).collect();
        for (name, value) in
            self.0.into_iter().filter(|(name, _)| !IGNORED.contains(&name.as_str()))
        {
            match (merged.get_mut(&name), value) {
                (Some(Value::Object(present)), Value::Object(changes))
                    if NESTED.contains(&name.as_str()) =>
                {
                    present.extend(changes);
                }
                (_, value) => drop(merged.insert(name, value)),
            }
        }
        merged.retain(|_, value| !value.is_null());
        for (path, value) in entries {
            set_metadata_entry(&mut merged, &path[METADATA_ENTRY.len()..], value);
        }
        for name in NESTED {
            if let Some(Value::Object(nested)) = merged.get_mut(name) {
                nested.retain(|_, value| !value.is_null());
            }
        }

        let mut unknown = Vec::new();
        // The path has a question mark for each optional field that it goes through.
        let mut note =
            |path: serde_ignored::Path<'_>| unknown.push(path.to_string().replace(".?.", "."));
        let reader = serde_ignored::Deserializer::new(Value::Object(merged), &mut note);
        let settings =
            serde_path_to_error::deserialize(reader).map_err(|it| error::invalid(&it))?;
        unknown.pop().map_or(Ok(settings), |field| Err(Invalid::unknown_field(field)))
    }
}

/// Null removes the entry. Metadata that is not an object is left for its reader to refuse.
fn set_metadata_entry(settings: &mut Map<String, Value>, name: &str, value: Value) {
    if let Value::Object(metadata) = settings.entry("metadata").or_insert_with(|| Map::new().into())
    {
        match value {
            Value::Null => metadata.remove(name),
            value => metadata.insert(name.to_owned(), value),
        };
    }
}

fn fields(settings: &impl Serialize) -> Map<String, Value> {
    match serde_json::to_value(settings) {
        Ok(Value::Object(fields)) => fields,
        _ => unreachable!("settings are structs of plain data"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use surehook_core::model::endpoint::EndpointSettings;
    use surehook_core::model::event_type::EventTypeSettings;

    use super::*;

    fn document(value: Value) -> Document {
        serde_json::from_value(value).unwrap()
    }

    fn present() -> EndpointSettings {
        let retry = json!({"baseSeconds": 5, "maxAttempts": 3});
        document(json!({"url": "https://a.example", "description": "x", "retry": retry}))
            .create()
            .unwrap()
    }

    #[test]
    fn a_patch_tells_absent_from_null() {
        let patched = document(json!({"retry": {"baseSeconds": null}})).patch(&present()).unwrap();
        assert_eq!((patched.retry.base_seconds.0, patched.retry.max_attempts), (2.0, Some(3)));
        assert_eq!(patched.description, "x");
    }

    #[test]
    fn a_put_keeps_only_the_fields_that_stock_sdks_cannot_send() {
        let replaced = document(json!({"url": "https://b.example"})).replace(&present()).unwrap();
        assert_eq!((replaced.description.as_str(), replaced.retry), ("", present().retry));
    }

    #[test]
    fn a_single_feature_flag_of_an_older_sdk_still_hides_its_event_type() {
        let settings: EventTypeSettings =
            document(json!({"featureFlag": "beta"})).create().unwrap();
        assert_eq!(json!(settings.feature_flags), json!(["beta"]));
    }

    #[test]
    fn an_unknown_field_is_refused_by_name() {
        let error = document(json!({"retry": {"baseSecs": 1}})).patch(&present()).unwrap_err();
        assert_eq!(error.field, "retry.baseSecs");
    }
}
