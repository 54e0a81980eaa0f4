//! A cluster of real processes, and what its database says of them.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use surehook_testkit::{Client, Database, Process, Server, eventually};

use crate::support::{App, BINARY, Received, Receiver};

/// The database's time, in its tables' unit.
pub const NOW: &str = "(extract(epoch FROM clock_timestamp()) * 1000000)::bigint";

#[derive(Clone, Copy)]
pub enum Route {
    Direct,
    PgBouncer,
}

pub struct Node {
    pub process: Process,
    pub api: Client,
    /// The cluster's application, through this node.
    pub app: App,
    /// Its row in `nodes` when it started.
    pub id: String,
}

impl Node {
    pub async fn stop(&mut self) {
        self.process.signal("TERM");
        assert!(self.process.wait().await.success());
    }
}

/// A database that nodes are started on.
pub struct Cluster {
    pub database: Database,
    /// How nodes reach it.
    pub url: String,
    app: Option<App>,
}

impl Cluster {
    pub async fn new(route: Route) -> Self {
        let database = Database::new().await;
        let url = match route {
            Route::Direct => database.url.clone(),
            Route::PgBouncer => database.pooled_url(),
        };
        Self::on(database, url.into())
    }

    pub fn on(database: Database, url: String) -> Self {
        Self { database, url, app: None }
    }

    pub async fn node(&mut self) -> Node {
        self.start(&mut serve(&self.url)).await
    }

    pub async fn three_nodes(&mut self) -> [Node; 3] {
        [self.node().await, self.node().await, self.node().await]
    }

    /// Returns once the node has joined.
    pub async fn start(&mut self, command: &mut Command) -> Node {
        let ids = "SELECT id FROM nodes";
        let earlier = if self.app.is_some() { self.sql(ids).await } else { Vec::new() };
        let Server { process, api } = Server::start(command).await;
        let id = eventually("the node to join", async || {
            self.sql(ids).await.into_iter().find(|id| !earlier.contains(id))
        })
        .await;
        let app = match &self.app {
            Some(app) => app.through(&api),
            None => self.app.insert(App::create(&api).await).clone(),
        };
        Node { process, api, app, id }
    }

    /// Runs SQL on the server's tables, and gives the first column.
    pub async fn sql(&self, sql: &str) -> Vec<String> {
        let sql = format!(
            "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
             SET search_path = surehook_server; {sql}"
        );
        self.database.query(&sql).await.into_iter().map(|mut row| row.remove(0)).collect()
    }

    /// Counts the rows of a table, which a `WHERE` may follow.
    pub async fn count(&self, rows: &str) -> usize {
        self.sql(&format!("SELECT count(*) FROM {rows}")).await[0].parse().unwrap()
    }

    pub async fn until(&self, rows: &str, check: impl Fn(usize) -> bool) {
        eventually(rows, async || check(self.count(rows).await).then_some(())).await;
    }

    /// Waits for every delivery to be recorded as ended.
    pub async fn drained(&self) {
        self.until("pending", |count| count == 0).await;
    }

    /// Waits for each node to renew its lease twice, which gives it time to do something wrong.
    pub async fn heartbeats(&self) {
        for _ in 0..2 {
            let latest = self.sql("SELECT max(expires_at) FROM nodes").await.remove(0);
            self.until(&format!("nodes WHERE expires_at <= {latest}"), |count| count == 0).await;
        }
    }
}

pub fn serve(database: &str) -> Command {
    Server::command(BINARY, database)
}

pub fn serve_with_clock_off_by(database: &str, seconds: i64) -> Command {
    let mut command = serve(database);
    command.env("LD_PRELOAD", libfaketime()).env("FAKETIME", format!("{seconds:+}"));
    command.env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
    command
}

pub fn libfaketime() -> PathBuf {
    let folders = std::fs::read_dir("/usr/lib").unwrap().map(|entry| entry.unwrap().path());
    let folders = folders.chain(["/usr/lib", "/usr/lib64", "/usr/local/lib"].map(PathBuf::from));
    let mut files = folders.map(|folder| folder.join("faketime/libfaketimeMT.so.1"));
    files.find(|file| file.exists()).expect("libfaketime is missing; scripts/test installs it")
}

pub fn lanes_of(node: &Node) -> String {
    format!("lanes WHERE node_id = '{}'", node.id)
}

/// Makes endpoints at `/0`, `/1` and so on.
pub async fn endpoints(app: &App, receiver: &Receiver, count: usize, settings: Value) {
    for number in 0..count {
        app.endpoint(&format!("{}/{number}", receiver.url), settings.clone()).await;
    }
}

pub async fn backlog(app: &App, count: usize) -> Vec<String> {
    app.publish_all(vec![json!({}); count]).await
}

/// Publishes through each of the nodes at once, a message at a time.
pub async fn publish_through_all(nodes: &[Node; 3], each: usize) -> Vec<String> {
    let publish = async |node: &Node| {
        let mut ids = Vec::new();
        for _ in 0..each {
            ids.push(node.app.publish(json!({})).await);
        }
        ids
    };
    <[_; 3]>::from(tokio::join!(publish(&nodes[0]), publish(&nodes[1]), publish(&nodes[2])))
        .concat()
}

pub fn distinct(requests: &[Received]) -> BTreeSet<(&str, &str)> {
    requests.iter().map(|request| (request.target.as_str(), request.id.as_str())).collect()
}

/// Each of the endpoints got each of the messages, and no other.
#[track_caller]
pub fn assert_all_arrived(receiver: &Receiver, endpoints: usize, ids: &[String]) {
    let requests = receiver.received();
    assert!(requests.iter().all(|request| ids.contains(&request.id)));
    assert_eq!(distinct(&requests).len(), endpoints * ids.len());
}

#[track_caller]
pub fn assert_no_duplicate(receiver: &Receiver) {
    let requests = receiver.received();
    assert_eq!(requests.len(), distinct(&requests).len(), "there are duplicates");
}
