//! Looking inside a mailbox, and intervening. The calls are methods of [`Mailbox`].

mod action;
mod awaited;
mod find;
mod list;
mod parked;
mod row;
mod size;
mod status;
mod unfinished;

use std::time::Duration;

pub use action::Action;
pub use awaited::{Gap, Listed, Overdue};
pub use find::{Arrival, Found};
pub use list::{Filter, Page};
pub use parked::ParkedCause;
pub use row::{FailedAttempt, InboxRow, OutboxRow, Payload, Side, State};
use serde::{Deserialize, Serialize};
pub use size::Size;
pub use status::{Backlog, Requests, SourceStatus, Status};

use crate::pool::UPKEEP_LIMIT;
use crate::{Error, Mailbox, Param};

/// How many rows of each kind one transaction of a prune deletes.
const PRUNE_BATCH: i32 = 5_000;

/// Which of a key's gaps is to be skipped. A field that is left out matches any gap.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GapName {
    /// Needed if the key has gaps from several origins. The empty text names the gap with none.
    pub origin: Option<String>,
    /// The first missing number.
    pub from: Option<i64>,
    /// The last missing number.
    pub to: Option<i64>,
}

/// What a prune deleted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = MailboxPruned))]
#[non_exhaustive]
pub struct Pruned {
    /// Outbox rows that were sent or skipped.
    pub outbox: i64,
    /// Inbox rows that were handled or skipped.
    pub inbox: i64,
    /// Requests that were answered or timed out.
    pub requests: i64,
    /// Remembered event ids, of both the outbox and the inbox.
    pub dedup_records: i64,
}

impl Mailbox {
    /// Makes a parked or retrying outbox row due now.
    pub async fn retry_outbox(&self, id: i64) -> Result<(), Error> {
        self.intervene("SELECT surehook._retry_outbox($1)", &[&id]).await
    }

    /// Makes a parked or retrying inbox row due now, with all its attempts.
    pub async fn retry_inbox(&self, id: i64) -> Result<(), Error> {
        self.intervene("SELECT surehook._retry_inbox($1)", &[&id]).await
    }

    /// Gives up on an outbox row, so that its key moves on. Receivers will see a gap.
    pub async fn skip_outbox(&self, id: i64) -> Result<(), Error> {
        self.intervene("SELECT surehook._skip_outbox($1)", &[&id]).await
    }

    /// Gives up on an inbox row, so that its object moves on.
    pub async fn skip_inbox(&self, id: i64) -> Result<(), Error> {
        self.intervene("SELECT surehook._skip_inbox($1)", &[&id]).await
    }

    /// Stops waiting for the numbers that an object is missing. If they do come, they are skipped.
    pub async fn skip_gap(&self, source: &str, key: &str) -> Result<(), Error> {
        self.skip_named_gap(source, key, &GapName::default()).await
    }

    /// Like [`Mailbox::skip_gap`], but it is refused unless the gap is still the one that is named.
    pub async fn skip_named_gap(
        &self,
        source: &str,
        key: &str,
        GapName { origin, from, to }: &GapName,
    ) -> Result<(), Error> {
        let sql = "SELECT surehook._skip_gap($1, $2, $3, $4, $5)";
        self.intervene(sql, &[&source, &key, origin, from, to]).await
    }

    /// Makes this mailbox a new origin, and gives its id. Its ids and its keys' numbers, which start
    /// at 1 again, then clash with none that it has sent. Parked rows are sent as new events.
    ///
    /// It is for a database that was copied, or restored from a backup. It is refused while rows are
    /// on their way, since those may have been sent under the old origin.
    pub async fn new_origin(&self) -> Result<String, Error> {
        self.intervene("SELECT surehook._new_origin()", &[]).await?;
        Ok(self.pool.call("SELECT id FROM surehook.identity", &[]).await?[0].get(0))
    }

    /// Runs the handler of a handled or skipped inbox row again. Nothing else ever does.
    pub async fn reprocess(&self, id: i64) -> Result<(), Error> {
        self.intervene("SELECT surehook._reprocess($1)", &[&id]).await
    }

    /// Gives a handle on the same mailbox that makes one command idempotent: a retry, skip,
    /// reprocess, bind or new origin. If a command has succeeded under this key in the last 24
    /// hours, the call does nothing and succeeds.
    pub fn once(&self, key: impl Into<String>) -> Self {
        let mut mailbox = self.clone();
        mailbox.command_key = Some(key.into());
        mailbox
    }

    /// `sql` selects one function, from no table.
    pub(crate) async fn intervene(&self, sql: &str, params: &[&dyn Param]) -> Result<(), Error> {
        let Some(key) = &self.command_key else {
            return self.pool.call(sql, params).await.map(drop);
        };
        let guarded = format!("{sql} WHERE surehook._first_use(${})", params.len() + 1);
        self.pool.call(&guarded, &[params, &[key]].concat()).await.map(drop)
    }

    /// Deletes rows that finished more than `older_than` ago. Keys' counters and objects' last
    /// numbers always stay. So do dedup records, unless `dedup_older_than` is given: an event that
    /// is repeated after its record is gone is handled again.
    pub async fn prune(
        &self,
        older_than: Duration,
        dedup_older_than: Option<Duration>,
    ) -> Result<Pruned, Error> {
        let sql = "SELECT * FROM surehook._prune(
            make_interval(secs => $1), make_interval(secs => $2), $3)";
        // A thousand years is as good as more, and does not overflow.
        let seconds = |age: Duration| age.as_secs_f64().min(3.2e10);
        let params: [&dyn Param; 3] =
            [&seconds(older_than), &dedup_older_than.map(seconds), &PRUNE_BATCH];
        let (mut pruned, mut was_full) = (Pruned::default(), true);
        loop {
            let row = self.pool.call_within(UPKEEP_LIMIT, sql, &params).await?.remove(0);
            self.pool
                .call("UPDATE surehook.identity SET pruned_at = now() WHERE single", &[])
                .await?;
            let [outbox, inbox, requests, ids, locks] =
                ["outbox", "inbox", "requests", "ids", "locks"].map(|kind| row.get::<_, i64>(kind));
            pruned.outbox += outbox;
            pruned.inbox += inbox;
            pruned.requests += requests;
            pruned.dedup_records += ids;
            let full =
                [outbox, inbox, requests, ids, locks].iter().any(|&n| n >= PRUNE_BATCH.into());
            // An inbox row's dedup record can go only in the round after the row.
            let freed = std::mem::replace(&mut was_full, full) && dedup_older_than.is_some();
            if !freed && !full {
                return Ok(pruned);
            }
        }
    }
}
