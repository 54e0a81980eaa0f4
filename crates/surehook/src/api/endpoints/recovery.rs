//! Tasks on many of an endpoint's deliveries at once.

use http::StatusCode;
use serde::Deserialize;
use surehook_store::{MessageFilter, Work};
use surehook_types::Invalid;
use surehook_types::name::{Channel, EventTypeName, Key, Tag};
use surehook_types::time::Timestamp;
use utoipa::ToSchema;

use crate::api::access::{Authorized, OwnerPath, RequestState, Routes, routes, to};
use crate::api::http::query::{StatusClass, StatusNumber};
use crate::api::http::{Answer, Idempotency, Input, Result};
use crate::api::tasks::TaskOut;

pub fn routes() -> Routes {
    routes![recover, replay_missing, bulk_replay, cancel_all]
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
        return Err(Invalid::new(
            "eventTypes",
            "an empty filter matches nothing; give null for all",
        ));
    }
    let types = filter.event_types.as_ref().map_or(0, Vec::len);
    Invalid::unless_at_most("eventTypes", types, 1_000, "entries").map(|()| filter)
}

async fn start(
    api: &RequestState,
    path: OwnerPath,
    idempotency: Idempotency,
    work: Work,
) -> Result<Answer> {
    let state = api.clone();
    idempotency
        .write(&api.store, |tx| async move {
            let endpoint = path.endpoint(&tx).await?;
            let mut task = tx.tasks().start(endpoint.app_id, Some(endpoint.id), work).await?;
            if matches!(task.work, Work::Cancel(_)) {
                // Those next in line must not go out while the task waits for its first step.
                tx.tasks().advance(&mut task).await?;
            }
            if !task.finished {
                state.limit_tasks(&tx, endpoint.app_id).await?;
            }
            Ok(Answer::new(StatusCode::ACCEPTED, TaskOut::new(task, tx.viewer())))
        })
        .await
}

/// Send again the messages of a period whose deliveries failed.
#[utoipa::path(post, path = "/endpoint/{endpoint_id}/recover", tag = "Recovery", request_body = PeriodIn,
    responses((status = ACCEPTED, body = TaskOut)))]
async fn recover(
    api: Authorized<to::Resend>,
    path: OwnerPath,
    idempotency: Idempotency,
    Input(body): Input<PeriodIn>,
) -> Result<Answer> {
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
) -> Result<Answer> {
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
#[utoipa::path(post, path = "/endpoint/{endpoint_id}/bulk-replay", tag = "Recovery",
    request_body = BulkReplayIn, responses((status = ACCEPTED, body = TaskOut)))]
async fn bulk_replay(
    api: Authorized<to::Resend>,
    path: OwnerPath,
    idempotency: Idempotency,
    Input(body): Input<BulkReplayIn>,
) -> Result<Answer> {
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
) -> Result<Answer> {
    let CancelIn { since, until, event_types, channel, tag, key } = body;
    let filter =
        MessageFilter { since, until, event_types, channel, tag, key, ..Default::default() };
    start(&api, path, idempotency, Work::Cancel(checked(filter)?)).await
}
