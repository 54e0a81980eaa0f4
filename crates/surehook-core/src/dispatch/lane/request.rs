//! A request that a lane makes, and the lease under which it does so.

use std::sync::Arc;

use surehook_types::id::{AppId, EndpointId};
use surehook_types::time::Timestamp;

use crate::model::delivery::Pending;
use crate::model::endpoint::Endpoint;

/// One node's hold on one lane. The epoch rises whenever the lane changes hands, and the store
/// refuses writes under an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Lease {
    pub endpoint_id: EndpointId,
    pub app_id: AppId,
    pub epoch: i64,
}

/// One attempt at one delivery, for the server to make.
#[derive(Clone, Debug)]
pub struct AttemptRequest {
    pub lease: Lease,
    pub endpoint: Arc<Endpoint>,
    pub delivery: Pending,
    /// Whether it tests an endpoint whose breaker is open.
    pub probe: bool,
    pub sent_at: Timestamp,
    /// It must not start after this, since the node may have lost the lane by then.
    pub not_after: Timestamp,
    /// The endpoint's responsiveness when the slot was granted, which decided the kind of slot.
    pub(super) responsiveness: Responsiveness,
}

impl AttemptRequest {
    /// The demand that was granted, so that the scheduler can free its slot and its memory.
    pub(crate) fn demand(&self) -> Demand<'_> {
        let Self { endpoint, delivery, responsiveness, .. } = self;
        Demand { endpoint, delivery, responsiveness: *responsiveness, in_flight: 0 }
    }
}

/// A request that a lane wants to make.
pub(crate) struct Demand<'a> {
    pub endpoint: &'a Endpoint,
    pub delivery: &'a Pending,
    pub responsiveness: Responsiveness,
    /// How many other requests the lane has in flight.
    pub in_flight: usize,
}

/// How soon an endpoint is expected to give a slot back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Responsiveness {
    /// It answers within a second, whether well or badly.
    Prompt,
    /// It has never answered.
    Unknown,
    /// It takes longer, and succeeds.
    Slow,
    /// It takes longer and fails, or it has fallen silent.
    Hanging,
}
