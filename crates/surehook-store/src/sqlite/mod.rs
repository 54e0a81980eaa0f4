//! SQLite: one writer thread, short reads on other connections, and checkpoints beside them.

mod backup;
mod checkpoint;
mod connection;
mod dialect;
mod file;
mod writer;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

pub use backup::backup;
use checkpoint::Checkpointer;
use connection::SqliteConnection;
use surehook_core::time::Timestamp;
use tokio::runtime::Handle;
use writer::Writer;

use crate::sql::{Mode, Work};
use crate::thread::WriterThread;
use crate::{Error, Result};

pub(crate) const MIGRATIONS: &[&str] = &[
    include_str!("001_schema.sql"),
    concat!(
        include_str!("002/origins.sql"),
        include_str!("002/sources.sql"),
        include_str!("002/endpoints.sql"),
        include_str!("002/history.sql"),
    ),
];

const READER: &str =
    "PRAGMA query_only = ON; PRAGMA cache_size = -1024; PRAGMA temp_store = MEMORY;";

pub(crate) struct Sqlite {
    path: PathBuf,
    readers: Mutex<Vec<Arc<SqliteConnection>>>,
    checkpointer: Checkpointer,
    writer: Writer,
    _lock: File,
}

impl Sqlite {
    pub fn open(path: &Path, thread: WriterThread) -> Result<Self> {
        let (path, lock) = file::claim(path)?;
        let writer = Writer::open(&path, thread)?;
        let checkpointer = Checkpointer::start(&path, writer.clone())?;
        Ok(Self { path, readers: Mutex::default(), checkpointer, writer, _lock: lock })
    }

    /// Runs the work, and commits unless it fails.
    pub async fn transact(self: &Arc<Self>, mode: Mode, work: Work) -> Result<()> {
        if mode != Mode::Read {
            let write = |connection, now| run(connection, "BEGIN IMMEDIATE", work, now);
            let result = self.writer.run(write).await;
            self.checkpointer.notice_write(result.is_err());
            return result;
        }
        let this = self.clone();
        let read = move || {
            let idle = this.readers.lock().expect("the pool is never poisoned").pop();
            let reader = match idle {
                Some(reader) => reader,
                None => Arc::new(SqliteConnection::open(&this.path, READER)?),
            };
            let now = SystemTime::now().into();
            let result = Handle::current().block_on(run(reader.clone(), "BEGIN", work, now));
            this.readers.lock().expect("the pool is never poisoned").push(reader);
            result
        };
        tokio::task::spawn_blocking(read).await.map_err(Error::internal)?
    }
}

async fn run(
    connection: Arc<SqliteConnection>,
    begin: &str,
    work: Work,
    now: Timestamp,
) -> Result<()> {
    // Work that panicked has left its transaction open.
    connection.roll_back()?;
    connection.execute(begin)?;
    let result = work(connection.clone(), now).await.and_then(|()| connection.execute("COMMIT"));
    connection.roll_back().and(result)
}
