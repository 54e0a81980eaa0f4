//! Nodes that die, restart, freeze, are cut off, or have the wrong time.

use std::time::{Duration, Instant, SystemTime};

use serde_json::json;

use super::nodes::*;
use super::proxy::{Fault, Proxy};
use crate::support::{Receiver, Respond};

const TAKEOVER: Duration = Duration::from_secs(15);

/// Lifts what has kept the backlog from draining.
async fn hurry(node: &Node, receiver: &Receiver) {
    receiver.heal();
    for endpoint in node.app.list("/endpoint").await {
        let path = format!("/endpoint/{}", endpoint["id"].as_str().unwrap());
        node.app.send("PATCH", &path, json!({"maxConcurrency": 32})).await.expect(200);
    }
}

#[tokio::test]
async fn a_killed_nodes_lanes_move_within_15_seconds_and_nothing_is_lost() {
    let mut cluster = Cluster::new(Route::Direct).await;
    let (mut nodes, receiver) = (cluster.three_nodes().await, Receiver::answering(200).await);
    receiver.switch_to(|_| Respond::After(Duration::from_millis(500), 200));
    endpoints(&nodes[0].app, &receiver, 6, json!({"maxConcurrency": 1})).await;
    let ids = backlog(&nodes[0].app, 100).await;
    let shares = "(SELECT FROM lanes GROUP BY node_id HAVING count(node_id) = 2) even_shares";
    cluster.until(shares, |nodes| nodes == 3).await;

    nodes[0].process.signal("KILL");

    let killed = Instant::now();
    let elsewhere = format!("lanes WHERE node_id <> '{}'", nodes[0].id);
    cluster.until(&elsewhere, |lanes| lanes == 6).await;
    println!("moved after {:?}", killed.elapsed());
    assert!(killed.elapsed() < TAKEOVER);
    hurry(&nodes[1], &receiver).await;
    cluster.drained().await;
    assert_all_arrived(&receiver, 6, &ids);
}

#[tokio::test]
async fn a_rolling_restart_with_a_backlog_sends_no_duplicate() {
    let mut cluster = Cluster::new(Route::PgBouncer).await;
    let mut nodes = cluster.three_nodes().await;
    let receiver = Receiver::start(|_| Respond::After(Duration::from_secs(1), 200)).await;
    endpoints(&nodes[0].app, &receiver, 6, json!({"maxConcurrency": 2})).await;
    let mut ids = backlog(&nodes[0].app, 150).await;

    for node in &mut nodes {
        cluster.until(&lanes_of(node), |lanes| lanes > 0).await;
        receiver.wait_for(receiver.received().len() + 12).await;
        node.stop().await;
        assert_eq!(cluster.count(&lanes_of(node)).await, 0, "it gives its lanes back");
        *node = cluster.node().await;
        ids.push(node.app.publish(json!({})).await);
    }

    assert!(cluster.count("pending").await > 0, "the backlog must outlast the restarts");
    hurry(&nodes[0], &receiver).await;
    cluster.drained().await;
    assert_all_arrived(&receiver, 6, &ids);
    assert_no_duplicate(&receiver);
}

#[tokio::test]
async fn a_node_frozen_past_its_lease_overwrites_nothing_when_it_thaws() {
    let mut cluster = Cluster::new(Route::Direct).await;
    let (mut frozen, receiver) = (cluster.node().await, Receiver::start(|_| Respond::Hold).await);
    let settings = json!({"timeoutSeconds": 60, "maxConcurrency": 1});
    let endpoint = frozen.app.endpoint(&receiver.url, settings).await;
    let ids = backlog(&frozen.app, 5).await;
    let late = receiver.wait_for(1).await.remove(0).id;
    let other = cluster.node().await;

    frozen.process.signal("STOP");
    // The frozen node's answer, which it reads when it thaws, would disable the endpoint.
    let gone = late.clone();
    receiver.switch_to(move |it| {
        Respond::Status(if (&it.id, it.attempt) == (&gone, 1) { 410 } else { 200 })
    });
    cluster.drained().await;
    frozen.process.signal("CONT");

    frozen.process.logged("joining again").await;
    cluster.until("nodes", |nodes| nodes == 2).await;
    assert_eq!(frozen.app.ended(&frozen.app.publish(json!({})).await).await["reason"], "delivered");
    frozen.stop().await;
    let attempts = other.app.attempts(&late, 1).await;
    assert_eq!(attempts.iter().map(|it| &it["responseStatusCode"]).collect::<Vec<_>>(), [200]);
    assert_eq!(
        other.app.get(&format!("/endpoint/{endpoint}")).await.expect(200)["disabled"],
        false
    );
    assert_eq!(receiver.received().len(), ids.len() + 2, "it sends nothing that it had in memory");
}

#[tokio::test]
async fn a_node_frozen_inside_a_transaction_does_not_block_its_takeover() {
    freeze_while_recording(Fault::SilentBeforeCommit).await;
}

#[tokio::test]
async fn a_node_frozen_halfway_through_a_statement_does_not_block_its_takeover() {
    freeze_while_recording(Fault::SilentMidStatement).await;
}

async fn freeze_while_recording(fault: Fault) {
    let mut cluster = Cluster::new(Route::Direct).await;
    let (proxy, receiver) =
        (Proxy::start(&cluster.database).await, Receiver::start(|_| Respond::Hold).await);
    let mut frozen = cluster.start(&mut serve(&proxy.url)).await;
    frozen.app.endpoint(&format!("{}/marked", receiver.url), json!({"timeoutSeconds": 60})).await;
    let id = frozen.app.publish(json!({})).await;
    receiver.wait_for(1).await;
    let other = cluster.node().await;

    proxy.arm("/marked", fault);
    receiver.switch_to(|it| Respond::Status(if it.attempt == 1 { 500 } else { 200 }));
    proxy.sprung().await;
    frozen.process.signal("STOP");

    let since = Instant::now();
    cluster.until(&lanes_of(&frozen), |lanes| lanes == 0).await;
    println!("moved after {:?}", since.elapsed());
    assert!(since.elapsed() < TAKEOVER);
    assert_eq!(other.app.ended(&id).await["reason"], "delivered");
    frozen.process.signal("CONT");
    frozen.process.logged("joining again").await;
    frozen.stop().await;
    let attempts = other.app.attempts(&id, 1).await;
    assert_eq!(attempts.iter().map(|it| &it["responseStatusCode"]).collect::<Vec<_>>(), [200]);
}

#[tokio::test]
async fn a_node_cut_off_from_the_database_stops_sending_before_its_lease_ends() {
    let mut cluster = Cluster::new(Route::Direct).await;
    let (proxy, receiver) = (Proxy::start(&cluster.database).await, Receiver::answering(200).await);
    let node = cluster.start(&mut serve(&proxy.url)).await;
    endpoints(&node.app, &receiver, 1, json!({"throttleRate": 2})).await;
    // The lane is held by then, so it has these in memory and can send them with no database.
    node.app.ended(&node.app.publish(json!({})).await).await;
    backlog(&node.app, 60).await;
    receiver.wait_for(3).await;

    proxy.set_silent(true);

    let before = receiver.received().len();
    cluster.until(&format!("nodes WHERE expires_at < {NOW}"), |nodes| nodes == 1).await;
    let by_the_end = receiver.received().len();
    cluster.until(&format!("nodes WHERE expires_at + 1500000 < {NOW}"), |nodes| nodes == 1).await;
    assert_eq!(receiver.received().len(), by_the_end);
    assert!(before < by_the_end && by_the_end < 61, "it was sending, and had more to send");

    proxy.set_silent(false);
    receiver.wait_for(by_the_end + 2).await;
    assert_no_duplicate(&receiver);
}

#[tokio::test]
async fn a_clock_ten_minutes_ahead_affects_no_wait_or_lease() {
    run_with_clock_off_by(600).await;
}

#[tokio::test]
async fn a_clock_ten_minutes_behind_affects_no_wait_or_lease() {
    run_with_clock_off_by(-600).await;
}

async fn run_with_clock_off_by(seconds: i64) {
    let mut cluster = Cluster::new(Route::Direct).await;
    let (mut right, receiver) = (cluster.node().await, Receiver::start(|_| Respond::Hold).await);
    let settings = json!({"timeoutSeconds": 60, "retry": {"schedule": [2]}});
    endpoints(&right.app, &receiver, 1, settings).await;
    right.app.publish(json!({})).await;
    receiver.wait_for(1).await;

    let wrong = cluster.start(&mut serve_with_clock_off_by(&cluster.url, seconds)).await;

    wrong.process.logged("clock differs from the database's").await;
    cluster.heartbeats().await;
    assert_eq!(cluster.sql("SELECT id FROM nodes ORDER BY id").await, [&*right.id, &wrong.id]);
    assert_eq!(cluster.count(&lanes_of(&right)).await, 1);
    assert!(!right.process.output().contains("clock differs"));
    receiver.heal();
    right.stop().await;

    receiver.switch_to(|it| Respond::Status(if it.attempt == 1 { 500 } else { 200 }));
    wrong.app.publish(json!({})).await;
    let [_, failed, retry] = receiver.wait_for(3).await.try_into().unwrap();
    assert!(retry.at - failed.at > Duration::from_millis(1_700));
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64;
    let signed_at: i64 = retry.header("webhook-timestamp").parse().unwrap();
    assert!((signed_at - now - seconds).abs() < 60, "its clock really is off");
}
