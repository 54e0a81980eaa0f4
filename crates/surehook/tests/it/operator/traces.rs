//! OpenTelemetry spans, as the official protobuf definitions decode them.

use std::future::{pending, ready};
use std::io::Read;
use std::process::Command;

use flate2::read::GzDecoder;
use serde_json::{Value, json};
use surehook_mailbox::rabbitmq::{Broker, Delivery};
use surehook_testkit::{RabbitMq, Server, eventually};

use crate::api::rig::{Rig, assert_has, text};
use crate::bridge::rig::{application, flag, installed, rows};
use crate::inbound::rig::create_source;
use crate::resilience::python;
use crate::support::{Kind, Received, Receiver, Respond, Storage};

on_both_stores!(accepting_and_each_attempt_are_spans_of_the_publishers_trace);

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const PUBLISHER: &str = "00f067aa0ba902b7";
const SAMPLED: &str = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
const NOT_SAMPLED: &str = "00-11111111111111111111111111111111-00f067aa0ba902b7-00";

/// Stands wherever a user's data can, and so must be in no span.
const PRIVATE: &str = "hunter2hunter2";

/// A collector, and a server that sends to it.
async fn traced(kind: Kind, set_up: impl FnOnce(&mut Command) -> &mut Command) -> (Rig, Receiver) {
    let (storage, collector) = (Storage::new(kind).await, Receiver::answering(200).await);
    let mut command = storage.command();
    command.envs([
        ("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url.as_str()),
        // So that a busy machine makes the exporter send nothing twice.
        ("OTEL_EXPORTER_OTLP_TIMEOUT", "600000"),
        ("OTEL_BSP_SCHEDULE_DELAY", "20"),
    ]);
    let server = Server::start(set_up(&mut command)).await;
    (Rig::around(storage, server).await, collector)
}

fn protobuf(request: &Received) -> Vec<u8> {
    if request.header("content-encoding") != "gzip" {
        return request.body.to_vec();
    }
    let mut plain = Vec::new();
    GzDecoder::new(&request.body[..]).read_to_end(&mut plain).unwrap();
    plain
}

fn occurrences(requests: &[Received], part: &str) -> usize {
    let count = |request| String::from_utf8_lossy(&protobuf(request)).matches(part).count();
    requests.iter().map(count).sum()
}

/// Waits for this many spans, and decodes them.
async fn spans(collector: &Receiver, count: usize) -> Vec<Value> {
    let requests = collector.wait_until(|all| occurrences(all, "messaging.system") >= count).await;
    assert_eq!(occurrences(&requests, PRIVATE), 0);
    let folder = tempfile::tempdir().unwrap();
    let save = |(number, request)| {
        let path = format!("{}/{number}", folder.path().display());
        std::fs::write(&path, protobuf(request)).map(|()| path).unwrap()
    };
    let paths: Vec<_> = requests.iter().enumerate().map(save).collect();
    let paths: Vec<_> = paths.iter().map(String::as_str).collect();
    let spans: Vec<_> = serde_json::from_value(python::run("read_spans.py", &paths).await).unwrap();
    assert_eq!(spans.len(), count, "{spans:#?}");
    spans
}

/// The only span that has these fields.
#[track_caller]
fn only(spans: &[Value], fields: Value) -> &Value {
    let has_them = |span: &&Value| {
        fields.as_object().unwrap().iter().all(|(name, value)| span[name] == *value)
    };
    let found: Vec<_> = spans.iter().filter(has_them).collect();
    assert_eq!(found.len(), 1, "{fields} in {spans:#?}");
    found[0]
}

fn traceparent(span: &Value) -> String {
    format!("00-{}-{}-01", text(&span["trace"]), text(&span["id"]))
}

async fn accepting_and_each_attempt_are_spans_of_the_publishers_trace(kind: Kind) {
    let (rig, collector) = traced(kind, |command| {
        command.envs([
            ("OTEL_EXPORTER_OTLP_HEADERS", "x-api-key=a%20b"),
            ("OTEL_RESOURCE_ATTRIBUTES", "deployment.environment.name=test"),
        ])
    })
    .await;
    rig.receiver.switch_to(|request| {
        let status = if request.attempt == 1 { 503 } else { 200 };
        Respond::With(http::Response::builder().status(status).body(PRIVATE.into()).unwrap())
    });
    let url = format!("{}/{PRIVATE}?token={PRIVATE}", rig.receiver.url);
    let url = url.replace("://", &format!("://user:{PRIVATE}@"));
    let endpoint = rig.app.endpoint(&url, json!({})).await;

    let ignored = rig.app.through(&rig.api.with("traceparent", NOT_SAMPLED));
    ignored.publish(json!({})).await;
    assert_eq!(rig.receiver.wait_for(2).await[1].header("traceparent"), NOT_SAMPLED);

    let api = rig.api.with("traceparent", SAMPLED).with("tracestate", "vendor=1");
    let message = json!({
        "eventType": "order.paid", "eventId": PRIVATE, "key": PRIVATE, "payload": {"card": PRIVATE},
    });
    let keyed = rig.app.through(&api.with("idempotency-key", "once"));
    let answer = keyed.post("/msg", message.clone()).await.expect(202);
    assert_eq!(keyed.post("/msg", message.clone()).await.expect(202), answer);
    api.post("/app/absent/msg", message).await.expect(404);
    let requests = rig.receiver.wait_for(4).await;

    let spans = spans(&collector, 5).await;
    let accept = only(&spans, json!({"surehook.duplicate": false}));
    let common = json!({
        "trace": TRACE,
        "state": "vendor=1",
        "service.name": "surehook",
        "deployment.environment.name": "test",
        "messaging.system": "surehook",
        "messaging.destination.name": "order.paid",
        "messaging.message.id": answer["id"],
        "messaging.message.body.size": 25,
        "surehook.app.id": rig.app.id(),
    });
    assert_has(accept, common.clone());
    let fields = json!({
        "name": "accept order.paid", "kind": "SPAN_KIND_CONSUMER", "status": "STATUS_CODE_UNSET",
        "parent": PUBLISHER, "surehook.door": "api",
    });
    assert_has(accept, fields);
    assert_eq!(answer["headers"]["traceparent"], traceparent(accept));
    only(&spans, json!({"surehook.duplicate": true, "messaging.message.id": answer["id"]}));
    only(&spans, json!({"error.type": "no_application", "status": "STATUS_CODE_ERROR"}));

    for (request, outcome) in requests[2..].iter().zip([
        json!({"status": "STATUS_CODE_ERROR", "error.type": "503", "surehook.attempt.number": 1}),
        json!({"status": "STATUS_CODE_UNSET", "http.response.status_code": 200,
               "http.request.resend_count": 1}),
    ]) {
        let attempt = only(&spans, outcome);
        assert_has(attempt, common.clone());
        let fields = json!({
            "name": "send order.paid", "kind": "SPAN_KIND_CLIENT", "parent": accept["id"],
            "http.request.method": "POST", "server.address": "127.0.0.1",
            "url.full": format!("{}/REDACTED", rig.receiver.url), "surehook.endpoint.id": endpoint,
            "surehook.attempt.id": request.header("webhook-attempt-id"),
        });
        assert_has(attempt, fields);
        assert_eq!(request.header("traceparent"), traceparent(attempt));
        assert_eq!(request.header("tracestate"), "vendor=1");
    }
    let export = &collector.received()[0];
    assert_eq!((&*export.target, export.header("x-api-key")), ("/v1/traces", "a b"));
    assert_eq!(export.header("content-type"), "application/x-protobuf");
}

#[tokio::test]
async fn one_trace_goes_from_an_outbox_through_a_broker_and_a_source_to_an_inbox() {
    let (shop, broker) = (installed().await, RabbitMq::shared().url());
    let flags = ["--mailbox", &flag("shop", &shop), "--broker", &format!("bus={broker}")];
    let (rig, collector) = traced(Kind::Sqlite, |command| {
        command.args(flags).env("OTEL_SERVICE_NAME", "hooks");
        command.env("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip")
    })
    .await;
    let name = format!("test-{}", fastrand::u64(..));
    let (client, copy) = (Broker::new(&broker).unwrap(), format!("{name}-copy"));
    for queue in [&name, &copy] {
        client.declare(&name, queue, "#").await.unwrap();
    }
    let (bus, patient) = (format!("broker://bus/{name}"), json!({"timeoutSeconds": 60}));
    application(&rig.server, "shop").await.endpoint(&bus, patient.clone()).await;
    let unsigned = json!({"type": "generic-webhook", "config": {}});
    let (last, provider) = create_source(&rig.api, unsigned).await;
    last.endpoint("mailbox://shop/orders", patient.clone()).await;
    let reading = json!({"type": "generic-webhook", "config": {}, "queue": bus});
    let ingest_url = format!("http://{}{}", rig.api.address, provider.path);
    create_source(&rig.api, reading).await.0.endpoint(&ingest_url, patient).await;

    let payload = json!({"card": PRIVATE});
    shop.query(&format!(
        "SELECT surehook.publish('shop', 'order.paid', '{payload}', traceparent => '{SAMPLED}')"
    ))
    .await;

    let spans = spans(&collector, 6).await;
    let mut parent = &json!({"id": PUBLISHER});
    for step in [
        json!({"surehook.door": "outbox"}),
        json!({"kind": "SPAN_KIND_PRODUCER", "surehook.endpoint.url": bus}),
        json!({"surehook.door": "queue"}),
        json!({"kind": "SPAN_KIND_CLIENT"}),
        json!({"surehook.door": "source"}),
        json!({"kind": "SPAN_KIND_PRODUCER", "surehook.endpoint.url": "mailbox://shop/orders"}),
    ] {
        let span = only(&spans, step);
        assert_has(span, json!({"trace": TRACE, "parent": parent["id"], "service.name": "hooks"}));
        parent = span;
    }
    let inbox = rows(&shop, "SELECT traceparent FROM surehook.inbox", 1).await;
    assert_eq!(inbox, [[traceparent(parent)]]);
    assert_eq!(collector.received()[0].header("content-encoding"), "gzip");

    let (sender, mut copies) = tokio::sync::mpsc::unbounded_channel();
    let keep = move |delivery: Delivery| {
        sender.send(delivery.traceparent).ok();
        ready(Ok(()))
    };
    tokio::spawn(client.consumer(copy).run(keep, pending()));
    let header = eventually("the copy", async || copies.try_recv().ok()).await;
    assert_eq!(header, Some(traceparent(only(&spans, json!({"surehook.endpoint.url": bus})))));
}

#[tokio::test]
async fn a_message_with_no_trace_is_sampled_once_for_all_its_spans() {
    let (rig, collector) = traced(Kind::Sqlite, |command| {
        command.env("OTEL_TRACES_SAMPLER", "parentbased_traceidratio");
        command.env("OTEL_TRACES_SAMPLER_ARG", "0.5")
    })
    .await;
    rig.endpoint(json!({})).await;
    rig.app.publish_all(vec![json!({}); 64]).await;
    let mut sampled = rig.receiver.wait_for(64).await;
    sampled.retain(|request| request.headers.contains_key("traceparent"));
    assert!((1..64).contains(&sampled.len()));

    let spans = spans(&collector, 2 * sampled.len()).await;
    for request in sampled {
        let accept = only(&spans, json!({"messaging.message.id": request.id, "parent": ""}));
        let attempt = only(&spans, json!({"parent": accept["id"]}));
        assert_eq!(request.header("traceparent"), traceparent(attempt));
    }
}

#[tokio::test]
async fn a_collector_that_hangs_or_fails_costs_only_spans() {
    let (mut rig, collector) =
        traced(Kind::Sqlite, |command| command.env("OTEL_BSP_MAX_QUEUE_SIZE", "8")).await;
    collector.switch_to(|_| Respond::Hold);
    rig.endpoint(json!({})).await;
    rig.app.publish(json!({})).await;
    collector.wait_for(1).await;
    rig.app.publish_all(vec![json!({}); 50]).await;
    rig.receiver.wait_for(51).await;
    assert_eq!(collector.received().len(), 1);

    collector.switch_to(|_| Respond::HangUp);
    rig.server.process.logged("the collector does not take spans").await;
    collector.heal();
    // Each try gives the exporter something to send.
    eventually("the collector's recovery", async || {
        rig.app.publish(json!({})).await;
        rig.server.process.output().contains("takes spans again").then_some(())
    })
    .await;
    assert_eq!(rig.server.process.output().matches("does not take spans").count(), 1);

    collector.switch_to(|_| Respond::Hold);
    rig.app.publish(json!({})).await;
    rig.server.process.signal("TERM");
    assert!(rig.server.process.wait().await.success());
}

#[tokio::test]
async fn a_node_that_stops_sends_the_spans_that_still_wait() {
    // A node waits only briefly for its collector, so a busy machine may need another try.
    eventually("the last spans", async || {
        let (mut rig, collector) =
            traced(Kind::Sqlite, |command| command.env("OTEL_BSP_SCHEDULE_DELAY", "3600000")).await;
        rig.endpoint(json!({})).await;
        rig.app.attempts(&rig.app.publish(json!({})).await, 1).await;
        assert!(collector.received().is_empty());

        rig.server.process.signal("TERM");
        assert!(rig.server.process.wait().await.success());
        (occurrences(&collector.received(), "messaging.system") == 2).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_variable_that_cannot_be_followed_is_named_and_leaves_tracing_off() {
    let (rig, _collector) =
        traced(Kind::Sqlite, |command| command.env("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")).await;
    rig.server.process.logged("traces are off: OTEL_EXPORTER_OTLP_PROTOCOL must be").await;
    rig.endpoint(json!({})).await;
    rig.app.through(&rig.api.with("traceparent", SAMPLED)).publish(json!({})).await;
    assert_eq!(rig.receiver.wait_for(1).await[0].header("traceparent"), SAMPLED);
}
