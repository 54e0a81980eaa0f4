//! What each answer of a receiver means for its delivery.

use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimePrinter;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use super::rig::{Rig, assert_has, from_now, time};
use crate::support::dns::Dns;
use crate::support::wire::{Wire, closed_port, read_request};
use crate::support::{Kind, Receiver, Respond};

on_both_stores!(
    a_status_is_a_success_a_failure_or_a_rejection,
    a_410_disables_the_endpoint_and_keeps_the_delivery,
    retry_after_is_obeyed_in_both_forms_up_to_a_day,
);

/// Answers with the status in the request's path, and with the `Retry-After` that it names.
fn obey(rig: &Rig) {
    rig.receiver.switch_to(|it| {
        Respond::retry_after(it.target[1..4].parse().unwrap(), it.header("x-retry-after"))
    });
}

async fn a_status_is_a_success_a_failure_or_a_rejection(kind: Kind) {
    let rig = Rig::new(kind).await;
    obey(&rig);
    let retry = |grace| json!({"retry": {"schedule": [0, 0], "rejectionGraceSeconds": grace}});
    for (statuses, grace, reason, attempts) in [
        (&[200, 204, 299][..], 0, "delivered", 1),
        (&[408, 425, 429, 500, 503, 599], 0, "attempts-exhausted", 3),
        (&[301, 304, 400, 401, 404, 422], 0, "rejected", 1),
        (&[302, 404], 3_600, "attempts-exhausted", 3),
    ] {
        let mut sent = Vec::new();
        for status in statuses {
            sent.push(rig.send_to(&format!("{}/{status}", rig.receiver.url), retry(grace)).await);
        }
        for ((app, id), status) in sent.iter().zip(statuses) {
            assert_has(&app.ended(id).await, json!({"reason": reason, "attempts": attempts}));
            let last = app.attempts(id, attempts).await.pop().unwrap();
            assert_has(&last, json!({"responseStatusCode": status, "nextAttempt": null}));
        }
    }
}

#[tokio::test]
async fn a_rejection_is_retried_for_its_grace_and_a_failure_until_its_deadline() {
    let rig = Rig::new(Kind::Sqlite).await;
    obey(&rig);
    for (status, limit, reason) in
        [(404, "rejectionGraceSeconds", "rejected"), (500, "deadlineSeconds", "deadline")]
    {
        let retry = json!({"baseSeconds": 0.2, "capSeconds": 0.2, limit: 0.6});
        let (url, start) = (format!("{}/{status}", rig.receiver.url), SystemTime::now());
        let (app, id) = rig.send_to(&url, json!({"retry": retry})).await;
        assert_has(&app.ended(&id).await, json!({"status": 2, "reason": reason}));
        assert!(start.elapsed().unwrap() >= Duration::from_millis(400), "{reason}");
    }
}

#[tokio::test]
async fn each_kind_of_network_error_is_named_and_retried() {
    let dns = Dns::start().await;
    let rig = Rig::with(Kind::Sqlite, &["--dns-server", &dns.address]).await;
    rig.receiver.switch_to(|_| Respond::HangUp);
    let (silent, closed) = (Receiver::start(|_| Respond::Hold).await, closed_port("127.0.0.1:0"));
    let babbler = Wire::on("127.0.0.1:0", async |mut stream| {
        stream.write_all(b"220 this is not HTTP\r\n").await.ok();
        read_request(&mut stream).await;
    })
    .await;

    for (url, timeout, kind) in [
        (silent.url.clone(), 0.1, "timeout"),
        (format!("http://{}", closed.local_addr().unwrap()), 30.0, "connect"),
        ("http://absent.test".into(), 30.0, "dns"),
        (format!("https://{}", babbler.address), 30.0, "tls"),
        (babbler.url.clone(), 30.0, "network"),
        (rig.receiver.url.clone(), 30.0, "network"),
    ] {
        let retry = json!({"schedule": [0], "rejectionGraceSeconds": 0});
        let (app, id) = rig.send_to(&url, json!({"timeoutSeconds": timeout, "retry": retry})).await;
        assert_eq!(app.ended(&id).await["reason"], "attempts-exhausted", "{kind}");
        for attempt in app.attempts(&id, 2).await {
            assert_has(&attempt, json!({"errorKind": kind, "responseStatusCode": 0, "status": 2}));
            assert_ne!(attempt["response"], "");
        }
    }
}

async fn a_410_disables_the_endpoint_and_keeps_the_delivery(kind: Kind) {
    let rig = Rig::new(kind).await;
    rig.receiver.switch_to(|_| Respond::Status(410));
    let endpoint = rig.endpoint(json!({})).await;
    let kept = rig.app.publish(json!({})).await;
    rig.app.until(&endpoint, |it| it["disabled"] == true).await;

    let missed = rig.app.publish(json!({})).await;
    assert!(rig.app.list(&format!("/msg/{missed}/endpoint")).await.is_empty());
    assert_eq!(rig.app.list(&format!("/msg/{kept}/endpoint")).await[0]["status"], 1);

    rig.receiver.heal();
    rig.app.send("PATCH", &endpoint, json!({"disabled": false})).await.expect(200);
    assert_eq!(rig.app.ended(&kept).await["reason"], "delivered");
    assert_eq!(rig.app.ended(&missed).await["reason"], "delivered");
    assert_eq!(rig.receiver.received().len(), 3);
}

async fn retry_after_is_obeyed_in_both_forms_up_to_a_day(kind: Kind) {
    let rig = Rig::new(kind).await;
    obey(&rig);
    let send = async |status: u16, header: &str, retry: Value| {
        let settings = json!({"headers": {"x-retry-after": header}, "retry": retry});
        rig.send_to(&format!("{}/{status}", rig.receiver.url), settings).await
    };
    let date = |at: Timestamp| DateTimePrinter::new().timestamp_to_rfc9110_string(&at).unwrap();

    for (status, header, wait) in [
        (429, "1000", 1_000),
        (503, "1000", 1_000),
        (503, &date(from_now(2_001.0)), 2_000),
        (429, "99999999999999999999999999", 86_400),
        (503, "Fri, 31 Dec 9999 23:59:59 GMT", 86_400),
        (500, "1000", 0),
        (503, "-1000", 0),
        (503, "soon", 0),
        (503, "Sun, 06 Nov 1994 08:49:37 GMT", 0),
    ] {
        let (app, id) = send(status, header, json!({"schedule": [0]})).await;
        let first = app.attempts(&id, 1).await.remove(0);
        let waited =
            time(&first["nextAttempt"]).duration_since(time(&first["timestamp"])).as_secs();
        assert!((waited - wait).abs() < 100, "{status} {header}: {waited}");
    }

    let (app, id) = send(503, "1", json!({"schedule": [0]})).await;
    assert_eq!(app.ended(&id).await["attempts"], 2);
    let requests: Vec<_> = rig.receiver.received().into_iter().filter(|it| it.id == id).collect();
    assert!(requests[1].at - requests[0].at >= Duration::from_millis(990));

    let (app, id) = send(429, "1000", json!({"deadlineSeconds": 900})).await;
    assert_has(&app.ended(&id).await, json!({"reason": "deadline", "attempts": 1}));
}
