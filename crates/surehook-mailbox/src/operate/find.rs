//! Finding an event's rows by its id. None of these reads history, so publishers pay for no index.

use std::time::Duration;

use super::{InboxRow, OutboxRow, Side, unfinished};
use crate::param::{instant, system_time};
use crate::{Error, Mailbox, Timestamp};

/// The most rows that a search gives.
const MAX_FOUND: usize = 50;

/// The most outbox rows of each state that a search looks at.
const MAX_UNSENT: usize = 100_000;

/// The most inbox sources that a search looks in.
const MAX_SOURCES: usize = 1_000;

/// A message's receipt is looked for among this many, from when it was accepted.
const MAX_RECEIPTS: usize = 2_000;

/// Two nodes' estimates of their database's clock differ by less than this.
const CLOCK_MARGIN: Duration = Duration::from_secs(1);

/// What a search has found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Found<T> {
    /// Up to 50.
    pub items: Vec<T>,
    /// The search stopped at a limit, so there may be more.
    pub partial: bool,
}

/// An event that an inbox source has received.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Arrival {
    /// The inbox source.
    pub source: String,
    /// Where the event came from.
    pub origin: Option<String>,
    /// When it first came.
    pub received_at: Timestamp,
    /// Absent once it has finished and been pruned.
    pub row: Option<InboxRow>,
}

impl Mailbox {
    /// The outbox rows with this event id that have not been sent, skipped ones too.
    pub async fn find_unsent(&self, event_id: &str) -> Result<Found<OutboxRow>, Error> {
        let sql = format!(
            "WITH unsent AS MATERIALIZED (
                 SELECT 'due' AS state, id, event_id = $1 AS matches FROM ({}) due
                 UNION ALL
                 SELECT states.state, id, event_id = $1
                 FROM unnest(ARRAY['blocked', 'parked', 'skipped']) states (state), LATERAL ({}) held)
             SELECT ARRAY(SELECT id FROM unsent WHERE matches ORDER BY id LIMIT {MAX_FOUND}) AS ids,
                    EXISTS (SELECT FROM unsent GROUP BY state HAVING count(*) = {MAX_UNSENT}) AS capped",
            unfinished::due_outbox_rows(MAX_UNSENT),
            unfinished::held_outbox_rows("states.state", "0", MAX_UNSENT),
        );
        let found = self.pool.call(&sql, &[&event_id]).await?.remove(0);
        let ids: Vec<i64> = found.get("ids");
        let partial = found.get::<_, bool>("capped") || ids.len() == MAX_FOUND;
        let rows = self.whole_rows(Side::Outbox, &ids).await?;
        Ok(Found { items: rows.iter().map(OutboxRow::read).collect::<Result<_, _>>()?, partial })
    }

    /// The outbox row that a Surehook server stored as a message, if it is this mailbox's and has
    /// not been pruned. `origin` and `accepted_at` are the message's.
    pub async fn find_sent(
        &self,
        message_id: &str,
        origin: &str,
        accepted_at: Timestamp,
    ) -> Result<Option<OutboxRow>, Error> {
        // A mark is the server's time in microseconds, just after it stored the batch.
        let sql = format!(
            "SELECT row_ids[array_position(message_ids, $1)]
             FROM (SELECT row_ids, message_ids FROM surehook.outbox_receipts
                   WHERE mark >= (extract(epoch FROM $3) * 1000000)::bigint
                     AND starts_with($2, (SELECT '/mailbox/' || id || '/' FROM surehook.identity))
                   ORDER BY mark LIMIT {MAX_RECEIPTS}) receipts
             WHERE $1 = ANY (message_ids) LIMIT 1"
        );
        let since = system_time(accepted_at - CLOCK_MARGIN);
        let receipts = self.pool.call(&sql, &[&message_id, &origin, &since]).await?;
        let ids: Vec<i64> = receipts.iter().map(|receipt| receipt.get(0)).collect();
        self.whole_rows(Side::Outbox, &ids).await?.first().map(OutboxRow::read).transpose()
    }

    /// Where this event id has arrived, in any source. With an `origin` it gives only that origin's,
    /// and those that were stored before the mailbox kept origins.
    pub async fn find_received(
        &self,
        event_id: &str,
        origin: Option<&str>,
    ) -> Result<Found<Arrival>, Error> {
        let matches = match origin {
            None => "seen.event_id >= $1 AND seen.event_id < $1 || ' '",
            Some(_) => {
                "seen.event_id = ANY (ARRAY[$1, surehook._scoped($1, $2)])
                 AND (seen.event_id <> $1 OR seen.created_at <= (SELECT upgraded_at FROM surehook.identity))"
            }
        };
        // It takes one step through the dedup records' key for each source, and ends with a NULL.
        let sql = format!(
            "WITH RECURSIVE sources (name, number) AS (
                 SELECT (SELECT min(source) FROM surehook.inbox_ids), 1
                 UNION ALL
                 SELECT (SELECT min(source) FROM surehook.inbox_ids WHERE source > sources.name), number + 1
                 FROM sources WHERE name IS NOT NULL AND number <= {MAX_SOURCES})
             SELECT found.*, capped
             FROM (SELECT count(name) > {MAX_SOURCES} AS capped FROM sources) counted
             LEFT JOIN (
                 SELECT record.* FROM sources, LATERAL (
                     SELECT id, source, created_at, nullif(split_part(event_id, chr(31), 2), '') AS origin
                     FROM surehook.inbox_ids seen WHERE seen.source = sources.name AND {matches}
                     ORDER BY seen.event_id LIMIT {MAX_FOUND}) record
                 LIMIT {MAX_FOUND}) found ON true
             ORDER BY id"
        );
        let mut records = self.pool.call(&sql, &[&event_id, &origin]).await?;
        let partial = records[0].get::<_, bool>("capped") || records.len() == MAX_FOUND;
        records.retain(|record| record.get::<_, Option<i64>>("id").is_some());

        let ids: Vec<i64> = records.iter().map(|record| record.get("id")).collect();
        let rows = self.whole_rows(Side::Inbox, &ids).await?;
        let rows: Vec<_> = rows.iter().map(InboxRow::read).collect::<Result<_, _>>()?;
        let arrivals = records.iter().zip(ids).map(|(record, id)| Arrival {
            source: record.get("source"),
            origin: record.get("origin"),
            received_at: instant(record, "created_at").unwrap_or_default(),
            row: rows.iter().find(|row| row.id == id).cloned(),
        });
        Ok(Found { items: arrivals.collect(), partial })
    }
}
