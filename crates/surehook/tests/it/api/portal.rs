//! Portal tokens: what they reach, and how they end.

use serde_json::{Value, json};
use surehook_testkit::eventually;

use super::rig::{Rig, assert_has, assert_says, column, refused, text};
use crate::support::{App, Kind};

on_both_stores!(
    a_customer_manages_their_endpoint_and_recovers_its_messages,
    a_customer_sees_only_their_own_tasks_and_event_types,
    a_portal_token_ends_by_logout_expiry_or_its_applications_deletion,
);

async fn a_customer_manages_their_endpoint_and_recovers_its_messages(kind: Kind) {
    let rig = Rig::with(kind, &["--public-url=https://hooks.example/"]).await;
    let body = json!({"application": {"name": "Acme"}});
    let access = rig.api.post("/auth/app-portal-access/acme", body).await.expect(200);
    let token = text(&access["token"]);
    assert_eq!(access["url"], format!("https://hooks.example/portal#key={token}"));
    let portal = App { api: rig.bearing(&token), path: "/app/acme".into() };
    let me = portal.api.get("/auth/whoami").await.expect(200);
    assert_has(&me["application"], json!({"uid": "acme", "name": "Acme"}));
    assert_eq!(me["scope"], "portal");

    let id = portal.endpoint(&rig.receiver.url, json!({"retry": {}})).await;
    let message = portal.through(&rig.api).publish(json!({})).await;
    assert_eq!(portal.ended(&message).await["reason"], "delivered");
    portal.post(&format!("/msg/{message}/endpoint/{id}/resend"), json!({})).await.expect(202);
    let ping = json!({"eventType": "surehook.ping"});
    portal.post(&format!("/endpoint/{id}/send-example"), ping).await.expect(202);
    rig.receiver.wait_for(3).await;
    let since = json!({"since": "2020-01-01T00:00:00Z"});
    let task = portal.post(&format!("/endpoint/{id}/recover"), since).await.expect(202);
    portal.api.get(&format!("/task/{}", text(&task["id"]))).await.expect(200);

    let forged = json!({"eventType": "order.paid", "payload": {"total": 0}});
    portal.post("/msg", forged.clone()).await.expect(403);
    portal.post(&format!("/endpoint/{id}/send-example"), forged).await.expect(403);
    portal.send("DELETE", &format!("/endpoint/{id}"), Value::Null).await.expect(204);
}

async fn a_customer_sees_only_their_own_tasks_and_event_types(kind: Kind) {
    let rig = Rig::new(kind).await;
    let (own, other) =
        (rig.portal(json!({"featureFlags": ["beta"]})).await, App::create(&rig.api).await);
    let start = async |app: &App| {
        text(&app.post("/msg/expunge-all-contents", json!({})).await.expect(202)["id"])
    };
    let (own_task, other_task) = (start(&rig.app).await, start(&other).await);
    let root = App { api: own.api.clone(), path: String::new() };
    for list in ["/task", "/background-task"] {
        let asked = format!("{list}?app_id={}", other.id());
        assert_eq!(column(&root.list(&asked).await, "id"), [own_task.as_str()]);
        root.get(&format!("{list}/{other_task}")).await.expect(404);
    }

    for (name, flags) in [("a", json!(null)), ("b", json!(["beta", "x"])), ("c", json!(["x"]))] {
        let schemas = json!({"1": {"examples": [{}]}});
        let body = json!({"name": name, "featureFlags": flags, "schemas": schemas});
        rig.api.post("/event-type", body).await.expect(201);
    }
    assert_eq!(column(&root.list("/event-type").await, "name"), ["a", "b"]);
    root.get("/event-type/c").await.expect(404);
    let example = rig.endpoint(json!({})).await + "/send-example";
    own.post(&example, json!({"eventType": "b"})).await.expect(202);
    refused(&own.post(&example, json!({"eventType": "c"})).await, "body.eventType");
}

async fn a_portal_token_ends_by_logout_expiry_or_its_applications_deletion(kind: Kind) {
    let rig = Rig::new(kind).await;
    let works = async |portal: &App| portal.api.get("/event-type").await.status != 401;
    let ends = async |portal: &App| {
        eventually("its end", async || (!works(portal).await).then_some(())).await;
    };
    let expire_all = format!("/auth{}/expire-all", rig.app.path);

    let leaving = rig.portal(json!({})).await;
    leaving.api.post("/auth/logout", json!({})).await.expect(204);
    assert!(!works(&leaving).await);
    rig.api.post("/auth/logout", json!({})).await.expect(403);
    ends(&rig.portal(json!({"expiry": 1})).await).await;

    let ann = rig.portal(json!({"sessionId": "ann"})).await;
    let bob = rig.portal(json!({"sessionId": "bob"})).await;
    rig.api.post(&expire_all, json!({"sessionIds": ["ann"]})).await.expect(204);
    rig.api.post(&expire_all, json!({"expiry": 3600})).await.expect(204);
    assert_eq!((works(&ann).await, works(&bob).await), (false, true));
    rig.api.post(&expire_all, json!({})).await.expect(204);
    assert!(!works(&bob).await);

    let last = rig.portal(json!({})).await;
    rig.api.delete(&rig.app.path).await.expect(204);
    ends(&last).await;
}

#[tokio::test]
async fn each_capability_opens_its_own_routes_and_read_only_sees_no_secret() {
    let rig = Rig::new(Kind::Sqlite).await;
    let endpoint = rig.endpoint(json!({"headers": {"X-Team": "red"}})).await;
    let ping = json!({"eventType": "surehook.ping"});
    let with = |capability| json!({"capabilities": ["ViewBase", capability]});
    for (access, statuses) in [
        (json!({"readOnly": true, "capabilities": ["ManageEndpoint"]}), [403, 403, 403, 403]),
        (with("ViewEndpointSecret"), [200, 403, 403, 403]),
        (with("ManageEndpointSecret"), [200, 204, 403, 403]),
        (with("ManageEndpoint"), [200, 204, 204, 403]),
        (with("CreateAttempts"), [403, 403, 403, 202]),
    ] {
        let portal = rig.portal(access.clone()).await;
        let replies = [
            portal.get(&format!("{endpoint}/secret")).await,
            portal.post(&format!("{endpoint}/secret/rotate"), json!({})).await,
            portal.post(&format!("{endpoint}/resume"), json!({})).await,
            portal.post(&format!("{endpoint}/send-example"), ping.clone()).await,
        ];
        assert_eq!(replies.map(|reply| reply.status), statuses, "{access}");
        let headers = portal.get(&format!("{endpoint}/headers")).await;
        assert_eq!(headers.text().contains("red"), statuses[0] == 200, "{access}");
    }
}

#[tokio::test]
async fn a_link_that_could_not_work_is_refused_with_the_cause() {
    let rig = Rig::new(Kind::Sqlite).await;
    let path = format!("/auth/app-portal-access/{}", rig.app.id());
    let blind = rig.api.post(&path, json!({"capabilities": ["ManageEndpoint"]})).await;
    assert_says(&refused(&blind, "body.capabilities"), "ViewBase");
    refused(&rig.api.post(&path, json!({"expiry": 604_801})).await, "body.expiry");
    rig.api.post("/auth/app-portal-access/absent", json!({})).await.expect(404);
}
