//! Lists of what a mailbox waits for from outside: missing numbers, and replies.

use serde::{Deserialize, Serialize};
use tokio_postgres::Row;

use super::unfinished::REPLY_ROUTES;
use crate::param::{instant, system_time};
use crate::{Error, Mailbox, Param, Timestamp};

/// An object of a strict source that waits for numbers that have not come.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = MailboxGap))]
#[non_exhaustive]
pub struct Gap {
    /// The inbox source that has the gap.
    pub source: String,
    /// The object that waits.
    pub key: String,
    /// Whose numbers these are.
    pub origin: Option<String>,
    /// The first missing number.
    pub awaited: i64,
    /// The lowest number that has come after it.
    pub next: i64,
    /// When it began to wait.
    pub since: Timestamp,
}

/// A request that is past its deadline, with no reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = MailboxOverdueRequest))]
#[non_exhaustive]
pub struct Overdue {
    /// The request's id.
    pub id: String,
    /// Where the request was sent.
    pub app: String,
    /// The request's event type.
    pub event_type: String,
    /// The object that the request is about, if it has one.
    pub key: Option<String>,
    /// The route for its reply, and the inbox source that gets its timeout.
    pub reply_to: String,
    /// When the request was made.
    pub created_at: Timestamp,
    /// When its reply was due.
    pub deadline: Timestamp,
    /// Whether its timeout is in the inbox. If this stays false, no worker reads `reply_to`.
    pub timed_out: bool,
}

/// Part of a list. The next part comes after its last item.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listed<T> {
    /// The items, in the list's order.
    pub items: Vec<T>,
    /// Whether the list ends here.
    pub done: bool,
}

impl<T> Listed<T> {
    /// `rows` are from a query for one more than the limit.
    fn of(rows: &[Row], limit: u32, read: impl Fn(&Row) -> Option<T>) -> Self {
        let items = rows.iter().filter_map(read).take(limit as usize).collect();
        Self { items, done: rows.len() <= limit as usize }
    }
}

impl Mailbox {
    /// The oldest gaps, of one source or of all.
    pub async fn list_gaps(&self, source: Option<&str>, limit: u32) -> Result<Vec<Gap>, Error> {
        Ok(self.gaps_after(source, None, limit).await?.items)
    }

    /// The same, from after a gap that an earlier call gave.
    pub async fn gaps_after(
        &self,
        source: Option<&str>,
        after: Option<&Gap>,
        limit: u32,
    ) -> Result<Listed<Gap>, Error> {
        let sql = "
            SELECT source, split_part(object, chr(31), 1) AS key,
                   nullif(split_part(object, chr(31), 2), '') AS origin,
                   gap_since, greatest(last_sequence + 1, first) AS awaited,
                   surehook._lowest_waiting(source, object) AS next
            FROM surehook.inbox_sources s,
                 LATERAL (SELECT key AS object, last_sequence, gap_since
                          FROM surehook.inbox_objects o
                          WHERE o.source = s.source AND gap_since >= $3
                            AND ((gap_since, o.source, o.key) > ($3, $4, $5)) IS TRUE
                          ORDER BY gap_since, o.key LIMIT $2 + 1) oldest
            WHERE $1 IS NULL OR source = $1
            ORDER BY gap_since, source, object LIMIT $2 + 1";
        let since = system_time(after.map_or(Timestamp::MIN, |gap| gap.since));
        let after_source = after.map_or("", |gap| &gap.source);
        let after_object = after.map_or(String::new(), |gap| match &gap.origin {
            Some(origin) => format!("{}\u{1f}{origin}", gap.key),
            None => gap.key.clone(),
        });
        let params: [&dyn Param; 5] =
            [&source, &i64::from(limit), &since, &after_source, &after_object];
        Ok(Listed::of(&self.pool.call(sql, &params).await?, limit, |row| {
            Some(Gap {
                source: row.get("source"),
                key: row.get("key"),
                origin: row.get("origin"),
                awaited: row.get("awaited"),
                // The gap may have closed, and its rows been handled, during this statement.
                next: row.get::<_, Option<_>>("next")?,
                since: instant(row, "gap_since")?,
            })
        }))
    }

    /// The requests that most recently passed their deadline with no reply.
    pub async fn list_overdue(&self, limit: u32) -> Result<Vec<Overdue>, Error> {
        Ok(self.overdue_after(None, limit).await?.items)
    }

    /// The same, from after a request that an earlier call gave.
    pub async fn overdue_after(
        &self,
        after: Option<&Overdue>,
        limit: u32,
    ) -> Result<Listed<Overdue>, Error> {
        let requests = |condition: &str| {
            format!(
                "SELECT * FROM surehook.outbox_requests
                 WHERE {condition} AND deadline <= $2 AND ((deadline, id) < ($2, $3)) IS TRUE
                 ORDER BY deadline DESC, id DESC LIMIT $1 + 1"
            )
        };
        let sql = format!(
            "WITH RECURSIVE {REPLY_ROUTES}
             ({}) UNION ALL SELECT late.* FROM routes, LATERAL ({}) late
             ORDER BY deadline DESC, id DESC LIMIT $1 + 1",
            requests("state = 'timed_out'"),
            requests("finished_at IS NULL AND reply_to = routes.name AND deadline <= now()"),
        );
        let deadline = system_time(after.map_or(Timestamp::MAX, |request| request.deadline));
        let id = after.map_or("", |request| &request.id);
        let rows = self.pool.call(&sql, &[&i64::from(limit), &deadline, &id]).await?;
        Ok(Listed::of(&rows, limit, |row| {
            Some(Overdue {
                id: row.get("id"),
                app: row.get("app"),
                event_type: row.get("event_type"),
                key: row.get("key"),
                reply_to: row.get("reply_to"),
                created_at: instant(row, "created_at")?,
                deadline: instant(row, "deadline")?,
                timed_out: row.get::<_, &str>("state") == "timed_out",
            })
        }))
    }
}
