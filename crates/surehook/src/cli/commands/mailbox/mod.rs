//! `surehook mailbox` works straight on a mailbox's database.

mod selection;

use std::time::Duration;

use anyhow::bail;
use clap::{Args, Subcommand, ValueEnum};
use selection::{FilterFlags, Selection, matching};
use serde::Serialize;
use surehook_mailbox::operate::Action::{Erase, Reprocess, Retry, Skip};
use surehook_mailbox::operate::Side::{Inbox, Outbox};
use surehook_mailbox::operate::{self, Filter, GapName, Status};
use surehook_mailbox::{Error, install_sql};

use crate::cli::support::exit::Exit;
use crate::cli::support::output::{self, Columns, Output, note, say};
use crate::config::values;

const MAX_LIMIT: u32 = 10_000;

const STATUS_COLUMNS: Columns = &[
    ("box", "box"),
    ("source", "source"),
    ("ordering", "ordering"),
    ("pending", "pending"),
    ("retrying", "retrying"),
    ("blocked", "blocked"),
    ("parked", "parked"),
    ("gaps", "gaps"),
    ("lag (s)", "lagSeconds"),
];
const ROW_COLUMNS: Columns = &[
    ("id", "id"),
    ("created", "createdAt"),
    ("state", "state"),
    ("name", "app|source"),
    ("type", "eventType"),
    ("key", "key"),
    ("number", "sequence"),
    ("attempts", "attempts"),
    ("error", "error"),
];
const GAP_COLUMNS: Columns = &[
    ("since", "since"),
    ("source", "source"),
    ("missing", "awaited"),
    ("next", "next"),
    ("key", "key"),
    ("origin", "origin"),
];
const OVERDUE_COLUMNS: Columns =
    &[("deadline", "deadline"), ("id", "id"), ("app", "app"), ("type", "eventType")];

/// Install and operate the outbox and inbox in your own PostgreSQL. It needs no server.
#[derive(Args)]
pub struct Mailbox {
    #[command(subcommand)]
    action: Action,

    /// The postgres:// URL of the database that has the mailbox
    #[arg(
        long,
        env = "SUREHOOK_MAILBOX_DATABASE",
        hide_env_values = true,
        global = true,
        value_name = "URL"
    )]
    database: Option<String>,

    #[command(flatten)]
    output: Output,
}

#[derive(Subcommand)]
enum Action {
    /// Create or upgrade the schema `surehook`. Doing it twice is harmless
    Install {
        /// Print the SQL for your own migration tool, and run nothing
        #[arg(long)]
        print: bool,
    },
    /// Count what is unfinished
    Status,
    /// List rows, gaps or overdue requests
    List {
        #[arg(ignore_case = true)]
        what: Listed,
        /// Print at most this many
        #[arg(long, value_name = "COUNT", default_value = "50", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_LIMIT)))]
        limit: u32,
        /// Print only how many rows match
        #[arg(long)]
        count: bool,
        #[command(flatten)]
        filter: FilterFlags,
    },
    /// Print a row's payload
    Payload {
        #[arg(ignore_case = true)]
        side: Side,
        id: i64,
    },
    /// Make parked or retrying rows due now. A filter with no --state takes the parked ones
    Retry {
        #[arg(ignore_case = true)]
        side: Side,
        #[command(flatten)]
        rows: Selection,
    },
    /// Give up on rows or on a gap, so that their keys move on
    #[command(subcommand)]
    Skip(Skipped),
    /// Run the handler of handled or skipped inbox rows again. A filter with no --state takes the
    /// handled ones
    Reprocess(Selection),
    /// Erase finished rows' payloads and errors for good
    Erase {
        #[arg(ignore_case = true)]
        side: Side,
        #[command(flatten)]
        rows: Selection,
    },
    /// Delete finished rows. Dedup records and each object's last number stay
    Prune {
        /// How long ago a row must have finished
        #[arg(long, value_name = "TIME", default_value = "30d", value_parser = values::duration)]
        older_than: Duration,
        /// Also delete dedup records this old. A repeat that comes later is handled again
        #[arg(long, value_name = "TIME", value_parser = values::duration)]
        dedup_older_than: Option<Duration>,
    },
    /// Move the mailbox to another server database
    Bind {
        /// That database's name, which the refused server shows in its log and its console
        server: String,
    },
    /// Free the mailbox, for a relay of your own or the next server that uses it
    Unbind,
    /// After a restore or a copy, make the mailbox a new origin, whose ids and numbers clash with
    /// none that it has sent. Parked outbox rows go as new events
    NewOrigin,
}

#[derive(Clone, Copy, ValueEnum)]
enum Listed {
    Outbox,
    Inbox,
    Gaps,
    Overdue,
}

#[derive(Clone, Copy, ValueEnum)]
enum Side {
    Outbox,
    Inbox,
}

#[derive(Subcommand)]
enum Skipped {
    /// Rows that were not sent. Receivers will see a gap. A filter with no --state takes the parked
    /// ones
    Outbox(Selection),
    /// Rows that were not handled. A filter with no --state takes the parked ones
    Inbox(Selection),
    /// The numbers that an object is missing
    Gap {
        source: String,
        key: String,
        /// Whose numbers, if the key has gaps from several origins
        #[arg(long)]
        origin: Option<String>,
        /// Refuse unless this is still the first missing number
        #[arg(long, value_name = "NUMBER")]
        from: Option<i64>,
        /// Refuse unless this is still the last missing number
        #[arg(long, value_name = "NUMBER")]
        to: Option<i64>,
    },
}

impl From<Side> for operate::Side {
    fn from(side: Side) -> Self {
        match side {
            Side::Outbox => Self::Outbox,
            Side::Inbox => Self::Inbox,
        }
    }
}

impl Mailbox {
    pub async fn run(self) -> anyhow::Result<()> {
        if let Action::Install { print: true } = self.action {
            say(install_sql());
            return Ok(());
        }
        let url =
            self.database.ok_or(Exit::BadInput.because("give --database, a postgres:// URL"))?;
        let done = async {
            let mailbox = surehook_mailbox::Mailbox::new(&url)?;
            self.action.run(&mailbox, self.output).await
        };
        done.await.map_err(|error: anyhow::Error| {
            let exit = match error.downcast_ref::<Error>() {
                Some(Error::Invalid(_)) => Exit::BadInput,
                Some(Error::NotFound(_) | Error::NotInstalled) => Exit::NotFound,
                Some(other) if other.is_passing() => Exit::Unavailable,
                _ => return error,
            };
            exit.because(error).into()
        })
    }
}

impl Action {
    async fn run(self, mailbox: &surehook_mailbox::Mailbox, output: Output) -> anyhow::Result<()> {
        match self {
            Self::Install { .. } => {
                let before = mailbox.version().await.ok();
                mailbox.install().await?;
                let version = mailbox.version().await?;
                output.status(format_args!("The mailbox is installed, at version {version}."));
                if before.is_some_and(|before| before < version) {
                    note("Restart any worker that has prepared `SELECT * FROM surehook.claim(…)`.");
                }
            }
            Self::Status => show_status(&mailbox.status().await?, output),
            Self::List { what, count: true, filter, .. } => {
                count(mailbox, what, filter.into(), output).await?;
            }
            Self::List { what, limit, filter, .. } => {
                list(mailbox, what, Filter { limit, ..filter.into() }, output).await?;
            }
            Self::Payload { side, id } => {
                let payload = match side {
                    Side::Outbox => mailbox.outbox_payload(id).await?,
                    Side::Inbox => mailbox.inbox_payload(id).await?,
                };
                output::payload(&payload.bytes);
            }
            Self::Retry { side, rows } => rows.run(mailbox, Retry, side.into(), output).await?,
            Self::Erase { side, rows } => rows.run(mailbox, Erase, side.into(), output).await?,
            Self::Skip(Skipped::Outbox(rows)) => rows.run(mailbox, Skip, Outbox, output).await?,
            Self::Skip(Skipped::Inbox(rows)) => rows.run(mailbox, Skip, Inbox, output).await?,
            Self::Skip(Skipped::Gap { source, key, origin, from, to }) => {
                mailbox.skip_named_gap(&source, &key, &GapName { origin, from, to }).await?;
                output.status("The gap is skipped.");
            }
            Self::Reprocess(rows) => rows.run(mailbox, Reprocess, Inbox, output).await?,
            Self::Prune { older_than, dedup_older_than } => {
                output.item(&mailbox.prune(older_than, dedup_older_than).await?);
            }
            Self::Bind { server } => {
                mailbox.bind(&server).await?;
                output.status("The mailbox now belongs to that server database.");
            }
            Self::Unbind => {
                mailbox.unbind().await?;
                output.status("The mailbox is free. The next server that uses it binds it.");
            }
            Self::NewOrigin => {
                let id = mailbox.new_origin().await?;
                output.status(format_args!("The mailbox is a new origin, with the id {id}."));
            }
        }
        Ok(())
    }
}

fn show_status(status: &Status, output: Output) {
    if output.json {
        return output.item(status);
    }
    let row = |name: &str, mut figures: serde_json::Value| {
        figures["lagSeconds"] =
            format!("{:.1}", figures["lagSeconds"].as_f64().unwrap_or(0.0)).into();
        figures["box"] = name.into();
        figures
    };
    let mut rows = vec![row("outbox", serde_json::json!(status.outbox))];
    rows.extend(status.sources.iter().map(|source| row("inbox", serde_json::json!(source))));
    output.table(STATUS_COLUMNS).print(&rows);
    let (waiting, overdue) = (status.requests.waiting, status.requests.overdue);
    say(format_args!("\nRequests with no reply: {waiting} waiting, {overdue} overdue."));
    if status.capped {
        say("There are more: each count stops at 100,000.");
    }
    if let Some(server) = &status.server {
        say(format_args!("It belongs to the server database {server}."));
    }
}

async fn list(
    mailbox: &surehook_mailbox::Mailbox,
    what: Listed,
    filter: Filter,
    output: Output,
) -> anyhow::Result<()> {
    let limit = filter.limit;
    let name = filter.name.clone().filter(|_| matches!(what, Listed::Gaps));
    let is_filtered = filter != Filter { name, limit, ..Filter::default() };
    match what {
        Listed::Outbox => print(&mailbox.list_outbox(&filter).await?, ROW_COLUMNS, limit, output),
        Listed::Inbox => print(&mailbox.list_inbox(&filter).await?, ROW_COLUMNS, limit, output),
        Listed::Gaps => {
            let gaps = mailbox.list_gaps(filter.name.as_deref(), limit).await?;
            print(&gaps, GAP_COLUMNS, limit, output);
        }
        Listed::Overdue => {
            print(&mailbox.list_overdue(limit).await?, OVERDUE_COLUMNS, limit, output)
        }
    }
    if is_filtered && matches!(what, Listed::Gaps | Listed::Overdue) {
        note(
            "These are not filtered. Only --source applies to gaps, and none to overdue requests.",
        );
    }
    Ok(())
}

async fn count(
    mailbox: &surehook_mailbox::Mailbox,
    what: Listed,
    filter: Filter,
    output: Output,
) -> anyhow::Result<()> {
    let side = match what {
        Listed::Outbox => Outbox,
        Listed::Inbox => Inbox,
        Listed::Gaps | Listed::Overdue => {
            bail!(
                Exit::BadInput
                    .because("--count is for rows; `surehook mailbox status` counts these")
            )
        }
    };
    let count = matching(mailbox, side, filter).await?.len();
    match output.json {
        true => output.item(&serde_json::json!({"count": count})),
        false => say(count),
    }
    Ok(())
}

fn print(rows: &[impl Serialize], columns: Columns, limit: u32, output: Output) {
    output.table(columns).print(rows);
    if rows.is_empty() {
        output.status("There are none.");
    } else if rows.len() == limit as usize && limit < MAX_LIMIT {
        note(format_args!("There may be more. Give a higher --limit, up to {MAX_LIMIT}."));
    } else if rows.len() == limit as usize {
        note("There may be more. In the outbox or the inbox, give the last id as --after.");
    }
}
