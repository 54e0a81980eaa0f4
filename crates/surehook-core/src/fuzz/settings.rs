//! What users configure: endpoints, sources, schedules, and event types from an OpenAPI document.

use serde_json::{Value, json};
use surehook_types::time::{Seconds, Timestamp};

use super::request::{Request, check_event, now, verifier};
use super::{Property, split_once, text};
use crate::model::endpoint::EndpointSettings;
use crate::model::event_type::EventTypeSettings;
use crate::model::openapi::webhooks;
use crate::source::{Cron, Evidence, SourceSettings};

properties![
    an_endpoints_settings_can_be_stored_and_explained,
    a_source_that_is_accepted_can_be_stored_and_can_read_any_request,
    a_schedule_makes_one_event_at_each_time_that_it_announced,
    an_imported_schema_needs_nothing_else_of_its_document,
];

fn an_endpoints_settings_can_be_stored_and_explained() -> Property {
    let samples = [
        r#"{"url":"https://a.example","retry":{"baseSeconds":0.5,"capSeconds":60,"maxAttempts":30}}"#,
        r#"{"url":"https://a.example","retry":{"schedule":[0,5,300],"deadlineSeconds":1000}}"#,
        r#"{"url":"https://a.example","timeoutSeconds":1.25,"breaker":{"pauseSeconds":1}}"#,
        r#"{"url":"mailbox://shop/orders","eventTypes":["a.*"],"filter":{"key":"a"},"channels":["b"]}"#,
    ];
    Property::new(&samples, |input| {
        let settings: EndpointSettings = serde_json::from_slice(input).ok()?;
        settings.check().ok()?;
        let stored: EndpointSettings = serde_json::from_value(json!(settings)).unwrap();
        assert_eq!((stored.check(), &stored.retry), (Ok(()), &settings.retry));
        serde_json::to_string(&settings.retry.explain(Some(Seconds(600.0)))).unwrap();
        Some(())
    })
}

/// An input is the settings on a line, the credential on a line, and a request.
fn a_source_that_is_accepted_can_be_stored_and_can_read_any_request() -> Property {
    let samples = [
        concat!(
            r#"{"name":"a","type":"generic-webhook","dedupe":"header","forwardHeaders":["x-a"],"#,
            r#""verify":{"signedString":"{id}.{timestamp}.{body}","idHeader":"id","prefix":"v1=","#,
            r#""timestampHeader":"x-signature","timestampPrefix":"t=","encoding":"base64url"}}"#,
            "\nsecret\nx-signature: t=2023-11-14T22:13:20Z,v1=AA-_\nid: 1\nx-a: b\n\n{\"a\": 1}",
        ),
        concat!(
            r#"{"name":"a","type":"generic-webhook","eventId":"/id","eventType":"/a/0","#,
            r#""ordering":{"mode":"strict","key":"/k","sequence":"/n"}}"#,
            "\n\n\n",
            r#"{"id":1,"a":["b"],"k":"c","n":"2030-01-31T09:00:00Z"}"#,
        ),
        concat!(
            r#"{"name":"a","type":"generic-webhook","ordering":{"mode":"latest"},"#,
            r#""verify":{"provider":"token","tokenParameter":"t"}}"#,
            "\nsecret\n?t=secret&a=b\nce-specversion: 1.0\nce-partitionkey: k\nce-sequence: 7\n\n",
        ),
        concat!(
            r#"{"name":"a","type":"telnyx","allowedAddresses":["192.0.2.0/24"]}"#,
            "\n-----BEGIN PUBLIC KEY-----\\n11qYAYKxCrfVS/7TyWQHOg7hcvPapiMlrwIaaPcHURo=\n\n{}",
        ),
    ];
    Property::new(&samples, |input| {
        let (settings, rest) = split_once(input, b'\n')?;
        let (credential, request) = split_once(rest, b'\n')?;
        let credential = Some(text(credential)?).filter(|credential| !credential.is_empty());
        let settings: SourceSettings = serde_json::from_slice(settings).ok()?;
        let stored = json!(settings);
        verifier(settings, credential)?;
        let verifier = verifier(serde_json::from_value(stored).unwrap(), credential).unwrap();

        let request = Request::parse(request)?;
        let evidence = Evidence { now: Some(now()), ..Evidence::default() };
        let verdict = verifier.verify(&request.inbound(), evidence);
        assert_eq!(verifier.diagnose(&request.inbound(), evidence).is_ok(), verdict.is_ok());
        request.read(&verifier).map(drop)
    })
}

/// A review looks for the times backward, so it checks the search for the next time.
fn a_schedule_makes_one_event_at_each_time_that_it_announced() -> Property {
    let samples = [
        "2027-01-01T09:00:00.5Z */15 9-17 * * MON-FRI",
        "2028-02-27T23:59:59Z 0/20 0 0 L,15W JAN-MAR ?",
        "2027-12-31T00:00:00Z 0 0 1 * 5#2,1L",
        "2027-01-01T00:00:00Z @weekly",
    ];
    let last_start: Timestamp = "2200-01-01T00:00:00Z".parse().unwrap();
    Property::new(&samples, move |input| {
        let (start, schedule) = text(input)?.split_once(' ')?;
        let start = start.parse().ok().filter(|start| *start < last_start)?;
        let cron = Cron { schedule: schedule.into(), payload: "{}".into(), content_type: None };
        let plan = cron.plan(None, start).ok()?;
        let (first, second) = (plan.next_at, cron.next_after(plan.next_at).unwrap());
        assert!(start < first && first < second);

        let due = cron.review(plan, second).unwrap();
        due.events.iter().for_each(check_event);
        let ids = due.events.iter().map(|event| event.event_id.as_deref().unwrap());
        assert_eq!(Vec::from_iter(ids), [first.to_string(), second.to_string()]);
        assert!(due.skipped_to.is_none() && due.plan.next_at > second);
        Some(())
    })
}

/// The schema of a document's first webhook.
fn imported_schema(document: &Value) -> Option<Option<Value>> {
    let settings = webhooks(document).ok()?[0].apply(EventTypeSettings::default());
    Some(settings.schemas.and_then(|mut versions| versions.remove("1")))
}

fn an_imported_schema_needs_nothing_else_of_its_document() -> Property {
    let samples = [
        r##"{"webhooks":{"a.b":{"post":{"summary":"c","requestBody":{"content":{"application/json":
            {"schema":{"items":{"$ref":"#/s/A"}},"examples":{"e":{"value":[]}}}}}}}},
            "s":{"A":{"nullable":true,"properties":{"a":{"$ref":"#/s/A"},"b":{"$ref":"#/s/B"}}},
            "B":{"type":"number","nullable":true,"minimum":1,"exclusiveMinimum":true,"enum":[2]}}}"##,
        r##"{"x-webhooks":{"a":{"$ref":"#/p"}},"p":{"put":{"deprecated":true,"requestBody":{"content":
            {"a/b+json":{"schema":{"$defs":{"a":{"example":1}},"not":{"$ref":"#/$defs/a"}}}}}}}}"##,
    ];
    Property::new(&samples, |input| {
        let schema = imported_schema(&serde_json::from_slice(input).ok()?)??;
        let body = json!({"content": {"application/json": {"schema": schema}}});
        let alone = json!({"webhooks": {"a": {"post": {"requestBody": body}}}});
        assert!(imported_schema(&alone).is_some(), "{schema}");
        Some(())
    })
}
