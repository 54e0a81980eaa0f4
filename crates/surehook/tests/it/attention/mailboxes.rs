use std::collections::HashSet;

use serde_json::json;
use surehook_mailbox::Mailbox;
use surehook_testkit::Database;

use super::{assert_all_agree, root, until_kinds, until_says};
use crate::api::rig::{assert_has, assert_says, column, refused, text};
use crate::bridge::commands::mailbox;
use crate::bridge::rig::{Rig, application, flag, handle};
use crate::support::{Kind, Storage};

on_both_stores!(
    parked_rows_gaps_and_rows_that_nobody_reads_are_listed_until_they_end,
    a_mailbox_that_cannot_be_used_is_one_group_with_the_endpoints_that_need_it,
);

async fn parked_rows_gaps_and_rows_that_nobody_reads_are_listed_until_they_end(kind: Kind) {
    let rig = Rig::new(kind, &[]).await;
    let api = &rig.server.api;
    assert_all_agree(api).await;
    let trouble = "
        SELECT surehook.publish('late', 'order.paid', '{}'),
               surehook.request('shop', 'pay', '{}', 'answers', clock_timestamp() + '1h'),
               surehook.configure('orders', 'strict'),
               surehook.receive('orders', 'second', 'order.paid', '{}', 'order-1', 2),
               surehook.receive('unread', 'first', 'order.paid', '{}')";
    rig.shop.query(trouble).await;
    let groups = until_kinds(api, &["rows_parked", "gaps"]).await;
    let parked = rig.mailbox().list("/outbox?state=parked").await.remove(0);
    assert_eq!(groups[0]["since"], parked["createdAt"]);
    assert_eq!(groups[1]["since"], rig.mailbox().list("/gap").await[0]["since"]);

    let age = "UPDATE surehook.inbox SET created_at = created_at - interval '2 min';
               UPDATE surehook.outbox_requests SET deadline = now() - interval '2 min'";
    rig.shop.query(age).await;
    let kinds = ["rows_parked", "mailbox_lagging", "requests_overdue", "gaps"];
    let groups = until_kinds(api, &kinds).await;
    let unread = json!({"name": "shop", "side": "inbox", "source": "unread"});
    assert_has(&groups[1]["items"][0], json!({"mailbox": unread, "detail": "1 row waits"}));
    assert_eq!(column(&root(api).list("/attention?mailbox=shop").await, "kind"), kinds);
    assert!(root(api).list("/attention?mailbox=other").await.is_empty());
    assert_all_agree(api).await;

    application(&rig.server, "late").await;
    rig.mailbox().post(&format!("/outbox/{}/retry", parked["id"]), json!({})).await.expect(204);
    rig.mailbox()
        .post("/gap/skip", json!({"source": "orders", "key": "order-1"}))
        .await
        .expect(204);
    for source in ["orders", "unread", "answers"] {
        handle(&rig.shop, source, "id", 1).await;
    }
    until_kinds(api, &[]).await;
}

async fn a_mailbox_that_cannot_be_used_is_one_group_with_the_endpoints_that_need_it(kind: Kind) {
    let (storage, shop) = (Storage::new(kind).await, Database::new().await);
    let server = storage.serve(&["--mailbox", &flag("shop", &shop)]).await;
    let first = until_says(&server.api, "its outbox is not relayed").await;
    assert_says(&text(&first["cause"]), "surehook mailbox install");

    let app = application(&server, "shop").await;
    let breaker = json!({"breaker": {"pauseSeconds": 0.1, "maxPauseSeconds": 0.5}});
    app.endpoint("mailbox://shop/orders", breaker).await;
    app.publish(json!({})).await;
    let list = root(&server.api).until("/attention", |it| it["data"][0]["total"] == 2).await;
    assert_has(&list["data"][0], json!({"kind": "mailbox_unusable", "since": first["since"]}));
    assert_eq!(list["data"].as_array().unwrap().len(), 1);
    assert_all_agree(&server.api).await;

    Mailbox::new(shop.url.as_str()).unwrap().install().await.unwrap();
    handle(&shop, "orders", "id", 1).await;
    until_kinds(&server.api, &[]).await;
}

#[tokio::test]
async fn gaps_and_overdue_requests_have_pages_that_skip_none_with_equal_times() {
    let rig = Rig::new(Kind::Sqlite, &[]).await;
    let many = "
        SELECT surehook.configure('a', 'strict'), surehook.configure('b', 'strict');
        SELECT surehook.receive(source, 'e' || n, 't', '{}', 'key-' || n / 2, 2, origin => 'o' || n % 2)
        FROM generate_series(1, 130) n, unnest(ARRAY['a', 'b']) source;
        UPDATE surehook.inbox_objects SET gap_since = date_trunc('day', gap_since);
        SELECT surehook.request('shop', 'pay', '{}', 'route' || n % 2, now() + '1h')
        FROM generate_series(1, 260) n;
        UPDATE surehook.outbox_requests SET deadline = deadline - interval '2h';
        UPDATE surehook.outbox_requests SET state = 'timed_out', finished_at = now()
        WHERE id IN (SELECT id FROM surehook.outbox_requests LIMIT 100)";
    rig.shop.query(many).await;
    for list in ["/gap", "/overdue"] {
        let page = rig.mailbox().get(list).await.expect(200);
        assert_eq!((page["data"].as_array().unwrap().len(), &page["done"]), (250, &json!(false)));
        let (all, _) = rig.mailbox().follow(&format!("{list}?limit=37"), "").await;
        assert_eq!((all.len(), all.iter().collect::<HashSet<_>>().len()), (260, 260), "{list}");
        refused(&rig.mailbox().get(&format!("{list}?iterator=17")).await, "query.iterator");
        refused(&rig.mailbox().get(&format!("{list}?limit=0")).await, "query.limit");
    }
}

#[tokio::test]
async fn a_row_is_read_with_its_exact_payload() {
    let rig = Rig::new(Kind::Sqlite, &[]).await;
    let payload = r#"{"z":  18014398509481985, "a": "<é>"}"#;
    let rows = format!(
        "SELECT surehook.publish('nobody', 't', '{payload}', 'e'), surehook.receive('s', 'e', 't', '{payload}')"
    );
    rig.shop.query(&rows).await;
    for side in ["outbox", "inbox"] {
        let id = rig.mailbox().list(&format!("/{side}")).await[0]["id"].clone();
        assert_eq!(rig.mailbox().get(&format!("/{side}/{id}")).await.expect(200)["eventId"], "e");
        let reply = rig.mailbox().get(&format!("/{side}/{id}/payload")).await;
        assert_eq!(reply.text(), payload);
        assert_says(reply.headers["content-security-policy"].to_str().unwrap(), "sandbox");
        assert_eq!(mailbox(&rig.shop, &format!("payload {side} {id}")).await.ok(), payload);
        rig.mailbox().get(&format!("/{side}/999/payload")).await.expect(404);
    }
}
