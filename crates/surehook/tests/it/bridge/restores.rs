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
    a_copy_of_the_servers_database_is_refused_while_the_original_runs,
);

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

    let refused = refusal(&staging).await;
    assert_has(&refused, json!({"status": null, "boundElsewhere": true}));
    let error = text(&refused["error"]);
    let command = error.split_once("`surehook mailbox ").unwrap().1;
    let command = command.split_once(" --database").unwrap().0;
    staging.process.logged(command).await;
    mailbox(&rig.shop, command).await.ok();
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

    let node = cluster.serve(&["--mailbox", &flag("shop", &rig.shop)]).await;
    send(&rig.shop, "after").await;

    assert_eq!(
        column(&rig.app.through(&node.api).list("/msg").await, "eventId"),
        ["after", "before"]
    );
    assert!(!node.process.output().contains("cannot use a mailbox"));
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

    let restored = backup.serve(&["--mailbox", &flag("shop", &rig.shop)]).await;

    let requests = receiver.wait_for(5).await;
    let event = |at: usize| serde_json::from_slice::<Value>(&requests[at].body).unwrap();
    let events: Vec<_> = (0..5).map(event).collect();
    assert_eq!(column(&events, "id"), ["kept", "delivered", "delivered", "pending", "new"]);
    assert_eq!((&requests[1].id, &requests[1].body), (&requests[2].id, &requests[2].body));
    assert_eq!(text(&events[4]["sequence"]).parse(), Ok(4));
    restored.process.logged("resent=2").await;
}

async fn a_copy_of_the_servers_database_is_refused_while_the_original_runs(kind: Kind) {
    let rig = Rig::new(kind, &[]).await;
    let copy = copy_of(&rig.storage, kind).await;
    send(&rig.shop, "a").await;

    let drill = copy.serve(&["--mailbox", &flag("shop", &rig.shop)]).await;

    assert_says(&text(&refusal(&drill).await["error"]), "a restored backup or a copy");
    for id in ["b", "c", "d", "e"] {
        send(&rig.shop, id).await;
    }
    assert_eq!(rig.app.list("/msg").await.len(), 5);
    assert_eq!(rig.app.through(&drill.api).list("/msg").await.len(), 0);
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
