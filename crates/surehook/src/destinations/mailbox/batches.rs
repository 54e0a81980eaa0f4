//! Attempts on one inbox source share a commit. Whatever is waiting goes into the next one, the moment
//! the last has ended and never on a timer.
//!
//! Order needs nothing from this: a lane has one event of a key in flight, and its attempt ends only
//! after the commit.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use futures_util::future::join_all;
use surehook_core::model::endpoint::Link;
use surehook_mailbox::{Envelope, Error, Mailbox};
use tokio::sync::oneshot;

const BATCH_ROWS: usize = 128;

/// A larger payload gets a commit of its own, so that small ones do not wait for it.
const MAX_SHARED_BYTES: usize = 64 << 10;

/// A link is in here exactly while a task writes for it.
#[derive(Clone, Default)]
pub struct Batches(Arc<Mutex<HashMap<Link, VecDeque<Waiting>>>>);

struct Waiting {
    envelope: Envelope,
    /// Gets whether the event was new. It is dropped if the batch fails.
    reply: oneshot::Sender<bool>,
}

impl Batches {
    /// Like [`Mailbox::receive`].
    pub async fn receive(
        &self,
        mailbox: &Mailbox,
        link: &Link,
        envelope: &Envelope,
    ) -> Result<bool, Error> {
        if envelope.data.len() <= MAX_SHARED_BYTES
            && let Ok(is_new) = self.enqueue(mailbox, link, envelope.clone()).await
        {
            return Ok(is_new);
        }
        // After a batch fails each event goes alone, so only the one at fault fails or waits.
        mailbox.receive(&link.name, envelope).await
    }

    fn queues(&self) -> MutexGuard<'_, HashMap<Link, VecDeque<Waiting>>> {
        self.0.lock().expect("nothing panics under this lock")
    }

    fn enqueue(
        &self,
        mailbox: &Mailbox,
        link: &Link,
        envelope: Envelope,
    ) -> oneshot::Receiver<bool> {
        let (reply, answer) = oneshot::channel();
        let mut queues = self.queues();
        let has_writer = queues.contains_key(link);
        queues.entry(link.clone()).or_default().push_back(Waiting { envelope, reply });
        drop(queues);
        if !has_writer {
            tokio::spawn(self.clone().write(mailbox.clone(), link.clone()));
        }
        answer
    }

    async fn write(self, mailbox: Mailbox, link: Link) {
        while let Some(batch) = self.take(&link) {
            commit(&mailbox, &link.name, batch).await;
        }
    }

    /// Leaves out the attempts that have timed out. If none is left, it ends the link's queue.
    fn take(&self, link: &Link) -> Option<Vec<Waiting>> {
        let mut queues = self.queues();
        let queue = queues.get_mut(link)?;
        queue.retain(|waiting| !waiting.reply.is_closed());
        if queue.is_empty() {
            queues.remove(link);
            return None;
        }
        Some(queue.drain(..queue.len().min(BATCH_ROWS)).collect())
    }
}

async fn commit(mailbox: &Mailbox, source: &str, batch: Vec<Waiting>) {
    let (envelopes, mut replies): (Vec<_>, Vec<_>) =
        batch.into_iter().map(|waiting| (waiting.envelope, waiting.reply)).unzip();
    let all_timed_out = join_all(replies.iter_mut().map(oneshot::Sender::closed));
    let received = tokio::select! {
        received = mailbox.receive_all(source, &envelopes) => received,
        _ = all_timed_out => return,
    };
    for (reply, is_new) in replies.into_iter().zip(received.unwrap_or_default()) {
        reply.send(is_new).ok();
    }
}
