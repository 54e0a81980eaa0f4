//! The receiver that HTTP endpoints see: a load balancer before the inbound sources, which can be
//! told to misbehave.

use std::collections::VecDeque;
use std::future::pending;
use std::net::SocketAddr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use http::request::Parts;
use http::{Request, Response};
use http_body_util::{BodyExt, Empty};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use surehook_testkit::Client;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::plan::Trick;
use crate::route::TIMEOUT_SECONDS;

/// More than a breaker allows in a row.
const REQUESTS_A_TRICK: usize = 25;

const LIES: [u16; 5] = [302, 404, 429, 500, 503];

pub struct Gateway {
    pub address: SocketAddr,
    shared: Arc<Shared>,
    _listener: JoinSet<()>,
}

struct Shared {
    nodes: Vec<Client>,
    turn: AtomicUsize,
    tricks: Mutex<VecDeque<Trick>>,
    played: AtomicUsize,
}

type Hangup = Box<dyn std::error::Error + Send + Sync>;

impl Gateway {
    pub async fn before(nodes: &[Client]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let nodes = nodes.iter().map(|node| node.with("authorization", "")).collect();
        let (turn, tricks, played) = Default::default();
        let shared = Arc::new(Shared { nodes, turn, tricks, played });
        let served = shared.clone();
        let listen = async move {
            loop {
                let (stream, shared) = (listener.accept().await.unwrap().0, served.clone());
                let service = service_fn(move |request| shared.clone().answer(request));
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
            }
        };
        Self { address, shared, _listener: JoinSet::from_iter([listen]) }
    }

    /// A trick lasts for a number of requests, not for a time, in which none might come.
    pub fn play(&self, trick: Trick) {
        self.shared.tricks.lock().unwrap().extend([trick; REQUESTS_A_TRICK]);
    }

    /// How many requests have met a trick.
    pub fn played(&self) -> usize {
        self.shared.played.load(Relaxed)
    }
}

impl Shared {
    async fn answer(
        self: Arc<Self>,
        request: Request<Incoming>,
    ) -> Result<Response<Empty<Bytes>>, Hangup> {
        let (head, body) = request.into_parts();
        let body = body.collect().await?.to_bytes();
        let Some(trick) = self.tricks.lock().unwrap().pop_front() else {
            return Ok(Response::builder()
                .status(self.forward(&head, body).await)
                .body(Empty::new())?);
        };
        let number = self.played.fetch_add(1, Relaxed);
        match trick {
            Trick::Hang => {
                tokio::spawn(async move {
                    tokio::time::sleep(Duration::from_secs(TIMEOUT_SECONDS + 1)).await;
                    self.forward(&head, body).await
                });
                pending().await
            }
            Trick::Lie => {
                self.forward(&head, body).await;
                let lie = Response::builder().status(LIES[number % LIES.len()]);
                Ok(lie.header("retry-after", "1").body(Empty::new())?)
            }
            Trick::DropAnswer => {
                self.forward(&head, body).await;
                Err("the answer is dropped".into())
            }
        }
    }

    /// Gives the status of the first node that answers.
    async fn forward(&self, head: &Parts, body: Bytes) -> u16 {
        let first = self.turn.fetch_add(1, Relaxed) % self.nodes.len();
        for node in self.nodes[first..].iter().chain(&self.nodes[..first]) {
            let node = ["content-type", "webhook-id", "webhook-timestamp", "webhook-signature"]
                .into_iter()
                .fold(node.clone(), |node, name| {
                    node.with(name, head.headers[name].to_str().unwrap())
                });
            if let Ok(reply) = node.try_at_root("POST", head.uri.path(), body.clone()).await {
                return reply.status;
            }
        }
        502
    }
}
