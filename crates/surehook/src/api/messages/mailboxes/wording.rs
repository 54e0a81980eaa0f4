//! Where a mailbox's row stands, in words.

use surehook_core::model::endpoint::Link;
use surehook_mailbox::operate::{InboxRow, State};

/// Said wherever messages are sent to an inbox again.
pub const REPLAY_RUNS_NO_HANDLER: &str = "An inbox takes each event once, so sending it one that \
    it already has runs no handler. To run that again, reprocess the inbox row.";

pub fn of_outbox_row(state: State) -> &'static str {
    match state {
        State::Sent => "It has left the outbox.",
        State::Skipped => "It never left the outbox: someone skipped it.",
        State::Parked => "It has not left the outbox: it was refused, and waits for a person.",
        State::Retrying => "It has not left the outbox: sending it failed, and is tried again.",
        State::Blocked => "It has not left the outbox: it waits for an earlier row of its key.",
        _ => "It has not left the outbox: it waits for the relay.",
    }
}

pub fn of_inbox_row(row: Option<&InboxRow>) -> &'static str {
    let Some(row) = row else {
        return "It was handled or skipped, and its row has been pruned.";
    };
    match row.state {
        State::Handled => "Its handler has committed.",
        State::Skipped => "It was skipped.",
        State::Parked => "Not handled: it waits for a person.",
        State::Retrying => "Not handled yet: its handler failed, and is tried again.",
        State::Blocked => {
            "Not handled yet: it waits for another row of its key, or for a missing number."
        }
        _ if row.attempts > 0 => "Not handled yet: a worker has claimed it.",
        _ => "Not handled yet: no worker has claimed it.",
    }
}

pub fn forgotten_by(link: &Link) -> String {
    format!(
        "It was delivered to the source {} of the mailbox {}, which has no record of it now. That \
         database was restored, or its dedup records were pruned. A resend would be handled.",
        link.name, link.connection
    )
}

/// Sentences on an event's inbox rows, the worst first. A row that has been pruned has no state.
pub fn handling_summary(states: &[Option<State>]) -> Vec<String> {
    let outcome = |state: &Option<State>| match state {
        Some(State::Parked) => (0, "Parked, and not handled,"),
        Some(State::Skipped) => (2, "Skipped"),
        Some(State::Handled) => (3, "Handled"),
        None => (4, "Finished and pruned"),
        Some(_) => (1, "Not handled yet"),
    };
    let mut outcomes: Vec<_> = states.iter().map(outcome).collect();
    outcomes.sort_unstable();
    let sentence = |alike: &[(u8, &str)]| match alike {
        [(_, words)] => format!("{words} in 1 inbox."),
        several => format!("{} in {} inboxes.", several[0].1, several.len()),
    };
    outcomes.chunk_by(PartialEq::eq).map(sentence).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_summary_puts_the_worst_first() {
        let states = [State::Handled, State::Blocked, State::Parked, State::Pending].map(Some);
        assert_eq!(
            handling_summary(&states).join(" "),
            "Parked, and not handled, in 1 inbox. Not handled yet in 2 inboxes. Handled in 1 inbox."
        );
    }
}
