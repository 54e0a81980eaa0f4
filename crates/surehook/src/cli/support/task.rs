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
use crate::config::values;

const POLL: Duration = Duration::from_millis(200);

#[derive(Args, Serialize)]
pub struct Period {
    /// A time, or how long ago, such as 2h
    #[arg(long, value_name = "WHEN", value_parser = values::moment)]
    since: Timestamp,

    /// [default: now]
    #[arg(long, value_name = "WHEN", value_parser = values::moment)]
    until: Option<Timestamp>,
}

impl Period {
    pub async fn run(self, session: &Session, path: &str) -> anyhow::Result<()> {
        let Session { client, output } = session;
        let mut item: Item = client.call(Method::POST, path, serde_json::to_vec(&self)?).await?;
        output.status("Started. It goes on if this command is stopped.");

        // Progress is measured in time, because the server does not count the period's messages first.
        let minutes = |until: Timestamp| (until - self.since).as_secs().div_ceil(60);
        let until = self.until.unwrap_or_else(|| SystemTime::now().into());
        let bar = progress_bar(minutes(until), "minutes of history")?;
        let Progress { examined, affected, error, .. } = loop {
            let TaskOut { id, status, data, .. } = serde_json::from_str(item.get())?;
            if status != TaskStatus::Running {
                break data;
            }
            bar.set_position(data.reached.map_or(0, minutes));
            tokio::time::sleep(POLL).await;
            item = client.get(&format!("{API}/task/{id}")).await?;
        };
        bar.finish_and_clear();

        match output.json {
            true => output.item(&item),
            false => say(format!("Messages looked at: {examined}. Queued to be sent: {affected}.")),
        }
        if let Some(error) = error {
            bail!("the task failed: {error}");
        }
        Ok(())
    }
}
