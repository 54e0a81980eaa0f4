//! Gets an endpoint's deliveries going again, and says what came of that.

use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, bail};
use clap::Args;
use serde_json::{Value, json};
use surehook_core::dispatch::lane::{Health, HealthState};
use surehook_core::model::endpoint::Link;
use surehook_types::time::Timestamp;

use super::output::word;
use super::progress::progress_bar;
use super::session::Session;
use super::task::Watched;
use crate::api::messages::mailboxes::REPLAY_RUNS_NO_HANDLER;
use crate::api::tasks::TaskDeliveries;
use crate::config::times;

/// `deliver-all` does not wait for an attempt that is further off than this.
const NEXT_ATTEMPT_WITHIN: Duration = Duration::from_secs(5);

/// It also stops waiting once none of its deliveries has ended for this long.
const NEXT_ENDING_WITHIN: Duration = Duration::from_secs(60);

/// After messages are sent again: says so if that may run no handler. `endpoint` is its path in the API.
pub async fn note_if_inbox(session: &Session, endpoint: &str) {
    // The replay has happened, so a failure here must not make it look as if it had not.
    let settings = session.client.get::<Value>(endpoint).await.unwrap_or_default();
    if settings["url"].as_str().and_then(Link::of_inbox).is_some() {
        session.output.status(REPLAY_RUNS_NO_HANDLER);
    }
}

/// `endpoint` is its path in the API.
pub async fn retry_now(session: &Session, endpoint: &str) -> anyhow::Result<()> {
    let mut watched = Watched::start(session, &format!("{endpoint}/retry-now"), &json!({})).await?;
    while watched.is_running() {
        watched.poll().await?;
    }
    let health = health_of(session, endpoint).await?;
    let mut summary = format!(
        "Retries brought forward: {}. Pending now: {}.",
        watched.task.data.affected, health.backlog
    );
    if matches!(health.state, HealthState::Paused | HealthState::Disabled) {
        summary += &format!(" None goes while the endpoint is {}.", word(health.state));
    }
    watched.report(summary)
}

#[derive(Args)]
pub struct DeliverAllOptions {
    /// Send what it missed since then: a date, a time, or how long ago, such as 2h [default: since
    /// it was created, or for a source's first endpoint, since the source has had none]
    #[arg(long, value_name = "WHEN", value_parser = times::moment)]
    missed_since: Option<Timestamp>,
}

impl DeliverAllOptions {
    /// Fails unless the endpoint has received all that could be sent. `arguments` name it in a command.
    pub async fn run(
        self,
        session: &Session,
        endpoint: &str,
        arguments: &str,
    ) -> anyhow::Result<()> {
        let state = health_of(session, endpoint).await?.state;
        let resume = matches!(state, HealthState::Paused | HealthState::Disabled);
        let body = json!({"missedSince": self.missed_since, "resume": resume});
        let mut watched =
            Watched::start(session, &format!("{endpoint}/deliver-all"), &body).await?;
        if resume {
            session.output.status(format!("The endpoint is no longer {}.", word(state)));
        }

        let bar = progress_bar(0, "deliveries")?;
        let mut moved_at = Instant::now();
        let mut obstacle = None;
        while watched.is_running() || (counts(&watched)?.pending > 0 && obstacle.is_none()) {
            let affected = watched.task.data.affected as u64;
            let ended = affected.saturating_sub(counts(&watched)?.pending as u64);
            if watched.is_running() || ended != bar.position() {
                moved_at = Instant::now();
            }
            bar.set_length(affected);
            bar.set_position(ended);
            // The counts are read last, since an empty backlog also has no next attempt.
            if !watched.is_running() {
                let health = health_of(session, endpoint).await?;
                obstacle = find_obstacle(&health, moved_at.elapsed(), arguments);
            }
            watched.poll().await?;
        }
        bar.finish_and_clear();

        let counts = counts(&watched)?;
        watched.report(summary(counts))?;
        if let Some(obstacle) = obstacle.filter(|_| counts.pending > 0) {
            bail!("not all have been delivered yet: {obstacle}");
        }
        if counts.fail > 0 {
            bail!(
                "some deliveries failed for good; `surehook endpoint attempts {arguments}` shows why"
            );
        }
        if counts.taken_over > 0 {
            bail!("a later deliver-all has taken over those that were still pending");
        }
        Ok(())
    }
}

async fn health_of(session: &Session, endpoint: &str) -> anyhow::Result<Health> {
    session.client.get(&format!("{endpoint}/health")).await
}

fn counts(watched: &Watched<'_>) -> anyhow::Result<TaskDeliveries> {
    watched.task.data.deliveries.context("the server no longer has the task's counts")
}

/// Why it is no use to go on waiting. `still_for` is how long no delivery has ended.
fn find_obstacle(health: &Health, still_for: Duration, arguments: &str) -> Option<String> {
    let soon = Timestamp::from(SystemTime::now()) + NEXT_ATTEMPT_WITHIN;
    let is_sending =
        health.state == HealthState::Probing || health.next_attempt_at.is_some_and(|at| at <= soon);
    if is_sending && still_for < NEXT_ENDING_WITHIN {
        return None;
    }
    let blocked = (health.blocked_keys > 0).then(|| {
        format!("some keys are blocked, and `surehook endpoint blocked {arguments}` lists them")
    });
    let next = health.next_attempt_at.map(|at| format!("the next attempt is at {at}"));
    let causes: Vec<_> = [health.reason.clone(), blocked, next].into_iter().flatten().collect();
    Some(if causes.is_empty() { "they are still in line".into() } else { causes.join("; ") })
}

fn summary(counts: TaskDeliveries) -> String {
    let others = [
        ("Still pending", counts.pending),
        ("Failed", counts.fail),
        ("Canceled", counts.canceled),
        ("Taken over by a later task", counts.taken_over),
        ("Scheduled for later", counts.scheduled),
        ("Expired or erased, so not sent", counts.unsendable),
    ];
    let mut text = format!("Delivered: {}.", counts.success);
    for (label, count) in others.into_iter().filter(|&(_, count)| count > 0) {
        text += &format!(" {label}: {count}.");
    }
    text
}
