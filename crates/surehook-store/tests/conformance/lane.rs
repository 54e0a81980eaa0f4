//! A lane's holder, which does by hand what the scheduler does.

use std::time::Duration;

use serde_json::Value;
use surehook_core::dispatch::lane::{
    DueBatch, FetchDue, Idle, LaneState, Lease, Record, Recorded, Release, Step, Wanted,
};
use surehook_core::model::delivery::{Attempt, Ending, Next, Pending};
use surehook_core::model::endpoint::Endpoint;
use surehook_store::{Entry, Store};
use surehook_types::answer::Answer;
use surehook_types::id::{AttemptId, Id, MessageId, NodeId};
use surehook_types::message::Event;
use surehook_types::time::Timestamp;

use crate::world::World;

pub const DELIVERED: Next = Next::End(Ending::Delivered);
pub const EXHAUSTED: Next = Next::End(Ending::AttemptsExhausted);

#[derive(Clone)]
pub struct Lane {
    pub store: Store,
    pub node: NodeId,
    pub lease: Lease,
    pub state: LaneState,
    pub endpoint: Endpoint,
}

impl World {
    /// Makes an endpoint, publishes to it, and takes its lane.
    pub async fn lane<const N: usize>(
        &self,
        settings: Value,
        events: [Event; N],
    ) -> (Lane, [MessageId; N]) {
        let endpoint = self.endpoint(settings).await;
        let ids = self.publish(events).await;
        let node = self.store.join().await.unwrap();
        (Lane::take(&self.store, node, endpoint).await, ids)
    }

    /// Lets every lease run out, and takes the lane as a new node.
    pub async fn take_over(&self, lane: &Lane) -> Lane {
        self.sql("UPDATE nodes SET expires_at = 0").await;
        let store = self.other_store().await;
        let node = store.join().await.unwrap();
        store.heartbeat(node, false).await.unwrap().unwrap();
        Lane::take(&store, node, lane.endpoint.clone()).await
    }
}

impl Lane {
    pub async fn take(store: &Store, node: NodeId, endpoint: Endpoint) -> Self {
        let polled = store.poll(node, 1, Duration::ZERO).await.unwrap();
        let [(lease, state)] = polled.acquired.try_into().expect("one lane is due");
        assert_eq!(lease.endpoint_id, endpoint.id);
        Self { store: store.clone(), node, lease, state, endpoint }
    }

    /// A fetch from just ahead, since this process's idea of the time trails the database's.
    pub fn fetch_request(&self, wanted: Wanted, limit: usize) -> FetchDue {
        let (version, ordering) = (self.endpoint.version, self.endpoint.settings.ordering);
        let now = self.store.clock().now() + Duration::from_secs(1);
        FetchDue { lease: self.lease, version, ordering, wanted, limit, now }
    }

    pub async fn fetch_due(&self, wanted: Wanted, limit: usize) -> DueBatch {
        let fetch = self.fetch_request(wanted, limit);
        self.store.fetch_due(vec![fetch]).await.unwrap().remove(0).unwrap()
    }

    /// The due messages in order of id, each with whether it is behind another of its key.
    pub async fn due(&self) -> Vec<(MessageId, bool)> {
        let fetched = self.fetch_due(Wanted::Due, 1_000).await.deliveries;
        let mut due: Vec<_> =
            fetched.iter().map(|it| (it.delivery.message_id, it.behind)).collect();
        due.sort();
        due
    }

    /// The entry for a due message, with an attempt if there is a `status`.
    pub async fn entry(&self, id: MessageId, status: Option<u16>, next: Next) -> Entry {
        let mut due = self.fetch_due(Wanted::Due, 1_000).await.deliveries.into_iter();
        let fetched = due.find(|it| it.delivery.message_id == id).expect("the message is due");
        self.entry_for(fetched.delivery, status, next)
    }

    pub fn entry_for(&self, mut delivery: Pending, status: Option<u16>, next: Next) -> Entry {
        let attempt = status.map(|status| Attempt {
            id: AttemptId::new(self.store.clock().now(), rand::random()),
            url: self.endpoint.settings.url.shown().to_owned(),
            duration: Duration::from_millis(3),
            answer: Answer::Status { code: status, retry_after: None },
            response: "thanks".into(),
            manual: delivery.resends > 0,
        });
        delivery.attempts += u32::from(attempt.is_some());
        let step = Some(Step { delivery, next, ordering: self.endpoint.settings.ordering });
        Entry { record: Record { lease: self.lease, step, state: None, alerts: vec![] }, attempt }
    }

    pub async fn save(&self, entry: &Entry, again: bool) -> Recorded {
        self.store.record([entry.clone()].into(), again).await.unwrap()[0]
    }

    pub async fn attempt(&self, id: MessageId, status: u16, next: Next) -> Recorded {
        self.save(&self.entry(id, Some(status), next).await, false).await
    }

    pub async fn wait_for_key(&self, id: MessageId) {
        self.save(&self.entry(id, None, Next::WaitForKey).await, false).await;
    }

    pub fn idle_release(&self) -> Release {
        let version = self.endpoint.version;
        let idle = Some(Idle { version, held_until: Timestamp::MIN, deadline: None });
        Release { lease: self.lease, state: self.state.clone().into(), idle }
    }
}
