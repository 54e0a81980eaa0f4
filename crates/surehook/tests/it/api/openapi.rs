use std::collections::HashSet;

use serde_json::{Value, json};
use surehook_testkit::Client;

use super::rig::{Rig, text};
use crate::support::{App, Kind};

pub fn operations(document: &Value) -> impl Iterator<Item = (&String, &String, &Value)> {
    document["paths"].as_object().unwrap().iter().flat_map(|(path, methods)| {
        methods.as_object().unwrap().iter().map(move |(method, it)| (path, method, it))
    })
}

fn references(value: &Value) -> Vec<String> {
    match value {
        Value::Object(fields) => {
            fields.values().flat_map(references).chain(fields.get("$ref").map(text)).collect()
        }
        Value::Array(items) => items.iter().flat_map(references).collect(),
        _ => Vec::new(),
    }
}

#[tokio::test]
async fn every_reference_resolves_and_every_operation_is_named_once() {
    let rig = Rig::new(Kind::Sqlite).await;
    let document = rig.api.with("authorization", "").get("/openapi.json").await.expect(200);
    let all = references(&document);
    assert!(all.len() > 100);
    for reference in all {
        assert!(document.pointer(&reference[1..]).is_some(), "{reference}");
    }
    let messages = &document["paths"]["/api/v1/app/{app_id}/msg"];
    assert!(messages["get"].is_object() && messages["post"].is_object(), "{messages}");
    let mut ids = HashSet::new();
    for (path, method, operation) in operations(&document) {
        assert!(ids.insert(text(&operation["operationId"])), "{method} {path}");
        assert!(operation["summary"].is_string(), "{method} {path}");
        let mut names = HashSet::new();
        for parameter in operation["parameters"].as_array().unwrap() {
            assert!(names.insert(text(&parameter["name"])), "{method} {path}: {parameter}");
            assert!(parameter["in"] == "path" || parameter["required"] != true, "{parameter}");
        }
    }
}

/// Calls every operation, and gives those that are not refused with this status.
async fn let_through(client: &Client, app: &App, refusal: u16) -> Vec<String> {
    let (document, mut passed) = (client.get("/openapi.json").await.expect(200), Vec::new());
    // Logging out comes last, or the rest would be tried with a dead token.
    let mut all: Vec<_> = operations(&document).collect();
    all.sort_by_key(|(path, _, _)| path.ends_with("/logout"));
    for (route, method, _) in all {
        let path = route.replace("{app_id}", app.id()).replace(['{', '}'], "");
        if client.try_at_root(&method.to_uppercase(), &path, "").await.unwrap().status != refusal {
            passed.push(format!("{method} {}", route.trim_start_matches("/api/v1")));
        }
    }
    passed.sort();
    passed
}

#[tokio::test]
async fn every_route_refuses_strangers_scrapers_and_other_customers() {
    let rig = Rig::new(Kind::Sqlite).await;
    let other = App::create(&rig.api).await;
    // An ingest URL has its token in its path.
    let open = [
        "get /health",
        "get /health/live",
        "get /in/{source_id}/{token}",
        "get /openapi.json",
        "post /in/{source_id}/{token}",
    ];
    for header in ["", "Bearer wrong", "Bearer surehook_0", "Basic YTpi"] {
        assert_eq!(let_through(&rig.api.with("authorization", header), &other, 401).await, open);
    }
    let beyond_open = async |client: &Client, app: &App| {
        let mut passed = let_through(client, app, 403).await;
        passed.retain(|it| !open.contains(&it.as_str()));
        passed
    };

    let scraper = rig.api.post("/token", json!({"name": "a", "scope": "metrics"})).await;
    let scraper = rig.bearing(&text(&scraper.expect(201)["token"]));
    assert_eq!(beyond_open(&scraper, &other).await, ["get /auth/whoami", "get /metrics"]);

    let of_no_application = [
        "get /auth/whoami",
        "get /background-task",
        "get /background-task/{task_id}",
        "get /event-type",
        "get /event-type/{event_type_name}",
        "get /task",
        "get /task/{task_id}",
        "post /auth/logout",
        "post /retry/explain",
    ];
    assert_eq!(beyond_open(&rig.portal(json!({})).await.api, &other).await, of_no_application);

    let reader = rig.portal(json!({"readOnly": true})).await;
    let mut own = beyond_open(&reader.api, &rig.app).await;
    own.retain(|it| !of_no_application.contains(&it.as_str()));
    assert!(own.len() > 10);
    assert!(own.iter().all(|it| it.starts_with("get /app/{app_id}") && !it.contains("secret")));
}
