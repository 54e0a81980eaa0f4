//! Several senders that share ids and keys.

use serde_json::{Value, json};
use surehook_mailbox::Envelope;
use surehook_mailbox::rabbitmq::Broker;
use surehook_testkit::{Database, RabbitMq};

use super::rig::{Rig, UNSENT, application, flag, handle, installed, rows};
use crate::api::rig::{assert_has, assert_says, column, text};
use crate::inbound::rig::create_source;
use crate::support::{App, Kind, Receiver, Respond};

on_both_stores!(
    two_applications_that_use_one_event_id_make_two_inbox_rows,
    two_mailboxes_and_the_api_may_use_one_event_id,
    two_mailboxes_number_one_key_each_in_its_own_order,
    a_head_that_hangs_holds_up_only_its_own_origin,
    cloud_events_with_one_id_from_two_sources_are_two_messages,
    each_source_of_cloud_events_has_its_own_numbers_and_gaps,
    keyed_rows_reach_a_fifo_inbox_in_order_by_default,
);

/// A server with a second mailbox, `other`.
async fn with_other_mailbox(kind: Kind) -> (Rig, Database) {
    let other = installed().await;
    (Rig::new(kind, &["--mailbox", &flag("other", &other)]).await, other)
}

async fn two_applications_that_use_one_event_id_make_two_inbox_rows(kind: Kind) {
    let rig = Rig::new(kind, &[]).await;
    for uid in ["a", "b"] {
        let app = application(&rig.server, uid).await;
        app.endpoint("mailbox://shop/orders", json!({})).await;
        app.publish(json!({"eventId": "1001", "key": "k"})).await;
    }
    rig.shop.query("SELECT surehook.configure('orders', 'strict')").await;

    assert_eq!(handle(&rig.shop, "orders", "event_id, sequence", 2).await, ["1001 1", "1001 1"]);
}

async fn two_mailboxes_and_the_api_may_use_one_event_id(kind: Kind) {
    let (rig, other) = with_other_mailbox(kind).await;
    rig.app.endpoint("mailbox://shop/in", json!({})).await;
    let publish = "SELECT surehook.publish('shop', 'test.event', '{}', '1001')";
    rig.shop.query(publish).await;
    rows(&rig.shop, UNSENT, 0).await;
    let first = rig.app.get("/msg/1001").await.expect(200);
    assert!(text(&first["origin"]).starts_with("/mailbox/"), "{first}");

    other.query(publish).await;
    rows(&other, UNSENT, 0).await;
    let ambiguous = rig.app.send("DELETE", "/msg/1001/content", json!({})).await.expect(409);
    assert_says(&text(&ambiguous["detail"]), &text(&first["id"]));

    let by_api = rig.app.publish(json!({"eventId": "1001"})).await;
    assert_eq!(rig.app.get("/msg/1001").await.expect(200)["id"], by_api);
    let found = rig.server.api.get("/search/msg?q=1001").await.expect(200);
    assert_eq!(found["data"].as_array().unwrap().len(), 3);
    assert_eq!(handle(&rig.shop, "in", "event_id", 3).await, ["1001"; 3]);
}

async fn two_mailboxes_number_one_key_each_in_its_own_order(kind: Kind) {
    let (rig, other) = with_other_mailbox(kind).await;
    rig.shop.query("SELECT surehook.configure('in', 'strict')").await;
    rig.app.endpoint("mailbox://shop/in", json!({})).await;
    for number in 1..=3 {
        rig.app.publish(json!({"eventType": "api", "key": "order-9"})).await;
        for (name, sender) in [("shop", &rig.shop), ("other", &other)] {
            let sql =
                format!("SELECT surehook.publish('shop', '{name}', '{{}}', '{number}', 'order-9')");
            sender.query(&sql).await;
        }
    }

    let handled = handle(&rig.shop, "in", "event_type, sequence", 9).await;
    for name in ["api", "shop", "other"] {
        let numbers: Vec<_> = handled.iter().filter_map(|it| it.strip_prefix(name)).collect();
        assert_eq!(numbers, [" 1", " 2", " 3"], "{name}");
    }
}

async fn a_head_that_hangs_holds_up_only_its_own_origin(kind: Kind) {
    for ordering in ["fifo", "latest"] {
        let (rig, other) = with_other_mailbox(kind).await;
        let receiver = Receiver::start(|request| match &request.body[..] {
            b"hang" => Respond::Hold,
            _ => Respond::Status(200),
        })
        .await;
        rig.app.endpoint(&receiver.url, json!({"ordering": ordering, "timeoutSeconds": 300})).await;
        let publish =
            |payload| format!("SELECT surehook.publish('shop', 'a', '{payload}', key => 'k')");
        for (count, payload) in [(1, "first"), (2, "hang")] {
            rig.shop.query(&publish(payload)).await;
            receiver.wait_for(count).await;
        }

        other.query(&publish("other")).await;

        assert_eq!(receiver.wait_for(3).await[2].body, "other", "{ordering}");
    }
}

/// A source that reads a new queue, and the way to put a CloudEvent there.
async fn queue_source(kind: Kind, ordering: Value) -> (Rig, App, impl AsyncFn(&str, i64)) {
    let (url, name) = (RabbitMq::shared().url(), format!("test-{}", fastrand::u64(..)));
    let rig = Rig::new(kind, &["--broker", &format!("bus={url}")]).await;
    let broker = Broker::new(&url).unwrap();
    broker.declare(&name, &name, "#").await.unwrap();
    let queue = format!("broker://bus/{name}");
    let settings =
        json!({"type": "generic-webhook", "config": {}, "queue": queue, "ordering": ordering});
    let (source, _) = create_source(&rig.server.api, settings).await;
    source.endpoint("mailbox://shop/in", json!({})).await;
    let publish = async move |origin: &str, number: i64| {
        let mut envelope = Envelope::new(number.to_string(), "a", "{}".into());
        envelope.source = origin.into();
        (envelope.key, envelope.sequence) = (Some("k".into()), Some(number));
        broker.publish(&name, "a", &envelope).await.unwrap();
    };
    (rig, source, publish)
}

async fn cloud_events_with_one_id_from_two_sources_are_two_messages(kind: Kind) {
    let (rig, source, publish) = queue_source(kind, Value::Null).await;
    for origin in ["/orders", "/refunds", "/orders"] {
        publish(origin, 1).await;
    }

    source.until("", |it| it["duplicates"] == 1).await;
    assert_eq!(column(&source.list("/msg").await, "origin"), ["/refunds", "/orders"]);
    let mut handled = handle(&rig.shop, "in", "origin, event_id", 2).await;
    handled.sort();
    assert_eq!(handled, ["/orders 1", "/refunds 1"]);
}

async fn each_source_of_cloud_events_has_its_own_numbers_and_gaps(kind: Kind) {
    let (rig, source, publish) = queue_source(kind, json!({"mode": "strict"})).await;
    for (origin, number) in [("/a", 1), ("/b", 1), ("/a", 3), ("/b", 4), ("/c", 1)] {
        publish(origin, number).await;
    }
    handle(&rig.shop, "in", "origin", 3).await;

    let (gaps, _) = source.follow("/gap?limit=1", "").await;
    assert_eq!(column(&gaps, "origin"), ["/a", "/b"]);
    assert_has(&gaps[1], json!({"key": "k", "awaited": 2}));
    let unnamed = source.post("/gap/skip", json!({"key": "k"})).await.expect(409);
    assert_says(&text(&unnamed["detail"]), "several origins");
    source.post("/gap/skip", json!({"key": "k", "origin": "/b"})).await.expect(204);
    assert_eq!(handle(&rig.shop, "in", "origin, sequence", 1).await, ["/b 4"]);
    source.post("/gap/skip", json!({"key": "k"})).await.expect(204);
    assert_eq!(handle(&rig.shop, "in", "origin, sequence", 1).await, ["/a 3"]);
}

async fn keyed_rows_reach_a_fifo_inbox_in_order_by_default(kind: Kind) {
    let rig = Rig::new(kind, &[]).await;
    let endpoint = rig.app.endpoint("mailbox://shop/in", json!({})).await;
    let path = format!("/endpoint/{endpoint}");
    assert_eq!(rig.app.get(&path).await.expect(200)["ordering"], "fifo");
    let publish = "SELECT surehook.publish('shop', 'a', '{}', key => (n / 10)::text)
                   FROM generate_series(0, 199) n";
    rig.shop.query(publish).await;

    // A `fifo` inbox waits for no number, so it needs them to arrive in order.
    rows(&rig.shop, "SELECT id FROM surehook.inbox", 200).await;
    let early = "SELECT key, sequence FROM (
        SELECT *, row_number() OVER (PARTITION BY key ORDER BY id) FROM surehook.inbox) arrived
        WHERE sequence <> row_number";
    assert_eq!(rig.shop.query(early).await, [[""; 2]; 0]);
}

#[tokio::test]
async fn an_endpoint_that_comes_to_lead_to_an_inbox_is_fifo_unless_it_says_otherwise() {
    let rig = Rig::new(Kind::Sqlite, &[]).await;
    let link = "mailbox://shop/in";
    for (method, change, ordering) in [
        ("PATCH", json!({"url": link}), "fifo"),
        ("PUT", json!({"url": link}), "fifo"),
        ("PATCH", json!({"url": link, "ordering": "none"}), "none"),
    ] {
        let id = rig.app.endpoint("http://127.0.0.1:2000/", json!({})).await;
        let path = format!("/endpoint/{id}");
        assert_eq!(rig.app.send(method, &path, change).await.expect(200)["ordering"], ordering);
        let other = json!({"url": "mailbox://shop/other"});
        assert_eq!(rig.app.send(method, &path, other).await.expect(200)["ordering"], ordering);
        let reset = json!({"ordering": null});
        assert_eq!(rig.app.send("PATCH", &path, reset).await.expect(200)["ordering"], "fifo");
    }
}
