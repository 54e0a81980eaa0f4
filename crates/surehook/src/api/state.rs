//! The server, as one request may see it.

use std::convert::Infallible;
use std::ops::Deref;
use std::sync::Arc;

use axum::extract::FromRequestParts;
use http::request::Parts;
use surehook_core::visibility::Viewer;
use surehook_store::Store;

use super::Api;

/// Every handler reaches the store through this, so none can forget what a portal token may not see.
#[derive(Clone)]
pub struct State {
    api: Arc<Api>,
    /// It finds only what `viewer` may see.
    pub store: Store,
    pub viewer: Viewer,
}

impl FromRequestParts<Arc<Api>> for State {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, api: &Arc<Api>) -> Result<Self, Infallible> {
        // `Api::admit` leaves a viewer with every request of a portal token.
        let viewer = parts.extensions.get().cloned().unwrap_or(Viewer::Operator);
        Ok(Self { api: api.clone(), store: api.store.seen_by(viewer.clone()), viewer })
    }
}

impl Deref for State {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}
