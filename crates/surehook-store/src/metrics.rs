//! What this process has committed, in Prometheus's default registry.

use std::sync::LazyLock;
use std::time::Instant;

use prometheus::{
    Histogram, IntCounter, register_histogram_vec, register_int_counter, register_int_counter_vec,
};

use crate::error::{Error, Result};
use crate::submission::{Receipt, Verdict};

const BATCH_SIZES: [f64; 10] = [1.0, 2.0, 5.0, 10.0, 25.0, 50.0, 100.0, 250.0, 500.0, 1_000.0];
const COMMIT_SECONDS: [f64; 10] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0];

pub(crate) static METRICS: LazyLock<StoreMetrics> =
    LazyLock::new(|| StoreMetrics::register().expect("the names are valid and distinct"));

pub(crate) struct StoreMetrics {
    accepted: IntCounter,
    duplicates: IntCounter,
    overloaded: IntCounter,
    unavailable: IntCounter,
    pub accepts: Commits,
    pub records: Commits,
}

/// One writer's transactions.
pub(crate) struct Commits {
    sizes: Histogram,
    seconds: Histogram,
}

impl StoreMetrics {
    fn register() -> prometheus::Result<Self> {
        let deferred = register_int_counter_vec!(
            "surehook_messages_deferred_total",
            "Messages that could not be stored, and whose publisher must try again.",
            &["cause"]
        )?;
        let sizes = register_histogram_vec!(
            "surehook_commit_batch_size",
            "Messages or delivery steps that shared a commit.",
            &["writer"],
            BATCH_SIZES.into()
        )?;
        let seconds = register_histogram_vec!(
            "surehook_commit_duration_seconds",
            "How long a shared transaction took, with its wait for the database.",
            &["writer"],
            COMMIT_SECONDS.into()
        )?;
        let commits = |writer| Commits {
            sizes: sizes.with_label_values(&[writer]),
            seconds: seconds.with_label_values(&[writer]),
        };
        Ok(Self {
            accepted: register_int_counter!(
                "surehook_messages_accepted_total",
                "Messages that were stored for delivery."
            )?,
            duplicates: register_int_counter!(
                "surehook_messages_duplicate_total",
                "Messages whose event id or idempotency key had been seen before."
            )?,
            overloaded: deferred.with_label_values(&["overloaded"]),
            unavailable: deferred.with_label_values(&["unavailable"]),
            accepts: commits("accept"),
            records: commits("record"),
        })
    }

    /// Counts the outcome of a request that had this many events.
    pub fn published(&self, events: usize, result: &Result<Receipt>) {
        match result {
            Ok(Receipt::Judged { repeated: true, .. }) => self.duplicates.inc_by(events as u64),
            Ok(Receipt::Judged { verdicts, .. }) => {
                for verdict in verdicts {
                    match verdict {
                        Verdict::Accepted { .. } => self.accepted.inc(),
                        Verdict::Duplicate { .. } => self.duplicates.inc(),
                        Verdict::Conflict { .. } | Verdict::Invalid { .. } => {}
                    }
                }
            }
            Ok(Receipt::NoApplication) => {}
            Err(Error::Overloaded) => self.overloaded.inc_by(events as u64),
            Err(_) => self.unavailable.inc_by(events as u64),
        }
    }
}

impl Commits {
    pub fn observe(&self, size: usize, began: Instant) {
        self.sizes.observe(size as f64);
        self.seconds.observe(began.elapsed().as_secs_f64());
    }
}
