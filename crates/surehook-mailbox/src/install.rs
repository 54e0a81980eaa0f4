//! Creating and upgrading schema `surehook`.

use crate::pool::UPKEEP_LIMIT;
use crate::schema::install_sql;
use crate::{Error, Mailbox};

impl Mailbox {
    /// Creates or upgrades schema `surehook`. It needs no superuser, and is harmless when it is
    /// repeated or when several instances run it at once.
    pub async fn install(&self) -> Result<(), Error> {
        self.pool.run(UPKEEP_LIMIT, &install_sql(), &[]).await.map(drop)
    }

    /// The version of the installed schema, or [`Error::NotInstalled`].
    pub async fn version(&self) -> Result<i32, Error> {
        self.pool.installed_version().await
    }
}
