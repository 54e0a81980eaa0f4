//! No pooler is taken for a direct connection.

use serde_json::json;
use surehook_postgres::Connector;
use surehook_testkit::{Database, PgBouncer};

use super::authorities::{Issuer, fields};
use super::{Bench, NAME};
use crate::cluster::nodes::{Cluster, assert_all_arrived, endpoints, publish_through_all};
use crate::support::Receiver;

/// The pooler opens its backends under the very name that its clients use, so it never sets one.
const NAMES_ITS_BACKENDS: &str = "application_name=surehook";

async fn is_direct(url: &str) -> bool {
    Connector::new(url).unwrap().connect().await.unwrap().is_direct().await.unwrap()
}

#[tokio::test]
async fn only_a_connection_with_its_own_backend_is_direct() {
    let mut bench = Bench::new().await;
    bench.serve(&Issuer::root(fields(NAME, &[NAME])).pair());
    let url = &bench.database.url;
    let long_name = format!("application_name={}", "a".repeat(99));
    for query in ["sslmode=disable", "sslmode=prefer", "sslmode=require", &long_name] {
        assert!(is_direct(&format!("{url}?{query}")).await, "{query}");
    }
    assert!(!is_direct(&format!("{url}?pgbouncer=true")).await);

    for options in ["", "application_name=pool", NAMES_ITS_BACKENDS] {
        let pooler = PgBouncer::start_with(url, options);
        assert!(!is_direct(pooler.url(url).as_str()).await, "{options}");
    }
}

#[tokio::test]
async fn nodes_prepare_nothing_behind_a_pooler_that_names_its_own_backends() {
    let database = Database::new().await;
    // With one backend, a statement that any node prepared would still be there at the end.
    let pooler = PgBouncer::start_with(&database.url, &format!("{NAMES_ITS_BACKENDS} pool_size=1"));
    let url = pooler.url(&database.url).to_string();
    let mut cluster = Cluster::on(database, url.clone());
    let (nodes, receiver) = (cluster.three_nodes().await, Receiver::answering(200).await);
    endpoints(&nodes[0].app, &receiver, 1, json!({})).await;

    let ids = publish_through_all(&nodes, 3).await;

    cluster.drained().await;
    assert_all_arrived(&receiver, 1, &ids);
    let sql = "SELECT source, (SELECT count(*) FROM pg_prepared_statements)
               FROM pg_settings WHERE name = 'application_name'";
    let connection = Connector::new(&url).unwrap().connect().await.unwrap();
    let row = connection.query_typed(sql, &[]).await.unwrap().remove(0);
    assert_eq!((row.get::<_, &str>(0), row.get::<_, i64>(1)), ("client", 0));
}
