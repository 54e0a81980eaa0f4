//! This build beside another, in turns: speed, disk and latency.

use std::path::Path;
use std::process::Command;

use crate::load::Load;
use crate::subject::{Setup, this_build};
use crate::throughput::Trial;
use crate::{Pace, latency, percentile, ratio};

const LOADS: [Load; 3] = [Load::Single, Load::FanOut, Load::Github];

/// What one round found of one build: each figure's name and its value.
type Figures = Vec<(String, f64)>;

pub async fn run(setups: &[Setup], pace: Pace, other: &Path) {
    let builds = [&this_build(), other];
    let mut lines = Vec::new();
    for &setup in setups {
        let mut rounds: Vec<[Figures; 2]> = Vec::new();
        for round in 1..=pace.rounds {
            let mut figures = [Figures::new(), Figures::new()];
            // Whichever goes first may find the machine in another state.
            let order = if round % 2 == 0 { [0, 1] } else { [1, 0] };
            for load in LOADS {
                for at in order {
                    figures[at].extend(under_load(builds[at], setup, load, pace).await);
                }
            }
            for at in order {
                let (_, p99) = latency::measure(builds[at], setup, pace.seconds as usize).await;
                figures[at].push(("p99 at 100 a second, in µs".into(), p99 * 1_000.0));
            }
            eprintln!("round {round}, {}: {figures:.0?}", setup.name());
            rounds.push(figures);
        }
        for (row, (name, _)) in rounds[0][0].iter().enumerate() {
            let [own, other] =
                [0, 1].map(|at| Vec::from_iter(rounds.iter().map(|it| it[at][row].1)));
            let medians = format!("{:.0} | {:.0}", percentile(&own, 0.5), percentile(&other, 0.5));
            lines.push(format!(
                "| {name} | {} | {medians} | {} |",
                setup.name(),
                ratio(&own, &other)
            ));
        }
    }
    println!("\n| figure | setup | this build | the other | times the other |");
    println!("|---|---|--:|--:|--:|\n{}", lines.join("\n"));
}

async fn under_load(build: &Path, setup: Setup, load: Load, pace: Pace) -> Figures {
    let mut trial = Trial::cold(build, setup, load).await;
    let (written_before, kept_before) = (bytes_written(), trial.subject.size().await);
    trial.warm_up().await;
    let rate = trial.rate(pace.length()).await;
    let kept = (trial.subject.size_at_rest().await - kept_before) / trial.sent as f64;
    let written = (bytes_written() - written_before) / trial.sent as f64;
    [("deliveries a second", rate), ("bytes kept", kept), ("bytes written", written)]
        .map(|(name, value)| (format!("{}: {name}", load.name()), value))
        .into()
}

/// What the whole machine has written to its disks, once nothing waits to be written.
fn bytes_written() -> f64 {
    assert!(Command::new("sync").status().unwrap().success());
    let counts = std::fs::read_to_string("/proc/vmstat").unwrap();
    let kibibytes = counts.lines().find_map(|line| line.strip_prefix("pgpgout "));
    kibibytes.unwrap().parse::<f64>().unwrap() * 1_024.0
}
