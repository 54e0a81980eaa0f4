//! A source's settings and secrets. Its row in `applications` has the same id.

use bytes::Bytes;
use surehook_core::model::endpoint::Endpoint;
use surehook_core::source::{Source, SourceOrdering, SourceSecrets, SourceSettings};
use surehook_types::Invalid;
use surehook_types::id::{AppId, Id};
use surehook_types::time::Timestamp;

use crate::catalog::check_uid;
use crate::sql::{Json, Query, params};
use crate::upkeep::Chore;
use crate::{Error, Page, PageRequest, Ref, Result, Tx};

const UID_TAKEN: &str = "a source with this uid exists already";

#[derive(Clone, Debug)]
pub struct SourceRecord {
    pub source: Source,
    /// Requests that failed verification.
    pub refused: i64,
    pub duplicates: i64,
}

type Stored = (AppId, Json<SourceSettings>, Bytes, Timestamp, (i64, i64));

fn sources() -> Query {
    Query::new(
        "SELECT s.app_id, s.settings, s.secrets, a.updated_at, s.refused, s.duplicates
         FROM sources s JOIN applications a ON a.id = s.app_id",
    )
}

impl Tx {
    pub async fn find_source(&self, name: &Ref<AppId>) -> Result<Option<SourceRecord>> {
        let stored = self.select(sources().of_kind("source", Some(name)), "").await?.pop();
        stored.map(|stored| self.unseal_source(stored)).transpose()
    }

    pub async fn source(&self, name: &Ref<AppId>) -> Result<SourceRecord> {
        self.find_source(name).await?.ok_or(Error::NotFound("source"))
    }

    pub async fn list_sources(
        &self,
        request: PageRequest<AppId>,
    ) -> Result<Page<SourceRecord, AppId>> {
        let page = self.page_by_id(sources(), "s.app_id", request, |stored: &Stored| stored.0);
        page.await?.try_map(|stored| self.unseal_source(stored))
    }

    /// The sources that read a queue.
    pub async fn queue_sources(&self) -> Result<Vec<Source>> {
        let likely = sources().and_sql("strpos(s.settings, 'broker://') > 0");
        let mut found = Vec::new();
        for stored in self.select(likely, "").await? {
            let source = self.unseal_source(stored)?.source;
            found.extend(source.settings.queue.is_some().then_some(source));
        }
        Ok(found)
    }

    pub async fn create_source(
        &self,
        settings: SourceSettings,
        secret: Option<String>,
    ) -> Result<SourceRecord> {
        let id = self.new_id::<AppId>().for_source();
        let secrets = SourceSecrets::new(secret, rand::random());
        let source = Source { id, settings, secrets, updated_at: self.now() };
        let secrets = self.check_and_seal(&source).await?;
        if !self.insert_application(id, "source", &source.settings.application()).await? {
            return Err(Error::Conflict(UID_TAKEN.into()));
        }
        let sql = "INSERT INTO sources (app_id, settings, secrets, refused, duplicates)
                   VALUES ($1, $2, $3, 0, 0)";
        self.execute(sql, params![id, Json(&source.settings), secrets]).await?;
        Ok(SourceRecord { source, refused: 0, duplicates: 0 })
    }

    /// Lets `edit` change a source, and brings its endpoints and its gaps into line.
    pub async fn update_source(
        &self,
        id: AppId,
        edit: impl FnOnce(&mut Source) -> Result<(), Invalid>,
    ) -> Result<SourceRecord> {
        self.seize_first_lanes(id).await?;
        self.raise_routing_version(id).await?;
        let mut record = self.source(&Ref::Id(id)).await?;
        let source = &mut record.source;
        let ordering = source.settings.ordering.clone();
        edit(source)?;
        source.updated_at = self.now();

        let secrets = self.check_and_seal(source).await?;
        let saved = self.save_application(id, &source.settings.application()).await;
        saved.map_err(|error| error.or_conflict(UID_TAKEN))?;
        let sql = "UPDATE sources SET settings = $2, secrets = $3 WHERE app_id = $1";
        self.execute(sql, params![id, Json(&source.settings), secrets]).await?;

        if let Some(new) = &source.settings.ordering
            && !ordering.as_ref().is_some_and(|old| old.numbers_like(new))
        {
            self.note_renumbering(id).await?;
        }
        if source.settings.ordering != ordering {
            self.start_chore(id, Chore::RebindEndpoints).await?;
            self.start_chore(id, Chore::ReviewGaps).await?;
        }
        Ok(record)
    }

    pub async fn delete_source(&self, id: AppId) -> Result<()> {
        self.delete_application(id).await?;
        self.execute("DELETE FROM sources WHERE app_id = $1", params![id]).await?;
        self.execute("DELETE FROM emails WHERE subject_id = $1", params![id]).await
    }

    /// Gives an ordered source's endpoint the ordering that keeps the source's.
    pub(crate) async fn bind_to_source(&self, endpoint: &mut Endpoint) -> Result<()> {
        if endpoint.app_id.is_source()
            && let Some(ordering) = self.source_ordering(endpoint.app_id).await?
        {
            endpoint.settings.ordering = ordering.of_endpoints();
        }
        Ok(())
    }

    pub(super) async fn source_settings(&self, id: AppId) -> Result<Option<SourceSettings>> {
        let settings =
            self.first("SELECT settings FROM sources WHERE app_id = $1", params![id]).await?;
        Ok(settings.map(|Json(settings)| settings))
    }

    pub(super) async fn source_ordering(&self, id: AppId) -> Result<Option<SourceOrdering>> {
        Ok(self.source_settings(id).await?.and_then(|settings| settings.ordering))
    }

    async fn check_and_seal(&self, source: &Source) -> Result<Bytes> {
        source.verifier(self.now())?;
        check_uid::<AppId>(source.settings.uid.as_ref())?;
        let secrets = serde_json::to_vec(&source.secrets).map_err(Error::internal)?;
        self.seal(source.id.bits(), &secrets).await
    }

    fn unseal_source(&self, stored: Stored) -> Result<SourceRecord> {
        let (id, Json(settings), secrets, updated_at, (refused, duplicates)) = stored;
        let secrets = self.unseal(id.bits(), &secrets)?;
        let secrets = serde_json::from_slice(&secrets).map_err(Error::internal)?;
        Ok(SourceRecord {
            source: Source { id, settings, secrets, updated_at },
            refused,
            duplicates,
        })
    }
}
