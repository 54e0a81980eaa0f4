//! One side's PostgreSQL, and the way to it.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use surehook_mailbox::Mailbox;
use surehook_testkit::{Backup, PgBouncer, Postgres};
use tokio::sync::Mutex;
use tokio::task::block_in_place;

use super::wire::Wire;

/// With these defaults a crash loses the latest commits, unless Surehook asks for durable ones.
const FORGETFUL: [&str; 2] = ["synchronous_commit=off", "wal_writer_delay=10s"];

/// Each side has a server of its own. In a shared log, one side's commit would save another's.
pub struct Database {
    /// Through the wire, and then PgBouncer if there is one.
    pub url: String,
    /// Straight to PostgreSQL, for setting up and looking.
    pub direct: Mailbox,
    pub wire: Arc<Mutex<Wire>>,
    pub pooler: Option<Arc<Mutex<PgBouncer>>>,
    pub postgres: Arc<Mutex<Postgres>>,
}

impl Database {
    pub async fn start(pooled: bool) -> Self {
        let postgres = block_in_place(|| Postgres::start(&FORGETFUL));
        let url = postgres.url();
        let pooler = pooled.then(|| block_in_place(|| PgBouncer::start(&url)));
        let nearest = pooler.as_ref().map_or(url.clone(), |pooler| pooler.url(&url));
        let wire = Wire::to(nearest, "COMMIT\0").await;
        Self {
            url: wire.url.to_string(),
            direct: Mailbox::new(url.as_str()).unwrap(),
            wire: Arc::new(wire.into()),
            pooler: pooler.map(|pooler| Arc::new(pooler.into())),
            postgres: Arc::new(postgres.into()),
        }
    }

    /// Installs this server's version of the mailbox, or upgrades to it.
    pub async fn install_mailbox(&self, server: &Path) {
        let mut install = Command::new(server);
        let url = self.postgres.lock().await.url();
        install.args(["mailbox", "install", "--database", url.as_str()]);
        let output = block_in_place(|| install.output()).unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    pub async fn create_tables(&self, tables: &str) {
        self.direct.transaction(async |tx| tx.batch_execute(tables).await).await.unwrap();
    }

    pub async fn back_up_mailbox(&self) -> Backup {
        let url = self.postgres.lock().await.url();
        block_in_place(|| Backup::of(&url, "surehook"))
    }

    pub async fn restore(&self, backup: &Backup) {
        let url = self.postgres.lock().await.url();
        block_in_place(|| backup.restore(&url));
    }

    /// Gives the first column, which must be text.
    pub async fn texts(&self, sql: &str) -> Vec<String> {
        let rows = self.direct.transaction(async |tx| tx.query(sql, &[]).await).await;
        rows.unwrap().iter().map(|row| row.get(0)).collect()
    }
}
