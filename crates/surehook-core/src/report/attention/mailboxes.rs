//! Mailboxes that cannot be used, or whose rows wait.

use serde::{Deserialize, Serialize};
use surehook_types::name::Uid;
use surehook_types::time::Timestamp;

use super::{Item, Kind, OVERDUE_AFTER, Subject, Waiting, counted, counted_up_to};

/// A mailbox's counts stop here.
const MAX_ROWS: i64 = 100_000;

#[derive(Clone, Debug)]
pub struct MailboxFacts {
    pub name: Uid,
    pub state: MailboxState,
}

#[derive(Clone, Debug)]
pub enum MailboxState {
    Unusable {
        cause: String,
        since: Timestamp,
    },
    Usable {
        boxes: Vec<BoxFacts>,
        /// The earliest deadline of a request whose timeout no worker has taken.
        unhandled_deadline: Option<Timestamp>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum MailboxPart {
    Whole,
    Outbox,
    /// One source of the inbox.
    Inbox(String),
}

/// The unfinished rows of an outbox, or of one source of an inbox.
#[derive(Clone, Debug)]
pub struct BoxFacts {
    pub part: MailboxPart,
    /// The pending and the retrying rows.
    pub due: Option<Waiting>,
    pub retrying: i64,
    pub parked: Option<Waiting>,
    pub gaps: Option<Waiting>,
}

impl MailboxFacts {
    pub(super) fn items(&self, now: Timestamp) -> Vec<Item> {
        let subject = |part| Subject::Mailbox { name: self.name.clone(), part };
        let (boxes, unhandled_deadline) = match &self.state {
            MailboxState::Usable { boxes, unhandled_deadline } => (boxes, *unhandled_deadline),
            MailboxState::Unusable { cause, since } => {
                let detail = "its outbox is not relayed, and its inbox gets nothing";
                let item =
                    Item::new(Kind::MailboxUnusable, subject(MailboxPart::Whole), detail, *since);
                return vec![item.caused_by(cause)];
            }
        };

        let mut items = Vec::new();
        for BoxFacts { part, due, retrying, parked, gaps } in boxes {
            let mut add = |kind, detail: String, since| {
                items.push(Item::new(kind, subject(part.clone()), detail, since));
            };
            if let Some(Waiting { count, since }) = *parked {
                let detail = counted_up_to(MAX_ROWS, count, "row is parked", "rows are parked");
                add(Kind::RowsParked, detail, since);
            }
            if let Some(Waiting { count, since }) = *gaps {
                let detail = counted_up_to(MAX_ROWS, count, "key has a gap", "keys have a gap");
                add(Kind::Gaps, detail, since);
            }
            if let Some(Waiting { count, since }) =
                due.filter(|due| now - due.since >= OVERDUE_AFTER)
            {
                let mut detail = counted_up_to(MAX_ROWS, count, "row waits", "rows wait");
                if *retrying > 0 {
                    detail +=
                        &format!(", of which {}", counted(*retrying, "has failed", "have failed"));
                }
                add(Kind::MailboxLagging, detail, since);
            }
        }
        if let Some(since) = unhandled_deadline.filter(|&deadline| now - deadline >= OVERDUE_AFTER)
        {
            let detail = "a request has passed its deadline, and no worker has taken its timeout";
            items.push(Item::new(
                Kind::RequestsOverdue,
                subject(MailboxPart::Whole),
                detail,
                since,
            ));
        }
        items
    }
}
