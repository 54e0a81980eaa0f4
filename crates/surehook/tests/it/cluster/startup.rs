//! Migrations at start.

use std::net::SocketAddr;

use surehook_testkit::{Client, Process, eventually, free_port};

use super::nodes::*;
use super::proxy::{Fault, Proxy};
use crate::support::refusal;

#[tokio::test]
async fn eight_nodes_start_at_once_and_one_dies_midway() {
    start_eight(Route::Direct).await;
}

#[tokio::test]
async fn eight_nodes_start_at_once_and_one_dies_midway_behind_pgbouncer() {
    start_eight(Route::PgBouncer).await;
}

async fn start_eight(route: Route) {
    let cluster = Cluster::new(route).await;
    let proxy = Proxy::start(&cluster.database).await;
    proxy.arm("CREATE TABLE", Fault::SilentBeforeCommit);
    let doomed = Process::spawn(&mut serve(&proxy.url), "KILL");
    proxy.sprung().await;
    let mut others = [(); 7].map(|()| {
        let address = SocketAddr::from(([127, 0, 0, 1], free_port()));
        let mut command = serve(&cluster.url);
        command.args(["--listen", &address.to_string()]);
        (Process::spawn(&mut command, "KILL"), Client::new(address))
    });
    let waiting = "pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'";
    cluster.until(waiting, |nodes| nodes == 7).await;

    drop((doomed, proxy));

    for (process, api) in &mut others {
        eventually("a node to be ready", async || {
            assert!(process.status().is_none(), "a node ended");
            api.try_send("GET", "/health", "").await.ok().filter(|reply| reply.status == 204)
        })
        .await;
    }
    cluster.until("nodes", |nodes| nodes == 7).await;
    assert_eq!(cluster.count("applications").await, 1, "it was set up once");
}

#[tokio::test]
async fn a_binary_refuses_a_newer_schema_and_says_so() {
    let mut cluster = Cluster::new(Route::Direct).await;
    cluster.node().await.stop().await;
    cluster.sql("UPDATE settings SET value = '999' WHERE name = 'schema_version'").await;

    let output = refusal(&mut serve(&cluster.url)).await;

    assert!(output.contains("newer than this binary") && output.contains("upgrade"), "{output}");
    assert_eq!(cluster.count("settings WHERE value = '999'").await, 1);
}

#[tokio::test]
async fn a_start_fails_if_the_database_never_answers() {
    let cluster = Cluster::new(Route::Direct).await;
    let proxy = Proxy::start(&cluster.database).await;
    proxy.set_silent(true);

    let output = refusal(&mut serve(&proxy.url)).await;

    assert!(output.contains("the database is unavailable"), "{output}");
}
