//! `deliver-all` sends all that an endpoint has not received, and counts how that ends.

use std::time::Instant;

use serde_json::{Value, json};

use super::rig::{Rig, answered, assert_paced, body, ids, in_seconds, sorted};
use crate::api::rig::{assert_has, assert_says, column, refused, text};
use crate::inbound::rig as inbound;
use crate::support::{App, Kind, Receiver, Respond};

on_both_stores!(
    what_is_waiting_failed_or_missed_goes_once_and_is_counted,
    the_counts_follow_each_ending_and_a_later_task_takes_over,
    a_backlog_that_is_already_due_is_counted_too,
    a_repeated_request_starts_one_task,
    a_keys_order_is_kept_through_a_crash,
    a_backlog_that_only_the_task_makes_starts_gently,
    a_source_offers_the_events_from_before_its_first_endpoint,
    a_later_endpoint_gets_earlier_events_only_if_asked,
    a_portal_token_sends_only_what_it_sees_and_resumes_only_if_it_may,
    the_command_waits_for_the_result_and_fails_if_some_did_not_arrive,
    a_resent_delivery_keeps_its_count_of_attempts,
);

async fn deliver_all(owner: &App, endpoint: &str, body: Value) -> Value {
    owner.post(&format!("{endpoint}/deliver-all"), body).await.expect(202)
}

/// Waits until the task has queued everything and its counts pass a check, and gives them.
async fn counts(owner: &App, task: &Value, check: impl Fn(&Value) -> bool) -> Value {
    let root = App { api: owner.api.under("/api/v1"), path: String::new() };
    let is_ready = |it: &Value| it["status"] == "finished" && check(&it["data"]["deliveries"]);
    let mut data =
        root.until(&format!("/task/{}", text(&task["id"])), is_ready).await["data"].take();
    let parts = ["pending", "success", "fail", "canceled", "takenOver"];
    let sum: i64 = parts.iter().map(|it| data["deliveries"][it].as_i64().unwrap()).sum();
    assert_eq!(data["affected"], sum, "{data}");
    data["deliveries"].take()
}

async fn final_counts(owner: &App, task: &Value) -> Value {
    counts(owner, task, |it| it["pending"] == 0).await
}

async fn undelivered(owner: &App, endpoint: &str) -> Value {
    owner.get(&format!("{endpoint}/undelivered")).await.expect(200)
}

fn exactly(count: usize) -> Value {
    json!({"count": count, "exact": true})
}

async fn what_is_waiting_failed_or_missed_goes_once_and_is_counted(kind: Kind) {
    let settings = json!({"eventTypes": ["test.event"], "retry": {"maxAttempts": 1}});
    let rig = Rig::new(kind, settings).await;
    rig.attempt(200).await;
    let mut owed = vec![rig.attempt(500).await];
    let erased = rig.attempt(500).await;
    rig.app.send("DELETE", &format!("/msg/{erased}/content"), Value::Null).await.expect(204);
    rig.configure(json!({"retry": {"maxAttempts": null, "schedule": [3600]}})).await;
    owed.push(rig.attempt(500).await);
    let canceled = rig.attempt(500).await;
    assert_eq!(rig.ask("cancel", &canceled).await, 204);
    rig.app.publish(json!({"deliverAt": in_seconds(3_600)})).await;
    rig.pause().await;
    rig.configure(json!({"disabled": true})).await;
    owed.extend(rig.publish_many(2).await);
    rig.app.publish(json!({"eventType": "unwanted"})).await;
    let other = rig.app.endpoint(&rig.receiver.url, json!({"disabled": true})).await;
    let example = json!({"eventType": "test.event", "payload": {}});
    rig.app.post(&format!("/endpoint/{other}/send-example"), example).await.expect(202);
    assert_has(
        &undelivered(&rig.app, &rig.endpoint).await,
        json!({"pending": 2, "fail": 2, "missed": exactly(2), "missedEarlier": exactly(0)}),
    );

    rig.receiver.heal();
    let path = format!("{}/deliver-all", rig.endpoint);
    assert_says(&text(&rig.app.post(&path, json!({})).await.expect(409)["detail"]), "disabled");
    let too_late = json!({"resume": true, "missedSince": in_seconds(3_600)});
    refused(&rig.app.post(&path, too_late).await, "body.missedSince");
    let before = rig.receiver.received().len();
    let task = deliver_all(&rig.app, &rig.endpoint, json!({"resume": true})).await;
    assert_eq!(
        final_counts(&rig.app, &task).await,
        json!({"pending": 0, "success": 4, "fail": 0, "canceled": 0, "takenOver": 0,
            "scheduled": 1, "unsendable": 1})
    );
    assert_eq!(sorted(ids(&rig.receiver.received()[before..])), sorted(owed));
    assert_has(
        &undelivered(&rig.app, &rig.endpoint).await,
        json!({"missed": exactly(0), "fail": 1}),
    );

    let again = deliver_all(&rig.app, &rig.endpoint, json!({})).await;
    assert_eq!(final_counts(&rig.app, &again).await["success"], 0);
    assert_eq!(rig.receiver.received().len(), before + 4);
}

async fn the_counts_follow_each_ending_and_a_later_task_takes_over(kind: Kind) {
    let retry = json!({"schedule": [3600, 3600], "rejectionGraceSeconds": 0});
    let rig = Rig::new(kind, json!({"disabled": true, "retry": retry})).await;
    let missed = rig.app.publish_all([200, 400, 500, 500].map(answered)).await;
    let first = deliver_all(&rig.app, &rig.endpoint, json!({"resume": true})).await;
    let so_far = counts(&rig.app, &first, |it| it["pending"] == 2).await;
    assert_has(&so_far, json!({"success": 1, "fail": 1}));
    rig.until_empty(&["pending WHERE attempts = 0"]).await;
    assert_eq!(rig.ask("cancel", &missed[2]).await, 204);

    rig.receiver.heal();
    let second = deliver_all(&rig.app, &rig.endpoint, json!({})).await;
    assert_has(&final_counts(&rig.app, &second).await, json!({"success": 2, "fail": 0}));
    let expected = json!({"success": 1, "fail": 1, "canceled": 1, "takenOver": 1});
    assert_has(&final_counts(&rig.app, &first).await, expected);
}

async fn a_backlog_that_is_already_due_is_counted_too(kind: Kind) {
    let rig = Rig::new(kind, json!({"eventTypes": ["test.event"]})).await;
    rig.pause().await;
    rig.app.publish_all(vec![json!({"eventType": "unwanted"}); 1_000]).await;
    rig.publish_many(3).await;
    let task = deliver_all(&rig.app, &rig.endpoint, json!({"resume": true})).await;
    assert_eq!(final_counts(&rig.app, &task).await["success"], 3);
}

async fn a_repeated_request_starts_one_task(kind: Kind) {
    let rig = Rig::new(kind, json!({"disabled": true})).await;
    rig.publish_many(3).await;
    let keyed = rig.app.through(&rig.server.api.with("idempotency-key", "one-press"));
    let task = deliver_all(&keyed, &rig.endpoint, json!({"resume": true})).await;
    assert_eq!(final_counts(&rig.app, &task).await["success"], 3);

    rig.pause().await;
    assert_eq!(deliver_all(&keyed, &rig.endpoint, json!({"resume": true})).await["id"], task["id"]);
    assert_eq!(rig.health().await["state"], "paused");
    assert_eq!(rig.rows(&["tasks"]).await, [1]);
}

async fn a_keys_order_is_kept_through_a_crash(kind: Kind) {
    let retry = json!({"maxAttempts": 1});
    let settings = json!({"ordering": "fifo", "eventTypes": ["test.event"], "retry": retry});
    let mut rig = Rig::new(kind, settings).await;
    let keyed = |number: u64| json!({"key": "order-1", "payload": {"n": number}});
    // The kill must come before the task's end, and on a busy machine that can take a longer task.
    for (round, thousands) in (2..).enumerate() {
        let first = 4 * round as u64;
        // The key's first event fails, the second is missed, and the third waits behind the first.
        rig.receiver.switch_to(|_| Respond::Status(500));
        rig.ending(&rig.app.publish(keyed(first)).await).await;
        rig.configure(json!({"disabled": true})).await;
        for _ in 0..thousands {
            rig.app.publish_all(vec![json!({"eventType": "unwanted"}); 1_000]).await;
        }
        rig.app.publish(keyed(first + 1)).await;
        rig.configure(json!({"disabled": false})).await;
        rig.until_blocked(&rig.app.publish(keyed(first + 2)).await).await;
        assert_eq!(undelivered(&rig.app, &rig.endpoint).await["missed"]["exact"], false);

        rig.receiver.heal();
        let before = rig.receiver.received().len();
        let task = deliver_all(&rig.app, &rig.endpoint, json!({})).await;
        rig.app.publish(keyed(first + 3)).await;
        rig.kill().await;
        let interrupted = rig.rows(&["tasks WHERE NOT finished"]).await == [1];
        rig.crash_and_restart().await;
        // The fourth is the task's too if it came before the task's first step.
        assert!(final_counts(&rig.app, &task).await["success"].as_u64() >= Some(3));
        let sent = rig.drained().await;
        let mut numbers: Vec<_> = sent[before..].iter().map(|it| body(it)["n"].clone()).collect();
        numbers.dedup();
        assert_eq!(numbers, Vec::from_iter(first..first + 4));
        if interrupted {
            break;
        }
    }
}

async fn a_backlog_that_only_the_task_makes_starts_gently(kind: Kind) {
    let rig = Rig::new(kind, json!({"eventTypes": ["other"]})).await;
    rig.app.publish_all(vec![json!({"eventType": "unwanted"}); 1_000]).await;
    rig.publish_many(6).await;
    rig.configure(json!({"eventTypes": ["test.event"]})).await;

    let began = Instant::now();
    let task = deliver_all(&rig.app, &rig.endpoint, json!({})).await;
    assert_eq!(final_counts(&rig.app, &task).await["success"], 6);
    assert_paced(began, &rig.receiver.received(), 14.0);
}

async fn a_source_offers_the_events_from_before_its_first_endpoint(kind: Kind) {
    let ordering = json!({"mode": "strict", "key": "/key", "sequence": "/n"});
    let rig = inbound::Rig::new(kind, json!({"ordering": ordering})).await;
    let source = &rig.source;
    source.send("DELETE", &format!("/endpoint/{}", rig.endpoint), Value::Null).await.expect(204);
    let early = rig.post(json!({"id": "a1", "key": "a", "n": 1})).await;
    let behind_a_gap = rig.post(json!({"id": "a3", "key": "a", "n": 3})).await;
    let dismissed = rig.post(json!({"id": "unwanted", "key": "c"})).await;
    source.send("DELETE", &format!("/withheld/{dismissed}"), Value::Null).await.expect(204);

    let receiver = Receiver::answering(200).await;
    let id = source.endpoint(&receiver.url, json!({})).await;
    let endpoint = format!("/endpoint/{id}");
    let missed_by = async |message: &str| {
        column(&source.list(&format!("/msg/{message}/missed-by")).await, "id")
    };
    assert_eq!(undelivered(source, &endpoint).await["missed"], exactly(1));
    assert_eq!(missed_by(&early).await, [id]);
    for held in [&behind_a_gap, &dismissed] {
        assert_eq!(missed_by(held).await.len(), 0);
    }

    let created_at = source.get(&endpoint).await.expect(200)["createdAt"].take();
    let recent = deliver_all(source, &endpoint, json!({"missedSince": created_at})).await;
    assert_eq!(final_counts(source, &recent).await["success"], 0);
    let all = deliver_all(source, &endpoint, json!({})).await;
    assert_eq!(final_counts(source, &all).await["success"], 1);
    assert_eq!(missed_by(&early).await.len(), 0);
    assert_eq!(ids(&receiver.received()), [early]);
}

async fn a_later_endpoint_gets_earlier_events_only_if_asked(kind: Kind) {
    let sending = Rig::new(kind, json!({})).await;
    sending.publish_many(1).await;
    let receiving = inbound::Rig::new(kind, json!({})).await;
    receiving.post(json!({"id": "forwarded"})).await;
    let receiver = Receiver::answering(200).await;

    // The last replaces the others, so it is owed only what came while there was no endpoint.
    for (owner, replaces) in
        [(&sending.app, false), (&receiving.source, false), (&receiving.source, true)]
    {
        if replaces {
            for id in column(&owner.list("/endpoint").await, "id") {
                owner.send("DELETE", &format!("/endpoint/{id}"), Value::Null).await.expect(204);
            }
            receiving.post(json!({"id": "unforwarded"})).await;
        }
        let endpoint = format!("/endpoint/{}", owner.endpoint(&receiver.url, json!({})).await);
        let owed = usize::from(replaces);
        let counted = undelivered(owner, &endpoint).await;
        assert_has(&counted, json!({"missed": exactly(owed), "missedEarlier": exactly(1)}));
        for (body, sent) in [(json!({}), owed), (json!({"missedSince": "1970-01-01T00:00:00Z"}), 1)]
        {
            let task = deliver_all(owner, &endpoint, body).await;
            assert_eq!(final_counts(owner, &task).await["success"], sent);
        }
    }
}

async fn a_portal_token_sends_only_what_it_sees_and_resumes_only_if_it_may(kind: Kind) {
    let rig = Rig::new(kind, json!({"disabled": true})).await;
    let hidden = json!({"name": "beta.event", "featureFlags": ["beta"]});
    rig.server.api.post("/event-type", hidden).await.expect(201);
    rig.app.publish(json!({"eventType": "beta.event"})).await;
    let seen = rig.publish_many(1).await;

    let path = format!("{}/deliver-all", rig.endpoint);
    for (has, lacks) in [("CreateAttempts", "ManageEndpoint"), ("ManageEndpoint", "CreateAttempts")]
    {
        let portal = rig.portal(json!({"capabilities": ["ViewBase", has]})).await;
        let refusal = portal.post(&path, json!({"resume": true})).await.expect(403);
        assert_says(&text(&refusal["detail"]), lacks);
    }
    let portal = rig.portal(json!({})).await;
    assert_eq!(undelivered(&portal, &rig.endpoint).await["missed"], exactly(1));
    let task = deliver_all(&portal, &rig.endpoint, json!({"resume": true})).await;
    assert_eq!(final_counts(&portal, &task).await["success"], 1);
    assert_eq!(ids(&rig.receiver.received()), seen);
}

async fn the_command_waits_for_the_result_and_fails_if_some_did_not_arrive(kind: Kind) {
    let retry = json!({"schedule": [3600, 3600], "rejectionGraceSeconds": 0});
    let rig = Rig::new(kind, json!({"disabled": true, "retry": retry})).await;
    rig.app.publish_all([200, 200, 400, 500].map(answered)).await;

    let partly = rig.command("deliver-all").await;
    assert_eq!(partly.out, "Delivered: 2. Still pending: 1. Failed: 1.\n");
    assert_eq!(partly.code, 1);
    assert_says(&partly.err, "no longer disabled");
    assert_says(&partly.err, "the next attempt is at");

    rig.receiver.heal();
    let task = rig.command("deliver-all --json").await.item();
    assert_has(&task["data"]["deliveries"], json!({"success": 2, "pending": 0}));
    assert_eq!(rig.command("deliver-all --missed-since=1h").await.ok(), "Delivered: 0.\n");
}

async fn a_resent_delivery_keeps_its_count_of_attempts(kind: Kind) {
    let rig = Rig::new(kind, json!({"retry": {"schedule": [0]}})).await;
    let id = rig.app.publish(answered(500)).await;
    rig.ending(&id).await;
    rig.receiver.heal();
    assert_eq!(rig.ask("resend", &id).await, 202);
    assert_eq!(rig.ending(&id).await, "delivered");

    let explained = rig.app.get(&format!("/msg/{id}/explain")).await.expect(200);
    assert_has(&explained["deliveries"][0], json!({"attempts": 1, "attemptsInAll": 3}));
}
