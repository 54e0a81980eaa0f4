//! How a handler says that it failed.

use std::fmt::Display;
use std::time::Duration;

use crate::error::with_causes;

/// Why a handler failed. Its changes are rolled back, and the cause is kept with the row.
///
/// `?` turns any error into a failure that is retried with backoff, until the source's attempts
/// are used up.
#[derive(Debug)]
pub struct Failure {
    pub(crate) cause: String,
    pub(crate) retry_in: Option<Duration>,
    pub(crate) park: bool,
}

impl Failure {
    /// The row is tried again with backoff, until the source's attempts are used up.
    pub fn retry(cause: impl Display) -> Self {
        Self { cause: cause.to_string(), retry_in: None, park: false }
    }

    /// The row is tried again after a wait of your own, of at most a year.
    pub fn retry_in(wait: Duration, cause: impl Display) -> Self {
        Self { retry_in: Some(wait.min(Duration::from_hours(365 * 24))), ..Self::retry(cause) }
    }

    /// Trying again cannot help, so the row waits for an operator.
    pub fn park(cause: impl Display) -> Self {
        Self { park: true, ..Self::retry(cause) }
    }
}

impl<E: Into<Box<dyn std::error::Error + Send + Sync>>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::retry(with_causes(&*error.into()))
    }
}
