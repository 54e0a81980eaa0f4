//! A server process: what carries out a scheduler's commands.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use surehook_core::dispatch::lane::{
    AttemptRequest, Command, DueBatch, FetchDue, LaneState, Lease, Record, Recorded, Release,
};
use surehook_core::dispatch::scheduler::{LaneCounts, Scheduler};
use surehook_core::model::delivery::Pending;
use surehook_types::answer::Answer;
use surehook_types::id::{AppId, EndpointId, MessageId};
use surehook_types::time::Timestamp;

use super::{Due, LEASE, Trouble, World, index};
use crate::log::{Event, Request};
use crate::store::number;

const RENEWAL: Duration = Duration::from_secs(1);
const CERTAIN: Duration = Duration::from_secs(8);

/// The lanes that a full node hands over at each renewal, while others wait.
const TURNOVER: usize = 128;

pub struct Node {
    pub session: Option<usize>,
    /// When each ends.
    pub troubles: BTreeMap<Trouble, Timestamp>,
    slots: usize,
    run: usize,
    scheduler: Scheduler,
    leases: BTreeMap<EndpointId, Lease>,
    /// The leases that the store has given it, and the same by application.
    held: BTreeSet<Lease>,
    counts: LaneCounts,
    /// It has had no room for a lane since its last renewal.
    lanes_wait: bool,
    /// The payloads in flight: the requests of each, and its bytes.
    payloads: BTreeMap<(AppId, MessageId), (usize, usize)>,
    payload_bytes: usize,
    writes: Vec<Write>,
    tick_at: Option<Timestamp>,
    renewing: bool,
}

enum Write {
    /// With the request that it tells of.
    Record(Record, Option<usize>),
    Release(Release),
}

pub enum Input {
    Tick,
    Renew,
    Acquired(usize, Lease, LaneState),
    Fresh(Lease, i64, Pending),
    Grew(EndpointId),
    Changed(EndpointId),
    Shed(usize),
    Read(FetchDue),
    Fetched(Lease, Option<DueBatch>),
    Answered(usize, AttemptRequest, Answer),
    Abandoned(AttemptRequest),
    Commit,
    Recorded(Vec<Recorded>),
}

impl Node {
    pub fn new(slots: usize) -> Self {
        Self {
            session: None,
            troubles: BTreeMap::new(),
            slots,
            run: 0,
            scheduler: Scheduler::new(slots),
            leases: BTreeMap::new(),
            held: BTreeSet::new(),
            counts: LaneCounts::default(),
            lanes_wait: false,
            payloads: BTreeMap::new(),
            payload_bytes: 0,
            writes: Vec::new(),
            tick_at: None,
            renewing: false,
        }
    }

    pub fn crash(&mut self) {
        *self = Self { run: self.run + 1, ..Self::new(self.slots) };
    }

    fn hold_payload(&mut self, AttemptRequest { lease, delivery, .. }: &AttemptRequest) {
        let (key, bytes) = ((lease.app_id, delivery.message_id), delivery.payload_bytes as usize);
        let (requests, _) = self.payloads.entry(key).or_insert((0, bytes));
        self.payload_bytes += if *requests == 0 { bytes } else { 0 };
        *requests += 1;
    }

    fn drop_payload(&mut self, AttemptRequest { lease, delivery, .. }: &AttemptRequest) {
        let key = (lease.app_id, delivery.message_id);
        match self.payloads.remove(&key).unwrap() {
            (1, bytes) => self.payload_bytes -= bytes,
            (requests, bytes) => drop(self.payloads.insert(key, (requests - 1, bytes))),
        }
    }
}

impl World {
    pub(super) fn suffers(&self, node: usize, trouble: Trouble) -> bool {
        self.nodes[node].troubles.get(&trouble).is_some_and(|&until| until > self.now)
    }

    /// When a step ends that is quick unless the node has this trouble.
    pub(super) fn after_latency(&mut self, node: usize, trouble: Trouble) -> Timestamp {
        let most = if self.suffers(node, trouble) { 2_000 } else { 2 };
        self.within(Duration::from_millis(most))
    }

    pub(super) fn send(&mut self, node: usize, at: Timestamp, input: Input) {
        self.schedule(at, Due::Input { node, run: self.nodes[node].run, input: Box::new(input) });
    }

    /// If the node does not take the lane, gives the time until it is offered again.
    pub(super) fn acquire(&mut self, node: usize, lane: usize) -> Result<(), Duration> {
        if self.suffers(node, Trouble::Frozen) || self.suffers(node, Trouble::CutOff) {
            return Err(RENEWAL / 10);
        }
        let session = self.renew(node);
        if self.nodes[node].counts.room_for(self.lanes[lane].store.endpoint.app_id) == 0 {
            self.nodes[node].lanes_wait = true;
            self.carry_out(node);
            return Err(2 * RENEWAL);
        }
        let (lease, state) = self.lanes[lane].store.acquire(session, self.now);
        self.nodes[node].held.insert(lease);
        self.nodes[node].counts.add(lease.app_id);
        let at = self.after_latency(node, Trouble::SlowReads);
        self.send(node, at, Input::Acquired(session, lease, state));
        self.carry_out(node);
        Ok(())
    }

    /// A node that finds its session expired drops its lanes before it is renewed under another.
    fn renew(&mut self, node: usize) -> usize {
        let live = self.nodes[node].session.filter(|&session| self.sessions[session].is_some());
        let session = live.unwrap_or_else(|| self.open_session());
        self.sessions[session] = Some(self.now + LEASE);
        let Node { scheduler, leases, held, counts, .. } = &mut self.nodes[node];
        if live.is_none() {
            (*held, *counts) = Default::default();
            std::mem::take(leases).into_values().for_each(|lease| scheduler.on_lost(lease));
        }
        scheduler.on_lease_renewed(self.now + CERTAIN, self.now);
        self.nodes[node].session = Some(session);
        session
    }

    pub(super) fn deliver(&mut self, node: usize, run: usize, input: Input) {
        if run != self.nodes[node].run {
            return;
        }
        if self.suffers(node, Trouble::Frozen) {
            return self.send(node, self.nodes[node].troubles[&Trouble::Frozen], input);
        }
        if let Input::Answered(_, flight, _) = &input {
            self.nodes[node].drop_payload(flight);
        }
        let (now, cut_off) = (self.now, self.suffers(node, Trouble::CutOff));
        let Node { scheduler, session, leases, tick_at, renewing, .. } = &mut self.nodes[node];
        match input {
            Input::Tick => {
                tick_at.take_if(|at| *at <= now);
                scheduler.tick(now);
            }
            Input::Renew => {
                *renewing = false;
                if !cut_off {
                    self.renew(node);
                    if std::mem::take(&mut self.nodes[node].lanes_wait) {
                        self.nodes[node].scheduler.shed(TURNOVER, now);
                    }
                }
            }
            Input::Acquired(by, lease, state) => {
                if *session == Some(by) {
                    leases.insert(lease.endpoint_id, lease);
                    scheduler.on_acquired(lease, state, now);
                }
            }
            Input::Fresh(lease, version, delivery) => {
                scheduler.on_accepted(lease, version, delivery, now)
            }
            Input::Grew(id) => scheduler.on_backlog_grew(id, now),
            Input::Changed(id) => scheduler.on_changed(id, now),
            Input::Shed(count) => scheduler.shed(count, now),
            Input::Read(fetch) => self.read(node, &fetch),
            Input::Fetched(lease, batch) => scheduler.on_fetched(lease, batch, now),
            Input::Answered(request, flight, answer) => {
                let store = &mut self.lanes[index(flight.lease.endpoint_id)].store;
                store.log.push((now, Event::Answered { request, answer }));
                if let Some(record) = scheduler.on_answered(flight, answer, self.rng.f64(), now) {
                    self.write(node, Write::Record(record, Some(request)));
                }
            }
            Input::Abandoned(flight) => scheduler.on_abandoned(flight, None, now),
            Input::Commit if cut_off => self.send(node, now + RENEWAL / 4, Input::Commit),
            Input::Commit => self.commit(node),
            Input::Recorded(all) => all.iter().for_each(|one| scheduler.on_recorded(one, now)),
        }
        self.carry_out(node);
    }

    fn carry_out(&mut self, node: usize) {
        for command in self.nodes[node].scheduler.take_commands() {
            match command {
                Command::FetchDue(fetch) => {
                    let store = &mut self.lanes[index(fetch.lease.endpoint_id)].store;
                    store.log.push((self.now, Event::Fetched));
                    let at = self.after_latency(node, Trouble::SlowReads);
                    self.send(node, at, Input::Read(fetch));
                }
                Command::Send(flight) => self.request(node, flight),
                Command::Record(record) => self.write(node, Write::Record(record, None)),
                Command::Release(release) => self.write(node, Write::Release(release)),
            }
        }
        let Node { scheduler, tick_at, renewing, writes, .. } = &mut self.nodes[node];
        // An idle node's renewals change nothing, and days of them would take most of the run.
        let idle = scheduler.is_empty() && writes.is_empty();
        let renew = !idle && !std::mem::replace(renewing, true);
        if let Some(at) = scheduler.next_tick_at().filter(|&at| tick_at.is_none_or(|set| at < set))
        {
            *tick_at = Some(at);
            let lateness = Duration::from_micros(self.rng.u64(..1_500));
            self.send(node, at + lateness, Input::Tick);
        }
        if renew {
            self.send(node, self.now + RENEWAL, Input::Renew);
        }
    }

    fn read_fails(&mut self, node: usize) -> bool {
        self.suffers(node, Trouble::FailingReads) && self.rng.bool()
    }

    fn read(&mut self, node: usize, fetch: &FetchDue) {
        let fails = self.suffers(node, Trouble::CutOff) || self.read_fails(node);
        let batch =
            (!fails).then(|| self.lanes[index(fetch.lease.endpoint_id)].store.fetch_due(fetch));
        let at = self.after_latency(node, Trouble::SlowReads);
        self.send(node, at, Input::Fetched(fetch.lease, batch));
    }

    fn request(&mut self, node: usize, flight: AttemptRequest) {
        // The payload is read first.
        if self.read_fails(node) {
            let at = self.after_latency(node, Trouble::SlowReads);
            return self.send(node, at, Input::Abandoned(flight));
        }
        self.nodes[node].hold_payload(&flight);
        self.peak_payload_bytes = self.peak_payload_bytes.max(self.nodes[node].payload_bytes);
        let lane = &mut self.lanes[index(flight.lease.endpoint_id)];
        let message = number(flight.delivery.message_id);
        let timeout = flight.endpoint.settings.timeout_seconds.duration();
        let reply = lane.mood.reply(lane.poison[message], timeout, &mut self.rng);
        let request = Request {
            number: lane.requests,
            message,
            epoch: flight.lease.epoch,
            version: flight.endpoint.version,
            probe: flight.probe,
            taken: reply.taken,
        };
        lane.requests += 1;
        lane.store.log.push((self.now, Event::Requested(request)));
        let answered = Input::Answered(request.number, flight, reply.answer);
        self.send(node, self.now + reply.after, answered);
    }

    fn write(&mut self, node: usize, write: Write) {
        if self.nodes[node].writes.is_empty() {
            let at = self.after_latency(node, Trouble::SlowWrites);
            self.send(node, at, Input::Commit);
        }
        self.nodes[node].writes.push(write);
    }

    fn commit(&mut self, node: usize) {
        let mut results = Vec::new();
        for write in std::mem::take(&mut self.nodes[node].writes) {
            match write {
                Write::Record(record, request) => {
                    let store = &mut self.lanes[index(record.lease.endpoint_id)].store;
                    results.push(store.record(&record, request, self.now));
                }
                Write::Release(release) => {
                    let lane = index(release.lease.endpoint_id);
                    self.lanes[lane].store.release(&release, self.now);
                    if self.nodes[node].held.remove(&release.lease) {
                        self.nodes[node].counts.remove(release.lease.app_id);
                    }
                    self.wake(lane, None);
                }
            }
        }
        let at = self.after_latency(node, Trouble::SlowWrites);
        self.send(node, at, Input::Recorded(results));
    }
}
