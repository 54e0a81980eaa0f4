//! Real processes on loopback, for Surehook's tests and benchmark. Whatever goes wrong panics.

pub mod clients;

mod amqp;
mod client;
mod fuzz;
mod pgbouncer;
mod postgres;
mod process;
mod rabbitmq;
mod server;

use std::fmt::Display;
use std::time::{Duration, Instant};

pub use amqp::{RawMessage, RawQueue};
pub use client::{Client, Reply, TOKEN};
pub use fuzz::fuzz;
pub use pgbouncer::PgBouncer;
pub use postgres::{Backup, Database, Postgres};
pub use process::{Process, free_port, installed};
pub use rabbitmq::RabbitMq;
pub use server::{MASTER_KEY, Server};

/// Far longer than anything should take, so that a busy machine fails no test.
pub const WAIT_LIMIT: Duration = Duration::from_secs(45);

/// Asks until there is an answer, for things that give no signal.
pub async fn eventually<T>(what: impl Display, mut ask: impl AsyncFnMut() -> Option<T>) -> T {
    let (start, mut pause) = (Instant::now(), Duration::from_millis(5));
    loop {
        if let Some(answer) = ask().await {
            return answer;
        }
        assert!(start.elapsed() < WAIT_LIMIT, "gave up waiting for {what}");
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(Duration::from_millis(100));
    }
}
