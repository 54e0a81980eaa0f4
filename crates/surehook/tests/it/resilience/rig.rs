//! What most of these tests start from: a server with one application and one endpoint.

use std::time::{Duration, Instant, SystemTime};

use serde_json::{Value, json};
use surehook_testkit::{Server, eventually};
use surehook_types::time::Timestamp;

use crate::operator::shell::{Ran, surehook};
use crate::support::{App, Kind, Received, Receiver, Respond, Storage};

pub const LONG_AGO: &str = "2020-01-01T00:00:00Z";

/// The server's clock follows the database's, so it may be this far from the test's.
const CLOCK_SLACK: f64 = 0.05;

pub struct Rig {
    pub server: Server,
    pub app: App,
    /// It follows [`obey`] until it is told otherwise.
    pub receiver: Receiver,
    /// The endpoint's path within the application.
    pub endpoint: String,
    flags: Vec<String>,
    storage: Storage,
}

impl Rig {
    pub async fn new(kind: Kind, settings: Value) -> Self {
        Self::with_flags(kind, &[], settings).await
    }

    pub async fn with_flags(kind: Kind, flags: &[&str], settings: Value) -> Self {
        let storage = Storage::new(kind).await;
        let (server, receiver) = (storage.serve(flags).await, Receiver::start(obey).await);
        let app = App::create(&server.api).await;
        let endpoint = format!("/endpoint/{}", app.endpoint(&receiver.url, settings).await);
        let flags = flags.iter().map(ToString::to_string).collect();
        Self { server, app, receiver, endpoint, flags, storage }
    }

    pub async fn kill(&mut self) {
        self.server.process.signal("KILL");
        self.server.process.wait().await;
    }

    /// Kills the server and starts another, which need not wait for the first one's lease.
    pub async fn crash_and_restart(&mut self) {
        self.kill().await;
        if let Storage::Postgres(_) = self.storage {
            self.sql("UPDATE nodes SET expires_at = 0").await;
        }
        self.server = Server::start(self.storage.command().args(&self.flags)).await;
        self.app = self.app.through(&self.server.api);
    }

    /// Runs a statement on the server's own tables.
    pub async fn sql(&self, statement: &str) -> Vec<Vec<String>> {
        self.storage.sql(statement).await
    }

    /// The number of rows in each of these tables, which may have a `WHERE` after its name.
    pub async fn rows(&self, tables: &[&str]) -> Vec<usize> {
        let counts: Vec<_> =
            tables.iter().map(|table| format!("(SELECT count(*) FROM {table})")).collect();
        let row = self.sql(&format!("SELECT {}", counts.join(", "))).await.remove(0);
        row.iter().map(|count| count.parse().unwrap()).collect()
    }

    pub async fn until_empty(&self, tables: &[&str]) {
        let empty = async || self.rows(tables).await.iter().all(|&it| it == 0).then_some(());
        eventually(format!("{tables:?} to be empty"), empty).await;
    }

    pub async fn publish_many(&self, count: usize) -> Vec<String> {
        self.app.publish_all(vec![json!({}); count]).await
    }

    /// Publishes a message that [`obey`] answers with `status`, and waits for its first attempt.
    pub async fn attempt(&self, status: u16) -> String {
        let id = self.app.publish(answered(status)).await;
        self.app.attempts(&id, 1).await;
        id
    }

    /// Why a message's delivery ended, once it has.
    pub async fn ending(&self, message: &str) -> Value {
        self.app.ended(message).await["reason"].take()
    }

    pub async fn delivery(&self, message: &str) -> Value {
        self.app.list(&format!("/msg/{message}/endpoint")).await.remove(0)
    }

    /// Waits until a message is set aside behind another of its key.
    pub async fn until_blocked(&self, message: &str) {
        let blocked = |it: &Value| it["status"] == 1 && it["nextAttempt"].is_null();
        self.app.until(&format!("/msg/{message}/endpoint"), |page| blocked(&page["data"][0])).await;
    }

    /// Waits until the lane has read all that came before, by giving it a message to find expired.
    pub async fn catch_up(&self) {
        let id = self.app.publish(json!({"expiresAt": LONG_AGO})).await;
        assert_eq!(self.ending(&id).await, "expired");
    }

    pub async fn configure(&self, settings: Value) {
        self.app.send("PATCH", &self.endpoint, settings).await.expect(200);
    }

    pub async fn pause(&self) {
        self.app.post(&format!("{}/pause", self.endpoint), json!({})).await.expect(204);
    }

    pub async fn resume(&self) {
        self.app.post(&format!("{}/resume", self.endpoint), json!({})).await.expect(204);
    }

    /// Resends, cancels or skips a delivery, and gives the answer's status.
    pub async fn ask(&self, action: &str, message: &str) -> u16 {
        self.app.post(&format!("/msg/{message}{}/{action}", self.endpoint), json!({})).await.status
    }

    /// The application, as the holder of a new portal token reaches it.
    pub async fn portal(&self, access: Value) -> App {
        let path = format!("/auth/app-portal-access/{}", self.app.id());
        let access = self.server.api.post(&path, access).await.expect(200);
        let bearer = format!("Bearer {}", access["token"].as_str().unwrap());
        self.app.through(&self.server.api.with("authorization", &bearer))
    }

    /// Runs `surehook endpoint` on the endpoint. `line` is a subcommand, and any flags.
    pub async fn command(&self, line: &str) -> Ran {
        let id = self.endpoint.rsplit('/').next().unwrap();
        surehook(&self.server.api, &format!("endpoint {line} {id} --app={}", self.app.id())).await
    }

    pub async fn health(&self) -> Value {
        self.until_health(|_| true).await
    }

    pub async fn until_health(&self, check: impl Fn(&Value) -> bool) -> Value {
        self.app.until(&format!("{}/health", self.endpoint), check).await
    }

    pub async fn until_state(&self, state: &str) -> Value {
        self.until_health(|health| health["state"] == state).await
    }

    /// Waits until nothing is pending, and gives every request so far.
    pub async fn drained(&self) -> Vec<Received> {
        self.until_health(|health| health["backlog"] == 0).await;
        self.receiver.received()
    }
}

/// A message that [`obey`] answers with this status.
pub fn answered(status: u16) -> Value {
    json!({"payload": {"answer": status}})
}

/// Answers with the status in the payload's `answer`, or with 200.
pub fn obey(request: &Received) -> Respond {
    Respond::Status(body(request)["answer"].as_u64().map_or(200, |status| status as u16))
}

pub fn body(request: &Received) -> Value {
    serde_json::from_slice(&request.body).unwrap()
}

pub fn ids(requests: &[Received]) -> Vec<String> {
    requests.iter().map(|request| request.id.clone()).collect()
}

pub fn sorted(mut ids: Vec<String>) -> Vec<String> {
    ids.sort();
    ids
}

pub fn in_seconds(seconds: u64) -> Timestamp {
    Timestamp::from(SystemTime::now()) + Duration::from_secs(seconds)
}

pub fn time(value: &Value) -> Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

#[track_caller]
pub fn assert_waited(from: Instant, to: Instant, seconds: f64) {
    let waited = (to - from).as_secs_f64();
    assert!(waited >= seconds - CLOCK_SLACK, "waited {waited:.3} s of {seconds:.3}");
}

/// None of the requests was sent before `start`. Counting from there, a late arrival fails nothing.
#[track_caller]
pub fn assert_paced(start: Instant, requests: &[Received], rate: f64) {
    for (earlier, request) in requests.iter().enumerate() {
        assert_waited(start, request.at, earlier as f64 / rate);
    }
}
