use serde_json::{Value, json};

use super::{assert_all_agree, root, until_kinds, until_says};
use crate::api::rig::{Rig, assert_has, assert_says, column, from_now, refused, text, time};
use crate::operator::shell::surehook;
use crate::support::{Kind, Receiver, Respond};

on_both_stores!(
    failures_stay_on_the_list_until_they_are_recovered_or_dismissed,
    endpoints_with_one_cause_are_a_group_whose_pages_skip_none,
    a_disabled_endpoint_is_listed_with_what_it_has_missed,
    a_blocked_key_is_listed_until_its_message_is_resent,
);

async fn failures_stay_on_the_list_until_they_are_recovered_or_dismissed(kind: Kind) {
    let rig = Rig::new(kind).await;
    let endpoint = rig.endpoint(json!({"retry": {"maxAttempts": 1}})).await;
    let fail = async |count| {
        rig.receiver.switch_to(|_| Respond::Status(500));
        for _ in 0..count {
            rig.app.ended(&rig.app.publish(json!({})).await).await;
        }
        // The endpoint is healthy again, and its failures are all that is left.
        rig.receiver.heal();
        rig.app.ended(&rig.app.publish(json!({})).await).await;
    };
    assert_all_agree(&rig.api).await;
    let began = from_now(0.0);
    fail(2).await;
    let first = until_says(&rig.api, "2 deliveries have failed for good").await;
    assert_has(&first, json!({"kind": "deliveries_failed", "severity": "warning"}));
    assert_eq!(first["endpoint"]["url"], rig.receiver.url);
    let health = async || rig.app.get(&format!("{endpoint}/health")).await.expect(200);
    assert_eq!(health().await["lastFailedAt"], first["undelivered"]["lastFailedAt"]);
    assert!((began..time(&first["undelivered"]["lastFailedAt"])).contains(&time(&first["since"])));
    assert_all_agree(&rig.api).await;
    let id = endpoint.trim_start_matches("/endpoint/");
    let command = format!("surehook endpoint deliver-all {id} --app {}", rig.app.id());
    assert_says(&surehook(&rig.api, "doctor").await.out, &command);

    // A dismissal covers what its caller saw, and not what has failed since.
    fail(1).await;
    let dismiss = format!("{endpoint}/dismiss-failures");
    let seen = json!({"until": first["undelivered"]["lastFailedAt"]});
    rig.portal(json!({})).await.post(&dismiss, seen.clone()).await.expect(403);
    rig.app.post(&dismiss, seen).await.expect(204);
    until_says(&rig.api, "1 delivery has failed for good").await;
    surehook(&rig.api, &format!("endpoint dismiss-failures {id} --app {}", rig.app.id()))
        .await
        .ok();
    until_kinds(&rig.api, &[]).await;
    assert_eq!(health().await["lastFailedAt"], Value::Null);

    // Nor can it cover the future.
    rig.app.post(&dismiss, json!({"until": from_now(3600.0).to_string()})).await.expect(204);
    fail(1).await;
    until_says(&rig.api, "1 delivery has failed for good").await;
    let all = json!({"since": "2020-01-01T00:00:00Z"});
    rig.app.post(&format!("{endpoint}/recover"), all).await.expect(202);
    rig.app.until(&format!("{endpoint}/stats"), |it| it["fail"] == 0 && it["pending"] == 0).await;
    until_kinds(&rig.api, &[]).await;
}

async fn endpoints_with_one_cause_are_a_group_whose_pages_skip_none(kind: Kind) {
    let rig = Rig::new(kind).await;
    rig.receiver.switch_to(|_| Respond::Status(500));
    let other = Receiver::answering(502).await;
    let stops = json!({"breaker": {"consecutiveFailures": 1, "pauseSeconds": 600}});
    let mut ids = Vec::new();
    for _ in 0..53 {
        ids.push(rig.app.endpoint(&rig.receiver.url, stops.clone()).await);
    }
    rig.app.endpoint(&other.url, stops).await;
    rig.app.endpoint(&other.url, json!({"retry": {"schedule": [600]}})).await;
    rig.app.publish(json!({})).await;

    let root = root(&rig.api);
    let summary = |list: &Value| {
        let groups = list["data"].as_array().unwrap().iter();
        Value::from_iter(groups.map(|it| json!([it["kind"], it["cause"], it["total"]])))
    };
    let expected = json!([
        ["endpoint_failing", "HTTP 500", 53],
        ["endpoint_failing", "HTTP 502", 1],
        ["endpoint_retrying", "HTTP 502", 1]
    ]);
    let list = root.until("/attention", |list| summary(list) == expected).await;
    assert_eq!(list["data"][0]["items"].as_array().unwrap().len(), 3);
    assert_says(&text(&list["data"][0]["items"][0]["detail"]), "1 delivery waits");
    assert_eq!(root.follow("/attention?limit=1", "").await.0.len(), 3);
    assert_all_agree(&rig.api).await;
    assert_says(&surehook(&rig.api, "doctor").await.out, "These are 3 of 53");

    // Items that end while someone reads do not move the others between pages.
    let group = "/attention/item?kind=endpoint_failing&cause=HTTP%20500";
    let page = root.get(group).await.expect(200);
    assert_has(&page, json!({"done": false}));
    for id in &ids[48..50] {
        rig.app.send("DELETE", &format!("/endpoint/{id}"), Value::Null).await.expect(204);
    }
    let endpoints =
        |items: Vec<Value>| Vec::from_iter(items.iter().map(|it| text(&it["endpoint"]["id"])));
    let next = root.get(&format!("{group}&iterator={}", text(&page["iterator"]))).await.expect(200);
    assert_eq!(endpoints(next["data"].as_array().unwrap().clone()), ids[50..]);
    let back = format!("{group}&limit=2&iterator={}", text(&next["prevIterator"]));
    assert_eq!(endpoints(root.list(&back).await), ids[46..48]);

    refused(&root.get("/attention?iterator=e30").await, "query.iterator");
    refused(&root.get("/attention?kind=broken").await, "query.kind");
    rig.portal(json!({})).await.api.get("/attention").await.expect(403);
    rig.app.send("DELETE", "", Value::Null).await.expect(204);
    until_kinds(&rig.api, &[]).await;
}

async fn a_disabled_endpoint_is_listed_with_what_it_has_missed(kind: Kind) {
    let rig = Rig::new(kind).await;
    let by_hand = rig.endpoint(json!({"disabled": true, "eventTypes": ["wanted"]})).await;
    assert_eq!(root(&rig.api).list("/attention").await, [] as [Value; 0]);
    let types = ["wanted", "other", "wanted"];
    rig.app.publish_all(types.map(|name| json!({"eventType": name}))).await;
    let item = until_says(&rig.api, "it is disabled: 2 messages were missed").await;
    assert_has(&item, json!({"kind": "endpoint_disabled", "severity": "info"}));
    rig.app.publish_all(vec![json!({"eventType": "wanted"}); 1_000]).await;
    until_says(&rig.api, "at least 1000 messages were missed").await;
    let on_its_page = rig.app.get(&format!("{by_hand}/undelivered")).await.expect(200);
    assert_eq!(on_its_page["missed"], json!({"count": 1_000, "exact": false}));
    rig.app.send("DELETE", &by_hand, Value::Null).await.expect(204);

    rig.receiver.switch_to(|_| Respond::Status(410));
    let gone = rig.endpoint(json!({})).await;
    rig.app.publish(json!({})).await;
    until_kinds(&rig.api, &["endpoint_gone"]).await;
    rig.app.publish(json!({})).await;
    until_says(&rig.api, "1 message was missed").await;
    assert_all_agree(&rig.api).await;
    rig.receiver.heal();
    rig.app.post(&format!("{gone}/resume"), json!({})).await.expect(204);
    rig.app.until(&format!("{gone}/stats"), |it| it["success"] == 2).await;
    until_kinds(&rig.api, &[]).await;
}

async fn a_blocked_key_is_listed_until_its_message_is_resent(kind: Kind) {
    let rig = Rig::new(kind).await;
    rig.receiver.switch_to(|_| Respond::Status(500));
    let endpoint = rig.endpoint(json!({"ordering": "fifo", "retry": {"maxAttempts": 1}})).await;
    let ids = rig.app.publish_all(vec![json!({"key": "k"}); 3]).await;
    until_says(&rig.api, "2 deliveries wait, 1 delivery has failed for good, 1 key is blocked")
        .await;
    assert_eq!(column(&root(&rig.api).list("/attention/item").await, "kind"), ["keys_blocked"]);

    rig.receiver.heal();
    rig.app.post(&format!("/msg/{}{endpoint}/resend", ids[0]), json!({})).await.expect(202);
    rig.app.ended(&ids[2]).await;
    until_kinds(&rig.api, &[]).await;
}
