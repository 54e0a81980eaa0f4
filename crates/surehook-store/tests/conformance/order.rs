use serde_json::json;
use surehook_core::model::delivery::{Ending, Next};
use surehook_core::model::endpoint::Ordering;
use surehook_store::Error;
use surehook_types::message::Event;

use crate::lane::{DELIVERED, EXHAUSTED};
use crate::record::resend;
use crate::world::{World, first, keyed};

on_every_store!(
    fifo_brings_a_follower_back_when_its_head_ends,
    a_follower_set_to_wait_after_its_head_ended_stays_due,
    a_failed_head_blocks_its_key_until_it_is_skipped,
    latest_remembers_the_highest_number_attempted,
    a_change_of_ordering_leaves_nothing_waiting,
);

async fn fifo_brings_a_follower_back_when_its_head_ends(world: World) {
    let events = ["a", "a", "a", "b"].map(keyed);
    let (lane, [a1, a2, a3, b1]) = world.lane(json!({"ordering": "fifo"}), events).await;
    assert_eq!(lane.due().await, [(a1, false), (a2, true), (a3, true), (b1, false)]);
    lane.wait_for_key(a2).await;
    lane.wait_for_key(a3).await;
    assert_eq!(lane.due().await, [(a1, false), (b1, false)]);

    assert!(lane.attempt(a1, 200, DELIVERED).await.due_at.is_some());

    assert_eq!(lane.due().await, [(a2, false), (b1, false)]);
}

async fn a_follower_set_to_wait_after_its_head_ended_stays_due(world: World) {
    let (lane, [head, next]) = world.lane(json!({"ordering": "fifo"}), ["a"; 2].map(keyed)).await;
    lane.attempt(head, 200, DELIVERED).await;

    lane.wait_for_key(next).await;

    assert_eq!(lane.due().await, [(next, false)]);
}

async fn a_failed_head_blocks_its_key_until_it_is_skipped(world: World) {
    let (lane, [head, next]) = world.lane(json!({"ordering": "fifo"}), ["a"; 2].map(keyed)).await;
    let id = lane.endpoint.id;
    lane.attempt(head, 500, EXHAUSTED).await;
    assert_eq!(lane.due().await, [(next, true)]);
    lane.wait_for_key(next).await;
    let blocked =
        run!(world.store.read, |tx| tx.order().list_blocked_keys(id, first(9))).unwrap().items;
    assert_eq!((blocked[0].message_id, blocked[0].waiting, lane.due().await), (head, 1, vec![]));

    run!(world.store.write, |tx| tx.deliveries().skip(id, head)).unwrap();

    assert_eq!(lane.due().await, [(next, false)]);
    assert_eq!(world.delivery(head).await.ending, Some(Ending::AttemptsExhausted));
}

async fn latest_remembers_the_highest_number_attempted(world: World) {
    let numbered = |number| Event { sequence: Some(number), ..keyed("a") };
    let (lane, [old, new]) = world.lane(json!({"ordering": "latest"}), [1, 5].map(numbered)).await;
    assert_eq!(lane.due().await, [(old, true), (new, false)]);
    lane.save(&lane.entry(old, None, Next::End(Ending::Superseded)).await, false).await;
    lane.attempt(new, 200, DELIVERED).await;

    let [straggler] = world.publish([numbered(3)]).await;

    assert_eq!(lane.due().await, [(straggler, true)]);
    assert!(matches!(resend(&lane, old).await, Err(Error::Conflict(_))));
}

async fn a_change_of_ordering_leaves_nothing_waiting(world: World) {
    let (lane, [head, next]) = world.lane(json!({"ordering": "fifo"}), ["a"; 2].map(keyed)).await;
    let (app, id) = (world.app, lane.endpoint.id);
    lane.wait_for_key(next).await;
    lane.attempt(head, 500, EXHAUSTED).await;

    run!(world.store.write, |tx| tx.endpoints().update(app, id, |endpoint| {
        endpoint.settings.ordering = Ordering::None;
        Ok(())
    }))
    .unwrap();

    assert_eq!((lane.due().await, world.count("blocked_keys").await), (vec![(next, false)], 0));
}
