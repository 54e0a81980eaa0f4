//! Surehook's fault campaign: events go from a sender's transactions to a receiver's through real
//! processes, which are harmed all the while. Everything runs on loopback.

pub mod check;
pub mod handler;
pub mod plan;

mod inspect;
mod orders;
mod polling;
mod publisher;
mod report;
mod route;
mod run;
mod world;

use std::path::PathBuf;

pub use report::Report;

#[derive(Clone)]
pub struct Campaign {
    pub seed: u64,
    pub store: plan::Store,
    /// At least this many are acknowledged.
    pub events: usize,
    pub faults: usize,
    /// `surehook-campaign`, which is also the handler. `surehook` must be beside it.
    pub binary: PathBuf,
    /// An earlier release's `surehook`. It carries the first events, and is then replaced under load.
    pub upgrade_from: Option<PathBuf>,
}

impl Campaign {
    fn server_binary(&self) -> PathBuf {
        let server = self.binary.with_file_name("surehook");
        assert!(server.exists(), "{} is missing; build with --workspace", server.display());
        server
    }
}
