//! Receivers that read a request's headers more strictly than HTTP allows.

use serde_json::json;
use tokio::io::AsyncWriteExt;

use super::Verdict::Delivered;
use super::compare;
use crate::api::rig::{Rig, assert_says, text};
use crate::inbound::rig::create_source;
use crate::support::Kind;
use crate::support::wire::{Wire, read_request};

#[tokio::test]
async fn a_receiver_that_needs_the_usual_headers_gets_them() {
    let rig = Rig::new(Kind::Sqlite).await;
    for needed in [
        "HTTP/1.1\r\nHost: 127.0.0.1:",
        "\r\nAccept: */*\r\n",
        "\r\nUser-Agent: ",
        "\r\nContent-Type: ",
        "\r\nContent-Length: 2\r\n",
        "\r\nAuthorization: Basic ",
    ] {
        let wire = Wire::on("127.0.0.1:0", move |mut stream| async move {
            let head = read_request(&mut stream).await.unwrap();
            let status = if head.contains(needed) { 200 } else { 403 };
            stream.write_all(format!("HTTP/1.1 {status} \r\n\r\n").as_bytes()).await.ok();
        })
        .await;
        compare(&rig, needed, &wire.url.replace("//", "//ann:hunter2@"), &[], Delivered).await;
    }
}

#[tokio::test]
async fn custom_names_go_as_they_were_written_even_on_a_shared_connection() {
    let (rig, mirror) = (Rig::new(Kind::Sqlite).await, Wire::echoing("127.0.0.1:0", "").await);
    for name in ["X-TEAM-id", "x-team-id", "X-Team-ID", "accept"] {
        let attempt = rig.attempt_at(&mirror.url, json!({"headers": {name: "blue"}})).await;
        let head = text(&attempt["response"]);
        assert_says(&head, &format!("\r\n{name}: blue\r\n"));
        assert_says(&head, "\r\nwebhook-id: msg_");
        assert_eq!(head.to_lowercase().matches("\r\naccept: ").count(), 1, "{head}");
    }
}

#[tokio::test]
async fn an_empty_body_has_its_length() {
    let (rig, mirror) = (Rig::new(Kind::Sqlite).await, Wire::echoing("127.0.0.1:0", "").await);
    let settings = json!({"type": "generic-webhook", "config": {}});
    let (source, provider) = create_source(&rig.api, settings).await;
    source.endpoint(&mirror.url, json!({})).await;

    assert!(provider.client.send("POST", &provider.path, "").await.status < 300);

    let page = source.until("/msg", |page| page["data"][0].is_object()).await;
    let attempt = source.attempts(&text(&page["data"][0]["id"]), 1).await.remove(0);
    assert_says(&text(&attempt["response"]), "\r\nContent-Length: 0\r\n");
}
