//! Order among events of which some have a `deliverAt`.

use serde_json::{Value, json};

use super::rig::{Rig, body, ids, in_seconds, sorted};
use crate::support::Kind;

on_both_stores!(
    under_fifo_an_event_that_is_not_due_holds_up_no_other,
    under_fifo_an_event_takes_its_turn_by_number_once_it_is_due,
    more_events_than_one_step_fall_due_together_and_keep_their_order,
    under_latest_a_snapshot_cancels_none_until_it_is_due,
    under_latest_a_snapshot_that_was_overtaken_says_so_and_is_never_sent,
    an_event_that_fell_due_unordered_holds_its_key_once_there_is_an_ordering,
);

const FORTNIGHT: u64 = 14 * 86_400;

fn keyed() -> Value {
    json!({"key": "k"})
}

fn due_in(seconds: u64) -> Value {
    json!({"key": "k", "deliverAt": in_seconds(seconds)})
}

async fn explain(rig: &Rig, message: &str) -> Value {
    rig.app.get(&format!("/msg/{message}/explain")).await.expect(200)["deliveries"][0].take()
}

/// Lets the time come for all that is scheduled, on an endpoint that is paused.
async fn let_all_fall_due(rig: &Rig) {
    let passed = FORTNIGHT * 1_000_000;
    rig.sql(&format!(
        "UPDATE pending SET due_at = due_at - {passed}, started_at = started_at - {passed}
         WHERE started_at > {}",
        in_seconds(3_600).micros()
    ))
    .await;
}

async fn under_fifo_an_event_that_is_not_due_holds_up_no_other(kind: Kind) {
    let rig = Rig::new(kind, json!({"ordering": "fifo", "format": "cloudevents"})).await;
    let messages = rig.app.publish_all([due_in(FORTNIGHT), keyed(), keyed()]).await;
    assert_eq!(ids(&rig.receiver.wait_for(2).await), messages[1..]);
    assert_eq!(explain(&rig, &messages[0]).await["stage"], "scheduled");

    assert_eq!(rig.ask("resend", &messages[0]).await, 202);

    let number = |request| body(request)["sequence"].as_str().unwrap().parse::<u32>().unwrap();
    assert_eq!(rig.drained().await.iter().map(number).collect::<Vec<_>>(), [2, 3, 1]);
}

async fn under_fifo_an_event_takes_its_turn_by_number_once_it_is_due(kind: Kind) {
    let rig = Rig::new(kind, json!({"ordering": "fifo", "retry": {"maxAttempts": 1}})).await;
    let mut failing = due_in(1);
    failing["payload"] = json!({"answer": 500});
    let head = rig.app.publish(failing).await;
    assert_eq!(rig.ending(&head).await, "attempts-exhausted");

    let follower = rig.app.publish(keyed()).await;

    rig.until_blocked(&follower).await;
    assert_eq!(explain(&rig, &follower).await["waitingFor"], head);
    assert_eq!(rig.ask("skip", &head).await, 204);
    assert_eq!(ids(&rig.drained().await), [head, follower]);
}

async fn more_events_than_one_step_fall_due_together_and_keep_their_order(kind: Kind) {
    let rig = Rig::new(kind, json!({"ordering": "fifo", "retry": {"schedule": [600]}})).await;
    rig.pause().await;
    // The lowest number is the last to fall due, and its failure keeps all others waiting.
    let mut first = due_in(FORTNIGHT);
    first["payload"] = json!({"answer": 500});
    let first = rig.app.publish(first).await;
    rig.app.publish_all(vec![due_in(FORTNIGHT - 60); 1_000]).await;
    let_all_fall_due(&rig).await;

    rig.resume().await;

    rig.app.attempts(&first, 1).await;
    assert_eq!(ids(&rig.receiver.received()), [first]);
}

async fn under_latest_a_snapshot_cancels_none_until_it_is_due(kind: Kind) {
    let rig = Rig::new(kind, json!({"ordering": "latest"})).await;
    let messages = rig.app.publish_all([keyed(), due_in(FORTNIGHT), due_in(FORTNIGHT)]).await;
    assert_eq!(rig.ending(&messages[0]).await, "delivered");

    rig.pause().await;
    let_all_fall_due(&rig).await;
    rig.resume().await;

    assert_eq!(ids(&rig.drained().await), [&*messages[0], &*messages[2]]);
    assert_eq!(rig.ending(&messages[1]).await, "superseded");
}

async fn under_latest_a_snapshot_that_was_overtaken_says_so_and_is_never_sent(kind: Kind) {
    let rig = Rig::new(kind, json!({"ordering": "latest"})).await;
    let messages = rig.app.publish_all([due_in(FORTNIGHT), keyed()]).await;
    assert_eq!(rig.ending(&messages[1]).await, "delivered");

    let explained = explain(&rig, &messages[0]).await;
    assert!(explained["explanation"].as_str().unwrap().contains("will be canceled"), "{explained}");
    assert_eq!(explained["nextAttemptAt"], Value::Null);

    rig.pause().await;
    let_all_fall_due(&rig).await;
    rig.resume().await;
    assert_eq!(ids(&rig.drained().await), messages[1..]);
    assert_eq!(rig.ending(&messages[0]).await, "superseded");
}

async fn an_event_that_fell_due_unordered_holds_its_key_once_there_is_an_ordering(kind: Kind) {
    let rig = Rig::new(kind, json!({"retry": {"schedule": [600]}})).await;
    let mut failing = due_in(1);
    failing["payload"] = json!({"answer": 500});
    let head = rig.app.publish(failing).await;
    rig.app.attempts(&head, 1).await;

    rig.configure(json!({"ordering": "fifo"})).await;
    let follower = rig.app.publish(keyed()).await;

    rig.until_blocked(&follower).await;
    assert_eq!(rig.ask("skip", &head).await, 204);
    assert_eq!(sorted(ids(&rig.drained().await)), [head, follower]);
}
