//! The CloudEvents 1.0 envelope, which puts an event's id, key and sequence inside the signed bytes.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::Invalid;
use crate::id::Id;
use crate::message::{
    Context, Event, JSON, Message, TRACEPARENT, is_json, is_traceparent, media_type,
};
use crate::name::{EventOrigin, Label};
use crate::time::Timestamp;

/// The media type of an envelope.
pub const CONTENT_TYPE: &str = "application/cloudevents+json";

/// How [`Envelope::write`] begins.
const OPENING: &[u8] = br#"{"specversion":"1.0","id":"#;

/// An event, with everything that its receiver relies on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Envelope {
    /// The event's id, which is the same on every hop and in every repeat.
    pub id: String,
    /// The event's origin. Its id, and its key's numbers, are unique only there.
    pub source: String,
    /// The event's type, such as `order.paid`.
    pub event_type: String,
    /// When the event was published.
    pub time: Option<Timestamp>,
    /// The object that the event is about. In JSON it is `partitionkey`.
    pub key: Option<String>,
    /// The event's number within its key.
    pub sequence: Option<i64>,
    /// The origin of its key's numbers, if they began under another `source`.
    pub sequence_source: Option<String>,
    /// In a request and in its reply, the request's id.
    pub correlation_id: Option<String>,
    /// In a request, the name of the route for its reply.
    pub reply_to: Option<String>,
    /// In a request, when its reply is due.
    pub deadline: Option<Timestamp>,
    /// Its publisher's W3C trace context.
    pub traceparent: Option<String>,
    /// The media type of `data`.
    pub content_type: String,
    /// The publisher's exact bytes.
    pub data: Bytes,
}

/// The envelope as JSON. Its data is written apart, to keep every byte.
#[derive(Serialize, Deserialize)]
struct Wire<'a> {
    specversion: String,
    id: String,
    #[serde(default)]
    source: String,
    r#type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    time: Option<String>,
    datacontenttype: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    partitionkey: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sequence: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sequencesource: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    correlationid: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    replyto: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    deadline: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    traceparent: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    data_base64: Option<String>,
    #[serde(borrow, default, deserialize_with = "even_null", skip_serializing)]
    data: Option<&'a RawValue>,
}

fn even_null<'de, D: Deserializer<'de>>(value: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(value).map(Some)
}

impl Envelope {
    /// An envelope around JSON. Any other data needs its `content_type` set.
    pub fn new(id: impl Into<String>, event_type: impl Into<String>, data: Bytes) -> Self {
        Self {
            id: id.into(),
            source: "/".into(),
            event_type: event_type.into(),
            time: None,
            key: None,
            sequence: None,
            sequence_source: None,
            correlation_id: None,
            reply_to: None,
            deadline: None,
            traceparent: None,
            content_type: JSON.into(),
            data,
        }
    }

    /// The origin that its `source` names, if it names one.
    pub fn origin(&self) -> Option<EventOrigin> {
        EventOrigin::of_source(&self.source)
    }

    /// The origin that its key's numbers belong to.
    pub fn sequence_origin(&self) -> Option<EventOrigin> {
        EventOrigin::of_source(self.sequence_source.as_ref().unwrap_or(&self.source))
    }

    /// The envelope that a message's payload already is, or else a new one around it. It always
    /// has an origin, so that it cannot be taken for an event of another application.
    pub fn of(message: &Message) -> Self {
        let Some(mut carried) = Self::carried_by(&message.event) else {
            return Self::around(message);
        };
        if carried.origin().is_none() {
            carried.source = source_of(None, message);
        }
        if carried.traceparent.is_none() {
            carried.traceparent = message.event.traceparent().map(Into::into);
        }
        carried
    }

    /// The payload, if it is an envelope both by its content type and in fact.
    pub fn carried_by(event: &Event) -> Option<Self> {
        let payload = event.payload.as_ref().filter(|_| is_envelope(event.content_type()))?;
        Self::read(payload).ok()
    }

    fn around(message: &Message) -> Self {
        let event = &message.event;
        // An inbox row and a queue's message have no headers, so a test event's id marks it.
        let mark = if event.is_test() { "test_" } else { "" };
        let id =
            event.event_id.as_deref().map_or_else(|| format!("{mark}{}", message.id), Into::into);
        let context = event.context.as_deref();
        let source = source_of(event.origin(), message);
        let sequence_source = event.scoped_key().map(|key| source_of(key.origin.as_ref(), message));
        Self {
            correlation_id: context.and_then(|context| context.correlation_id.clone()),
            reply_to: context.and_then(|context| context.reply_to.clone()),
            deadline: context.and_then(|context| context.deadline),
            traceparent: event.traceparent().map(Into::into),
            sequence_source: sequence_source.filter(|other| *other != source),
            source,
            time: Some(message.id.time()),
            key: event.key.as_deref().map(Into::into),
            sequence: event.sequence,
            content_type: as_attribute(event.content_type()),
            ..Self::new(id, &*event.event_type, event.payload.clone().unwrap_or_default())
        }
    }

    /// The event that it holds. [`Envelope::of`] gives the same id, key, number and data back.
    pub fn into_event(self) -> Result<Event, Invalid> {
        let origin = self.origin();
        let key_origin = self.key.as_ref().and(self.sequence_origin());
        let Self { correlation_id, reply_to, deadline, traceparent, .. } = self;
        let context = Context {
            headers: traceparent.map(|value| (TRACEPARENT.into(), value)).into_iter().collect(),
            origin,
            key_origin,
            correlation_id,
            reply_to,
            deadline,
            ..Context::default()
        };
        let event_type = self.event_type.parse().map_err(|rule| Invalid::new("type", rule))?;
        let key = self.key.map(|key| key.parse()).transpose();
        Ok(Event {
            event_id: Some(self.id.parse().map_err(|rule| Invalid::new("id", rule))?),
            key: key.map_err(|rule| Invalid::new("partitionkey", rule))?,
            sequence: self.sequence,
            content_type: Some(self.content_type).filter(|name| name != JSON),
            context: context.boxed(),
            ..Event::new(event_type, self.data)
        })
    }

    /// The envelope as JSON. Data that is JSON goes in unchanged, and any other as base64.
    pub fn write(&self) -> Vec<u8> {
        let verbatim =
            is_json(&self.content_type) && serde_json::from_slice::<&RawValue>(&self.data).is_ok();
        let wire = Wire {
            specversion: "1.0".into(),
            id: self.id.clone(),
            source: self.source.clone(),
            r#type: self.event_type.clone(),
            time: self.time.map(|time| time.to_string()),
            datacontenttype: Some(self.content_type.clone()),
            partitionkey: self.key.clone(),
            // The sequence extension compares strings, so every number gets the same width.
            sequence: self.sequence.map(|number| format!("{number:020}").into()),
            sequencesource: self.sequence_source.clone(),
            correlationid: self.correlation_id.clone(),
            replyto: self.reply_to.clone(),
            deadline: self.deadline.map(|time| time.to_string()),
            traceparent: self.traceparent.as_deref().map(Into::into),
            data_base64: None,
            data: None,
        };
        let head = serde_json::to_vec(&wire).expect("an envelope is plain data");
        let head = &head[..head.len() - 1];
        if verbatim {
            return [head, br#","data":"#, &self.data, b"}"].concat();
        }
        // Encoded in place, so that a large payload is copied only once.
        let mut body = [head, br#","data_base64":""#].concat();
        let (start, length) = (body.len(), self.data.len().div_ceil(3) * 4);
        body.reserve_exact(length + 2);
        body.resize(start + length, 0);
        BASE64_STANDARD.encode_slice(&self.data, &mut body[start..]).expect("it has the room");
        body.extend(br#""}"#);
        body
    }

    /// Reads a structured CloudEvent, whoever wrote it. Unknown attributes are left out.
    pub fn read(bytes: &Bytes) -> Result<Self, Invalid> {
        // serde would also fill a struct from an array.
        if !bytes.trim_ascii_start().starts_with(b"{") {
            return Err(Invalid::new("", "not a JSON object"));
        }
        let wire: Wire = serde_json::from_slice(bytes).map_err(|error| Invalid::new("", error))?;
        if wire.specversion != "1.0" {
            return Err(Invalid::new("specversion", "must be 1.0"));
        }
        let content_type = wire.datacontenttype.unwrap_or_else(|| JSON.into());
        let data = match (wire.data_base64, wire.data) {
            (Some(encoded), _) => BASE64_STANDARD
                .decode(encoded)
                .map_err(|error| Invalid::new("data_base64", error))?
                .into(),
            (None, Some(data)) if is_json(&content_type) => verbatim(bytes, data),
            (None, Some(data)) => serde_json::from_str::<String>(data.get())
                .map_or_else(|_| verbatim(bytes, data), Bytes::from),
            (None, None) => Bytes::new(),
        };
        let envelope = Self {
            id: wire.id,
            source: wire.source,
            event_type: wire.r#type,
            // Nothing depends on it, so a spelling without a zone does not cost the event.
            time: wire.time.and_then(|time| time.parse().ok()),
            key: wire.partitionkey,
            sequence: wire.sequence.as_ref().and_then(sequence),
            sequence_source: wire.sequencesource,
            correlation_id: wire.correlationid,
            reply_to: wire.replyto,
            deadline: (wire.deadline.map(|time| time.parse()).transpose())
                .map_err(|problem: String| Invalid::new("deadline", problem))?,
            // A broken trace must not cost the event.
            traceparent: (wire.traceparent.as_ref().and_then(Value::as_str))
                .filter(|text| is_traceparent(text))
                .map(Into::into),
            content_type,
            data,
        };
        envelope.check().map(|()| envelope)
    }

    fn check(&self) -> Result<(), Invalid> {
        for (field, name) in [
            ("id", Some(&self.id)),
            ("type", Some(&self.event_type)),
            ("datacontenttype", Some(&self.content_type)),
            ("partitionkey", self.key.as_ref()),
            ("correlationid", self.correlation_id.as_ref()),
            ("replyto", self.reply_to.as_ref()),
        ] {
            if let Some(Err(problem)) = name.map(|name| name.parse::<Label>()) {
                return Err(Invalid::new(field, problem));
            }
        }
        Ok(())
    }
}

/// What has no origin of its own comes from the message's application.
fn source_of(origin: Option<&EventOrigin>, message: &Message) -> String {
    origin.map_or_else(|| format!("/app/{}", message.app_id), EventOrigin::to_string)
}

/// A content type that an envelope's readers take. A header may be empty, or longer than they allow,
/// and may have tabs.
pub fn as_attribute(content_type: &str) -> String {
    let spaced = content_type.replace(char::is_control, " ");
    let fits = |text: &String| text.parse::<Label>().is_ok();
    if fits(&spaced) {
        return spaced;
    }
    Some(media_type(&spaced)).filter(fits).unwrap_or_else(|| "application/octet-stream".into())
}

/// The body for an endpoint that takes envelopes. A payload that already is one goes unchanged.
pub fn wrap(message: &Message) -> Bytes {
    match (&message.event.payload, Envelope::carried_by(&message.event)) {
        (Some(payload), Some(_)) => payload.clone(),
        _ => Envelope::around(message).write().into(),
    }
}

/// Whether a content type says that its body is an envelope.
pub fn is_envelope(content_type: &str) -> bool {
    media_type(content_type) == CONTENT_TYPE
}

/// The bytes of `data`. Surehook adds no white space, so in its own envelopes any that is around
/// the value is the publisher's, such as a last line end.
fn verbatim(envelope: &Bytes, data: &RawValue) -> Bytes {
    let mut start = data.get().as_ptr().addr() - envelope.as_ptr().addr();
    let mut end = start + data.get().len();
    if envelope.starts_with(OPENING) {
        start = envelope[..start].trim_ascii_end().len();
        end = envelope.len() - envelope[end..].trim_ascii_start().len();
    }
    envelope.slice(start..end)
}

/// CloudEvents allows any text here. Other text than a whole number from 0 leaves the event without
/// a number, which matters only to a receiver that needs one.
fn sequence(value: &Value) -> Option<i64> {
    let number = value.as_i64().or_else(|| value.as_str()?.parse().ok());
    number.filter(|number| *number >= 0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::id::{AppId, MessageId};
    use crate::message::Event;

    fn wrapped(payload: &'static [u8], edit: impl FnOnce(&mut Event)) -> String {
        let mut event = Event::new("order.paid".parse().unwrap(), payload.into());
        edit(&mut event);
        let message = Message { id: MessageId::from_bits(7), app_id: AppId::SYSTEM, event };
        String::from_utf8(wrap(&message).into()).unwrap()
    }

    #[test]
    fn json_goes_in_verbatim_beside_its_id_key_and_sequence() {
        let text = wrapped(br#"{"y":1, "f":3.0}"#, |event| {
            event.event_id = "evt-1".parse().ok();
            event.key = "order-1".parse().ok();
            event.sequence = Some(12);
        });
        assert!(text.contains(r#""id":"evt-1""#));
        assert!(text.ends_with(
            r#""partitionkey":"order-1","sequence":"00000000000000000012","data":{"y":1, "f":3.0}}"#
        ));
    }

    #[test]
    fn other_bodies_go_in_as_base64() {
        let text = wrapped(b"17", |event| event.content_type = Some("text/plain".into()));
        assert!(text.ends_with(r#""datacontenttype":"text/plain","data_base64":"MTc="}"#));
        assert!(wrapped(b"{\xff", |_| {}).contains("data_base64"));
    }

    fn read(text: &str) -> Result<Envelope, String> {
        Envelope::read(&text.to_owned().into()).map_err(|invalid| invalid.to_string())
    }

    #[test]
    fn every_attribute_and_every_byte_survives_writing_and_reading() {
        let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
        for data in [
            &br#"{"y":1,"x":18014398509481985,"f":3.0,"s":"\u00E9"}"#[..],
            b" {}\r\n",
            b"null",
            b"\"text\"",
            b"",
            b"\0\xff",
            br#"1,"id":"another""#,
            deep.as_bytes(),
        ] {
            let envelope = Envelope {
                time: "2030-01-31T09:00:00.000001Z".parse().ok(),
                key: Some("order \"7\"".into()),
                sequence: Some(i64::MAX),
                sequence_source: Some("/earlier".into()),
                correlation_id: Some("request-1".into()),
                reply_to: Some("shop".into()),
                deadline: Some(Timestamp::MAX),
                traceparent: Some(format!("00-{:032x}-{:016x}-01", 7, 8)),
                ..Envelope::new("evt-1", "order.paid", data.to_vec().into())
            };
            assert_eq!(Envelope::read(&envelope.write().into()), Ok(envelope));
        }
    }

    #[test]
    fn any_content_type_that_a_request_can_have_gives_a_readable_envelope() {
        let longest = format!("text/plain; a={}", "b".repeat(242));
        let (too_long, no_parameters) = (format!("{longest}b"), "a/".repeat(129));
        for (given, carried) in [
            ("", "application/octet-stream"),
            ("text/plain;\tcharset=utf-8", "text/plain; charset=utf-8"),
            ("text/plain; a=\u{85}b", "text/plain; a= b"),
            (longest.as_str(), longest.as_str()),
            (too_long.as_str(), "text/plain"),
            (no_parameters.as_str(), "application/octet-stream"),
        ] {
            let text = wrapped(b"hello", |event| event.content_type = Some(given.into()));
            let envelope = read(&text).unwrap();
            assert_eq!((&*envelope.content_type, &*envelope.data), (carried, &b"hello"[..]));
        }
    }

    #[test]
    fn a_payload_that_is_an_envelope_is_not_wrapped_again() {
        const INNER: &str = r#"{"specversion":"1.0","id":"a","type":"b","replyto":"c","x":1}"#;
        let typed = |event: &mut Event| {
            event.content_type = Some("Application/CloudEvents+JSON; charset=utf-8".into());
        };
        assert_eq!(wrapped(INNER.as_bytes(), typed), INNER);
        assert_eq!(read(&wrapped(INNER.as_bytes(), |_| {})).unwrap().data, INNER);
        assert_eq!(read(&wrapped(b"{}", typed)).unwrap().data, "{}");
    }

    #[test]
    fn envelopes_of_other_writers_are_read() {
        let head = r#"{ "id": "a", "type": "b", "specversion": "1.0", "sequence": 7, "#;
        let pretty = read(&format!("{head} \"data\": [1]\n}}")).unwrap();
        assert_eq!((pretty.sequence, &*pretty.data), (Some(7), &b"[1]"[..]));
        let text = read(&format!(r#"{head} "datacontenttype": "text/xml", "data": "<a/>"}}"#));
        assert_eq!(text.unwrap().data, "<a/>");
    }

    #[test]
    fn a_sequence_that_is_no_number_costs_only_itself() {
        for value in [r#""0/16B3748""#, r#""-1""#, r#""99999999999999999999""#, "1.5", "{}"] {
            let text = format!(r#"{{"specversion":"1.0","id":"a","type":"b","sequence":{value}}}"#);
            assert_eq!(read(&text).unwrap().sequence, None, "{value}");
        }
    }

    #[test]
    fn a_broken_trace_costs_only_itself() {
        let with_nul = format!(r#""01-{:032x}-{:016x}-01-\u0000""#, 7, 8);
        for value in [r#""00-abc""#, "7", &with_nul] {
            let text =
                format!(r#"{{"specversion":"1.0","id":"a","type":"b","traceparent":{value}}}"#);
            assert_eq!(read(&text).unwrap().traceparent, None, "{value}");
        }
    }

    #[test]
    fn a_bad_attribute_is_refused_by_name() {
        for (attribute, cause) in [
            (r#""partitionkey":"a\u0000""#, "partitionkey: must not contain control"),
            (r#""deadline":"2030-01-31T09:00:00""#, "deadline: has no time zone"),
            (r#""data_base64":"?""#, "data_base64"),
            (r#""id":"b""#, "duplicate field `id`"),
        ] {
            let text = format!(r#"{{"specversion":"1.0","id":"a","type":"b",{attribute}}}"#);
            assert!(read(&text).unwrap_err().contains(cause), "{attribute}");
        }
    }
}
