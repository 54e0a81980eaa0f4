//! The budget for compiling a schema, and for checking a payload against it.

use serde_json::{Map, Value, json};
use surehook_testkit::{Reply, Server, eventually};
use tokio::task::JoinSet;

use super::{assert_documented, capped};
use crate::api::rig::{Rig, assert_says, column, refused, text};
use crate::bridge::rig as bridge;
use crate::support::{App, Kind};

on_both_stores!(a_costly_outbox_row_is_parked_and_the_others_go_on);

fn enforcing(schema: Value) -> Value {
    json!({"enforceSchema": true, "schemas": {"1": schema}})
}

/// Both branches follow `next`, so a failure's errors double at each level.
fn tree() -> Value {
    let branch =
        |name| json!({"type": "object", "properties": {"next": {"$ref": "#"}}, "required": [name]});
    enforcing(json!({"oneOf": [branch("a"), branch("b")]}))
}

fn wrong_at(depth: usize) -> Value {
    (0..depth).fold(json!(0), |next, _| json!({"a": 1, "b": 1, "next": next}))
}

/// For each item of [`many_items`], it compares hundreds of long lists to the end.
fn slow() -> Value {
    let last = |number: usize| json!({"not": {"const": ([vec![0; 39], vec![number]].concat())}});
    let checks: Vec<_> = (1..900).map(last).collect();
    enforcing(json!({"items": {"allOf": checks}}))
}

fn many_items() -> Value {
    json!(vec![vec![0; 40]; 20_000])
}

async fn publish(app: &App, event_type: &str, payload: Value) -> Reply {
    app.post("/msg", json!({"eventType": event_type, "payload": payload})).await
}

/// The ids of the server's child processes.
fn children(server: &Server) -> Vec<String> {
    let parent = format!("PPid:\t{}\n", server.process.id());
    let processes = std::fs::read_dir("/proc").unwrap().map(|entry| entry.unwrap());
    processes
        .filter(|it| {
            std::fs::read_to_string(it.path().join("status")).is_ok_and(|it| it.contains(&parent))
        })
        .map(|it| it.file_name().into_string().unwrap())
        .collect()
}

#[tokio::test]
async fn a_payload_past_the_budget_gets_422_and_the_next_is_checked() {
    let rig = capped(Kind::Sqlite).await;
    assert_documented("checking a payload", 128 << 20);
    rig.api.put("/event-type/tree", tree()).await.expect(201);
    for depth in [20, 98] {
        let reply = publish(&rig.app, "tree", wrong_at(depth)).await;
        assert_says(&refused(&reply, "body.payload"), "breaks the event type's schema");
    }
    publish(&rig.app, "tree", json!({"a": 1, "next": {"b": 1}})).await.expect(202);

    // Parsed, these objects take a hundred times the room of their text.
    rig.api.put("/event-type/unique", enforcing(json!({"uniqueItems": true}))).await.expect(201);
    let reply = publish(&rig.app, "unique", json!(vec![json!({"": {"": 0}}); 170_000])).await;
    assert_says(&refused(&reply, "body.payload"), "128 MiB");
    publish(&rig.app, "unique", json!([1, 2])).await.expect(202);

    // Each string makes the pattern backtrack for long, before its last branch matches.
    let pattern = json!({"items": {"pattern": r"^(?:(a|aa)+\1b|a+)$"}});
    rig.api.put("/event-type/pattern", enforcing(pattern)).await.expect(201);
    let reply = publish(&rig.app, "pattern", json!(vec!["a".repeat(22); 50_000])).await;
    assert_says(&refused(&reply, "body.payload"), "2 seconds");
    publish(&rig.app, "pattern", json!(["aa"])).await.expect(202);
    assert!(rig.server.peak_memory() < 300.0);
}

#[tokio::test]
async fn a_schema_that_is_too_costly_to_compile_is_not_saved() {
    let rig = capped(Kind::Sqlite).await;
    let pattern = |number: usize| {
        (number.to_string(), json!({"pattern": format!(r"\p{{L}}{{100}}{number}")}))
    };
    let properties: Map<_, _> = (0..10_000).map(pattern).collect();
    let reply = rig.api.put("/event-type/t", enforcing(json!({"properties": properties}))).await;
    assert_says(&refused(&reply, "body.schemas"), "to compile");
    rig.api.get("/event-type/t").await.expect(404);
}

#[tokio::test]
async fn costly_checks_of_many_applications_let_anothers_pass_them() {
    let rig = Rig::new(Kind::Sqlite).await;
    rig.api.put("/event-type/slow", slow()).await.expect(201);
    rig.api.put("/event-type/plain", enforcing(json!({"type": "object"}))).await.expect(201);
    let mut costly = JoinSet::new();
    for _ in 0..5 {
        let app = App::create(&rig.api).await;
        costly.spawn(async move { publish(&app, "slow", many_items()).await });
    }
    eventually("every quick seat to be used", async || {
        (children(&rig.server).len() >= 3).then_some(())
    })
    .await;

    publish(&rig.app, "plain", json!({})).await.expect(202);
    assert!(costly.try_join_next().is_none(), "it waited for a costly one");
    let first = costly.join_next().await.unwrap().unwrap();
    assert_says(&refused(&first, "body.payload"), "2 seconds");
}

#[tokio::test]
async fn a_checker_that_was_killed_refuses_no_payload() {
    let rig = Rig::new(Kind::Sqlite).await;
    rig.api.put("/event-type/tree", tree()).await.expect(201);
    let [child] = children(&rig.server).try_into().unwrap();
    crate::support::run(std::process::Command::new("kill").args(["-KILL", &child])).await.unwrap();
    publish(&rig.app, "tree", json!({"a": 1})).await.expect(202);
}

async fn a_costly_outbox_row_is_parked_and_the_others_go_on(kind: Kind) {
    let rig = bridge::Rig::new(kind, &[]).await;
    rig.server.api.put("/event-type/tree", tree()).await.expect(201);
    let other = bridge::application(&rig.server, "other").await;
    let wrong = wrong_at(40);
    rig.shop
        .query(&format!(
            "SELECT surehook.publish('shop', 'tree', '{wrong}') FROM generate_series(1, 2000);
             SELECT surehook.publish('other', 'tree', '{{\"a\": 1}}', 'good')"
        ))
        .await;

    let arrived = |page: &Value| !page["data"].as_array().unwrap().is_empty();
    other.until("/msg", arrived).await;
    assert_eq!(column(&other.list("/msg").await, "eventId"), ["good"]);
    let parked = rig.mailbox().until("/outbox?state=parked", arrived).await;
    assert_says(&text(&parked["data"][0]["error"]), "breaks the event type's schema");
    let waiting = "SELECT id FROM surehook.outbox WHERE state NOT IN ('parked', 'sent')";
    assert!(rig.shop.query(waiting).await.len() > 1_000, "it waited for the costly rows");
}
