//! The server, as one request may see it.

use std::convert::Infallible;
use std::ops::Deref;
use std::sync::Arc;

use axum::RequestPartsExt;
use axum::extract::{FromRequestParts, RawPathParams};
use http::request::Parts;
use surehook_core::access::visibility::Viewer;
use surehook_store::Store;

use crate::api::Api;
use crate::api::auth::authenticate::Caller;

/// Every handler reaches the store through this, so none can forget what a portal token may not see.
#[derive(Clone)]
pub struct State {
    api: Arc<Api>,
    /// It finds only what `viewer` may see, and takes the turns of the request's application. A
    /// request with no token, such as a webhook or a health check, takes the turns kept for intake.
    pub store: Store,
    pub viewer: Viewer,
}

impl FromRequestParts<Arc<Api>> for State {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, api: &Arc<Api>) -> Result<Self, Infallible> {
        // `Api::admit` leaves a viewer with every request of a portal token.
        let viewer = parts.extensions.get().cloned().unwrap_or(Viewer::Operator);
        let mut store = api.store.seen_by(viewer.clone());
        if parts.extensions.get::<Caller>().is_some() {
            store = store.for_application(&application(parts, &viewer).await);
        }
        Ok(Self { api: api.clone(), store, viewer })
    }
}

/// The token's application, or else the one in the path. Requests that have neither share the empty name.
async fn application(parts: &mut Parts, viewer: &Viewer) -> String {
    if let Some(portal) = viewer.portal() {
        return portal.app_id.to_string();
    }
    let Ok(params) = parts.extract::<RawPathParams>().await else { return String::new() };
    let named = params.iter().find(|(name, _)| ["app_id", "source_id"].contains(name));
    named.map(|(_, value)| value.to_owned()).unwrap_or_default()
}

impl Deref for State {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}
