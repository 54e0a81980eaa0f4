use std::collections::{BTreeSet, HashMap};

use surehook_core::model::application::{Application, ApplicationSettings};
use surehook_types::Invalid;
use surehook_types::id::{AppId, EndpointId};

use super::{Ref, check_uid};
use crate::span::Walk;
use crate::sql::{Batch, FromRow, Json, Query, Row, params};
use crate::upkeep::Chore;
use crate::{Error, Page, PageRequest, Result, Tx, Work};

const UID_TAKEN: &str = "an application with this uid exists already";

#[derive(Clone, Copy, Debug, Default)]
pub struct ApplicationFilter {
    pub with_endpoints: bool,
    pub with_enabled_endpoints: bool,
}

impl FromRow for Application {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self { id: row.take()?, settings: row.json()?, updated_at: row.take()? })
    }
}

fn applications() -> Query {
    Query::new("SELECT a.id, a.settings, a.updated_at FROM applications a")
}

impl Query {
    /// Keeps the application `a` if it is of a kind, and has the name if one is given.
    pub(crate) fn of_kind(self, kind: &str, name: Option<&Ref<AppId>>) -> Self {
        // Only a search by uid is to use the index on kind and uid. An expression rules it out.
        let column = if let Some(Ref::Uid(_)) = name { "a.kind" } else { "a.kind || ''" };
        let query = self.and_sql(&format!("{column} = '{kind}'"));
        if let Some(name) = name { query.named("a", name) } else { query }
    }
}

impl Tx {
    pub async fn find_application(&self, name: &Ref<AppId>) -> Result<Option<Application>> {
        Ok(self.select(applications().of_kind("customer", Some(name)), "").await?.pop())
    }

    pub async fn application(&self, name: &Ref<AppId>) -> Result<Application> {
        self.find_application(name).await?.ok_or(Error::NotFound("application"))
    }

    /// Those of these that exist, of whatever kind.
    pub(crate) async fn owners(
        &self,
        ids: impl IntoIterator<Item = AppId>,
    ) -> Result<HashMap<AppId, Application>> {
        let ids = BTreeSet::from_iter(ids);
        let sql = "SELECT a.id, a.settings, a.updated_at FROM batch, applications a
                   WHERE a.id == batch.id";
        let owners: Vec<Application> = self.each(sql, Batch::of(&ids).with("id", |id| id)).await?;
        Ok(owners.into_iter().map(|owner| (owner.id, owner)).collect())
    }

    pub async fn list_applications(
        &self,
        filter: ApplicationFilter,
        request: PageRequest<AppId>,
    ) -> Result<Page<Application, AppId>> {
        let mut query = applications().of_kind("customer", None);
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
        let ids = Query::new("SELECT a.id FROM applications a");
        let walk = Walk { ids, column: "a.id", span: self.span(None, None, &request).await? };
        self.page_of_walk(walk, query, &request, |app: &Application| app.id).await
    }

    pub async fn create_application(&self, settings: ApplicationSettings) -> Result<Application> {
        match self.ensure_application(settings).await? {
            (application, true) => Ok(application),
            (_, false) => Err(Error::Conflict(UID_TAKEN.into())),
        }
    }

    /// Gives the application with this uid, and whether it had to be created.
    pub async fn ensure_application(
        &self,
        settings: ApplicationSettings,
    ) -> Result<(Application, bool)> {
        settings.check()?;
        check_uid::<AppId>(settings.uid.as_ref())?;
        let id = self.new_id();
        let created = self.insert_application(id, "customer", &settings).await?;
        match settings.uid.clone() {
            Some(uid) if !created => Ok((self.application(&Ref::Uid(uid)).await?, false)),
            _ => Ok((Application { id, settings, updated_at: self.now() }, true)),
        }
    }

    pub(crate) async fn insert_application(
        &self,
        id: AppId,
        kind: &str,
        settings: &ApplicationSettings,
    ) -> Result<bool> {
        let sql = "INSERT INTO applications (id, kind, uid, settings, routing_version, updated_at)
                   VALUES ($1, $2, $3, $4, 0, $5) ON CONFLICT (kind, uid) DO NOTHING RETURNING id";
        let params = params![id, kind, settings.uid, Json(settings), self.now()];
        Ok(self.first::<AppId>(sql, params).await?.is_some())
    }

    /// Replaces an application's settings with what `edit` makes of the present ones.
    pub async fn update_application(
        &self,
        id: AppId,
        edit: impl FnOnce(&ApplicationSettings) -> Result<ApplicationSettings, Invalid>,
    ) -> Result<Application> {
        self.seize_first_lanes(id).await?;
        let query = applications().of_kind("customer", Some(&Ref::Id(id)));
        let before: Option<Application> = self.select(query, "FOR UPDATE").await?.pop();
        let before = before.ok_or(Error::NotFound("application"))?.settings;

        let settings = edit(&before)?;
        settings.check().and(check_uid::<AppId>(settings.uid.as_ref()))?;
        self.save_application(id, &settings).await.map_err(|error| error.or_conflict(UID_TAKEN))?;

        if settings.throttle_rate != before.throttle_rate {
            self.start_chore(id, Chore::RefreshEndpoints).await?;
        }
        Ok(Application { id, settings, updated_at: self.now() })
    }

    pub(crate) async fn save_application(
        &self,
        id: AppId,
        settings: &ApplicationSettings,
    ) -> Result<()> {
        let sql = "UPDATE applications SET uid = $2, settings = $3, updated_at = $4 WHERE id = $1";
        self.execute(sql, params![id, settings.uid, Json(settings), self.now()]).await
    }

    /// An endpoint without an application counts as deleted, so a lane that the first step does not
    /// reach stops at its next read. The rows are deleted in the background.
    pub async fn delete_application(&self, id: AppId) -> Result<()> {
        self.seize_first_lanes(id).await?;
        self.execute("DELETE FROM applications WHERE id = $1", params![id]).await?;
        self.start_chore(id, Chore::DeleteEndpoints).await?;
        self.start_task(id, None, Work::PurgeApplication).await.map(drop)
    }

    /// Makes every node route this application's next message afresh. Locks its row.
    pub(crate) async fn raise_routing_version(&self, id: AppId) -> Result<bool> {
        let sql = "UPDATE applications SET routing_version = greatest(routing_version + 1, $2)
                   WHERE id = $1 RETURNING id";
        Ok(self.first::<AppId>(sql, params![id, self.version_floor()]).await?.is_some())
    }

    pub(crate) async fn endpoint_ids(&self, id: AppId) -> Result<Vec<EndpointId>> {
        self.all("SELECT id FROM endpoints WHERE app_id = $1", params![id]).await
    }
}
