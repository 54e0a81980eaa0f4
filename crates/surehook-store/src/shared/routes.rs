//! The cache of which endpoints want which messages. `accept::routes` fills it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use surehook_core::model::endpoint::Subscription;
use surehook_types::id::{AppId, EndpointId};
use surehook_types::message::Event;

/// The most applications and endpoints, together, that are added before the cache is emptied.
const MAX_CACHED: usize = 100_000;

/// An application's routes, or `None` if they are too many to read now or to cache.
pub(crate) type KnownRoutes = Option<Arc<[Route]>>;

pub(crate) struct Route {
    pub endpoint_id: EndpointId,
    pub version: i64,
    pub subscription: Subscription,
}

/// The endpoints that want an event, each with its version.
pub(crate) fn recipients(routes: &[Route], event: &Event) -> Vec<(EndpointId, i64)> {
    let wanting =
        routes.iter().filter(|route| route.subscription.wants(&event.event_type, &event.channels));
    wanting.map(|route| (route.endpoint_id, route.version)).collect()
}

#[derive(Default)]
pub(crate) struct RouteCache(Mutex<CachedRoutes>);

#[derive(Default)]
struct CachedRoutes {
    by_app: HashMap<AppId, (i64, KnownRoutes)>,
    added: usize,
}

impl RouteCache {
    pub fn get(&self, app: AppId, version: i64) -> Option<KnownRoutes> {
        let cached = self.0.lock().expect("never poisoned");
        cached
            .by_app
            .get(&app)
            .filter(|(known, _)| *known == version)
            .map(|(_, routes)| routes.clone())
    }

    pub fn put(&self, app: AppId, version: i64, routes: KnownRoutes) {
        let mut cached = self.0.lock().expect("never poisoned");
        if cached.added > MAX_CACHED {
            *cached = CachedRoutes::default();
        }
        cached.added += 1 + routes.as_ref().map_or(0, |routes| routes.len());
        cached.by_app.insert(app, (version, routes));
    }
}
