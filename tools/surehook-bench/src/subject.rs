//! What is measured: Surehook on a fresh database with its default durability, or the relay.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use clap::ValueEnum;
use serde_json::json;
use surehook_testkit::{Client, Database, PgBouncer, Postgres, Server, TOKEN};
use tempfile::TempDir;

use crate::collector::Collector;
use crate::load::{self, Load};
use crate::receiver::SECRET;
use crate::{features, tls};

pub const APPLICATIONS: usize = 16;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Setup {
    Relay,
    Sqlite,
    Postgres,
    Pgbouncer,
    Cluster,
    PooledCluster,
}

impl Setup {
    pub fn name(self) -> &'static str {
        match self {
            Self::Relay => "relay that stores nothing",
            Self::Sqlite => "SQLite",
            Self::Postgres => "PostgreSQL",
            Self::Pgbouncer => "PostgreSQL behind PgBouncer",
            Self::Cluster => "three nodes on PostgreSQL",
            Self::PooledCluster => "three nodes behind PgBouncer",
        }
    }
}

pub struct Subject {
    pub nodes: Vec<Server>,
    pub load: Load,
    /// The paths that take its messages.
    pub paths: Arc<[String]>,
    /// Where its nodes send spans, under the load that traces.
    pub collector: Option<Collector>,
    /// What its publishers send.
    pub token: String,
    postgres: Option<(Database, Option<PgBouncer>, Postgres)>,
    folder: TempDir,
    program: PathBuf,
}

/// The server that was built beside the benchmark.
pub fn this_build() -> PathBuf {
    std::env::current_exe().unwrap().with_file_name("surehook")
}

impl Subject {
    /// Starts it, with the applications `app0`, `app1` and so on, each with an endpoint at `receiver`.
    pub async fn start(setup: Setup, receiver: SocketAddr) -> Self {
        Self::for_load(&this_build(), setup, receiver, Load::Single).await
    }

    /// One node with these flags, and no application.
    pub async fn empty(setup: Setup, flags: &[String]) -> Self {
        Self::of_build(&this_build(), setup, flags).await
    }

    /// The same, for any build of the server.
    pub async fn of_build(program: &Path, setup: Setup, flags: &[String]) -> Self {
        let mut subject = Self::unstarted(program, Load::Single);
        subject.add_database(setup).await;
        subject.add_node(subject.serve().args(flags)).await;
        subject
    }

    /// Stops its one node, and starts another with these flags.
    pub async fn restart(&mut self, flags: &[String]) {
        self.stop().await;
        self.start_build(&this_build(), flags).await;
    }

    pub async fn stop(&mut self) {
        for mut node in self.nodes.drain(..) {
            node.process.signal("TERM");
            node.process.wait().await;
        }
    }

    pub async fn start_build(&mut self, program: &Path, flags: &[String]) {
        self.program = program.into();
        self.add_node(self.serve().args(flags)).await;
    }

    fn unstarted(program: &Path, load: Load) -> Self {
        let paths = (0..APPLICATIONS).map(|app| load::publish_path(load, app)).collect();
        Self {
            nodes: Vec::new(),
            load,
            paths,
            collector: (load == Load::Traces).then(Collector::start),
            token: TOKEN.into(),
            postgres: None,
            folder: tempfile::tempdir().unwrap(),
            program: program.into(),
        }
    }

    pub async fn for_load(program: &Path, setup: Setup, receiver: SocketAddr, load: Load) -> Self {
        let mut subject = Self::unstarted(program, load);
        if setup == Setup::Relay {
            let mut command = Command::new(std::env::current_exe().unwrap());
            command.arg(format!("--relay-to={receiver}"));
            command.arg(format!("--relay-in-flight={}", APPLICATIONS * load.concurrency()));
            subject.add_node(command.arg(format!("--relay-endpoints={}", load.endpoints()))).await;
            return subject;
        }
        subject.add_database(setup).await;
        for _ in 0..if matches!(setup, Setup::Cluster | Setup::PooledCluster) { 3 } else { 1 } {
            subject.add_node(&mut subject.serve()).await;
        }

        let url = format!("{}://{receiver}/", if load == Load::Https { "https" } else { "http" });
        let mut ingest_paths = Vec::new();
        for uid in (0..APPLICATIONS).map(|app| format!("app{app}")) {
            match load {
                Load::Inbound => ingest_paths.push(add_source(subject.api(), &uid, &url).await),
                _ => add_application_at(subject.api(), &uid, &url, load.endpoints()).await,
            }
            features::turn_on(subject.api(), load, &format!("/app/{uid}/endpoint/ep0"), &url).await;
        }
        if load == Load::Inbound {
            subject.paths = ingest_paths.into();
        }
        if load == Load::PublishToken {
            let apps: Vec<_> = (0..APPLICATIONS).map(|app| format!("app{app}")).collect();
            let settings = json!({"name": "bench", "scope": "publish", "apps": apps});
            let made = subject.api().post("/token", settings).await.expect(201);
            subject.token = made["token"].as_str().unwrap().into();
        }
        subject
    }

    async fn add_database(&mut self, setup: Setup) {
        if setup == Setup::Sqlite {
            return;
        }
        let server = Postgres::start(&[]);
        let database = Database::on(&server.url()).await;
        let pooled = matches!(setup, Setup::Pgbouncer | Setup::PooledCluster);
        let pooler = pooled.then(|| PgBouncer::start(&database.url));
        self.postgres = Some((database, pooler, server));
    }

    /// Absent for SQLite.
    pub fn database(&self) -> Option<&Database> {
        self.postgres.as_ref().map(|(database, ..)| database)
    }

    fn serve(&self) -> Command {
        let location = match &self.postgres {
            None => self.folder.path().join("surehook.db").display().to_string(),
            Some((database, None, _)) => database.url.to_string(),
            Some((database, Some(pooler), _)) => pooler.url(&database.url).to_string(),
        };
        Server::command(&self.program, &location)
    }

    async fn add_node(&mut self, command: &mut Command) {
        if self.load == Load::Https {
            let path = self.folder.path().join("ca.pem");
            std::fs::write(&path, tls::certificate()).unwrap();
            command.arg("--ca-file").arg(path);
        }
        if let Some(collector) = &self.collector {
            command.envs(collector.variables());
        }
        self.nodes.push(Server::start(command).await);
    }

    pub fn api(&self) -> &Client {
        &self.nodes[0].api
    }

    pub fn addresses(&self) -> Vec<SocketAddr> {
        self.nodes.iter().map(|node| node.api.address).collect()
    }

    /// Of the node that has had most, in MiB.
    pub fn peak_memory(&self) -> f64 {
        self.nodes.iter().map(Server::peak_memory).fold(0.0, f64::max)
    }

    /// The size of the database in bytes, without its log.
    pub async fn size(&self) -> f64 {
        let Some(database) = self.database() else {
            return self.folder.path().join("surehook.db").metadata().unwrap().len() as f64;
        };
        let size = database.query("SELECT pg_database_size(current_database())").await;
        size[0][0].parse().unwrap()
    }

    /// The same, once the nodes have stopped and all that was in the log is in the tables.
    pub async fn size_at_rest(&mut self) -> f64 {
        self.stop().await;
        if let Some(database) = self.database() {
            database.query("CHECKPOINT").await;
        }
        self.size().await
    }
}

/// Its endpoints are `ep0`, `ep1` and so on, with the default settings.
pub async fn add_application(api: &Client, uid: &str, receiver: SocketAddr, endpoints: usize) {
    add_application_at(api, uid, &format!("http://{receiver}/"), endpoints).await;
}

async fn add_application_at(api: &Client, uid: &str, url: &str, endpoints: usize) {
    api.post("/app", json!({"name": uid, "uid": uid})).await.expect(201);
    for number in 0..endpoints {
        let settings = json!({"uid": format!("ep{number}"), "url": url, "secret": SECRET});
        api.post(&format!("/app/{uid}/endpoint"), settings).await.expect(201);
    }
}

/// Gives the path of its URL.
async fn add_source(api: &Client, uid: &str, url: &str) -> String {
    let api = api.under("/ingest/api/v1");
    let settings = json!({"name": uid, "uid": uid, "type": "svix", "config": {"secret": SECRET}});
    let source = api.post("/source", settings).await.expect(201);
    let endpoint = json!({"url": url, "secret": SECRET});
    api.post(&format!("/source/{uid}/endpoint"), endpoint).await.expect(201);
    source["ingestUrl"].as_str().unwrap().parse::<http::Uri>().unwrap().path().into()
}

/// Makes a source that only its URL protects, and gives that URL's path.
pub async fn add_unsigned_source(api: &Client, uid: &str) -> String {
    let settings = json!({"name": uid, "uid": uid, "type": "generic-webhook"});
    let source = api.under("/ingest/api/v1").post("/source", settings).await.expect(201);
    source["ingestUrl"].as_str().unwrap().parse::<http::Uri>().unwrap().path().into()
}
