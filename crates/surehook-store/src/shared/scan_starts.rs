//! Where the next scan of a lane, or of one of its keys, starts. `dispatch::scan_starts` and
//! `dispatch::key_heads` say why.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use surehook_core::dispatch::lane::Lease;

/// A start lasts this many times as long as its scan from the head took, for each queue that has a
/// start. So all those scans together take a small share of the time.
const LIFETIME_IN_SCANS: f64 = 20.0;

const MIN_LIFETIME: Duration = Duration::from_secs(1);
const MAX_LIFETIME: Duration = Duration::from_secs(30);

/// A start of type `S` for each queue of type `Q`. Each holds for one lease, and until it expires.
pub(crate) struct ScanStarts<Q, S>(Mutex<HashMap<Q, Start<S>>>);

struct Start<S> {
    epoch: i64,
    at: S,
    expires_at: Instant,
}

impl<Q, S> Default for ScanStarts<Q, S> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Q: Eq + Hash, S: Copy + Ord> ScanStarts<Q, S> {
    fn lock(&self) -> MutexGuard<'_, HashMap<Q, Start<S>>> {
        self.0.lock().expect("never poisoned")
    }

    /// Where a scan starts, or `None` if it is from the head.
    pub fn of(&self, lease: Lease, queue: &Q) -> Option<S> {
        let starts = self.lock();
        let start = starts.get(queue)?;
        (start.epoch == lease.epoch && Instant::now() < start.expires_at).then_some(start.at)
    }

    /// Sets a start, with a new expiry. Call it only after a scan from the head.
    pub fn begin(&self, lease: Lease, queue: Q, at: S, scan_took: Duration) {
        let now = Instant::now();
        let mut starts = self.lock();
        starts.retain(|_, start| now < start.expires_at);
        let lifetime = scan_took.mul_f64(LIFETIME_IN_SCANS * (starts.len() + 1) as f64);
        let expires_at = now + lifetime.clamp(MIN_LIFETIME, MAX_LIFETIME);
        starts.insert(queue, Start { epoch: lease.epoch, at, expires_at });
    }

    /// Moves a start, if there is one, to where a scan from it has ended.
    pub fn advance(&self, queue: &Q, to: S) {
        if let Some(start) = self.lock().get_mut(queue) {
            start.at = to;
        }
    }

    /// Makes sure that the next scan does not start past `to`.
    pub fn lower(&self, queue: &Q, to: S) {
        if let Some(start) = self.lock().get_mut(queue) {
            start.at = start.at.min(to);
        }
    }
}
