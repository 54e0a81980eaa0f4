//! Finding messages.

use futures_util::future::join_all;
use serde_json::{Value, json};
use surehook_testkit::eventually;

use super::rig::{Rig, assert_has, column, refused, text};
use crate::support::{App, Kind, Storage};

on_both_stores!(
    a_message_is_found_by_any_of_its_names_and_only_by_its_owner,
    each_status_is_paged_across_endpoints_with_no_message_twice,
    a_filter_that_little_matches_stops_early_and_goes_on_from_there,
);

async fn found(app: &App, query: &str) -> Vec<String> {
    column(&app.follow(&format!("/search/msg?limit=2&{query}"), "").await.0, "id")
}

async fn a_message_is_found_by_any_of_its_names_and_only_by_its_owner(kind: Kind) {
    let rig = Rig::new(kind).await;
    let other = App::create(&rig.api).await;
    let mut ids = Vec::new();
    for (app, fields) in [
        (&rig.app, json!({"eventId": "order 7"})),
        (&other, json!({"key": "order 7"})),
        (&rig.app, json!({"key": "order 7", "eventType": "order.paid"})),
        (&rig.app, json!({"key": "order 7"})),
        (&other, json!({"eventId": "order 7", "key": "order 7"})),
        (&rig.app, json!({"key": "order 70"})),
    ] {
        ids.push(app.publish(fields).await);
    }
    let second = text(&other.get(&format!("/msg/{}", ids[1])).await.expect(200)["timestamp"]);
    let (everyone, portal) = (&rig.root(), &rig.portal(json!({"readOnly": true})).await);
    for (searcher, query, expected) in [
        (everyone, "q=".into(), &[5, 4, 3, 2, 1, 0][..]),
        (everyone, "q=order+7".into(), &[4, 3, 2, 1, 0]),
        (everyone, "q=order+7&order=ascending".into(), &[0, 1, 2, 3, 4]),
        (everyone, "key=order+7".into(), &[4, 3, 2, 1]),
        (everyone, "q=order+7&event_types=order.paid".into(), &[2]),
        (everyone, format!("q=order+7&after={second}"), &[4, 3, 2, 1]),
        (everyone, format!("q=order+7&before={second}"), &[0]),
        (everyone, format!("q=+{}%0A", ids[1].to_lowercase()), &[1]),
        (portal, "q=".into(), &[5, 3, 2, 0]),
        (portal, "q=order+7".into(), &[3, 2, 0]),
        (portal, format!("q={}", ids[1]), &[]),
    ] {
        let expected: Vec<_> = expected.iter().map(|&at| ids[at].clone()).collect();
        assert_eq!(found(searcher, &query).await, expected, "{query}");
    }
    refused(&everyone.get("/search/msg?q=a%00b").await, "query.q");

    rig.api.delete(&other.path).await.expect(204);
    assert_eq!(found(everyone, "q=").await.len(), 4);
}

async fn each_status_is_paged_across_endpoints_with_no_message_twice(kind: Kind) {
    let rig = Rig::new(kind).await;
    let mut endpoints = Vec::new();
    for types in [json!(["a", "late"]), json!(["a", "b"]), json!(["b", "c"])] {
        endpoints.push(rig.endpoint(json!({"eventTypes": types})).await);
    }
    for endpoint in &endpoints[1..] {
        rig.app.post(&format!("{endpoint}/pause"), json!({})).await.expect(204);
    }
    let types = ["c", "a", "b", "late", "c", "b", "a", "late"];
    let expiry = |name| (name == "late").then_some("2020-01-01T00:00:00Z");
    let ids = rig
        .app
        .publish_all(types.map(|it| json!({"eventType": it, "expiresAt": expiry(it)})))
        .await;
    let cancel = format!("/msg/{}{}/cancel", ids[4], endpoints[2]);
    rig.app.post(&cancel, json!({})).await.expect(204);
    rig.app.until(&format!("{}/health", endpoints[0]), |it| it["backlog"] == 0).await;

    for (status, expected) in [(0, &[6, 1][..]), (1, &[6, 5, 2, 1, 0]), (2, &[7, 3]), (4, &[4])] {
        let expected: Vec<_> = expected.iter().map(|&at| ids[at].clone()).collect();
        for searcher in [&rig.root(), &rig.app] {
            assert_eq!(found(searcher, &format!("status={status}")).await, expected, "{status}");
        }
    }
    assert_eq!(found(&rig.app, "status=1&event_types=c").await, ids[..1]);
    let mixed = rig.app.list(&format!("/search/msg?q={}", ids[1])).await;
    assert_eq!(
        mixed[0]["deliveries"],
        json!({"success": 1, "pending": 1, "fail": 0, "canceled": 0})
    );
    assert_eq!(
        column(&rig.app.list(&format!("{}/msg?status=4", endpoints[2])).await, "id"),
        ids[4..5]
    );
}

async fn a_filter_that_little_matches_stops_early_and_goes_on_from_there(kind: Kind) {
    let rig = Rig::new(kind).await;
    let endpoint = rig.endpoint(json!({})).await;
    let rare = rig.app.publish(json!({"eventType": "rare"})).await;
    rig.app.ended(&rare).await;
    rig.app.post(&format!("{endpoint}/pause"), json!({})).await.expect(204);
    for _ in 0..6 {
        rig.app.publish_all(vec![json!({}); 900]).await;
    }

    for path in [
        "/search/msg?event_types=rare".into(),
        "/msg?event_types=rare".into(),
        format!("{endpoint}/msg?status=0"),
        format!("{endpoint}/msg?event_types=rare"),
    ] {
        let first: Value = rig.app.get(&path).await.expect(200);
        assert_has(&first, json!({"data": [], "done": false}));
        assert_eq!(first["searchedTo"].is_string(), path.starts_with("/search"));
        assert_eq!(column(&rig.app.follow(&path, "").await.0, "id"), [rare.as_str()]);
    }
    assert_eq!(rig.app.get(&format!("{endpoint}/health")).await.expect(200)["backlog"], 5_400);
}

#[tokio::test]
async fn reads_that_hang_hold_up_no_publish_no_token_and_no_health_check() {
    let rig = Rig::new(Kind::Postgres).await;
    let Storage::Postgres(database) = &rig.storage else { unreachable!() };
    let token = rig.api.post("/token", json!({"name": "new"})).await.expect(201);
    let publisher = rig.app.through(&rig.bearing(&text(&token["token"])));
    let (one, other) = (App::create(&rig.api).await, App::create(&rig.api).await);
    let mut lists = Vec::new();
    for app in [&one, &other] {
        lists.push((app, format!("/attempt/msg/{}", app.publish(json!({})).await)));
    }

    // The lock lasts until the gate's row is there.
    database.query("CREATE TABLE public.gate (open boolean)").await;
    let lock = rig.storage.sql(
        "LOCK TABLE attempts; DO $$ BEGIN
             WHILE NOT EXISTS (SELECT FROM public.gate) LOOP PERFORM pg_sleep(0.02); END LOOP;
         END $$",
    );
    let locks = async |granted: bool, count: usize| {
        let sql = format!(
            "SELECT pid FROM pg_locks WHERE relation = 'attempts'::regclass AND granted = {granted}
               AND mode = '{}' AND database = (SELECT oid FROM pg_database WHERE datname = current_database())",
            if granted { "AccessExclusiveLock" } else { "AccessShareLock" }
        );
        let has_them = async || (rig.storage.sql(&sql).await.len() >= count).then_some(());
        eventually("the locks", has_them).await;
    };
    let read = async {
        locks(true, 1).await;
        join_all(lists.iter().cycle().take(16).map(|(app, path)| app.get(path))).await;
    };
    let publish = async {
        locks(false, 4).await;
        rig.api.get("/health").await.expect(204);
        publisher.publish(json!({})).await;
        // The reads still wait.
        locks(false, 4).await;
        database.query("INSERT INTO public.gate VALUES (true)").await;
    };
    tokio::join!(lock, read, publish);
}
