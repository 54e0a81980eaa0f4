//! `surehook doctor` gathers the facts, and `findings` judges them. What needs attention is the
//! server's to judge.

mod attention;
mod findings;
mod mailboxes;

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::ensure;
use clap::{Args, Command};
use findings::{CheckVerdict, Finding};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::api::admin::attention::{GroupOut, ItemOut};
use crate::api::admin::diagnosis::DiagnosisOut;
use crate::api::admin::mailboxes::MailboxOut;
use crate::api::http::query::List;
use crate::cli::support::client::{API, Client};
use crate::cli::support::exit::Exit;
use crate::cli::support::output::{one_line, say};
use crate::cli::support::session::{PAGE_ITEMS, Remote, Session, with_query};
use crate::config::{DEFAULT_DATABASE, key_files, variables};

/// Check the configuration, the database and the clock, and list what needs attention.
///
/// It exits with 1 if it finds a problem. Warnings do not count.
#[derive(Args)]
pub struct Doctor {
    /// Show every item that needs attention, and not only three of each cause
    #[arg(long)]
    all: bool,

    #[command(flatten)]
    remote: Remote,
}

impl Doctor {
    pub async fn run(self, command: Command) -> anyhow::Result<()> {
        let Session { client, output } = self.remote.open()?;
        let mut problems = 0;
        let mut print = |findings: Vec<Finding>| {
            for finding @ Finding { check, verdict, detail } in &findings {
                problems += usize::from(*verdict == CheckVerdict::Problem);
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
        print(match ask(&client, self.all).await {
            Ok(findings) => findings,
            Err(error) if Exit::of(&error) == Exit::Unavailable => {
                vec![CheckVerdict::Problem.on("database", format!("{error:#}"))]
            }
            Err(error) => return Err(error),
        });
        ensure!(problems == 0, "problems found: {problems}");
        Ok(())
    }
}

async fn ask(client: &Client, all: bool) -> anyhow::Result<Vec<Finding>> {
    let diagnosis: DiagnosisOut = client.get(&format!("{API}/diagnosis")).await?;
    let overview = client.get(&format!("{API}/overview")).await?;
    let mut groups: Vec<GroupOut> = whole_list(client, "attention").await?;
    if all {
        let mut items: Vec<ItemOut> = whole_list(client, "attention/item").await?;
        for group in &mut groups {
            let is_member =
                |item: &mut ItemOut| item.kind == group.kind && item.cause == group.cause;
            group.items = items.extract_if(.., is_member).collect();
            group.total = group.items.len();
        }
    }
    let mailboxes: List<MailboxOut> = client.get(&format!("{API}/mailbox")).await?;
    Ok([
        findings::of_installation(&diagnosis),
        mailboxes::of_sizes(&mailboxes.data, diagnosis.now),
        attention::of_list(&groups, &overview),
    ]
    .concat())
}

async fn whole_list<T: DeserializeOwned>(client: &Client, route: &str) -> anyhow::Result<Vec<T>> {
    let (mut items, mut iterator) = (Vec::new(), None);
    loop {
        let query = (("limit", PAGE_ITEMS), ("iterator", iterator));
        let page: List<T> = client.get(&with_query(&format!("{API}/{route}"), query)?).await?;
        items.extend(page.data);
        if page.done {
            return Ok(items);
        }
        iterator = page.iterator;
    }
}

fn local_settings(command: &Command) -> Vec<Finding> {
    let unknown = variables::unknown(command).into_iter();
    let unknown = unknown.map(|name| format!("the variable {name} is unknown, and is ignored"));
    let exposed = [key_files::ADMIN_TOKEN, key_files::MASTER_KEY]
        .map(|name| key_files::path(Path::new(DEFAULT_DATABASE), name))
        .into_iter()
        .filter(|path| path.metadata().is_ok_and(|file| file.permissions().mode() & 0o077 != 0))
        .map(|path| format!("{} is not for its owner alone; chmod 600 it", path.display()));
    unknown.chain(exposed).map(|detail| CheckVerdict::Warning.on("configuration", detail)).collect()
}
