//! Opening a database.

use serde_json::json;
use surehook_store::{Error, Location, MasterKey, Ref};
use surehook_testkit::MASTER_KEY;

use crate::world::{Home, Kind, World, open};

on_every_store!(only_the_first_master_key_opens_a_database, a_newer_schema_is_refused);

/// A location with the same data that a new store may open. A SQLite file in use is not one.
pub fn reopenable(world: &World) -> Location {
    let (Home::Folder(folder), Location::Sqlite(file)) = (&world.home, &world.location) else {
        return world.location.clone();
    };
    let copy = folder.path().join(format!("{}.db", rand::random::<u64>()));
    surehook_store::backup(file, &copy).unwrap();
    Location::Sqlite(copy)
}

async fn refusal(world: &World, master_key: &str) -> String {
    match open(&reopenable(world), master_key).await.err() {
        Some(Error::Unusable(problem)) => problem,
        other => panic!("{other:?}"),
    }
}

async fn only_the_first_master_key_opens_a_database(world: World) {
    let (app, created) = (world.app, world.endpoint(json!({})).await);

    assert!(refusal(&world, &MasterKey::generate()).await.contains("master key"));

    let (store, name) = (open(&reopenable(&world), MASTER_KEY).await.unwrap(), Ref::Id(created.id));
    let read = run!(store.read, |tx| tx.endpoints().get(app, &name)).unwrap();
    assert_eq!(read.credentials.secret.base64(), created.credentials.secret.base64());
}

async fn a_newer_schema_is_refused(world: World) {
    world.sql("UPDATE settings SET value = '999' WHERE name = 'schema_version'").await;

    assert!(refusal(&world, MASTER_KEY).await.contains("version 999, newer than this binary"));
}

#[tokio::test]
async fn both_schemas_have_the_same_tables_and_columns() {
    let (sqlite, postgres) = (World::new(Kind::Sqlite).await, World::new(Kind::Postgres).await);

    let mut in_sqlite = sqlite
        .sql(
            "SELECT t.name || '.' || c.name || iif(c.pk OR c.\"notnull\", ' required', '')
             FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'",
        )
        .await;
    // A table with no primary key, which logical replication needs, is left out and so fails.
    let mut in_postgres = postgres
        .sql(
            "SELECT t.relname || '.' || c.attname
                    || CASE WHEN c.attnotnull THEN ' required' ELSE '' END
             FROM pg_class t JOIN pg_attribute c ON c.attrelid = t.oid AND c.attnum > 0
                             JOIN pg_constraint k ON k.conrelid = t.oid AND k.contype = 'p'
             WHERE t.relnamespace = 'surehook_server'::regnamespace AND NOT c.attisdropped",
        )
        .await;

    in_sqlite.sort();
    in_postgres.sort();
    assert!(in_sqlite.contains(&"pending.due_at".into()));
    assert_eq!(in_sqlite, in_postgres);
    let version = "SELECT value FROM settings WHERE name = 'schema_version'";
    assert_eq!(sqlite.sql(version).await, postgres.sql(version).await, "a move copies it");
}
