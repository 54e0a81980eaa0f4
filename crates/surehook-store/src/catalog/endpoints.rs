use bytes::Bytes;
use surehook_core::model::application::ApplicationSettings;
use surehook_core::model::endpoint::Endpoint;
use surehook_core::model::notice::OptionalNotice;
use surehook_types::Invalid;
use surehook_types::id::{AppId, EndpointId, Id};
use surehook_types::time::Timestamp;

use crate::error::{Error, Result};
use crate::handles::{Endpoints, EndpointsMut};
use crate::locks::FencedLanes;
use crate::page::{Page, PageRequest};
use crate::records;
use crate::reference::{self, Ref};
use crate::span::Walk;
use crate::sql::{FromRow, Json, Query, Row, Value, params};
use crate::upkeep::chores::Chore;
use crate::upkeep::tasks::Work;

const UID_TAKEN: &str = "an endpoint with this uid exists already";

/// A condition that the endpoint `e` still has its application. A deleted application's endpoints
/// stay until a chore deletes them.
pub(crate) const HAS_APPLICATION: &str =
    "(SELECT a.id FROM applications a WHERE a.id = e.app_id) IS NOT NULL";

/// Boxed, so that an update is compiled once and not for each caller.
type Edit<'a> = Box<dyn FnOnce(&mut Endpoint) -> Result<(), Invalid> + Send + 'a>;

/// An endpoint as it is stored: its records are not yet read, and its credentials are sealed.
struct EndpointRow {
    id: EndpointId,
    app_id: AppId,
    version: i64,
    settings: String,
    credentials: Bytes,
    paused_at: Option<Timestamp>,
    disabled_at: Option<Timestamp>,
    gone: bool,
    changed_before_disabled_at: Option<Timestamp>,
    retry_at: Option<Timestamp>,
    owed_since: Option<Timestamp>,
    updated_at: Timestamp,
    application: String,
}

fn endpoints() -> Query {
    Query::new(
        "SELECT e.id, e.app_id, e.version, e.settings, e.credentials, e.paused_at, e.disabled_at,
                e.gone, e.changed_before_disabled_at, e.retry_at, e.owed_since, e.updated_at,
                (SELECT a.settings FROM applications a WHERE a.id = e.app_id)
         FROM endpoints e",
    )
    .and_sql(HAS_APPLICATION)
}

impl FromRow for EndpointRow {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            id: row.take()?,
            app_id: row.take()?,
            version: row.take()?,
            settings: row.take()?,
            credentials: row.take()?,
            paused_at: row.take()?,
            disabled_at: row.take()?,
            gone: row.take()?,
            changed_before_disabled_at: row.take()?,
            retry_at: row.take()?,
            owed_since: row.take()?,
            updated_at: row.take()?,
            application: row.take()?,
        })
    }
}

impl Endpoints<'_> {
    pub async fn find(self, app: AppId, name: &Ref<EndpointId>) -> Result<Option<Endpoint>> {
        self.find_stored(app, name).await?.map(|stored| Ok(self.read(stored)?.0)).transpose()
    }

    /// Like [`Self::find`], for a name that a caller has given, which may be a former id.
    pub async fn find_named(self, app: AppId, name: &Ref<EndpointId>) -> Result<Option<Endpoint>> {
        self.named(app, name).await?.map(|stored| Ok(self.read(stored)?.0)).transpose()
    }

    /// The id of the endpoint that a caller has named. Its settings are not read.
    pub async fn find_id(self, app: AppId, name: &Ref<EndpointId>) -> Result<Option<EndpointId>> {
        Ok(self.named(app, name).await?.map(|stored| stored.id))
    }

    /// Why an endpoint cannot have its uid or its former id, if it cannot.
    pub async fn clash(self, endpoint: &Endpoint) -> Result<Option<Invalid>> {
        let Endpoint { id, app_id, settings, .. } = endpoint;
        for (field, name) in reference::names(settings.uid.as_ref(), settings.former_id.as_ref()) {
            let holder = self.find_id(*app_id, &name).await?;
            if let Some(clash) = holder.and_then(|it| reference::clash(field, &name, *id, it)) {
                return Ok(Some(clash));
            }
        }
        Ok(None)
    }

    async fn named(self, app: AppId, name: &Ref<EndpointId>) -> Result<Option<EndpointRow>> {
        if let Some(stored) = self.find_stored(app, name).await? {
            return Ok(Some(stored));
        }
        let Some(former_id) = name.as_former_id() else { return Ok(None) };
        Ok(self.tx.select(self.visible(app).and("e.former_id = ?", former_id), "").await?.pop())
    }

    async fn find_stored(self, app: AppId, name: &Ref<EndpointId>) -> Result<Option<EndpointRow>> {
        Ok(self.tx.select(self.visible(app).named("e", name), "").await?.pop())
    }

    fn visible(self, app: AppId) -> Query {
        endpoints().and("e.app_id = ?", app).and_sql(&self.tx.visibility().of_endpoint("e.id"))
    }

    pub async fn get(self, app: AppId, name: &Ref<EndpointId>) -> Result<Endpoint> {
        self.find(app, name).await?.ok_or(Error::NotFound("endpoint"))
    }

    pub(crate) async fn find_with_application(
        self,
        id: EndpointId,
    ) -> Result<Option<(Endpoint, ApplicationSettings)>> {
        let stored: Option<EndpointRow> =
            self.tx.select(endpoints().and("e.id = ?", id), "").await?.pop();
        stored.map(|stored| self.read(stored)).transpose()
    }

    /// Returns `None` for one that has been deleted, or whose settings this node cannot read.
    pub async fn find_readable(self, id: EndpointId) -> Result<Option<Endpoint>> {
        let found = records::if_readable(self.find_with_application(id).await)?;
        Ok(found.flatten().map(|(endpoint, _)| endpoint))
    }

    pub async fn list(
        self,
        app: AppId,
        request: PageRequest<EndpointId>,
    ) -> Result<Page<Endpoint, EndpointId>> {
        let query = self.visible(app);
        let ids = Query::new("SELECT e.id FROM endpoints e").and("e.app_id = ?", app);
        let walk =
            Walk { ids, column: "e.id", span: self.tx.pages().span(None, None, &request).await? };
        let page = self
            .tx
            .pages()
            .of_walk(walk, query, &request, |stored: &EndpointRow| stored.id)
            .await?;
        page.map_readable(|stored| Ok(self.read(stored)?.0))
    }

    /// Also gives its application's settings.
    fn read(self, stored: EndpointRow) -> Result<(Endpoint, ApplicationSettings)> {
        let credentials = self.tx.vault().unseal(stored.id.bits(), &stored.credentials)?;
        let credentials = records::read("endpoint", credentials)?;
        let settings = records::read("endpoint", stored.settings)?;
        let application = records::read::<ApplicationSettings>("application", stored.application)?;

        // An endpoint inherits settings from its application.
        let inherited = application.unknown.iter().map(|name| format!("application.{name}"));
        let own = settings.unknown.into_iter().chain(credentials.unknown);
        let endpoint = Endpoint {
            id: stored.id,
            app_id: stored.app_id,
            version: stored.version,
            settings: settings.known,
            credentials: credentials.known,
            unknown_settings: own.chain(inherited).collect(),
            inherited_rate: application.known.throttle_rate,
            paused_at: stored.paused_at,
            disabled_at: stored.disabled_at,
            gone: stored.gone,
            changed_before_disabled_at: stored.changed_before_disabled_at,
            retry_at: stored.retry_at,
            owed_since: stored.owed_since.unwrap_or(stored.id.time()),
            updated_at: stored.updated_at,
        };
        Ok((endpoint, application.known))
    }

    /// The endpoint that a lane is to send to. Fails if this node does not know all its settings.
    pub(crate) async fn get_for_sending(self, id: EndpointId) -> Result<Endpoint> {
        let found = self.find_with_application(id).await?;
        let (endpoint, _) = found.ok_or(Error::NotFound("endpoint"))?;
        records::require_known("endpoint", &endpoint.unknown_settings).map(|()| endpoint)
    }
}

impl EndpointsMut<'_> {
    pub async fn create(self, endpoint: &mut Endpoint) -> Result<()> {
        let change = self.tx.routes().raise_version(endpoint.app_id).await?;
        let change = change.ok_or(Error::NotFound("application"))?;
        reference::refuse(self.clash(endpoint).await?, UID_TAKEN)?;
        self.tx.sources().bind_endpoint(endpoint).await?;
        if let Some(since) = self.tx.sources().note_endpoint_added(endpoint.app_id).await? {
            endpoint.owed_since = endpoint.owed_since.min(since);
        }
        let sql = "INSERT INTO endpoints (id, app_id, uid, version, settings, credentials,
                                          paused_at, disabled_at, gone, updated_at,
                                          changed_before_disabled_at, retry_at, owed_since, former_id)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)";
        let saved = self.tx.execute(sql, &self.columns(endpoint).await?).await;
        saved.map_err(|error| error.or_conflict(UID_TAKEN))?;
        self.tx.auditor().note(None, Some(&*endpoint));
        self.tx.routes().keep_former(&change, endpoint.id, false).await?;
        let sql = "INSERT INTO lanes (endpoint_id, app_id, epoch, state) VALUES ($1, $2, 0, '{}')";
        self.tx.execute(sql, params![endpoint.id, endpoint.app_id]).await?;
        self.tx.notices().raise_created(endpoint).await
    }

    /// Lets `edit` change an endpoint, and wakes its lane.
    pub async fn update(
        self,
        app: AppId,
        id: EndpointId,
        edit: impl FnOnce(&mut Endpoint) -> Result<(), Invalid> + Send,
    ) -> Result<Endpoint> {
        self.update_boxed(app, id, None, Box::new(edit)).await
    }

    /// If `edit` enables the endpoint, `replay` says whether it is sent what it missed. By default
    /// it is if a 410 disabled it.
    pub async fn update_replaying(
        self,
        app: AppId,
        id: EndpointId,
        replay: Option<bool>,
        edit: impl FnOnce(&mut Endpoint) -> Result<(), Invalid> + Send,
    ) -> Result<Endpoint> {
        self.update_boxed(app, id, replay, Box::new(edit)).await
    }

    async fn update_boxed(
        self,
        app: AppId,
        id: EndpointId,
        replay: Option<bool>,
        edit: Edit<'_>,
    ) -> Result<Endpoint> {
        let lanes = self.tx.lanes().lock([id]).await?;
        let before = self.get(app, &Ref::Id(id)).await?;
        let mut endpoint = before.clone();
        edit(&mut endpoint)?;
        let (was, is) = (&before.settings, &endpoint.settings);
        if (&is.uid, &is.former_id) != (&was.uid, &was.former_id) {
            reference::refuse(self.clash(&endpoint).await?, UID_TAKEN)?;
        }
        self.save(&lanes, &mut endpoint).await?;
        self.tx.auditor().note(Some(&before), Some(&endpoint));

        if endpoint.settings.ordering != before.settings.ordering {
            self.tx.order().forget(&lanes, app, id).await?;
        }
        if !endpoint.has_url_of(&before) || endpoint.script() != before.script() {
            self.tx.chores().start(&lanes, app, Chore::RetryNow(id)).await?;
        }
        self.tx.notices().raise_updated(&before, &endpoint).await?;
        if endpoint.settings.disabled && !before.settings.disabled {
            self.tx.notices().raise_disabled_by_hand(id).await?;
        }
        if before.settings.disabled && !endpoint.settings.disabled && replay.unwrap_or(before.gone)
        {
            self.tx.catch_ups().start(&before).await?;
        }
        self.tx.lanes().wake_changed(&lanes).await?;
        Ok(endpoint)
    }

    pub(crate) async fn save(self, lanes: &FencedLanes<'_>, endpoint: &mut Endpoint) -> Result<()> {
        lanes.assert_covers([endpoint.id]);
        records::require_known("endpoint", &endpoint.unknown_settings)?;
        endpoint.version = (endpoint.version + 1).max(self.tx.version_floor());
        endpoint.updated_at = self.tx.now();
        if let Some(change) = self.tx.routes().raise_version(endpoint.app_id).await? {
            self.tx.routes().keep_former(&change, endpoint.id, true).await?;
        }
        self.tx.sources().bind_endpoint(endpoint).await?;
        let sql = "UPDATE endpoints
                   SET uid = $3, version = $4, settings = $5, credentials = $6, paused_at = $7,
                       disabled_at = $8, gone = $9, updated_at = $10, changed_before_disabled_at = $11,
                       retry_at = $12, owed_since = $13, former_id = $14
                   WHERE id = $1 AND app_id = $2";
        let saved = self.tx.execute(sql, &self.columns(endpoint).await?).await;
        saved.map_err(|error| error.or_conflict(UID_TAKEN))
    }

    /// Stops its deliveries at once, and cancels the pending ones in the background. Returns when
    /// the endpoint was last changed, unless it was gone already.
    pub async fn delete(self, app: AppId, id: EndpointId) -> Result<Option<Timestamp>> {
        let lanes = self.tx.lanes().lock([id]).await?;
        let subject = self.tx.notices().subject(app, id).await?;
        self.tx.lanes().wake_changed(&lanes).await?;
        if self.tx.auditor().is_on() {
            self.tx.auditor().note(self.find_readable(id).await?.as_ref(), None);
        }
        self.tx.execute("DELETE FROM lanes WHERE endpoint_id = $1", params![id]).await?;
        self.tx.routes().raise_version(app).await?;
        self.tx.visibility().remember_endpoint(id).await?;
        let sql = "DELETE FROM endpoints WHERE id = $1 RETURNING updated_at";
        let updated_at = self.tx.first(sql, params![id]).await?;
        self.tx.sources().note_endpoint_deleted(app).await?;
        self.tx.execute("DELETE FROM emails WHERE subject_id = $1", params![id]).await?;
        self.tx.tasks().start(app, Some(id), Work::PurgeEndpoint).await?;
        let notice = subject.map(OptionalNotice::EndpointDeleted);
        self.tx.notices().raise_optional(notice.as_slice()).await?;
        Ok(updated_at)
    }

    async fn columns(self, endpoint: &Endpoint) -> Result<[Value; 14]> {
        if let Some(setting) = endpoint.setting_unknown_to_first_release() {
            self.tx.nodes().require_upgraded(setting).await?;
        }
        let credentials = serde_json::to_vec(&endpoint.credentials).map_err(Error::internal)?;
        let credentials = self.tx.vault().seal(endpoint.id.bits(), &credentials).await?;
        let columns = params![
            endpoint.id,
            endpoint.app_id,
            endpoint.settings.uid,
            endpoint.version,
            Json(records::of_endpoint(&endpoint.settings)),
            credentials,
            endpoint.paused_at,
            endpoint.disabled_at,
            endpoint.gone,
            endpoint.updated_at,
            endpoint.changed_before_disabled_at,
            endpoint.retry_at,
            endpoint.owed_since,
            endpoint.settings.former_id,
        ];
        Ok(columns.clone())
    }
}
