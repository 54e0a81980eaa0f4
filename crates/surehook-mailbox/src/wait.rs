//! How loops wait: for work, for a fault to pass, and for the request to stop.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, FutureExt, Shared};
use tokio::sync::{Mutex, Notify};
use tokio::time::timeout;

use crate::Error;

/// A request to stop that many parts of a loop can watch.
#[derive(Clone)]
pub(crate) struct Stop<'a>(Shared<BoxFuture<'a, ()>>);

impl<'a> Stop<'a> {
    pub fn new(signal: impl Future<Output = ()> + Send + 'a) -> Self {
        Self(signal.boxed().shared())
    }

    /// Runs `work` unless the stop comes first.
    pub async fn or<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.0.clone() => None,
            done = work => Some(done),
        }
    }
}

/// Polls for work on behalf of several idle loops. Only one of them polls at a time, so being idle
/// costs the same at any concurrency.
pub(crate) struct Poller<'a> {
    queue_name: String,
    wakeup: Arc<Notify>,
    poll_every: Duration,
    stop: Stop<'a>,
    turn: Mutex<()>,
}

impl<'a> Poller<'a> {
    pub fn new(
        queue_name: String,
        wakeup: Arc<Notify>,
        poll_every: Duration,
        stop: impl Future<Output = ()> + Send + 'a,
    ) -> Self {
        Self { queue_name, wakeup, poll_every, stop: Stop::new(stop), turn: Mutex::default() }
    }

    pub fn is_stopping(&self) -> bool {
        self.stop.0.clone().now_or_never().is_some()
    }

    /// Polls until there is work, or gives nothing once it is time to stop.
    pub async fn next<T, F>(&self, poll: impl Fn() -> F) -> Option<T>
    where
        F: Future<Output = Result<Option<T>, Error>>,
    {
        let _turn = self.stop.or(self.turn.lock()).await?;
        let mut backoff = Backoff::outage();
        loop {
            match poll().await {
                Ok(Some(work)) => return Some(work),
                Ok(None) => {
                    backoff = Backoff::outage();
                    self.stop.or(timeout(self.poll_every, self.wakeup.notified())).await?.ok();
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot read {}", self.queue_name);
                    self.stop.or(backoff.wait()).await?;
                }
            }
        }
    }
}

/// Waits that double with each fault in a row, with jitter.
pub(crate) struct Backoff {
    next: Duration,
    longest: Duration,
}

impl Backoff {
    /// For a server that is away.
    pub fn outage() -> Self {
        Self { next: Duration::from_millis(100), longest: Duration::from_secs(5) }
    }

    /// For a transaction that lost a race.
    pub fn conflict() -> Self {
        Self { next: Duration::from_millis(4), longest: Duration::from_millis(500) }
    }

    pub async fn wait(&mut self) {
        tokio::time::sleep(self.next.mul_f64(1.0 - fastrand::f64() / 2.0)).await;
        self.next = self.longest.min(self.next * 2);
    }
}
