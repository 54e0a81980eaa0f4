//! `/endpoint`: the endpoints of an application, of a source, or of the operator's notices.

pub mod credentials;
pub mod health;
pub mod recovery;

use std::collections::{BTreeMap, HashMap};

use axum::Json;
use http::StatusCode;
use serde::{Deserialize, Serialize};
use surehook_core::access::token::Capability;
use surehook_core::access::visibility::Viewer;
use surehook_core::dispatch::lane::Health;
use surehook_core::model::endpoint::{Endpoint, EndpointSettings};
use surehook_store::{ReadTx, Ref, WriteTx};
use surehook_types::Invalid;
use surehook_types::id::{AppId, EndpointId, Id};
use surehook_types::signing::{Scheme, Secret};
use surehook_types::time::Timestamp;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::api::auth::access::check_target;
use crate::api::auth::authenticate::Caller;
use crate::api::endpoints::credentials::{choose_secret, set_headers};
use crate::api::http::answer::{Answer, Once};
use crate::api::http::body::Input;
use crate::api::http::document::Document;
use crate::api::http::path::{At, uid_to_create};
use crate::api::http::query::{Flag, List, Order, PageQuery, Query};
use crate::api::{Api, ApiError, Result, Routes, State};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_endpoints, create_endpoint)).routes(routes!(
        get_endpoint,
        put_endpoint,
        patch_endpoint,
        delete_endpoint
    ))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EndpointIn {
    #[serde(flatten)]
    pub settings: EndpointSettings,
    /// `whsec_…` or `whsk_…`. One is made if it is absent.
    #[schema(value_type = Option<String>)]
    pub secret: Option<Secret>,
    /// The kind of secret to make.
    pub signature_scheme: Option<Scheme>,
    pub headers: Option<BTreeMap<String, String>>,
}

impl EndpointIn {
    /// By hand, since `flatten` would hide where an error is, and which fields are unknown.
    fn read(mut body: Document) -> Result<Self, Invalid> {
        Ok(Self {
            secret: body.take("secret")?,
            signature_scheme: body.take("signatureScheme")?,
            headers: body.take("headers")?,
            settings: body.ordering_links(None).create()?,
        })
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EndpointOut {
    pub id: EndpointId,
    #[serde(flatten)]
    pub settings: EndpointSettings,
    /// Sensitive headers that were given for another origin than the URL's. They are not sent until
    /// they are given again.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub withheld_headers: Vec<String>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl EndpointOut {
    pub fn new(endpoint: Endpoint, viewer: &Viewer) -> Self {
        let Endpoint { id, settings, credentials, updated_at, .. } = endpoint;
        Self {
            id,
            settings: viewer.endpoint(settings),
            withheld_headers: credentials.withheld_headers().map(String::from).collect(),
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
    /// Refuses at once what the guard is sure to refuse later. Names are checked at each attempt.
    fn check_url(&self, app: AppId, settings: &EndpointSettings) -> Result<(), Invalid> {
        self.destinations.check(app, &settings.url).map_err(|refusal| Invalid::new("url", refusal))
    }

    /// Holds the settings that a portal token's `body` has led to within the operator's limits.
    fn limit_settings(
        &self,
        viewer: &Viewer,
        body: &Document,
        settings: &mut EndpointSettings,
        present: Option<&EndpointSettings>,
    ) -> Result<(), Invalid> {
        if viewer.is_operator() {
            return Ok(());
        }
        self.portal_limits.bind(settings, present, |field| body.gives(field))
    }

    async fn create_endpoint(&self, tx: &WriteTx, app: AppId, body: Document) -> Result<Answer> {
        let EndpointIn { mut settings, secret, signature_scheme, headers } =
            EndpointIn::read(body.clone())?;
        self.limit_settings(tx.viewer(), &body, &mut settings, None)?;
        check_target(&self.destinations, tx.viewer(), &settings.url)?;
        tx.viewer().subscribe(&mut settings.event_types, None)?;
        self.check_url(app, &settings)?;
        let secret = choose_secret(secret, signature_scheme, Scheme::Hmac)?;
        let mut endpoint = Endpoint::new(tx.new_id(), app, settings, secret)?;
        set_headers(&mut endpoint, &headers.unwrap_or_default())?;
        tx.endpoints().create(&mut endpoint).await?;
        self.limit_endpoints(tx, app).await?;
        Ok(Answer::new(StatusCode::CREATED, EndpointOut::new(endpoint, tx.viewer())))
    }

    async fn edit_endpoint(
        &self,
        tx: &WriteTx,
        caller: &Caller,
        endpoint: &Endpoint,
        query: ReplayQuery,
        body: Document,
        merge: impl FnOnce(Document, &EndpointSettings) -> Result<EndpointSettings, Invalid>,
    ) -> Result<Answer> {
        let (viewer, replay) = (tx.viewer(), query.wanted());
        if replay == Some(true) && !endpoint.gone && !caller.scope().can(Capability::CreateAttempts)
        {
            return Err(ApiError::forbidden("replay_missed needs the capability CreateAttempts"));
        }
        let edit = |endpoint: &mut Endpoint| {
            let present = &endpoint.settings;
            // Whoever may change an endpoint sees all of it but hidden event types.
            let seen = viewer.endpoint(present.clone());
            let mut settings = merge(body.clone().ordering_links(Some(&seen)), &seen)?;
            self.limit_settings(viewer, &body, &mut settings, Some(present))?;
            viewer.subscribe(&mut settings.event_types, present.event_types.as_deref())?;
            endpoint.configure(settings, tx.now())
        };
        let edited =
            tx.endpoints().update_replaying(endpoint.app_id, endpoint.id, replay, edit).await?;
        self.limit_catch_up(tx, endpoint, &edited, replay).await?;
        let (url, before) = (&edited.settings.url, &endpoint.settings.url);
        check_target(&self.destinations, viewer, url)?;
        if url != before && (url.origin().is_none() || url.origin() != before.origin()) {
            self.check_url(edited.app_id, &edited.settings)?;
        }
        Ok(Answer::new(StatusCode::OK, EndpointOut::new(edited, viewer)))
    }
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
    api: State,
    at: At,
    Query(page): Query<PageQuery>,
    Query(HealthQuery { with_health }): Query<HealthQuery>,
) -> Result<Json<List<ListedEndpointOut>>> {
    let request = page.request(Order::Descending)?;
    let read = move |tx: ReadTx| async move {
        let mut page = tx.endpoints().list(at.app(&tx).await?, request).await?;
        let mut healths = HashMap::new();
        if with_health.is_some_and(|Flag(wanted)| wanted) {
            for endpoint in &page.items {
                healths.extend(Some(endpoint.id).zip(tx.lanes().find_health(endpoint).await?));
            }
            page.items.retain(|endpoint| healths.contains_key(&endpoint.id));
        }
        Ok(Json(List::of(page, |endpoint| ListedEndpointOut {
            health: healths.remove(&endpoint.id),
            endpoint: EndpointOut::new(endpoint, tx.viewer()),
        })))
    };
    api.store.read(read).await
}

/// Create an endpoint. It gets every message published after this answer.
#[utoipa::path(post, path = "/endpoint", tag = "Endpoints", request_body = EndpointIn,
    responses((status = CREATED, body = EndpointOut)))]
async fn create_endpoint(
    api: State,
    at: At,
    once: Once,
    Input(body): Input<Document>,
) -> Result<Answer> {
    let store = api.store.clone();
    once.write(&store, |tx| async move { api.create_endpoint(&tx, at.app(&tx).await?, body).await })
        .await
}

/// Get an endpoint.
#[utoipa::path(get, path = "/endpoint/{endpoint_id}", tag = "Endpoints",
    responses((status = OK, body = EndpointOut)))]
async fn get_endpoint(api: State, at: At) -> Result<Json<EndpointOut>> {
    let endpoint = api.store.read(|tx| async move { at.endpoint(&tx).await }).await?;
    Ok(Json(EndpointOut::new(endpoint, &api.viewer)))
}

/// Replace an endpoint's settings, or create one with the uid in the path.
///
/// Surehook's own fields keep their values if they are left out.
#[utoipa::path(put, path = "/endpoint/{endpoint_id}", tag = "Endpoints", params(ReplayQuery),
    request_body = EndpointSettings,
    responses((status = OK, body = EndpointOut), (status = CREATED, body = EndpointOut)))]
async fn put_endpoint(
    api: State,
    caller: Caller,
    at: At,
    Query(query): Query<ReplayQuery>,
    Input(body): Input<Document>,
) -> Result<Answer> {
    let (store, name) = (api.store.clone(), at.new_name::<Ref<EndpointId>>("endpoint_id")?);
    let put = move |tx: WriteTx| async move {
        let (app, body) = (at.app(&tx).await?, body.keeping_name(&name));
        match tx.endpoints().find(app, &name).await? {
            Some(endpoint) => {
                // Svix's ingest endpoints have no filters.
                let own: &[_] = if app.is_source() { &["channels", "eventTypes"] } else { &[] };
                let replace = |body: Document, present: &_| body.replace_keeping(present, own);
                api.edit_endpoint(&tx, &caller, &endpoint, query, body, replace).await
            }
            None => {
                let uid = uid_to_create(name, "endpoint")?;
                api.create_endpoint(&tx, app, body.named_by_path("uid", &uid)?).await
            }
        }
    };
    store.write(put).await
}

/// Change some of an endpoint's settings.
#[utoipa::path(patch, path = "/endpoint/{endpoint_id}", tag = "Endpoints", params(ReplayQuery),
    request_body = EndpointSettings,
    responses((status = OK, body = EndpointOut)))]
async fn patch_endpoint(
    api: State,
    caller: Caller,
    at: At,
    Query(query): Query<ReplayQuery>,
    Input(body): Input<Document>,
) -> Result<Answer> {
    let store = api.store.clone();
    let patch = move |tx: WriteTx| async move {
        let endpoint = at.endpoint(&tx).await?;
        api.edit_endpoint(&tx, &caller, &endpoint, query, body, Document::patch).await
    };
    store.write(patch).await
}

/// Delete an endpoint, and cancel its pending deliveries.
#[utoipa::path(delete, path = "/endpoint/{endpoint_id}", tag = "Endpoints", responses((status = NO_CONTENT)))]
async fn delete_endpoint(api: State, at: At) -> Result<Answer> {
    let delete = |tx: WriteTx| async move {
        let endpoint = at.endpoint(&tx).await?;
        tx.endpoints().delete(endpoint.app_id, endpoint.id).await?;
        Ok(Answer::DONE)
    };
    api.store.write(delete).await
}
