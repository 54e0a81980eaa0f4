//! Amazon SNS. It signs a message's fields with a certificate that every AWS account shares, so the
//! source must also know its topic.
//!
//! Source: AWS's `sns-validator` package on npm.

use surehook_types::Invalid;

use super::{FormField, Provider, Sample, Setup};
use crate::signature::Algorithm;
use crate::source::answer::Handshake;
use crate::source::document::Pointer;
use crate::source::hosts::{is_plain, own_url};
use crate::source::key_kind::KeyKind;
use crate::source::profile::{Profile, Selector};
use crate::source::refusal::{Refusal, RefusalReason};
use crate::source::request::{Field, Request};
use crate::source::scheme::Scheme;

pub(super) static PROVIDER: Provider = Provider {
    name: "amazon-sns",
    label: "Amazon SNS",
    fields: &[FormField::public(
        "config.topicArn",
        "Topic ARN",
        "The topic that this source takes messages from.",
    )],
    steps: &[
        "Subscribe this URL to the topic, without raw message delivery.",
        "Surehook confirms the subscription.",
    ],
    signs: "the message, its id, subject, time, topic and type",
    repeat_known_by: "`MessageId`",
    caveat: "Message attributes are not signed, and the time is not checked.",
    tested_with: "sns-validator",
    sample: Sample {
        credential: Some("arn:aws:sns:us-east-1:123456789012:orders"),
        certificate_key: Some(
            "MIIBIjANBgkqhkiG9w0BAQEFAAOCAQ8AMIIBCgKCAQEAzO0BY9FJS09Hf9T4pH3wGVenpZDb\
            JVNTSUsElxBie8wcqT7Q/TYIXMVDJ2SpGkTsLf5pMuMjcOBAV8uy90NrDxQ8VaTsOKMxKY8f\
            PrEGFW7NKDkkXBG9QqD4If0DzBWykOcPOZHv/L9BN7W4/6S/5EYUI0SJ0Ec+GW1p7jY5IkSD\
            fdHWPxIHswqo0l7ly+VWhoaRU9eVUJlq0uLqNbx1RMJZcsB8zJuTHRB6Ne5roiMlkDBNXz0F\
            0iijJc0vjzbwA/OEQbgpAzaT4vcSTteZ5ghRW/Mw9TfVgt4cbax+2I9AyTIo9urx5TRZAwXu\
            azNKoFg8WGsg5t1kvQ0vyTvO5QIDAQAB",
        ),
        body: concat!(
            r#"{"Type":"Notification","MessageId":"22b80b92","#,
            r#""TopicArn":"arn:aws:sns:us-east-1:123456789012:orders","Message":"Hello","#,
            r#""Timestamp":"2023-11-14T22:13:20.000Z","SignatureVersion":"2","#,
            r#""SigningCertURL":"https://sns.us-east-1.amazonaws.com/SimpleNotificationService-"#,
            r#"1.pem","#,
            r#""Signature":"t2gPyqMXBtLQuz/QYJRoXsTDp3Dqt59vusR3q1TFv36B3LtkPpunwjtckGbccSwUl+S"#,
            r#"Sr5mR3N8WGrKw+KG/8fh6DVrua0SaEgZykdM3WUqVLIYxMsUj3I2SkQZImUIAaJY2gxOPy4//BkVg8Xx"#,
            r#"uw5yE7voZP4t9tO+7rtm5fh9wFvcYbmrMoOhGofo14g/KfN/xSVuLklFVpFG8WXCX/WVcohv8afgoMbM"#,
            r#"V8PTzGHUtUSxCwcjwn1Ea5F+ThI6NJe7OcITC+onQAOKOwomxxVTM+zghcoWuHixMKBymf3utZXSUuZ2"#,
            r#"SJWcTCpva5XZRiL5FFczgZTZIrJgz4E+iUQ=="}"#,
        ),
        event_type: "Notification",
        event_id: Some("22b80b92"),
        ..Sample::BASE
    },
    build_profile: profile,
    ..Provider::BASE
};

/// In the order in which they are signed. A message has only some of them.
const SIGNED_FIELDS: [&str; 8] =
    ["Message", "MessageId", "Subject", "SubscribeURL", "Timestamp", "Token", "TopicArn", "Type"];

fn profile(setup: &Setup<'_>) -> Result<Profile, Invalid> {
    let is_topic =
        |arn: &str| matches!(arn.split(':').collect::<Vec<_>>()[..], ["arn", _, "sns", _, _, _]);
    setup.require(is_topic, "must be of the form arn:aws:sns:REGION:ACCOUNT:TOPIC")?;
    let key = KeyKind::Certificate {
        url: Field::body("/SigningCertURL"),
        own_urls: |host, path| is_own_host(host) && path.strip_suffix(".pem").is_some_and(is_plain),
    };
    Ok(Profile {
        scheme: Some(Scheme {
            key,
            named_algorithm: Some(algorithm),
            content: Some(signed_fields),
            ..Scheme::base64(Field::body("/Signature"), "{body}")
        }),
        event_id: Some(Selector::body("/MessageId")),
        event_type: vec![Selector::body("/Type")],
        handshake: Some(|_, request| confirmation(request)),
        ..Profile::default()
    })
}

/// The region must look like one, since `sns.s3-us-west-2.amazonaws.com` is someone's S3 bucket.
fn is_own_host(host: &str) -> bool {
    let is_region = |region: &str| {
        region.rsplit_once('-').is_some_and(|(place, number)| {
            place.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-')
                && number.parse::<u8>().is_ok()
        })
    };
    match host.split('.').collect::<Vec<_>>()[..] {
        ["sns", region, "amazonaws", "com"] | ["sns", region, "amazonaws", "com", "cn"] => {
            is_region(region)
        }
        _ => false,
    }
}

fn algorithm(request: &Request<'_>) -> Result<Algorithm, Refusal> {
    let field = Field::body("/SignatureVersion");
    match &*field.value(request)? {
        "1" => Ok(Algorithm::Sha1),
        "2" => Ok(Algorithm::Sha256),
        _ => Err(field.malformed("is neither 1 nor 2")),
    }
}

fn signed_fields(request: &Request<'_>, topic: &str) -> Result<Vec<u8>, Refusal> {
    if request.text("/TopicArn").as_deref() != Some(topic) {
        return Err(Refusal::new(RefusalReason::BadSignature, "the message is of another topic"));
    }
    let mut signed = String::new();
    for name in SIGNED_FIELDS {
        let pointer = format!("/{name}");
        let Some(value) = request.document().text_or_empty(&Pointer::known(&pointer)) else {
            continue;
        };
        // Line ends separate the signed fields. If another field could hold one, the end of the
        // message could be moved into it under the same signature.
        if name != "Message" && value.contains('\n') {
            return Err(Field::body(&pointer).malformed("has a line end"));
        }
        signed.extend([name, "\n", &value, "\n"]);
    }
    Ok(signed.into_bytes())
}

/// An `UnsubscribeConfirmation` has a `SubscribeURL` too. Following it would subscribe again.
fn confirmation(request: &Request<'_>) -> Result<Option<Handshake>, Refusal> {
    if request.text("/Type").as_deref() != Some("SubscriptionConfirmation") {
        return Ok(None);
    }
    let url = Field::body("/SubscribeURL").value(request)?;
    let url = own_url(&url, "confirmation", |host, _| is_own_host(host))?;
    Ok(Some(Handshake::Confirm(url.into())))
}
