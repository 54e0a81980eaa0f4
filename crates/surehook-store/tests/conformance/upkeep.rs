//! Tasks and retention.

use std::time::Duration;

use serde_json::json;
use surehook_core::dispatch::lane::Wanted;
use surehook_store::{MessageFilter, Retention, Store, Task, Verdict, Work};
use surehook_types::message::Event;
use surehook_types::time::DAY;

use crate::lane::{DELIVERED, EXHAUSTED, Lane};
use crate::world::{World, accepted, event, keyed, with_id};

on_every_store!(
    two_nodes_share_a_task_and_do_each_step_once,
    a_replay_fills_only_the_holes,
    deleting_an_application_leaves_none_of_its_rows,
    retention_deletes_only_finished_history,
    retention_counts_from_a_deliverys_end,
    an_event_id_outlives_its_message,
    a_payload_is_erased_only_once_it_is_not_needed,
);

const NO_HISTORY: Retention = Retention { history: Duration::ZERO, dedupe: DAY };

async fn run_tasks(store: &Store) {
    while store.run_task_step().await.unwrap() {}
}

async fn complete(world: &World, lane: &Lane, work: Work) -> Task {
    let (app, endpoint, other) = (world.app, lane.endpoint.id, world.other_store().await);
    let id = run!(world.store.write, |tx| tx.tasks().start(app, Some(endpoint), work)).unwrap().id;
    tokio::join!(run_tasks(&world.store), run_tasks(&other));
    run!(world.store.read, |tx| tx.tasks().get(id)).unwrap()
}

async fn two_nodes_share_a_task_and_do_each_step_once(world: World) {
    let (lane, [delivered]) = world.lane(json!({}), [event()]).await;
    lane.attempt(delivered, 200, DELIVERED).await;
    world.judge(vec![event(); 600]).await;
    let due = lane.fetch_due(Wanted::Due, 600).await.deliveries.into_iter();
    let failures = due.map(|fetched| lane.entry_for(fetched.delivery, Some(500), EXHAUSTED));
    world.store.record(failures.collect(), false).await.unwrap();

    let task = complete(&world, &lane, Work::Recover(MessageFilter::default())).await;
    assert_eq!((task.finished, task.examined, task.affected, task.error), (true, 600, 600, None));
    assert_eq!(lane.due().await.len(), 600);

    assert_eq!(complete(&world, &lane, Work::Cancel(MessageFilter::default())).await.affected, 600);
    let counts = world.counts(lane.endpoint.id).await;
    assert_eq!([counts.pending, counts.succeeded, counts.failed, counts.canceled], [0, 1, 0, 600]);
}

async fn a_replay_fills_only_the_holes(world: World) {
    let [missed] = world.publish([event()]).await;
    let (lane, [delivered, failed]) = world.lane(json!({}), [event(), event()]).await;
    lane.attempt(delivered, 200, DELIVERED).await;
    lane.attempt(failed, 500, EXHAUSTED).await;

    complete(&world, &lane, Work::ReplayMissing(MessageFilter::default())).await;
    assert_eq!(lane.due().await, [(missed, false), (failed, false)]);

    let messages = MessageFilter::default();
    let successes = Work::BulkReplay { messages, status: None, status_class: Some(200) };
    assert_eq!(complete(&world, &lane, successes).await.affected, 1);
    assert_eq!(world.delivery(delivered).await.ending, None);
}

async fn deleting_an_application_leaves_none_of_its_rows(world: World) {
    let events = [with_id("e", keyed("a")), keyed("a"), Event { sequence: Some(1), ..keyed("b") }];
    let (app, (lane, [head, ..])) =
        (world.app, world.lane(json!({"ordering": "fifo"}), events).await);
    lane.attempt(head, 500, EXHAUSTED).await;

    run!(world.store.write, |tx| tx.applications().delete(app)).unwrap();
    run_tasks(&world.store).await;

    let tables = "endpoints lanes messages deliveries attempts pending blocked_keys event_ids \
                  key_counters key_numbers";
    for table in tables.split_whitespace() {
        assert_eq!(world.count(table).await, 0, "{table}");
    }
}

async fn retention_deletes_only_finished_history(world: World) {
    world.judge(vec![event(); 600]).await;
    let events = [event(), event(), keyed("a")];
    let (lane, [done, pending, blocking]) = world.lane(json!({"ordering": "fifo"}), events).await;
    lane.attempt(done, 200, DELIVERED).await;
    lane.attempt(blocking, 500, EXHAUSTED).await;
    world.store.enforce_retention(Retention { history: DAY, dedupe: DAY }).await.unwrap();
    assert_eq!(world.count("messages").await, 603);

    world.store.enforce_retention(NO_HISTORY).await.unwrap();

    let kept = world.store.messages(vec![(world.app, pending), (world.app, blocking)]).await;
    assert_eq!(kept.unwrap().iter().filter(|it| it.event.payload.is_some()).count(), 2);
    for (table, rows) in [("messages", 2), ("deliveries", 2), ("attempts", 1)] {
        assert_eq!(world.count(table).await, rows, "{table}");
    }
}

async fn retention_counts_from_a_deliverys_end(world: World) {
    let (lane, [early, late, canceled]) = world.lane(json!({}), [event(), event(), event()]).await;
    lane.attempt(early, 200, DELIVERED).await;
    let history = Duration::from_secs(3);
    tokio::time::sleep(history + Duration::from_millis(100)).await;
    lane.attempt(late, 200, DELIVERED).await;
    let endpoint = lane.endpoint.id;
    run!(world.store.write, |tx| tx.deliveries().cancel(endpoint, canceled)).unwrap();

    world.store.enforce_retention(Retention { history, dedupe: DAY }).await.unwrap();

    for (app, id, kept) in [early, late, canceled].map(|id| (world.app, id, id != early)) {
        assert_eq!(run!(world.store.read, |tx| tx.messages().get(app, id)).is_ok(), kept);
    }
}

async fn an_event_id_outlives_its_message(world: World) {
    let repeat = async || world.judge([with_id("e", keyed("a"))]).await.remove(0);
    let (id, _) = accepted(&repeat().await);

    world.store.enforce_retention(NO_HISTORY).await.unwrap();
    assert_eq!((world.count("messages").await, repeat().await), (0, Verdict::Duplicate { id }));

    world
        .store
        .enforce_retention(Retention { dedupe: Duration::ZERO, ..NO_HISTORY })
        .await
        .unwrap();
    assert_eq!(accepted(&repeat().await).1, Some(2), "a key's counter is never deleted");
}

async fn a_payload_is_erased_only_once_it_is_not_needed(world: World) {
    let brief = Event { erase_at: Some(world.now()), ..event() };
    let (lane, [done, pending]) = world.lane(json!({}), [brief.clone(), brief]).await;
    lane.attempt(done, 200, DELIVERED).await;

    world.store.enforce_retention(Retention { history: DAY, dedupe: DAY }).await.unwrap();

    for (app, id, kept) in [(world.app, done, false), (world.app, pending, true)] {
        let message = run!(world.store.read, |tx| tx.messages().get(app, id)).unwrap();
        assert_eq!(message.event.payload.is_some(), kept);
    }
}
