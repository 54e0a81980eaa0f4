//! `/msg`: reading messages, and erasing their payloads.

pub mod attempts;
pub mod broadcast;
pub mod deliveries;
pub mod examples;
pub mod explain;
pub mod mailboxes;
pub mod message_in;
pub mod publish;
pub mod search;
pub mod unwanted;

use std::collections::BTreeMap;

use axum::Json;
use axum::response::IntoResponse;
use http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderValue, StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};
use surehook_store::{Error, ReadTx, Work, WriteTx};
use surehook_types::Invalid;
use surehook_types::id::{AppId, Id, MessageId};
use surehook_types::message::{Event, Message, Problem};
use surehook_types::name::{Channel, EventId, EventOrigin, EventTypeName, Key, Tag};
use surehook_types::time::Timestamp;
use utoipa::ToSchema;

use crate::api::access::{Authorized, OwnerPath, RequestState, Routes, routes, to};
use crate::api::http::query::{ContentQuery, List, MessageQuery, Order, PageQuery, Query};
use crate::api::http::{ApiResponse, Idempotency, Input, Result};
use crate::api::tasks::TaskOut;

pub fn routes() -> Routes {
    routes![list_messages, get_message, get_raw_payload, expunge, expunge_some, expunge_all]
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct MessageOut {
    pub id: MessageId,
    pub event_id: Option<EventId>,
    /// The mailbox or the CloudEvents source that it came from. Its `eventId` is unique only there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<EventOrigin>,
    pub event_type: EventTypeName,
    /// A JSON object's exact bytes. `{}` without content, and `{"raw": "…"}` for any other body.
    #[schema(value_type = Object)]
    pub payload: Box<RawValue>,
    pub channels: Option<Vec<Channel>>,
    pub tags: Option<Vec<Tag>>,
    pub key: Option<Key>,
    pub sequence: Option<i64>,
    pub timestamp: Timestamp,
    pub deliver_at: Option<Timestamp>,
    pub expires_at: Option<Timestamp>,
    pub content_type: String,
    /// Passed on with every delivery: the trace, and a provider's event headers. The query of its
    /// request is in `webhook-source-query`, with secret values shown as `***`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub headers: Option<BTreeMap<String, String>>,
    /// What is wrong with an event that a source kept all the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<Problem>,
}

impl MessageOut {
    pub fn new(Message { id, event, .. }: Message, with_content: bool) -> Self {
        let payload = event.payload.as_ref().filter(|_| with_content);
        let object = payload.and_then(|_| event.json()).filter(|json| json.get().starts_with('{'));
        let wrapped =
            || payload.map_or(json!({}), |bytes| json!({"raw": String::from_utf8_lossy(bytes)}));
        let payload = object.map_or_else(|| to_raw_value(&wrapped()), |json| Ok(json.to_owned()));
        let content_type = event.content_type().to_owned();
        let Event {
            event_id,
            event_type,
            channels,
            tags,
            key,
            sequence,
            deliver_at,
            expires_at,
            context,
            ..
        } = event;
        let context = context.unwrap_or_default();
        let (headers, problem) = (surehook_core::source::shown_headers(&context), context.problem);
        Self {
            id,
            event_id,
            origin: context.origin,
            event_type,
            payload: payload.expect("a value is plain data"),
            channels: (!channels.is_empty()).then_some(channels),
            tags: (!tags.is_empty()).then_some(tags),
            key,
            sequence,
            timestamp: id.time(),
            deliver_at,
            expires_at,
            content_type,
            headers: (!headers.is_empty()).then_some(headers),
            problem,
        }
    }
}

/// What an idempotency key keeps of a message that its request made.
#[derive(Serialize, Deserialize)]
struct KeptMessage {
    made: (AppId, MessageId),
    /// The message without its payload or headers, for a repeat that comes after its deletion.
    bare: serde_json::Value,
}

/// Makes a message, and answers with it. An idempotency key keeps only the message's id and not its
/// payload, so that erasing the message leaves no copy behind. A repeat reads the message again.
pub async fn make_message<F>(
    api: &RequestState,
    idempotency: Idempotency,
    with_content: bool,
    make: impl FnOnce(WriteTx) -> F + Send + 'static,
) -> Result<ApiResponse>
where
    F: Future<Output = Result<Message>> + Send + 'static,
{
    let show = move |message| {
        ApiResponse::new(StatusCode::ACCEPTED, MessageOut::new(message, with_content))
    };
    if idempotency.0.is_none() {
        return api.store.write(make).await.map(show);
    }
    let kept = idempotency.write(&api.store, |tx| async move {
        let mut message = make(tx).await?;
        message.event.context = None;
        let made = (message.app_id, message.id);
        let bare = json!(MessageOut::new(message, false));
        Ok(ApiResponse::new(StatusCode::ACCEPTED, KeptMessage { made, bare }))
    });
    let kept = kept.await?;
    // Version 0.1.0 kept the answer itself.
    let Some(KeptMessage { made: (app, id), bare }) = kept.body() else { return Ok(kept) };
    let stored = api.store.own_message(app, id).await?;
    Ok(stored.map_or_else(|| ApiResponse::new(StatusCode::ACCEPTED, bare), show))
}

async fn read_message(api: &RequestState, path: OwnerPath) -> Result<Message, Error> {
    let read = |tx: ReadTx| async move {
        let (app, id) = path.message(&tx).await?;
        tx.messages().get(app, id).await
    };
    api.store.read(read).await
}

/// List messages, newest first.
#[utoipa::path(get, path = "/msg", tag = "Messages", params(PageQuery, MessageQuery, ContentQuery),
    responses((status = OK, body = List<MessageOut>)))]
async fn list_messages(
    api: Authorized<to::View>,
    path: OwnerPath,
    Query(page): Query<PageQuery>,
    Query(query): Query<MessageQuery>,
    Query(content): Query<ContentQuery>,
) -> Result<Json<List<MessageOut>>> {
    let (request, filter, content) =
        (page.request(Order::Descending)?, query.filter()?, content.wanted());
    let page = api.store.read(move |tx| async move {
        tx.messages().list(path.owner(&tx).await?, &filter, content, request).await
    });
    Ok(Json(List::of(page.await?, |message| MessageOut::new(message, content))))
}

/// Get a message by its id or its event id.
#[utoipa::path(get, path = "/msg/{msg_id}", tag = "Messages", params(ContentQuery),
    responses((status = OK, body = MessageOut)))]
async fn get_message(
    api: Authorized<to::View>,
    path: OwnerPath,
    Query(content): Query<ContentQuery>,
) -> Result<Json<MessageOut>> {
    Ok(Json(MessageOut::new(read_message(&api, path).await?, content.wanted())))
}

/// Download a payload's exact bytes, under its own content type.
#[utoipa::path(get, path = "/msg/{msg_id}/payload", tag = "Messages",
    responses((status = OK, content_type = "*/*")))]
async fn get_raw_payload(api: Authorized<to::View>, path: OwnerPath) -> Result<impl IntoResponse> {
    let event = read_message(&api, path).await?.event;
    let content_type = HeaderValue::from_bytes(event.content_type().as_bytes());
    let headers = [
        (
            CONTENT_TYPE,
            content_type.unwrap_or(HeaderValue::from_static("application/octet-stream")),
        ),
        // A browser must not run what a publisher sent.
        (CONTENT_SECURITY_POLICY, HeaderValue::from_static("sandbox; default-src 'none'")),
        (X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
    ];
    Ok((headers, event.payload.ok_or(Error::NotFound("payload: it has been erased"))?))
}

/// Erase a message's payload, and cancel its pending deliveries.
///
/// The receivers' replies to it go too, and so do the duplicates of it that a source kept.
#[utoipa::path(delete, path = "/msg/{msg_id}/content", tag = "Messages", responses((status = NO_CONTENT)))]
async fn expunge(api: Authorized<to::Administer>, path: OwnerPath) -> Result<ApiResponse> {
    let expunge = |tx: WriteTx| async move {
        let (app, id) = path.message(&tx).await?;
        tx.erasure().expunge(app, &[id]).await.map(|()| app)
    };
    api.store.wait_for_chores(api.store.write(expunge).await?).await?;
    finish_erasing(&api, Ok(ApiResponse::DONE)).await
}

/// Gives an erasure's answer once the database's files have been cleared too.
pub async fn finish_erasing(
    api: &RequestState,
    answer: Result<ApiResponse>,
) -> Result<ApiResponse> {
    let answer = answer?;
    api.store.finish_erasing().await?;
    Ok(answer)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ExpungeIn {
    /// Ids or event ids.
    #[schema(max_items = 250)]
    pub ids: Option<Vec<EventId>>,
}

#[derive(Serialize, ToSchema)]
pub struct ExpungeOut {
    /// `expunged` or `not-found`, for each.
    pub results: BTreeMap<EventId, &'static str>,
}

/// Erase several payloads.
#[utoipa::path(post, path = "/msg/bulk-expunge", tag = "Messages", request_body = ExpungeIn,
    responses((status = OK, body = ExpungeOut)))]
async fn expunge_some(
    api: Authorized<to::Administer>,
    path: OwnerPath,
    idempotency: Idempotency,
    Input(body): Input<ExpungeIn>,
) -> Result<ApiResponse> {
    let names = body.ids.unwrap_or_default();
    Invalid::unless_at_most("ids", names.len(), 250, "entries")?;
    let app = api.store.read(|tx| async move { path.owner(&tx).await }).await?;
    let erasing = idempotency.write(&api.store, move |tx| async move {
        let (mut found, mut results) = (Vec::new(), BTreeMap::new());
        for name in names {
            let id = match tx.messages().resolve(app, &name).await {
                Err(Error::NotFound(_)) => None,
                id => Some(id?),
            };
            found.extend(id);
            results.insert(name, if id.is_some() { "expunged" } else { "not-found" });
        }
        tx.erasure().expunge(app, &found).await?;
        tx.auditor().with(|draft| draft.add_details(json!({"count": found.len(), "ids": found})));
        Ok(ApiResponse::new(StatusCode::OK, ExpungeOut { results }))
    });
    let answer = erasing.await?;
    api.store.wait_for_chores(app).await?;
    finish_erasing(&api, Ok(answer)).await
}

/// Erase all of an application's payloads.
#[utoipa::path(post, path = "/msg/expunge-all-contents", tag = "Messages",
    responses((status = ACCEPTED, body = TaskOut)))]
async fn expunge_all(
    api: Authorized<to::Administer>,
    path: OwnerPath,
    idempotency: Idempotency,
) -> Result<ApiResponse> {
    idempotency
        .write(&api.store, |tx| async move {
            let task = tx.tasks().start(path.owner(&tx).await?, None, Work::ExpungeAll).await?;
            Ok(ApiResponse::new(StatusCode::ACCEPTED, TaskOut::new(task, tx.viewer())))
        })
        .await
}
