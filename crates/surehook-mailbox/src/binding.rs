//! A mailbox belongs to one Surehook server database, so that no other can drain its outbox.
//!
//! An operator needs only [`Mailbox::bind`] and [`Mailbox::unbind`]. The rest is what a server calls:
//! [`Mailbox::attach`] before a batch, [`Mailbox::confirm`] after it, and [`Mailbox::rewind`] when its
//! own mark is below the mailbox's, which shows that its database has lost commits.

use std::time::SystemTime;

use crate::pool::UPKEEP_LIMIT;
use crate::{Error, Mailbox, Param};

/// What a mailbox knows of the server database that it belongs to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Binding {
    /// The server database's id, which its copies share.
    pub server: String,
    /// A hash of that database's location, which tells it from its copies. Absent until a server
    /// has reported it.
    pub location: Option<String>,
    /// The mailbox's id.
    pub mailbox: String,
    /// The highest mark that the server has confirmed. A mark is a counter that the server raises
    /// with each batch that it stores.
    pub mark: i64,
    /// Nothing was confirmed in the last 10 seconds.
    pub is_silent: bool,
    /// Nothing was confirmed since the mailbox was bound.
    pub is_unused: bool,
}

/// The highest number that an inbox has had for one origin's key.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LastNumber {
    /// Whose numbers these are.
    pub origin: String,
    /// The object that the events are about.
    pub key: String,
    /// The highest number.
    pub sequence: i64,
}

/// An outbox row that a server has stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Receipt {
    /// The outbox row's id.
    pub row_id: i64,
    /// The id that the server gave its message.
    pub message_id: String,
}

/// The rows that a server had lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rewound {
    /// How many are due to be sent again.
    pub resent: i64,
    /// How many cannot be sent again, because they were pruned from the outbox.
    pub pruned: i64,
}

impl Mailbox {
    /// Moves the mailbox to a server database, by the name that its server shows when it is refused.
    pub async fn bind(&self, server: &str) -> Result<(), Error> {
        self.intervene("SELECT surehook._bind($1)", &[&server]).await
    }

    /// Frees the mailbox, for a [`Relay`](crate::Relay) of your own or the next server that uses it.
    pub async fn unbind(&self) -> Result<(), Error> {
        self.pool.call("SELECT surehook._bind(NULL)", &[]).await.map(drop)
    }

    /// Binds the mailbox to a database's id if it is free, and gives its binding, whoever has it.
    pub async fn attach(&self, server: &str) -> Result<Binding, Error> {
        let row = self.pool.call("SELECT * FROM surehook._attach($1)", &[&server]).await?.pop();
        let row = row.ok_or_else(|| Error::Unavailable("the mailbox was just freed".into()))?;
        Ok(Binding {
            server: row.get("bound_server"),
            location: row.get("location"),
            mailbox: row.get("mailbox"),
            mark: row.get("mark"),
            is_silent: row.get("silent"),
            is_unused: row.get("unused"),
        })
    }

    /// Notes that the server's database has moved to `location`. It does nothing if the binding has
    /// changed since it was read, or was confirmed in the last 10 seconds.
    pub async fn follow(&self, binding: &Binding, location: &str) -> Result<(), Error> {
        let params: [&dyn Param; 3] = [&binding.server, &location, &binding.mark];
        self.pool.call("SELECT surehook._follow($1, $2, $3)", &params).await.map(drop)
    }

    /// The highest number of each key that the inbox has received since a time, from origins that
    /// begin with `prefix`. It reads the whole inbox.
    pub async fn last_numbers(
        &self,
        prefix: &str,
        since: SystemTime,
    ) -> Result<Vec<LastNumber>, Error> {
        let sql = "SELECT origin, key, max(sequence) FROM surehook.inbox
                   WHERE starts_with(origin, $1) AND created_at >= $2 AND sequence IS NOT NULL
                   GROUP BY origin, key";
        let rows = self.pool.call_within(UPKEEP_LIMIT, sql, &[&prefix, &since]).await?;
        let read = |row: &tokio_postgres::Row| LastNumber {
            origin: row.get(0),
            key: row.get(1),
            sequence: row.get(2),
        };
        Ok(rows.iter().map(read).collect())
    }

    /// Notes that the server has committed a new mark, and these rows before it.
    pub async fn confirm(
        &self,
        binding: &Binding,
        mark: i64,
        receipts: &[Receipt],
    ) -> Result<(), Error> {
        let (row_ids, message_ids): (Vec<i64>, Vec<&str>) =
            receipts.iter().map(|receipt| (receipt.row_id, &*receipt.message_id)).unzip();
        let params: [&dyn Param; 6] =
            [&binding.server, &binding.location, &binding.mailbox, &mark, &row_ids, &message_ids];
        self.pool.call("SELECT surehook._confirm($1, $2, $3, $4, $5, $6)", &params).await.map(drop)
    }

    /// Makes the rows due again that were confirmed after the mark that the server has `kept`.
    ///
    /// Gives nothing, and changes nothing, within 10 seconds of a confirmation or while rows are
    /// leased: the database that is ahead may then still be serving.
    pub async fn rewind(&self, binding: &Binding, kept: i64) -> Result<Option<Rewound>, Error> {
        let params: [&dyn Param; 4] = [&binding.server, &binding.location, &binding.mark, &kept];
        let sql = "SELECT * FROM surehook._rewind($1, $2, $3, $4)";
        let row = self.pool.call_within(UPKEEP_LIMIT, sql, &params).await?.remove(0);
        let counts = Option::zip(row.get("resent"), row.get("pruned"));
        Ok(counts.map(|(resent, pruned)| Rewound { resent, pruned }))
    }
}
