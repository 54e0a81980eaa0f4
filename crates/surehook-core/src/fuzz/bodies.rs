//! Envelopes, payloads, and what receivers, token servers and scripts answer.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue};
use serde_json::{Value, json};
use surehook_types::envelope::{Envelope, is_envelope};
use surehook_types::id::{AppId, EndpointId, Id};
use surehook_types::name::EventId;

use super::request::check_event;
use super::{Property, event, message, split_once, text};
use crate::egress::reply::{KEPT_BYTES, excerpt, final_status};
use crate::egress::token::Grant;
use crate::model::endpoint::transformation::{Decision, Output};
use crate::model::endpoint::{Endpoint, EndpointSettings};
use crate::source::{Inbound, Parsed, Verifier};

properties![
    an_envelope_that_is_read_is_passed_on_unchanged,
    an_envelope_that_becomes_an_event_can_be_made_again,
    any_bytes_come_out_of_an_envelope_as_they_went_in,
    a_pointer_finds_what_a_whole_parser_finds,
    an_excerpt_of_a_reply_is_short_storable_and_free_of_secrets,
    a_status_does_not_change_as_more_of_the_reply_comes,
    a_granted_token_fits_a_header,
    what_a_script_returns_can_be_sent_and_takes_no_login_elsewhere,
];

const ENVELOPES: [&str; 4] = [
    r#"{"specversion":"1.0","id":"1","type":"a","partitionkey":"k","sequence":"007","data": {"n":1.0} }"#,
    r#"{"type":"a","id":"1","specversion":"1.0","datacontenttype":"text/plain","data":"h\u00e9"}"#,
    r#"{"specversion":"1.0","id":"1","type":"a","time":"2030-01-31T09:00:00Z","data_base64":"AP8="}"#,
    r#"{"specversion":"1.0","id":"1","type":"a","replyto":"r","deadline":"2030-01-31T09:00:00+01:00"}"#,
];

fn an_envelope_that_is_read_is_passed_on_unchanged() -> Property {
    Property::new(&ENVELOPES, |input| {
        let envelope = Envelope::read(&Bytes::copy_from_slice(input)).ok()?;
        assert_eq!(Envelope::read(&envelope.write().into()), Ok(envelope));
        Some(())
    })
}

fn an_envelope_that_becomes_an_event_can_be_made_again() -> Property {
    Property::new(&ENVELOPES, |input| {
        let given = Envelope::read(&Bytes::copy_from_slice(input)).ok()?;
        let event = given.clone().into_event().ok()?;
        check_event(&event);
        // An envelope within it is passed on in its place.
        if !is_envelope(&given.content_type) {
            let made = Envelope::of(&message(event));
            assert_eq!((made.id, made.key, made.sequence), (given.id, given.key, given.sequence));
            assert_eq!((made.content_type, made.data), (given.content_type, given.data));
        }
        Some(())
    })
}

fn any_bytes_come_out_of_an_envelope_as_they_went_in() -> Property {
    Property::new(&[r#" {"a":[1.0,"\u00E9"]} "#, "null", "\"a\"\r\n", "1,\"id\":\"2\""], |input| {
        for content_type in ["application/json", "a/b+JSON; charset=utf-8", "text/plain"] {
            let mut envelope = Envelope::new("1", "a", Bytes::copy_from_slice(input));
            envelope.content_type = content_type.into();
            assert_eq!(Envelope::read(&envelope.write().into()), Ok(envelope));
        }
        Some(())
    })
}

fn a_pointer_finds_what_a_whole_parser_finds() -> Property {
    let samples = [
        "/data/items/1/id\n{\"data\":{\"items\":[{},{\"id\":\"a\\u00e9\"}]}}",
        "/a~1b/~0\n{\"a/b\":{\"~\":17,\"\":[]}}",
        "/0/0\n[[\"x\"],1]",
    ];
    Property::new(&samples, |input| {
        let (pointer, body) = text(input)?.split_once('\n')?;
        let settings = json!({"name": "a", "type": "generic-webhook", "eventId": pointer});
        let verifier = Verifier::new(serde_json::from_value(settings).ok()?, []).ok()?;
        let (headers, body) = (&HeaderMap::new(), &Bytes::from(body.to_owned()));
        let Ok(Parsed::Event(arrival)) = verifier.read(&Inbound { url: "", headers, body }) else {
            panic!("a generic-webhook has no handshakes and no batches");
        };
        assert_eq!(arrival.event.payload.as_ref(), Some(body));

        let whole = serde_json::from_slice::<Value>(body).ok()?;
        let found = arrival.event.event_id;
        match whole.pointer(pointer) {
            Some(Value::String(id)) => assert_eq!(found, id.parse::<EventId>().ok()),
            // One that is too long to be an id is not found.
            Some(number @ Value::Number(_)) => {
                assert_eq!(&found?.parse::<Value>().unwrap(), number)
            }
            _ => assert_eq!(found, None),
        }
        Some(())
    })
}

fn an_excerpt_of_a_reply_is_short_storable_and_free_of_secrets() -> Property {
    let secrets = ["s3cr/t\"".to_owned(), "abab".to_owned()];
    Property::new(&["you sent s3cr/t\" and ababab", r#"{"echo":"s3cr\/t\""}"#], move |input| {
        let kept = excerpt(input, &secrets);
        assert!(kept.len() <= KEPT_BYTES && !kept.contains('\0'));
        assert!(
            !secrets.iter().any(|secret| kept.contains(secret)) && !kept.contains(r#"s3cr\/t\""#)
        );
        Some(())
    })
}

fn a_status_does_not_change_as_more_of_the_reply_comes() -> Property {
    Property::new(&["HTTP/1.1 200 OK\r\n", "\r\nhttp/1  404\r\na: b"], |input| {
        let status = final_status(input)?;
        assert!(status.as_u16() >= 200);
        for length in 0..input.len().min(64) {
            assert!(final_status(&input[..length]).is_none_or(|early| early == status));
        }
        Some(())
    })
}

fn a_granted_token_fits_a_header() -> Property {
    let samples = [
        r#"{"access_token":"abc","token_type":"Bearer","expires_in":3600}"#,
        r#"{"access_token":"a\/b","expires_in":"1e2"}"#,
    ];
    Property::new(&samples, |input| {
        let token = Grant::read(input).ok()?.token;
        assert!(!token.is_empty() && !token.contains(' '));
        HeaderValue::try_from(&*token).unwrap();
        Some(())
    })
}

/// An input is a script's report on a line, and the payload that it made.
fn what_a_script_returns_can_be_sent_and_takes_no_login_elsewhere() -> Property {
    let samples = [
        r#"{"returned":{"method":"put","url":"https://b.example/a?b","wasJson":true}}
           {"a":1}"#,
        concat!(r#"{"returned":{"headers":{"Content-Type":"text/plain","a":"b"}}}"#, "\n\"a\""),
    ];
    let settings = EndpointSettings::new("https://me:hunter2@a.example/".parse().unwrap());
    let secret = "whsec_c2l4dGVlbiBieXRlIGtleQ==".parse().unwrap();
    let endpoint = Endpoint::new(EndpointId::from_bits(7), AppId::from_bits(7), settings, secret);
    let (endpoint, message) = (Arc::new(endpoint.unwrap()), Arc::new(message(event(b"{}"))));
    Property::new(&samples, move |input| {
        let (report, payload) = split_once(input, b'\n')?;
        let output = Output::read(report, payload.to_vec());
        let Decision::Send(sent) = output.decide(&endpoint, &message) else { return None };
        check_event(&sent.message.event);
        for (name, value) in sent.endpoint.credentials.headers().iter() {
            assert!(!name.eq_ignore_ascii_case("host") && HeaderValue::try_from(value).is_ok());
        }
        if sent.endpoint.credentials.basic_auth() == endpoint.credentials.basic_auth() {
            let is_same_origin =
                sent.endpoint.settings.url.origin() == endpoint.settings.url.origin();
            assert!(is_same_origin || text(report)?.contains("hunter2"));
        }
        Some(())
    })
}
