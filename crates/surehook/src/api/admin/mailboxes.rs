//! Looking inside the mailboxes that `--mailbox` names, and intervening.

use axum::Json;
use futures_util::future::join_all;
use http::StatusCode;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use surehook_mailbox::operate::{Gap, GapName, Listed, Overdue, Size, Status};
use surehook_mailbox::{Error, Mailbox};
use surehook_store::Error::NotFound;
use surehook_types::name::{Label, Uid};
use tokio::time::timeout;
use utoipa::{IntoParams, ToSchema};

use super::iterator::Encoded;
use crate::api::access::{Authorized, RequestState, Routes, record, routes, to};
use crate::api::http::query::{List, Query, bad_query};
use crate::api::http::{ApiError, ApiResponse, Idempotency, Input, PathParams, Result};
use crate::api::state::Api;
use crate::bridge::{BoundMailbox, Unusable, under_key};
use crate::metrics::STATUS_TIMEOUT;

/// The largest page of gaps or of overdue requests, which is also their default.
const LISTED: u32 = 250;

pub fn routes() -> Routes {
    routes![
        list_mailboxes,
        get_mailbox,
        bind_mailbox,
        make_new_origin,
        retry_outbox_row,
        skip_outbox_row,
        retry_inbox_row,
        skip_inbox_row,
        reprocess_inbox_row,
        list_inbox_gaps,
        skip_inbox_gap,
        list_overdue_requests
    ]
}

impl Api {
    fn named_mailbox(&self, path: &PathParams) -> Result<&BoundMailbox> {
        let name: Uid = path.name("mailbox", "mailbox")?;
        Ok(self.connections.mailboxes.get(&name).ok_or(NotFound("mailbox"))?)
    }

    /// Refuses a mailbox that belongs to another server database.
    pub(super) async fn mailbox(&self, path: &PathParams) -> Result<&Mailbox> {
        Ok(self.named_mailbox(path)?.open().await?)
    }
}

impl RequestState {
    /// The path's mailbox, for a command that must run only once for its idempotency key.
    ///
    /// The command commits in another database than the audit log's. So its entry is committed
    /// first, and no crash leaves a change unrecorded.
    pub(super) async fn mailbox_once(
        &self,
        path: &PathParams,
        Idempotency(key): Idempotency,
    ) -> Result<Mailbox> {
        let mailbox = under_key(self.mailbox(path).await?, key);
        record(&self.store).await?;
        Ok(mailbox)
    }
}

impl From<Unusable> for ApiError {
    fn from(error: Unusable) -> Self {
        match error {
            Unusable::Mailbox(error) => error.into(),
            Unusable::Store(error) => error.into(),
            refusal => Self::conflict(refusal),
        }
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        match error {
            Error::NotFound(detail) => Self::new(StatusCode::NOT_FOUND, "not_found", detail),
            Error::Invalid(detail) | Error::BoundElsewhere(detail) => Self::conflict(detail),
            other => Self::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", other),
        }
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct MailboxOut {
    pub name: Uid,
    pub status: Option<Status>,
    pub size: Option<Size>,
    /// Why there is no status.
    pub error: Option<String>,
    /// It belongs to another server database, so this server does not use it.
    pub bound_elsewhere: bool,
}

impl MailboxOut {
    async fn read(name: &Uid, mailbox: &BoundMailbox) -> Self {
        let late = || Error::Unavailable(format!("no answer in {STATUS_TIMEOUT:?}"));
        let size = async { mailbox.open().await.ok()?.size().await.ok() };
        let (status, size) =
            tokio::join!(timeout(STATUS_TIMEOUT, mailbox.status()), timeout(STATUS_TIMEOUT, size));
        let status = status.unwrap_or_else(|_| Err(late().into()));
        let size = size.ok().flatten();
        let error = status.as_ref().err().map(ToString::to_string);
        let bound_elsewhere = status.as_ref().is_err_and(Unusable::is_bound_elsewhere);
        Self { name: name.clone(), status: status.ok(), size, error, bound_elsewhere }
    }
}

/// List this node's mailboxes, each with its unfinished work.
#[utoipa::path(get, path = "/mailbox", tag = "Mailboxes", responses((status = OK, body = List<MailboxOut>)))]
async fn list_mailboxes(api: Authorized<to::ViewServer>) -> Json<List<MailboxOut>> {
    let mut all = Vec::new();
    for (name, mailbox) in &api.connections.mailboxes {
        all.push(MailboxOut::read(name, mailbox));
    }
    Json(List::whole(join_all(all).await))
}

/// Get a mailbox's unfinished work.
#[utoipa::path(get, path = "/mailbox/{mailbox}", tag = "Mailboxes", responses((status = OK, body = MailboxOut)))]
async fn get_mailbox(
    api: Authorized<to::ViewServer>,
    path: PathParams,
) -> Result<Json<MailboxOut>> {
    Ok(Json(MailboxOut::read(&path.name("mailbox", "mailbox")?, api.named_mailbox(&path)?).await))
}

/// Move a mailbox to this server's database. The one that had it is then refused.
#[utoipa::path(post, path = "/mailbox/{mailbox}/bind", tag = "Mailboxes", responses((status = NO_CONTENT)))]
async fn bind_mailbox(
    api: Authorized<to::Administer>,
    path: PathParams,
    idempotency: Idempotency,
) -> Result<ApiResponse> {
    let mailbox = api.named_mailbox(&path)?;
    record(&api.store).await?;
    mailbox.bind(idempotency.0).await?;
    Ok(ApiResponse::DONE)
}

/// Make a mailbox that was restored or copied a new origin.
///
/// Its ids and numbers then clash with none that it has sent, and its parked outbox rows go as new
/// events. The answer is 409 while rows are on their way.
#[utoipa::path(post, path = "/mailbox/{mailbox}/new-origin", tag = "Mailboxes", responses((status = NO_CONTENT)))]
async fn make_new_origin(
    api: Authorized<to::Administer>,
    path: PathParams,
    idempotency: Idempotency,
) -> Result<ApiResponse> {
    api.mailbox_once(&path, idempotency).await?.new_origin().await?;
    Ok(ApiResponse::DONE)
}

/// Declares routes that each call one method of a mailbox on one row.
macro_rules! interventions {
    ($($(#[$doc:meta])* $route:ident: $path:literal => $method:ident, $permission:ident;)*) => {$(
        $(#[$doc])*
        #[utoipa::path(post, path = $path, tag = "Mailboxes", responses((status = NO_CONTENT)))]
        async fn $route(api: Authorized<to::$permission>, path: PathParams, idempotency: Idempotency) -> Result<ApiResponse> {
            api.mailbox_once(&path, idempotency).await?.$method(path.name("row_id", "row")?).await?;
            Ok(ApiResponse::DONE)
        }
    )*};
}

interventions! {
    /// Make a parked or retrying outbox row due now.
    retry_outbox_row: "/mailbox/{mailbox}/outbox/{row_id}/retry" => retry_outbox, RepairMailboxes;
    /// Give up on an outbox row, so that its key moves on.
    skip_outbox_row: "/mailbox/{mailbox}/outbox/{row_id}/skip" => skip_outbox, RepairMailboxes;
    /// Make a parked or retrying inbox row due now, with all its attempts.
    retry_inbox_row: "/mailbox/{mailbox}/inbox/{row_id}/retry" => retry_inbox, RepairMailboxes;
    /// Give up on an inbox row, so that its object moves on.
    skip_inbox_row: "/mailbox/{mailbox}/inbox/{row_id}/skip" => skip_inbox, RepairMailboxes;
    /// Run the handler of a handled or skipped inbox row again.
    reprocess_inbox_row: "/mailbox/{mailbox}/inbox/{row_id}/reprocess" => reprocess, Administer;
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ForwardQuery {
    /// 250 by default, and at most.
    #[param(minimum = 1)]
    limit: Option<u64>,
    /// The `iterator` of the page before.
    iterator: Option<String>,
}

impl ForwardQuery {
    fn limit(&self) -> Result<u32> {
        match self.limit {
            Some(0) => Err(bad_query("limit", "must be at least 1")),
            limit => Ok(limit.map_or(LISTED, |limit| limit.min(LISTED.into()) as u32)),
        }
    }

    /// The last item of the page before. `names` gives those of its texts that go to the database.
    fn after<T: DeserializeOwned>(&self, names: fn(&T) -> String) -> Result<Option<T>> {
        let Some(text) = self.iterator.as_ref().filter(|text| !text.is_empty()) else {
            return Ok(None);
        };
        match text.parse() {
            Ok(Encoded(item)) if !names(&item).contains('\0') => Ok(Some(item)),
            _ => Err(bad_query("iterator", "is not one that this list gave")),
        }
    }
}

fn forward_list<T: Serialize>(Listed { items, done }: Listed<T>) -> Json<List<T>> {
    let iterator = items.last().map(|last| Encoded(last).to_string());
    Json(List { data: items, iterator, prev_iterator: None, done })
}

/// List the gaps in the inbox, oldest first.
#[utoipa::path(get, path = "/mailbox/{mailbox}/gap", tag = "Mailboxes", params(ForwardQuery),
    responses((status = OK, body = List<Gap>)))]
async fn list_inbox_gaps(
    api: Authorized<to::ViewServer>,
    path: PathParams,
    Query(page): Query<ForwardQuery>,
) -> Result<Json<List<Gap>>> {
    let after = page.after(|gap: &Gap| {
        [gap.source.as_str(), &gap.key, gap.origin.as_deref().unwrap_or_default()].concat()
    })?;
    let mailbox = api.mailbox(&path).await?;
    Ok(forward_list(mailbox.gaps_after(None, after.as_ref(), page.limit()?).await?))
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SkipInboxGapIn {
    pub source: Label,
    pub key: Label,
    /// Needed if the key has gaps from several origins. The empty text names the gap with none.
    pub origin: Option<String>,
    /// The first number to give up: the gap's `awaited`.
    pub from: Option<i64>,
    /// The last number to give up: the one before the gap's `next`.
    pub to: Option<i64>,
}

/// Stop waiting for the numbers that an object is missing.
///
/// With `from` or `to`, the answer is 409 if the gap is no longer that one.
#[utoipa::path(post, path = "/mailbox/{mailbox}/gap/skip", tag = "Mailboxes", request_body = SkipInboxGapIn,
    responses((status = NO_CONTENT)))]
async fn skip_inbox_gap(
    api: Authorized<to::RepairMailboxes>,
    path: PathParams,
    idempotency: Idempotency,
    Input(gap): Input<SkipInboxGapIn>,
) -> Result<ApiResponse> {
    api.store.auditor().with(|draft| draft.add_details(&gap));
    let SkipInboxGapIn { source, key, origin, from, to } = gap;
    api.mailbox_once(&path, idempotency)
        .await?
        .skip_named_gap(&source, &key, &GapName { origin, from, to })
        .await?;
    Ok(ApiResponse::DONE)
}

/// List the requests that passed their deadline with no reply, the latest first.
#[utoipa::path(get, path = "/mailbox/{mailbox}/overdue", tag = "Mailboxes", params(ForwardQuery),
    responses((status = OK, body = List<Overdue>)))]
async fn list_overdue_requests(
    api: Authorized<to::ViewServer>,
    path: PathParams,
    Query(page): Query<ForwardQuery>,
) -> Result<Json<List<Overdue>>> {
    let after = page.after(|request: &Overdue| request.id.clone())?;
    let mailbox = api.mailbox(&path).await?;
    Ok(forward_list(mailbox.overdue_after(after.as_ref(), page.limit()?).await?))
}
