//! Measuring what each statement really reads. It is off unless a test asks for it.

use std::sync::Arc;

use surehook_types::time::Timestamp;
use tokio::sync::Mutex;

use super::batch::Batch;
use super::connection::{Connection, ForEach, SqlFuture};
use super::value::{Row, Value};
use crate::error::Result;

/// Gets each statement, as the store wrote it, and the work that it took.
pub(crate) type Observer = Arc<dyn Fn(&str, i64) + Send + Sync>;

pub(crate) struct Metered {
    connection: Arc<dyn Connection>,
    observer: Observer,
    /// Statements that are awaited together must be measured one at a time.
    turn: Mutex<()>,
}

impl Metered {
    pub fn new(connection: Arc<dyn Connection>, observer: Observer) -> Self {
        Self { connection, observer, turn: Mutex::default() }
    }

    async fn measure<'a, T>(&self, sql: &str, run: impl FnOnce() -> SqlFuture<'a, T>) -> Result<T> {
        let _turn = self.turn.lock().await;
        let before = self.connection.work_done().await?;
        let result = run().await?;
        (self.observer)(sql, self.connection.work_done().await? - before);
        Ok(result)
    }
}

fn describe(step: ForEach<'_>) -> String {
    match step {
        ForEach::Run(sql) => sql.to_owned(),
        ForEach::Insert { table, clauses } => format!("INSERT INTO {table} {clauses}"),
    }
}

// Every method must be forwarded, since a default one would not reach the real connection.
#[deny(clippy::missing_trait_methods)]
impl Connection for Metered {
    fn query<'a>(&'a self, sql: &'a str, params: &'a [Value]) -> SqlFuture<'a, Vec<Row>> {
        Box::pin(self.measure(sql, move || self.connection.query(sql, params)))
    }

    fn each<'a>(&'a self, step: ForEach<'a>, batch: Batch) -> SqlFuture<'a, Vec<Row>> {
        let run = move || self.connection.each(step, batch);
        Box::pin(async move { self.measure(&describe(step), run).await })
    }

    fn each_unawaited<'a>(&'a self, step: ForEach<'a>, batch: Batch) -> SqlFuture<'a, ()> {
        let run = move || self.connection.each_unawaited(step, batch);
        Box::pin(async move { self.measure(&describe(step), run).await })
    }

    fn script<'a>(&'a self, sql: &'a str) -> SqlFuture<'a, ()> {
        Box::pin(self.measure(sql, move || self.connection.script(sql)))
    }

    fn settled(&self, began: Timestamp) -> SqlFuture<'_, Option<Timestamp>> {
        self.connection.settled(began)
    }

    fn id_time(&self, now: Timestamp) -> Timestamp {
        self.connection.id_time(now)
    }

    fn note_erasure(&self) {
        self.connection.note_erasure();
    }

    fn work_done(&self) -> SqlFuture<'_, i64> {
        self.connection.work_done()
    }
}
