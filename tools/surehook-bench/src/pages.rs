//! What the console's pages and a scrape of the metrics take, with a short history and a long one.

use std::time::{Duration, Instant};

use serde_json::json;
use surehook_testkit::Client;

use crate::receiver::Receiver;
use crate::subject::{Setup, Subject};
use crate::{load, percentile};

const FEW: usize = 10_000;
const ROUNDS: usize = 51;

/// Of each rare kind of message: a little more than a page.
const RARE: usize = 60;

/// `app0` has delivered half of the messages, and the other half wait at `app1`.
const PAGES: &[(&str, &[&str])] = &[
    ("overview", &["/overview", "/activity"]),
    ("overview of a week", &["/overview", "/activity?period=week"]),
    ("applications", &["/app"]),
    ("endpoints", &["/app/app1", "/app/app1/endpoint?with_health=true"]),
    (
        "an endpoint with a history",
        &[
            "/app/app0/endpoint/ep0/health",
            "/app/app0/endpoint/ep0/stats",
            "/app/app0/endpoint/ep0/activity",
            "/app/app0/attempt/endpoint/ep0?limit=10&with_msg=true&with_content=false",
        ],
    ),
    (
        "an endpoint with a backlog",
        &[
            "/app/app1/endpoint/ep0/health",
            "/app/app1/endpoint/ep0/stats",
            "/app/app1/endpoint/ep0/activity",
            "/app/app1/attempt/endpoint/ep0?limit=10&with_msg=true&with_content=false",
        ],
    ),
    ("its deliveries", &["/app/app1/endpoint/ep0/msg?with_content=false"]),
    ("its successes", &["/app/app1/endpoint/ep0/msg?with_content=false&status=0"]),
    ("its pending deliveries", &["/app/app1/endpoint/ep0/msg?with_content=false&status=1"]),
    ("its failures", &["/app/app1/endpoint/ep0/msg?with_content=false&status=2"]),
    ("its canceled deliveries", &["/app/app1/endpoint/ep0/msg?with_content=false&status=4"]),
    ("messages", &["/search/msg"]),
    ("search by event id", &["/search/msg?q=failed0"]),
    ("search by key", &["/search/msg?q=failed"]),
    ("search for a rare type", &["/search/msg?event_types=failed"]),
    ("search for pending", &["/search/msg?status=1"]),
    ("search for failed", &["/search/msg?status=2"]),
    ("search by time", &["/search/msg?after=2020-01-01T00:00:00Z&order=ascending"]),
    (
        "a message",
        &[
            "/app/app1/msg/delivered0/explain",
            "/app/app1/msg/delivered0/payload",
            "/app/app1/attempt/msg/delivered0",
        ],
    ),
    ("live attempts", &["/feed/attempt"]),
    ("nodes", &["/diagnosis"]),
    ("metrics", &["/metrics"]),
];

pub async fn run(setups: &[Setup], many: usize) {
    for &setup in setups {
        let subjects = [seed(setup, many).await, seed(setup, FEW).await];
        // What was just written is not what is measured: backlogs get counted within ten seconds,
        // and PostgreSQL vacuums each minute.
        let rest = if setup == Setup::Sqlite { 12 } else { 70 };
        tokio::time::sleep(Duration::from_secs(rest)).await;

        println!("\n| page, on {} | {FEW} messages | {many} messages | ratio |", setup.name());
        println!("|---|--:|--:|--:|");
        for (name, paths) in PAGES {
            // In turns, so that whatever else the machine does falls on both.
            let mut times = [Vec::new(), Vec::new()];
            for _ in 0..ROUNDS {
                for (subject, times) in subjects.iter().zip(&mut times) {
                    times.push(visit(subject.api(), paths).await);
                }
            }
            let [long, short] = times.map(|times| percentile(&times, 0.5));
            println!("| {name} | {short:.2} ms | {long:.2} ms | {:.2} |", long / short);
        }
    }
}

/// Gives the milliseconds that the requests take, one after another.
async fn visit(api: &Client, paths: &[&str]) -> f64 {
    let start = Instant::now();
    for path in paths {
        let base = if *path == "/metrics" { "" } else { "/api/v1" };
        let reply = api.try_at_root("GET", &format!("{base}{path}"), "").await.unwrap();
        assert_eq!(reply.status, 200, "{path}: {}", reply.text());
    }
    start.elapsed().as_secs_f64() * 1_000.0
}

/// The rare messages come first, so that a page which scanned for them would have to pass the rest.
async fn seed(setup: Setup, messages: usize) -> Subject {
    let receiver = Receiver::verifying();
    let subject = Subject::start(setup, receiver.address).await;
    let api = subject.api();
    let publish_rare = async |name: &str, field: &str, time: &str| {
        let message = |number| {
            let (id, payload) = (format!("{name}{number}"), json!({"at": "0".repeat(16)}));
            json!({"eventType": name, "eventId": id, "key": name, "payload": payload, field: time})
        };
        let messages: Vec<_> = (0..RARE).map(message).collect();
        api.post("/app/app1/msg/batch", json!({"messages": messages})).await.expect(202);
    };
    publish_rare("failed", "expiresAt", "2020-01-01T00:00:00Z").await;
    publish_rare("delivered", "deliverAt", "2020-01-01T00:00:00Z").await;
    receiver.expect(RARE).await;
    api.post("/app/app1/endpoint/ep0/pause", json!({})).await.expect(204);
    publish_rare("canceled", "deliverAt", "2020-01-01T00:00:00Z").await;
    for number in 0..RARE {
        let path = format!("/app/app1/msg/canceled{number}/endpoint/ep0/cancel");
        api.post(&path, json!({})).await.expect(204);
    }

    load::fill(api, "app0", messages / 2).await;
    load::fill(api, "app1", messages / 2).await;
    receiver.expect(RARE + messages / 2).await;
    subject
}
