//! The overview, the charts, the feed of attempts, a message's explanation, and the diagnosis.

use serde_json::{Value, json};

use super::rig::{Rig, assert_has, assert_says, column, from_now, text, time};
use crate::support::{App, Kind, Receiver};

on_both_stores!(
    the_overview_puts_a_failing_endpoint_first_until_it_is_fixed,
    activity_adds_up_across_a_restart,
    the_feed_gives_each_attempt_once_and_only_to_its_owner,
    an_explanation_follows_a_message_from_failure_to_delivery,
    the_diagnosis_names_this_node_and_its_database,
);

async fn the_overview_puts_a_failing_endpoint_first_until_it_is_fixed(kind: Kind) {
    let rig = Rig::new(kind).await;
    let broken = Receiver::answering(500).await;
    let breaker = json!({"breaker": {"consecutiveFailures": 2, "pauseSeconds": 600}});
    let paused = rig.endpoint(json!({})).await;
    let failing = format!("/endpoint/{}", rig.app.endpoint(&broken.url, breaker).await);
    rig.endpoint(json!({})).await;
    rig.app.post(&format!("{paused}/pause"), json!({})).await.expect(204);
    rig.app.publish_all(vec![json!({}); 3]).await;

    let settled = |it: &Value| it["states"]["open"] == 1 && it["backlog"] == 6;
    let overview = rig.root().until("/overview", settled).await;
    assert_has(&overview["states"], json!({"healthy": 1, "paused": 1, "disabled": 0}));
    assert!(time(&overview["oldestPendingAt"]) < from_now(1.0));
    let [first, second] = &overview["attention"].as_array().unwrap()[..] else {
        panic!("{overview}")
    };
    assert_eq!(first["endpoint"]["url"], broken.url);
    assert_has(
        &first["owner"],
        json!({"kind": "application", "path": format!("/api/v1{}", rig.app.path)}),
    );
    assert_says(&text(&first["health"]["reason"]), "HTTP 500");
    assert_has(&second["health"], json!({"state": "paused", "backlog": 3}));
    let listed = rig.app.list("/endpoint?with_health=true").await;
    let states: Vec<_> = listed.iter().map(|it| &it["health"]["state"]).collect();
    assert_eq!(states, ["healthy", "open", "paused"]);

    broken.heal();
    rig.app.post(&format!("{failing}/resume"), json!({})).await.expect(204);
    rig.app.send("DELETE", &paused, Value::Null).await.expect(204);
    let calm = |it: &Value| it["attention"] == json!([]) && it["backlog"] == 0;
    let overview = rig.root().until("/overview", calm).await;
    assert_has(&overview, json!({"endpoints": 2, "oldestPendingAt": null}));
}

async fn activity_adds_up_across_a_restart(kind: Kind) {
    let mut rig = Rig::new(kind).await;
    let broken = Receiver::answering(500).await;
    let retry = json!({"retry": {"baseSeconds": 0.01, "maxAttempts": 2}});
    let failing = rig.app.endpoint(&broken.url, retry).await;
    rig.endpoint(json!({})).await;
    rig.app.publish_all(vec![json!({}); 2]).await;
    let ended = |it: &Value| it["backlog"] == 0;
    rig.root().until("/overview", ended).await;
    rig.server.process.signal("TERM");
    rig.server.process.wait().await;
    rig.server = rig.storage.serve(&[]).await;
    rig.api = rig.server.api.clone();
    let app = rig.app.through(&rig.api);
    app.publish(json!({})).await;

    let all = |it: &Value| it["total"]["succeeded"] == 3 && it["total"]["exhausted"] == 3;
    for (period, points) in [("hour", 60), ("day", 24), ("week", 168)] {
        let series = rig.root().until(&format!("/activity?period={period}"), all).await;
        assert_eq!(series["total"]["failed"], 6);
        assert!(series["total"]["latencyMs"]["p95"].as_f64().unwrap() > 0.0);
        assert_eq!(series["points"].as_array().unwrap().len(), points);
        assert_has(&series["points"][0], json!({"succeeded": 0, "latencyMs": null}));
    }
    let own = app.get(&format!("/endpoint/{failing}/activity")).await.expect(200);
    assert_has(&own["total"], json!({"succeeded": 0, "failed": 6, "exhausted": 3}));
}

async fn the_feed_gives_each_attempt_once_and_only_to_its_owner(kind: Kind) {
    let rig = Rig::new(kind).await;
    let start = rig.api.get("/feed/attempt").await.expect(200);
    let other = App::create(&rig.api).await;
    for app in [&rig.app, &rig.app, &other] {
        app.endpoint(&rig.receiver.url, json!({})).await;
    }
    for app in [&rig.app, &other] {
        app.publish_all(vec![json!({"eventType": "order.paid"}); 5]).await;
    }
    rig.root().until("/overview", |it| it["backlog"] == 0).await;

    let (attempts, end) =
        rig.root().follow("/feed/attempt?limit=4", &text(&start["iterator"])).await;
    let mut ids = column(&attempts, "id");
    assert_eq!(column(&rig.root().list("/feed/attempt?limit=3").await, "id"), ids[12..]);
    ids.sort();
    ids.dedup();
    assert_eq!(ids.len(), 15);
    assert_has(&attempts[0], json!({"eventType": "order.paid", "statusText": "success"}));
    assert_eq!(rig.root().follow("/feed/attempt?", &end).await, (vec![], end));

    let own = rig.portal(json!({"readOnly": true})).await.list("/feed/attempt").await;
    assert_eq!(own.iter().map(|it| &it["owner"]["id"]).collect::<Vec<_>>(), [rig.app.id(); 10]);
}

async fn an_explanation_follows_a_message_from_failure_to_delivery(kind: Kind) {
    let rig = Rig::new(kind).await;
    let at_stage = async |app: &App, message: &str, stage: &str| {
        let reached = |it: &Value| it["deliveries"][0]["stage"] == stage;
        app.until(&format!("/msg/{message}/explain"), reached).await["deliveries"][0].take()
    };
    let unwanted = rig.app.publish(json!({})).await;
    let explained = rig.app.get(&format!("/msg/{unwanted}/explain")).await.expect(200);
    assert_says(&text(&explained["summary"]), "no enabled endpoint");

    let broken = Receiver::answering(500).await;
    let settings = json!({"ordering": "fifo", "retry": {"schedule": [600]}});
    let endpoint = format!("/endpoint/{}", rig.app.endpoint(&broken.url, settings).await);
    let ids = rig.app.publish_all(vec![json!({"key": "k"}); 2]).await;
    let (head, follower) = (&ids[0], &ids[1]);
    let act =
        async |action| rig.app.post(&format!("/msg/{head}{endpoint}/{action}"), json!({})).await;

    let retrying = at_stage(&rig.app, head, "retrying").await;
    assert_has(&retrying, json!({"attempts": 1, "actions": ["resend", "cancel"]}));
    assert_says(&text(&retrying["explanation"]), "HTTP 500");
    assert!(time(&retrying["nextAttemptAt"]) > from_now(400.0));
    assert_eq!(at_stage(&rig.app, follower, "waiting").await["waitingFor"], **head);

    act("resend").await.expect(202);
    assert_eq!(at_stage(&rig.app, head, "failed").await["actions"], json!(["resend", "skip"]));
    let blocked = at_stage(&rig.portal(json!({})).await, follower, "blocked").await;
    assert_has(&blocked, json!({"waitingFor": head, "nextAttemptAt": null, "node": null}));
    assert_eq!(rig.api.get("/overview").await.expect(200)["blockedKeys"], 1);

    broken.heal();
    act("skip").await.expect(204);
    let delivered = at_stage(&rig.app, follower, "delivered").await;
    assert_eq!(delivered["lastAttempt"]["responseStatusCode"], 200);

    let later = rig.app.publish(json!({"deliverAt": from_now(600.0).to_string()})).await;
    at_stage(&rig.app, &later, "scheduled").await;
    rig.app.post(&format!("{endpoint}/pause"), json!({})).await.expect(204);
    assert_eq!(at_stage(&rig.app, &later, "paused").await["actions"], json!(["resume", "cancel"]));
    rig.app.send("DELETE", &endpoint, Value::Null).await.expect(204);
    assert_has(
        &at_stage(&rig.app, &later, "canceled").await,
        json!({"endpoint": null, "actions": []}),
    );
}

async fn the_diagnosis_names_this_node_and_its_database(kind: Kind) {
    let rig = Rig::new(kind).await;
    let diagnosis = rig.root().until("/diagnosis", |it| it["nodes"][0]["self"] == true).await;
    assert_has(&diagnosis["nodes"][0], json!({"version": diagnosis["version"], "lanes": 0}));
    let database = if matches!(kind, Kind::Sqlite) { "sqlite" } else { "postgresql" };
    assert_eq!(diagnosis["database"]["kind"], database);
    assert!(diagnosis["clockSkewSeconds"].as_f64().unwrap().abs() < 30.0);
    assert_eq!(
        diagnosis["stuck"],
        json!({"overdueLanes": 0, "overdueFanOuts": 0, "stalledTasks": 0, "stalledChores": 0,
               "overdueEmails": 0})
    );
}
