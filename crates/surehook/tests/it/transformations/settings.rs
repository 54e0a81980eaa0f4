//! Saving and reading a transformation.

use serde_json::{Map, Value, json};

use super::{handler, set};
use crate::api::rig::{Rig, assert_has, assert_says, refused};
use crate::support::Kind;

on_both_stores!(a_patch_keeps_what_it_leaves_out_and_secrets_stay_sealed);

async fn a_patch_keeps_what_it_leaves_out_and_secrets_stay_sealed(kind: Kind) {
    let mut rig = Rig::new(kind).await;
    let endpoint = rig.endpoint(json!({})).await;
    let path = format!("{endpoint}/transformation");
    let none = json!({"code": null, "enabled": false, "variables": null});
    assert_has(&rig.app.get(&path).await.expect(200), none.clone());

    let code = handler("webhook.payload = webhook.env");
    set(&rig.app, &endpoint, json!({"code": code})).await;
    set(&rig.app, &endpoint, json!({"variables": {"API_KEY": "hunter2", "ROOM": "a"}})).await;
    let mut read = rig.app.get(&path).await.expect(200);
    let variables = json!({"API_KEY": "***", "ROOM": "a"});
    assert_has(&read, json!({"code": code, "enabled": false, "variables": variables}));
    assert_eq!(rig.app.get(&endpoint).await.expect(200).get("runsScript"), None);
    read["enabled"] = true.into();
    set(&rig.app, &endpoint, read).await;
    let shown = rig.app.get(&endpoint).await.expect(200);
    assert_eq!(shown["runsScript"], true);
    assert_eq!(rig.app.send("PUT", &endpoint, shown).await.expect(200)["runsScript"], true);
    rig.app.send("PUT", &endpoint, json!({"url": rig.receiver.url})).await.expect(200);
    assert!(!rig.storage.sql("SELECT settings FROM endpoints").await[0][0].contains("hunter2"));

    rig.restart().await;
    rig.app.publish(json!({})).await;
    assert_eq!(rig.receiver.wait_for(1).await[0].body, r#"{"API_KEY":"hunter2","ROOM":"a"}"#);
    set(&rig.app, &endpoint, none.clone()).await;
    assert_has(&rig.app.get(&path).await.expect(200), none);
}

#[tokio::test]
async fn bad_code_and_what_is_past_a_limit_get_422() {
    let rig = Rig::new(Kind::Sqlite).await;
    let endpoint = rig.endpoint(json!({})).await;
    let code_of = |bytes: usize| handler(&" ".repeat(bytes - handler("").len()));
    let variables =
        |count| Map::from_iter((0..count).map(|n: u32| (n.to_string(), Value::from(""))));
    for (body, field, cause) in [
        (json!({"code": handler("\nlet a = ;")}), "code", "at line 3"),
        (json!({"code": "function handle(it) { return it }"}), "code", "must declare"),
        (json!({"code": "for (;;);"}), "code", "more than 1 second"),
        (json!({"code": code_of(65_537)}), "code", "at most 65536 bytes"),
        (json!({"variables": variables(33)}), "variables", "at most 32 entries"),
        (json!({"variables": {"A": "a".repeat(8_192)}}), "variables", "at most 8192 bytes"),
        (json!({"variables": {"NEW_KEY": "***"}}), "variables.NEW_KEY", "***"),
        (json!({"variables": {"A": 1}}), "variables.A", "text"),
        (json!({"script": ""}), "script", "not a field"),
    ] {
        let reply = rig.app.send("PATCH", &format!("{endpoint}/transformation"), body).await;
        assert_says(&refused(&reply, &format!("body.{field}")), cause);
    }
    set(&rig.app, &endpoint, json!({"code": code_of(65_536), "variables": variables(32)})).await;
    set(&rig.app, &endpoint, json!({"variables": {"A": "a".repeat(8_191)}})).await;

    let message = |bytes: usize| {
        let params = json!({"a": "a".repeat(bytes - r#"{"a":""}"#.len())});
        json!({"eventType": "a", "payload": {}, "transformationsParams": params})
    };
    rig.app.post("/msg", message(4_096)).await.expect(202);
    refused(&rig.app.post("/msg", message(4_097)).await, "body.transformationsParams");
}

#[tokio::test]
async fn a_portal_token_needs_its_capabilities() {
    let rig = Rig::new(Kind::Sqlite).await;
    let endpoint = rig.endpoint(json!({})).await;
    let (path, code) = (format!("{endpoint}/transformation"), handler(""));
    let variables = json!({"ROOM": "a", "TOKEN": "b"});
    set(&rig.app, &endpoint, json!({"code": code, "variables": variables})).await;

    for (capability, code, room, status) in [
        ("ViewBase", Value::Null, "***", 403),
        ("ManageEndpoint", json!(code), "a", 403),
        ("ManageTransformations", json!(code), "***", 204),
    ] {
        let portal = rig.portal(json!({"capabilities": ["ViewBase", capability]})).await;
        let variables = json!({"ROOM": room, "TOKEN": "***"});
        assert_has(
            &portal.get(&path).await.expect(200),
            json!({"code": code, "variables": variables}),
        );
        portal.send("PATCH", &path, json!({"enabled": true})).await.expect(status);
    }
}
