//! Which endpoints get an application's messages.
//!
//! Routes are cached, and each transaction checks them against the application's routing version.
//! So an endpoint gets every message published after its creation, on whichever node. A version is
//! never used twice, even after a restore: see [`Tx::version_floor`].

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use surehook_core::endpoint::{EndpointSettings, Subscription};
use surehook_core::id::{AppId, EndpointId};
use surehook_core::message::Event;
use surehook_core::name::Uid;

use crate::sql::{Batch, Json, params};
use crate::{Ref, Result, Tx};

/// Applications and endpoints together. The cache starts over when it would hold more.
const MAX_CACHED: usize = 50_000;

pub(crate) struct Route {
    pub endpoint_id: EndpointId,
    pub version: i64,
    pub subscription: Subscription,
}

/// The endpoints that want an event, each with its version.
pub(crate) fn recipients(routes: &[Route], event: &Event) -> Vec<(EndpointId, i64)> {
    let wanting =
        routes.iter().filter(|it| it.subscription.wants(&event.event_type, &event.channels));
    wanting.map(|route| (route.endpoint_id, route.version)).collect()
}

#[derive(Default)]
pub(crate) struct RouteCache(Mutex<Cached>);

#[derive(Default)]
struct Cached {
    by_app: HashMap<AppId, (i64, Arc<[Route]>)>,
    added: usize,
}

impl RouteCache {
    fn get(&self, app: AppId, version: i64) -> Option<Arc<[Route]>> {
        let cached = self.0.lock().expect("never poisoned");
        cached
            .by_app
            .get(&app)
            .filter(|(known, _)| *known == version)
            .map(|(_, routes)| routes.clone())
    }

    fn put(&self, app: AppId, version: i64, routes: Arc<[Route]>) {
        let mut cached = self.0.lock().expect("never poisoned");
        if cached.added > MAX_CACHED {
            *cached = Cached::default();
        }
        cached.added += 1 + routes.len();
        cached.by_app.insert(app, (version, routes));
    }
}

impl Tx {
    /// The id and routing version of each of these applications that exists.
    pub(super) async fn resolve_applications(
        &self,
        names: impl Iterator<Item = &Ref<AppId>>,
    ) -> Result<HashMap<Ref<AppId>, (AppId, i64)>> {
        let (mut ids, mut uids) = (BTreeSet::new(), BTreeSet::new());
        for name in names {
            match name {
                Ref::Id(id) => ids.insert(*id),
                Ref::Uid(uid) => uids.insert(uid.clone()),
            };
        }
        let sql = "SELECT a.id, a.routing_version FROM batch, applications a
                   WHERE a.id == batch.id AND a.kind <> 'system'";
        let by_id: Vec<(AppId, i64)> = self.each(sql, Batch::of(&ids).with("id", |id| id)).await?;
        let sql = "SELECT a.uid, a.id, a.routing_version FROM batch, applications a
                   WHERE a.uid == batch.uid AND a.kind = 'customer'";
        let by_uid: Vec<(Uid, _)> = self.each(sql, Batch::of(&uids).with("uid", |uid| uid)).await?;

        let by_id = by_id.into_iter().map(|app| (Ref::Id(app.0), app));
        Ok(by_id.chain(by_uid.into_iter().map(|(uid, app)| (Ref::Uid(uid), app))).collect())
    }

    /// The routes of a routing version that was read before, or newer ones.
    pub(super) async fn routes(&self, app: AppId, version: i64) -> Result<Arc<[Route]>> {
        if let Some(routes) = self.shared().routes.get(app, version) {
            return Ok(routes);
        }
        let routes = self.current_routes(app).await?;
        // Newer routes must not be kept under this version, which a restore could bring back.
        let sql = "SELECT routing_version FROM applications WHERE id = $1";
        if self.first(sql, params![app]).await? == Some(version) {
            self.shared().routes.put(app, version, routes.clone());
        }
        Ok(routes)
    }

    /// What each of an application's enabled endpoints wants.
    pub async fn subscriptions(&self, app: AppId) -> Result<Vec<Subscription>> {
        Ok(self.current_routes(app).await?.iter().map(|it| it.subscription.clone()).collect())
    }

    pub(crate) async fn current_routes(&self, app: AppId) -> Result<Arc<[Route]>> {
        let sql =
            "SELECT id, version, settings FROM endpoints WHERE app_id = $1 AND disabled_at IS NULL";
        let rows: Vec<(_, _, Json<EndpointSettings>)> = self.all(sql, params![app]).await?;
        let route = |(endpoint_id, version, Json(settings))| Route {
            endpoint_id,
            version,
            subscription: Subscription::of(&settings),
        };
        Ok(rows.into_iter().map(route).collect())
    }
}
