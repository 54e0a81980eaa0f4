//! Opening a database, and running transactions on it.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use surehook_core::access::visibility::Viewer;
use surehook_types::id::NodeId;
use tokio::sync::{mpsc, oneshot};

use crate::accept::{RouteCache, Writer};
use crate::dispatch::ScanStarts;
use crate::insight::Unsaved;
use crate::postgres::Postgres;
use crate::sql::{Metered, Mode, Observer, Reply, Work};
use crate::sqlite::Sqlite;
use crate::thread::WriterThread;
use crate::turns::Turns;
use crate::upkeep::Background;
use crate::{Clock, Error, Keyring, Location, ReadTx, Result, Wakeup, WriteTx};

/// How long a request waits for its turn before it is refused.
pub(crate) const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Store {
    pub(crate) database: Database,
    pub(crate) writer: Writer,
    turns: Arc<Turns>,
    /// Whose turns it takes, if not the intake's.
    application: Option<Arc<str>>,
    viewer: Viewer,
}

#[derive(Clone)]
pub(crate) struct Database {
    driver: Driver,
    pub shared: Arc<Shared>,
}

#[derive(Clone)]
enum Driver {
    Sqlite(Arc<Sqlite>),
    Postgres(Arc<Postgres>),
}

/// What every transaction can reach.
pub(crate) struct Shared {
    pub clustered: bool,
    pub clock: Clock,
    pub keyring: Keyring,
    pub routes: RouteCache,
    pub background: Background,
    pub activity: Unsaved,
    /// This process, once it has joined.
    pub node: Mutex<Option<NodeId>>,
    pub hints: mpsc::UnboundedSender<Wakeup>,
    pub scan_starts: ScanStarts,
    observer: OnceLock<Observer>,
}

impl Store {
    /// Opens and migrates the database. Hints for this node's lanes go to `hints` after each commit.
    pub async fn open(
        location: &Location,
        keyring: Keyring,
        hints: mpsc::UnboundedSender<Wakeup>,
    ) -> Result<Self> {
        let (clock, thread) = (Clock::default(), WriterThread::start()?);
        let driver = match location {
            Location::Sqlite(path) => Driver::Sqlite(Arc::new(Sqlite::open(path, thread.clone())?)),
            Location::Postgres(url) => {
                Driver::Postgres(Arc::new(Postgres::new(url, clock.clone())?))
            }
        };
        let shared = Arc::new(Shared {
            clustered: matches!(driver, Driver::Postgres(_)),
            clock,
            keyring,
            routes: RouteCache::default(),
            background: Background::default(),
            activity: Unsaved::default(),
            node: Mutex::default(),
            hints,
            scan_starts: ScanStarts::default(),
            observer: OnceLock::new(),
        });
        let database = Database { driver, shared };
        database.exclusive(|tx| async move { tx.database().migrate().await }).await?;
        let turns = Arc::default();
        let writer = Writer::start(database.with_own_connections(), &thread);
        let store = Self { writer, database, turns, application: None, viewer: Viewer::Operator };
        // A crash may have interrupted this. If it cannot be done now, a later checkpoint does it.
        if let Err(error) = store.finish_erasing().await {
            tracing::warn!(%error, "the first checkpoint must wait");
        }
        Ok(store)
    }

    /// Returns once a SQLite database's files hold no trace of what has been erased so far.
    /// PostgreSQL offers no way to ask for that.
    pub async fn finish_erasing(&self) -> Result<()> {
        match &self.database.driver {
            Driver::Sqlite(sqlite) => sqlite.finish_erasing().await,
            Driver::Postgres(_) => Ok(()),
        }
    }

    /// For the end of the process. A SQLite file then takes no more writes, and is whole without
    /// its log.
    pub async fn close(&self) -> Result<()> {
        match &self.database.driver {
            Driver::Sqlite(sqlite) => sqlite.close().await,
            Driver::Postgres(_) => Ok(()),
        }
    }

    /// The same store, where [`Self::read`] and [`Self::write`] find only what a viewer may see.
    pub fn seen_by(&self, viewer: Viewer) -> Self {
        Self { viewer, ..self.clone() }
    }

    /// The same store, where [`Self::read`] and [`Self::write`] take an application's share of the
    /// turns. Any name will do. A store as it was opened takes the turns that are kept for intake.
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
    pub async fn read<T, E, F>(
        &self,
        work: impl FnOnce(ReadTx) -> F + Send + 'static,
    ) -> Result<T, E>
    where
        F: Future<Output = Result<T, E>> + Send + 'static,
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        let (job, outcome) = erase(work);
        outcome(self.in_turn(Mode::Read, job).await)
    }

    /// Runs a request's changes, and commits them if `work` succeeds.
    pub async fn write<T, E, F>(
        &self,
        work: impl FnOnce(WriteTx) -> F + Send + 'static,
    ) -> Result<T, E>
    where
        F: Future<Output = Result<T, E>> + Send + 'static,
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        let (job, outcome) = erase(|tx| work(WriteTx::new(tx)));
        outcome(self.in_turn(Mode::Write, job).await)
    }

    async fn in_turn(&self, mode: Mode, job: Job) -> Result<()> {
        let turn = self.turns.take(self.application.as_deref(), mode);
        let turn = tokio::time::timeout(PATIENCE, turn).await.map_err(|_| Error::Overloaded)?;
        let (database, viewer) = (self.database.clone(), self.viewer.clone());
        let job: Job = Box::new(|tx| job(tx.seen_by(viewer)));
        // A task of its own sees the transaction to its end, hints and all, if the caller hangs up.
        let task = tokio::spawn(async move {
            let _turn = turn;
            database.run(mode, job).await
        });
        task.await.map_err(Error::internal)?
    }
}

impl Database {
    /// For use on another runtime, since a connection is driven by the one that opened it.
    fn with_own_connections(&self) -> Self {
        let driver = match &self.driver {
            Driver::Postgres(postgres) => Driver::Postgres(Arc::new(postgres.with_empty_pool())),
            sqlite @ Driver::Sqlite(_) => sqlite.clone(),
        };
        Self { driver, shared: self.shared.clone() }
    }

    /// Runs a background duty's reads. Unlike [`Store::read`], it waits for no turn.
    pub async fn read<T, E, F>(
        &self,
        work: impl FnOnce(ReadTx) -> F + Send + 'static,
    ) -> Result<T, E>
    where
        F: Future<Output = Result<T, E>> + Send + 'static,
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        let (job, outcome) = erase(work);
        outcome(self.run(Mode::Read, job).await)
    }

    /// Runs a background duty's changes, and commits them if `work` succeeds.
    pub async fn write<T, E, F>(
        &self,
        work: impl FnOnce(WriteTx) -> F + Send + 'static,
    ) -> Result<T, E>
    where
        F: Future<Output = Result<T, E>> + Send + 'static,
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        let (job, outcome) = erase(|tx| work(WriteTx::new(tx)));
        outcome(self.run(Mode::Write, job).await)
    }

    /// Like [`Self::write`], with no time limit. Only one such transaction runs at a time.
    pub async fn exclusive<T, E, F>(
        &self,
        work: impl FnOnce(WriteTx) -> F + Send + 'static,
    ) -> Result<T, E>
    where
        F: Future<Output = Result<T, E>> + Send + 'static,
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        let (job, outcome) = erase(|tx| work(WriteTx::new(tx)));
        outcome(self.run(Mode::Exclusive, job).await)
    }

    fn run(&self, mode: Mode, job: Job) -> Reply<'_, ()> {
        let (shared, (keep_hints, mut kept_hints)) = (self.shared.clone(), oneshot::channel());
        let work: Work = Box::new(move |mut connection, now| {
            if let Some(observer) = shared.observer.get() {
                connection = Arc::new(Metered::new(connection, observer.clone()));
            }
            Box::pin(async move {
                let tx = ReadTx::new(connection, now, shared);
                job(tx.clone()).await.map(|()| drop(keep_hints.send(tx.take_wakeups())))
            })
        });
        Box::pin(async move {
            match &self.driver {
                Driver::Sqlite(sqlite) => sqlite.transact(mode, work).await?,
                Driver::Postgres(postgres) => postgres.transact(mode, work).await?,
            }
            self.pass_on(kept_hints.try_recv().unwrap_or_default());
            Ok(())
        })
    }

    pub fn pass_on(&self, hints: Vec<Wakeup>) {
        for hint in hints {
            // Nobody listens in a process that sends nothing.
            self.shared.hints.send(hint).ok();
        }
    }
}

type Job = Box<dyn FnOnce(ReadTx) -> Reply<'static, ()> + Send>;

/// Hides the work's types, so that the drivers are compiled once and not for every caller. The
/// function that comes with the job turns its transaction's result into the work's.
fn erase<T, E, F>(
    work: impl FnOnce(ReadTx) -> F + Send + 'static,
) -> (Job, impl FnOnce(Result<()>) -> Result<T, E>)
where
    F: Future<Output = Result<T, E>> + Send + 'static,
    T: Send + 'static,
    E: From<Error> + Send + 'static,
{
    let (keep, mut kept) = oneshot::channel();
    let job: Job = Box::new(move |tx| {
        Box::pin(async move {
            let result = work(tx).await;
            let verdict = if result.is_ok() { Ok(()) } else { Err(Error::internal("rolled back")) };
            keep.send(result).ok();
            verdict
        })
    });
    let outcome = move |ended: Result<()>| match (kept.try_recv(), ended) {
        (Ok(Err(own)), _) => Err(own),
        (_, Err(error)) => Err(error.into()),
        (done, Ok(())) => done.map_err(Error::internal)?,
    };
    (job, outcome)
}
