//! The store as its callers hold it, and how a request's transaction waits for its turn.

use std::sync::Arc;
use std::time::Duration;

use surehook_core::access::visibility::Viewer;
use surehook_core::audit::Draft;
use tokio::sync::mpsc;

use crate::auditor::Auditor;
use crate::clock::Clock;
use crate::database::{Database, Job, TypedJob, hide_result};
use crate::error::{Error, Result};
use crate::sql::{Mode, SqlFuture};
use crate::submission::QueuedSubmission;
use crate::turns::Turns;
use crate::tx::{ReadTx, WriteTx};

/// How long a request waits for a turn, or for the writer, before it is refused as overloaded.
pub(crate) const MAX_QUEUE_WAIT: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Store {
    pub(crate) database: Database,
    /// The way to the writer that accepts messages.
    pub(crate) submissions: mpsc::Sender<QueuedSubmission>,
    turns: Arc<Turns>,
    /// The application whose share of the turns it uses. With none, it uses the turns that are kept
    /// for intake.
    application: Option<Arc<str>>,
    viewer: Viewer,
    auditor: Auditor,
}

impl Store {
    pub(crate) fn new(database: Database, submissions: mpsc::Sender<QueuedSubmission>) -> Self {
        let (turns, auditor) = Default::default();
        Self { database, submissions, turns, application: None, viewer: Viewer::Operator, auditor }
    }

    /// Returns once a SQLite database's files hold no trace of what has been erased so far.
    /// PostgreSQL offers no way to ask for that.
    pub async fn finish_erasing(&self) -> Result<()> {
        match self.database.sqlite() {
            Some(sqlite) => sqlite.finish_erasing().await,
            None => Ok(()),
        }
    }

    /// Call this before the process ends. A SQLite database then takes no more writes, and its file
    /// is complete without the write-ahead log.
    pub async fn close(&self) -> Result<()> {
        match self.database.sqlite() {
            Some(sqlite) => sqlite.close().await,
            None => Ok(()),
        }
    }

    /// The same store, where [`Self::read`] and [`Self::write`] find only what a viewer may see.
    pub fn seen_by(&self, viewer: Viewer) -> Self {
        Self { viewer, ..self.clone() }
    }

    /// The same store, where [`Self::write`] commits a request's entries in the audit log together
    /// with its changes.
    pub fn audited_by(self, auditor: Auditor) -> Self {
        Self { auditor, ..self }
    }

    pub fn auditor(&self) -> &Auditor {
        &self.auditor
    }

    /// The same store, where [`Self::read`] and [`Self::write`] take an application's share of the
    /// turns. The name only tells shares apart, and need not exist. A store as it was opened takes
    /// the turns that are kept for intake.
    pub fn for_application(&self, name: &str) -> Self {
        Self { application: Some(name.into()), ..self.clone() }
    }

    /// For tests of plans: from now on, gives `observer` each statement and the work that it took.
    /// Only the first call counts.
    #[doc(hidden)]
    pub fn measure_statements(&self, observer: impl Fn(&str, i64) + Send + Sync + 'static) {
        self.database.shared.observer.get_or_init(|| Arc::new(observer));
    }

    pub fn clock(&self) -> &Clock {
        &self.database.shared.clock
    }

    /// Whether other nodes may be using the database.
    pub fn is_clustered(&self) -> bool {
        self.database.shared.clustered
    }

    /// Runs a request's reads.
    pub fn read<T, E, F>(
        &self,
        work: impl FnOnce(ReadTx) -> F + Send + 'static,
    ) -> impl Future<Output = Result<T, E>> + Send
    where
        F: Future<Output = Result<T, E>> + Send + 'static,
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        self.run_typed(Mode::Read, Box::new(|tx| Box::pin(work(tx))))
    }

    /// Runs a request's changes, and commits them if `work` succeeds.
    pub fn write<T, E, F>(
        &self,
        work: impl FnOnce(WriteTx) -> F + Send + 'static,
    ) -> impl Future<Output = Result<T, E>> + Send
    where
        F: Future<Output = Result<T, E>> + Send + 'static,
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        self.run_typed(Mode::Write, Box::new(|tx| Box::pin(work(WriteTx::new(tx)))))
    }

    async fn run_typed<T, E>(&self, mode: Mode, job: TypedJob<T, E>) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        let (job, outcome) = hide_result(job);
        outcome(self.run(mode, job).await)
    }

    fn run(&self, mode: Mode, job: Job) -> SqlFuture<'_, ()> {
        let job = if matches!(mode, Mode::Read) { job } else { audited(job) };
        Box::pin(self.in_turn(mode, job))
    }

    async fn in_turn(&self, mode: Mode, job: Job) -> Result<()> {
        let turn = self.turns.take(self.application.as_deref(), mode);
        let turn =
            tokio::time::timeout(MAX_QUEUE_WAIT, turn).await.map_err(|_| Error::Overloaded)?;
        let database = self.database.clone();
        let viewer = self.viewer.clone();
        let auditor = self.auditor.clone();
        let job: Job = Box::new(|tx| job(tx.for_request(viewer, auditor)));
        // In a task of its own, the transaction ends and sends its wake-ups even if the caller
        // hangs up.
        let task = tokio::spawn(async move {
            let _turn = turn;
            database.run(mode, job).await
        });
        task.await.map_err(Error::internal)?
    }
}

/// Ends a job that writes with its entries in the audit log.
fn audited(job: Job) -> Job {
    Box::new(|tx| {
        Box::pin(async move {
            if let Err(error) = job(tx.clone()).await {
                tx.auditor().with(Draft::roll_back);
                return Err(error);
            }
            WriteTx::new(tx).audit_log().append_drafted().await
        })
    })
}
