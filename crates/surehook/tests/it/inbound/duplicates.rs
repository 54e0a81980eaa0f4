use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use surehook_testkit::eventually;
use tokio::task::JoinSet;

use super::rig::{Rig, SECRET, sign};
use crate::api::rig::text;
use crate::support::{Kind, Storage};

on_both_stores!(
    twenty_racing_copies_all_get_200_and_make_one_event,
    an_id_is_remembered_after_its_message_is_gone,
);

const EVENT: &str = r#"{"id": "evt_1", "type": "charge.succeeded"}"#;

async fn twenty_racing_copies_all_get_200_and_make_one_event(kind: Kind) {
    let rig = Rig::new(kind, json!({})).await;
    let (mut others, mut providers) = (Vec::new(), vec![rig.provider.clone()]);
    while kind == Kind::Postgres && others.len() < 2 {
        let node = rig.storage.serve(&[]).await;
        providers.push(rig.provider.through(&node.api));
        others.push(node);
    }
    let copies =
        providers.into_iter().cycle().take(20).map(async |it| it.stripe(EVENT).await.expect(200));
    let receipts: Vec<Value> = JoinSet::from_iter(copies).join_all().await;
    assert!(receipts.iter().all(|receipt| receipt["id"] == receipts[0]["id"]));
    assert_eq!(receipts.iter().filter(|receipt| receipt["duplicate"] == false).count(), 1);

    rig.source.ended("evt_1").await;
    assert_eq!(rig.receiver.received().len(), 1);
    assert_eq!(rig.source.get("").await.expect(200)["duplicates"], 19);
    assert!(rig.source.list("/duplicate").await.is_empty());
}

async fn an_id_is_remembered_after_its_message_is_gone(kind: Kind) {
    let storage = Storage::new(kind).await;
    let server = storage.serve(&["--retention", "1s"]).await;
    let rig = Rig::around(storage, server, json!({})).await;
    rig.provider.stripe(EVENT).await.expect(200);
    eventually("retention", async || {
        (rig.source.get("/msg/evt_1").await.status == 404).then_some(())
    })
    .await;
    assert_eq!(rig.provider.stripe(EVENT).await.expect(200)["duplicate"], true);
}

#[tokio::test]
async fn shopifys_one_body_under_two_topics_is_two_events() {
    let rig = Rig::new(Kind::Sqlite, json!({"type": "shopify"})).await;
    let signature = BASE64_STANDARD.encode(sign(SECRET, EVENT.as_bytes()));
    let shopify = rig.provider.with("x-shopify-hmac-sha256", &signature);
    for (topic, duplicate) in
        [("orders/create", false), ("orders/paid", false), ("orders/paid", true)]
    {
        let receipt = shopify.with("x-shopify-topic", topic).send(EVENT).await.expect(200);
        assert_eq!(receipt["duplicate"], duplicate);
        assert_eq!(
            rig.source.get(&format!("/msg/{}", text(&receipt["id"]))).await.expect(200)["eventType"],
            topic
        );
    }
}

#[tokio::test]
async fn with_no_signature_only_an_id_in_the_body_finds_a_repeat() {
    let rig = Rig::new(Kind::Sqlite, json!({"type": "generic-webhook", "config": {}})).await;
    let repeats = async || rig.provider.send(EVENT).await.expect(200)["duplicate"] == true;
    assert_eq!([repeats().await, repeats().await], [false, false]);
    rig.source.send("PATCH", "", json!({"eventId": "/id"})).await.expect(200);
    assert_eq!([repeats().await, repeats().await], [false, true]);
}
