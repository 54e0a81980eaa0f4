use serde::{Deserialize, Serialize};
use tokio_postgres::Row;

use crate::inbox::variant;
use crate::{Error, Mailbox, Ordering};

/// The work that a mailbox has not finished.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = MailboxStatus))]
#[non_exhaustive]
pub struct Status {
    /// The mailbox's own id, which is in the origin of its events.
    pub id: Option<String>,
    /// The name of the server database that it belongs to.
    pub server: Option<String>,
    pub outbox: Backlog,
    /// The sources that are configured or have unfinished rows, by name.
    pub sources: Vec<SourceStatus>,
    pub requests: Requests,
}

/// Unfinished rows, by [`State`](super::State).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = MailboxBacklog))]
#[non_exhaustive]
pub struct Backlog {
    pub pending: i64,
    pub retrying: i64,
    pub blocked: i64,
    pub parked: i64,
    /// How long the oldest pending or retrying row has waited.
    pub lag_seconds: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = MailboxSourceStatus))]
#[non_exhaustive]
pub struct SourceStatus {
    pub source: String,
    pub ordering: Ordering,
    #[serde(flatten)]
    pub backlog: Backlog,
    /// Objects that wait for a number that has not come.
    pub gaps: i64,
}

/// This mailbox's requests that have no reply.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = MailboxRequests))]
#[non_exhaustive]
pub struct Requests {
    /// Before their deadline.
    pub waiting: i64,
    /// Past it.
    pub overdue: i64,
}

/// Counts over a table `unfinished (state, since)`.
const BACKLOG: &str = "
    count(*) FILTER (WHERE state = 'pending') AS pending,
    count(*) FILTER (WHERE state = 'retrying') AS retrying,
    count(*) FILTER (WHERE state = 'blocked') AS blocked,
    count(*) FILTER (WHERE state = 'parked') AS parked,
    greatest(0, extract(epoch FROM
        now() - min(since) FILTER (WHERE state IN ('pending', 'retrying'))))::float8 AS lag";

/// The condition of the inbox's index by state, so that no history is read.
const UNFINISHED: &str = "state IN ('pending', 'retrying', 'blocked', 'parked')";

impl Mailbox {
    /// Counts what is unfinished. Finished rows add nothing to its cost.
    pub async fn status(&self) -> Result<Status, Error> {
        let outbox = format!(
            "SELECT {BACKLOG}, (SELECT id FROM surehook.identity), (SELECT concat_ws('-', server, place) AS server FROM surehook.binding),
                (SELECT count(*) FROM surehook.outbox_requests
                 WHERE finished_at IS NULL AND deadline > now()) AS waiting,
                (SELECT count(*) FROM surehook.outbox_requests
                 WHERE finished_at IS NULL AND deadline <= now())
                + (SELECT count(*) FROM surehook.outbox_requests WHERE state = 'timed_out') AS overdue
             FROM (SELECT state, greatest(created_at, deliver_at) AS since
                   FROM surehook.outbox WHERE finished_at IS NULL) unfinished"
        );
        let sources = format!(
            "SELECT source, coalesce(ordering, 'none') AS ordering, {BACKLOG},
                (SELECT count(*) FROM surehook.inbox_objects o
                 WHERE o.source = known.source AND o.gap_since IS NOT NULL) AS gaps
             FROM (SELECT source, state, created_at AS since FROM surehook.inbox WHERE {UNFINISHED}
                   UNION ALL SELECT source, NULL, NULL FROM surehook.inbox_sources) known
             LEFT JOIN surehook.inbox_sources USING (source)
             GROUP BY known.source, ordering ORDER BY known.source"
        );
        let outbox = self.pool.call(&outbox, &[]).await?.remove(0);
        let source = |row: &Row| {
            Ok(SourceStatus {
                source: row.get("source"),
                ordering: variant(row.get("ordering"))?,
                backlog: backlog(row),
                gaps: row.get("gaps"),
            })
        };
        let sources = self.pool.call(&sources, &[]).await?;
        Ok(Status {
            id: outbox.get("id"),
            server: outbox.get("server"),
            outbox: backlog(&outbox),
            sources: sources.iter().map(source).collect::<Result<_, Error>>()?,
            requests: Requests { waiting: outbox.get("waiting"), overdue: outbox.get("overdue") },
        })
    }
}

fn backlog(row: &Row) -> Backlog {
    Backlog {
        pending: row.get("pending"),
        retrying: row.get("retrying"),
        blocked: row.get("blocked"),
        parked: row.get("parked"),
        lag_seconds: row.get("lag"),
    }
}
