//! The time for which a source has had no endpoint. Its events are then stored and go nowhere, so it
//! needs attention, and its next endpoint is owed them.
//!
//! Callers have raised the owner's routing version, so no other endpoint comes or goes meanwhile.

use surehook_types::id::{AppId, Id, MessageId};
use surehook_types::time::Timestamp;

use crate::error::Result;
use crate::handles::SourcesMut;
use crate::sql::params;

impl SourcesMut<'_> {
    /// If the owner is a source that had no endpoint, returns since when.
    pub(crate) async fn note_endpoint_added(self, owner: AppId) -> Result<Option<Timestamp>> {
        if !owner.is_source() {
            return Ok(None);
        }
        let sql = "SELECT unforwarded_from FROM sources WHERE app_id = $1";
        let from: Option<Option<MessageId>> = self.tx.first(sql, params![owner]).await?;
        let Some(from) = from.flatten() else { return Ok(None) };
        let sql = "UPDATE sources SET unforwarded_from = NULL WHERE app_id = $1";
        self.tx.execute(sql, params![owner]).await?;
        Ok(Some(from.time()))
    }

    pub(crate) async fn note_endpoint_deleted(self, owner: AppId) -> Result<()> {
        if !owner.is_source() {
            return Ok(());
        }
        let sql = "UPDATE sources SET unforwarded_from = $2
                   WHERE app_id = $1
                     AND (SELECT e.id FROM endpoints e WHERE e.app_id = $1
                          ORDER BY e.id LIMIT 1) IS NULL";
        self.tx.execute(sql, params![owner, MessageId::first_at(self.tx.id_time())]).await
    }
}
