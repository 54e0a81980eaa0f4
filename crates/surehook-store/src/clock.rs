//! The database's clock, as this process knows it.

use std::sync::{Arc, OnceLock, RwLock};
use std::time::{Duration, Instant, SystemTime};

use surehook_types::time::Timestamp;

/// A reading that took longer than this to arrive says little about the present.
const PROMPT: Duration = Duration::from_millis(100);

/// A reading is always a little behind when it arrives. So the clock is set back only if it is
/// ahead of a reading by more than this.
const STEP_BACK: Duration = Duration::from_millis(200);

/// Due times and leases use the database's clock, so a node whose own clock is wrong still waits as
/// long as it should. Until the first reading, and always on SQLite, this is the system's clock.
#[derive(Clone, Debug, Default)]
pub struct Clock(Arc<OnceLock<RwLock<(Instant, Timestamp)>>>);

impl Clock {
    pub fn now(&self) -> Timestamp {
        let Some(anchor) = self.0.get() else { return SystemTime::now().into() };
        let (instant, time) = *anchor.read().expect("the clock is never poisoned");
        time + instant.elapsed()
    }

    /// Takes a reading of the database's clock that was asked for at `asked`.
    pub(crate) fn set(&self, reading: Timestamp, asked: Instant) {
        let anchor = self.0.get_or_init(|| RwLock::new((Instant::now(), reading)));
        let now = self.now();
        if reading > now || (asked.elapsed() < PROMPT && now - reading > STEP_BACK) {
            *anchor.write().expect("the clock is never poisoned") = (Instant::now(), reading);
        }
    }
}
