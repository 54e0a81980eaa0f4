//! Enabling an endpoint that a 410 disabled sends what it missed.

use std::cell::Cell;
use std::collections::BTreeSet;

use serde_json::{Value, json};
use surehook_testkit::eventually;

use super::rig::{Rig, answered, body, ids, sorted};
use crate::api::rig::{assert_says, text};
use crate::inbound::rig as inbound;
use crate::operator::shell::surehook;
use crate::support::{App, Kind, Receiver, Respond};

on_both_stores!(
    every_way_of_enabling_sends_what_was_missed,
    replay_missed_overrides_the_default_either_way,
    what_failed_while_it_was_disabled_is_sent_and_nothing_else,
    a_long_catch_up_keeps_a_keys_order_through_a_crash,
    nothing_is_missed_that_is_published_around_the_change,
    a_sources_endpoint_gets_what_was_forwarded_and_not_what_was_dismissed,
    a_notice_endpoint_gets_the_notices_that_it_missed,
);

/// Has the receiver answer a message with 410, and 200 from then on. Gives that message.
async fn disable_by_410(rig: &Rig) -> String {
    rig.receiver.switch_to(|_| Respond::Status(410));
    let id = rig.app.publish(json!({})).await;
    rig.until_state("disabled").await;
    rig.receiver.heal();
    id
}

/// Waits until no task runs and nothing is pending.
async fn caught_up(owner: &App, endpoint: &str) {
    let root = App { api: owner.api.under("/api/v1"), path: String::new() };
    root.until("/task?status=running", |page| page["data"] == json!([])).await;
    owner.until(&format!("{endpoint}/health"), |health| health["backlog"] == 0).await;
}

/// Enables the endpoint, and gives the ids that its receiver gets because of that.
async fn sent_by(rig: &Rig, enable: impl Future<Output = ()>) -> Vec<String> {
    let before = rig.receiver.received().len();
    enable.await;
    caught_up(&rig.app, &rig.endpoint).await;
    sorted(ids(&rig.receiver.received()[before..]))
}

async fn every_way_of_enabling_sends_what_was_missed(kind: Kind) {
    let rig = Rig::new(kind, json!({})).await;
    let access = json!({"capabilities": ["ViewBase", "ManageEndpoint"]});
    let path = format!("/auth/app-portal-access/{}", rig.app.id());
    let access = rig.server.api.post(&path, access).await.expect(200);
    let bearer = format!("Bearer {}", text(&access["token"]));
    let portal = rig.app.through(&rig.server.api.with("authorization", &bearer));
    let command = async |verb: &str, flags: &str| {
        let id = rig.endpoint.rsplit('/').next().unwrap();
        let line = format!("endpoint {verb} {id} --app={}{flags}", rig.app.id());
        surehook(&rig.server.api, &line).await
    };

    for way in ["PATCH", "PUT", "resume", "portal", "update", "enable"] {
        let mut owed = vec![disable_by_410(&rig).await];
        owed.extend(rig.publish_many(5).await);
        let enable = async {
            match way {
                "PATCH" => rig.configure(json!({"disabled": false})).await,
                "PUT" => {
                    let settings = json!({"url": rig.receiver.url});
                    rig.app.send("PUT", &rig.endpoint, settings).await.expect(200);
                }
                "resume" => rig.resume().await,
                "portal" => {
                    portal
                        .send("PATCH", &rig.endpoint, json!({"disabled": null}))
                        .await
                        .expect(200);
                }
                "update" => drop(command("update", " --disabled=false").await.ok()),
                _ => drop(command("enable", "").await.ok()),
            }
        };
        assert_eq!(sent_by(&rig, enable).await, sorted(owed), "{way}");
    }

    rig.configure(json!({"disabled": true})).await;
    let replaying = format!("{}?replay_missed=true", rig.endpoint);
    portal.send("PATCH", &replaying, json!({"disabled": false})).await.expect(403);
    let missed = rig.publish_many(1).await;
    let resumed = command("resume", "").await;
    assert_says(&(resumed.out + &resumed.err), "still disabled");
    let enable = async { drop(command("enable", " --replay-missed=true").await.ok()) };
    assert_eq!(sent_by(&rig, enable).await, missed);
}

async fn replay_missed_overrides_the_default_either_way(kind: Kind) {
    let rig = Rig::new(kind, json!({})).await;
    let enable = async |query: &str| {
        let path = format!("{}{query}", rig.endpoint);
        rig.app.send("PATCH", &path, json!({"disabled": false})).await.expect(200);
    };
    let kept = disable_by_410(&rig).await;
    rig.publish_many(2).await;
    assert_eq!(sent_by(&rig, enable("?replay_missed=false")).await, [kept]);

    rig.configure(json!({"disabled": true})).await;
    rig.publish_many(2).await;
    rig.resume().await;
    assert_eq!(rig.health().await["state"], "disabled");
    assert_eq!(sent_by(&rig, enable("")).await.len(), 0);

    rig.configure(json!({"disabled": true})).await;
    let missed = rig.publish_many(2).await;
    assert_eq!(sent_by(&rig, enable("?replay_missed=true")).await, sorted(missed));

    // What was passed over before stays so.
    let kept = disable_by_410(&rig).await;
    assert_eq!(sent_by(&rig, enable("")).await, [kept]);
}

async fn what_failed_while_it_was_disabled_is_sent_and_nothing_else(kind: Kind) {
    let retry = json!({"maxAttempts": 1, "deadlineSeconds": 3});
    let rig = Rig::new(kind, json!({"eventTypes": ["test.event"], "retry": retry})).await;
    rig.attempt(200).await;
    rig.attempt(500).await;
    let refused = disable_by_410(&rig).await;
    assert_eq!(rig.ending(&refused).await, "deadline");
    // This is how release 0.1.0 leaves an endpoint that it has disabled.
    rig.sql("UPDATE endpoints SET changed_before_disabled_at = NULL").await;

    let missed = rig.app.publish(json!({})).await;
    rig.app.publish(json!({"eventType": "unwanted"})).await;
    let other = rig.app.endpoint(&rig.receiver.url, json!({"disabled": true})).await;
    let example = json!({"eventType": "test.event", "payload": {}});
    rig.app.post(&format!("/endpoint/{other}/send-example"), example).await.expect(202);
    assert_eq!(sent_by(&rig, rig.resume()).await, sorted(vec![refused, missed]));
}

async fn a_long_catch_up_keeps_a_keys_order_through_a_crash(kind: Kind) {
    let mut rig = Rig::new(kind, json!({"ordering": "fifo", "eventTypes": ["test.event"]})).await;
    disable_by_410(&rig).await;
    let keyed = |number: u64| json!({"key": "order-1", "payload": {"n": number}});
    // The kill must come before the task's end, and on a busy machine that can take a longer task.
    let mut published = 0;
    for thousands in 2.. {
        for _ in 0..thousands {
            rig.app.publish_all(vec![json!({"eventType": "unwanted"}); 1_000]).await;
        }
        rig.app.publish_all([keyed(published), keyed(published + 1)]).await;
        rig.resume().await;
        rig.app.publish(keyed(published + 2)).await;
        published += 3;
        rig.kill().await;
        let interrupted = rig.rows(&["tasks WHERE NOT finished"]).await == [1];
        rig.crash_and_restart().await;
        caught_up(&rig.app, &rig.endpoint).await;
        if interrupted {
            break;
        }
        disable_by_410(&rig).await;
    }

    let received = rig.receiver.received();
    let mut numbers: Vec<_> = received.iter().filter_map(|it| body(it)["n"].as_u64()).collect();
    numbers.dedup();
    assert_eq!(numbers, Vec::from_iter(0..published));
}

async fn nothing_is_missed_that_is_published_around_the_change(kind: Kind) {
    let rig = Rig::new(kind, json!({})).await;
    let done = Cell::new(false);
    let publish = async || {
        let mut ids = Vec::new();
        while !done.get() {
            ids.push(rig.app.publish(json!({})).await);
        }
        ids
    };
    let flap = async {
        for _ in 0..10 {
            rig.configure(json!({"disabled": true})).await;
            let path = format!("{}?replay_missed=true", rig.endpoint);
            rig.app.send("PATCH", &path, json!({"disabled": false})).await.expect(200);
        }
        done.set(true);
    };
    // While the endpoint is paused, every message that it is owed shows in its backlog.
    rig.pause().await;
    let (first, second, ()) = tokio::join!(publish(), publish(), flap);

    rig.until_empty(&["tasks WHERE NOT finished"]).await;
    assert_eq!(rig.health().await["backlog"], first.len() + second.len());
}

async fn a_sources_endpoint_gets_what_was_forwarded_and_not_what_was_dismissed(kind: Kind) {
    let ordering = json!({"mode": "strict", "key": "/key", "sequence": "/n"});
    let rig = inbound::Rig::new(kind, json!({"ordering": ordering})).await;
    let endpoint = format!("/endpoint/{}", rig.endpoint);
    // This one waits behind a gap from before the 410 until after it.
    let early = rig.post(json!({"id": "a2", "key": "a", "n": 2})).await;
    rig.source.send("PATCH", &endpoint, json!({"description": "Orders"})).await.expect(200);
    rig.receiver.switch_to(|_| Respond::Status(410));
    let refused = rig.post(json!({"id": "b1", "key": "b", "n": 1})).await;
    rig.source.until(&endpoint, |it| it["disabled"] == true).await;
    rig.receiver.heal();

    let awaited = rig.post(json!({"id": "a1", "key": "a", "n": 1})).await;
    let released = rig.post(json!({"id": "unnumbered", "key": "c"})).await;
    rig.source.post(&format!("/withheld/{released}/release"), json!({})).await.expect(204);
    let dismissed = rig.post(json!({"id": "unwanted", "key": "c"})).await;
    rig.source.send("DELETE", &format!("/withheld/{dismissed}"), Value::Null).await.expect(204);
    rig.source.send("PATCH", &endpoint, json!({"disabled": false})).await.expect(200);
    caught_up(&rig.source, &endpoint).await;

    let mut sent = ids(&rig.receiver.received()[1..]);
    assert_eq!(
        sorted(sent.clone()),
        sorted(vec![early.clone(), refused, awaited.clone(), released])
    );
    sent.retain(|id| [&early, &awaited].contains(&id));
    assert_eq!(sent, [awaited, early]);
}

async fn a_notice_endpoint_gets_the_notices_that_it_missed(kind: Kind) {
    let rig = Rig::new(kind, json!({"retry": {"maxAttempts": 1}})).await;
    let notices = App { api: rig.server.api.clone(), path: "/operational-webhook".into() };
    let receiver = Receiver::answering(410).await;
    let endpoint = format!("/endpoint/{}", notices.endpoint(&receiver.url, json!({})).await);
    let first = rig.attempt(500).await;
    notices.until(&endpoint, |it| it["disabled"] == true).await;
    let second = rig.app.publish(answered(500)).await;
    rig.ending(&second).await;

    receiver.heal();
    notices.send("PUT", &endpoint, json!({"url": receiver.url})).await.expect(200);
    let about = |notice: Value| text(&notice["data"]["msgId"]);
    let told = async || {
        let told: BTreeSet<_> = receiver.received()[1..].iter().map(body).map(about).collect();
        (told.len() == 2).then_some(told)
    };
    assert_eq!(eventually("both notices", told).await, [first, second].into());
}
