//! A database that restarts, fails over, or loses a connection at the worst moment.

use std::cell::Cell;

use futures_util::future::join_all;
use serde_json::json;
use surehook_testkit::{Database, PgBouncer, Postgres, Reply, eventually};

use super::nodes::*;
use super::proxy::{Fault, Proxy};
use crate::support::{App, Receiver, Respond};

async fn try_publish(app: &App, key: &str) -> Reply {
    let message = json!({"eventType": "test.event", "payload": {"text": "marked"}});
    app.through(&app.api.with("idempotency-key", key)).post("/msg", message).await
}

/// Repeats a publish for as long as it is told to, and gives the message's id.
async fn publish(app: &App, key: &str) -> String {
    eventually("a publish to be accepted", async || {
        let reply = try_publish(app, key).await;
        (reply.status != 503).then(|| reply.expect(202)["id"].as_str().unwrap().to_owned())
    })
    .await
}

async fn assert_unavailable(node: &Node) {
    let (published, ready) =
        tokio::join!(try_publish(&node.app, "refused"), node.api.get("/health"));
    published.expect(503);
    assert!(published.headers.contains_key("retry-after"));
    ready.expect(503);
    node.api.get("/health/live").await.expect(200);
}

#[tokio::test]
async fn nodes_ride_out_a_restart_under_load() {
    restart_under_load(Route::Direct).await;
}

#[tokio::test]
async fn nodes_ride_out_a_restart_under_load_behind_pgbouncer() {
    restart_under_load(Route::PgBouncer).await;
}

async fn restart_under_load(route: Route) {
    // With this default, a crash would lose the latest commits unless Surehook overrode it.
    let mut postgres =
        Postgres::start(&["fsync=off", "synchronous_commit=off", "wal_writer_delay=10s"]);
    let (database, pooler) =
        (Database::on(&postgres.url()).await, PgBouncer::start(&postgres.url()));
    let url = match route {
        Route::Direct => database.url.clone(),
        Route::PgBouncer => pooler.url(&database.url),
    };
    let (mut cluster, receiver) =
        (Cluster::on(database, url.into()), Receiver::answering(200).await);
    let nodes = [cluster.node().await, cluster.node().await];
    endpoints(&nodes[0].app, &receiver, 2, json!({})).await;

    let done = Cell::new(false);
    let load = async |node: &Node| {
        let mut ids = Vec::new();
        while !done.get() {
            ids.push(publish(&node.app, &format!("{}-{}", node.id, ids.len())).await);
        }
        ids
    };
    let restart = async {
        receiver.wait_for(60).await;
        postgres.crash();
        tokio::join!(assert_unavailable(&nodes[0]), assert_unavailable(&nodes[1]));
        postgres.resume(&[]);
        let accepted = cluster.count("messages").await;
        cluster.until("messages", |count| count > accepted + 30).await;
        done.set(true);
    };
    let (some, others, ()) = tokio::join!(load(&nodes[0]), load(&nodes[1]), restart);

    let ids = [some, others].concat();
    cluster.drained().await;
    assert_eq!(cluster.count("messages").await, ids.len());
    assert_all_arrived(&receiver, 2, &ids);
    assert_no_duplicate(&receiver);
    for node in &nodes {
        node.api.get("/health").await.expect(204);
    }
}

#[tokio::test]
async fn a_publish_cut_during_its_commit_gets_503_and_its_repeat_makes_one_message() {
    let mut cluster = Cluster::new(Route::Direct).await;
    let (proxy, receiver) = (Proxy::start(&cluster.database).await, Receiver::answering(200).await);
    let node = cluster.start(&mut serve(&proxy.url)).await;
    endpoints(&node.app, &receiver, 1, json!({})).await;

    let mut ids = Vec::new();
    for (fault, stored) in [(Fault::CommitLost, 0), (Fault::AnswerLost, 1)] {
        let key = format!("{fault:?}");
        proxy.arm("marked", fault);
        try_publish(&node.app, &key).await.expect(503);
        assert_eq!(cluster.count("messages").await, ids.len() + stored);

        ids.push(publish(&node.app, &key).await);

        assert_eq!(cluster.count("messages").await, ids.len());
        cluster.drained().await;
    }
    assert_all_arrived(&receiver, 1, &ids);
    assert_no_duplicate(&receiver);
}

#[tokio::test]
async fn an_attempt_whose_commit_is_cut_is_recorded_once_and_not_made_again() {
    let mut cluster = Cluster::new(Route::Direct).await;
    let (proxy, receiver) = (Proxy::start(&cluster.database).await, Receiver::answering(200).await);
    let mut node = cluster.start(&mut serve(&proxy.url)).await;
    node.app.endpoint(&format!("{}/marked", receiver.url), json!({})).await;

    for (earlier, fault) in [Fault::CommitLost, Fault::AnswerLost].into_iter().enumerate() {
        receiver.switch_to(|_| Respond::Hold);
        node.app.publish(json!({})).await;
        receiver.wait_for(earlier + 1).await;
        proxy.arm("/marked", fault);
        receiver.heal();
        proxy.sprung().await;
        cluster.drained().await;
    }

    node.stop().await;
    assert_eq!((cluster.count("attempts").await, receiver.received().len()), (2, 2));
    let counted = "SELECT sum(succeeded) FROM (SELECT succeeded FROM tallies
                   UNION ALL SELECT succeeded FROM deferred_tallies) counts";
    assert_eq!(cluster.sql(counted).await, ["2"]);
}

#[tokio::test]
async fn writes_resume_on_the_new_primary_while_the_old_one_stays_up_read_only() {
    let (old, new_port) = (Postgres::start(&["fsync=off"]), surehook_testkit::free_port());
    let database = Database::on(&old.url()).await;
    let both = format!(":{},127.0.0.1:{new_port}/", old.port);
    let url = database.url.as_str().replace(&format!(":{}/", old.port), &both);
    let (mut cluster, receiver) = (Cluster::on(database, url), Receiver::answering(200).await);
    let node = cluster.node().await;
    endpoints(&node.app, &receiver, 1, json!({})).await;
    let before = publish(&node.app, "before").await;
    cluster.drained().await;

    cluster.database.query("ALTER SYSTEM SET default_transaction_read_only = on").await;
    cluster.database.query("SELECT pg_reload_conf()").await;
    // The accepting writer has a connection of its own, and finds out when a publish reaches it.
    let connections = "pg_stat_activity WHERE application_name = 'surehook'";
    cluster.until(connections, |open| open <= 1).await;
    assert_unavailable(&node).await;
    let _new = old.start_copy(new_port, &["default_transaction_read_only=off"]);

    let after = publish(&node.app, "after").await;
    cluster.until(connections, |open| open == 0).await;
    assert_eq!(node.app.ended(&after).await["reason"], "delivered");
    assert_all_arrived(&receiver, 1, &[before, after]);
    assert_eq!(cluster.count("messages").await, 1, "the old primary is as it was");
}

#[tokio::test]
async fn a_burst_of_repeated_publishes_opens_no_connection_for_each() {
    let database = Database::new().await;
    let url = database.url.to_string();
    let mut cluster = Cluster::on(database, url);
    let node = cluster.node().await;
    let first = publish(&node.app, "again").await;

    let repeats = join_all((0..200).map(|_| publish(&node.app, "again"))).await;

    assert!(repeats.iter().all(|id| *id == first));
    let open =
        "pg_stat_activity WHERE datname = current_database() AND application_name = 'surehook'";
    assert!(cluster.count(open).await <= 22);
}
