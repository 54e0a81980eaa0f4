//! When the breaker opens, how it probes, and what it remembers.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::rig::{Rig, answered, assert_paced, assert_waited, ids, in_seconds, sorted, time};
use crate::support::{Kind, Respond};

on_both_stores!(
    failures_in_a_row_open_it_and_held_deliveries_use_no_attempts,
    successes_reset_the_row_but_not_the_window,
    failures_leave_the_window_as_it_slides,
    each_probe_is_the_least_tried_delivery_after_a_doubled_pause,
    one_probe_goes_alone_and_its_success_starts_the_backlog_slowly,
    a_poison_message_does_not_keep_it_open,
    counts_and_state_outlive_an_idle_lane_and_a_crash,
);

fn without_retries(mut breaker: Value) -> Value {
    breaker["pauseSeconds"] = 600.into();
    json!({"breaker": breaker, "retry": {"maxAttempts": 1}})
}

async fn failures_in_a_row_open_it_and_held_deliveries_use_no_attempts(kind: Kind) {
    let mut settings = without_retries(json!({"consecutiveFailures": 3}));
    settings["maxConcurrency"] = 1.into();
    let rig = Rig::new(kind, settings).await;
    let after_the_pause = in_seconds(599);
    let messages = rig.app.publish_all(vec![answered(500); 10]).await;

    let health = rig.until_state("open").await;
    assert!(health["reason"].as_str().unwrap().contains("HTTP 500"), "{health}");
    assert!(time(&health["nextAttemptAt"]) > after_the_pause, "{health}");
    assert!(time(&health["oldestPendingAt"]) <= time(&health["since"]), "{health}");
    assert_eq!(health["backlog"], 7);
    rig.catch_up().await;
    assert_eq!(rig.receiver.received().len(), 3);

    // Each has one attempt, so it could not succeed if the hold had used that.
    rig.receiver.heal();
    rig.resume().await;
    assert_eq!(sorted(ids(&rig.drained().await)), sorted(messages));
    rig.until_state("healthy").await;
}

async fn successes_reset_the_row_but_not_the_window(kind: Kind) {
    let breaker = json!({"consecutiveFailures": 2, "windowFailures": 4, "windowSeconds": 600});
    let rig = Rig::new(kind, without_retries(breaker)).await;
    for status in [500, 200, 404, 200, 500, 200] {
        rig.attempt(status).await;
        assert_eq!(rig.health().await["state"], "healthy");
    }
    rig.attempt(500).await;
    assert_eq!(rig.health().await["state"], "open");
}

async fn failures_leave_the_window_as_it_slides(kind: Kind) {
    let breaker = json!({"windowFailures": 2, "windowSeconds": 0.2});
    let rig = Rig::new(kind, without_retries(breaker)).await;
    rig.receiver.switch_to(|_| Respond::After(Duration::from_millis(300), 500));
    rig.attempt(500).await;
    rig.attempt(500).await;

    let health = rig.health().await;
    assert_eq!(health["state"], "healthy");
    assert_eq!(health["reason"], "the latest attempt ended with HTTP 500");
}

async fn each_probe_is_the_least_tried_delivery_after_a_doubled_pause(kind: Kind) {
    let breaker = json!({"consecutiveFailures": 1, "pauseSeconds": 0.1, "maxPauseSeconds": 0.4});
    let rig = Rig::new(kind, json!({"breaker": breaker, "maxConcurrency": 1})).await;
    rig.app.publish_all(vec![answered(500); 4]).await;

    let requests = rig.receiver.wait_for(5).await;
    for (pair, pause) in requests.windows(2).zip([0.1, 0.2, 0.4, 0.4]) {
        assert_waited(pair[0].at, pair[1].at, pause);
    }
    assert_eq!(requests[..5].iter().map(|it| it.attempt).collect::<Vec<_>>(), [1, 1, 1, 1, 2]);
}

async fn one_probe_goes_alone_and_its_success_starts_the_backlog_slowly(kind: Kind) {
    let mut settings = without_retries(json!({"consecutiveFailures": 1}));
    settings["timeoutSeconds"] = 300.into();
    let rig = Rig::new(kind, settings).await;
    rig.attempt(500).await;
    let messages: HashSet<_> = rig.publish_many(20).await.into_iter().collect();
    rig.receiver.switch_to(|_| Respond::Hold);
    rig.resume().await;

    rig.until_state("probing").await;
    let probe = rig.receiver.wait_for(2).await.remove(1).id;
    rig.catch_up().await;
    assert_eq!(rig.receiver.received().len(), 2);

    let start = Instant::now();
    rig.receiver
        .switch_to(move |it| if it.id == probe { Respond::Status(200) } else { Respond::Hold });
    rig.until_state("recovering").await;
    assert_paced(start, &rig.receiver.wait_for(8).await[2..8], 10.0);
    rig.receiver.heal();
    assert_eq!(ids(&rig.drained().await[1..]).into_iter().collect::<HashSet<_>>(), messages);
    rig.until_state("healthy").await;
}

async fn a_poison_message_does_not_keep_it_open(kind: Kind) {
    let breaker = json!({"consecutiveFailures": 3, "pauseSeconds": 600});
    let rig = Rig::new(kind, json!({"breaker": breaker})).await;
    rig.attempt(500).await;
    rig.until_state("open").await;

    let good = rig.app.publish(json!({})).await;
    rig.resume().await;
    assert_eq!(rig.ending(&good).await, "delivered");
    assert_eq!(rig.receiver.received()[3].id, good);

    // Were these failures counted, the third would stop the rest for ten minutes.
    rig.receiver.wait_for(4 + 6).await;
    assert_ne!(rig.health().await["state"], "open");
}

async fn counts_and_state_outlive_an_idle_lane_and_a_crash(kind: Kind) {
    let mut rig = Rig::new(kind, without_retries(json!({"consecutiveFailures": 3}))).await;
    rig.attempt(500).await;
    rig.until_empty(&["lanes WHERE node_id IS NOT NULL"]).await;
    rig.attempt(500).await;
    rig.crash_and_restart().await;
    assert_eq!(rig.health().await["state"], "healthy");
    rig.attempt(500).await;
    rig.publish_many(2).await;
    let mut open = rig.health().await;
    assert_eq!(open["state"], "open");

    rig.crash_and_restart().await;
    rig.catch_up().await;
    let restarted = rig.health().await;
    // The message that `catch_up` let expire has failed for good.
    open["lastFailedAt"] = restarted["lastFailedAt"].clone();
    assert_eq!(restarted, open);
    assert_eq!(rig.receiver.received().len(), 3);
}
