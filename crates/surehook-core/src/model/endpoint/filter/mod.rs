//! An endpoint's filter: conditions on an event's payload and on its other fields.
//!
//! Applying one may read the whole payload once for each of its conditions. So it is never done in
//! a transaction that writes, and a large one is not done on the runtime.

mod condition;
mod json;
mod parse;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use aws_lc_rs::digest;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use surehook_types::Invalid;
use surehook_types::id::OwnerKind;
use surehook_types::message::Event;

use self::condition::Condition;
use self::json::Node;

const MAX_BYTES: usize = 16 << 10;

/// A filter that has been parsed and checked. It is cheap to clone.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub struct Filter(Arc<Parsed>);

#[derive(Debug)]
struct Parsed {
    id: FilterId,
    /// Its JSON, with no white space.
    text: String,
    root: Condition,
    conditions: usize,
    reads_headers: bool,
}

/// A digest of a filter's JSON. Filters with the same id match the same events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FilterId([u8; 16]);

/// An event as filters see it. What one filter has read of the payload is kept for the next.
pub struct FilterInput<'a> {
    event: &'a Event,
    root: Node<'a>,
}

/// Why an endpoint does not want an event.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Miss {
    /// Its path in the endpoint's settings, such as `eventTypes` or `filter.payload.amount.$gt`.
    pub condition: String,
    pub explanation: String,
}

impl Filter {
    pub fn new(json: Value) -> Result<Self, Invalid> {
        let text = json.to_string();
        Invalid::unless_at_most("filter", text.len(), MAX_BYTES, "bytes")?;
        let parse::Root { condition: root, conditions, reads_headers } = parse::root(&json)?;
        let hash = digest::digest(&digest::SHA256, text.as_bytes());
        let id = FilterId(*hash.as_ref().first_chunk().expect("32 bytes"));
        Ok(Self(Arc::new(Parsed { id, text, root, conditions, reads_headers })))
    }

    /// Refuses a filter that names what this kind of owner's events never have.
    pub fn check_owner(&self, owner: OwnerKind) -> Result<(), Invalid> {
        if self.0.reads_headers && owner != OwnerKind::Source {
            return Err(Invalid::new("filter.headers", "is only for the endpoints of a source"));
        }
        Ok(())
    }

    pub fn id(&self) -> FilterId {
        self.0.id
    }

    /// How many times applying it may go through a payload.
    pub fn passes(&self) -> usize {
        1 + self.0.conditions
    }

    /// A bound on the work of applying it to an event, in bytes that are read.
    pub fn cost(&self, event: &Event) -> usize {
        /// Stands for the event's other fields.
        const LEAST_BYTES: usize = 64;
        self.passes() * (event.payload_bytes() + LEAST_BYTES)
    }

    pub fn matches(&self, input: &FilterInput<'_>) -> bool {
        self.0.root.holds(Some(&input.root))
    }

    /// The first condition that an event does not meet, if there is one.
    pub fn miss(&self, input: &FilterInput<'_>) -> Option<Miss> {
        let unmet = self.0.root.unmet(Some(&input.root), "filter")?;
        let cause = if !unmet.is_missing {
            ""
        } else if !unmet.path.contains(".payload") || input.root.field("payload").is_some() {
            " The event has no such field."
        } else if input.event.payload.is_none() {
            " Its payload has been erased."
        } else {
            " Its payload is not JSON."
        };
        let explanation = format!("It does not meet {}: {}.{cause}", unmet.path, unmet.wanted);
        Some(Miss { condition: unmet.path, explanation })
    }
}

impl<'a> FilterInput<'a> {
    pub fn new(event: &'a Event) -> Self {
        Self { event, root: Node::of_event(event) }
    }
}

impl PartialEq for Filter {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl TryFrom<Value> for Filter {
    type Error = Invalid;

    fn try_from(json: Value) -> Result<Self, Invalid> {
        Self::new(json)
    }
}

impl Serialize for Filter {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let json: Value = serde_json::from_str(&self.0.text).map_err(serde::ser::Error::custom)?;
        json.serialize(serializer)
    }
}
