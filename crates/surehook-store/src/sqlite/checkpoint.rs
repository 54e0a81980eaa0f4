//! Moves the write-ahead log into the database file, off the writer's path.
//!
//! Usually the log is then reused. After an erasure it is emptied, as it still has the old pages.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tokio::sync::{Mutex, Notify};
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::sleep;

use super::connection::{READER, SqliteConnection, WriteLock};
use super::scrub::Scrubber;
use super::writer::Writer;
use crate::error::{Error, Result};

/// The length at which the log is moved. In a longer log, more writes to one page become a single
/// write to the file.
const LOG_BYTES: i64 = 64 << 20;
const CHECK_EVERY: Duration = Duration::from_millis(50);

/// A log that grows afresh is slower to write than one that is reused. So erasures that nobody waits
/// for empty it only this often.
const EMPTY_EVERY: Duration = Duration::from_secs(10);

/// How long emptying the log waits for the reads that still need it.
const READS_LIMIT: Duration = Duration::from_secs(3);

/// `PRAGMA user_version` of a file whose free space holds nothing that was deleted.
const SCRUBBED: i64 = 1;

pub(super) struct Checkpointer {
    checkpoints: Arc<Checkpoints>,
    task: JoinHandle<()>,
}

struct Checkpoints {
    written: Notify,
    /// A write failed. If the disk is full, reusing the log may make room.
    urgent: AtomicBool,
    log: Arc<Mutex<Log>>,
    writer: Writer,
}

#[derive(Clone, Copy, PartialEq)]
enum Goal {
    ReuseIfLong,
    Reuse,
    Empty,
}

impl Checkpointer {
    pub fn start(path: &Path, writer: Writer) -> Result<Self> {
        let log = Arc::new(Mutex::new(Log::open(path, writer.clone())?));
        let (written, urgent) = Default::default();
        let checkpoints = Arc::new(Checkpoints { written, urgent, log, writer });
        Ok(Self { checkpoints: checkpoints.clone(), task: tokio::spawn(checkpoints.run()) })
    }

    pub fn notice_write(&self, failed: bool) {
        self.checkpoints.urgent.fetch_or(failed, Ordering::Relaxed);
        self.checkpoints.written.notify_one();
    }

    /// Stops the background checkpoints. [`Self::empty_log`] still works.
    pub fn stop(&self) {
        self.task.abort();
    }

    /// Moves all that is committed into the file, and leaves no old page or row behind. Returns false
    /// if a long read, such as a backup, still needs the log.
    pub async fn empty_log(&self) -> Result<bool> {
        let began = Instant::now();
        while !self.checkpoints.checkpoint(Goal::Empty).await? {
            if began.elapsed() > READS_LIMIT {
                return Ok(false);
            }
            sleep(CHECK_EVERY).await;
        }
        Ok(true)
    }
}

impl Drop for Checkpointer {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Checkpoints {
    async fn run(self: Arc<Self>) {
        let mut emptied_at = Instant::now();
        loop {
            self.written.notified().await;
            sleep(CHECK_EVERY).await;
            let goal = if self.urgent.swap(false, Ordering::Relaxed) {
                Goal::Reuse
            } else if self.writer.has_erased() && emptied_at.elapsed() > EMPTY_EVERY {
                emptied_at = Instant::now();
                Goal::Empty
            } else {
                Goal::ReuseIfLong
            };
            if let Err(error) = self.checkpoint(goal).await {
                tracing::warn!(%error, "a checkpoint failed");
            }
        }
    }

    /// Returns whether the whole log was moved.
    async fn checkpoint(&self, goal: Goal) -> Result<bool> {
        let mut log = self.log.clone().lock_owned().await;
        let catch_up = move || log.catch_up(goal).map(|caught_up| caught_up.then_some(log));
        // The log starts over only once all of it is moved, so the writer must wait for the last
        // few pages. That wait is skipped if a long read, such as a backup, would make it useless.
        match spawn_blocking(catch_up).await.map_err(Error::internal)?? {
            Some(mut log) => {
                self.writer.between_writes(move |writer| log.finish(writer, goal)).await
            }
            None => Ok(false),
        }
    }
}

struct Log {
    connection: SqliteConnection,
    reader: SqliteConnection,
    scrubber: Scrubber,
    page_bytes: i64,
    /// This field comes last, so that it is dropped last: the writer's file must outlive the
    /// connections.
    writer: Writer,
}

impl Log {
    fn open(path: &Path, writer: Writer) -> Result<Self> {
        let pragmas = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA busy_timeout = 20;";
        let connection = SqliteConnection::open(path, pragmas)?;
        let page_bytes = connection.number("PRAGMA page_size")?;
        let scrubber = Scrubber::new(path, page_bytes as usize);
        let reader = SqliteConnection::open(path, READER)?;
        Ok(Self { connection, reader, scrubber, page_bytes, writer })
    }

    /// Moves most of the log while the writer goes on, and returns whether to finish now.
    fn catch_up(&mut self, goal: Goal) -> Result<bool> {
        let logged = self.checkpoint("NOOP")?.logged;
        if goal == Goal::ReuseIfLong && logged * self.page_bytes < LOG_BYTES {
            return Ok(false);
        }
        self.move_pages()?;
        Ok(self.move_pages()?.moved >= logged)
    }

    fn move_pages(&mut self) -> Result<CheckpointProgress> {
        // A checkpoint stops at the oldest open read. So this read keeps it from moving frames that
        // the scrubber has not seen. Once moved, the writer could overwrite them.
        self.reader.execute("BEGIN")?;
        let progress = (self.reader.number("SELECT count(*) FROM sqlite_schema"))
            .and_then(|_| self.show_scrubber())
            .and_then(|()| self.checkpoint("PASSIVE"));
        self.reader.roll_back().and(progress)
    }

    /// Runs while the writer waits. Returns whether the whole log was moved.
    fn finish(&mut self, writer: &SqliteConnection, goal: Goal) -> Result<bool> {
        self.show_scrubber()?;
        if self.checkpoint(if goal == Goal::Empty { "TRUNCATE" } else { "RESTART" })?.busy {
            return Ok(false);
        }
        let is_first = goal == Goal::Empty && writer.number("PRAGMA user_version")? < SCRUBBED;

        if !writer.with_write_lock(|lock| self.scrub(writer, lock, is_first))? {
            return Ok(false);
        }
        if is_first {
            writer.execute(&format!("PRAGMA user_version = {SCRUBBED}"))?;
            return self.finish(writer, goal);
        }
        if goal == Goal::Empty {
            writer.set_erased(false);
        }
        Ok(true)
    }

    /// Set `whole_file` for a file that was written without `secure_delete`, or without the
    /// scrubber.
    fn scrub(
        &mut self,
        writer: &SqliteConnection,
        lock: &WriteLock,
        whole_file: bool,
    ) -> Result<bool> {
        let CheckpointProgress { logged, moved, .. } = self.checkpoint("NOOP")?;
        if moved < logged {
            return Ok(false);
        }
        let file = self.writer.file();
        if whole_file {
            self.scrubber.scrub_all(file, lock).map_err(cannot_scrub)?;
        }
        if self.scrubber.scrub(file, lock).map_err(cannot_scrub)? || whole_file {
            // Empties the writer's cache, or it would write the leftovers back from there.
            writer.execute("PRAGMA shrink_memory")?;
        }
        Ok(true)
    }

    fn show_scrubber(&mut self) -> Result<()> {
        // The salt is read first, so that an old count of frames is never taken for the new log's.
        let Some(salt) = self.scrubber.salt().map_err(cannot_scrub)? else { return Ok(()) };
        let frames = self.checkpoint("NOOP")?.logged.try_into().unwrap_or(0);
        self.scrubber.read_log(salt, frames).map_err(cannot_scrub)
    }

    fn checkpoint(&self, mode: &str) -> Result<CheckpointProgress> {
        let pragma = format!("PRAGMA wal_checkpoint({mode})");
        Ok(self.connection.lock().query_row(&pragma, [], |row| {
            Ok(CheckpointProgress { busy: row.get(0)?, logged: row.get(1)?, moved: row.get(2)? })
        })?)
    }
}

struct CheckpointProgress {
    /// A reader kept the checkpoint from doing all that its mode asks for.
    busy: bool,
    /// The pages that are in the log, and how many of them have been moved.
    logged: i64,
    moved: i64,
}

fn cannot_scrub(error: std::io::Error) -> Error {
    Error::Unavailable(format!("cannot clear the file's free space: {error}"))
}
