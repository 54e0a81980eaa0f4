//! An event's outbox and inbox rows, as lines of text.

use surehook_mailbox::operate::{Action, Side, State};
use surehook_types::time::Timestamp;

use super::labeled;
use crate::api::messages::mailboxes::{EventInboxRowOut, EventOutboxRowOut};
use crate::cli::support::output::word;

pub fn outbox_lines(found: &EventOutboxRowOut) -> Vec<String> {
    let EventOutboxRowOut { mailbox, row, explanation, actions } = found;
    let mut lines = vec![
        String::new(),
        format!(
            "outbox of {mailbox}, row {}  {}, published for {} at {}",
            row.id, row.event_type, row.app, row.created_at
        ),
        labeled(&word(row.state), explanation),
    ];
    lines.extend(row.error.iter().map(|error| labeled("error", error)));
    lines.extend(next_attempt(row.state, row.due_at));
    lines.extend(commands(actions, Side::Outbox, row.id, mailbox));
    lines
}

pub fn inbox_lines(found: &EventInboxRowOut) -> Vec<String> {
    let EventInboxRowOut { mailbox, source, received_at, row, explanation, actions } = found;
    let received = format!("received into {source} at {received_at}");
    let Some(row) = row else {
        let heading = format!("inbox of {mailbox}  {received}");
        return vec![String::new(), heading, labeled("pruned", explanation)];
    };
    let mut lines = vec![
        String::new(),
        format!("inbox of {mailbox}, row {}  {}, {received}", row.id, row.event_type),
        labeled(&word(row.state), explanation),
    ];
    for failure in &row.failures {
        let error = failure.error.as_deref().unwrap_or("its error is erased");
        let text = format!("failed at {}: {error:.300}", failure.at);
        lines.push(labeled(&format!("attempt {}", failure.attempt), &text));
    }
    if let Some(at) = row.finished_at.filter(|_| row.state == State::Handled) {
        lines.push(labeled(&format!("attempt {}", row.attempts), &format!("committed at {at}")));
    }
    // The mailbox itself may have parked or skipped the row.
    let last_failure = row.failures.last().and_then(|failure| failure.error.as_ref());
    let other_error = row.error.iter().filter(|error| Some(*error) != last_failure);
    lines.extend(other_error.map(|error| labeled("error", error)));
    lines.extend(next_attempt(row.state, row.due_at));
    lines.extend(commands(actions, Side::Inbox, row.id, mailbox));
    lines
}

fn next_attempt(state: State, due_at: Option<Timestamp>) -> Option<String> {
    due_at.filter(|_| state == State::Retrying).map(|at| labeled("next", &at.to_string()))
}

fn commands(actions: &[Action], side: Side, id: i64, mailbox: &str) -> Vec<String> {
    let database = format!("--database URL_OF_{}", mailbox.to_ascii_uppercase());
    let command = |action: &Action| match action {
        Action::Reprocess => {
            labeled("run again", &format!("surehook mailbox reprocess {id} {database}"))
        }
        other => {
            let verb = word(other);
            labeled(
                &format!("to {verb}"),
                &format!("surehook mailbox {verb} {side} {id} {database}"),
            )
        }
    };
    actions.iter().map(command).collect()
}
