//! The trait behind which the two databases differ.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use surehook_types::time::Timestamp;

use super::batch::Batch;
use super::value::{Row, Value};
use crate::error::Result;

pub(crate) type SqlFuture<'a, T> = BoxFuture<'a, Result<T>>;

/// What a transaction does, given its connection and the time at which it began.
pub(crate) type TxBody =
    Box<dyn FnOnce(Arc<dyn Connection>, Timestamp) -> SqlFuture<'static, ()> + Send>;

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
    /// Inserts the rows in order. `clauses` may hold `ON CONFLICT` and `RETURNING`.
    Insert { table: &'a str, clauses: &'a str },
}

/// A connection inside a transaction.
pub(crate) trait Connection: Send + Sync {
    fn query<'a>(&'a self, sql: &'a str, params: &'a [Value]) -> SqlFuture<'a, Vec<Row>>;

    fn each<'a>(&'a self, step: ForEach<'a>, batch: Batch) -> SqlFuture<'a, Vec<Row>>;

    /// Like [`Self::each`], for a statement whose result is not needed. It may be sent later, in
    /// one round trip with the next statement or the commit. If it fails, that later call returns
    /// the error.
    fn each_unawaited<'a>(&'a self, step: ForEach<'a>, batch: Batch) -> SqlFuture<'a, ()>;

    /// Runs statements in the database's own dialect.
    fn script<'a>(&'a self, sql: &'a str) -> SqlFuture<'a, ()>;

    /// Returns a time before which no new id can appear. A list that stops there skips no row that
    /// commits late. `began` is when this transaction began. Returns `None` if ids always commit in
    /// order.
    fn settled(&self, began: Timestamp) -> SqlFuture<'_, Option<Timestamp>>;

    /// The time that this transaction's ids begin with, given the time at which it began.
    fn id_time(&self, now: Timestamp) -> Timestamp {
        now
    }

    /// Notes that this transaction erases content, which must also be cleared from the database's
    /// files.
    fn note_erasure(&self) {}

    /// A running count of what the database has done for this connection, in a unit of its own.
    fn work_done(&self) -> SqlFuture<'_, i64>;
}
