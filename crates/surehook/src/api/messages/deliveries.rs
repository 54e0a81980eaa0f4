//! Where a message stands with an endpoint, and changing that by hand.

use axum::Json;
use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::json;
use surehook_core::model::delivery::{Ending, Status};
use surehook_store::{Delivery, DeliveryFilter};
use surehook_types::time::Timestamp;
use utoipa::{IntoParams, ToSchema};

use crate::api::access::{Authorized, OwnerPath, Routes, routes, to};
use crate::api::applications::names::EndpointName;
use crate::api::endpoints::EndpointOut;
use crate::api::http::query::{
    ContentQuery, Flag, List, MessageQuery, Order, PageQuery, Query, StatusNumber,
};
use crate::api::http::{ApiResponse, Idempotency, Result};
use crate::api::messages::MessageOut;

pub fn routes() -> Routes {
    routes![list_destinations, list_missed_by, list_endpoint_messages, resend, cancel, skip]
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeliveryOut {
    /// 0 success, 1 pending, 2 fail, 4 canceled.
    pub status: u8,
    pub status_text: Status,
    /// Why it ended.
    pub reason: Option<Ending>,
    /// Since it was last started.
    pub attempts: u32,
    /// Absent if it has ended, or waits behind another event of its key.
    pub next_attempt: Option<Timestamp>,
}

impl DeliveryOut {
    fn new(delivery: &Delivery, expanded: Option<Flag>) -> Self {
        let status = match (delivery.status(), expanded) {
            (Status::Canceled, Some(Flag(false))) => Status::Success,
            (status, _) => status,
        };
        let Delivery { ending: reason, attempts, due_at: next_attempt } = *delivery;
        Self { status: status as u8, status_text: status, reason, attempts, next_attempt }
    }
}

#[derive(Serialize, ToSchema)]
pub struct DestinationOut {
    #[serde(flatten)]
    pub endpoint: EndpointOut,
    #[serde(flatten)]
    pub delivery: DeliveryOut,
}

/// List a message's endpoints, with its status at each.
#[utoipa::path(get, path = "/msg/{msg_id}/endpoint", tag = "Deliveries", params(PageQuery),
    responses((status = OK, body = List<DestinationOut>)))]
async fn list_destinations(
    api: Authorized<to::View>,
    path: OwnerPath,
    Query(page): Query<PageQuery>,
) -> Result<Json<List<DestinationOut>>> {
    let request = page.request(Order::Ascending)?;
    let page = api.store.read(|tx| async move {
        let (app, id) = path.message(&tx).await?;
        tx.deliveries().list_for_message(app, id, request).await
    });
    Ok(Json(List::of(page.await?, |(endpoint, delivery)| DestinationOut {
        endpoint: EndpointOut::new(endpoint, &api.viewer, api.store.clock().now()),
        delivery: DeliveryOut::new(&delivery, None),
    })))
}

/// List the endpoints that want a message and have no delivery of it.
///
/// A page may end short, or empty, and yet not be the last.
#[utoipa::path(get, path = "/msg/{msg_id}/missed-by", tag = "Deliveries", params(PageQuery),
    responses((status = OK, body = List<EndpointName>)))]
async fn list_missed_by(
    api: Authorized<to::View>,
    path: OwnerPath,
    Query(page): Query<PageQuery>,
) -> Result<Json<List<EndpointName>>> {
    let request = page.request(Order::Descending)?;
    let page = api.store.read(|tx| async move {
        let (app, id) = path.message(&tx).await?;
        tx.deliveries().list_missed_by(app, id, request).await
    });
    Ok(Json(List::of(page.await?, |endpoint| EndpointName::new(endpoint, &api.viewer))))
}

#[derive(Serialize, ToSchema)]
pub struct EndpointMessageOut {
    #[serde(flatten)]
    pub message: MessageOut,
    #[serde(flatten)]
    pub delivery: DeliveryOut,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct StatusQuery {
    #[param(inline)]
    status: Option<StatusNumber>,
    /// False shows canceled as success, for clients that do not know that status.
    #[param(inline)]
    expanded_statuses: Option<Flag>,
}

/// List an endpoint's messages, with the status of each.
#[utoipa::path(get, path = "/endpoint/{endpoint_id}/msg", tag = "Deliveries",
    params(PageQuery, MessageQuery, StatusQuery, ContentQuery),
    responses((status = OK, body = List<EndpointMessageOut>)))]
async fn list_endpoint_messages(
    api: Authorized<to::View>,
    path: OwnerPath,
    Query(page): Query<PageQuery>,
    Query(messages): Query<MessageQuery>,
    Query(query): Query<StatusQuery>,
    Query(content): Query<ContentQuery>,
) -> Result<Json<List<EndpointMessageOut>>> {
    let (request, content) = (page.request(Order::Descending)?, content.wanted());
    let filter = DeliveryFilter {
        messages: messages.filter()?,
        status: query.status.map(|StatusNumber(status)| status),
    };
    let page = api.store.read(move |tx| async move {
        tx.deliveries()
            .list_for_endpoint(path.endpoint_id(&tx).await?.1, &filter, content, request)
            .await
    });
    Ok(Json(List::of(page.await?, |(message, delivery)| EndpointMessageOut {
        message: MessageOut::new(message, content),
        delivery: DeliveryOut::new(&delivery, query.expanded_statuses),
    })))
}

/// Send a message to an endpoint once more, under the same id.
///
/// An inbox takes each event once, so this runs no handler for an event that it already has.
#[utoipa::path(post, path = "/msg/{msg_id}/endpoint/{endpoint_id}/resend", tag = "Deliveries",
    responses((status = ACCEPTED, body = Object)))]
async fn resend(
    api: Authorized<to::Resend>,
    path: OwnerPath,
    idempotency: Idempotency,
) -> Result<ApiResponse> {
    idempotency
        .write(&api.store, |tx| async move {
            tx.deliveries().resend(&path.endpoint(&tx).await?, path.message(&tx).await?.1).await?;
            Ok(ApiResponse::new(StatusCode::ACCEPTED, json!({})))
        })
        .await
}

/// Cancel a pending delivery.
#[utoipa::path(post, path = "/msg/{msg_id}/endpoint/{endpoint_id}/cancel", tag = "Deliveries",
    responses((status = NO_CONTENT)))]
async fn cancel(
    api: Authorized<to::ManageEndpoints>,
    path: OwnerPath,
    idempotency: Idempotency,
) -> Result<ApiResponse> {
    idempotency
        .write(&api.store, |tx| async move {
            tx.deliveries()
                .cancel(path.endpoint_id(&tx).await?.1, path.message(&tx).await?.1)
                .await?;
            Ok(ApiResponse::DONE)
        })
        .await
}

/// Let a key go on without this message, which is pending or has failed for good.
#[utoipa::path(post, path = "/msg/{msg_id}/endpoint/{endpoint_id}/skip", tag = "Deliveries",
    responses((status = NO_CONTENT)))]
async fn skip(
    api: Authorized<to::Intervene>,
    path: OwnerPath,
    idempotency: Idempotency,
) -> Result<ApiResponse> {
    idempotency
        .write(&api.store, |tx| async move {
            tx.deliveries()
                .skip(path.endpoint_id(&tx).await?.1, path.message(&tx).await?.1)
                .await?;
            Ok(ApiResponse::DONE)
        })
        .await
}
