//! An event is its origin and its id, and a key's numbers belong to their origin.
//!
//! An origin is a CloudEvent's `source`, such as one application's share of one mailbox. What is
//! published through the API has none.

use std::fmt;
use std::str::FromStr;

use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

use crate::name::{EventId, EventOrigin, Key};

/// Stands between a name and its origin. No name has a control character.
const SEPARATOR: char = '\u{1f}';

impl EventOrigin {
    /// The origin that a CloudEvent's `source` names, if it names any. A source that is too long for
    /// a name is known by its hash.
    pub fn of_source(source: &str) -> Option<Self> {
        if matches!(source, "" | "/") {
            return None;
        }
        let hash = || BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, source.as_bytes()));
        source.parse().or_else(|_| format!("sha256:{}", hash()).parse()).ok()
    }
}

/// A name together with the origin in which it is unique.
///
/// As text it is the name, and then the origin if there is one. So the texts of one name sort
/// together, from the name itself up to [`after_every_scope`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Scoped<T> {
    /// An event's id, or a key.
    pub name: T,
    /// Absent for what is published through the API.
    pub origin: Option<EventOrigin>,
}

/// What tells a repeat from a new event.
pub type ScopedId = Scoped<EventId>;

/// The events that are numbered together, and kept in order.
pub type ScopedKey = Scoped<Key>;

/// A text that sorts after this name in every origin, and before any other name.
pub fn after_every_scope(name: &str) -> String {
    format!("{name} ")
}

impl<T> From<T> for Scoped<T> {
    fn from(name: T) -> Self {
        Self { name, origin: None }
    }
}

impl<T: fmt::Display> fmt::Display for Scoped<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(f)?;
        self.origin.iter().try_for_each(|origin| write!(f, "{SEPARATOR}{origin}"))
    }
}

impl<T: FromStr<Err = String>> FromStr for Scoped<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once(SEPARATOR) {
            Some((name, origin)) => Ok(Self { name: name.parse()?, origin: Some(origin.parse()?) }),
            None => Ok(Self { name: text.parse()?, origin: None }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_source_but_an_empty_one_is_an_origin_of_its_own() {
        assert_eq!([EventOrigin::of_source(""), EventOrigin::of_source("/")], [None, None]);
        assert_eq!(EventOrigin::of_source("/orders").as_deref(), Some("/orders"));
        let [long, longer] =
            [300, 301].map(|bytes| EventOrigin::of_source(&"a".repeat(bytes)).unwrap());
        assert_ne!(long, longer);
    }

    #[test]
    fn the_texts_of_one_name_sort_together_and_read_back() {
        let plain: ScopedKey = "order".parse().unwrap();
        let scoped = ScopedKey { origin: EventOrigin::of_source("~"), ..plain.clone() };
        assert_eq!(scoped.to_string().parse(), Ok(scoped.clone()));
        let texts = [plain.to_string(), scoped.to_string(), after_every_scope("order")];
        assert!(texts.is_sorted() && texts[2].as_str() <= "order ");
    }
}
