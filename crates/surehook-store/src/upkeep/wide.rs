//! Wide messages: those with more deliveries, attempts or copies than one transaction may touch.
//!
//! Work on many messages first asks how many of them fit in a step. A wide one fits in none, and
//! its rows are then walked a page at a time.

use std::collections::HashMap;

use surehook_core::model::delivery::Ending;
use surehook_types::id::{AppId, EndpointId, Id, MessageId, Position};

use super::STEP;
use super::chores::{Reached, after, reached};
use super::prune::{STEP_BYTES, incidents};
use crate::error::{Error, Result};
use crate::handles::{ErasuresMut, Messages, PruningMut};
use crate::sql::{Batch, Query, params};

/// The deliveries and attempts of the messages in one step. Payloads count as rows too, by size.
const STEP_ROWS: usize = 2_000;

/// Rows of a wide message in one step.
pub(super) const PAGE: usize = 1_000;

/// Messages are weighed in doubling batches up to this size, so little is read past the step's end.
const MAX_WEIGHED: usize = 16;

/// The prefix of an erasing chore's progress, once it has finished the deliveries and is erasing
/// replies.
const AMONG_REPLIES: &str = "reply ";

impl Messages<'_> {
    /// How many of these messages, from the first on, fit in one step. None do if the first is wide.
    pub(crate) async fn fitting_in_step(self, messages: &[(AppId, MessageId)]) -> Result<usize> {
        let count = |table, column| {
            format!(
                "(SELECT count(*) FROM (SELECT 1 FROM {table} t
                                        WHERE t.app_id = batch.app_id AND t.{column} = batch.id
                                          AND t.{column} IS NOT NULL
                                        LIMIT {}) counted)",
                STEP_ROWS + 1
            )
        };
        let history =
            ["deliveries", "attempts"].map(|table| count(table, "message_id")).join(" + ");
        let copies = ["incidents", "withheld", "dismissed_copies"];
        let copies = copies.map(|table| count(table, "original_id")).join(" + ");
        let sql = format!(
            "SELECT batch.id, {history}, CASE WHEN batch.is_inbound THEN {copies} ELSE 0 END,
                    (SELECT CAST(octet_length(m.payload) AS bigint) FROM messages m
                     WHERE m.app_id = batch.app_id AND m.id = batch.id)
             FROM batch"
        );
        let mut fitting = 0;
        let mut rows = 0;
        while fitting < messages.len() {
            let end = messages.len().min(fitting + fitting.clamp(1, MAX_WEIGHED));
            let next = &messages[fitting..end];
            let batch = Batch::of(next).with("app_id", |(app, _)| app).with("id", |(_, id)| id);
            let batch = batch.with("is_inbound", |(app, _)| app.is_source());
            let sizes: HashMap<MessageId, (usize, usize, Option<usize>)> =
                self.tx.each(&sql, batch).await?.into_iter().collect();
            for (_, id) in next {
                let (history, copies, bytes) = sizes[id];
                // A payload alone always fits, and each copy is as large as the original.
                let payload = (bytes.unwrap_or(0) / (STEP_BYTES / STEP_ROWS)).min(STEP_ROWS);
                rows += history + payload + copies * (1 + payload);
                if rows > STEP_ROWS {
                    return Ok(fitting);
                }
                fitting += 1;
            }
        }
        Ok(fitting)
    }
}

impl PruningMut<'_> {
    /// Deletes a page of a wide message's attempts, and a page of those of its deliveries that meet
    /// a condition on `d`. Returns whether there may be more.
    pub(super) async fn trim(self, app: AppId, id: MessageId, condition: &str) -> Result<bool> {
        let rows = |key: &str, from: &str| {
            let query = Query::new(format!("SELECT {key} FROM {from}"));
            query.and("app_id = ?", app).and("message_id = ?", id)
        };
        self.tx.connection().note_erasure();
        let key = "app_id, message_id, place";
        let more = self.rows_of("attempts", key, rows(key, "attempts")).await?;
        let key = "app_id, message_id, endpoint_id";
        let deliveries = rows(key, "deliveries d").and_sql(condition);
        Ok(more | self.rows_of("deliveries", key, deliveries).await?)
    }
}

impl ErasuresMut<'_> {
    /// A step of erasing a wide message: its payload and copies, then its deliveries, then the
    /// replies. In this order, no reply is saved behind the walk that erases them.
    pub(super) async fn erase_wide(self, app: AppId, id: MessageId, from: &str) -> Result<Reached> {
        if from.is_empty() {
            self.blank_payloads(&[(app, id)]).await?;
            let more = app.is_source() && self.erase_inbound_copies(app, id).await?;
            return Ok(Some(if more {
                String::new()
            } else {
                EndpointId::from_bits(0).to_string()
            }));
        }
        let Some(position) = from.strip_prefix(AMONG_REPLIES) else {
            let reached = self.cancel_erased(app, id, after(from)?).await?;
            return Ok(reached.or_else(|| Some(format!("{AMONG_REPLIES}0"))));
        };
        let reached =
            self.erase_replies(app, id, position.parse().map_err(Error::internal)?).await?;
        Ok(reached.map(|position| format!("{AMONG_REPLIES}{position}")))
    }

    /// Erases some of what a source keeps of a request, and returns whether there may be more.
    async fn erase_inbound_copies(self, source: AppId, id: MessageId) -> Result<bool> {
        let of_message = |query: Query| {
            query
                .and("app_id = ?", source)
                .and("original_id = ?", id)
                .and_sql("original_id IS NOT NULL")
        };
        if self.tx.pruning().incidents(of_message(incidents())).await? {
            return Ok(true);
        }
        for table in ["withheld", "dismissed_copies"] {
            let query = of_message(Query::new(format!("SELECT app_id, message_id FROM {table}")));
            let copies: Vec<(AppId, MessageId)> =
                self.tx.select(query, &format!("LIMIT {STEP}")).await?;
            if copies.is_empty() {
                continue;
            }
            let count = self.tx.messages().fitting_in_step(&copies).await?.max(1);
            let copies: Vec<_> = copies[..count].iter().map(|&(_, copy)| copy).collect();
            let sql = format!(
                "DELETE FROM {table} USING batch
                 WHERE {table}.app_id == batch.app_id AND {table}.message_id == batch.id"
            );
            let batch = Batch::of(&copies).with("app_id", |_| source).with("id", |id| id);
            self.tx.execute_each(&sql, batch).await?;
            return self.expunge(source, &copies).await.map(|()| true);
        }
        // What is left is the message itself, and any copy that came a moment ago.
        let messages = self.gather_copies(source, &[id]).await?;
        self.erase_queries(source, &messages).await?;
        let late: Vec<_> = messages.into_iter().filter(|&copy| copy != id).collect();
        self.expunge(source, &late).await.map(|()| false)
    }

    async fn cancel_erased(self, app: AppId, id: MessageId, after: EndpointId) -> Result<Reached> {
        let sql = "SELECT endpoint_id FROM deliveries
                   WHERE app_id = $1 AND message_id = $2 AND endpoint_id > $3
                   ORDER BY endpoint_id LIMIT $4";
        let endpoints: Vec<EndpointId> = self.tx.all(sql, params![app, id, after, PAGE]).await?;
        let deliveries: Vec<_> = endpoints.iter().map(|&endpoint| (endpoint, id)).collect();
        self.tx.deliveries().cancel_pending(&deliveries, Ending::Expunged).await?;
        Ok(reached(&endpoints, PAGE))
    }

    async fn erase_replies(self, app: AppId, id: MessageId, after: u128) -> Result<Reached> {
        self.tx.connection().note_erasure();
        let sql = "SELECT place FROM attempts WHERE app_id = $1 AND message_id = $2 AND place > $3
                   ORDER BY place LIMIT $4";
        let positions: Vec<Position> = self.tx.all(sql, params![app, id, after, PAGE]).await?;
        let batch = Batch::of(&positions)
            .with("app_id", |_| app)
            .with("id", |_| id)
            .with("place", |position| position);
        let sql = "UPDATE attempts SET response = '' FROM batch
                   WHERE attempts.app_id == batch.app_id AND attempts.message_id == batch.id
                     AND attempts.place == batch.place AND attempts.response <> ''";
        self.tx.execute_each(sql, batch).await?;
        Ok(reached(&positions.into_iter().map(Id::bits).collect::<Vec<_>>(), PAGE))
    }
}
