//! What a caller who is not an admin must never find in an answer.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use surehook_testkit::{Database, Postgres, Reply, eventually};

use super::openapi::operations;
use super::rig::{Rig, assert_says, column, refused, text};
use crate::inbound::rig::create_source;
use crate::support::dns::Dns;
use crate::support::wire::{Wire, closed_port};
use crate::support::{App, Kind, Storage};

on_both_stores!(
    no_answer_to_a_portal_token_has_a_secret_or_the_operators_data,
    counts_and_pages_leave_out_the_operators_endpoints,
    a_type_that_a_flag_hides_is_neither_shown_nor_subscribed_to,
);

/// In everything that only the operator may see.
const OPERATORS: &str = "marked4operator";

/// In everything that needs the capability `ViewEndpointSecret`.
const SECRET: &str = "marked4secret";

/// What a name resolves to, and what the guard refuses.
const PRIVATE_ADDRESS: &str = "127.0.0.3";

const LONG_AGO: &str = "2020-01-01T00:00:00Z";

/// Whole pages, the iterators at both ends, and the lists that walk another index.
const LISTINGS: [&str; 4] = [
    "with_content=true&with_msg=true&with_health=true&include_archived=true",
    "limit=1&order=ascending",
    "limit=1&order=descending",
    "status=2",
];

/// A server whose mailbox is away, so that every attempt at it fails with the database's error.
async fn with_mailbox(kind: Kind, flags: &[&str]) -> Rig {
    let address = closed_port("127.0.0.1:0").local_addr().unwrap();
    let mailbox = format!("--mailbox={OPERATORS}=postgres://{OPERATORS}@{address}/{OPERATORS}");
    Rig::with(kind, &[flags, &[&mailbox]].concat()).await
}

async fn add_operators_endpoint(app: &App) -> String {
    let settings = json!({
        "description": OPERATORS,
        "metadata": {"note": OPERATORS},
        "notifyEmail": format!("{OPERATORS}@example.com"),
        "headers": {"X-Note": OPERATORS},
        "retry": {"maxAttempts": 1},
    });
    app.endpoint(&format!("mailbox://{OPERATORS}/orders"), settings).await
}

async fn recover(app: &App, endpoint: &str) -> String {
    let path = format!("/endpoint/{endpoint}/recover");
    text(&app.post(&path, json!({"since": LONG_AGO})).await.expect(202)["id"])
}

/// An application with some of everything, and the values to try for each parameter of a path.
struct Planted {
    names: Vec<(&'static str, Vec<String>)>,
    /// The ids of what is the operator's.
    hidden_ids: Vec<String>,
    signing_secret: String,
}

async fn plant(rig: &Rig, echo: &Wire) -> Planted {
    let (app, once) = (&rig.app, json!({"maxAttempts": 1}));
    let marked =
        json!({"metadata": {"plan": OPERATORS}, "notifyEmail": format!("{OPERATORS}@example.com")});
    app.send("PATCH", "", marked).await.expect(200);
    let hidden_types = ["a", "z"].map(|first| format!("{first}.{OPERATORS}"));
    for name in &hidden_types {
        let body = json!({"name": name, "featureFlags": [OPERATORS], "schemas": {"1": {"examples": [{}]}}});
        rig.api.post("/event-type", body).await.expect(201);
    }
    rig.api.post("/event-type", json!({"name": "order.paid"})).await.expect(201);

    let settings = json!({
        "eventTypes": ["order.paid", hidden_types[0]],
        "metadata": {"note": SECRET},
        "notifyEmail": format!("{SECRET}@example.com"),
        "headers": {"X-Note": SECRET, "Authorization": format!("Bearer {OPERATORS}")},
    });
    let url = format!("http://ann:{OPERATORS}@{}/in/{SECRET}?token={SECRET}", echo.address);
    let own = app.endpoint(&url, settings).await;
    let private = format!("http://inside.test:{}", echo.address.port());
    let blocked =
        app.endpoint(&private, json!({"retry": once, "eventTypes": ["order.paid"]})).await;
    let (link, deleted) = (add_operators_endpoint(app).await, add_operators_endpoint(app).await);
    let converted = app.endpoint(&format!("mailbox://{OPERATORS}/a"), json!({"retry": once})).await;

    let message = app.publish(json!({"eventType": "order.paid"})).await;
    let attempts = app.attempts(&message, 5).await;
    let change = json!({"url": rig.receiver.url, "eventTypes": ["order.paid"]});
    app.send("PATCH", &format!("/endpoint/{converted}"), change).await.expect(200);
    let payload = json!({"note": OPERATORS});
    let hidden = app.publish(json!({"eventType": hidden_types[1], "payload": payload})).await;
    let example = json!({"eventType": "order.paid", "payload": payload});
    let test = app.post(&format!("/endpoint/{link}/send-example"), example).await.expect(202);
    let tasks = [recover(app, &own).await, recover(app, &link).await, recover(app, &deleted).await];
    app.send("DELETE", &format!("/endpoint/{deleted}"), Value::Null).await.expect(204);

    let at_links = attempts.iter().filter(|it| text(&it["url"]).starts_with("mailbox:"));
    let mut hidden_ids: Vec<_> = at_links.map(|attempt| text(&attempt["id"])).collect();
    hidden_ids.extend([&link, &deleted, &hidden, &text(&test["id"])].map(String::clone));
    hidden_ids.extend_from_slice(&tasks[1..]);
    let secret = app.get(&format!("/endpoint/{own}/secret")).await.expect(200);
    Planted {
        names: vec![
            ("{app_id}", vec![app.id().into()]),
            ("{endpoint_id}", vec![own, blocked, link, deleted, converted]),
            ("{msg_id}", vec![message, hidden, text(&test["id"])]),
            ("{attempt_id}", column(&attempts, "id")),
            ("{task_id}", tasks.into()),
            ("{event_type_name}", [&hidden_types[..], &["order.paid".into()]].concat()),
        ],
        hidden_ids,
        signing_secret: text(&secret["key"]),
    }
}

impl Planted {
    /// The route with every combination of the planted names.
    fn paths(&self, route: &str) -> Vec<String> {
        let mut paths = vec![route.to_owned()];
        for (parameter, values) in self.names.iter().filter(|(it, _)| route.contains(it)) {
            let fill = |path: &String| -> Vec<_> {
                values.iter().map(|value| path.replace(parameter, value)).collect()
            };
            paths = paths.iter().flat_map(fill).collect();
        }
        paths.iter().map(|path| path.replace(['{', '}'], "")).collect()
    }

    /// The requests to try on one operation: each planted name, and each way of listing.
    fn targets(&self, route: &str, method: &str, operation: &Value) -> Vec<String> {
        let mut paths = self.paths(route);
        // Such a route refuses a portal token before it looks at any name.
        if operation["x-access"] == "admin" {
            paths.truncate(1);
        } else if method == "get" && operation["parameters"].to_string().contains("iterator") {
            let queries = |path: &String| LISTINGS.map(|query| format!("{path}?{query}"));
            paths = paths.iter().flat_map(queries).collect();
        }
        paths
    }

    /// Calls every operation but the one that logs out, method by method. Gives each request with
    /// its answer.
    async fn walk(&self, caller: &App, methods: &[&str]) -> Vec<(String, Reply)> {
        let document = caller.api.get("/openapi.json").await.expect(200);
        let mut all: Vec<_> = operations(&document).collect();
        all.retain(|(route, method, _)| {
            methods.contains(&method.as_str()) && !route.ends_with("/logout")
        });
        all.sort_by_key(|(_, method, _)| methods.iter().position(|it| it == method));

        let mut answers = Vec::new();
        for (route, method, operation) in all {
            let body = match route.rsplit('/').next().unwrap() {
                _ if operation.get("requestBody").is_none() => String::new(),
                "recover" | "replay-missing" | "bulk-replay" => {
                    json!({"since": LONG_AGO}).to_string()
                }
                "send-example" => json!({"eventType": "surehook.ping"}).to_string(),
                _ => "{}".into(),
            };
            for target in self.targets(route, method, operation) {
                let method = method.to_uppercase();
                let reply = caller.api.try_at_root(&method, &target, body.clone()).await.unwrap();
                answers.push((format!("{method} {target}"), reply));
            }
        }
        answers
    }
}

/// Those of the markers that some answer has, each with the request that got it.
fn found<'a>(answers: &[(String, Reply)], markers: &[&'a str]) -> Vec<(&'a str, String)> {
    let place = |marker: &&'a str| {
        let (request, reply) = answers.iter().find(|(_, reply)| reply.text().contains(marker))?;
        Some((*marker, format!("{request}: {}", reply.text())))
    };
    markers.iter().filter_map(place).collect()
}

async fn no_answer_to_a_portal_token_has_a_secret_or_the_operators_data(kind: Kind) {
    let (dns, echo) = (Dns::start().await, Wire::echoing("127.0.0.1:0", "").await);
    dns.set("inside.test", &[PRIVATE_ADDRESS]);
    let rig = with_mailbox(kind, &["--allow-cidr=127.0.0.1", "--dns-server", &dns.address]).await;
    let planted = plant(&rig, &echo).await;
    let mut operators = vec![OPERATORS, PRIVATE_ADDRESS];
    operators.extend(planted.hidden_ids.iter().map(String::as_str));
    let secrets = [SECRET, &planted.signing_secret];

    // The walk does reach all that was planted.
    let everything = [&operators[..], &secrets].concat();
    assert_eq!(found(&planted.walk(&rig.app, &["get"]).await, &everything).len(), everything.len());

    for (access, sees_secrets) in [
        (json!({"readOnly": true}), false),
        (json!({"capabilities": ["ViewBase", "CreateAttempts"]}), false),
        (json!({"capabilities": ["ViewBase", "ViewEndpointSecret"]}), true),
        (json!({"featureFlags": ["another"]}), true),
    ] {
        let portal = rig.portal(access.clone()).await;
        // Reads come first and deletions last, so that each finds something.
        let answers = planted.walk(&portal, &["get", "patch", "post", "put", "delete"]).await;
        assert_eq!(found(&answers, &operators), [], "{access}");
        let shown = found(&answers, &secrets);
        assert_eq!(shown.len(), if sees_secrets { 2 } else { 0 }, "{access}: {shown:?}");

        for (request, reply) in &answers {
            assert!(reply.status < 500, "{request}: {}", reply.text());
            let is_operators = planted.hidden_ids.iter().any(|id| request.contains(id));
            assert!(!is_operators || reply.status >= 400, "{request}: {}", reply.text());
        }
    }
    let link = &planted.names[1].1[2];
    assert_eq!(
        rig.app.get(&format!("/endpoint/{link}")).await.expect(200)["description"],
        OPERATORS
    );
}

async fn counts_and_pages_leave_out_the_operators_endpoints(kind: Kind) {
    let rig = with_mailbox(kind, &[]).await;
    let portal = rig.portal(json!({})).await;
    let own = portal.endpoint(&rig.receiver.url, json!({"retry": {}})).await;
    add_operators_endpoint(&rig.app).await;
    let message = rig.app.publish(json!({})).await;
    rig.app.attempts(&message, 2).await;

    let page = portal.get("/endpoint?limit=1").await.expect(200);
    assert_eq!([&page["data"][0]["id"], &page["done"]], [&json!(own), &json!(true)]);
    assert_eq!(rig.app.list("/search/msg?status=2").await.len(), 1);
    assert_eq!(portal.list("/search/msg?status=2").await.len(), 0);
    assert_eq!(column(&portal.list("/feed/attempt").await, "endpointId"), [own.as_str()]);

    // The history of the customer's own endpoint outlives it.
    for is_deleted in [false, true] {
        if is_deleted {
            portal.send("DELETE", &format!("/endpoint/{own}"), Value::Null).await.expect(204);
        }
        let explained = portal.get(&format!("/msg/{message}/explain")).await.expect(200);
        assert_eq!(explained["summary"], "Delivered to 1 endpoint.");
        let counts = json!({"success": 1, "pending": 0, "fail": 0, "canceled": 0});
        assert_eq!(portal.list("/search/msg").await[0]["deliveries"], counts);
        let attempts = portal.list(&format!("/attempt/msg/{message}")).await;
        assert_eq!(column(&attempts, "endpointId"), [own.as_str()]);
    }
}

async fn a_type_that_a_flag_hides_is_neither_shown_nor_subscribed_to(kind: Kind) {
    let rig = Rig::new(kind).await;
    for (name, flags) in [("a", json!(["beta"])), ("b", json!([])), ("c", json!(["beta"]))] {
        rig.api.post("/event-type", json!({"name": name, "featureFlags": flags})).await.expect(201);
    }
    let (plain, beta) =
        (rig.portal(json!({})).await, rig.portal(json!({"featureFlags": ["beta"]})).await);
    let page = plain.api.get("/event-type?limit=1").await.expect(200);
    assert_eq!([&page["data"][0]["name"], &page["iterator"]], ["b", "b"]);
    assert_eq!(page["done"], true);

    let unsent = rig.app.publish(json!({"eventType": "c"})).await;
    let naming = |field: &str| json!({"url": rig.receiver.url, field: ["b", "a"]});
    let path = format!(
        "/endpoint/{}",
        text(&beta.post("/endpoint", naming("eventTypes")).await.expect(201)["id"])
    );
    for field in ["eventTypes", "filterTypes"] {
        for (method, path) in [("POST", "/endpoint"), ("PUT", "/endpoint/new"), ("PUT", &path)] {
            refused(&plain.send(method, path, naming(field)).await, "body.eventTypes.1");
        }
    }
    refused(&plain.send("PATCH", &path, naming("eventTypes")).await, "body.eventTypes.1");

    // A change by a token that cannot see a type leaves the subscription to it alone.
    for (change, shown, stored) in [
        (json!({"description": "Orders"}), json!(["b"]), json!(["b", "a"])),
        (json!({"eventTypes": []}), json!([]), json!(["a"])),
    ] {
        assert_eq!(plain.send("PATCH", &path, change).await.expect(200)["eventTypes"], shown);
        assert_eq!(beta.get(&path).await.expect(200)["eventTypes"], stored);
    }

    // What the customer's receiver was sent is the customer's.
    let sent = rig.app.publish(json!({"eventType": "a"})).await;
    for list in ["/msg", "/search/msg"] {
        assert_eq!(column(&plain.list(list).await, "id"), [sent.as_str()]);
        assert_eq!(column(&beta.list(list).await, "id"), [sent.as_str(), &unsent]);
    }
    let all = plain.endpoint(&rig.receiver.url, json!({"retry": {}})).await;
    plain.post(&format!("/msg/{unsent}/endpoint/{all}/resend"), json!({})).await.expect(404);
    let replay = format!("/endpoint/{all}/replay-missing");
    let task = plain.post(&replay, json!({"since": LONG_AGO})).await.expect(202);
    let path = format!("/task/{}", text(&task["id"]));
    let task = rig.root().until(&path, |task| task["status"] == "finished").await;
    assert_eq!([&task["data"]["examined"], &task["data"]["affected"]], [2, 0]);
}

#[tokio::test]
async fn only_an_admin_is_told_why_the_database_is_away() {
    let postgres = Postgres::start(&["fsync=off"]);
    let storage = Storage::Postgres(Database::on(&postgres.url()).await);
    let Storage::Postgres(database) = &storage else { unreachable!() };
    let name = database.url.path()[1..].to_owned();
    let server = storage.serve(&[]).await;
    let rig = Rig::around(storage, server).await;
    let (_, provider) = create_source(&rig.api, json!({})).await;
    let portal = rig.portal(json!({})).await;

    let close = format!("ALTER DATABASE {name} ALLOW_CONNECTIONS false");
    let end = format!(
        "SELECT pg_terminate_backend(pid)::text FROM pg_stat_activity WHERE datname = '{name}'"
    );
    let beside = Database::on(&postgres.url()).await;
    beside.query(&close).await;
    beside.query(&end).await;
    let told = async || Some(rig.api.get("/app").await.text()).filter(|it| it.contains(&name));
    assert_says(&eventually("the cause", told).await, "not currently accepting connections");

    let (stranger, nobody) = (rig.bearing("surehook_unknown"), rig.api.with("authorization", ""));
    let visitor = nobody.with("cookie", "surehook_session=a").with("x-surehook-console", "1");
    let replies = [
        stranger.get("/app").await,
        stranger.post("/app/a/msg", json!({})).await,
        stranger.under("").get("/metrics").await,
        visitor.get("/auth/whoami").await,
        nobody.get("/health").await,
        provider.send("{}").await,
        portal.get("/endpoint").await,
    ];
    let details: BTreeSet<_> = replies.iter().map(|it| text(&it.expect(503)["detail"])).collect();
    assert_eq!(details, ["the database is unavailable".to_owned()].into());
    assert!(replies.iter().all(|reply| reply.headers.contains_key("retry-after")));
}
