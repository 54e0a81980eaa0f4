//! The thread that accepts messages, and that makes every write to SQLite.
//!
//! Every publisher waits for it. On the shared runtime, each of its steps would queue behind all the
//! requests and deliveries.

use std::sync::Arc;
use std::thread::ThreadId;

use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

use crate::error::{Error, Result};

/// The thread ends with the last of these.
#[derive(Clone)]
pub(crate) struct WriterThread {
    runtime: Handle,
    id: ThreadId,
    _running: Arc<oneshot::Sender<()>>,
}

impl WriterThread {
    pub fn start() -> Result<Self> {
        // Its own tasks and those from other threads take turns.
        let runtime = Builder::new_current_thread().global_queue_interval(2).enable_all().build();
        let (runtime, (running, stopped)) = (runtime.map_err(Error::internal)?, oneshot::channel());
        let (handle, thread) = (runtime.handle().clone(), std::thread::Builder::new());
        let thread = thread.name("writer".into()).spawn(move || runtime.block_on(stopped));
        let id = thread.map_err(Error::internal)?.thread().id();
        Ok(Self { runtime: handle, id, _running: running.into() })
    }

    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        let this = self.clone();
        self.runtime.spawn(async move {
            let _this = this;
            task.await;
        });
    }

    /// Runs a task on the thread, and at once if this is it.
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
