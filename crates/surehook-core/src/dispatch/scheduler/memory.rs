//! A node's memory for the payloads of requests in flight.
//!
//! A payload counts once, however many requests carry it, and so does its envelope. Large payloads
//! have a budget of their own, so that an ordinary one never waits for them.

use std::collections::BTreeMap;

use surehook_types::id::{AppId, EndpointId, MessageId};

use super::usage::Usage;
use crate::dispatch::lane::{Demand, Responsiveness};
use crate::model::endpoint::{Destination, Format};

const MIB: usize = 1 << 20;

/// A payload up to this size is not counted. It is smaller than its socket's buffers, and the number
/// of slots already limits the sum.
const UNCOUNTED_BYTES: usize = 8 << 10;
const LARGE_BYTES: usize = MIB;

/// A larger payload counts as this much, so that every request fits an empty budget.
const LARGEST_COUNTED_BYTES: usize = 25 * MIB;

const ORDINARY_BUDGET: usize = 48 * MIB;

/// Holds the largest payload with its envelope, and another application's beside them.
const LARGE_BUDGET: usize = 88 * MIB;

/// The most requests with a large payload that one application may have in flight. Each costs a
/// signature over the whole payload, and fills the kernel's buffer for its socket.
const LARGE_REQUESTS: usize = 64;

#[derive(Debug)]
pub(super) struct Memory {
    /// For ordinary payloads, and for large ones.
    budgets: [MemoryBudget; 2],
}

#[derive(Debug, Default)]
struct MemoryBudget {
    capacity: usize,
    max_requests: usize,
    bytes: Usage,
    requests: Usage,
    messages: BTreeMap<(AppId, MessageId), Resident>,
    /// In this round, an application that holds no memory was refused. Until the next round, those
    /// that hold some get no more.
    newcomer_waits: bool,
    /// In each application, the first idle lane to be refused. Smaller payloads may not overtake it.
    first_refused: BTreeMap<AppId, EndpointId>,
}

/// A message that requests in flight share.
#[derive(Clone, Copy, Debug, Default)]
struct Resident {
    requests: usize,
    payload_bytes: usize,
    envelope_bytes: usize,
}

impl Memory {
    pub fn new() -> Self {
        let budget = |capacity, max_requests| MemoryBudget {
            capacity,
            max_requests,
            ..MemoryBudget::default()
        };
        let ordinary = budget(ORDINARY_BUDGET, usize::MAX);
        Self { budgets: [ordinary, budget(LARGE_BUDGET, LARGE_REQUESTS)] }
    }

    /// Whether the payload fits. A refusal is remembered until the next round, so that memory which
    /// comes free is kept for the lane that was refused.
    pub fn allows(&mut self, demand: &Demand<'_>) -> bool {
        self.budget(demand).is_none_or(|budget| budget.allows(demand))
    }

    pub fn take(&mut self, demand: &Demand<'_>) {
        if let Some(budget) = self.budget(demand) {
            budget.take(demand);
        }
    }

    pub fn give_back(&mut self, demand: &Demand<'_>) {
        if let Some(budget) = self.budget(demand) {
            budget.give_back(demand);
        }
    }

    /// Forgets the refusals, since every lane that still waits is about to ask again.
    pub fn begin_round(&mut self) {
        for budget in &mut self.budgets {
            budget.newcomer_waits = false;
            budget.first_refused.clear();
        }
    }

    fn budget(&mut self, demand: &Demand<'_>) -> Option<&mut MemoryBudget> {
        let bytes = payload_bytes(demand);
        (bytes > UNCOUNTED_BYTES).then(|| &mut self.budgets[usize::from(bytes > LARGE_BYTES)])
    }
}

impl MemoryBudget {
    fn allows(&mut self, demand: &Demand<'_>) -> bool {
        let (app, lane) = (demand.endpoint.app_id, demand.endpoint.id);
        // An idle lane gets twice the allowance, so that its application's busy lanes cannot shut it out.
        let is_idle = demand.in_flight == 0 && demand.responsiveness != Responsiveness::Hanging;
        let allowance = if is_idle { 2 } else { 1 };
        if self.requests.of(app) / allowance >= self.max_requests {
            return false;
        }
        let (held, need) = (self.bytes.of(app), self.need(demand));
        let fits = match (self.capacity - self.bytes.total()).checked_sub(need) {
            _ if need == 0 => return true,
            None => false,
            Some(_) if held == 0 => true,
            // An application may hold as much as it leaves free, or twice that for an idle lane.
            Some(left) => !self.newcomer_waits && held + need <= allowance * left,
        };
        self.newcomer_waits |= !fits && held == 0;
        if !fits && is_idle {
            self.first_refused.entry(app).or_insert(lane);
        }
        fits && self.first_refused.get(&app).is_none_or(|&first| first == lane)
    }

    /// The bytes that a request adds to those in memory.
    fn need(&self, demand: &Demand<'_>) -> usize {
        let before = self.messages.get(&key(demand)).copied().unwrap_or_default();
        before.with(demand).bytes() - before.bytes() + own_bytes(demand)
    }

    fn take(&mut self, demand: &Demand<'_>) {
        let app = demand.endpoint.app_id;
        self.bytes.add(app, self.need(demand));
        debug_assert!(self.bytes.total() <= self.capacity, "the memory budget is exceeded");
        self.requests.add(app, 1);
        let resident = self.messages.entry(key(demand)).or_default();
        *resident = resident.with(demand);
    }

    fn give_back(&mut self, demand: &Demand<'_>) {
        let app = demand.endpoint.app_id;
        self.bytes.remove(app, own_bytes(demand));
        self.requests.remove(app, 1);
        let resident = self.messages.get_mut(&key(demand)).expect("it was taken");
        resident.requests -= 1;
        if resident.requests == 0 {
            self.bytes.remove(app, resident.bytes());
            self.messages.remove(&key(demand));
        }
    }
}

impl Resident {
    fn bytes(self) -> usize {
        self.payload_bytes + self.envelope_bytes
    }

    /// The same with one more request.
    fn with(self, demand: &Demand<'_>) -> Self {
        let (bytes, settings) = (payload_bytes(demand), &demand.endpoint.settings);
        let envelope_bytes = match (&settings.url, settings.format) {
            // At worst it holds the payload as base64.
            (Destination::Web(_), Format::CloudEvents) => bytes * 4 / 3,
            _ => 0,
        };
        Self {
            requests: self.requests + 1,
            payload_bytes: self.payload_bytes.max(bytes),
            envelope_bytes: self.envelope_bytes.max(envelope_bytes),
        }
    }
}

fn key(demand: &Demand<'_>) -> (AppId, MessageId) {
    (demand.endpoint.app_id, demand.delivery.message_id)
}

fn payload_bytes(demand: &Demand<'_>) -> usize {
    LARGEST_COUNTED_BYTES.min(demand.delivery.payload_bytes as usize)
}

/// The bytes that a request shares with no other. A mailbox's or a broker's client encodes the
/// payload, and then copies that into its own buffer.
fn own_bytes(demand: &Demand<'_>) -> usize {
    match demand.endpoint.settings.url {
        Destination::Web(_) => 0,
        Destination::Link(_) => 2 * payload_bytes(demand),
    }
}
