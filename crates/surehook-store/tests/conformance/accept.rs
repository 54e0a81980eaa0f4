use serde_json::json;
use surehook_store::{IdempotencyKey, Publish, Receipt, Ref, Relayed, Verdict};
use surehook_types::Invalid;
use surehook_types::id::{Id, MessageId};
use surehook_types::message::Event;
use tokio::task::JoinSet;

use crate::world::{World, accepted, create_endpoint, event, keyed, verdicts, with_id};

on_every_store!(
    a_message_reads_back_as_it_was_published,
    a_repeated_key_gets_the_first_answer,
    a_refused_request_does_not_use_up_its_key,
    racing_repeats_make_one_message,
    a_duplicate_within_a_batch_uses_no_number,
    racing_publishers_number_each_key_without_gaps,
    a_key_is_numbered_in_one_way_and_each_number_once,
    routes_follow_changes_made_through_another_store,
    one_bad_request_fails_alone,
    a_restored_row_that_comes_twice_names_one_message,
);

fn once(request: Publish) -> Publish {
    Publish { key: Some(IdempotencyKey::new(b"token", "/msg", b"key")), ..request }
}

/// Sends the requests at once, through two nodes.
async fn race(world: &World, requests: impl Iterator<Item = Publish>) -> Vec<Vec<Verdict>> {
    let (stores, mut racers) = ([world.store.clone(), world.other_store().await], JoinSet::new());
    for (request, store) in requests.zip(stores.into_iter().cycle()) {
        racers.spawn(async move { verdicts(store.publish(request).await) });
    }
    racers.join_all().await
}

async fn a_message_reads_back_as_it_was_published(world: World) {
    let event = Event {
        channels: vec!["a".parse().unwrap(), "b".parse().unwrap()],
        tags: vec!["t".parse().unwrap()],
        sequence: Some(i64::MAX),
        deliver_at: Some(world.now()),
        content_type: Some("application/octet-stream".into()),
        payload: Some(b"\0\xff{\"n\":3.0}"[..].into()),
        ..with_id("é'\"\\", keyed("{k,\"}"))
    };
    let empty = Event { payload: Some("".into()), ..crate::world::event() };
    let request = world.request([event.clone(), empty.clone()]);
    let by_uid = Publish { app: Ref::Uid("test".parse().unwrap()), ..request };

    for (verdict, event) in verdicts(world.store.publish(by_uid).await).iter().zip([event, empty]) {
        let (app, (id, _)) = (world.app, accepted(verdict));
        assert_eq!(run!(world.store.read, |tx| tx.messages().get(app, id)).unwrap().event, event);
    }
}

async fn a_repeated_key_gets_the_first_answer(world: World) {
    let mut request = once(Publish { partial: true, ..world.request([keyed("k")]) });
    request.events.push(Err(Invalid::new("payload", "is missing")));
    let verdicts = verdicts(world.store.publish(request).await);
    assert_eq!(accepted(&verdicts[0]).1, Some(1));

    let repeat = world.other_store().await.publish(once(world.request([event()]))).await;

    assert_eq!(repeat, Ok(Receipt::Judged { app: world.app, verdicts, repeated: true }));
    assert_eq!(world.count("messages").await, 1);

    world.sql("UPDATE idempotency_keys SET created_at = created_at - 86400000001").await;
    world.store.publish(once(world.request([event()]))).await.unwrap();
    assert_eq!(world.count("messages").await, 2, "a key lasts a day");
}

async fn a_refused_request_does_not_use_up_its_key(world: World) {
    let [id] = world.publish([with_id("e", event())]).await;
    let nowhere = Publish { app: Ref::Uid("nobody".parse().unwrap()), ..world.request([event()]) };
    assert_eq!(world.store.publish(once(nowhere)).await, Ok(Receipt::NoApplication));
    let duplicate = world.store.publish(once(world.request([with_id("e", event())]))).await;
    assert_eq!(verdicts(duplicate), [Verdict::Duplicate { id }]);

    let fresh = verdicts(world.store.publish(once(world.request([event()]))).await);

    assert_ne!(accepted(&fresh[0]).0, id);
}

async fn racing_repeats_make_one_message(world: World) {
    world.endpoint(json!({})).await;
    let answers = race(&world, (0..20).map(|_| once(world.request([keyed("k")])))).await;
    assert!(answers.iter().all(|answer| *answer == answers[0]), "{answers:?}");

    let answers = race(&world, (0..20).map(|_| world.request([with_id("e", keyed("k"))]))).await;
    let (duplicates, won): (Vec<_>, Vec<_>) =
        answers.concat().into_iter().partition(|it| matches!(it, Verdict::Duplicate { .. }));
    let (id, sequence) = accepted(&won[0]);
    assert_eq!((duplicates, sequence), (vec![Verdict::Duplicate { id }; 19], Some(2)));
    assert_eq!((world.count("messages").await, world.count("pending").await), (2, 2));
}

async fn a_duplicate_within_a_batch_uses_no_number(world: World) {
    let events = [with_id("e", keyed("a")), with_id("e", keyed("a")), keyed("b"), keyed("a")];
    let verdicts = world.judge(events).await;

    assert_eq!(verdicts[1], Verdict::Duplicate { id: accepted(&verdicts[0]).0 });
    assert_eq!([0, 2, 3].map(|at| accepted(&verdicts[at]).1), [Some(1), Some(1), Some(2)]);
}

async fn racing_publishers_number_each_key_without_gaps(world: World) {
    let mut numbers = Vec::new();
    for _ in 0..5 {
        // The two nodes name the keys in opposite orders.
        let keys = [["a", "b"], ["b", "a"]].into_iter().cycle().take(10);
        let verdicts = race(&world, keys.map(|keys| world.request(keys.map(keyed)))).await.concat();
        numbers.extend(verdicts.iter().map(|verdict| accepted(verdict).1.unwrap()));
    }
    numbers.sort();
    assert_eq!(numbers, (1..=50).flat_map(|number| [number; 2]).collect::<Vec<_>>());
}

async fn a_key_is_numbered_in_one_way_and_each_number_once(world: World) {
    let numbered = |key, number| Event { sequence: Some(number), ..keyed(key) };
    world.publish([keyed("ours"), numbered("theirs", 7)]).await;

    let verdicts = world
        .judge([
            numbered("ours", 2),
            keyed("theirs"),
            with_id("e", numbered("theirs", 7)),
            numbered("theirs", 3),
            numbered("theirs", 3),
        ])
        .await;

    let refused: Vec<_> =
        verdicts.iter().map(|it| matches!(it, Verdict::Conflict { .. })).collect();
    assert_eq!(refused, [true, true, true, false, true]);
    let corrected = world.judge([with_id("e", numbered("theirs", 8))]).await;
    assert_eq!(accepted(&corrected[0]).1, Some(8), "a refused event keeps no hold on its id");
}

async fn routes_follow_changes_made_through_another_store(world: World) {
    let (app, other) = (world.app, world.other_store().await);
    let deliveries_after_a_publish = async || {
        world.publish([event()]).await;
        world.count("deliveries").await
    };
    assert_eq!(deliveries_after_a_publish().await, 0);

    let id = create_endpoint(&other, app, json!({})).await.id;
    assert_eq!(deliveries_after_a_publish().await, 1);

    run!(other.write, |tx| tx.endpoints().update(app, id, |endpoint| {
        endpoint.settings.event_types = Some(vec!["other.event".parse().unwrap()]);
        Ok(())
    }))
    .unwrap();
    assert_eq!(deliveries_after_a_publish().await, 1);

    let id = create_endpoint(&other, app, json!({})).await.id;
    assert_eq!(deliveries_after_a_publish().await, 2);
    run!(other.write, |tx| tx.endpoints().delete(app, id)).unwrap();
    assert_eq!(deliveries_after_a_publish().await, 2);
}

async fn one_bad_request_fails_alone(world: World) {
    // This makes the database itself refuse a second tagged message, and the transaction with it.
    world.sql("CREATE UNIQUE INDEX trap ON messages (tags)").await;
    let tagged = || Event { tags: vec!["t".parse().unwrap()], ..keyed("k") };
    world.publish([tagged()]).await;

    let publish = |event| world.store.publish(world.request([event]));
    let (before, bad, after) =
        tokio::join!(publish(keyed("k")), publish(tagged()), publish(keyed("k")));

    assert!(!bad.unwrap_err().is_transient());
    let mut numbers = [before, after].map(|receipt| accepted(&verdicts(receipt)[0]).1);
    numbers.sort();
    assert_eq!(numbers, [Some(2), Some(3)]);
}

/// As when two relays send the same row, and their requests share a commit.
async fn a_restored_row_that_comes_twice_names_one_message(world: World) {
    let id = MessageId::new(world.now(), 1);
    let event = Ok(with_id("row", event()));
    let row = Relayed { event, message_id: Some(id), predates_origins: false };

    let receipt = world.store.relay(Ref::Id(world.app), vec![row.clone(), row]).await;

    let expected = [Verdict::Accepted { id, sequence: None }, Verdict::Duplicate { id }];
    assert_eq!(verdicts(receipt), expected);
    assert_eq!(world.count("messages").await, 1);
}
