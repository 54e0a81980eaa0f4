//! What the mailbox costs in the user's PostgreSQL, which has its default durability.

use std::sync::Arc;
use std::time::{Duration, Instant};

use surehook_mailbox::install_sql;
use surehook_mailbox::tokio_postgres::types::{ToSql, Type};
use surehook_mailbox::tokio_postgres::{self, Client, NoTls};
use surehook_testkit::{Database, Postgres, Server};
use tokio::task::JoinSet;

use crate::receiver::Receiver;
use crate::subject::{Setup, add_application};
use crate::{Pace, payload, percentile};

const PUBLISHERS: usize = 8;

/// The ways to write an event take turns this often, so that a noisy machine slows them alike.
const TURN: Duration = Duration::from_millis(250);

const PLAIN: &str = "INSERT INTO events (payload) VALUES ($1)";
const PUBLISH: &str = "SELECT surehook.publish('shop', 'order.paid', $1)";
const JSON: &str = "SELECT surehook.publish('shop', 'order.paid', $1::json)";
const KEYED: &str = "SELECT surehook.publish('shop', 'order.paid', $1, key => 'order-' || currval('orders_id_seq'))";

const TABLES: &str = "
    CREATE TABLE orders (id bigserial PRIMARY KEY, amount bigint NOT NULL);
    CREATE TABLE events (id bigserial PRIMARY KEY, payload text NOT NULL)";

const SHORT_INBOX: usize = 1_000;
const CLAIMS: usize = 300;

pub async fn run(setups: &[Setup], pace: Pace, long_inbox: usize) {
    let postgres = Postgres::start(&[]);
    publishing(&postgres, pace).await;
    println!("\n| server on | commit to delivery, median | p99 |\n|---|--:|--:|");
    for &setup in setups {
        delivering(&postgres, setup).await;
    }
    claiming(&postgres, long_inbox).await;
}

async fn publishing(postgres: &Postgres, pace: Pace) {
    let ways = [
        ("a plain insert", PLAIN),
        ("`publish`", PUBLISH),
        ("`publish` of json", JSON),
        ("`publish` with a key", KEYED),
    ];
    let turns = pace.length().div_duration_f64(TURN);
    let mut rates = ways.map(|_| Vec::new());
    for _ in 0..pace.rounds {
        let (database, mut clients) = (mailbox(postgres).await, Vec::new());
        for _ in 0..PUBLISHERS {
            clients.push(connect(&database).await);
        }
        let mut means = ways.map(|_| 0.0);
        for _ in 0..turns as usize {
            for ((_, sql), mean) in ways.iter().zip(&mut means) {
                *mean += rate(&clients, sql).await / turns;
            }
        }
        rates.iter_mut().zip(means).for_each(|(rates, mean)| rates.push(mean));
    }

    println!("\n| an order, with | transactions a second | share of the insert | range |");
    println!("|---|--:|--:|--:|");
    for ((name, _), rounds) in ways.iter().zip(&rates) {
        let shares: Vec<_> =
            rounds.iter().zip(&rates[0]).map(|(rate, plain)| 100.0 * rate / plain).collect();
        let [least, share, most] = [0.0, 0.5, 1.0].map(|at| percentile(&shares, at));
        let rate = percentile(rounds, 0.5);
        println!("| {name} | {rate:.0} | {share:.0}% | {least:.0}–{most:.0}% |");
    }
}

/// Transactions a second, for one turn.
async fn rate(clients: &[Arc<Client>], sql: &'static str) -> f64 {
    let (start, mut publishers) = (Instant::now(), JoinSet::new());
    for client in clients.iter().map(Arc::clone) {
        publishers.spawn(async move {
            let mut count = 0.0;
            while start.elapsed() < TURN {
                order(&client, sql).await;
                count += 1.0;
            }
            count
        });
    }
    publishers.join_all().await.iter().sum::<f64>() / start.elapsed().as_secs_f64()
}

/// One transaction, with an order and its 1 KiB event. Its statements are not prepared, as behind
/// PgBouncer.
async fn order(client: &Client, event: &str) {
    client.batch_execute("BEGIN").await.unwrap();
    client.batch_execute("INSERT INTO orders (amount) VALUES (50)").await.unwrap();
    let payload: &(dyn ToSql + Sync) = &payload::stamped();
    client.execute_typed(event, &[(payload, Type::TEXT)]).await.unwrap();
    client.batch_execute("COMMIT").await.unwrap();
}

/// At 100 events a second. The clock starts just before `publish`, so it includes the commit.
async fn delivering(postgres: &Postgres, setup: Setup) {
    let (database, receiver) = (mailbox(postgres).await, Receiver::verifying());
    let (own, folder) = (Database::on(&postgres.url()).await, tempfile::tempdir().unwrap());
    let storage = match setup {
        Setup::Sqlite => folder.path().join("surehook.db").display().to_string(),
        _ => own.url.to_string(),
    };
    let program = std::env::current_exe().unwrap().with_file_name("surehook");
    let mut command = Server::command(program, &storage);
    let server = Server::start(command.arg(format!("--mailbox=shop={}", database.url))).await;
    add_application(&server.api, "shop", receiver.address, 1).await;

    let (client, mut sent, mut latencies) = (connect(&database).await, 0, Vec::new());
    // The first second is a warm-up.
    for count in [100, 1_000] {
        let mut ticks = tokio::time::interval(Duration::from_millis(10));
        for _ in 0..count {
            ticks.tick().await;
            order(&client, PUBLISH).await;
        }
        sent += count;
        latencies = receiver.expect(sent).await;
    }
    let [median, p99] = [0.5, 0.99].map(|at| percentile(&latencies, at));
    println!("| {} | {median:.1} ms | {p99:.1} ms |", setup.name());
}

async fn claiming(postgres: &Postgres, long_inbox: usize) {
    println!("\n| other rows are | `claim` with {SHORT_INBOX} | with {long_inbox} | ratio |");
    println!("|---|--:|--:|--:|");
    // The key and number of row n. Those that are blocked wait for a number 1 that never comes.
    for (name, key_and_number) in
        [("waiting", "'key' || n, 1"), ("blocked", "'key' || n / 100, n + 2")]
    {
        let mut inboxes = Vec::new();
        for rows in [SHORT_INBOX, long_inbox] {
            let database = mailbox(postgres).await;
            let client = connect(&database).await;
            fill(&client, key_and_number, rows).await;
            inboxes.push((client, Vec::new(), database));
        }
        for number in 0..CLAIMS {
            for (client, costs, _) in &mut inboxes {
                costs.push(claim(client, number).await);
            }
        }
        let [short, long] = [0, 1].map(|at| percentile(&inboxes[at].1, 0.5));
        println!("| {name} | {short:.2} ms | {long:.2} ms | {:.2} |", long / short);
    }
}

/// Through `receive`, and with no `ANALYZE`, since a queue's statistics are always out of date.
async fn fill(client: &Client, key_and_number: &str, rows: usize) {
    client.batch_execute("SELECT surehook.configure('shop', 'strict')").await.unwrap();
    for first in (0..rows).step_by(10_000) {
        let sql = format!(
            "SELECT count(surehook.receive('shop', 'old' || n, 'order.paid', '{{}}', {key_and_number}))
             FROM generate_series({first}, {}) n",
            rows.min(first + 10_000) - 1
        );
        client.batch_execute(&sql).await.unwrap();
    }
}

/// Adds a row and handles one, so that the inbox keeps its length. Gives the milliseconds of the
/// claim without its commit, which would hide a difference.
async fn claim(client: &Client, number: usize) -> f64 {
    let add = format!(
        "SELECT surehook.receive('shop', 'new{number}', 'order.paid', '{{}}', 'new{number}', 1)"
    );
    client.batch_execute(&add).await.unwrap();

    client.batch_execute("BEGIN").await.unwrap();
    let (start, sql) = (Instant::now(), "SELECT id, token::text FROM surehook.claim('shop')");
    let row = client.query_typed_one(sql, &[]).await.unwrap();
    let cost = start.elapsed();
    client.batch_execute("COMMIT").await.unwrap();

    let (id, token): (i64, &str) = (row.get(0), row.get(1));
    client.batch_execute(&format!("SELECT surehook.complete({id}, '{token}')")).await.unwrap();
    cost.as_secs_f64() * 1_000.0
}

pub async fn mailbox(postgres: &Postgres) -> Database {
    let database = Database::on(&postgres.url()).await;
    database.query(&format!("{} {TABLES}", install_sql())).await;
    database
}

pub async fn connect(database: &Database) -> Arc<Client> {
    let (client, driver) = tokio_postgres::connect(database.url.as_str(), NoTls).await.unwrap();
    tokio::spawn(driver);
    client.into()
}
