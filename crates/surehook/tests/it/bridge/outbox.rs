use std::collections::HashMap;

use serde_json::{Value, json};
use surehook_testkit::eventually;

use super::rig::{Rig, UNSENT, application, flag, rows};
use crate::api::rig::{assert_has, assert_says, column, text};
use crate::operator::metrics::scrape;
use crate::support::{App, Kind, Receiver};

on_both_stores!(
    only_committed_rows_arrive_byte_for_byte,
    a_row_that_is_relayed_again_makes_no_second_message,
    a_refused_row_is_parked_with_a_notice_and_holds_only_its_key,
);

async fn only_committed_rows_arrive_byte_for_byte(kind: Kind) {
    let (rig, receiver) = (Rig::new(kind, &[]).await, Receiver::answering(200).await);
    rig.app.endpoint(&receiver.url, json!({"channels": ["eu"]})).await;
    let payload = r#"{"y":1, "x":18014398509481985,"f":3.0,"s":"\u00E9"}"#;
    let publish = |id: &str| {
        format!("SELECT surehook.publish('shop', 'a.b', '{payload}', '{id}', 'k', '{{eu}}')")
    };
    rig.shop.query(&format!("BEGIN; {}; ROLLBACK", publish("undone"))).await;
    rig.shop.query(&publish("done")).await;

    assert_eq!(receiver.wait_for(1).await[0].body, payload);
    let [message] = rig.app.list("/msg").await.try_into().unwrap();
    assert_has(&message, json!({"eventId": "done", "eventType": "a.b", "key": "k", "sequence": 1}));
}

async fn a_row_that_is_relayed_again_makes_no_second_message(kind: Kind) {
    let rig = Rig::new(kind, &[]).await;
    let publish =
        "SELECT surehook.publish('shop', 'a', '{}', key => 'k') FROM generate_series(1, 3)";
    rig.shop.query(publish).await;
    rows(&rig.shop, UNSENT, 0).await;

    // As if the node had died between its own commit and the outbox's.
    let undo = "UPDATE surehook.outbox SET state = 'pending', due_at = now(), finished_at = NULL";
    rig.shop.query(undo).await;
    rows(&rig.shop, UNSENT, 0).await;
    assert_eq!(rig.app.list("/msg").await.len(), 3);
}

async fn a_refused_row_is_parked_with_a_notice_and_holds_only_its_key(kind: Kind) {
    let (rig, notices) = (Rig::new(kind, &[]).await, Receiver::answering(200).await);
    let (api, mailbox) = (&rig.server.api, rig.mailbox());
    let operator = App { api: api.clone(), path: "/operational-webhook".into() };
    operator.endpoint(&notices.url, json!({})).await;
    api.post("/event-type", json!({"name": "old", "description": "", "archived": true}))
        .await
        .expect(201);
    rig.shop
        .query(
            "SELECT surehook.publish(app, event_type, '{}', id, key) FROM (VALUES
                ('shop', 'old', 'a1', 'a'), ('shop', 'new', 'a2', 'a'), ('shop', 'new', 'b1', 'b'),
                ('later', 'new', 'c1', 'c'), ('later', 'new', 'c2', 'c')
             ) AS events (app, event_type, id, key)",
        )
        .await;

    let parked = |page: &Value| page["data"].as_array().unwrap().len() == 2;
    let parked = mailbox.until("/outbox?state=parked", parked).await["data"].take();
    assert_says(&text(&parked[0]["error"]), "archived");
    assert_says(&text(&parked[1]["error"]), "no application later");
    assert_eq!(column(&rig.app.list("/msg").await, "eventId"), ["b1"]);
    let notice: Value = serde_json::from_slice(&notices.wait_for(2).await[0].body).unwrap();
    assert_has(&notice, json!({"type": "mailbox.parked"}));
    assert_has(&notice["data"], json!({"mailbox": "shop"}));
    let series = r#"mailbox_parked_rows{box="outbox",mailbox="shop"}"#;
    eventually(series, async || (scrape(api).await[series] == 2.0).then_some(())).await;

    let later = application(&rig.server, "later").await;
    mailbox.post(&format!("/outbox/{}/skip", parked[0]["id"]), json!({})).await.expect(204);
    mailbox.post(&format!("/outbox/{}/retry", parked[1]["id"]), json!({})).await.expect(204);
    rows(&rig.shop, UNSENT, 1).await;
    assert_eq!(column(&rig.app.list("/msg").await, "eventId"), ["a2", "b1"]);
    assert_eq!(column(&later.list("/msg").await, "eventId"), ["c2", "c1"]);
    assert_eq!(notices.received().len(), 2);
    mailbox.post("/outbox/999/retry", json!({})).await.expect(404);
}

#[tokio::test]
async fn several_nodes_keep_each_keys_order_though_one_is_killed() {
    let (mut rig, receiver) = (Rig::new(Kind::Postgres, &[]).await, Receiver::answering(200).await);
    let other = rig.storage.serve(&["--mailbox", &flag("shop", &rig.shop)]).await;
    rig.app.endpoint(&receiver.url, json!({"ordering": "fifo", "format": "cloudevents"})).await;
    let publish = "SELECT surehook.publish('shop', 'a', '{}', key => (n % 8)::text)
                   FROM generate_series(1, 40) n";
    for round in 0..10 {
        rig.shop.query(publish).await;
        if round == 5 {
            rig.server.process.signal("KILL");
        }
    }

    let positions = |log: &[crate::support::Received]| {
        let mut last = HashMap::new();
        for request in log {
            let event: Value = serde_json::from_slice(&request.body).unwrap();
            let number: i64 = text(&event["sequence"]).parse().unwrap();
            let before = last.insert(text(&event["partitionkey"]), number).unwrap_or(0);
            assert!(number == before + 1 || number == before, "{number} came after {before}");
        }
        last.into_values().sum::<i64>()
    };
    receiver.wait_until(|log| positions(log) == 400).await;
    assert_eq!(rig.app.through(&other.api).follow("/msg?limit=250", "").await.0.len(), 400);
}
