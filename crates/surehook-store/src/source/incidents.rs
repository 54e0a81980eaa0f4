//! Requests that made no message. All are counted. The latest refusals are kept, and so is each
//! duplicate that could be an event of its own.

use std::collections::BTreeMap;

use bytes::Bytes;
use surehook_core::report::attention::{Refusing, Waiting};
use surehook_core::source::Refusal;
use surehook_types::id::{AppId, IncidentId, MessageId};
use surehook_types::message::{Context, Event, Message, TEST_HEADER};
use surehook_types::name::EventTypeName;
use surehook_types::time::Timestamp;

use crate::error::{Error, Result};
use crate::handles::{Incidents, IncidentsMut};
use crate::page::{Page, PageRequest};
use crate::sql::{Batch, Json, Query, params};

/// For each source.
const KEPT_REFUSALS: usize = 20;

#[derive(Clone, Debug)]
pub enum Incident {
    Refused(Refusal),
    Duplicate,
}

#[derive(Clone, Debug)]
pub struct RefusedRequest {
    pub id: IncidentId,
    pub refusal: Refusal,
}

#[derive(Clone, Debug)]
pub struct Duplicate {
    pub id: IncidentId,
    pub original: MessageId,
    pub event_type: EventTypeName,
    pub context: Option<Context>,
}

impl Incidents<'_> {
    /// A source's latest refused requests, the newest first.
    pub async fn refusals(self, source: AppId) -> Result<Vec<RefusedRequest>> {
        let sql = "SELECT id, refusal FROM incidents WHERE app_id = $1 AND refusal IS NOT NULL
                   ORDER BY id DESC";
        let rows = self.tx.all(sql, params![source]).await?;
        Ok(rows.into_iter().map(|(id, Json(refusal))| RefusedRequest { id, refusal }).collect())
    }

    /// Those of these sources whose latest request was refused.
    ///
    /// A duplicate ends a run of refusals by clearing `refusing_since`. A new event does not, since
    /// that would cost every webhook a write. So this also looks for a message after the refusal.
    pub(crate) async fn refusing(self, sources: &[AppId]) -> Result<Vec<(AppId, Refusing)>> {
        let latest = |column: &str| {
            format!(
                "(SELECT i.{column} FROM incidents i
                  WHERE i.app_id = s.app_id AND i.refusal IS NOT NULL ORDER BY i.id DESC LIMIT 1)"
            )
        };
        let sql = format!(
            r#"SELECT s.app_id, s.refused_in_a_row, s.refusing_since, {}
               FROM batch, sources s
               WHERE s.app_id == batch.id
                 AND (SELECT m.id FROM messages m
                      WHERE m.app_id = s.app_id AND m.id > {}
                        AND coalesce(strpos(m.context, '"{TEST_HEADER}":'), 0) = 0
                      ORDER BY m.id LIMIT 1) IS NULL"#,
            latest("refusal"),
            latest("id"),
        );
        let rows = self.tx.each(&sql, Batch::of(sources).with("id", |id| id)).await?;
        let read = |(id, count, since, latest): (_, _, Option<Timestamp>, Option<Json<_>>)| {
            Some((id, Refusing { requests: Waiting { count, since: since? }, latest: latest?.0 }))
        };
        Ok(rows.into_iter().filter_map(read).collect())
    }

    /// A source's refusals in a row, once these incidents are added.
    async fn refusals_in_a_row(self, source: AppId, new: &[Incident]) -> Result<Option<Waiting>> {
        let is_refusal = |incident: &&Incident| matches!(incident, Incident::Refused(_));
        let count = new.iter().rev().take_while(is_refusal).count();
        if count == 0 {
            return Ok(None);
        }
        let mut run = Waiting { count: count as i64, since: self.tx.now() };
        if count == new.len()
            && let Some((_, earlier)) = self.refusing(&[source]).await?.pop()
        {
            run.count += earlier.requests.count;
            run.since = earlier.requests.since;
        }
        Ok(Some(run))
    }

    /// Lists the duplicates of which a copy was kept.
    pub async fn list_duplicates(
        self,
        source: AppId,
        request: PageRequest<IncidentId>,
    ) -> Result<Page<Duplicate, IncidentId>> {
        let query = Query::new("SELECT id, original_id, event_type, context FROM incidents");
        let query = query.and("app_id = ?", source).and_sql("original_id IS NOT NULL");
        let page = self.tx.pages().by_id(query, "id", request, |row: &(IncidentId, _, _, _)| row.0);
        page.await?.try_map(|(id, original, event_type, context): (_, _, _, Option<Json<_>>)| {
            Ok(Duplicate {
                id,
                original,
                event_type,
                context: context.map(|Json(context)| context),
            })
        })
    }
}

impl IncidentsMut<'_> {
    pub async fn note(self, by_source: BTreeMap<AppId, Vec<Incident>>) -> Result<()> {
        for (source, incidents) in by_source {
            let refusals: Vec<_> = (incidents.iter())
                .filter_map(|incident| match incident {
                    Incident::Refused(refusal) => Some(refusal),
                    Incident::Duplicate => None,
                })
                .collect();
            let run = self.refusals_in_a_row(source, &incidents).await?;
            let sql = "UPDATE sources SET refused = refused + $2, duplicates = duplicates + $3,
                                          refused_in_a_row = $4, refusing_since = $5
                       WHERE app_id = $1 RETURNING app_id";
            let counts = params![
                source,
                refusals.len(),
                incidents.len() - refusals.len(),
                run.map_or(0, |run| run.count),
                run.map(|run| run.since),
            ];
            if self.tx.first::<AppId>(sql, counts).await?.is_some() && !refusals.is_empty() {
                self.keep_latest_refusals(source, &refusals).await?;
            }
        }
        Ok(())
    }

    /// Takes a source's refusals off the list of what needs attention, until it refuses another.
    pub async fn dismiss_refusals(self, source: AppId) -> Result<()> {
        let sql = "UPDATE sources SET refusing_since = NULL WHERE app_id = $1";
        self.tx.execute(sql, params![source]).await
    }

    async fn keep_latest_refusals(self, source: AppId, refusals: &[&Refusal]) -> Result<()> {
        let latest = Batch::of(&refusals[refusals.len().saturating_sub(KEPT_REFUSALS)..])
            .with("app_id", |_| source)
            .with("id", |_| self.tx.new_id::<IncidentId>())
            .with("refusal", Json);
        self.tx.insert("incidents", latest).await?;
        let sql = format!(
            "DELETE FROM incidents WHERE app_id = $1 AND refusal IS NOT NULL AND id <= (
                 SELECT id FROM incidents WHERE app_id = $1 AND refusal IS NOT NULL
                 ORDER BY id DESC LIMIT 1 OFFSET {KEPT_REFUSALS})"
        );
        self.tx.execute(&sql, params![source]).await
    }

    /// Keeps these requests whole. Each comes with the message that it was judged to repeat.
    pub(crate) async fn keep_duplicates(self, copies: &[(&Message, MessageId)]) -> Result<()> {
        let batch = Batch::of(copies)
            .with("app_id", |(copy, _)| copy.app_id)
            .with("id", |_| self.tx.new_id::<IncidentId>())
            .with("original_id", |(_, original)| original)
            .with("event_type", |(copy, _)| &copy.event.event_type)
            .with("content_type", |(copy, _)| &copy.event.content_type)
            .with("context", |(copy, _)| copy.event.context.as_ref().map(Json))
            .with("payload", |(copy, _)| &copy.event.payload);
        self.tx.insert("incidents", batch).await
    }

    /// Makes a message of a duplicate. It has no event id and no key, since both are taken.
    pub async fn release_duplicate(self, source: AppId, id: IncidentId) -> Result<Message> {
        let sql = "DELETE FROM incidents WHERE app_id = $1 AND id = $2 AND original_id IS NOT NULL
                   RETURNING event_type, content_type, context, payload";
        let row: Option<(_, _, Option<Json<_>>, Bytes)> =
            self.tx.first(sql, params![source, id]).await?;
        let (event_type, content_type, context, payload) =
            row.ok_or(Error::NotFound("duplicate"))?;
        let context = context.map(|Json(context)| context);
        let event = Event { content_type, context, ..Event::new(event_type, payload) };
        let message = Message { id: self.tx.new_id(), app_id: source, event };
        self.tx.messages().store_one(message.clone()).await.map(|()| message)
    }
}
