//! One PostgreSQL connection. It relies on no state between transactions, so it works behind
//! PgBouncer in transaction mode. It prepares statements only where there is no pooler.

use std::collections::HashMap;
use std::mem::take;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use futures_util::future::try_join_all;
use surehook_postgres::DURABLE;
use surehook_types::time::Timestamp;
use tokio::try_join;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{SimpleQueryMessage, Statement};

use super::dialect;
use super::locks::{EXCLUSIVE_LOCK, LOCK_CLASS, WRITER_LOCK};
use super::wire::types;
use crate::error::{Error, Result};
use crate::sql::{Batch, Connection, ForEach, Mode, Row, SqlFuture, Value};

/// Every statement here is meant to walk an index. The planner is left no other choice, because
/// the statistics of a queue, which is empty one minute and huge the next, are always wrong.
const PLANNER: &str = "
    SET LOCAL search_path = surehook_server;
    SET LOCAL enable_seqscan = off;
    SET LOCAL enable_bitmapscan = off;
    SET LOCAL enable_indexonlyscan = off;
    SET LOCAL enable_hashjoin = off;
    SET LOCAL enable_mergejoin = off;
    SET LOCAL enable_sort = off;
    SET LOCAL jit = off;
    SET LOCAL plan_cache_mode = force_generic_plan;
";

/// Shorter than a lease, or a frozen node's locks would block its own takeover.
const TIME_LIMITS: &str = "
    SET LOCAL idle_in_transaction_session_timeout = '3s';
    SET LOCAL lock_timeout = '5s';
    SET LOCAL statement_timeout = '8s';
";

const NO_TIME_LIMITS: &str = "
    SET LOCAL idle_in_transaction_session_timeout = '30s';
    SET LOCAL lock_timeout = 0;
    SET LOCAL statement_timeout = 0;
";

const NOW: &str = "(extract(epoch FROM clock_timestamp()) * 1000000)::bigint";

/// Fails while a dump is being restored. A restore creates indexes after it has loaded every table,
/// and `withheld_by_original` comes last. Without this check, a message that came during a restore
/// could find its application but none of its endpoints.
const IS_WHOLE: &str = "SELECT 'endpoints_by_app'::regclass, 'withheld_by_original'::regclass;";

/// The most prepared statements of a connection. Lists' filters make more variants than are worth
/// keeping.
const MAX_PREPARED: usize = 256;

/// The most statements that wait to share a round trip.
const MAX_UNSENT: usize = 6;

type Typed<'a> = (&'a (dyn ToSql + Sync), Type);

fn arrays(batch: &Batch) -> Vec<Typed<'_>> {
    batch.columns.iter().map(|(_, values)| (values as _, types(values[0].kind()).1)).collect()
}

struct Unsent {
    sql: String,
    prepared: Option<Statement>,
    batch: Batch,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Pooling {
    #[default]
    Unknown,
    /// There is no pooler: every statement reaches the backend with this process id.
    Direct(i32),
    Pooled,
}

pub(super) struct PostgresConnection {
    pooling: Mutex<Pooling>,
    prepared: Mutex<HashMap<String, Statement>>,
    unsent: Mutex<Vec<Unsent>>,
    client: surehook_postgres::Connection,
    /// It has had a transient error, so it is not put back in the pool.
    suspect: AtomicBool,
}

impl PostgresConnection {
    pub fn new(client: surehook_postgres::Connection) -> Self {
        let (pooling, prepared, unsent, suspect) = Default::default();
        Self { pooling, prepared, unsent, client, suspect }
    }

    pub fn is_usable(&self) -> bool {
        !self.client.is_closed() && !self.suspect.load(Ordering::Relaxed)
    }

    /// Begins a transaction, and returns the database's time.
    pub async fn begin(&self, mode: Mode) -> Result<Timestamp> {
        // A writer takes its lock before it reads the clock. `settled` relies on that.
        let lock = |function, key| format!("SELECT {function}({LOCK_CLASS}, {key}), {DURABLE};");
        let (limits, lock) = match mode {
            Mode::Read => (TIME_LIMITS, IS_WHOLE.to_owned()),
            Mode::Write => {
                (TIME_LIMITS, lock("pg_advisory_xact_lock_shared", WRITER_LOCK) + IS_WHOLE)
            }
            Mode::Exclusive => (NO_TIME_LIMITS, lock("pg_advisory_xact_lock", EXCLUSIVE_LOCK)),
        };
        let sql = format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED;{PLANNER}{limits}{lock}SELECT {NOW}, pg_backend_pid()"
        );
        let messages = match self.client.simple_query(&sql).await {
            Err(error) if error.code() == Some(&SqlState::UNDEFINED_TABLE) => {
                return Err(Error::Unavailable(
                    "the schema is not whole: a backup is being restored, or one from before an \
                     upgrade was, and a node must be restarted to migrate it"
                        .into(),
                ));
            }
            messages => self.check(messages)?,
        };
        let answer = messages.iter().rev().find_map(|message| match message {
            SimpleQueryMessage::Row(row) => {
                Some((row.get(0)?.parse().ok()?, row.get(1)?.parse().ok()?))
            }
            _ => None,
        });
        let (micros, backend) = answer.ok_or_else(|| Error::internal("no time in the answer"))?;
        self.note_backend(backend).await?;
        Ok(Timestamp::from_micros(micros))
    }

    /// Works out whether there is a pooler. If a connection that seemed direct ever reaches a
    /// second backend, it is pooled after all, and stops preparing statements.
    async fn note_backend(&self, backend: i32) -> Result<()> {
        let pooling = match self.pooling() {
            Pooling::Unknown => match self.check(self.client.is_direct().await)? {
                true => Pooling::Direct(backend),
                false => Pooling::Pooled,
            },
            pooling if pooling == Pooling::Direct(backend) => pooling,
            _ => Pooling::Pooled,
        };
        *self.pooling.lock().expect("never poisoned") = pooling;
        Ok(())
    }

    fn pooling(&self) -> Pooling {
        *self.pooling.lock().expect("never poisoned")
    }

    async fn prepare(&self, sql: &str, params: &[Typed<'_>]) -> Result<Option<Statement>> {
        if !matches!(self.pooling(), Pooling::Direct(_)) {
            return Ok(None);
        }
        let prepared = || self.prepared.lock().expect("never poisoned");
        let known = prepared().get(sql).cloned();
        if known.is_some() || prepared().len() >= MAX_PREPARED {
            return Ok(known);
        }
        let types: Vec<_> = params.iter().map(|(_, of)| of.clone()).collect();
        let statement = self.check(self.client.prepare_typed(sql, &types).await)?;
        prepared().insert(sql.to_owned(), statement.clone());
        Ok(Some(statement))
    }

    async fn run(&self, sql: &str, params: &[Typed<'_>]) -> Result<Vec<Row>> {
        let prepared = self.prepare(sql, params).await?;
        let rows = self.after_unsent(self.send(sql, prepared.as_ref(), params)).await?;
        let read = |row: &tokio_postgres::Row| {
            let values: Result<Vec<Value>, _> = (0..row.len()).map(|at| row.try_get(at)).collect();
            Ok(Row(values.map_err(Error::internal)?.into_iter()))
        };
        rows.iter().map(read).collect()
    }

    /// Sends at its first poll, so statements that are polled in order run in order.
    async fn send(
        &self,
        sql: &str,
        prepared: Option<&Statement>,
        params: &[Typed<'_>],
    ) -> Result<Vec<tokio_postgres::Row>> {
        self.check(match prepared {
            Some(statement) => {
                let values: Vec<_> = params.iter().map(|(value, _)| *value).collect();
                self.client.query(statement, &values).await
            }
            None => self.client.query_typed(sql, params).await,
        })
    }

    /// Sends the unsent statements, and then `next`, in one round trip. No commit can follow a
    /// failure: if a statement cannot be sent, `next` is not sent either, and if one fails in the
    /// database, so does its transaction.
    async fn after_unsent<T>(&self, next: impl Future<Output = Result<T>>) -> Result<T> {
        let unsent = take(&mut *self.unsent());
        let send = |Unsent { sql, prepared, batch }| async move {
            self.send(&sql, prepared.as_ref(), &arrays(&batch)).await
        };
        Ok(try_join!(biased; try_join_all(unsent.into_iter().map(send)), next)?.1)
    }

    fn unsent(&self) -> MutexGuard<'_, Vec<Unsent>> {
        self.unsent.lock().expect("never poisoned")
    }

    pub async fn end(&self, commit: bool) -> Result<()> {
        if !commit {
            self.unsent().clear();
        }
        self.script(if commit { "COMMIT" } else { "ROLLBACK" }).await
    }

    async fn open_writers(&self) -> Result<Vec<String>> {
        let sql = format!(
            "SELECT virtualtransaction FROM pg_locks
             WHERE locktype = 'advisory' AND classid = {LOCK_CLASS} AND objid = {WRITER_LOCK}
               AND pid <> pg_backend_pid()
               AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
        );
        self.run(&sql, &[]).await?.iter_mut().map(Row::take).collect()
    }

    fn check<T>(&self, result: Result<T, tokio_postgres::Error>) -> Result<T> {
        result.map_err(Error::from).inspect_err(|error| {
            self.suspect.fetch_or(error.is_transient(), Ordering::Relaxed);
        })
    }
}

impl Connection for PostgresConnection {
    fn query<'a>(&'a self, sql: &'a str, params: &'a [Value]) -> SqlFuture<'a, Vec<Row>> {
        let typed = |value: &'a Value| (value as &(dyn ToSql + Sync), types(value.kind()).0);
        let params: Vec<_> = params.iter().map(typed).collect();
        Box::pin(async move { self.run(sql, &params).await })
    }

    fn each<'a>(&'a self, step: ForEach<'a>, batch: Batch) -> SqlFuture<'a, Vec<Row>> {
        Box::pin(async move { self.run(&dialect::each(step, &batch), &arrays(&batch)).await })
    }

    fn each_unawaited<'a>(&'a self, step: ForEach<'a>, batch: Batch) -> SqlFuture<'a, ()> {
        Box::pin(async move {
            let sql = dialect::each(step, &batch);
            if self.unsent().len() >= MAX_UNSENT {
                return self.run(&sql, &arrays(&batch)).await.map(drop);
            }
            let prepared = self.prepare(&sql, &arrays(&batch)).await?;
            self.unsent().push(Unsent { sql, prepared, batch });
            Ok(())
        })
    }

    fn script<'a>(&'a self, sql: &'a str) -> SqlFuture<'a, ()> {
        Box::pin(self.after_unsent(async { self.check(self.client.batch_execute(sql).await) }))
    }

    /// Rows, index entries and blocks that were read. Each kind of scan shows in at least one of
    /// the three.
    fn work_done(&self) -> SqlFuture<'_, i64> {
        let sql = "SELECT sum(pg_stat_get_xact_tuples_returned(oid)
                              + pg_stat_get_xact_blocks_fetched(oid))::bigint
                   FROM pg_class WHERE relnamespace = 'surehook_server'::regnamespace";
        Box::pin(async move { self.run(sql, &[]).await?.remove(0).take() })
    }

    /// Waits until the writers that are open now have ended. Later ones make their ids from a later
    /// time.
    fn settled(&self, began: Timestamp) -> SqlFuture<'_, Option<Timestamp>> {
        Box::pin(async move {
            let mut earlier = self.open_writers().await?;
            let mut pause = Duration::from_millis(1);
            while !earlier.is_empty() {
                tokio::time::sleep(pause).await;
                pause = (pause * 2).min(Duration::from_millis(100));
                let open = self.open_writers().await?;
                earlier.retain(|writer| open.contains(writer));
            }
            Ok(Some(began))
        })
    }
}
