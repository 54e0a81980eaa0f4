//! How background work shares the database: with the applications in turn, and with publishers.

use std::sync::Mutex;

use surehook_types::id::{AppId, Id};

use crate::handles::BackgroundTurns;
use crate::sql::{FromRow, params};
use crate::{Error, Result, Store, WriteTx};

#[derive(Default)]
pub(crate) struct Background {
    pub fan_outs: RoundRobin,
    pub chores: RoundRobin,
    pub tasks: RoundRobin,
    /// Held during a step on SQLite.
    step: tokio::sync::Mutex<()>,
}

/// The lowest id of an application that has not had its turn in this round.
#[derive(Default)]
pub(crate) struct RoundRobin(Mutex<u128>);

impl Store {
    /// Runs a step of background work. On SQLite all such steps share one place in the line for
    /// the write connection, so publishing and recording wait for one of them at most.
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
        let from = *round.0.lock().expect("never poisoned");
        let mut found: Option<(AppId, T)> = self.tx.first(sql, params![from]).await?;
        if found.is_none() && from > 0 {
            found = self.tx.first(sql, params![0_u128]).await?;
        }
        let next = found.as_ref().map_or(0, |(app, _)| app.bits() + 1);
        *round.0.lock().expect("never poisoned") = next;
        Ok(found)
    }
}
