//! Nodes, stores and receivers on one virtual clock.

mod action;
mod node;

use std::collections::BTreeMap;
use std::time::Duration;

pub use action::{Action, Publish, Trouble};
use fastrand::Rng;
use node::{Input, Node};
use surehook_core::model::endpoint::{Endpoint, EndpointSettings};
use surehook_types::id::{AppId, EndpointId, Id};
use surehook_types::time::{DAY, HOUR, Timestamp};

use crate::checker::{self, Violation};
use crate::log::{Event, Log};
use crate::receiver::Mood;
use crate::store::{Flaw, Store};

const LEASE: Duration = Duration::from_secs(10);

pub struct World {
    pub now: Timestamp,
    pub lanes: Vec<Lane>,
    /// The world halts when this runs out, so that a loop ends a run rather than hanging it.
    pub events_left: usize,
    /// The most bytes of distinct payloads that one node has had in flight.
    pub peak_payload_bytes: usize,
    nodes: Vec<Node>,
    /// When the lease of each session of a node ends, until it has.
    sessions: Vec<Option<Timestamp>>,
    queue: BTreeMap<(Timestamp, u64), Due>,
    queued: u64,
    rng: Rng,
}

/// An endpoint, with its receiver.
pub struct Lane {
    pub store: Store,
    /// The settings that the checker holds it to.
    promised: EndpointSettings,
    /// It is healthy, and alone in its application, so it has no reason of its own to wait.
    is_bystander: bool,
    mood: Mood,
    /// For each message, whether the receiver chokes on it.
    poison: Vec<bool>,
    requests: usize,
}

enum Due {
    /// For one run of one node's process.
    Input {
        node: usize,
        run: usize,
        input: Box<Input>,
    },
    Offer {
        lane: usize,
    },
    Expiry {
        session: usize,
    },
}

pub fn default_settings() -> EndpointSettings {
    serde_json::from_str(r#"{"url": "https://receiver.example/hook"}"#).unwrap()
}

fn index(id: EndpointId) -> usize {
    id.bits() as usize
}

impl World {
    pub fn new(seed: u64, nodes: usize, slots: usize) -> Self {
        Self {
            now: Timestamp::MIN + 20_000 * DAY,
            lanes: Vec::new(),
            events_left: 2_000_000,
            peak_payload_bytes: 0,
            nodes: (0..nodes).map(|_| Node::new(slots)).collect(),
            sessions: Vec::new(),
            queue: BTreeMap::new(),
            queued: 0,
            rng: Rng::with_seed(seed),
        }
    }

    pub fn add_endpoint(&mut self, settings: EndpointSettings) -> usize {
        self.add_endpoint_to(1, settings)
    }

    /// Adds an application with one healthy endpoint, which the checker holds to the rule of fairness.
    pub fn add_bystander(&mut self) -> usize {
        let lane = self.add_endpoint_to(u128::MAX - self.lanes.len() as u128, default_settings());
        self.lanes[lane].is_bystander = true;
        lane
    }

    pub fn add_endpoint_to(&mut self, app: u128, settings: EndpointSettings) -> usize {
        let id = EndpointId::from_bits(self.lanes.len() as u128);
        let secret = "whsec_c2ltdWxhdGVkIHJlY2VpdmVyJ3Mga2V5".parse().unwrap();
        let endpoint = Endpoint::new(id, AppId::from_bits(app), settings.clone(), secret).unwrap();
        self.lanes.push(Lane {
            store: Store::new(endpoint),
            promised: settings,
            is_bystander: false,
            mood: Mood::Healthy,
            poison: Vec::new(),
            requests: 0,
        });
        index(id)
    }

    pub fn log(&self, lane: usize) -> &Log {
        &self.lanes[lane].store.log
    }

    pub fn run_for(&mut self, time: Duration) {
        let end = self.now + time;
        while let Some(first) = self.queue.first_entry().filter(|first| first.key().0 <= end) {
            let Some(left) = self.events_left.checked_sub(1) else { return };
            let ((at, _), due) = first.remove_entry();
            self.events_left = left;
            self.now = at;
            match due {
                Due::Input { node, run, input } => self.deliver(node, run, *input),
                Due::Offer { lane } => self.offer(lane),
                Due::Expiry { session } => self.expire(session),
            }
        }
        self.now = end;
    }

    /// Mends everything, as receivers and their owners would in the end, and lets the lanes drain.
    pub fn settle(&mut self) {
        for _ in 0..10 * 24 {
            for lane in 0..self.lanes.len() {
                self.lanes[lane].poison.fill(false);
                self.act(Action::Mood(lane, Mood::Healthy));
                if self.lanes[lane].store.endpoint.stopped_at().is_some() {
                    self.act(Action::Resume(lane));
                }
                if !self.lanes[lane].store.blockers.is_empty() {
                    self.act(Action::SkipBlockers(lane));
                }
            }
            self.run_for(HOUR);
            if self.events_left == 0 {
                return;
            }
            if self.queue.is_empty() && self.lanes.iter().all(|lane| lane.store.backlog() == 0) {
                break;
            }
        }
        for Lane { store, .. } in &mut self.lanes {
            store.log.push((self.now, Event::Closed { pending: store.backlog() }));
        }
    }

    /// Each endpoint's broken promises so far.
    pub fn violations(&self) -> Vec<(usize, Violation)> {
        let check = |(index, lane): (usize, &Lane)| {
            let mut found = checker::check(&lane.promised, &lane.store.log);
            if lane.is_bystander {
                found.extend(checker::check_fairness(&lane.store.log, self.now));
            }
            found.into_iter().map(move |violation| (index, violation))
        };
        self.lanes.iter().enumerate().flat_map(check).collect()
    }

    fn schedule(&mut self, at: Timestamp, due: Due) {
        self.queued += 1;
        self.queue.insert((at.max(self.now), self.queued), due);
    }

    /// A time up to `most` from now.
    fn within(&mut self, most: Duration) -> Timestamp {
        self.now + most.mul_f64(self.rng.f64())
    }

    /// Makes a lane that has no holder due by `at`.
    fn wake(&mut self, lane: usize, at: Option<Timestamp>) {
        let store = &mut self.lanes[lane].store;
        store.due_at = Timestamp::earliest(store.due_at, at);
        if let Some(at) = store.due_at.filter(|_| store.holder.is_none()) {
            let delay = Duration::from_micros(self.rng.u64(100..5_000));
            self.schedule(at.max(self.now) + delay, Due::Offer { lane });
        }
    }

    fn offer(&mut self, lane: usize) {
        let store = &self.lanes[lane].store;
        if store.holder.is_some() || store.due_at.is_none_or(|at| at > self.now) {
            return;
        }
        let node = self.rng.usize(..self.nodes.len());
        if let Err(pause) = self.acquire(node, lane) {
            self.schedule(self.now + pause, Due::Offer { lane });
        }
    }

    fn open_session(&mut self) -> usize {
        self.sessions.push(Some(self.now + LEASE));
        let session = self.sessions.len() - 1;
        let early = self.lanes[0].store.flaw == Some(Flaw::EndsLeasesEarly);
        self.schedule(self.now + if early { LEASE / 5 } else { LEASE }, Due::Expiry { session });
        session
    }

    fn expire(&mut self, session: usize) {
        let early = self.lanes[0].store.flaw == Some(Flaw::EndsLeasesEarly);
        if let Some(at) = self.sessions[session].filter(|&at| at > self.now && !early) {
            return self.schedule(at, Due::Expiry { session });
        }
        self.sessions[session] = None;
        for lane in 0..self.lanes.len() {
            if self.lanes[lane].store.holder == Some(session) {
                self.lanes[lane].store.expire(self.now);
                self.wake(lane, None);
            }
        }
    }
}
