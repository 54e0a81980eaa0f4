//! A quorum queue deletes a message that is given back too often. No consumer may bring that about.

use std::future::pending;
use std::time::Duration;

use surehook_mailbox::Mailbox;
use surehook_mailbox::operate::State;
use surehook_mailbox::rabbitmq::{Broker, Delivery, Refusal, UNREADABLE};
use surehook_testkit::{RabbitMq, RawMessage, RawQueue};
use tokio::sync::Notify;
use tokio::time::sleep;

use crate::world::{Log, Service, Task};

fn numbers(count: u32) -> Vec<String> {
    (0..count).map(|number| number.to_string()).collect()
}

async fn ids(service: &Service, count: usize) -> Vec<String> {
    service.inbox(State::Pending, count).await.into_iter().map(|row| row.event_id).collect()
}

#[tokio::test]
async fn a_message_with_bytes_in_place_of_text_is_stored_like_the_others() {
    let node = RabbitMq::shared();
    for kind in ["quorum", "classic"] {
        let (mut queue, service) = (RawQueue::new(node, kind), Service::new().await);
        let plain = || RawMessage { routing_key: b"odd", body: b"{}", ..Default::default() };
        queue.publish_ids(0..3);
        queue.publish(RawMessage { message_id: b"a", correlation_id: b"\xff\xfe", ..plain() });
        queue.publish(RawMessage { message_id: b"b", header: b"\xff", ..plain() });
        queue.publish(RawMessage { message_id: b"c", routing_key: b"\xff", ..plain() });
        queue.publish(RawMessage { message_id: b"\xff\x01", ..plain() });
        queue.publish(RawMessage { message_id: b"\xfe\x01", ..plain() });
        queue.publish_ids(3..43);

        let consumer = Broker::new(&node.url()).unwrap().consumer(&queue.name);
        let _consumer = Task::spawn(consumer.fill(&service, "s", pending()));

        let mut stored = ids(&service, 48).await;
        assert_eq!(stored.drain(3..8).collect::<Vec<_>>(), ["a", "b", "c", "0xff01", "0xfe01"]);
        assert_eq!(stored, numbers(43));
    }
}

#[tokio::test]
async fn without_a_dead_queue_unreadable_messages_are_kept_in_the_inbox() {
    let node = RabbitMq::shared();
    for kind in ["quorum", "classic"] {
        let (mut queue, service) = (RawQueue::new(node, kind), Service::new().await);
        // More of them than a consumer holds at once.
        for _ in 0..33 {
            queue.publish(RawMessage { body: b"no id", ..Default::default() });
        }
        queue.publish_ids(0..43);

        let consumer = Broker::new(&node.reader_url()).unwrap().consumer(&queue.name);
        let _consumer = Task::spawn(consumer.fill(&service, "s", pending()));

        assert_eq!(ids(&service, 76).await[33..], numbers(43));
        let kept = format!(
            "SELECT count(*) FROM surehook.inbox WHERE event_type = '{UNREADABLE}' AND body = 'no id'"
        );
        assert_eq!(service.column(&kept).await, ["33"]);
    }
}

#[tokio::test]
async fn a_message_that_nothing_takes_stays_in_its_queue_and_the_rest_flow() {
    let (node, stored) = (RabbitMq::shared(), Log::default());
    let mut queue = RawQueue::new(node, "quorum");
    queue.publish_ids(0..43);
    let noted = stored.clone();
    let picky = move |delivery: Delivery| {
        let id = delivery.message_id.filter(|id| id != "0" && delivery.unreadable.is_none());
        let verdict = id.map(|id| noted.push(id)).ok_or(Refusal::Unreadable("never".into()));
        async { verdict }
    };
    let broker = Broker::new(&node.reader_url()).unwrap();

    let picky = Task::spawn(broker.consumer(&queue.name).run(picky, pending()));
    assert_eq!(stored.wait(42).await, numbers(43)[1..]);
    drop(picky);

    let service = Service::new().await;
    let _consumer = Task::spawn(broker.consumer(&queue.name).fill(&service, "s", pending()));
    assert_eq!(ids(&service, 1).await, ["0"]);
}

#[tokio::test]
async fn restarts_while_the_database_is_away_cost_no_message() {
    let (node, service) = (RabbitMq::shared(), Service::new().await);
    let (mut queue, broker) = (RawQueue::new(node, "quorum"), Broker::new(&node.url()).unwrap());
    queue.publish_ids(0..5);
    let away = Mailbox::new(&format!("{}_away", service.database.url)).unwrap();

    for _ in 0..4 {
        broker.consumer(&queue.name).fill(&away, "s", sleep(Duration::from_millis(500))).await;
    }

    let _consumer = Task::spawn(broker.consumer(&queue.name).fill(&service, "s", pending()));
    assert_eq!(ids(&service, 5).await, numbers(5));
}

#[tokio::test]
async fn a_consumer_that_stops_first_stores_what_it_holds() {
    let (node, stored, stop) = (RabbitMq::shared(), Log::default(), Notify::new());
    let (mut queue, broker) = (RawQueue::new(node, "quorum"), Broker::new(&node.url()).unwrap());
    queue.publish_ids(0..10);
    let store = |delivery: Delivery| {
        stored.push(delivery.message_id.unwrap());
        stop.notify_one();
        async { Ok(()) }
    };

    broker.consumer(&queue.name).run(store, stop.notified()).await;

    assert_eq!(stored.wait(10).await, numbers(10));
}

#[tokio::test]
async fn only_a_stream_is_refused_and_checking_costs_no_message() {
    let (node, service) = (RabbitMq::shared(), Service::new().await);
    let broker = Broker::new(&node.reader_url()).unwrap();
    let (stream, mut queue) = (RawQueue::new(node, "stream"), RawQueue::new(node, "quorum"));
    queue.publish_ids(0..2);

    let error = broker.consumer(&stream.name).check().await.unwrap_err().to_string();
    assert!(error.contains(&stream.name) && error.contains("is a RabbitMQ stream"), "{error}");
    for name in [&queue.name, &queue.name, &queue.name, "missing"] {
        broker.consumer(name).check().await.unwrap();
    }

    let _consumer = Task::spawn(broker.consumer(&queue.name).fill(&service, "s", pending()));
    assert_eq!(ids(&service, 2).await, numbers(2));
}
