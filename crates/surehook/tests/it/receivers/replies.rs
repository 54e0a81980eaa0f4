//! Replies that break HTTP's rules.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc;

use super::Verdict::{Answered, Delivered, Failed, Tolerated};
use super::compare;
use crate::api::rig::{Rig, assert_has, assert_says, text};
use crate::support::Kind;
use crate::support::wire::{Wire, read_request};

/// Answers one request on each connection, and closes it.
async fn answering(reply: impl Into<Vec<u8>>) -> Wire {
    let reply = reply.into();
    Wire::on("127.0.0.1:0", move |mut stream| {
        let reply = reply.clone();
        async move {
            read_request(&mut stream).await;
            stream.write_all(&reply).await.ok();
        }
    })
    .await
}

#[tokio::test]
async fn an_untidy_reply_gets_curls_verdict() {
    let rig = Rig::new(Kind::Sqlite).await;
    let many = format!("HTTP/1.1 200 OK\r\n{}\r\n", "Set-Cookie: a=b\r\n".repeat(300));
    for (reply, verdict) in [
        (&b"HTTP/1.1 200 OK\r\nX-A: one\r\n two\r\n\r\n"[..], Delivered),
        (b"HTTP/1.1 200 OK\r\nX A: b\r\n\r\n", Delivered),
        (b"HTTP/1.1 200 OK\r\nX-A : b\r\n\r\n", Delivered),
        (b"HTTP/1.1 200 OK\r\nX-\xc3\xa9: \xff\x01\x7f\r\n\r\n", Delivered),
        (b"HTTP/1.1 200 OK\nX-A: b\n\n", Delivered),
        (b"HTTP/1.1 200\r\n\r\n", Delivered),
        (b"HTTP/1.1 200 R\xe9ussi\x01\r\n\r\n", Delivered),
        (b"HTTP/1.0 200 OK\r\n\r\nto the end", Delivered),
        (b"HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", Delivered),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\nContent-Length: 2\r\n\r\nok", Delivered),
        (
            b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
            Delivered,
        ),
        (b"HTTP/1.1 204 No Content\r\nContent-Length: 2\r\n\r\nok", Delivered),
        (
            b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 200 OK\r\n\r\n",
            Delivered,
        ),
        (many.as_bytes(), Delivered),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\nContent-Length: 2\r\n\r\nok", Tolerated),
        (b"HTTP/1.1 200 OK\r\nContent-Length: two\r\n\r\nok", Tolerated),
        (b"HTTP/1.1 200 OK\r\nno colon\r\n\r\n", Tolerated),
        (b"HTTP/1.1 200 OK\r\n X-A: b\r\n\r\n", Tolerated),
        (b"HTTP/1.1 200 OK\r\nX-A: a\0b\r\n\r\n", Tolerated),
        (b"HTTP/1.1 200 OK\r\nX-A: no empty line follows\r\n", Tolerated),
        (b"HTTP/1.1  200  OK\r\n\r\n", Tolerated),
        (b"\r\nHTTP/1.1 200 OK\r\n\r\n", Tolerated),
        (b"HTTP/2 200\r\n\r\n", Tolerated),
        (b"HTTP/1.1 500 Oops\r\nX A: b\r\n\r\n", Answered(500)),
        (b"HTTP/1.0 404 No\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", Answered(404)),
        (b"", Failed("network", "closed the connection without an answer")),
        (b"HTTP/1.1 100 Continue\r\n\r\n", Failed("network", "without an answer")),
        (b"200 OK, with no status line\r\n\r\n", Failed("network", "is not HTTP")),
        (b"HTTP/1.1 OK\r\n\r\n", Failed("network", "is not HTTP")),
    ] {
        let wire = answering(reply).await;
        compare(&rig, &reply.escape_ascii().to_string(), &wire.url, &[], verdict).await;
    }
}

#[tokio::test]
async fn one_untidy_header_costs_neither_the_others_nor_the_body() {
    let rig = Rig::new(Kind::Sqlite).await;
    let head = "HTTP/1.1 308 Moved\r\nX A: b\r\nX-B: c\r\n d\r\nLocation : /hooks/\r\n\r\n";
    let wire = answering(format!("{head}Moved.")).await;

    let attempt = rig.attempt_at(&wire.url, json!({})).await;

    let response = "Redirects are not followed. Location: /hooks/\nMoved.";
    assert_has(&attempt, json!({"responseStatusCode": 308, "response": response}));
}

#[tokio::test]
async fn a_secret_in_a_redirects_target_is_not_kept() {
    let rig = Rig::new(Kind::Sqlite).await;
    let wire = answering("HTTP/1.1 302 Found\r\nLocation: /login?key=k-1234\r\n\r\n").await;
    let attempt = rig.attempt_at(&wire.url, json!({"headers": {"X-Api-Key": "k-1234"}})).await;
    assert_says(&text(&attempt["response"]), "Location: /login?key=[redacted]");
}

#[tokio::test]
async fn too_many_headers_are_refused_with_the_limit() {
    let rig = Rig::new(Kind::Sqlite).await;
    for (lines, status) in [(1_000, 200), (1_001, 0)] {
        let wire =
            answering(format!("HTTP/1.1 200 OK\r\n{}\r\nok", "a: b\r\n".repeat(lines))).await;
        let attempt = rig.attempt_at(&wire.url, json!({})).await;
        assert_eq!(attempt["responseStatusCode"], status);
        assert_says(&text(&attempt["response"]), if status == 0 { "1000 lines" } else { "ok" });
    }
}

#[tokio::test]
async fn a_receiver_that_answers_before_it_reads_still_gets_the_request() {
    let rig = Rig::new(Kind::Sqlite).await;
    let (sender, mut requests) = mpsc::unbounded_channel();
    let wire = Wire::on("127.0.0.1:0", move |mut stream| {
        let sender = sender.clone();
        async move {
            stream
                .write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")
                .await
                .ok();
            sender.send(read_request(&mut stream).await).ok();
        }
    })
    .await;
    for _ in 0..10 {
        assert_has(&rig.attempt_at(&wire.url, json!({})).await, json!({"status": 0}));
        assert_says(&requests.recv().await.flatten().unwrap(), "webhook-id: msg_");
    }
}

#[tokio::test]
async fn the_status_of_one_reply_is_not_taken_for_the_next() {
    let rig = Rig::new(Kind::Sqlite).await;
    let is_first = Arc::new(AtomicBool::new(true));
    let wire = Wire::on("127.0.0.1:0", move |mut stream| {
        let is_first = is_first.clone();
        async move {
            while read_request(&mut stream).await.is_some() {
                let reply = match is_first.swap(false, Ordering::Relaxed) {
                    true => "HTTP/1.1 204 No Content\r\n\r\n",
                    false => "nonsense\r\n\r\n",
                };
                stream.write_all(reply.as_bytes()).await.ok();
            }
        }
    })
    .await;
    assert_has(&rig.attempt_at(&wire.url, json!({})).await, json!({"status": 0}));
    assert_has(&rig.attempt_at(&wire.url, json!({})).await, json!({"errorKind": "network"}));
}
