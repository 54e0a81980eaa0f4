//! Choosing a mailbox's rows by a filter, and acting on many of them.
//!
//! A caller first reads the ids, which gives it the count, and then sends them back a few at a time.
//! So it can show its progress, and never touches a row that it has not counted.

use axum::Json;
use serde::{Deserialize, Serialize};
use surehook_mailbox::operate::{Action, Filter, InboxRow, OutboxRow, Side, State};
use surehook_mailbox::{Error, Mailbox};
use surehook_store::Cursor;
use surehook_types::Invalid;
use surehook_types::name::Label;
use surehook_types::time::Timestamp;
use utoipa::{IntoParams, ToSchema};

use crate::api::access::{Authorized, Routes, routes, to};
use crate::api::http::query::{List, Order, PageQuery, Query, bad_query};
use crate::api::http::{ApiError, Idempotency, Input, PathParams, Result};

/// The most rows that one request acts on. Each has a transaction of its own.
const MAX_ROWS: usize = 100;

/// A notice's cause has at most 200 characters, and this many bytes hold any of them.
const MAX_CAUSE_BYTES: usize = 800;

pub fn routes() -> Routes {
    routes![
        list_outbox,
        list_inbox,
        count_outbox_rows,
        count_inbox_rows,
        retry_outbox_rows,
        skip_outbox_rows,
        erase_outbox_rows,
        retry_inbox_rows,
        skip_inbox_rows,
        reprocess_inbox_rows,
        erase_inbox_rows
    ]
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct RowQuery {
    #[param(inline)]
    state: Option<State>,
    /// An outbox row's app, or an inbox row's source.
    #[param(inline)]
    name: Option<Label>,
    #[param(inline)]
    key: Option<Label>,
    #[param(inline)]
    event_id: Option<Label>,
    /// `*` is any run of characters.
    #[param(inline)]
    event_type: Option<Label>,
    /// Text that the row's error contains, in any letter case. `*` is any run of characters.
    cause: Option<String>,
    /// Written from this time on.
    #[param(inline)]
    since: Option<Timestamp>,
    /// Written up to, and not including, this time.
    #[param(inline)]
    until: Option<Timestamp>,
}

impl RowQuery {
    fn filter(self, after: Option<i64>) -> Result<Filter> {
        let Self { state, name, key, event_id, event_type, cause, since, until } = self;
        if let Some(cause) = &cause {
            Invalid::unless_at_most("cause", cause.len(), MAX_CAUSE_BYTES, "bytes")
                .map_err(|invalid| ApiError::Invalid("query", invalid))?;
            if cause.contains('\0') {
                return Err(bad_query("cause", "must not contain NUL"));
            }
        }
        let [name, key, event_id, event_type] =
            [name, key, event_id, event_type].map(|label| label.as_ref().map(Label::to_string));
        let usual = Filter::default();
        Ok(Filter { state, name, key, event_id, event_type, cause, since, until, after, ..usual })
    }

    fn filter_for(self, page: PageQuery) -> Result<Filter> {
        let page = page.request(Order::Ascending)?;
        let after = match (page.descending, page.cursor) {
            (false, None) => None,
            (false, Some(Cursor::After(id))) => Some(id),
            _ => return Err(bad_query("order", "must be ascending in this list")),
        };
        Ok(Filter { limit: page.limit as u32, ..self.filter(after)? })
    }
}

/// List outbox rows, oldest first.
#[utoipa::path(get, path = "/mailbox/{mailbox}/outbox", tag = "Mailboxes", params(PageQuery, RowQuery),
    responses((status = OK, body = List<OutboxRow>)))]
async fn list_outbox(
    api: Authorized<to::ViewServer>,
    path: PathParams,
    Query(page): Query<PageQuery>,
    Query(query): Query<RowQuery>,
) -> Result<Json<List<OutboxRow>>> {
    let filter = query.filter_for(page)?;
    let page = api.mailbox(&path).await?.outbox_page(&filter).await?;
    Ok(Json(List::forward(page.rows, page.next, |row| row.id)))
}

/// List inbox rows, oldest first.
#[utoipa::path(get, path = "/mailbox/{mailbox}/inbox", tag = "Mailboxes", params(PageQuery, RowQuery),
    responses((status = OK, body = List<InboxRow>)))]
async fn list_inbox(
    api: Authorized<to::ViewServer>,
    path: PathParams,
    Query(page): Query<PageQuery>,
    Query(query): Query<RowQuery>,
) -> Result<Json<List<InboxRow>>> {
    let filter = query.filter_for(page)?;
    let page = api.mailbox(&path).await?.inbox_page(&filter).await?;
    Ok(Json(List::forward(page.rows, page.next, |row| row.id)))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct AfterQuery {
    /// The `next` of the answer before.
    after: Option<i64>,
}

#[derive(Serialize, ToSchema)]
pub struct MailboxCountOut {
    /// The rows that match, among the 5,000 that were looked at.
    pub count: usize,
    pub ids: Vec<i64>,
    /// Give this as `after` to count on. It is null once every row has been looked at.
    #[schema(required)]
    pub next: Option<i64>,
}

async fn count(mailbox: &Mailbox, side: Side, filter: Filter) -> Result<Json<MailboxCountOut>> {
    let page = mailbox.id_page(side, &filter).await?;
    Ok(Json(MailboxCountOut { count: page.rows.len(), ids: page.rows, next: page.next }))
}

/// Count the outbox rows that match, and get their ids.
#[utoipa::path(get, path = "/mailbox/{mailbox}/outbox/count", tag = "Mailboxes", params(RowQuery, AfterQuery),
    responses((status = OK, body = MailboxCountOut)))]
async fn count_outbox_rows(
    api: Authorized<to::ViewServer>,
    path: PathParams,
    Query(query): Query<RowQuery>,
    Query(AfterQuery { after }): Query<AfterQuery>,
) -> Result<Json<MailboxCountOut>> {
    count(api.mailbox(&path).await?, Side::Outbox, query.filter(after)?).await
}

/// Count the inbox rows that match, and get their ids.
#[utoipa::path(get, path = "/mailbox/{mailbox}/inbox/count", tag = "Mailboxes", params(RowQuery, AfterQuery),
    responses((status = OK, body = MailboxCountOut)))]
async fn count_inbox_rows(
    api: Authorized<to::ViewServer>,
    path: PathParams,
    Query(query): Query<RowQuery>,
    Query(AfterQuery { after }): Query<AfterQuery>,
) -> Result<Json<MailboxCountOut>> {
    count(api.mailbox(&path).await?, Side::Inbox, query.filter(after)?).await
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MailboxRowsIn {
    #[schema(max_items = 100)]
    pub ids: Vec<i64>,
    /// A row that is no longer in this state, or is being tried, is left as it is.
    pub state: Option<State>,
}

#[derive(Default, Serialize, ToSchema)]
pub struct MailboxRowsChangedOut {
    pub changed: usize,
    /// The rows that were left as they are.
    pub left: Vec<MailboxRowLeftOut>,
}

#[derive(Serialize, ToSchema)]
pub struct MailboxRowLeftOut {
    pub id: i64,
    pub reason: String,
}

async fn act_on_each(
    mailbox: Mailbox,
    action: Action,
    side: Side,
    MailboxRowsIn { ids, state }: MailboxRowsIn,
) -> Result<Json<MailboxRowsChangedOut>> {
    Invalid::unless_at_most("ids", ids.len(), MAX_ROWS, "items")?;
    let mut out = MailboxRowsChangedOut::default();
    for id in ids {
        match mailbox.act(action, side, id, state).await {
            Ok(()) => out.changed += 1,
            Err(Error::Invalid(reason) | Error::NotFound(reason)) => {
                out.left.push(MailboxRowLeftOut { id, reason });
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(Json(out))
}

/// Declares routes that each do one action to rows of one side.
macro_rules! actions_on_rows {
    ($($(#[$doc:meta])* $route:ident: $path:literal => $action:ident, $side:ident, $permission:ident;)*) => {$(
        $(#[$doc])*
        #[utoipa::path(post, path = $path, tag = "Mailboxes", request_body = MailboxRowsIn,
            responses((status = OK, body = MailboxRowsChangedOut)))]
        async fn $route(
            api: Authorized<to::$permission>,
            path: PathParams,
            idempotency: Idempotency,
            Input(rows): Input<MailboxRowsIn>,
        ) -> Result<Json<MailboxRowsChangedOut>> {
            api.store.auditor().with(|draft| draft.add_details(&rows));
            let mailbox = api.mailbox_once(&path, idempotency).await?;
            act_on_each(mailbox, Action::$action, Side::$side, rows).await
        }
    )*};
}

actions_on_rows! {
    /// Make parked or retrying outbox rows due now.
    retry_outbox_rows: "/mailbox/{mailbox}/outbox/retry" => Retry, Outbox, RepairMailboxes;
    /// Give up on outbox rows, so that their keys move on.
    skip_outbox_rows: "/mailbox/{mailbox}/outbox/skip" => Skip, Outbox, RepairMailboxes;
    /// Erase the payloads and errors of sent or skipped outbox rows.
    erase_outbox_rows: "/mailbox/{mailbox}/outbox/erase" => Erase, Outbox, Administer;
    /// Make parked or retrying inbox rows due now, with all their attempts.
    retry_inbox_rows: "/mailbox/{mailbox}/inbox/retry" => Retry, Inbox, RepairMailboxes;
    /// Give up on inbox rows, so that their objects move on.
    skip_inbox_rows: "/mailbox/{mailbox}/inbox/skip" => Skip, Inbox, RepairMailboxes;
    /// Run the handlers of handled or skipped inbox rows again.
    reprocess_inbox_rows: "/mailbox/{mailbox}/inbox/reprocess" => Reprocess, Inbox, Administer;
    /// Erase the payloads and errors of handled or skipped inbox rows.
    erase_inbox_rows: "/mailbox/{mailbox}/inbox/erase" => Erase, Inbox, Administer;
}
