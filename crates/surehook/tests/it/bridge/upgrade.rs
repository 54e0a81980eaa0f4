//! Mailboxes and servers that version 0.1.0 has used, and which kept no origins.

use serde_json::json;
use surehook_mailbox::http::{Receiver as InboxRoute, Sender};
use surehook_mailbox::{Error, Mailbox};
use surehook_testkit::{Backup, Database, eventually};

use super::commands::mailbox;
use super::rig::{UNSENT, application, flag, handle, installed, rows};
use crate::api::rig::{assert_says, text};
use crate::inbound::rig::create_source;
use crate::support::{Kind, Storage};

on_both_stores!(
    a_key_that_is_under_way_keeps_its_order_and_its_repeats_are_known,
    a_source_goes_on_with_the_ids_and_numbers_that_it_had,
    a_backup_from_before_the_upgrade_repeats_no_event,
);

const SECRET: &str = "whsec_c2l4dGVlbiBieXRlcyBsb25n";

/// Makes the server's records what version 0.1.0 would have written.
async fn forget_origins(storage: &Storage) {
    for table in ["event_ids", "key_counters"] {
        storage.sql(&format!("UPDATE {table} SET origin_known = FALSE")).await;
    }
}

/// An empty mailbox of version 1.
async fn released() -> Database {
    let database = Database::new().await;
    database.query(include_str!("../../releases/0.1.0/mailbox.sql")).await;
    let empty = "TRUNCATE surehook.outbox, surehook.outbox_ids, surehook.outbox_keys,
        surehook.outbox_requests, surehook.inbox, surehook.inbox_ids, surehook.inbox_objects";
    database.query(empty).await;
    database
}

async fn publish(sender: &Database, id: &str, payload: &str) {
    sender.query(&format!("SELECT surehook.publish('shop', 'a', '{payload}', '{id}', 'k')")).await;
}

#[tokio::test]
async fn a_mailbox_that_is_not_upgraded_yet_says_so_and_everything_waits() {
    let (storage, shop) = (Storage::new(Kind::Sqlite).await, released().await);
    let server = storage.serve(&["--mailbox", &flag("shop", &shop)]).await;
    let app = application(&server, "shop").await;
    let breaker = json!({"breaker": {"pauseSeconds": 0.1, "maxPauseSeconds": 0.1}});
    app.endpoint("mailbox://shop/in", breaker).await;
    publish(&shop, "row", "{}").await;
    let message = app.publish(json!({"eventId": "api"})).await;

    let cause =
        "is at version 1, and this program needs 2: run `surehook mailbox install --database URL`";
    assert_says(&text(&app.attempts(&message, 1).await[0]["response"]), cause);
    assert_says(&text(&server.api.get("/mailbox/shop").await.expect(200)["error"]), cause);
    server.process.logged(cause).await;
    mailbox(&shop, "status").await.fails(1, cause);
    let crate_call = Mailbox::new(shop.url.as_str()).unwrap().list_inbox(&Default::default()).await;
    assert!(matches!(crate_call, Err(Error::Outdated { installed: 1 })), "{crate_call:?}");

    mailbox(&shop, "install").await.ok();
    let mut handled = handle(&shop, "in", "event_id", 2).await;
    handled.sort();
    assert_eq!(handled, ["api", "row"]);
}

#[tokio::test]
async fn the_relay_of_version_0_1_0_is_told_to_upgrade_and_takes_no_row() {
    let shop = installed().await;
    publish(&shop, "row", "{}").await;
    let take = "SELECT surehook._take(100, 4194304, make_interval(secs => 10), true)";

    let mailbox = Mailbox::new(shop.url.as_str()).unwrap();
    let refusal = mailbox.transaction(async |tx| tx.query(take, &[]).await).await.unwrap_err();

    assert_says(&refusal.to_string(), "wait for Surehook 0.2.0 or later");
    assert_eq!(shop.query("SELECT state, token FROM surehook.outbox").await, [["pending", ""]]);
}

/// Number 1 has been handled. Number 2 is in the inbox, and the server does not know that. Number 3
/// is pending in the server, and the outbox does not know that. Number 4 is only in the outbox.
async fn a_key_that_is_under_way_keeps_its_order_and_its_repeats_are_known(kind: Kind) {
    let (storage, shop, inbox) = (Storage::new(kind).await, released().await, released().await);
    let newcomer = installed().await;
    let flags = [("shop", &shop), ("inbox", &inbox), ("newcomer", &newcomer)]
        .map(|(name, database)| format!("--mailbox={}", flag(name, database)));
    let server = storage.serve(&flags.each_ref().map(String::as_str)).await;
    let app = application(&server, "shop").await;
    let endpoint = format!("/endpoint/{}", app.endpoint("mailbox://inbox/in", json!({})).await);
    app.post(&format!("{endpoint}/pause"), json!({})).await;
    inbox.query("SELECT surehook.configure('in', 'strict')").await;
    for number in 1..=4 {
        publish(&shop, &format!("e{number}"), "{}").await;
    }
    let sent = "UPDATE surehook.outbox SET state = 'sent', finished_at = now() WHERE sequence <= 2";
    shop.query(sent).await;
    for number in 2..=3 {
        let id = format!("e{number}");
        app.publish(json!({"eventType": "a", "eventId": id, "key": "k", "sequence": number})).await;
    }
    forget_origins(&storage).await;
    for number in 1..=2 {
        let sql = format!("SELECT surehook.receive('in', 'e{number}', 'a', '{{}}', 'k', {number})");
        inbox.query(&sql).await;
    }
    inbox.query("SELECT surehook.complete(id, token) FROM surehook.claim('in')").await;

    for database in [&shop, &inbox] {
        mailbox(database, "install").await.ok();
    }
    publish(&shop, "e5", "{}").await;
    publish(&newcomer, "e2", "[2]").await;
    for sender in [&shop, &newcomer] {
        rows(sender, UNSENT, 0).await;
    }
    app.post(&format!("{endpoint}/resume"), json!({})).await;

    let mut handled = handle(&inbox, "in", "event_id, sequence, payload", 5).await;
    handled.retain(|row| row != "e2 1 [2]");
    assert_eq!(handled, ["e2 2 {}", "e3 3 {}", "e4 4 {}", "e5 5 {}"]);
    assert_eq!(app.list("/msg").await.len(), 5);
    assert_eq!(inbox.query("SELECT count(*) FROM surehook.inbox").await, [["6"]]);
}

async fn a_source_goes_on_with_the_ids_and_numbers_that_it_had(kind: Kind) {
    let storage = Storage::new(kind).await;
    let server = storage.serve(&[]).await;
    let settings = json!({"type": "generic-webhook", "config": {}, "eventId": "/id",
        "ordering": {"mode": "strict"}});
    let (source, provider) = create_source(&server.api, settings).await;
    let event = |origin: &str, number: u8| {
        let event = json!({"specversion": "1.0", "source": origin, "id": number.to_string(),
            "type": "a", "partitionkey": "k", "sequence": number});
        event.to_string()
    };
    provider.send(event("/orders", 1)).await.expect(200);
    for table in ["key_counters", "key_numbers", "source_keys"] {
        storage.sql(&format!("UPDATE {table} SET key = 'k'")).await;
    }
    storage.sql("UPDATE event_ids SET event_id = '1'").await;
    forget_origins(&storage).await;

    for (origin, number) in [("/refunds", 1), ("/orders", 1), ("/orders", 2), ("/refunds", 2)] {
        provider.send(event(origin, number)).await.expect(200);
    }

    assert_eq!(source.list("/msg").await.len(), 4);
    source.until("", |it| it["duplicates"] == 1).await;
    assert_eq!(source.list("/withheld").await, [""; 0]);
}

async fn a_backup_from_before_the_upgrade_repeats_no_event(kind: Kind) {
    let (storage, shop) = (Storage::new(kind).await, released().await);
    let server = storage.serve(&["--mailbox", &flag("shop", &shop)]).await;
    let app = application(&server, "shop").await;
    publish(&shop, "pending", "{}").await;
    let backup = Backup::of(&shop.url, "surehook");

    for _ in 0..2 {
        shop.drop_schema("surehook").await;
        backup.restore(&shop.url);
        mailbox(&shop, "install").await.ok();
        rows(&shop, UNSENT, 0).await;
    }

    assert_eq!(app.list("/msg").await.len(), 1);
}

#[tokio::test]
async fn a_second_sender_does_not_take_over_a_key_whose_first_number_waits() {
    let inbox = released().await;
    inbox.query("SELECT surehook.configure('in', 'strict')").await;
    inbox.query("SELECT surehook.receive('in', 'a1', 'a', '{}', 'k', 1)").await;
    mailbox(&inbox, "install").await.ok();

    for (origin, number) in [("b", 1), ("b", 2), ("a", 2)] {
        let receive =
            format!("'in', '{origin}{number}', 'a', '{{}}', 'k', {number}, origin => '{origin}'");
        inbox.query(&format!("SELECT surehook.receive({receive})")).await;
    }

    assert_eq!(handle(&inbox, "in", "event_id", 4).await, ["a1", "b1", "b2", "a2"]);
}

#[tokio::test]
async fn mailboxes_wait_while_a_node_of_version_0_1_0_is_running() {
    let (storage, shop) = (Storage::new(Kind::Postgres).await, installed().await);
    let old = storage.serve(&[]).await;
    application(&old, "shop").await;
    eventually("a heartbeat", async || storage.sql("SELECT id FROM nodes").await.pop()).await;
    drop(old);
    storage.sql("UPDATE nodes SET version = '0.1.0', expires_at = expires_at + 3600e6").await;
    publish(&shop, "row", "{}").await;

    let server = storage.serve(&["--mailbox", &flag("shop", &shop)]).await;
    server.process.logged("one of version 0.1.0 is running").await;
    assert_eq!(shop.query("SELECT state FROM surehook.outbox").await, [["pending"]]);

    storage.sql("UPDATE nodes SET expires_at = 0 WHERE version = '0.1.0'").await;
    rows(&shop, UNSENT, 0).await;
}

/// The receiver is upgraded first, and then the sender, between a send and its record.
#[tokio::test]
async fn a_sender_with_no_server_repeats_nothing_and_leaves_no_gap() {
    let (shop, inbox) = (released().await, installed().await);
    inbox.query("SELECT surehook.configure('in', 'strict')").await;
    publish(&shop, "e1", "{}").await;
    let sent_before =
        "SELECT surehook.receive('in', 'e1', 'a', '{}', 'k', 1, origin => '/app/shop')";
    inbox.query(sent_before).await;

    mailbox(&shop, "install").await.ok();
    publish(&shop, "e2", "{}").await;
    let [sender, receiver] = [&shop, &inbox].map(|it| Mailbox::new(it.url.as_str()).unwrap());
    let route = InboxRoute::new(&receiver, "in", SECRET).unwrap().into_route();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let relay = sender.relay(Sender::new().route("shop", &url, SECRET).unwrap());
    tokio::select! {
        _ = axum::serve(listener, axum::Router::new().route("/", route)).into_future() => {}
        () = relay.run(std::future::pending()) => {}
        _ = rows(&shop, UNSENT, 0) => {}
    }

    assert_eq!(handle(&inbox, "in", "event_id", 2).await, ["e1", "e2"]);
    assert_eq!(inbox.query("SELECT count(*) FROM surehook.inbox").await, [["2"]]);
}
