//! Request bodies, within limits of size, time, nesting and memory.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use axum::body::{Body, HttpBody};
use axum::extract::{FromRequest, Request};
use bytes::Bytes;
use http::header::CONTENT_ENCODING;
use http::request::Parts;
use http::{HeaderValue, StatusCode};
use http_body_util::BodyExt;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use surehook_store::Error;
use surehook_types::Invalid;
use tokio::time::{timeout, timeout_at};

use super::budget::{Budget, Share};
use super::error::{self, ApiError, Result};
use super::patch::{Fields, FromFields};
use super::requester::Requester;
use crate::tenant::Tenant;

/// The limit for every body, except those of publishers and of providers.
const MAX_BYTES: usize = 1 << 20;
/// Parsed, a value may take a hundred times the room of its text.
const MAX_VALUES: usize = 50_000;

const MAX_DEPTH: usize = 100;
const READ_TIMEOUT: Duration = Duration::from_secs(30);

/// Small bodies have a budget of their own, so that large or slow ones cannot keep them waiting.
const SMALL_BODY_BYTES: usize = 64 << 10;

/// What one tenant may hold of each budget. A budget has room for two such tenants.
const TENANT_SMALL_BYTES: usize = 8 << 20;
const TENANT_LARGE_BYTES: usize = 16 << 20;
const TENANT_VALUES: usize = MAX_VALUES;
const TENANTS: usize = 2;

/// Room that a tenant has for other bodies, while it sends one of the largest size.
pub(super) const HEADROOM_BYTES: usize = 4 << 20;

/// A body with at most this many values takes nothing from the budget for values.
const FEW_VALUES: usize = 100;

/// A buffer that is full grows to this many times what has arrived, so that it is seldom copied.
const GROWTH: usize = 4;

/// How often a body that is still arriving asks whether it must give way.
const CHECK_INTERVAL: Duration = Duration::from_millis(250);

/// How long the rest of a refused body is read and dropped.
const DRAIN_TIME: Duration = Duration::from_secs(5);

pub struct BodyBudget {
    small: Budget,
    large: Budget,
    /// For the values that a body is parsed into.
    values: Budget,
}

/// Keeps what an [`Input`] took of the budgets until its request has been answered.
#[derive(Clone, Default)]
pub struct Shares(Arc<OnceLock<[Share; 2]>>);

/// A body, which counts against the budget until it is dropped.
pub struct CountedBody {
    pub bytes: Bytes,
    pub(super) share: Share,
}

impl CountedBody {
    /// Frees the bytes once they are parsed. Their share stays taken, for what they were parsed into.
    pub fn into_share(self) -> Share {
        self.share
    }
}

impl BodyBudget {
    pub fn new(largest_body: usize) -> Self {
        Self {
            small: Budget::new(TENANT_SMALL_BYTES, TENANTS),
            large: Budget::new(TENANT_LARGE_BYTES.max(largest_body + HEADROOM_BYTES), TENANTS),
            values: Budget::new(TENANT_VALUES, TENANTS),
        }
    }

    pub async fn read(&self, head: &Parts, body: Body, limit: usize) -> Result<CountedBody> {
        let is_plain =
            |encoding: &HeaderValue| encoding.as_bytes().eq_ignore_ascii_case(b"identity");
        if !head.headers.get(CONTENT_ENCODING).is_none_or(is_plain) {
            drain(body);
            let detail = "send the body uncompressed, with no Content-Encoding";
            let status = StatusCode::UNSUPPORTED_MEDIA_TYPE;
            return Err(ApiError::new(status, "unsupported_encoding", detail));
        }
        self.read_as_sent(head, body, limit).await
    }

    /// Reads a body, whatever its encoding.
    pub(super) async fn read_as_sent(
        &self,
        head: &Parts,
        mut body: Body,
        limit: usize,
    ) -> Result<CountedBody> {
        let Requester { tenant, connection, .. } = Requester::of(head)?;
        let arrival = timeout(READ_TIMEOUT, self.collect(*tenant, &mut body, limit));
        let held = connection.receiving(*tenant, arrival).await?.unwrap_or_else(|_| {
            let detail = format!("the body did not arrive within {READ_TIMEOUT:?}");
            Err(ApiError::new(StatusCode::REQUEST_TIMEOUT, "timeout", detail))
        });
        held.inspect_err(|_| drain(body))
    }

    /// An empty share of the budget for bodies of this size.
    pub(super) fn share(&self, tenant: Tenant, size: usize) -> Share {
        let budget = if size <= SMALL_BODY_BYTES { &self.small } else { &self.large };
        budget.share(tenant)
    }

    /// Takes memory for a body as its bytes arrive.
    async fn collect(&self, tenant: Tenant, body: &mut Body, limit: usize) -> Result<CountedBody> {
        let within_limit = |length: u64| {
            usize::try_from(length).ok().filter(|&length| length <= limit).ok_or_else(|| {
                let detail = format!("the body is larger than the limit of {limit} bytes");
                ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "payload_too_large", detail)
            })
        };
        // A body of unknown length counts as small until it proves not to be.
        let declared = body.size_hint().exact().map(within_limit).transpose()?;
        let mut most = declared.unwrap_or(SMALL_BODY_BYTES);
        let mut share = self.share(tenant, most);
        // A body that must wait does so before it is read. Its connection then holds one chunk less.
        if most > 0 {
            share.grow(1, most).await?;
        }
        let mut bytes = Vec::new();
        let mut next_check = Instant::now() + CHECK_INTERVAL;
        while let Some(data) = next_data(body, &share, &mut next_check).await? {
            let length = within_limit((bytes.len() + data.len()) as u64)?;
            if length > most {
                most = limit;
                let mut large = self.large.share(tenant);
                large.grow(most.min(GROWTH * length), most).await?;
                share = large;
            } else if length > share.held() {
                share.grow(most.min(GROWTH * length), most).await?;
            }
            if length > bytes.capacity() {
                bytes.reserve_exact(share.held().min(GROWTH * length) - bytes.len());
            }
            bytes.extend_from_slice(&data);
        }
        bytes.shrink_to_fit();
        share.shrink_to(bytes.len());
        Ok(CountedBody { share, bytes: bytes.into() })
    }
}

/// Waits for more of a body, unless its memory is needed for another.
async fn next_data(
    body: &mut Body,
    share: &Share,
    next_check: &mut Instant,
) -> Result<Option<Bytes>> {
    let began = Instant::now();
    loop {
        match timeout_at((*next_check).into(), body.frame()).await {
            Ok(None) => return Ok(None),
            // Trailers are no part of the body.
            Ok(Some(Ok(frame))) => return Ok(Some(frame.into_data().unwrap_or_default())),
            Ok(Some(Err(error))) => {
                return Err(ApiError::new(StatusCode::BAD_REQUEST, "broken_body", error));
            }
            Err(_) if share.must_give_way(began.elapsed()) => {
                return Err(Error::Overloaded.into());
            }
            Err(_) => *next_check = Instant::now() + CHECK_INTERVAL,
        }
    }
}

/// Closing a socket with unread data resets it, and the client would not see why it was refused.
pub fn drain(mut body: Body) {
    tokio::spawn(timeout(DRAIN_TIME, async move { while let Some(Ok(_)) = body.frame().await {} }));
}

/// Reads a JSON object. An empty body stands for an empty one.
pub fn parse<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Invalid> {
    let text = object_text(bytes)?;
    let mut reader = serde_json::Deserializer::from_str(text);
    let value = serde_path_to_error::deserialize(&mut reader).map_err(|e| refusal(text, &e))?;
    reader.end().map(|()| value).map_err(|error| not_json(&error))
}

/// The checks that come before parsing.
fn object_text(bytes: &[u8]) -> Result<&str, Invalid> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let bytes = if bytes.trim_ascii().is_empty() { b"{}" } else { bytes };
    let text = str::from_utf8(bytes)
        .map_err(|error| Invalid::new("", format!("is not UTF-8: {error}")))?;
    if !text.trim_ascii_start().starts_with('{') {
        return Err(Invalid::new("", "must be a JSON object"));
    }
    // Counting brackets is much quicker than following them.
    if bytes.iter().filter(|byte| matches!(byte, b'[' | b'{')).count() > MAX_DEPTH {
        check_depth(Shape::of(bytes).depth)?;
    }
    Ok(text)
}

fn refusal(text: &str, error: &serde_path_to_error::Error<serde_json::Error>) -> Invalid {
    // The parser also calls some values of the wrong kind a syntax error.
    if !error.inner().is_data()
        && let Err(error) = serde_json::from_str::<IgnoredAny>(text)
    {
        return not_json(&error);
    }
    error::invalid(error)
}

/// No field can be named, so this keeps the parser's line and column.
fn not_json(error: &serde_json::Error) -> Invalid {
    Invalid::new("", format!("is not valid JSON: {error}"))
}

fn check_depth(depth: usize) -> Result<(), Invalid> {
    if depth > MAX_DEPTH {
        return Err(Invalid::new("", format!("is nested more than {MAX_DEPTH} levels deep")));
    }
    Ok(())
}

/// What a JSON text would cost to parse. A payload is kept as bytes and never parsed, so the
/// parser's own limit does not reach it.
#[derive(Debug, Default, PartialEq)]
struct Shape {
    depth: usize,
    /// Array items and object members. An empty array or object counts as having one.
    values: usize,
}

impl Shape {
    fn of(json: &[u8]) -> Self {
        let (mut shape, mut depth) = (Self::default(), 0_usize);
        let (mut in_string, mut bytes) = (false, json.iter());
        while let Some(byte) = bytes.next() {
            match (in_string, byte) {
                (_, b'"') => in_string = !in_string,
                (true, b'\\') => drop(bytes.next()),
                (false, b'[' | b'{') => {
                    depth += 1;
                    shape = Self { depth: shape.depth.max(depth), values: shape.values + 1 };
                }
                (false, b']' | b'}') => depth = depth.saturating_sub(1),
                (false, b',') => shape.values += 1,
                _ => {}
            }
        }
        shape
    }
}

/// A JSON body of the ordinary size.
pub struct Input<T>(pub T);

impl<T: DeserializeOwned, S: AsRef<BodyBudget> + Send + Sync> FromRequest<Arc<S>> for Input<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &Arc<S>) -> Result<Self> {
        let (bytes, _shares) = read_input(S::as_ref(state), request).await?;
        Ok(Self(parse(&bytes)?))
    }
}

/// Reads an [`Input`]'s text, and takes room for the values that it will be parsed into.
async fn read_input(budget: &BodyBudget, request: Request) -> Result<(Bytes, Shares)> {
    let (head, body) = request.into_parts();
    let CountedBody { bytes, share } = budget.read(&head, body, MAX_BYTES).await?;
    let Shape { depth, values } = Shape::of(&bytes);
    check_depth(depth)?;
    Invalid::unless_at_most("", values, MAX_VALUES, "values")?;
    let mut parsed = budget.values.share(Requester::of(&head)?.tenant);
    if values > FEW_VALUES {
        parsed.grow(values, values).await?;
    }
    let shares = head.extensions.get::<Shares>().cloned().unwrap_or_default();
    shares.0.get_or_init(|| [share, parsed]);
    Ok((bytes, shares))
}

/// The same, for a body that changes settings.
pub struct SettingsInput<T>(pub T);

impl<T: FromFields, S: AsRef<BodyBudget> + Send + Sync> FromRequest<Arc<S>> for SettingsInput<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &Arc<S>) -> Result<Self> {
        let Input(fields) = Input::<Fields>::from_request(request, state).await?;
        Ok(Self(fields.read()?))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;
    use surehook_testkit::fuzz;

    use super::*;

    fn shape(value: &Value) -> Shape {
        let inner: Vec<_> = match value {
            Value::Array(items) => items.iter().map(shape).collect(),
            Value::Object(members) => members.values().map(shape).collect(),
            _ => return Shape::default(),
        };
        Shape {
            depth: 1 + inner.iter().map(|shape| shape.depth).max().unwrap_or(0),
            values: inner.len().max(1) + inner.iter().map(|shape| shape.values).sum::<usize>(),
        }
    }

    #[test]
    fn fuzzed_json_has_the_shape_that_a_parser_finds() {
        fuzz(&[r#"{"a":[[],{"b":"\\"},"\"[{,"],"c":[1,[2]]}"#], |input| {
            let value: Value = parse(input).ok()?;
            assert_eq!(Shape::of(value.to_string().as_bytes()), shape(&value));
            Some(())
        });
    }
}
