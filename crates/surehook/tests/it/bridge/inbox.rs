use serde_json::{Value, json};

use super::rig::{Rig, application, flag, installed, rows};
use crate::api::rig::{assert_has, assert_says, refused, text};
use crate::inbound::rig::create_source;
use crate::support::{App, Kind};

on_both_stores!(a_request_and_its_reply_cross_the_server);

const INBOX: &str =
    "SELECT source, event_id, event_type, convert_from(body, 'UTF8') FROM surehook.inbox";

async fn a_request_and_its_reply_cross_the_server(kind: Kind) {
    let payments = installed().await;
    let rig = Rig::new(kind, &["--mailbox", &flag("payments", &payments)]).await;
    let to_payments = application(&rig.server, "payments").await;
    to_payments.endpoint("mailbox://payments/orders", json!({})).await;
    rig.app.endpoint("mailbox://shop/answers", json!({})).await;
    payments.query("SELECT surehook.allow_reply('orders', 'answers', 'shop')").await;

    let trace = format!("00-{:032x}-{:016x}-01", 7, 8);
    let request = format!(
        r"SELECT surehook.request('payments', 'pay', '{{}}', 'answers', now() + '1h', 'k',
                                  tags => ARRAY['eu', 'a\b#1', 'eu'], traceparent => '{trace}')"
    );
    let request = rig.shop.query(&request).await.remove(0).remove(0);
    let claim =
        "SELECT id, token, event_id, key, sequence, traceparent FROM surehook.claim('orders')";
    let [id, token, rest @ ..] = &rows(&payments, claim, 1).await[0][..] else { unreachable!() };
    assert_eq!(rest, [&request, "k", "1", &trace]);
    assert_eq!(to_payments.list("/msg?tag=eu").await[0]["tags"], json!(["eu", r"a\b#1"]));
    let reply = format!("SELECT surehook.reply({id}, 'paid', '[1]')");
    payments
        .query(&format!("BEGIN; SELECT surehook.complete({id}, '{token}'); {reply}; COMMIT"))
        .await;

    let claim = "SELECT kind, correlation_id, payload, traceparent FROM surehook.claim('answers')";
    assert_eq!(rows(&rig.shop, claim, 1).await[0], ["reply", &request, "[1]", &trace]);
}

#[tokio::test]
async fn a_providers_event_is_one_row_with_its_own_id_and_type_however_often_it_is_sent() {
    let rig = Rig::new(Kind::Sqlite, &[]).await;
    let (source, provider) = create_source(&rig.server.api, json!({})).await;
    let endpoint = source.endpoint("mailbox://Shop/stripe", json!({})).await;
    let body = r#"{"id": "evt_1",  "type": "charge.succeeded"}"#;
    provider.stripe(body).await.expect(200);
    source.ended("evt_1").await;
    source.post(&format!("/msg/evt_1/endpoint/{endpoint}/resend"), json!({})).await.expect(202);

    let reply = "the inbox has it already, so this runs no handler";
    let resent = json!({"responseStatusCode": 200, "response": reply});
    assert_has(&source.attempts("evt_1", 2).await[1], resent);
    assert_eq!(rig.shop.query(INBOX).await, [["stripe", "evt_1", "charge.succeeded", body]]);
}

#[tokio::test]
async fn deliveries_wait_for_a_mailbox_that_is_not_installed_yet() {
    let empty = surehook_testkit::Database::new().await;
    let rig = Rig::new(Kind::Sqlite, &["--mailbox", &flag("empty", &empty)]).await;
    let breaker = json!({"breaker": {"pauseSeconds": 0.1, "maxPauseSeconds": 0.1}});
    rig.app.endpoint("mailbox://empty/events", breaker).await;
    let message = rig.app.publish(json!({})).await;
    assert_says(&text(&rig.app.attempts(&message, 1).await[0]["response"]), "not installed");
    let listed = rig.server.api.get("/mailbox").await.expect(200);
    assert_says(&text(&listed["data"][0]["error"]), "surehook mailbox install");

    surehook_mailbox::Mailbox::new(empty.url.as_str()).unwrap().install().await.unwrap();
    assert_eq!(rows(&empty, INBOX, 1).await[0][1], message);
}

#[tokio::test]
async fn only_an_admin_sets_a_link_and_only_to_a_known_connection() {
    let rig = Rig::new(Kind::Sqlite, &[]).await;
    let create = async |app: &App, url: &str| app.post("/endpoint", json!({"url": url})).await;
    for (url, cause) in [
        ("mailbox://other/a", "no --mailbox named other"),
        ("broker://shop/a", "no --broker named shop"),
        ("mailbox://me:pw@db/a", "mailbox://NAME/source"),
    ] {
        assert_says(&refused(&create(&rig.app, url).await, "body.url"), cause);
    }

    let access = rig.server.api.post("/auth/app-portal-access/shop", json!({})).await.expect(200);
    let bearer = format!("Bearer {}", text(&access["token"]));
    let portal = rig.app.through(&rig.server.api.with("authorization", &bearer));
    create(&portal, "mailbox://shop/a").await.expect(403);
    let own = rig.app.endpoint("http://127.0.0.1:2000/", json!({})).await;
    let linked = rig.app.endpoint("mailbox://shop/a", json!({})).await;
    let patch = async |app: &App, id: &str, body: Value| {
        app.send("PATCH", &format!("/endpoint/{id}"), body).await
    };
    patch(&portal, &own, json!({"url": "mailbox://shop/a"})).await.expect(403);
    patch(&portal, &linked, json!({"url": "http://127.0.0.1:2000/"})).await.expect(404);
    patch(&rig.app, &linked, json!({"url": "mailbox://other/a"})).await.expect(422);
}
