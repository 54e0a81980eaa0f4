use surehook_postgres::{ConnectError, describe, is_transient};
use tokio_postgres::error::SqlState;

use crate::schema::VERSION;

/// Why a call to the mailbox failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument breaks a rule, so the same call will fail again.
    #[error("{0}")]
    Invalid(String),
    /// There is no such row or gap.
    #[error("{0}")]
    NotFound(String),
    /// Schema `surehook` is missing. See [`Mailbox::install`](crate::Mailbox::install).
    #[error(
        "the mailbox is not installed in this database: run `surehook mailbox install --database URL`"
    )]
    NotInstalled,
    /// The schema is an earlier release's. Nothing was changed, and its rows wait.
    #[error(
        "the mailbox is at version {installed}, and this program needs {VERSION}: \
         run `surehook mailbox install --database URL`"
    )]
    Outdated {
        /// The version that the database has.
        installed: i32,
    },
    /// The mailbox belongs to a server database, and not to the caller.
    #[error("{0}")]
    BoundElsewhere(String),
    /// The database can never hold a mailbox, as when its encoding is not UTF-8.
    #[error("{0}")]
    Unusable(String),
    /// Another worker claimed the row, or an operator finished it.
    #[error("the claim was overtaken")]
    Overtaken,
    /// No connection, or no answer. If that was during a commit, it may have happened.
    #[error("the database is unavailable: {0}")]
    Unavailable(String),
    /// Anything else that PostgreSQL or its driver refused.
    #[error("{}", describe(.0))]
    Database(tokio_postgres::Error),
}

impl Error {
    /// The SQLSTATE of an [`Error::Database`], such as that of a unique violation.
    pub fn code(&self) -> Option<&SqlState> {
        match self {
            Self::Database(error) => error.code(),
            _ => None,
        }
    }

    /// Whether the fault is transient: the same call may work later, with nobody changing anything.
    pub fn is_passing(&self) -> bool {
        matches!(self, Self::Unavailable(_)) || self.code().is_some_and(is_transient)
    }

    /// Whether the statement named something that an older schema, or none, lacks.
    pub(crate) fn is_missing_object(&self) -> bool {
        let missing = [SqlState::UNDEFINED_FUNCTION, SqlState::UNDEFINED_COLUMN];
        matches!(self, Self::NotInstalled) || self.code().is_some_and(|code| missing.contains(code))
    }

    /// Whether the transaction lost a race with another, and can be run again at once.
    pub(crate) fn is_conflict(&self) -> bool {
        matches!(
            self.code(),
            Some(&SqlState::T_R_DEADLOCK_DETECTED | &SqlState::T_R_SERIALIZATION_FAILURE)
        )
    }
}

impl From<ConnectError> for Error {
    fn from(error: ConnectError) -> Self {
        match error {
            ConnectError::Unavailable(cause) => Self::Unavailable(cause),
            ConnectError::Encoding(_) => Self::Unusable(error.to_string()),
        }
    }
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        let cause = describe(&error);
        let broken =
            std::error::Error::source(&error).is_some_and(|cause| cause.is::<std::io::Error>());
        match error.code() {
            Some(&SqlState::INVALID_PARAMETER_VALUE | &SqlState::CHARACTER_NOT_IN_REPERTOIRE) => {
                Self::Invalid(cause)
            }
            Some(&SqlState::NO_DATA_FOUND) => Self::NotFound(cause),
            Some(&SqlState::INVALID_SCHEMA_NAME | &SqlState::UNDEFINED_TABLE)
                if cause.split(['"', '.']).any(|name| name == "surehook") =>
            {
                Self::NotInstalled
            }
            Some(state) if state.code() == "SH001" => Self::Overtaken,
            Some(state) if state.code() == "SH002" => Self::BoundElsewhere(cause),
            None if broken || error.is_closed() => Self::Unavailable(cause),
            _ => Self::Database(error),
        }
    }
}

/// An error with its causes, as one line.
pub(crate) fn with_causes(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// Text from outside, without the one character that PostgreSQL cannot store.
pub(crate) fn storable(text: &str) -> String {
    text.replace('\0', "\u{FFFD}")
}

pub(crate) fn panic_message(panic: &(dyn std::any::Any + Send)) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    format!("panicked: {}", text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("?"))
}
