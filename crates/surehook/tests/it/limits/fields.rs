//! The sizes, counts and ranges of single fields.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{assert_documented, capped};
use crate::api::rig::{Rig, assert_says, from_now};
use crate::support::Kind;

on_both_stores!(each_field_is_taken_at_its_limit_and_refused_by_name_past_it);

/// A field's path in a body, its limit, and a value of a given size.
type Limit = (&'static str, usize, fn(usize) -> Value);

fn letters(bytes: usize) -> Value {
    "a".repeat(bytes).into()
}

fn number(number: usize) -> Value {
    number.into()
}

fn names(count: usize) -> Value {
    (0..count).map(|number| format!("n{number}")).collect()
}

fn members(count: usize, value: Value) -> Value {
    (0..count).map(|number| (format!("n{number}"), value.clone())).collect()
}

fn metadata(bytes: usize) -> Value {
    json!({"a": letters(bytes - 1)})
}

const MESSAGE: &[Limit] = &[
    ("eventType", 256, letters),
    ("eventId", 256, letters),
    ("key", 256, letters),
    ("channels", 10, names),
    ("channels", 128, |bytes| json!([letters(bytes)])),
    ("tags", 5, names),
    ("tags", 128, |bytes| json!([letters(bytes)])),
    ("deliverAt", 365, |days| json!(from_now(days as f64 * 86_400.0 - 3_600.0).to_string())),
    ("payloadRetentionPeriod", 90, number),
    ("payloadRetentionHours", 2_160, number),
    ("transformationsParams.headers.content-type", 256, |n| {
        format!("a/{}", "b".repeat(n - 2)).into()
    }),
];

const APPLICATION: &[Limit] = &[
    ("name", 256, letters),
    ("uid", 256, letters),
    ("metadata", 4_096, metadata),
    ("throttleRate", 65_535, number),
    ("notifyEmail", 64, |bytes| format!("{}@example.com", "a".repeat(bytes)).into()),
];

const ENDPOINT: &[Limit] = &[
    ("uid", 256, letters),
    ("description", 4_096, letters),
    ("metadata", 4_096, metadata),
    ("eventTypes", 1_000, names),
    ("channels", 10, names),
    ("secret", 128, |bytes| BASE64_STANDARD.encode(vec![7; bytes]).into()),
    ("headers", 32, |count| members(count, "a".into())),
    ("headers", 4_096, metadata),
    ("throttleRate", 65_535, number),
    ("maxConcurrency", 1_000, number),
    ("timeoutSeconds", 300, number),
    ("retry.baseSeconds", 31_536_000, number),
    ("retry.capSeconds", 31_536_000, number),
    ("retry.deadlineSeconds", 31_536_000, number),
    ("retry.rejectionGraceSeconds", 31_536_000, number),
    ("retry.schedule", 31_536_000, |seconds| json!([seconds])),
    ("retry.schedule", 100, |count| vec![1; count].into()),
    ("retry.maxAttempts", 1_000_000, number),
    ("breaker.consecutiveFailures", 1_000_000_000, number),
    ("breaker.windowFailures", 1_000, number),
    ("breaker.windowSeconds", 86_400, number),
    ("breaker.pauseSeconds", 86_400, number),
    ("breaker.maxPauseSeconds", 86_400, number),
];

const EVENT_TYPE: &[Limit] = &[
    ("description", 16_384, letters),
    ("groupName", 256, letters),
    ("featureFlags", 100, names),
    ("schemas", 16, |count| members(count, json!({}))),
];

const SOURCE: &[Limit] = &[
    ("verify.secret", 1_024, letters),
    ("verify.signatureHeader", 128, letters),
    ("verify.signedString", 256, |bytes| format!("{{body}}{}", "a".repeat(bytes - 6)).into()),
    ("toleranceSeconds", 604_800, number),
    ("forwardHeaders", 16, names),
    ("eventId", 16, |steps| "/a".repeat(steps).into()),
    ("eventId", 256, |bytes| format!("/{}", "a".repeat(bytes - 1)).into()),
    ("ordering.gapNoticeSeconds", 604_800, number),
];

async fn check(rig: &Rig, method: &str, path: &str, body: Value, limits: &[Limit]) {
    for &(field, limit, value) in limits {
        let send = async |size| {
            let mut body = body.clone();
            *field.split('.').fold(&mut body, |outer, name| &mut outer[name]) = value(size);
            rig.api.try_at_root(method, path, body.to_string()).await.unwrap()
        };
        let name = field.rsplit('.').next().unwrap();
        assert_documented(&format!("{name}`"), limit);
        let taken = send(limit).await;
        assert!(taken.status < 300, "{field} at {limit}: {}", taken.text());
        for size in [limit + 1, limit * 20] {
            assert_says(&send(size).await.expect(422)["detail"][0]["loc"].to_string(), name);
        }
    }
}

async fn each_field_is_taken_at_its_limit_and_refused_by_name_past_it(kind: Kind) {
    let rig = capped(kind).await;
    let endpoint = format!("/api/v1{}{}", rig.app.path, rig.endpoint(json!({})).await);
    let (app, id) = (format!("/api/v1{}", rig.app.path), rig.app.id());
    let post =
        async |path: &str, body, limits: &[Limit]| check(&rig, "POST", path, body, limits).await;

    post("/api/v1/app", json!({"name": "a"}), APPLICATION).await;
    post(&format!("{app}/msg"), json!({"eventType": "t", "payload": {}}), MESSAGE).await;
    let batch: &[Limit] = &[("messages", 1_000, |count| vec![json!({}); count].into())];
    post(&format!("{app}/msg/batch"), json!({}), batch).await;
    post(&format!("{app}/msg/bulk-expunge"), json!({}), &[("ids", 250, names)]).await;
    let precheck = json!({"eventType": "t"});
    post(&format!("{app}/msg/precheck/active"), precheck, &[("channels", 10, names)]).await;

    let breaker = json!({"windowFailures": 1, "windowSeconds": 1, "maxPauseSeconds": 86_400});
    post(
        &format!("{app}/endpoint"),
        json!({"url": rig.receiver.url, "breaker": breaker}),
        ENDPOINT,
    )
    .await;
    let grace: &[Limit] = &[("gracePeriodSeconds", 604_800, number)];
    post(&format!("{endpoint}/secret/rotate"), json!({}), grace).await;
    post(&format!("{endpoint}/cancel-msgs"), json!({}), &[("eventTypes", 1_000, names)]).await;
    post("/api/v1/retry/explain", json!({}), &[("outageSeconds", 1_000_000_000, number)]).await;
    check(&rig, "PUT", "/api/v1/event-type/a", json!({}), EVENT_TYPE).await;

    let (verify, ordering) =
        (json!({"provider": "hmac", "secret": "a"}), json!({"mode": "strict"}));
    let source =
        json!({"name": "a", "type": "generic-webhook", "verify": verify, "ordering": ordering});
    post("/ingest/api/v1/source", source, SOURCE).await;

    let access: &[Limit] =
        &[("expiry", 604_800, number), ("featureFlags", 25, names), ("sessionId", 256, letters)];
    post(&format!("/api/v1/auth/app-portal-access/{id}"), json!({}), access).await;
    let expire: &[Limit] = &[("expiry", 604_800, number), ("sessionIds", 1_000, names)];
    post(&format!("/api/v1/auth/app/{id}/expire-all"), json!({}), expire).await;
}

#[tokio::test]
async fn a_url_at_its_limit_is_read_back_even_with_credentials_shorter_than_their_mask() {
    let rig = capped(Kind::Sqlite).await;
    assert_documented("`url`", 4_096);
    for (login, limit) in [("", 4_096), ("a@", 4_094)] {
        let start = rig.receiver.url.replace("//", &format!("//{login}"));
        let url = |bytes| json!({"url": format!("{:a<bytes$}", format!("{start}/"))});
        rig.app.post("/endpoint", url(limit)).await.expect(201);
        assert_says(
            &rig.app.post("/endpoint", url(limit + 1)).await.expect(422).to_string(),
            "4096",
        );
    }
    assert_eq!(rig.app.list("/endpoint").await.len(), 2);
}

#[tokio::test]
async fn keys_secrets_and_pages_are_counted() {
    let rig = capped(Kind::Sqlite).await;
    assert_documented("Idempotency-Key", 256);
    for (bytes, status) in [(256, 201), (257, 422)] {
        let client = rig.api.with("idempotency-key", &"k".repeat(bytes));
        client.post("/app", json!({"name": "a"})).await.expect(status);
    }

    assert_documented("a page", 250);
    rig.app.publish_all(vec![json!({}); 251]).await;
    for limit in [250, 251, u64::MAX] {
        assert_eq!(rig.app.list(&format!("/msg?limit={limit}")).await.len(), 250);
    }

    assert_documented("earlier secrets", 9);
    let rotate = format!("{}/secret/rotate", rig.endpoint(json!({})).await);
    for rotation in 1..=10 {
        rig.app.post(&rotate, json!({})).await.expect(if rotation <= 9 { 204 } else { 422 });
    }
}
