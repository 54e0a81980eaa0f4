//! Wide messages: those with more deliveries and attempts than one transaction may touch.
//!
//! Work on many messages first asks how many of them fit in a step. A wide one fits in none, and
//! its rows are then walked a page at a time.

use std::collections::HashMap;

use surehook_core::delivery::Ending;
use surehook_core::id::{AppId, EndpointId, Id, MessageId, Position};

use super::chores::{Reached, after, reached};
use crate::sql::{Batch, Query, params};
use crate::{Error, Result, Tx};

/// The deliveries and attempts of the messages in one step.
const STEP_ROWS: usize = 2_000;

/// Rows of a wide message in one step.
pub(super) const PAGE: usize = 1_000;

/// Messages are weighed in doubling batches up to this size, so little is read past the step's end.
const MAX_WEIGHED: usize = 16;

/// How an erasure's position begins once it has passed the deliveries.
const AMONG_REPLIES: &str = "reply ";

impl Tx {
    /// How many of these messages, from the first on, fit in one step. None do if the first is wide.
    pub(crate) async fn fitting(&self, messages: &[(AppId, MessageId)]) -> Result<usize> {
        let count = |table| {
            format!(
                "(SELECT count(*) FROM (SELECT 1 FROM {table} t
                                        WHERE t.app_id = batch.app_id AND t.message_id = batch.id
                                        LIMIT {}) counted)",
                STEP_ROWS + 1
            )
        };
        let sql =
            format!("SELECT batch.id, {} + {} FROM batch", count("deliveries"), count("attempts"));
        let (mut fitting, mut rows) = (0, 0);
        while fitting < messages.len() {
            let end = messages.len().min(fitting + fitting.clamp(1, MAX_WEIGHED));
            let next = &messages[fitting..end];
            let batch = Batch::of(next).with("app_id", |(app, _)| app).with("id", |(_, id)| id);
            let weights: HashMap<MessageId, usize> =
                self.each(&sql, batch).await?.into_iter().collect();
            for (_, id) in next {
                rows += weights[id];
                if rows > STEP_ROWS {
                    return Ok(fitting);
                }
                fitting += 1;
            }
        }
        Ok(fitting)
    }

    /// Deletes a page of a wide message's attempts, and one of its deliveries that meet a condition
    /// on `d`. Says whether there may be more.
    pub(super) async fn trim(&self, app: AppId, id: MessageId, condition: &str) -> Result<bool> {
        let rows = |key: &str, from: &str| {
            let query = Query::new(format!("SELECT {key} FROM {from}"));
            query.and("app_id = ?", app).and("message_id = ?", id)
        };
        self.connection().note_erasure();
        let key = "app_id, message_id, place";
        let more = self.prune_rows("attempts", key, rows(key, "attempts")).await?;
        let key = "app_id, message_id, endpoint_id";
        let deliveries = rows(key, "deliveries d").and_sql(condition);
        Ok(more | self.prune_rows("deliveries", key, deliveries).await?)
    }

    /// A step for a message whose payload has been erased. Its deliveries are canceled first, so
    /// that no reply is saved behind the walk that then erases the replies.
    pub(super) async fn erase_wide(
        &self,
        app: AppId,
        id: MessageId,
        from: &str,
    ) -> Result<Reached> {
        let Some(place) = from.strip_prefix(AMONG_REPLIES) else {
            let reached = self.cancel_erased(app, id, after(from)?).await?;
            return Ok(reached.or_else(|| Some(format!("{AMONG_REPLIES}0"))));
        };
        let reached = self.erase_replies(app, id, place.parse().map_err(Error::internal)?).await?;
        Ok(reached.map(|place| format!("{AMONG_REPLIES}{place}")))
    }

    async fn cancel_erased(&self, app: AppId, id: MessageId, after: EndpointId) -> Result<Reached> {
        let sql = "SELECT endpoint_id FROM deliveries
                   WHERE app_id = $1 AND message_id = $2 AND endpoint_id > $3
                   ORDER BY endpoint_id LIMIT $4";
        let endpoints: Vec<EndpointId> = self.all(sql, params![app, id, after, PAGE]).await?;
        let deliveries: Vec<_> = endpoints.iter().map(|&endpoint| (endpoint, id)).collect();
        self.cancel_pending(&deliveries, Ending::Expunged).await?;
        Ok(reached(&endpoints, PAGE))
    }

    async fn erase_replies(&self, app: AppId, id: MessageId, after: u128) -> Result<Reached> {
        self.connection().note_erasure();
        let sql = "SELECT place FROM attempts WHERE app_id = $1 AND message_id = $2 AND place > $3
                   ORDER BY place LIMIT $4";
        let places: Vec<Position> = self.all(sql, params![app, id, after, PAGE]).await?;
        let batch =
            Batch::of(&places).with("app_id", |_| app).with("id", |_| id).with("place", |it| it);
        let sql = "UPDATE attempts SET response = '' FROM batch
                   WHERE attempts.app_id == batch.app_id AND attempts.message_id == batch.id
                     AND attempts.place == batch.place AND attempts.response <> ''";
        self.execute_each(sql, batch).await?;
        Ok(reached(&places.into_iter().map(Id::bits).collect::<Vec<_>>(), PAGE))
    }
}
