//! What one application's worst inputs do to another, which publishes ten times a second.

mod bystander;
mod chores;
mod mail;
mod requests;
mod scene;
mod sending;
mod snapshots;
mod writes;

use clap::ValueEnum;
use scene::{Outcome, Scene};
use tokio::task::{LocalSet, spawn_local};

use crate::subject::Setup;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Input {
    Deadline,
    BulkReplay,
    Schema,
    WideBatch,
    WideOutbox,
    LargePayload,
    HangingEndpoints,
    StalledRequests,
    StalledWebhooks,
    Lists,
    Batches,
    QuickRetries,
    Replays,
    IdleConnections,
    Deletion,
    Ordering,
    Retention,
    SlowReceivers,
    OpenTransaction,
    OpenTransactionOrdered,
    HangingMail,
    NoMailServer,
}

impl Input {
    /// `times` multiplies the input's size.
    async fn measure(self, setup: Setup, times: usize) -> Outcome {
        let start = async || Scene::start(setup, &[]).await;
        match self {
            Self::Deadline => chores::deadline(start().await, times).await,
            Self::BulkReplay => chores::bulk_replay(start().await, times).await,
            Self::Schema => requests::schema(setup, times).await,
            Self::WideBatch => writes::wide_batch(start().await, times).await,
            Self::WideOutbox => writes::wide_outbox(setup, times).await,
            Self::LargePayload => sending::large_payload(start().await, times).await,
            Self::HangingEndpoints => sending::hanging_endpoints(start().await, times).await,
            Self::StalledRequests => requests::stalled_requests(start().await, times).await,
            Self::StalledWebhooks => requests::stalled_webhooks(start().await, times).await,
            Self::Lists => requests::lists(start().await, times).await,
            Self::Batches => writes::batches(start().await, times).await,
            Self::QuickRetries => sending::quick_retries(start().await, times).await,
            Self::Replays => chores::replays(start().await, times).await,
            Self::IdleConnections => requests::idle_connections(start().await, times).await,
            Self::Deletion => chores::deletion(start().await, times).await,
            Self::Ordering => chores::ordering(start().await, times).await,
            Self::Retention => chores::retention(setup, times).await,
            Self::SlowReceivers => sending::slow_receivers(start().await, times).await,
            Self::OpenTransaction => snapshots::open_transaction(setup, times, None).await,
            Self::OpenTransactionOrdered => {
                snapshots::open_transaction(setup, times, Some(10)).await
            }
            Self::HangingMail => mail::hanging_recipients(setup, times).await,
            Self::NoMailServer => mail::no_server(start().await, times).await,
        }
    }
}

pub async fn run(setups: &[Setup], inputs: &[Input], sizes: &[usize]) {
    println!(
        "\n| input | size | setup | refusals | slowest publish | slowest delivery | peak memory | the input itself |"
    );
    println!("|---|--:|---|--:|--:|--:|--:|---|");
    for &times in sizes {
        for &input in inputs {
            for &setup in setups {
                // As a task of its own, an input that kills the server ends only its own row.
                let measure = async { spawn_local(input.measure(setup, times)).await };
                let figures = match LocalSet::new().run_until(measure).await {
                    Ok(outcome) => outcome.to_string(),
                    Err(_) => "| | | | FAILED, as the panic above says".into(),
                };
                let name = input.to_possible_value().expect("no input is hidden");
                println!("| {} | {times} | {} | {figures} |", name.get_name(), setup.name());
            }
        }
    }
}
