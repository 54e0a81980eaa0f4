use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use tokio_postgres::Row;

use crate::inbox::{name_of, variant};
use crate::param::instant;
use crate::{Error, Kind, Mailbox, Param, Timestamp};

/// Where a row of the outbox or the inbox stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = MailboxRowState))]
#[non_exhaustive]
pub enum State {
    /// It has not failed, and is not finished yet.
    Pending,
    /// It failed, and will be tried again.
    Retrying,
    /// It waits for another row of its key, or for a missing number.
    Blocked,
    /// It waits for an operator.
    Parked,
    Sent,
    Handled,
    Skipped,
}

impl FromStr for State {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        variant(&text.trim().to_ascii_lowercase())
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&name_of(self).unwrap_or_default())
    }
}

/// Which rows to list. They come in the order of their ids.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Filter {
    pub state: Option<State>,
    /// An outbox row's app, or an inbox row's source.
    pub name: Option<String>,
    pub key: Option<String>,
    pub event_id: Option<String>,
    /// The last id of the page before.
    pub after: Option<i64>,
    /// 100 by default.
    pub limit: u32,
}

impl Default for Filter {
    fn default() -> Self {
        Self { state: None, name: None, key: None, event_id: None, after: None, limit: 100 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = MailboxOutboxRow))]
#[non_exhaustive]
pub struct OutboxRow {
    pub id: i64,
    pub app: String,
    pub event_id: String,
    pub event_type: String,
    pub key: Option<String>,
    pub sequence: Option<i64>,
    pub state: State,
    pub attempts: i32,
    /// Why its last attempt failed.
    pub error: Option<String>,
    pub created_at: Timestamp,
    pub due_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = MailboxInboxRow))]
#[non_exhaustive]
pub struct InboxRow {
    pub id: i64,
    pub source: String,
    /// Where the event came from. Its id, and its key's numbers, are unique only there.
    pub origin: Option<String>,
    pub event_id: String,
    pub event_type: String,
    pub kind: Kind,
    pub key: Option<String>,
    pub sequence: Option<i64>,
    pub state: State,
    pub attempts: i32,
    /// Why its last attempt failed, or why it was skipped.
    pub error: Option<String>,
    pub created_at: Timestamp,
    pub due_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
}

/// An object of a strict source that waits for numbers that have not come.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = MailboxGap))]
#[non_exhaustive]
pub struct Gap {
    pub source: String,
    pub key: String,
    /// Whose numbers these are.
    pub origin: Option<String>,
    /// The first missing number.
    pub awaited: i64,
    /// The lowest number that has come after it.
    pub next: i64,
    pub since: Timestamp,
}

/// A request that is past its deadline, with no reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = MailboxOverdueRequest))]
#[non_exhaustive]
pub struct Overdue {
    pub id: String,
    pub app: String,
    pub event_type: String,
    pub key: Option<String>,
    pub reply_to: String,
    pub created_at: Timestamp,
    pub deadline: Timestamp,
    /// Whether its timeout is in the inbox. If this stays false, no worker reads `reply_to`.
    pub timed_out: bool,
}

impl Mailbox {
    pub async fn list_outbox(&self, filter: &Filter) -> Result<Vec<OutboxRow>, Error> {
        let read = |row: &Row| {
            Ok(OutboxRow {
                id: row.get("id"),
                app: row.get("app"),
                event_id: row.get("event_id"),
                event_type: row.get("event_type"),
                key: row.get("key"),
                sequence: row.get("sequence"),
                state: variant(row.get("state"))?,
                attempts: row.get("attempts"),
                error: row.get("error"),
                created_at: instant(row, "created_at").unwrap_or_default(),
                due_at: instant(row, "due_at"),
                finished_at: instant(row, "finished_at"),
            })
        };
        self.list("app FROM surehook.outbox", "app", filter).await?.iter().map(read).collect()
    }

    pub async fn list_inbox(&self, filter: &Filter) -> Result<Vec<InboxRow>, Error> {
        let read = |row: &Row| {
            Ok(InboxRow {
                id: row.get("id"),
                source: row.get("source"),
                origin: row.get("origin"),
                event_id: row.get("event_id"),
                event_type: row.get("event_type"),
                kind: variant(row.get("kind"))?,
                key: row.get("key"),
                sequence: row.get("sequence"),
                state: variant(row.get("state"))?,
                attempts: row.get("attempts"),
                error: row.get("error"),
                created_at: instant(row, "created_at").unwrap_or_default(),
                due_at: instant(row, "due_at"),
                finished_at: instant(row, "finished_at"),
            })
        };
        let rows = self.list("source, origin, kind FROM surehook.inbox", "source", filter).await?;
        rows.iter().map(read).collect()
    }

    async fn list(
        &self,
        from: &str,
        name_column: &str,
        filter: &Filter,
    ) -> Result<Vec<Row>, Error> {
        // An unnamed statement is planned with its values, so absent conditions fall away. The one
        // on `finished_at` lets it use the index of unfinished rows.
        let sql = format!(
            "SELECT id, event_id, event_type, key, sequence, state, attempts, error,
                    created_at, due_at, finished_at, {from}
             WHERE ($1 IS NULL OR state = $1) AND ($2 IS NULL OR {name_column} = $2)
               AND ($1 IS NULL OR $1 IN ('sent', 'handled', 'skipped') OR finished_at IS NULL)
               AND ($3 IS NULL OR key = $3) AND ($4 IS NULL OR event_id = $4)
               AND ($5 IS NULL OR id > $5)
             ORDER BY id LIMIT $6"
        );
        let Filter { state, name, key, event_id, after, limit } = filter;
        let params: [&dyn Param; 6] =
            [&name_of(state), name, key, event_id, after, &i64::from(*limit)];
        self.pool.call(&sql, &params).await
    }

    /// The oldest gaps, of one source or of all.
    pub async fn list_gaps(&self, source: Option<&str>, limit: u32) -> Result<Vec<Gap>, Error> {
        let sql = "
            SELECT source, split_part(key, chr(31), 1) AS key,
                   nullif(split_part(key, chr(31), 2), '') AS origin,
                   gap_since, greatest(last_sequence + 1, first) AS awaited,
                   surehook._lowest_waiting(source, key) AS next
            FROM surehook.inbox_objects JOIN surehook.inbox_sources USING (source)
            WHERE gap_since IS NOT NULL AND ($1 IS NULL OR source = $1)
            ORDER BY gap_since LIMIT $2";
        let read = |row: &Row| {
            Some(Gap {
                source: row.get("source"),
                key: row.get("key"),
                origin: row.get("origin"),
                awaited: row.get("awaited"),
                // The gap may have closed, and its rows been handled, during this statement.
                next: row.get::<_, Option<_>>("next")?,
                since: instant(row, "gap_since")?,
            })
        };
        let rows = self.pool.call(sql, &[&source, &i64::from(limit)]).await?;
        Ok(rows.iter().filter_map(read).collect())
    }

    /// The requests that most recently passed their deadline with no reply.
    pub async fn list_overdue(&self, limit: u32) -> Result<Vec<Overdue>, Error> {
        let sql = "
            SELECT * FROM surehook.outbox_requests
            WHERE state = 'timed_out' OR (finished_at IS NULL AND deadline <= now())
            ORDER BY deadline DESC LIMIT $1";
        let read = |row: &Row| Overdue {
            id: row.get("id"),
            app: row.get("app"),
            event_type: row.get("event_type"),
            key: row.get("key"),
            reply_to: row.get("reply_to"),
            created_at: instant(row, "created_at").unwrap_or_default(),
            deadline: instant(row, "deadline").unwrap_or_default(),
            timed_out: row.get::<_, &str>("state") == "timed_out",
        };
        Ok(self.pool.call(sql, &[&i64::from(limit)]).await?.iter().map(read).collect())
    }
}
