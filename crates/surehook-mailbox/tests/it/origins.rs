//! Several senders, and one that is restored from a backup, with no server between.

use std::future::pending;

use surehook_mailbox::http::{Receiver, Sender};
use surehook_mailbox::operate::{GapName, State};
use surehook_mailbox::{Error, Event, Ordering, SendError};

use crate::world::{Log, SECRET, Service, Task, event, noting, serve};

const SERVER: &str = "0123456789abcdef0123456789abcdef";

/// Puts number `sequence` of the key `k` into source `s`, with an id such as `a2`.
async fn arrive(service: &Service, origin: &str, sequence: i64) {
    let sql = format!(
        "SELECT surehook.receive('s', '{origin}{sequence}', 't', '{{}}', 'k', {sequence},
            origin => '{origin}')"
    );
    service.session().await.run(&sql).await;
}

/// Relays a sender's outbox into the receiver's source `s`.
async fn connect(sender: &Service, receiver: &Service) -> [Task; 2] {
    let (url, server) = serve(Receiver::new(receiver, "s", SECRET).unwrap().into_route()).await;
    [server, sender.start_relay(Sender::new().route("shop", &url, SECRET).unwrap())]
}

async fn publish(sender: &Service, ids: &[&str]) {
    for id in ids {
        sender.publish(event(id).key("k")).await;
    }
}

/// As a restore of a backup from after the key's first event would.
async fn restore(sender: &Service) {
    let sql = "UPDATE surehook.outbox_keys SET last_sequence = 1;
               DELETE FROM surehook.outbox WHERE sequence > 1;
               DELETE FROM surehook.outbox_ids WHERE event_id NOT IN (SELECT event_id FROM surehook.outbox)";
    sender.session().await.run(sql).await;
}

#[tokio::test]
async fn two_senders_that_share_ids_and_keys_each_get_through_in_their_own_order() {
    let receiver = Service::ordered(Ordering::Strict).await;
    let (handled, _worker) = receiver.note("s");
    let (mut senders, mut relays) = (Vec::new(), Vec::new());
    for _ in 0..2 {
        let sender = Service::new().await;
        publish(&sender, &["1001", "1002", "1003"]).await;
        relays.push(connect(&sender, &receiver).await);
        senders.push(sender);
    }

    let rows = handled.wait(6).await;
    for sender in &senders {
        let origin = format!("/mailbox/{}/app/shop", sender.status().await.unwrap().id.unwrap());
        let own = rows.iter().filter(|row| row.origin.as_ref() == Some(&origin));
        assert_eq!(own.map(|row| &row.event_id).collect::<Vec<_>>(), ["1001", "1002", "1003"]);
    }
    let keys: std::collections::HashSet<_> = rows.iter().map(|row| &row.idempotency_key).collect();
    assert_eq!(keys.len(), 6);
}

#[tokio::test]
async fn an_id_is_a_repeat_only_in_its_own_origin() {
    let service = Service::new().await;
    let session = service.session().await;
    for is_new in ["t", "f"] {
        for origin in ["NULL", "'/orders'", "'/refunds'"] {
            let sql = format!("SELECT surehook.receive('s', '1', 't', '{{}}', origin => {origin})");
            assert_eq!(session.run(&sql).await, [is_new], "{origin}");
        }
    }
}

#[tokio::test]
async fn under_latest_no_origin_outdates_another() {
    let service = Service::ordered(Ordering::Latest).await;
    let session = service.session().await;
    arrive(&service, "a", 9).await;
    assert_eq!(session.drain().await, ["a9"]);
    for (origin, number) in [("b", 1), ("a", 8)] {
        arrive(&service, origin, number).await;
    }
    assert_eq!(session.drain().await, ["b1"]);
}

#[tokio::test]
async fn each_origin_has_its_own_gap() {
    let service = Service::ordered(Ordering::Strict).await;
    let session = service.session().await;
    for (origin, number) in [("a", 2), ("b", 3), ("c", 1)] {
        arrive(&service, origin, number).await;
    }
    assert_eq!(session.drain().await, ["c1"]);
    let gaps = service.list_gaps(None, 10).await.unwrap();
    let gaps: Vec<_> =
        gaps.iter().map(|gap| (&*gap.key, gap.origin.as_deref(), gap.next)).collect();
    assert_eq!(gaps, [("k", Some("a"), 2), ("k", Some("b"), 3)]);

    let unnamed = service.skip_gap("s", "k").await.unwrap_err();
    assert!(unnamed.to_string().contains("several origins"), "{unnamed}");
    let name = GapName { origin: Some("b".into()), ..GapName::default() };
    service.skip_named_gap("s", "k", &name).await.unwrap();
    assert_eq!(session.drain().await, ["b3"]);
    service.skip_gap("s", "k").await.unwrap();
    assert_eq!(session.drain().await, ["a2"]);
}

#[tokio::test]
async fn two_origins_of_one_key_are_never_handled_at_once() {
    let service = Service::ordered(Ordering::Fifo).await;
    let (one, other) = (service.session().await, service.session().await);
    arrive(&service, "a", 1).await;
    arrive(&service, "b", 1).await;
    let (_, first) = one.claim("1 minute").await.unwrap();
    let (_, second) = other.claim("1 minute").await.unwrap();

    one.run(&format!("BEGIN; SELECT surehook.complete({first})")).await;
    let waiting = format!("SELECT surehook.complete({second})");
    tokio::join!(other.run(&waiting), async {
        service.until_waiting(1).await;
        one.run("COMMIT").await
    });
    service.inbox(State::Handled, 2).await;
}

#[tokio::test]
async fn a_restored_sender_goes_on_as_a_new_origin() {
    for ordering in [Ordering::Fifo, Ordering::Strict, Ordering::Latest] {
        let (sender, receiver) = (Service::new().await, Service::ordered(ordering).await);
        let (session, _relay) = (receiver.session().await, connect(&sender, &receiver).await);
        publish(&sender, &["1", "2", "3"]).await;
        sender.outbox(State::Sent, 3).await;
        session.drain().await;

        restore(&sender).await;
        sender.new_origin().await.unwrap();
        publish(&sender, &["2"]).await;

        sender.outbox(State::Sent, 2).await;
        assert_eq!(session.drain().await, ["2"], "{ordering:?}");
    }
}

#[tokio::test]
async fn a_strict_inbox_parks_new_events_whose_numbers_it_has_passed() {
    let (sender, receiver) = (Service::new().await, Service::ordered(Ordering::Strict).await);
    let (session, _relay) = (receiver.session().await, connect(&sender, &receiver).await);
    publish(&sender, &["a", "b", "c"]).await;
    sender.outbox(State::Sent, 3).await;
    session.drain().await;

    restore(&sender).await;
    publish(&sender, &["x", "y", "z"]).await;
    sender.outbox(State::Sent, 4).await;

    assert!(session.drain().await.is_empty());
    for row in receiver.inbox(State::Parked, 2).await {
        assert!(row.error.unwrap().contains("restored from a backup"));
        receiver.retry_inbox(row.id).await.unwrap();
    }
    assert_eq!(session.drain().await, ["x", "y", "z"]);
}

#[tokio::test]
async fn a_new_origin_takes_parked_rows_along_and_waits_for_those_on_their_way() {
    let (service, sent) = (Service::new().await, Log::default());
    publish(&service, &["sent", "parked", "behind"]).await;
    let refusal = service.new_origin().await.unwrap_err().to_string();
    assert!(refusal.contains("3 rows on their way"), "{refusal}");

    let _relay = service.start_relay(noting(&sent, |row| match row.envelope.sequence {
        Some(2) if row.envelope.id == "parked" => Err(SendError::Unknown("refused".into())),
        _ => Ok(()),
    }));
    service.outbox(State::Parked, 1).await;
    let id = service.new_origin().await.unwrap();
    publish(&service, &["next"]).await;

    let rows = sent.wait(5).await.split_off(2);
    let positions: Vec<_> =
        rows.iter().map(|row| (&*row.envelope.id, row.envelope.sequence)).collect();
    assert_eq!(positions, [("parked", Some(1)), ("behind", Some(2)), ("next", Some(3))]);
    assert!(rows.iter().all(|row| row.envelope.source == format!("/mailbox/{id}/app/shop")));
}

#[tokio::test]
async fn a_mailbox_from_a_dump_of_the_schema_makes_its_id_when_it_needs_one() {
    let (service, sent) = (Service::new().await, Log::default());
    service.database.query("TRUNCATE surehook.identity").await;
    service.publish(Event::new("shop", "t", "{}")).await;
    let _relay = service.start_relay(noting(&sent, |_| Ok(())));

    let source = sent.wait(1).await.remove(0).envelope.source;
    assert_eq!(
        source,
        format!("/mailbox/{}/app/shop", service.status().await.unwrap().id.unwrap())
    );
}

#[tokio::test]
async fn only_its_own_servers_relay_gets_the_rows_of_a_bound_mailbox() {
    let (service, sent) = (Service::new().await, Log::default());
    service.bind(&format!(" {}-0000000A\n", SERVER.to_uppercase())).await.unwrap();
    assert!(matches!(service.bind("production").await, Err(Error::Invalid(_))));
    assert_eq!(service.attach(&"0".repeat(32)).await.unwrap().server, SERVER);
    service.publish(event("a")).await;
    let take = "SELECT surehook._take(10, 1000, '1 minute', false, 2)";
    service.session().await.refuses(take, "surehook mailbox unbind").await;

    let relay = service.relay(noting(&sent, |_| Ok(()))).for_server(SERVER);
    let relay = Task::spawn(relay.run(pending()));
    service.outbox(State::Sent, 1).await;

    drop(relay);
    service.unbind().await.unwrap();
    assert_eq!(service.status().await.unwrap().server, None);
    service.session().await.run(take).await;
}
