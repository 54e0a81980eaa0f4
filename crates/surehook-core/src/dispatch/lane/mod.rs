//! A lane: everything that one node decides for one endpoint while it holds the endpoint's lease.
//!
//! A lane does no I/O. Its [scheduler](super::scheduler) tells it what has happened, and then gives
//! it a turn, in which it issues [`Command`]s.
//!
//! # States
//!
//! A lane lives from the moment its lease is acquired until that is released or lost:
//!
//! ```text
//!   acquired ──> stale ── a fetch returns ──> current ── idle for a while ──> released
//!                  ^                           │   │                             ^
//!                  └── the endpoint changed ───┘   └── shed ──> leaving ─────────┘
//! ```
//!
//! A stale lane sends nothing until it has read its endpoint again. A leaving lane starts nothing
//! new, and is released once its last attempt is recorded. A lane also leaves if a fetch is
//! [declined](DueBatch::declined). In any state the lease may be lost, and the scheduler then drops
//! the lane.
//!
//! What a current lane may send is decided by its gate, which follows from its [`LaneState`]:
//!
//! | gate | when | it fetches | it sends |
//! |---|---|---|---|
//! | free | normally | [`Wanted::Due`] | up to the endpoint's concurrency and rate |
//! | probe | the breaker is open, and its pause is over | [`Wanted::LeastTried`] | one request |
//! | held | the endpoint is paused or disabled, the receiver asked for a wait, the breaker is in its pause, a probe is in flight, or the egress proxy was just found down | [`Wanted::Overdue`], to end them | nothing |
//!
//! # Inputs
//!
//! | method | says that |
//! |---|---|
//! | `on_accepted` | this node has just committed a delivery, which is handed over in memory |
//! | `on_backlog_grew` | the store has new deliveries |
//! | `on_changed` | someone else changed the endpoint, or its pending deliveries |
//! | `on_fetched` | a [`Command::FetchDue`] is done |
//! | `on_answered`, `on_abandoned` | a [`Command::Send`] is done, or was never started |
//! | `on_proxy_down` | a [`Command::Send`] did not get past the egress proxy |
//! | `on_recorded` | a [`Record`] is saved |
//!
//! The first three are only wake-ups. They may be late, repeated or lost, because a lane also
//! fetches unasked, once every [`SWEEP`].
//!
//! # Outputs
//!
//! `take_turn` issues commands, and says when the lane needs its next turn. `on_fetched`,
//! `on_answered`, `on_abandoned` and `on_proxy_down` may also produce records.
//!
//! # Order of calls
//!
//! 1. `take_turn` follows `new` and every input, and is called again by the time that it asked for.
//! 2. Each fetch, request and record is answered exactly once, unless the lane is gone by then.
//! 3. Records are saved in the order in which they were produced.
//! 4. Nothing is called after the turn that released the lane.
//!
//! # Invariants
//!
//! Debug builds assert these at every turn, so the simulation checks them.
//!
//! 1. A delivery is busy in the window from when it is sent until its result is saved, so it cannot
//!    be sent twice at once.
//! 2. No delivery is ready while the lane is stale or held, and at most one while it may probe.
//! 3. Nothing is in flight before the endpoint has been read.
//! 4. A request is a probe exactly if the breaker is open.
//! 5. After a 410, the lane stops only until its records are saved, and then reads the endpoint again.
//! 6. A lane is released only with nothing in flight and nothing unsaved.

mod breaker;
mod command;
mod episode;
mod fetch;
mod health;
mod holds;
mod pacer;
mod proxy;
mod request;
mod send;
mod state;
mod turn;
mod window;

use std::sync::Arc;
use std::time::Duration;

pub use command::{
    Command, DueBatch, FetchDue, Fetched, Idle, Record, Recorded, Release, Step, Wanted,
};
pub use episode::{Alert, AlertKind};
pub use health::{Backlog, Health, HealthState};
pub use request::{AttemptRequest, Lease};
pub(crate) use request::{Demand, Responsiveness};
pub use state::LaneState;
use state::{Gate, PROMPT, Speed};
use surehook_types::time::Timestamp;
pub(crate) use turn::{Allowance, NextTurn, Turn};
use window::Window;

use crate::model::delivery::{Ending, Next, Pending};
use crate::model::endpoint::{Endpoint, Ordering};
use crate::model::retry::WhileHeld;

/// The deliveries that a lane keeps ready, if its endpoint answers promptly.
const PROMPT_WINDOW: usize = 256;

/// The same for any other lane. It needs few, and a node may hold thousands of such lanes.
const SLOW_WINDOW: usize = 32;

/// With this many records unsaved, a lane stops sending. That bounds what a crash would repeat.
const MAX_UNRECORDED: usize = 512;

/// How often a lane fetches unasked, in case a wake-up was lost.
pub const SWEEP: Duration = Duration::from_secs(5);

/// The first sweep comes sooner, to find messages that were being committed as the lease was taken.
const FIRST_SWEEP: Duration = Duration::from_millis(250);

/// The wait before the store is asked again after it failed.
const STORE_BACKOFF: Duration = Duration::from_millis(250);

#[derive(Debug)]
pub(crate) struct Lane {
    pub lease: Lease,
    /// Absent until the first fetch returns.
    endpoint: Option<Arc<Endpoint>>,
    state: LaneState,
    window: Window,
    /// Which deliveries the window is for. It follows the gate.
    wanted: Wanted,
    pub in_flight: usize,
    /// Records that have been produced and are not yet saved.
    unrecorded: usize,
    /// The endpoint may have changed, so nothing is sent until it has been read again.
    stale: bool,
    /// The receiver answered 410, and the record that disables the endpoint is not yet saved.
    gone: bool,
    /// As in [`DueBatch::is_queueing`].
    expects_backlog: bool,
    /// The lane finishes what is in flight, and then gives up its lease.
    pub leaving: bool,
    pub allowance: Allowance,
    sweep_at: Timestamp,
    /// A paced lane saves its state with its first success after this time.
    save_pace_at: Timestamp,
    /// The store failed, so the lane does nothing until then.
    backoff_until: Timestamp,
    /// When it last had new work or an answer.
    active_at: Timestamp,
    /// Since when its requests have gone unanswered.
    silent_since: Timestamp,
}

impl Lane {
    pub fn new(lease: Lease, mut state: LaneState, now: Timestamp) -> Self {
        // The answer to an earlier holder's probe will never reach this lane.
        state.set_probing(false);
        let mut window = Window::default();
        window.store_has_more = true;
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
            expects_backlog: false,
            leaving: false,
            allowance: Allowance::UNLIMITED,
            sweep_at: now + FIRST_SWEEP,
            save_pace_at: Timestamp::MIN,
            backoff_until: Timestamp::MIN,
            active_at: now,
            silent_since: now,
        }
    }

    pub fn on_recorded(&mut self, recorded: &Recorded) {
        self.unrecorded -= 1;
        if let Some(id) = recorded.message_id {
            self.window.clear_busy(id);
            // The next delivery of its key may be free now.
            self.window.store_has_more |= self.is_ordered();
        }
        self.window.expect_more_at(recorded.due_at);
        if self.gone && self.unrecorded == 0 {
            self.gone = false;
            self.on_changed();
        }
    }

    /// Issues every command that is possible now, and says when the lane needs its next turn.
    pub fn take_turn(&mut self, turn: &mut Turn<'_>) -> NextTurn {
        self.assert_invariants();
        let next_turn = self.advance(turn);
        self.assert_invariants();
        debug_assert!(
            !matches!(next_turn, NextTurn::By(at) if at <= turn.now),
            "a lane that asks for a turn in the past would spin"
        );
        next_turn
    }

    fn advance(&mut self, turn: &mut Turn<'_>) -> NextTurn {
        let now = turn.now;
        if self.leaving {
            if self.is_drained() {
                return self.release(None, turn);
            }
            return NextTurn::By(Timestamp::MAX);
        }
        if now < self.backoff_until {
            return NextTurn::By(self.backoff_until);
        }
        self.follow_gate(now);
        if self.window.more_at.take_if(|at| *at <= now).is_some() {
            self.window.store_has_more = true;
        }
        let next_send = self.send_ready(turn);
        // Sending a probe closes the gate.
        self.follow_gate(now);
        self.fetch_if_needed(turn);

        let held_until = match self.state.gate(now) {
            Gate::Held(until) => Some(until),
            Gate::Free | Gate::Probe => None,
        };
        let nothing_waits =
            self.window.ready() == 0 && !self.window.store_has_more && !self.window.is_fetching();
        if nothing_waits && held_until.is_none() {
            self.return_to_full_speed(turn);
        }
        let release_at =
            (nothing_waits && self.is_drained()).then_some(self.active_at + self.allowance.linger);
        if release_at.is_some_and(|at| at <= now) {
            let held_until = held_until.unwrap_or(Timestamp::MIN);
            let idle = Idle { version: self.version(), held_until, deadline: self.deadline() };
            return self.release(Some(idle), turn);
        }
        let NextTurn::By(send_at) = next_send else { return next_send };
        let times =
            [Some(send_at), Some(self.sweep_at), self.window.more_at, held_until, release_at];
        let future = times.into_iter().flatten().filter(|&at| at > now);
        NextTurn::By(future.min().unwrap_or(Timestamp::MAX))
    }

    /// Lifts a lowered rate if its backlog is gone. The state is saved, so that the endpoint's health
    /// shows that.
    fn return_to_full_speed(&mut self, turn: &mut Turn<'_>) {
        let is_over =
            self.state.pacer.slowed.as_ref().is_some_and(|slowed| slowed.is_over(turn.now));
        // While a key is busy, a backlog may wait behind it that the window does not show.
        if is_over && !self.expects_backlog && !self.window.holds_a_key() {
            self.state.pacer.slowed = None;
            turn.commands.push(Command::Record(self.record(None, true)));
        }
    }

    fn assert_invariants(&self) {
        debug_assert!(
            (self.in_flight..=self.in_flight + self.unrecorded).contains(&self.window.busy()),
            "a delivery is busy exactly while it is in flight or unsaved: {self:?}"
        );
        let most_ready = match self.wanted {
            _ if self.stale => 0,
            Wanted::Overdue { .. } => 0,
            Wanted::LeastTried => 1,
            Wanted::Due => usize::MAX,
        };
        debug_assert!(self.window.ready() <= most_ready, "more is ready than may go: {self:?}");
        debug_assert!(self.endpoint.is_some() || self.in_flight == 0, "sent to an unread endpoint");
        debug_assert!(!self.gone || self.unrecorded > 0, "nothing would end the stop after a 410");
    }

    /// Makes the window hold what the gate lets through. Returns true if it already did.
    fn follow_gate(&mut self, now: Timestamp) -> bool {
        let wanted = match self.state.gate(now) {
            Gate::Free => Wanted::Due,
            Gate::Probe => Wanted::LeastTried,
            Gate::Held(_) => Wanted::Overdue { deadline: self.deadline() },
        };
        if wanted == self.wanted {
            return true;
        }
        self.wanted = wanted;
        self.window.invalidate();
        false
    }

    /// Ends a delivery, or makes it wait for its key, without sending it.
    fn record_without_attempt(&mut self, delivery: Pending, next: Next) -> Record {
        self.window.mark_busy(&delivery, false);
        self.record(Some(Step { delivery, next, ordering: self.ordering() }), false)
    }

    fn record(&mut self, step: Option<Step>, with_state: bool) -> Record {
        self.unrecorded += 1;
        let state = with_state.then(|| Box::new(self.state.clone()));
        Record { lease: self.lease, step, state, alerts: Vec::new() }
    }

    fn release(&mut self, idle: Option<Idle>, turn: &mut Turn<'_>) -> NextTurn {
        debug_assert!(self.is_drained(), "the next holder would repeat what is unsaved");
        let state = Box::new(std::mem::take(&mut self.state));
        turn.commands.push(Command::Release(Release { lease: self.lease, state, idle }));
        NextTurn::Released
    }

    fn is_drained(&self) -> bool {
        self.in_flight == 0 && self.unrecorded == 0
    }

    /// How a delivery ends, if it is too late to attempt it at this time.
    fn too_late(&self, delivery: &Pending, at: Timestamp) -> Option<Ending> {
        self.state.too_late(self.endpoint.as_ref()?, delivery, at)
    }

    /// The retry deadline, if it keeps running while the lane is held.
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

    fn is_ordered(&self) -> bool {
        self.ordering() != Ordering::None
    }

    fn responsiveness(&self, now: Timestamp) -> Responsiveness {
        let is_silent = self.in_flight > 0 && now - self.silent_since > PROMPT;
        match self.state.speed {
            Speed::Slow if !self.state.is_failing() => Responsiveness::Slow,
            Speed::Slow => Responsiveness::Hanging,
            _ if is_silent => Responsiveness::Hanging,
            Speed::Prompt => Responsiveness::Prompt,
            Speed::Unknown => Responsiveness::Unknown,
        }
    }

    /// How many deliveries the window should keep ready.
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
