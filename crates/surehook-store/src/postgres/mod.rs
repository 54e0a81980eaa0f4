//! PostgreSQL: a pool of connections, and transactions that end in bounded time.

mod connection;
mod dialect;
mod locks;
mod wire;

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use connection::PostgresConnection;
use locks::{LOCK_CLASS, WRITER_LOCK};
use surehook_postgres::{ConnectError, Connector, describe, is_transient};
use surehook_types::time::Timestamp;
use tokio_postgres::error::SqlState;
pub(crate) use wire::kind_of;

use crate::clock::Clock;
use crate::error::{Error, Result};
use crate::sql::{Connection, Mode};

pub(crate) const MIGRATIONS: &[&str] =
    &[include_str!("001_schema.sql"), include_str!("002_schema.sql")];

/// The script that begins an upgrade. It makes other nodes' transactions wait until this one ends,
/// and lets the planner read whole tables, as a migration may have to.
///
/// A migration that took its locks one by one could deadlock with a node that is still running, and
/// be the one that PostgreSQL ends. So it waits out the writers, and then locks every table first.
/// That can still deadlock with a reader, and is then tried again.
pub(crate) fn begin_upgrade() -> String {
    format!(
        "SELECT pg_advisory_xact_lock({LOCK_CLASS}, {WRITER_LOCK});
         DO $$ BEGIN LOOP
             BEGIN
                 EXECUTE (SELECT 'LOCK TABLE ' || string_agg(format('%I', tablename), ', ')
                          FROM pg_tables WHERE schemaname = 'surehook_server');
                 EXIT;
             EXCEPTION WHEN deadlock_detected THEN
                 CONTINUE;
             END;
         END LOOP; END $$;
         SET LOCAL enable_seqscan = on;
         SET LOCAL enable_hashjoin = on;
         SET LOCAL enable_sort = on"
    )
}

/// A database that vanishes without closing its connections never answers, so there is a limit on
/// this side too.
const TRANSACTION_LIMIT: Duration = Duration::from_secs(10);

pub(crate) struct Postgres {
    connector: Connector,
    clock: Clock,
    /// The pool has no limit of its own, because the callers limit how many transactions run.
    idle: Mutex<Vec<Arc<PostgresConnection>>>,
}

impl Postgres {
    pub fn new(url: &str, clock: Clock) -> Result<Self> {
        let connector = Connector::new(url).map_err(|bad| Error::Unusable(bad.to_string()))?;
        Ok(Self { connector, clock, idle: Mutex::default() })
    }

    pub fn with_empty_pool(&self) -> Self {
        Self {
            connector: self.connector.clone(),
            clock: self.clock.clone(),
            idle: Mutex::default(),
        }
    }

    pub async fn transact<T, E: From<Error>, F: Future<Output = Result<T, E>>>(
        &self,
        mode: Mode,
        work: impl FnOnce(Arc<dyn Connection>, Timestamp) -> F,
    ) -> Result<T, E> {
        let limit = if mode == Mode::Exclusive { Duration::MAX } else { TRANSACTION_LIMIT };
        let transaction = async {
            let (connection, now) = self.begin(mode).await?;
            let result = work(connection.clone(), now).await;
            let ended = connection.end(result.is_ok()).await;
            if connection.is_usable() && ended.is_ok() {
                self.idle().push(connection);
            }
            let value = result?;
            ended?;
            Ok(value)
        };
        tokio::time::timeout(limit, transaction).await.unwrap_or_else(|_| {
            self.idle().clear();
            Err(no_answer().into())
        })
    }

    async fn begin(&self, mode: Mode) -> Result<(Arc<PostgresConnection>, Timestamp)> {
        let pooled = self.idle().pop();
        if let Some(connection) = pooled {
            match self.begin_on(&connection, mode).await {
                Ok(now) => return Ok((connection, now)),
                // Whatever broke this connection has probably broken the other idle ones too.
                Err(_) => self.idle().clear(),
            }
        }
        // Nothing else need limit the login, and the migration at startup has no limit of its own.
        let connect = tokio::time::timeout(TRANSACTION_LIMIT, self.connector.connect());
        let connection = PostgresConnection::new(connect.await.map_err(|_| no_answer())??);
        let now = self.begin_on(&connection, mode).await?;
        Ok((Arc::new(connection), now))
    }

    async fn begin_on(&self, connection: &PostgresConnection, mode: Mode) -> Result<Timestamp> {
        let asked = Instant::now();
        connection.begin(mode).await.inspect(|&now| self.clock.set(now, asked))
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Arc<PostgresConnection>>> {
        self.idle.lock().expect("the pool is never poisoned")
    }
}

/// A statement that ends Surehook's own write transactions whose node has stopped talking.
///
/// None of PostgreSQL's timeouts applies while it waits for the rest of a statement. A node that
/// freezes or loses power while sending one would keep its locks until TCP noticed, hours later.
pub(crate) fn end_abandoned_writers() -> String {
    // Every writer holds the shared advisory lock that `PostgresConnection::begin` takes.
    format!(
        "SELECT pg_terminate_backend(a.pid) FROM pg_stat_activity a
         WHERE a.datname = current_database() AND a.usename = current_user
           AND a.wait_event_type = 'Client' AND a.xact_start < now() - interval '{} seconds'
           AND EXISTS (SELECT FROM pg_locks l
                       WHERE l.pid = a.pid AND l.locktype = 'advisory' AND l.mode = 'ShareLock'
                         AND l.classid = {LOCK_CLASS})",
        TRANSACTION_LIMIT.as_secs()
    )
}

fn no_answer() -> Error {
    Error::Unavailable(format!("no answer in {} seconds", TRANSACTION_LIMIT.as_secs()))
}

impl From<ConnectError> for Error {
    fn from(error: ConnectError) -> Self {
        match error {
            ConnectError::Unavailable(cause) => Self::Unavailable(cause),
            ConnectError::Encoding(_) => Self::Unusable(error.to_string()),
        }
    }
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        let message = describe(&error);
        match error.code() {
            Some(&SqlState::UNIQUE_VIOLATION) => Self::Conflict(message),
            Some(state) if !is_transient(state) => Self::Internal(message),
            _ => Self::Unavailable(message),
        }
    }
}
