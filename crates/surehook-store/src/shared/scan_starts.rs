//! The due time at which each lane's next scan starts. `dispatch::scan_starts` says why.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use surehook_core::dispatch::lane::Lease;
use surehook_types::id::EndpointId;
use surehook_types::time::Timestamp;

/// A start lasts this long, or [`LIFETIME_IN_SCANS`] times as long as the scan from the head took.
const LIFETIME: Duration = Duration::from_secs(1);

const LIFETIME_IN_SCANS: u32 = 20;

#[derive(Default)]
pub(crate) struct ScanStarts(Mutex<HashMap<EndpointId, Start>>);

struct Start {
    epoch: i64,
    due_at: Timestamp,
    expires_at: Instant,
}

impl Start {
    fn holds_for(&self, lease: Lease) -> bool {
        self.epoch == lease.epoch && Instant::now() < self.expires_at
    }
}

impl ScanStarts {
    fn lock(&self) -> MutexGuard<'_, HashMap<EndpointId, Start>> {
        self.0.lock().expect("never poisoned")
    }

    /// The due time at which a lane's scan starts.
    pub fn of(&self, lease: Lease) -> Timestamp {
        let starts = self.lock();
        let start = starts.get(&lease.endpoint_id).filter(|start| start.holds_for(lease));
        start.map_or(Timestamp::MIN, |start| start.due_at)
    }

    /// Sets a start, with a new expiry. Call it only after a scan from the lane's head.
    pub fn begin(&self, lease: Lease, due_at: Timestamp, scan_took: Duration) {
        let now = Instant::now();
        let expires_at = now + LIFETIME.max(scan_took * LIFETIME_IN_SCANS);
        let mut starts = self.lock();
        starts.retain(|_, start| now < start.expires_at);
        starts.insert(lease.endpoint_id, Start { epoch: lease.epoch, due_at, expires_at });
    }

    pub fn advance(&self, lease: Lease, due_at: Timestamp) {
        self.lock().entry(lease.endpoint_id).and_modify(|start| start.due_at = due_at);
    }
}
