//! What one message of 1 KiB to one endpoint costs in processor time and in disk, from Linux's `/proc`.

use std::fs::read_to_string;

use crate::Pace;
use crate::load::Load;
use crate::subject::{Setup, Subject};
use crate::throughput::Trial;

/// `/proc` counts in hundredths of a second.
const TICK_MICROS: f64 = 10_000.0;

pub async fn run(setups: &[Setup], pace: Pace) {
    println!(
        "\n| setup | server | load and receiver | database and kernel threads | idle | disk |"
    );
    println!("|---|--:|--:|--:|--:|--:|");
    for &setup in [&[Setup::Relay], setups].concat().iter() {
        let mut trial = Trial::start(setup, Load::Single).await;
        let (before, sent) = (ticks(&trial.subject), trial.sent);
        trial.rate(pace.length()).await;
        let (after, messages) = (ticks(&trial.subject), (trial.sent - sent) as f64);
        let [server, own, busy, idle] =
            [0, 1, 2, 3].map(|at| (after[at] - before[at]) * TICK_MICROS / messages);
        let disk = match setup {
            Setup::Relay => 0.0,
            _ => trial.subject.size_at_rest().await / trial.sent as f64,
        };
        let (name, rest) = (setup.name(), (busy - server - own).max(0.0));
        println!(
            "| {name} | {server:.0} µs | {own:.0} µs | {rest:.0} µs | {idle:.0} µs | {disk:.0} bytes |"
        );
    }
}

/// Of the nodes, of this process, of the whole machine at work, and of it at rest.
fn ticks(subject: &Subject) -> [f64; 4] {
    let fields = |path: String| -> Vec<f64> {
        let text = read_to_string(path).unwrap();
        text.split_whitespace().map(|field| field.parse().unwrap_or(0.0)).collect()
    };
    let process = |id: u32| fields(format!("/proc/{id}/stat"))[13..15].iter().sum::<f64>();
    let [_, user, nice, system, idle, waiting, irq, softirq, ..] = fields("/proc/stat".into())[..]
    else {
        panic!("/proc/stat is too short")
    };
    let nodes = subject.nodes.iter().map(|node| process(node.process.id())).sum();
    [nodes, process(std::process::id()), user + nice + system + irq + softirq, idle + waiting]
}
