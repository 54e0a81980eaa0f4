use axum::Json;
use serde::{Deserialize, Serialize};
use surehook_core::access::visibility::Viewer;
use surehook_core::model::delivery::Status;
use surehook_store::{AttemptFilter, AttemptRecord, Ref, WriteTx};
use surehook_types::answer::{Answer, Fault};
use surehook_types::id::{AttemptId, EndpointId, Id, MessageId};
use surehook_types::time::Timestamp;
use utoipa::{IntoParams, ToSchema};

use crate::api::access::{Authorized, OwnerPath, RequestState, Routes, routes, to};
use crate::api::http::query::{
    ContentQuery, Flag, List, MessageQuery, Order, PageQuery, Query, StatusClass, StatusNumber,
    bad_query,
};
use crate::api::http::{ApiResponse, Result};
use crate::api::messages::MessageOut;

pub fn routes() -> Routes {
    routes![list_attempts_by_endpoint, list_attempts_by_message, get_attempt, expunge_response]
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AttemptOut {
    pub id: AttemptId,
    pub msg_id: MessageId,
    pub endpoint_id: EndpointId,
    pub url: String,
    /// When the request began.
    pub timestamp: Timestamp,
    /// 0 success, 2 fail.
    pub status: u8,
    pub status_text: Status,
    /// 0 scheduled, 1 manual.
    pub trigger_type: u8,
    /// 0 if there was no answer.
    pub response_status_code: u16,
    /// Why there was no answer.
    pub error_kind: Option<Fault>,
    /// The endpoint's script canceled the delivery, so this success sent nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    pub canceled_by_script: bool,
    pub response_duration_ms: u64,
    /// At most 4 KiB of the reply, without secrets, or a description of the error.
    pub response: String,
    /// The retry that was scheduled after this attempt.
    pub next_attempt: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub msg: Option<MessageOut>,
}

impl AttemptOut {
    pub fn new(record: AttemptRecord, viewer: &Viewer) -> Self {
        let AttemptRecord { message_id, endpoint_id, retry_at, attempt, .. } = record;
        let attempt = viewer.attempt(attempt);
        Self {
            id: attempt.id,
            msg_id: message_id,
            endpoint_id,
            timestamp: attempt.id.time(),
            status: attempt.status() as u8,
            status_text: attempt.status(),
            trigger_type: attempt.manual.into(),
            response_status_code: attempt.answer.status_code(),
            error_kind: attempt.answer.fault(),
            canceled_by_script: attempt.answer == Answer::Canceled,
            response_duration_ms: attempt.duration.as_millis() as u64,
            url: attempt.url,
            response: attempt.response,
            next_attempt: retry_at,
            msg: None,
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct AttemptQuery {
    #[param(inline)]
    status: Option<StatusNumber>,
    #[param(inline)]
    status_code_class: Option<StatusClass>,
    /// Whether each attempt comes with its message.
    #[param(inline)]
    with_msg: Option<Flag>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct EndpointQuery {
    /// An id or a uid.
    endpoint_id: Option<String>,
}

enum AttemptsOf {
    Endpoint,
    /// At one endpoint, or at all.
    Message(Option<Ref<EndpointId>>),
}

type Queries = (Query<PageQuery>, Query<MessageQuery>, Query<AttemptQuery>, Query<ContentQuery>);

async fn list(
    api: &RequestState,
    path: OwnerPath,
    queries: Queries,
    subject: AttemptsOf,
) -> Result<Json<List<AttemptOut>>> {
    let (Query(page), Query(messages), Query(query), Query(content)) = queries;
    let (request, content) = (page.request(Order::Descending)?, content.wanted());
    let with_msg = query.with_msg.is_some_and(|Flag(wanted)| wanted);
    let mut filter = AttemptFilter {
        messages: messages.filter()?,
        status: query.status.map(|StatusNumber(status)| status),
        status_class: query.status_code_class.map(|StatusClass(class)| class),
        ..Default::default()
    };
    let page = api.store.read(move |tx| async move {
        let app = path.owner(&tx).await?;
        if matches!(subject, AttemptsOf::Message(_)) {
            filter.message = Some(path.message(&tx).await?.1);
        }
        filter.endpoint = match subject {
            AttemptsOf::Endpoint => Some(path.endpoint_id(&tx).await?.1),
            AttemptsOf::Message(Some(name)) => {
                match (tx.endpoints().find_id(app, &name).await?, name) {
                    // A deleted endpoint's attempts can still be asked for by its id.
                    (Some(id), _) | (None, Ref::Id(id)) => Some(id),
                    (None, Ref::Uid(_)) => return Err(surehook_store::Error::NotFound("endpoint")),
                }
            }
            AttemptsOf::Message(None) => None,
        };
        tx.attempts().list(app, &filter, with_msg && content, request).await
    });
    Ok(Json(List::of(page.await?, |(message, record)| {
        let attempt = AttemptOut::new(record, &api.viewer);
        let response = if content { attempt.response } else { String::new() };
        AttemptOut { response, msg: with_msg.then(|| MessageOut::new(message, content)), ..attempt }
    })))
}

/// List an endpoint's attempts, newest first.
#[utoipa::path(get, path = "/attempt/endpoint/{endpoint_id}", tag = "Attempts",
    params(PageQuery, MessageQuery, AttemptQuery, ContentQuery),
    responses((status = OK, body = List<AttemptOut>)))]
async fn list_attempts_by_endpoint(
    api: Authorized<to::View>,
    path: OwnerPath,
    queries: Queries,
) -> Result<Json<List<AttemptOut>>> {
    list(&api, path, queries, AttemptsOf::Endpoint).await
}

/// List a message's attempts, newest first.
#[utoipa::path(get, path = "/attempt/msg/{msg_id}", tag = "Attempts",
    params(PageQuery, MessageQuery, AttemptQuery, EndpointQuery, ContentQuery),
    responses((status = OK, body = List<AttemptOut>)))]
async fn list_attempts_by_message(
    api: Authorized<to::View>,
    path: OwnerPath,
    queries: Queries,
    Query(query): Query<EndpointQuery>,
) -> Result<Json<List<AttemptOut>>> {
    let endpoint = query.endpoint_id.map(|name| name.parse()).transpose();
    let endpoint = endpoint.map_err(|problem: String| bad_query("endpoint_id", problem))?;
    list(&api, path, queries, AttemptsOf::Message(endpoint)).await
}

/// Get an attempt.
#[utoipa::path(get, path = "/msg/{msg_id}/attempt/{attempt_id}", tag = "Attempts",
    responses((status = OK, body = AttemptOut)))]
async fn get_attempt(api: Authorized<to::View>, path: OwnerPath) -> Result<Json<AttemptOut>> {
    let record = api.store.read(|tx| async move {
        let (app, message) = path.message(&tx).await?;
        tx.attempts().get(app, message, path.name("attempt_id", "attempt")?).await
    });
    Ok(Json(AttemptOut::new(record.await?, &api.viewer)))
}

/// Erase what was kept of an attempt's reply.
#[utoipa::path(delete, path = "/msg/{msg_id}/attempt/{attempt_id}/content", tag = "Attempts",
    responses((status = NO_CONTENT)))]
async fn expunge_response(api: Authorized<to::Administer>, path: OwnerPath) -> Result<ApiResponse> {
    let erase = |tx: WriteTx| async move {
        let (app, message) = path.message(&tx).await?;
        tx.attempts().erase_response(app, message, path.name("attempt_id", "attempt")?).await?;
        Ok(ApiResponse::DONE)
    };
    let answer = api.store.write(erase).await;
    crate::api::messages::finish_erasing(&api, answer).await
}
