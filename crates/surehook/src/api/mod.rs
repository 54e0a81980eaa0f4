//! The HTTP API, wire-compatible with Svix's.

pub mod admin;
pub mod applications;
pub mod auth;
pub mod endpoints;
pub mod event_types;
pub mod http;
pub mod messages;
mod openapi;
mod routes;
pub mod sources;
mod state;
pub mod tasks;

use std::sync::Arc;

use axum::Router;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::from_fn_with_state;
use axum::routing::get;
use bytes::Bytes;
use surehook_core::access::portal_limits::PortalLimits;
use surehook_core::access::token::Token;
use surehook_core::access::visibility::Flagged;
use surehook_store::{Store, TokenHash};
use surehook_types::message::JSON;
use utoipa_axum::router::OpenApiRouter;

use self::admin::scrape;
pub use self::auth::authenticate::generate_token;
use self::auth::authenticate::{Caller, require_token};
use self::http::body::BodyBudget;
use self::http::error::ApiError;
use self::http::unread::UnreadAnswers;
use self::messages::publish;
use self::sources::ingest;
use self::state::State;
use crate::bridge::Connections;
use crate::cache::{Cached, Credentials};
use crate::destinations::Destinations;
use crate::intake::Intake;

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
    destinations: Arc<Destinations>,
    connections: Arc<Connections>,
    root: Caller,
    max_publish_bytes: usize,
    public_url: String,
    portal_limits: PortalLimits,
    sends_email: bool,
    bodies: BodyBudget,
    unread_answers: UnreadAnswers,
    intake: Arc<Intake>,
    max_inbound_bytes: usize,
    /// Apart from `bodies`, so that providers and publishers cannot crowd each other out.
    inbound_bodies: BodyBudget,
    tokens: Credentials<TokenHash, Arc<Token>>,
    flagged_types: Cached<(), Arc<[Flagged]>>,
}

impl Api {
    pub fn new(
        store: Store,
        destinations: Arc<Destinations>,
        connections: Arc<Connections>,
        intake: Arc<Intake>,
        settings: Settings,
    ) -> Self {
        Self {
            store,
            destinations,
            connections,
            root: Caller::root(&settings.admin_token),
            max_publish_bytes: settings.max_publish_bytes,
            public_url: settings.public_url,
            portal_limits: settings.portal_limits,
            sends_email: settings.sends_email,
            bodies: BodyBudget::new(settings.max_publish_bytes),
            unread_answers: UnreadAnswers::default(),
            intake,
            max_inbound_bytes: settings.max_inbound_bytes,
            inbound_bodies: BodyBudget::new(settings.max_inbound_bytes),
            tokens: Credentials::default(),
            flagged_types: Cached::default(),
        }
    }

    /// Makes a change to an event type take effect at once on this node.
    fn forget_event_types(&self) {
        self.intake.event_types.forget();
        self.flagged_types.clear();
    }

    pub fn router(self: Arc<Self>) -> Router {
        let api = self;
        let guarded = publish::routes()
            .nest("/api/v1", routes::guarded())
            .nest("/ingest/api/v1", routes::ingest())
            .route_layer(from_fn_with_state(api.clone(), require_token));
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
