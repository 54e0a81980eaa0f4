//! Starts a background task on an endpoint, and shows its progress until it ends.

use std::time::{Duration, SystemTime};

use anyhow::bail;
use clap::Args;
use http::Method;
use serde::Serialize;
use surehook_types::time::Timestamp;

use super::client::API;
use super::output::say;
use super::progress::progress_bar;
use super::session::{Item, Session};
use crate::api::tasks::{Progress, TaskOut, TaskStatus};
use crate::config::times;

const POLL: Duration = Duration::from_millis(200);

#[derive(Args, Serialize)]
pub struct Period {
    /// A date, a time, or how long ago, such as 2030-01-31, yesterday or 2h
    #[arg(long, value_name = "WHEN", value_parser = times::moment)]
    since: Timestamp,

    /// The same, for the end. A date means its start [default: now]
    #[arg(long, value_name = "WHEN", value_parser = times::moment)]
    until: Option<Timestamp>,
}

/// A task, as the server last described it.
pub struct Watched<'a> {
    session: &'a Session,
    /// The server's own text, for `--json`.
    item: Item,
    pub task: TaskOut,
}

impl<'a> Watched<'a> {
    pub async fn start(
        session: &'a Session,
        path: &str,
        body: &impl Serialize,
    ) -> anyhow::Result<Self> {
        let item: Item = session.client.call(Method::POST, path, serde_json::to_vec(body)?).await?;
        let watched = Self { session, task: serde_json::from_str(item.get())?, item };
        if watched.is_running() {
            session.output.status("Started. It goes on if this command is stopped.");
        }
        Ok(watched)
    }

    pub fn is_running(&self) -> bool {
        self.task.status == TaskStatus::Running
    }

    /// Waits a moment, and asks again.
    pub async fn poll(&mut self) -> anyhow::Result<()> {
        tokio::time::sleep(POLL).await;
        self.item = self.session.client.get(&format!("{API}/task/{}", self.task.id)).await?;
        self.task = serde_json::from_str(self.item.get())?;
        Ok(())
    }

    /// Prints the task, or for people its summary. Fails if the task did.
    pub fn report(&self, summary: String) -> anyhow::Result<()> {
        match self.session.output.json {
            true => self.session.output.item(&self.item),
            false => say(summary),
        }
        if let Some(error) = &self.task.data.error {
            bail!("the task failed: {error}");
        }
        Ok(())
    }
}

impl Period {
    pub async fn run(self, session: &Session, path: &str) -> anyhow::Result<()> {
        let mut watched = Watched::start(session, path, &self).await?;

        // Progress is measured in time, because the server does not count the period's messages first.
        let minutes = |until: Timestamp| (until - self.since).as_secs().div_ceil(60);
        let until = self.until.unwrap_or_else(|| SystemTime::now().into());
        let bar = progress_bar(minutes(until), "minutes of history")?;
        while watched.is_running() {
            bar.set_position(watched.task.data.reached.map_or(0, minutes));
            watched.poll().await?;
        }
        bar.finish_and_clear();

        let Progress { examined, affected, .. } = watched.task.data;
        watched.report(format!("Messages looked at: {examined}. Queued to be sent: {affected}."))
    }
}
