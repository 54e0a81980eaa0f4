use futures_util::future::join_all;
use surehook_mailbox::operate::State;
use surehook_mailbox::{Error, Mailbox, install_sql};
use surehook_testkit::{Database, Postgres};

use crate::world::{Log, Service, Session, envelope, event, noting};

const DOCS: &str = include_str!("../../../../docs/guides/mailbox.md");

#[tokio::test]
async fn installing_again_keeps_every_row() {
    let service = Service::new().await;
    service.publish(event("a")).await;

    service.install().await.unwrap();
    service.database.query(&install_sql()).await;

    assert_eq!(service.status().await.unwrap().outbox.pending, 1);
}

#[tokio::test]
async fn an_upgrade_replaces_the_functions_and_an_older_program_leaves_them() {
    let service = Service::new().await;
    service.publish(event("a")).await;
    let next = install_sql().replace("installed >= 2", "installed >= 3");
    service.database.query("DROP FUNCTION surehook.lock").await;

    service.database.query(&next.replace("'SELECT 2'", "'SELECT 3'")).await;
    service.install().await.unwrap();

    assert_eq!(service.version().await.unwrap(), 3);
    service.database.query("SELECT surehook.lock('{a}')").await;
    assert_eq!(service.status().await.unwrap().outbox.pending, 1);
}

#[tokio::test]
async fn eight_instances_install_at_once_while_one_dies_midway() {
    let database = Database::new().await;
    let dying = Session::open(database.url.as_str()).await;
    dying.run(&format!("BEGIN; {}", install_sql())).await;
    let service = Service { mailbox: Mailbox::new(database.url.as_str()).unwrap(), database };
    let printed = install_sql();

    let by_crate = join_all((0..4).map(|_| async { service.instance().install().await.unwrap() }));
    let by_script = join_all((0..4).map(|_| service.database.query(&printed)));
    tokio::join!(by_crate, by_script, async {
        service.until_waiting(8).await;
        drop(dying);
    });

    assert_eq!(service.version().await.unwrap(), 2);
}

#[tokio::test]
async fn a_database_without_a_mailbox_says_so() {
    let database = Database::new().await;
    let mailbox = Mailbox::new(database.url.as_str()).unwrap();
    assert!(matches!(mailbox.status().await, Err(Error::NotInstalled)));
    assert!(matches!(mailbox.receive("s", &envelope("a")).await, Err(Error::NotInstalled)));
    database.query("CREATE SCHEMA surehook").await;
    assert!(matches!(mailbox.version().await, Err(Error::NotInstalled)));
}

#[tokio::test]
async fn a_plain_role_installs_and_the_documented_grants_are_enough() {
    let postgres = Postgres::start(&["fsync=off", "search_path=nowhere", "wal_level=logical"]);
    let database = Database::on(&postgres.url()).await;
    let roles = format!(
        "CREATE ROLE migrator LOGIN PASSWORD 'throwaway'; CREATE ROLE shop LOGIN PASSWORD 'throwaway';
         GRANT CREATE ON DATABASE {} TO migrator;
         CREATE PUBLICATION everything FOR ALL TABLES",
        &database.url.path()[1..]
    );
    database.query(&roles).await;
    let url = |role: &str| database.url.as_str().replacen("surehook", role, 1);
    Mailbox::new(&url("migrator")).unwrap().install().await.unwrap();
    let service = Service { mailbox: Mailbox::new(&url("shop")).unwrap(), database };
    let url = service.database.url.as_str().replacen("surehook", "migrator", 1);
    assert!(service.status().await.unwrap_err().to_string().contains("permission denied"));

    let grants: String = DOCS.lines().filter(|line| line.starts_with("GRANT ")).collect();
    Session::open(&url).await.run(&grants).await;

    service.install().await.unwrap();
    service.transaction(async |tx| tx.lock(&["k"]).await).await.unwrap();
    service.publish(event("a").key("k")).await;
    service.arrive("k", 1).await;
    let _loops = (service.start_relay(noting(&Log::default(), |_| Ok(()))), service.note("s"));
    service.outbox(State::Sent, 1).await;
    service.inbox(State::Handled, 1).await;
    service.prune(Default::default(), Some(Default::default())).await.unwrap();
}

#[tokio::test]
async fn every_table_has_a_primary_key() {
    let sql =
        "SELECT DISTINCT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary)
        FROM pg_class c WHERE relnamespace = 'surehook'::regnamespace AND relkind = 'r'";
    assert_eq!(Service::new().await.column(sql).await, ["t"]);
}
