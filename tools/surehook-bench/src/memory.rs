//! Memory when idle, and its peak with very many endpoints.

use tokio::task::JoinSet;

use crate::load;
use crate::receiver::Receiver;
use crate::subject::{Setup, Subject, add_application};

const APPLICATIONS: usize = 1_000;
const ENDPOINTS_EACH: usize = 100;

pub async fn run(setups: &[Setup]) {
    println!("\n| setup | idle | 100,000 endpoints |\n|---|--:|--:|");
    for &setup in setups {
        let idle = Subject::empty(setup, &[]).await.nodes[0].memory();
        let (name, endpoints) = (setup.name(), many_endpoints(setup).await);
        println!("| {name} | {idle:.0} MiB | {endpoints:.0} MiB |");
    }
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
