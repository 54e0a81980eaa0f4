//! The dispatcher. One task owns the scheduler: it feeds it events and carries out its commands,
//! each on another task, so that it never waits itself.

mod launcher;
mod membership;
mod payloads;
mod queue;
mod reader;
mod recent;
mod recorder;
mod sender;
mod telemetry;

use std::sync::Arc;
use std::time::Duration;

use launcher::Launcher;
pub use membership::Membership;
use payloads::Payloads;
use queue::{FairReceiver, Queue};
use reader::Load;
use recent::Recent;
pub use sender::{Policies, Sender};
use surehook_core::dispatch::lane::{
    AttemptRequest, Command, DueBatch, FetchDue, LaneState, Lease, Recorded, Release,
};
use surehook_core::dispatch::scheduler::Scheduler;
use surehook_core::model::delivery::{Attempt, Ending};
use surehook_store::{Clock, Entry, Store, Wakeup};
use surehook_types::answer::Answer;
use surehook_types::id::MessageId;
use surehook_types::message::Message;
use surehook_types::time::Timestamp;
use tokio::sync::Notify;
use tokio::sync::mpsc::UnboundedReceiver;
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
    Saw(Lease, Option<DueBatch>),
    /// A message that requests wait for was read.
    Loaded(Arc<Message>),
    /// It could not be read. With an ending, it never can be.
    NotLoaded(MessageId, Option<Ending>),
    Answered(AttemptRequest, Answer, Attempt),
    /// A request was not made, since the node may have lost its lane by now.
    Expired(AttemptRequest),
    Recorded(Vec<Recorded>),
}

struct Dispatcher {
    scheduler: Scheduler,
    clock: Clock,
    launcher: Launcher,
    payloads: Payloads,
    recent: Recent,
    looks: Queue<FetchDue>,
    loads: Queue<Load>,
    entries: Queue<Entry>,
    releases: Queue<Release>,
    lane_unheld: Arc<Notify>,
    task_started: Arc<Notify>,
}

/// Starts the dispatcher's tasks. They have no lanes until the returned membership runs.
pub fn start(
    tasks: &mut JoinSet<()>,
    store: Store,
    hints: UnboundedReceiver<Wakeup>,
    sender: Sender,
    slots: usize,
    task_started: Arc<Notify>,
) -> Membership {
    let (events, inbox) = Queue::new();
    let (looks, asked_looks) = Queue::fair(reader::weigh_look);
    let (loads, asked_loads) = Queue::fair(Load::weigh);
    let (entries, unrecorded) = Queue::fair(recorder::weigh);
    let (releases, released) = Queue::fair(|release: &Release| (release.lease.app_id, 1));
    let lane_unheld = Arc::new(Notify::new());
    tasks.spawn(reader::look(store.clone(), asked_looks, events.clone()));
    tasks.spawn(reader::load(store.clone(), asked_loads, events.clone()));
    tasks.spawn(recorder::run(store.clone(), unrecorded, events.clone()));
    let dispatcher = Dispatcher {
        scheduler: Scheduler::new(slots),
        clock: store.clock().clone(),
        launcher: Launcher::start(tasks, sender, store.clock().clone(), events.clone()),
        payloads: Payloads::default(),
        recent: Recent::default(),
        looks,
        loads,
        entries,
        releases,
        lane_unheld: lane_unheld.clone(),
        task_started,
    };
    tasks.spawn(dispatcher.run(hints, inbox));
    Membership::new(store, events, released, lane_unheld)
}

impl Dispatcher {
    async fn run(
        mut self,
        mut hints: UnboundedReceiver<Wakeup>,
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

    fn take_hint(&mut self, hint: Wakeup) {
        let now = self.clock.now();
        match hint {
            Wakeup::Fresh { lease, version, message, delivery } => {
                self.scheduler.on_accepted(lease, version, delivery, now);
                if !self.carry_out(Some(&message)) {
                    self.recent.keep(message);
                }
            }
            Wakeup::Grew(id) => self.scheduler.on_backlog_grew(id, now),
            Wakeup::Changed(id) => self.scheduler.on_changed(id, now),
            Wakeup::Unheld => self.lane_unheld.notify_one(),
            Wakeup::Task => self.task_started.notify_one(),
        }
        self.carry_out(None);
    }

    fn take_event(&mut self, event: Event) {
        let (scheduler, now) = (&mut self.scheduler, self.clock.now());
        match event {
            Event::Renewed(until) => {
                scheduler.on_lease_renewed(until, now);
                self.recent.trim();
            }
            Event::Acquired(lease, state) => scheduler.on_acquired(lease, *state, now),
            Event::Lost(lease) => scheduler.on_lost(lease),
            Event::Shed(count) => scheduler.shed(count, now),
            Event::Saw(lease, sight) => scheduler.on_fetched(lease, sight, now),
            Event::Loaded(message) => {
                for request in self.payloads.take_waiting(message.id) {
                    self.send(request, Some(&message));
                }
            }
            Event::NotLoaded(id, ending) => {
                for request in self.payloads.take_waiting(id) {
                    scheduler.on_abandoned(request, ending, now);
                }
            }
            Event::Answered(request, answer, attempt) => {
                self.payloads.release(request.delivery.message_id);
                if let Some(record) = scheduler.on_answered(request, answer, rand::random(), now) {
                    self.entries.push(Entry { record, attempt: Some(attempt) });
                }
            }
            Event::Expired(request) => {
                self.payloads.release(request.delivery.message_id);
                scheduler.on_abandoned(request, None, now);
            }
            Event::Recorded(results) => {
                results.iter().for_each(|it| scheduler.on_recorded(it, now))
            }
        }
        self.carry_out(None);
    }

    /// Carries out the scheduler's commands, and says whether one of them sent the `fresh` message.
    fn carry_out(&mut self, fresh: Option<&Arc<Message>>) -> bool {
        let mut sent_fresh = false;
        for command in self.scheduler.take_commands() {
            match command {
                Command::FetchDue(look) => self.looks.push(look),
                Command::Record(record) => self.entries.push(Entry { record, attempt: None }),
                Command::Release(release) => self.releases.push(release),
                Command::Send(request) => {
                    let id = request.delivery.message_id;
                    let fresh = fresh.filter(|message| message.id == id);
                    sent_fresh |= fresh.is_some();
                    self.send(request, fresh);
                }
            }
        }
        sent_fresh
    }

    /// Starts a request, or has its message read if that is neither `at_hand` nor in memory.
    fn send(&mut self, request: AttemptRequest, at_hand: Option<&Arc<Message>>) {
        let id = request.delivery.message_id;
        if let Some(payload) = self.payloads.share(id, || at_hand.or(self.recent.get(id)).cloned())
        {
            return self.launcher.launch(request, payload);
        }
        let load = Load::of(&request);
        if self.payloads.wait(request) {
            self.loads.push(load);
        }
    }
}
