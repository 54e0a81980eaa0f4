//! Surehook's benchmark. Everything runs on loopback, in processes that it starts.

mod backlog;
mod bridge;
mod builds;
mod collector;
mod cost;
mod features;
mod handlers;
mod isolation;
mod latency;
mod load;
mod mailbox;
mod memory;
mod neighbours;
mod oauth;
mod overload;
mod pages;
mod payload;
mod plot;
mod receiver;
mod relay;
mod scale;
mod subject;
mod throughput;
mod tls;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, ValueEnum};
use load::Load;
use neighbours::Input;
use relay::RelayFlags;
use subject::Setup;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Measures Surehook, and prints Markdown tables.
#[derive(Parser)]
struct Options {
    /// What to measure [default: everything]
    parts: Vec<Part>,

    /// Only on these setups
    #[arg(long, value_delimiter = ',')]
    on: Vec<Setup>,

    /// Only these loads, in the throughput part
    #[arg(long, value_delimiter = ',')]
    load: Vec<Load>,

    /// Only these inputs, in the neighbours part
    #[arg(long, value_delimiter = ',')]
    input: Vec<Input>,

    /// What the neighbours part multiplies each input's size by, in turn
    #[arg(long, value_delimiter = ',', default_value = "1")]
    size: Vec<usize>,

    /// Draw the throughput part into this SVG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,

    /// Another build of the server, which the parts builds and bridge measure in turns with this one,
    /// and whose database the backlog part upgrades
    #[arg(long, value_name = "PROGRAM")]
    against: Option<PathBuf>,

    #[command(flatten)]
    pace: Pace,

    /// Messages in the backlog, in the long history of the pages part, and in the long inbox of the
    /// mailbox part
    #[arg(long, default_value_t = 1_000_000)]
    messages: usize,

    #[command(flatten)]
    relay: RelayFlags,
}

#[derive(Args, Clone, Copy)]
struct Pace {
    /// How often the setups are measured, in turn
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,

    /// How long each publishes in a round
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u64).range(1..))]
    seconds: u64,
}

impl Pace {
    fn length(self) -> Duration {
        Duration::from_secs(self.seconds)
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Throughput,
    Latency,
    Builds,
    Backlog,
    Cost,
    Scale,
    Overload,
    Isolation,
    Neighbours,
    Memory,
    Pages,
    Mailbox,
    Handlers,
    Bridge,
}

#[tokio::main]
async fn main() {
    let options = Options::parse();
    rlimit::increase_nofile_limit(u64::MAX).unwrap();
    if let Some(receiver) = options.relay.relay_to {
        return relay::run(receiver, options.relay).await;
    }
    let wanted = |part| options.parts.is_empty() || options.parts.contains(&part);
    let chosen = |setups: &[Setup]| -> Vec<_> {
        setups
            .iter()
            .copied()
            .filter(|it| options.on.is_empty() || options.on.contains(it))
            .collect()
    };
    let single_nodes = chosen(&[Setup::Sqlite, Setup::Postgres]);

    if wanted(Part::Throughput) {
        let setups = chosen(&[Setup::Sqlite, Setup::Postgres, Setup::Pgbouncer, Setup::Cluster]);
        let loads = if options.load.is_empty() { Load::value_variants() } else { &options.load };
        throughput::run(loads, &setups, options.pace, options.plot.as_deref()).await;
    }
    if wanted(Part::Latency) {
        latency::run(&chosen(&Setup::value_variants()[1..]), options.pace).await;
    }
    if wanted(Part::Builds) {
        match &options.against {
            Some(other) => builds::run(&single_nodes, options.pace, other).await,
            None => eprintln!("The builds part is left out, since it needs --against."),
        }
    }
    if wanted(Part::Backlog) {
        backlog::run(&single_nodes, options.messages, options.against.as_deref()).await;
    }
    if wanted(Part::Cost) {
        cost::run(&single_nodes, options.pace).await;
    }
    if wanted(Part::Scale) {
        scale::run(&single_nodes, options.pace).await;
    }
    if wanted(Part::Overload) {
        overload::run(&single_nodes).await;
    }
    if wanted(Part::Isolation) {
        isolation::run(&single_nodes).await;
    }
    if wanted(Part::Neighbours) {
        let inputs =
            if options.input.is_empty() { Input::value_variants() } else { &options.input };
        neighbours::run(&single_nodes, inputs, &options.size).await;
    }
    if wanted(Part::Memory) {
        memory::run(&single_nodes).await;
    }
    if wanted(Part::Pages) {
        pages::run(&single_nodes, options.messages).await;
    }
    if wanted(Part::Bridge) {
        bridge::run(&single_nodes, options.pace, options.against.clone()).await;
    }
    if wanted(Part::Mailbox) {
        mailbox::run(&single_nodes, options.pace, options.messages).await;
    }
    if wanted(Part::Handlers) {
        handlers::run(&single_nodes, options.pace).await;
    }
}

/// The value that the given share of the others is below.
fn percentile(values: &[f64], share: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() - 1) as f64 * share).round() as usize]
}

/// The median of the rounds' ratios, and their range.
fn ratio(rates: &[f64], baseline: &[f64]) -> String {
    let ratios: Vec<_> = rates.iter().zip(baseline).map(|(rate, base)| rate / base).collect();
    let [least, median, most] = [0.0, 0.5, 1.0].map(|at| percentile(&ratios, at));
    format!("{median:.2} ({least:.2}–{most:.2})")
}
