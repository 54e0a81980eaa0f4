//! Opening a store: the database, its schema, and the writer that accepts messages.

use tokio::sync::mpsc;

use crate::accept::writer::start_writer;
use crate::database::Database;
use crate::error::Result;
use crate::keyring::Keyring;
use crate::location::Location;
use crate::store::Store;
use crate::thread::WriterThread;
use crate::wakeup::Wakeup;

impl Store {
    /// Opens and migrates the database. After each commit, its wake-ups for this node go to `wakeups`.
    pub async fn open(
        location: &Location,
        keyring: Keyring,
        wakeups: mpsc::UnboundedSender<Wakeup>,
    ) -> Result<Self> {
        let thread = WriterThread::start()?;
        let database = Database::open(location, keyring, wakeups, &thread)?;
        database.exclusive(|tx| async move { tx.database().migrate().await }).await?;
        let submissions = start_writer(database.with_own_connections(), &thread);
        let store = Self::new(database, submissions);
        // A crash may have interrupted an erasure. If this fails, a later checkpoint finishes it.
        if let Err(error) = store.finish_erasing().await {
            tracing::warn!(%error, "the first checkpoint must wait");
        }
        Ok(store)
    }
}
