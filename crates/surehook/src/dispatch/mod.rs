//! The dispatcher. One task owns the scheduler: it feeds it events and carries out its commands,
//! each on another task, so that it never waits itself.

mod courier;
mod journal;
mod membership;
mod reader;
mod recent;
mod recorder;

use std::sync::Arc;
use std::time::Duration;

pub use courier::{Courier, Policies};
pub use membership::Membership;
use recent::Recent;
use surehook_core::answer::Answer;
use surehook_core::delivery::{Attempt, Ending};
use surehook_core::lane::{Command, Flight, LaneState, Lease, Look, Recorded, Release, Sight};
use surehook_core::message::Message;
use surehook_core::scheduler::Scheduler;
use surehook_core::time::Timestamp;
use surehook_store::{Clock, Entry, Hint, Store};
use tokio::sync::Notify;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::task::JoinSet;
use tokio::time::Instant;

/// Events taken from a queue at a time.
const BURST: usize = 256;

/// The longest sleep, in case the clock is corrected meanwhile.
const LONGEST_SLEEP: Duration = Duration::from_secs(1);

enum Event {
    Renewed(Timestamp),
    Acquired(Lease, Box<LaneState>),
    Lost(Lease),
    Shed(usize),
    Saw(Lease, Option<Sight>),
    /// A request's message was read.
    Loaded(Flight, Arc<Message>),
    Answered(Flight, Answer, Attempt),
    Abandoned(Flight, Option<Ending>),
    Recorded(Vec<Recorded>),
}

/// A queue to another task. The scheduler's own limits bound how long each can grow.
struct Queue<T>(UnboundedSender<T>);

impl<T> Queue<T> {
    fn new() -> (Self, UnboundedReceiver<T>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self(sender), receiver)
    }

    /// The other end is gone only when the process is ending.
    fn push(&self, item: T) {
        self.0.send(item).ok();
    }
}

impl<T> Clone for Queue<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

struct Dispatcher {
    scheduler: Scheduler,
    clock: Clock,
    courier: Arc<Courier>,
    recent: Recent,
    events: Queue<Event>,
    looks: Queue<Look>,
    loads: Queue<Flight>,
    entries: Queue<Entry>,
    releases: Queue<Release>,
    lane_unheld: Arc<Notify>,
    task_started: Arc<Notify>,
}

/// Starts the dispatcher's tasks. They have no lanes until the returned membership runs.
pub fn start(
    duties: &mut JoinSet<()>,
    store: Store,
    hints: UnboundedReceiver<Hint>,
    courier: Courier,
    slots: usize,
    task_started: Arc<Notify>,
) -> Membership {
    let (events, inbox) = Queue::new();
    let (looks, asked_looks) = Queue::new();
    let (loads, asked_loads) = Queue::new();
    let (entries, unrecorded) = Queue::new();
    let (releases, released) = Queue::new();
    let lane_unheld = Arc::new(Notify::new());
    duties.spawn(reader::look(store.clone(), asked_looks, events.clone()));
    duties.spawn(reader::load(store.clone(), asked_loads, events.clone()));
    duties.spawn(recorder::run(store.clone(), unrecorded, events.clone()));
    let dispatcher = Dispatcher {
        scheduler: Scheduler::new(slots),
        clock: store.clock().clone(),
        courier: Arc::new(courier),
        recent: Recent::default(),
        events: events.clone(),
        looks,
        loads,
        entries,
        releases,
        lane_unheld: lane_unheld.clone(),
        task_started,
    };
    duties.spawn(dispatcher.run(hints, inbox));
    Membership::new(store, events, released, lane_unheld)
}

impl Dispatcher {
    async fn run(
        mut self,
        mut hints: UnboundedReceiver<Hint>,
        mut inbox: UnboundedReceiver<Event>,
    ) {
        let (mut new_hints, mut new_events) = (Vec::new(), Vec::new());
        let mut timer = std::pin::pin!(tokio::time::sleep(Duration::ZERO));
        let mut timer_at = None;
        loop {
            tokio::select! {
                _ = hints.recv_many(&mut new_hints, BURST) => {}
                _ = inbox.recv_many(&mut new_events, BURST) => {}
                () = &mut timer, if timer_at.is_some() => timer_at = None,
            }
            new_hints.drain(..).for_each(|hint| self.take_hint(hint));
            new_events.drain(..).for_each(|event| self.take_event(event));

            let now = self.clock.now();
            self.scheduler.tick(now);
            self.carry_out(None);
            let next = self.scheduler.next_tick_at();
            if let Some(at) = next.filter(|_| next != timer_at) {
                timer.as_mut().reset(Instant::now() + (at - now).min(LONGEST_SLEEP));
            }
            timer_at = next;
        }
    }

    fn take_hint(&mut self, hint: Hint) {
        let now = self.clock.now();
        match hint {
            Hint::Fresh { lease, version, message, delivery } => {
                self.scheduler.fresh(lease, version, delivery, now);
                if !self.carry_out(Some(&message)) {
                    self.recent.keep(message);
                }
            }
            Hint::Grew(id) => self.scheduler.grew(id, now),
            Hint::Changed(id) => self.scheduler.changed(id, now),
            Hint::Unheld => self.lane_unheld.notify_one(),
            Hint::Task => self.task_started.notify_one(),
        }
        self.carry_out(None);
    }

    fn take_event(&mut self, event: Event) {
        let (scheduler, now) = (&mut self.scheduler, self.clock.now());
        match event {
            Event::Renewed(until) => {
                scheduler.renewed(until, now);
                self.recent.trim();
            }
            Event::Acquired(lease, state) => scheduler.acquired(lease, *state, now),
            Event::Lost(lease) => scheduler.lost(lease),
            Event::Shed(count) => scheduler.shed(count, now),
            Event::Saw(lease, sight) => scheduler.saw(lease, sight, now),
            Event::Loaded(flight, message) => self.send(flight, message),
            Event::Answered(flight, answer, attempt) => {
                if let Some(record) = scheduler.answered(flight, answer, rand::random(), now) {
                    self.entries.push(Entry { record, attempt: Some(attempt) });
                }
            }
            Event::Abandoned(flight, ending) => scheduler.abandoned(flight, ending, now),
            Event::Recorded(results) => results.iter().for_each(|it| scheduler.recorded(it, now)),
        }
        self.carry_out(None);
    }

    /// Carries out the scheduler's commands, and says whether one of them sent the `fresh` message.
    fn carry_out(&mut self, fresh: Option<&Arc<Message>>) -> bool {
        let mut sent_fresh = false;
        for command in self.scheduler.take_commands() {
            match command {
                Command::Look(look) => self.looks.push(look),
                Command::Record(record) => self.entries.push(Entry { record, attempt: None }),
                Command::Release(release) => self.releases.push(release),
                Command::Send(flight) => {
                    let id = flight.delivery.message_id;
                    let fresh = fresh.filter(|message| message.id == id);
                    sent_fresh |= fresh.is_some();
                    match fresh.or_else(|| self.recent.get(id)) {
                        Some(message) => self.send(flight, message.clone()),
                        None => self.loads.push(flight),
                    }
                }
            }
        }
        sent_fresh
    }

    fn send(&self, flight: Flight, message: Arc<Message>) {
        let (courier, clock, events) =
            (self.courier.clone(), self.clock.clone(), self.events.clone());
        tokio::spawn(async move {
            let now = clock.now();
            if now >= flight.not_after {
                return events.push(Event::Abandoned(flight, None));
            }
            let (answer, attempt) = courier.deliver(&flight, &message, now).await;
            journal::attempted(&flight, answer, &attempt);
            events.push(Event::Answered(flight, answer, attempt));
        });
    }
}
