//! A request to a source, and the fields that a provider puts in it.

use std::borrow::Cow;
use std::cell::OnceCell;

use bytes::Bytes;
use http::HeaderMap;
use url::form_urlencoded;

use super::document::{Document, Pointer};
use super::query;
use super::refusal::{Refusal, RefusalReason};

/// A request, as it came.
#[derive(Clone, Copy)]
pub struct Inbound<'a> {
    /// The public URL that it was sent to.
    pub url: &'a str,
    pub headers: &'a HeaderMap,
    /// Expanded, if it came compressed.
    pub body: &'a Bytes,
}

/// A request that is being read, or one item of its batch. Its body is parsed only on demand.
pub(super) struct Request<'a> {
    pub url: &'a str,
    pub headers: &'a HeaderMap,
    pub body: &'a [u8],
    document: OnceCell<Document<'a>>,
}

impl<'a> From<&Inbound<'a>> for Request<'a> {
    fn from(inbound: &Inbound<'a>) -> Self {
        Self::new(inbound.url, inbound.headers, inbound.body)
    }
}

impl<'a> Request<'a> {
    pub fn new(url: &'a str, headers: &'a HeaderMap, body: &'a [u8]) -> Self {
        Self { url, headers, body, document: OnceCell::new() }
    }

    pub fn document(&self) -> &Document<'a> {
        self.document.get_or_init(|| Document::new(self.body))
    }

    /// The text or number at a pointer into the body.
    pub fn text(&self, pointer: &str) -> Option<String> {
        self.document().text(&Pointer::known(pointer))
    }

    pub fn header(&self, name: &str) -> Option<&'a str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// A parameter of the URL's query.
    pub fn parameter(&self, name: &str) -> Option<Cow<'a, str>> {
        let mut parameters = form_urlencoded::parse(query::as_written(self.url).as_bytes());
        parameters.find(|(known, _)| known == name).map(|(_, value)| value)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Header,
    /// Every header whose name starts with the field's.
    NumberedHeaders,
    Query,
    Body,
}

/// A value in a request, or the entries of a list in it that have a prefix.
#[derive(Clone)]
pub(super) struct Field {
    place: Place,
    /// Its names. The first that is present counts.
    spellings: Vec<String>,
    separator: Option<char>,
    prefix: String,
}

impl Field {
    fn new(place: Place, name: String) -> Self {
        Self { place, spellings: vec![name], separator: None, prefix: String::new() }
    }

    pub fn header(name: &str) -> Self {
        Self::new(Place::Header, name.to_ascii_lowercase())
    }

    /// The headers that have this name and then a number.
    pub fn numbered_headers(name: &str) -> Self {
        Self::new(Place::NumberedHeaders, name.to_owned())
    }

    pub fn parameter(name: &str) -> Self {
        Self::new(Place::Query, name.to_owned())
    }

    pub fn body(pointer: &str) -> Self {
        Self::new(Place::Body, pointer.to_owned())
    }

    /// Adds another name for a header.
    pub fn or(mut self, spelling: &str) -> Self {
        self.spellings.push(spelling.to_owned());
        self
    }

    /// Says that a header is a list.
    pub fn split_at(self, separator: char) -> Self {
        Self { separator: Some(separator), ..self }
    }

    /// Keeps only a header's entries with this prefix, in any letter case, and strips it.
    pub fn after(self, prefix: &str) -> Self {
        Self { prefix: prefix.to_owned(), ..self }
    }

    pub fn spellings(&self) -> &[String] {
        &self.spellings
    }

    pub fn is_in_body(&self) -> bool {
        self.place == Place::Body
    }

    /// Its name, if it is a parameter of the query.
    pub fn parameter_name(&self) -> Option<&str> {
        (self.place == Place::Query).then_some(self.spellings[0].as_str())
    }

    /// Whether the request has this header, whatever is in it.
    pub fn is_in(&self, headers: &HeaderMap) -> bool {
        self.spellings.iter().any(|name| headers.contains_key(name))
    }

    /// The field's values, of which there is at least one, or the refusal of a request with none.
    pub fn values<'a>(&self, request: &Request<'a>) -> Result<Vec<Cow<'a, str>>, Refusal> {
        let (name, headers) = (self.spellings[0].as_str(), request.headers);
        let value = match self.place {
            Place::Header => {
                let name = self.spellings.iter().find(|&name| headers.contains_key(name));
                let name = name.ok_or_else(|| self.missing())?;
                return self.entries(headers.get_all(name).into_iter());
            }
            Place::NumberedHeaders => {
                let lines = headers.iter().filter(|(known, _)| known.as_str().starts_with(name));
                let mut lines = lines.map(|(_, line)| line).peekable();
                lines.peek().ok_or_else(|| self.missing())?;
                return self.entries(lines);
            }
            Place::Query => request.parameter(name).filter(|value| !value.is_empty()),
            Place::Body => request.text(name).map(Cow::Owned),
        };
        Ok(vec![value.ok_or_else(|| self.missing())?])
    }

    pub fn value<'a>(&self, request: &Request<'a>) -> Result<Cow<'a, str>, Refusal> {
        self.values(request).map(|mut values| values.swap_remove(0))
    }

    fn entries<'a>(
        &self,
        lines: impl Iterator<Item = &'a http::HeaderValue>,
    ) -> Result<Vec<Cow<'a, str>>, Refusal> {
        let values: Vec<_> = (lines.filter_map(|line| line.to_str().ok()))
            .flat_map(|line| line.split(|sign| Some(sign) == self.separator))
            .filter_map(|entry| entry.trim().split_at_checked(self.prefix.len()))
            .filter(|(start, value)| start.eq_ignore_ascii_case(&self.prefix) && !value.is_empty())
            .map(|(_, value)| Cow::Borrowed(value))
            .collect();
        match values.is_empty() {
            true if self.prefix.is_empty() => Err(self.malformed("is empty, or is not ASCII")),
            true => {
                Err(self.malformed(&format!("has nothing that starts with {}", self.prefix.trim())))
            }
            false => Ok(values),
        }
    }

    fn missing(&self) -> Refusal {
        self.refusal(RefusalReason::MissingHeader, &self.spellings.join(" or "), "is missing")
    }

    pub fn malformed(&self, problem: &str) -> Refusal {
        self.refusal(RefusalReason::MalformedHeader, &self.spellings[0], problem)
    }

    fn refusal(&self, of_a_header: RefusalReason, name: &str, problem: &str) -> Refusal {
        let (reason, subject) = match self.place {
            Place::Header => (of_a_header, format!("the header {name}")),
            Place::NumberedHeaders => (of_a_header, format!("the header {name}1")),
            Place::Query => (RefusalReason::BadSignature, format!("the query's {name}")),
            Place::Body => (RefusalReason::BadSignature, format!("the body's {name}")),
        };
        Refusal::new(reason, format!("{subject} {problem}"))
    }
}
