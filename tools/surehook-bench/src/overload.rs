//! Far more is offered than can be taken: what publishers are told, and what memory does.

use std::time::{Duration, Instant};

use http::StatusCode;
use http::header::RETRY_AFTER;
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::load::{self, Load};
use crate::receiver::Receiver;
use crate::subject::{APPLICATIONS, Setup, Subject, this_build};

/// Each sends batches of 100, and does not heed `Retry-After`.
const CONNECTIONS: usize = 3_000;
const HALF: Duration = Duration::from_secs(10);

pub async fn run(setups: &[Setup]) {
    println!("\n| setup | 202 | 503 with `Retry-After` | peak memory after 10 s | after 20 s |");
    println!("|---|--:|--:|--:|--:|");
    for &setup in setups {
        let receiver = Receiver::verifying();
        let subject =
            Subject::for_load(&this_build(), setup, receiver.address, Load::Batches).await;
        let (end, mut publishers) = (Instant::now() + 2 * HALF, JoinSet::new());
        for number in 0..CONNECTIONS {
            let path = subject.paths[number % APPLICATIONS].clone();
            publishers.spawn(press(load::connect(subject.api().address).await, path, end));
        }
        sleep(end - HALF - Instant::now()).await;
        let early = subject.peak_memory();
        let counts = publishers.join_all().await;
        let [taken, refused] = [0, 1].map(|at| counts.iter().map(|it| it[at]).sum::<usize>());
        let (name, late) = (setup.name(), subject.peak_memory());
        println!("| {name} | {taken} | {refused} | {early:.0} MiB | {late:.0} MiB |");
        receiver.expect_copies(taken * Load::Batches.messages(), 1).await;
    }
}

/// Counts the requests that were taken, and those that were refused.
async fn press(mut sender: load::Sender, path: String, end: Instant) -> [usize; 2] {
    let mut counts = [0, 0];
    while Instant::now() < end {
        let answer = load::exchange(&mut sender, Load::Batches.request(&path)).await;
        match (answer.status, answer.headers.contains_key(RETRY_AFTER)) {
            (StatusCode::ACCEPTED, _) => counts[0] += 1,
            (StatusCode::SERVICE_UNAVAILABLE, true) => counts[1] += 1,
            other => panic!("a publish got {other:?}"),
        }
    }
    counts
}
