//! What a release's mailbox stored opens whole, and its pending work is still done.

use serde_json::{Value, json};
use surehook_mailbox::install_sql;
use surehook_testkit::{Database, eventually};

use super::Release;
use super::past::{OPENED_AT, Past, RECORDED_AT};
use super::stage::PAYLOAD;
use crate::support::dns::Dns;
use crate::support::{App, Kind, Receiver, Storage};

on_both_stores!(
    the_upgrade_from_0_1_0_orders_the_endpoints_that_lead_to_an_inbox,
    what_a_release_had_passed_between_a_server_and_a_mailbox_is_still_a_repeat
);

const WORK: &str = r#"
    SELECT surehook.publish('acme', 'order.paid', '{"n": 1.0}'::text, 'first', 'order-1', '{eu}');
    SELECT surehook.publish('acme', 'order.paid', '{"n": 2}'::text, 'second', 'order-1');
    SELECT surehook.request('bank', 'quote', '{}', 'answers', now() + '30 minutes');

    SELECT surehook.configure('bank', 'strict');
    SELECT surehook.receive('bank', 'one', 'moved', '{}', 'account', 1);
    SELECT surehook.receive('bank', 'three', 'moved', '{"é": 3.0}', 'account', 3);
    SELECT surehook.complete(id, token) FROM surehook.claim('bank');

    SELECT surehook.receive('mail', 'parked', 'sent', '{}');
    SELECT surehook.fail(id, token, 'for good', park => true) FROM surehook.claim('mail');
    SELECT surehook.receive('mail', 'failed', 'sent', 'plain text');
    SELECT surehook.fail(id, token, 'for now', '10 minutes') FROM surehook.claim('mail');
    SELECT surehook.receive('mail', 'abandoned', 'sent', '{}');
    SELECT surehook.claim('mail', '20 minutes')"#;

async fn record(release: &Release) {
    let past = Past::at(RECORDED_AT, Kind::Postgres).await;
    past.database().query(&install_sql()).await;
    for statement in WORK.split(';') {
        assert_eq!(past.database().query(statement).await.len(), 1, "{statement}");
    }
    release.write("mailbox.sql", &past.dump().await);
}

/// Handles all that is due, and gives these columns of each row.
async fn handle(database: &Database, source: &str, columns: &str) -> Vec<String> {
    let claim =
        format!("SELECT id, token, concat_ws(' ', {columns}) FROM surehook.claim('{source}')");
    let mut handled = Vec::new();
    while let Some(row) = database.query(&claim).await.pop() {
        database.query(&format!("SELECT surehook.complete({}, '{}')", row[0], row[1])).await;
        handled.push(row[2].clone());
    }
    handled
}

async fn check_inbox(database: &Database) {
    let receive = async |id: &str, number: u32| {
        let sql = format!(
            "SELECT surehook.receive('bank', '{id}', 'moved', '{{}}', 'account', {number})"
        );
        database.query(&sql).await.concat().concat()
    };
    assert_eq!(receive("one", 1).await, "f");
    assert_eq!(handle(database, "bank", "event_id").await, [""; 0]);
    assert_eq!(receive("two", 2).await, "t");
    assert_eq!(
        handle(database, "bank", "event_id, payload").await,
        ["two {}", r#"three {"é": 3.0}"#]
    );

    let retried = handle(database, "mail", "event_id, attempt, encode(body, 'escape')").await;
    assert_eq!(retried, ["failed 2 plain text", "abandoned 2 {}"]);
    let parked = "SELECT event_id, error FROM surehook.inbox WHERE state = 'parked'";
    assert_eq!(database.query(parked).await, [["parked", "for good"]]);
    assert_eq!(handle(database, "answers", "kind").await, ["timeout"]);
}

async fn check_outbox(database: &Database) {
    for id in ["first", "third"] {
        let sql =
            format!("SELECT surehook.publish('acme', 'order.paid', '{{}}', '{id}', 'order-1')");
        database.query(&sql).await;
    }
    let (storage, receiver) = (Storage::new(Kind::Sqlite).await, Receiver::answering(200).await);
    let server = storage.serve(&[]).await;
    let app = App { api: server.api.clone(), path: "/app/acme".into() };
    app.send("PUT", "", json!({"name": "Acme"})).await.expect(201);
    app.endpoint(&receiver.url, json!({"ordering": "fifo"})).await;
    drop(server);

    let server = storage.serve(&[&format!("--mailbox=shop={}", database.url)]).await;
    let bodies: Vec<_> = receiver.wait_for(3).await.into_iter().map(|it| it.body).collect();
    assert_eq!(bodies, [r#"{"n": 1.0}"#, r#"{"n": 2}"#, "{}"]);
    let messages = app.through(&server.api).list("/msg?order=ascending").await;
    let facts = |it: &Value| json!([it["eventId"], it["sequence"], it["channels"]]);
    assert_eq!(
        messages.iter().map(facts).collect::<Value>(),
        json!([["first", 1, ["eu"]], ["second", 2, null], ["third", 3, null]])
    );
}

#[tokio::test]
async fn a_stored_mailbox_opens_whole_and_pending_work_is_done() {
    if let Some(release) = Release::to_record() {
        record(&release).await;
    }
    let new = Past::at(OPENED_AT, Kind::Postgres).await;
    new.database().query(&install_sql()).await;

    for release in Release::all() {
        let past = Past::at(OPENED_AT, Kind::Postgres).await;
        past.run(&release.read("mailbox.sql")).await;
        past.database().query(&install_sql()).await;
        release.assert_same_schema(&past.catalogue().await, &new.catalogue().await);
        check_inbox(past.database()).await;
        check_outbox(past.database()).await;
    }
}

async fn the_upgrade_from_0_1_0_orders_the_endpoints_that_lead_to_an_inbox(kind: Kind) {
    let recorded = Release::named("0.1.0").read(&format!("{kind:?}.sql").to_lowercase());
    let url = r#"{"url":"http://***@receiver.test:9471/up""#;
    let (stored, dns) = (Past::at(OPENED_AT, kind).await, Dns::start().await);
    stored.run(&recorded.replace(url, r#"{"url":"mailbox://shop/in""#)).await;

    let server = stored.serve(&["--dns-server", &dns.address]).await;

    for (uid, ordering) in [("up", "fifo"), ("broken", "none")] {
        let endpoint = server.api.get(&format!("/app/acme/endpoint/{uid}")).await.expect(200);
        assert_eq!(endpoint["ordering"], ordering, "{uid}");
    }
}

/// The recorded server has the event `first`. Given the same payload, the recorded outbox's row of that
/// name is one that was relayed and not yet marked as sent. The recorded inbox has handled `one`.
async fn what_a_release_had_passed_between_a_server_and_a_mailbox_is_still_a_repeat(kind: Kind) {
    // Only 0.1.0 recorded no origins, so that these count as the same events on both sides.
    let release = Release::named("0.1.0");
    let (shop, stored) =
        (Past::at(OPENED_AT, Kind::Postgres).await, Past::at(OPENED_AT, kind).await);
    shop.run(&release.read("mailbox.sql")).await;
    shop.run(&format!("UPDATE surehook.outbox SET payload = '{PAYLOAD}' WHERE event_id = 'first'"))
        .await;
    shop.run(&install_sql()).await;
    stored.run(&release.read(&format!("{kind:?}.sql").to_lowercase())).await;
    // The stored endpoints' host has no address here.
    let (mailbox, dns) = (shop.database(), Dns::start().await);
    let connection = format!("--mailbox=shop={}", mailbox.url);
    let server = stored.serve(&[&connection, "--dns-server", &dns.address]).await;

    let state = "SELECT state FROM surehook.outbox WHERE event_id = 'first'";
    let is_sent = async || (mailbox.query(state).await == [["sent"]]).then_some(());
    eventually("the row to be relayed again", is_sent).await;
    let acme = App { api: server.api.clone(), path: "/app/acme".into() };
    assert_eq!(acme.list("/msg").await.iter().filter(|it| it["eventId"] == "first").count(), 1);

    let bank = App::create(&server.api).await;
    bank.endpoint("mailbox://shop/bank", json!({})).await;
    let again =
        bank.publish(json!({"eventType": "moved", "eventId": "one", "key": "account"})).await;
    assert_eq!(bank.ended(&again).await["reason"], "delivered");
    let states = "SELECT state FROM surehook.inbox WHERE event_id = 'one'";
    assert_eq!(mailbox.query(states).await, [["handled"]]);
}
