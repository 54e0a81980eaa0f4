//! Event types from the `webhooks` of an OpenAPI document.

mod schema;

use serde::de::DeserializeOwned;
use serde_json::Value;
use surehook_types::Invalid;
use surehook_types::name::{EventTypeName, Label};

use super::event_type::EventTypeSettings;

const MAX_WEBHOOKS: usize = 1_000;
const MAX_SCHEMA_BYTES: usize = 512 << 10;
/// Each schema has its own copy of what it refers to, so together they can outgrow the document.
const MAX_TOTAL_BYTES: usize = 16 << 20;

/// The longest chain of references that is followed.
const MAX_HOPS: usize = 16;

/// OpenAPI 3.1 has `webhooks`. Documents of earlier versions use the extension.
const SECTIONS: [&str; 2] = ["webhooks", "x-webhooks"];

/// A webhook's operation is the first of these that it has.
const METHODS: [&str; 5] = ["post", "put", "patch", "delete", "get"];

/// What a document says of one event type.
#[derive(Debug)]
pub struct Webhook {
    pub name: EventTypeName,
    /// Where it is in the document, such as `webhooks.order.paid`.
    path: String,
    description: Option<String>,
    deprecated: bool,
    group_name: Option<Label>,
    feature_flags: Option<Vec<Label>>,
    schema: Option<Value>,
}

/// A document's webhooks, by name. An error's field is a path in the document.
pub fn webhooks(document: &Value) -> Result<Vec<Webhook>, Invalid> {
    let mut items = Vec::new();
    for section in SECTIONS {
        let named = document[section].as_object().into_iter().flatten();
        items.extend(named.map(|(name, item)| (name, section, item)));
    }
    items.sort_by_key(|(name, ..)| *name);
    items.dedup_by_key(|(name, ..)| *name);
    if items.is_empty() {
        return Err(Invalid::new("", "has nothing under webhooks or x-webhooks"));
    }
    Invalid::unless_at_most("", items.len(), MAX_WEBHOOKS, "webhooks")?;

    let mut webhooks = Vec::new();
    let mut total_bytes = 0;
    for (name, section, item) in items {
        let path = format!("{section}.{name}");
        let webhook = Webhook::read(document, name, &path, item)
            .map_err(|problem| Invalid::new(&path, problem))?;
        let bytes = webhook.schema.as_ref().map_or(0, |schema| schema.to_string().len());
        Invalid::unless_at_most(&path, bytes, MAX_SCHEMA_BYTES, "bytes of schema")?;
        total_bytes += bytes;
        Invalid::unless_at_most("", total_bytes, MAX_TOTAL_BYTES, "bytes of schemas")?;
        webhook.apply(EventTypeSettings::default()).check().map_err(|it| webhook.locate(it))?;
        webhooks.push(webhook);
    }
    Ok(webhooks)
}

impl Webhook {
    fn read(document: &Value, name: &str, path: &str, item: &Value) -> Result<Self, String> {
        let name = name.parse().map_err(|rule| format!("is an event type's name, so it {rule}"))?;
        let item = follow(document, item)?;
        let operation = METHODS.iter().find_map(|method| item.get(method));
        let operation = operation.ok_or("has no operation, such as post")?;
        let body = follow(document, &operation["requestBody"])?;

        let texts = [&operation["description"], &operation["summary"], &body["description"]];
        let one_flag: Option<Label> = member(operation, "x-svix-feature-flag")?;
        let flags: Option<Vec<Label>> = member(operation, "x-svix-feature-flags")?;
        let payload = json_content(body).filter(|content| content.get("schema").is_some());
        Ok(Self {
            name,
            path: path.to_owned(),
            description: texts.iter().find_map(|text| text.as_str()).map(|it| it.trim().to_owned()),
            deprecated: member(operation, "deprecated")?.unwrap_or(false),
            group_name: member(operation, "x-svix-group-name")?,
            feature_flags: flags.or(one_flag.map(|flag| vec![flag])),
            schema: payload.map(|content| schema::of_content(document, content)).transpose()?,
        })
    }

    /// What it makes of an event type. What the document does not give stays as it is, so that an
    /// import never shows a type that a feature flag hides. The schema replaces the newest version.
    pub fn apply(&self, present: EventTypeSettings) -> EventTypeSettings {
        let newest = present.versions().pop().map_or("1".into(), |(version, _)| version.clone());
        let mut schemas = present.schemas;
        if let Some(schema) = &self.schema {
            schemas.get_or_insert_default().insert(newest, schema.clone());
        }
        EventTypeSettings {
            description: self.description.clone().unwrap_or(present.description),
            archived: false,
            deprecated: self.deprecated,
            schemas,
            enforce_schema: present.enforce_schema,
            group_name: self.group_name.clone().or(present.group_name),
            feature_flags: self.feature_flags.clone().or(present.feature_flags),
        }
    }

    /// Adds the webhook's path in the document to an error about its event type.
    pub fn locate(&self, invalid: Invalid) -> Invalid {
        Invalid::new(&self.path, invalid)
    }
}

fn member<T: DeserializeOwned>(object: &Value, name: &str) -> Result<Option<T>, String> {
    serde_json::from_value(object[name].clone())
        .map_err(|error| format!("has a bad {name}: {error}"))
}

/// A request body's `application/json`, or else another type that is JSON.
fn json_content(body: &Value) -> Option<&Value> {
    let contents = body["content"].as_object()?;
    let other = || contents.iter().find(|(media_type, _)| media_type.contains("json"));
    contents.get("application/json").or_else(|| other().map(|(_, content)| content))
}

/// What a reference within the document, such as `#/components/schemas/Order`, points at.
fn target<'a>(document: &'a Value, reference: &str) -> Option<&'a Value> {
    let pointer = reference.strip_prefix('#').filter(|pointer| !pointer.is_empty())?;
    document.pointer(&percent_encoding::percent_decode_str(pointer).decode_utf8().ok()?)
}

/// The value itself, or what it refers to.
fn follow<'a>(document: &'a Value, mut value: &'a Value) -> Result<&'a Value, String> {
    for _ in 0..MAX_HOPS {
        let Some(reference) = value["$ref"].as_str() else { return Ok(value) };
        value = target(document, reference).ok_or_else(|| not_found(reference))?;
    }
    Err(format!("has a chain of more than {MAX_HOPS} references"))
}

fn not_found(reference: &str) -> String {
    format!("refers to {reference}, which is not in the document; no other file or URL is read")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn with_schema(schema: Value) -> Value {
        json!({"post": {"requestBody": {"content": {"application/json": {"schema": schema}}}}})
    }

    fn schema_of(schema: Value, components: Value) -> Value {
        let document = json!({"x-webhooks": {"a": with_schema(schema)}, "components": {"schemas": components}});
        webhooks(&document).unwrap().remove(0).schema.unwrap()
    }

    #[test]
    fn a_schema_takes_along_what_it_refers_to_and_nothing_else() {
        let node = json!({"properties": {"next": {"$ref": "#/components/schemas/Node"}}});
        let order = json!({"properties": {
            "first": {"$ref": "#/components/schemas/Node"},
            "nullable": {"const": {"$ref": "#/components/schemas/Unused"}},
        }});
        let components = json!({"Order": order, "Node": node, "Unused": {}});
        assert_eq!(
            schema_of(json!({"$ref": "#/components/schemas/Order"}), components),
            json!({
                "properties": {
                    "first": {"$ref": "#/$defs/Node"},
                    "nullable": {"const": {"$ref": "#/components/schemas/Unused"}},
                },
                "$defs": {"Node": {"properties": {"next": {"$ref": "#/$defs/Node"}}}},
            })
        );
    }

    #[test]
    fn the_keywords_of_openapi_3_0_become_those_of_json_schema() {
        let old = json!({"example": {}, "properties": {
            "a": {"type": "string", "enum": ["x"], "nullable": true},
            "b": {"allOf": [{"minimum": 0, "exclusiveMinimum": true}], "nullable": true},
            "c": {"maximum": 9, "exclusiveMaximum": false, "nullable": false},
        }});
        let new = json!({"examples": [{}], "properties": {
            "a": {"type": ["string", "null"], "enum": ["x", null]},
            "b": {"anyOf": [{"allOf": [{"exclusiveMinimum": 0}]}, {"type": "null"}]},
            "c": {"maximum": 9},
        }});
        assert_eq!(schema_of(old, json!({})), new);
    }

    #[test]
    fn a_nullable_schema_keeps_its_own_definitions_within_reach() {
        let (items, own) = (json!({"$ref": "#/$defs/a"}), json!({"a": {"type": "string"}}));
        let old = json!({"nullable": true, "items": items, "$defs": own});
        let new = json!({"anyOf": [{"items": items}, {"type": "null"}], "$defs": own});
        assert_eq!(schema_of(old, json!({})), new);
    }

    #[test]
    fn a_fault_or_a_limit_is_named() {
        let many = |count, item: Value| {
            Value::Object((0..count).map(|number| (format!("t{number}"), item.clone())).collect())
        };
        let text = |bytes| json!({"description": "x".repeat(bytes)});
        let shared = with_schema(json!({"$ref": "#/large"}));
        for (hooks, cause) in [
            (json!({}), "has nothing under webhooks"),
            (json!({"a b": {"post": {}}}), "webhooks.a b: is an event type's name"),
            (json!({"a": {}}), "webhooks.a: has no operation"),
            (json!({"a": {"$ref": "#/webhooks/a"}}), "more than 16 references"),
            (json!({"a": with_schema(json!({"items": {"$ref": "b.yaml"}}))}), "refers to b.yaml"),
            (json!({"a": with_schema(text(MAX_SCHEMA_BYTES))}), "at most 524288 bytes of schema"),
            (many(1_001, json!({"post": {}})), "at most 1000 webhooks"),
            (many(34, shared), "at most 16777216 bytes of schemas"),
        ] {
            let document = json!({"webhooks": hooks, "large": text(500_000)});
            let error = webhooks(&document).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
