//! The messages of the requests in flight. Each is in memory only once, which is what the scheduler
//! assumes when it counts memory.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use surehook_core::dispatch::lane::AttemptRequest;
use surehook_types::id::MessageId;
use surehook_types::message::Message;

use crate::destinations::Payload;

#[derive(Default)]
pub(super) struct Payloads {
    /// Each with its number of requests.
    in_use: HashMap<MessageId, (Arc<Payload>, usize)>,
    /// The requests whose message is being read.
    waiting: HashMap<MessageId, Vec<AttemptRequest>>,
}

impl Payloads {
    /// Returns a message's payload, and counts one more request for it. If the message is not in
    /// use yet, `find` is asked for it.
    pub fn share(
        &mut self,
        id: MessageId,
        find: impl FnOnce() -> Option<Arc<Message>>,
    ) -> Option<Arc<Payload>> {
        let (payload, requests) = match self.in_use.entry(id) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let payload = Payload::new(find()?);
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
