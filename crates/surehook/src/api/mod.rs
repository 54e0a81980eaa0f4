//! The HTTP API, wire-compatible with Svix's.

mod access;
mod answer;
mod auth;
mod body;
mod budget;
mod cached;
mod document;
mod error;
mod ingest;
mod ledger;
mod message_in;
mod openapi;
mod path;
mod portal_limits;
mod query;
mod routes;
mod schemas;
mod scrape;
mod sender;
mod state;
mod unread;

use std::sync::Arc;

use auth::Caller;
pub use auth::generate_token;
use axum::Router;
use axum::middleware::from_fn_with_state;
use axum::routing::get;
use body::BodyBudget;
use bytes::Bytes;
use cached::{Cached, Credentials};
use error::ApiError;
use http::StatusCode;
use http::header::CONTENT_TYPE;
use ingest::Ingest;
use schemas::Rules;
use state::State;
use surehook_core::access::portal_limits::PortalLimits;
use surehook_core::access::token::Token;
use surehook_core::access::visibility::Flagged;
use surehook_store::{Store, TokenHash};
use surehook_types::message::JSON;
use surehook_types::name::EventTypeName;
use unread::UnreadAnswers;
use utoipa_axum::router::OpenApiRouter;

use crate::bridge::Connections;
use crate::dispatch::Policies;
use crate::schema_check::Checkers;

type Result<T, E = ApiError> = std::result::Result<T, E>;
type Routes = OpenApiRouter<Arc<Api>>;

/// What the operator has chosen.
pub struct Settings {
    pub admin_token: String,
    pub max_publish_bytes: usize,
    pub max_inbound_bytes: usize,
    pub public_url: String,
    pub portal_limits: PortalLimits,
    /// Whether this node has a mail server.
    pub sends_email: bool,
}

pub struct Api {
    store: Store,
    policies: Arc<Policies>,
    connections: Arc<Connections>,
    root: Caller,
    max_publish_bytes: usize,
    public_url: String,
    portal_limits: PortalLimits,
    sends_email: bool,
    bodies: BodyBudget,
    unread_answers: UnreadAnswers,
    checkers: Checkers,
    ingest: Ingest,
    tokens: Credentials<TokenHash, Arc<Token>>,
    event_types: Cached<EventTypeName, Arc<Rules>>,
    flagged_types: Cached<(), Arc<[Flagged]>>,
}

impl Api {
    pub fn new(
        store: Store,
        policies: Arc<Policies>,
        connections: Arc<Connections>,
        settings: Settings,
    ) -> Self {
        Self {
            store,
            policies,
            connections,
            root: Caller::root(&settings.admin_token),
            max_publish_bytes: settings.max_publish_bytes,
            public_url: settings.public_url,
            portal_limits: settings.portal_limits,
            sends_email: settings.sends_email,
            bodies: BodyBudget::new(settings.max_publish_bytes),
            unread_answers: UnreadAnswers::default(),
            checkers: Checkers::default(),
            ingest: Ingest::new(settings.max_inbound_bytes),
            tokens: Credentials::default(),
            event_types: Cached::default(),
            flagged_types: Cached::default(),
        }
    }

    /// Makes a change to an event type take effect at once on this node.
    fn forget_event_types(&self) {
        self.event_types.clear();
        self.flagged_types.clear();
    }

    pub fn router(self: Arc<Self>) -> Router {
        let api = self;
        let guarded = routes::publishing()
            .nest("/api/v1", routes::guarded())
            .nest("/ingest/api/v1", routes::ingest())
            .route_layer(from_fn_with_state(api.clone(), auth::require_token));
        let (router, paths) =
            Routes::new().nest("/api/v1", routes::open()).merge(guarded).split_for_parts();
        let document = Bytes::from(openapi::complete(paths, &api.public_url).to_string());
        router
            .route("/metrics", scrape::route(&api))
            .route("/api/v1/openapi.json", get(async || ([(CONTENT_TYPE, JSON)], document)))
            .merge(ingest::routes())
            .fallback(async || {
                ApiError::new(
                    StatusCode::NOT_FOUND,
                    "not_found",
                    "no such route; see /api/v1/openapi.json",
                )
            })
            .method_not_allowed_fallback(async || ApiError::wrong_method())
            .with_state(api)
    }
}
