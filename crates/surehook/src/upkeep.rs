//! The loops that run background tasks, schedules and retention, and keep figures. Every node runs them all.

use std::sync::Arc;
use std::time::{Duration, Instant};

use surehook_store::{Retention, Store};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

/// How soon a task that another node started, or left behind, is noticed.
const TASK_POLL: Duration = Duration::from_secs(2);

/// Retention rests this much longer for each old row that it had to keep, so that reading a large,
/// old backlog again and again takes a small share of the database's time.
const REST_PER_ROW: Duration = Duration::from_millis(1);

/// Figures are kept this often, unless that would take more than a tenth of the time.
const FIGURES_EVERY: Duration = Duration::from_secs(1);

/// How often a node asks whether a sample of the database's size is due.
const SIZE_POLL: Duration = Duration::from_secs(300);

/// A duty that fails is only logged, since its loop tries again.
fn logged<T>(duty: &str, result: surehook_store::Result<T>) -> Option<T> {
    result.inspect_err(|error| tracing::warn!(%error, "{duty} must wait")).ok()
}

pub async fn sample_size(store: Store) {
    loop {
        logged("a sample of the database's size", store.sample_size().await);
        sleep(SIZE_POLL).await;
    }
}

pub async fn keep_figures(store: Store) {
    let mut pause = FIGURES_EVERY;
    loop {
        sleep(pause).await;
        let began = Instant::now();
        let kept = store.save_activity().await.and(store.count_backlogs().await);
        let kept = kept.and(store.fold_deferred_counts().await);
        let kept = kept.and(store.save_published_types().await);
        let kept = kept.and(store.save_token_uses().await);
        let took = logged("figures", kept).map(|()| began.elapsed());
        pause = (10 * took.unwrap_or_default()).clamp(FIGURES_EVERY, 10 * FIGURES_EVERY);
    }
}

/// Runs deferred fan-outs, which are deliveries in waiting, beside the other work and not behind it.
pub async fn run_tasks(store: Store, started: Arc<Notify>) {
    let (for_fan_outs, for_tasks) = (Notify::new(), Notify::new());
    let wake_both = async {
        loop {
            started.notified().await;
            for_fan_outs.notify_one();
            for_tasks.notify_one();
        }
    };
    tokio::join!(wake_both, fan_out(&store, &for_fan_outs), work(&store, &for_tasks));
}

async fn fan_out(store: &Store, started: &Notify) {
    loop {
        if logged("a fan-out", store.run_fan_out_step().await) != Some(true) {
            timeout(TASK_POLL, started.notified()).await.ok();
        }
    }
}

/// Runs tasks and chores, reviews the keys of `strict` sources, and gives pollers the messages whose
/// `deliverAt` has come.
async fn work(store: &Store, started: &Notify) {
    loop {
        let steps = [
            logged("a task", store.run_task_step().await),
            logged("a review of keys", store.review_keys().await),
            logged("pollers' scheduled messages", store.log_due_messages().await),
        ];
        if !steps.contains(&Some(true)) {
            timeout(TASK_POLL, started.notified()).await.ok();
        }
    }
}

/// Makes the events of cron sources. Their times are whole seconds of the database's clock.
pub async fn run_schedules(store: Store) {
    const SECOND: Duration = Duration::from_secs(1);
    loop {
        if logged("schedules", store.make_cron_events().await) != Some(true) {
            let now = store.clock().now();
            sleep(now.floor(SECOND) + SECOND - now).await;
        }
    }
}

fn pause_between_passes(retention: Duration) -> Duration {
    (retention / 10).clamp(Duration::from_millis(500), Duration::from_secs(300))
}

pub async fn prune_audit_log(store: Store, retention: Duration) {
    loop {
        logged("the audit log's retention", store.prune_audit_log(retention).await);
        sleep(pause_between_passes(retention)).await;
    }
}

pub async fn enforce_retention(store: Store, retention: Retention) {
    let pause = pause_between_passes(retention.history);
    loop {
        let spared = logged("retention", store.enforce_retention(retention).await);
        sleep(pause.max(REST_PER_ROW.mul_f64(spared.unwrap_or(0) as f64))).await;
    }
}
