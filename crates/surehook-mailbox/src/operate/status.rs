use serde::{Deserialize, Serialize};
use tokio_postgres::Row;

use super::State;
use super::unfinished::{self, INBOX_SOURCES, REPLY_ROUTES};
use crate::inbox::variant;
use crate::param::instant;
use crate::{Error, Mailbox, Ordering, Timestamp};

/// Each count stops here.
const MAX_COUNT: usize = 100_000;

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
    /// The outbox rows that are not sent yet.
    pub outbox: Backlog,
    /// The sources that are configured or have unfinished rows, by name.
    pub sources: Vec<SourceStatus>,
    /// The requests that have no reply yet.
    pub requests: Requests,
    /// A count stopped at 100,000, so there is more than this says.
    #[serde(default)]
    pub capped: bool,
}

/// Unfinished rows, by [`State`](super::State).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = MailboxBacklog))]
#[non_exhaustive]
pub struct Backlog {
    /// Rows that have not failed.
    pub pending: i64,
    /// Rows that failed, and will be tried again.
    pub retrying: i64,
    /// Rows that wait for another row of their key, or for a missing number.
    pub blocked: i64,
    /// Rows that wait for an operator.
    pub parked: i64,
    /// How long the oldest pending or retrying row has waited.
    pub lag_seconds: f64,
    /// When the oldest parked row was written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oldest_parked_at: Option<Timestamp>,
}

/// The unfinished work of one inbox source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = MailboxSourceStatus))]
#[non_exhaustive]
pub struct SourceStatus {
    /// The source's name.
    pub source: String,
    /// The order in which it handles one object's events.
    pub ordering: Ordering,
    /// Its unfinished rows.
    #[serde(flatten)]
    pub backlog: Backlog,
    /// Objects that wait for a number that has not come.
    pub gaps: i64,
    /// When the first of those began to wait.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oldest_gap_at: Option<Timestamp>,
}

/// This mailbox's requests that have no reply.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = MailboxRequests))]
#[non_exhaustive]
pub struct Requests {
    /// Those whose deadline has not come.
    pub waiting: i64,
    /// Those whose deadline has passed.
    pub overdue: i64,
    /// The earliest of those deadlines whose timeout no worker has taken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unhandled_deadline: Option<Timestamp>,
}

impl Mailbox {
    /// Counts what is unfinished, up to 100,000 of each kind. Finished rows add nothing to its cost.
    pub async fn status(&self) -> Result<Status, Error> {
        let waiting = |condition| {
            let requests = unfinished::waiting_requests(condition, MAX_COUNT);
            format!(
                "(SELECT count(*) FROM (SELECT FROM routes, LATERAL ({requests}) r LIMIT {MAX_COUNT}) r)"
            )
        };
        let general = format!(
            "WITH RECURSIVE {REPLY_ROUTES}
             SELECT (SELECT id FROM surehook.identity),
                    (SELECT concat_ws('-', server, location) AS server FROM surehook.binding),
                    {} AS waiting, {} + (SELECT count(*) FROM ({}) r) AS overdue,
                    (SELECT min(deadline) FROM routes, LATERAL (
                         SELECT deadline FROM surehook.outbox_requests
                         WHERE finished_at IS NULL AND reply_to = routes.name AND deadline <= now()
                         ORDER BY deadline LIMIT 1) earliest) AS unhandled_deadline",
            waiting("deadline > now()"),
            waiting("deadline <= now()"),
            unfinished::timed_out_requests(MAX_COUNT),
        );
        // Those that are due include the retrying ones, which have a count of their own.
        let outbox = format!(
            "SELECT 'pending' AS state, count(*) FILTER (WHERE state = 'pending') AS rows,
                    count(*) AS read, {LAG} FROM ({}) due
             UNION ALL
             SELECT states.state, rows, rows, lag, oldest
             FROM unnest(ARRAY['retrying', 'blocked', 'parked']) states (state),
                  LATERAL (SELECT count(*) AS rows, {LAG} FROM ({}) held) counted",
            unfinished::due_outbox_rows(MAX_COUNT),
            unfinished::held_outbox_rows("states.state", "0", MAX_COUNT),
        );
        let inbox = format!(
            "WITH RECURSIVE {INBOX_SOURCES}
             SELECT known.source, coalesce(ordering, 'none') AS ordering, gaps, oldest_gap,
                    states.state, rows, rows AS read, lag, oldest
             FROM (SELECT name AS source FROM sources WHERE name IS NOT NULL
                   UNION SELECT source FROM surehook.inbox_sources) known
             LEFT JOIN surehook.inbox_sources USING (source),
                  LATERAL (SELECT count(*) AS gaps, min(gap_since) AS oldest_gap
                           FROM (SELECT gap_since FROM surehook.inbox_objects o
                                 WHERE o.source = known.source AND o.gap_since IS NOT NULL
                                 ORDER BY o.gap_since LIMIT {MAX_COUNT}) open) gaps,
                  unnest(ARRAY['pending', 'retrying', 'blocked', 'parked']) states (state),
                  LATERAL (SELECT count(*) AS rows, {LAG} FROM ({}) waiting) counted
             ORDER BY known.source",
            unfinished::inbox_rows("known.source", "states.state", "0", MAX_COUNT),
        );
        let general = self.pool.call(&general, &[]).await?.remove(0);
        let outbox = self.pool.call(&outbox, &[]).await?;
        let inbox = self.pool.call(&inbox, &[]).await?;

        let source = |states: &[Row]| {
            Ok(SourceStatus {
                source: states[0].get("source"),
                ordering: variant(states[0].get("ordering"))?,
                backlog: backlog(states)?,
                gaps: states[0].get("gaps"),
                oldest_gap_at: instant(&states[0], "oldest_gap"),
            })
        };
        let by_source = inbox
            .chunk_by(|one, other| one.get::<_, &str>("source") == other.get::<_, &str>("source"));
        let sources: Vec<_> = by_source.map(source).collect::<Result<_, Error>>()?;
        let requests = Requests {
            waiting: general.get("waiting"),
            overdue: general.get("overdue"),
            unhandled_deadline: instant(&general, "unhandled_deadline"),
        };
        let capped = (outbox.iter().chain(&inbox).map(|row| row.get::<_, i64>("read")))
            .chain(sources.iter().map(|source| source.gaps))
            .chain([requests.waiting, requests.overdue])
            .any(|count| count >= MAX_COUNT as i64);
        Ok(Status {
            id: general.get("id"),
            server: general.get("server"),
            outbox: backlog(&outbox)?,
            sources,
            requests,
            capped,
        })
    }
}

/// The longest wait among rows that have the column `since`, and when it began.
const LAG: &str =
    "greatest(0, extract(epoch FROM now() - min(since)))::float8 AS lag, min(since) AS oldest";

/// Builds a backlog from the rows of a query, one for each state.
fn backlog(states: &[Row]) -> Result<Backlog, Error> {
    let mut backlog = Backlog::default();
    for row in states {
        let (state, count) = (variant(row.get("state"))?, row.get("rows"));
        match state {
            State::Pending => backlog.pending = count,
            State::Retrying => backlog.retrying = count,
            State::Blocked => backlog.blocked = count,
            _ => {
                backlog.parked = count;
                backlog.oldest_parked_at = instant(row, "oldest");
            }
        }
        if matches!(state, State::Pending | State::Retrying) {
            backlog.lag_seconds = backlog.lag_seconds.max(row.get("lag"));
        }
    }
    Ok(backlog)
}
