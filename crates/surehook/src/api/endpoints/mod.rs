//! `/endpoint`: the endpoints of an application, of a source, or of the operator's notices.

pub mod authentication;
pub mod credentials;
pub mod extra_signature;
pub mod health;
pub mod preview;
pub mod recovery;
pub mod settings;
pub mod transformation;

use std::collections::HashMap;

use axum::Json;
use http::StatusCode;
use serde::{Deserialize, Serialize};
use surehook_core::access::visibility::Viewer;
use surehook_core::dispatch::lane::Health;
use surehook_core::model::endpoint::{
    AuthenticationPart, Destination, Endpoint, EndpointSettings, ExtraScheme, WildcardFlags,
};
use surehook_store::{ReadTx, Ref, WriteTx};
use surehook_types::Invalid;
use surehook_types::id::{AppId, EndpointId, Id};
use surehook_types::signing::Scheme;
use surehook_types::time::Timestamp;
use utoipa::{IntoParams, ToSchema};

use crate::api::access::{Authorized, OwnerPath, Permission, RequestState, Routes, routes, to};
use crate::api::endpoints::credentials::{choose_secret, set_headers};
use crate::api::endpoints::settings::{CredentialsIn, EndpointChange, EndpointIn, EndpointPatch};
use crate::api::http::query::{Flag, List, Order, PageQuery, Query};
use crate::api::http::{
    ApiError, ApiResponse, Idempotency, IfUnchanged, Result, SettingsInput, uid_to_create,
};
use crate::api::state::Api;
use crate::api::svix::OlderEndpointFields;

pub fn routes() -> Routes {
    routes![
        list_endpoints,
        create_endpoint,
        get_endpoint,
        put_endpoint,
        patch_endpoint,
        delete_endpoint
    ]
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EndpointOut {
    pub id: EndpointId,
    #[serde(flatten)]
    pub settings: EndpointSettings,
    /// The wildcards that a portal token added, each with that token's feature flags. They match no
    /// type that was hidden from it. Only an admin sees this.
    #[serde(skip_serializing_if = "WildcardFlags::is_empty")]
    #[schema(value_type = HashMap<String, Vec<String>>, required = false)]
    pub wildcard_flags: WildcardFlags,
    /// Sensitive headers that were given for another origin than the URL's. They are not sent until
    /// they are given again.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub withheld_headers: Vec<String>,
    /// The scheme of a second signature. Its secret is never read back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra_signature: Option<ExtraScheme>,
    /// Which of the routes `oauth`, `mtls` and `ca` have something set.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub authentication: Vec<AuthenticationPart>,
    /// Those of them that were given for another origin than the URL's. They are not used until they
    /// are given again.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub withheld_authentication: Vec<AuthenticationPart>,
    /// Present while its transformation is enabled and has code. That route changes it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    pub runs_script: bool,
    /// When each secret that has been rotated out stops signing, the newest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub previous_secrets_expire_at: Vec<Timestamp>,
    /// Settings that only a node of a newer version knows. The node that answers neither sends
    /// to the endpoint nor changes it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub unknown_settings: Vec<String>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    #[serde(flatten)]
    older: OlderEndpointFields,
}

impl EndpointOut {
    pub fn new(endpoint: Endpoint, viewer: &Viewer, now: Timestamp) -> Self {
        let withheld_authentication = endpoint.withheld_authentication();
        let runs_script = endpoint.script().is_some();
        let Endpoint { id, settings, credentials, unknown_settings, updated_at, .. } = endpoint;
        let mut settings = viewer.endpoint(settings);
        Self {
            id,
            older: (&settings).into(),
            wildcard_flags: std::mem::take(&mut settings.wildcard_flags),
            settings,
            withheld_headers: credentials.withheld_headers().map(String::from).collect(),
            extra_signature: credentials.extra_signature.as_ref().map(|extra| extra.scheme.clone()),
            authentication: credentials.authentication.parts(),
            withheld_authentication,
            runs_script,
            previous_secrets_expire_at: credentials.grace_ends(now),
            unknown_settings,
            created_at: id.time(),
            updated_at,
        }
    }
}

#[derive(Clone, Copy, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ReplayQuery {
    /// If this enables the endpoint, whether it is sent what it missed. By default it is if a 410
    /// disabled it.
    #[param(inline)]
    replay_missed: Option<Flag>,
}

impl ReplayQuery {
    pub fn wanted(self) -> Option<bool> {
        self.replay_missed.map(|Flag(wanted)| wanted)
    }
}

impl Api {
    /// Refuses a URL that no attempt could reach. A host's name is resolved and checked only at
    /// each attempt.
    pub(super) fn check_url(&self, app: AppId, settings: &EndpointSettings) -> Result<(), Invalid> {
        self.destinations.check(app, &settings.url).map_err(|refusal| Invalid::new("url", refusal))
    }
}

/// A link leads to one of the operator's own connections, so a customer may not use one.
fn check_target(api: &RequestState, url: &Destination) -> Result<()> {
    match url.link() {
        Some(link) if !api.viewer.is_operator() && api.destinations.supports(url) => {
            let detail =
                format!("an endpoint with a {}:// URL needs an admin token", link.scheme());
            Err(ApiError::forbidden(detail))
        }
        _ => Ok(()),
    }
}

async fn create(
    api: &RequestState,
    tx: &WriteTx,
    owner: AppId,
    mut body: EndpointIn,
) -> Result<ApiResponse> {
    let extra = std::mem::take(&mut body.settings.extra_signature);
    let mut settings = body.settings.create(api.limits())?;
    if let Some(limits) = api.limits() {
        limits.check(&settings, None)?;
    }
    check_target(api, &settings.url)?;
    settings.wildcard_flags = api.viewer.subscribe(&mut settings.event_types, None)?;
    api.check_url(owner, &settings)?;

    let CredentialsIn { secret, signature_scheme, headers } = body.credentials;
    let secret = choose_secret(secret, signature_scheme, Scheme::Hmac)?;
    let mut endpoint = Endpoint::new(tx.new_id(), owner, settings, secret)?;
    set_headers(&mut endpoint, &headers.unwrap_or_default())?;
    extra_signature::apply(extra, &mut endpoint)?;
    tx.endpoints().create(&mut endpoint).await?;
    api.limit_endpoints(tx, owner).await?;
    tx.routes().expect_filter_of(&endpoint).await?;
    Ok(ApiResponse::new(StatusCode::CREATED, EndpointOut::new(endpoint, &api.viewer, tx.now())))
}

async fn change(
    api: &RequestState,
    tx: &WriteTx,
    before: &Endpoint,
    query: ReplayQuery,
    mut patch: EndpointPatch,
) -> Result<ApiResponse> {
    let replay = query.wanted();
    if replay == Some(true) && !before.gone && !api.principal.has(Permission::Resend) {
        return Err(ApiError::forbidden("replay_missed needs the capability CreateAttempts"));
    }
    let extra = std::mem::take(&mut patch.extra_signature);
    let edit = |endpoint: &mut Endpoint| {
        let present = &endpoint.settings;
        // The patch applies to what the caller sees. `subscribe` puts hidden event types back.
        let mut settings = patch.apply(api.viewer.endpoint(present.clone()), api.limits())?;
        if let Some(limits) = api.limits() {
            limits.check(&settings, Some(present))?;
        }
        settings.wildcard_flags =
            api.viewer.subscribe(&mut settings.event_types, Some(&present.subscription()))?;
        let unchanged = endpoint.clone();
        endpoint.configure(settings, tx.now())?;
        extra_signature::apply(extra, endpoint)?;
        if !endpoint.has_url_of(&unchanged) {
            endpoint.ask_for_retry(api.least_retry_interval(), tx.now());
        }
        Ok(())
    };
    let after = tx.endpoints().update_replaying(before.app_id, before.id, replay, edit).await?;
    api.limit_catch_up(tx, before, &after, replay).await?;

    let url = &after.settings.url;
    check_target(api, url)?;
    let keeps_origin = url.origin().is_some() && url.origin() == before.settings.url.origin();
    if *url != before.settings.url && !keeps_origin {
        api.check_url(after.app_id, &after.settings)?;
    }
    tx.routes().expect_filter_of(&after).await?;
    Ok(ApiResponse::new(StatusCode::OK, EndpointOut::new(after, &api.viewer, tx.now())))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct HealthQuery {
    /// Whether each endpoint comes with its health.
    #[param(inline)]
    with_health: Option<Flag>,
}

#[derive(Serialize, ToSchema)]
pub struct ListedEndpointOut {
    #[serde(flatten)]
    pub endpoint: EndpointOut,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub health: Option<Health>,
}

/// List endpoints.
#[utoipa::path(get, path = "/endpoint", tag = "Endpoints", params(PageQuery, HealthQuery),
    responses((status = OK, body = List<ListedEndpointOut>)))]
async fn list_endpoints(
    api: Authorized<to::View>,
    path: OwnerPath,
    Query(page): Query<PageQuery>,
    Query(HealthQuery { with_health }): Query<HealthQuery>,
) -> Result<Json<List<ListedEndpointOut>>> {
    let request = page.request(Order::Descending)?;
    let read = move |tx: ReadTx| async move {
        let mut page = tx.endpoints().list(path.owner(&tx).await?, request).await?;
        let mut healths = HashMap::new();
        if with_health.is_some_and(|Flag(wanted)| wanted) {
            for endpoint in &page.items {
                healths.extend(Some(endpoint.id).zip(tx.lanes().find_health(endpoint).await?));
            }
            page.items.retain(|endpoint| healths.contains_key(&endpoint.id));
        }
        Ok(Json(List::of(page, |endpoint| ListedEndpointOut {
            health: healths.remove(&endpoint.id),
            endpoint: EndpointOut::new(endpoint, tx.viewer(), tx.now()),
        })))
    };
    api.store.read(read).await
}

/// Create an endpoint. It gets every message published after this answer.
#[utoipa::path(post, path = "/endpoint", tag = "Endpoints", request_body = EndpointIn,
    responses((status = CREATED, body = EndpointOut)))]
async fn create_endpoint(
    api: Authorized<to::ManageEndpoints>,
    path: OwnerPath,
    idempotency: Idempotency,
    SettingsInput(body): SettingsInput<EndpointIn>,
) -> Result<ApiResponse> {
    let store = api.store.clone();
    idempotency
        .write(&store, |tx| async move { create(&api, &tx, path.owner(&tx).await?, body).await })
        .await
}

/// Get an endpoint.
#[utoipa::path(get, path = "/endpoint/{endpoint_id}", tag = "Endpoints",
    responses((status = OK, body = EndpointOut)))]
async fn get_endpoint(api: Authorized<to::View>, path: OwnerPath) -> Result<Json<EndpointOut>> {
    let endpoint = path.read_endpoint(&api.store).await?;
    Ok(Json(EndpointOut::new(endpoint, &api.viewer, api.store.clock().now())))
}

/// Replace an endpoint's settings, or create one with the uid in the path.
///
/// Surehook's own fields keep their values if they are left out.
#[utoipa::path(put, path = "/endpoint/{endpoint_id}", tag = "Endpoints", params(ReplayQuery),
    request_body = EndpointChange,
    responses((status = OK, body = EndpointOut), (status = CREATED, body = EndpointOut)))]
async fn put_endpoint(
    api: Authorized<to::ManageEndpoints>,
    path: OwnerPath,
    Query(query): Query<ReplayQuery>,
    SettingsInput(mut body): SettingsInput<EndpointIn>,
) -> Result<ApiResponse> {
    let name: Ref<EndpointId> = path.new_name("endpoint_id")?;
    body.settings.uid.keep_from_path(&name);
    let store = api.store.clone();
    let put = move |tx: WriteTx| async move {
        let owner = path.owner(&tx).await?;
        match tx.endpoints().find_named(owner, &name).await? {
            Some(endpoint) => {
                change(&api, &tx, &endpoint, query, body.into_replacement(path.kind())?).await
            }
            None => {
                body.settings.uid.set_by_path("uid", uid_to_create(name, "endpoint")?)?;
                create(&api, &tx, owner, body).await
            }
        }
    };
    store.write(put).await
}

/// Change some of an endpoint's settings.
#[utoipa::path(patch, path = "/endpoint/{endpoint_id}", tag = "Endpoints", params(ReplayQuery),
    request_body = EndpointChange,
    responses((status = OK, body = EndpointOut)))]
async fn patch_endpoint(
    api: Authorized<to::ManageEndpoints>,
    path: OwnerPath,
    Query(query): Query<ReplayQuery>,
    SettingsInput(body): SettingsInput<EndpointPatch>,
) -> Result<ApiResponse> {
    let store = api.store.clone();
    let patch = move |tx: WriteTx| async move {
        let endpoint = path.endpoint(&tx).await?;
        change(&api, &tx, &endpoint, query, body).await
    };
    store.write(patch).await
}

/// Delete an endpoint, and cancel its pending deliveries.
#[utoipa::path(delete, path = "/endpoint/{endpoint_id}", tag = "Endpoints", params(IfUnchanged),
    responses((status = NO_CONTENT)))]
async fn delete_endpoint(
    api: Authorized<to::ManageEndpoints>,
    path: OwnerPath,
    Query(unchanged): Query<IfUnchanged>,
) -> Result<ApiResponse> {
    let delete = move |tx: WriteTx| async move {
        let (owner, id) = path.endpoint_id(&tx).await?;
        unchanged.check("endpoint", tx.endpoints().delete(owner, id).await?)?;
        Ok(ApiResponse::DONE)
    };
    api.store.write(delete).await
}
