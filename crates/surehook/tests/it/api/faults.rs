//! Crashes, stops and a full disk.

use std::collections::{HashMap, HashSet};
use std::process::Command;

use serde_json::json;
use surehook_testkit::{Server, eventually};
use tokio::task::JoinSet;

use super::rig::{Rig, assert_has, assert_says, text};
use crate::support::{App, BINARY, Kind, Respond, Storage, run};

on_both_stores!(
    after_kills_under_load_each_accepted_message_arrives_under_one_id,
    sigterm_finishes_and_records_what_is_in_flight,
    a_receiver_that_hangs_up_gets_the_message_again_under_its_id,
);

/// Publishes under a name that is its payload and its idempotency key.
async fn try_publish(app: &App, name: &str) -> Option<String> {
    let body = json!({"eventType": "t", "payload": name}).to_string();
    let api = app.api.with("idempotency-key", name);
    let reply = api.try_send("POST", &format!("{}/msg", app.path), body).await.ok()?;
    Some(text(&reply.expect(202)["id"]))
}

async fn after_kills_under_load_each_accepted_message_arrives_under_one_id(kind: Kind) {
    let mut rig = Rig::new(kind).await;
    rig.endpoint(json!({})).await;
    let mut accepted = HashMap::new();
    // A PostgreSQL node's lanes wait for its lease to run out, so one round is enough there.
    for round in 0..if kind == Kind::Sqlite { 3 } else { 1 } {
        let publisher = |number| {
            let app = rig.app.clone();
            async move {
                let mut published = Vec::new();
                loop {
                    let name = format!("{round}-{number}-{}", published.len());
                    let Some(id) = try_publish(&app, &name).await else { break (published, name) };
                    published.push((name, id));
                }
            }
        };
        let publishers: JoinSet<_> = (0..8).map(publisher).collect();
        rig.receiver.wait_for(rig.receiver.received().len() + fastrand::usize(20..100)).await;
        rig.restart().await;
        for (published, unanswered) in publishers.join_all().await {
            accepted.extend(published);
            accepted.insert(unanswered.clone(), try_publish(&rig.app, &unanswered).await.unwrap());
        }
    }

    let log = rig
        .receiver
        .wait_until(|log| log.iter().filter(|it| it.attempt == 1).count() >= accepted.len());
    let name = |body: &[u8]| serde_json::from_slice::<String>(body).unwrap();
    let arrived: HashSet<_> = log.await.into_iter().map(|it| (name(&it.body), it.id)).collect();
    assert_eq!(arrived, accepted.into_iter().collect());
}

#[tokio::test]
async fn a_request_cut_off_by_a_kill_goes_again_without_waiting_for_its_timeout_or_retry() {
    let mut rig = Rig::new(Kind::Sqlite).await;
    rig.receiver.switch_to(|it| if it.attempt == 1 { Respond::Hold } else { Respond::Status(200) });
    rig.endpoint(json!({"timeoutSeconds": 300, "retry": {"schedule": [3_600]}})).await;
    let id = rig.app.publish(json!({})).await;
    rig.receiver.wait_for(1).await;

    rig.restart().await;

    assert_eq!(rig.app.ended(&id).await["reason"], "delivered");
    assert_eq!(rig.receiver.received()[1].id, id);
}

async fn sigterm_finishes_and_records_what_is_in_flight(kind: Kind) {
    let mut rig = Rig::new(kind).await;
    rig.receiver.switch_to(|_| Respond::Hold);
    rig.endpoint(json!({"maxConcurrency": 2, "timeoutSeconds": 60})).await;
    let ids = rig.app.publish_all(vec![json!({}); 6]).await;
    rig.receiver.wait_for(2).await;

    rig.server.process.signal("TERM");
    eventually("the API to close", async || rig.api.try_send("GET", "/health", "").await.err())
        .await;
    assert_eq!(rig.server.process.status(), None);
    rig.receiver.heal();
    assert!(rig.server.process.wait().await.success());

    rig.restart().await;
    for id in &ids {
        assert_has(&rig.app.ended(id).await, json!({"reason": "delivered", "attempts": 1}));
    }
    assert_eq!(rig.receiver.received().len(), 6);
}

async fn a_receiver_that_hangs_up_gets_the_message_again_under_its_id(kind: Kind) {
    let rig = Rig::new(kind).await;
    rig.receiver
        .switch_to(|it| if it.attempt == 1 { Respond::HangUp } else { Respond::Status(200) });
    rig.endpoint(json!({})).await;
    // The first goes on a new connection, and the second on a pooled one.
    for _ in 0..2 {
        let id = rig.app.publish(json!({})).await;
        assert_eq!(rig.app.ended(&id).await["reason"], "delivered");
        assert_eq!(rig.receiver.received().iter().filter(|it| it.id == id).count(), 2);
    }
}

#[tokio::test]
async fn a_second_process_on_one_file_is_refused() {
    let rig = Rig::new(Kind::Sqlite).await;
    assert_says(&run(&mut rig.storage.command()).await.unwrap_err(), "in use by another");
    rig.app.publish(json!({})).await;
}

/// A limit on the size of files stands for the disk, and the log is on a full one too.
#[tokio::test]
async fn a_full_disk_gives_503_and_loses_nothing_and_room_ends_it() {
    let storage = Storage::new(Kind::Sqlite).await;
    let (plain, mut shell) = (storage.command(), Command::new("sh"));
    shell.args(["-c", r#"trap '' XFSZ; exec "$0" serve --log-level debug 2>/dev/full"#, BINARY]);
    shell.envs(plain.get_envs().map(|(name, value)| (name, value.unwrap())));
    let mut rig = Rig::around(storage, Server::start(&mut shell).await).await;
    let pid = format!("--pid={}", rig.server.process.id());
    let limit = async |bytes: &str| {
        run(Command::new("prlimit").args([&pid, &format!("--fsize={bytes}:")])).await.unwrap()
    };
    let endpoint = rig.endpoint(json!({})).await;
    let publish = async |app: &App| {
        let noise: String = std::iter::repeat_with(fastrand::alphanumeric).take(100_000).collect();
        app.post("/msg", json!({"eventType": "t", "payload": noise})).await
    };

    limit("3000000").await;
    let (mut accepted, mut refusals) = (HashSet::new(), 0);
    while refusals < 10 {
        let reply = publish(&rig.app).await;
        if reply.status == 202 {
            accepted.insert(text(&reply.expect(202)["id"]));
            assert!(accepted.len() < 100, "the disk never fills");
        } else {
            assert_eq!(reply.expect(503)["code"], "unavailable");
            assert!(reply.headers.contains_key("retry-after"));
            refusals += 1;
        }
    }
    rig.app.get(&endpoint).await.expect(200);

    limit("unlimited").await;
    accepted.insert(text(&publish(&rig.app).await.expect(202)["id"]));
    rig.app.until(&format!("{endpoint}/stats"), |it| it["pending"] == 0).await;
    assert_eq!(
        rig.receiver.received().into_iter().map(|it| it.id).collect::<HashSet<_>>(),
        accepted
    );
    rig.restart().await;
    assert_eq!(rig.app.list("/msg?with_content=false&limit=250").await.len(), accepted.len());
}
