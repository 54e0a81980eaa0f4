//! Filling the inbox, and the settings of its sources.

use std::slice;

use bytes::Bytes;
use serde::de::{DeserializeOwned, IntoDeserializer, value};
use serde::{Deserialize, Serialize};
use surehook_types::name::EventOrigin;
use tokio_postgres::Row;
use tokio_postgres::types::Type;

use crate::param::{array, instant, system_time};
use crate::pool::UPKEEP_LIMIT;
use crate::{Envelope, Error, Failure, Mailbox, Param, Timestamp};

/// In which order a source's events about one object are handled. Each handles one event of an
/// object at a time, however many instances run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = MailboxOrdering))]
pub enum Ordering {
    /// In any order, with numbers ignored.
    #[default]
    None,
    /// The lowest number that has arrived. Gaps are not waited for.
    Fifo,
    /// Each number after the one before it. A gap is waited for, and shown.
    Strict,
    /// The highest number. Older events are skipped, so each must be a whole snapshot.
    Latest,
}

/// Changes to a source. What is not set keeps its value.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SourceSettings {
    ordering: Option<Ordering>,
    first: Option<i64>,
    max_attempts: Option<i32>,
}

impl SourceSettings {
    /// The order in which one object's events are handled: [`Ordering::None`] by default.
    pub fn ordering(self, ordering: Ordering) -> Self {
        Self { ordering: Some(ordering), ..self }
    }

    /// The number that a `Strict` object starts with: 1 by default.
    pub fn first(self, first: i64) -> Self {
        Self { first: Some(first), ..self }
    }

    /// After this many attempts a row is parked: 10 by default.
    pub fn max_attempts(self, max_attempts: u32) -> Self {
        Self { max_attempts: Some(max_attempts.try_into().unwrap_or(i32::MAX)), ..self }
    }
}

/// Which part an inbox row plays in request-reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = MailboxRowKind))]
#[non_exhaustive]
pub enum Kind {
    /// A plain event, which is neither a request nor an answer to one.
    Event,
    /// A request, which can be answered with [`Tx::reply`](crate::Tx::reply).
    Request,
    /// The answer to one of this mailbox's requests, in time.
    Reply,
    /// The answer to a request whose [`Kind::Timeout`] is already in the inbox.
    LateReply,
    /// A request got no reply by its deadline, so its outcome is unknown.
    Timeout,
}

/// The payload of a [`Kind::Timeout`] row.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Timeout {
    /// The id that [`Tx::request`](crate::Tx::request) gave.
    pub request_id: String,
    /// Where the request was sent.
    pub app: String,
    /// The request's event type.
    pub event_type: String,
}

impl Timeout {
    /// The event type of a timeout's row, for [`Worker::on`](crate::Worker::on).
    pub const EVENT_TYPE: &str = "surehook.request.timeout";
}

/// An inbox row, as its handler sees it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Received {
    /// The row's id, which the [`operate`](crate::operate) calls take.
    pub id: i64,
    /// The inbox source that the row was received into.
    pub source: String,
    /// Where the event came from. Its id, and its key's numbers, are unique only there.
    pub origin: Option<String>,
    /// The id that the sender gave the event.
    pub event_id: String,
    /// The event's type, such as `order.paid`.
    pub event_type: String,
    /// The payload, byte for byte. [`Received::json`] parses it.
    pub body: Bytes,
    /// The payload's media type, such as `application/json`.
    pub content_type: String,
    /// The object that the event is about, if it has one.
    pub key: Option<String>,
    /// The event's number within its key.
    pub sequence: Option<i64>,
    /// Which attempt at handling the row this is, counting from 1.
    pub attempt: i32,
    /// The same in every attempt. Pass it to services outside the database.
    pub idempotency_key: String,
    /// Whether it is a plain event, a request, a reply or a timeout.
    pub kind: Kind,
    /// The id of the request that this is, answers or times out.
    pub correlation_id: Option<String>,
    /// In a request, the name of the route for its reply.
    pub reply_to: Option<String>,
    /// The deadline of the request that this is, answers or times out.
    pub deadline: Option<Timestamp>,
    /// When the row was written to the inbox.
    pub received_at: Timestamp,
    /// The W3C trace context that the event was published in.
    pub traceparent: Option<String>,
}

impl Received {
    pub(crate) const COLUMNS: &str = "id, source, event_id, event_type, body, content_type, key,
        sequence, attempt, idempotency_key, kind, correlation_id, reply_to, deadline, received_at,
        origin, traceparent";

    pub(crate) fn read(row: &Row) -> Self {
        Self {
            id: row.get("id"),
            source: row.get("source"),
            origin: row.get("origin"),
            event_id: row.get("event_id"),
            event_type: row.get("event_type"),
            body: row.get::<_, Vec<u8>>("body").into(),
            content_type: row.get("content_type"),
            key: row.get("key"),
            sequence: row.get("sequence"),
            attempt: row.get("attempt"),
            idempotency_key: row.get("idempotency_key"),
            kind: variant(row.get("kind")).unwrap_or(Kind::Event),
            correlation_id: row.get("correlation_id"),
            reply_to: row.get("reply_to"),
            deadline: instant(row, "deadline"),
            received_at: instant(row, "received_at").unwrap_or_default(),
            traceparent: row.get("traceparent"),
        }
    }

    /// Reads the body. If it does not fit the type it never will, so the failure parks the row.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        serde_json::from_slice(&self.body)
            .map_err(|error| Failure::park(format_args!("the payload is unreadable: {error}")))
    }
}

/// The variant of an enum that SQL and JSON call `name`.
pub(crate) fn variant<T: DeserializeOwned>(name: &str) -> Result<T, Error> {
    T::deserialize(name.into_deserializer())
        .map_err(|error: value::Error| Error::Invalid(error.to_string()))
}

/// What SQL and JSON call a variant of an enum.
pub(crate) fn name_of(variant: impl Serialize) -> Option<String> {
    serde_json::to_value(variant).ok()?.as_str().map(Into::into)
}

/// The event in a body from a transport. A body that is no envelope gets the id and type of `bare`.
///
/// The content type is not signed, so it cannot make an envelope pass for a different event.
#[cfg(any(feature = "http", feature = "rabbitmq"))]
pub(crate) fn read_envelope(
    body: &Bytes,
    content_type: Option<&str>,
    bare: impl FnOnce() -> Option<(String, String)>,
) -> Result<Envelope, Error> {
    Envelope::read(body).or_else(|invalid| {
        let is_bare = !content_type.is_some_and(surehook_types::envelope::is_envelope);
        let (id, event_type) = (is_bare.then(bare).flatten())
            .ok_or_else(|| Error::Invalid(format!("the envelope is unreadable: {invalid}")))?;
        let mut envelope = Envelope::new(id, event_type, body.clone());
        if let Some(content_type) = content_type.filter(|text| !text.is_empty()) {
            envelope.content_type = surehook_types::envelope::as_attribute(content_type);
        }
        Ok(envelope)
    })
}

impl Mailbox {
    /// Commits an event to the inbox. Gives true if it is new, and false for a duplicate: an id that
    /// has come from the envelope's `source` before.
    pub async fn receive(&self, source: &str, envelope: &Envelope) -> Result<bool, Error> {
        Ok(self.insert(source, slice::from_ref(envelope), "").await?[0])
    }

    /// Like [`Mailbox::receive`], for several events in order, in one commit. It stores all or none.
    ///
    /// It fails rather than wait long for a lock, since it holds other events' locks meanwhile. So
    /// after any error, receive each event alone.
    pub async fn receive_all(
        &self,
        source: &str,
        envelopes: &[Envelope],
    ) -> Result<Vec<bool>, Error> {
        // This is less than PostgreSQL's deadlock timeout, so that a handler is not the victim.
        let impatient = "WHERE (SELECT set_config('lock_timeout', '200ms', true)) <> ''";
        self.insert(source, envelopes, impatient).await
    }

    async fn insert(
        &self,
        source: &str,
        envelopes: &[Envelope],
        condition: &str,
    ) -> Result<Vec<bool>, Error> {
        let sql = format!(
            "SELECT * FROM surehook._receive_all($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)
             {condition}"
        );
        let origin = |origin: Option<EventOrigin>| origin.map(|origin| origin.to_string());
        let params: [&dyn Param; 13] = [
            &source,
            &array(envelopes, Type::TEXT_ARRAY, |event| &event.id),
            &array(envelopes, Type::TEXT_ARRAY, |event| &event.event_type),
            &array(envelopes, Type::BYTEA_ARRAY, |event| &event.data[..]),
            &array(envelopes, Type::TEXT_ARRAY, |event| &event.key),
            // A number means nothing without an object, and other writers do send one alone.
            &array(envelopes, Type::INT8_ARRAY, |event| event.key.as_ref().and(event.sequence)),
            &array(envelopes, Type::TEXT_ARRAY, |event| &event.content_type),
            &array(envelopes, Type::TEXT_ARRAY, |event| &event.correlation_id),
            &array(envelopes, Type::TEXT_ARRAY, |event| &event.reply_to),
            &array(envelopes, Type::TIMESTAMPTZ_ARRAY, |event| event.deadline.map(system_time)),
            &array(envelopes, Type::TEXT_ARRAY, |event| origin(event.origin())),
            &array(envelopes, Type::TEXT_ARRAY, |event| origin(event.sequence_origin())),
            &array(envelopes, Type::TEXT_ARRAY, |event| &event.traceparent),
        ];
        let rows = self.pool.call(&sql, &params).await?;
        let are_new: Vec<bool> = rows.iter().map(|row| row.get(0)).collect();
        if are_new.contains(&true) {
            self.arrivals(source).notify_one();
        }
        Ok(are_new)
    }

    /// Changes a source's settings. A change waits for the source's running handlers. A call that
    /// changes nothing does not, so it is safe to make at every start.
    pub async fn configure(&self, source: &str, settings: SourceSettings) -> Result<(), Error> {
        let SourceSettings { ordering, first, max_attempts } = settings;
        let params: [&dyn Param; 4] = [&source, &name_of(ordering), &first, &max_attempts];
        let sql = "SELECT surehook.configure($1, $2, $3, $4)";
        self.pool.call_within(UPKEEP_LIMIT, sql, &params).await.map(drop)
    }

    /// Lets requests in `source` name the route `reply_to`. Their replies are published to `app`.
    pub async fn allow_reply(&self, source: &str, reply_to: &str, app: &str) -> Result<(), Error> {
        let sql = "SELECT surehook.allow_reply($1, $2, $3)";
        self.pool.call(sql, &[&source, &reply_to, &app]).await.map(drop)
    }

    /// Undoes [`Mailbox::allow_reply`]. A reply on that route is then refused.
    pub async fn revoke_reply(&self, source: &str, reply_to: &str) -> Result<(), Error> {
        let sql = "SELECT surehook.revoke_reply($1, $2)";
        self.pool.call(sql, &[&source, &reply_to]).await.map(drop)
    }
}
