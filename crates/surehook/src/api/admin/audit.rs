//! Reading the audit log. No route changes it.

use axum::Json;
use serde::{Deserialize, Serialize};
use surehook_core::audit::AuditEntry;
use surehook_store::{AuditFilter, ReadTx, Ref};
use surehook_types::id::{AppId, AuditId, Id, OwnerKind, TokenId};
use surehook_types::name::{Label, Uid};
use surehook_types::time::Timestamp;
use utoipa::{IntoParams, ToSchema};

use crate::api::access::{Authorized, Routes, routes, to};
use crate::api::http::query::{List, Order, PageQuery, Query, bad_query};
use crate::api::http::{ApiError, Result};

pub fn routes() -> Routes {
    routes![list_audit_log]
}

#[derive(Serialize, ToSchema)]
pub struct AuditEntryOut {
    id: AuditId,
    at: Timestamp,
    #[serde(flatten)]
    entry: AuditEntry,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct AuditQuery {
    /// The id or the uid of an application or a source. One that has been deleted needs its id.
    #[param(inline)]
    app: Option<Uid>,
    /// The id of the token that acted, by itself or through a session.
    #[param(inline)]
    token: Option<TokenId>,
    /// A whole action, such as `endpoint.secret.read`.
    #[param(inline)]
    action: Option<Label>,
    /// From this time on.
    #[param(inline)]
    since: Option<Timestamp>,
    /// Up to, and not including, this time.
    #[param(inline)]
    until: Option<Timestamp>,
}

async fn find_owner(tx: &ReadTx, name: Uid) -> Result<AppId> {
    let name = name.parse().map_or(Ref::Uid(name), Ref::Id);
    for kind in [OwnerKind::Application, OwnerKind::Source] {
        if let Some(id) = tx.applications().find_id(kind, &name).await? {
            return Ok(id);
        }
    }
    if let Ref::Id(deleted) = name {
        return Ok(deleted);
    }
    Err(bad_query("app", "is the uid of no application or source; for a deleted one, give its id"))
}

/// List changes and readings of secrets, newest first.
///
/// A page may end short, or empty, and yet not be the last.
#[utoipa::path(get, path = "/audit", tag = "Tokens", params(PageQuery, AuditQuery),
    responses((status = OK, body = List<AuditEntryOut>)))]
async fn list_audit_log(
    api: Authorized<to::ViewServer>,
    Query(page): Query<PageQuery>,
    Query(AuditQuery { app, token, action, since, until }): Query<AuditQuery>,
) -> Result<Json<List<AuditEntryOut>>> {
    if until.is_some() && since > until {
        return Err(bad_query("since", "is later than until"));
    }
    let request = page.request(Order::Descending)?;
    let read = move |tx: ReadTx| async move {
        let mut filter = AuditFilter { app: None, token, action, since, until };
        if let Some(name) = app {
            filter.app = Some(find_owner(&tx, name).await?);
        }
        Ok::<_, ApiError>(tx.audit_log().list(&filter, request).await?)
    };
    let page = api.store.read(read).await?;
    Ok(Json(List::of(page, |(id, entry)| AuditEntryOut { id, at: id.time(), entry })))
}
