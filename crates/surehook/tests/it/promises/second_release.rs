//! What 0.2.0 was the first to store: compressed payloads, filters, scripts, OAuth clients, polling,
//! confined tokens, schedules and the audit log.

use serde_json::{Value, json};

use super::stage::{Stage, add_endpoint};
use crate::api::rig::text;
use crate::support::App;

pub const READS: &str = "
    /api/v1/app/beta/endpoint /api/v1/app/beta/endpoint/picky/transformation
    /api/v1/app/beta/endpoint/guarded/oauth /api/v1/app/beta/msg /api/v1/app/beta/destination
    /api/v1/app/beta/destination/pull/consumer /api/v1/audit?action=endpoint.create";

const SCRIPT: &str = "function handler(webhook) {
    webhook.payload = {n: webhook.payload.n};
    return webhook;
}";

const POLL: &str = "/poller/pull/consumer/reader";

fn app(stage: &Stage) -> App {
    App { api: stage.server.api.clone(), path: "/app/beta".into() }
}

/// It is long enough to be compressed.
fn order(number: u32) -> Value {
    json!({"n": number, "note": "é".repeat(500)})
}

async fn publish(app: &App, number: u32) {
    app.post("/msg", json!({"eventType": "order.sent", "payload": order(number)}))
        .await
        .expect(202);
}

/// Returns a token that may only publish to the application.
pub async fn store(stage: &Stage) -> Value {
    let app = app(stage);
    app.send("PUT", "", json!({"name": "Beta"})).await.expect(201);
    let picky = json!({"eventTypes": ["order.*"], "filter": {"payload": {"n": {"$gt": 1}}}});
    add_endpoint(&app, "picky", picky).await;
    let script = json!({"code": SCRIPT, "enabled": true});
    app.send("PATCH", "/endpoint/picky/transformation", script).await.expect(204);
    let guarded = json!({"uid": "guarded", "url": "http://receiver.test:9471/guarded"});
    app.post("/endpoint", guarded).await.expect(201);
    let url = "http://receiver.test:9471/token";
    let client = json!({"tokenUrl": url, "clientId": "me", "clientSecret": "password"});
    assert!(app.send("PUT", "/endpoint/guarded/oauth", client).await.status < 300);
    for endpoint in ["picky", "guarded"] {
        app.post(&format!("/endpoint/{endpoint}/pause"), json!({})).await.expect(204);
    }
    app.send("PUT", "/destination/pull", json!({"type": "pollingEndpoint"})).await.expect(201);

    // The consumer acknowledges the first message, and has yet to read the second.
    publish(&app, 1).await;
    let page = app.get(POLL).await.expect(200);
    app.get(&format!("{POLL}?iterator={}", text(&page["iterator"]))).await.expect(200);
    publish(&app, 2).await;

    let config = json!({"schedule": "0 0 1 7 *", "payload": "{}"});
    let yearly = json!({"name": "Yearly", "type": "cron", "config": config});
    stage.root().post("/ingest/api/v1/source", yearly).await.expect(201);
    let token = json!({"name": "Shop", "scope": "publish", "apps": ["beta"]});
    stage.server.api.post("/token", token).await.expect(201)["token"].take()
}

pub async fn check(stage: &Stage, publisher: &Value) {
    let app = app(stage);
    let polled = app.get(POLL).await.expect(200);
    let payloads = polled["data"].as_array().unwrap().iter().map(|message| &message["payload"]);
    assert_eq!(Vec::from_iter(payloads), [&order(2)]);

    let shop = stage.server.api.with("authorization", &format!("Bearer {}", text(publisher)));
    shop.post("/app/acme/msg", json!({"eventType": "t", "payload": {}})).await.expect(403);
    publish(&app.through(&shop), 0).await;
    publish(&app.through(&shop), 3).await;

    for endpoint in ["picky", "guarded"] {
        app.post(&format!("/endpoint/{endpoint}/resume"), json!({})).await.expect(204);
    }
    let mut bodies =
        Vec::from_iter(stage.arrivals("/picky", 2).await.into_iter().map(|it| it.body));
    bodies.sort();
    assert_eq!(bodies, [r#"{"n":2}"#, r#"{"n":3}"#]);
    assert_eq!(app.list("/endpoint/picky/msg").await.len(), 2);
    let asked = stage.arrivals("/token", 1).await;
    assert_eq!(asked[0].header("authorization"), "Basic bWU6cGFzc3dvcmQ=");
}
