//! Requests that would hold memory, connections, the processor or the database.

use std::time::Instant;

use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::chores::answer;
use super::scene::{NOISY, Outcome, Scene, WATCH, until};
use crate::subject::{Setup, add_unsigned_source};

/// A payload that is wrong at depth 20 meets a schema that tries two ways at each level. It comes
/// by the API, and as an outbox row. Its larger size is the deepest that a request may have.
pub async fn schema(setup: Setup, times: usize) -> Outcome {
    let (scene, shop) = Scene::with_mailbox(setup).await;
    let way =
        |name| json!({"type": "object", "properties": {"next": {"$ref": "#"}}, "required": [name]});
    let settings = json!({"name": "tree", "description": "", "enforceSchema": true,
        "schemas": {"1": {"oneOf": [way("a"), way("b")]}}});
    scene.api.post("/event-type", settings).await.expect(201);
    let depth = (20 * times).min(98);
    let payload = (0..depth).fold(json!(0), |next, _| json!({"a": 1, "b": 1, "next": next}));
    let input = async {
        shop.database
            .query(&format!("SELECT surehook.publish('noisy', 'tree', '{payload}')"))
            .await;
        let message = json!({"eventType": "tree", "payload": payload});
        let published =
            answer(async { scene.api.post(&format!("{NOISY}/msg"), message).await.status });
        let parked = "SELECT FROM surehook.outbox WHERE state = 'parked'";
        let parked = until(async || !shop.database.query(parked).await.is_empty());
        format!("{}; parking is {}", published.await, parked.await)
    };
    scene.watch(input).await
}

/// 256 portal requests send their headers and one byte.
pub async fn stalled_requests(scene: Scene, times: usize) -> Outcome {
    let token = scene.portal_token(json!({})).await;
    let start = format!(
        "POST /api/v1{NOISY}/endpoint HTTP/1.1\r\nhost: localhost\r\nauthorization: {token}\r\n\
         content-type: application/json\r\ncontent-length: 65536\r\n\r\n{{"
    );
    scene.watch(hold(&scene, 256 * times, &start)).await
}

/// Two posts to one source declare 25 MiB, and stall.
pub async fn stalled_webhooks(scene: Scene, times: usize) -> Outcome {
    let path = add_unsigned_source(&scene.api, "noisy").await;
    let start = format!(
        "POST {path} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {}\r\n\r\n{{",
        25 << 20
    );
    scene.watch(hold(&scene, 2 * times, &start)).await
}

/// 4,096 connections send nothing. The larger size is as many as this process may open.
pub async fn idle_connections(scene: Scene, times: usize) -> Outcome {
    let (files, _) = rlimit::getrlimit(rlimit::Resource::NOFILE).unwrap();
    scene.watch(hold(&scene, (4_096 * times).min(files as usize * 3 / 4), "")).await
}

/// Opens connections that send this much, and then wait.
async fn hold(scene: &Scene, count: usize, start: &str) -> String {
    let mut streams = Vec::new();
    let open = async {
        while streams.len() < count {
            let mut stream = TcpStream::connect(scene.api.address).await.unwrap();
            // The server may have closed it already.
            stream.write_all(start.as_bytes()).await.ok();
            streams.push(stream);
        }
    };
    tokio::time::timeout(WATCH, open).await.ok();
    sleep(WATCH / 2).await;
    format!("{} opened", streams.len())
}

/// A read-only token keeps six lists going, filtered by 1,000 types that match none of 200,000 messages.
pub async fn lists(scene: Scene, times: usize) -> Outcome {
    scene.publish(200_000 * times, json!({})).await;
    let token = scene.portal_token(json!({"capabilities": ["ViewBase"]})).await;
    let types: Vec<_> = (0..1_000).map(|number| format!("type{number}")).collect();
    let path = format!("{NOISY}/msg?event_types={}", types.join(","));
    let input = async {
        let (end, mut readers) = (Instant::now() + WATCH, JoinSet::new());
        for _ in 0..6 * times {
            let (portal, path) = (scene.api.with("authorization", &token), path.clone());
            readers.spawn(async move {
                let mut answered = 0;
                while Instant::now() < end {
                    answered += usize::from(portal.get(&path).await.status == 200);
                }
                answered
            });
        }
        format!("{} pages", readers.join_all().await.iter().sum::<usize>())
    };
    scene.watch(input).await
}
