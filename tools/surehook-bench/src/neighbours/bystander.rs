//! The well-behaved application, with a source of its own and a load balancer's health checks.
//!
//! It has a thread to itself, so that its times are the server's and not the benchmark's.

use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use surehook_testkit::Client;
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::{interval, sleep, timeout};

use crate::payload;
use crate::receiver::Receiver;
use crate::subject::{add_application, add_unsigned_source};

const UID: &str = "bystander";
const EVERY: Duration = Duration::from_millis(100);

/// One turn in so many also posts to the source, and checks the health.
const SIDE_TURNS: usize = 5;

/// A request or a delivery that takes longer is given up, and counts with this time.
const GIVE_UP: Duration = Duration::from_secs(20);

pub struct Bystander {
    stop: oneshot::Sender<()>,
    thread: JoinHandle<Figures>,
}

pub struct Figures {
    /// Publishes, webhooks and health checks that got no 2xx.
    pub refusals: usize,
    /// Of any of those requests.
    pub slowest_request: Duration,
    /// From the start of a publish to its arrival.
    pub slowest_delivery: Duration,
}

impl Bystander {
    /// Returns once it is publishing.
    pub async fn start(api: &Client) -> Self {
        let ((stop, stopped), (ready, is_ready)) = (oneshot::channel(), oneshot::channel());
        let api = Client::new(api.address);
        let thread = std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.unwrap().block_on(run(api, ready, stopped))
        });
        is_ready.await.unwrap();
        Self { stop, thread }
    }

    pub async fn stop(self) -> Figures {
        self.stop.send(()).unwrap();
        tokio::task::spawn_blocking(|| self.thread.join().unwrap()).await.unwrap()
    }
}

async fn run(api: Client, ready: oneshot::Sender<()>, mut stop: oneshot::Receiver<()>) -> Figures {
    let receiver = Receiver::verifying();
    add_application(&api, UID, receiver.address, 1).await;
    let ingest = add_unsigned_source(&api, UID).await;
    ready.send(()).unwrap();

    let (mut publishes, mut others, mut ticks) = (JoinSet::new(), JoinSet::new(), interval(EVERY));
    for turn in 0.. {
        tokio::select! {
            _ = &mut stop => break,
            _ = ticks.tick() => {}
        }
        let message = format!(r#"{{"eventType":"order.paid","payload":{}}}"#, payload::stamped());
        publishes.spawn(timed(api.clone(), "POST", format!("/api/v1/app/{UID}/msg"), message));
        if turn % SIDE_TURNS == 0 {
            // On new connections, as those of a provider and a load balancer are.
            let stranger = || Client::new(api.address).with("authorization", "");
            others.spawn(timed(stranger(), "POST", ingest.clone(), payload::stamped()));
            others.spawn(timed(stranger(), "GET", "/api/v1/health".into(), String::new()));
        }
    }

    let publishes = publishes.join_all().await;
    let accepted = publishes.iter().filter(|(is_success, _)| *is_success).count();
    let requests = [publishes, others.join_all().await].concat();
    Figures {
        refusals: requests.iter().filter(|(is_success, _)| !is_success).count(),
        slowest_request: requests.iter().map(|(_, took)| *took).max().unwrap_or_default(),
        slowest_delivery: slowest_delivery(&receiver, accepted).await,
    }
}

async fn timed(api: Client, method: &'static str, path: String, body: String) -> (bool, Duration) {
    let start = Instant::now();
    let reply = timeout(GIVE_UP, api.try_at_root(method, &path, body)).await;
    (matches!(reply, Ok(Ok(reply)) if reply.status < 300), start.elapsed())
}

async fn slowest_delivery(receiver: &Receiver, accepted: usize) -> Duration {
    let start = Instant::now();
    while receiver.requests() < accepted {
        if start.elapsed() > GIVE_UP {
            return GIVE_UP;
        }
        sleep(Duration::from_millis(10)).await;
    }
    Duration::from_secs_f64(receiver.latencies().into_iter().fold(0.0, f64::max) / 1_000.0)
}
