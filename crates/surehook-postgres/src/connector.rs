//! Tries the hosts, their addresses and the ways that `sslmode` allows, until one gives a connection.

use std::net::IpAddr;
use std::ops::Deref;
use std::sync::Arc;

use tokio::task::AbortHandle;
use tokio_postgres::config::SslMode;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config, Error};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::environment::ThisProcess;
use crate::hosts::Host;
use crate::settings::Settings;
use crate::{BadUrl, describe, password_file, pooler, tls};

/// Why no connection was made.
#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    /// No server could be reached, or each refused the login.
    #[error("{0}")]
    Unavailable(String),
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
pub struct Connector(Arc<Settings>);

impl Connector {
    /// Checks a connection string, without connecting. What it leaves out is taken from libpq's
    /// environment variables and files.
    pub fn new(url: &str) -> Result<Self, BadUrl> {
        let settings = Settings::parse(url, &ThisProcess)?;
        settings.tls.connector()?;
        Ok(Self(Arc::new(settings)))
    }

    /// Opens a connection. Certificates and the password file are read each time, so they may be
    /// renewed. Only a `connect_timeout` limits the login, so set a time limit of your own.
    pub async fn connect(&self) -> Result<Connection, ConnectError> {
        let tls =
            self.0.tls.connector().map_err(|BadUrl(cause)| ConnectError::Unavailable(cause))?;
        let mut hosts: Vec<_> = self.0.hosts.iter().collect();
        if self.0.shuffle_hosts {
            fastrand::shuffle(&mut hosts);
        }
        let mut causes = Vec::new();
        for &host in &hosts {
            match self.connect_to_host(host, &tls).await {
                Ok(connection) => return connection.in_utf8(),
                Err(cause) if hosts.len() == 1 => causes.push(cause),
                Err(cause) => causes.push(format!("{} port {}: {cause}", host.name, host.port)),
            }
        }
        Err(ConnectError::Unavailable(causes.join("; ")))
    }

    async fn connect_to_host(
        &self,
        host: &Host,
        tls: &MakeRustlsConnect,
    ) -> Result<Connection, String> {
        let config = self.config_for(host);
        if host.is_socket() {
            return self.in_time(self.log_in(config, &[SslMode::Disable], tls)).await;
        }
        let mut causes = Vec::new();
        for address in self.addresses(host).await? {
            let mut config = config.clone();
            config.hostaddr(address);
            match self.in_time(self.log_in(config, self.0.tls.attempts, tls)).await {
                Ok(connection) => return Ok(connection),
                Err(cause) => causes.push(cause),
            }
        }
        causes.dedup();
        Err(causes.join("; "))
    }

    fn config_for(&self, host: &Host) -> Config {
        let mut config = self.0.config.clone();
        config.host(&host.name).port(host.port);
        if let (None, Some(file)) = (config.get_password(), &self.0.password_file) {
            let port = host.port.to_string();
            let dbname = config.get_dbname().unwrap_or_default();
            let user = config.get_user().unwrap_or_default();
            let wanted = [host.name_in_password_file(), &port, dbname, user];
            if let Some(password) = password_file::find(file, wanted) {
                config.password(password);
            }
        }
        config
    }

    async fn addresses(&self, host: &Host) -> Result<Vec<IpAddr>, String> {
        if let Some(address) = host.address {
            return Ok(vec![address]);
        }
        let found = tokio::net::lookup_host((&*host.name, host.port)).await;
        let found = found.map_err(|error| format!("cannot look up the host: {error}"))?;
        let mut addresses: Vec<_> = found.map(|address| address.ip()).collect();
        if self.0.shuffle_hosts {
            fastrand::shuffle(&mut addresses);
        }
        Ok(addresses)
    }

    async fn in_time(
        &self,
        login: impl Future<Output = Result<Connection, String>>,
    ) -> Result<Connection, String> {
        let Some(limit) = self.0.connect_timeout else { return login.await };
        let late = |_| format!("no answer within the connect_timeout of {} s", limit.as_secs());
        tokio::time::timeout(limit, login).await.map_err(late)?
    }

    /// Logs in at one address, with each of `attempts` in turn.
    async fn log_in(
        &self,
        mut config: Config,
        attempts: &[SslMode],
        tls: &MakeRustlsConnect,
    ) -> Result<Connection, String> {
        let mut causes = Vec::new();
        for &mode in attempts {
            let error = match config.ssl_mode(mode).connect(tls.clone()).await {
                Ok((client, driver)) => {
                    let encoding = driver.parameter("server_encoding").map(str::to_owned);
                    let driver = tokio::spawn(driver).abort_handle();
                    return Ok(Connection { client, driver, encoding, settings: self.0.clone() });
                }
                Err(error) => error,
            };
            causes.push(explain(&error));
            if !self.may_try_the_other_way(&error) {
                break;
            }
        }
        causes.dedup();
        Err(causes.join("; then "))
    }

    /// `pg_hba.conf` may take a login only with TLS or only without, and the two sides may have no
    /// TLS in common. But a certificate that was to be checked is never given up on.
    fn may_try_the_other_way(&self, error: &Error) -> bool {
        // The driver tells a connection that broke in the handshake only by its words.
        let is_tls = tls::cause_of(error).is_some() || error.to_string().contains("TLS handshake");
        error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION)
            || (is_tls && !self.0.tls.checks_certificate())
    }
}

fn explain(error: &Error) -> String {
    match (tls::cause_of(error), describe(error)) {
        (Some(cause), _) => tls::explain(cause),
        (None, cause) if cause.ends_with("password missing") => {
            "the server asks for a password: give it in the connection string, in PGPASSWORD, or \
             in a password file that only its owner may read (chmod 600)"
                .into()
        }
        (None, cause) => cause,
    }
}

/// A client whose socket closes as soon as it is dropped.
pub struct Connection {
    client: Client,
    driver: AbortHandle,
    encoding: Option<String>,
    settings: Arc<Settings>,
}

impl Connection {
    /// Whether no pooler is in between, so that a prepared statement outlasts its transaction.
    pub async fn is_direct(&self) -> Result<bool, Error> {
        if self.settings.is_pooled {
            return Ok(false);
        }
        let name = self.settings.config.get_application_name().unwrap_or_default();
        pooler::is_absent(&self.client, name).await
    }

    fn in_utf8(mut self) -> Result<Self, ConnectError> {
        match self.encoding.take().filter(|name| name != "UTF8") {
            Some(encoding) => Err(ConnectError::Encoding(encoding)),
            None => Ok(self),
        }
    }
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
