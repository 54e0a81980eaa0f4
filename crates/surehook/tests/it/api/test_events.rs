//! Test events: they are marked, and go to no endpoint but their own.

use serde_json::{Value, json};

use super::rig::{Rig, assert_says, text};
use crate::bridge::rig::{self as bridge, rows};
use crate::support::{App, Kind, Receiver, Respond};

on_both_stores!(a_test_event_is_marked_and_stays_with_its_endpoint, an_inbox_can_tell_a_test_event);

async fn send_example(app: &App, endpoint: &str, body: Value) -> String {
    text(&app.post(&format!("/endpoint/{endpoint}/send-example"), body).await.expect(202)["id"])
}

async fn a_test_event_is_marked_and_stays_with_its_endpoint(kind: Kind) {
    let (rig, bystander) = (Rig::new(kind).await, Receiver::answering(200).await);
    let own = rig.app.endpoint(&rig.receiver.url, json!({"retry": {"maxAttempts": 1}})).await;
    let other = rig.app.endpoint(&bystander.url, json!({})).await;
    let affected_by = async |action: &str, endpoint: &str| {
        let since = json!({"since": "2020-01-01T00:00:00Z"});
        let task = rig.app.post(&format!("/endpoint/{endpoint}/{action}"), since).await.expect(202);
        let path = format!("/task/{}", text(&task["id"]));
        rig.root().until(&path, |task| task["status"] == "finished").await["data"]["affected"]
            .take()
    };

    rig.receiver.switch_to(|_| Respond::Status(500));
    let test =
        send_example(&rig.app, &own, json!({"eventType": "order.paid", "payload": {}})).await;
    rig.app.ended(&test).await;
    for action in ["replay-missing", "recover", "bulk-replay"] {
        assert_eq!(affected_by(action, &other).await, 0, "{action}");
        assert_eq!(affected_by(action, &own).await, 1, "{action}");
        rig.app.ended(&test).await;
    }
    let refusal = rig.app.post(&format!("/msg/{test}/endpoint/{other}/resend"), json!({})).await;
    assert_says(&text(&refusal.expect(409)["detail"]), "test event");
    rig.app.post(&format!("/msg/{test}/endpoint/{own}/resend"), json!({})).await.expect(202);
    for request in rig.receiver.wait_for(5).await {
        assert_eq!([&request.id, request.header("webhook-test")], [&test, "true"]);
    }

    let real = rig.app.publish(json!({})).await;
    let [request] = bystander.wait_for(1).await.try_into().unwrap();
    assert_eq!([&request.id, request.header("webhook-test")], [&real, ""]);
    let forged = json!({"headers": {"Webhook-Test": "true"}});
    rig.app.send("PUT", &format!("/endpoint/{other}/headers"), forged).await.expect(422);
}

async fn an_inbox_can_tell_a_test_event(kind: Kind) {
    let rig = bridge::Rig::new(kind, &[]).await;
    let endpoint = rig.app.endpoint("mailbox://shop/orders", json!({})).await;
    let real = rig.app.publish(json!({})).await;
    let test = send_example(&rig.app, &endpoint, json!({"eventType": "surehook.ping"})).await;

    let ids = rows(&rig.shop, "SELECT event_id FROM surehook.inbox ORDER BY event_id", 2).await;
    assert_eq!(ids.concat(), [real, format!("test_{test}")]);
}
