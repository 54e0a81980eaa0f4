//! How background work shares the database: with the applications in turn, and with publishers.

use surehook_types::id::AppId;

use crate::error::{Error, Result};
use crate::handles::BackgroundTurns;
use crate::shared::background::RoundRobin;
use crate::sql::{FromRow, params};
use crate::store::Store;
use crate::tx::WriteTx;

impl Store {
    /// Runs a step of background work. On SQLite only one such step at a time queues for the write
    /// connection, so publishing and recording wait for one of them at most.
    pub(crate) async fn background_step<T, E, F>(
        &self,
        work: impl FnOnce(WriteTx) -> F + Send + 'static,
    ) -> Result<T, E>
    where
        F: Future<Output = Result<T, E>> + Send + 'static,
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        let step = &self.database.shared.background.step;
        let _turn = if self.is_clustered() { None } else { Some(step.lock().await) };
        self.database.write(work).await
    }
}

impl BackgroundTurns<'_> {
    /// Finds the work of the application whose turn it is. `sql` gives the first piece of work, by
    /// application, from the application `$1` on. Its first column is the application.
    pub(crate) async fn next_in_turn<T: FromRow>(
        self,
        round: &RoundRobin,
        sql: &str,
    ) -> Result<Option<(AppId, T)>> {
        let from = round.next_id();
        let mut found: Option<(AppId, T)> = self.tx.first(sql, params![from]).await?;
        if found.is_none() && from > 0 {
            found = self.tx.first(sql, params![0_u128]).await?;
        }
        round.served(found.as_ref().map(|&(app, _)| app));
        Ok(found)
    }
}
