use std::net::SocketAddr;

use surehook_testkit::Database;

use super::counterpart::{Arrival, Counterpart};
use crate::bridge::rig::installed;

pub struct Inbox(Database);

impl Counterpart for Inbox {
    async fn start() -> Self {
        let database = installed().await;
        let reject = "CREATE FUNCTION reject() RETURNS trigger LANGUAGE plpgsql AS $$
                      BEGIN PERFORM surehook._refuse('payload', 'is not wanted'); END $$;
                      CREATE TRIGGER reject BEFORE INSERT ON surehook.inbox
                      FOR EACH ROW EXECUTE FUNCTION reject()";
        database.query(reject).await;
        Self(database)
    }

    fn address(&self) -> SocketAddr {
        self.0.url.socket_addrs(|| Some(5_432)).unwrap()[0]
    }

    fn flags(&self, gate: SocketAddr) -> Vec<String> {
        let login = format!("{}:{}", self.0.url.username(), self.password());
        let database = self.0.url.path();
        vec![format!("--mailbox=shop=postgres://{login}@{gate}{database}?sslmode=disable")]
    }

    fn url(&self, _: SocketAddr) -> String {
        "mailbox://shop/events".into()
    }

    fn password(&self) -> String {
        self.0.url.password().unwrap_or("not-asked-for").into()
    }

    async fn accept(&mut self) {
        self.0.query("DROP TRIGGER reject ON surehook.inbox").await;
    }

    async fn arrivals(&self) -> Vec<Arrival> {
        let sql = "SELECT event_id, convert_from(body, 'UTF8') FROM surehook.inbox ORDER BY id";
        let rows = self.0.query(sql).await;
        rows.iter().map(|row| Arrival { id: row[0].clone(), payload: row[1].clone() }).collect()
    }
}
