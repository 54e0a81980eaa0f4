//! The limits of `docs/reference/limits.md`, each at and past its edge, on a server with little memory and time.

mod bodies;
mod fields;
mod mailbox;
mod portal;
mod schemas;
mod sharing;

use std::process::Command;

use crate::api::rig::Rig;
use crate::support::{BINARY, Kind, Storage};

const MANUAL: &str = include_str!("../../../../../docs/reference/limits.md");

/// A server that the kernel ends if it takes more memory or processor time than this. Stacks and
/// the allocator's reserve count too, so far less than that is ever in use.
async fn capped(kind: Kind) -> Rig {
    let storage = Storage::new(kind).await;
    let usual = storage.command();
    let mut command = Command::new("prlimit");
    command.args([&format!("--data={}", 768 << 20), "--cpu=60", BINARY]).args(usual.get_args());
    command.envs(usual.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.env("TOKIO_WORKER_THREADS", "2");
    let server = surehook_testkit::Server::start(&mut command).await;
    Rig::around(storage, server).await
}

/// Checks that a row of the manual has the name and the figure.
#[track_caller]
fn assert_documented(name: &str, limit: usize) {
    let spellings = [
        limit.to_string(),
        format!("{} KiB", limit as f64 / 1_024.0),
        format!("{} MiB", limit as f64 / 1_048_576.0),
    ];
    let has_figure = |row: &str| {
        let row = format!("{} ", row.replace(',', "").replace([';', '.'], " "));
        spellings.iter().any(|figure| row.contains(&format!(" {figure} ")))
    };
    assert!(MANUAL.lines().any(|row| row.contains(name) && has_figure(row)), "{name}: {limit}");
}
