//! Running a transaction on whichever database is open.

use std::sync::{Arc, Mutex, OnceLock};

use futures_util::future::BoxFuture;
use tokio::sync::{mpsc, oneshot};

use crate::clock::Clock;
use crate::error::{Error, Result};
use crate::keyring::Keyring;
use crate::location::Location;
use crate::postgres::Postgres;
use crate::shared::Shared;
use crate::sql::{Metered, Mode, SqlFuture, TxBody};
use crate::sqlite::Sqlite;
use crate::thread::WriterThread;
use crate::tx::{ReadTx, WriteTx};
use crate::wakeup::Wakeup;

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

impl Database {
    /// SQLite writes on `thread`. Each commit's wake-ups go to `wakeups`.
    pub fn open(
        location: &Location,
        keyring: Keyring,
        wakeups: mpsc::UnboundedSender<Wakeup>,
        thread: &WriterThread,
    ) -> Result<Self> {
        let clock = Clock::default();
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
            routes: Default::default(),
            filter_results: Default::default(),
            polled: Default::default(),
            background: Default::default(),
            activity: Default::default(),
            published_types: Default::default(),
            token_uses: Mutex::default(),
            node: Mutex::default(),
            wakeups,
            lane_starts: Default::default(),
            key_starts: Default::default(),
            declined_lanes: Default::default(),
            observer: OnceLock::new(),
            compresses: Default::default(),
        });
        Ok(Self { driver, shared })
    }

    /// For use on another runtime, since a connection is driven by the runtime that opened it.
    pub fn with_own_connections(&self) -> Self {
        let driver = match &self.driver {
            Driver::Postgres(postgres) => Driver::Postgres(Arc::new(postgres.with_empty_pool())),
            sqlite @ Driver::Sqlite(_) => sqlite.clone(),
        };
        Self { driver, shared: self.shared.clone() }
    }

    /// The driver, if this is a SQLite database.
    pub fn sqlite(&self) -> Option<&Sqlite> {
        match &self.driver {
            Driver::Sqlite(sqlite) => Some(sqlite),
            Driver::Postgres(_) => None,
        }
    }

    /// Runs a background duty's reads. Unlike `Store::read`, it waits for no turn.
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

    /// Runs a background duty's changes, and commits them if `work` succeeds.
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

    /// Like [`Self::write`], with no time limit. Only one such transaction runs at a time.
    pub fn exclusive<T, E, F>(
        &self,
        work: impl FnOnce(WriteTx) -> F + Send + 'static,
    ) -> impl Future<Output = Result<T, E>> + Send
    where
        F: Future<Output = Result<T, E>> + Send + 'static,
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        self.run_typed(Mode::Exclusive, Box::new(|tx| Box::pin(work(WriteTx::new(tx)))))
    }

    async fn run_typed<T, E>(&self, mode: Mode, job: TypedJob<T, E>) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        let (job, outcome) = hide_result(job);
        outcome(self.run(mode, job).await)
    }

    /// Runs a job in one transaction, and sends its wake-ups once that has committed.
    pub fn run(&self, mode: Mode, job: Job) -> SqlFuture<'_, ()> {
        let shared = self.shared.clone();
        let (keep_wakeups, mut kept_wakeups) = oneshot::channel();
        let body: TxBody = Box::new(move |mut connection, now| {
            if let Some(observer) = shared.observer.get() {
                connection = Arc::new(Metered::new(connection, observer.clone()));
            }
            Box::pin(async move {
                let tx = ReadTx::new(connection, now, shared);
                job(tx.clone()).await?;
                keep_wakeups.send(tx.take_wakeups()).ok();
                Ok(())
            })
        });
        Box::pin(async move {
            match &self.driver {
                Driver::Sqlite(sqlite) => sqlite.transact(mode, body).await?,
                Driver::Postgres(postgres) => postgres.transact(mode, body).await?,
            }
            self.send_wakeups(kept_wakeups.try_recv().unwrap_or_default());
            Ok(())
        })
    }

    pub fn send_wakeups(&self, wakeups: Vec<Wakeup>) {
        for wakeup in wakeups {
            // A process with no dispatcher, such as a migration, has dropped the receiver.
            self.shared.wakeups.send(wakeup).ok();
        }
    }
}

/// A transaction's work. It is boxed at once, so that what runs it is compiled for each type of
/// result, and not for each of hundreds of callers.
pub(crate) type TypedJob<T, E> = Box<dyn FnOnce(ReadTx) -> BoxFuture<'static, Result<T, E>> + Send>;

/// The same with its result hidden, so that the drivers are compiled once.
pub(crate) type Job = TypedJob<(), Error>;

/// Also returns a function. Given how the transaction ended, that returns the work's own result.
pub(crate) fn hide_result<T, E>(
    work: TypedJob<T, E>,
) -> (Job, impl FnOnce(Result<()>) -> Result<T, E>)
where
    T: Send + 'static,
    E: From<Error> + Send + 'static,
{
    let kept = Arc::new(Mutex::new(None));
    let keep = kept.clone();
    let job: Job = Box::new(move |tx| {
        Box::pin(async move {
            let result = work(tx).await;
            let commit = if result.is_ok() { Ok(()) } else { Err(Error::internal("rolled back")) };
            *keep.lock().expect("never poisoned") = Some(result);
            commit
        })
    });
    let outcome = move |ended: Result<()>| {
        let result = kept.lock().expect("never poisoned").take();
        match (result, ended) {
            (Some(Err(own)), _) => Err(own),
            (_, Err(error)) => Err(error.into()),
            (Some(done), Ok(())) => done,
            (None, Ok(())) => unreachable!("a transaction commits only after its work"),
        }
    };
    (job, outcome)
}
