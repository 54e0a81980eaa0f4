//! Publishers. Each POST has a random idempotency key, as those of the stock SDKs do.

use std::net::SocketAddr;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant, SystemTime};

use bytes::Bytes;
use clap::ValueEnum;
use http::{Request, response};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use surehook_testkit::{Client, TOKEN};
use surehook_types::id::{EndpointId, Id};
use surehook_types::signing::{Secret, Signed};
use surehook_types::time::Timestamp;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use crate::payload;
use crate::receiver::SECRET;

const CONNECTIONS: usize = 64;

pub type Sender = SendRequest<Full<Bytes>>;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Load {
    Single,
    FanOut,
    Batches,
    Inbound,
    Github,
    Https,
    SlowReceivers,
    Filter,
    Oauth,
    Transformation,
    Traces,
    PublishToken,
}

impl Load {
    pub fn name(self) -> &'static str {
        match self {
            Self::Single => "one endpoint a message",
            Self::FanOut => "ten endpoints a message",
            Self::Batches => "batches of 100",
            Self::Inbound => "verified inbound webhooks",
            Self::Github => "GitHub's payloads",
            Self::Https => "HTTPS receivers",
            Self::SlowReceivers => "receivers that take 200 ms",
            Self::Filter => "a filter that matches",
            Self::Oauth => "OAuth",
            Self::Transformation => "a small transformation",
            Self::Traces => "tracing one message in ten",
            Self::PublishToken => "a publish token, confined to its applications",
        }
    }

    /// For each message.
    pub fn endpoints(self) -> usize {
        if self == Self::FanOut { 10 } else { 1 }
    }

    /// The requests that an endpoint may have in flight.
    pub fn concurrency(self) -> usize {
        if self == Self::SlowReceivers { 200 } else { 32 }
    }

    /// In each request.
    pub fn messages(self) -> usize {
        if self == Self::Batches { 100 } else { 1 }
    }

    /// `path` is where an application or a source takes messages.
    pub fn request(self, path: &str) -> Request<Full<Bytes>> {
        self.request_with(path, TOKEN)
    }

    fn request_with(self, path: &str, token: &str) -> Request<Full<Bytes>> {
        let key = format!("auto_{:032x}", fastrand::u128(..));
        let request = Request::post(path)
            .header("host", "localhost")
            .header("content-type", "application/json");
        let body = match self {
            Self::Inbound => return signed(request, &key, payload::stamped()),
            Self::Batches => batch(self.messages()),
            Self::Github => message(&payload::github()),
            _ => message(&payload::stamped()),
        };
        let request = request.header("authorization", format!("Bearer {token}"));
        request.header("idempotency-key", key).body(body.into()).unwrap()
    }
}

fn message(payload: &str) -> String {
    format!(r#"{{"eventType":"order.paid","payload":{payload}}}"#)
}

fn batch(messages: usize) -> String {
    format!(
        r#"{{"messages":[{}]}}"#,
        Vec::from_iter((0..messages).map(|_| message(&payload::stamped()))).join(",")
    )
}

/// Adds a body and its Standard Webhooks headers.
pub fn signed(
    request: http::request::Builder,
    id: &str,
    body: impl Into<Bytes>,
) -> Request<Full<Bytes>> {
    static KEY: LazyLock<Secret> = LazyLock::new(|| SECRET.parse().unwrap());
    let (body, timestamp) = (body.into(), Timestamp::from(SystemTime::now()).seconds().to_string());
    let signed = Signed { message_id: id, timestamp: &timestamp, body: &body };
    let request = request.header("webhook-signature", KEY.sign(EndpointId::from_bits(0), &signed));
    request
        .header("webhook-id", id)
        .header("webhook-timestamp", timestamp)
        .body(body.into())
        .unwrap()
}

pub async fn dial(address: SocketAddr) -> TcpStream {
    let stream = TcpStream::connect(address).await.unwrap();
    stream.set_nodelay(true).unwrap();
    stream
}

pub async fn speak_http(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) -> Sender {
    let (sender, connection) = handshake(TokioIo::new(stream)).await.unwrap();
    tokio::spawn(connection);
    sender
}

pub async fn connect(address: SocketAddr) -> Sender {
    speak_http(dial(address).await).await
}

/// Sends a request, and reads its answer to the end.
pub async fn exchange(sender: &mut Sender, request: Request<Full<Bytes>>) -> response::Parts {
    try_exchange(sender, request).await.unwrap()
}

/// For a connection that the server may close.
pub async fn try_exchange(
    sender: &mut Sender,
    request: Request<Full<Bytes>>,
) -> hyper::Result<response::Parts> {
    sender.ready().await?;
    let (head, body) = sender.send_request(request).await?.into_parts();
    body.collect().await.map(|_| head)
}

async fn publish(sender: &mut Sender, load: Load, path: &str, token: &str) {
    let status = exchange(sender, load.request_with(path, token)).await.status;
    assert!(status.is_success(), "a publish got {status}");
}

/// Publishes as fast as answers come, on 64 connections spread over the nodes. Counts the messages.
pub async fn flood(
    nodes: &[SocketAddr],
    load: Load,
    paths: &Arc<[String]>,
    token: &str,
    length: Duration,
) -> usize {
    let (end, mut publishers) = (Instant::now() + length, JoinSet::new());
    for node in nodes.iter().copied().cycle().take(CONNECTIONS) {
        let (paths, token) = (Arc::clone(paths), token.to_owned());
        publishers.spawn(async move {
            let (mut sender, mut count) = (connect(node).await, 0);
            while Instant::now() < end {
                publish(&mut sender, load, &paths[fastrand::usize(..paths.len())], &token).await;
                count += load.messages();
            }
            count
        });
    }
    publishers.join_all().await.into_iter().sum()
}

/// Publishes 100 messages a second over the first `apps` applications. Gives the count.
/// Each has a connection free, so a slow answer does not hold back the next.
pub async fn trickle(node: SocketAddr, apps: usize, seconds: usize) -> usize {
    let (start, count) = (Instant::now() + Duration::from_millis(200), seconds * 100);
    let mut publishers = JoinSet::new();
    for first in 0..CONNECTIONS {
        publishers.spawn(async move {
            let mut sender = connect(node).await;
            for number in (first..count).step_by(CONNECTIONS) {
                let at = start + Duration::from_millis(10) * number as u32;
                tokio::time::sleep_until(at.into()).await;
                publish(
                    &mut sender,
                    Load::Single,
                    &publish_path(Load::Single, number % apps),
                    TOKEN,
                )
                .await;
            }
        });
    }
    publishers.join_all().await;
    count
}

/// Where the application with this number is published to.
pub fn publish_path(load: Load, app: usize) -> String {
    let route = if load == Load::Batches { "msg/batch" } else { "msg?with_content=false" };
    format!("/api/v1/app/app{app}/{route}")
}

/// Publishes in batches.
pub async fn fill(api: &Client, app: &str, count: usize) {
    for done in (0..count).step_by(1_000) {
        let body = batch((count - done).min(1_000));
        api.send("POST", &format!("/app/{app}/msg/batch"), body).await.expect(202);
    }
}
