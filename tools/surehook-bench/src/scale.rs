//! Throughput with ten times the history, the endpoints or the backlog.

use serde_json::json;
use tokio::task::JoinSet;

use crate::load::{self, Load};
use crate::subject::{APPLICATIONS, Setup, add_application};
use crate::throughput::Trial;
use crate::{Pace, percentile};

#[derive(Clone, Copy)]
enum Weight {
    History,
    Endpoints,
    Backlog,
}

const WEIGHTS: [(Weight, &str, usize); 3] = [
    (Weight::History, "delivered messages", 100_000),
    (Weight::Endpoints, "idle endpoints", 10_000),
    (Weight::Backlog, "deliveries for a paused endpoint", 100_000),
];

pub async fn run(setups: &[Setup], pace: Pace) {
    println!("\n| setup | beside | deliveries a second | with ten times as many | share |");
    println!("|---|---|--:|--:|--:|");
    for &setup in setups {
        for (weight, name, count) in WEIGHTS {
            let mut trials =
                [laden(setup, weight, 10 * count).await, laden(setup, weight, count).await];
            let (mut heavy, mut light, mut shares) = (Vec::new(), Vec::new(), Vec::new());
            for _ in 0..pace.rounds {
                // Short, since each round adds to the history.
                let length = pace.length() / 4;
                let rates = [trials[0].rate(length).await, trials[1].rate(length).await];
                heavy.push(rates[0]);
                light.push(rates[1]);
                shares.push(100.0 * rates[0] / rates[1]);
            }
            let [heavy, light, share] = [heavy, light, shares].map(|all| percentile(&all, 0.5));
            println!(
                "| {} | {count} {name} | {light:.0} | {heavy:.0} | {share:.0}% |",
                setup.name()
            );
        }
    }
}

async fn laden(setup: Setup, weight: Weight, count: usize) -> Trial {
    let mut trial = Trial::start(setup, Load::Single).await;
    let (api, receiver) = (trial.subject.api().clone(), trial.receiver.address);
    match weight {
        // By single publishes, so that each leaves its idempotency key too.
        Weight::History => {
            while trial.sent < count {
                trial.rate(std::time::Duration::from_secs(1)).await;
            }
        }
        Weight::Endpoints => {
            let create = |number| {
                let (api, uid) = (api.clone(), format!("idle{number}"));
                async move { add_application(&api, &uid, receiver, count / APPLICATIONS).await }
            };
            (0..APPLICATIONS).map(create).collect::<JoinSet<_>>().join_all().await;
        }
        Weight::Backlog => {
            add_application(&api, "paused", receiver, 1).await;
            api.post("/app/paused/endpoint/ep0/pause", json!({})).await.expect(204);
            load::fill(&api, "paused", count).await;
        }
    }
    trial
}
