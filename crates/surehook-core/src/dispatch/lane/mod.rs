//! A lane: everything that one node decides for one endpoint while it holds the lease.

mod breaker;
mod command;
mod episode;
mod health;
mod holds;
mod pacer;
mod state;
mod turn;
mod window;

use std::sync::Arc;
use std::time::Duration;

pub use command::{
    AttemptRequest, Command, DueBatch, FetchDue, Fetched, Idle, Lease, Record, Recorded, Release,
    Step, Wanted,
};
pub use episode::{Alert, AlertKind};
pub use health::{Backlog, Health, HealthState};
use pacer::Slowed;
pub use state::LaneState;
use state::{Gate, PROMPT, Speed};
use surehook_types::answer::{Answer, Outcome};
use surehook_types::time::Timestamp;
pub(crate) use turn::{Allowance, Demand, Responsiveness, Turn, Wait};
use window::{Fetch, Window};

use crate::model::delivery::{Ending, Next, Pending};
use crate::model::endpoint::{Endpoint, Ordering};
use crate::model::retry::WhileHeld;

/// Deliveries kept ready. A lane that answers slowly needs few, and there may be thousands of them.
const PROMPT_WINDOW: usize = 256;
const SLOW_WINDOW: usize = 32;

/// Each unrecorded attempt is repeated after a crash, so sending waits for the store beyond this.
const MAX_UNRECORDED: usize = 512;

/// Hints can be lost, so a lane also reads the store unasked. The first time comes soon, for
/// messages that were being committed while the lease was taken.
const FIRST_SWEEP: Duration = Duration::from_millis(250);
pub const SWEEP: Duration = Duration::from_secs(5);

/// The wait before the store is asked again after it failed.
const STORE_PAUSE: Duration = Duration::from_millis(250);

#[derive(Debug)]
pub(crate) struct Lane {
    pub lease: Lease,
    /// Absent until the first read.
    endpoint: Option<Arc<Endpoint>>,
    state: LaneState,
    window: Window,
    wanted: Wanted,
    pub in_flight: usize,
    unrecorded: usize,
    /// The endpoint may have changed, so nothing goes until it is read again.
    stale: bool,
    /// A 410 is on its way to the store.
    gone: bool,
    /// The lane finishes what is in flight, and then gives up its lease.
    pub leaving: bool,
    pub allowance: Allowance,
    sweep_at: Timestamp,
    paused_until: Timestamp,
    /// When it last had new work or an answer.
    active_at: Timestamp,
    /// Since when its requests have gone unanswered.
    silent_since: Timestamp,
}

impl Lane {
    pub fn new(lease: Lease, mut state: LaneState, now: Timestamp) -> Self {
        state.set_probing(false);
        let mut window = Window::default();
        window.more = true;
        Self {
            lease,
            endpoint: None,
            state,
            window,
            wanted: Wanted::Due,
            in_flight: 0,
            unrecorded: 0,
            stale: true,
            gone: false,
            leaving: false,
            allowance: Allowance::UNLIMITED,
            sweep_at: now + FIRST_SWEEP,
            paused_until: Timestamp::MIN,
            active_at: now,
            silent_since: now,
        }
    }

    /// The endpoint or its pending deliveries were changed by someone else.
    pub fn on_changed(&mut self) {
        self.stale = true;
        self.window.void();
    }

    /// The store has new deliveries.
    pub fn on_backlog_grew(&mut self, now: Timestamp) {
        self.active_at = now;
        match self.wanted {
            Wanted::Overdue { .. } => {}
            // A new number may displace one that is ready.
            _ if self.ordering() != Ordering::None => self.window.clear(),
            _ => self.window.more = true,
        }
    }

    /// A delivery was just committed, by a transaction that on_fetched this version of the endpoint.
    pub fn on_accepted(&mut self, delivery: Pending, version: i64, now: Timestamp) {
        self.active_at = now;
        if self.endpoint.as_ref().is_some_and(|endpoint| endpoint.version < version) {
            self.on_changed();
        } else if let Wanted::Overdue { deadline } = self.wanted {
            let deadline = deadline.map(|deadline| delivery.started_at + deadline);
            self.window.expect_more_at(Timestamp::earliest(deadline, delivery.expires_at));
        } else if self.stale || self.wanted != Wanted::Due || self.ordering() != Ordering::None {
            self.on_backlog_grew(now);
        } else if delivery.started_at > now {
            self.window.expect_more_at(Some(delivery.started_at));
        } else {
            self.window.push_fresh(delivery, self.capacity(now));
        }
    }

    /// Takes the result of a [`FetchDue`], which is absent if the store failed.
    pub fn on_fetched(
        &mut self,
        batch: Option<DueBatch>,
        now: Timestamp,
        commands: &mut Vec<Command>,
    ) {
        let Some(reading) = self.window.end_reading() else { return };
        let Some(batch) = batch else {
            self.paused_until = now + STORE_PAUSE;
            self.window.more = true;
            return;
        };
        if reading.void {
            return;
        }
        self.stale = false;
        if let Some(endpoint) = batch.endpoint {
            if self.state.observe(&endpoint, now) {
                commands.push(Command::Record(self.record(None, true)));
            }
            // The read followed the settings that the lane had, and at first it has no ordering.
            let ordered = endpoint.settings.ordering != Ordering::None;
            if self.endpoint.replace(endpoint).is_some() || ordered {
                return self.window.clear();
            }
        }
        if self.endpoint.is_none() {
            // It was deleted before it was ever read.
            self.leaving = true;
        } else if self.follow_gate(now) && reading.limit > 0 {
            self.window.expect_more_at(batch.next_at);
            self.take_in(batch.deliveries, &reading, now, commands);
        }
    }

    fn take_in(
        &mut self,
        deliveries: Vec<Fetched>,
        reading: &Fetch,
        now: Timestamp,
        commands: &mut Vec<Command>,
    ) {
        let ordering = self.ordering();
        let mut more = self.window.more || deliveries.len() >= reading.limit;
        if ordering != Ordering::None {
            self.window.clear();
        }
        let busy_keys = self.window.busy_keys(reading);
        for Fetched { delivery, behind } in deliveries {
            if !self.window.is_news(delivery.message_id, reading) {
                continue;
            }
            self.active_at = now;
            let next = match (behind, ordering) {
                (true, Ordering::Fifo) => Some(Next::WaitForKey),
                (true, Ordering::Latest) => Some(Next::End(Ending::Superseded)),
                _ => self.too_late(&delivery, now).map(Next::End),
            };
            let key_is_busy = delivery.key().is_some_and(|key| busy_keys.contains(key));
            match (next, self.wanted) {
                (Some(next), _) => commands.push(Command::Record(self.settle(delivery, next))),
                (None, Wanted::Overdue { .. }) => {}
                // Recording the busy one makes the lane read again.
                (None, _) if key_is_busy => {}
                (None, Wanted::LeastTried) if self.window.ready() > 0 => more = true,
                (None, _) => self.window.push(delivery),
            }
        }
        self.window.more = more;
    }

    /// Takes an answer, and gives what is to be saved with its attempt.
    pub fn on_answered(
        &mut self,
        flight: AttemptRequest,
        answer: Answer,
        jitter: f64,
        now: Timestamp,
    ) -> Record {
        self.in_flight -= 1;
        (self.active_at, self.silent_since) = (now, now);
        let endpoint = self.endpoint.clone().unwrap_or_else(|| flight.endpoint.clone());

        let (speed, was_failing) = (self.state.speed, self.state.episode.failing_since.is_some());
        let alerts = self.state.learn(&endpoint, &flight, answer, now);
        let routine = answer.outcome() == Outcome::Delivered
            && !(was_failing
                || flight.probe
                || self.state.pacer.is_pacing(endpoint.throttle_rate()))
            && alerts.is_empty()
            && speed == self.state.speed;
        self.gone |= answer.outcome() == Outcome::Gone;

        let mut delivery = flight.delivery;
        delivery.first_attempt_at.get_or_insert(now);
        let next = match endpoint.settings.retry.after(&mut delivery, answer, now, jitter) {
            Next::Retry(at) if !self.gone => {
                self.too_late(&delivery, at).map_or(Next::Retry(at), Next::End)
            }
            next => next,
        };
        let step = Step { delivery, next, ordering: self.ordering() };
        Record { alerts, ..self.record(Some(step), !routine) }
    }

    /// A request was never made. Without an ending, the delivery is simply read again.
    pub fn on_abandoned(
        &mut self,
        flight: AttemptRequest,
        ending: Option<Ending>,
        now: Timestamp,
    ) -> Option<Record> {
        self.in_flight -= 1;
        if flight.probe {
            self.state.set_probing(false);
        }
        if let Some(ending) = ending {
            return Some(self.settle(flight.delivery, Next::End(ending)));
        }
        self.window.vacate(flight.delivery.message_id);
        self.window.more = true;
        self.paused_until = now + STORE_PAUSE;
        None
    }

    pub fn on_recorded(&mut self, recorded: &Recorded) {
        self.unrecorded -= 1;
        if let Some(id) = recorded.message_id {
            self.window.vacate(id);
            self.window.more |= self.ordering() != Ordering::None;
        }
        self.window.expect_more_at(recorded.due_at);
        if self.gone && self.unrecorded == 0 {
            self.gone = false;
            self.on_changed();
        }
    }

    /// Does whatever can be done now.
    pub fn take_turn(&mut self, turn: &mut Turn<'_>) -> Wait {
        let now = turn.now;
        if self.leaving {
            let drained = self.in_flight + self.unrecorded == 0;
            return if drained { self.release(None, turn) } else { Wait::Until(Timestamp::MAX) };
        }
        if now < self.paused_until {
            return Wait::Until(self.paused_until);
        }
        self.follow_gate(now);
        if self.window.more_at.take_if(|at| *at <= now).is_some() {
            self.window.more = true;
        }
        let wait = self.send(turn);
        self.follow_gate(now);
        self.look(turn);

        let held_until = match self.state.gate(now) {
            Gate::Held(until) => Some(until),
            Gate::Free | Gate::Probe => None,
        };
        let nothing_waits =
            self.window.ready() == 0 && !self.window.more && !self.window.is_reading();
        if nothing_waits && held_until.is_none() {
            // A backlog may wait, parked, behind a key that is busy.
            let is_over = |slowed: &mut Slowed| slowed.is_over(now) && !self.window.holds_a_key();
            self.state.pacer.slowed.take_if(is_over);
        }
        let idle_at = (nothing_waits && self.in_flight + self.unrecorded == 0)
            .then_some(self.active_at + self.allowance.linger);
        if idle_at.is_some_and(|at| at <= now) {
            let held_until = held_until.unwrap_or(Timestamp::MIN);
            let idle = Idle { version: self.version(), held_until, deadline: self.deadline() };
            return self.release(Some(idle), turn);
        }
        let Wait::Until(send_at) = wait else { return wait };
        let times = [Some(send_at), Some(self.sweep_at), self.window.more_at, held_until, idle_at];
        let future = times.into_iter().flatten().filter(|&at| at > now);
        Wait::Until(future.min().unwrap_or(Timestamp::MAX))
    }

    fn send(&mut self, turn: &mut Turn<'_>) -> Wait {
        let now = turn.now;
        while let (Some(endpoint), Some(first)) = (&self.endpoint, self.window.first())
            && !(self.stale || self.gone || matches!(self.state.gate(now), Gate::Held(_)))
            && now < turn.leased_until
            && self.may_record_more()
            && self.in_flight < endpoint.settings.max_concurrency as usize
        {
            let (endpoint, ending) = (endpoint.clone(), self.too_late(first, now));
            if ending.is_none() && now < self.state.pacer.next_at {
                return Wait::Until(self.state.pacer.next_at);
            }
            let (responsiveness, in_flight) = (self.responsiveness(now), self.in_flight);
            let demand = Demand { endpoint: &endpoint, delivery: first, responsiveness, in_flight };
            if ending.is_none() && !(turn.take_slot)(&demand) {
                return Wait::Slot;
            }
            let Some(delivery) = self.window.pop() else { break };
            if let Some(ending) = ending {
                turn.commands.push(Command::Record(self.settle(delivery, Next::End(ending))));
                continue;
            }
            self.window.occupy(&delivery, self.ordering() != Ordering::None);
            self.state.pacer.sent(endpoint.throttle_rate(), now);
            if self.in_flight == 0 {
                self.silent_since = now;
            }
            self.in_flight += 1;
            let probe = self.wanted == Wanted::LeastTried;
            if probe {
                self.state.set_probing(true);
                turn.commands.push(Command::Record(self.record(None, true)));
            }
            let (lease, not_after) = (self.lease, turn.leased_until);
            let flight = AttemptRequest {
                lease,
                endpoint,
                delivery,
                probe,
                sent_at: now,
                not_after,
                responsiveness,
            };
            turn.commands.push(Command::Send(flight));
        }
        Wait::Until(Timestamp::MAX)
    }

    fn look(&mut self, turn: &mut Turn<'_>) {
        let (now, capacity) = (turn.now, self.capacity(turn.now));
        let full = if self.wanted == Wanted::LeastTried { 1 } else { capacity / 4 };
        let has_room = self.window.ready() < full && self.may_record_more();
        let sweeping = now >= self.sweep_at;
        if self.window.is_reading() || !(self.stale || sweeping || self.window.more && has_room) {
            return;
        }
        if sweeping {
            self.sweep_at = now + SWEEP;
        }
        turn.commands.push(Command::FetchDue(FetchDue {
            lease: self.lease,
            version: self.version(),
            ordering: self.ordering(),
            wanted: self.wanted,
            limit: self.window.begin_reading(if has_room { capacity } else { 0 }),
            now,
        }));
    }

    /// Makes the window hold what the gate lets through, and says whether it already did.
    fn follow_gate(&mut self, now: Timestamp) -> bool {
        let wanted = match self.state.gate(now) {
            Gate::Free => Wanted::Due,
            Gate::Probe => Wanted::LeastTried,
            Gate::Held(_) => Wanted::Overdue { deadline: self.deadline() },
        };
        let unchanged = wanted == std::mem::replace(&mut self.wanted, wanted);
        if !unchanged {
            self.window.void();
        }
        unchanged
    }

    /// Moves a delivery on without an attempt.
    fn settle(&mut self, delivery: Pending, next: Next) -> Record {
        self.window.occupy(&delivery, false);
        self.record(Some(Step { delivery, next, ordering: self.ordering() }), false)
    }

    fn record(&mut self, step: Option<Step>, with_state: bool) -> Record {
        self.unrecorded += 1;
        let state = with_state.then(|| Box::new(self.state.clone()));
        Record { lease: self.lease, step, state, alerts: Vec::new() }
    }

    fn release(&mut self, idle: Option<Idle>, turn: &mut Turn<'_>) -> Wait {
        let state = Box::new(std::mem::take(&mut self.state));
        turn.commands.push(Command::Release(Release { lease: self.lease, state, idle }));
        Wait::Released
    }

    fn too_late(&self, delivery: &Pending, at: Timestamp) -> Option<Ending> {
        self.state.too_late(self.endpoint.as_ref()?, delivery, at)
    }

    /// The deadline, if it runs while the lane is held.
    fn deadline(&self) -> Option<Duration> {
        let retry = &self.endpoint.as_ref()?.settings.retry;
        (retry.deadline_while_held == WhileHeld::Runs).then(|| retry.deadline_seconds.duration())
    }

    fn version(&self) -> i64 {
        self.endpoint.as_ref().map_or(0, |endpoint| endpoint.version)
    }

    fn ordering(&self) -> Ordering {
        self.endpoint.as_ref().map_or(Ordering::None, |endpoint| endpoint.settings.ordering)
    }

    fn responsiveness(&self, now: Timestamp) -> Responsiveness {
        let is_silent = self.in_flight > 0 && now - self.silent_since > PROMPT;
        match self.state.speed {
            Speed::Slow if self.state.episode.failing_since.is_none() => Responsiveness::Slow,
            Speed::Slow => Responsiveness::Hanging,
            _ if is_silent => Responsiveness::Hanging,
            Speed::Prompt => Responsiveness::Prompt,
            Speed::Unknown => Responsiveness::Unknown,
        }
    }

    fn capacity(&self, now: Timestamp) -> usize {
        match self.responsiveness(now) {
            Responsiveness::Prompt => self.allowance.window.clamp(SLOW_WINDOW, PROMPT_WINDOW),
            _ => SLOW_WINDOW,
        }
    }

    fn may_record_more(&self) -> bool {
        self.unrecorded < self.allowance.unrecorded.clamp(1, MAX_UNRECORDED)
    }
}
