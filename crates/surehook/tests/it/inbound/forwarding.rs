use serde_json::json;

use super::rig::{Rig, create_source};
use crate::api::rig::{assert_has, assert_says, refused, signature, text};
use crate::support::{App, Kind, Receiver, Respond, Storage};

on_both_stores!(
    the_bytes_the_type_and_the_event_headers_go_on_under_our_signature,
    the_query_is_kept_and_forwarded_and_its_secrets_are_not_shown,
    a_publishers_trace_goes_on
);

const TRACE: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

async fn the_bytes_the_type_and_the_event_headers_go_on_under_our_signature(kind: Kind) {
    let rig = Rig::new(kind, json!({"type": "github", "forwardHeaders": ["X-Tenant"]})).await;
    let (body, content_type) = (b"not\0 UTF-8 \xff\r\n", "text/plain; charset=latin1");
    let provider = rig.provider.with("content-type", content_type).with("traceparent", TRACE);
    let receipt =
        provider.with("x-tenant", "7").with("cookie", "a=b").github("push", "d-1", body).await;
    let id = text(&receipt.expect(200)["id"]);

    // The second request is read back from the database.
    rig.source.ended(&id).await;
    rig.source
        .post(&format!("/msg/{id}/endpoint/{}/resend", rig.endpoint), json!({}))
        .await
        .expect(202);
    let secret = text(
        &rig.source.get(&format!("/endpoint/{}/secret", rig.endpoint)).await.expect(200)["key"],
    );
    for request in rig.receiver.wait_for(2).await {
        assert_eq!((&request.id, &request.body[..]), (&id, &body[..]));
        assert_eq!(request.header("webhook-signature"), signature(&secret, &request));
        for (name, value) in [
            ("content-type", content_type),
            ("x-github-event", "push"),
            ("x-github-delivery", "d-1"),
            ("x-tenant", "7"),
            ("traceparent", TRACE),
            ("x-hub-signature-256", ""),
            ("cookie", ""),
        ] {
            assert_eq!(request.header(name), value, "{name}");
        }
    }
}

async fn the_query_is_kept_and_forwarded_and_its_secrets_are_not_shown(kind: Kind) {
    const HEADER: &str = "webhook-source-query";
    const QUERY: &str = "order=4711&tag=a+b&tag=%C3%A9&access_token=for-the-receiver";
    let rig = Rig::new(kind, json!({})).await;
    rig.receiver.switch_to(|request| {
        Respond::With(http::Response::new(request.header(HEADER).to_owned().into()))
    });
    rig.provider.asking(QUERY).stripe(r#"{"id": "asked"}"#).await.expect(200);
    rig.source.ended("asked").await;
    let resend = format!("/msg/asked/endpoint/{}/resend", rig.endpoint);
    rig.source.post(&resend, json!({})).await.expect(202);
    for request in rig.receiver.wait_for(2).await {
        assert_eq!((request.header(HEADER), request.target.as_str()), (QUERY, "/"));
    }

    let shown = "order=4711&tag=a+b&tag=%C3%A9&access_token=";
    let message = rig.source.get("/msg/asked").await.expect(200);
    assert_eq!(message["headers"][HEADER], format!("{shown}***"));
    assert_eq!(rig.source.attempts("asked", 2).await[0]["response"], format!("{shown}[redacted]"));
    for path in ["/msg", "/search/msg", "/msg/asked/explain", "/attempt/msg/asked?with_msg=true"] {
        let answer = rig.source.get(path).await.expect(200).to_string();
        assert!(!answer.contains("for-the-receiver"), "{path}");
    }

    // A sender cannot set the header itself.
    rig.provider.with(HEADER, "order=1").stripe(r#"{"id": "plain"}"#).await.expect(200);
    assert!(!rig.receiver.wait_for(3).await[2].headers.contains_key(HEADER));
    let forged = rig.source.send("PATCH", "", json!({"forwardHeaders": [HEADER]})).await;
    refused(&forged, "body.forwardHeaders");
}

#[tokio::test]
async fn a_forwarded_header_goes_on_whole_if_it_is_long_or_not_ascii() {
    let rig = Rig::new(Kind::Sqlite, json!({"forwardHeaders": ["x-long", "x-shop"]})).await;
    let long = "x".repeat(2_000);
    let provider = rig.provider.with("x-long", &long).with("x-shop", "Café");
    provider.stripe(r#"{"id": "evt_1"}"#).await.expect(200);
    let request = rig.receiver.wait_for(1).await.remove(0);
    assert_eq!(request.header("x-long"), long);
    assert_eq!(request.headers["x-shop"].as_bytes(), "Café".as_bytes());
}

async fn a_publishers_trace_goes_on(kind: Kind) {
    let rig = crate::api::rig::Rig::new(kind).await;
    rig.endpoint(json!({})).await;
    for (count, (sent, received)) in [(TRACE, TRACE), ("not-a-trace", "")].into_iter().enumerate() {
        rig.app.through(&rig.api.with("traceparent", sent)).publish(json!({})).await;
        assert_eq!(rig.receiver.wait_for(count + 1).await[count].header("traceparent"), received);
    }
}

#[tokio::test]
async fn endpoints_filter_by_the_providers_type_and_are_retried_and_recovered() {
    let rig = Rig::new(Kind::Sqlite, json!({})).await;
    let refunds = Receiver::answering(500).await;
    let settings = json!({"eventTypes": ["charge.refunded"], "retry": {"baseSeconds": 0.01, "maxAttempts": 2}});
    let endpoint = format!("/endpoint/{}", rig.source.endpoint(&refunds.url, settings).await);
    rig.post(json!({"id": "untyped"})).await;
    let refund = rig.post(json!({"id": "refund", "type": "charge.refunded"})).await;
    assert_eq!(rig.source.get("/msg/untyped").await.expect(200)["eventType"], "unknown");

    rig.source.until(&format!("{endpoint}/stats"), |stats| stats["fail"] == 1).await;
    assert_has(
        &rig.source.get(&format!("{endpoint}/health")).await.expect(200),
        json!({"backlog": 0}),
    );
    refunds.heal();
    let since = "2020-01-01T00:00:00Z";
    rig.source.post(&format!("{endpoint}/recover"), json!({"since": since})).await.expect(202);
    assert!(refunds.wait_for(3).await.iter().all(|request| request.id == refund));
}

#[tokio::test]
async fn forward_cidr_opens_nothing_to_a_customers_endpoint() {
    let storage = Storage::new(Kind::Sqlite).await;
    let mut command = storage.command();
    command.env_remove("SUREHOOK_ALLOW_CIDR").args(["--forward-cidr", "127.0.0.0/8"]);
    let server = surehook_testkit::Server::start(&mut command).await;
    let receiver = Receiver::answering(200).await;

    let customer =
        App::create(&server.api).await.post("/endpoint", json!({"url": receiver.url})).await;
    assert_says(&refused(&customer, "body.url"), "--allow-cidr");
    let (source, provider) = create_source(&server.api, json!({})).await;
    source.endpoint(&receiver.url, json!({})).await;
    provider.stripe(r#"{"id": "evt_1"}"#).await.expect(200);
    receiver.wait_for(1).await;
}
