//! Deleting a bounded number of rows.

use surehook_core::id::{AppId, MessageId};

use super::STEP;
use crate::sql::{Batch, Param, Query};
use crate::{Result, Tx};

/// These rows are small, and there may be one for every message.
const PRUNE_STEP: usize = 4 * STEP;

impl Tx {
    /// Deletes some rows that meet a condition, and says whether there may be more.
    /// `key` names the primary key's columns.
    pub(super) async fn prune(
        &self,
        table: &str,
        key: &str,
        condition: &str,
        value: impl Param,
    ) -> Result<bool> {
        let query = Query::new(format!("SELECT {key} FROM {table}")).and(condition, value);
        self.prune_rows(table, key, query).await
    }

    /// The same for the rows of a query, which selects their primary key.
    pub(crate) async fn prune_rows(&self, table: &str, key: &str, query: Query) -> Result<bool> {
        let sql = format!("{} LIMIT {PRUNE_STEP} FOR UPDATE SKIP LOCKED", query.sql);
        let rows = self.connection().query(&sql, &query.params).await?;
        let more = rows.len() == PRUNE_STEP;
        if table == "incidents" && !rows.is_empty() {
            // A kept duplicate has a payload.
            self.connection().note_erasure();
        }

        let columns: Vec<_> = key.split(", ").collect();
        let joins: Vec<_> =
            columns.iter().map(|name| format!("{table}.{name} == batch.{name}")).collect();
        let sql = format!("DELETE FROM {table} USING batch WHERE {}", joins.join(" AND "));
        self.execute_each(&sql, Batch::from_rows(&columns, rows)).await?;
        Ok(more)
    }

    /// Deletes messages with their deliveries and attempts.
    pub(crate) async fn delete_messages(&self, ids: &[(AppId, MessageId)]) -> Result<()> {
        if !ids.is_empty() {
            self.connection().note_erasure();
        }
        let batch = || Batch::of(ids).with("app_id", |(app, _)| app).with("id", |(_, id)| id);
        let inbound = ids.iter().any(|(app, _)| app.is_source());
        let tables = [("attempts", "message_id"), ("deliveries", "message_id"), ("messages", "id")];
        let of_sources = inbound.then_some(("dismissed_copies", "message_id"));
        for (table, column) in tables.into_iter().chain(of_sources) {
            let sql = format!(
                "DELETE FROM {table} USING batch
                 WHERE {table}.app_id == batch.app_id AND {table}.{column} == batch.id"
            );
            self.execute_each(&sql, batch()).await?;
        }
        Ok(())
    }
}
