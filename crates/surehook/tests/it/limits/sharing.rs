//! Connections and memory that one tenant holds, and that another needs.

use std::process::Command;

use serde_json::json;
use surehook_testkit::{Client, Server, TOKEN, eventually};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};

use super::assert_documented;
use crate::api::rig::{Rig, text};
use crate::support::{App, BINARY, Kind, Storage};

/// What a node with 512 file descriptors allows.
const CONNECTIONS: usize = 128;

async fn with_few_connections() -> Rig {
    let storage = Storage::new(Kind::Sqlite).await;
    let (usual, mut command) = (storage.command(), Command::new("prlimit"));
    command.args([&format!("--nofile={}", 4 * CONNECTIONS), BINARY]).args(usual.get_args());
    command.envs(usual.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let server = Server::start(&mut command).await;
    Rig::around(storage, server).await
}

async fn portal_token(rig: &Rig) -> String {
    let path = format!("/auth/app-portal-access/{}", rig.app.id());
    text(&rig.api.post(&path, json!({})).await.expect(200)["token"])
}

/// Creates a source, and gives the path of its URL.
async fn source(rig: &Rig) -> String {
    let settings = json!({"name": "a", "type": "generic-webhook"});
    let source = rig.api.under("/ingest/api/v1").post("/source", settings).await.expect(201);
    text(&source["ingestUrl"]).replace(&format!("http://{}", rig.api.address), "")
}

/// A POST that declares a length, up to the first `sent` bytes of its body.
fn partial(path: &str, token: &str, declared: usize, sent: usize) -> String {
    let headers = format!("authorization: Bearer {token}\r\ncontent-length: {declared}");
    format!("POST {path} HTTP/1.1\r\nhost: x\r\n{headers}\r\n\r\n{}", " ".repeat(sent))
}

/// Opens connections that send this much, and then wait.
async fn hold(rig: &Rig, count: usize, start: &str) -> Vec<TcpStream> {
    let mut streams = Vec::new();
    for _ in 0..count {
        let mut stream = TcpStream::connect(rig.api.address).await.unwrap();
        // It may have given way already.
        stream.write_all(start.as_bytes()).await.ok();
        streams.push(stream);
    }
    streams
}

/// Whether the server has neither answered nor closed it.
fn is_waiting(stream: &TcpStream) -> bool {
    stream.try_read(&mut [0]).is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock)
}

async fn status(stream: &mut TcpStream) -> String {
    let mut start = [0; 12];
    stream.read_exact(&mut start).await.unwrap();
    String::from_utf8_lossy(&start[9..]).into()
}

#[tokio::test]
async fn idle_and_stalled_connections_give_way_to_new_ones() {
    let rig = with_few_connections().await;
    let (token, own) = (portal_token(&rig).await, format!("/api/v1{}", rig.app.path));
    for start in [
        String::new(),
        "GET /api/v1/health/live HTTP/1.1\r\nhost".into(),
        partial(&format!("{own}/endpoint"), &token, 1_000, 1),
        partial(&source(&rig).await, "", 1_000, 1),
    ] {
        // A publisher's slow request is older than all of them, and is left alone.
        let body = r#"{"eventType": "t", "payload": {}}"#;
        let head = partial(&format!("{own}/msg"), TOKEN, body.len(), 0);
        let head = head.replace("host: x", "expect: 100-continue");
        let mut slow = hold(&rig, 1, &head).await.remove(0);
        slow.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).await.unwrap();
        let held = hold(&rig, 3 * CONNECTIONS, &start).await;

        let newcomer = Client::new(rig.api.address);
        newcomer.get("/health/live").await.expect(200);
        rig.app.through(&newcomer).publish(json!({})).await;
        // Had the newcomer waited for timeouts, none of them would be left.
        assert!(held.iter().filter(|it| is_waiting(it)).count() > CONNECTIONS / 4, "{start}");
        slow.write_all(body.as_bytes()).await.unwrap();
        assert_eq!(status(&mut slow).await, "202", "{start}");
    }
}

#[tokio::test]
async fn bodies_that_were_only_declared_take_no_memory() {
    let rig = Rig::new(Kind::Sqlite).await;
    let (token, endpoints) =
        (portal_token(&rig).await, format!("/api/v1{}/endpoint", rig.app.path));
    let (stalled_source, other_source) = (source(&rig).await, source(&rig).await);
    let mut held = hold(&rig, 300, &partial(&endpoints, &token, 64 << 10, 1)).await;
    held.extend(hold(&rig, 40, &partial(&endpoints, &token, 1 << 20, 1)).await);
    held.extend(hold(&rig, 20, &partial(&stalled_source, "", 25 << 20, 1)).await);

    rig.app.publish(json!({})).await;
    rig.app.publish(json!({"payload": "a".repeat(1 << 20)})).await;
    let portal = rig.app.through(&rig.bearing(&token));
    portal.post("/endpoint", json!({"url": rig.receiver.url})).await.expect(201);
    for path in [other_source, stalled_source] {
        rig.api.under("").send("POST", &path, vec![b'a'; 1 << 20]).await.expect(200);
    }
    // None of them had to make room.
    assert!(held.iter().all(is_waiting));
}

#[tokio::test]
async fn stalled_bodies_that_fill_the_memory_give_way() {
    let rig = Rig::new(Kind::Sqlite).await;
    assert_documented("larger bodies", 16 << 20);
    let mut held = Vec::new();
    for app in [&rig.app, &App::create(&rig.api).await] {
        let start = partial(&format!("/api/v1{}/msg", app.path), TOKEN, 2 << 20, 2_090_000);
        held.extend(hold(&rig, 8, &start).await);
    }
    let other = App::create(&rig.api).await;
    let refused = eventually("a stalled body to give way", async || {
        other.publish(json!({"payload": "a".repeat(100_000)})).await;
        let mut peeks =
            held.iter().map(|it| futures_util::FutureExt::now_or_never(it.peek(&mut [0])));
        peeks.position(|peeked| peeked.is_some())
    })
    .await;
    assert_eq!(status(&mut held[refused]).await, "503");
}

#[tokio::test]
async fn a_portal_token_that_reads_no_answers_holds_only_its_share() {
    let rig = Rig::new(Kind::Sqlite).await;
    assert_documented("answers", 16 << 20);
    let token = portal_token(&rig).await;
    for _ in 0..7 {
        rig.app.publish(json!({"payload": "a".repeat(1 << 20)})).await;
    }
    let path = &rig.app.path;
    let request =
        format!("GET /api/v1{path}/msg HTTP/1.1\r\nauthorization: Bearer {token}\r\n\r\n");
    let (mut unread, mut statuses) = (Vec::new(), Vec::new());
    for _ in 0..3 {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_recv_buffer_size(4_096).unwrap();
        let mut stream = socket.connect(rig.api.address).await.unwrap();
        stream.write_all(request.as_bytes()).await.unwrap();
        statuses.push(status(&mut stream).await);
        unread.push(stream);
    }
    assert_eq!(statuses, ["200", "200", "503"]);
    rig.app.get("/msg").await.expect(200);

    drop(unread);
    let portal = rig.app.through(&rig.bearing(&token));
    eventually("room", async || (portal.get("/msg").await.status == 200).then_some(())).await;
}
