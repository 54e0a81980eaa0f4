//! A server with the mailbox `shop`, behind PgBouncer, and an application with the uid `shop`.

use serde_json::json;
use surehook_mailbox::Mailbox;
use surehook_testkit::{Database, Server, eventually};

use crate::support::{App, Kind, Storage};

pub const UNSENT: &str = "SELECT id FROM surehook.outbox WHERE state <> 'sent'";

pub struct Rig {
    pub app: App,
    pub server: Server,
    pub storage: Storage,
    pub shop: Database,
}

impl Rig {
    pub async fn new(kind: Kind, flags: &[&str]) -> Self {
        let (storage, shop) = (Storage::new(kind).await, installed().await);
        let server = storage.serve(&[flags, &["--mailbox", &flag("shop", &shop)]].concat()).await;
        Self { app: application(&server, "shop").await, server, storage, shop }
    }

    /// The mailbox's own routes.
    pub fn mailbox(&self) -> App {
        App { api: self.server.api.clone(), path: "/mailbox/shop".into() }
    }
}

pub async fn installed() -> Database {
    let database = Database::new().await;
    Mailbox::new(database.url.as_str()).unwrap().install().await.unwrap();
    database
}

pub fn flag(name: &str, database: &Database) -> String {
    format!("{name}={}", database.pooled_url())
}

pub async fn application(server: &Server, uid: &str) -> App {
    server.api.post("/app", json!({"name": uid, "uid": uid})).await.expect(201);
    App { api: server.api.clone(), path: format!("/app/{uid}") }
}

/// Waits until a query has this many rows.
pub async fn rows(database: &Database, sql: &str, count: usize) -> Vec<Vec<String>> {
    eventually(sql, async || Some(database.query(sql).await).filter(|it| it.len() == count)).await
}

/// Handles this many rows of an inbox's source, and gives these columns of each.
pub async fn handle(database: &Database, source: &str, columns: &str, count: usize) -> Vec<String> {
    let sql = format!(
        "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
         SELECT concat_ws(' ', {columns}), surehook.complete(id, token) FROM surehook.claim('{source}')"
    );
    let mut handled = Vec::new();
    while handled.len() < count {
        handled.push(rows(database, &sql, 1).await.remove(0).remove(0));
    }
    handled
}
