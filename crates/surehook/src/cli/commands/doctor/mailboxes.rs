//! Whether a mailbox has grown large with nobody pruning it.

use std::time::Duration;

use indicatif::HumanBytes;
use surehook_mailbox::operate::Size;
use surehook_types::time::Timestamp;

use super::findings::{CheckVerdict, Finding};
use crate::api::admin::mailboxes::MailboxOut;

const LARGE_BYTES: i64 = 1 << 30;
const LARGE_ROWS: i64 = 1_000_000;

/// A monthly schedule prunes more often than this.
const PRUNED_WITHIN: Duration = Duration::from_hours(35 * 24);

/// One that cannot be read is in the list of what needs attention.
pub fn of_sizes(mailboxes: &[MailboxOut], now: Timestamp) -> Vec<Finding> {
    let judge = |mailbox: &MailboxOut| Some(size(&mailbox.name, mailbox.size.as_ref()?, now));
    mailboxes.iter().filter_map(judge).collect()
}

fn size(name: &str, Size { bytes, rows, pruned_at, .. }: &Size, now: Timestamp) -> Finding {
    let pruned = match pruned_at {
        Some(at) => {
            format!("was last pruned at {}", Timestamp::from_micros(at.seconds() * 1_000_000))
        }
        None => "has no record of a prune".into(),
    };
    let on_disk = HumanBytes(bytes.unsigned_abs());
    let facts = format!("{name} takes {on_disk}, for about {rows} rows, and {pruned}");
    let is_large = *bytes >= LARGE_BYTES || *rows >= LARGE_ROWS;
    if is_large && pruned_at.is_none_or(|at| at + PRUNED_WITHIN < now) {
        let advice = "give --mailbox-retention, or schedule `surehook mailbox prune`";
        return CheckVerdict::Warning.on("mailboxes", format!("{facts}; {advice}"));
    }
    CheckVerdict::Ok.on("mailboxes", facts)
}

#[cfg(test)]
mod tests {
    use CheckVerdict::{Ok, Warning};
    use surehook_types::time::DAY;

    use super::*;

    #[test]
    fn a_large_mailbox_must_have_been_pruned_lately() {
        let now = Timestamp::MIN + 100 * DAY;
        for (bytes, rows, days_ago, verdict) in [
            (LARGE_BYTES - 1, LARGE_ROWS - 1, None, Ok),
            (LARGE_BYTES, 0, None, Warning),
            (0, LARGE_ROWS, Some(36), Warning),
            (LARGE_BYTES, LARGE_ROWS, Some(35), Ok),
        ] {
            let mut facts = Size::default();
            facts.bytes = bytes;
            facts.rows = rows;
            facts.pruned_at = days_ago.map(|days: u32| now - days * DAY);
            assert_eq!(size("shop", &facts, now).verdict, verdict, "{facts:?}");
        }
    }
}
