//! The log, on standard error.

use std::str::FromStr;
use std::sync::OnceLock;

use clap::ValueEnum;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

static STARTED: OnceLock<Logs> = OnceLock::new();

#[derive(Clone, Copy)]
pub struct Logs {
    pub level: Level,
    pub format: LogFormat,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

impl FromStr for LogFormat {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        <Self as ValueEnum>::from_str(text, true).map_err(|_| "must be text or json")
    }
}

impl Logs {
    pub const WARNINGS: Self = Self { level: Level::WARN, format: LogFormat::Text };

    pub fn are_json(self) -> bool {
        self.format == LogFormat::Json
    }

    pub fn start(self) {
        let lines = tracing_subscriber::fmt::layer()
            .with_writer(std::io::stderr)
            // Reporting a failed write would panic, such as when the log's disk is full.
            .log_internal_errors(false)
            .with_ansi(false)
            .with_target(false);
        let lines = match self.format {
            LogFormat::Text => lines.boxed(),
            LogFormat::Json => lines.json().flatten_event(true).boxed(),
        };
        // Libraries log what goes over the wire, and know nothing of which parts are secret.
        let own = Targets::new().with_target("surehook", self.level);
        tracing_subscriber::registry().with(lines).with(own).init();
        STARTED.set(self).ok();
    }
}

/// Whether the log has started, and is written as JSON.
pub fn started_as_json() -> bool {
    STARTED.get().is_some_and(|logs| logs.are_json())
}
