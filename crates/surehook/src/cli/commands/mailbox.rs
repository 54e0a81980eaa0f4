use std::io::IsTerminal;
use std::time::Duration;

use clap::{Args, Subcommand, ValueEnum};
use serde::Serialize;
use surehook_mailbox::operate::{Filter, GapName, State, Status};
use surehook_mailbox::{Error, install_sql};

use crate::cli::support::exit::Exit;
use crate::cli::support::output::{Columns, Output, note, say, write};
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
        #[command(flatten)]
        filter: FilterFlags,
    },
    /// Print a row's payload
    Payload {
        #[arg(ignore_case = true)]
        side: Side,
        id: i64,
    },
    /// Make parked or retrying rows due now
    Retry {
        #[arg(ignore_case = true)]
        side: Side,
        #[arg(required = true)]
        ids: Vec<i64>,
    },
    /// Give up on rows or on a gap, so that their keys move on
    #[command(subcommand)]
    Skip(Skipped),
    /// Run the handler of handled or skipped inbox rows again
    Reprocess {
        #[arg(required = true)]
        ids: Vec<i64>,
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
    /// Rows that were not sent. Receivers will see a gap
    Outbox {
        #[arg(required = true)]
        ids: Vec<i64>,
    },
    /// Rows that were not handled
    Inbox {
        #[arg(required = true)]
        ids: Vec<i64>,
    },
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

#[derive(Args)]
struct FilterFlags {
    /// pending, retrying, blocked, parked, sent, handled or skipped
    #[arg(long)]
    state: Option<State>,

    /// An outbox row's app, or an inbox row's source
    #[arg(long, visible_aliases = ["app", "source"])]
    name: Option<String>,

    #[arg(long)]
    key: Option<String>,

    #[arg(long)]
    event_id: Option<String>,

    /// Only rows with a higher id
    #[arg(long, value_name = "ID")]
    after: Option<i64>,

    /// Print at most this many
    #[arg(long, value_name = "COUNT", default_value = "50", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_LIMIT)))]
    limit: u32,
}

impl Mailbox {
    pub async fn run(self) -> anyhow::Result<()> {
        if let Action::Install { print: true } = self.action {
            say(install_sql());
            return Ok(());
        }
        let url =
            self.database.ok_or(Exit::BadInput.because("give --database, a postgres:// URL"))?;
        let done =
            async { self.action.run(&surehook_mailbox::Mailbox::new(&url)?, self.output).await };
        done.await.map_err(|error| {
            let exit = match &error {
                Error::Invalid(_) => Exit::BadInput,
                Error::NotFound(_) | Error::NotInstalled => Exit::NotFound,
                other if other.is_passing() => Exit::Unavailable,
                _ => Exit::Failed,
            };
            exit.because(error).into()
        })
    }
}

impl Action {
    async fn run(self, mailbox: &surehook_mailbox::Mailbox, output: Output) -> Result<(), Error> {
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
            Self::List { what, filter } => list(mailbox, what, filter, output).await?,
            Self::Payload { side, id } => {
                let payload = match side {
                    Side::Outbox => mailbox.outbox_payload(id).await?,
                    Side::Inbox => mailbox.inbox_payload(id).await?,
                };
                print_payload(&payload.bytes);
            }
            Self::Retry { side: Side::Outbox, ids } => {
                each(ids, "is due", output, async |id| mailbox.retry_outbox(id).await).await?;
            }
            Self::Retry { side: Side::Inbox, ids } => {
                each(ids, "is due", output, async |id| mailbox.retry_inbox(id).await).await?;
            }
            Self::Skip(Skipped::Outbox { ids }) => {
                each(ids, "is skipped", output, async |id| mailbox.skip_outbox(id).await).await?;
            }
            Self::Skip(Skipped::Inbox { ids }) => {
                each(ids, "is skipped", output, async |id| mailbox.skip_inbox(id).await).await?;
            }
            Self::Skip(Skipped::Gap { source, key, origin, from, to }) => {
                mailbox.skip_named_gap(&source, &key, &GapName { origin, from, to }).await?;
                output.status("The gap is skipped.");
            }
            Self::Reprocess { ids } => {
                each(ids, "is due again", output, async |id| mailbox.reprocess(id).await).await?;
            }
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

async fn each(
    ids: Vec<i64>,
    done: &str,
    output: Output,
    act: impl AsyncFn(i64) -> Result<(), Error>,
) -> Result<(), Error> {
    for id in ids {
        act(id).await?;
        output.status(format_args!("Row {id} {done}."));
    }
    Ok(())
}

/// A pipe gets the exact bytes, and a terminal gets text that cannot drive it.
fn print_payload(bytes: &[u8]) {
    match std::io::stdout().is_terminal() {
        true => say(String::from_utf8_lossy(bytes)),
        false => write(bytes),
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
    flags: FilterFlags,
    output: Output,
) -> Result<(), Error> {
    let FilterFlags { state, name, key, event_id, after, limit } = flags;
    let filter = Filter { state, name, key, event_id, after, limit };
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
