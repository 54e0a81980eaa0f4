//! How large a mailbox has grown.

use serde::{Deserialize, Serialize};

use crate::param::instant;
use crate::{Error, Mailbox, Timestamp};

/// The size of the outbox and the inbox together, with their finished rows.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = MailboxSize))]
#[non_exhaustive]
pub struct Size {
    /// On disk, with their indexes.
    pub bytes: i64,
    /// As PostgreSQL estimated when it last analysed them.
    pub rows: i64,
    /// When a server or a command last pruned them.
    pub pruned_at: Option<Timestamp>,
}

impl Mailbox {
    /// Reads the catalogue, and no row.
    pub async fn size(&self) -> Result<Size, Error> {
        let sql = "SELECT sum(pg_total_relation_size(oid))::bigint AS bytes,
                          sum(greatest(reltuples, 0)::bigint)::bigint AS rows,
                          (SELECT pruned_at FROM surehook.identity)
                   FROM pg_catalog.pg_class
                   WHERE oid IN ('surehook.outbox'::regclass, 'surehook.inbox'::regclass)";
        let row = self.pool.call(sql, &[]).await?.remove(0);
        let pruned_at = instant(&row, "pruned_at");
        Ok(Size { bytes: row.get("bytes"), rows: row.get("rows"), pruned_at })
    }
}
