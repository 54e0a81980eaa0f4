//! Publishing. A 202 follows the commit.

use axum::Json;
use axum::extract::Request;
use http::StatusCode;
use http::request::Parts;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use surehook_core::model::endpoint::Subscription;
use surehook_store::{Auditor, Error, Publish, ReadTx, Receipt, Verdict};
use surehook_types::Invalid;
use surehook_types::id::{MessageId, OwnerKind};
use surehook_types::message::{Context, Event, Message};
use surehook_types::name::{Channel, EventTypeName};
use utoipa::ToSchema;

use crate::api::access::{
    Authorized, OwnerPath, Permission, RequestState, Routes, draft_of, routes, to,
};
use crate::api::applications::settings::first_settings;
use crate::api::http::query::{ContentQuery, Query};
use crate::api::http::{
    ApiError, ApiResponse, Fields, Idempotency, Input, Requester, Result, body,
};
use crate::api::messages::MessageOut;
use crate::api::messages::message_in::MessageIn;
use crate::api::state::Api;
use crate::traces::Door;

const MAX_BATCH: usize = 1_000;
const NO_APPLICATION: Error = Error::NotFound("application");

/// These have whole paths, since each level of nesting rebuilds a request's URI.
pub fn routes() -> Routes {
    routes![publish, publish_batch, precheck].owned_by(OwnerKind::Application)
}

impl Api {
    /// The outer error is the store's, and the inner one the message's.
    pub(super) async fn check(
        &self,
        message: MessageIn<'_>,
        head: &Parts,
    ) -> Result<Result<Event, Invalid>> {
        Ok(match message.into_event(self.store.clock().now()) {
            Ok(mut event) => {
                let headers = surehook_core::trace::context(&head.headers).headers;
                let context =
                    Context { headers, ..*event.context.take().unwrap_or_default() }.boxed();
                self.intake
                    .event_types
                    .check(Requester::of(head)?.tenant, Event { context, ..event })
                    .await?
            }
            invalid => invalid,
        })
    }
}

/// Unlike publishing, this needs an admin, and is recorded in the audit log.
async fn create_first_application(
    api: &RequestState,
    head: &Parts,
    path: &OwnerPath,
    settings: Fields,
) -> Result<()> {
    if !api.principal.has(Permission::Administer) {
        let detail = "there is no such application, and creating one needs an admin token";
        return Err(ApiError::forbidden(detail));
    }
    let settings = first_settings(path, settings)?;
    let auditor = Auditor::new(draft_of(api, &api.principal.token, head)?);
    let store = api.store.clone().audited_by(auditor);
    store.write(|tx| async move { tx.applications().ensure(settings).await }).await?;
    Ok(())
}

/// Publish a message.
#[utoipa::path(post, path = "/api/v1/app/{app_id}/msg", tag = "Messages", params(ContentQuery),
    request_body = MessageIn, responses((status = ACCEPTED, body = MessageOut)))]
async fn publish(
    api: Authorized<to::Publish>,
    path: OwnerPath,
    Idempotency(key): Idempotency,
    Query(content): Query<ContentQuery>,
    request: Request,
) -> Result<ApiResponse> {
    let (head, body) = request.into_parts();
    let body = api.bodies.read(&head, body, api.max_publish_bytes).await?;
    let mut message: MessageIn<'_> = body::parse(&body.bytes)?;
    let application = message.application.take();
    // An invalid message goes to the store too, since its idempotency key may have an answer already.
    let mut event = api.check(message, &head).await?;
    let _share = body.into_share();
    let app = path.app_ref()?;
    let spans = api.intake.traces.accepting(Door::Api, [event.as_mut().ok()]);
    let request = Publish { app, events: vec![event.clone()], key, partial: false };

    let retry = application.map(|settings| (settings, request.clone()));
    let mut receipt = api.intake.publish(request).await;
    if let (Ok(Receipt::NoApplication), Some((settings, request))) = (&receipt, retry) {
        event.as_ref().map_err(Invalid::clone)?;
        Box::pin(create_first_application(&api, &head, &path, settings)).await?;
        receipt = api.intake.publish(request).await;
    }
    spans.end(&receipt);
    let Receipt::Judged { app, mut verdicts, repeated } = receipt? else {
        return Err(NO_APPLICATION.into());
    };

    let (id, sequence) = accepted(verdicts.remove(0))?;
    let stored = match repeated {
        true => api.store.own_message(app, id).await?,
        false => None,
    };
    let message = match stored {
        Some(message) => message,
        None => Message { id, app_id: app, event: Event { sequence, ..event? } },
    };
    Ok(ApiResponse::new(StatusCode::ACCEPTED, MessageOut::new(message, content.wanted())))
}

fn accepted(verdict: Verdict) -> Result<(MessageId, Option<i64>)> {
    match verdict {
        Verdict::Accepted { id, sequence } => Ok((id, sequence)),
        Verdict::Duplicate { id } => {
            Err(ApiError::conflict(format!("this eventId belongs to message {id}")))
        }
        Verdict::Conflict { problem } => Err(ApiError::conflict(problem)),
        Verdict::Invalid { field, problem } => Err(Invalid { field, problem }.into()),
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BatchIn<'a> {
    #[serde(borrow)]
    #[schema(value_type = Vec<MessageIn>, max_items = 1000)]
    pub messages: Vec<&'a RawValue>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct BatchOut {
    /// One for each message, in order.
    pub data: Vec<BatchItemOut>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct BatchItemOut {
    /// What the message would have got alone: 202, 409 or 422.
    pub status: u16,
    /// The new message, or the one that has its `eventId` already.
    pub id: Option<MessageId>,
    pub sequence: Option<i64>,
    /// Why it was refused.
    pub detail: Option<String>,
}

impl From<Verdict> for BatchItemOut {
    fn from(verdict: Verdict) -> Self {
        let (status, id, sequence, detail) = match verdict {
            Verdict::Accepted { id, sequence } => (202, Some(id), sequence, None),
            Verdict::Duplicate { id } => {
                (409, Some(id), None, Some("its eventId is not new".into()))
            }
            Verdict::Conflict { problem } => (409, None, None, Some(problem)),
            Verdict::Invalid { field, problem } => {
                (422, None, None, Some(Invalid { field, problem }.to_string()))
            }
        };
        Self { status, id, sequence, detail }
    }
}

/// Publish many messages in one commit. One that is refused does not affect the others.
#[utoipa::path(post, path = "/api/v1/app/{app_id}/msg/batch", tag = "Messages",
    request_body = BatchIn, responses((status = ACCEPTED, body = BatchOut)))]
async fn publish_batch(
    api: Authorized<to::Publish>,
    path: OwnerPath,
    Idempotency(key): Idempotency,
    request: Request,
) -> Result<ApiResponse> {
    let (head, body) = request.into_parts();
    let body = api.bodies.read(&head, body, api.max_publish_bytes).await?;
    let BatchIn { messages } = body::parse(&body.bytes)?;
    Invalid::unless_at_most("messages", messages.len(), MAX_BATCH, "entries")?;

    let mut events = Vec::with_capacity(messages.len());
    for text in messages {
        events.push(match body::parse::<MessageIn<'_>>(text.get().as_bytes()) {
            Ok(MessageIn { application: Some(_), .. }) => {
                Err(Invalid::new("application", "is not supported in a batch"))
            }
            Ok(message) => api.check(message, &head).await?,
            Err(invalid) => Err(invalid),
        });
    }
    let _share = body.into_share();
    let app = path.app_ref()?;
    let valid = events.iter_mut().map(|event| event.as_mut().ok());
    let spans = api.intake.traces.accepting(Door::Api, valid);
    let receipt = api.intake.publish(Publish { app, events, key, partial: true }).await;
    spans.end(&receipt);
    let Receipt::Judged { verdicts, .. } = receipt? else { return Err(NO_APPLICATION.into()) };
    Ok(ApiResponse::new(
        StatusCode::ACCEPTED,
        BatchOut { data: verdicts.into_iter().map(Into::into).collect() },
    ))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PrecheckIn {
    pub event_type: EventTypeName,
    #[schema(max_items = 10)]
    pub channels: Option<Vec<Channel>>,
}

#[derive(Serialize, ToSchema)]
pub struct PrecheckOut {
    pub active: bool,
}

/// Whether any endpoint or polling destination would get such a message.
///
/// One with a `filter` counts as one that would. With more than 5,000 endpoints or 50 destinations,
/// the answer is always yes.
#[utoipa::path(post, path = "/api/v1/app/{app_id}/msg/precheck/active", tag = "Messages",
    request_body = PrecheckIn, responses((status = OK, body = PrecheckOut)))]
async fn precheck(
    api: Authorized<to::Publish>,
    path: OwnerPath,
    Input(body): Input<PrecheckIn>,
) -> Result<Json<PrecheckOut>> {
    let channels = body.channels.unwrap_or_default();
    Invalid::unless_at_most("channels", channels.len(), 10, "entries")?;
    let read = |tx: ReadTx| async move {
        let app = path.owner(&tx).await?;
        let of_endpoints = tx.routes().subscriptions(app).await?;
        Ok::<_, Error>([of_endpoints, tx.pollers().subscriptions(app).await?])
    };
    let subscriptions = api.store.read(read).await?;
    let event = Event { channels, ..Event::new(body.event_type, Default::default()) };
    let wants = |subscription: &Subscription| subscription.covers(&event);
    let active = subscriptions.into_iter().any(|all| all.is_none_or(|all| all.iter().any(wants)));
    Ok(Json(PrecheckOut { active }))
}
