//! What a database knows of the mailboxes that belong to it.
//!
//! For each mailbox it keeps a mark, which rises after every batch of rows. The mailbox keeps a
//! copy of the mark. So a database that was restored from a backup finds its own mark lower than
//! the mailbox's.

use aws_lc_rs::digest::{SHA256, digest};
use bytes::Buf;

use crate::error::{Error, Result};
use crate::handles::{DatabaseInfo, Mailboxes, MailboxesMut};
use crate::sql::params;

impl DatabaseInfo<'_> {
    /// The database's id. It is made with the database, and stays the same in its backups and after
    /// `surehook migrate`.
    pub async fn id(self) -> Result<String> {
        let id = self.setting("database_id").await?;
        id.ok_or_else(|| Error::internal("the database has no id"))
    }

    /// Eight hexadecimal digits that stand for where the database is. They differ for most copies
    /// of it, and stay the same through a failover, or a restore into the same database.
    pub async fn location_hash(self) -> Result<String> {
        let sql = match self.tx.is_clustered() {
            true => {
                "SELECT concat(system_identifier, '/', current_database()) FROM pg_control_system()"
            }
            false => "SELECT file FROM pragma_database_list WHERE name = 'main'",
        };
        let location: String = self.tx.first(sql, &[]).await?.unwrap_or_default();
        let hash = digest(&SHA256, location.as_bytes());
        Ok(format!("{:08x}", hash.as_ref().get_u32()))
    }
}

impl Mailboxes<'_> {
    /// Zero for a mailbox that has none yet.
    pub async fn mark(self, mailbox: &str) -> Result<i64> {
        let sql = "SELECT mark FROM mailbox_marks WHERE mailbox = $1";
        Ok(self.tx.first(sql, params![mailbox]).await?.unwrap_or(0))
    }
}

impl MailboxesMut<'_> {
    /// Marks follow the clock, so two copies of a database do not both reach the same one.
    pub async fn raise_mark(self, mailbox: &str) -> Result<i64> {
        let sql = "INSERT INTO mailbox_marks (mailbox, mark) VALUES ($1, $2)
                   ON CONFLICT (mailbox)
                   DO UPDATE SET mark = greatest(mailbox_marks.mark + 1, excluded.mark)
                   RETURNING mark";
        let mark = self.tx.first(sql, params![mailbox, self.tx.now()]).await?;
        mark.ok_or_else(|| Error::internal("an upsert gave no row"))
    }
}
