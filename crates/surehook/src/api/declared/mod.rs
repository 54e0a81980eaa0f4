//! `/api/v1/export` and `/api/v1/apply`: settings in the form that a file declares them.
//!
//! That form has all of one thing's settings, even those with routes of their own. A field that it
//! leaves out has its default, and `***` stands for a secret that the server has. The server compares
//! a declaration with what it holds, because only it knows the secrets.

mod application;
mod endpoint;
mod event_type;
mod form;
mod source;

use std::sync::Arc;

use async_trait::async_trait;
use axum::Json;
pub use form::{Change, Settings};
use http::StatusCode;
use serde::{Deserialize, Serialize};
use surehook_core::audit::Draft;
use surehook_core::model::application::Application;
use surehook_core::model::endpoint::Endpoint;
use surehook_core::model::event_type::EventType;
use surehook_core::source::Source;
use surehook_store::{Error, ReadTx, WriteTx};
use surehook_types::Invalid;
use surehook_types::id::{AppId, Id, OwnerKind};
use surehook_types::name::Uid;
use utoipa::{IntoParams, ToSchema};

use self::form::Form;
use crate::api::access::{Authorized, RequestState, Routes, routes, to};
use crate::api::http::query::{List, Order, PageQuery, Query, bad_query};
use crate::api::http::{ApiResponse, Idempotency, Input, Result};

pub fn routes() -> Routes {
    routes![export_settings, apply_settings]
}

#[derive(
    Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "camelCase")]
#[schema(as = DeclaredKind)]
pub enum Kind {
    EventType,
    #[default]
    Application,
    ApplicationEndpoint,
    Source,
    SourceEndpoint,
    NoticeEndpoint,
}

impl Kind {
    /// For an endpoint, what it belongs to.
    pub fn owner(self) -> Option<OwnerKind> {
        match self {
            Self::ApplicationEndpoint => Some(OwnerKind::Application),
            Self::SourceEndpoint => Some(OwnerKind::Source),
            Self::NoticeEndpoint => Some(OwnerKind::System),
            Self::EventType | Self::Application | Self::Source => None,
        }
    }

    /// The id of an endpoint's owner, from what a request gives for it.
    fn owner_id(self, given: Option<AppId>) -> Option<AppId> {
        Some(given.unwrap_or(AppId::SYSTEM)).filter(|id| Some(id.kind()) == self.owner())
    }
}

const NEEDS_OWNER: &str = "must be the id of the endpoint's application or source";

/// What a file can declare.
#[async_trait]
trait Declarable: Sized + Send + Sync + 'static {
    fn id(&self) -> String;

    fn form(&self) -> Form;

    /// The one that the request is about, unless it is for a new one.
    async fn find(tx: &ReadTx, request: &ApplyIn) -> Result<Option<Self>>;

    /// What the request makes of the `present` one. It checks all that needs no I/O.
    fn declare(
        api: &RequestState,
        request: &ApplyIn,
        present: Option<&Self>,
    ) -> Result<Self, Invalid>;

    /// The other checks. They may take seconds, so they run outside any transaction.
    async fn check(&self, _: &RequestState, _present: Option<&Self>) -> Result<()> {
        Ok(())
    }

    /// Tells a dry run of a uid or a former id that saving would refuse, since another has it.
    async fn clash(&self, _: &ReadTx) -> Result<Option<Invalid>> {
        Ok(None)
    }

    /// Declares it again under its lock, and saves it.
    async fn save(api: &RequestState, tx: &WriteTx, request: &ApplyIn) -> Result<Self>;

    /// Makes a change to it take effect, once that is committed.
    async fn take_effect(&self, _: &RequestState) -> Result<()> {
        Ok(())
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ExportedOut {
    /// For an event type, its name.
    pub id: String,
    pub uid: Option<Uid>,
    /// For an endpoint, its URL.
    pub name: String,
    /// Those that differ from their defaults, with `***` for each secret.
    #[schema(value_type = Object)]
    pub settings: Settings,
}

impl ExportedOut {
    fn new(declarable: &impl Declarable, uid: &Option<Uid>, name: &str) -> Self {
        let settings = declarable.form().without_defaults();
        Self { id: declarable.id(), uid: uid.clone(), name: name.to_owned(), settings }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ExportQuery {
    /// `application` by default.
    #[param(inline)]
    kind: Option<Kind>,
    /// For an application's or a source's endpoints, that one's id.
    #[param(inline)]
    owner_id: Option<AppId>,
}

/// List settings of one kind, as `surehook export` prints them.
#[utoipa::path(get, path = "/export", tag = "Settings as files", params(PageQuery, ExportQuery),
    responses((status = OK, body = List<ExportedOut>)))]
async fn export_settings(
    api: Authorized<to::Administer>,
    Query(page): Query<PageQuery>,
    Query(query): Query<ExportQuery>,
) -> Result<Json<List<ExportedOut>>> {
    api.store.read(|tx| async move { export(&tx, query, page).await }).await.map(Json)
}

async fn export(tx: &ReadTx, query: ExportQuery, page: PageQuery) -> Result<List<ExportedOut>> {
    let kind = query.kind.unwrap_or_default();
    Ok(match kind {
        Kind::EventType => {
            let page = tx.event_types().list(true, page.request(Order::Ascending)?).await?;
            List::of(page, |it| ExportedOut::new(&it, &None, &it.name))
        }
        Kind::Application => {
            let request = page.request(Order::Ascending)?;
            let page = tx.applications().list(Default::default(), request).await?;
            List::of(page, |it| ExportedOut::new(&it, &it.settings.uid, &it.settings.name))
        }
        Kind::Source => {
            let page = tx.sources().list(page.request(Order::Ascending)?).await?;
            page.items.iter().try_for_each(|record| record.require_known())?;
            List::of(page, |record| {
                let settings = &record.source.settings;
                ExportedOut::new(&record.source, &settings.uid, &settings.name)
            })
        }
        Kind::ApplicationEndpoint | Kind::SourceEndpoint | Kind::NoticeEndpoint => {
            let owner = kind.owner_id(query.owner_id);
            let owner = owner.ok_or_else(|| bad_query("owner_id", NEEDS_OWNER))?;
            let page = tx.endpoints().list(owner, page.request(Order::Ascending)?).await?;
            // What this node does not know would be missing from the file, and be reset by it.
            if let Some(cause) = page.items.iter().find_map(Endpoint::waits_for_newer_node) {
                return Err(Error::UnknownSettings(format!("of an endpoint, {cause}")).into());
            }
            List::of(page, |it| ExportedOut::new(&it, &it.settings.uid, it.settings.url.shown()))
        }
    })
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ApplyIn {
    pub kind: Kind,
    /// The one to change. Without it, one is created. An event type is found by its name.
    pub id: Option<String>,
    /// For an application's or a source's endpoint, that one's id. A dry run for a new one needs none.
    pub owner_id: Option<AppId>,
    /// As in a file, without `id` and `endpoints`. An error names a field in here.
    #[schema(value_type = Object)]
    pub settings: Settings,
    /// Checks and compares, and changes nothing.
    #[serde(default)]
    pub dry_run: bool,
}

impl ApplyIn {
    fn id<I: Id>(&self) -> Result<Option<I>, Invalid> {
        self.id.as_deref().map(str::parse).transpose().map_err(|rule| Invalid::new("id", rule))
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ApplyOut {
    /// Absent in a dry run for a new one.
    pub id: Option<String>,
    pub created: bool,
    /// If there are none, nothing is saved.
    pub changes: Vec<Change>,
}

/// Make one event type, application, source or endpoint match its entry in a file, in one commit.
#[utoipa::path(post, path = "/apply", tag = "Settings as files", request_body = ApplyIn,
    responses((status = OK, body = ApplyOut)))]
async fn apply_settings(
    api: Authorized<to::Administer>,
    idempotency: Idempotency,
    Input(request): Input<ApplyIn>,
) -> Result<ApiResponse> {
    match request.kind {
        Kind::EventType => apply::<EventType>(&api, idempotency, request).await,
        Kind::Application => apply::<Application>(&api, idempotency, request).await,
        Kind::Source => apply::<Source>(&api, idempotency, request).await,
        Kind::ApplicationEndpoint | Kind::SourceEndpoint | Kind::NoticeEndpoint => {
            apply::<Endpoint>(&api, idempotency, request).await
        }
    }
}

async fn apply<T: Declarable>(
    api: &RequestState,
    idempotency: Idempotency,
    request: ApplyIn,
) -> Result<ApiResponse> {
    let request = Arc::new(request);
    let asked = request.clone();
    let present = api.store.read(|tx| async move { T::find(&tx, &asked).await }).await?;
    let wanted = T::declare(api, &request, present.as_ref())?;
    let mut answer = ApplyOut {
        id: present.as_ref().map(T::id),
        created: present.is_none(),
        changes: wanted.form().changes_from(present.as_ref().map(T::form)),
    };
    if !answer.changes.is_empty() {
        wanted.check(api, present.as_ref()).await?;
    }
    if request.dry_run || answer.changes.is_empty() {
        if !answer.changes.is_empty()
            && let Some(clash) = api.store.read(|tx| async move { wanted.clash(&tx).await }).await?
        {
            return Err(clash.into());
        }
        api.store.auditor().with(Draft::waive);
        return Ok(ApiResponse::new(StatusCode::OK, answer));
    }

    let state = api.clone();
    let save = |tx: WriteTx| async move {
        answer.id = Some(T::save(&state, &tx, &request).await?.id());
        Ok(ApiResponse::new(StatusCode::OK, answer))
    };
    let answer = idempotency.write(&api.store, save).await?;
    wanted.take_effect(api).await?;
    Ok(answer)
}

/// A former id stays unless a declaration names the field. Programs depend on it, and a file that was
/// written by hand is unlikely to have it.
fn keeps_former_id(declaration: &Settings) -> bool {
    !declaration.contains_key("formerId")
}
