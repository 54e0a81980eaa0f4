//! Tasks on many deliveries: recover, replay and cancel.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use surehook_testkit::eventually;

use super::rig::{LONG_AGO, Rig, answered, assert_paced, ids, sorted};
use crate::support::{Kind, Respond};

on_both_stores!(
    recover_resends_a_periods_failures_under_their_ids,
    replay_missing_fills_the_hole_that_a_disabled_endpoint_has,
    bulk_replay_follows_each_filter,
    a_replay_obeys_the_lanes_rate_and_cap,
    a_canceled_delivery_is_not_sent_until_it_is_resent,
    canceling_many_takes_several_steps_and_follows_its_filter,
    a_task_goes_on_after_a_crash_and_does_nothing_twice,
);

fn without_retries() -> Value {
    json!({"retry": {"maxAttempts": 1}, "breaker": {"consecutiveFailures": 1_000}})
}

async fn start(rig: &Rig, action: &str, filter: Value) -> Value {
    rig.app.post(&format!("{}/{action}", rig.endpoint), filter).await.expect(202)
}

/// Waits for a task to finish, and gives its progress.
async fn finished(rig: &Rig, task: &Value) -> Value {
    let path = format!("/task/{}", task["id"].as_str().unwrap());
    let mut task = eventually("a task to end", async || {
        Some(rig.server.api.get(&path).await.expect(200)).filter(|it| it["status"] != "running")
    })
    .await;
    assert_eq!(task["status"], "finished", "{task}");
    task["data"].take()
}

/// Runs a task, and gives the ids that the receiver gets because of it.
async fn sent_by(rig: &Rig, action: &str, filter: Value) -> Vec<String> {
    let before = rig.drained().await.len();
    let progress = finished(rig, &start(rig, action, filter).await).await;
    let sent = ids(&rig.drained().await[before..]);
    assert_eq!(progress["affected"], sent.len());
    sorted(sent)
}

async fn timestamp(rig: &Rig, message: &str) -> Value {
    rig.app.get(&format!("/msg/{message}")).await.expect(200)["timestamp"].take()
}

async fn recover_resends_a_periods_failures_under_their_ids(kind: Kind) {
    let rig = Rig::new(kind, without_retries()).await;
    let mut messages = Vec::new();
    for status in [500, 500, 200, 404, 500] {
        messages.push(rig.attempt(status).await);
    }
    rig.receiver.heal();
    let of = |indexes: &[usize]| sorted(indexes.iter().map(|&at| messages[at].clone()).collect());

    let (since, until) = (timestamp(&rig, &messages[1]).await, timestamp(&rig, &messages[4]).await);
    assert_eq!(
        sent_by(&rig, "recover", json!({"since": since, "until": until})).await,
        of(&[1, 3])
    );
    let always = json!({"since": "0001-01-01T00:00:00Z", "until": "9999-01-01T00:00:00Z"});
    assert_eq!(sent_by(&rig, "recover", always).await, of(&[0, 4]));
    let stats = rig.app.get(&format!("{}/stats", rig.endpoint)).await.expect(200);
    assert_eq!([&stats["success"], &stats["fail"]], [5, 0]);

    let backward = json!({"since": until, "until": since});
    rig.app.post(&format!("{}/recover", rig.endpoint), backward).await.expect(422);
}

async fn replay_missing_fills_the_hole_that_a_disabled_endpoint_has(kind: Kind) {
    let rig =
        Rig::new(kind, json!({"eventTypes": ["test.event"], "retry": {"maxAttempts": 1}})).await;
    rig.attempt(200).await;
    let failed = rig.attempt(500).await;
    rig.configure(json!({"disabled": true})).await;
    let mut missed = rig.publish_many(3).await;
    rig.app.publish_all([json!({"eventType": "unwanted"}), json!({"expiresAt": LONG_AGO})]).await;
    rig.configure(json!({"disabled": false})).await;
    rig.receiver.heal();

    missed.push(failed);
    assert_eq!(sent_by(&rig, "replay-missing", json!({"since": LONG_AGO})).await, sorted(missed));
    assert_eq!(sent_by(&rig, "replay-missing", json!({"since": LONG_AGO})).await.len(), 0);
}

async fn bulk_replay_follows_each_filter(kind: Kind) {
    let rig = Rig::new(kind, without_retries()).await;
    let mut messages = Vec::new();
    for fields in [
        json!({"eventType": "a"}),
        json!({"channels": ["c"]}),
        json!({"tags": ["t"], "eventType": "b"}),
        json!({"key": "k"}),
        answered(404),
        answered(500),
    ] {
        messages.push(rig.app.publish(fields).await);
    }

    for (mut filter, indexes) in [
        (json!({}), &[0, 1, 2, 3, 4, 5][..]),
        (json!({"eventTypes": ["a", "b"]}), &[0, 2]),
        (json!({"channel": "c"}), &[1]),
        (json!({"tag": "t"}), &[2]),
        (json!({"key": "k"}), &[3]),
        (json!({"status": 2}), &[4, 5]),
        (json!({"status": 0, "until": timestamp(&rig, &messages[2]).await}), &[0, 1]),
        (json!({"statusCodeClass": 400}), &[4]),
        (json!({"since": timestamp(&rig, &messages[5]).await}), &[5]),
        (json!({"eventTypes": ["a"], "tag": "t"}), &[]),
    ] {
        filter.as_object_mut().unwrap().entry("since").or_insert(LONG_AGO.into());
        let expected = sorted(indexes.iter().map(|&at| messages[at].clone()).collect());
        assert_eq!(sent_by(&rig, "bulk-replay", filter.clone()).await, expected, "{filter}");
    }
}

async fn a_replay_obeys_the_lanes_rate_and_cap(kind: Kind) {
    let rig = Rig::new(kind, json!({"timeoutSeconds": 300})).await;
    rig.publish_many(15).await;
    rig.drained().await;
    rig.configure(json!({"throttleRate": 20, "maxConcurrency": 2})).await;
    rig.receiver.switch_to(|_| Respond::After(Duration::from_millis(120), 200));

    let began = Instant::now();
    assert_eq!(sent_by(&rig, "bulk-replay", json!({"since": LONG_AGO})).await.len(), 15);
    let requests = &rig.receiver.received()[15..];
    assert_paced(began, requests, 20.0);
    assert!(requests.iter().all(|request| request.open <= 2));
}

async fn a_canceled_delivery_is_not_sent_until_it_is_resent(kind: Kind) {
    let rig = Rig::new(kind, json!({})).await;
    rig.pause().await;
    let messages = rig.publish_many(2).await;
    assert_eq!(rig.ask("cancel", &messages[0]).await, 204);
    rig.resume().await;

    assert_eq!(ids(&rig.drained().await), messages[1..]);
    assert_eq!(rig.ending(&messages[0]).await, "canceled");
    assert_eq!(rig.ask("cancel", &messages[1]).await, 409);
    for action in ["recover", "replay-missing"] {
        assert_eq!(sent_by(&rig, action, json!({"since": LONG_AGO})).await.len(), 0);
    }
    assert_eq!(rig.ask("resend", &messages[0]).await, 202);
    assert_eq!(rig.ending(&messages[0]).await, "delivered");
}

async fn canceling_many_takes_several_steps_and_follows_its_filter(kind: Kind) {
    let rig = Rig::new(kind, json!({})).await;
    rig.pause().await;
    let event_type = |n: usize| if n.is_multiple_of(200) { "keep" } else { "drop" };
    let messages = rig.app.publish_all((0..600).map(|n| json!({"eventType": event_type(n)}))).await;

    let task = start(&rig, "cancel-msgs", json!({"eventTypes": ["drop"]})).await;
    assert_eq!(task["status"], "running");
    assert!((1..600).contains(&task["data"]["examined"].as_u64().unwrap()), "{task}");
    let progress = finished(&rig, &task).await;
    assert_eq!([&progress["examined"], &progress["affected"]], [600, 597]);
    assert_eq!(progress["reached"], timestamp(&rig, &messages[599]).await);

    rig.resume().await;
    let kept = messages.into_iter().step_by(200).collect();
    assert_eq!(sorted(ids(&rig.drained().await)), sorted(kept));
}

async fn a_task_goes_on_after_a_crash_and_does_nothing_twice(kind: Kind) {
    let mut rig = Rig::new(kind, json!({"disabled": true})).await;
    rig.pause().await;
    // The kill must come before the task's end, and on a busy machine that can take a longer task.
    let (mut published, mut replayed) = (0, 0);
    loop {
        for _ in 0..2 + published / 1_000 {
            published += rig.publish_many(1_000).await.len();
        }
        let task = start(&rig, "replay-missing", json!({"since": LONG_AGO})).await;
        rig.kill().await;
        let interrupted = rig.rows(&["tasks WHERE NOT finished"]).await == [1];
        rig.crash_and_restart().await;

        let progress = finished(&rig, &task).await;
        assert_eq!(
            [&progress["examined"], &progress["affected"]],
            [published, published - replayed]
        );
        assert_eq!(rig.health().await["backlog"], published);
        if interrupted {
            break;
        }
        replayed = published;
    }
}
