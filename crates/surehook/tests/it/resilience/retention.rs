//! What retention deletes, and what it must not.

use serde_json::{Value, json};
use surehook_testkit::eventually;

use super::rig::{Rig, body};
use crate::support::Kind;

on_both_stores!(
    expired_tokens_are_deleted_and_live_ones_kept,
    finished_history_goes_but_event_ids_and_counters_stay,
    pending_work_and_a_blocking_head_stay_however_old,
    resending_what_outlived_its_counts_makes_none_negative,
    a_payload_is_erased_at_its_own_time_unless_a_delivery_needs_it,
    rows_level_off_under_steady_load_behind_an_old_backlog,
);

const HISTORY: [&str; 3] = ["messages", "deliveries", "attempts"];

async fn until_deleted(rig: &Rig, message: &str) {
    let path = format!("/msg/{message}");
    eventually("a deletion", async || (rig.app.get(&path).await.status == 404).then_some(())).await;
}

async fn expired_tokens_are_deleted_and_live_ones_kept(kind: Kind) {
    let rig = Rig::with_flags(kind, &["--retention", "1s"], json!({})).await;
    let (api, access) = (&rig.server.api, format!("/auth/app-portal-access/{}", rig.app.id()));
    api.post("/token", json!({"name": "lasting"})).await.expect(201);
    for expiry in [1, 3_600] {
        api.post(&access, json!({"expiry": expiry})).await.expect(200);
    }
    eventually("a deletion", async || (rig.rows(&["tokens"]).await == [2]).then_some(())).await;
    assert_eq!(rig.rows(&["tokens WHERE listed"]).await, [1]);
}

async fn finished_history_goes_but_event_ids_and_counters_stay(kind: Kind) {
    let rig =
        Rig::with_flags(kind, &["--retention", "1s"], json!({"retry": {"maxAttempts": 1}})).await;
    let event =
        |id| json!({"eventType": "a", "payload": {"answer": 500}, "eventId": id, "key": "k"});
    rig.app.publish(event("first")).await;
    rig.publish_many(300).await;

    rig.until_empty(&HISTORY).await;
    assert_eq!(rig.receiver.received().len(), 301);
    rig.app.post("/msg", event("first")).await.expect(409);
    assert_eq!(rig.app.post("/msg", event("second")).await.expect(202)["sequence"], 2);
}

async fn pending_work_and_a_blocking_head_stay_however_old(kind: Kind) {
    let flags = ["--retention", "0.5s", "--dedupe-retention", "0.5s"];
    let settings = json!({"ordering": "fifo", "retry": {"maxAttempts": 1}});
    let rig = Rig::with_flags(kind, &flags, settings).await;
    let head = json!({"key": "k", "eventId": "head", "payload": {"answer": 500}});
    rig.app.publish_all([head, json!({"key": "k", "payload": {"n": 2}})]).await;
    rig.until_health(|health| health["blockedKeys"] == 1).await;
    rig.pause().await;
    rig.app.publish(json!({"key": "k", "payload": {"n": 3}})).await;
    let younger = rig.app.publish(json!({})).await;
    assert_eq!(rig.ask("cancel", &younger).await, 204);
    until_deleted(&rig, &younger).await;

    rig.receiver.heal();
    assert_eq!(rig.ask("resend", "head").await, 202);
    rig.resume().await;
    let bodies: Vec<_> = rig.drained().await[1..].iter().map(body).collect();
    assert_eq!(bodies, [json!({"answer": 500}), json!({"n": 2}), json!({"n": 3})]);
    rig.until_empty(&["messages", "event_ids"]).await;
}

async fn resending_what_outlived_its_counts_makes_none_negative(kind: Kind) {
    let rig = Rig::new(kind, json!({"retry": {"maxAttempts": 1}})).await;
    let message = rig.attempt(500).await;
    // Counts go by their messages' age, and messages by the time since their last delivery ended.
    rig.until_empty(&["deferred_tallies"]).await;
    rig.sql("DELETE FROM tallies").await;
    rig.receiver.heal();
    assert_eq!(rig.ask("resend", &message).await, 202);
    rig.drained().await;

    let stats = rig.app.get(&format!("{}/stats", rig.endpoint)).await.expect(200);
    assert_eq!([&stats["success"], &stats["fail"]], [1, 0]);
}

async fn a_payload_is_erased_at_its_own_time_unless_a_delivery_needs_it(kind: Kind) {
    let mut rig = Rig::new(kind, json!({})).await;
    let message = |field: &str, value| json!({field: value, "payload": {"n": 1}});
    let brief = rig.app.publish(message("payloadRetentionHours", 1)).await;
    let longer = rig.app.publish(message("payloadRetentionPeriod", 1)).await;
    rig.drained().await;
    rig.pause().await;
    let pending = rig.app.publish(message("payloadRetentionHours", 1)).await;

    // Two hours pass. Retention runs at each start.
    rig.sql("UPDATE messages SET erase_at = erase_at - 7200000000").await;
    rig.crash_and_restart().await;
    let erased = |message: &Value| message["payload"] != json!({"n": 1});
    rig.app.until(&format!("/msg/{brief}"), erased).await;
    assert_eq!(rig.rows(&["messages WHERE payload IS NULL"]).await, [1]);
    assert_eq!(rig.ask("resend", &brief).await, 409);
    assert!(!erased(&rig.app.get(&format!("/msg/{longer}")).await.expect(200)));

    rig.resume().await;
    let last = rig.drained().await.pop().unwrap();
    assert_eq!((body(&last), last.id), (json!({"n": 1}), pending));
}

async fn rows_level_off_under_steady_load_behind_an_old_backlog(kind: Kind) {
    const BACKLOG: usize = 300;
    const WAVE: usize = 100;
    let flags = ["--retention", "0.2s", "--dedupe-retention", "0.2s"];
    let rig = Rig::with_flags(kind, &flags, json!({"eventTypes": ["held"]})).await;
    rig.app.endpoint(&rig.receiver.url, json!({"eventTypes": ["flowing"]})).await;
    rig.pause().await;
    let event = |event_type, n: usize| json!({"eventType": event_type, "eventId": format!("e{n}"), "key": "k", "sequence": n});
    rig.app.publish_all((0..BACKLOG).map(|n| event("held", n))).await;

    // Each wave goes out while the one before is being deleted, and waits for that to end.
    let tables = ["messages", "deliveries", "event_ids", "key_numbers"];
    for first in (BACKLOG..).step_by(WAVE).take(5) {
        rig.app.publish_all((first..first + WAVE).map(|n| event("flowing", n))).await;
        let level =
            async || rig.rows(&tables).await.iter().all(|&it| it <= BACKLOG + WAVE).then_some(());
        eventually("the rows to level off", level).await;
    }

    let only_the_backlog = async || (rig.rows(&tables).await == [BACKLOG; 4]).then_some(());
    eventually("the last wave's deletion", only_the_backlog).await;
    assert_eq!(rig.rows(&["pending", "attempts"]).await, [BACKLOG, 0]);
    assert_eq!(rig.receiver.received().len(), 5 * WAVE);
}
