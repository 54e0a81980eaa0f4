//! The state of each mailbox, as it was last seen. A scrape never asks a user's database.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use prometheus::{GaugeVec, register_gauge_vec};
use surehook_mailbox::operate::{Backlog, Status};
use surehook_types::name::Uid;
use tokio::time::sleep;

/// How often a mailbox is asked. A slow one is asked less often, to use at most 5% of its time.
const EVERY: Duration = Duration::from_secs(2);

static MAILBOXES: LazyLock<Mailboxes> =
    LazyLock::new(|| Mailboxes::register().expect("the names are valid and distinct"));

struct Mailboxes {
    up: GaugeVec,
    pending: GaugeVec,
    lag: GaugeVec,
    parked: GaugeVec,
}

/// Keeps a mailbox's gauges up to date. `status` returns `None` if the mailbox cannot be used.
pub async fn watch_mailbox<F: Future<Output = Option<Status>>>(name: Uid, status: impl Fn() -> F) {
    MAILBOXES.set(&name, None);
    loop {
        let began = Instant::now();
        MAILBOXES.set(&name, status().await);
        sleep((20 * began.elapsed()).clamp(EVERY, 15 * EVERY)).await;
    }
}

impl Mailboxes {
    fn register() -> prometheus::Result<Self> {
        let by_box = |name: &str, help: &str| register_gauge_vec!(name, help, &["mailbox", "box"]);
        Ok(Self {
            up: register_gauge_vec!(
                "surehook_mailbox_up",
                "Whether the mailbox could be used when it was last asked.",
                &["mailbox"]
            )?,
            pending: by_box("surehook_mailbox_pending_rows", "Rows that are still to be handled.")?,
            lag: by_box("surehook_mailbox_lag_seconds", "How long the oldest due row has waited.")?,
            parked: by_box("surehook_mailbox_parked_rows", "Rows that wait for a person.")?,
        })
    }

    /// A database that did not answer keeps its last figures.
    fn set(&self, name: &str, status: Option<Status>) {
        self.up.with_label_values(&[name]).set(f64::from(status.is_some()));
        let outbox = status.as_ref().map(|status| vec![&status.outbox]);
        let inbox = status
            .as_ref()
            .map(|status| status.sources.iter().map(|source| &source.backlog).collect());
        for (side, backlogs) in [("outbox", outbox), ("inbox", inbox)] {
            // Looking a series up makes it, so it exists even before the first answer.
            let [pending, lag, parked] = [&self.pending, &self.lag, &self.parked]
                .map(|gauges| gauges.with_label_values(&[name, side]));
            let Some(backlogs) = backlogs else { continue };
            let sum = |count: fn(&&Backlog) -> i64| backlogs.iter().map(count).sum::<i64>() as f64;
            pending.set(sum(|rows| rows.pending + rows.retrying + rows.blocked));
            parked.set(sum(|rows| rows.parked));
            lag.set(backlogs.iter().map(|rows| rows.lag_seconds).fold(0.0, f64::max));
        }
    }
}
