use std::time::Duration;

use serde_json::{Value, json};
use surehook_testkit::{TOKEN, eventually};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use super::rig::{Rig, assert_has, assert_says, refused};
use crate::support::{App, Kind};

on_both_stores!(nul_bytes_and_long_names_are_stored_or_refused_by_name);

#[tokio::test]
async fn a_malformed_body_is_refused_with_its_cause() {
    let rig = Rig::new(Kind::Sqlite).await;
    let deep =
        format!(r#"{{"eventType":"t","payload":{}{}}}"#, "[".repeat(100_000), "]".repeat(100_000));
    for (body, cause) in [
        (&b"{\"eventType\": "[..], "EOF"),
        (b"{'eventType': 't'}", "line 1 column 2"),
        (b"[]", "JSON object"),
        (b"eventType=t", "JSON object"),
        (b"{\"eventType\": \"\xff\"}", "UTF-8"),
        (b"", "required"),
        (deep.as_bytes(), "nested"),
    ] {
        for path in ["/app".into(), format!("{}/msg", rig.app.path)] {
            assert_says(
                &rig.api.send("POST", &path, body.to_vec()).await.expect(422).to_string(),
                cause,
            );
        }
    }
    let trailing = rig.api.send("POST", "/app", r#"{"name": "a"} x"#).await;
    assert_says(&refused(&trailing, "body"), "trailing");
    rig.api.send("POST", "/app", "\u{feff}{\"name\": \"a\"}\r\n").await.expect(201);
    rig.api.with("content-encoding", "gzip").post("/app", json!({})).await.expect(415);
    assert_eq!(rig.api.get("/nowhere").await.expect(404)["code"], "not_found");
    assert_eq!(rig.api.delete("/app").await.expect(405)["code"], "method_not_allowed");
}

#[tokio::test]
async fn a_body_may_be_as_large_as_its_limit() {
    for (flags, limit) in [(&[][..], 2 << 20), (&["--max-publish-size=4KiB"], 4_096)] {
        let rig = Rig::with(Kind::Sqlite, flags).await;
        rig.endpoint(json!({})).await;
        let overhead = r#"{"eventType":"t","payload":""}"#.len();
        let sized =
            |bytes: usize| json!({"eventType": "t", "payload": "x".repeat(bytes - overhead)});

        rig.app.post("/msg", sized(limit)).await.expect(202);
        assert_eq!(rig.receiver.wait_for(1).await[0].body.len(), limit - overhead + 2);
        for bytes in [limit + 1, limit * 4] {
            let refusal = rig.app.post("/msg", sized(bytes)).await.expect(413);
            assert_says(&refusal.to_string(), &format!("{limit} bytes"));
        }
    }
}

/// Sends the start of a request, and leaves its connection open.
async fn begin_publish(rig: &Rig, rest: &str) -> TcpStream {
    let path = &rig.app.path;
    let start =
        format!("POST /api/v1{path}/msg HTTP/1.1\r\nauthorization: Bearer {TOKEN}\r\n{rest}");
    let mut stream = TcpStream::connect(rig.api.address).await.unwrap();
    stream.write_all(start.as_bytes()).await.unwrap();
    stream
}

#[tokio::test]
async fn with_too_many_bytes_under_way_a_request_gets_503_until_they_are_gone() {
    let (rig, mut drips) = (Rig::new(Kind::Sqlite).await, JoinSet::new());
    let start = format!("content-length: 2097152\r\n\r\n{}", " ".repeat(2_090_000));
    for _ in 0..8 {
        let mut stream = begin_publish(&rig, &start).await;
        drips.spawn(async move {
            while stream.write_all(b" ").await.is_ok() {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        });
    }
    let message = json!({"eventType": "t", "payload": {"text": "a".repeat(100_000)}});
    let publish = async || rig.app.post("/msg", message.clone()).await;
    let reply =
        eventually("a 503", async || Some(publish().await).filter(|it| it.status != 202)).await;
    assert_eq!(reply.expect(503)["code"], "overloaded");
    assert!(reply.headers.contains_key("retry-after"));
    // Small bodies have room of their own, and so has another application.
    rig.app.publish(json!({})).await;
    App::create(&rig.api).await.publish(message.clone()).await;
    drips.shutdown().await;
    publish().await.expect(202);
}

#[tokio::test]
async fn an_oversized_or_broken_body_is_refused_before_it_ends() {
    let rig = Rig::with(Kind::Sqlite, &["--max-publish-size=1KiB"]).await;
    let chunks = format!("transfer-encoding: chunked\r\n\r\n800\r\n{}\r\n", " ".repeat(0x800));
    for (rest, status) in [
        ("content-length: 99999999999\r\n\r\n", "413"),
        (&chunks, "413"),
        ("transfer-encoding: chunked\r\n\r\nnonsense\r\n", "400"),
    ] {
        let mut stream = begin_publish(&rig, rest).await;
        let mut reply = String::new();
        while !reply.ends_with('}') {
            reply.push(stream.read_u8().await.unwrap().into());
        }
        assert!(
            reply.starts_with(&format!("HTTP/1.1 {status}")) && reply.contains("\"detail\""),
            "{reply}"
        );
    }
}

async fn nul_bytes_and_long_names_are_stored_or_refused_by_name(kind: Kind) {
    let rig = Rig::new(kind).await;
    for bad in ["a\0b".to_owned(), "k".repeat(5_000)] {
        for (field, value, location) in [
            ("eventType", json!(bad), "eventType"),
            ("eventId", json!(bad), "eventId"),
            ("key", json!(bad), "key"),
            ("channels", json!([bad]), "channels.0"),
            ("tags", json!([bad]), "tags.0"),
            ("transformationsParams", json!({"key": bad}), "transformationsParams.key"),
        ] {
            let mut message = json!({"eventType": "t", "payload": {}});
            message[field] = value;
            refused(&rig.app.post("/msg", message).await, &format!("body.{location}"));
        }
        for path in ["/app", "/token", "/event-type"] {
            refused(&rig.api.post(path, json!({"name": bad})).await, "body.name");
        }
        let step = bad.replace('\0', "%00");
        for path in ["/app", "/event-type", "/task", &format!("{}/msg", rig.app.path)] {
            rig.api.get(&format!("{path}/{step}")).await.expect(404);
        }
    }
    rig.app.publish(json!({"eventId": "é".repeat(128), "key": "k".repeat(256)})).await;
    rig.api.get("/app/%ff").await.expect(422);

    let free_text: Value = json!({"description": "a\0b", "metadata": {"\0": "\0"}});
    let endpoint = rig.endpoint(free_text.clone()).await;
    assert_has(&rig.app.get(&endpoint).await.expect(200), free_text);
    let described = json!({"description": "\0", "schemas": {"1": {"title": "\0"}}});
    assert_has(&rig.api.put("/event-type/t", described.clone()).await.expect(201), described);
}
