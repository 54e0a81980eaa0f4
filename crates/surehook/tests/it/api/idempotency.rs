use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::rig::{Rig, refused, text};
use crate::support::{App, Kind};

on_both_stores!(
    racing_repeats_get_one_answer_which_survives_a_crash,
    a_key_belongs_to_one_token_and_path_and_a_refusal_does_not_use_it,
);

fn message(n: u32) -> Value {
    json!({"eventType": "t", "payload": {"n": n}})
}

async fn racing_repeats_get_one_answer_which_survives_a_crash(kind: Kind) {
    let mut rig = Rig::new(kind).await;
    let keyed = |rig: &Rig| rig.app.through(&rig.api.with("idempotency-key", "k"));
    let mut answered = Vec::new();
    for (path, body, status) in [
        ("/msg", json!({"eventType": "t", "eventId": "e", "payload": {}}), 202),
        ("/msg/batch", json!({"messages": [message(1), 0, message(2)]}), 202),
        ("/endpoint", json!({"url": rig.receiver.url, "uid": "e"}), 201),
        ("/endpoint/e/secret/rotate?with_body=true", json!({}), 200),
    ] {
        let post = |_| {
            let (app, body) = (keyed(&rig), body.clone());
            async move { app.post(path, body).await.expect(status) }
        };
        let answers = (0..12).map(post).collect::<JoinSet<_>>().join_all().await;
        assert_eq!(answers, vec![answers[0].clone(); 12], "{path}");
        answered.push((path, body, status, answers[0].clone()));
    }

    rig.restart().await;

    for (path, body, status, answer) in answered {
        assert_eq!(keyed(&rig).post(path, body).await.expect(status), answer, "{path}");
    }
    assert_eq!(rig.app.list("/msg").await.len(), 3);
}

async fn a_key_belongs_to_one_token_and_path_and_a_refusal_does_not_use_it(kind: Kind) {
    let rig = Rig::new(kind).await;
    let api = rig.api.with("idempotency-key", "k");
    let app = rig.app.through(&api);
    rig.app.publish(json!({"eventId": "taken"})).await;
    app.post("/msg", json!({"eventType": "t"})).await.expect(422);
    app.post("/msg", json!({"eventType": "t", "eventId": "taken", "payload": 1})).await.expect(409);

    let first = app.post("/msg", message(1)).await.expect(202);
    assert_eq!(app.post("/msg", message(2)).await.expect(202), first);

    let token = text(&rig.api.post("/token", json!({"name": "t"})).await.expect(201)["token"]);
    let other_token = app.through(&api.with("authorization", &format!("Bearer {token}")));
    for other in [other_token, App::create(&rig.api).await.through(&api)] {
        assert_ne!(other.publish(message(1)).await, text(&first["id"]));
    }
    let long = app.through(&api.with("idempotency-key", &"k".repeat(257)));
    refused(&long.post("/msg", message(1)).await, "header.idempotency-key");
}
