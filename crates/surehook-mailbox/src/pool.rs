//! Connections, which keep nothing from one transaction to the next.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use surehook_postgres::{Connection, Connector, DURABLE};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio_postgres::Row;

use crate::param::typed;
use crate::schema::VERSION;
use crate::{Error, Param};

/// For getting a connection, and for one of the mailbox's own statements.
pub(crate) const TIME_LIMIT: Duration = Duration::from_secs(30);

/// For a statement that may read or change a whole table.
pub(crate) const UPKEEP_LIMIT: Duration = Duration::from_hours(1);

pub(crate) struct Pool {
    connector: Connector,
    idle: Mutex<Vec<Arc<Connection>>>,
    slots: Semaphore,
}

/// A connection in use. Unless it is given back it closes, which ends its transaction.
pub(crate) struct Borrowed<'a> {
    pub connection: Arc<Connection>,
    pool: &'a Pool,
    _slot: SemaphorePermit<'a>,
}

impl Pool {
    pub fn new(connector: Connector, max_connections: usize) -> Self {
        let slots = Semaphore::new(max_connections.clamp(1, Semaphore::MAX_PERMITS));
        Self { connector, idle: Mutex::default(), slots }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Arc<Connection>>> {
        self.idle.lock().expect("nothing panics under this lock")
    }

    /// Called when a connection fails. After a restart or a failover, the idle ones are dead too.
    pub fn close_idle(&self) {
        self.idle().clear();
    }

    pub async fn borrow(&self) -> Result<Borrowed<'_>, Error> {
        within(TIME_LIMIT, "a connection", async {
            let slot = self.slots.acquire().await.expect("the semaphore is never closed");
            let kept = std::iter::from_fn(|| self.idle().pop()).find(|kept| !kept.is_closed());
            let connection = match kept {
                Some(connection) => connection,
                None => self.connector.connect().await?.into(),
            };
            Ok(Borrowed { connection, pool: self, _slot: slot })
        })
        .await
    }

    /// Runs one statement in a durable READ COMMITTED transaction of its own.
    pub async fn call(&self, sql: &str, params: &[&dyn Param]) -> Result<Vec<Row>, Error> {
        self.call_within(TIME_LIMIT, sql, params).await
    }

    pub async fn call_within(
        &self,
        limit: Duration,
        sql: &str,
        params: &[&dyn Param],
    ) -> Result<Vec<Row>, Error> {
        match self.run(limit, sql, params).await {
            Err(error) if error.is_missing_object() => match self.installed_version().await? {
                installed if installed < VERSION => Err(Error::Outdated { installed }),
                _ => Err(error),
            },
            result => result,
        }
    }

    pub async fn installed_version(&self) -> Result<i32, Error> {
        match self.run(TIME_LIMIT, "SELECT surehook.version()", &[]).await {
            // An administrator may have made the schema, and left it empty.
            Err(error) if error.is_missing_object() => Err(Error::NotInstalled),
            rows => Ok(rows?[0].get(0)),
        }
    }

    /// Like [`Pool::call_within`], for a statement that needs no installed mailbox.
    pub async fn run(
        &self,
        limit: Duration,
        sql: &str,
        params: &[&dyn Param],
    ) -> Result<Vec<Row>, Error> {
        let borrowed = self.borrow().await?;
        let (client, params) = (&borrowed.connection, typed(params));
        let begin = begin("READ COMMITTED", Some(limit));
        // All three are sent at once, so a process that freezes leaves no lock behind.
        let result = within(limit, "an answer", async {
            let (begun, rows, committed) = tokio::join!(
                biased;
                client.batch_execute(&begin),
                client.query_typed(sql, &params),
                client.batch_execute("COMMIT"),
            );
            Ok(begun.and(rows).and_then(|rows| committed.map(|()| rows))?)
        })
        .await;
        borrowed.give_back(!result.as_ref().is_err_and(Error::is_passing));
        result
    }
}

impl Borrowed<'_> {
    /// Returns a `healthy` connection, whose transaction must have ended, to the pool. Otherwise
    /// closes it and all idle ones.
    pub fn give_back(self, healthy: bool) {
        if !healthy {
            self.pool.close_idle();
        } else if Arc::strong_count(&self.connection) == 1 {
            self.pool.idle().push(self.connection);
        }
    }
}

/// The start of a transaction. Past `limit`, the server ends it even if this process is frozen.
pub(crate) fn begin(isolation: &str, limit: Option<Duration>) -> String {
    let limits = limit.map_or_else(String::new, |limit| {
        let millis = limit.as_millis().clamp(1, i32::MAX as u128);
        format!(
            ", set_config('statement_timeout', '{millis}', true),
               set_config('idle_in_transaction_session_timeout', '{millis}', true)"
        )
    });
    format!("BEGIN ISOLATION LEVEL {isolation}; SELECT {DURABLE}{limits}")
}

pub(crate) async fn within<T>(
    limit: Duration,
    awaited: &str,
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    let late = |_| Error::Unavailable(format!("waited {} seconds for {awaited}", limit.as_secs()));
    tokio::time::timeout(limit, work).await.map_err(late)?
}
