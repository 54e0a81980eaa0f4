use surehook_core::report::attention::{MAX_COUNT, OVERDUE_AFTER, Stuck, Waiting, WorkKind};
use surehook_types::id::AppId;
use surehook_types::time::Timestamp;

use super::{Index, Search};
use crate::error::Result;
use crate::sql::params;

impl Search<'_> {
    /// Only the kinds of which some work is overdue.
    pub(super) async fn stuck_work(&mut self, sends_email: bool) -> Result<Vec<Stuck>> {
        let mut stuck = Vec::new();
        for kind in WorkKind::ALL {
            let overdue = match kind {
                WorkKind::Lanes => self.overdue("lanes", "due_at", "node_id IS NULL").await?,
                WorkKind::Tasks => self.overdue("tasks", "updated_at", "NOT finished").await?,
                // A fan-out's position in its queue is the time when it joined that.
                WorkKind::FanOuts => self.overdue_queues("fan_outs", "position").await?,
                WorkKind::Chores => self.overdue_queues("chores", "updated_at").await?,
                WorkKind::Emails if sends_email => self.overdue_emails().await?,
                WorkKind::Emails => None,
            };
            stuck.extend(overdue.map(|waiting| Stuck { kind, waiting }));
        }
        Ok(stuck)
    }

    /// Two kinds of overdue email are not stuck. One about a recovery waits for the emails before
    /// it. And an application's emails wait while its others are being tried, as when their
    /// recipients hang.
    async fn overdue_emails(&self) -> Result<Option<Waiting>> {
        let sql = format!(
            "SELECT count(*), min(due_at)
             FROM (SELECT due_at, kind, app_id FROM emails WHERE due_at < $1
                   ORDER BY due_at LIMIT {MAX_COUNT}) oldest
             WHERE kind <> 'endpoint.recovered'
               AND (SELECT 1 FROM emails tried
                    WHERE tried.app_id = oldest.app_id AND tried.tried_at >= $1
                    LIMIT 1) IS NULL"
        );
        self.count_overdue(&sql).await
    }

    async fn overdue(&self, table: &str, time: &str, condition: &str) -> Result<Option<Waiting>> {
        let sql = format!(
            "SELECT count(*), min({time})
             FROM (SELECT {time} FROM {table} WHERE {time} < $1 AND {condition}
                   ORDER BY {time} LIMIT {MAX_COUNT}) oldest"
        );
        self.count_overdue(&sql).await
    }

    /// `sql` gives a count and the earliest time, of the rows that were due before `$1`.
    async fn count_overdue(&self, sql: &str) -> Result<Option<Waiting>> {
        let found: Option<(i64, Option<Timestamp>)> =
            self.tx.first(sql, params![self.tx.now() - OVERDUE_AFTER]).await?;
        Ok(found.and_then(|(count, since)| Some(Waiting { count, since: since? })))
    }

    /// Counts the applications whose queue in a table begins with an overdue row.
    async fn overdue_queues(
        &mut self,
        table: &'static str,
        time: &'static str,
    ) -> Result<Option<Waiting>> {
        let index = Index { table, id: "app_id", then: time, condition: "TRUE" };
        let head =
            format!("(SELECT {time} FROM {table} WHERE app_id = walk.id ORDER BY {time} LIMIT 1)");
        let heads: Vec<(AppId, Option<Timestamp>)> = self.walk(index, &head).await?;
        let cutoff = self.tx.now() - OVERDUE_AFTER;
        let overdue = heads.into_iter().filter_map(|(_, at)| at).filter(|&at| at < cutoff);
        let overdue: Vec<_> = overdue.collect();
        let count = MAX_COUNT.min(overdue.len() as i64);
        Ok(overdue.iter().min().map(|&since| Waiting { count, since }))
    }
}
