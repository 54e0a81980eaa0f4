//! `fifo` and `latest`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::rig::{LONG_AGO, Rig, body, ids, sorted};
use crate::support::{Kind, Respond};

on_both_stores!(
    fifo_sends_the_lowest_number_and_waits_for_no_gap,
    a_failing_head_holds_only_its_key_and_followers_use_no_attempts,
    a_blocked_key_is_shown_until_its_head_is_resent,
    a_skip_lets_the_key_go_on_and_leaves_the_head_failed,
    skipping_a_pending_head_cancels_it,
    recovering_a_blocked_head_keeps_the_order,
    dropping_the_ordering_frees_blocked_deliveries,
    changing_to_latest_sends_only_the_last_blocked_delivery,
    fifo_keeps_its_order_through_failures_and_a_crash,
    latest_sends_only_the_highest_number,
    a_bulk_replay_under_latest_leaves_an_older_snapshot_delivered,
    latest_waits_for_the_request_in_flight_and_drops_its_retry,
);

fn numbered(numbers: &[i64]) -> Vec<Value> {
    numbers.iter().map(|n| json!({"key": "k", "sequence": n, "payload": {"n": n}})).collect()
}

async fn numbers_received(rig: &Rig) -> Vec<Value> {
    rig.drained().await.iter().map(|request| body(request)["n"].take()).collect()
}

/// Gives a key's three messages, of which the first is answered with 500, once the others wait.
async fn behind_a_failing_head(kind: Kind, retry: Value) -> (Rig, Vec<String>) {
    let rig = Rig::new(kind, json!({"ordering": "fifo", "retry": retry})).await;
    let keyed = |status| json!({"key": "k", "payload": {"answer": status}});
    let messages = rig.app.publish_all([500, 200, 200].map(keyed)).await;
    rig.app.attempts(&messages[0], 1).await;
    rig.until_blocked(&messages[1]).await;
    rig.until_blocked(&messages[2]).await;
    (rig, messages)
}

async fn behind_a_blocked_head(kind: Kind) -> (Rig, Vec<String>) {
    behind_a_failing_head(kind, json!({"maxAttempts": 1})).await
}

async fn blocked(rig: &Rig) -> Vec<Value> {
    rig.app.list(&format!("{}/blocked", rig.endpoint)).await
}

async fn fifo_sends_the_lowest_number_and_waits_for_no_gap(kind: Kind) {
    let rig = Rig::new(kind, json!({"ordering": "fifo"})).await;
    rig.app.publish_all(numbered(&[30, 10, 1 << 40, 20])).await;
    assert_eq!(numbers_received(&rig).await, [10_i64, 20, 30, 1 << 40]);

    rig.app.publish_all(numbered(&[15])).await;
    assert_eq!(numbers_received(&rig).await[4], 15);
}

async fn a_failing_head_holds_only_its_key_and_followers_use_no_attempts(kind: Kind) {
    let (rig, messages) = behind_a_failing_head(kind, json!({"schedule": [600]})).await;
    let others = rig.app.publish_all([json!({"key": "other"}), json!({})]).await;
    for other in &others {
        assert_eq!(rig.ending(other).await, "delivered");
    }
    assert_eq!(rig.delivery(&messages[1]).await["attempts"], 0);
    assert_eq!(blocked(&rig).await.len(), 0);

    rig.receiver.heal();
    assert_eq!(rig.ask("resend", &messages[0]).await, 202);
    assert_eq!(ids(&rig.drained().await[3..]), messages);
}

async fn a_blocked_key_is_shown_until_its_head_is_resent(kind: Kind) {
    let (mut rig, mut messages) = behind_a_blocked_head(kind).await;
    rig.crash_and_restart().await;
    messages.push(rig.app.publish(json!({"key": "k"})).await);
    rig.until_blocked(&messages[3]).await;
    let shown = [json!({"key": "k", "sequence": 1, "msgId": messages[0], "waiting": 3})];
    assert_eq!(blocked(&rig).await, shown);
    assert_eq!(rig.health().await["blockedKeys"], 1);

    // Neither a follower's resend nor a resend that fails lets the key go on.
    assert_eq!(rig.ask("resend", &messages[2]).await, 202);
    assert_eq!(rig.ask("resend", &messages[0]).await, 202);
    rig.app.attempts(&messages[0], 2).await;
    assert_eq!(blocked(&rig).await, shown);

    rig.receiver.heal();
    assert_eq!(rig.ask("resend", &messages[0]).await, 202);
    assert_eq!(ids(&rig.drained().await[2..]), messages);
    assert_eq!(rig.health().await["blockedKeys"], 0);
}

async fn a_skip_lets_the_key_go_on_and_leaves_the_head_failed(kind: Kind) {
    let (rig, messages) = behind_a_blocked_head(kind).await;
    assert_eq!(rig.ask("skip", &messages[0]).await, 204);

    assert_eq!(ids(&rig.drained().await), messages);
    assert_eq!(rig.ending(&messages[0]).await, "attempts-exhausted");
    assert_eq!(blocked(&rig).await.len(), 0);
    assert_eq!(rig.ask("skip", &messages[0]).await, 409);
}

async fn skipping_a_pending_head_cancels_it(kind: Kind) {
    let (rig, messages) = behind_a_failing_head(kind, json!({"schedule": [600]})).await;
    assert_eq!(rig.ask("skip", &messages[0]).await, 204);

    assert_eq!(ids(&rig.drained().await), messages);
    assert_eq!(rig.ending(&messages[0]).await, "skipped");
}

async fn recovering_a_blocked_head_keeps_the_order(kind: Kind) {
    let (rig, messages) = behind_a_blocked_head(kind).await;
    rig.receiver.heal();
    let recover = format!("{}/recover", rig.endpoint);
    rig.app.post(&recover, json!({"since": LONG_AGO})).await.expect(202);

    assert_eq!(ids(&rig.drained().await[1..]), messages);
}

async fn dropping_the_ordering_frees_blocked_deliveries(kind: Kind) {
    let (rig, messages) = behind_a_blocked_head(kind).await;
    rig.configure(json!({"ordering": "none"})).await;

    assert_eq!(sorted(ids(&rig.drained().await)), sorted(messages));
    assert_eq!(blocked(&rig).await.len(), 0);
}

async fn changing_to_latest_sends_only_the_last_blocked_delivery(kind: Kind) {
    let (rig, messages) = behind_a_blocked_head(kind).await;
    rig.configure(json!({"ordering": "latest"})).await;

    assert_eq!(ids(&rig.drained().await[1..]), messages[2..]);
    assert_eq!(rig.ending(&messages[1]).await, "superseded");
}

async fn fifo_keeps_its_order_through_failures_and_a_crash(kind: Kind) {
    let mut rig = Rig::new(kind, json!({"ordering": "fifo"})).await;
    let answer = |n: u64, attempt| if n.is_multiple_of(7) && attempt == 1 { 500 } else { 200 };
    rig.receiver.switch_to(move |it| match body(it)["n"].as_u64().unwrap() {
        30.. => Respond::Hold,
        n => Respond::Status(answer(n, it.attempt)),
    });
    rig.app
        .publish_all((0..60).map(|n| json!({"key": format!("k{}", n % 4), "payload": {"n": n}})))
        .await;
    rig.receiver.wait_for(20).await;
    rig.kill().await;
    rig.receiver
        .switch_to(move |it| Respond::Status(answer(body(it)["n"].as_u64().unwrap(), it.attempt)));
    rig.crash_and_restart().await;

    let mut by_key: BTreeMap<u64, Vec<u64>> = BTreeMap::new();
    for n in numbers_received(&rig).await.iter().filter_map(Value::as_u64) {
        by_key.entry(n % 4).or_default().push(n);
    }
    assert_eq!(by_key.len(), 4);
    for (key, mut numbers) in by_key {
        numbers.dedup();
        assert_eq!(numbers, (key..60).step_by(4).collect::<Vec<_>>());
    }
}

async fn latest_sends_only_the_highest_number(kind: Kind) {
    let rig = Rig::new(kind, json!({"ordering": "latest"})).await;
    let messages = rig.app.publish_all(numbered(&[2, 9, 5])).await;
    assert_eq!(numbers_received(&rig).await, [9]);
    let delivery = rig.app.ended(&messages[0]).await;
    assert_eq!((&delivery["reason"], &delivery["status"]), (&json!("superseded"), &json!(4)));

    // An older snapshot never follows a newer one, whether it comes late or is resent.
    rig.app.publish_all(numbered(&[7])).await;
    assert_eq!(rig.ask("resend", &messages[0]).await, 409);
    assert_eq!(numbers_received(&rig).await, [9]);
    assert_eq!(rig.ask("resend", &messages[1]).await, 202);
    assert_eq!(numbers_received(&rig).await, [9, 9]);
}

async fn a_bulk_replay_under_latest_leaves_an_older_snapshot_delivered(kind: Kind) {
    let rig = Rig::new(kind, json!({"ordering": "latest"})).await;
    let older = rig.app.publish_all(numbered(&[1])).await.remove(0);
    rig.drained().await;
    rig.app.publish_all(numbered(&[2])).await;
    rig.drained().await;

    let replay = format!("{}/bulk-replay", rig.endpoint);
    rig.app.post(&replay, json!({"since": LONG_AGO})).await.expect(202);

    rig.receiver.wait_for(3).await;
    assert_eq!(numbers_received(&rig).await, [1, 2, 2]);
    assert_eq!(rig.ending(&older).await, "delivered");
}

async fn latest_waits_for_the_request_in_flight_and_drops_its_retry(kind: Kind) {
    let rig = Rig::new(kind, json!({"ordering": "latest", "timeoutSeconds": 300})).await;
    rig.receiver.switch_to(|_| Respond::Hold);
    let first = rig.app.publish_all(numbered(&[1])).await.remove(0);
    rig.receiver.wait_for(1).await;
    rig.app.publish_all(numbered(&[2, 3])).await;
    rig.catch_up().await;
    assert_eq!(rig.receiver.received().len(), 1);

    rig.receiver.switch_to(|it| Respond::Status(if body(it)["n"] == 1 { 500 } else { 200 }));
    assert_eq!(numbers_received(&rig).await, [1, 3]);
    assert_eq!(rig.ending(&first).await, "superseded");
}
