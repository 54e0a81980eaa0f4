use std::collections::{BTreeSet, HashMap};

use surehook_core::model::application::{Application, ApplicationSettings};
use surehook_types::Invalid;
use surehook_types::id::{AppId, OwnerKind};
use surehook_types::time::Timestamp;

use crate::error::{Error, Result};
use crate::handles::{Applications, ApplicationsMut};
use crate::page::{Page, PageRequest};
use crate::records;
use crate::reference::{self, Ref};
use crate::span::{WINDOWS, Walk};
use crate::sql::{Batch, FromRow, Json, Query, params};
use crate::upkeep::chores::Chore;
use crate::upkeep::tasks::Work;

const UID_TAKEN: &str = "an application with this uid exists already";

#[derive(Clone, Copy, Debug, Default)]
pub struct ApplicationFilter {
    pub with_endpoints: bool,
    pub with_enabled_endpoints: bool,
}

const WHAT: &str = "application";

type ApplicationRow = (AppId, String, Timestamp);

fn read((id, record, updated_at): ApplicationRow) -> Result<Application> {
    Ok(Application { id, settings: records::read(WHAT, record)?.known, updated_at })
}

fn applications() -> Query {
    Query::new("SELECT a.id, a.settings, a.updated_at FROM applications a")
}

fn stored_kind(kind: OwnerKind) -> &'static str {
    match kind {
        OwnerKind::Application => "customer",
        OwnerKind::Source => "source",
        OwnerKind::System => "system",
    }
}

impl Query {
    /// Keeps the application `a` if it is of a kind, and has the name if one is given.
    pub(crate) fn of_kind(self, kind: OwnerKind, name: Option<&Ref<AppId>>) -> Self {
        // Only a search by uid should use the index on kind and uid. For other searches, comparing
        // an expression keeps the planner from choosing it.
        let column = if let Some(Ref::Uid(_)) = name { "a.kind" } else { "a.kind || ''" };
        let query = self.and_sql(&format!("{column} = '{}'", stored_kind(kind)));
        if let Some(name) = name { query.named("a", name) } else { query }
    }
}

impl Applications<'_> {
    pub async fn find(self, name: &Ref<AppId>) -> Result<Option<Application>> {
        self.select_named(applications, OwnerKind::Application, name).await?.map(read).transpose()
    }

    pub async fn get(self, name: &Ref<AppId>) -> Result<Application> {
        self.find(name).await?.ok_or(Error::NotFound("application"))
    }

    /// The id of an application or a source. Its settings are not read.
    pub async fn find_id(self, kind: OwnerKind, name: &Ref<AppId>) -> Result<Option<AppId>> {
        self.select_named(|| Query::new("SELECT a.id FROM applications a"), kind, name).await
    }

    async fn select_named<T: FromRow>(
        self,
        query: fn() -> Query,
        kind: OwnerKind,
        name: &Ref<AppId>,
    ) -> Result<Option<T>> {
        if let Some(found) = self.tx.select(query().of_kind(kind, Some(name)), "").await?.pop() {
            return Ok(Some(found));
        }
        let Some(former_id) = name.as_former_id() else { return Ok(None) };
        let query = query().of_kind(kind, None).and("a.former_id = ?", former_id);
        Ok(self.tx.select(query, "").await?.pop())
    }

    /// Why the application `id` cannot have the uid or the former id of these settings, if it cannot.
    pub async fn clash(self, id: AppId, settings: &ApplicationSettings) -> Result<Option<Invalid>> {
        for (field, name) in reference::names(settings.uid.as_ref(), settings.former_id.as_ref()) {
            let holder = self.find_id(OwnerKind::Application, &name).await?;
            if let Some(clash) = holder.and_then(|it| reference::clash(field, &name, id, it)) {
                return Ok(Some(clash));
            }
        }
        Ok(None)
    }

    /// Those of these that exist, of whatever kind.
    pub async fn by_ids(
        self,
        ids: impl IntoIterator<Item = AppId>,
    ) -> Result<HashMap<AppId, Application>> {
        let ids = BTreeSet::from_iter(ids);
        let sql = "SELECT a.id, a.settings, a.updated_at FROM batch, applications a
                   WHERE a.id == batch.id";
        let rows: Vec<ApplicationRow> =
            self.tx.each(sql, Batch::of(&ids).with("id", |id| id)).await?;
        let mut owners = HashMap::new();
        for row in rows {
            owners.extend(records::if_readable(read(row))?.map(|owner| (owner.id, owner)));
        }
        Ok(owners)
    }

    pub async fn list(
        self,
        filter: ApplicationFilter,
        request: PageRequest<AppId>,
    ) -> Result<Page<Application, AppId>> {
        let mut query = applications().of_kind(OwnerKind::Application, None);
        if filter.with_endpoints {
            query = query.and_sql("EXISTS (SELECT 1 FROM endpoints e WHERE e.app_id = a.id)");
        }
        if filter.with_enabled_endpoints {
            query = query.and_sql(
                "(NOT EXISTS (SELECT 1 FROM endpoints e WHERE e.app_id = a.id)
                  OR EXISTS (SELECT 1 FROM endpoints e
                             WHERE e.app_id = a.id AND e.disabled_at IS NULL))",
            );
        }
        if let Some(apps) = self.tx.viewer().confinement() {
            let mut rows: Vec<ApplicationRow> = Vec::new();
            for app in apps {
                rows.extend(self.tx.select(query.clone().and("a.id = ?", app), "").await?);
            }
            rows.sort_by_key(|row| row.0);
            return request.page_of_sorted(rows, |row| row.0).map_readable(read);
        }
        let ids = Query::new("SELECT a.id FROM applications a");
        let walk =
            Walk { ids, column: "a.id", span: self.tx.pages().span(None, None, &request).await? };
        let page =
            self.tx.pages().of_walk(walk, query, &request, |row: &ApplicationRow| row.0).await?;
        page.map_readable(read)
    }

    /// Lists those that [match](Application::matches) a text. A page may end short, or empty, and
    /// yet not be the last.
    pub async fn search(
        self,
        text: &str,
        filter: ApplicationFilter,
        request: PageRequest<AppId>,
    ) -> Result<Page<Application, AppId>> {
        // The databases disagree on letter case beyond ASCII, so the names are compared here.
        let limit = WINDOWS.iter().sum();
        let Page { mut items, ends, done } =
            self.list(filter, PageRequest { limit, ..request.clone() }).await?;
        items.retain(|application| application.matches(text));
        let mut far_end = ends.map(|(_, last)| last);
        if request.is_backward() {
            items.reverse();
            far_end = ends.map(|(first, _)| first);
        }
        Ok(request.page(items, far_end.filter(|_| !done), |application| application.id))
    }
}

impl ApplicationsMut<'_> {
    pub async fn create(self, settings: ApplicationSettings) -> Result<Application> {
        match self.ensure(settings).await? {
            (application, true) => Ok(application),
            (_, false) => Err(Error::Conflict(UID_TAKEN.into())),
        }
    }

    /// Creates an application, unless one has its uid. Returns it, and whether it was created.
    pub async fn ensure(self, settings: ApplicationSettings) -> Result<(Application, bool)> {
        settings.check()?;
        let id = self.tx.new_id();
        let created = match self.clash(id, &settings).await? {
            Some(clash) if clash.field == "uid" => false,
            clash => {
                reference::refuse(clash, UID_TAKEN)?;
                self.require_known_to_all_nodes(&settings).await?;
                self.insert(id, &settings).await.map_err(|error| error.or_conflict(UID_TAKEN))?
            }
        };
        if !created && let Some(uid) = settings.uid.clone() {
            return Ok((self.get(&Ref::Uid(uid)).await?, false));
        }
        let application = Application { id, settings, updated_at: self.tx.now() };
        self.tx.auditor().note(None, Some(&application));
        Ok((application, true))
    }

    pub(crate) async fn insert(self, id: AppId, settings: &ApplicationSettings) -> Result<bool> {
        let sql = "INSERT INTO applications (id, kind, uid, former_id, settings, routing_version,
                                             updated_at)
                   VALUES ($1, $2, $3, $4, $5, 0, $6) ON CONFLICT (kind, uid) DO NOTHING RETURNING id";
        let (kind, now) = (stored_kind(id.kind()), self.tx.now());
        let params = params![id, kind, settings.uid, settings.former_id, Json(settings), now];
        Ok(self.tx.first::<AppId>(sql, params).await?.is_some())
    }

    /// Replaces an application's settings with what `edit` makes of the present ones.
    pub async fn update(
        self,
        id: AppId,
        edit: impl FnOnce(&ApplicationSettings) -> Result<ApplicationSettings, Invalid>,
    ) -> Result<Application> {
        let lanes = self.tx.lanes().lock_first_of(id).await?;
        let query = applications().of_kind(OwnerKind::Application, Some(&Ref::Id(id)));
        let before: Option<ApplicationRow> = self.tx.select(query, "FOR UPDATE").await?.pop();
        let (_, record, updated_at) = before.ok_or(Error::NotFound(WHAT))?;
        let before: ApplicationSettings = records::read_whole(WHAT, record)?;

        let settings = edit(&before)?;
        settings.check()?;
        if (&settings.uid, &settings.former_id) != (&before.uid, &before.former_id) {
            reference::refuse(self.clash(id, &settings).await?, UID_TAKEN)?;
        }
        self.require_known_to_all_nodes(&settings).await?;
        self.save(id, &settings).await.map_err(|error| error.or_conflict(UID_TAKEN))?;

        if settings.throttle_rate != before.throttle_rate {
            self.tx.chores().start(&lanes, id, Chore::RefreshEndpoints).await?;
        }
        let after = Application { id, settings, updated_at: self.tx.now() };
        let before = Application { id, settings: before, updated_at };
        self.tx.auditor().note(Some(&before), Some(&after));
        Ok(after)
    }

    pub(crate) async fn save(self, id: AppId, settings: &ApplicationSettings) -> Result<()> {
        let sql = "UPDATE applications SET uid = $2, former_id = $3, settings = $4, updated_at = $5
                   WHERE id = $1";
        let params = params![id, settings.uid, settings.former_id, Json(settings), self.tx.now()];
        self.tx.execute(sql, params).await
    }

    async fn require_known_to_all_nodes(self, settings: &ApplicationSettings) -> Result<()> {
        match settings.former_id {
            Some(_) => self.tx.nodes().require_upgraded("former ids").await,
            None => Ok(()),
        }
    }

    /// Deletes the application's row now, and everything else in the background. An endpoint with
    /// no application counts as deleted, so even a lane that the first step does not reach stops at
    /// its next read. Returns when the application was last changed, unless it was gone already.
    pub async fn delete(self, id: AppId) -> Result<Option<Timestamp>> {
        let lanes = self.tx.lanes().lock_first_of(id).await?;
        if self.tx.auditor().is_on() {
            let before = records::if_readable(self.find(&Ref::Id(id)).await)?.flatten();
            self.tx.auditor().note(before.as_ref(), None);
        }
        let sql = "DELETE FROM applications WHERE id = $1 RETURNING updated_at";
        let updated_at = self.tx.first(sql, params![id]).await?;
        self.tx.chores().start(&lanes, id, Chore::DeleteEndpoints).await?;
        self.tx.tasks().start(id, None, Work::PurgeApplication).await?;
        Ok(updated_at)
    }
}
