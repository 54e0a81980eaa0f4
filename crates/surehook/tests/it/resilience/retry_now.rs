//! `retry-now` and a change of URL end every wait, within the endpoint's limits.

use std::time::Instant;

use serde_json::{Value, json};
use surehook_testkit::eventually;
use surehook_types::time::MINUTE;

use super::rig::{Rig, assert_paced, body, ids, in_seconds, sorted, time};
use crate::api::rig::{assert_has, assert_says, text};
use crate::support::{Kind, Receiver, Respond};

on_both_stores!(
    waiting_deliveries_go_in_key_order_and_scheduled_ones_stay,
    an_open_breaker_is_probed_though_nothing_was_due_and_starts_gently,
    a_wait_that_the_receiver_asked_for_ends,
    a_change_of_url_does_the_same_and_no_other_change_does,
    a_request_that_was_in_flight_does_not_bring_its_wait_back,
    a_large_backlog_falls_due_in_steps_through_a_crash,
    a_portal_token_keeps_to_its_limits,
);

/// Settings under which a delivery that has failed waits for an hour, and so does a probe.
fn patient(mut settings: Value) -> Value {
    settings["retry"] = json!({"schedule": [3600, 3600, 3600]});
    settings["breaker"]["pauseSeconds"] = 3600.into();
    settings["breaker"]["maxPauseSeconds"] = 3600.into();
    settings
}

/// Publishes messages that each fail once, and then heals the receiver.
async fn fail_once(rig: &Rig, count: usize) -> Vec<String> {
    rig.receiver.switch_to(|_| Respond::Status(500));
    let ids = rig.publish_many(count).await;
    rig.until_empty(&["pending WHERE attempts = 0"]).await;
    rig.receiver.heal();
    ids
}

async fn retry_now(rig: &Rig) -> Value {
    rig.app.post(&format!("{}/retry-now", rig.endpoint), json!({})).await.expect(202)
}

async fn waiting_deliveries_go_in_key_order_and_scheduled_ones_stay(kind: Kind) {
    let rig = Rig::new(kind, patient(json!({"ordering": "fifo"}))).await;
    rig.receiver.switch_to(|_| Respond::Status(500));
    let keyed = rig.app.publish_all((0..4).map(|n| json!({"key": "k", "payload": {"n": n}}))).await;
    rig.app.attempts(&keyed[0], 1).await;
    rig.until_blocked(&keyed[3]).await;
    let deliver_at = in_seconds(7_200);
    let scheduled = rig.app.publish(json!({"deliverAt": deliver_at})).await;

    rig.pause().await;
    let said = rig.command("retry-now").await.ok();
    assert_says(&said, "Retries brought forward: 1. Pending now: 5.");
    assert_says(&said, "None goes while the endpoint is paused.");
    assert_eq!(rig.health().await["state"], "paused");

    rig.receiver.heal();
    rig.resume().await;
    rig.until_health(|health| health["backlog"] == 1).await;
    let numbers: Vec<_> = rig.receiver.received().iter().map(|it| body(it)["n"].clone()).collect();
    assert_eq!(numbers, [0, 0, 1, 2, 3]);
    assert_eq!(time(&rig.delivery(&scheduled).await["nextAttempt"]), deliver_at);
}

async fn an_open_breaker_is_probed_though_nothing_was_due_and_starts_gently(kind: Kind) {
    let rig = Rig::new(kind, patient(json!({"breaker": {"consecutiveFailures": 6}}))).await;
    let waiting = fail_once(&rig, 6).await;
    rig.until_state("open").await;
    let explained = rig.app.get(&format!("/msg/{}/explain", waiting[0])).await.expect(200);
    assert_eq!(explained["deliveries"][0]["actions"], json!(["retry", "cancel"]));

    let began = Instant::now();
    let task = retry_now(&rig).await;
    assert_has(&task, json!({"task": "endpoint.retry-now", "status": "finished"}));
    assert_eq!(task["data"]["affected"], 6);
    let sent = &rig.drained().await[6..];
    assert_eq!(sorted(ids(sent)), sorted(waiting));
    // After the probe the rate is 10 a second, and each success adds 0.7.
    assert_paced(began, &sent[1..], 14.0);
    rig.until_empty(&["lanes WHERE troubled"]).await;
}

async fn a_wait_that_the_receiver_asked_for_ends(kind: Kind) {
    let rig = Rig::new(kind, patient(json!({}))).await;
    rig.receiver.switch_to(|_| Respond::retry_after(503, "3000"));
    let first = rig.app.publish(json!({})).await;
    rig.until_state("throttled").await;
    let second = rig.app.publish(json!({})).await;

    rig.receiver.heal();
    retry_now(&rig).await;
    assert_eq!(sorted(ids(&rig.drained().await[1..])), sorted(vec![first, second]));
}

async fn a_change_of_url_does_the_same_and_no_other_change_does(kind: Kind) {
    let rig = Rig::new(kind, patient(json!({"breaker": {"consecutiveFailures": 3}}))).await;
    let waiting = fail_once(&rig, 3).await;
    let due_at = rig.delivery(&waiting[0]).await["nextAttempt"].take();
    rig.configure(json!({"description": "Orders", "url": rig.receiver.url})).await;
    assert_eq!(rig.delivery(&waiting[0]).await["nextAttempt"], due_at);

    let fixed = Receiver::answering(200).await;
    rig.configure(json!({"url": fixed.url})).await;
    assert_eq!(rig.drained().await.len(), 3);
    assert_eq!(sorted(ids(&fixed.received())), sorted(waiting));
}

async fn a_request_that_was_in_flight_does_not_bring_its_wait_back(kind: Kind) {
    let rig = Rig::new(kind, patient(json!({"timeoutSeconds": 120}))).await;
    rig.receiver.switch_to(|_| Respond::Hold);
    let id = rig.app.publish(json!({})).await;
    rig.receiver.wait_for(1).await;

    let fixed = Receiver::answering(200).await;
    rig.configure(json!({"url": fixed.url})).await;
    rig.catch_up().await;
    rig.receiver.switch_to(|_| Respond::retry_after(503, "3000"));
    assert_eq!(rig.ending(&id).await, "delivered");
    assert_eq!(ids(&fixed.received()), [id]);
}

/// Gives a paused endpoint a backlog that waits for a day.
async fn put_off(rig: &Rig, thousands: usize) {
    rig.pause().await;
    for _ in 0..thousands {
        rig.publish_many(1_000).await;
    }
    rig.sql("UPDATE pending SET due_at = started_at + 86400000000, attempts = 1").await;
}

async fn a_large_backlog_falls_due_in_steps_through_a_crash(kind: Kind) {
    let mut rig = Rig::new(kind, json!({})).await;
    let waiting = format!("pending WHERE due_at > {}", in_seconds(3_600).micros());
    for (way, unfinished) in [("retry-now", "tasks WHERE NOT finished"), ("url", "chores")] {
        // The kill must come before the last step, and on a busy machine that can take more steps.
        for thousands in 2.. {
            put_off(&rig, thousands).await;
            match way {
                "url" => {
                    rig.configure(json!({"url": format!("{}/{thousands}", rig.receiver.url)})).await
                }
                _ => assert_eq!(retry_now(&rig).await["data"]["affected"], 250),
            }
            rig.kill().await;
            let interrupted = rig.rows(&[unfinished]).await == [1];
            rig.crash_and_restart().await;
            rig.until_empty(&[&waiting, unfinished]).await;
            if interrupted {
                break;
            }
        }
    }
}

async fn a_portal_token_keeps_to_its_limits(kind: Kind) {
    let flags = ["--portal-min-retry", "10min", "--portal-max-tasks", "1"];
    let rig = Rig::with_flags(kind, &flags, patient(json!({}))).await;
    let path = format!("{}/retry-now", rig.endpoint);
    let manager = rig.portal(json!({"capabilities": ["ViewBase", "ManageEndpoint"]})).await;
    assert_says(
        &text(&manager.post(&path, json!({})).await.expect(403)["detail"]),
        "CreateAttempts",
    );

    let portal = rig.portal(json!({})).await;
    rig.receiver.switch_to(|_| Respond::Status(500));
    let id = rig.app.publish(json!({})).await;
    rig.app.attempts(&id, 1).await;
    let asked_at = in_seconds(0);
    portal.post(&path, json!({})).await.expect(202);
    rig.app.attempts(&id, 2).await;

    // Asking again, in any way, gets one retry at the end of the interval.
    for _ in 0..2 {
        portal.post(&path, json!({})).await.expect(202);
    }
    let moved = json!({"url": format!("{}/moved", rig.receiver.url)});
    portal.send("PATCH", &rig.endpoint, moved).await.expect(200);
    portal.post(&format!("{}/deliver-all", rig.endpoint), json!({})).await.expect(202);
    rig.until_empty(&["tasks WHERE NOT finished"]).await;
    let due_at = time(&rig.delivery(&id).await["nextAttempt"]);
    assert!((asked_at + 9 * MINUTE..asked_at + 20 * MINUTE).contains(&due_at), "{due_at}");

    rig.receiver.heal();
    retry_now(&rig).await;
    assert_eq!(rig.drained().await.len(), 3);

    // Only a retry that outlasts its request counts as a task.
    put_off(&rig, 1).await;
    let stuck =
        "UPDATE tasks SET finished = FALSE, work = '{}' WHERE kind = 'endpoint.deliver-all'";
    rig.sql(stuck).await;
    assert_says(&text(&portal.post(&path, json!({})).await.expect(409)["detail"]), "max-tasks");
    let waiting = format!("pending WHERE due_at > {}", in_seconds(3_600).micros());
    assert_eq!(rig.rows(&[&waiting]).await, [1_000]);
    let moved = json!({"url": rig.receiver.url});
    portal.send("PATCH", &rig.endpoint, moved).await.expect(200);
    eventually("the chore", async || (rig.rows(&[&waiting]).await == [0]).then_some(())).await;
}
