//! Requests whose signature covers no id, and that have the body of an earlier one.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use surehook_testkit::eventually;
use tokio::task::JoinSet;

use super::order::{event, operator, ordered};
use super::rig::{Provider, Rig, SECRET, now, sign};
use crate::api::rig::{assert_has, assert_says, column, text};
use crate::operator::shell::surehook;
use crate::support::{App, Kind, Storage};

on_both_stores!(
    a_body_that_is_signed_anew_is_a_new_event,
    a_retry_keeps_its_delivery_id_and_its_signature_passes_under_no_other,
    shopifys_body_under_another_webhook_id_is_a_new_event,
    another_delivery_id_type_or_query_is_withheld_until_someone_decides,
    a_replay_passes_over_a_dismissed_event_and_a_resend_does_not,
    every_doubtful_request_is_kept_and_outlives_retention,
    every_duplicate_with_no_delivery_id_is_kept_and_can_be_let_through,
    a_doubtful_request_takes_no_place_in_its_keys_order,
    erasing_a_message_erases_the_requests_that_are_withheld_for_its_body,
);

const OPEN: &str = r#"{"id": "open"}"#;
const SHUT: &str = r#"{"id": "shut"}"#;

fn hmac(mut verify: Value) -> Value {
    (verify["provider"], verify["secret"]) = ("hmac".into(), SECRET.into());
    json!({"type": "generic-webhook", "config": {}, "verify": verify})
}

/// Posts under the default scheme of `hmac`, and gives the receipt.
async fn post_at(provider: &Provider, time: i64, body: &str) -> Value {
    let signature = hex::encode(sign(SECRET, format!("{time}.{body}").as_bytes()));
    let signed = provider.with("x-timestamp", &time.to_string()).with("x-signature", &signature);
    signed.send(body).await.expect(200)
}

async fn withheld(rig: &Rig) -> Vec<String> {
    column(&rig.source.list("/withheld?limit=250").await, "id")
}

async fn a_body_that_is_signed_anew_is_a_new_event(kind: Kind) {
    let (rig, start) = (Rig::new(kind, hmac(json!({}))).await, now());
    let mut ids = Vec::new();
    for (time, body) in (start..).zip([OPEN, SHUT, OPEN]) {
        ids.push(text(&post_at(&rig.provider, time, body).await["id"]));
        rig.receiver.wait_for(ids.len()).await;
    }
    assert_eq!(rig.forwarded(3).await, ["open", "shut", "open"]);
    // An inbox drops repeats by the event id, so each needs its own.
    let event_ids = column(&rig.source.list("/msg").await, "eventId");
    assert_ne!(event_ids[0], event_ids[2]);

    for (time, id) in [(start, &ids[0]), (start + 2, &ids[2])] {
        assert_eq!(post_at(&rig.provider, time, OPEN).await, json!({"id": id, "duplicate": true}));
    }
}

async fn a_retry_keeps_its_delivery_id_and_its_signature_passes_under_no_other(kind: Kind) {
    let (rig, start) = (Rig::new(kind, hmac(json!({"idHeader": "X-Id"}))).await, now());
    let post = async |id, time| post_at(&rig.provider.with("x-id", id), time, OPEN).await;
    let first = post("one", start).await;
    assert_eq!(post("one", start + 1).await, json!({"id": first["id"], "duplicate": true}));
    let replay = post("two", start + 1).await;
    post("three", start + 2).await;

    let mut ids: Vec<_> =
        rig.receiver.wait_for(2).await.iter().map(|it| it.header("x-id").to_owned()).collect();
    ids.sort();
    assert_eq!(ids, ["one", "three"]);
    assert_eq!(withheld(&rig).await, [text(&replay["id"])]);
}

async fn shopifys_body_under_another_webhook_id_is_a_new_event(kind: Kind) {
    let rig = Rig::new(kind, json!({"type": "shopify"})).await;
    let post = async |id, status| {
        let body = json!({"id": status}).to_string();
        let signature = BASE64_STANDARD.encode(sign(SECRET, body.as_bytes()));
        let signed = rig.provider.with("x-shopify-hmac-sha256", &signature);
        let shopify = signed.with("x-shopify-topic", "products/update");
        shopify.with("x-shopify-webhook-id", id).send(body).await.expect(200)
    };
    for (count, (id, status)) in (1..).zip([("1", "active"), ("2", "draft"), ("3", "active")]) {
        assert_eq!(post(id, status).await["duplicate"], false);
        assert_eq!(rig.forwarded(count).await[count - 1], status);
    }
    assert_eq!(post("3", "active").await["duplicate"], true);
}

async fn another_delivery_id_type_or_query_is_withheld_until_someone_decides(kind: Kind) {
    let rig = Rig::new(kind, json!({"type": "github", "uid": "hub"})).await;
    let operator = operator(&rig).await;
    let first = rig.provider.github("push", "one", OPEN).await.expect(200)["id"].take();
    let mut doubtful = Vec::new();
    for (query, event, delivery) in
        [("", "push", "two"), ("", "delete", "one"), ("a=1", "push", "one")]
    {
        let post = async || rig.provider.asking(query).github(event, delivery, OPEN).await;
        let id = text(&post().await.expect(200)["id"]);
        assert_eq!(post().await.expect(200), json!({"id": id, "duplicate": true}));
        doubtful.push(id);
    }
    let repeat = rig.provider.github("push", "one", OPEN).await.expect(200);
    assert_eq!(repeat, json!({"id": first, "duplicate": true}));
    assert!(rig.source.list("/duplicate").await.is_empty());

    let cli = async |line: &str| surehook(&rig.server.api, &format!("source {line}")).await;
    let listed = cli("withheld hub --json").await.items();
    assert_eq!(column(&listed, "id"), doubtful);
    assert!(listed.iter().all(|message| message["problem"]["sameBodyAs"] == first));
    for notice in operator.wait_for(3).await {
        assert_says(str::from_utf8(&notice.body).unwrap(), "source.withheld");
    }
    assert_eq!(rig.receiver.wait_for(1).await.len(), 1);

    cli(&format!("dismiss hub {}", doubtful[1])).await.ok();
    cli(&format!("release hub {}", doubtful[1])).await.fails(5, "not withheld");
    cli(&format!("release hub {}", doubtful[0])).await.ok();
    let released = rig.receiver.wait_for(2).await.remove(1);
    assert_eq!((&released.id, &released.body[..]), (&doubtful[0], OPEN.as_bytes()));
    assert_eq!(released.header("x-github-delivery"), "two");
    assert_eq!(withheld(&rig).await, doubtful[2..]);

    rig.source.send("PATCH", "", json!({"dedupe": "header"})).await.expect(200);
    let trusted = rig.provider.github("push", "three", OPEN).await.expect(200);
    assert_eq!(rig.receiver.wait_for(3).await[2].id, trusted["id"]);
}

async fn a_replay_passes_over_a_dismissed_event_and_a_resend_does_not(kind: Kind) {
    let rig = Rig::new(kind, json!({"type": "github"})).await;
    rig.provider.github("push", "one", OPEN).await.expect(200);
    let id = text(&rig.provider.github("push", "two", OPEN).await.expect(200)["id"]);
    rig.source.send("DELETE", &format!("/withheld/{id}"), json!({})).await.expect(204);

    let replay = format!("/endpoint/{}/replay-missing", rig.endpoint);
    let task = rig.source.post(&replay, json!({"since": "2020-01-01T00:00:00Z"})).await.expect(202);
    let task = App { api: rig.server.api.clone(), path: format!("/task/{}", text(&task["id"])) };
    let finished = task.until("", |task| task["status"] == "finished").await;
    assert_has(&finished["data"], json!({"examined": 2, "affected": 0}));

    let resend = format!("/msg/{id}/endpoint/{}/resend", rig.endpoint);
    rig.source.post(&resend, json!({})).await.expect(202);
    assert_eq!(rig.source.ended(&id).await["reason"], "delivered");
}

async fn every_doubtful_request_is_kept_and_outlives_retention(kind: Kind) {
    let storage = Storage::new(kind).await;
    let server = storage.serve(&["--retention", "1s"]).await;
    let rig = Rig::around(storage, server, json!({"type": "github"})).await;
    let other = if kind == Kind::Postgres { Some(rig.storage.serve(&[]).await) } else { None };
    let providers =
        [rig.provider.clone(), rig.provider.through(&other.as_ref().unwrap_or(&rig.server).api)];
    let post = async |(provider, number): (Provider, i32)| {
        provider.github("push", &number.to_string(), OPEN).await.expect(200)
    };
    JoinSet::from_iter(providers.into_iter().cycle().zip(0..30).map(post)).join_all().await;

    let later = rig.provider.github("push", "later", SHUT).await.expect(200);
    let path = format!("/msg/{}", text(&later["id"]));
    eventually("retention", async || (rig.source.get(&path).await.status == 404).then_some(()))
        .await;
    let kept = withheld(&rig).await;
    assert_eq!((kept.len(), rig.receiver.received().len()), (29, 2));
    rig.source.post(&format!("/withheld/{}/release", kept[0]), json!({})).await.expect(204);
    assert_eq!(rig.forwarded(3).await[2], "open");
}

async fn every_duplicate_with_no_delivery_id_is_kept_and_can_be_let_through(kind: Kind) {
    let rig = Rig::new(kind, hmac(json!({"signedString": "{body}"}))).await;
    let provider = rig.provider.with("x-signature", &hex::encode(sign(SECRET, OPEN.as_bytes())));
    let first = provider.send(OPEN).await.expect(200);
    for _ in 0..25 {
        assert_eq!(provider.send(OPEN).await.expect(200)["duplicate"], true);
    }
    let page = rig.source.get("/duplicate?limit=20").await.expect(200);
    let rest = rig.source.list(&format!("/duplicate?iterator={}", text(&page["iterator"]))).await;
    assert_eq!(rest.len(), 5);
    assert_has(&rest[4], json!({"msgId": first["id"]}));

    let source = rig.source.id();
    let cli = async |line: String| surehook(&rig.server.api, &format!("source {line}")).await;
    let release = format!("release-duplicate {source} {} --json", text(&rest[4]["id"]));
    let id = text(&cli(release.clone()).await.item()["id"]);
    cli(release).await.fails(3, "duplicate");
    assert!(rig.receiver.wait_for(2).await.iter().any(|it| it.id == id && it.body == OPEN));
    assert_eq!(cli(format!("duplicates {source} --json")).await.items().len(), 24);
}

async fn a_doubtful_request_takes_no_place_in_its_keys_order(kind: Kind) {
    let mut settings = ordered("strict");
    settings["type"] = "github".into();
    let rig = Rig::new(kind, settings).await;
    for (delivery, number) in [("one", 2), ("replay", 2), ("two", 1), ("three", 3)] {
        rig.provider.github("push", delivery, event("a", number).to_string()).await.expect(200);
    }
    assert_eq!(rig.forwarded(3).await, ["a1", "a2", "a3"]);
    let [held] = rig.source.list("/withheld").await.try_into().unwrap();
    assert_eq!(held["headers"]["x-github-delivery"], "replay");
    assert!(held["problem"]["sameBodyAs"].is_string());
}

async fn erasing_a_message_erases_the_requests_that_are_withheld_for_its_body(kind: Kind) {
    let rig = Rig::new(kind, json!({"type": "github"})).await;
    let mut ids = Vec::new();
    for (delivery, body) in [("1", OPEN), ("2", OPEN), ("3", SHUT), ("4", SHUT), ("5", SHUT)] {
        let receipt = rig.provider.asking("name=ada").github("push", delivery, body).await;
        ids.push(text(&receipt.expect(200)["id"]));
    }
    for id in [&ids[0], &ids[3]] {
        rig.source.send("DELETE", &format!("/msg/{id}/content"), json!({})).await.expect(204);
    }
    for (id, is_erased) in ids.iter().zip([true, true, false, true, false]) {
        let message = rig.source.get(&format!("/msg/{id}")).await.expect(200);
        assert_eq!(message["payload"] == json!({}), is_erased);
        assert_eq!(message["headers"]["webhook-source-query"].is_null(), is_erased);
    }
    assert_eq!(withheld(&rig).await, ids[4..]);
}
