//! The sender's program, which places orders and notes what its database answers.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use fastrand::Rng;
use surehook_mailbox::{Error, Event, Mailbox};
use tokio::sync::{RwLock, RwLockWriteGuard};
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::check::{Answer, Sent};
use crate::orders::{EVENT_TYPE, at_sender, published_as};
use crate::plan::SENDERS;
use crate::route::{ROUTES, Route, Treatment};
use crate::world::World;
use crate::{Campaign, handler};

const PAUSE: Duration = Duration::from_millis(50);

/// The crate needs this version's mailbox, while this works with any.
const PUBLISH: &str = "SELECT surehook.publish($1, $2, $3, $4, $5)";

/// One publisher for each sender and route. Each has one transaction at a time, so it knows its
/// keys' order without asking Surehook. The senders use the same ids and keys.
pub struct Publishers {
    control: Arc<Control>,
    tasks: JoinSet<Vec<Sent>>,
}

/// What the publishers share with the run that paces them.
#[derive(Default)]
struct Control {
    allowed: AtomicUsize,
    committed: [AtomicUsize; SENDERS],
    /// A publisher shares its sender's lock during each transaction.
    running: [RwLock<()>; SENDERS],
    /// Until this is set, only what the first release can carry is published: one sender's plain routes.
    opened: AtomicBool,
    stopped: AtomicBool,
}

impl Control {
    fn committed(&self) -> usize {
        self.committed.iter().map(|count| count.load(Relaxed)).sum()
    }
}

struct Publisher {
    route: Route,
    random: Rng,
    /// How far it may run ahead of the handlers. This keeps every stage busy to the end.
    lead: i64,
    sender: usize,
    first_customer: i64,
    outbox: Mailbox,
    receiver: Mailbox,
    control: Arc<Control>,
    sent: Vec<Sent>,
}

impl Publishers {
    pub fn start(campaign: &Campaign, world: &World) -> Self {
        let (control, mut random) = (Arc::<Control>::default(), Rng::with_seed(campaign.seed));
        let pairs = (0..SENDERS).flat_map(|sender| ROUTES.map(|route| (sender, route)));
        let publishers = pairs.map(|(sender, route)| Publisher {
            route,
            sender,
            // The first release did not record whose a key is, so no other sender uses its keys.
            first_customer: if campaign.upgrade_from.is_some() { sender as i64 * 1_000 } else { 0 },
            random: random.fork(),
            lead: ((campaign.events / (campaign.faults + 1)).clamp(100, 1_000) / SENDERS) as i64,
            outbox: Mailbox::new(&world.senders[sender].url).unwrap(),
            receiver: world.receiver.direct.clone(),
            control: control.clone(),
            sent: Vec::new(),
        });
        let tasks = publishers.map(Publisher::run).collect();
        Self { control, tasks }
    }

    /// Lets every sender publish on every route.
    pub fn open_all(&self) {
        self.control.opened.store(true, Relaxed);
    }

    /// Lets them go on until this many events are acknowledged.
    pub fn allow(&self, events: usize) {
        self.control.allowed.store(events, Relaxed);
    }

    pub fn committed(&self) -> usize {
        self.control.committed()
    }

    pub fn committed_by(&self, sender: usize) -> usize {
        self.control.committed[sender].load(Relaxed)
    }

    /// Waits for a sender's transactions to end. It starts none while the guard lives.
    pub async fn pause(&self, sender: usize) -> RwLockWriteGuard<'_, ()> {
        self.control.running[sender].write().await
    }

    pub async fn stop(self) -> Vec<Sent> {
        self.control.stopped.store(true, Relaxed);
        self.tasks.join_all().await.concat()
    }
}

impl Publisher {
    async fn run(mut self) -> Vec<Sent> {
        // Events that did not commit are never shipped, and must not use up the lead.
        let (mut last_committed, mut shipped) = (0, 0);
        while !self.control.stopped.load(Relaxed) {
            let is_open = self.control.opened.load(Relaxed);
            let may_publish = is_open || (self.sender == 0 && self.route.is_plain());
            // The handlers cannot work before the upgrade, so nobody waits for them then.
            if is_open && last_committed - shipped > self.lead {
                sleep(PAUSE).await;
                let furthest =
                    handler::furthest(&self.receiver, self.route.name, self.sender as i64);
                shipped = furthest.await.unwrap_or(shipped);
            } else if !may_publish || self.control.committed() >= self.control.allowed.load(Relaxed)
            {
                sleep(PAUSE).await;
            } else {
                match self.place_orders().await {
                    Answer::Committed => last_committed = self.sent.len() as i64,
                    Answer::RolledBack => {}
                    Answer::Unknown => sleep(4 * PAUSE).await,
                }
            }
        }
        self.sent
    }

    async fn place_orders(&mut self) -> Answer {
        let first = self.sent.len() + 1;
        let numbers = first..first + self.random.usize(1..=10);
        let orders: Vec<_> = numbers.map(|number| self.order(number)).collect();
        let gives_up = self.random.u8(..30) == 0;

        let (app, ids): (_, Vec<_>) = (self.route.name, orders.iter().map(|it| &*it.id).collect());
        let _running = self.control.running[self.sender].read().await;
        let result = self.outbox.transaction(async |tx| {
            tx.execute("INSERT INTO orders SELECT unnest($1)", &[&ids]).await?;
            for Sent { id, key, body, is_early, .. } in &orders {
                let key = key.as_deref().map(published_as);
                for (id, body) in events(self.route.treatment, published_as(id), body) {
                    if *is_early {
                        tx.execute(PUBLISH, &[&app, &EVENT_TYPE, &body, &id, &key]).await?;
                    } else {
                        let event = Event::new(app, EVENT_TYPE, &body).id(&id);
                        tx.publish(&key.into_iter().fold(event, Event::key)).await?;
                    }
                }
            }
            if gives_up { Err(Error::Invalid("the customer left".into())) } else { Ok(()) }
        });
        let answer = match result.await {
            Ok(()) => Answer::Committed,
            Err(_) if gives_up => Answer::RolledBack,
            Err(_) => Answer::Unknown,
        };
        if answer == Answer::Committed {
            self.control.committed[self.sender].fetch_add(orders.len(), Relaxed);
        }
        self.sent.extend(orders.into_iter().map(|order| Sent { answer, ..order }));
        answer
    }

    fn order(&mut self, number: usize) -> Sent {
        // Few keys at a time, so that each has many events on the way at once.
        let customer = self.first_customer + self.random.i64(0..self.lead / 8);
        let route = self.route.name;
        let (price, note) = (self.random.u64(..), "é".repeat(self.random.usize(..100)));
        let (sender, key) = (self.sender, format!("{route}-customer-{customer}"));
        let body = match self.route.treatment {
            // A script writes it again, and must keep the price's digits.
            Treatment::Transformed => {
                format!(
                    r#"{{"price":{price},"sender":{sender},"number":{number},"note":"{note}"}}"#
                )
            }
            // Any parser that wrote this again would change its bytes.
            Treatment::Plain | Treatment::Filtered => format!(
                r#"{{"price": {price}.0,"sender":{sender},"number":{number},"note":"\u00E9{note}"}}"#
            ),
        };
        Sent {
            id: at_sender(&format!("{route}-{number}"), sender),
            key: self.route.has_keys().then(|| at_sender(&key, sender)),
            body,
            answer: Answer::Unknown,
            is_early: !self.control.opened.load(Relaxed),
        }
    }
}

/// The ids and bodies to publish, so that just the event `id` arrives, with `body`.
fn events(treatment: Treatment, id: &str, body: &str) -> Vec<(String, String)> {
    match treatment {
        Treatment::Plain => vec![(id.into(), body.into())],
        Treatment::Filtered => {
            vec![(format!("{id}-draft"), r#"{"draft":true}"#.into()), (id.into(), body.into())]
        }
        Treatment::Transformed => vec![(id.into(), format!(r#"{{"order":{body}}}"#))],
    }
}
