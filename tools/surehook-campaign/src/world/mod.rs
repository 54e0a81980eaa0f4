//! The processes that a campaign runs against, and how each fault is done to them.

mod database;
mod gateway;
mod service;
mod wire;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::thread::sleep;
use std::time::Duration;

use surehook_testkit::{Client, RabbitMq, Server, eventually, free_port};
use tokio::runtime::Handle;
use tokio::sync::Mutex;
use tokio::task::{JoinSet, spawn_blocking};

use crate::plan::{Fault, Kind, SENDERS, Side, Store};
use crate::{Campaign, handler, orders, route};
pub use database::Database;
use gateway::Gateway;
use service::Service;
use wire::Wire;

/// A fault holds its victim's lock while it lasts, so faults overlap only on different victims.
type Victim<T> = Arc<Mutex<T>>;

pub struct World {
    /// A link to the server's program, which an upgrade replaces.
    program: PathBuf,
    nodes: Vec<Victim<Service>>,
    handlers: Vec<Victim<Service>>,
    pub apis: Vec<Client>,
    pub gateway: Gateway,
    pub senders: [Database; SENDERS],
    pub receiver: Database,
    server: Option<Database>,
    pub broker_url: String,
    broker_wire: Victim<Wire>,
    broker: Victim<RabbitMq>,
}

impl World {
    /// Logs and the SQLite file go into `folder`.
    pub async fn start(campaign: &Campaign, folder: &Path) -> Self {
        let program = folder.join("surehook");
        let first = campaign.upgrade_from.clone().unwrap_or_else(|| campaign.server_binary());
        symlink(first.canonicalize().expect("the server's program exists"), &program).unwrap();

        let broker = spawn_blocking(RabbitMq::start);
        let senders = [Database::start(true).await, Database::start(false).await];
        let receiver = Database::start(false).await;
        for sender in &senders {
            sender.install_mailbox(&program).await;
            sender.create_tables(orders::SENDER_TABLES).await;
        }
        receiver.install_mailbox(&program).await;
        receiver.create_tables(orders::RECEIVER_TABLES).await;
        let server = match campaign.store {
            Store::Sqlite => None,
            Store::Postgres => Some(Database::start(true).await),
        };
        let broker = broker.await.unwrap();
        let broker_wire = Wire::to(broker.url().parse().unwrap(), orders::EVENT_TYPE).await;

        let file = folder.join("surehook.db").display().to_string();
        let store = server.as_ref().map_or(&file, |server| &server.url);
        let service = |command: &Command, name: String| {
            Arc::new(Service::start(command, &folder.join(name + ".log")).into())
        };
        let (mut nodes, mut apis) = (Vec::new(), Vec::new());
        for number in 0..campaign.store.nodes() {
            let api = Client::new(([127, 0, 0, 1], free_port()).into());
            let mut serve = Server::command(&program, store);
            serve.arg(format!("--listen={}", api.address));
            for (number, sender) in senders.iter().enumerate() {
                serve.arg(format!("--mailbox=sender-{number}={}", sender.url));
            }
            serve.arg(format!("--mailbox=receiver={}", receiver.url));
            serve.arg(format!("--broker=rabbit={}", broker_wire.url));
            nodes.push(service(&serve, format!("node-{number}")));
            until_started(&api).await;
            apis.push(api);
        }
        let handlers = handler::programs(&campaign.binary, &receiver.url)
            .map(|(language, command)| service(&command, format!("handler-{language}")));
        Self {
            handlers: handlers.into(),
            gateway: Gateway::before(&apis).await,
            broker_url: broker.url(),
            broker_wire: Arc::new(broker_wire.into()),
            broker: Arc::new(broker.into()),
            program,
            nodes,
            apis,
            senders,
            receiver,
            server,
        }
    }

    /// Follows the manual's steps, but kills each node where an operator would stop it.
    pub async fn upgrade_to(&self, server: &Path) {
        fs::remove_file(&self.program).unwrap();
        symlink(server, &self.program).unwrap();
        for (node, api) in self.nodes.iter().zip(&self.apis) {
            node.lock().await.kill(Duration::ZERO);
            until_started(api).await;
        }
        for database in self.senders.iter().chain([&self.receiver]) {
            database.install_mailbox(server).await;
        }
        // New features are refused until the killed nodes' leases have run out.
        eventually("the earlier release's nodes to be dropped", async || {
            let diagnosis = self.apis[0].get("/diagnosis").await.expect(200);
            let mut versions = diagnosis["nodes"].as_array()?.iter().map(|node| &node["version"]);
            versions.all(|version| version == env!("CARGO_PKG_VERSION")).then_some(())
        })
        .await;
    }

    /// Returns once the fault has begun. Its task in `lasting` ends when its victim is back.
    pub async fn strike(&self, Fault { kind, victim, lasts }: Fault, lasting: &mut JoinSet<()>) {
        match kind {
            Kind::KillNode => harm(&self.nodes[victim], lasting, move |it| it.kill(lasts)).await,
            Kind::StopNode => harm(&self.nodes[victim], lasting, move |it| it.stop(lasts)).await,
            Kind::FreezeNode => {
                harm(&self.nodes[victim], lasting, move |it| it.freeze(lasts)).await
            }
            Kind::FillNodeDisk => {
                harm(&self.nodes[victim], lasting, move |it| it.fill_disk(lasts)).await
            }
            Kind::KillHandler => {
                harm(&self.handlers[victim], lasting, move |it| it.kill(lasts)).await
            }
            Kind::FreezeHandler => {
                harm(&self.handlers[victim], lasting, move |it| it.freeze(lasts)).await
            }
            Kind::CrashPostgres(side) | Kind::FillPostgresDisk(side) => {
                harm(&self.database(side).postgres, lasting, move |postgres| {
                    match kind {
                        Kind::CrashPostgres(_) => postgres.crash(),
                        _ => postgres.fill_disk(),
                    }
                    sleep(lasts);
                    postgres.resume(&[]);
                })
                .await
            }
            Kind::CutPostgres(side) => {
                harm(&self.database(side).wire, lasting, move |it| it.cut(lasts)).await
            }
            Kind::CrashPgBouncer(side) => {
                let pooler = self.database(side).pooler.as_ref().expect("the plan knows the sides");
                harm(pooler, lasting, move |pooler| {
                    pooler.crash();
                    sleep(lasts);
                    pooler.resume();
                })
                .await
            }
            Kind::CrashRabbitMq => {
                harm(&self.broker, lasting, |broker| {
                    broker.resume();
                    // Without a binding Surehook would hold its deliveries for ever, as it should.
                    // So they are declared at each start, as a deployment's definitions are.
                    Handle::current().block_on(route::declare_queues(&broker.url()));
                })
                .await
            }
            Kind::CutRabbitMq => harm(&self.broker_wire, lasting, move |it| it.cut(lasts)).await,
            Kind::Receiver(trick) => self.gateway.play(trick),
            Kind::RestoreSender => unreachable!("the run does it, since the publishers take part"),
        }
    }

    /// Starts the nodes and handlers that have ended by themselves, and gives their logs' names.
    pub fn revive(&self) -> Vec<String> {
        let unharmed = self.nodes.iter().chain(&self.handlers).flat_map(|it| it.try_lock());
        let revived = unharmed.filter_map(|mut it| it.revive().then(|| it.log.clone()));
        revived.map(|log| log.file_stem().unwrap().display().to_string()).collect()
    }

    fn database(&self, side: Side) -> &Database {
        match side {
            Side::Sender => &self.senders[0],
            Side::Server => self.server.as_ref().expect("the plan knows the store"),
            Side::Receiver => &self.receiver,
        }
    }
}

async fn until_started(node: &Client) {
    eventually("a node to start", async || node.try_send("GET", "/health", "").await.ok()).await;
}

async fn harm<T: Send + 'static>(
    victim: &Victim<T>,
    lasting: &mut JoinSet<()>,
    fault: impl FnOnce(&mut T) + Send + 'static,
) {
    let mut victim = victim.clone().lock_owned().await;
    lasting.spawn_blocking(move || fault(&mut victim));
}
