//! A mailbox belongs to one Surehook server database, so that no other can drain its outbox.
//!
//! An operator needs only [`Mailbox::bind`] and [`Mailbox::unbind`]. The rest is what a server calls:
//! [`Mailbox::attach`] before a batch, [`Mailbox::confirm`] after it, and [`Mailbox::rewind`] when its
//! own mark is below the mailbox's, which shows that its database has lost commits.

use crate::pool::UPKEEP_LIMIT;
use crate::{Error, Mailbox, Param};

/// What a mailbox knows of the server database that it belongs to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Binding {
    /// The server database's id.
    pub server: String,
    /// The mailbox's id.
    pub mailbox: String,
    /// The highest mark that the server has confirmed.
    pub mark: i64,
}

/// An outbox row that a server has stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Receipt {
    pub row_id: i64,
    pub message_id: String,
}

/// The rows that a server had lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rewound {
    /// These are due again.
    pub resent: i64,
    /// These are no longer in the outbox.
    pub pruned: i64,
}

impl Mailbox {
    /// Moves the mailbox to the server database with this id. The one before is then refused.
    pub async fn bind(&self, server: &str) -> Result<(), Error> {
        self.intervene("SELECT surehook._bind($1)", &[&server]).await
    }

    /// Frees the mailbox, for a [`Relay`](crate::Relay) of your own or the next server that uses it.
    pub async fn unbind(&self) -> Result<(), Error> {
        self.pool.call("SELECT surehook._bind(NULL)", &[]).await.map(drop)
    }

    /// Binds the mailbox if it is free. Gives [`Error::BoundElsewhere`] if it is another's.
    pub async fn attach(&self, server: &str) -> Result<Binding, Error> {
        let row = self.pool.call("SELECT * FROM surehook._attach($1)", &[&server]).await?.remove(0);
        Ok(Binding { server: server.into(), mailbox: row.get("mailbox"), mark: row.get("mark") })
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
        let params: [&dyn Param; 5] =
            [&binding.server, &binding.mailbox, &mark, &row_ids, &message_ids];
        self.pool.call("SELECT surehook._confirm($1, $2, $3, $4, $5)", &params).await.map(drop)
    }

    /// Makes the rows due again that were confirmed after the mark that the server has `kept`.
    ///
    /// Gives nothing, and changes nothing, within 10 seconds of a confirmation or while rows are
    /// leased: the database that is ahead may then still be serving.
    pub async fn rewind(&self, binding: &Binding, kept: i64) -> Result<Option<Rewound>, Error> {
        let params: [&dyn Param; 3] = [&binding.server, &binding.mark, &kept];
        let sql = "SELECT * FROM surehook._rewind($1, $2, $3)";
        let row = self.pool.call_within(UPKEEP_LIMIT, sql, &params).await?.remove(0);
        let counts = Option::zip(row.get("resent"), row.get("pruned"));
        Ok(counts.map(|(resent, pruned)| Rewound { resent, pruned }))
    }
}
