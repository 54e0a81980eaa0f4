//! Events a second from an outbox to an inbox, and from a RabbitMQ queue to a receiver.
//!
//! Each run drains a backlog that was written beforehand, so that the publisher takes no share of the
//! machine.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::json;
use surehook_mailbox::Envelope;
use surehook_mailbox::rabbitmq::Broker;
use surehook_testkit::{Database, Postgres, RabbitMq};
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::load::Load;
use crate::mailbox::connect;
use crate::receiver::{Receiver, SECRET};
use crate::subject::{Setup, Subject, add_unsigned_source, this_build};
use crate::throughput::Trial;
use crate::{Pace, payload, percentile, ratio};

/// A backlog has this many events for each of `--seconds`.
const EVENTS_A_SECOND: usize = 4_000;

const QUEUE_PUBLISHERS: usize = 100;

/// A drain fails if nothing arrives for this long.
const STALL: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
enum Route {
    /// With an SQL expression for the key of event `n`.
    Inbox(&'static str),
    Queue,
}

const ROUTES: [(&str, Route); 3] = [
    ("outbox to inbox", Route::Inbox("NULL")),
    ("outbox to inbox, in order on 1,000 keys", Route::Inbox("'order-' || n % 1000")),
    ("a queue to a receiver", Route::Queue),
];

/// `against` is another build of the server, which takes turns with this one.
pub async fn run(setups: &[Setup], pace: Pace, against: Option<PathBuf>) {
    let (postgres, rabbitmq) = (Postgres::start(&[]), RabbitMq::start());
    let events = EVENTS_A_SECOND * pace.seconds as usize;
    let builds: Vec<_> = [this_build()].into_iter().chain(against).collect();
    let mut lines = Vec::new();
    for &setup in setups {
        let (mut http, mut rates) = (Vec::new(), ROUTES.map(|_| vec![Vec::new(); builds.len()]));
        for round in 1..=pace.rounds {
            http.push(Trial::start(setup, Load::Single).await.rate(pace.length()).await);
            for ((name, route), rates) in ROUTES.iter().zip(&mut rates) {
                for (build, rates) in builds.iter().zip(rates) {
                    let rate = match *route {
                        Route::Inbox(key) => to_inbox(build, setup, &postgres, key, events).await,
                        Route::Queue => from_queue(build, setup, &rabbitmq, events).await,
                    };
                    let (setup, build) = (setup.name(), build.display());
                    eprintln!("round {round}, {name}, {setup}, {build}: {rate:.0} a second");
                    rates.push(rate);
                }
            }
        }
        for ((name, _), rates) in ROUTES.iter().zip(&rates) {
            let (rate, of_http) = (percentile(&rates[0], 0.5), ratio(&rates[0], &http));
            let of_other = rates.get(1).map(|other| ratio(&rates[0], other)).unwrap_or_default();
            lines.push(format!(
                "| {name} | {} | {rate:.0} | {of_http} | {of_other} |",
                setup.name()
            ));
        }
    }
    println!(
        "\n| route | server on | events a second | times HTTP publishing | times the other build |"
    );
    println!("|---|---|--:|--:|--:|\n{}", lines.join("\n"));
}

/// From the commit of the backlog to the commit of its last inbox row.
async fn to_inbox(
    build: &Path,
    setup: Setup,
    postgres: &Postgres,
    key: &str,
    events: usize,
) -> f64 {
    let (shop, depot) = (installed(build, postgres).await, installed(build, postgres).await);
    let flags = [format!("--mailbox=shop={}", shop.url), format!("--mailbox=depot={}", depot.url)];
    let subject = Subject::of_build(build, setup, &flags).await;
    subject.api().post("/app", json!({"name": "shop", "uid": "shop"})).await.expect(201);
    let endpoint = json!({"url": "mailbox://depot/orders", "ordering": "fifo"});
    subject.api().post("/app/shop/endpoint", endpoint).await.expect(201);
    depot.query("SELECT surehook.configure('orders', 'fifo')").await;
    let inbox = connect(&depot).await;
    let number =
        async |sql: &str| inbox.query_typed_one(sql, &[]).await.unwrap().get::<_, i64>(0) as usize;

    let backlog = format!(
        "SELECT count(surehook.publish('shop', 'order.paid', '{}'::text, key => {key}))
         FROM generate_series(1, {events}) n",
        payload::stamped()
    );
    shop.query(&backlog).await;
    let start = Instant::now();
    // The highest id is cheap to watch, and is never behind the count.
    for sql in ["coalesce(max(id), 0)", "count(*)"] {
        let sql = format!("SELECT {sql} FROM surehook.inbox");
        until(events, async || number(&sql).await).await;
    }
    events as f64 / start.elapsed().as_secs_f64()
}

/// A mailbox as this build installs it.
async fn installed(build: &Path, postgres: &Postgres) -> Database {
    let database = Database::on(&postgres.url()).await;
    let install = ["mailbox", "install", "--database", database.url.as_str()];
    let output = Command::new(build).args(install).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    database
}

/// From the first delivery to the last, since a source begins to read up to a second after it is saved.
async fn from_queue(build: &Path, setup: Setup, rabbitmq: &RabbitMq, events: usize) -> f64 {
    let (queue, receiver) = (format!("bench-{}", fastrand::u64(..)), Receiver::verifying());
    let subject =
        Subject::of_build(build, setup, &[format!("--broker=bus={}", rabbitmq.url())]).await;
    add_unsigned_source(subject.api(), "queue").await;
    let sources = subject.api().under("/ingest/api/v1");
    let endpoint = json!({"url": receiver.url(), "secret": SECRET});
    sources.post("/source/queue/endpoint", endpoint).await.expect(201);
    fill(&Broker::new(&rabbitmq.url()).unwrap(), &queue, events).await;

    let reading = json!({"queue": format!("broker://bus/{queue}")});
    sources.send("PATCH", "/source/queue", reading.to_string()).await.expect(200);
    let first = until(1, async || receiver.requests()).await;
    let start = Instant::now();
    let end = receiver.expect_copies(events, 1).await;
    (events - first) as f64 / (end - start).as_secs_f64()
}

async fn fill(broker: &Broker, queue: &str, events: usize) {
    broker.declare(queue, queue, "#").await.unwrap();
    let mut publishers = JoinSet::new();
    for first in 0..QUEUE_PUBLISHERS {
        let (broker, exchange) = (broker.clone(), queue.to_owned());
        publishers.spawn(async move {
            for id in (first..events).step_by(QUEUE_PUBLISHERS) {
                let envelope =
                    Envelope::new(id.to_string(), "order.paid", payload::stamped().into());
                broker.publish(&exchange, "order.paid", &envelope).await.unwrap();
            }
        });
    }
    publishers.join_all().await;
}

/// Waits for a count to reach `wanted`, for as long as it keeps rising. Gives the count.
async fn until(wanted: usize, count: impl AsyncFn() -> usize) -> usize {
    let (mut reached, mut rose_at) = (0, Instant::now());
    loop {
        let now = count().await;
        if now >= wanted {
            return now;
        } else if now > reached {
            (reached, rose_at) = (now, Instant::now());
        }
        assert!(rose_at.elapsed() < STALL, "only {reached} of {wanted} events arrived");
        sleep(Duration::from_millis(20)).await;
    }
}
