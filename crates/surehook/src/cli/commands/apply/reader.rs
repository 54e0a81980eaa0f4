//! Reads YAML or JSON into values, fills in its variables, and notes the line of each field.
//!
//! YAML decides a value's type by its look, and people write `uid: 1001` and `disabled: yes`. So the
//! field decides here.

use std::collections::HashMap;
use std::fmt;
use std::io::Read;

use serde::de::{Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Number, Value};
use serde_saphyr::Spanned;
use surehook_core::model::endpoint::Headers;
use surehook_types::Invalid;

use crate::cli::support::variables;
use crate::config::placeholder::has_placeholder;
use crate::yaml;

const MAX_VALUES: usize = 20_000_000;
/// Room for a schema that is as deep as the API takes.
const MAX_DEPTH: usize = 110;

/// The fields whose text is the user's own, and so may look like a number.
const TEXT: [&str; 12] = [
    "clientId",
    "description",
    "formerId",
    "groupName",
    "id",
    "name",
    "prefix",
    "publicKey",
    "signedString",
    "tokenParameter",
    "uid",
    "webhookId",
];
const SECRETS: [&str; 4] = ["clientSecret", "identity", "secret", "verifyToken"];
/// Lists and maps of such text.
const TEXTS: [&str; 8] = [
    "channels",
    "eventTypes",
    "extraParams",
    "featureFlags",
    "filterTypes",
    "metadata",
    "scopes",
    "variables",
];

/// What was found beside the values. A path is like `applications.0.endpoints.2.url`.
#[derive(Default)]
pub struct Notes {
    pub lines: HashMap<String, u64>,
    /// Each one's field is a path.
    pub faults: Vec<Invalid>,
}

/// The error is a fault that ends the reading, with its line.
pub fn read(input: impl Read) -> Result<(Value, Notes), String> {
    let options = yaml::options(MAX_VALUES, MAX_DEPTH);
    let Document(value, notes) = serde_saphyr::from_reader_with_options(input, options)
        .map_err(|error| yaml::describe(&error))?;
    Ok((value, notes))
}

struct Document(Value, Notes);

impl<'de> Deserialize<'de> for Document {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut notes = Notes::default();
        let reader = Reader { notes: &mut notes, path: String::new(), shape: Shape::File };
        let value = reader.deserialize(deserializer)?;
        Ok(Self(value, notes))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    File,
    /// Fields of the API. Text that reads as a number or as yes or no is that.
    Settings,
    Text,
    Secret,
    Texts,
    /// Texts, of which those with a name such as `Authorization` are secrets.
    Headers,
    /// Text with no variables, since JavaScript has a `${…}` of its own.
    Code,
    /// The user's own JSON.
    Filter,
    /// The same, with no variables.
    Verbatim,
}

impl Shape {
    /// The shape of a field, or with no name, of a list's item.
    fn of_member(self, name: Option<&str>) -> Self {
        match (self, name) {
            // Its variables count only where an alias uses it.
            (Self::File, Some(name)) if name.starts_with("x-") => Self::Verbatim,
            (Self::File, _) => Self::Settings,
            (Self::Settings, Some("code")) => Self::Code,
            (Self::Settings, Some("filter")) => Self::Filter,
            (Self::Settings, Some("headers")) => Self::Headers,
            (Self::Settings, Some("schemas")) => Self::Verbatim,
            (Self::Settings, Some(name)) if TEXT.contains(&name) => Self::Text,
            (Self::Settings, Some(name)) if SECRETS.contains(&name) => Self::Secret,
            (Self::Settings, Some(name)) if TEXTS.contains(&name) => Self::Texts,
            (Self::Headers, Some(name)) if Headers::is_sensitive(name) => Self::Secret,
            (Self::Texts | Self::Headers, _) => Self::Text,
            (same, _) => same,
        }
    }
}

struct Reader<'a> {
    notes: &'a mut Notes,
    path: String,
    shape: Shape,
}

impl Reader<'_> {
    fn member(&mut self, step: &str, shape: Shape) -> Reader<'_> {
        let path =
            if self.path.is_empty() { step.to_owned() } else { format!("{}.{step}", self.path) };
        Reader { notes: self.notes, path, shape }
    }

    /// The first line that is noted for a path counts.
    fn note_line(&mut self, line: u64) {
        self.notes.lines.entry(self.path.clone()).or_insert(line);
    }

    fn text(self, text: &str) -> Value {
        let expanded = match self.shape {
            Shape::Code | Shape::Verbatim => Ok(text.to_owned()),
            // It would become a secret that anyone can guess.
            Shape::Secret if is_unfilled(text) => {
                Err("looks like a placeholder; write a variable as ${NAME}".to_owned())
            }
            _ => variables::expand(text, |name| std::env::var(name).ok()),
        };
        match expanded {
            Ok(text) if self.shape == Shape::Settings => typed(text),
            Ok(text) => text.into(),
            Err(problem) => {
                self.notes.faults.push(Invalid::new(self.path, problem));
                Value::Null
            }
        }
    }
}

/// Whether a secret is another tool's placeholder, alone or after a scheme such as `Bearer`.
fn is_unfilled(secret: &str) -> bool {
    let last_word = secret.split_whitespace().next_back().unwrap_or_default();
    !secret.contains("${") && (has_placeholder(secret.trim()) || has_placeholder(last_word))
}

/// YAML reads `{amount:5}` as the key `amount:5` with no value. A key in quotes is meant as it is.
fn lacks_a_space(key: &Spanned<String>, value: &Value) -> bool {
    let is_unquoted = || key.defined.span().len() == key.value.chars().count() as u64;
    value.is_null() && key.value.contains(':') && is_unquoted()
}

fn typed(text: String) -> Value {
    match text.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" => true.into(),
        "false" | "no" | "off" => false.into(),
        other => other.parse::<Number>().map_or_else(|_| text.into(), Value::Number),
    }
}

impl<'de> DeserializeSeed<'de> for Reader<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(mut self, deserializer: D) -> Result<Value, D::Error> {
        if !matches!(self.shape, Shape::Text | Shape::Secret | Shape::Code) {
            return deserializer.deserialize_any(self);
        }
        let text = Spanned::<Option<String>>::deserialize(deserializer)?;
        self.note_line(text.defined.line());
        Ok(text.value.map_or(Value::Null, |text| self.text(&text)))
    }
}

impl<'de> Visitor<'de> for Reader<'_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a value that JSON can hold")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(self.text(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Value, A::Error> {
        let shape = self.shape.of_member(None);
        let mut items = Vec::new();
        while let Some(item) =
            list.next_element_seed(self.member(&items.len().to_string(), shape))?
        {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(key) = map.next_key::<Spanned<String>>()? {
            self.note_line(key.defined.line());
            let shape = self.shape.of_member(Some(&key.value));
            let mut member = self.member(&key.value, shape);
            member.note_line(key.defined.line());
            let value = map.next_value_seed(member)?;
            if lacks_a_space(&key, &value) {
                // What follows the colon may be a secret, so the fault names only what is before it.
                let name = key.value.split(':').next().unwrap_or_default();
                let mut field = self.member(name, shape);
                field.note_line(key.defined.line());
                field.notes.faults.push(Invalid::new(field.path, "needs a space after its colon"));
            }
            fields.insert(key.value, value);
        }
        Ok(fields.into())
    }
}
