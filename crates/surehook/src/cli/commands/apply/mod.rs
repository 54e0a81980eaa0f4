//! `surehook apply`: reads a file, has the server check and compare each entry, and then changes
//! what differs.

mod file;
mod pairing;
mod plan;
mod reader;

use std::path::PathBuf;

use clap::Args;
use serde_json::Value;

use self::plan::{Action, Plan, Step};
use crate::api::declared::{Change, Kind};
use crate::cli::support::exit::Exit;
use crate::cli::support::output::{one_line, say};
use crate::cli::support::session::Remote;

/// A plan cuts a value after this many characters.
const VALUE_CHARACTERS: usize = 100;
/// Of two long values that begin alike, it shows this many characters before they differ.
const CONTEXT_CHARACTERS: usize = 30;

/// Make the server match a file of event types, applications, sources and their endpoints.
#[derive(Args)]
pub struct Apply {
    /// YAML or JSON, as `export` prints it, or - for standard input. ${NAME} in it is a variable
    file: PathBuf,

    /// Only print the plan. Exits with 7 if there is something to change
    #[arg(long)]
    dry_run: bool,

    /// Delete what the file's sections do not have, with its history
    #[arg(long)]
    prune: bool,

    #[command(flatten)]
    remote: Remote,
}

impl Apply {
    pub async fn run(self) -> anyhow::Result<()> {
        let (sections, mut faults) = file::read(&self.file)?;
        let session = self.remote.open()?;
        let output = session.output;
        let mut plan = Plan::new(&session.client, &sections, &mut faults).await?;
        let kept = if self.prune { 0 } else { plan.deletions.drain(..).count() };

        for step in plan.changes() {
            if output.json { output.item(step) } else { print(step) }
        }
        let count = |action| plan.changes().filter(|step| step.action == Some(action)).count();
        let [new, changed, deleted] = [Action::Create, Action::Update, Action::Delete].map(count);
        if kept > 0 {
            let advice = "--prune would delete them";
            output.status(format_args!("On the server and not in the file: {kept}. {advice}."));
        }
        if new + changed + deleted == 0 {
            output.status("There is nothing to change.");
            return Ok(());
        }
        if self.dry_run {
            output
                .status(format_args!("{new} to create, {changed} to update, {deleted} to delete."));
            Exit::WouldChange.now();
        }
        plan.carry_out(&session.client).await?;
        output.status(format_args!("{new} created, {changed} updated, {deleted} deleted."));
        Ok(())
    }
}

fn print(step: &Step<'_>) {
    let (verb, loss) = match (step.action, step.kind) {
        (Some(Action::Create), _) => ("create", ""),
        (Some(Action::Delete), Kind::EventType) => ("delete", ""),
        (Some(Action::Delete), Kind::Application | Kind::Source) => {
            ("delete", ", with its endpoints and its history")
        }
        (Some(Action::Delete), _) => ("delete", ", with its pending deliveries"),
        _ => ("update", ""),
    };
    say(format_args!("{verb} {}{loss}", one_line(&step.subject())));
    for Change { field, before, after } in &step.changes {
        let change = match (before, after) {
            _ if step.action == Some(Action::Create) => shown(&as_text(after), 0),
            _ if before == after => "is changed".to_owned(),
            _ => difference(before, after),
        };
        say(format_args!("    {}: {change}", one_line(field)));
    }
}

/// Both values, cut so that the place where they first differ is in sight.
fn difference(before: &Value, after: &Value) -> String {
    let [before, after] = [before, after].map(as_text);
    let alike = before.chars().zip(after.chars()).take_while(|(was, is)| was == is).count();
    let is_cut = [&before, &after].iter().any(|text| text.chars().count() > VALUE_CHARACTERS);
    let start = if is_cut { alike.saturating_sub(CONTEXT_CHARACTERS) } else { 0 };
    format!("{} -> {}", shown(&before, start), shown(&after, start))
}

fn as_text(value: &Value) -> String {
    if value.is_null() { "not set".to_owned() } else { value.to_string() }
}

/// As much of a text as a plan shows, from the character `start` on.
fn shown(text: &str, start: usize) -> String {
    let mut rest = text.chars().skip(start);
    let part: String = rest.by_ref().take(VALUE_CHARACTERS).collect();
    let ellipsis = |is_cut: bool| if is_cut { "…" } else { "" };
    format!("{}{part}{}", ellipsis(start > 0), ellipsis(rest.next().is_some()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_change_late_in_a_long_value_is_shown() {
        let (long, context) = ("é".repeat(200), "é".repeat(CONTEXT_CHARACTERS - 1));
        assert_eq!(
            difference(&json!([long]), &json!([long, "new"])),
            format!(r#"…{context}"] -> …{context}","new"]"#)
        );
        assert_eq!(difference(&json!(null), &json!(9)), "not set -> 9");
        assert_eq!(shown(&long, 0), "é".repeat(VALUE_CHARACTERS) + "…");
    }
}
