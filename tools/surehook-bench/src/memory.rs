//! Memory when idle, and its peak with a deep backlog and with very many endpoints.

use std::time::Instant;

use serde_json::json;
use tokio::task::JoinSet;

use crate::load;
use crate::receiver::Receiver;
use crate::subject::{Setup, Subject, add_application};

const BACKLOG: usize = 1_000_000;
const APPLICATIONS: usize = 1_000;
const ENDPOINTS_EACH: usize = 100;

pub async fn run(setups: &[Setup]) {
    println!("\n| setup | idle | a backlog of a million | sending it | 100,000 endpoints |");
    println!("|---|--:|--:|--:|--:|");
    for &setup in setups {
        let (idle, backlog, seconds) = deep_backlog(setup).await;
        let (name, endpoints) = (setup.name(), many_endpoints(setup).await);
        println!(
            "| {name} | {idle:.0} MiB | {backlog:.0} MiB | {seconds:.0} s | {endpoints:.0} MiB |"
        );
    }
}

/// Queues it for a paused endpoint, and then sends it all.
async fn deep_backlog(setup: Setup) -> (f64, f64, f64) {
    let receiver = Receiver::verifying();
    let subject = Subject::start(setup, receiver.address).await;
    let (api, idle) = (subject.api(), subject.nodes[0].memory());
    api.post("/app/app0/endpoint/ep0/pause", json!({})).await.expect(204);
    load::fill(api, "app0", BACKLOG).await;

    let start = Instant::now();
    api.post("/app/app0/endpoint/ep0/resume", json!({})).await.expect(204);
    receiver.expect(BACKLOG).await;
    (idle, subject.peak_memory(), start.elapsed().as_secs_f64())
}

/// Each gets one delivery, so that any memory which a lane leaves behind shows.
async fn many_endpoints(setup: Setup) -> f64 {
    let receiver = Receiver::verifying();
    let subject = Subject::start(setup, receiver.address).await;
    let mut creators = JoinSet::new();
    for first in 0..4 {
        let (api, address) = (subject.api().clone(), receiver.address);
        creators.spawn(async move {
            for uid in (first..APPLICATIONS).step_by(4).map(|number| format!("many{number}")) {
                add_application(&api, &uid, address, ENDPOINTS_EACH).await;
                load::fill(&api, &uid, 1).await;
            }
        });
    }
    creators.join_all().await;
    receiver.expect_requests(APPLICATIONS * ENDPOINTS_EACH).await;
    subject.peak_memory()
}
