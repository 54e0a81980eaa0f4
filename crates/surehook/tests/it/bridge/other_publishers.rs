//! Brokers and messages as other programs set them up.

use std::future::{pending, ready};
use std::io::Read;

use flate2::Compression;
use flate2::read::GzEncoder;
use serde_json::json;
use surehook_mailbox::rabbitmq::Broker;
use surehook_testkit::{RabbitMq, RawMessage, RawQueue, eventually};

use crate::api::rig::{Rig, assert_has, assert_says, text};
use crate::inbound::rig::create_source;
use crate::support::{App, Authority, Kind};

const ENVELOPE: &[u8] = b"application/cloudevents+json";

fn gzip(plain: &[u8]) -> Vec<u8> {
    let mut compressed = Vec::new();
    GzEncoder::new(plain, Compression::fast()).read_to_end(&mut compressed).unwrap();
    compressed
}

/// A source that reads a queue of the broker `bus`.
async fn reading(rig: &Rig, queue: &str) -> App {
    let queue = format!("broker://bus/{queue}");
    let settings = json!({"type": "generic-webhook", "config": {}, "queue": queue});
    create_source(&rig.api, settings).await.0
}

#[tokio::test]
async fn a_compressed_body_is_stored_plain_or_kept_as_it_came_in_the_dead_queue() {
    let node = RabbitMq::shared();
    let flags = ["--broker", &format!("bus={}", node.url()), "--max-inbound-size", "1KiB"];
    let (rig, mut queue) = (Rig::with(Kind::Sqlite, &flags).await, RawQueue::new(node, "classic"));
    let gzipped =
        || RawMessage { routing_key: b"a", content_encoding: b"gzip", ..Default::default() };
    let (swelling, envelope) = (
        gzip(&[b' '; 1_025]),
        gzip(br#"{"specversion":"1.0","id":"e2","type":"b","data":{"n":2}}"#),
    );
    queue.publish(RawMessage { message_id: b"e0", body: &swelling, ..gzipped() });
    queue.publish(RawMessage { message_id: b"e1", body: &gzip(br#"{"n":1}"#), ..gzipped() });
    queue.publish(RawMessage { content_type: ENVELOPE, body: &envelope, ..gzipped() });

    let source = reading(&rig, &queue.name).await;

    source.until("/msg", |page| page["data"][1].is_object()).await;
    assert_eq!(source.get("/msg/e1").await.expect(200)["payload"], json!({"n": 1}));
    assert_eq!(source.get("/msg/e2").await.expect(200)["payload"]["data"], json!({"n": 2}));

    let (sender, mut dead) = tokio::sync::mpsc::unbounded_channel();
    let consumer = Broker::new(&node.url()).unwrap().consumer(format!("{}.dead", queue.name));
    let keep = move |delivery| {
        sender.send(delivery).ok();
        ready(Ok(()))
    };
    tokio::spawn(consumer.run(keep, pending()));
    let dead = eventually("a dead letter", async || dead.try_recv().ok()).await;
    assert_eq!(dead.body, swelling);
    assert_eq!(dead.envelope().unwrap().data, [b' '; 1_025][..]);
}

#[tokio::test]
async fn a_sequence_that_is_no_number_is_no_reason_to_refuse_an_event() {
    let node = RabbitMq::shared();
    let rig = Rig::with(Kind::Sqlite, &["--broker", &format!("bus={}", node.url())]).await;
    let mut queue = RawQueue::new(node, "classic");
    let body = br#"{"specversion":"1.0","id":"e1","type":"row.changed","sequence":"0/16B3748"}"#;
    queue.publish(RawMessage { content_type: ENVELOPE, body, ..Default::default() });

    let source = reading(&rig, &queue.name).await;

    let page = source.until("/msg", |page| page["data"][0].is_object()).await;
    assert_has(&page["data"][0], json!({"eventId": "e1", "eventType": "row.changed"}));
    assert!(source.list("/withheld").await.is_empty());
}

#[tokio::test]
async fn a_broker_under_a_private_authority_is_used_only_if_the_ca_file_has_it() {
    let (trusted, stranger) = (Authority::new("Trusted"), Authority::new("Stranger"));
    let (certificate, key) = trusted.certify("127.0.0.1");
    let start = move || RabbitMq::start_with_tls(&certificate.pem(), &key.serialize_pem());
    let (node, port) = tokio::task::spawn_blocking(start).await.unwrap();
    let name = RawQueue::new(&node, "classic").name;
    let (broker, url) = (
        format!("--broker=bus=amqps://guest:guest@127.0.0.1:{port}"),
        format!("broker://bus/{name}"),
    );

    let doubting = Rig::with(Kind::Sqlite, &[&broker, "--ca-file", stranger.file()]).await;
    assert_says(&text(&doubting.attempt_at(&url, json!({})).await["response"]), "certificate");

    let rig = Rig::with(Kind::Sqlite, &[&broker, "--ca-file", trusted.file()]).await;
    let (_, message) = rig.send_to(&url, json!({})).await;
    let source = reading(&rig, &name).await;
    source.until("/msg", |page| page["data"][0]["eventId"] == message).await;
}
