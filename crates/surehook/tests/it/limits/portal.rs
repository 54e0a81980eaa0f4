//! What a portal token may save and start.

use serde_json::{Value, json};
use surehook_testkit::{Reply, Server};
use tokio::task::JoinSet;

use super::assert_documented;
use crate::api::rig::{Rig, assert_has, assert_says, refused, text};
use crate::support::{Kind, Storage, refusal};

on_both_stores!(
    a_portal_token_makes_no_more_endpoints_than_the_limit_even_at_once,
    a_portal_token_starts_no_more_tasks_than_the_limit,
);

#[track_caller]
fn assert_reached(reply: &Reply, flag: &str) {
    let refusal = reply.expect(409);
    assert_eq!(refusal["code"], "limit_reached");
    assert_says(&text(&refusal["detail"]), flag);
}

#[tokio::test]
async fn settings_past_a_limit_are_refused_by_name_unless_an_admin_set_them() {
    let rig = Rig::new(Kind::Sqlite).await;
    let portal = rig.portal(json!({})).await;
    let limits = json!({"maxEndpoints": 100, "minRetrySeconds": 1, "maxConcurrency": 100,
        "maxTimeoutSeconds": 30, "maxTasks": 5});
    assert_eq!(portal.api.get("/auth/whoami").await.expect(200)["limits"], limits);
    assert_eq!(rig.api.get("/auth/whoami").await.expect(200)["limits"], Value::Null);
    for (flag, limit) in [
        ("max-endpoints", 100),
        ("min-retry", 1),
        ("max-concurrency", 100),
        ("max-timeout", 30),
        ("max-tasks", 5),
    ] {
        assert_documented(&format!("--portal-{flag}"), limit);
    }

    let at_the_limits = json!({"url": rig.receiver.url, "uid": "own", "maxConcurrency": 100,
        "timeoutSeconds": 30, "retry": {"baseSeconds": 1, "capSeconds": 1, "schedule": [1]},
        "breaker": {"pauseSeconds": 1, "maxPauseSeconds": 1}});
    portal.post("/endpoint", at_the_limits).await.expect(201);
    for (field, flag, mut body) in [
        ("retry.baseSeconds", "min-retry", json!({"retry": {"baseSeconds": 0.001}})),
        ("retry.capSeconds", "min-retry", json!({"retry": {"capSeconds": 0.999}})),
        ("retry.schedule", "min-retry", json!({"retry": {"schedule": [5, 0]}})),
        ("breaker.pauseSeconds", "min-retry", json!({"breaker": {"pauseSeconds": 0.5}})),
        ("maxConcurrency", "max-concurrency", json!({"maxConcurrency": 101})),
        ("timeoutSeconds", "max-timeout", json!({"timeoutSeconds": 30.5})),
    ] {
        body["url"] = rig.receiver.url.clone().into();
        for (method, path) in [
            ("POST", "/endpoint"),
            ("PUT", "/endpoint/new"),
            ("PUT", "/endpoint/own"),
            ("PATCH", "/endpoint/own"),
        ] {
            let reply = portal.send(method, path, body.clone()).await;
            assert_says(&refused(&reply, &format!("body.{field}")), &format!("--portal-{flag}"));
        }

        // The portal's form sends back what the admin set.
        let created = rig.app.post("/endpoint", body.clone()).await.expect(201);
        let path = format!("/endpoint/{}", text(&created["id"]));
        body["description"] = "whole".into();
        portal.send("PUT", &path, body).await.expect(200);
        let patched =
            portal.send("PATCH", &path, json!({"description": "alone"})).await.expect(200);
        let pointer = format!("/{}", field.replace('.', "/"));
        assert_eq!(patched.pointer(&pointer), created.pointer(&pointer));
    }
}

#[tokio::test]
async fn limits_come_from_flags_variables_and_the_file_and_bind_the_defaults_too() {
    let (storage, file) =
        (Storage::new(Kind::Sqlite).await, tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, "portal-max-concurrency = 4\nportal-max-tasks = 2").unwrap();
    let mut command = storage.command();
    command.arg("--config").arg(file.path()).args(["--portal-min-retry", "15 min"]);
    let server = Server::start(command.env("SUREHOOK_PORTAL_MAX_TIMEOUT", "5")).await;
    let rig = Rig::around(storage, server).await;
    let portal = rig.portal(json!({})).await;

    let created = portal.post("/endpoint", json!({"url": rig.receiver.url})).await.expect(201);
    assert_has(&created, json!({"maxConcurrency": 4, "timeoutSeconds": 5}));
    assert_has(&created["retry"], json!({"baseSeconds": 900, "capSeconds": 3_600}));
    assert_has(&created["breaker"], json!({"pauseSeconds": 900, "maxPauseSeconds": 900}));
    let path = format!("/endpoint/{}", text(&created["id"]));
    let reset = json!({"retry": null, "breaker": {"pauseSeconds": null}, "maxConcurrency": null});
    let reset = portal.send("PATCH", &path, reset).await.expect(200);
    for field in ["retry", "breaker", "maxConcurrency"] {
        assert_eq!(reset[field], created[field]);
    }
    refused(
        &portal.send("PATCH", &path, json!({"maxConcurrency": 32})).await,
        "body.maxConcurrency",
    );

    let unusable = refusal(rig.storage.command().args(["--portal-max-concurrency", "0"])).await;
    assert_says(&unusable, "from 1 to 1000");
}

async fn a_portal_token_makes_no_more_endpoints_than_the_limit_even_at_once(kind: Kind) {
    let rig = Rig::with(kind, &["--portal-max-endpoints", "3"]).await;
    let (portal, settings) = (rig.portal(json!({})).await, json!({"url": rig.receiver.url}));
    let create = |_| {
        let (portal, settings) = (portal.clone(), settings.clone());
        async move { portal.post("/endpoint", settings).await.status }
    };
    let mut statuses = JoinSet::from_iter((0..6).map(create)).join_all().await;
    statuses.sort();
    assert_eq!(statuses, [201, 201, 201, 409, 409, 409]);
    let reply = portal.send("PUT", "/endpoint/named", settings.clone()).await;
    assert_reached(&reply, "--portal-max-endpoints");

    let first = format!("/endpoint/{}", text(&portal.list("/endpoint").await[0]["id"]));
    portal.send("DELETE", &first, json!({})).await.expect(204);
    portal.post("/endpoint", settings.clone()).await.expect(201);
    let fourth = rig.endpoint(json!({})).await;
    portal.send("PATCH", &fourth, json!({"description": "a"})).await.expect(200);
}

async fn a_portal_token_starts_no_more_tasks_than_the_limit(kind: Kind) {
    let rig = Rig::with(kind, &["--portal-max-tasks", "2"]).await;
    let (portal, endpoint) = (rig.portal(json!({})).await, rig.endpoint(json!({})).await);
    let since = json!({"since": "2020-01-01T00:00:00Z"});
    // No task gets anywhere while its steps change nothing.
    let freeze = match kind {
        Kind::Sqlite => {
            "CREATE TRIGGER frozen BEFORE UPDATE OF finished ON tasks BEGIN SELECT RAISE(IGNORE); END"
        }
        Kind::Postgres => {
            "CREATE FUNCTION frozen() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
             CREATE TRIGGER frozen BEFORE UPDATE OF finished ON tasks
             FOR EACH ROW EXECUTE FUNCTION frozen()"
        }
    };
    rig.storage.sql(freeze).await;
    for _ in 0..2 {
        portal.post(&format!("{endpoint}/recover"), since.clone()).await.expect(202);
    }

    for action in ["recover", "replay-missing", "bulk-replay"] {
        let reply = portal.post(&format!("{endpoint}/{action}"), since.clone()).await;
        assert_reached(&reply, "--portal-max-tasks");
    }
    let deliver_all = portal.post(&format!("{endpoint}/deliver-all"), json!({})).await;
    assert_reached(&deliver_all, "--portal-max-tasks");
    portal.send("PATCH", &endpoint, json!({"disabled": true})).await.expect(200);
    let (replaying, enable) =
        (format!("{endpoint}?replay_missed=true"), json!({"disabled": false}));
    assert_reached(&portal.send("PATCH", &replaying, enable.clone()).await, "--portal-max-tasks");
    assert_eq!(portal.get(&endpoint).await.expect(200)["disabled"], true);
    portal.send("PATCH", &endpoint, enable).await.expect(200);
    assert_eq!(rig.root().list("/task").await.len(), 2);

    rig.app.post(&format!("{endpoint}/recover"), since).await.expect(202);
    portal.send("DELETE", &endpoint, json!({})).await.expect(204);
}
