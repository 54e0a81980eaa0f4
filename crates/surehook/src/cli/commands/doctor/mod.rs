//! `surehook doctor` gathers the facts, and `findings` judges them.

mod findings;

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::ensure;
use clap::{Args, Command};
use findings::{Finding, Verdict};
use serde_json::Value;

use crate::api::admin::diagnosis::DiagnosisOut;
use crate::api::admin::overview::OverviewOut;
use crate::cli::support::client::{API, Client};
use crate::cli::support::exit::Exit;
use crate::cli::support::output::{one_line, say};
use crate::cli::support::session::{Remote, Session};
use crate::config::{DEFAULT_DATABASE, key_files, variables};

/// Check the configuration, the database, the clock, and for stuck work.
///
/// It exits with 1 if it finds a problem. Warnings do not count.
#[derive(Args)]
pub struct Doctor {
    #[command(flatten)]
    remote: Remote,
}

impl Doctor {
    pub async fn run(self, command: Command) -> anyhow::Result<()> {
        let Session { client, output } = self.remote.open()?;
        let mut problems = 0;
        let mut print = |findings: Vec<Finding>| {
            for finding @ Finding { check, verdict, detail } in &findings {
                problems += usize::from(*verdict == Verdict::Problem);
                match output.json {
                    true => output.item(finding),
                    false => {
                        say(format_args!("{:<9}{check:<15}{}", verdict.word(), one_line(detail)))
                    }
                }
            }
        };
        // Check the local settings first, because they may be why no server answers.
        print(local_settings(&command));
        client.get::<Value>(&format!("{API}/health/live")).await?;
        print(match ask(&client).await {
            Ok((diagnosis, overview)) => {
                [findings::of_installation(&diagnosis), findings::of_endpoints(&overview)].concat()
            }
            Err(error) if Exit::of(&error) == Exit::Unavailable => {
                vec![Verdict::Problem.on("database", format!("{error:#}"))]
            }
            Err(error) => return Err(error),
        });
        ensure!(problems == 0, "problems found: {problems}");
        Ok(())
    }
}

async fn ask(client: &Client) -> anyhow::Result<(DiagnosisOut, OverviewOut)> {
    let diagnosis = client.get(&format!("{API}/diagnosis")).await?;
    Ok((diagnosis, client.get(&format!("{API}/overview")).await?))
}

fn local_settings(command: &Command) -> Vec<Finding> {
    let unknown = variables::unknown(command).into_iter();
    let unknown = unknown.map(|name| format!("the variable {name} is unknown, and is ignored"));
    let exposed = [key_files::ADMIN_TOKEN, key_files::MASTER_KEY]
        .map(|name| key_files::path(Path::new(DEFAULT_DATABASE), name))
        .into_iter()
        .filter(|path| path.metadata().is_ok_and(|file| file.permissions().mode() & 0o077 != 0))
        .map(|path| format!("{} is not for its owner alone; chmod 600 it", path.display()));
    unknown.chain(exposed).map(|detail| Verdict::Warning.on("configuration", detail)).collect()
}
