//! A transaction. The modules for each subject add its operations.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use surehook_core::access::visibility::Viewer;
use surehook_types::id::{Id, NodeId};
use surehook_types::time::Timestamp;

use crate::sql::{Batch, Connection, ForEach, FromRow, Query, Row, Value};
use crate::store::Shared;
use crate::{Hint, Result};

#[derive(Clone)]
pub struct Tx(Arc<Open>, Viewer);

struct Open {
    connection: Arc<dyn Connection>,
    now: Timestamp,
    id_time: Timestamp,
    shared: Arc<Shared>,
    /// The random part of this transaction's first id, with room to count up.
    first_id: u128,
    ids_made: AtomicU64,
    hints: Mutex<Vec<Hint>>,
}

impl Tx {
    pub(crate) fn new(
        connection: Arc<dyn Connection>,
        now: Timestamp,
        shared: Arc<Shared>,
    ) -> Self {
        let first_id = rand::random::<u128>() >> 54;
        let (ids_made, hints) = Default::default();
        let id_time = connection.id_time(now);
        Self(
            Arc::new(Open { connection, now, id_time, shared, first_id, ids_made, hints }),
            Viewer::Operator,
        )
    }

    pub(crate) fn seen_by(self, viewer: Viewer) -> Self {
        Self(self.0, viewer)
    }

    /// Its reads find only what this viewer may see.
    pub fn viewer(&self) -> &Viewer {
        &self.1
    }

    /// The database's time when the transaction began.
    pub fn now(&self) -> Timestamp {
        self.0.now
    }

    /// A new id. Those of one transaction rise, and share its time.
    pub fn new_id<I: Id>(&self) -> I {
        let count = self.0.ids_made.fetch_add(1, Ordering::Relaxed);
        I::new(self.0.id_time, self.0.first_id + u128::from(count))
    }

    /// The time in this transaction's ids. It is ahead of [`Self::now`] after the clock is set back.
    pub(crate) fn id_time(&self) -> Timestamp {
        self.0.id_time
    }

    /// The least that a version or an epoch becomes when this transaction raises it.
    ///
    /// Nodes compare these numbers with ones that they remember. A plain counter would count through
    /// the same numbers again after the database is restored from a backup, and the time does not.
    pub(crate) fn version_floor(&self) -> i64 {
        self.0.now.micros()
    }

    pub(crate) fn connection(&self) -> &dyn Connection {
        &*self.0.connection
    }

    pub(crate) fn shared(&self) -> &Shared {
        &self.0.shared
    }

    pub(crate) fn is_clustered(&self) -> bool {
        self.0.shared.clustered
    }

    pub(crate) fn own_node(&self) -> Option<NodeId> {
        *self.0.shared.node.lock().expect("never poisoned")
    }

    /// Passes a hint to this node's dispatcher, if the transaction commits.
    pub(crate) fn hint(&self, hint: Hint) {
        self.0.hints.lock().expect("never poisoned").push(hint);
    }

    pub(crate) fn take_hints(&self) -> Vec<Hint> {
        std::mem::take(&mut self.0.hints.lock().expect("never poisoned"))
    }

    pub(crate) async fn all<T: FromRow>(&self, sql: &str, params: &[Value]) -> Result<Vec<T>> {
        read(self.connection().query(sql, params).await?)
    }

    pub(crate) async fn first<T: FromRow>(&self, sql: &str, params: &[Value]) -> Result<Option<T>> {
        Ok(self.all(sql, params).await?.into_iter().next())
    }

    pub(crate) async fn execute(&self, sql: &str, params: &[Value]) -> Result<()> {
        self.connection().query(sql, params).await.map(drop)
    }

    /// Runs a query, with `clauses` after its conditions.
    pub(crate) async fn select<T: FromRow>(&self, query: Query, clauses: &str) -> Result<Vec<T>> {
        self.all(&format!("{} {clauses}", query.sql), &query.params).await
    }

    /// Runs a statement for each row of a batch. The results come in no certain order.
    pub(crate) async fn each<T: FromRow>(
        &self,
        sql: &str,
        batch: impl Into<Batch>,
    ) -> Result<Vec<T>> {
        self.for_each(ForEach::Run(sql), batch.into()).await
    }

    pub(crate) async fn execute_each(&self, sql: &str, batch: impl Into<Batch>) -> Result<()> {
        self.change_each(ForEach::Run(sql), batch.into()).await
    }

    /// Inserts, with any `ON CONFLICT` in `clauses`.
    pub(crate) async fn upsert(
        &self,
        table: &str,
        batch: impl Into<Batch>,
        clauses: &str,
    ) -> Result<()> {
        self.change_each(ForEach::Insert { table, clauses }, batch.into()).await
    }

    pub(crate) async fn insert(&self, table: &str, batch: impl Into<Batch>) -> Result<()> {
        self.upsert(table, batch, "").await
    }

    /// Inserts, with `RETURNING` in `clauses`.
    pub(crate) async fn insert_with<T: FromRow>(
        &self,
        table: &str,
        batch: impl Into<Batch>,
        clauses: &str,
    ) -> Result<Vec<T>> {
        self.for_each(ForEach::Insert { table, clauses }, batch.into()).await
    }

    async fn for_each<T: FromRow>(&self, step: ForEach<'_>, batch: Batch) -> Result<Vec<T>> {
        if batch.len() == 0 {
            Ok(Vec::new())
        } else {
            read(self.connection().each(step, batch).await?)
        }
    }

    async fn change_each(&self, step: ForEach<'_>, batch: Batch) -> Result<()> {
        if batch.len() == 0 { Ok(()) } else { self.connection().each_unawaited(step, batch).await }
    }
}

fn read<T: FromRow>(mut rows: Vec<Row>) -> Result<Vec<T>> {
    rows.iter_mut().map(T::from_row).collect()
}
