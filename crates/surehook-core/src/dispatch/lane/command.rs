//! What a lane asks of the outside world, and what it is told in return.

use std::sync::Arc;
use std::time::Duration;

use surehook_types::id::{AppId, EndpointId, MessageId};
use surehook_types::time::Timestamp;

use super::{Alert, Demand, LaneState, Responsiveness};
use crate::model::delivery::{Next, Pending};
use crate::model::endpoint::{Endpoint, Ordering};

/// One node's hold on one lane. The epoch rises whenever the lane changes hands, and the store
/// refuses writes under an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Lease {
    pub endpoint_id: EndpointId,
    pub app_id: AppId,
    pub epoch: i64,
}

#[derive(Debug)]
pub enum Command {
    /// Answered by `Scheduler::on_fetched`.
    FetchDue(FetchDue),
    /// Answered by `Scheduler::answered` or `Scheduler::abandoned`.
    Send(AttemptRequest),
    /// Answered by `Scheduler::recorded`. Records are saved in the order that they were made.
    Record(Record),
    /// The lane is gone from the scheduler, and its lease is to be given up.
    Release(Release),
}

/// A request to read a lane's next deliveries.
#[derive(Clone, Debug)]
pub struct FetchDue {
    pub lease: Lease,
    /// The endpoint's version that the lane has, or 0.
    pub version: i64,
    /// The ordering in that version.
    pub ordering: Ordering,
    pub wanted: Wanted,
    pub limit: usize,
    pub now: Timestamp,
}

/// None of these includes parked deliveries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    /// Those that are due, the longest due first.
    Due,
    /// Those that are due, the least tried first.
    LeastTried,
    /// Those that have expired, or that started at least `deadline` ago, due or not.
    Overdue { deadline: Option<Duration> },
}

/// The result of a [`FetchDue`].
#[derive(Debug, Default)]
pub struct DueBatch {
    /// The endpoint, if its version differs from the lane's.
    pub endpoint: Option<Arc<Endpoint>>,
    pub deliveries: Vec<Fetched>,
    /// When the next delivery becomes one of the wanted.
    pub next_at: Option<Timestamp>,
}

#[derive(Debug)]
pub struct Fetched {
    pub delivery: Pending,
    /// Under `fifo`, a lower number of its key is pending or blocks the key. Under `latest`, a
    /// higher one is pending or has been attempted. One whose `deliverAt` has not come does not count.
    pub behind: bool,
}

/// A request to make.
#[derive(Clone, Debug)]
pub struct AttemptRequest {
    pub lease: Lease,
    pub endpoint: Arc<Endpoint>,
    pub delivery: Pending,
    pub probe: bool,
    pub sent_at: Timestamp,
    /// It must not start after this, since the node may have lost the lane by then.
    pub not_after: Timestamp,
    /// What its endpoint counted as when it got its slot.
    pub(super) responsiveness: Responsiveness,
}

impl AttemptRequest {
    /// What it was granted, to be given back.
    pub(crate) fn demand(&self) -> Demand<'_> {
        let Self { endpoint, delivery, responsiveness, .. } = self;
        Demand { endpoint, delivery, responsiveness: *responsiveness, in_flight: 0 }
    }
}

/// Changes that commit together.
#[derive(Clone, Debug)]
pub struct Record {
    pub lease: Lease,
    pub step: Option<Step>,
    /// Present if it changed in a way that matters to a later holder.
    pub state: Option<Box<LaneState>>,
    pub alerts: Vec<Alert>,
}

/// One delivery's progress.
#[derive(Clone, Debug)]
pub struct Step {
    /// With this step's attempt counted, if there was one.
    pub delivery: Pending,
    pub next: Next,
    pub ordering: Ordering,
}

/// The result of a [`Record`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recorded {
    pub lease: Lease,
    pub message_id: Option<MessageId>,
    /// The lease had been lost, so nothing was saved.
    pub fenced: bool,
    /// When work falls due as a result: a retry, an owed resend, or the key's next delivery.
    pub due_at: Option<Timestamp>,
}

#[derive(Clone, Debug)]
pub struct Release {
    pub lease: Lease,
    pub state: Box<LaneState>,
    /// Absent if the lane is not idle, and another node is to take it at once.
    pub idle: Option<Idle>,
}

/// What an idle lane waits for.
#[derive(Clone, Copy, Debug)]
pub struct Idle {
    /// The endpoint's version that these terms follow from.
    pub version: i64,
    /// Nothing can be sent before then.
    pub held_until: Timestamp,
    /// As in [`Wanted::Overdue`].
    pub deadline: Option<Duration>,
}

impl Idle {
    /// When the lane next needs a holder, given its first due and its first overdue delivery.
    pub fn wake_at(
        &self,
        due_at: Option<Timestamp>,
        overdue_at: Option<Timestamp>,
    ) -> Option<Timestamp> {
        let send_at = due_at.map(|at| at.max(self.held_until)).filter(|&at| at < Timestamp::MAX);
        Timestamp::earliest(send_at, overdue_at)
    }
}
