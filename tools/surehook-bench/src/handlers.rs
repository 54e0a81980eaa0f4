//! Events a second from the sender's commit to the handler's, through a server, in each language.
//! The Python and the TypeScript programs are in `programs/`.

use std::future::pending;
use std::process::Command;
use std::time::Duration;

use serde::de::IgnoredAny;
use serde_json::json;
use surehook_mailbox::{Event, Mailbox};
use surehook_testkit::{Database, Postgres, Process, WAIT_LIMIT, clients};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use crate::mailbox::mailbox;
use crate::subject::{Setup, Subject};
use crate::{Pace, payload, percentile};

/// As in the other languages' programs.
const PUBLISHERS: u64 = 4;
const INSERT: &str = "INSERT INTO orders (amount) VALUES (50)";

/// A round has this many events for each of its seconds.
const EVENTS_A_SECOND: u64 = 1_000;

#[derive(Clone, Copy, Debug)]
enum Language {
    Rust,
    Python,
    TypeScript,
}

const LANGUAGES: [Language; 3] = [Language::Rust, Language::Python, Language::TypeScript];

/// A publisher or a worker, which ends when this is dropped.
struct Program {
    _tasks: JoinSet<()>,
    _process: Option<Process>,
}

pub async fn run(setups: &[Setup], pace: Pace) {
    let postgres = Postgres::start(&[]);
    println!("\n| server on | language | events a second, commit to commit | range |");
    println!("|---|---|--:|--:|");
    for &setup in setups {
        let mut rates = LANGUAGES.map(|_| Vec::new());
        for _ in 0..pace.rounds {
            for (language, rates) in LANGUAGES.into_iter().zip(&mut rates) {
                rates.push(round(&postgres, setup, language, EVENTS_A_SECOND * pace.seconds).await);
            }
        }
        for (language, rates) in LANGUAGES.iter().zip(&rates) {
            let [least, rate, most] = [0.0, 0.5, 1.0].map(|at| percentile(rates, at));
            println!("| {} | {language:?} | {rate:.0} | {least:.0}–{most:.0} |", setup.name());
        }
    }
}

/// The time is PostgreSQL's own, from the first outbox row to the last handled mark, so starting
/// the programs does not count.
async fn round(postgres: &Postgres, setup: Setup, language: Language, events: u64) -> f64 {
    let (shop, warehouse) = (mailbox(postgres).await, mailbox(postgres).await);
    let flags =
        [format!("--mailbox=shop={}", shop.url), format!("--mailbox=warehouse={}", warehouse.url)];
    let server = Subject::empty(setup, &flags).await;
    server.api().post("/app", json!({"name": "shop", "uid": "shop"})).await.expect(201);
    let endpoint = json!({"url": "mailbox://warehouse/shop"});
    server.api().post("/app/shop/endpoint", endpoint).await.expect(201);

    let _worker = language.handle(&warehouse);
    let _publisher = language.publish(&shop, events);
    let handled = "SELECT count(*) FROM surehook.inbox WHERE state = 'handled'";
    let (mut last_count, mut since) = (0.0, Instant::now());
    while last_count < events as f64 {
        sleep(Duration::from_millis(500)).await;
        let count = number(&warehouse, handled).await;
        if count > last_count {
            (last_count, since) = (count, Instant::now());
        }
        assert!(since.elapsed() < WAIT_LIMIT, "{language:?} stalled after {count} events");
    }
    assert_eq!(number(&warehouse, "SELECT count(*) FROM orders").await, events as f64);

    let first = "SELECT extract(epoch FROM min(created_at)) FROM surehook.outbox";
    let last = "SELECT extract(epoch FROM max(finished_at)) FROM surehook.inbox";
    events as f64 / (number(&warehouse, last).await - number(&shop, first).await)
}

async fn number(database: &Database, sql: &str) -> f64 {
    database.query(sql).await[0][0].parse().unwrap()
}

impl Language {
    /// Rust runs in this process, and has none.
    fn command(self) -> Option<Command> {
        match self {
            Self::Rust => None,
            Self::Python => Some(clients::python("tools/surehook-bench/programs/orders.py")),
            Self::TypeScript => Some(clients::node("tools/surehook-bench/programs/orders.mjs")),
        }
    }

    fn start(self, arguments: &[&str], in_rust: impl FnOnce() -> JoinSet<()>) -> Program {
        let process = self.command().map(|mut it| Process::spawn(it.args(arguments), "KILL"));
        let tasks = if process.is_some() { JoinSet::new() } else { in_rust() };
        Program { _tasks: tasks, _process: process }
    }

    fn publish(self, shop: &Database, events: u64) -> Program {
        let (url, payload) = (shop.url.as_str(), payload::stamped());
        self.start(&["publish", url, &events.to_string(), &payload], || {
            let mailbox = Mailbox::new(url).unwrap();
            let event = Event::new("shop", "order.paid", payload.as_str());
            let publisher = |_| publish_orders(mailbox.clone(), event.clone(), events / PUBLISHERS);
            (0..PUBLISHERS).map(publisher).collect()
        })
    }

    fn handle(self, warehouse: &Database) -> Program {
        let url = warehouse.url.as_str();
        self.start(&["handle", url], || {
            let worker = Mailbox::new(url).unwrap().worker("shop");
            let worker = worker.on("order.paid", async |tx, _row, _payload: IgnoredAny| {
                tx.execute(INSERT, &[]).await?;
                Ok(())
            });
            JoinSet::from_iter([worker.run(pending())])
        })
    }
}

async fn publish_orders(mailbox: Mailbox, event: Event, count: u64) {
    let event = &event;
    for _ in 0..count {
        let order = mailbox.transaction(|tx| async move {
            tx.execute(INSERT, &[]).await?;
            tx.publish(event).await
        });
        order.await.unwrap();
    }
}
