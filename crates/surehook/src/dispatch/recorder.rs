//! Saves attempts and next states: many in one transaction, and each application's in order.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use surehook_core::dispatch::lane::Recorded;
use surehook_core::model::delivery::{Next, Status};
use surehook_core::model::endpoint::Ordering;
use surehook_store::{Entry, Result, Store};
use surehook_types::id::AppId;

use super::input::SchedulerInput;
use super::queue::{FairReceiver, Queue};
use super::telemetry;

/// The work of one transaction, where an ordinary attempt counts 1.
const MAX_BATCH: usize = 1_000;

/// A notice is a message of its own, with deliveries and perhaps an email, written one at a time.
const NOTICE_COST: usize = 16;

const RETRY_PAUSE: Duration = Duration::from_millis(200);

/// Under load, the recorder waits this long between batches. Nobody waits for a record, and fewer,
/// larger commits leave the database to the publishers, who do wait.
const GATHER: Duration = Duration::from_millis(50);

/// The batch sizes after which it waits. Smaller ones mean no load, and larger ones gain nothing.
const BUSY: Range<usize> = 4..500;

pub(super) fn weigh(Entry { record, .. }: &Entry) -> (AppId, usize) {
    let has_failed = |next| matches!(next, Next::End(ending) if ending.status() == Status::Fail);
    let failures = usize::from(record.step.as_ref().is_some_and(|step| has_failed(step.next)));
    let notices = failures + record.alerts.len();
    (record.lease.app_id, 1 + usize::from(record.state.is_some()) + notices * NOTICE_COST)
}

pub(super) async fn run(
    store: Store,
    mut waiting: FairReceiver<Entry>,
    inputs: Queue<SchedulerInput>,
) {
    while let Some(entries) = waiting.next_batch(MAX_BATCH).await {
        let batch: Arc<[Entry]> = entries.into();
        if let Ok(results) = save(&store, batch.clone(), false).await {
            inputs.push(SchedulerInput::Recorded(results));
            let has_room = BUSY.contains(&batch.len()) && !waiting.is_behind();
            if has_room && !batch.iter().any(blocks_a_key) {
                tokio::time::sleep(GATHER).await;
            }
            continue;
        }
        // One bad entry must fail alone. Its delivery stays as it was, to be sent again.
        for entry in batch.iter() {
            let results = save(&store, [entry.clone()].into(), true).await.unwrap_or_else(|error| {
                let lease = entry.record.lease;
                tracing::error!(endpoint_id = %lease.endpoint_id, %error, "cannot record an attempt");
                let message_id = entry.record.step.as_ref().map(|step| step.delivery.message_id);
                vec![Recorded { lease, message_id, fenced: false, due_at: None }]
            });
            inputs.push(SchedulerInput::Recorded(results));
        }
    }
}

/// Whether an ordered key's next event cannot be sent until this entry is saved.
fn blocks_a_key(entry: &Entry) -> bool {
    let step = entry.record.step.as_ref();
    step.is_some_and(|step| step.ordering != Ordering::None && step.delivery.key().is_some())
}

/// Retries while the database is unreachable or full, because an unrecorded attempt is sent again.
/// `is_retry` tells the store that an earlier try may have committed.
async fn save(store: &Store, entries: Arc<[Entry]>, mut is_retry: bool) -> Result<Vec<Recorded>> {
    loop {
        match store.record(entries.clone(), is_retry).await {
            Err(error) if error.is_transient() => {
                if !std::mem::replace(&mut is_retry, true) {
                    tracing::warn!(%error, "attempts wait to be recorded");
                }
                tokio::time::sleep(RETRY_PAUSE).await;
            }
            result => return result.inspect(|results| telemetry::recorded(&entries, results)),
        }
    }
}
