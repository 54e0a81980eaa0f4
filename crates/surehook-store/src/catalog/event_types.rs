use surehook_core::model::event_type::{EventType, EventTypeSettings};
use surehook_types::name::EventTypeName;

use crate::error::{Error, Result};
use crate::handles::{EventTypes, EventTypesMut};
use crate::page::{Page, PageRequest};
use crate::sql::{FromRow, Json, Query, Row, params};

const SELECT: &str = "SELECT name, settings, created_at, updated_at FROM event_types";

impl FromRow for EventType {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            name: row.take()?,
            settings: row.json()?,
            created_at: row.take()?,
            updated_at: row.take()?,
        })
    }
}

impl EventTypes<'_> {
    pub async fn find(self, name: &EventTypeName) -> Result<Option<EventType>> {
        let found = self.tx.first(&format!("{SELECT} WHERE name = $1"), params![name]).await?;
        Ok(found.filter(|it| self.is_visible(it)))
    }

    /// The viewer's list of hidden types may be a moment old, and a type's own flags are not.
    fn is_visible(self, event_type: &EventType) -> bool {
        self.tx.viewer().sees_type_with(event_type.settings.feature_flags.as_deref())
    }

    pub async fn list(
        self,
        include_archived: bool,
        mut request: PageRequest<EventTypeName>,
    ) -> Result<Page<EventType, EventTypeName>> {
        /// Schemas take many times this much once they are parsed.
        const PAGE_BYTES: usize = 2 << 20;

        let listed = |select| {
            self.tx.visibility().confine_event_types(
                Query::new(select).and("(? OR NOT archived)", include_archived),
            )
        };
        let sizes = listed("SELECT name, CAST(octet_length(settings) AS bigint) FROM event_types");
        let name = |(name, _): &(EventTypeName, usize)| name.clone();
        let mut sizes = self.tx.pages().by_column(sizes, "name", request.clone(), name).await?;
        sizes.shorten(PAGE_BYTES, request.is_backward(), |(_, bytes)| *bytes, name);
        request.limit = sizes.items.len().max(1);
        let mut page = self
            .tx
            .pages()
            .by_column(listed(SELECT), "name", request, |it: &EventType| it.name.clone())
            .await?;
        page.items.retain(|it| self.is_visible(it));
        Ok(page)
    }
}

impl EventTypesMut<'_> {
    /// Like `find_event_type`, and keeps others from changing it.
    pub async fn lock(self, name: &EventTypeName) -> Result<Option<EventType>> {
        self.tx.first(&format!("{SELECT} WHERE name = $1 FOR UPDATE"), params![name]).await
    }

    /// Creates or replaces an event type. Unless `replace_live`, only an archived one is replaced.
    pub async fn save(
        self,
        name: &EventTypeName,
        settings: &EventTypeSettings,
        replace_live: bool,
    ) -> Result<EventType> {
        settings.check()?;
        let sql = "INSERT INTO event_types (name, settings, archived, created_at, updated_at)
                   VALUES ($1, $2, $3, $4, $4)
                   ON CONFLICT (name) DO UPDATE SET settings = $2, archived = $3, updated_at = $4
                   WHERE $5 OR event_types.archived
                   RETURNING name, settings, created_at, updated_at";
        let params = params![name, Json(settings), settings.archived, self.tx.now(), replace_live];
        let saved = self.tx.first(sql, params).await?;
        saved.ok_or_else(|| Error::Conflict("an event type with this name exists already".into()))
    }

    pub async fn delete(self, name: &EventTypeName) -> Result<()> {
        self.tx.execute("DELETE FROM event_types WHERE name = $1", params![name]).await
    }
}
