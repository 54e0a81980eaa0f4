//! Endpoints that hang cost a healthy one nothing.

use std::process::Command;
use std::time::Duration;

use serde_json::json;
use surehook_testkit::{Server, WAIT_LIMIT};

use crate::support::{App, Kind, Receiver, Respond, Storage};

on_both_stores!(
    more_hanging_endpoints_than_descriptors_starve_nobody,
    a_large_payload_is_in_memory_once_and_holds_up_no_other_application,
    slow_endpoints_fill_the_slots_and_a_newcomer_still_gets_one,
);

const DESCRIPTORS: usize = 160;

/// The same command, in a process that cannot raise its limit on open files.
fn with_few_descriptors(command: &Command) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!(r#"ulimit -n {DESCRIPTORS} && exec "$0" "$@""#)]);
    shell.arg(command.get_program()).args(command.get_args());
    shell.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell
}

async fn more_hanging_endpoints_than_descriptors_starve_nobody(kind: Kind) {
    let storage = Storage::new(kind).await;
    let server = Server::start(&mut with_few_descriptors(&storage.command())).await;
    let (hanging, healthy) =
        (Receiver::start(|_| Respond::Hold).await, Receiver::answering(200).await);
    let (bad, good) = (App::create(&server.api).await, App::create(&server.api).await);
    for _ in 0..DESCRIPTORS + 10 {
        bad.endpoint(&hanging.url, json!({"timeoutSeconds": 300})).await;
    }
    let endpoint = good.endpoint(&healthy.url, json!({})).await;
    for _ in 0..3 {
        good.ended(&good.publish(json!({})).await).await;
    }

    bad.publish_all(vec![json!({}); 3]).await;
    hanging.wait_for(DESCRIPTORS / 8).await;
    // One late answer must not put the healthy one in line behind them.
    healthy.switch_to(|_| Respond::After(Duration::from_millis(1_100), 200));
    good.ended(&good.publish(json!({})).await).await;
    healthy.heal();
    good.publish_all(vec![json!({}); 100]).await;

    good.until(&format!("/endpoint/{endpoint}/stats"), |stats| stats["success"] == 104).await;
    let attempts = good.get(&format!("/endpoint/{endpoint}/attempt-stats")).await.expect(200);
    assert_eq!(attempts["fail"], 0);
    assert!(hanging.received().len() <= DESCRIPTORS / 4);

    // None of the hanging ones was forgotten either.
    hanging.heal();
    let requests = hanging.wait_for(3 * (DESCRIPTORS + 10)).await;
    assert_eq!(requests.len(), 3 * (DESCRIPTORS + 10));
    assert!(!server.process.output().contains("Too many open files"));
}

async fn a_large_payload_is_in_memory_once_and_holds_up_no_other_application(kind: Kind) {
    const ENDPOINTS: usize = 30;
    let storage = Storage::new(kind).await;
    let server = storage.serve(&["--max-publish-size", "9MiB"]).await;
    let (bad, good) = (App::create(&server.api).await, App::create(&server.api).await);
    // It takes connections and reads nothing, so every request keeps its body.
    let hanging = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", hanging.local_addr().unwrap());
    for format in ["raw", "cloudevents"].into_iter().cycle().take(ENDPOINTS) {
        bad.endpoint(&url, json!({"format": format, "timeoutSeconds": 300})).await;
    }
    let healthy = Receiver::answering(200).await;
    good.endpoint(&healthy.url, json!({})).await;
    let (before, large) = (server.peak_memory(), json!({"payload": {"text": "x".repeat(8 << 20)}}));

    bad.publish(large.clone()).await;

    let mut connections = Vec::new();
    while connections.len() < ENDPOINTS {
        connections
            .push(tokio::time::timeout(WAIT_LIMIT, hanging.accept()).await.unwrap().unwrap());
    }
    let growth = server.peak_memory() - before;
    assert!(growth < 110.0, "{ENDPOINTS} requests with one payload of 8 MiB took {growth} MiB");
    good.publish(json!({})).await;
    good.publish(large).await;
    assert!(healthy.wait_for(2).await.iter().any(|request| request.body.len() > 8 << 20));
}

async fn slow_endpoints_fill_the_slots_and_a_newcomer_still_gets_one(kind: Kind) {
    const SLOTS: usize = DESCRIPTORS / 4;
    let storage = Storage::new(kind).await;
    let server = Server::start(&mut with_few_descriptors(&storage.command())).await;
    let slow = Receiver::start(|_| Respond::After(Duration::from_millis(1_100), 200)).await;
    let (busy, other) = (App::create(&server.api).await, App::create(&server.api).await);
    let mut endpoints = Vec::new();
    for _ in 0..8 {
        let settings = json!({"timeoutSeconds": 300, "maxConcurrency": 4});
        endpoints.push(busy.endpoint(&slow.url, settings).await);
    }
    busy.publish(json!({})).await;
    for endpoint in endpoints {
        busy.until(&format!("/endpoint/{endpoint}/stats"), |stats| stats["success"] == 1).await;
    }

    slow.switch_to(|_| Respond::Hold);
    busy.publish_all(vec![json!({}); 10]).await;

    slow.wait_until(|log| log.iter().any(|request| request.open >= SLOTS * 3 / 4)).await;
    let healthy = Receiver::answering(200).await;
    other.endpoint(&healthy.url, json!({})).await;
    other.publish(json!({})).await;
    healthy.wait_for(1).await;
}
