//! Caps and rates, and a receiver's own requests to slow down.

use std::time::{Duration, Instant};

use serde_json::json;

use super::rig::{Rig, assert_paced, assert_waited, ids, in_seconds, time};
use crate::support::{Kind, Respond};

on_both_stores!(
    the_cap_covers_retries_and_resends,
    the_rate_covers_retries_and_resends,
    the_applications_rate_applies_unless_the_endpoint_has_its_own,
    a_429_slows_the_lane_and_leaves_the_breaker_closed,
    retry_after_holds_the_whole_lane,
    a_long_retry_after_holds_the_lane_only_for_the_longest_pause,
);

async fn the_cap_covers_retries_and_resends(kind: Kind) {
    let rig = Rig::new(kind, json!({"maxConcurrency": 3})).await;
    rig.receiver.switch_to(|_| Respond::Hold);
    let messages = rig.publish_many(9).await;
    rig.receiver.wait_for(3).await;
    rig.receiver.switch_to(|it| {
        Respond::After(Duration::from_millis(30), if it.attempt == 1 { 500 } else { 200 })
    });
    rig.drained().await;
    for message in &messages {
        assert_eq!(rig.ask("resend", message).await, 202);
    }

    let requests = rig.drained().await;
    assert_eq!(requests.len(), 27);
    assert_eq!(requests.iter().map(|it| it.open).max(), Some(3));
}

async fn the_rate_covers_retries_and_resends(kind: Kind) {
    let rig = Rig::new(kind, json!({"throttleRate": 20})).await;
    rig.receiver.switch_to(|it| Respond::Status(if it.attempt == 1 { 500 } else { 200 }));
    let start = Instant::now();
    let messages = rig.publish_many(6).await;
    assert_paced(start, &rig.drained().await, 20.0);

    let start = Instant::now();
    for message in messages.iter().chain(&messages) {
        assert_eq!(rig.ask("resend", message).await, 202);
    }
    let requests = rig.drained().await;
    assert_eq!(requests.len(), 24);
    assert_paced(start, &requests[12..], 20.0);
}

async fn the_applications_rate_applies_unless_the_endpoint_has_its_own(kind: Kind) {
    let rig = Rig::new(kind, json!({})).await;
    rig.attempt(200).await;
    rig.app.send("PATCH", "", json!({"throttleRate": 20})).await.expect(200);
    let start = Instant::now();
    rig.publish_many(10).await;
    assert_paced(start, &rig.drained().await[1..], 20.0);

    // At the application's new rate, these would outlast the test's time limit.
    rig.configure(json!({"throttleRate": 1_000})).await;
    rig.app.send("PATCH", "", json!({"throttleRate": 1})).await.expect(200);
    rig.publish_many(100).await;
    assert_eq!(rig.drained().await.len(), 111);
}

async fn a_429_slows_the_lane_and_leaves_the_breaker_closed(kind: Kind) {
    let settings = json!({"maxConcurrency": 1, "breaker": {"consecutiveFailures": 1}});
    let rig = Rig::new(kind, settings).await;
    rig.receiver
        .switch_to(|it| if it.body == "429" { Respond::Status(429) } else { Respond::Hold });
    let start = Instant::now();
    rig.app.publish(json!({"payload": 429})).await;
    rig.publish_many(5).await;

    let health = rig.until_state("throttled").await;
    assert!(health["reason"].as_str().unwrap().contains("HTTP 429"), "{health}");
    rig.receiver.heal();
    // The rate starts at 5, and six successes cannot raise it to 8.
    assert_paced(start, &rig.drained().await[1..], 8.0);
}

async fn retry_after_holds_the_whole_lane(kind: Kind) {
    let rig = Rig::new(kind, json!({})).await;
    rig.receiver.switch_to(|_| Respond::retry_after(503, "1"));
    rig.attempt(503).await;
    rig.receiver.heal();
    rig.publish_many(3).await;

    let requests = rig.drained().await;
    assert!(requests.len() >= 5);
    assert_waited(requests[0].at, requests[1].at, 1.0);
}

async fn a_long_retry_after_holds_the_lane_only_for_the_longest_pause(kind: Kind) {
    let rig =
        Rig::new(kind, json!({"breaker": {"pauseSeconds": 0.5, "maxPauseSeconds": 0.5}})).await;
    rig.receiver.switch_to(|_| Respond::retry_after(429, "3600"));
    let in_an_hour = in_seconds(3_599);
    let first = rig.attempt(429).await;
    rig.receiver.heal();
    let second = rig.attempt(200).await;

    let requests = rig.receiver.received();
    assert_waited(requests[0].at, requests[1].at, 0.5);
    assert!(time(&rig.delivery(&first).await["nextAttempt"]) > in_an_hour);
    assert_eq!(ids(&requests), [first, second]);
}
