//! A request's work that would hold up the runtime's other tasks.

use surehook_store::Error;
use tokio::task::spawn_blocking;

/// For work that takes time in proportion to the size of a body or a payload.
pub async fn off_the_runtime<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Error> {
    spawn_blocking(work).await.map_err(|error| Error::Internal(error.to_string()))
}
