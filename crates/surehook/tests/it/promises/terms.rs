//! What an OpenAPI document lets a program rely on, and what a later one takes away.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

/// Each has the sign that makes a greater number more generous.
const BOUNDS: [(&str, f64); 6] = [
    ("maximum", 1.0),
    ("maxLength", 1.0),
    ("maxItems", 1.0),
    ("minimum", -1.0),
    ("minLength", -1.0),
    ("minItems", -1.0),
];

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Request,
    Answer,
}

/// A location is an operation, or a value in its request or its answer.
#[derive(Default)]
struct Terms {
    locations: BTreeSet<String>,
    /// What a program may do at a location, or will find there.
    offers: BTreeSet<(String, String)>,
    /// What a program must do at a location, or cope with.
    demands: BTreeSet<(String, String)>,
    bounds: BTreeMap<(String, &'static str), f64>,
}

pub fn breaches(old: &Value, new: &Value) -> Vec<String> {
    let (old, new) = (Terms::of(old), Terms::of(new));
    let gone =
        old.locations.difference(&new.locations).map(|location| format!("{location} is gone"));
    let withdrawn = (old.offers.difference(&new.offers))
        .filter(|(location, _)| new.locations.contains(location))
        .map(|(location, offer)| format!("{location} no longer {offer}"));
    let demanded = (new.demands.difference(&old.demands))
        .filter(|(location, _)| old.locations.contains(location))
        .map(|(location, demand)| format!("{location} now {demand}"));
    let tightened = (new.bounds.iter())
        .filter(|&(key, bound)| {
            old.locations.contains(&key.0) && old.bounds.get(key).is_none_or(|it| it > bound)
        })
        .map(|((location, name), _)| format!("{location} has a tighter {name}"));
    gone.chain(withdrawn).chain(demanded).chain(tightened).collect()
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// A list's items, or one value alone.
fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

impl Terms {
    fn of(document: &Value) -> Self {
        let mut terms = Self::default();
        for (path, operations) in members(&document["paths"]) {
            for (method, operation) in members(operations) {
                terms.add_operation(format!("{method} {path}"), operation, document);
            }
        }
        terms
    }

    fn add_operation(&mut self, location: String, operation: &Value, document: &Value) {
        let schema = |part: &Value| part["content"]["application/json"]["schema"].clone();
        let body = &operation["requestBody"];
        let parameters = items(&operation["parameters"]).iter().map(|it| {
            (format!("{} {}", it["in"], it["name"]), it["schema"].clone(), &it["required"])
        });
        let body = body.is_object().then(|| ("body".into(), schema(body), &body["required"]));
        for (name, schema, required) in parameters.chain(body) {
            if required == true {
                self.demands.insert((location.clone(), format!("requires {name}")));
            }
            self.add(Side::Request, &format!("{location} {name}"), &schema, document);
        }
        for (status, answer) in members(&operation["responses"]) {
            self.add(Side::Answer, &format!("{location} {status}"), &schema(answer), document);
        }
        self.offers.insert((location.clone(), format!("is named {}", operation["operationId"])));
        self.demands.insert((location.clone(), format!("needs access {}", operation["x-access"])));
        self.locations.insert(location);
    }

    fn add(&mut self, side: Side, location: &str, schema: &Value, document: &Value) {
        self.locations.insert(location.into());
        let at = |text: String| (location.to_owned(), text);
        let (of_types, of_required) = match side {
            Side::Request => (&mut self.offers, &mut self.demands),
            Side::Answer => (&mut self.demands, &mut self.offers),
        };
        of_types.extend(items(&schema["type"]).iter().map(|it| at(format!("may be {it}"))));
        of_required
            .extend(items(&schema["required"]).iter().map(|it| at(format!("always has {it}"))));
        self.offers.extend(items(&schema["enum"]).iter().map(|it| at(format!("may be {it}"))));
        for (name, sign) in BOUNDS.into_iter().filter(|_| side == Side::Request) {
            self.bounds
                .extend(schema[name].as_f64().map(|it| ((location.into(), name), it * sign)));
        }

        let named = schema["$ref"].as_str().map(|it| document.pointer(&it[1..]).unwrap());
        let parts = ["allOf", "anyOf", "oneOf"].into_iter().flat_map(|it| items(&schema[it]));
        for part in named.into_iter().chain(parts) {
            self.add(side, location, part, document);
        }
        for (name, field) in members(&schema["properties"]) {
            self.add(side, &format!("{location}.{name}"), field, document);
        }
        for each in [&schema["items"], &schema["additionalProperties"]] {
            if each.is_object() {
                self.add(side, &format!("{location}.*"), each, document);
            }
        }
    }
}

#[test]
fn additions_pass_while_removals_and_changes_do_not() {
    let document = |taken: &Value, given: &Value| {
        let content = |schema| json!({"content": {"application/json": {"schema": schema}}});
        let answers = json!({"200": content(json!({"$ref": "#/given"}))});
        let operation = json!({"requestBody": content(taken.clone()), "responses": answers});
        json!({"paths": {"/a": {"post": operation}}, "given": given})
    };
    let field = json!({"type": "string", "maxLength": 9, "enum": ["x", "y"]});
    let old = json!({"properties": {"a": field, "b": field}, "required": ["a"]});

    for (pointer, value, breaks_request, breaks_answer) in [
        ("/properties", json!({"a": field, "b": field, "c": field}), false, false),
        ("/properties", json!({"a": field}), true, true),
        ("/properties/a/type", json!("integer"), true, true),
        ("/properties/a/type", json!(["string", "null"]), false, true),
        ("/properties/a/enum", json!(["x", "y", "z"]), false, false),
        ("/properties/a/enum", json!(["x"]), true, true),
        ("/properties/a/maxLength", json!(10), false, false),
        ("/properties/a/maxLength", json!(8), true, false),
        ("/required", json!(["a", "b"]), true, false),
        ("/required", json!([]), false, true),
    ] {
        let mut new = old.clone();
        *new.pointer_mut(pointer).unwrap() = value;
        let breaks =
            |taken, given| !breaches(&document(&old, &old), &document(taken, given)).is_empty();
        assert_eq!(
            (breaks(&new, &old), breaks(&old, &new)),
            (breaks_request, breaks_answer),
            "{new}"
        );
    }
    assert!(breaches(&document(&old, &old), &json!({})).contains(&"post /a is gone".into()));
}
