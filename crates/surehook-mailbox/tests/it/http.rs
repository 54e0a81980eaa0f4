use std::future::pending;
use std::time::{Duration, SystemTime};

use axum::http::{Request, StatusCode};
use axum::routing::post;
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use surehook_mailbox::http::{Receiver, Sender};
use surehook_mailbox::operate::{Filter, State};
use surehook_mailbox::{Event, Mailbox, Timestamp};
use surehook_testkit::Database;
use surehook_types::id::{EndpointId, Id};
use surehook_types::signing::{Secret, Signed};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use crate::world::{DELICATE, SECRET, Service, Task, envelope, serve};

pub const OTHER_SECRET: &str = "whsec_YW5vdGhlciBzaXh0ZWVuIGJ5dGVz";

pub async fn receiver(mailbox: &Mailbox) -> (String, Task) {
    serve(Receiver::new(mailbox, "s", SECRET).unwrap().max_bytes(10_000).into_route()).await
}

/// A webhook from some other sender.
#[derive(Clone, Copy)]
pub struct Webhook<'a> {
    pub id: &'a str,
    pub body: &'a [u8],
    pub content_type: &'a str,
    pub secret: &'a str,
    pub skew_seconds: i64,
    pub prefix: &'a str,
    pub traceparent: &'a str,
}

pub const WEBHOOK: Webhook = Webhook {
    id: "msg_1",
    body: br#"{"type":"invoice.paid"}"#,
    content_type: "application/json",
    secret: SECRET,
    skew_seconds: 0,
    prefix: "webhook",
    traceparent: "malformed",
};

impl Webhook<'_> {
    /// Gives the status and the body of the answer.
    pub async fn post(self, url: &str) -> String {
        let timestamp =
            (Timestamp::from(SystemTime::now()).seconds() + self.skew_seconds).to_string();
        let signed = Signed { message_id: self.id, timestamp: &timestamp, body: self.body };
        let good = self.secret.parse::<Secret>().unwrap().sign(EndpointId::from_bits(0), &signed);
        let request = Request::post(url)
            .header("content-type", self.content_type)
            .header("traceparent", self.traceparent)
            .header(format!("{}-id", self.prefix), self.id)
            .header(format!("{}-timestamp", self.prefix), timestamp)
            .header(format!("{}-signature", self.prefix), format!("v1,AAAA {good}"))
            .body(Full::new(Bytes::copy_from_slice(self.body)));
        let client = Client::builder(TokioExecutor::new()).build_http();
        let (head, body) = client.request(request.unwrap()).await.unwrap().into_parts();
        let body = body.collect().await.unwrap().to_bytes();
        format!("{} {}", head.status.as_u16(), String::from_utf8_lossy(&body))
    }
}

#[tokio::test]
async fn an_event_reaches_every_route_with_its_bytes_id_key_and_number() {
    let (shop, one, other) = tokio::join!(Service::new(), Service::new(), Service::new());
    let (first, second) = (receiver(&one).await, receiver(&other).await);
    let sender = Sender::new().route("a", &first.0, SECRET).unwrap();
    let _relay = shop.start_relay(sender.route("a", &second.0, SECRET).unwrap());

    shop.publish(Event::new("a", "t", DELICATE).id("заказ 1.0").key("ключ")).await;

    for service in [one, other] {
        let (seen, _worker) = service.note("s");
        let row = seen.wait(1).await.remove(0);
        assert_eq!((&*row.event_id, &*row.body), ("заказ 1.0", DELICATE.as_bytes()));
        assert_eq!((row.key.as_deref(), row.sequence), (Some("ключ"), Some(1)));
    }
}

#[tokio::test]
async fn a_plain_webhook_is_stored_once_under_its_id() {
    let service = Service::new().await;
    let rotating = Receiver::new(&service, "s", OTHER_SECRET).unwrap().also_accept(SECRET).unwrap();
    let (url, _server) = serve(rotating.into_route()).await;
    let binary = Webhook { id: "msg_2", body: b"\0\xff", content_type: "image/png", ..WEBHOOK };

    assert_eq!(WEBHOOK.post(&url).await, r#"200 {"duplicate":false}"#);
    assert_eq!(Webhook { prefix: "svix", ..WEBHOOK }.post(&url).await, r#"200 {"duplicate":true}"#);
    assert!(binary.post(&url).await.starts_with("200"));

    let sql = "SELECT concat_ws(' ', event_id, event_type, content_type, length(body))
        FROM surehook.inbox ORDER BY id";
    let rows = ["msg_1 invoice.paid application/json 23", "msg_2 unknown image/png 2"];
    assert_eq!(service.column(sql).await, rows);
}

#[tokio::test]
async fn a_changed_content_type_makes_no_second_event_of_an_envelope() {
    let service = Service::new().await;
    let (url, _server) = receiver(&service).await;
    let body = &envelope("evt-1").write();
    for content_type in ["application/cloudevents+json", "text/plain"] {
        assert!(Webhook { body, content_type, ..WEBHOOK }.post(&url).await.starts_with("200"));
    }
    assert_eq!(service.column("SELECT event_id FROM surehook.inbox").await, ["evt-1"]);
}

#[tokio::test]
async fn what_is_refused_names_its_cause_and_stores_nothing() {
    let service = Service::new().await;
    let (url, _server) = receiver(&service).await;
    for (webhook, status, cause) in [
        (Webhook { secret: OTHER_SECRET, ..WEBHOOK }, "401", "no signature matches"),
        (Webhook { skew_seconds: 400, ..WEBHOOK }, "401", "seconds away"),
        (Webhook { skew_seconds: -400, ..WEBHOOK }, "401", "seconds away"),
        (Webhook { prefix: "x", ..WEBHOOK }, "401", "webhook-id is missing"),
        (Webhook { id: &"a".repeat(300), ..WEBHOOK }, "400", "event_id must be"),
        (Webhook { content_type: "application/cloudevents+json", ..WEBHOOK }, "400", "specversion"),
        (Webhook { body: &[b' '; 10_001], ..WEBHOOK }, "413", "limit"),
    ] {
        let answer = webhook.post(&url).await;
        assert!(answer.starts_with(status) && answer.contains(cause), "{answer}");
        assert!(!answer.contains("v1,"));
    }
    assert!(service.list_inbox(&Filter::default()).await.unwrap().is_empty());
}

#[tokio::test]
async fn without_a_commit_the_answer_asks_for_a_retry() {
    let database = Database::new().await;
    let (url, _server) = receiver(&Mailbox::new(database.url.as_str()).unwrap()).await;
    assert!(WEBHOOK.post(&url).await.starts_with("503"));
}

#[tokio::test]
async fn known_faults_are_retried_and_other_refusals_are_parked() {
    let service = Service::new().await;
    let answering =
        |code| post(move || async move { (StatusCode::from_u16(code).unwrap(), "why") });
    let endless = post(|| async {
        let chunk = || Ok::<_, std::io::Error>(vec![0; 1_000]);
        axum::body::Body::from_stream(futures_util::stream::repeat_with(chunk))
    });
    let (mut sender, mut servers) = (Sender::new().timeout(Duration::from_secs(3)), Vec::new());
    for (app, route) in [
        ("busy", answering(503)),
        ("throttled", answering(429)),
        ("silent", post(pending::<()>)),
        ("refusing", answering(400)),
        ("moved", answering(302)),
        ("endless", endless),
    ] {
        let (url, server) = serve(route).await;
        sender = sender.route(app, &format!("{url}?token=private"), SECRET).unwrap();
        servers.push(server);
        service.publish(Event::new(app, "t", "{}")).await;
    }
    service.publish(Event::new("unrouted", "t", "{}")).await;
    let _relay = service.start_relay(sender);

    assert_eq!(service.outbox(State::Sent, 1).await[0].app, "endless");
    let failed = [service.outbox(State::Retrying, 3).await, service.outbox(State::Parked, 3).await];
    let causes = ["503 why", "429 why", "no answer in 3s", "400 why", "302 why", "has no route"];
    for (row, cause) in failed.concat().into_iter().zip(causes) {
        let error = row.error.unwrap();
        assert!(error.ends_with(cause) && !error.contains("private"), "{error}");
    }
}

#[test]
fn a_route_is_checked_when_it_is_made() {
    for (url, secret, cause) in [
        ("127.0.0.1/events", SECRET, "must be http"),
        ("http://me:hunter2@127.0.0.1/", SECRET, "no user or password"),
        ("http://127.0.0.1/", "whsec_", "the secret must hold"),
    ] {
        let refusal = Sender::new().route("a", url, secret).unwrap_err().to_string();
        assert!(refusal.contains(cause) && !refusal.contains("hunter2"), "{refusal}");
    }
}

#[tokio::test]
async fn a_reply_with_untidy_headers_counts() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let _receiver = Task::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            stream.read_u8().await.ok();
            let reply = b"HTTP/1.1 204 \r\nX A: b\r\nX-B : c\r\n d\r\nConnection: close\r\n\r\n";
            stream.write_all(reply).await.ok();
            stream.read_to_end(&mut Vec::new()).await.ok();
        }
    });
    let service = Service::new().await;
    let _relay = service.start_relay(Sender::new().route("shop", &url, SECRET).unwrap());

    service.publish(Event::new("shop", "t", "{}")).await;

    service.outbox(State::Sent, 1).await;
}
