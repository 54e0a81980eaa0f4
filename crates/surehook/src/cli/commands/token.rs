use clap::{Args, ValueEnum};
use serde::Serialize;
use surehook_types::time::Timestamp;

use crate::cli::support::client::API;
use crate::cli::support::output::Columns;
use crate::cli::support::resource::{Fields, Manage};
use crate::cli::support::session::Remote;
use crate::config::times;

/// Manage admin and metrics-only tokens. A token's text is shown once, when it is created.
#[derive(Args)]
pub struct Token {
    #[command(subcommand)]
    action: Manage<TokenFields>,

    #[command(flatten)]
    remote: Remote,
}

#[derive(Args, Serialize)]
#[serde(rename_all = "camelCase")]
struct TokenFields {
    /// What it is for
    #[arg(long)]
    name: Option<String>,

    /// What it may do [default: admin]
    #[arg(long, ignore_case = true)]
    scope: Option<ScopeFlag>,

    /// A date, a time, or how long from now, such as 90d
    #[arg(long = "expires", value_name = "WHEN", value_parser = times::expiry)]
    expires_at: Option<Timestamp>,
}

#[derive(Clone, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
enum ScopeFlag {
    Admin,
    Metrics,
}

impl Fields for TokenFields {
    const COLUMNS: Columns = &[
        ("id", "id"),
        ("scope", "scope"),
        ("created", "createdAt"),
        ("expires", "expiresAt"),
        ("name", "name"),
    ];
}

impl Token {
    pub async fn run(self) -> anyhow::Result<()> {
        self.action.run(&self.remote.open()?, &format!("{API}/token")).await
    }
}
