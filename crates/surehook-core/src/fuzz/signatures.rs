//! The common signature schemes, with several signatures in a request.

use aws_lc_rs::hmac;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use surehook_types::signing::{Secret, Signed};
use surehook_types::time::Timestamp;

use super::request::Request;
use super::{Property, text};
use crate::source::{Evidence, Verifier};

properties![
    no_change_to_a_stripe_request_is_believed,
    no_change_to_a_paddle_request_is_believed,
    no_change_to_a_slack_request_is_believed,
    no_change_to_a_github_request_is_believed,
    no_change_to_a_shopify_request_is_believed,
    no_change_to_a_standard_webhook_is_believed,
    a_receiver_believes_a_signature_header_only_for_its_good_entry,
];

const KEY: &str = "sixteen byte key";
const STANDARD_SECRET: &str = "whsec_c2l4dGVlbiBieXRlIGtleQ==";
const BODY: &str = r#"{"id":"evt_1"}"#;
const SENT: &str = "1900000000";

fn now() -> Timestamp {
    Timestamp::from_micros(1_900_000_000_000_000)
}

fn tag(before_body: &str) -> hmac::Tag {
    let key = hmac::Key::new(hmac::HMAC_SHA256, KEY.as_bytes());
    hmac::sign(&key, format!("{before_body}{BODY}").as_bytes())
}

/// However a signed request is changed, it is believed only if its body, its signature and all
/// else that is `signed` are still there. No refusal gives the signature away.
fn check(
    mut settings: Value,
    secret: &str,
    head: &str,
    signature: &str,
    signed: &'static [&str],
) -> Property {
    settings["name"] = "a".into();
    let verifier = Verifier::new(serde_json::from_value(settings).unwrap(), [secret]).unwrap();
    // The last digit of base64 has bits to spare, and hex has two cases.
    let essence = signature[..42].to_lowercase();
    Property::new(&[format!("{}\n\n{BODY}", head.replace("SIGNATURE", signature))], move |input| {
        let request = Request::parse(input)?;
        let verdict = verifier
            .verify(&request.inbound(), Evidence { now: Some(now()), ..Evidence::default() });
        if let Err(refusal) = verdict {
            assert!(!refusal.detail.to_lowercase().contains(&essence));
            return None;
        }
        let head = format!("{:?}", request.headers).to_lowercase();
        assert_eq!(request.body, BODY);
        assert!(head.contains(&essence) && signed.iter().all(|part| head.contains(part)));
        Some(())
    })
}

fn no_change_to_a_stripe_request_is_believed() -> Property {
    let head = format!("stripe-signature: t={SENT},v1=00,v1=SIGNATURE,v0=ff");
    check(json!({"type": "stripe"}), KEY, &head, &hex::encode(tag(&format!("{SENT}."))), &[SENT])
}

fn no_change_to_a_paddle_request_is_believed() -> Property {
    let settings = json!({"type": "generic-webhook", "verify": {"provider": "paddle"}});
    let head = format!("paddle-signature: ts={SENT};h1=abcdef;h1=SIGNATURE");
    check(settings, KEY, &head, &hex::encode(tag(&format!("{SENT}:"))), &[SENT])
}

fn no_change_to_a_slack_request_is_believed() -> Property {
    let head =
        format!("x-slack-request-timestamp: {SENT}\nx-slack-signature: v0=SIGNATURE\na: bcdef");
    check(json!({"type": "slack"}), KEY, &head, &hex::encode(tag(&format!("v0:{SENT}:"))), &[SENT])
}

fn no_change_to_a_github_request_is_believed() -> Property {
    let head = "x-hub-signature-256: sha256=SIGNATURE\nx-github-event: push";
    check(json!({"type": "github"}), KEY, head, &hex::encode(tag("")), &[])
}

fn no_change_to_a_shopify_request_is_believed() -> Property {
    let head = "x-shopify-hmac-sha256: SIGNATURE\nx-shopify-topic: orders/paid";
    check(json!({"type": "shopify"}), KEY, head, &BASE64_STANDARD.encode(tag("")), &[])
}

fn no_change_to_a_standard_webhook_is_believed() -> Property {
    let head = format!(
        "webhook-id: msg_1\nsvix-timestamp: {SENT}\nwebhook-signature: v2a,AAAA v1,BBBB v1,SIGNATURE"
    );
    let signature = BASE64_STANDARD.encode(tag(&format!("msg_1.{SENT}.")));
    check(json!({"type": "svix"}), STANDARD_SECRET, &head, &signature, &["msg_1", SENT])
}

fn a_receiver_believes_a_signature_header_only_for_its_good_entry() -> Property {
    let signature = BASE64_STANDARD.encode(tag(&format!("msg_1.{SENT}.")));
    let secret: Secret = STANDARD_SECRET.parse().unwrap();
    let signed = Signed { message_id: "msg_1", timestamp: SENT, body: BODY.as_bytes() };
    Property::new(&[format!("v2a,AAAA v1,{signature} v1,BBBB")], move |input| {
        let header = text(input)?;
        let has = |entry: &str| header.split(' ').take(16).any(|it| it == format!("v1,{entry}"));
        let verdict = secret.verify(&signed, header, now());
        assert!(verdict.is_ok() || !has(&signature));
        assert!(verdict.is_err() || header.contains(&format!("v1,{}", &signature[..42])));
        verdict.ok()
    })
}
