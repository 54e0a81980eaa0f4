//! Starts each attempt on a task of its own. A large payload is first wrapped and signed on another
//! thread, since that takes long enough to hold up the runtime's other tasks.

use std::sync::Arc;

use surehook_core::dispatch::lane::AttemptRequest;
use surehook_store::Clock;
use surehook_types::id::AppId;
use tokio::sync::Semaphore;
use tokio::task::{JoinSet, spawn_blocking};

use super::payloads::Payload;
use super::sender::Prepared;
use super::{Event, FairReceiver, Queue, Sender, telemetry};

/// Signing this much takes well under a millisecond.
const SIGNED_IN_PLACE_BYTES: u32 = 64 << 10;

pub(super) struct Launcher {
    shared: Arc<Shared>,
    unsigned: Queue<Job>,
}

struct Shared {
    sender: Sender,
    clock: Clock,
    events: Queue<Event>,
}

struct Job {
    request: AttemptRequest,
    payload: Arc<Payload>,
}

impl Job {
    fn weigh(&self) -> (AppId, usize) {
        (self.request.lease.app_id, self.request.delivery.payload_bytes as usize)
    }
}

impl Launcher {
    pub fn start(
        tasks: &mut JoinSet<()>,
        sender: Sender,
        clock: Clock,
        events: Queue<Event>,
    ) -> Self {
        let shared = Arc::new(Shared { sender, clock, events });
        let (unsigned, waiting) = Queue::fair(Job::weigh);
        tasks.spawn(shared.clone().sign_in_turn(waiting));
        Self { shared, unsigned }
    }

    /// Is followed by [`Event::Answered`] or [`Event::Expired`].
    pub fn launch(&self, request: AttemptRequest, payload: Arc<Payload>) {
        let job = Job { request, payload };
        if job.request.delivery.payload_bytes > SIGNED_IN_PLACE_BYTES {
            return self.unsigned.push(job);
        }
        let shared = self.shared.clone();
        tokio::spawn(async move {
            let prepared = shared.prepare(&job);
            shared.attempt(job, prepared).await;
        });
    }
}

impl Shared {
    /// Uses up to half of the cores, which applications share by the bytes that they sign.
    async fn sign_in_turn(self: Arc<Self>, mut waiting: FairReceiver<Job>) {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = Arc::new(Semaphore::new(cores.div_ceil(2)));
        while let Ok(thread) = threads.clone().acquire_owned().await
            && let Some(job) = waiting.next_batch(1).await.and_then(|mut batch| batch.pop())
        {
            let shared = self.clone();
            spawn_blocking(move || {
                let prepared = shared.prepare(&job);
                drop(thread);
                tokio::spawn(async move { shared.attempt(job, prepared).await });
            });
        }
    }

    /// Gives nothing if it is too late for the request.
    fn prepare(&self, Job { request, payload }: &Job) -> Option<Prepared> {
        let now = self.clock.now();
        (now < request.not_after).then(|| Prepared::new(&request.endpoint, payload, now))
    }

    async fn attempt(&self, Job { request, payload }: Job, prepared: Option<Prepared>) {
        let now = self.clock.now();
        let Some(prepared) = prepared.filter(|_| now < request.not_after) else {
            return self.events.push(Event::Expired(request));
        };
        let (answer, attempt) =
            self.sender.deliver(&request, &payload.message, prepared, now).await;
        telemetry::attempted(&request, answer, &attempt);
        self.events.push(Event::Answered(request, answer, attempt));
    }
}
