//! The extractors by which a handler says who may call it.

use std::convert::Infallible;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

use axum::RequestPartsExt;
use axum::extract::FromRequestParts;
use http::request::Parts;
use surehook_core::access::token::Portal;
use surehook_core::access::visibility::Viewer;
use surehook_core::audit::Draft;
use surehook_store::{Auditor, ReadTx, Ref, Store};
use surehook_types::id::{AppId, OwnerKind};

use super::authenticate::{CONSOLE_HEADER, no_token};
use super::owner::{CheckedOwner, name_in_path};
use super::principal::{Applications, Permission, Principal};
use crate::api::http::{ApiError, PathParams, Requester, Result};
use crate::api::state::Api;
use crate::tenant::Tenant;

/// What a handler's first argument must be.
pub trait Guard {
    /// Absent if the route needs no token.
    const PERMISSION: Option<Permission>;
}

/// A [`Permission`] as a type, so that it can stand in a signature.
pub trait Action {
    const PERMISSION: Permission;
}

macro_rules! actions {
    ($($name:ident),*) => {$(
        pub enum $name {}

        impl super::Action for $name {
            const PERMISSION: super::Permission = super::Permission::$name;
        }
    )*
        pub const ALL: &[super::Permission] = &[$(super::Permission::$name),*];
    };
}

/// One type for each [`Permission`], as in `Authorized<to::Publish>`.
pub mod to {
    actions! {
        Identify, ReadMetrics, Publish, View, Browse, ViewServer, ViewSecrets, RotateSecrets,
        Resend, SendExamples, Intervene, RepairMailboxes, ManageEndpoints, Poll,
        ManageTransformations, Preview, Administer
    }
}

/// The server, for a route that anyone may call. Its store takes the turns that are kept for intake.
pub struct Public(Arc<Api>);

/// The server, for a caller who has the permission `A`, and who can reach the path's owner.
pub struct Authorized<A>(RequestState, PhantomData<fn() -> A>);

/// The server, as one caller may see it.
#[derive(Clone)]
pub struct RequestState {
    api: Arc<Api>,
    pub principal: Principal,
    pub viewer: Viewer,
    /// It finds only what `viewer` may see, and takes the turns of the request's application. What it
    /// writes is recorded in the audit log.
    pub store: Store,
}

impl Guard for Public {
    const PERMISSION: Option<Permission> = None;
}

impl<A: Action> Guard for Authorized<A> {
    const PERMISSION: Option<Permission> = Some(A::PERMISSION);
}

impl FromRequestParts<Arc<Api>> for Public {
    type Rejection = Infallible;

    async fn from_request_parts(_: &mut Parts, api: &Arc<Api>) -> Result<Self, Infallible> {
        Ok(Self(api.clone()))
    }
}

impl<A: Action> FromRequestParts<Arc<Api>> for Authorized<A> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, api: &Arc<Api>) -> Result<Self> {
        Ok(Self(authorize(api, parts, A::PERMISSION).await?, PhantomData))
    }
}

async fn authorize(
    api: &Arc<Api>,
    parts: &mut Parts,
    permission: Permission,
) -> Result<RequestState> {
    let principal: Principal = parts.extensions.remove().ok_or_else(no_token)?;
    let owner_kind = parts.extensions.get::<OwnerKind>().copied();
    let params = parts.extract::<PathParams>().await.ok();
    let owner_name = owner_kind.zip(params.as_ref());
    let owner_name = owner_name.map_or("", |(kind, params)| name_in_path(kind, params));

    // A request that is refused counts too, so it is admitted first.
    let permitted = principal.check(permission, owner_kind);
    let tenant = match (principal.token.scope.customer(), owner_kind) {
        (Some(app), _) => Tenant::portal(app),
        (None, Some(OwnerKind::Application)) if permitted.is_ok() => {
            Tenant::application(owner_name)
        }
        (None, _) => Tenant::OPERATOR,
    };
    let is_from_a_page = parts.headers.contains_key(CONSOLE_HEADER);
    let sender =
        if is_from_a_page { principal.hash_across_sign_ins() } else { principal.token_hash };
    Requester::admit(parts, tenant, Some(sender))?;
    permitted.map_err(|holders| ApiError::forbidden(format!("this needs {holders}")))?;

    // Requests that have no application share the turns of the empty name.
    let store = match principal.token.scope.customer() {
        Some(app) => api.store.for_application(&app.to_string()),
        None => api.store.for_application(owner_name),
    };
    if let Some(kind) = owner_kind {
        let id = match principal.applications() {
            Applications::All => None,
            Applications::Only(own) => {
                Some(own_application(api, &store, permission, owner_name, own).await?)
            }
        };
        parts.extensions.insert(CheckedOwner { kind, id });
    }

    let viewer = match principal.token.scope.portal_view() {
        Some(portal) => Box::pin(customer(api, portal)).await?,
        None => principal.token.scope.narrow().cloned().map_or(Viewer::Operator, Viewer::Narrow),
    };
    let auditor: Auditor = parts.extensions.remove().unwrap_or_default();
    auditor.with(|draft| describe(draft, permission, params.as_ref()));
    let store = store.seen_by(viewer.clone()).audited_by(auditor);
    Ok(RequestState { api: api.clone(), principal, viewer, store })
}

fn describe(draft: &mut Draft, permission: Permission, params: Option<&PathParams>) {
    let names = params.into_iter().flat_map(PathParams::iter);
    for (parameter, value) in names.filter(|(name, _)| !matches!(*name, "app_id" | "source_id")) {
        draft.set_name(parameter, value.to_owned());
    }
    if permission == Permission::ViewSecrets {
        draft.require();
    }
}

/// Which of a confined token's `own` applications a path names. The refusal is the same for another's
/// application as for one that does not exist.
async fn own_application(
    api: &Api,
    store: &Store,
    permission: Permission,
    name: &str,
    own: &[AppId],
) -> Result<AppId> {
    let refusal = || ApiError::forbidden("this token is for another application");
    let name: Ref<AppId> = name.parse().map_err(|_| refusal())?;
    let is_own = |id: &AppId| own.contains(id);

    // A publisher is spared a read for each request, but is never refused on the cache's word.
    if permission == Permission::Publish {
        let cached = api.application_ids.get(&name, || find_application(store, &name)).await?;
        if let Some(id) = cached.filter(is_own) {
            return Ok(id);
        }
    }
    Box::pin(find_application(store, &name)).await?.filter(is_own).ok_or_else(refusal)
}

async fn find_application(
    store: &Store,
    name: &Ref<AppId>,
) -> surehook_store::Result<Option<AppId>> {
    let name = name.clone();
    store
        .read(|tx| async move { tx.applications().find_id(OwnerKind::Application, &name).await })
        .await
}

async fn customer(api: &Api, portal: Portal) -> Result<Viewer> {
    let read = |tx: ReadTx| async move { Ok(tx.event_types().flagged().await?.into()) };
    let flagged = api.flagged_types.get(&(), || api.store.read(read)).await?;
    Ok(Viewer::customer(portal, &flagged))
}

impl Deref for Public {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.0
    }
}

impl<A> Deref for Authorized<A> {
    type Target = RequestState;

    fn deref(&self) -> &RequestState {
        &self.0
    }
}

impl Deref for RequestState {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}
