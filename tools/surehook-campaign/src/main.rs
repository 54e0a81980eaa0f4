use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use surehook_campaign::plan::Store;
use surehook_campaign::{Campaign, handler};

/// Sends events from an outbox to an inbox's handlers through faults, and checks what took effect.
#[derive(Parser)]
struct Options {
    /// Fixes the faults and the events [default: a random one]
    #[arg(long)]
    seed: Option<u64>,

    /// The server's stores, one after the other
    #[arg(long, value_delimiter = ',', default_value = "sqlite,postgres")]
    store: Vec<Store>,

    /// Events on each store
    #[arg(long, default_value_t = 100_000)]
    events: usize,

    /// Faults on each store
    #[arg(long, default_value_t = 105)]
    faults: usize,

    /// Begin with this earlier release of the server, and upgrade what it has stored
    #[arg(long, value_name = "PROGRAM")]
    upgrade_from: Option<PathBuf>,

    /// Be a handler of the inbox in this database
    #[arg(long, hide = true)]
    handle: Option<String>,
}

#[tokio::main]
async fn main() -> ExitCode {
    let Options { seed, store: stores, events, faults, upgrade_from, handle } = Options::parse();
    if let Some(database) = handle {
        handler::run(&database).await;
        return ExitCode::FAILURE;
    }
    let seed = seed.unwrap_or_else(|| fastrand::u64(..1_000_000));
    let mut exit = ExitCode::SUCCESS;
    for store in stores {
        let binary = std::env::current_exe().unwrap();
        let upgrade_from = upgrade_from.clone();
        let report = Campaign { seed, store, events, faults, binary, upgrade_from }.run().await;
        println!("{report}");
        if !report.passed() {
            exit = ExitCode::FAILURE;
        }
    }
    exit
}
