use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use surehook_postgres::Connector;
use tokio::sync::Notify;

use crate::Error;
use crate::pool::Pool;

/// Enough for a few workers and a relay, and few enough for many instances to share a server.
const DEFAULT_CONNECTIONS: usize = 16;

/// The mailbox in one database. Clones share a pool of connections.
#[derive(Clone)]
pub struct Mailbox {
    pub(crate) pool: Arc<Pool>,
    /// Wake-ups for this process's loops. One may be lost, since each loop also polls.
    pub(crate) published: Arc<Notify>,
    received: Arc<Mutex<HashMap<String, Arc<Notify>>>>,
    /// See [`Mailbox::once`].
    pub(crate) command_key: Option<String>,
}

impl Mailbox {
    /// Checks a `postgres://` URL or libpq's `key=value` form, and heeds libpq's variables and files.
    /// Connections are made as they are needed, up to 16. The database's encoding must be UTF-8.
    pub fn new(url: &str) -> Result<Self, Error> {
        Self::with_connections(url, DEFAULT_CONNECTIONS)
    }

    /// Like [`Mailbox::new`]. Each running handler and transaction holds one connection.
    pub fn with_connections(url: &str, max_connections: usize) -> Result<Self, Error> {
        let connector =
            Connector::new(url.trim()).map_err(|bad| Error::Invalid(bad.to_string()))?;
        let pool = Pool::new(connector, max_connections).into();
        Ok(Self { pool, published: Arc::default(), received: Arc::default(), command_key: None })
    }

    /// Tells this process's relay to look now. [`Mailbox::transaction`] does so by itself; call it
    /// after committing a publish on a connection of your own.
    pub fn wake_relay(&self) {
        self.published.notify_one();
    }

    pub(crate) fn arrivals(&self, source: &str) -> Arc<Notify> {
        let mut received = self.received.lock().expect("nothing panics under this lock");
        received.entry(source.into()).or_default().clone()
    }
}

impl fmt::Debug for Mailbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mailbox").finish_non_exhaustive()
    }
}
