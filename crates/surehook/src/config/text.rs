//! Deserialises a setting through its `FromStr`, so that the file takes just what the flag takes.
//!
//! No error quotes a value, which may be a secret.

use std::fmt::Display;
use std::str::FromStr;

use clap::builder::{BoolishValueParser, TypedValueParser};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use toml::Value;

/// A value as it would be typed after a flag. An array stands for a flag that is repeated.
pub fn texts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let items = match Value::deserialize(deserializer)? {
        Value::Array(items) => items,
        single => vec![single],
    };
    let text = |item| match item {
        Value::String(text) => Ok(text),
        Value::Integer(number) => Ok(number.to_string()),
        Value::Float(number) => Ok(number.to_string()),
        Value::Boolean(flag) => Ok(flag.to_string()),
        other => Err(D::Error::custom(format_args!("cannot be a TOML {}", other.type_str()))),
    };
    items.into_iter().map(text).collect()
}

pub fn one<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: FromStr<Err: Display>,
{
    match &texts(deserializer)?[..] {
        [text] => text.parse().map_err(D::Error::custom),
        _ => Err(D::Error::custom("takes only one value")),
    }
}

pub fn optional<'de, D, T>(deserializer: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: FromStr<Err: Display>,
{
    one(deserializer).map(Some)
}

/// An array, or a string with commas between the values.
pub fn list<'de, D, T>(deserializer: D) -> Result<Vec<T>, D::Error>
where
    D: Deserializer<'de>,
    T: FromStr<Err: Display>,
{
    let texts = texts(deserializer)?;
    let items = texts.iter().flat_map(|text| text.split(','));
    items.map(|item| item.parse().map_err(D::Error::custom)).collect()
}

/// Also takes what the flag does, such as `"on"`, `"no"` or `1`.
pub fn switch<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    let text: String = one(deserializer)?;
    let parsed =
        BoolishValueParser::new().parse_ref(&clap::Command::default(), None, text.as_ref());
    parsed.map_err(|_| D::Error::custom("must be true or false"))
}
