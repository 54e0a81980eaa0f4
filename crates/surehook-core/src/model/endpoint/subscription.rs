//! Which events an endpoint or a poller wants.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use surehook_types::Invalid;
use surehook_types::message::Event;
use surehook_types::name::{Channel, EventTypeName, Label};
use utoipa::ToSchema;

use super::filter::{Filter, FilterInput, Miss};

/// An event type's name, in which `*` stands for any run of characters, as in `invoice.*`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String", into = "String")]
#[schema(value_type = String, pattern = r"^[-_.:/\[\]*A-Za-z0-9]{1,256}$")]
pub struct EventTypePattern(Pattern);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Pattern {
    Name(EventTypeName),
    Wildcard(String),
}

/// The wildcards that a portal token added, each with that token's feature flags. Such a wildcard
/// matches no event type that was hidden from the token.
pub type WildcardFlags = BTreeMap<EventTypePattern, Vec<Label>>;

impl EventTypePattern {
    /// The one type that it matches, unless it has a wildcard.
    pub fn name(&self) -> Option<&EventTypeName> {
        match &self.0 {
            Pattern::Name(name) => Some(name),
            Pattern::Wildcard(_) => None,
        }
    }

    pub fn is_wildcard(&self) -> bool {
        self.name().is_none()
    }

    pub fn matches(&self, name: &EventTypeName) -> bool {
        match &self.0 {
            Pattern::Name(own) => own == name,
            Pattern::Wildcard(pattern) => match_wildcard(pattern, name).is_some(),
        }
    }
}

/// Gives `Some` if a name matches a pattern that has a `*`. It is enough to take the first occurrence
/// of each part between the stars, so this never backtracks.
fn match_wildcard(pattern: &str, name: &str) -> Option<()> {
    let mut parts = pattern.split('*');
    let mut rest = name.strip_prefix(parts.next()?)?.strip_suffix(parts.next_back()?)?;
    for part in parts {
        rest = rest.split_once(part)?.1;
    }
    Some(())
}

impl From<EventTypeName> for EventTypePattern {
    fn from(name: EventTypeName) -> Self {
        Self(Pattern::Name(name))
    }
}

impl FromStr for EventTypePattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // Apart from its stars, it follows the rules of a name.
        let name: EventTypeName = text.replace('*', ".").parse()?;
        Ok(if text.contains('*') { Self(Pattern::Wildcard(text.into())) } else { name.into() })
    }
}

impl TryFrom<String> for EventTypePattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<EventTypePattern> for String {
    fn from(pattern: EventTypePattern) -> Self {
        pattern.to_string()
    }
}

impl fmt::Display for EventTypePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Pattern::Name(name) => f.write_str(name),
            Pattern::Wildcard(pattern) => f.write_str(pattern),
        }
    }
}

/// The part of the settings that decides which messages an endpoint gets. It gets those that this
/// [covers](Self::covers), and that the filter matches.
#[derive(Clone, Debug)]
pub struct Subscription {
    pub event_types: Option<Vec<EventTypePattern>>,
    pub wildcard_flags: WildcardFlags,
    pub channels: Option<Vec<Channel>>,
    pub filter: Option<Filter>,
}

impl Subscription {
    pub fn check(&self) -> Result<(), Invalid> {
        check_list("eventTypes", self.event_types.as_deref(), 1_000)?;
        let wildcards = self.event_types.iter().flatten().filter(|pattern| pattern.is_wildcard());
        Invalid::unless_at_most("eventTypes", wildcards.count(), 100, "wildcards")?;
        check_list("channels", self.channels.as_deref(), 10)
    }

    /// Whether the event has a wanted type and channel. This is cheap, and leaves out the filter.
    pub fn covers(&self, event: &Event) -> bool {
        self.covers_type(event) && self.covers_channels(event)
    }

    fn covers_type(&self, event: &Event) -> bool {
        let Some(patterns) = &self.event_types else { return !event.is_optional() };
        let needed = event.feature_flags();
        let may_see = |pattern| {
            let has_one = |held: &Vec<Label>| needed.iter().any(|flag| held.contains(flag));
            needed.is_empty() || self.wildcard_flags.get(pattern).is_none_or(has_one)
        };
        patterns.iter().any(|pattern| pattern.matches(&event.event_type) && may_see(pattern))
    }

    fn covers_channels(&self, event: &Event) -> bool {
        let has_one = |own: &Vec<Channel>| own.iter().any(|name| event.channels.contains(name));
        self.channels.as_ref().is_none_or(has_one)
    }

    /// Why an event is not wanted, if it is not. This applies the filter.
    pub fn miss(&self, event: &Event) -> Option<Miss> {
        self.miss_of_input(event, &FilterInput::new(event))
    }

    /// The same, where several subscriptions share the work of reading the event.
    pub fn miss_of_input(&self, event: &Event, input: &FilterInput<'_>) -> Option<Miss> {
        let (condition, explanation) = if !self.covers_type(event) {
            let name = &event.event_type;
            let cause = match self.wildcard_flags.keys().any(|pattern| pattern.matches(name)) {
                true => "has a feature flag that the wildcard's author did not have",
                false => "is not among the wanted eventTypes",
            };
            ("eventTypes", format!("Its type, {name}, {cause}."))
        } else if !self.covers_channels(event) {
            ("channels", "It is in none of the wanted channels.".to_owned())
        } else {
            return self.filter.as_ref()?.miss(input);
        };
        Some(Miss { condition: condition.into(), explanation })
    }
}

fn check_list<T>(field: &str, list: Option<&[T]>, most: usize) -> Result<(), Invalid> {
    match list {
        Some([]) => Err(Invalid::new(field, "an empty list matches nothing; give null for all")),
        Some(names) => Invalid::unless_at_most(field, names.len(), most, "entries"),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_run_of_characters() {
        for (pattern, name, matches) in [
            ("invoice.*", "invoice.paid", true),
            ("invoice.*", "invoice.line.added", true),
            ("invoice.*", "invoice.", true),
            ("invoice.*", "invoices.paid", false),
            ("*.paid", "order.paid.late", false),
            ("*", "a", true),
            ("a**b*c", "a.b.b.c", true),
            ("a*a", "a", false),
            ("a*b*b", "a.b", false),
            ("invoice", "invoice.paid", false),
        ] {
            let parsed: EventTypePattern = pattern.parse().unwrap();
            assert_eq!(parsed.matches(&name.parse().unwrap()), matches, "{pattern} on {name}");
        }
        assert!("invoice *".parse::<EventTypePattern>().is_err());
    }
}
