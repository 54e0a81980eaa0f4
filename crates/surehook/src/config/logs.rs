//! The log, on standard error.

use std::sync::OnceLock;

use clap::{Args, ValueEnum};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

static STARTED: OnceLock<Logs> = OnceLock::new();

#[derive(Args, Clone, Copy)]
pub struct Logs {
    /// error, warn, info or debug
    #[arg(long, env = "SUREHOOK_LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    log_level: Level,

    /// How each line of the log is written
    #[arg(
        long,
        env = "SUREHOOK_LOG_FORMAT",
        value_name = "FORMAT",
        default_value = "text",
        ignore_case = true
    )]
    log_format: Format,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Logs {
    pub const WARNINGS: Self = Self { log_level: Level::WARN, log_format: Format::Text };

    pub fn are_json(self) -> bool {
        self.log_format == Format::Json
    }

    pub fn start(self) {
        let lines = tracing_subscriber::fmt::layer()
            .with_writer(std::io::stderr)
            // Its report of a failed write would panic, as when the log's disk is full.
            .log_internal_errors(false)
            .with_ansi(false)
            .with_target(false);
        let lines = match self.log_format {
            Format::Text => lines.boxed(),
            Format::Json => lines.json().flatten_event(true).boxed(),
        };
        // Libraries log what goes over the wire, and know nothing of which parts are secret.
        let own = Targets::new().with_target("surehook", self.log_level);
        tracing_subscriber::registry().with(lines).with(own).init();
        STARTED.set(self).ok();
    }
}

/// Whether the log has started, and is written as JSON.
pub fn started_as_json() -> bool {
    STARTED.get().is_some_and(|logs| logs.are_json())
}
