//! Surehook: a webhook server that never loses an accepted event.

mod api;
mod bridge;
mod cache;
mod cli;
mod config;
mod console;
mod destinations;
mod dispatch;
mod egress;
mod intake;
mod listener;
mod mailer;
mod metrics;
mod schema_check;
mod server;
mod tenant;
mod upkeep;

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|first| first == schema_check::child::ARGUMENT) {
        return schema_check::child::run().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    cli::main()
}
