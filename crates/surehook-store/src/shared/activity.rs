//! Attempts that this node has recorded, and has yet to add to the charts' series.

use std::collections::HashMap;
use std::sync::Mutex;

use surehook_core::dispatch::lane::Record;
use surehook_core::model::delivery::{Attempt, Next, Status};
use surehook_core::report::activity::AttemptCounts;
use surehook_types::id::EndpointId;
use surehook_types::time::{MINUTE, Timestamp};

/// The counts of one endpoint in one minute.
pub(crate) type Minute = ((EndpointId, Timestamp), AttemptCounts);

#[derive(Default)]
pub(crate) struct UnsavedActivity(Mutex<HashMap<(EndpointId, Timestamp), AttemptCounts>>);

impl UnsavedActivity {
    /// Counts records that have been committed, each with the attempt that led to it.
    pub fn note<'a>(
        &self,
        records: impl Iterator<Item = (&'a Record, Option<&'a Attempt>)>,
        now: Timestamp,
    ) {
        let gave_up = |next| matches!(next, Next::End(ending) if ending.status() == Status::Fail);
        let mut minutes = self.0.lock().expect("never poisoned");
        for (record, attempt) in records {
            let exhausted = record.step.as_ref().is_some_and(|step| gave_up(step.next));
            if attempt.is_none() && !exhausted {
                continue;
            }
            let counts = minutes.entry((record.lease.endpoint_id, now.floor(MINUTE))).or_default();
            counts.exhausted += u64::from(exhausted);
            if let Some(attempt) = attempt {
                counts.count_attempt(attempt.status() == Status::Success, attempt.duration);
            }
        }
    }

    pub fn take(&self) -> Vec<Minute> {
        std::mem::take(&mut *self.0.lock().expect("never poisoned")).into_iter().collect()
    }

    /// Returns counts that were taken and could not be saved.
    pub fn put_back(&self, unsaved: &[Minute]) {
        let mut minutes = self.0.lock().expect("never poisoned");
        for (key, counts) in unsaved {
            minutes.entry(*key).or_default().add(counts);
        }
    }
}
