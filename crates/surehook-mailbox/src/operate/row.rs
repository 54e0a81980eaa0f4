//! The rows of the outbox and the inbox, and reading them by id.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use tokio_postgres::Row;

use crate::inbox::{name_of, variant};
use crate::param::instant;
use crate::{Error, Kind, Mailbox, Timestamp};

/// The columns that the rows of both sides have.
const COLUMNS: &str = "id, event_id, event_type, key, sequence, state, attempts, error, created_at,
    due_at, finished_at, erased_at";

/// One of a mailbox's two tables of events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// What is to be sent.
    Outbox,
    /// What is to be handled.
    Inbox,
}

impl Side {
    /// What a row of this side is read from. Failed attempts are long, so lists leave them out.
    pub(super) fn columns(self, with_failures: bool) -> String {
        let own = match self {
            Self::Outbox => "app",
            Self::Inbox if with_failures => "source, origin, kind, failures::text",
            Self::Inbox => "source, origin, kind, NULL::text AS failures",
        };
        format!("{COLUMNS}, {own}")
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Outbox => "outbox",
            Self::Inbox => "inbox",
        })
    }
}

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
    /// When its payload was erased.
    pub erased_at: Option<Timestamp>,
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
    /// When its payload was erased.
    pub erased_at: Option<Timestamp>,
    /// Its latest 20 failed attempts, oldest first. A list leaves them out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<FailedAttempt>,
}

/// An attempt in which a handler failed, or its worker died.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = MailboxFailedAttempt))]
#[non_exhaustive]
pub struct FailedAttempt {
    /// Its number. An operator's retry starts the count at 1 again.
    pub attempt: i32,
    /// When it ended.
    pub at: Timestamp,
    /// Absent once the row is erased.
    pub error: Option<String>,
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
    pub(super) fn read(row: &Row) -> Result<Self, Error> {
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
            erased_at: instant(row, "erased_at"),
        })
    }
}

impl InboxRow {
    pub(super) fn read(row: &Row) -> Result<Self, Error> {
        let failures = row.get::<_, Option<&str>>("failures").unwrap_or("[]");
        Ok(Self {
            failures: serde_json::from_str(failures)
                .map_err(|error| Error::Invalid(format!("failures: {error}")))?,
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
            erased_at: instant(row, "erased_at"),
        })
    }
}

impl Mailbox {
    /// The outbox row with this id.
    pub async fn outbox_row(&self, id: i64) -> Result<OutboxRow, Error> {
        OutboxRow::read(&self.row(Side::Outbox, &Side::Outbox.columns(true), id).await?)
    }

    /// The inbox row with this id, with its failed attempts.
    pub async fn inbox_row(&self, id: i64) -> Result<InboxRow, Error> {
        InboxRow::read(&self.row(Side::Inbox, &Side::Inbox.columns(true), id).await?)
    }

    /// The payload of the outbox row with this id. One that was erased is [`Error::NotFound`].
    pub async fn outbox_payload(&self, id: i64) -> Result<Payload, Error> {
        let text: String = self.unerased_row(Side::Outbox, "payload", id).await?.get(0);
        Ok(Payload { content_type: None, bytes: text.into_bytes() })
    }

    /// The payload of the inbox row with this id. One that was erased is [`Error::NotFound`].
    pub async fn inbox_payload(&self, id: i64) -> Result<Payload, Error> {
        let row = self.unerased_row(Side::Inbox, "content_type, body", id).await?;
        Ok(Payload { content_type: row.get(0), bytes: row.get(1) })
    }

    async fn unerased_row(&self, side: Side, columns: &str, id: i64) -> Result<Row, Error> {
        let row = self.row(side, &format!("{columns}, erased_at"), id).await?;
        match instant(&row, "erased_at") {
            Some(_) => Err(Error::NotFound(format!("the payload of {side} row {id} is erased"))),
            None => Ok(row),
        }
    }

    async fn row(&self, side: Side, columns: &str, id: i64) -> Result<Row, Error> {
        let sql = format!("SELECT {columns} FROM surehook.{side} WHERE id = $1");
        let row = self.pool.call(&sql, &[&id]).await?.pop();
        row.ok_or_else(|| Error::NotFound(format!("there is no {side} row {id}")))
    }

    /// Those of these rows that exist, in the order of their ids.
    pub(super) async fn whole_rows(&self, side: Side, ids: &[i64]) -> Result<Vec<Row>, Error> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let columns = side.columns(true);
        let sql = format!("SELECT {columns} FROM surehook.{side} WHERE id = ANY ($1) ORDER BY id");
        self.pool.call(&sql, &[&ids]).await
    }
}
