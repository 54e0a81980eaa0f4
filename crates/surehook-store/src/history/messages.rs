use std::str::FromStr;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use surehook_core::access::visibility::Viewer;
use surehook_types::id::{AppId, Id, MessageId};
use surehook_types::message::{Event, Message};
use surehook_types::name::{Channel, EventId, EventTypeName, Key, Tag};
use surehook_types::origin::{ScopedId, after_every_scope};
use surehook_types::time::Timestamp;

use crate::compression::decompress;
use crate::error::{Error, Result};
use crate::handles::{Messages, MessagesMut};
use crate::page::{Page, PageRequest};
use crate::span::Walk;
use crate::sql::{Batch, FromRow, Json, Param, Query, Row, listed, params};
use crate::store::Store;
use crate::tx::ReadTx;

/// A page of messages ends early rather than hold more payload than this.
pub(crate) const PAGE_BYTES: usize = 8 << 20;

/// A search by event id finds the messages of at most this many origins.
const MAX_ORIGINS: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MessageFilter {
    /// From this time on.
    pub since: Option<Timestamp>,
    /// Up to, and not including, this time.
    pub until: Option<Timestamp>,
    pub event_types: Option<Vec<EventTypeName>>,
    pub channel: Option<Channel>,
    pub tag: Option<Tag>,
    pub key: Option<Key>,
    /// Types to pass over.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub except_types: Vec<EventTypeName>,
}

impl MessageFilter {
    /// The conditions other than time, for the message `m`.
    pub(crate) fn in_content(&self, query: Query) -> Query {
        query
            .and_some(
                "strpos(?, ',' || m.event_type || ',') > 0",
                self.event_types.as_deref().and_then(listed),
            )
            .and_some("strpos(?, ',' || m.event_type || ',') = 0", listed(&self.except_types))
            .and_some("strpos(m.channels, ?) > 0", listed(self.channel.as_slice()))
            .and_some("strpos(m.tags, ?) > 0", listed(self.tag.as_slice()))
            .and_some("m.key = ?", self.key.as_ref())
    }

    /// The same conditions, on an event that has been read.
    pub(crate) fn matches_content(&self, event: &Event) -> bool {
        self.event_types.as_ref().is_none_or(|types| types.contains(&event.event_type))
            && !self.except_types.contains(&event.event_type)
            && self.channel.as_ref().is_none_or(|channel| event.channels.contains(channel))
            && self.tag.as_ref().is_none_or(|tag| event.tags.contains(tag))
            && (self.key.is_none() || self.key == event.key)
    }
}

fn unlisted<T: FromStr<Err = String>>(list: Option<String>) -> Result<Vec<T>> {
    let names = list.iter().flat_map(|list| list.split(',')).filter(|name| !name.is_empty());
    names.map(|name| name.parse().map_err(Error::Internal)).collect()
}

/// The columns of the message `m` that [`Summary`] reads.
pub(crate) const SUMMARY: &str =
    "m.id, m.app_id, m.event_type, m.event_id, m.channels, m.tags, m.key,
    m.sequence, m.deliver_at, m.expires_at, m.erase_at, m.content_type, m.context,
    coalesce(m.uncompressed_bytes, CAST(octet_length(m.payload) AS bigint))";

/// A message without its payload.
pub(crate) struct Summary {
    pub message: Message,
    /// Absent once the payload is erased.
    pub payload_bytes: Option<u32>,
}

impl FromRow for Summary {
    fn from_row(row: &mut Row) -> Result<Self> {
        let id = row.take()?;
        let app_id = row.take()?;
        let event = Event {
            event_type: row.take()?,
            event_id: row.take()?,
            channels: unlisted(row.take()?)?,
            tags: unlisted(row.take()?)?,
            key: row.take()?,
            sequence: row.take()?,
            deliver_at: row.take()?,
            expires_at: row.take()?,
            erase_at: row.take()?,
            content_type: row.take()?,
            context: row.take::<Option<_>>()?.map(|Json(context)| context),
            payload: None,
        };
        Ok(Self { message: Message { id, app_id, event }, payload_bytes: row.take()? })
    }
}

/// A message, with `payload` and `uncompressed_bytes` after the summary's columns.
impl FromRow for Message {
    fn from_row(row: &mut Row) -> Result<Self> {
        let mut message = Summary::from_row(row)?.message;
        message.event.payload = match <(Option<Bytes>, _)>::from_row(row)? {
            (Some(compressed), Some(bytes)) => Some(decompress(&compressed, bytes)?),
            (plain, _) => plain,
        };
        Ok(message)
    }
}

impl Store {
    /// Those of these messages that exist, for the dispatcher to send.
    pub async fn messages(&self, ids: Vec<(AppId, MessageId)>) -> Result<Vec<Message>> {
        self.database.read(|tx| async move { tx.messages().by_ids(&ids).await }).await
    }

    /// The message that a repeated request has made, if it still exists. Its maker sees all of it,
    /// as in the first answer.
    pub async fn own_message(&self, app: AppId, id: MessageId) -> Result<Option<Message>> {
        let read =
            move |tx: ReadTx| async move { Ok(tx.messages().by_ids(&[(app, id)]).await?.pop()) };
        self.seen_by(Viewer::Operator).read(read).await
    }
}

impl Messages<'_> {
    /// The id of the message that a caller names by its id or its event id. If several have that
    /// event id, it is the one that was published through the API.
    pub async fn resolve(self, app: AppId, name: &EventId) -> Result<MessageId> {
        let sql = "SELECT id FROM messages WHERE app_id = $1 AND id = $2";
        if let Ok(id) = name.parse::<MessageId>()
            && let Some(id) = self.tx.first(sql, params![app, id]).await?
        {
            return Ok(id);
        }
        match &self.with_event_id(app, name).await?[..] {
            [] => Err(Error::NotFound("message")),
            [(_, id)] | [(ScopedId { origin: None, .. }, id), ..] => Ok(*id),
            several => {
                let ids: Vec<_> = several.iter().map(|(_, id)| id.to_string()).collect();
                Err(Error::Conflict(format!(
                    "messages from several origins have this event id; name one of {}",
                    ids.join(", ")
                )))
            }
        }
    }

    /// The messages that have this event id, in any origin. The one with no origin comes first.
    pub(crate) async fn with_event_id(
        self,
        app: AppId,
        name: &str,
    ) -> Result<Vec<(ScopedId, MessageId)>> {
        // The expression keeps the planner from reading all of the application's messages to join them.
        let query = Query::new(
            "SELECT e.event_id, m.id FROM event_ids e
             JOIN messages m ON m.app_id = coalesce(e.app_id, e.app_id) AND m.id = e.message_id",
        );
        let query = (query.and("e.app_id = ?", app).and("e.event_id >= ?", name))
            .and("e.event_id < ?", after_every_scope(name));
        let clauses = format!("ORDER BY e.event_id LIMIT {MAX_ORIGINS}");
        self.tx.select(self.tx.visibility().confine_messages(query), &clauses).await
    }

    pub async fn get(self, app: AppId, id: MessageId) -> Result<Message> {
        self.by_ids(&[(app, id)]).await?.pop().ok_or(Error::NotFound("message"))
    }

    pub(crate) async fn by_ids(self, ids: &[(AppId, MessageId)]) -> Result<Vec<Message>> {
        let batch = Batch::of(ids).with("app_id", |(app, _)| app).with("id", |(_, id)| id);
        let sql = format!(
            "SELECT {SUMMARY}, m.payload, m.uncompressed_bytes FROM batch, messages m
             WHERE m.app_id == batch.app_id AND m.id == batch.id"
        );
        let stored = self.tx.each(&sql, batch).await?.into_iter();
        Ok(stored.map(|message| self.tx.viewer().message(message)).collect())
    }

    /// Those of these messages that exist, in no certain order.
    pub(crate) async fn summaries(self, ids: &[(AppId, MessageId)]) -> Result<Vec<Summary>> {
        let batch = Batch::of(ids).with("app_id", |(app, _)| app).with("id", |(_, id)| id);
        let sql = format!(
            "SELECT {SUMMARY} FROM batch, messages m WHERE m.app_id == batch.app_id AND m.id == batch.id"
        );
        self.tx.each(&sql, batch).await
    }

    /// A page may end short, or empty, and yet not be the last.
    pub async fn list(
        self,
        app: AppId,
        filter: &MessageFilter,
        with_payloads: bool,
        request: PageRequest<MessageId>,
    ) -> Result<Page<Message, MessageId>> {
        let query =
            Query::new(format!("SELECT {SUMMARY} FROM messages m")).and("m.app_id = ?", app);
        let query = filter.in_content(self.tx.visibility().confine_messages(query));
        let ids = Query::new("SELECT m.id FROM messages m").and("m.app_id = ?", app);
        let ids = ids.and_some("m.key = ?", filter.key.as_ref());
        let span = self.tx.pages().span(filter.since, filter.until, &request).await?;
        let cursor_of = |(summary, ()): &(Summary, ())| summary.message.id;
        let walk = Walk { ids, column: "m.id", span };
        let page = self.tx.pages().of_walk(walk, query, &request, cursor_of).await?;
        let page =
            self.with_messages(page, with_payloads, request.is_backward(), cursor_of).await?;
        page.try_map(|(message, ())| Ok(message))
    }

    /// Pages rows that begin with a message's summary, and adds the payloads if they are wanted.
    pub(crate) async fn page<T: FromRow, I: Id + Param>(
        self,
        query: Query,
        column: &str,
        with_payloads: bool,
        request: PageRequest<I>,
        cursor_of: fn(&(Summary, T)) -> I,
    ) -> Result<Page<(Message, T), I>> {
        let backward = request.is_backward();
        let page = self.tx.pages().by_id(query, column, request, cursor_of).await?;
        self.with_messages(page, with_payloads, backward, cursor_of).await
    }

    /// Turns a page's summaries into messages.
    pub(super) async fn with_messages<T, I>(
        self,
        mut page: Page<(Summary, T), I>,
        with_payloads: bool,
        backward: bool,
        cursor_of: fn(&(Summary, T)) -> I,
    ) -> Result<Page<(Message, T), I>> {
        if with_payloads {
            let size = |(summary, _): &(Summary, T)| summary.payload_bytes.unwrap_or(0) as usize;
            page.shorten(PAGE_BYTES, backward, size, cursor_of);
            let ids: Vec<_> = page
                .items
                .iter()
                .map(|(summary, _)| (summary.message.app_id, summary.message.id))
                .collect();
            let whole = self.by_ids(&ids).await?;
            for (Summary { message, .. }, _) in &mut page.items {
                let found = whole.iter().find(|whole| whole.id == message.id);
                message.event.payload = found.and_then(|whole| whole.event.payload.clone());
            }
        }
        page.try_map(|(summary, rest)| Ok((summary.message, rest)))
    }

    /// Why a message cannot be sent again.
    pub(crate) fn obstacle_to_sending(self, summary: &Summary) -> Option<&'static str> {
        if summary.payload_bytes.is_none() {
            Some("the message's payload has been erased")
        } else if summary.message.event.expires_at.is_some_and(|at| at <= self.tx.now()) {
            Some("the message has expired")
        } else {
            None
        }
    }
}

impl MessagesMut<'_> {
    /// Reads messages, and keeps retention from deleting or erasing them meanwhile.
    pub(crate) async fn lock_shared(self, app: AppId, ids: &[MessageId]) -> Result<Vec<Summary>> {
        let sql = format!(
            "SELECT {SUMMARY} FROM batch, messages m
             WHERE m.app_id == batch.app_id AND m.id == batch.id FOR SHARE OF m"
        );
        self.tx.each(&sql, Batch::of(ids).with("app_id", |_| app).with("id", |id| id)).await
    }
}
