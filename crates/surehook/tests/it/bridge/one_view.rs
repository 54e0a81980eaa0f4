//! Following an event from its outbox to its handler, and looking after the rows on the way.

use serde_json::{Value, json};
use surehook_testkit::{Client, eventually};

use super::commands::mailbox;
use super::rig::{Rig, application, flag, handle, installed, rows};
use crate::api::rig::{assert_has, assert_says, refused, text};
use crate::operator::shell::surehook;
use crate::support::{App, Kind, Receiver};

on_both_stores!(an_event_is_followed_from_its_outbox_to_its_handler);

/// Waits for `explain` to say something. A mailbox that is slow to answer is left out of it.
async fn explained(api: &Client, name: &str, words: &str) -> String {
    eventually(words, async || {
        Some(surehook(api, &format!("explain {name}")).await.out).filter(|out| out.contains(words))
    })
    .await
}

/// Parks every row that is due in the source `orders`.
fn park(error: &str) -> String {
    format!(
        "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
         SELECT surehook.fail(id, token, {error}, park => true) FROM surehook.claim_many('orders', 1000)"
    )
}

async fn an_event_is_followed_from_its_outbox_to_its_handler(kind: Kind) {
    let (depot, notices) = (installed().await, Receiver::answering(200).await);
    let rig = Rig::new(kind, &["--mailbox", &flag("depot", &depot)]).await;
    let api = &rig.server.api;
    let operator = App { api: api.clone(), path: "/operational-webhook".into() };
    operator.endpoint(&notices.url, json!({"eventTypes": ["mailbox.inbox.parked"]})).await;
    rig.app.endpoint("mailbox://depot/orders", json!({})).await;
    // Another sender's event has the same id.
    depot.query("SELECT surehook.receive('other', 'e1', 'order.paid', '{}', origin => '/x')").await;

    rig.shop.query("SELECT surehook.publish('shop', 'order.paid', '{}', 'e1')").await;
    explained(api, "e1", "Delivered to 1 endpoint. Not handled yet in 1 inbox.").await;
    rows(&depot, &park("'no stock for order 17'"), 1).await;
    let notice: Value = serde_json::from_slice(&notices.wait_for(1).await[0].body).unwrap();
    let parked = json!({"mailbox": "depot", "source": "orders", "cause": "no stock for order *"});
    assert_has(&notice["data"], parked);
    let id = &notice["data"]["rowId"];
    assert_says(
        &explained(api, "e1", "Parked, and not handled").await,
        &format!("retry inbox {id}"),
    );

    mailbox(&depot, &format!("retry inbox {id}")).await.ok();
    handle(&depot, "orders", "event_id", 1).await;
    let is_whole = |it: &Value| {
        it["summary"] == "Delivered to 1 endpoint. Handled in 1 inbox."
            && it["mailboxes"]["outbox"][0]["row"]["state"] == "sent"
    };
    let found = rig.app.until("/msg/e1/explain", is_whole).await["mailboxes"].take();
    assert_has(&found["inbox"][0], json!({"mailbox": "depot", "actions": ["reprocess"]}));
    assert_eq!(found["inbox"][0]["row"]["failures"][0]["error"], "no stock for order 17");
    assert_says(&surehook(api, "message resend e1").await.err, "runs no handler");

    let access = api.post("/auth/app-portal-access/shop", json!({})).await.expect(200);
    let portal = api.with("authorization", &format!("Bearer {}", text(&access["token"])));
    let seen = rig.app.through(&portal).get("/msg/e1/explain").await.expect(200);
    assert_eq!(seen["mailboxes"], json!({"outbox": [], "inbox": [], "warnings": []}));

    // These never leave their outbox, and one shares its id with a message.
    depot.query("SELECT surehook.publish('nobody', 'a', '{}', id, 'k') FROM unnest('{e2,e1}'::text[]) id").await;
    assert_says(&explained(api, "e2", "no application nobody").await, "No message was found");
    explained(api, "e1", "it waits for an earlier row of its key").await;
    surehook(api, "explain e3").await.fails(3, "no message has this id");

    rig.app.attempts("e1", 2).await;
    mailbox(&depot, "prune --older-than 1ms").await.ok();
    explained(api, "e1", "Finished and pruned in 1 inbox.").await;
    depot.query("DELETE FROM surehook.inbox_ids WHERE source = 'orders'").await;
    explained(api, "e1", "which has no record of it now").await;
    assert_eq!(notices.received().len(), 1);
}

#[tokio::test]
async fn many_rows_raise_one_notice_and_are_counted_and_then_repaired() {
    let (rig, notices) = (Rig::new(Kind::Sqlite, &[]).await, Receiver::answering(200).await);
    let (shop, api) = (&rig.shop, rig.mailbox());
    let operator = App { api: rig.server.api.clone(), path: "/operational-webhook".into() };
    operator.endpoint(&notices.url, json!({})).await;
    shop.query(
        "SELECT count(surehook.receive('orders', 'e' || n, CASE WHEN n <= 5 THEN 'refund.made'
             ELSE 'order.paid' END, '{}')) FROM generate_series(1, 400) n",
    )
    .await;
    shop.query(&park("'no stock for ' || event_id")).await;
    let notice: Value = serde_json::from_slice(&notices.wait_for(1).await[0].body).unwrap();
    assert_has(&notice["data"], json!({"rows": 400, "cause": "no stock for *"}));

    for (filter, count) in [
        ("--type refund.* --since 1h", "5\n"),
        ("--cause STOCK*e39 --state parked", "11\n"),
        ("--until 1h", "0\n"),
    ] {
        assert_eq!(mailbox(shop, &format!("list inbox --count {filter}")).await.ok(), count);
    }
    mailbox(shop, "skip inbox").await.fails(2, "either ids or a filter");
    mailbox(shop, "retry inbox --state handled").await.fails(2, "not for rows that are handled");
    mailbox(shop, "skip inbox --type refund.made").await.fails(2, "rows: 5. Give --yes");
    let counted = mailbox(shop, "skip inbox --type refund.made --dry-run --json").await.item();
    assert_has(&counted, json!({"matched": 5, "changed": 0}));
    mailbox(shop, "skip inbox 1 999 2").await.fails(3, "no inbox row 999");
    let skipped = mailbox(shop, "skip inbox --type refund.made --yes --json").await.item();
    assert_has(&skipped, json!({"matched": 3, "changed": 3}));
    mailbox(shop, "erase inbox --event-id e6 --yes").await.fails(5, "is still parked");
    mailbox(shop, "erase inbox 1").await.ok();
    mailbox(shop, "payload inbox 1").await.fails(3, "is erased");

    let counted = api.get("/inbox/count?event_type=refund.made&state=skipped").await.expect(200);
    assert_eq!(counted, json!({"count": 5, "ids": [1, 2, 3, 4, 5], "next": null}));
    let once = api.through(&api.api.with("idempotency-key", "one"));
    for _ in 0..2 {
        let body = json!({"ids": [1, 6, 2, 3], "state": "skipped"});
        let outcome = once.post("/inbox/reprocess", body).await.expect(200);
        assert_eq!(outcome["changed"], 2);
        assert_says(&text(&outcome["left"][1]["reason"]), "row 6 has moved on, and is now parked");
    }
    assert_eq!(handle(shop, "orders", "event_id", 2).await, ["e2", "e3"]);
    let ids = |count| json!({"ids": vec![999; count]});
    assert_eq!(api.post("/inbox/retry", ids(100)).await.expect(200)["changed"], 0);
    assert_says(&refused(&api.post("/inbox/retry", ids(101)).await, "body.ids"), "at most 100");
    api.get(&format!("/inbox?cause={}", "a".repeat(800))).await.expect(200);
    refused(&api.get(&format!("/inbox?cause={}", "a".repeat(801))).await, "query.cause");
    assert_eq!(notices.received().len(), 1);
}

#[tokio::test]
async fn a_bad_or_a_locked_event_harms_no_other_of_its_batch() {
    let rig = Rig::new(Kind::Sqlite, &[]).await;
    let app = application(&rig.server, "a").await;
    app.endpoint("mailbox://shop/in", json!({})).await;
    let broken = "CREATE FUNCTION broken() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            IF NEW.event_id = 'e7' THEN RAISE invalid_parameter_value; END IF;
            WHILE NEW.event_id = 'e9' AND NOT EXISTS (SELECT FROM public.released) LOOP
                IF current_setting('lock_timeout') <> '0' THEN RAISE lock_not_available; END IF;
                PERFORM pg_sleep(0.05);
            END LOOP;
            RETURN NEW;
        END $$;
        CREATE TABLE public.released ();
        CREATE TRIGGER broken BEFORE INSERT ON surehook.inbox FOR EACH ROW EXECUTE FUNCTION broken()";
    rig.shop.query(broken).await;

    let event =
        |n| json!({"eventId": format!("e{n}"), "key": (n >= 20).then(|| format!("k{}", n % 20))});
    app.publish_all((0..100).map(event)).await;

    rows(&rig.shop, "SELECT id FROM surehook.inbox", 98).await;
    assert_eq!(app.attempts("e7", 1).await[0]["responseStatusCode"], 422);
    assert_eq!(app.attempts("e8", 1).await[0]["responseStatusCode"], 200);
    let overtaken = "SELECT a.id FROM surehook.inbox a JOIN surehook.inbox b USING (key)
                     WHERE a.id < b.id AND a.sequence > b.sequence";
    assert!(rig.shop.query(overtaken).await.is_empty());
    rig.shop.query("INSERT INTO public.released DEFAULT VALUES").await;
    rows(&rig.shop, "SELECT id FROM surehook.inbox", 99).await;
}

#[tokio::test]
async fn retention_prunes_finished_rows_and_doctor_says_when_that_was() {
    let rig = Rig::new(Kind::Sqlite, &["--mailbox-retention", "1h"]).await;
    let shop = &rig.shop;
    rows(shop, "SELECT id FROM surehook.identity WHERE pruned_at IS NOT NULL", 1).await;
    shop.query("SELECT surehook.receive('in', id, 'a', '{}') FROM unnest('{old,new,unfinished}'::text[]) id").await;
    handle(shop, "in", "event_id", 2).await;
    shop.query(
        "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
         UPDATE surehook.inbox SET created_at = now() - interval '2 hours';
         UPDATE surehook.inbox SET finished_at = created_at WHERE event_id = 'old'",
    )
    .await;

    // A node prunes as it starts.
    drop(rig.server);
    let server =
        rig.storage.serve(&["--mailbox", &flag("shop", shop), "--mailbox-retention=1h"]).await;
    let left = rows(shop, "SELECT event_id FROM surehook.inbox ORDER BY id", 2).await;
    assert_eq!(left, [["new"], ["unfinished"]]);
    assert_eq!(shop.query("SELECT surehook.receive('in', 'old', 'a', '{}')").await, [["f"]]);
    eventually("the mailbox's size", async || {
        surehook(&server.api, "doctor").await.out.contains("and was last pruned at").then_some(())
    })
    .await;
}
