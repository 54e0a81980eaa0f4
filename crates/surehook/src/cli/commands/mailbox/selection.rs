//! Choosing rows by their ids or by a filter, and acting on each.

use std::io::{IsTerminal, stdin};

use anyhow::bail;
use clap::Args;
use serde_json::json;
use surehook_mailbox::operate::{Action, Filter, Side, State};
use surehook_mailbox::{Error, Mailbox};
use surehook_types::time::Timestamp;

use crate::cli::support::exit::Exit;
use crate::cli::support::output::{Output, note, one_line, word};
use crate::cli::support::progress::progress_bar;
use crate::config::times;

#[derive(Args)]
#[command(next_help_heading = "Filters")]
pub struct FilterFlags {
    /// pending, retrying, blocked, parked, sent, handled or skipped
    #[arg(long)]
    state: Option<State>,

    /// An outbox row's app, or an inbox row's source
    #[arg(long, visible_aliases = ["app", "source"])]
    name: Option<String>,

    /// About this object
    #[arg(long)]
    key: Option<String>,

    /// With this event id
    #[arg(long)]
    event_id: Option<String>,

    /// Of this event type, where * is any run of characters
    #[arg(long = "type", value_name = "NAME")]
    event_type: Option<String>,

    /// Whose error contains this, in any letter case, where * is any run of characters
    #[arg(long, value_name = "TEXT", value_parser = cause)]
    cause: Option<String>,

    /// Written since a date, a time, or how long ago, such as 2030-01-31, yesterday or 2h
    #[arg(long, value_name = "WHEN", value_parser = times::moment)]
    since: Option<Timestamp>,

    /// The same, for the end. A date means its start
    #[arg(long, value_name = "WHEN", value_parser = times::moment)]
    until: Option<Timestamp>,

    /// Only rows with a higher id
    #[arg(long, value_name = "ID")]
    after: Option<i64>,
}

/// An unset variable in a script gives an empty cause, which would match every row.
fn cause(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty()).ok_or("must not be empty")
}

impl From<FilterFlags> for Filter {
    fn from(flags: FilterFlags) -> Self {
        let FilterFlags { state, name, key, event_id, event_type, cause, since, until, after } =
            flags;
        Self {
            state,
            name,
            key,
            event_id,
            event_type,
            cause,
            since,
            until,
            after,
            ..Self::default()
        }
    }
}

#[derive(Args)]
pub struct Selection {
    /// The rows' ids. Without any, give a filter
    ids: Vec<i64>,

    /// With a filter, go ahead after the count without asking
    #[arg(long, short)]
    yes: bool,

    /// Count the rows that the filter matches, and change nothing
    #[arg(long, conflicts_with = "ids")]
    dry_run: bool,

    #[command(flatten)]
    filter: FilterFlags,
}

/// The ids of every row that matches.
pub async fn matching(
    mailbox: &Mailbox,
    side: Side,
    mut filter: Filter,
) -> Result<Vec<i64>, Error> {
    let mut ids = Vec::new();
    loop {
        let page = mailbox.id_page(side, &filter).await?;
        ids.extend(page.rows);
        filter.after = page.next;
        if page.next.is_none() {
            return Ok(ids);
        }
    }
}

impl Selection {
    pub async fn run(
        self,
        mailbox: &Mailbox,
        action: Action,
        side: Side,
        output: Output,
    ) -> anyhow::Result<()> {
        let mut filter = Filter::from(self.filter);
        let job = Job { mailbox, action, side, output };
        match (self.ids.is_empty(), filter == Filter::default()) {
            (false, true) => return job.on_named(self.ids).await,
            (true, false) => {}
            _ => {
                bail!(Exit::BadInput.because("give either ids or a filter, such as --state parked"))
            }
        }

        filter.state = filter.state.or(usual_state(action));
        let state = filter.state;
        if let Some(state) = state.filter(|&state| !action.applies_to(side, state)) {
            let verb = word(action);
            bail!(Exit::BadInput.because(format_args!("{verb} is not for rows that are {state}")));
        }
        let ids = matching(mailbox, side, filter).await?;
        let kind = state.map_or_else(|| side.to_string(), |state| format!("{state} {side}"));
        let counted = format!("Matching {kind} rows: {}.", ids.len());
        if self.dry_run || self.yes || ids.is_empty() {
            output.status(counted);
        } else {
            confirm(&counted, action)?;
        }
        job.on_counted(if self.dry_run { &[] } else { &ids }, ids.len(), state).await
    }
}

/// The state that a filter means if it names none.
fn usual_state(action: Action) -> Option<State> {
    match action {
        Action::Retry | Action::Skip => Some(State::Parked),
        Action::Reprocess => Some(State::Handled),
        Action::Erase => None,
    }
}

fn confirm(counted: &str, action: Action) -> anyhow::Result<()> {
    let verb = word(action);
    if !stdin().is_terminal() {
        bail!(Exit::BadInput.because(format_args!("{counted} Give --yes to {verb} them")));
    }
    note(format_args!("{counted} Type yes to {verb} them."));
    let mut answer = String::new();
    stdin().read_line(&mut answer)?;
    match &*answer.trim().to_ascii_lowercase() {
        "y" | "yes" => Ok(()),
        _ => bail!("nothing was changed"),
    }
}

#[derive(Clone, Copy)]
struct Job<'a> {
    mailbox: &'a Mailbox,
    action: Action,
    side: Side,
    output: Output,
}

impl Job<'_> {
    fn result(self) -> &'static str {
        match self.action {
            Action::Retry => "due",
            Action::Skip => "skipped",
            Action::Reprocess => "due again",
            Action::Erase => "erased",
        }
    }

    /// Goes on past a row that is refused, and ends with the last such error.
    async fn on_named(self, ids: Vec<i64>) -> anyhow::Result<()> {
        let mut refusal = None;
        for id in ids {
            match self.mailbox.act(self.action, self.side, id, None).await {
                Ok(()) => self.output.status(format_args!("Row {id} is {}.", self.result())),
                Err(error @ (Error::Invalid(_) | Error::NotFound(_))) => {
                    if let Some(earlier) = refusal.replace(error) {
                        note(format_args!("error: {earlier}"));
                    }
                }
                Err(error) => return Err(error.into()),
            }
        }
        refusal.map_or(Ok(()), |error| Err(error.into()))
    }

    async fn on_counted(
        self,
        ids: &[i64],
        matched: usize,
        state: Option<State>,
    ) -> anyhow::Result<()> {
        let bar = progress_bar(ids.len() as u64, "rows")?;
        let (mut changed, mut left, mut outage) = (0, 0, None);
        for &id in ids {
            match self.mailbox.act(self.action, self.side, id, state).await {
                Ok(()) => changed += 1,
                Err(Error::Invalid(reason) | Error::NotFound(reason)) => {
                    bar.suspend(|| note(one_line(&reason)));
                    left += 1;
                }
                Err(error) => {
                    outage = Some(error);
                    break;
                }
            }
            bar.inc(1);
        }
        bar.finish_and_clear();

        if self.output.json {
            self.output.item(&json!({"matched": matched, "changed": changed, "left": left}));
        } else if !ids.is_empty() {
            note(format_args!("Rows that are now {}: {changed}.", self.result()));
        }
        match (outage, left) {
            (Some(error), _) => Err(error.into()),
            (None, 0) => Ok(()),
            (None, _) => {
                bail!(Exit::Conflict.because(format_args!("rows left as they were: {left}")))
            }
        }
    }
}
