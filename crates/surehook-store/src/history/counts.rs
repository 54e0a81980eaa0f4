//! Counts by the hour, kept as deliveries end, so that counting needs no scan of history. They are
//! in the table `tallies`, but for the [latest changes](super::deferred_counts).

use std::collections::BTreeMap;
use std::ops::AddAssign;

use surehook_core::model::delivery::{Attempt, Ending, Status};
use surehook_types::id::{EndpointId, Id, MessageId};
use surehook_types::time::{HOUR, Timestamp};

use crate::error::Result;
use crate::handles::{HourlyCounts, HourlyCountsMut};
use crate::sql::{Batch, BatchOf, FromRow, Row, params};

/// Part of an hour is counted row by row if it has no more deliveries than this.
const MAX_COUNTED_ROWS: usize = 10_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct EndpointCounts {
    pub pending: i64,
    pub succeeded: i64,
    pub failed: i64,
    pub canceled: i64,
    /// Attempts are counted in whole hours.
    pub attempts_succeeded: i64,
    pub attempts_failed: i64,
}

impl EndpointCounts {
    fn add(&mut self, status: Status, count: i64) {
        match status {
            Status::Success => self.succeeded += count,
            Status::Fail => self.failed += count,
            Status::Canceled => self.canceled += count,
            Status::Pending | Status::Sending => {}
        }
    }
}

impl AddAssign for EndpointCounts {
    fn add_assign(&mut self, other: Self) {
        self.pending += other.pending;
        self.succeeded += other.succeeded;
        self.failed += other.failed;
        self.canceled += other.canceled;
        self.attempts_succeeded += other.attempts_succeeded;
        self.attempts_failed += other.attempts_failed;
    }
}

impl FromRow for EndpointCounts {
    fn from_row(row: &mut Row) -> Result<Self> {
        let pending = row.take()?;
        let (succeeded, failed, canceled, attempts_succeeded, attempts_failed) =
            FromRow::from_row(row)?;
        Ok(Self { pending, succeeded, failed, canceled, attempts_succeeded, attempts_failed })
    }
}

/// One transaction's changes to the counts.
#[derive(Default)]
pub(crate) struct CountChanges(BTreeMap<(EndpointId, Timestamp), EndpointCounts>);

type CountRow = ((EndpointId, Timestamp), EndpointCounts);

impl CountChanges {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn into_rows(self) -> Vec<CountRow> {
        self.0.into_iter().collect()
    }

    pub(super) fn batch(rows: &[CountRow]) -> BatchOf<'_, CountRow> {
        Batch::of(rows)
            .with("endpoint_id", |((endpoint, _), _)| endpoint)
            .with("hour", |((_, hour), _)| hour)
            .with("pending", |(_, counts)| counts.pending)
            .with("succeeded", |(_, counts)| counts.succeeded)
            .with("failed", |(_, counts)| counts.failed)
            .with("canceled", |(_, counts)| counts.canceled)
            .with("attempts_succeeded", |(_, counts)| counts.attempts_succeeded)
            .with("attempts_failed", |(_, counts)| counts.attempts_failed)
    }

    pub(super) fn add(&mut self, endpoint: EndpointId, hour: Timestamp, counts: EndpointCounts) {
        *self.0.entry((endpoint, hour)).or_default() += counts;
    }

    pub fn count_delivery(
        &mut self,
        endpoint: EndpointId,
        message: MessageId,
        status: Status,
        by: i64,
    ) {
        self.0.entry((endpoint, message.time().hour())).or_default().add(status, by);
    }

    /// Call this only for a delivery that its lane's mark has passed. Later ones are counted row by
    /// row.
    pub fn count_pending(&mut self, endpoint: EndpointId, message: MessageId, by: i64) {
        self.0.entry((endpoint, message.time().hour())).or_default().pending += by;
    }

    pub fn count_attempt(&mut self, endpoint: EndpointId, attempt: &Attempt) {
        let counts = self.0.entry((endpoint, attempt.id.time().hour())).or_default();
        match attempt.status() {
            Status::Success => counts.attempts_succeeded += 1,
            _ => counts.attempts_failed += 1,
        }
    }
}

impl HourlyCounts<'_> {
    /// Counts the deliveries of the messages from `since` up to `until`. If the range covers part
    /// of a busy hour, all of that hour is counted.
    pub async fn of_endpoint(
        self,
        endpoint: EndpointId,
        mut since: Timestamp,
        mut until: Timestamp,
    ) -> Result<EndpointCounts> {
        if self.is_busy(endpoint, since, until.min(since.hour() + HOUR)).await? {
            since = since.hour();
        }
        if until < self.tx.now() && self.is_busy(endpoint, since.max(until.hour()), until).await? {
            until = until.hour() + HOUR;
        }

        let mut total = EndpointCounts::default();
        for (hour, counts) in self.by_hour(endpoint, since.hour(), until).await? {
            total.attempts_succeeded += counts.attempts_succeeded;
            total.attempts_failed += counts.attempts_failed;
            if since <= hour && (hour + HOUR).min(self.tx.now()) <= until {
                // A count is negative if a delivery was restarted after retention had deleted its
                // hour's row.
                total.succeeded += counts.succeeded.max(0);
                total.failed += counts.failed.max(0);
                total.canceled += counts.canceled.max(0);
                continue;
            }
            // Only an hour that the range cuts through is counted row by row. In `deliveries`, a
            // pending delivery looks like a first success, so the pending ones are subtracted.
            let range = "endpoint_id = $1 AND message_id >= $2 AND message_id < $3";
            let sql = format!(
                "SELECT ending, count(*) FROM deliveries WHERE {range} GROUP BY ending
                 UNION ALL SELECT NULL, -count(*) FROM pending WHERE {range}"
            );
            let [from, to] = [since.max(hour), until.min(hour + HOUR)].map(MessageId::first_at);
            let counts: Vec<(Option<Ending>, i64)> =
                self.tx.all(&sql, params![endpoint, from, to]).await?;
            for (ending, count) in counts {
                total.add(ending.map_or(Status::Success, Ending::status), count);
            }
        }

        let owed = self.tx.fan_outs().owed_to(endpoint).await?;
        let owed = owed.iter().filter(|id| (since..until).contains(&id.time())).count();
        total.pending =
            self.tx.backlogs().size_between(endpoint, since, until).await? + owed as i64;
        Ok(total)
    }

    async fn by_hour(
        self,
        endpoint: EndpointId,
        from: Timestamp,
        to: Timestamp,
    ) -> Result<BTreeMap<Timestamp, EndpointCounts>> {
        let select = |table| {
            format!(
                "SELECT hour, pending, succeeded, failed, canceled, attempts_succeeded,
                        attempts_failed
                 FROM {table} WHERE endpoint_id = $1 AND hour >= $2 AND hour < $3"
            )
        };
        let sql = format!("{} UNION ALL {}", select("tallies"), select("deferred_tallies"));
        let rows: Vec<(Timestamp, EndpointCounts)> =
            self.tx.all(&sql, params![endpoint, from, to]).await?;
        let mut hours = BTreeMap::new();
        for (hour, counts) in rows {
            *hours.entry(hour).or_default() += counts;
        }
        Ok(hours)
    }

    /// Whether a stretch of time has too many deliveries to count one by one.
    async fn is_busy(self, endpoint: EndpointId, from: Timestamp, to: Timestamp) -> Result<bool> {
        let sql = format!(
            "SELECT message_id FROM deliveries
             WHERE endpoint_id = $1 AND message_id >= $2 AND message_id < $3
             ORDER BY message_id LIMIT 1 OFFSET {MAX_COUNTED_ROWS}"
        );
        let [from, to] = [from, to].map(MessageId::first_at);
        Ok(self.tx.first::<MessageId>(&sql, params![endpoint, from, to]).await?.is_some())
    }
}

impl HourlyCountsMut<'_> {
    pub(crate) async fn save(self, changes: CountChanges) -> Result<()> {
        let rows = changes.into_rows();
        let clauses = "ON CONFLICT (endpoint_id, hour) DO UPDATE
                       SET pending = tallies.pending + excluded.pending,
                           succeeded = tallies.succeeded + excluded.succeeded,
                           failed = tallies.failed + excluded.failed,
                           canceled = tallies.canceled + excluded.canceled,
                           attempts_succeeded = tallies.attempts_succeeded + excluded.attempts_succeeded,
                           attempts_failed = tallies.attempts_failed + excluded.attempts_failed";
        self.tx.upsert("tallies", CountChanges::batch(&rows), clauses).await
    }
}
