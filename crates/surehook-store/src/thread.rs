//! The thread that accepts messages, and that makes every write to SQLite.
//!
//! Every publisher waits for it. On the shared runtime, each of its steps would queue behind all the
//! requests and deliveries.

use std::sync::Arc;
use std::thread::ThreadId;

use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

use crate::error::{Error, Result};

/// A handle on the thread, which ends when the last handle is dropped.
#[derive(Clone)]
pub(crate) struct WriterThread {
    runtime: Handle,
    id: ThreadId,
    _running: Arc<oneshot::Sender<()>>,
}

impl WriterThread {
    pub fn start() -> Result<Self> {
        // With this interval, tasks from other threads take turns with its own.
        let mut builder = Builder::new_current_thread();
        let runtime =
            builder.global_queue_interval(2).enable_all().build().map_err(Error::internal)?;
        let handle = runtime.handle().clone();
        let (running, stopped) = oneshot::channel();
        let thread = std::thread::Builder::new().name("writer".into());
        let thread = thread.spawn(move || runtime.block_on(stopped)).map_err(Error::internal)?;
        Ok(Self { runtime: handle, id: thread.thread().id(), _running: running.into() })
    }

    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        let this = self.clone();
        self.runtime.spawn(async move {
            let _this = this;
            task.await;
        });
    }

    /// Runs a task on the thread. A caller that is on the thread already runs it directly.
    pub async fn run<T: Send + 'static>(
        &self,
        task: impl Future<Output = T> + Send + 'static,
    ) -> Result<T> {
        if std::thread::current().id() == self.id {
            return Ok(task.await);
        }
        self.runtime.spawn(task).await.map_err(Error::internal)
    }
}
