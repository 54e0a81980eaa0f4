//! The queues between the dispatcher's tasks. The scheduler's own limits bound how long each can grow.

use surehook_core::fair::FairQueue;
use surehook_types::id::AppId;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

/// The sending end.
pub(super) struct Queue<T>(UnboundedSender<T>);

impl<T> Queue<T> {
    pub fn new() -> (Self, UnboundedReceiver<T>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self(sender), receiver)
    }

    /// A queue that applications share. `weigh` gives an item's application and its cost.
    pub fn fair(weigh: fn(&T) -> (AppId, usize)) -> (Self, FairReceiver<T>) {
        let (queue, receiver) = Self::new();
        (queue, FairReceiver { receiver, waiting: FairQueue::new(), weigh })
    }

    /// The other end is gone only when the process is ending.
    pub fn push(&self, item: T) {
        self.0.send(item).ok();
    }
}

impl<T> Clone for Queue<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// Gives each application's items in order, and each application an equal share of their cost.
pub(super) struct FairReceiver<T> {
    receiver: UnboundedReceiver<T>,
    waiting: FairQueue<AppId, T>,
    weigh: fn(&T) -> (AppId, usize),
}

impl<T> FairReceiver<T> {
    /// Waits for an item, and gives items until their cost reaches `budget`. Gives nothing once the
    /// senders are gone. If it is canceled, it loses no item.
    pub async fn next_batch(&mut self, budget: usize) -> Option<Vec<T>> {
        if self.waiting.is_empty() {
            let first = self.receiver.recv().await?;
            self.admit(first);
        }
        while let Ok(item) = self.receiver.try_recv() {
            self.admit(item);
        }
        let (mut batch, mut spent) = (Vec::new(), 0);
        while spent < budget
            && let Some((cost, item)) = self.waiting.pop()
        {
            batch.push(item);
            spent += cost;
        }
        Some(batch)
    }

    /// Whether the last batch left items behind.
    pub fn is_behind(&self) -> bool {
        !self.waiting.is_empty()
    }

    fn admit(&mut self, item: T) {
        let (app, cost) = (self.weigh)(&item);
        self.waiting.push(app, cost, item);
    }
}

#[cfg(test)]
mod tests {
    use surehook_types::id::Id;

    use super::*;

    #[tokio::test]
    async fn a_batch_is_bounded_by_cost_and_a_backlog_keeps_no_other_application_out_of_it() {
        let (queue, mut receiver) = Queue::fair(|&(app, _)| (AppId::from_bits(app), 10));
        (0..60_000).for_each(|number| queue.push((1, number)));
        assert_eq!(receiver.next_batch(30).await.unwrap(), [(1, 0), (1, 1), (1, 2)]);

        queue.push((2, 0));

        assert_eq!(receiver.next_batch(30).await.unwrap(), [(1, 3), (2, 0), (1, 4)]);
        assert!(receiver.is_behind());
    }
}
