//! One SQLite connection. Its calls block, so they run on a blocking thread.

use std::future::ready;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{ErrorCode, OpenFlags, Statement, StatementStatus, ffi};
use surehook_types::time::Timestamp;

use super::dialect::{self, RowStatement};
use crate::error::{Error, Result};
use crate::sql::{Batch, Connection, ForEach, Row, SqlFuture, Value, ValueKind};

/// The pragmas of a connection that only reads.
pub(super) const READER: &str =
    "PRAGMA query_only = ON; PRAGMA cache_size = -1024; PRAGMA temp_store = MEMORY;";

pub(super) struct SqliteConnection {
    connection: Mutex<rusqlite::Connection>,
    /// The writer's next ids begin with this time, in microseconds.
    id_time: AtomicI64,
    /// It has erased something since the log was last emptied.
    erased: AtomicBool,
    /// The steps that SQLite's virtual machine has taken for the store's statements.
    steps: AtomicI64,
}

/// Proof that nothing else can write to the database file.
pub(super) struct WriteLock(());

impl SqliteConnection {
    pub fn open(path: &Path, pragmas: &str) -> Result<Self> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = rusqlite::Connection::open_with_flags(path, flags)?;
        connection.set_prepared_statement_cache_capacity(128);
        // Without this, SQLite prepares a statement again for each new value that could change its
        // plan.
        connection.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        connection.execute_batch(pragmas)?;
        Ok(Self {
            connection: Mutex::new(connection),
            id_time: 0.into(),
            erased: false.into(),
            steps: 0.into(),
        })
    }

    pub fn lock(&self) -> MutexGuard<'_, rusqlite::Connection> {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn execute(&self, sql: &str) -> Result<()> {
        self.lock().prepare_cached(sql)?.execute([])?;
        Ok(())
    }

    /// Runs a query that gives one number.
    pub fn number(&self, sql: &str) -> Result<i64> {
        Ok(self.lock().query_row(sql, [], |row| row.get(0))?)
    }

    pub fn total_changes(&self) -> u64 {
        self.lock().total_changes()
    }

    pub fn set_id_time(&self, time: Timestamp) {
        self.id_time.store(time.micros(), Ordering::Relaxed);
    }

    pub fn has_erased(&self) -> bool {
        self.erased.load(Ordering::SeqCst)
    }

    pub fn set_erased(&self, erased: bool) {
        self.erased.store(erased, Ordering::SeqCst);
    }

    /// Runs a job while this connection holds the file's write lock, which keeps out other programs too.
    pub fn with_write_lock<T>(&self, job: impl FnOnce(&WriteLock) -> Result<T>) -> Result<T> {
        self.execute("BEGIN IMMEDIATE")?;
        let result = job(&WriteLock(()));
        self.roll_back().and(result)
    }

    /// Ends a transaction, unless a failure has ended it already.
    pub fn roll_back(&self) -> Result<()> {
        if self.lock().is_autocommit() { Ok(()) } else { self.execute("ROLLBACK") }
    }

    fn run_once(&self, sql: &str, params: &[Value]) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        let connection = self.lock();
        let mut statement = connection.prepare_cached(sql)?;
        run(&mut statement, params.iter(), &mut rows)?;
        self.count_steps(&statement);
        Ok(rows)
    }

    fn count_steps(&self, statement: &Statement<'_>) {
        let steps = statement.reset_status(StatementStatus::VmStep);
        self.steps.fetch_add(steps.into(), Ordering::Relaxed);
    }

    fn run_each(&self, step: ForEach<'_>, batch: &Batch) -> Result<Vec<Row>> {
        let RowStatement { sql, returned } = dialect::each(step, batch);
        let connection = self.lock();
        let mut statement = connection.prepare_cached(&sql)?;
        let mut rows = Vec::new();
        for index in 0..batch.len() {
            run(&mut statement, batch.columns.iter().map(|(_, values)| &values[index]), &mut rows)?;
            if !returned.is_empty() && connection.changes() > 0 {
                let values: Vec<_> =
                    returned.iter().map(|&column| batch.columns[column].1[index].clone()).collect();
                rows.push(Row(values.into_iter()));
            }
        }
        self.count_steps(&statement);
        Ok(rows)
    }
}

fn run<'a>(
    statement: &mut Statement<'_>,
    params: impl Iterator<Item = &'a Value>,
    rows: &mut Vec<Row>,
) -> Result<()> {
    for (index, value) in (1..=statement.parameter_count()).zip(params) {
        statement.raw_bind_parameter(index, ToSqlOutput::Borrowed(write(value)))?;
    }
    let width = statement.column_count();
    let mut results = statement.raw_query();
    while let Some(row) = results.next()? {
        let values: Vec<_> = (0..width).map(|index| read(row.get_ref_unwrap(index))).collect();
        rows.push(Row(values.into_iter()));
    }
    Ok(())
}

fn write(value: &Value) -> ValueRef<'_> {
    match value {
        Value::Null(_) => ValueRef::Null,
        Value::Bool(flag) => ValueRef::Integer(i64::from(*flag)),
        Value::Int(number) => ValueRef::Integer(*number),
        Value::Text(text) => ValueRef::Text(text.as_bytes()),
        Value::Blob(bytes) => ValueRef::Blob(bytes),
        Value::Id(bytes) => ValueRef::Blob(bytes),
    }
}

fn read(value: ValueRef<'_>) -> Value {
    match value {
        ValueRef::Null | ValueRef::Real(_) => Value::Null(ValueKind::Int),
        ValueRef::Integer(number) => Value::Int(number),
        ValueRef::Text(text) => Value::Text(String::from_utf8_lossy(text).into_owned()),
        ValueRef::Blob(bytes) => Value::Blob(Bytes::copy_from_slice(bytes)),
    }
}

impl Connection for SqliteConnection {
    fn query<'a>(&'a self, sql: &'a str, params: &'a [Value]) -> SqlFuture<'a, Vec<Row>> {
        Box::pin(ready(self.run_once(&dialect::statement(sql), params)))
    }

    fn each<'a>(&'a self, step: ForEach<'a>, batch: Batch) -> SqlFuture<'a, Vec<Row>> {
        Box::pin(ready(self.run_each(step, &batch)))
    }

    fn each_unawaited<'a>(&'a self, step: ForEach<'a>, batch: Batch) -> SqlFuture<'a, ()> {
        Box::pin(ready(self.run_each(step, &batch).map(drop)))
    }

    fn script<'a>(&'a self, sql: &'a str) -> SqlFuture<'a, ()> {
        Box::pin(ready(self.lock().execute_batch(sql).map_err(Error::from)))
    }

    /// With one writer, ids commit in order.
    fn settled(&self, _: Timestamp) -> SqlFuture<'_, Option<Timestamp>> {
        Box::pin(ready(Ok(None)))
    }

    fn id_time(&self, now: Timestamp) -> Timestamp {
        now.max(Timestamp::from_micros(self.id_time.load(Ordering::Relaxed)))
    }

    fn note_erasure(&self) {
        self.set_erased(true);
    }

    fn work_done(&self) -> SqlFuture<'_, i64> {
        Box::pin(ready(Ok(self.steps.load(Ordering::Relaxed))))
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        let message = error.to_string();
        let Some(ffi::Error { code, extended_code }) = error.sqlite_error() else {
            return Self::Internal(message);
        };
        match (code, *extended_code) {
            (_, ffi::SQLITE_CONSTRAINT_UNIQUE | ffi::SQLITE_CONSTRAINT_PRIMARYKEY) => {
                Self::Conflict(message)
            }
            (ErrorCode::NotADatabase, _) => Self::Unusable(message),
            (
                ErrorCode::DiskFull
                | ErrorCode::SystemIoFailure
                | ErrorCode::DatabaseBusy
                | ErrorCode::CannotOpen
                | ErrorCode::ReadOnly
                | ErrorCode::OutOfMemory,
                _,
            ) => Self::Unavailable(message),
            _ => Self::Internal(message),
        }
    }
}
