//! Requests that made no message. All are counted. The latest refusals are kept, and so is each
//! duplicate that could be an event of its own.

use std::collections::BTreeMap;

use bytes::Bytes;
use surehook_core::source::Refusal;
use surehook_types::id::{AppId, IncidentId, MessageId};
use surehook_types::message::{Context, Event, Message};
use surehook_types::name::EventTypeName;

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
            let sql = "UPDATE sources SET refused = refused + $2, duplicates = duplicates + $3
                       WHERE app_id = $1 RETURNING app_id";
            let counts = params![source, refusals.len(), incidents.len() - refusals.len()];
            if self.tx.first::<AppId>(sql, counts).await?.is_some() && !refusals.is_empty() {
                self.keep_latest_refusals(source, &refusals).await?;
            }
        }
        Ok(())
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
