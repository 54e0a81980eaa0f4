//! Query strings: the parameters that many routes share, and pages.

use std::fmt::Display;
use std::str::FromStr;

use axum::extract::FromRequestParts;
use http::request::Parts;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use surehook_core::model::delivery::Status;
use surehook_store::{Cursor, MessageFilter, Page, PageRequest};
use surehook_types::Invalid;
use surehook_types::name::{Channel, EventTypeName, Key, Tag};
use surehook_types::time::Timestamp;
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};
use utoipa::{IntoParams, PartialSchema, ToSchema};

use super::error::{self, ApiError, Result};

const DEFAULT_LIMIT: usize = 50;
const MAX_LIMIT: usize = 250;

pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let query = parts.uri.query().unwrap_or_default();
        let parsed = serde_path_to_error::deserialize(serde_html_form::Deserializer::from_bytes(
            query.as_bytes(),
        ));
        parsed.map(Self).map_err(|error| ApiError::Invalid("query", error::invalid(&error)))
    }
}

pub fn bad_query(field: &str, problem: impl Display) -> ApiError {
    ApiError::Invalid("query", Invalid::new(field, problem))
}

/// A boolean, as any language prints one.
#[derive(Clone, Copy, Debug, Default, Deserialize, ToSchema)]
#[serde(try_from = "String")]
pub struct Flag(pub bool);

impl TryFrom<String> for Flag {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.to_ascii_lowercase().as_str() {
            "true" | "1" => Ok(Self(true)),
            "false" | "0" => Ok(Self(false)),
            _ => Err("must be true or false"),
        }
    }
}

fn one_of(numbers: &[u16], description: &str) -> RefOr<Schema> {
    let schema = ObjectBuilder::new().schema_type(Type::Integer).description(Some(description));
    schema.enum_values(Some(numbers.to_vec())).into()
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "usize")]
pub struct StatusNumber(pub Status);

impl ToSchema for StatusNumber {}

impl PartialSchema for StatusNumber {
    fn schema() -> RefOr<Schema> {
        one_of(&[0, 1, 2, 3, 4], "0 success, 1 pending, 2 fail, 3 sending, 4 canceled.")
    }
}

impl TryFrom<usize> for StatusNumber {
    type Error = &'static str;

    fn try_from(number: usize) -> Result<Self, Self::Error> {
        Status::ALL.get(number).copied().map(Self).ok_or("must be from 0 to 4")
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "u16")]
pub struct StatusClass(pub u16);

impl StatusClass {
    const ALL: [u16; 6] = [0, 100, 200, 300, 400, 500];
}

impl ToSchema for StatusClass {}

impl PartialSchema for StatusClass {
    fn schema() -> RefOr<Schema> {
        one_of(&Self::ALL, "An HTTP status's hundred, or 0 for no answer.")
    }
}

impl TryFrom<u16> for StatusClass {
    type Error = &'static str;

    fn try_from(class: u16) -> Result<Self, Self::Error> {
        let valid = Self::ALL.contains(&class);
        valid.then_some(Self(class)).ok_or("must be 0, 100, 200, 300, 400 or 500")
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ContentQuery {
    /// Whether payloads and replies are included. True by default.
    #[param(inline)]
    with_content: Option<Flag>,
}

impl ContentQuery {
    pub fn wanted(&self) -> bool {
        self.with_content.is_none_or(|Flag(wanted)| wanted)
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct MessageQuery {
    /// From this time on.
    #[param(inline)]
    after: Option<Timestamp>,
    /// Up to, and not including, this time.
    #[param(inline)]
    before: Option<Timestamp>,
    /// Repeated, or separated by commas.
    #[serde(default)]
    #[param(required = false)]
    event_types: Vec<String>,
    #[param(inline)]
    channel: Option<Channel>,
    #[param(inline)]
    tag: Option<Tag>,
    #[param(inline)]
    key: Option<Key>,
}

/// Reads the parameter `event_types`, which is repeated or has commas.
pub fn event_type_names(lists: &[String]) -> Result<Vec<EventTypeName>> {
    let names = lists.iter().flat_map(|list| list.split(',')).map(str::trim);
    let types: Result<_, String> = names.filter(|name| !name.is_empty()).map(str::parse).collect();
    types.map_err(|problem| bad_query("event_types", problem))
}

impl MessageQuery {
    pub fn filter(self) -> Result<MessageFilter> {
        let types = event_type_names(&self.event_types)?;
        Ok(MessageFilter {
            since: self.after,
            until: self.before,
            event_types: (!types.is_empty()).then_some(types),
            channel: self.channel,
            tag: self.tag,
            key: self.key,
            ..Default::default()
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Order {
    Ascending,
    Descending,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PageQuery {
    /// 50 by default. A larger value than 250 gives 250.
    #[param(minimum = 1)]
    limit: Option<usize>,
    /// The `iterator` or `prevIterator` of another page.
    iterator: Option<String>,
    #[param(inline)]
    order: Option<Order>,
}

/// Starts an iterator that goes backward. Svix uses `-`, but an event type's name may start with that.
const BACKWARD: char = '~';

impl PageQuery {
    pub fn request<C: FromStr>(self, default: Order) -> Result<PageRequest<C>> {
        let cursor = |text: String| match text.strip_prefix(BACKWARD) {
            Some(boundary) => boundary.parse().map(Cursor::Before),
            None => text.parse().map(Cursor::After),
        };
        let cursor = self.iterator.filter(|text| !text.is_empty()).map(cursor).transpose();
        Ok(PageRequest {
            limit: match self.limit {
                Some(0) => return Err(bad_query("limit", "must be at least 1")),
                limit => limit.unwrap_or(DEFAULT_LIMIT).min(MAX_LIMIT),
            },
            descending: self.order.unwrap_or(default) == Order::Descending,
            cursor: cursor.map_err(|_| bad_query("iterator", "is not one that this list gave"))?,
        })
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct List<T> {
    pub data: Vec<T>,
    /// For the items after these.
    #[schema(required)]
    pub iterator: Option<String>,
    /// For the items before these.
    pub prev_iterator: Option<String>,
    /// There are no more items in the direction that was asked for.
    pub done: bool,
}

impl<T> List<T> {
    /// A list that is too short to have pages.
    pub fn whole(items: impl IntoIterator<Item = T>) -> Self {
        Self { data: items.into_iter().collect(), iterator: None, prev_iterator: None, done: true }
    }

    /// A page of a list that cannot be read backward. `next` is absent on the last.
    pub fn forward(data: Vec<T>, next: Option<i64>, id_of: fn(&T) -> i64) -> Self {
        let iterator = next.or(data.last().map(id_of)).map(|id| id.to_string());
        Self { data, iterator, prev_iterator: None, done: next.is_none() }
    }

    pub fn of<Item, C: Display>(page: Page<Item, C>, show: impl FnMut(Item) -> T) -> Self {
        let (first, last) = page.ends.unzip();
        Self {
            data: page.items.into_iter().map(show).collect(),
            iterator: last.map(|boundary| boundary.to_string()),
            prev_iterator: first.map(|boundary| format!("{BACKWARD}{boundary}")),
            done: page.done,
        }
    }
}

#[cfg(test)]
mod tests {
    use surehook_testkit::fuzz;
    use surehook_types::id::Position;

    use super::*;

    fn cursor<C: FromStr>(query: &[u8]) -> Option<Cursor<C>> {
        let page: PageQuery = serde_html_form::from_bytes(query).ok()?;
        let request = page.request(Order::Ascending).ok()?;
        assert!((1..=MAX_LIMIT).contains(&request.limit));
        request.cursor
    }

    fn leads_back<C: FromStr + Display + Clone + PartialEq>(query: &[u8]) -> Option<()> {
        let (Cursor::After(boundary) | Cursor::Before(boundary)) = cursor::<C>(query)?;
        let ends = Some((boundary.clone(), boundary.clone()));
        let list = List::of(Page { items: vec![()], ends, done: false }, |item| item);
        // No iterator needs escaping.
        let follow =
            |iterator: Option<String>| cursor(format!("iterator={}", iterator.unwrap()).as_bytes());
        assert!(follow(list.iterator) == Some(Cursor::After(boundary.clone())));
        assert!(follow(list.prev_iterator) == Some(Cursor::Before(boundary)));
        Some(())
    }

    #[test]
    fn fuzzed_iterators_lead_back_to_their_position_in_either_direction() {
        let position = "pos_03670KHC67EPB15JJR8H1QWQ7MQ";
        fuzz(&[format!("limit=9&iterator=~{position}")], leads_back::<Position>);
        fuzz(&["iterator=-a.b/c&order=descending", "iterator=%7Ea"], leads_back::<EventTypeName>);
    }
}
