//! Whether event types are in use, so that a misspelt one is caught before an endpoint waits for it.

use axum::Json;
use serde::{Deserialize, Serialize};
use surehook_store::ReadTx;
use surehook_types::Invalid;
use surehook_types::id::OwnerKind;
use surehook_types::name::EventTypeName;
use utoipa::{IntoParams, ToSchema};

use crate::api::access::{Authorized, OwnerPath, Routes, routes, to};
use crate::api::http::query::{List, Query, event_type_names};
use crate::api::http::{ApiError, Result};

const MAX_NAMES: usize = 100;

pub fn routes() -> Routes {
    routes![list_event_type_usage]
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct UsageQuery {
    /// Up to 100 names, repeated or separated by commas.
    #[serde(default)]
    #[param(required = false)]
    event_types: Vec<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EventTypeUsageOut {
    pub name: EventTypeName,
    /// Whether a message of this type has ever been accepted. Test events do not count.
    pub published: bool,
    /// The catalogue applies only to applications.
    pub in_catalogue: bool,
    pub archived: bool,
}

/// Say of each named event type whether it has ever been published, and whether it is in the catalogue.
///
/// For an admin who asks of an application, a message of any application counts. Otherwise only the
/// owner's own messages do.
#[utoipa::path(get, path = "/event-type-usage", tag = "Event types", params(UsageQuery),
    responses((status = OK, body = List<EventTypeUsageOut>)))]
async fn list_event_type_usage(
    api: Authorized<to::View>,
    path: OwnerPath,
    Query(query): Query<UsageQuery>,
) -> Result<Json<List<EventTypeUsageOut>>> {
    let names = event_type_names(&query.event_types)?;
    Invalid::unless_at_most("event_types", names.len(), MAX_NAMES, "entries")
        .map_err(|invalid| ApiError::Invalid("query", invalid))?;
    let read = |tx: ReadTx| async move {
        let published = tx.published_types().among(path.owner(&tx).await?, &names).await?;
        let catalogued = if path.kind() == OwnerKind::Application { &names[..] } else { &[] };
        let archived = tx.event_types().archived_by_name(catalogued).await?;
        Ok(Json(List::whole(names.into_iter().map(|name| EventTypeUsageOut {
            published: published.contains(&name),
            in_catalogue: archived.contains_key(&name),
            archived: archived.get(&name) == Some(&true),
            name,
        }))))
    };
    api.store.read(read).await
}
