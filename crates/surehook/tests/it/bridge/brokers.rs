use serde_json::{Value, json};
use surehook_mailbox::Envelope;
use surehook_mailbox::rabbitmq::Broker;
use surehook_testkit::{RabbitMq, RawMessage, RawQueue};

use super::rig::{Rig, rows};
use crate::api::rig::{assert_has, assert_says, refused, text};
use crate::inbound::rig::{create_source, ingest_api};
use crate::support::{App, Kind, Storage};

on_both_stores!(
    an_event_goes_through_an_exchange_and_a_queue_into_an_inbox_once,
    odd_messages_cost_no_good_one_even_without_a_dead_queue,
);

/// A server with the broker `bus`, and a name that no other test has.
async fn with_broker(kind: Kind, node: &RabbitMq) -> (Rig, Broker, String) {
    let rig = Rig::new(kind, &["--broker", &format!("bus={}", node.url())]).await;
    (rig, Broker::new(&node.url()).unwrap(), format!("test-{}", fastrand::u64(..)))
}

/// Leads the application to the exchange, and the queue to the inbox. Gives the queue's source.
async fn connect(rig: &Rig, name: &str) -> App {
    let url = format!("broker://bus/{name}");
    let settings = json!({"type": "generic-webhook", "config": {}, "queue": url});
    let (source, _) = create_source(&rig.server.api, settings).await;
    source.endpoint("mailbox://shop/bus", json!({})).await;
    let breaker = json!({"breaker": {"pauseSeconds": 0.1, "maxPauseSeconds": 0.5}});
    rig.app.endpoint(&url, breaker).await;
    source
}

const INBOX: &str = "SELECT event_id, event_type, key, sequence, convert_from(body, 'UTF8')
                     FROM surehook.inbox ORDER BY id";

async fn an_event_goes_through_an_exchange_and_a_queue_into_an_inbox_once(kind: Kind) {
    let (rig, broker, name) = with_broker(kind, RabbitMq::shared()).await;
    broker.declare(&name, &name, "order.*").await.unwrap();
    let source = connect(&rig, &name).await;
    rig.shop.query("SELECT surehook.publish('shop', 'order.paid', '[1, 2]', 'e1', 'k')").await;
    assert_eq!(rows(&rig.shop, INBOX, 1).await, [["e1", "order.paid", "k", "1", "[1, 2]"]]);

    let mut repeat = Envelope::new("e1", "order.paid", "[]".into());
    repeat.source = text(&source.get("/msg/e1").await.expect(200)["origin"]);
    broker.publish(&name, "order.paid", &repeat).await.unwrap();
    source.until("", |it| it["duplicates"] == 1).await;
    let [message] = source.list("/msg").await.try_into().unwrap();
    assert_has(&message, json!({"eventId": "e1", "eventType": "order.paid"}));
}

#[tokio::test]
async fn an_unroutable_message_is_rejected_until_a_queue_takes_it() {
    let (rig, broker, name) = with_broker(Kind::Sqlite, RabbitMq::shared()).await;
    broker.declare(&name, &name, "order.*").await.unwrap();
    connect(&rig, &name).await;
    let message = rig.app.publish(json!({"eventType": "refund.made"})).await;
    let attempt = rig.app.attempts(&message, 1).await.remove(0);
    assert_has(&attempt, json!({"responseStatusCode": 422}));
    assert_says(&text(&attempt["response"]), "unroutable");

    broker.declare(&name, &name, "#").await.unwrap();
    assert_eq!(rows(&rig.shop, INBOX, 1).await[0][0], message);
}

#[tokio::test]
async fn both_ways_resume_after_the_broker_has_crashed() {
    let mut node = tokio::task::spawn_blocking(RabbitMq::start).await.unwrap();
    let (rig, broker, name) = with_broker(Kind::Sqlite, &node).await;
    broker.declare(&name, &name, "#").await.unwrap();
    connect(&rig, &name).await;
    rig.app.publish(json!({})).await;
    rows(&rig.shop, INBOX, 1).await;

    node.crash();
    let message = rig.app.publish(json!({})).await;
    assert_eq!(rig.app.attempts(&message, 1).await[0]["responseStatusCode"], 0);
    node.resume();
    // A crash may lose a declaration that is only seconds old.
    broker.declare(&name, &name, "#").await.unwrap();
    assert_eq!(rows(&rig.shop, INBOX, 2).await[1][0], message);
}

#[tokio::test]
async fn a_queue_needs_a_known_broker_and_a_source_with_no_signature() {
    let rig =
        Rig::new(Kind::Sqlite, &["--broker", &format!("bus={}", RabbitMq::shared().url())]).await;
    let create = async |body: Value| ingest_api(&rig.server.api).post("/source", body).await;
    for (kind, queue, cause) in [
        ("generic-webhook", "broker://other/a", "no --broker named other"),
        ("generic-webhook", "mailbox://shop/a", "broker://NAME/queue"),
        ("github", "broker://bus/a", "generic-webhook"),
    ] {
        let reply = create(json!({"name": "a", "type": kind, "queue": queue})).await;
        assert_says(&refused(&reply, "body.queue"), cause);
    }
}

fn reading(queue: &str) -> Value {
    json!({"name": "a", "type": "generic-webhook", "config": {}, "queue": format!("broker://bus/{queue}")})
}

async fn odd_messages_cost_no_good_one_even_without_a_dead_queue(kind: Kind) {
    let node = RabbitMq::shared();
    let flags = ["--broker", &format!("bus={}", node.reader_url()), "--max-inbound-size", "1KiB"];
    let rig = Rig::new(kind, &flags).await;
    for queue_type in ["quorum", "classic"] {
        let mut queue = RawQueue::new(node, queue_type);
        let plain = || RawMessage { routing_key: b"odd", body: b"{}", ..Default::default() };
        queue.publish_ids(0..3);
        queue.publish(RawMessage { message_id: b"43", correlation_id: b"\xff\xfe", ..plain() });
        queue.publish(RawMessage { content_type: b"application/cloudevents+json", ..plain() });
        queue.publish(RawMessage { body: &[b'x'; 2_000], ..plain() });
        queue.publish_ids(3..43);

        let (source, _) = create_source(&rig.server.api, reading(&queue.name)).await;

        let page = source.until("/msg?limit=99", |it| it["data"][45].is_object()).await;
        let ids = page["data"].as_array().unwrap().iter().map(|it| text(&it["eventId"]));
        let mut good: Vec<u32> = ids.filter_map(|id| id.parse().ok()).collect();
        good.sort_unstable();
        assert_eq!(good, Vec::from_iter(0..44));
        let [broken, large] = source.list("/withheld").await.try_into().unwrap();
        assert_has(&large, json!({"eventType": "surehook.unreadable"}));
        assert_says(&text(&large["problem"]["detail"]), "more than 1024 bytes");
        assert_eq!(broken["problem"]["reason"], "unreadable");
    }
}

#[tokio::test]
async fn a_stream_is_refused_by_name() {
    let (rig, _, missing) = with_broker(Kind::Sqlite, RabbitMq::shared()).await;
    let stream = RawQueue::new(RabbitMq::shared(), "stream").name;
    let (source, _) = create_source(&rig.server.api, reading(&missing)).await;
    for reply in [
        ingest_api(&rig.server.api).post("/source", reading(&stream)).await,
        source.send("PUT", "", reading(&stream)).await,
        source.send("PATCH", "", reading(&stream)).await,
    ] {
        assert_says(&refused(&reply, "body.queue"), &format!("'{stream}' is a RabbitMQ stream"));
    }
}

#[tokio::test]
async fn a_stream_that_could_not_be_checked_is_not_read() {
    let (node, storage) = (RabbitMq::shared(), Storage::new(Kind::Sqlite).await);
    let stream = RawQueue::new(node, "stream").name;
    // This server cannot ask the broker, so it takes the source.
    let away = format!("bus=amqp://nobody:wrong@127.0.0.1:{}", node.port);
    create_source(&storage.serve(&["--broker", &away]).await.api, reading(&stream)).await;

    let server = storage.serve(&["--broker", &format!("bus={}", node.url())]).await;

    server.process.logged(&format!("'{stream}' is a RabbitMQ stream")).await;
}
