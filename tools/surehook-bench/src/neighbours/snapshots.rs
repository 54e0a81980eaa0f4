//! A transaction that someone else holds open keeps PostgreSQL from removing dead rows.

use std::time::Instant;

use serde_json::json;
use surehook_mailbox::tokio_postgres::Client;
use surehook_testkit::Database;

use super::scene::{NOISY, Outcome, Scene};
use crate::mailbox::connect;
use crate::receiver::Receiver;
use crate::subject::Setup;

/// Drains 30,000 rows, alone and beside an open transaction: those of an inbox and an outbox beside
/// a server on SQLite, and a server's own backlog on PostgreSQL. With `keys`, the rows are divided
/// between that many, and go in order.
pub async fn open_transaction(setup: Setup, times: usize, keys: Option<usize>) -> Outcome {
    let (scene, shop) = Scene::with_mailbox(setup).await;
    let (rows, receiver) = (30_000 * times, Receiver::verifying());
    let input = async {
        if let Some(database) = scene.subject.database() {
            let ordering = if keys.is_some() { "fifo" } else { "none" };
            scene.add_endpoints(NOISY, &receiver, 1, json!({"ordering": ordering})).await;
            let backlog =
                slowdown(database, async |_| drain_backlog(&scene, &receiver, rows, keys).await);
            return format!("a backlog takes {:.2} times as long", backlog.await);
        }
        let client = connect(&shop.database).await;
        let inbox =
            slowdown(&shop.database, async |name| drain_inbox(&client, name, rows, keys).await);
        let inbox = inbox.await;
        let outbox =
            slowdown(&shop.database, async |_| drain_outbox(&client, rows, keys).await).await;
        format!("an inbox takes {inbox:.2} times as long, and an outbox {outbox:.2}")
    };
    scene.watch(input).await
}

/// `drain` gets a name for its run, and gives its seconds.
async fn slowdown(database: &Database, drain: impl AsyncFn(&str) -> f64) -> f64 {
    let alone = drain("alone").await;
    let other = connect(database).await;
    let begin = "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_current_xact_id()";
    other.batch_execute(begin).await.unwrap();
    drain("beside").await / alone
}

async fn drain_backlog(
    scene: &Scene,
    receiver: &Receiver,
    rows: usize,
    keys: Option<usize>,
) -> f64 {
    let switch = async |action| {
        scene.api.post(&format!("{NOISY}/endpoint/ep0/{action}"), json!({})).await.expect(204);
    };
    switch("pause").await;
    match keys {
        None => scene.publish(rows, json!({})).await,
        Some(keys) => {
            for key in 0..keys {
                scene.publish(rows / keys, json!({"key": key.to_string()})).await;
            }
        }
    }
    let (start, before) = (Instant::now(), receiver.requests());
    switch("resume").await;
    receiver.expect_requests(before + rows).await;
    start.elapsed().as_secs_f64()
}

/// With no wait for the disk, which would hide a difference.
async fn drain_inbox(client: &Client, source: &str, rows: usize, keys: Option<usize>) -> f64 {
    let (ordering, key_and_number) = match keys {
        None => ("none", "NULL, NULL".into()),
        Some(keys) => ("fifo", format!("(n % {keys})::text, n")),
    };
    let fill = format!(
        "SET synchronous_commit = off;
         SELECT surehook.configure('{source}', '{ordering}');
         SELECT count(surehook.receive('{source}', n::text, 'a', '{{}}', {key_and_number}))
         FROM generate_series(1, {rows}) n"
    );
    client.batch_execute(&fill).await.unwrap();
    let handle = format!("SELECT surehook.complete(id, token) FROM surehook.claim('{source}')");
    let start = Instant::now();
    for _ in 0..rows {
        assert_eq!(client.execute_typed(&handle, &[]).await.unwrap(), 1);
    }
    start.elapsed().as_secs_f64()
}

async fn drain_outbox(client: &Client, rows: usize, keys: Option<usize>) -> f64 {
    let key = keys.map_or("NULL".into(), |keys| format!("(n % {keys})::text"));
    let fill = format!(
        "SELECT count(surehook.publish('noisy', 'a', '{{}}', key => {key}))
         FROM generate_series(1, {rows}) n"
    );
    client.batch_execute(&fill).await.unwrap();
    let last = "SELECT finished_at IS NOT NULL FROM surehook.outbox ORDER BY id DESC LIMIT 1";
    let start = Instant::now();
    while !client.query_typed_one(last, &[]).await.unwrap().get::<_, bool>(0) {
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
    start.elapsed().as_secs_f64()
}
