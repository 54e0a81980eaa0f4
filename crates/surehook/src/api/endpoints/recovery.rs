//! Tasks on many of an endpoint's deliveries at once.

use axum::Json;
use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use surehook_core::model::endpoint::Endpoint;
use surehook_store::{Error, MessageFilter, MissedCount, ReadTx, Task, Work, WriteTx};
use surehook_types::Invalid;
use surehook_types::name::{Channel, EventTypeName, Key, Tag};
use surehook_types::time::Timestamp;
use utoipa::ToSchema;

use crate::api::access::{Authorized, OwnerPath, Permission, RequestState, Routes, routes, to};
use crate::api::http::query::{StatusClass, StatusNumber};
use crate::api::http::{ApiError, ApiResponse, Idempotency, Input, Result};
use crate::api::tasks::TaskOut;

pub fn routes() -> Routes {
    routes![
        retry_now,
        deliver_all,
        count_undelivered,
        recover,
        replay_missing,
        bulk_replay,
        cancel_all
    ]
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PeriodIn {
    pub since: Timestamp,
    pub until: Option<Timestamp>,
}

impl PeriodIn {
    fn filter(self) -> Result<MessageFilter, Invalid> {
        checked(MessageFilter { since: Some(self.since), until: self.until, ..Default::default() })
    }
}

fn checked(filter: MessageFilter) -> Result<MessageFilter, Invalid> {
    if filter.until.is_some() && filter.since > filter.until {
        return Err(Invalid::new("since", "is later than until"));
    }
    if filter.event_types.as_ref().is_some_and(Vec::is_empty) {
        return Err(Invalid::new("eventTypes", "an empty list matches nothing; give null for all"));
    }
    let types = filter.event_types.as_ref().map_or(0, Vec::len);
    Invalid::unless_at_most("eventTypes", types, 1_000, "entries").map(|()| filter)
}

async fn start(
    api: &RequestState,
    path: OwnerPath,
    idempotency: Idempotency,
    work: Work,
) -> Result<ApiResponse> {
    let state = api.clone();
    idempotency
        .write(&api.store, |tx| async move {
            let endpoint = path.endpoint(&tx).await?;
            start_task(&state, &tx, &endpoint, work).await
        })
        .await
}

/// What the audit log says of a task.
fn details_of(task: &Task) -> Value {
    let (filter, status, status_class) = match &task.work {
        Work::BulkReplay { messages, status, status_class } => (messages, *status, *status_class),
        Work::Recover(filter)
        | Work::ReplayMissing(filter)
        | Work::DeliverAll(filter)
        | Work::Cancel(filter) => (filter, None, None),
        _ => return json!({"taskId": task.id}),
    };
    let MessageFilter { since, until, event_types, channel, tag, key, .. } = filter;
    json!({
        "taskId": task.id, "since": since, "until": until, "eventTypes": event_types,
        "channel": channel, "tag": tag, "key": key, "status": status,
        "statusCodeClass": status_class,
    })
}

async fn start_task(
    api: &RequestState,
    tx: &WriteTx,
    endpoint: &Endpoint,
    work: Work,
) -> Result<ApiResponse> {
    let mut task = tx.tasks().start(endpoint.app_id, Some(endpoint.id), work).await?;
    tx.auditor().with(|draft| draft.add_details(details_of(&task)));
    // What a cancel is for must not go out while the task waits for its first step. And a retry's
    // probe needs a delivery that is due.
    if matches!(task.work, Work::Cancel(_) | Work::RetryNow) {
        tx.tasks().advance(&mut task).await?;
    }
    if !task.finished {
        api.limit_tasks(tx, endpoint.app_id).await?;
    }
    Ok(ApiResponse::new(StatusCode::ACCEPTED, TaskOut::new(task, tx.viewer())))
}

/// Make every waiting delivery due, and end a hold by the breaker or by `Retry-After`.
///
/// Limits, key order and the gentle start still apply. A message still waits for its `deliverAt`,
/// and an endpoint that is paused or disabled stays so.
#[utoipa::path(post, path = "/endpoint/{endpoint_id}/retry-now", tag = "Recovery",
    responses((status = ACCEPTED, body = TaskOut)))]
async fn retry_now(
    api: Authorized<to::Resend>,
    path: OwnerPath,
    idempotency: Idempotency,
) -> Result<ApiResponse> {
    let store = api.store.clone();
    idempotency
        .write(&store, |tx| async move {
            let ask = |endpoint: &mut Endpoint| {
                endpoint.ask_for_retry(api.least_retry_interval(), tx.now());
                Ok(())
            };
            let endpoint = path.edit_endpoint(&tx, ask).await?;
            start_task(&api, &tx, &endpoint, Work::RetryNow).await
        })
        .await
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DeliverAllIn {
    /// Leaves out the missed messages from before this time. By default it is the `owedSince` that
    /// `undelivered` gives.
    pub missed_since: Option<Timestamp>,
    /// Resumes and enables the endpoint. Without this, one that is paused or disabled gets 409. A
    /// `support` token enables only one that a 410 disabled.
    pub resume: Option<bool>,
}

/// Send everything that an endpoint has not received: waiting, failed or missed.
///
/// The task's `data.deliveries` counts how they end. Canceled deliveries stay canceled.
#[utoipa::path(post, path = "/endpoint/{endpoint_id}/deliver-all", tag = "Recovery",
    request_body = DeliverAllIn, responses((status = ACCEPTED, body = TaskOut)))]
async fn deliver_all(
    api: Authorized<to::Resend>,
    path: OwnerPath,
    idempotency: Idempotency,
    Input(body): Input<DeliverAllIn>,
) -> Result<ApiResponse> {
    let resume = body.resume.unwrap_or(false);
    if resume && !api.principal.has(Permission::Intervene) {
        return Err(ApiError::forbidden("resume needs the capability ManageEndpoint"));
    }
    let store = api.store.clone();
    idempotency
        .write(&store, move |tx| async move {
            if body.missed_since.is_some_and(|since| since > tx.now()) {
                return Err(Invalid::new("missedSince", "is in the future").into());
            }
            let ask = |endpoint: &mut Endpoint| {
                if resume && api.principal.has(Permission::ManageEndpoints) {
                    endpoint.resume_and_enable();
                } else if resume {
                    endpoint.resume();
                }
                endpoint.ask_for_retry(api.least_retry_interval(), tx.now());
                Ok(())
            };
            let (owner, id) = path.endpoint_id(&tx).await?;
            // The task below covers all that enabling would replay.
            let endpoint = tx.endpoints().update_replaying(owner, id, Some(false), ask).await?;
            if endpoint.stopped_at().is_some() {
                let state = if endpoint.settings.disabled { "disabled" } else { "paused" };
                let detail = format!("the endpoint is {state}, so nothing would be sent");
                return Err(Error::Conflict(detail).into());
            }
            let since = body.missed_since.unwrap_or(endpoint.owed_since);
            let except_types = api.viewer.hidden_types().into();
            let missed = MessageFilter { since: Some(since), except_types, ..Default::default() };
            start_task(&api, &tx, &endpoint, Work::DeliverAll(missed)).await
        })
        .await
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct UndeliveredOut {
    pub pending: i64,
    pub fail: i64,
    /// Messages that match its filters and have no delivery to it, as while it was disabled.
    pub missed: MissedOut,
    /// It is owed the messages from this time on: since it was created, or for a source's first
    /// endpoint, since the source has had none.
    pub owed_since: Timestamp,
    /// The missed messages from before that. `deliver-all` sends them only if `missedSince` says so.
    pub missed_earlier: MissedOut,
}

#[derive(Serialize, ToSchema)]
pub struct MissedOut {
    /// Among the latest 1,000 messages of that time.
    pub count: usize,
    /// There are no older messages of that time.
    pub exact: bool,
}

/// Count what an endpoint has not received, and `deliver-all` would send.
#[utoipa::path(get, path = "/endpoint/{endpoint_id}/undelivered", tag = "Recovery",
    responses((status = OK, body = UndeliveredOut)))]
async fn count_undelivered(
    api: Authorized<to::View>,
    path: OwnerPath,
) -> Result<Json<UndeliveredOut>> {
    let show = |MissedCount { count, is_exact }| MissedOut { count, exact: is_exact };
    let read = move |tx: ReadTx| async move {
        let endpoint = path.endpoint(&tx).await?;
        let counts = tx.counts().of_endpoint(endpoint.id, Timestamp::MIN, Timestamp::MAX).await?;
        Ok(Json(UndeliveredOut {
            pending: counts.pending,
            fail: counts.failed,
            missed: show(tx.deliveries().count_missed(&endpoint).await?),
            owed_since: endpoint.owed_since,
            missed_earlier: show(tx.deliveries().count_missed_earlier(&endpoint).await?),
        }))
    };
    api.store.read(read).await
}

/// Send again the messages of a period whose deliveries failed.
#[utoipa::path(post, path = "/endpoint/{endpoint_id}/recover", tag = "Recovery", request_body = PeriodIn,
    responses((status = ACCEPTED, body = TaskOut)))]
async fn recover(
    api: Authorized<to::Resend>,
    path: OwnerPath,
    idempotency: Idempotency,
    Input(body): Input<PeriodIn>,
) -> Result<ApiResponse> {
    start(&api, path, idempotency, Work::Recover(body.filter()?)).await
}

/// Send the messages of a period that match the endpoint's filters, and that it never got.
///
/// It passes over other endpoints' test events, and types that are hidden from the caller.
#[utoipa::path(post, path = "/endpoint/{endpoint_id}/replay-missing", tag = "Recovery",
    request_body = PeriodIn, responses((status = ACCEPTED, body = TaskOut)))]
async fn replay_missing(
    api: Authorized<to::Resend>,
    path: OwnerPath,
    idempotency: Idempotency,
    Input(body): Input<PeriodIn>,
) -> Result<ApiResponse> {
    let filter = MessageFilter { except_types: api.viewer.hidden_types().into(), ..body.filter()? };
    start(&api, path, idempotency, Work::ReplayMissing(filter)).await
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct BulkReplayIn {
    pub since: Timestamp,
    pub until: Option<Timestamp>,
    #[schema(min_items = 1, max_items = 1000)]
    pub event_types: Option<Vec<EventTypeName>>,
    pub channel: Option<Channel>,
    pub tag: Option<Tag>,
    pub key: Option<Key>,
    pub status: Option<StatusNumber>,
    /// Of the delivery's last attempt.
    pub status_code_class: Option<StatusClass>,
}

/// Send again the finished deliveries that match a filter, successes included.
///
/// An inbox takes each event once, so this runs no handler for an event that it already has.
#[utoipa::path(post, path = "/endpoint/{endpoint_id}/bulk-replay", tag = "Recovery",
    request_body = BulkReplayIn, responses((status = ACCEPTED, body = TaskOut)))]
async fn bulk_replay(
    api: Authorized<to::Resend>,
    path: OwnerPath,
    idempotency: Idempotency,
    Input(body): Input<BulkReplayIn>,
) -> Result<ApiResponse> {
    let BulkReplayIn { since, until, event_types, channel, tag, key, status, status_code_class } =
        body;
    let work = Work::BulkReplay {
        messages: checked(MessageFilter {
            since: Some(since),
            until,
            event_types,
            channel,
            tag,
            key,
            ..Default::default()
        })?,
        status: status.map(|StatusNumber(status)| status as u16),
        status_class: status_code_class.map(|StatusClass(class)| class),
    };
    start(&api, path, idempotency, work).await
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CancelIn {
    pub since: Option<Timestamp>,
    /// Svix's name for it, `createdBefore`, is understood too.
    #[serde(alias = "createdBefore")]
    pub until: Option<Timestamp>,
    #[schema(min_items = 1, max_items = 1000)]
    pub event_types: Option<Vec<EventTypeName>>,
    pub channel: Option<Channel>,
    pub tag: Option<Tag>,
    pub key: Option<Key>,
}

/// Cancel the pending deliveries that match a filter, or all of them.
#[utoipa::path(post, path = "/endpoint/{endpoint_id}/cancel-msgs", tag = "Recovery",
    request_body = CancelIn, responses((status = ACCEPTED, body = TaskOut)))]
async fn cancel_all(
    api: Authorized<to::ManageEndpoints>,
    path: OwnerPath,
    idempotency: Idempotency,
    Input(body): Input<CancelIn>,
) -> Result<ApiResponse> {
    let CancelIn { since, until, event_types, channel, tag, key } = body;
    let filter =
        MessageFilter { since, until, event_types, channel, tag, key, ..Default::default() };
    start(&api, path, idempotency, Work::Cancel(checked(filter)?)).await
}
