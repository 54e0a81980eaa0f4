//! A server with the application `noisy`, and the ways to give that its weight.

use std::fmt;
use std::pin::pin;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use surehook_mailbox::install_sql;
use surehook_testkit::{Client, Database, Postgres};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::bystander::{Bystander, Figures};
use crate::receiver::{Receiver, SECRET};
use crate::subject::{Setup, Subject};

pub const NOISY: &str = "/app/noisy";
pub const LONG_AGO: &str = "2020-01-01T00:00:00Z";

/// The bystander is measured for this long, or until the input is over if that is later.
pub const WATCH: Duration = Duration::from_secs(6);

/// How often the memory of the node's child processes is read.
const SAMPLE_EVERY: Duration = Duration::from_millis(100);

/// An input is not waited for beyond this.
const MAX_WAIT: Duration = Duration::from_secs(30);

pub struct Scene {
    pub subject: Subject,
    pub api: Client,
}

pub struct Outcome {
    figures: Figures,
    peak_memory: f64,
    /// What became of the input.
    note: String,
}

/// A user's database with a mailbox, on a PostgreSQL of its own.
pub struct Shop {
    pub database: Database,
    _postgres: Postgres,
}

impl Scene {
    pub async fn start(setup: Setup, flags: &[String]) -> Self {
        let subject = Subject::empty(setup, flags).await;
        let api = subject.api().clone();
        api.post("/app", json!({"name": "noisy", "uid": "noisy"})).await.expect(201);
        Self { subject, api }
    }

    /// With the mailbox `shop`.
    pub async fn with_mailbox(setup: Setup) -> (Self, Shop) {
        let postgres = Postgres::start(&[]);
        let database = Database::on(&postgres.url()).await;
        database.query(&install_sql()).await;
        let scene = Self::start(setup, &[format!("--mailbox=shop={}", database.url)]).await;
        (scene, Shop { database, _postgres: postgres })
    }

    /// Measures the bystander while the input runs. The input says what became of it.
    pub async fn watch(&self, input: impl Future<Output = String>) -> Outcome {
        let bystander = Bystander::start(&self.api).await;
        let mut watched = pin!(async { tokio::join!(input, sleep(WATCH)).0 });
        let mut children: f64 = 0.0;
        let note = loop {
            match timeout(SAMPLE_EVERY, &mut watched).await {
                Ok(note) => break note,
                Err(_) => children = children.max(self.subject.nodes[0].memory_of_children()),
            }
        };
        let peak_memory = self.subject.peak_memory() + children;
        Outcome { figures: bystander.stop().await, peak_memory, note }
    }

    /// Gives the owner at this path the endpoints `ep0`, `ep1` and so on.
    pub async fn add_endpoints(&self, owner: &str, to: &Receiver, count: usize, settings: Value) {
        const AT_ONCE: usize = 3;
        let mut creators = JoinSet::new();
        for first in 0..AT_ONCE {
            let base = if owner.starts_with("/source") { "/ingest/api/v1" } else { "/api/v1" };
            let (api, path) = (self.api.under(base), format!("{owner}/endpoint"));
            let mut settings = settings.clone();
            (settings["url"], settings["secret"]) = (to.url().into(), SECRET.into());
            creators.spawn(async move {
                for number in (first..count).step_by(AT_ONCE) {
                    settings["uid"] = format!("ep{number}").into();
                    api.post(&path, settings.clone()).await.expect(201);
                }
            });
        }
        creators.join_all().await;
    }

    /// Publishes small messages in batches, each with these fields.
    pub async fn publish(&self, count: usize, fields: Value) {
        let mut message = fields;
        (message["eventType"], message["payload"]) = ("order.paid".into(), json!({}));
        for done in (0..count).step_by(1_000) {
            let batch = json!({"messages": vec![&message; (count - done).min(1_000)]});
            self.api.post(&format!("{NOISY}/msg/batch"), batch).await.expect(202);
        }
    }

    /// A portal token for `noisy`, with these settings.
    pub async fn portal_token(&self, settings: Value) -> String {
        let access = self.api.post("/auth/app-portal-access/noisy", settings).await.expect(200);
        format!("Bearer {}", access["token"].as_str().unwrap())
    }

    /// Asks for a path until its answer passes a check, and says how long that took.
    pub async fn until(&self, path: &str, check: impl Fn(&Value) -> bool) -> String {
        until(async || {
            let reply = self.api.get(path).await;
            reply.status == 200 && check(&reply.expect(200))
        })
        .await
    }
}

/// Says how long it took for a condition to hold, or that it still does not.
pub async fn until(holds: impl AsyncFn() -> bool) -> String {
    let start = Instant::now();
    while !holds().await {
        if start.elapsed() > MAX_WAIT {
            return format!("not done in {} s", MAX_WAIT.as_secs());
        }
        sleep(Duration::from_millis(100)).await;
    }
    format!("done in {:.1} s", start.elapsed().as_secs_f64())
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Figures { refusals, slowest_request, slowest_delivery } = self.figures;
        let [request, delivery] = [slowest_request, slowest_delivery].map(|it| it.as_millis());
        write!(f, "{refusals} | {request} ms | {delivery} ms | {:.0} MiB | ", self.peak_memory)?;
        f.write_str(&self.note)
    }
}
