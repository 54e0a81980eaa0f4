//! Bodies that are unwanted, too large, too slow or too many, and senders that do not wait.

use serde_json::json;
use surehook_testkit::TOKEN;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use super::rig::Rig;
use crate::api::rig::{assert_says, text};
use crate::support::{App, Kind, Storage};

on_both_stores!(a_whole_request_is_stored_even_if_its_sender_closes_at_once);

async fn unsigned(flags: &[&str]) -> Rig {
    let storage = Storage::new(Kind::Sqlite).await;
    let server = storage.serve(flags).await;
    Rig::around(storage, server, json!({"type": "generic-webhook", "config": {}})).await
}

/// Sends a request's head, and whatever `rest` holds.
async fn begin(rig: &Rig, path: &str, rest: &str) -> BufReader<TcpStream> {
    let mut stream = TcpStream::connect(rig.server.api.address).await.unwrap();
    stream
        .write_all(format!("POST {path} HTTP/1.1\r\nhost: x\r\n{rest}").as_bytes())
        .await
        .unwrap();
    BufReader::new(stream)
}

async fn status(mut stream: BufReader<TcpStream>) -> String {
    let mut line = String::new();
    stream.read_line(&mut line).await.unwrap();
    line[9..12].to_owned()
}

async fn a_whole_request_is_stored_even_if_its_sender_closes_at_once(kind: Kind) {
    let rig = Rig::new(kind, json!({"type": "generic-webhook", "config": {}})).await;
    let app = App::create(&rig.server.api).await;
    let body = r#"{"eventType": "a", "payload": {}}"#;
    let rest = |length: usize| {
        format!("authorization: Bearer {TOKEN}\r\ncontent-length: {length}\r\n\r\n{body}")
    };
    for (owner, path) in
        [(&rig.source, rig.provider.path.clone()), (&app, format!("/api/v1{}/msg", app.path))]
    {
        // A request that is cut short is not an event.
        drop(begin(&rig, &path, &rest(body.len() + 1)).await);
        for _ in 0..50 {
            drop(begin(&rig, &path, &rest(body.len())).await);
        }
        owner.until("/msg?limit=250", |page| page["data"].as_array().unwrap().len() == 50).await;
    }

    // One that only closes its own side still gets the answer.
    let mut stream = begin(&rig, &rig.provider.path, &rest(body.len())).await;
    stream.shutdown().await.unwrap();
    assert_eq!(status(stream).await, "200");
    assert_eq!(rig.source.list("/msg?limit=250").await.len(), 51);
}

#[tokio::test]
async fn an_unknown_url_and_an_oversized_body_are_refused_unread() {
    let rig = unsigned(&["--max-inbound-size", "100KiB"]).await;
    let path = &rig.provider.path;
    for wrong in [&format!("{path}0"), "/in/src_000000000000000000000000000/x", "/in/%00/x"] {
        assert_eq!(status(begin(&rig, wrong, "content-length: 10\r\n\r\n").await).await, "404");
    }
    assert!(rig.source.list("/refusal").await.is_empty());

    assert_eq!(status(begin(&rig, path, "content-length: 102401\r\n\r\n").await).await, "413");
    let chunks = |count| {
        format!(
            "transfer-encoding: chunked\r\n\r\n{}",
            format!("400\r\n{}\r\n", "x".repeat(1_024)).repeat(count)
        )
    };
    assert_eq!(status(begin(&rig, path, &chunks(101)).await).await, "413");
    assert_eq!(status(begin(&rig, path, &(chunks(100) + "0\r\n\r\n")).await).await, "200");
    assert_says(&text(&rig.source.list("/refusal").await[0]["detail"]), "102400 bytes");
}

#[tokio::test]
async fn dripping_bodies_are_cut_off_and_keep_no_small_one_waiting() {
    let rig = unsigned(&[]).await;
    let head = format!("content-length: {}\r\n\r\nx", 25 << 20);
    let drips = [
        begin(&rig, &rig.provider.path, &head).await,
        begin(&rig, &rig.provider.path, &head).await,
    ];
    rig.provider.send("{}").await.expect(200);
    for drip in drips {
        assert_eq!(status(drip).await, "408");
    }
}

#[tokio::test]
async fn many_large_bodies_at_once_stay_within_a_fixed_memory() {
    let rig = unsigned(&["--max-inbound-size", "8MiB"]).await;
    rig.source.post(&format!("/endpoint/{}/pause", rig.endpoint), json!({})).await.expect(204);
    let (before, body) = (rig.server.peak_memory(), bytes::Bytes::from(vec![b'x'; 8 << 20]));
    let post = |_| {
        let (provider, body) = (rig.provider.clone(), body.clone());
        async move {
            loop {
                match provider.client.try_send("POST", &provider.path, body.clone()).await {
                    Ok(reply) if reply.status != 503 => return reply.status,
                    _ => tokio::time::sleep(std::time::Duration::from_millis(20)).await,
                }
            }
        }
    };
    let all = JoinSet::from_iter((0..40).map(post)).join_all();
    assert_eq!(
        tokio::time::timeout(4 * surehook_testkit::WAIT_LIMIT, all).await.unwrap(),
        [200; 40]
    );
    let growth = rig.server.peak_memory() - before;
    assert!(growth < 160.0, "320 MiB of bodies took {growth} MiB");
}
