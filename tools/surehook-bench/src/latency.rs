//! From publish to arrival, at 100 messages a second to one endpoint.

use std::path::Path;

use crate::load::{self, Load};
use crate::subject::{Setup, this_build};
use crate::throughput::Trial;
use crate::{Pace, percentile};

pub async fn run(setups: &[Setup], pace: Pace) {
    let setups = [&[Setup::Relay], setups].concat();
    let mut results = vec![Vec::new(); setups.len()];
    for _ in 0..pace.rounds {
        for (&setup, results) in setups.iter().zip(&mut results) {
            results.push(measure(&this_build(), setup, pace.seconds as usize).await);
        }
    }
    println!("\n| setup | median | p99 | times the relay's p99 |\n|---|--:|--:|--:|");
    for (setup, rounds) in setups.iter().zip(&results) {
        let figures = rounds.iter().zip(&results[0]);
        let figures: Vec<_> = figures.map(|(own, relay)| [own.0, own.1, own.1 / relay.1]).collect();
        let [median, p99, ratio] = [0, 1, 2]
            .map(|at| percentile(&figures.iter().map(|it| it[at]).collect::<Vec<_>>(), 0.5));
        println!("| {} | {median:.2} ms | {p99:.2} ms | {ratio:.1} |", setup.name());
    }
}

/// The median and the p99.
pub async fn measure(build: &Path, setup: Setup, seconds: usize) -> (f64, f64) {
    // After a trial's warm-up the database's log has its full size, as that of a running server has.
    let mut trial = Trial::cold(build, setup, Load::Single).await;
    trial.warm_up().await;
    let Trial { subject, receiver, mut sent } = trial;
    let nodes = subject.addresses();
    sent += load::trickle(nodes[0], 1, 1).await;
    receiver.expect(sent).await;

    // The lane stays with one node, so the slowest is one that accepts for another's lane.
    let mut slowest = (0.0, 0.0);
    for &node in &nodes {
        sent += load::trickle(node, 1, seconds.div_ceil(nodes.len())).await;
        let latencies = receiver.expect(sent).await;
        let figures = (percentile(&latencies, 0.5), percentile(&latencies, 0.99));
        slowest = if figures > slowest { figures } else { slowest };
    }
    slowest
}
