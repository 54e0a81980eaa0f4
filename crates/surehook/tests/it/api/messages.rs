use jiff::Timestamp;
use serde_json::json;
use tokio::task::JoinSet;

use super::rig::{Rig, assert_has, assert_says, from_now, refused, text, time};
use crate::support::{App, Kind, Respond};

on_both_stores!(
    a_payload_keeps_its_bytes_at_the_receiver_in_the_api_and_on_resend,
    a_raw_payload_is_sent_under_its_own_content_type,
    racing_first_messages_make_one_application_and_one_event,
    a_message_goes_no_sooner_than_deliver_at_and_never_after_expires_at,
    a_batch_answers_for_each_message,
    expunging_erases_the_payload_and_cancels_what_is_pending,
);

async fn a_payload_keeps_its_bytes_at_the_receiver_in_the_api_and_on_resend(kind: Kind) {
    let rig = Rig::new(kind).await;
    let endpoint = rig.endpoint(json!({})).await;
    for payload in [
        r#"{"y":1,"x":18014398509481985,"f":3.0,"s":"\u00E9"}"#,
        "{ \"a\" :\r\n\t1e999, \"a\": -0, \"é\": \"\\u0000 \\ud800 \\/\" }",
    ] {
        let body = format!(r#"{{"eventType": "t", "payload": {payload} }}"#);
        let published = rig.api.send("POST", &format!("{}/msg", rig.app.path), body).await;
        assert_eq!(published.status, 202, "{}", published.text());
        let id = published.text().split('"').find(|it| it.starts_with("msg_")).unwrap().to_owned();
        rig.app.ended(&id).await;
        rig.app.post(&format!("/msg/{id}{endpoint}/resend"), json!({})).await.expect(202);

        let log =
            rig.receiver.wait_until(|log| log.iter().any(|it| it.id == id && it.attempt == 2));
        for request in log.await.iter().filter(|it| it.id == id) {
            assert_eq!(request.body, payload);
            assert_eq!(request.header("content-type"), "application/json");
        }
        assert_says(&published.text(), payload);
        for path in [&format!("/msg/{id}"), "/msg", &format!("{endpoint}/msg")] {
            assert_says(&rig.app.get(path).await.text(), payload);
        }
        assert_eq!(rig.app.get(&format!("/msg/{id}/payload")).await.body, payload);
    }
}

async fn a_raw_payload_is_sent_under_its_own_content_type(kind: Kind) {
    let rig = Rig::new(kind).await;
    let params = json!({"rawPayload": "a", "headers": {"Content-Type": "text/plain; name=é"}});
    let id = rig.app.publish(json!({"transformationsParams": params})).await;
    assert_eq!(rig.app.get(&format!("/msg/{id}/payload")).await.body, "a");

    rig.endpoint(json!({})).await;
    for raw in ["<a>\0é</a>\r\n", "", "[1, 2]"] {
        let params = json!({"rawPayload": raw, "headers": {"Content-Type": "text/xml"}});
        let id = rig.app.publish(json!({"transformationsParams": params})).await;
        rig.app.ended(&id).await;
        let request = rig.receiver.received().pop().unwrap();
        assert_eq!(
            (request.header("content-type"), &request.body[..]),
            ("text/xml", raw.as_bytes())
        );
        let read = rig.app.get(&format!("/msg/{id}")).await.expect(200);
        assert_eq!(read["payload"], json!({"raw": raw}));
    }
}

async fn racing_first_messages_make_one_application_and_one_event(kind: Kind) {
    let rig = Rig::new(kind).await;
    let app = App { api: rig.api.clone(), path: "/app/shop".into() };
    let mut message = json!({"eventType": "t", "eventId": "order/1", "payload": {"n": 1}});
    app.post("/msg", message.clone()).await.expect(404);

    message["application"] = json!({"name": "Shop", "uid": "shop"});
    let publish = |_| {
        let (app, message) = (app.clone(), message.clone());
        async move { app.post("/msg", message).await.status }
    };
    let mut statuses = (0..8).map(publish).collect::<JoinSet<_>>().join_all().await;
    statuses.sort();
    assert_eq!(statuses, [vec![202], vec![409; 7]].concat());
    assert_eq!(app.get("").await.expect(200)["name"], "Shop");
    assert_eq!(app.get("/msg/order%2F1").await.expect(200)["payload"], json!({"n": 1}));
}

async fn a_message_goes_no_sooner_than_deliver_at_and_never_after_expires_at(kind: Kind) {
    let rig = Rig::new(kind).await;
    rig.receiver.switch_to(|it| Respond::Status(if it.body == "{}" { 200 } else { 500 }));
    rig.endpoint(json!({"retry": {"baseSeconds": 0.3, "capSeconds": 0.3}})).await;
    let moment = from_now(1.0);
    let delayed = rig.app.publish(json!({"deliverAt": moment.to_string()})).await;
    let failing = rig.app.publish(json!({"payload": 0, "expiresAt": moment.to_string()})).await;
    let stale = rig.app.publish(json!({"expiresAt": "2020-01-01T00:00:00Z"})).await;

    for id in [&failing, &stale] {
        assert_has(&rig.app.ended(id).await, json!({"status": 2, "reason": "expired"}));
    }
    assert!(rig.receiver.received().iter().all(|it| it.id != stale));
    assert!(time(&rig.app.attempts(&delayed, 1).await[0]["timestamp"]) >= moment);
}

async fn a_batch_answers_for_each_message(kind: Kind) {
    let rig = Rig::new(kind).await;
    rig.endpoint(json!({})).await;
    let event = |id: &str| json!({"eventType": "t", "eventId": id, "payload": id});
    let messages = json!([event("a"), event("a"), event("nul\0"), 7, {"payload": 1}, event("b")]);
    let answer = rig.app.post("/msg/batch", json!({"messages": messages})).await.expect(202);
    let items = answer["data"].as_array().unwrap();
    let statuses: Vec<_> = items.iter().map(|item| &item["status"]).collect();
    assert_eq!(statuses, [202, 409, 422, 422, 422, 202]);
    assert_eq!(items[0]["id"], items[1]["id"]);
    assert_says(&text(&items[2]["detail"]), "eventId");
    for item in [&items[0], &items[5]] {
        assert_eq!(rig.app.ended(&text(&item["id"])).await["reason"], "delivered");
    }
    assert_eq!(rig.receiver.received().len(), 2);

    let quiet = App::create(&rig.api).await;
    assert_eq!(quiet.publish_all(vec![json!({}); 1_000]).await.len(), 1_000);
    assert!(quiet.publish_all([]).await.is_empty());
    let too_many = json!({"messages": vec![event("c"); 1_001]});
    refused(&quiet.post("/msg/batch", too_many).await, "body.messages");
}

async fn expunging_erases_the_payload_and_cancels_what_is_pending(kind: Kind) {
    let rig = Rig::new(kind).await;
    rig.receiver.switch_to(|_| Respond::Status(500));
    let endpoint = rig.endpoint(json!({"retry": {"schedule": [3_600]}})).await;
    let id = rig.app.publish(json!({"payload": {"private": 1}})).await;
    rig.app.attempts(&id, 1).await;

    rig.api.delete(&format!("{}/msg/{id}/content", rig.app.path)).await.expect(204);

    assert_eq!(rig.app.get(&format!("/msg/{id}")).await.expect(200)["payload"], json!({}));
    rig.app.get(&format!("/msg/{id}/payload")).await.expect(404);
    assert_has(&rig.app.ended(&id).await, json!({"status": 4, "reason": "expunged"}));
    rig.app.post(&format!("/msg/{id}{endpoint}/resend"), json!({})).await.expect(409);
}

#[tokio::test]
async fn a_date_is_one_instant_however_it_is_written_or_is_refused_with_the_cause() {
    let rig = Rig::new(Kind::Sqlite).await;
    let publish = async |date| {
        rig.app.post("/msg", json!({"eventType": "t", "payload": {}, "deliverAt": date})).await
    };
    let instant: Timestamp = "2024-02-29T12:00:00.5Z".parse().unwrap();
    for date in [
        "2024-02-29T12:00:00.5Z",
        "2024-02-29T17:30:00.500+05:30",
        "2024-02-29 07:00:00.500000000-05:00",
    ] {
        assert_eq!(time(&publish(date).await.expect(202)["deliverAt"]), instant);
    }
    for (date, cause) in [
        ("2024-02-29T12:00:00", "time zone"),
        ("2023-02-29T12:00:00Z", "RFC 3339"),
        ("9999-01-01T00:00:00Z", "365 days"),
    ] {
        assert_says(&refused(&publish(date).await, "body.deliverAt"), cause);
    }
}
