//! `surehook import`: copies another service's settings to this server.

mod account;
mod copy;
mod draft;

use anyhow::ensure;
use clap::{Args, Subcommand};

use self::account::Account;
use self::copy::{Counts, Gap};
use crate::cli::support::declared::noun;
use crate::cli::support::output::{one_line, say};
use crate::cli::support::session::Remote;
use crate::config::values;

/// Copy another service's settings to the server.
#[derive(Args)]
pub struct Import {
    #[command(subcommand)]
    service: Service,

    #[command(flatten)]
    remote: Remote,
}

#[derive(Subcommand)]
enum Service {
    /// Copy a Svix account's event types, applications and endpoints. It can be run again
    Svix {
        /// Svix's API, such as https://api.eu.svix.com
        #[arg(long, env = "SVIX_SERVER_URL", value_name = "URL", value_parser = values::server_url)]
        from: String,

        /// A token for it. It is used only to read
        #[arg(long, env = "SVIX_AUTH_TOKEN", hide_env_values = true, value_name = "TOKEN")]
        from_token: String,
    },
}

impl Import {
    pub async fn run(self) -> anyhow::Result<()> {
        let Service::Svix { from, from_token } = self.service;
        let session = self.remote.open()?;
        let output = session.output;
        let report = copy::copy(&Account::new(&from, &from_token)?, &session.client).await?;

        for (&kind, Counts { created, updated, unchanged, refused }) in &report.counts {
            output.status(format_args!(
                "{}s: {created} created, {updated} updated, {unchanged} unchanged, {refused} refused",
                noun(kind)
            ));
        }
        let ending = if report.gaps.is_empty() { "All is copied." } else { "Not copied:" };
        output.status(ending);
        for gap @ Gap { subject, problem } in &report.gaps {
            if output.json {
                output.item(gap)
            } else {
                say(one_line(&format!("{subject}: {problem}")))
            }
        }
        let refused: usize = report.counts.values().map(|counts| counts.refused).sum();
        ensure!(refused == 0, "{refused} could not be copied at all; mend that, and import again");
        Ok(())
    }
}
