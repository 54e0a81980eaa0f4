use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use tokio_postgres::Row;

use super::unfinished::{self, INBOX_SOURCES};
use crate::inbox::{name_of, variant};
use crate::param::instant;
use crate::{Error, Kind, Mailbox, Param, Timestamp};

/// The most rows that one page examines. It ends there, even if it has found fewer than its limit.
const PAGE_WINDOW: usize = 5_000;

/// The columns that the rows of both sides have.
const COLUMNS: &str = "id, event_id, event_type, key, sequence, state, attempts, error, created_at, due_at, finished_at";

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
    /// An outbox row that its receiver has taken.
    Sent,
    /// An inbox row whose handler has committed.
    Handled,
    /// It was given up: by an operator, or because it was outdated when its turn came.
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
    /// Only rows in this state.
    pub state: Option<State>,
    /// Only outbox rows for this app, or inbox rows of this source.
    pub name: Option<String>,
    /// Only rows with this key.
    pub key: Option<String>,
    /// Only rows with this event id.
    pub event_id: Option<String>,
    /// The last id of the page before.
    pub after: Option<i64>,
    /// The most rows to give: 100 by default.
    pub limit: u32,
}

impl Default for Filter {
    fn default() -> Self {
        Self { state: None, name: None, key: None, event_id: None, after: None, limit: 100 }
    }
}

/// The rows that one statement found. There may be few, or none, and yet more to come.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Page<T> {
    /// The rows, in the order of their ids.
    pub rows: Vec<T>,
    /// The next page's [`Filter::after`]. The last page has none.
    pub next: Option<i64>,
}

#[derive(Clone, Copy)]
enum Side {
    Outbox,
    Inbox,
}

/// A row of the outbox, without its payload.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = MailboxOutboxRow))]
#[non_exhaustive]
pub struct OutboxRow {
    /// The row's id, which the calls that retry or skip a row take.
    pub id: i64,
    /// Where the event is sent.
    pub app: String,
    /// The event's id, which is the same in every attempt.
    pub event_id: String,
    /// The event's type, such as `order.paid`.
    pub event_type: String,
    /// The object that the event is about, if it has one.
    pub key: Option<String>,
    /// The event's number within its key.
    pub sequence: Option<i64>,
    /// Where the row stands.
    pub state: State,
    /// How many attempts it has had.
    pub attempts: i32,
    /// Why its last attempt failed.
    pub error: Option<String>,
    /// When the row was written.
    pub created_at: Timestamp,
    /// When it may next be tried. Absent if it is blocked, parked or finished.
    pub due_at: Option<Timestamp>,
    /// When it was sent or skipped.
    pub finished_at: Option<Timestamp>,
}

/// A row of the inbox, without its payload.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = MailboxInboxRow))]
#[non_exhaustive]
pub struct InboxRow {
    /// The row's id, which the calls that retry or skip a row take.
    pub id: i64,
    /// The inbox source that the row was received into.
    pub source: String,
    /// Where the event came from. Its id, and its key's numbers, are unique only there.
    pub origin: Option<String>,
    /// The event's id, which is the same in every attempt.
    pub event_id: String,
    /// The event's type, such as `order.paid`.
    pub event_type: String,
    /// Whether it is a plain event, a request, a reply or a timeout.
    pub kind: Kind,
    /// The object that the event is about, if it has one.
    pub key: Option<String>,
    /// The event's number within its key.
    pub sequence: Option<i64>,
    /// Where the row stands.
    pub state: State,
    /// How many attempts it has had.
    pub attempts: i32,
    /// Why its last attempt failed, or why it was skipped.
    pub error: Option<String>,
    /// When the row was written.
    pub created_at: Timestamp,
    /// When it may next be tried. Absent if it is blocked, parked or finished.
    pub due_at: Option<Timestamp>,
    /// When it was handled or skipped.
    pub finished_at: Option<Timestamp>,
}

/// A row's payload, exactly as it is stored.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Payload {
    /// Absent for JSON.
    pub content_type: Option<String>,
    /// The payload itself.
    pub bytes: Vec<u8>,
}

impl OutboxRow {
    fn read(row: &Row) -> Result<Self, Error> {
        Ok(Self {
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
    }
}

impl InboxRow {
    fn read(row: &Row) -> Result<Self, Error> {
        Ok(Self {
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
    }
}

/// A query for the ids after `$5` that a page looks at, through the best index for a state.
fn candidates(side: Side, table: &str, state: Option<State>) -> String {
    let every = format!("SELECT id FROM {table} WHERE id > $5 ORDER BY id LIMIT {PAGE_WINDOW}");
    match (side, state) {
        (_, None | Some(State::Sent | State::Handled | State::Skipped)) => every,
        // No index has these by id, so they are sorted if they are few. If they are many, every
        // row is looked at in turn.
        (Side::Outbox, Some(State::Pending)) => format!(
            "WITH due AS MATERIALIZED ({})
             SELECT id FROM due WHERE id > $5 AND (SELECT count(*) FROM due) < {PAGE_WINDOW}
             UNION ALL SELECT id FROM ({every}) every WHERE (SELECT count(*) FROM due) = {PAGE_WINDOW}",
            unfinished::due_outbox_rows(PAGE_WINDOW)
        ),
        (Side::Outbox, Some(_)) => unfinished::held_outbox_rows("$1", "$5", PAGE_WINDOW),
        (Side::Inbox, Some(_)) => format!(
            "WITH RECURSIVE {INBOX_SOURCES}
             SELECT id FROM sources, LATERAL ({}) of_source WHERE $2 IS NULL OR sources.name = $2",
            unfinished::inbox_rows("sources.name", "$1", "$5", PAGE_WINDOW)
        ),
    }
}

impl Mailbox {
    /// The outbox rows that match, up to the filter's limit. It reads as many pages as that takes.
    pub async fn list_outbox(&self, filter: &Filter) -> Result<Vec<OutboxRow>, Error> {
        self.list(Side::Outbox, filter).await?.iter().map(OutboxRow::read).collect()
    }

    /// The inbox rows that match, up to the filter's limit. It reads as many pages as that takes.
    pub async fn list_inbox(&self, filter: &Filter) -> Result<Vec<InboxRow>, Error> {
        self.list(Side::Inbox, filter).await?.iter().map(InboxRow::read).collect()
    }

    /// One page, which looks at no more than 5,000 rows.
    pub async fn outbox_page(&self, filter: &Filter) -> Result<Page<OutboxRow>, Error> {
        let Page { rows, next } = self.page(Side::Outbox, filter).await?;
        Ok(Page { rows: rows.iter().map(OutboxRow::read).collect::<Result<_, _>>()?, next })
    }

    /// One page, which looks at no more than 5,000 rows.
    pub async fn inbox_page(&self, filter: &Filter) -> Result<Page<InboxRow>, Error> {
        let Page { rows, next } = self.page(Side::Inbox, filter).await?;
        Ok(Page { rows: rows.iter().map(InboxRow::read).collect::<Result<_, _>>()?, next })
    }

    async fn list(&self, side: Side, filter: &Filter) -> Result<Vec<Row>, Error> {
        let (mut rows, mut rest) = (Vec::new(), filter.clone());
        while rest.limit > 0 {
            let page = self.page(side, &rest).await?;
            rest.limit -= page.rows.len() as u32;
            rows.extend(page.rows);
            let Some(next) = page.next else { break };
            rest.after = Some(next);
        }
        Ok(rows)
    }

    async fn page(&self, side: Side, filter: &Filter) -> Result<Page<Row>, Error> {
        let (table, name_column, columns) = match side {
            Side::Outbox => ("surehook.outbox", "app", "app"),
            Side::Inbox => ("surehook.inbox", "source", "source, origin, kind"),
        };
        // An unnamed statement is planned with its values, so absent conditions fall away.
        let sql = format!(
            "WITH candidates AS MATERIALIZED (
                 SELECT id FROM ({}) walk ORDER BY id LIMIT {PAGE_WINDOW})
             SELECT found.*, last_candidate
             FROM (SELECT CASE WHEN count(*) = {PAGE_WINDOW} THEN max(id) END AS last_candidate
                   FROM candidates) edge
             LEFT JOIN (
                 SELECT {COLUMNS}, {columns} FROM {table}
                 WHERE id = ANY (ARRAY(SELECT id FROM candidates))
                   AND (($1 IS NULL OR state = $1) AND ($2 IS NULL OR {name_column} = $2)
                        AND ($3 IS NULL OR key = $3) AND ($4 IS NULL OR event_id = $4)) IS TRUE
                 ORDER BY id LIMIT $6 + 1) found ON true
             ORDER BY id",
            candidates(side, table, filter.state)
        );
        let Filter { state, name, key, event_id, after, limit } = filter;
        let params: [&dyn Param; 6] =
            [&name_of(state), name, key, event_id, &after.unwrap_or(0), &i64::from(*limit)];
        let mut rows = self.pool.call(&sql, &params).await?;

        let mut next = rows.first().and_then(|row| row.get("last_candidate"));
        rows.retain(|row| row.get::<_, Option<i64>>("id").is_some());
        if rows.len() > *limit as usize {
            rows.truncate(*limit as usize);
            next = rows.last().map(|row| row.get("id")).or(*after);
        }
        Ok(Page { rows, next })
    }

    /// The outbox row with this id.
    pub async fn outbox_row(&self, id: i64) -> Result<OutboxRow, Error> {
        OutboxRow::read(&self.row(Side::Outbox, &format!("{COLUMNS}, app"), id).await?)
    }

    /// The inbox row with this id.
    pub async fn inbox_row(&self, id: i64) -> Result<InboxRow, Error> {
        let columns = format!("{COLUMNS}, source, origin, kind");
        InboxRow::read(&self.row(Side::Inbox, &columns, id).await?)
    }

    /// The payload of the outbox row with this id.
    pub async fn outbox_payload(&self, id: i64) -> Result<Payload, Error> {
        let text: String = self.row(Side::Outbox, "payload", id).await?.get(0);
        Ok(Payload { content_type: None, bytes: text.into_bytes() })
    }

    /// The payload of the inbox row with this id.
    pub async fn inbox_payload(&self, id: i64) -> Result<Payload, Error> {
        let row = self.row(Side::Inbox, "content_type, body", id).await?;
        Ok(Payload { content_type: row.get(0), bytes: row.get(1) })
    }

    async fn row(&self, side: Side, columns: &str, id: i64) -> Result<Row, Error> {
        let table = match side {
            Side::Outbox => "outbox",
            Side::Inbox => "inbox",
        };
        let sql = format!("SELECT {columns} FROM surehook.{table} WHERE id = $1");
        let row = self.pool.call(&sql, &[&id]).await?.pop();
        row.ok_or_else(|| Error::NotFound(format!("there is no {table} row {id}")))
    }
}
