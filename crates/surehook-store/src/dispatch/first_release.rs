//! Sharing a cluster with nodes of version 0.1.0, until a rolling upgrade has replaced them.
//!
//! Such a node can neither start nor join again once the schema is upgraded. So when the last one
//! is gone, it is gone for good.

use surehook_types::time::Timestamp;

use crate::error::{Error, Result};
use crate::handles::Nodes;
use crate::sql::params;

impl Nodes<'_> {
    /// Whether a node of version 0.1.0 is running. It does not store events' origins, and ignores
    /// the settings that it does not know.
    pub async fn any_of_first_release(self) -> Result<bool> {
        self.first_release_has_lease_after(self.tx.now()).await
    }

    async fn first_release_has_lease_after(self, time: Timestamp) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM nodes WHERE version = '0.1.0' AND expires_at > $1)";
        Ok(self.tx.is_clustered() && self.tx.first(sql, params![time]).await? == Some(true))
    }

    /// Refuses what a node of version 0.1.0 would ignore, while one is running. `what` is a plural.
    pub(crate) async fn require_upgraded(self, what: &str) -> Result<()> {
        if !self.any_of_first_release().await? {
            return Ok(());
        }
        let cause = "wait until every node is upgraded, and one of version 0.1.0 is running";
        Err(Error::Conflict(format!("{what} {cause}")))
    }

    /// A node of version 0.1.0 would send a compressed payload as it is stored. Even one whose lease
    /// has ended counts, since it may renew that until it is evicted.
    pub(crate) async fn compress_once_upgraded(self) -> Result<()> {
        let shared = self.tx.shared();
        if !shared.may_compress() && !self.first_release_has_lease_after(Timestamp::MIN).await? {
            shared.allow_compressing();
        }
        Ok(())
    }
}
