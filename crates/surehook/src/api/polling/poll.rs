//! `/poller`: reading a polling destination, with or without a consumer, and seeking.

use axum::Json;
use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::json;
use surehook_core::access::token::Scope;
use surehook_core::polling::{
    Consumer, MAX_CONSUMERS, PollCursor, PollPage, Poller, Selection, SkipReason, Unreachable,
};
use surehook_store::{Error, ReadTx, WriteTx, compute};
use surehook_types::id::{MessageId, PollerId};
use surehook_types::name::{Channel, EventTypeName, Label};
use surehook_types::time::Timestamp;
use utoipa::{IntoParams, ToSchema};

use crate::api::access::{Authorized, OwnerPath, RequestState, Routes, routes, to};
use crate::api::http::query::{Query, bad_query};
use crate::api::http::{ApiError, ApiResponse, Idempotency, Input, Result};
use crate::api::messages::MessageOut;

pub fn routes() -> Routes {
    routes![poll, poll_as_consumer, seek_consumer]
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct PollQuery {
    /// The destination's `batchSize` by default. A larger value than 250 gives 250.
    #[param(minimum = 1)]
    limit: Option<usize>,
    /// That of the page before, which it acknowledges.
    iterator: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct NarrowingQuery {
    #[param(inline)]
    event_type: Option<EventTypeName>,
    #[param(inline)]
    channel: Option<Channel>,
    /// Where a poll with no iterator begins.
    #[param(inline)]
    after: Option<Timestamp>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PollOut {
    pub data: Vec<MessageOut>,
    /// The messages in this part of the log that can no longer be given.
    pub skipped: Vec<SkippedOut>,
    /// For the next poll, even if this page is empty.
    pub iterator: String,
    /// There is nothing more for now.
    pub done: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SkippedOut {
    pub id: MessageId,
    pub reason: SkipReason,
}

impl From<Unreachable> for ApiError {
    fn from(cause: Unreachable) -> Self {
        match cause {
            Unreachable::Pruned => Self::new(
                StatusCode::GONE,
                "messages_deleted",
                "retention has deleted messages that came after this position. To go on from the \
                 oldest that is kept, poll with no iterator, or seek",
            ),
            Unreachable::InTheFuture => Self::new(
                StatusCode::CONFLICT,
                "iterator_ahead",
                "this iterator is ahead of the server's clock, so new messages would be missed. \
                 Poll with no iterator, or seek",
            ),
        }
    }
}

impl PollQuery {
    fn cursor(&self, poller: PollerId, consumer: Option<&Label>) -> Result<Option<PollCursor>> {
        let Some(text) = self.iterator.as_deref().filter(|text| !text.is_empty()) else {
            return Ok(None);
        };
        let problem = "is not one that this destination gave under this consumer's name";
        let cursor = PollCursor::from_iterator(text, poller, consumer);
        cursor.map(Some).ok_or_else(|| bad_query("iterator", problem))
    }

    fn selection(&self, poller: &Poller, tx: &ReadTx) -> Result<Selection> {
        if self.limit == Some(0) {
            return Err(bad_query("limit", "must be at least 1"));
        }
        if poller.settings.disabled {
            let detail = "the destination is disabled; its messages are kept until it is enabled";
            return Err(ApiError::new(StatusCode::CONFLICT, "destination_disabled", detail));
        }
        Ok(Selection::new(&poller.settings, tx.viewer().hidden_types(), self.limit))
    }
}

/// The path's poller. To a poller's token, another looks the same as one that does not exist.
async fn reach(api: &RequestState, tx: &ReadTx, path: &OwnerPath) -> Result<Poller> {
    let found = path.poller(tx).await;
    let Scope::Poller(access) = &api.principal.token.scope else { return Ok(found?) };
    match found {
        Ok(poller) if poller.id == access.poller_id => Ok(poller),
        Ok(_) | Err(Error::NotFound(_)) => {
            Err(ApiError::forbidden("this token is for another destination"))
        }
        Err(error) => Err(error.into()),
    }
}

/// A poll whose iterator has been checked.
struct Poll {
    poller: Poller,
    selection: Selection,
    consumer: Option<Label>,
    from: PollCursor,
}

impl Poll {
    async fn answer(self, api: &RequestState) -> Result<Json<PollOut>> {
        let Self { poller: Poller { id, app_id, .. }, selection, consumer, from } = self;
        let read = move |tx: ReadTx| async move {
            let page = tx.poll_log().read(app_id, from.position, &selection).await?;
            // Retention may have run while the page was read.
            tx.poll_log().bounds(app_id).await?.check(from.position, tx.now())?;
            Ok::<_, ApiError>((selection, page, tx.now()))
        };
        let (selection, page, now) = api.store.read(read).await?;

        let cost = selection.cost(&page);
        let PollPage { messages, skipped, through, done } =
            compute(app_id, cost, move || selection.page(page, now)).await?;
        Ok(Json(PollOut {
            data: messages.into_iter().map(|message| MessageOut::new(message, true)).collect(),
            skipped: skipped.into_iter().map(|(id, reason)| SkippedOut { id, reason }).collect(),
            iterator: PollCursor { position: through, ..from }.to_iterator(id, consumer.as_ref()),
            done,
        }))
    }
}

/// Read a destination's messages in order, by an iterator that the caller keeps.
///
/// With no iterator, it begins at the oldest message that is kept.
#[utoipa::path(get, path = "/poller/{destination_id}", tag = "Polling",
    params(PollQuery, NarrowingQuery), responses((status = OK, body = PollOut)))]
async fn poll(
    api: Authorized<to::Poll>,
    path: OwnerPath,
    Query(query): Query<PollQuery>,
    Query(narrowing): Query<NarrowingQuery>,
) -> Result<Json<PollOut>> {
    let state = RequestState::clone(&api);
    let begin = move |tx: ReadTx| async move {
        let poller = reach(&state, &tx, &path).await?;
        let mut selection = query.selection(&poller, &tx)?;
        selection.event_type = narrowing.event_type;
        selection.channel = narrowing.channel;

        let bounds = tx.poll_log().bounds(poller.app_id).await?;
        let given = query.cursor(poller.id, None)?;
        let first = bounds.before(narrowing.after.unwrap_or_default(), poller.start);
        let from = given.map_or(first, |given| given.position.max(poller.start));
        bounds.check(from, tx.now())?;
        let passed = given.map(|_| from.min(bounds.head)).filter(|&at| poller.is_advanced_by(at));
        let poll = Poll { poller, selection, consumer: None, from: PollCursor::at(from) };
        Ok::<_, ApiError>((poll, passed))
    };
    let (poll, passed) = api.store.read(begin).await?;

    if let Some(position) = passed {
        let Poller { app_id, id, .. } = poll.poller;
        let save = move |tx: WriteTx| async move {
            if tx.pollers().lock(app_id, id).await?.is_advanced_by(position) {
                tx.pollers().set_read_through(id, position).await?;
            }
            Ok::<_, Error>(())
        };
        api.store.write(save).await?;
    }
    poll.answer(&api).await
}

/// Read a destination's messages in order, as a consumer whose position the server keeps.
///
/// An iterator acknowledges the page that gave it. With none, the first unacknowledged page comes
/// again. A new name begins at the oldest message that is kept.
#[utoipa::path(get, path = "/poller/{destination_id}/consumer/{consumer_id}", tag = "Polling",
    params(PollQuery), responses((status = OK, body = PollOut)))]
async fn poll_as_consumer(
    api: Authorized<to::Poll>,
    path: OwnerPath,
    Query(query): Query<PollQuery>,
) -> Result<Json<PollOut>> {
    let name: Label = path.new_name("consumer_id")?;
    let (state, consumer) = (RequestState::clone(&api), name.clone());
    let begin = move |tx: ReadTx| async move {
        let poller = reach(&state, &tx, &path).await?;
        let selection = query.selection(&poller, &tx)?;
        let given = query.cursor(poller.id, Some(&consumer))?;
        let stored = tx.pollers().consumer(poller.id, &consumer).await?;
        let (polled, from) = Consumer::poll(stored, given, poller.start, tx.now());
        let poll = Poll { poller, selection, consumer: Some(consumer), from };
        Ok::<_, ApiError>((poll, given, stored != Some(polled)))
    };
    let (mut poll, given, is_changed) = api.store.read(begin).await?;

    if is_changed {
        let poller = poll.poller.clone();
        let save = move |tx: WriteTx| async move { acknowledge(&tx, &poller, &name, given).await };
        poll.from = api.store.write(save).await?;
    }
    poll.answer(&api).await
}

/// Saves what a poll does to a consumer, and returns where its page begins.
async fn acknowledge(
    tx: &WriteTx,
    poller: &Poller,
    name: &Label,
    given: Option<PollCursor>,
) -> Result<PollCursor> {
    tx.pollers().lock(poller.app_id, poller.id).await?;
    let stored = tx.pollers().consumer(poller.id, name).await?;
    // Publishers wait for the log's lock, so the usual poll does without it.
    let bounds = match Consumer::may_move_back(stored, given) {
        true => tx.poll_log().lock_one(poller.app_id).await?,
        false => tx.poll_log().bounds(poller.app_id).await?,
    };
    let (polled, from) = Consumer::poll(stored, given, bounds.beginning(poller.start), tx.now());
    bounds.check(from.position, tx.now())?;
    save(tx, poller.id, name, polled).await.map(|()| from)
}

async fn save(tx: &WriteTx, poller: PollerId, name: &Label, consumer: Consumer) -> Result<()> {
    if tx.pollers().save_consumer(poller, name, consumer).await? <= MAX_CONSUMERS {
        return Ok(());
    }
    let detail = format!("a destination may have at most {MAX_CONSUMERS} consumers; delete one");
    Err(ApiError::new(StatusCode::CONFLICT, "limit_reached", detail))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SeekIn {
    /// The next page begins with the messages from this time on, or with the oldest that is kept.
    pub after: Timestamp,
}

#[derive(Serialize, ToSchema)]
pub struct SeekOut {
    pub iterator: String,
}

/// Move a consumer back or forward. The iterators that it was given before acknowledge nothing.
#[utoipa::path(post, path = "/poller/{destination_id}/consumer/{consumer_id}/seek", tag = "Polling",
    request_body = SeekIn, responses((status = OK, body = SeekOut)))]
async fn seek_consumer(
    api: Authorized<to::Poll>,
    path: OwnerPath,
    idempotency: Idempotency,
    Input(SeekIn { after }): Input<SeekIn>,
) -> Result<ApiResponse> {
    let name: Label = path.new_name("consumer_id")?;
    let store = api.store.clone();
    let seek = move |tx: WriteTx| async move {
        let Poller { app_id, id, start, .. } = reach(&api, &tx, &path).await?;
        tx.pollers().lock(app_id, id).await?;
        let position = tx.poll_log().lock_one(app_id).await?.before(after, start);
        let sought = Consumer::seek(tx.pollers().consumer(id, &name).await?, position, tx.now());
        save(&tx, id, &name, sought).await?;
        tx.auditor().with(|draft| draft.add_details(json!({"after": after})));
        let iterator = sought.acknowledged.to_iterator(id, Some(&name));
        Ok(ApiResponse::new(StatusCode::OK, SeekOut { iterator }))
    };
    idempotency.write(&store, seek).await
}
