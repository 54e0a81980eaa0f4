//! Healthy endpoints' p99 from publish to arrival, alone and beside endpoints that hang.

use crate::receiver::Receiver;
use crate::subject::{APPLICATIONS, Setup, Subject, add_application};
use crate::{load, percentile};

/// Longer than the default timeout, so that it takes in the moment when all the requests fail.
const SECONDS: usize = 20;

/// Hanging endpoints, and the deliveries queued for each.
const NEIGHBOURS: [(usize, usize); 3] = [(0, 0), (1, 100_000), (1_000, 100)];

pub async fn run(setups: &[Setup]) {
    println!("\n| setup | alone | beside one with 100,000 queued | beside 1,000 | peak memory |");
    println!("|---|--:|--:|--:|--:|");
    for &setup in setups {
        let (mut row, mut memory) = (format!("| {} |", setup.name()), 0.0);
        for (endpoints, queued) in NEIGHBOURS {
            let (healthy, hanging) = (Receiver::verifying(), Receiver::hanging());
            let subject = Subject::start(setup, healthy.address).await;
            add_application(subject.api(), "hanging", hanging.address, endpoints).await;
            load::fill(subject.api(), "hanging", queued).await;
            hanging.expect_requests(endpoints).await;

            let node = subject.api().address;
            let warm_up = load::trickle(node, APPLICATIONS, 1).await;
            healthy.expect(warm_up).await;
            let sent = warm_up + load::trickle(node, APPLICATIONS, SECONDS).await;
            row += &format!(" {:.1} ms |", percentile(&healthy.expect(sent).await, 0.99));
            memory = subject.peak_memory().max(memory);
        }
        println!("{row} {memory:.0} MiB |");
    }
}
