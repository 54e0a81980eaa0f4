//! What a database knows of the mailboxes that belong to it.
//!
//! For each it keeps a mark, which rises after every batch of rows. The mailbox keeps a copy, so a
//! database that was restored from a backup finds that its own is the lower.

use crate::sql::params;
use crate::{Error, Result, Tx};

impl Tx {
    /// It is made with the database, and is the same in its backups and after `surehook migrate`.
    pub async fn database_id(&self) -> Result<String> {
        let id = self.setting("database_id").await?;
        id.ok_or_else(|| Error::internal("the database has no id"))
    }

    /// Zero for a mailbox that has none yet.
    pub async fn mailbox_mark(&self, mailbox: &str) -> Result<i64> {
        let sql = "SELECT mark FROM mailbox_marks WHERE mailbox = $1";
        Ok(self.first(sql, params![mailbox]).await?.unwrap_or(0))
    }

    /// Marks follow the clock, so two copies of a database do not both reach the same one.
    pub async fn raise_mailbox_mark(&self, mailbox: &str) -> Result<i64> {
        let sql = "INSERT INTO mailbox_marks (mailbox, mark) VALUES ($1, $2)
                   ON CONFLICT (mailbox)
                   DO UPDATE SET mark = greatest(mailbox_marks.mark + 1, excluded.mark)
                   RETURNING mark";
        let mark = self.first(sql, params![mailbox, self.now()]).await?;
        mark.ok_or_else(|| Error::internal("an upsert gave no row"))
    }
}
