//! The polled route: a consumer reads one route's application through every fault, from any node.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use fastrand::Rng;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use surehook_testkit::Client;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use crate::check::{Effect, Evidence};
use crate::orders::at_sender;
use crate::route::TIMEOUT_SECONDS;

/// The route whose application is polled.
const ROUTE: &str = "fifo";

const PAUSE: Duration = Duration::from_millis(100);

/// For reading to the end, once the faults are over.
const END_LIMIT: Duration = Duration::from_secs(120);

/// It acts as if it had crashed on one page in this many.
const CRASHES_ONE_IN: u8 = 8;

pub struct Polling {
    consumer: Consumer,
    task: JoinHandle<Vec<Effect>>,
}

/// What the consumer handled, against what the senders committed on its route.
#[derive(Default)]
pub struct Polled {
    pub evidence: Evidence,
    pub problems: Vec<String>,
}

impl Polling {
    /// The route's application must exist. Events that are published from now on are checked.
    pub async fn start(apis: &[Client], seed: u64) -> Self {
        let destination = json!({"type": "pollingEndpoint", "batchSize": 20});
        apis[0].put(&format!("/app/{ROUTE}/destination/out"), destination).await.expect(201);
        let consumer = Consumer {
            name: "live",
            apis: apis.to_vec(),
            random: Rng::with_seed(seed),
            is_all_accepted: Arc::default(),
        };
        Self { task: tokio::spawn(consumer.clone().read_to_the_end()), consumer }
    }

    /// Call this once every event has been accepted. `whole` is the evidence of all routes.
    pub async fn finish(self, whole: &Evidence) -> Polled {
        self.consumer.is_all_accepted.store(true, Relaxed);
        let later = Consumer { name: "later", ..self.consumer };
        let both = async { (self.task.await.unwrap(), later.read_to_the_end().await) };
        let Ok((mut effects, again)) = timeout(END_LIMIT, both).await else {
            return Polled {
                problems: vec!["stalled, polling to the end".into()],
                ..Polled::default()
            };
        };

        let is_alike = effects.iter().map(|it| &it.id).eq(again.iter().map(|it| &it.id));

        let of_route = whole.sent.iter().filter(|event| event.id.starts_with(ROUTE)).cloned();
        let (early, sent): (Vec<_>, _) = of_route.partition(|event| event.is_early);
        let early: HashSet<_> = early.into_iter().map(|event| event.id).collect();
        effects.retain(|effect| !early.contains(&effect.id));
        let evidence = Evidence { sent, orders: whole.orders.clone(), effects };
        let violations = evidence.violations();
        let mut problems = Vec::from_iter(violations.first().map(|first| {
            format!("{} violations by polling, the first being that {first}", violations.len())
        }));
        if !is_alike {
            problems.push("a consumer that came later read another sequence".into());
        }
        Polled { evidence, problems }
    }
}

#[derive(Clone)]
struct Consumer {
    name: &'static str,
    apis: Vec<Client>,
    random: Rng,
    is_all_accepted: Arc<AtomicBool>,
}

impl Consumer {
    /// It drops no repeat, so it gets each message once only if acknowledgements are exact.
    async fn read_to_the_end(mut self) -> Vec<Effect> {
        let (mut handled, mut iterator) = (Vec::new(), String::new());
        loop {
            let is_last = self.is_all_accepted.load(Relaxed);
            let Some(page) = self.poll(&iterator).await else {
                sleep(PAUSE).await;
                continue;
            };
            if self.random.u8(..CRASHES_ONE_IN) == 0 {
                iterator.clear();
                continue;
            }
            handled.extend(page.effects);
            iterator = page.iterator;
            match (page.done, is_last) {
                (true, true) => return handled,
                (true, false) => sleep(PAUSE).await,
                (false, _) => {}
            }
        }
    }

    async fn poll(&mut self, iterator: &str) -> Option<Page> {
        let api = &self.apis[self.random.usize(..self.apis.len())];
        let path = format!("/app/{ROUTE}/poller/out/consumer/{}?iterator={iterator}", self.name);
        let reply = timeout(Duration::from_secs(TIMEOUT_SECONDS), api.try_send("GET", &path, ""));
        let reply = reply.await.ok()?.ok()?;
        assert!(reply.status == 200 || reply.status >= 500, "{path}: {}", reply.text());
        (reply.status == 200).then(|| Page::parse(&reply.text()).unwrap())
    }
}

struct Page {
    effects: Vec<Effect>,
    iterator: String,
    done: bool,
}

/// An object whose values keep their bytes.
type RawObject<'a> = HashMap<&'a str, &'a RawValue>;

impl Page {
    fn parse(text: &str) -> serde_json::Result<Self> {
        let page: RawObject<'_> = serde_json::from_str(text)?;
        let mut effects = Vec::new();
        for message in serde_json::from_str::<Vec<RawObject<'_>>>(page["data"].get())? {
            let body = message["payload"].get();
            let sender = serde_json::from_str::<Value>(body)?["sender"].take();
            let event_id: String = serde_json::from_str(message["eventId"].get())?;
            effects.push(Effect { id: at_sender(&event_id, sender), body: body.into() });
        }
        let iterator = serde_json::from_str(page["iterator"].get())?;
        Ok(Self { effects, iterator, done: page["done"].get() == "true" })
    }
}
