//! The writer and the background are shared between applications.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::json;
use surehook_store::{Error, MessageFilter, Publish, Receipt, Ref, Work};
use surehook_types::id::AppId;
use surehook_types::message::Event;
use tokio::sync::oneshot;

use crate::world::{Home, World, accepted, create_endpoint, event, keyed, verdicts};

on_every_store!(
    a_publish_passes_another_applications_batches,
    a_small_fan_out_is_not_deferred_for_a_large_one,
    applications_take_turns_with_their_tasks,
    readiness_fails_while_the_writer_is_stuck,
    sources_take_turns_with_their_gaps,
);

async fn neighbour(world: &World) -> AppId {
    let settings = serde_json::from_value(json!({"name": "Neighbour"})).unwrap();
    run!(world.store.write, |tx| tx.applications().create(settings)).unwrap().id
}

async fn a_publish_passes_another_applications_batches(world: World) {
    let single = Publish { app: Ref::Id(neighbour(&world).await), ..world.request([event()]) };
    let mut requests = vec![world.request(vec![event(); 1_000]); 40];
    requests.push(single);

    let mut receipts = join_all(requests.into_iter().map(|it| world.store.publish(it))).await;

    let (own, _) = accepted(&verdicts(receipts.pop().unwrap())[0]);
    let ahead = receipts.iter().filter(|receipt| match receipt {
        Ok(Receipt::Judged { verdicts, .. }) => accepted(&verdicts[0]).0 < own,
        other => {
            assert_eq!(*other, &Err(Error::Overloaded));
            false
        }
    });
    // The writer may have begun before the last request was queued.
    assert!(ahead.count() <= 6);
}

async fn a_small_fan_out_is_not_deferred_for_a_large_one(world: World) {
    let other = neighbour(&world).await;
    let endpoint = create_endpoint(&world.store, other, json!({})).await.id;
    world.endpoints(5, json!({})).await;
    let single = Publish { app: Ref::Id(other), ..world.request([event()]) };

    let requests = [world.request(vec![event(); 1_000]), single];
    join_all(requests.map(|it| world.store.publish(it))).await;

    assert_eq!((world.count("fan_outs").await, world.count("pending").await), (1_000, 1));
    assert_eq!(world.counts(endpoint).await.pending, 1);
}

async fn applications_take_turns_with_their_tasks(world: World) {
    let start = async |app, count| {
        let endpoint = create_endpoint(&world.store, app, json!({})).await.id;
        let start = world.store.write(move |tx| async move {
            let mut last = None;
            for _ in 0..count {
                let replay = Work::ReplayMissing(MessageFilter::default());
                last = Some(tx.tasks().start(app, Some(endpoint), replay).await?.id);
            }
            Ok::<_, Error>(last.unwrap())
        });
        start.await.unwrap()
    };
    start(world.app, 200).await;
    let task = start(neighbour(&world).await, 1).await;

    for _ in 0..2 {
        world.store.run_task_step().await.unwrap();
    }

    assert!(run!(world.store.read, |tx| tx.tasks().get(task)).unwrap().finished);
}

async fn readiness_fails_while_the_writer_is_stuck(world: World) {
    assert_eq!(world.store.check_writer().await, Ok(()));
    let (release, released) = oneshot::channel::<()>();
    let obstruct = async {
        match world.home {
            Home::Folder(_) => {
                let hold = world.store.write(|_| async { Ok::<_, Error>(released.await.ok()) });
                hold.await.unwrap();
            }
            Home::Database(_) => {
                drop(world.sql("LOCK TABLE applications; SELECT pg_sleep(4)").await)
            }
        }
    };
    let until_it_fails = async {
        while world.store.check_writer().await.is_ok() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        release.send(()).ok();
    };

    let both = async { tokio::join!(obstruct, until_it_fails) };
    tokio::time::timeout(Duration::from_secs(60), both).await.expect("it never failed");

    assert_eq!(world.store.check_writer().await, Ok(()));
}

async fn sources_take_turns_with_their_gaps(world: World) {
    for (name, keys) in [("noisy", 200), ("quiet", 1)] {
        let settings = json!({"name": name, "type": "generic-webhook",
                              "ordering": {"mode": "strict", "key": "/key", "sequence": "/n"}});
        let settings = serde_json::from_value(settings).unwrap();
        let source = run!(world.store.write, |tx| tx.sources().create(settings, None)).unwrap();
        // Each key's second event waits, and its first then makes a review due.
        for sequence in [Some(2), Some(1)] {
            let events = (0..keys).map(|key| Event { sequence, ..keyed(&format!("{name}{key}")) });
            world.store.receive(source.source.id, events.collect()).await.unwrap();
        }
    }
    assert_eq!(world.count("withheld").await, 201);

    for _ in 0..2 {
        world.store.review_keys().await.unwrap();
    }

    assert_eq!(world.count("withheld WHERE key = 'quiet0'").await, 0);
}
