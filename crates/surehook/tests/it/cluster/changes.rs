//! A change made through one node reaches the others.

use std::time::{Duration, Instant};

use serde_json::json;
use surehook_testkit::eventually;
use surehook_types::signing::{Secret, Signed};
use surehook_types::time::Timestamp;

use super::nodes::*;
use crate::support::{Received, Receiver};

/// A lane reads its endpoint at least this often, even if the wake-up is lost.
const LANE_BOUND: Duration = Duration::from_secs(5);
const TOKEN_BOUND: Duration = Duration::from_secs(1);

#[tokio::test]
async fn a_new_endpoint_gets_every_later_message_whichever_node_takes_it() {
    let mut cluster = Cluster::new(Route::PgBouncer).await;
    let (nodes, receiver) = (cluster.three_nodes().await, Receiver::answering(200).await);
    publish_through_all(&nodes, 1).await;

    let mut expected = Vec::new();
    for number in 0..6 {
        nodes[number % 3].app.endpoint(&format!("{}/{number}", receiver.url), json!({})).await;
        for id in publish_through_all(&nodes, 1).await {
            expected.extend((0..=number).map(|number| (format!("/{number}"), id.clone())));
        }
    }

    cluster.drained().await;
    let expected = expected.iter().map(|(target, id)| (target.as_str(), id.as_str())).collect();
    assert_eq!(distinct(&receiver.received()), expected);
}

#[tokio::test]
async fn the_holder_of_a_lane_takes_up_a_new_url_a_new_secret_and_a_deletion() {
    let mut cluster = Cluster::new(Route::PgBouncer).await;
    let (holder, receiver) = (cluster.node().await, Receiver::answering(200).await);
    let id = holder.app.endpoint(&receiver.url, json!({"throttleRate": 10})).await;
    backlog(&holder.app, 1_000).await;
    receiver.wait_for(1).await;
    let (other, path) = (cluster.node().await, format!("/endpoint/{id}"));
    let takes_effect = async |is_new: &dyn Fn(&Received) -> bool| {
        let changed = Instant::now();
        let log = receiver.wait_until(|log| log.iter().filter(|it| is_new(it)).count() >= 3).await;
        assert!(log.iter().all(|request| is_new(request) || request.at < changed + LANE_BOUND));
    };

    let moved = json!({"url": format!("{}/moved", receiver.url)});
    other.app.send("PATCH", &path, moved).await.expect(200);
    takes_effect(&|request| request.target == "/moved").await;

    let key = "whsec_BwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcH";
    other.app.post(&format!("{path}/secret/rotate"), json!({"key": key})).await.expect(204);
    takes_effect(&|request| is_signed_with(key, request)).await;

    assert_eq!(cluster.count(&lanes_of(&holder)).await, 1);
    other.app.send("DELETE", &path, json!({})).await.expect(204);
    cluster.heartbeats().await;
    let sent = receiver.received().len();
    cluster.heartbeats().await;
    assert_eq!(receiver.received().len(), sent);
}

fn is_signed_with(key: &str, request: &Received) -> bool {
    let timestamp = request.header("webhook-timestamp");
    let signed = Signed { message_id: &request.id, timestamp, body: &request.body };
    let now = Timestamp::from(std::time::SystemTime::now());
    key.parse::<Secret>().unwrap().verify(&signed, request.header("webhook-signature"), now).is_ok()
}

#[tokio::test]
async fn a_token_works_on_every_node_until_a_second_after_it_is_revoked() {
    let mut cluster = Cluster::new(Route::Direct).await;
    let nodes = cluster.three_nodes().await;
    let token = nodes[0].api.post("/token", json!({"name": "Test"})).await.expect(201);
    let bearer = format!("Bearer {}", token["token"].as_str().unwrap());
    let clients = nodes.each_ref().map(|node| node.api.with("authorization", &bearer));
    for client in &clients {
        client.get("/app").await.expect(200);
    }

    nodes[0].api.delete(&format!("/token/{}", token["id"].as_str().unwrap())).await.expect(204);

    let revoked = Instant::now();
    for client in &clients {
        eventually("the token to be refused", async || {
            let (since, status) = (revoked.elapsed(), client.get("/app").await.status);
            assert!(status == 401 || since < TOKEN_BOUND, "{status} after {since:?}");
            (status == 401).then_some(())
        })
        .await;
    }
}
