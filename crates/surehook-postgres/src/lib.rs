//! Connecting to PostgreSQL, and reading its errors, for Surehook's store and mailbox.

#![deny(missing_docs)]

mod parameters;
mod settings;
mod tls;

use std::error::Error as _;
use std::ops::Deref;

pub use parameters::is_connection_string;
use tokio::task::AbortHandle;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config, Error};
use tokio_postgres_rustls::MakeRustlsConnect;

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

/// Why no connection was made.
#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    /// The server could not be reached, or refused the login.
    #[error("{}", describe(.0))]
    Driver(Error),
    /// The database has this encoding, and not UTF-8. It would refuse some text, or cut it in the
    /// middle of a character.
    #[error(
        "the database's encoding is {0}, and Surehook needs UTF-8: \
         use one made with CREATE DATABASE … ENCODING 'UTF8' TEMPLATE template0"
    )]
    Encoding(String),
}

/// Opens connections to the writable server of a `postgres://` URL, or of libpq's `key=value` form.
#[derive(Clone)]
pub struct Connector {
    config: Config,
    tls: MakeRustlsConnect,
}

impl Connector {
    /// Checks a connection string, without connecting. What it leaves out about TLS is taken from
    /// libpq's environment variables and files.
    pub fn new(url: &str) -> Result<Self, BadUrl> {
        let (config, tls) = settings::parse(url, &settings::ThisProcess)?;
        Ok(Self { config, tls: tls.connector()? })
    }

    /// Opens a connection. The URL's `connect_timeout` does not cover the login, so set a time
    /// limit of your own.
    pub async fn connect(&self) -> Result<Connection, ConnectError> {
        let connected = self.config.connect(self.tls.clone()).await;
        let (client, driver) = connected.map_err(ConnectError::Driver)?;
        if let Some(encoding) = driver.parameter("server_encoding").filter(|name| *name != "UTF8") {
            return Err(ConnectError::Encoding(encoding.to_owned()));
        }
        Ok(Connection { client, driver: tokio::spawn(driver).abort_handle() })
    }
}

/// A client whose socket closes as soon as it is dropped.
pub struct Connection {
    client: Client,
    driver: AbortHandle,
}

impl Deref for Connection {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Drop for Connection {
    /// The driver would otherwise wait for answers that may never come.
    fn drop(&mut self) {
        self.driver.abort();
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
