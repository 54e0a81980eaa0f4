//! SQLite: one writer thread, short reads on other connections, and checkpoints beside them.

mod backup;
mod checkpoint;
mod clock;
mod connection;
mod dialect;
mod file;
mod scrub;
mod writer;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

pub use backup::backup;
use checkpoint::Checkpointer;
use connection::{READER, SqliteConnection};
use tokio::runtime::Handle;
use writer::Writer;

use crate::error::{Error, Result};
use crate::sql::{Mode, TxBody};
use crate::thread::WriterThread;

pub(crate) const MIGRATIONS: &[&str] =
    &[include_str!("001_schema.sql"), include_str!("002_schema.sql")];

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
    pub async fn transact(self: &Arc<Self>, mode: Mode, work: TxBody) -> Result<()> {
        if mode != Mode::Read {
            let result = self.writer.write(work).await;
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
            let result = Handle::current().block_on(read_on(reader.clone(), work));
            this.readers.lock().expect("the pool is never poisoned").push(reader);
            result
        };
        tokio::task::spawn_blocking(read).await.map_err(Error::internal)?
    }

    /// Returns once the files hold no trace of what has been erased.
    pub async fn finish_erasing(&self) -> Result<()> {
        if !self.writer.has_erased() || self.checkpointer.empty_log().await? {
            return Ok(());
        }
        Err(Error::Unavailable(
            "a long read, such as a backup, keeps what was erased in the log; try again".into(),
        ))
    }

    /// Ends all writing, and leaves everything in the database file itself.
    pub async fn close(&self) -> Result<()> {
        self.writer.close().await;
        self.checkpointer.stop();
        if self.checkpointer.empty_log().await? {
            return Ok(());
        }
        Err(Error::Unavailable("another program, such as a backup, is reading it".into()))
    }
}

async fn read_on(connection: Arc<SqliteConnection>, work: TxBody) -> Result<()> {
    connection.execute("BEGIN")?;
    let result = work(connection.clone(), SystemTime::now().into()).await;
    connection.roll_back().and(result)
}
