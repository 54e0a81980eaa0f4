//! The receivers: one that verifies every signature, and those that answer badly, late or never.

use std::collections::HashSet;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use http::{HeaderMap, Request, Response};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use surehook_types::id::MessageId;
use surehook_types::signing::{Secret, Signed};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinSet;

use crate::{oauth, payload, tls};

pub const SECRET: &str = "whsec_AQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQE=";

type Demand = fn(&HeaderMap, &[u8]) -> bool;

pub struct Receiver {
    pub address: SocketAddr,
    arrivals: Arc<Mutex<Arrivals>>,
    _task: JoinSet<()>,
}

#[derive(Default)]
struct Arrivals {
    ids: HashSet<MessageId>,
    /// From the start of each publish, in milliseconds.
    latencies: Vec<f64>,
    requests: usize,
    unverified: usize,
    last_at: Option<Instant>,
}

impl Receiver {
    pub fn verifying() -> Self {
        Self::demanding(|_, _| true)
    }

    /// A request must also meet `demand`.
    pub fn demanding(demand: Demand) -> Self {
        Self::start(move |stream, arrivals| verify_all(stream, arrivals, demand, Duration::ZERO))
    }

    pub fn verifying_slowly(wait: Duration) -> Self {
        Self::start(move |stream, arrivals| verify_all(stream, arrivals, |_, _| true, wait))
    }

    pub fn verifying_behind_tls() -> Self {
        let acceptor = tls::acceptor();
        Self::start(move |stream, arrivals| {
            let handshake = acceptor.accept(stream);
            async {
                verify_all(handshake.await.unwrap(), arrivals, |_, _| true, Duration::ZERO).await
            }
        })
    }

    /// It counts connections as requests.
    pub fn hanging() -> Self {
        Self::start(async |mut stream, arrivals| {
            arrivals.lock().unwrap().requests += 1;
            tokio::io::copy(&mut stream, &mut tokio::io::sink()).await.ok();
        })
    }

    pub fn failing() -> Self {
        Self::answering(500, Duration::ZERO)
    }

    pub fn gone() -> Self {
        Self::answering(410, Duration::ZERO)
    }

    pub fn slow(wait: Duration) -> Self {
        Self::answering(200, wait)
    }

    /// It counts a request when it answers it.
    fn answering(status: u16, wait: Duration) -> Self {
        Self::start(move |stream, arrivals| async move {
            let service = service_fn(|request: Request<Incoming>| async {
                request.into_body().collect().await.ok();
                tokio::time::sleep(wait).await;
                arrivals.lock().unwrap().requests += 1;
                Response::builder().status(status).body(String::new())
            });
            http1::Builder::new().serve_connection(TokioIo::new(stream), service).await.ok();
        })
    }

    fn start<F: Future<Output = ()> + Send + 'static>(
        serve: impl Fn(TcpStream, Arc<Mutex<Arrivals>>) -> F + Send + 'static,
    ) -> Self {
        let (listener, arrivals, mut task) = (listen(), Arc::<Mutex<_>>::default(), JoinSet::new());
        let (address, shared) = (listener.local_addr().unwrap(), arrivals.clone());
        task.spawn(async move {
            let mut connections = JoinSet::new();
            loop {
                let (stream, _) = listener.accept().await.unwrap();
                stream.set_nodelay(true).unwrap();
                connections.spawn(serve(stream, shared.clone()));
            }
        });
        Self { address, arrivals, _task: task }
    }

    pub fn url(&self) -> String {
        format!("http://{}/", self.address)
    }

    /// In milliseconds, since the last call.
    pub fn latencies(&self) -> Vec<f64> {
        std::mem::take(&mut self.arrivals.lock().unwrap().latencies)
    }

    pub fn requests(&self) -> usize {
        self.arrivals.lock().unwrap().requests
    }

    /// Waits until this many distinct messages have come in all, for as long as more keep coming.
    /// Gives the latencies since the last call.
    pub async fn expect(&self, messages: usize) -> Vec<f64> {
        self.expect_copies(messages, 1).await;
        self.latencies()
    }

    /// Waits likewise until each has come to all its endpoints. Gives the time of the last arrival.
    pub async fn expect_copies(&self, messages: usize, endpoints: usize) -> Instant {
        self.expect_requests(messages * endpoints).await;
        let Arrivals { ids, requests, last_at, .. } = &*self.arrivals.lock().unwrap();
        assert_eq!(
            (ids.len(), *requests),
            (messages, messages * endpoints),
            "a message came twice"
        );
        last_at.unwrap()
    }

    pub async fn expect_requests(&self, wanted: usize) {
        let count = || self.requests();
        while let before = count()
            && before < wanted
        {
            let what = format!("more than {before} of {wanted} deliveries");
            tokio::time::sleep(Duration::from_millis(50)).await;
            surehook_testkit::eventually(what, async || (count() > before).then_some(())).await;
        }
        assert_eq!(self.arrivals.lock().unwrap().unverified, 0, "requests were wrong");
    }
}

/// On a free loopback port, with room for a thousand endpoints to connect at once.
pub fn listen() -> TcpListener {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    socket.listen(4_096).unwrap()
}

async fn verify_all(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    arrivals: Arc<Mutex<Arrivals>>,
    demand: Demand,
    wait: Duration,
) {
    let secret: Arc<Secret> = Arc::new(SECRET.parse().unwrap());
    let service = service_fn(|request| async {
        if !wait.is_zero() {
            tokio::time::sleep(wait).await;
        }
        receive(request, secret.clone(), arrivals.clone(), demand).await
    });
    http1::Builder::new().serve_connection(TokioIo::new(stream), service).await.ok();
}

async fn receive(
    request: Request<Incoming>,
    secret: Arc<Secret>,
    arrivals: Arc<Mutex<Arrivals>>,
    demand: Demand,
) -> hyper::Result<Response<String>> {
    let (head, body) = request.into_parts();
    // The server may have been stopped in the middle of a request.
    let body = body.collect().await?.to_bytes();
    if let Some(token) = oauth::answer_token_request(&head) {
        return Ok(token);
    }
    let header = |name| head.headers[name].to_str().unwrap();
    let signed = Signed {
        message_id: header("webhook-id"),
        timestamp: header("webhook-timestamp"),
        body: &body,
    };
    let verified = secret.verify(&signed, header("webhook-signature"), SystemTime::now().into());

    let (id, latency) = (signed.message_id.parse().unwrap(), payload::age(&body));
    let mut arrivals = arrivals.lock().unwrap();
    arrivals.ids.insert(id);
    arrivals.latencies.extend(latency.map(|it| it.as_secs_f64() * 1_000.0));
    arrivals.last_at = Some(Instant::now());
    arrivals.requests += 1;
    arrivals.unverified += usize::from(verified.is_err() || !demand(&head.headers, &body));
    Ok(Response::default())
}
