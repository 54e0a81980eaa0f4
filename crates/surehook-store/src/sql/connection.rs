//! The trait behind which the two databases differ.

use std::pin::Pin;
use std::sync::Arc;

use surehook_types::time::Timestamp;

use super::batch::Batch;
use super::value::{Row, Value};
use crate::error::Result;

pub(crate) type Reply<'a, T> = Pin<Box<dyn Future<Output = Result<T>> + Send + 'a>>;

/// What a transaction does, given its connection and the time at which it began.
pub(crate) type TxBody =
    Box<dyn FnOnce(Arc<dyn Connection>, Timestamp) -> Reply<'static, ()> + Send>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Read,
    Write,
    /// A write with no time limit, for migrations and transfers. One runs at a time.
    Exclusive,
}

/// What to do with each row of a batch.
#[derive(Clone, Copy)]
pub(crate) enum ForEach<'a> {
    /// A statement that reads from `batch`.
    Run(&'a str),
    /// In order. `clauses` may hold `ON CONFLICT` and `RETURNING`.
    Insert { table: &'a str, clauses: &'a str },
}

/// A connection inside a transaction.
pub(crate) trait Connection: Send + Sync {
    fn query<'a>(&'a self, sql: &'a str, params: &'a [Value]) -> Reply<'a, Vec<Row>>;

    fn each<'a>(&'a self, step: ForEach<'a>, batch: Batch) -> Reply<'a, Vec<Row>>;

    /// The same with no result, so it may travel ahead of the next statement or the commit, in one
    /// round trip. Its error is then that one's.
    fn each_unawaited<'a>(&'a self, step: ForEach<'a>, batch: Batch) -> Reply<'a, ()>;

    /// Runs statements in the database's own dialect.
    fn script<'a>(&'a self, sql: &'a str) -> Reply<'a, ()>;

    /// Gives a time before which no further id can appear, so that a list which stops there skips
    /// no row that commits late. `began` is when this transaction did. Gives none if ids
    /// always commit in order.
    fn settled(&self, began: Timestamp) -> Reply<'_, Option<Timestamp>>;

    /// The time that this transaction's ids begin with, given the time at which it began.
    fn id_time(&self, now: Timestamp) -> Timestamp {
        now
    }

    /// Notes that this transaction removes content, of which the files are to keep no trace.
    fn note_erasure(&self) {}

    /// A running count of what the database has done for this connection, in a unit of its own.
    fn work_done(&self) -> Reply<'_, i64>;
}
