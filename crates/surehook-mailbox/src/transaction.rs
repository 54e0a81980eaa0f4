//! The user's transaction, which is run again when it loses a race.

use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use surehook_postgres::Connection;
use tokio_postgres::Row;

use crate::param::typed;
use crate::pool::{self, Borrowed, TIME_LIMIT, within};
use crate::wait::Backoff;
use crate::{Error, Mailbox, Param};

/// How often a transaction is run before its conflict is returned. The waits add up to about five
/// seconds.
const MAX_RUNS: u32 = 20;

/// A transaction's isolation level, whatever the database's default is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Isolation {
    /// Each statement sees what was committed before it began.
    #[default]
    ReadCommitted,
    /// Every statement sees the same snapshot.
    RepeatableRead,
    /// The result is as if transactions had run one at a time.
    Serializable,
}

impl Isolation {
    fn sql(self) -> &'static str {
        match self {
            Self::ReadCommitted => "READ COMMITTED",
            Self::RepeatableRead => "REPEATABLE READ",
            Self::Serializable => "SERIALIZABLE",
        }
    }
}

/// An open transaction. Its statements are unnamed, so they work behind PgBouncer, as long as
/// columns of your own types, such as enums, are selected as text.
pub struct Tx {
    connection: Arc<Connection>,
    state: Arc<TxState>,
}

/// What has happened in a transaction. It is kept here because the user's own error type may hide it.
#[derive(Default)]
struct TxState {
    published: AtomicBool,
    ended: AtomicBool,
    /// The kind of the first error that a statement gave.
    fault: OnceLock<TxFault>,
}

#[derive(PartialEq)]
enum TxFault {
    Conflict,
    Outage,
    Other,
}

impl TxState {
    fn note<T>(&self, result: Result<T, tokio_postgres::Error>) -> Result<T, Error> {
        result.map_err(Error::from).inspect_err(|error| {
            self.fault.get_or_init(|| match (error.is_conflict(), error.is_passing()) {
                (true, _) => TxFault::Conflict,
                (_, true) => TxFault::Outage,
                _ => TxFault::Other,
            });
        })
    }
}

impl Tx {
    /// Runs a statement, and gives the number of rows that it changed.
    pub async fn execute(&self, sql: &str, params: &[&dyn Param]) -> Result<u64, Error> {
        self.state.note(self.open()?.execute_typed(sql, &typed(params)).await)
    }

    /// Runs a statement, and gives its rows.
    pub async fn query(&self, sql: &str, params: &[&dyn Param]) -> Result<Vec<Row>, Error> {
        self.state.note(self.open()?.query_typed(sql, &typed(params)).await)
    }

    /// Runs a statement, and gives its row. Fails unless there is exactly one.
    pub async fn query_one(&self, sql: &str, params: &[&dyn Param]) -> Result<Row, Error> {
        self.state.note(self.open()?.query_typed_one(sql, &typed(params)).await)
    }

    /// Runs a statement, and gives its row if it has one. Fails if there are more.
    pub async fn query_opt(&self, sql: &str, params: &[&dyn Param]) -> Result<Option<Row>, Error> {
        self.state.note(self.open()?.query_typed_opt(sql, &typed(params)).await)
    }

    /// Runs several statements that take no parameters.
    pub async fn batch_execute(&self, sql: &str) -> Result<(), Error> {
        self.state.note(self.open()?.batch_execute(sql).await)
    }

    /// Locks keys until the transaction ends. They are always taken in one order, so transactions
    /// that each lock once, at their start, cannot deadlock.
    pub async fn lock(&self, keys: &[impl AsRef<str> + Sync]) -> Result<(), Error> {
        let keys: Vec<&str> = keys.iter().map(AsRef::as_ref).collect();
        self.execute("SELECT surehook.lock($1)", &[&keys]).await.map(drop)
    }

    /// Calls a function that writes an outbox row.
    pub(crate) async fn enqueue(&self, sql: &str, params: &[&dyn Param]) -> Result<Row, Error> {
        self.state.published.store(true, Relaxed);
        self.query_one(sql, params).await
    }

    /// A handle that was kept past its transaction would otherwise commit statement by statement.
    fn open(&self) -> Result<&Connection, Error> {
        if self.state.ended.load(Relaxed) {
            return Err(Error::Invalid("the transaction has ended".into()));
        }
        Ok(&self.connection)
    }
}

impl fmt::Debug for Tx {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tx").finish_non_exhaustive()
    }
}

impl Mailbox {
    /// Runs `work` at READ COMMITTED, and commits durably if it gives `Ok`. After a deadlock or a
    /// serialisation failure it is run again, up to 20 times, so it must have no effect outside
    /// the database.
    pub async fn transaction<T, E, F>(&self, work: impl FnMut(Tx) -> F) -> Result<T, E>
    where
        E: From<Error>,
        F: Future<Output = Result<T, E>>,
    {
        self.transact(Isolation::ReadCommitted, None, work).await
    }

    /// Like [`Mailbox::transaction`], at another isolation level.
    pub async fn transaction_at<T, E, F>(
        &self,
        isolation: Isolation,
        work: impl FnMut(Tx) -> F,
    ) -> Result<T, E>
    where
        E: From<Error>,
        F: Future<Output = Result<T, E>>,
    {
        self.transact(isolation, None, work).await
    }

    pub(crate) async fn transact<T, E, F>(
        &self,
        isolation: Isolation,
        limit: Option<Duration>,
        mut work: impl FnMut(Tx) -> F,
    ) -> Result<T, E>
    where
        E: From<Error>,
        F: Future<Output = Result<T, E>>,
    {
        let (begin, mut backoff) = (pool::begin(isolation.sql(), limit), Backoff::conflict());
        let mut runs = 0;
        loop {
            runs += 1;
            let (borrowed, state) = (self.begin(&begin).await?, Arc::<TxState>::default());
            let result = work(Tx { connection: borrowed.connection.clone(), state: state.clone() });
            let result = end(borrowed, &state, result.await).await;
            if result.is_ok() && state.published.load(Relaxed) {
                self.wake_relay();
            }
            if result.is_ok() || state.fault.get() != Some(&TxFault::Conflict) || runs == MAX_RUNS {
                return result;
            }
            backoff.wait().await;
        }
    }

    async fn begin(&self, sql: &str) -> Result<Borrowed<'_>, Error> {
        let attempt = || async {
            let borrowed = self.pool.borrow().await?;
            let begun = async { Ok(borrowed.connection.batch_execute(sql).await?) };
            Ok::<_, Error>(within(TIME_LIMIT, "an answer", begun).await.map(|()| borrowed))
        };
        // A kept connection may have died unnoticed, and nothing has been done on it yet.
        match attempt().await? {
            Ok(borrowed) => Ok(borrowed),
            Err(_) => {
                self.pool.close_idle();
                attempt().await?
            }
        }
    }
}

/// Commits or rolls back, as the result of the work says.
async fn end<T, E: From<Error>>(
    borrowed: Borrowed<'_>,
    state: &TxState,
    mut result: Result<T, E>,
) -> Result<T, E> {
    state.ended.store(true, Relaxed);
    let run = |sql| {
        let statement = borrowed.connection.batch_execute(sql);
        within(TIME_LIMIT, "an answer", async { state.note(statement.await) })
    };
    // If the work ignored an error, a bare COMMIT would roll back and report success.
    if result.is_ok()
        && let Err(error) = run("SELECT; COMMIT").await
    {
        result = Err(error.into());
    }
    let reusable = result.is_ok() || run("ROLLBACK").await.is_ok();
    borrowed.give_back(reusable && state.fault.get() != Some(&TxFault::Outage));
    result
}
