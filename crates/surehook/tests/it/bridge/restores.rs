//! A mailbox belongs to one server database, and either may go back to a backup.

use std::process::Command;

use serde_json::{Value, json};
use surehook_testkit::{Backup, Database, Server};

use super::commands::mailbox;
use super::rig::{Rig, UNSENT, application, flag, handle, rows};
use crate::api::rig::{assert_has, assert_says, column, text};
use crate::operator::metrics::scrape;
use crate::support::{App, BINARY, Kind, Receiver, Storage, success};

on_both_stores!(
    another_server_database_is_refused_and_told_the_command,
    a_restored_sender_goes_on_in_order,
    a_reused_id_parks_its_row_and_holds_up_its_key,
    a_restored_server_gets_what_it_lost_under_the_same_ids,
    a_copy_of_the_servers_database_is_refused_until_the_mailbox_is_moved_to_it,
    a_restored_server_goes_on_from_the_numbers_that_an_inbox_has,
);

/// As if no server had used the mailbox for a while.
const TIME_PASSES: &str = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
                           UPDATE surehook.binding SET seen_at = seen_at - interval '1 hour'";

/// Publishes an event with each of these ids to the key `k`, and waits until they are sent.
async fn send(shop: &Database, ids: &str) {
    let sql = format!(
        "SELECT surehook.publish('shop', 'a', '{{}}', id, 'k')
         FROM unnest(string_to_array('{ids}', ' ')) id"
    );
    shop.query(&sql).await;
    rows(shop, UNSENT, 0).await;
}

/// Why a server does not use the mailbox `shop`.
async fn refusal(server: &Server) -> Value {
    let mailbox = App { api: server.api.clone(), path: "/mailbox/shop".into() };
    mailbox.until("", |it| it["error"].is_string()).await
}

async fn copy_of(storage: &Storage, kind: Kind) -> Storage {
    let copy = Storage::new(kind).await;
    if let (Storage::Postgres(from), Storage::Postgres(to)) = (storage, &copy) {
        Backup::of(&from.url, "surehook_server").restore(&to.url);
    } else {
        let arguments = ["backup", "--database", &storage.location(), &copy.location()];
        success(Command::new(BINARY).args(arguments)).await;
    }
    copy
}

/// Puts a copy in the place of a database that no server is using.
fn put_back(copy: &Storage, storage: &Storage) {
    if let (Storage::Postgres(from), Storage::Postgres(to)) = (copy, storage) {
        return Backup::of(&from.url, "surehook_server").restore(&to.url);
    }
    for log in ["-wal", "-shm"] {
        std::fs::remove_file(storage.location() + log).ok();
    }
    std::fs::copy(copy.location(), storage.location()).unwrap();
}

/// The arguments of `surehook mailbox` that a refused server gives.
async fn told_command(server: &Server) -> String {
    let error = text(&refusal(server).await["error"]);
    let command = error.split_once("`surehook mailbox ").unwrap().1;
    command.split_once(" --database").unwrap().0.to_owned()
}

async fn another_server_database_is_refused_and_told_the_command(kind: Kind) {
    let rig = Rig::new(kind, &[]).await;
    send(&rig.shop, "first").await;
    let storage = Storage::new(kind).await;
    let staging = storage.serve(&["--mailbox", &flag("shop", &rig.shop)]).await;
    let app = application(&staging, "shop").await;
    app.endpoint("mailbox://shop/in", json!({})).await;

    for round in 0..10 {
        send(&rig.shop, &format!("round-{round}")).await;
    }
    assert_eq!((rig.app.list("/msg").await.len(), app.list("/msg").await.len()), (11, 0));
    let message = app.publish(json!({})).await;
    assert_says(&text(&app.attempts(&message, 1).await[0]["response"]), "another server database");
    assert_eq!(rig.shop.query("SELECT count(*) FROM surehook.inbox").await, [["0"]]);
    staging.api.post("/mailbox/shop/outbox/1/retry", json!({})).await.expect(409);
    assert_eq!(scrape(&staging.api).await[r#"mailbox_up{mailbox="shop"}"#], 0.0);

    assert_has(&refusal(&staging).await, json!({"status": null, "boundElsewhere": true}));
    let command = told_command(&staging).await;
    staging.process.logged(&command).await;
    mailbox(&rig.shop, &command).await.ok();
    send(&rig.shop, "moved").await;
    assert_eq!(app.get("/msg/moved").await.expect(200)["sequence"], 12);

    assert_has(&refusal(&rig.server).await, json!({"boundElsewhere": true}));
    rig.mailbox().post("/bind", json!({})).await.expect(204);
    send(&rig.shop, "back").await;
    rig.app.get("/msg/back").await.expect(200);
}

#[tokio::test]
async fn a_move_to_postgresql_keeps_the_binding() {
    let mut rig = Rig::new(Kind::Sqlite, &[]).await;
    send(&rig.shop, "before").await;
    rig.server.process.signal("TERM");
    rig.server.process.wait().await;
    let cluster = Storage::new(Kind::Postgres).await;
    let mut migrate = Command::new(BINARY);
    migrate.args(["migrate", "--from", &rig.storage.location(), "--to", &cluster.location()]);
    success(migrate.env("SUREHOOK_MASTER_KEY", surehook_testkit::MASTER_KEY)).await;

    rig.shop.query(TIME_PASSES).await;
    let node = cluster.serve(&["--mailbox", &flag("shop", &rig.shop)]).await;
    send(&rig.shop, "after").await;

    assert_eq!(
        column(&rig.app.through(&node.api).list("/msg").await, "eventId"),
        ["after", "before"]
    );
    assert!(!node.process.output().contains("outbox rows come again"));
}

async fn a_restored_sender_goes_on_in_order(kind: Kind) {
    let inbox = super::rig::installed().await;
    let rig = Rig::new(kind, &["--mailbox", &flag("inbox", &inbox)]).await;
    inbox.query("SELECT surehook.configure('in', 'strict')").await;
    rig.app.endpoint("mailbox://inbox/in", json!({})).await;
    send(&rig.shop, "a b").await;
    let backup = Backup::of(&rig.shop.url, "surehook");
    send(&rig.shop, "c d e f g").await;

    backup.restore(&rig.shop.url);
    // The sender does its work for `c` again, which must not take effect again.
    send(&rig.shop, "1 2 3 c 4 5 6 7 8").await;

    let handled = handle(&inbox, "in", "event_id", 15).await;
    assert_eq!(handled.concat(), "abcdefg12345678");
}

async fn a_reused_id_parks_its_row_and_holds_up_its_key(kind: Kind) {
    let (rig, receiver) = (Rig::new(kind, &[]).await, Receiver::answering(200).await);
    rig.app.endpoint(&receiver.url, json!({"ordering": "fifo"})).await;
    let backup = Backup::of(&rig.shop.url, "surehook");
    send(&rig.shop, "1001").await;
    backup.restore(&rig.shop.url);

    // One transaction, so that the relay takes all three in one batch.
    let publish = "SELECT surehook.publish('shop', 'a', payload, id, key) FROM (VALUES
        ('[1]', '1001', 'k'), ('[2]', '1002', 'k'), ('[3]', '1003', 'free')) new (payload, id, key)";
    rig.shop.query(publish).await;

    let parked = "SELECT error FROM surehook.outbox WHERE state = 'parked'";
    assert_says(&rows(&rig.shop, parked, 1).await[0][0], "surehook mailbox new-origin");
    rows(&rig.shop, "SELECT id FROM surehook.outbox WHERE state = 'blocked'", 1).await;
    assert_eq!(column(&rig.app.list("/msg").await, "eventId"), ["1003", "1001"]);

    match kind {
        Kind::Sqlite => drop(mailbox(&rig.shop, "new-origin").await.ok()),
        Kind::Postgres => drop(rig.mailbox().post("/new-origin", json!({})).await.expect(204)),
    }
    let bodies: Vec<_> = receiver.wait_for(4).await.into_iter().map(|it| it.body).collect();
    assert_eq!(
        bodies.iter().filter(|&it| it == "[1]" || it == "[2]").collect::<Vec<_>>(),
        ["[1]", "[2]"]
    );
}

async fn a_restored_server_gets_what_it_lost_under_the_same_ids(kind: Kind) {
    let (rig, receiver) = (Rig::new(kind, &[]).await, Receiver::answering(200).await);
    let settings = json!({"ordering": "fifo", "format": "cloudevents"});
    let endpoint = rig.app.endpoint(&receiver.url, settings).await;
    send(&rig.shop, "kept").await;
    rig.app.ended("kept").await;
    let backup = copy_of(&rig.storage, kind).await;
    send(&rig.shop, "delivered").await;
    rig.app.ended("delivered").await;
    rig.app.post(&format!("/endpoint/{endpoint}/pause"), json!({})).await;
    send(&rig.shop, "pending").await;
    drop(rig.server);
    rig.shop.query("SELECT surehook.publish('shop', 'a', '{}', 'new', 'k')").await;

    put_back(&backup, &rig.storage);
    let restored = rig.storage.serve(&["--mailbox", &flag("shop", &rig.shop)]).await;

    let requests = receiver.wait_for(5).await;
    let event = |at: usize| serde_json::from_slice::<Value>(&requests[at].body).unwrap();
    let events: Vec<_> = (0..5).map(event).collect();
    assert_eq!(column(&events, "id"), ["kept", "delivered", "delivered", "pending", "new"]);
    assert_eq!((&requests[1].id, &requests[1].body), (&requests[2].id, &requests[2].body));
    assert_eq!(text(&events[4]["sequence"]).parse(), Ok(4));
    restored.process.logged("resent=2").await;
}

async fn a_copy_of_the_servers_database_is_refused_until_the_mailbox_is_moved_to_it(kind: Kind) {
    let mut rig = Rig::new(kind, &[]).await;
    send(&rig.shop, "a").await;
    // It lacks nothing yet.
    let (copy, flags) =
        (copy_of(&rig.storage, kind).await, ["--mailbox", &flag("shop", &rig.shop)]);
    let drill = copy.serve(&flags).await;
    let copied = rig.app.through(&drill.api);
    assert_says(&text(&refusal(&drill).await["error"]), "another copy of this one");
    send(&rig.shop, "b c").await;

    // The original's silence does not let it in.
    drop(rig.server);
    rig.shop.query(TIME_PASSES).await;
    rig.shop.query("SELECT surehook.publish('shop', 'a', '{}', 'd', 'k')").await;
    drill.api.get("/mailbox/shop/outbox").await.expect(409);
    assert_eq!(copied.list("/msg").await.len(), 1);

    mailbox(&rig.shop, &told_command(&drill).await).await.ok();
    copied.until("/msg", |page| page["data"][0]["eventId"] == "d").await;
    assert_eq!(column(&copied.list("/msg").await, "eventId"), ["d", "c", "b", "a"]);

    // The original can take it back, with what the copy has taken.
    rig.server = rig.storage.serve(&flags).await;
    mailbox(&rig.shop, &told_command(&rig.server).await).await.ok();
    let original = rig.app.through(&rig.server.api);
    original.until("/msg", |page| page["data"].as_array().unwrap().len() == 4).await;
}

async fn a_restored_server_goes_on_from_the_numbers_that_an_inbox_has(kind: Kind) {
    let rig = Rig::new(kind, &[]).await;
    rig.shop.query("SELECT surehook.configure('in', 'latest')").await;
    rig.app.endpoint("mailbox://shop/in", json!({})).await;
    let deliver = async |app: &App, event: Value| {
        app.ended(&app.publish(event).await).await;
        handle(&rig.shop, "in", "key, sequence", 1).await.concat()
    };
    deliver(&rig.app, json!({"key": "old"})).await;
    let backup = copy_of(&rig.storage, kind).await;
    for event in
        [json!({"key": "old"}), json!({"key": "new"}), json!({"key": "own", "sequence": 7})]
    {
        deliver(&rig.app, event).await;
    }
    send(&rig.shop, "after-the-backup").await;
    handle(&rig.shop, "in", "key", 1).await;
    drop(rig.server);
    rig.shop.query(TIME_PASSES).await;

    put_back(&backup, &rig.storage);
    let restored = rig.storage.serve(&["--mailbox", &flag("shop", &rig.shop)]).await;
    restored.process.logged("resent=1").await;

    let app = rig.app.through(&restored.api);
    assert_eq!(deliver(&app, json!({"key": "old"})).await, "old 3");
    assert_eq!(deliver(&app, json!({"key": "new"})).await, "new 2");
    assert_eq!(deliver(&app, json!({"key": "own", "sequence": 8})).await, "own 8");
}

#[tokio::test]
async fn a_server_takes_no_message_while_its_database_is_being_loaded_from_a_dump() {
    let rig = Rig::new(Kind::Postgres, &[]).await;
    let publish = async || rig.app.post("/msg", json!({"eventType": "a", "payload": {}})).await;
    // A dump makes the indexes after it has filled the tables.
    rig.storage.sql("ALTER INDEX endpoints_by_app RENAME TO not_yet").await;
    assert_says(&text(&publish().await.expect(503)["detail"]), "a backup is being restored");
    rig.storage.sql("ALTER INDEX not_yet RENAME TO endpoints_by_app").await;
    publish().await.expect(202);
}

#[tokio::test]
async fn a_replay_fills_a_restored_inbox_with_what_it_lost_and_nothing_else() {
    let rig = Rig::new(Kind::Sqlite, &[]).await;
    rig.shop.query("SELECT surehook.configure('in', 'strict')").await;
    let endpoint = rig.app.endpoint("mailbox://shop/in", json!({})).await;
    let deliver = async |id: &str| {
        rig.app.publish(json!({"eventId": id, "key": "k"})).await;
        rig.app.ended(id).await;
    };
    deliver("a").await;
    handle(&rig.shop, "in", "event_id", 1).await;
    let backup = Backup::of(&rig.shop.url, "surehook");
    deliver("b").await;
    backup.restore(&rig.shop.url);
    deliver("c").await;

    let since = json!({"since": "2020-01-01T00:00:00Z"});
    rig.app.post(&format!("/endpoint/{endpoint}/bulk-replay"), since).await.expect(202);

    assert_eq!(handle(&rig.shop, "in", "event_id", 2).await, ["b", "c"]);
}
