//! Starts each attempt on a task of its own. A large payload is first wrapped and signed on another
//! thread, since that takes long enough to hold up the runtime's other tasks.

use std::sync::Arc;

use surehook_core::id::AppId;
use surehook_core::lane::Flight;
use surehook_store::Clock;
use tokio::sync::Semaphore;
use tokio::task::{JoinSet, spawn_blocking};

use super::courier::Prepared;
use super::payloads::Payload;
use super::{Courier, Event, FairReceiver, Queue, journal};

/// Signing this much takes well under a millisecond.
const SIGNED_IN_PLACE_BYTES: u32 = 64 << 10;

pub(super) struct Launcher {
    shared: Arc<Shared>,
    unsigned: Queue<Request>,
}

struct Shared {
    courier: Courier,
    clock: Clock,
    events: Queue<Event>,
}

struct Request {
    flight: Flight,
    payload: Arc<Payload>,
}

impl Request {
    fn weigh(&self) -> (AppId, usize) {
        (self.flight.lease.app_id, self.flight.delivery.payload_bytes as usize)
    }
}

impl Launcher {
    pub fn start(
        duties: &mut JoinSet<()>,
        courier: Courier,
        clock: Clock,
        events: Queue<Event>,
    ) -> Self {
        let shared = Arc::new(Shared { courier, clock, events });
        let (unsigned, waiting) = Queue::fair(Request::weigh);
        duties.spawn(shared.clone().sign_in_turn(waiting));
        Self { shared, unsigned }
    }

    /// Is followed by [`Event::Answered`] or [`Event::TooLate`].
    pub fn launch(&self, flight: Flight, payload: Arc<Payload>) {
        let request = Request { flight, payload };
        if request.flight.delivery.payload_bytes > SIGNED_IN_PLACE_BYTES {
            return self.unsigned.push(request);
        }
        let shared = self.shared.clone();
        tokio::spawn(async move {
            let prepared = shared.prepare(&request);
            shared.attempt(request, prepared).await;
        });
    }
}

impl Shared {
    /// Uses up to half of the cores, which applications share by the bytes that they sign.
    async fn sign_in_turn(self: Arc<Self>, mut waiting: FairReceiver<Request>) {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = Arc::new(Semaphore::new(cores.div_ceil(2)));
        while let Ok(thread) = threads.clone().acquire_owned().await
            && let Some(request) = waiting.next_batch(1).await.and_then(|mut batch| batch.pop())
        {
            let shared = self.clone();
            spawn_blocking(move || {
                let prepared = shared.prepare(&request);
                drop(thread);
                tokio::spawn(async move { shared.attempt(request, prepared).await });
            });
        }
    }

    /// Gives nothing if it is too late for the request.
    fn prepare(&self, Request { flight, payload }: &Request) -> Option<Prepared> {
        let now = self.clock.now();
        (now < flight.not_after).then(|| Prepared::new(&flight.endpoint, payload, now))
    }

    async fn attempt(&self, Request { flight, payload }: Request, prepared: Option<Prepared>) {
        let now = self.clock.now();
        let Some(prepared) = prepared.filter(|_| now < flight.not_after) else {
            return self.events.push(Event::TooLate(flight));
        };
        let (answer, attempt) =
            self.courier.deliver(&flight, &payload.message, prepared, now).await;
        journal::attempted(&flight, answer, &attempt);
        self.events.push(Event::Answered(flight, answer, attempt));
    }
}
