use surehook_core::report::attention::{OVERDUE_AFTER, Stuck, Waiting, WorkKind};
use surehook_types::id::AppId;
use surehook_types::time::Timestamp;

use super::Index;
use crate::error::Result;
use crate::handles::Attention;
use crate::sql::params;

impl Attention<'_> {
    /// Only the kinds of which some work is overdue.
    pub async fn stuck_work(self, sends_email: bool) -> Result<Vec<Stuck>> {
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
    async fn overdue_emails(self) -> Result<Option<Waiting>> {
        let condition = "kind <> 'endpoint.recovered'
                         AND (SELECT 1 FROM emails tried
                              WHERE tried.app_id = emails.app_id AND tried.tried_at >= $1
                              LIMIT 1) IS NULL";
        self.overdue("emails", "due_at", condition).await
    }

    async fn overdue(self, table: &str, time: &str, condition: &str) -> Result<Option<Waiting>> {
        let sql =
            format!("SELECT count(*), min({time}) FROM {table} WHERE {time} < $1 AND {condition}");
        let found: Option<(i64, Option<Timestamp>)> =
            self.tx.first(&sql, params![self.tx.now() - OVERDUE_AFTER]).await?;
        Ok(found.and_then(|(count, since)| Some(Waiting { count, since: since? })))
    }

    /// Counts the applications whose queue in a table begins with an overdue row.
    async fn overdue_queues(
        self,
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
        Ok(overdue.iter().min().map(|&since| Waiting { count: overdue.len() as i64, since }))
    }
}
