//! Which endpoints get an application's messages.
//!
//! Routes are cached, and each transaction checks them against the application's routing version.
//! So an endpoint gets every message published after its creation, on whichever node. A version is
//! never used twice, even after a restore: see [`WriteTx::version_floor`](crate::WriteTx::version_floor).

use std::collections::{BTreeSet, HashMap};

use surehook_core::model::endpoint::Subscription;
use surehook_types::id::{AppId, EndpointId, Id};
use surehook_types::name::Uid;

use crate::error::Result;
use crate::handles::{Routes, RoutesMut};
use crate::records;
use crate::reference::Ref;
use crate::shared::routes::{KnownRoutes, Route};
use crate::sql::{Batch, params};
use crate::store::Store;
use crate::tx::ReadTx;

/// An application with more endpoints than this is not cached, and all its fan-outs are deferred.
const MAX_ROUTES: usize = 25_000;

/// The most endpoints that a request reads to learn whether any wants a message.
const MAX_ASKED: usize = 5_000;

/// Routes read per statement.
const PAGE: usize = 1_000;

impl Store {
    /// Caches the routes of an application that has too many for an accepting transaction to read.
    /// Its later messages then need not be deferred, as long as few endpoints want each.
    pub(super) async fn warm_routes(&self, app: AppId) -> Result<()> {
        let warm = move |tx: ReadTx| async move {
            let Some(version) = tx.routes().version(app).await? else { return Ok(()) };
            if let (None, 1..) = tx.routes().at_version(app, version, MAX_ROUTES).await? {
                tx.shared().routes.put(app, version, None);
            }
            Ok(())
        };
        self.database.read(warm).await
    }
}

impl Routes<'_> {
    /// The id and routing version of each of these applications that exists.
    pub(super) async fn resolve_applications(
        self,
        names: impl Iterator<Item = &Ref<AppId>>,
    ) -> Result<HashMap<Ref<AppId>, (AppId, i64)>> {
        let mut ids = BTreeSet::new();
        let mut uids = BTreeSet::new();
        for name in names {
            match name {
                Ref::Id(id) => ids.insert(*id),
                Ref::Uid(uid) => uids.insert(uid.clone()),
            };
        }
        let sql = "SELECT a.id, a.routing_version FROM batch, applications a
                   WHERE a.id == batch.id AND a.kind <> 'system'";
        let by_id: Vec<(AppId, i64)> =
            self.tx.each(sql, Batch::of(&ids).with("id", |id| id)).await?;
        let mut found: HashMap<_, _> = by_id.into_iter().map(|app| (Ref::Id(app.0), app)).collect();
        let missing = ids.into_iter().map(Ref::Id).filter(|name| !found.contains_key(name));
        let former_ids: Vec<_> = missing.filter_map(|it| Some((it.as_former_id()?, it))).collect();
        uids.extend(former_ids.iter().map(|(uid, _)| uid.clone()));

        // These are subqueries because, in a join, the planner may read all customers' applications
        // if it believes that they are few.
        let of_uid = |column| {
            format!(
                "COALESCE((SELECT a.{column} FROM applications a
                           WHERE a.kind = 'customer' AND a.uid = batch.uid),
                          (SELECT a.{column} FROM applications a WHERE a.former_id = batch.uid))"
            )
        };
        let sql =
            format!("SELECT batch.uid, {}, {} FROM batch", of_uid("id"), of_uid("routing_version"));
        let by_uid: Vec<(Uid, Option<AppId>, Option<i64>)> =
            self.tx.each(&sql, Batch::of(&uids).with("uid", |uid| uid)).await?;

        let by_uid = by_uid
            .into_iter()
            .filter_map(|(uid, id, version)| Some((Ref::Uid(uid), id.zip(version)?)));
        found.extend(by_uid);
        for (uid, name) in former_ids {
            if let Some(&app) = found.get(&Ref::Uid(uid)) {
                found.insert(name, app);
            }
        }
        Ok(found)
    }

    pub(super) async fn version(self, app: AppId) -> Result<Option<i64>> {
        self.tx.first("SELECT routing_version FROM applications WHERE id = $1", params![app]).await
    }

    /// The routes as of `version`, or newer ones, from the cache or the database. They are `None`
    /// if that would take reading more than `limit` endpoints. Also returns how many endpoints it
    /// read.
    pub(super) async fn at_version(
        self,
        app: AppId,
        version: i64,
        limit: usize,
    ) -> Result<(KnownRoutes, usize)> {
        if let Some(routes) = self.tx.shared().routes.get(app, version) {
            return Ok((routes, 0));
        }
        let (routes, read) = self.load(app, limit).await?;
        // Cache them only if the version has not changed meanwhile. A restore could bring this
        // version back, and the cache would then have routes from after it.
        if routes.is_some() && self.version(app).await? == Some(version) {
            self.tx.shared().routes.put(app, version, routes.clone());
        }
        Ok((routes, read))
    }

    async fn load(self, app: AppId, limit: usize) -> Result<(KnownRoutes, usize)> {
        let sql = "SELECT id, version, CASE WHEN disabled_at IS NULL THEN settings END
                   FROM endpoints WHERE app_id = $1 AND id > $2 ORDER BY id LIMIT $3";
        let mut routes = Vec::new();
        let mut read = 0;
        let mut after = EndpointId::from_bits(0);
        while read <= limit {
            let wanted = PAGE.min((limit - read).saturating_add(1));
            let rows: Vec<(_, _, Option<String>)> =
                self.tx.all(sql, params![app, after, wanted]).await?;
            let is_last = rows.len() < wanted;
            read += rows.len();
            for (endpoint_id, version, settings) in rows {
                after = endpoint_id;
                let Some(record) = settings else { continue };
                let Some(subscription) = records::subscription(&record)? else { continue };
                routes.push(Route { endpoint_id, version, subscription });
            }
            if is_last {
                return Ok((Some(routes.into()), read));
            }
        }
        Ok((None, read))
    }

    /// What each of an application's enabled endpoints wants, unless it has too many to ask.
    pub async fn subscriptions(self, app: AppId) -> Result<Option<Vec<Subscription>>> {
        let routes = self.if_at_most(app, MAX_ASKED).await?;
        Ok(routes.map(|routes| routes.iter().map(|route| route.subscription.clone()).collect()))
    }

    /// An application's routes as they are now, if it has at most `limit` endpoints.
    pub(crate) async fn if_at_most(self, app: AppId, limit: usize) -> Result<KnownRoutes> {
        Ok(self.load(app, limit).await?.0)
    }
}

/// Proof that this transaction has raised an application's routing version, and so has locked its row.
pub(crate) struct RoutingChange(());

impl RoutesMut<'_> {
    /// Makes every node read an application's routes again for its next message. Returns `None` if
    /// the application has been deleted.
    pub(crate) async fn raise_version(self, app: AppId) -> Result<Option<RoutingChange>> {
        let sql = "UPDATE applications SET routing_version = greatest(routing_version + 1, $2)
                   WHERE id = $1 RETURNING id";
        let raised: Option<AppId> =
            self.tx.first(sql, params![app, self.tx.version_floor()]).await?;
        Ok(raised.map(|_| RoutingChange(())))
    }

    /// Keeps an endpoint's stored route for the messages whose fan-outs are deferred. Call it before
    /// changing an endpoint that `existed`, or after creating one.
    pub(crate) async fn keep_former(
        self,
        _: &RoutingChange,
        id: EndpointId,
        existed: bool,
    ) -> Result<()> {
        let sql = "INSERT INTO former_routes (endpoint_id, until_version, app_id, enabled, gone, settings)
                   SELECT e.id, (SELECT a.routing_version FROM applications a WHERE a.id = e.app_id),
                          e.app_id, $2 AND e.disabled_at IS NULL, $2 AND e.gone, e.settings
                   FROM endpoints e
                   WHERE e.id = $1 AND (SELECT f.message_id FROM fan_outs f
                                        WHERE f.app_id = e.app_id LIMIT 1) IS NOT NULL";
        self.tx.execute(sql, params![id, existed]).await
    }
}
