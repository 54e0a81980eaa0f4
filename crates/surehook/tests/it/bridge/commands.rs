//! `surehook mailbox`, and the flags that name connections.

use std::process::Command;

use serde_json::json;
use surehook_testkit::Database;

use super::rig::installed;
use crate::api::rig::{assert_has, assert_says};
use crate::operator::shell::{Ran, run};
use crate::support::{BINARY, Kind, Storage};

pub async fn mailbox(database: &Database, line: &str) -> Ran {
    let mut command = Command::new(BINARY);
    command
        .arg("mailbox")
        .args(line.split(' '))
        .args(["--database", database.pooled_url().as_str()]);
    run(command, "").await
}

#[tokio::test]
async fn the_printed_sql_installs_and_installing_again_is_harmless() {
    let database = Database::new().await;
    mailbox(&database, "status").await.fails(3, "surehook mailbox install");
    database.query(&mailbox(&database, "install --print").await.ok()).await;
    database.query("SELECT surehook.publish('shop', 'a', '{}')").await;
    mailbox(&database, "install").await.ok();
    assert_eq!(mailbox(&database, "status --json").await.item()["outbox"]["pending"], 1);
}

#[tokio::test]
async fn an_operator_finds_retries_skips_reprocesses_and_prunes() {
    let database = installed().await;
    database
        .query(
            "SELECT surehook.configure('in', 'strict', max_attempts => 1);
             SELECT surehook.receive('in', 'e1', 'a', '{}', 'k', 1), surehook.receive('in', 'e3', 'a', '{}', 'k', 3)",
        )
        .await;
    let fail = async || {
        let claim = database.query("SELECT id, token FROM surehook.claim('in')").await.remove(0);
        database
            .query(&format!("SELECT surehook.fail({}, '{}', 'broken')", claim[0], claim[1]))
            .await;
        claim[0].clone()
    };
    let id = fail().await;
    let parked = mailbox(&database, "list Inbox --state PARKED --json").await.item();
    assert_has(&parked, json!({"eventId": "e1", "error": "broken"}));
    assert_says(&mailbox(&database, "status").await.ok(), "strict");

    mailbox(&database, &format!("retry inbox {id}")).await.ok();
    assert_eq!(fail().await, id);
    mailbox(&database, &format!("skip inbox {id}")).await.ok();
    assert_has(&mailbox(&database, "list gaps --json").await.item(), json!({"awaited": 2}));
    mailbox(&database, "skip gap in k --from 2 --to 3").await.fails(2, "from 2 to 2");
    mailbox(&database, "skip gap in k --from 2 --to 2").await.ok();
    mailbox(&database, &format!("reprocess {id}")).await.ok();
    assert_eq!(fail().await, id);

    mailbox(&database, &format!("skip inbox {id}")).await.ok();
    assert_eq!(mailbox(&database, "prune --older-than 1ms --json").await.item()["inbox"], 1);
    assert_eq!(
        database.query("SELECT surehook.receive('in', 'e1', 'a', '{}', 'k', 1)").await,
        [["f"]]
    );
    mailbox(&database, "retry outbox 999").await.fails(3, "999");
}

#[tokio::test]
async fn a_bad_connection_stops_the_start_and_its_password_is_not_printed() {
    let storage = Storage::new(Kind::Sqlite).await;
    for (flag, value, cause) in [
        ("--mailbox", "postgres://me:hunter2@localhost/a?x=y", "NAME=URL"),
        ("--mailbox", "a=mysql://me:hunter2@localhost/a", "--mailbox: a"),
        ("--mailbox", "host=localhost user=me password=hunter2", "NAME=URL"),
        ("--mailbox", "a=host=localhost password=an hunter2", "single quotes"),
        ("--broker", "a=amqp://me:hunter2@localhost?ssl=true", "use amqps://"),
        ("--broker", "a=amqps://me:hunter2@localhost?cacertfile=ours.pem", "cacertfile"),
        ("--broker", "a=http://me:hunter2@localhost", "--broker: a"),
        ("--broker", "a=amqp://me:hunter2@localhost,A=amqp://localhost", "given twice"),
    ] {
        let mut command = storage.command();
        command.args([flag, value]);
        let ran = run(command, "").await;
        assert!(!ran.err.contains("hunter2"), "{ran:?}");
        ran.fails(1, cause);
    }
}
