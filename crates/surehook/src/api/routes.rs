//! The tree of URLs.

use std::sync::Arc;

use axum::Router;
use axum::middleware::from_fn_with_state;
use http::StatusCode;
use surehook_types::id::OwnerKind;

use super::access::{Routes, allow_portal_origins};
use super::admin::{
    attention, audit, diagnosis, mailbox_rows, mailbox_selection, mailboxes, master_key, overview,
    scrape, service,
};
use super::auth::{portal, sessions, tokens};
use super::endpoints::{
    self, authentication, credentials, health, preview, recovery, transformation,
};
use super::http::ApiError;
use super::messages::{
    self, attempts, broadcast, deliveries, examples, explain, publish, search, unwanted,
};
use super::polling::{self, consumers, poll};
use super::sources::{self, arrivals, feed, ingest, providers};
use super::state::Api;
use super::{applications, declared, event_types, openapi, tasks};

impl Api {
    pub fn router(self: Arc<Self>) -> Router {
        let with_token = Routes::default()
            .nest("/api/v1", under_api())
            .nest("/ingest/api/v1", under_ingest())
            // Last, because nesting replaces the operations that the document has for a path.
            .merge(publish::routes())
            .authenticated(&self);
        let all = ingest::routes().nest("/api/v1", service::health()).merge(with_token);
        let (router, paths) = all.into_parts();
        let (metrics, metrics_path) = scrape::router(&self);

        let mut router = router
            .merge(metrics)
            .merge(openapi::router(vec![paths, metrics_path], self.public_url.to_string()))
            .fallback(async || {
                let detail = "no such route; see /api/v1/openapi.json";
                ApiError::new(StatusCode::NOT_FOUND, "not_found", detail)
            })
            .method_not_allowed_fallback(async || ApiError::wrong_method());
        if !self.portal_origins.is_empty() {
            router = router.layer(from_fn_with_state(self.clone(), allow_portal_origins));
        }
        router.with_state(self)
    }
}

fn under_api() -> Routes {
    let of_an_application = of_an_owner()
        .merge(polling::routes())
        .merge(consumers::routes())
        .merge(poll::routes())
        .owned_by(OwnerKind::Application);
    applications::routes()
        .nest("/app/{app_id}", of_an_application)
        .nest("/operational-webhook", of_an_owner().owned_by(OwnerKind::System))
        .merge(event_types::routes())
        .merge(event_types::import::routes())
        .merge(declared::routes())
        .merge(broadcast::routes())
        .merge(tasks::routes())
        .merge(tokens::routes())
        .merge(sessions::routes())
        .merge(portal::routes())
        .merge(polling::token::routes())
        .merge(overview::of_everyone())
        .merge(search::of_everyone())
        .merge(attention::routes())
        .merge(audit::routes())
        .merge(diagnosis::routes())
        .merge(mailbox_rows::routes())
        .merge(mailbox_selection::routes())
        .merge(mailboxes::routes())
        .merge(messages::mailboxes::routes())
        .merge(service::routes())
        .merge(master_key::routes())
}

fn under_ingest() -> Routes {
    let of_a_source = of_an_owner()
        .merge(arrivals::routes())
        .merge(feed::routes())
        .merge(attention::dismiss::of_a_source())
        .owned_by(OwnerKind::Source);
    sources::routes().merge(providers::routes()).nest("/source/{source_id}", of_a_source)
}

/// What an application, a source and the operator's notices each have.
fn of_an_owner() -> Routes {
    endpoints::routes()
        .merge(credentials::routes())
        .merge(authentication::routes())
        .merge(health::routes())
        .merge(recovery::routes())
        .merge(transformation::routes())
        .merge(preview::routes())
        .merge(messages::routes())
        .merge(deliveries::routes())
        .merge(attempts::routes())
        .merge(examples::routes())
        .merge(event_types::usage::routes())
        .merge(explain::routes())
        .merge(unwanted::routes())
        .merge(search::routes())
        .merge(overview::routes())
        .merge(attention::dismiss::of_an_owner())
}
