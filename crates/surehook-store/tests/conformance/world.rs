//! A new store with one application, and short ways to fill and read it.

use serde_json::{Value, json};
use surehook_core::model::endpoint::Endpoint;
use surehook_store::{
    AttemptFilter, AttemptRecord, Delivery, EndpointCounts, Keyring, Location, PageRequest,
    Publish, Receipt, Ref, Result, Store, Verdict, Wakeup, WriteTx,
};
use surehook_testkit::{Database, MASTER_KEY};
use surehook_types::id::{AppId, EndpointId, MessageId};
use surehook_types::message::Event;
use surehook_types::time::Timestamp;
use tempfile::TempDir;
use tokio::sync::mpsc::{self, UnboundedReceiver};

#[derive(Clone, Copy)]
pub enum Kind {
    Sqlite,
    Postgres,
    PgBouncer,
}

pub enum Home {
    Folder(TempDir),
    Database(Database),
}

pub struct World {
    pub store: Store,
    pub app: AppId,
    pub location: Location,
    pub home: Home,
    wakeups: UnboundedReceiver<Wakeup>,
}

impl World {
    pub async fn new(kind: Kind) -> Self {
        if let Kind::Sqlite = kind {
            let folder = tempfile::tempdir().unwrap();
            let location = Location::Sqlite(folder.path().join("surehook.db"));
            return Self::at(location, Home::Folder(folder)).await;
        }
        let database = Database::new().await;
        let url = match kind {
            Kind::PgBouncer => database.pooled_url(),
            _ => database.url.clone(),
        };
        Self::at(Location::Postgres(url.into()), Home::Database(database)).await
    }

    pub async fn at(location: Location, home: Home) -> Self {
        let (sender, wakeups) = mpsc::unbounded_channel();
        let store = Store::open(&location, keyring(MASTER_KEY), sender).await.unwrap();
        let settings = serde_json::from_value(json!({"name": "Test", "uid": "test"})).unwrap();
        let app = run!(store.write, |tx| tx.applications().create(settings)).unwrap().id;
        Self { store, app, location, home, wakeups }
    }

    /// Another node's store. SQLite has only the one.
    pub async fn other_store(&self) -> Store {
        match self.store.is_clustered() {
            true => open(&self.location, MASTER_KEY).await.unwrap(),
            false => self.store.clone(),
        }
    }

    /// Runs SQL behind the store's back, and gives the first column, which must be text.
    pub async fn sql(&self, sql: &str) -> Vec<String> {
        match &self.home {
            Home::Folder(folder) => {
                let file = rusqlite::Connection::open(folder.path().join("surehook.db")).unwrap();
                let mut statement = file.prepare(sql).unwrap();
                statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
            }
            Home::Database(database) => {
                let sql = format!(
                    "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
                     SET search_path = surehook_server; {sql}"
                );
                database.query(&sql).await.into_iter().map(|mut row| row.remove(0)).collect()
            }
        }
    }

    pub async fn count(&self, table: &str) -> usize {
        self.sql(&format!("SELECT CAST(count(*) AS text) FROM {table}")).await[0].parse().unwrap()
    }

    pub fn now(&self) -> Timestamp {
        self.store.clock().now()
    }

    /// The wake-ups since this was last called.
    pub async fn wakeups(&mut self) -> Vec<Wakeup> {
        // A commit's wake-ups follow its answers, and come before the next commit.
        self.judge([]).await;
        std::iter::from_fn(|| self.wakeups.try_recv().ok()).collect()
    }

    pub async fn endpoint(&self, settings: Value) -> Endpoint {
        create_endpoint(&self.store, self.app, settings).await
    }

    pub fn request(&self, events: impl IntoIterator<Item = Event>) -> Publish {
        let events = events.into_iter().map(Ok).collect();
        Publish { app: Ref::Id(self.app), events, key: None, partial: false }
    }

    pub async fn judge(&self, events: impl IntoIterator<Item = Event>) -> Vec<Verdict> {
        verdicts(self.store.publish(self.request(events)).await)
    }

    pub async fn publish<const N: usize>(&self, events: [Event; N]) -> [MessageId; N] {
        let verdicts = self.judge(events).await;
        std::array::from_fn(|at| accepted(&verdicts[at]).0)
    }

    /// The delivery of a message that has just one.
    pub async fn delivery(&self, message: MessageId) -> Delivery {
        let app = self.app;
        let page =
            run!(self.store.read, |tx| tx.deliveries().list_for_message(app, message, first(9)));
        let [(_, delivery)] = page.unwrap().items.try_into().unwrap();
        delivery
    }

    pub async fn attempts(&self, message: MessageId) -> Vec<AttemptRecord> {
        let (app, filter) =
            (self.app, AttemptFilter { message: Some(message), ..Default::default() });
        let page = run!(self.store.read, |tx| tx.attempts().list(app, &filter, false, first(99)));
        page.unwrap().items.into_iter().map(|(_, record)| record).collect()
    }

    pub async fn counts(&self, id: EndpointId) -> EndpointCounts {
        run!(self.store.read, |tx| tx.counts().of_endpoint(id, Timestamp::MIN, Timestamp::MAX))
            .unwrap()
    }
}

pub async fn open(location: &Location, master_key: &str) -> Result<Store> {
    Store::open(location, keyring(master_key), mpsc::unbounded_channel().0).await
}

fn keyring(master_key: &str) -> Keyring {
    Keyring { master: master_key.parse().unwrap(), next: None }
}

pub async fn create_endpoint(store: &Store, app: AppId, settings: Value) -> Endpoint {
    run!(store.write, |tx| add_endpoint(&tx, app, settings)).unwrap()
}

pub async fn add_endpoint(tx: &WriteTx, app: AppId, mut settings: Value) -> Result<Endpoint> {
    settings["url"] = "https://receiver.example/hook".into();
    let settings = serde_json::from_value(settings).unwrap();
    let secret = "whsec_BwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcH".parse().unwrap();
    let mut endpoint = Endpoint::new(tx.new_id(), app, settings, secret)?;
    tx.endpoints().create(&mut endpoint).await.map(|()| endpoint)
}

pub fn event() -> Event {
    Event::new("test.event".parse().unwrap(), "{}".into())
}

pub fn keyed(key: &str) -> Event {
    Event { key: Some(key.parse().unwrap()), ..event() }
}

pub fn with_id(event_id: &str, event: Event) -> Event {
    Event { event_id: Some(event_id.parse().unwrap()), ..event }
}

pub fn first<C>(limit: usize) -> PageRequest<C> {
    PageRequest { limit, descending: false, cursor: None }
}

#[track_caller]
pub fn verdicts(receipt: Result<Receipt>) -> Vec<Verdict> {
    let Ok(Receipt::Judged { verdicts, .. }) = receipt else { panic!("{receipt:?}") };
    verdicts
}

#[track_caller]
pub fn accepted(verdict: &Verdict) -> (MessageId, Option<i64>) {
    let &Verdict::Accepted { id, sequence } = verdict else { panic!("{verdict:?}") };
    (id, sequence)
}
