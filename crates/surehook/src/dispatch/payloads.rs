//! The messages of the requests in flight. Each is in memory once, as the scheduler counts it.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use surehook_core::dispatch::lane::AttemptRequest;
use surehook_types::envelope;
use surehook_types::id::MessageId;
use surehook_types::message::Message;

/// A message, as all its requests share it.
pub(super) struct Payload {
    pub message: Arc<Message>,
    envelope: OnceLock<Bytes>,
}

impl Payload {
    /// The message as a CloudEvent. The first request that needs it writes it.
    pub fn envelope(&self) -> Bytes {
        self.envelope.get_or_init(|| envelope::wrap(&self.message)).clone()
    }
}

#[derive(Default)]
pub(super) struct Payloads {
    /// Each with its number of requests.
    in_use: HashMap<MessageId, (Arc<Payload>, usize)>,
    /// The requests whose message is being read.
    waiting: HashMap<MessageId, Vec<AttemptRequest>>,
}

impl Payloads {
    /// Counts one more request for a message, if it is in use already or `at_hand` gives it.
    pub fn share(
        &mut self,
        id: MessageId,
        at_hand: impl FnOnce() -> Option<Arc<Message>>,
    ) -> Option<Arc<Payload>> {
        let (payload, requests) = match self.in_use.entry(id) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let payload = Payload { message: at_hand()?, envelope: OnceLock::new() };
                entry.insert((Arc::new(payload), 0))
            }
        };
        *requests += 1;
        Some(payload.clone())
    }

    /// A request that [`Self::share`] counted is over.
    pub fn release(&mut self, id: MessageId) {
        if let Entry::Occupied(mut entry) = self.in_use.entry(id) {
            entry.get_mut().1 -= 1;
            if entry.get().1 == 0 {
                entry.remove();
            }
        }
    }

    /// Keeps a request until its message has been read, and says whether it is the first to wait.
    pub fn wait(&mut self, request: AttemptRequest) -> bool {
        let requests = self.waiting.entry(request.delivery.message_id).or_default();
        requests.push(request);
        requests.len() == 1
    }

    pub fn take_waiting(&mut self, id: MessageId) -> Vec<AttemptRequest> {
        self.waiting.remove(&id).unwrap_or_default()
    }
}
