//! Ending the items that no repair would end, because what they report is past.

use serde::Deserialize;
use surehook_types::time::Timestamp;
use utoipa::ToSchema;

use crate::api::access::{Authorized, OwnerPath, Routes, routes, to};
use crate::api::http::{ApiResponse, Idempotency, Input, Result};

pub fn of_an_owner() -> Routes {
    routes![dismiss_failures]
}

pub fn of_a_source() -> Routes {
    routes![dismiss_refusals]
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DismissFailuresIn {
    /// Deliveries that fail later stay on the list. Now, by default. Give an item's `lastFailedAt`
    /// to dismiss only what that item counted.
    pub until: Option<Timestamp>,
}

/// Take an endpoint's failed deliveries off the list of what needs attention.
///
/// They stay failed, and can still be recovered.
#[utoipa::path(post, path = "/endpoint/{endpoint_id}/dismiss-failures", tag = "Recovery",
    request_body = DismissFailuresIn, responses((status = NO_CONTENT)))]
async fn dismiss_failures(
    api: Authorized<to::Administer>,
    path: OwnerPath,
    idempotency: Idempotency,
    Input(DismissFailuresIn { until }): Input<DismissFailuresIn>,
) -> Result<ApiResponse> {
    idempotency
        .write(&api.store, move |tx| async move {
            let (_, endpoint) = path.endpoint_id(&tx).await?;
            tx.attention().dismiss_failures(endpoint, until.unwrap_or(tx.now())).await?;
            Ok(ApiResponse::DONE)
        })
        .await
}

/// Take a source's refusals off the list of what needs attention, until it refuses another request.
#[utoipa::path(post, path = "/dismiss-refusals", tag = "Sources", responses((status = NO_CONTENT)))]
async fn dismiss_refusals(
    api: Authorized<to::Administer>,
    path: OwnerPath,
    idempotency: Idempotency,
) -> Result<ApiResponse> {
    idempotency
        .write(&api.store, |tx| async move {
            tx.incidents().dismiss_refusals(path.owner(&tx).await?).await?;
            Ok(ApiResponse::DONE)
        })
        .await
}
