//! Settings that could be taken for something else, with harm.

use std::fs;
use std::process::Command;

use serde_json::json;
use surehook_mailbox::{Error, Mailbox, install_sql};
use surehook_testkit::{Database, Server, TOKEN, free_port};
use tempfile::TempDir;

use super::shell::{Ran, run};
use crate::api::rig::assert_says;
use crate::bridge::rig::{application, installed};
use crate::support::{BINARY, Kind, Receiver, Storage, refusal};

on_both_stores!(a_misnamed_variable_stops_the_start_and_a_strangers_does_not);

/// Runs a subcommand in a folder, with no variables.
async fn surehook(folder: &TempDir, arguments: &[&str]) -> Ran {
    let mut command = Command::new(BINARY);
    command.env_clear().current_dir(folder).args(arguments);
    run(command, "").await
}

/// A database's connection string in libpq's other form.
fn keywords(database: &Database) -> String {
    let url = &database.url;
    format!(
        "host={} port={} user={} password='{}' dbname={}",
        url.host_str().unwrap(),
        url.port().unwrap_or(5432),
        url.username(),
        url.password().unwrap_or_default(),
        &url.path()[1..]
    )
}

#[tokio::test]
async fn a_capital_m_deletes_nothing_and_months_and_years_work() {
    let (folder, database) = (tempfile::tempdir().unwrap(), installed().await);
    database
        .query(
            "SELECT surehook.publish('shop', 'a', '{}', days::text) FROM unnest('{1,200,400}'::int[]) days;
             SELECT surehook._skip_outbox(id) FROM surehook.outbox;
             UPDATE surehook.outbox SET finished_at = now() - event_id::int * interval '1 day'",
        )
        .await;
    let prune = async |age| {
        let url = database.url.as_str();
        surehook(&folder, &["mailbox", "prune", "--json", "--database", url, "--older-than", age])
            .await
    };
    prune("3M").await.fails(2, "M is ambiguous");
    assert_eq!(prune("1y").await.item()["outbox"], 1);
    assert_eq!(prune("6 months").await.item()["outbox"], 1);
    assert_eq!(database.query("SELECT event_id FROM surehook.outbox").await, [["1"]]);

    let (storage, file) = (Storage::new(Kind::Sqlite).await, folder.path().join("surehook.toml"));
    fs::write(&file, "retention = '3M'").unwrap();
    for command in [
        storage.command().arg("--retention=3M"),
        storage.command().env("SUREHOOK_DEDUPE_RETENTION", "3M"),
        storage.command().arg("--config").arg(&file),
    ] {
        assert_says(&refusal(command).await, "M is ambiguous");
    }
}

#[tokio::test]
async fn libpqs_keywords_name_postgres_wherever_a_database_is_given() {
    let (folder, file) = (tempfile::tempdir().unwrap(), Storage::new(Kind::Sqlite).await);
    let (hooks, shop) = (Database::new().await, Database::new().await);
    application(&file.serve(&[]).await, "shop").await;
    let (from, to) = (file.location(), keywords(&hooks));
    let key = surehook_testkit::MASTER_KEY;
    surehook(&folder, &["migrate", "--from", &from, "--to", &to, "--master-key", key]).await.ok();
    surehook(&folder, &["mailbox", "install", "--database", &keywords(&shop)]).await.ok();

    let mut command = Server::command(BINARY, &to);
    command.current_dir(&folder).arg(format!("--mailbox=shop={}", keywords(&shop)));
    let server = Server::start(&mut command).await;

    server.api.get("/app/shop").await.expect(200);
    assert_eq!(server.api.get("/mailbox/shop").await.expect(200)["error"], json!(null));
    let output = server.process.output();
    assert!(output.contains("PostgreSQL") && !output.contains("password"), "{output}");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[tokio::test]
async fn a_connection_string_that_is_misplaced_or_mistyped_makes_no_file_and_is_not_printed() {
    let folder = tempfile::tempdir().unwrap();
    let settings = format!("host=127.0.0.1 port={} password=hunter2", free_port());
    for (arguments, cause) in [
        (&["serve", "--database", &settings][..], "give --admin-token"),
        (&["serve", "--database", "host=127.0.0.1", "password=hunter2"], "unexpected argument"),
        (&["serve", "postgres://me:hunter2@127.0.0.1/a"], "unexpected argument"),
        (&["serve", "--database", "postgres:/me:hunter2@127.0.0.1/a"], "postgres:// URL"),
        (&["serve", "--database", ":memory:"], "SQLite file"),
        (&["backup", "copy.db", "--database", &settings], "its own tools"),
        (&["migrate", "--from", &settings, "--to", "a.db"], "--from must be"),
        (&["mailbox", "status", "--database", &settings], "unavailable"),
    ] {
        let ran = surehook(&folder, arguments).await;
        assert!(ran.code != 0 && ran.err.contains(cause), "{ran:?}");
        assert!(!format!("{ran:?}").contains("hunter2"), "{ran:?}");
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

async fn a_misnamed_variable_stops_the_start_and_a_strangers_does_not(kind: Kind) {
    let storage = Storage::new(kind).await;
    for (name, value, meant) in [
        ("SUREHOOK_DATABASE_URL", "postgres://me:hunter2@127.0.0.1/a", "SUREHOOK_DATABASE"),
        ("surehook_retention", "1y", "SUREHOOK_RETENTION"),
        ("SUREHOOK_MAILBOXES", "a=postgres://me:hunter2@127.0.0.1/a", "SUREHOOK_MAILBOX"),
        ("SUREHOOK_PORT", "9000", "SUREHOOK_LISTEN"),
    ] {
        let output = refusal(storage.command().env(name, value)).await;
        assert_says(&output, &format!("{name} is unknown: use {meant},"));
        assert!(!output.contains("hunter2"), "{output}");
    }

    let harmless = [
        ("SUREHOOK_PORT", "tcp://127.0.0.1:8071"),
        ("SUREHOOK_DB_SERVICE_HOST", "127.0.0.9"),
        ("SUREHOOK_DB_PORT_5432_TCP_PROTO", "tcp"),
        ("SUREHOOK_VERSION", "0.2"),
        // The setting itself has this value.
        ("SUREHOOK_DATABASE_URL", &storage.location()),
    ];
    let server = Server::start(storage.command().envs(harmless)).await;
    assert_says(&server.process.output(), "SUREHOOK_VERSION is unknown, and is ignored");
}

#[tokio::test]
async fn a_placeholder_never_becomes_the_admin_token() {
    let storage = Storage::new(Kind::Sqlite).await;
    let Storage::Sqlite(folder) = &storage else { unreachable!() };
    let settings = folder.path().join("surehook.toml");
    fs::write(&settings, r#"admin-token = "${TOKEN}""#).unwrap();
    fs::write(folder.path().join("admin-token"), "{{ token }}\n").unwrap();
    for command in [
        storage.command().env_remove("SUREHOOK_ADMIN_TOKEN").arg("--config").arg(&settings),
        storage.command().env_remove("SUREHOOK_ADMIN_TOKEN"),
        storage.command().env("SUREHOOK_ADMIN_TOKEN", "$(TOKEN)"),
    ] {
        let output = refusal(command.env("TOKEN", TOKEN)).await;
        assert_says(&output, "admin-token has a placeholder");
    }
}

#[tokio::test]
async fn a_database_that_is_not_utf8_is_refused_everywhere() {
    let (folder, storage) = (tempfile::tempdir().unwrap(), Storage::new(Kind::Sqlite).await);
    for encoding in ["LATIN1", "SQL_ASCII"] {
        let database = Database::encoded(encoding).await;
        let cause = format!("encoding is {encoding}, and Surehook needs UTF-8");
        for url in [database.url.as_str(), database.pooled_url().as_str()] {
            assert_says(&refusal(&mut Server::command(BINARY, url)).await, &cause);
            assert_says(
                &refusal(storage.command().arg(format!("--mailbox=a={url}"))).await,
                &cause,
            );
            surehook(&folder, &["mailbox", "install", "--database", url]).await.fails(1, &cause);
            let error = Mailbox::new(url).unwrap().install().await.unwrap_err();
            assert!(matches!(error, Error::Unusable(_)), "{error}");
        }
        assert_says(&database.refusal(&install_sql()).await, &cause);
        let made = "SELECT nspname FROM pg_namespace WHERE nspname LIKE 'surehook%'";
        assert!(database.query(made).await.is_empty());
    }
}

#[tokio::test]
async fn the_token_file_is_sent_only_to_loopback() {
    let (folder, receiver) = (tempfile::tempdir().unwrap(), Receiver::answering(404).await);
    let file = folder.path().join("surehook-data/admin-token");
    fs::create_dir(file.parent().unwrap()).unwrap();
    fs::write(file, "\u{feff}from-the-file\r\n").unwrap();
    let list = async |host| {
        let url = receiver.url.replace("127.0.0.1", host);
        surehook(&folder, &["app", "list", "--url", &url]).await
    };

    // This is no loopback address, and yet a request to it would reach the receiver.
    list("0.0.0.0").await.fails(4, "sent only to loopback");
    for host in ["127.0.0.1", "LocalHost"] {
        list(host).await.fails(1, "404");
    }

    let requests = receiver.wait_for(2).await;
    let tokens: Vec<_> = requests.iter().map(|it| &it.headers["authorization"]).collect();
    assert_eq!(tokens, ["Bearer from-the-file"; 2]);
}
