//! Background work that no node is doing.

use serde::{Deserialize, Serialize};

use super::{Item, Kind, MAX_COUNT, Subject, Waiting, counted_up_to};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WorkKind {
    Lanes,
    /// Counted by application.
    FanOuts,
    Tasks,
    /// Counted by application.
    Chores,
    Emails,
}

impl WorkKind {
    pub const ALL: [Self; 5] =
        [Self::Lanes, Self::FanOuts, Self::Tasks, Self::Chores, Self::Emails];
}

/// Work of one kind that is overdue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stuck {
    pub kind: WorkKind,
    pub waiting: Waiting,
}

impl Stuck {
    pub fn count_in(all: &[Self], kind: WorkKind) -> i64 {
        all.iter().filter(|stuck| stuck.kind == kind).map(|stuck| stuck.waiting.count).sum()
    }

    pub(super) fn item(&self) -> Item {
        let applications = ("application has", "applications have");
        let ((one, many), rest) = match self.kind {
            WorkKind::Lanes => {
                (("endpoint has", "endpoints have"), "deliveries that no node takes")
            }
            WorkKind::FanOuts => (applications, "accepted messages that are not queued yet"),
            WorkKind::Tasks => (("task has", "tasks have"), "made no progress"),
            WorkKind::Chores => {
                (applications, "a deletion, an erasure or a change that is unfinished")
            }
            WorkKind::Emails => (("email has", "emails have"), "not been sent; check --smtp-url"),
        };
        let detail = format!("{} {rest}", counted_up_to(MAX_COUNT, self.waiting.count, one, many));
        Item::new(Kind::WorkStuck, Subject::Work(self.kind), detail, self.waiting.since)
    }
}
