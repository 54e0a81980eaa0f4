//! Prometheus metrics. `node` counts this process's work as it happens, and `database` reads the
//! state that all nodes share at each scrape. The store counts its own commits.

mod database;
mod mailbox;
mod node;

use std::sync::LazyLock;
use std::time::Duration;

use axum::response::{IntoResponse, Response};
use database::Snapshot;
use http::header::CONTENT_TYPE;
pub use mailbox::watch_mailbox;
pub use node::METRICS;
use prometheus::{TEXT_FORMAT, TextEncoder};
use surehook_core::report::attention::Facts;
use surehook_store::Store;
use tokio::time::timeout;

/// How long a scrape waits for the database. It may wait twice, and must still answer within
/// Prometheus's usual 10 seconds, so that a database that hangs costs only its own series.
pub const STATUS_TIMEOUT: Duration = Duration::from_secs(4);

/// `of_node` has the facts that are not in the database.
pub async fn scrape(store: &Store, of_node: Facts, sends_email: bool) -> Response {
    let snapshot = store.read(move |tx| Snapshot::take(tx, of_node, sends_email));
    expose(timeout(STATUS_TIMEOUT, snapshot).await.ok().and_then(Result::ok))
}

pub fn without_database() -> Response {
    expose(None)
}

fn expose(snapshot: Option<Snapshot>) -> Response {
    // Create every series at zero. Prometheus's `increase` misses the event that creates a series.
    LazyLock::force(&METRICS);
    let shared = database::gather(snapshot).expect("the names are valid and distinct");
    let text = TextEncoder.encode_to_string(&[prometheus::gather(), shared].concat());
    ([(CONTENT_TYPE, TEXT_FORMAT)], text.expect("every family has a name and a series"))
        .into_response()
}
