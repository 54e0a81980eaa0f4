//! What a consumer hands to its store, and how the store may refuse it.

use bytes::Bytes;
use lapin::BasicProperties;
use lapin::types::ShortString;
use surehook_types::message::{TRACEPARENT, is_traceparent};

use super::compression::{decompress, largest_size};
use crate::inbox::read_envelope;
use crate::{Envelope, Error};

/// The event type of an unreadable message that could not be moved to `NAME.dead`.
pub const UNREADABLE: &str = "surehook.unreadable";

/// What [`Delivery::envelope`] lets a body grow to: the largest payload as base64, and its envelope.
const MAX_DECOMPRESSED_BYTES: usize = 36 << 20;

/// A message from a queue. A property or routing key that is not text is given in hex, after `0x`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Delivery {
    /// The message's bytes, which may be compressed: see [`Delivery::decompressed`].
    pub body: Bytes,
    /// The routing key that it was published with.
    pub routing_key: String,
    /// The `content_type` property.
    pub content_type: Option<String>,
    /// The `content_encoding` property.
    pub content_encoding: Option<String>,
    /// The `message_id` property.
    pub message_id: Option<String>,
    /// The `type` property.
    pub event_type: Option<String>,
    /// The header `traceparent`, if it is a W3C trace context.
    pub traceparent: Option<String>,
    /// Set when a message is offered a second time, to be kept as it is: the store found it
    /// unreadable for this cause, and the broker would not take it into `NAME.dead`. It then has a
    /// new id and the type [`UNREADABLE`].
    pub unreadable: Option<String>,
}

impl Delivery {
    pub(super) fn new(message: &mut lapin::message::Delivery) -> Self {
        let text = |property: &Option<ShortString>| property.as_ref().map(ToString::to_string);
        Self {
            body: std::mem::take(&mut message.data).into(),
            routing_key: message.routing_key.to_string(),
            content_type: text(message.properties.content_type()),
            content_encoding: text(message.properties.content_encoding()),
            message_id: text(message.properties.message_id()),
            event_type: text(message.properties.kind()),
            traceparent: traceparent(&message.properties),
            unreadable: None,
        }
    }

    /// Keeps only the body, since any property may be what made it unreadable.
    pub(super) fn into_unreadable(self, cause: String) -> Self {
        Self {
            content_type: Some("application/octet-stream".into()),
            content_encoding: None,
            message_id: Some(format!("unreadable-{:032x}", fastrand::u128(..))),
            event_type: Some(UNREADABLE.into()),
            unreadable: Some(cause),
            ..self
        }
    }

    /// The message with a body that is not compressed. It undoes a `content_encoding` of `gzip` or
    /// `deflate`, and gives [`Error::Invalid`] for other compression or a result over `max_bytes`.
    pub fn decompressed(&self, max_bytes: usize) -> Result<Self, Error> {
        let body = self.plain_body(max_bytes)?;
        Ok(Self { body, content_encoding: None, ..self.clone() })
    }

    /// The most bytes that its body can have once it is decompressed.
    pub(super) fn largest_size(&self) -> usize {
        largest_size(&self.body, self.content_encoding.as_deref().unwrap_or_default())
    }

    fn plain_body(&self, max_bytes: usize) -> Result<Bytes, Error> {
        let encoding = self.content_encoding.as_deref().unwrap_or_default();
        decompress(&self.body, encoding, max_bytes).map_err(Error::Invalid)
    }

    /// The event in this message, decompressed. A body that is no envelope gets its id from
    /// `message_id`, which it must have, and its type from the `type` property or else the routing key.
    pub fn envelope(&self) -> Result<Envelope, Error> {
        let event_type = self.event_type.as_ref().unwrap_or(&self.routing_key);
        if let (Some(_), Some(id)) = (&self.unreadable, &self.message_id) {
            let mut envelope = Envelope::new(id, event_type, self.body.clone());
            envelope.content_type = self.content_type.clone().unwrap_or_default();
            return Ok(envelope);
        }
        let bare = || Some((self.message_id.clone()?, event_type.clone()));
        let body = self.plain_body(MAX_DECOMPRESSED_BYTES)?;
        let mut envelope = read_envelope(&body, self.content_type.as_deref(), bare)?;
        if envelope.traceparent.is_none() {
            envelope.traceparent.clone_from(&self.traceparent);
        }
        Ok(envelope)
    }
}

fn traceparent(properties: &BasicProperties) -> Option<String> {
    let value = properties.headers().as_ref()?.inner().get(TRACEPARENT)?.as_long_string()?;
    let text = str::from_utf8(value.as_bytes()).ok()?;
    is_traceparent(text).then(|| text.into())
}

/// Why a message was not stored.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// A transient fault. The message is offered again after a wait, and those behind it keep their
    /// order.
    #[error("{0}")]
    Passing(String),
    /// It can never be stored. It moves to the queue `NAME.dead`, with the cause in the header
    /// `x-surehook-error`. If the broker refuses that, see [`Delivery::unreadable`].
    #[error("{0}")]
    Unreadable(String),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(cause) => Self::Unreadable(cause),
            other => Self::Passing(other.to_string()),
        }
    }
}
