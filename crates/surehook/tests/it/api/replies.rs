//! Replies and connections that misbehave, and what is kept of them.

use std::time::Duration;

use http::Response;
use serde_json::json;
use tokio::io::AsyncWriteExt;

use super::rig::{Rig, assert_has, assert_says, text};
use crate::support::wire::{Wire, read_request};
use crate::support::{Kind, Respond};

on_both_stores!(a_reply_is_kept_short_and_storable_and_can_be_erased);

/// Answers with `start`, and then with `more` over and over, if there is any.
async fn endless(start: &'static str, more: Vec<u8>, pause: Duration) -> Wire {
    Wire::on("127.0.0.1:0", move |mut stream| {
        let more = more.clone();
        async move {
            read_request(&mut stream).await;
            stream.write_all(start.as_bytes()).await.ok();
            while !more.is_empty() && stream.write_all(&more).await.is_ok() {
                tokio::time::sleep(pause).await;
            }
        }
    })
    .await
}

async fn a_reply_is_kept_short_and_storable_and_can_be_erased(kind: Kind) {
    let rig = Rig::new(kind).await;
    let body = [b"a\0b\xff\xfe".to_vec(), "€".repeat(5_000).into_bytes()].concat();
    rig.receiver.switch_to(move |_| Respond::With(Response::new(body.clone().into())));
    rig.endpoint(json!({})).await;
    let id = rig.app.publish(json!({})).await;

    let attempt = rig.app.attempts(&id, 1).await.remove(0);
    let kept = text(&attempt["response"]);
    assert!(
        kept.starts_with("a\u{fffd}b\u{fffd}\u{fffd}€") && (4_090..=4_096).contains(&kept.len())
    );
    assert_has(&rig.app.ended(&id).await, json!({"reason": "delivered", "attempts": 1}));

    let path = format!("/msg/{id}/attempt/{}", text(&attempt["id"]));
    rig.app.send("DELETE", &format!("{path}/content"), json!({})).await.expect(204);
    assert!(!rig.app.get(&path).await.text().contains('€'));
}

#[tokio::test]
async fn echoed_credentials_are_not_kept() {
    let rig = Rig::new(Kind::Sqlite).await;
    let secret = "whsec_YW4taW1wb3J0ZWQtc2lnbmluZy1rZXkh";
    let mirror = Wire::echoing("127.0.0.1:0", secret).await;
    let settings = json!({"secret": secret, "headers": {"X-Api-Key": "k-1234", "X-Team": "blue"}});
    let url = mirror.url.replace("//", "//ann:hunter2@");

    let kept = text(&rig.attempt_at(&url, settings).await["response"]);

    assert!(kept.starts_with("whsec_[redacted]\n"), "{kept}");
    for line in [
        "Authorization: Basic [redacted]",
        "X-Api-Key: [redacted]",
        "webhook-signature: [redacted]",
        "X-Team: blue",
    ] {
        assert_says(&kept, line);
    }
}

#[tokio::test]
async fn reading_stops_at_the_cap_and_a_2xx_stands_whatever_its_body_does() {
    let rig = Rig::new(Kind::Sqlite).await;
    let flood = || vec![b'x'; 65_536];
    for (start, more, kept) in [
        ("HTTP/1.1 200 OK\r\n\r\n", flood(), 4_096),
        ("HTTP/1.1 200 OK\r\ncontent-length: 999999999999999\r\n\r\n", flood(), 4_096),
        ("HTTP/1.1 200 OK\r\ncontent-encoding: gzip\r\n\r\n", flood(), 4_096),
        (
            "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n",
            b"2\r\nxx\r\n".repeat(999),
            4_096,
        ),
        ("HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\n", flood(), 2),
        ("HTTP/1.1 200 OK\r\ncontent-length: 100\r\n\r\ncut", vec![], 3),
        ("HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\nnonsense\r\n", vec![], 0),
    ] {
        let wire = endless(start, more, Duration::ZERO).await;
        let attempt = rig.attempt_at(&wire.url, json!({"timeoutSeconds": 300})).await;
        assert_eq!(
            (&attempt["status"], text(&attempt["response"]).len()),
            (&json!(0), kept),
            "{start}"
        );
    }
    let wire = endless("HTTP/1.1 200 OK\r\nx: ", flood(), Duration::ZERO).await;
    let attempt = rig.attempt_at(&wire.url, json!({"timeoutSeconds": 300})).await;
    assert_eq!(attempt["errorKind"], "network");
}

#[tokio::test]
async fn reading_stops_at_the_deadline() {
    let rig = Rig::new(Kind::Sqlite).await;
    let dripping = async |start| {
        let wire = endless(start, b"x".to_vec(), Duration::from_millis(50)).await;
        rig.attempt_at(&wire.url, json!({"timeoutSeconds": 3})).await
    };
    let (body, head) =
        tokio::join!(dripping("HTTP/1.1 200 OK\r\n\r\n"), dripping("HTTP/1.1 200 OK\r\nx: "));
    assert_has(&body, json!({"status": 0, "responseStatusCode": 200}));
    assert_has(&head, json!({"status": 2, "errorKind": "timeout"}));
}

#[tokio::test]
async fn a_connection_that_the_receiver_has_given_up_costs_no_attempt() {
    let rig = Rig::new(Kind::Sqlite).await;
    for closes_only_when_used in [false, true] {
        let wire = Wire::on("127.0.0.1:0", move |mut stream| async move {
            read_request(&mut stream).await;
            stream.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").await.ok();
            if closes_only_when_used {
                stream.readable().await.ok();
                stream.peek(&mut [0]).await.ok();
            }
        })
        .await;
        let (app, _) = rig.send_to(&wire.url, json!({})).await;
        for _ in 0..10 {
            let ended = app.ended(&app.publish(json!({})).await).await;
            assert_has(&ended, json!({"reason": "delivered", "attempts": 1}));
        }
    }
}
