//! Connecting to PostgreSQL, and reading its errors, for Surehook's store and mailbox.

#![deny(missing_docs)]

mod connector;
mod environment;
mod hosts;
mod keys;
mod options;
mod parameters;
mod password_file;
mod pooler;
mod service_file;
mod settings;
mod tls;

use std::error::Error as _;

pub use connector::{ConnectError, Connection, Connector};
pub use parameters::is_connection_string;
use tokio_postgres::Error;
use tokio_postgres::error::SqlState;

/// An expression that makes this transaction's commit reach the disk, whatever the database's
/// default.
pub const DURABLE: &str = "CASE current_setting('synchronous_commit')
    WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END";

/// A connection string that cannot be used. Its message never quotes a password.
#[derive(Debug, thiserror::Error)]
#[error("the connection string is not valid: {0}")]
pub struct BadUrl(String);

impl BadUrl {
    fn new(problem: &str) -> Self {
        Self(problem.to_owned())
    }
}

/// The cause in one line. The detail of a database error can quote a row, so it is left out.
pub fn describe(error: &Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(database), _) => database.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

/// Whether a statement that failed this way may work later, or on another connection.
pub fn is_transient(state: &SqlState) -> bool {
    /// The SQLSTATE classes for connection, transaction state (read-only too), login, missing database, deadlock,
    /// resources, locks, shutdown and timeout, and system errors.
    const CLASSES: [&str; 9] = ["08", "25", "28", "3D", "40", "53", "55", "57", "58"];
    // This state only says that an earlier statement of the transaction failed.
    *state != SqlState::IN_FAILED_SQL_TRANSACTION && CLASSES.contains(&&state.code()[..2])
}
