use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::json;
use surehook_core::dispatch::lane::{LaneState, Release};
use surehook_core::dispatch::scheduler::LaneCounts;
use surehook_core::model::delivery::Next;
use surehook_store::{Polled, Result, Vacancies, Wakeup};
use surehook_types::id::AppId;
use surehook_types::time::HOUR;
use tokio::sync::oneshot;

use crate::lane::{DELIVERED, Lane};
use crate::world::{Kind, World, accepted, add_endpoint, event, verdicts};

on_every_store!(
    each_due_lane_goes_to_one_poll,
    a_crowd_of_due_lanes_hides_no_other_application_s,
    the_search_for_due_lanes_goes_on_past_sleeping_applications,
    a_takeover_fences_the_old_holder,
    an_idle_lane_sleeps_until_its_next_delivery,
    a_lane_whose_endpoint_changed_is_due_at_once,
    a_release_racing_an_accept_strands_no_message,
    the_holder_hears_of_messages_and_changes,
    leaving_or_disowning_frees_a_lane,
);

async fn poll(lane: &Lane) -> Polled {
    lane.store.poll(lane.node, 10, Duration::ZERO).await.unwrap()
}

async fn each_due_lane_goes_to_one_poll(world: World) {
    for _ in 0..12 {
        world.endpoint(json!({})).await;
    }
    let (store, node) = (&world.store, world.store.join().await.unwrap());
    let poll = async |overdue_by| store.poll(node, 4, overdue_by).await.unwrap().acquired;
    assert_eq!(poll(Duration::ZERO).await, [], "a lane with no work needs no holder");
    world.publish([event()]).await;
    assert_eq!(poll(HOUR).await, [], "they have not been due for that long");

    let now = Duration::ZERO;
    let taken = <[_; 4]>::from(tokio::join!(poll(now), poll(now), poll(now), poll(now))).concat();

    let leases: BTreeSet<_> = taken.iter().map(|(lease, _)| *lease).collect();
    assert_eq!((taken.len(), leases.len()), (12, 12));
    let beat = store.heartbeat(node, false).await.unwrap().unwrap();
    assert_eq!(BTreeSet::from_iter(beat.held), leases);
}

/// Adds applications, each with so many lanes, which are due at the given microseconds.
async fn add_lanes(world: &World, apps: usize, lanes: usize, due_at: i64) -> Vec<AppId> {
    let add = move |tx: surehook_store::WriteTx| async move {
        let mut ids = Vec::new();
        for _ in 0..apps {
            let settings = serde_json::from_value(json!({"name": "Other"})).unwrap();
            let app = tx.applications().create(settings).await?.id;
            for _ in 0..lanes {
                add_endpoint(&tx, app, json!({})).await?;
            }
            ids.push(app);
        }
        Result::<_>::Ok(ids)
    };
    let ids = world.store.write(add).await.unwrap();
    world.sql(&format!("UPDATE lanes SET due_at = {due_at} WHERE due_at IS NULL")).await;
    ids
}

/// Makes lanes of the world's own application due.
async fn add_own_lanes(world: &World, lanes: usize, due_at: i64) {
    for _ in 0..lanes {
        world.endpoint(json!({})).await;
    }
    world.sql(&format!("UPDATE lanes SET due_at = {due_at} WHERE due_at IS NULL")).await;
}

fn apps_of(polled: &Polled) -> Vec<AppId> {
    let mut apps: Vec<_> = polled.acquired.iter().map(|(lease, _)| lease.app_id).collect();
    apps.sort();
    apps
}

async fn a_crowd_of_due_lanes_hides_no_other_application_s(world: World) {
    add_own_lanes(&world, 10, 1).await;
    let other = add_lanes(&world, 1, 3, 2).await[0];
    add_own_lanes(&world, 10, 3).await;
    let (store, node) = (&world.store, world.store.join().await.unwrap());

    let first = store.poll(node, 4, Duration::ZERO).await.unwrap();
    assert_eq!(apps_of(&first), [world.app, world.app, other, other]);

    let mut held = LaneCounts::default();
    while held.room_for(world.app) > 0 {
        held.add(world.app);
    }
    let full = store.poll(node, Vacancies { held, ..4.into() }, Duration::ZERO).await.unwrap();
    assert_eq!(apps_of(&full), [other], "the reserve is not for the one that filled the node");
}

async fn the_search_for_due_lanes_goes_on_past_sleeping_applications(world: World) {
    add_own_lanes(&world, 5, 1).await;
    add_lanes(&world, 300, 1, (world.now() + HOUR).micros()).await;
    let other = add_lanes(&world, 1, 1, 2).await[0];
    add_own_lanes(&world, 5, 3).await;
    let (store, node) = (&world.store, world.store.join().await.unwrap());

    let first = store.poll(node, 2, Duration::ZERO).await.unwrap();
    assert_eq!(apps_of(&first), [world.app; 2], "one poll reads a bounded number");

    let vacancies = Vacancies { next_app: first.next_app, ..2.into() };
    let second = store.poll(node, vacancies, Duration::ZERO).await.unwrap();
    assert_eq!((apps_of(&second), second.next_app), (vec![world.app, other], None));
}

async fn a_takeover_fences_the_old_holder(world: World) {
    let (old, [id]) = world.lane(json!({}), [event()]).await;
    let mut late = old.entry(id, Some(200), DELIVERED).await;
    late.record.state = Some(serde_json::from_value(json!({"speed": "slow"})).unwrap());

    let new = world.take_over(&old).await;

    assert!(new.lease.epoch > old.lease.epoch);
    assert!(old.save(&late, false).await.fenced && old.save(&late, true).await.fenced);
    old.store.release(vec![old.idle_release()]).await.unwrap();
    old.store.disown(vec![old.lease]).await.unwrap();
    let beat = old.store.heartbeat(old.node, false).await.unwrap();
    assert!(beat.is_none_or(|beat| beat.held.is_empty()));

    assert_eq!(new.store.heartbeat(new.node, false).await.unwrap().unwrap().held, [new.lease]);
    assert_eq!((new.due().await, world.attempts(id).await), (vec![(id, false)], vec![]));
    assert_eq!(world.take_over(&new).await.state, LaneState::default());
}

async fn an_idle_lane_sleeps_until_its_next_delivery(world: World) {
    let (mut lane, [id]) = world.lane(json!({}), [event()]).await;
    let retry_at = world.now() + HOUR;
    lane.attempt(id, 500, Next::Retry(retry_at)).await;
    lane.state = serde_json::from_value(json!({"speed": "slow"})).unwrap();

    lane.store.release(vec![lane.idle_release()]).await.unwrap();

    let polled = poll(&lane).await;
    assert_eq!((polled.acquired, polled.next_due_at), (vec![], Some(retry_at)));
    world.publish([event()]).await;
    assert_eq!(poll(&lane).await.acquired[0].1, lane.state, "it wakes with what it knew");
}

async fn a_lane_whose_endpoint_changed_is_due_at_once(world: World) {
    let (lane, [message]) = world.lane(json!({}), [event()]).await;
    lane.attempt(message, 500, Next::Retry(world.now() + HOUR)).await;
    let (app, id) = (world.app, lane.endpoint.id);
    run!(world.store.write, |tx| tx.endpoints().update(app, id, |_| Ok(()))).unwrap();

    lane.store.release(vec![lane.idle_release()]).await.unwrap();

    assert_eq!(poll(&lane).await.acquired.len(), 1);
}

async fn a_release_racing_an_accept_strands_no_message(world: World) {
    let (mut lane, [mut id]) = world.lane(json!({}), [event()]).await;
    let other = world.other_store().await;
    for round in 0..40 {
        lane.attempt(id, 200, DELIVERED).await;
        // Each round shifts the two against each other.
        let shift = |turn: bool| Duration::from_millis(if turn { round / 4 } else { 0 });
        let release = async {
            tokio::time::sleep(shift(round % 2 == 0)).await;
            lane.store.release(vec![lane.idle_release()]).await.unwrap();
        };
        let accept = async {
            tokio::time::sleep(shift(round % 2 == 1)).await;
            verdicts(other.publish(world.request([event()])).await)
        };
        id = accepted(&tokio::join!(release, accept).1[0]).0;

        lane = Lane::take(&lane.store, lane.node, lane.endpoint.clone()).await;
        assert_eq!(lane.due().await, [(id, false)]);
    }
}

async fn the_holder_hears_of_messages_and_changes(mut world: World) {
    let (lane, _) = world.lane(json!({}), [event()]).await;
    let (app, id, other) = (world.app, lane.endpoint.id, world.other_store().await);
    assert!(matches!(world.wakeups().await[..], [Wakeup::Unheld]));

    world.publish([event()]).await;
    assert!(
        matches!(world.wakeups().await[..], [Wakeup::Fresh { lease, .. }] if lease == lane.lease)
    );

    other.publish(world.request([event()])).await.unwrap();
    poll(&lane).await;
    assert!(matches!(world.wakeups().await[..], [Wakeup::Fresh { .. } | Wakeup::Grew(_)]));

    run!(other.write, |tx| tx.endpoints().update(app, id, |_| Ok(()))).unwrap();
    poll(&lane).await;
    poll(&lane).await;
    assert!(matches!(world.wakeups().await[..], [Wakeup::Changed(changed)] if changed == id));
}

async fn leaving_or_disowning_frees_a_lane(world: World) {
    let (lane, _) = world.lane(json!({}), [event()]).await;
    let retake = async |node| Lane::take(&world.store, node, lane.endpoint.clone()).await;

    world.store.disown(vec![lane.lease]).await.unwrap();
    let second = retake(lane.node).await;
    world.store.release(vec![Release { idle: None, ..second.idle_release() }]).await.unwrap();
    let third = retake(lane.node).await;
    world.store.leave(lane.node).await.unwrap();

    assert_eq!(poll(&lane).await.acquired, [], "a node that has left takes nothing");
    let fourth = retake(world.store.join().await.unwrap()).await;
    assert!([&lane, &second, &third, &fourth].is_sorted_by(|a, b| a.lease.epoch < b.lease.epoch));
}

#[tokio::test]
async fn leases_that_all_ran_out_in_an_outage_can_all_be_renewed() {
    let world = World::new(Kind::Postgres).await;
    let ((lane, _), other) = (world.lane(json!({}), [event()]).await, world.other_store().await);
    let first_back = other.join().await.unwrap();
    world.sql("UPDATE nodes SET expires_at = 0").await;

    other.heartbeat(first_back, false).await.unwrap().unwrap();

    assert_eq!(lane.store.heartbeat(lane.node, false).await.unwrap().unwrap().held, [lane.lease]);
}

#[tokio::test]
async fn a_locked_lane_holds_up_neither_a_renewal_nor_the_takeover_of_other_lanes() {
    let world = World::new(Kind::Postgres).await;
    let (locked, [message]) = world.lane(json!({}), [event()]).await;
    let free = world.endpoint(json!({})).await;
    world.publish([event()]).await;
    Lane::take(&world.store, locked.node, free.clone()).await;
    world.sql("UPDATE nodes SET expires_at = 0").await;
    let other = world.other_store().await;
    let node = other.join().await.unwrap();

    let ((lock, is_locked), (finish, is_finished)) = (oneshot::channel(), oneshot::channel());
    let endpoint = locked.endpoint.clone();
    let hold = world.store.write(move |tx| async move {
        tx.deliveries().resend(&endpoint, message).await?;
        lock.send(()).unwrap();
        is_finished.await.unwrap();
        Result::<()>::Ok(())
    });
    let evict = async {
        is_locked.await.unwrap();
        other.heartbeat(node, false).await.unwrap().unwrap();
        Lane::take(&other, node, free).await;
        finish.send(()).unwrap();
    };
    tokio::join!(hold, evict).0.unwrap();

    other.heartbeat(node, false).await.unwrap().unwrap();
    Lane::take(&other, node, locked.endpoint).await;
    assert!(world.store.heartbeat(locked.node, false).await.unwrap().is_none());
}
