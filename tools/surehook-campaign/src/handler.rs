//! The receiver's program, which ships each order that its inbox gives it. `handlers/` has it in
//! the other two languages.

use std::future::pending;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde_json::Value;
use surehook_mailbox::{Failure, Mailbox, Param, Received, Tx};
use surehook_testkit::clients;
use tokio::task::JoinSet;

use crate::check::Effect;
use crate::orders::{EVENT_TYPE, at_sender};
use crate::plan::HANDLERS;
use crate::route::ROUTES;

/// One order in so many fails at its first attempt, after its row is written.
const FAILING_ONE_IN: i64 = 200;

/// Each language's name and program. They all compete for the rows of every route.
pub fn programs(binary: &Path, database: &str) -> [(&'static str, Command); HANDLERS] {
    let mut rust = Command::new(binary);
    rust.args(["--handle", database]);
    let script = |mut command: Command| {
        command.args([database, EVENT_TYPE, &FAILING_ONE_IN.to_string()]);
        command.args(ROUTES.map(|route| route.name));
        command
    };
    [
        ("Rust", rust),
        ("Python", script(clients::python("tools/surehook-campaign/handlers/ship.py"))),
        ("TypeScript", script(clients::node("tools/surehook-campaign/handlers/ship.mjs"))),
    ]
}

pub async fn run(database: &str) {
    let mailbox = Mailbox::new(database).unwrap();
    let workers = ROUTES.map(|route| {
        let worker = mailbox.worker(route.name).lease(Duration::from_secs(5)).concurrency(2);
        worker.on(EVENT_TYPE, ship).run(pending())
    });
    JoinSet::from_iter(workers).join_all().await;
}

async fn ship(tx: Tx, row: Received, order: Value) -> Result<(), Failure> {
    let [sender, number] =
        ["sender", "number"].map(|name| order[name].as_i64().unwrap_or_default());
    let id = at_sender(&row.event_id, sender);
    let sql = "INSERT INTO shipments (language, route, sender, number, id, body)
        VALUES ('Rust', $1, $2, $3, $4, $5)";
    let params: [&dyn Param; 5] = [&row.source, &sender, &number, &id, &&row.body[..]];
    tx.execute(sql, &params).await?;
    if row.attempt == 1 && number % FAILING_ONE_IN == 0 {
        return Err(Failure::retry("the warehouse is busy"));
    }
    Ok(())
}

/// The highest number that a route has shipped for a sender, if the database answers.
pub async fn furthest(receiver: &Mailbox, route: &str, sender: i64) -> Option<i64> {
    let sql = "SELECT max(number) FROM shipments WHERE route = $1 AND sender = $2";
    receiver.transaction(async |tx| tx.query_one(sql, &[&route, &sender]).await).await.ok()?.get(0)
}

pub async fn effects(receiver: &Mailbox) -> Vec<Effect> {
    let sql = "SELECT id, convert_from(body, 'UTF8') FROM shipments ORDER BY arrival";
    let rows = receiver.transaction(async |tx| tx.query(sql, &[]).await).await.unwrap();
    rows.iter().map(|row| Effect { id: row.get(0), body: row.get(1) }).collect()
}
