//! Learning of parked inbox rows, once for each cause. Workers park rows, so only the table knows.

use tokio_postgres::Row;

use crate::pool::{TIME_LIMIT, begin, within};
use crate::{Error, Mailbox};

/// The most rows that one call marks as reported.
const BATCH: i32 = 5_000;

/// Inbox rows of one source that are parked for one cause.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ParkedCause {
    /// The inbox source that has them.
    pub source: String,
    /// The first line of their errors, with `*` for each id. As
    /// [`Filter::cause`](super::Filter::cause), it finds them.
    pub cause: String,
    /// How many there were when the cause was found.
    pub rows: i32,
    /// The oldest of them.
    pub row_id: i64,
    /// That row's event id.
    pub event_id: String,
    /// That row's event type.
    pub event_type: String,
}

impl ParkedCause {
    fn read(row: &Row) -> Self {
        Self {
            source: row.get("source"),
            cause: row.get("cause"),
            rows: row.get("parked_rows"),
            row_id: row.get("row_id"),
            event_id: row.get("event_id"),
            event_type: row.get("event_type"),
        }
    }
}

impl Mailbox {
    /// Hands `report` the new causes of parked inbox rows, if there are any. A cause is new if no
    /// row that was reported with it is still parked.
    ///
    /// Each goes to one caller, however many there are. It comes again unless `report` succeeds and
    /// this call then commits.
    pub async fn report_parked<E, F>(
        &self,
        report: impl FnOnce(Vec<ParkedCause>) -> F,
    ) -> Result<(), E>
    where
        E: From<Error>,
        F: Future<Output = Result<(), E>>,
    {
        let borrowed = self.pool.borrow().await?;
        let client = &borrowed.connection;
        let mark = async {
            client.batch_execute(&begin("READ COMMITTED", Some(TIME_LIMIT))).await?;
            let sql = format!("SELECT * FROM surehook._report_parked({BATCH})");
            Ok(client.query_typed(&sql, &[]).await?)
        };
        let causes: Vec<Row> = within(TIME_LIMIT, "an answer", mark).await?;
        if !causes.is_empty() {
            let causes = causes.iter().map(ParkedCause::read).collect();
            report(causes).await?;
        }
        within(TIME_LIMIT, "an answer", async { Ok(client.batch_execute("COMMIT").await?) })
            .await?;
        borrowed.give_back(true);
        Ok(())
    }
}
