//! A backlog's size stays exact on both sides of its lane's mark.

use serde_json::json;
use surehook_store::Retention;
use surehook_testkit::eventually;
use surehook_types::id::{Id, MessageId};
use surehook_types::time::{DAY, HOUR, Timestamp};

use crate::lane::{DELIVERED, EXHAUSTED, Lane};
use crate::world::{World, accepted, event};

on_every_store!(a_counted_backlog_follows_every_way_in_and_out);

async fn publish(world: &World, count: usize) -> Vec<MessageId> {
    world.judge(vec![event(); count]).await.iter().map(|it| accepted(it).0).collect()
}

async fn assert_backlog(world: &World, lane: &Lane, expected: usize) {
    let (endpoint, id) = (lane.endpoint.clone(), lane.endpoint.id);
    let sizes = [
        world.count("pending").await as i64,
        run!(world.store.read, |tx| tx.lanes().health(&endpoint)).unwrap().backlog,
        run!(world.store.read, |tx| tx.overview().of_all_endpoints()).unwrap().backlog(),
        world.counts(id).await.pending,
    ];
    assert_eq!(sizes, [expected as i64; 4]);
}

async fn a_counted_backlog_follows_every_way_in_and_out(world: World) {
    let (lane, _) = world.lane(json!({}), [event()]).await;
    let old = publish(&world, 199).await;
    eventually("the mark to move", async || {
        world.store.count_backlogs().await.unwrap();
        (world.count("tallies WHERE pending = 200").await == 1).then_some(())
    })
    .await;
    let new = publish(&world, 10).await;
    assert_backlog(&world, &lane, 210).await;

    let id = lane.endpoint.id;
    for (ids, expected) in [(&old, 208), (&new, 206)] {
        let [delivered, failed, canceled] = [ids[0], ids[1], ids[2]];
        lane.attempt(delivered, 200, DELIVERED).await;
        lane.attempt(failed, 500, EXHAUSTED).await;
        run!(world.store.write, |tx| tx.deliveries().cancel(id, canceled)).unwrap();
        for _ in 0..2 {
            let endpoint = lane.endpoint.clone();
            run!(world.store.write, |tx| tx.deliveries().resend(&endpoint, failed)).unwrap();
        }
        assert_backlog(&world, &lane, expected).await;
    }

    let cut = new[0].time();
    for (since, until, pending) in [
        (Timestamp::MIN, cut, 198),
        (cut, Timestamp::MAX, 8),
        (cut - DAY, cut + HOUR, 206),
        (cut - DAY, cut - HOUR, 0),
    ] {
        let counts =
            run!(world.store.read, |tx| tx.counts().of_endpoint(id, since, until)).unwrap();
        assert_eq!(counts.pending, pending, "from {since} to {until}");
    }

    let before = world.counts(id).await;
    world.store.fold_deferred_counts().await.unwrap();
    assert_eq!((world.counts(id).await, world.count("deferred_tallies").await), (before, 0));
    assert_backlog(&world, &lane, 206).await;

    // A backlog may be older than all history.
    world.sql("UPDATE tallies SET hour = hour - 36000000000").await;
    world.store.enforce_retention(Retention { history: HOUR, dedupe: HOUR }).await.unwrap();
    assert_backlog(&world, &lane, 206).await;
}
