//! The one writing connection.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use tokio::sync::Mutex;

use super::clock::WriterClock;
use super::connection::SqliteConnection;
use crate::error::{Error, Result};
use crate::sql::TxBody;
use crate::thread::WriterThread;

/// A commit changes a few bytes in each of many index pages, and the log takes each page whole. So
/// pages are half of SQLite's usual size. That applies only to a new file.
const PRAGMAS: &str = "
    PRAGMA page_size = 2048;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA wal_autocheckpoint = 0;
    PRAGMA journal_size_limit = 134217728;
    PRAGMA cache_size = -8192;
    PRAGMA temp_store = MEMORY;
    PRAGMA secure_delete = ON;
";

/// Its line of waiting writes has no limit here, because each caller limits its own.
#[derive(Clone)]
pub(super) struct Writer {
    thread: WriterThread,
    connection: Arc<SqliteConnection>,
    turn: Arc<Mutex<WriterState>>,
    /// The database file. Closing any handle on it drops all of this process's locks on it,
    /// SQLite's too, so this one is closed after the connection.
    file: Arc<File>,
}

struct WriterState {
    clock: WriterClock,
    closed: bool,
}

impl Writer {
    pub fn open(path: &Path, thread: WriterThread) -> Result<Self> {
        let file = File::options().read(true).write(true).open(path);
        let file = file
            .map_err(|error| Error::Unusable(format!("cannot open {}: {error}", path.display())));
        let file = Arc::new(file?);
        let connection = Arc::new(SqliteConnection::open(path, PRAGMAS)?);
        // A crash may have come between an erasure and its checkpoint.
        connection.set_erased(true);
        let turn = WriterState { clock: WriterClock::resume(&connection)?, closed: false };
        Ok(Self { thread, connection, turn: Arc::new(turn.into()), file })
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// Whether something was erased since the log was last emptied.
    pub fn has_erased(&self) -> bool {
        self.connection.has_erased()
    }

    /// Runs the work in its turn, and commits unless it fails.
    pub async fn write(&self, work: TxBody) -> Result<()> {
        let connection = self.connection.clone();
        let turn = self.turn.clone();
        let in_turn = async move {
            let WriterState { clock, closed } = &mut *turn.lock().await;
            if *closed {
                return Err(Error::Unavailable("the server is stopping".into()));
            }
            // Work that panicked has left its transaction open.
            connection.roll_back()?;
            let now = clock.tick(&connection)?;
            connection.execute("BEGIN IMMEDIATE")?;
            let changes = connection.total_changes();
            let result = work(connection.clone(), now).await.and_then(|()| {
                if connection.total_changes() != changes {
                    clock.save_now_and_then(&connection)?;
                }
                connection.execute("COMMIT")
            });
            connection.roll_back().and(result)
        };
        self.thread.run(in_turn).await?
    }

    /// Runs a job in its turn, with no transaction open.
    pub async fn between_writes<T: Send + 'static>(
        &self,
        job: impl FnOnce(&SqliteConnection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let connection = self.connection.clone();
        let turn = self.turn.clone();
        let in_turn = async move {
            let _turn = turn.lock().await;
            connection.roll_back().and_then(|()| job(&connection))
        };
        self.thread.run(in_turn).await?
    }

    /// Waits for the writes that are in line, and refuses any later one.
    pub async fn close(&self) {
        self.turn.lock().await.closed = true;
    }
}
