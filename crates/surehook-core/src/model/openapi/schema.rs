//! Turns a schema in an OpenAPI document into a JSON Schema that stands alone.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value, json};

use super::{MAX_SCHEMA_BYTES, follow, not_found, target};

/// The keywords whose value is a schema, or a list of them.
const NESTING: [&str; 15] = [
    "additionalItems",
    "additionalProperties",
    "allOf",
    "anyOf",
    "contains",
    "else",
    "if",
    "items",
    "not",
    "oneOf",
    "prefixItems",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];

/// The keywords whose value has a schema for each name.
const NAMING: [&str; 5] =
    ["$defs", "definitions", "dependentSchemas", "patternProperties", "properties"];

/// The schema of one media type of a request body, with that one's examples. What it refers to in
/// the document is copied into its `$defs`.
pub(super) fn of_content(document: &Value, content: &Value) -> Result<Value, String> {
    let given = &content["schema"];
    let is_only_a_reference = given.as_object().is_some_and(|members| members.len() == 1);
    let root = if is_only_a_reference { follow(document, given)? } else { given };

    let taken = root["$defs"].as_object().into_iter().flat_map(Map::keys).cloned().collect();
    let mut bundle = Bundle { document, root, names: HashMap::new(), taken, waiting: Vec::new() };
    let mut schema = root.clone();
    bundle.convert(&mut schema)?;
    let mut definitions = Map::new();
    let mut bytes = 0;
    while let Some((name, definition)) = bundle.waiting.pop() {
        count_bytes(&mut bytes, definition)?;
        let mut definition = definition.clone();
        bundle.convert(&mut definition)?;
        definitions.insert(name, definition);
    }

    let mut examples = Vec::from_iter(content.get("example").cloned());
    for example in content["examples"].as_object().into_iter().flat_map(Map::values) {
        if let Some(value) = follow(document, example)?.get("value") {
            count_bytes(&mut bytes, value)?;
            examples.push(value.clone());
        }
    }

    if let Value::Object(members) = &mut schema {
        if !examples.is_empty() {
            members.insert("examples".into(), examples.into());
        }
        if let Some(Value::Object(own)) = members.remove("$defs") {
            definitions.extend(own);
        }
        if !definitions.is_empty() {
            members.insert("$defs".into(), definitions.into());
        }
    }
    Ok(schema)
}

/// Stops before too much is copied. Many references can point into one large value.
fn count_bytes(bytes: &mut usize, copied: &Value) -> Result<(), String> {
    *bytes += copied.to_string().len();
    if *bytes > MAX_SCHEMA_BYTES {
        return Err(format!("may have at most {MAX_SCHEMA_BYTES} bytes of schema"));
    }
    Ok(())
}

struct Bundle<'a> {
    document: &'a Value,
    root: &'a Value,
    /// The name in `$defs` of each reference so far.
    names: HashMap<String, String>,
    taken: HashSet<String>,
    /// The definitions that have a name, and have not been copied yet.
    waiting: Vec<(String, &'a Value)>,
}

impl Bundle<'_> {
    fn convert(&mut self, schema: &mut Value) -> Result<(), String> {
        let members = match schema {
            Value::Array(list) => return list.iter_mut().try_for_each(|it| self.convert(it)),
            Value::Object(members) => members,
            _ => return Ok(()),
        };
        // It would change what the references below it mean.
        members.remove("$id");
        for (keyword, value) in members.iter_mut() {
            match (keyword.as_str(), value) {
                ("$ref", Value::String(reference)) => *reference = self.redirect(reference)?,
                (keyword, Value::Object(named)) if NAMING.contains(&keyword) => {
                    named.values_mut().try_for_each(|it| self.convert(it))?;
                }
                (keyword, value) if NESTING.contains(&keyword) => self.convert(value)?,
                _ => {}
            }
        }
        modernise(members);
        Ok(())
    }

    /// Where a reference points in the schema that is being made.
    fn redirect(&mut self, reference: &str) -> Result<String, String> {
        if let Some(name) = self.names.get(reference) {
            return Ok(format!("#/$defs/{name}"));
        }
        let Some(definition) = target(self.document, reference) else {
            // Generators put whole JSON Schemas into a document, whose references are to their own parts.
            let is_own = reference == "#" || target(self.root, reference).is_some();
            return if is_own { Ok(reference.to_owned()) } else { Err(not_found(reference)) };
        };
        let last_step = reference.rsplit('/').next().unwrap_or_default();
        let is_odd = |sign: char| !sign.is_ascii_alphanumeric() && !"-_.".contains(sign);
        let mut name = last_step.replace(is_odd, "_");
        while !self.taken.insert(name.clone()) {
            name = format!("{name}_{}", self.names.len());
        }
        self.names.insert(reference.to_owned(), name.clone());
        self.waiting.push((name.clone(), definition));
        Ok(format!("#/$defs/{name}"))
    }
}

/// Replaces the keywords that OpenAPI 3.0 has in place of JSON Schema's.
fn modernise(schema: &mut Map<String, Value>) {
    if let Some(example) = schema.remove("example") {
        schema.entry("examples").or_insert(json!([example]));
    }
    for (exclusive, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if let Some(&Value::Bool(is_exclusive)) = schema.get(exclusive) {
            schema.remove(exclusive);
            if is_exclusive && let Some(limit) = schema.remove(bound) {
                schema.insert(exclusive.into(), limit);
            }
        }
    }
    if schema.remove("nullable") != Some(Value::Bool(true)) {
        return;
    }
    if let Some(kind @ Value::String(_)) = schema.get_mut("type") {
        *kind = json!([kind.take(), "null"]);
        if let Some(Value::Array(choices)) = schema.get_mut("enum")
            && !choices.contains(&Value::Null)
        {
            choices.push(Value::Null);
        }
    } else {
        // References expect the definitions to stay where they are.
        let definitions = ["$defs", "definitions"].map(|keyword| schema.remove_entry(keyword));
        let not_null = std::mem::replace(schema, definitions.into_iter().flatten().collect());
        schema.insert("anyOf".into(), json!([not_null, {"type": "null"}]));
    }
}
