use clap::Args;
use serde::Deserialize;
use surehook_types::time::Timestamp;

use crate::cli::support::output::{one_line, say};
use crate::cli::support::owner::Owner;
use crate::cli::support::session::{Name, Remote};

/// Say where a message is, who will try it next and when, and why it stopped.
#[derive(Args)]
pub struct Explain {
    /// An id or an event id. It is looked for everywhere, unless an owner is given
    message: Name,

    #[command(flatten)]
    owner: Owner,

    #[command(flatten)]
    remote: Remote,
}

#[derive(Deserialize)]
struct Explanation {
    message: Message,
    owner: Whose,
    summary: String,
    deliveries: Vec<Delivery>,
    done: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    id: String,
    event_type: String,
    timestamp: Timestamp,
}

#[derive(Deserialize)]
struct Whose {
    id: String,
    uid: Option<String>,
    name: String,
    kind: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Delivery {
    endpoint_id: String,
    endpoint: Option<Endpoint>,
    stage: String,
    explanation: String,
    last_attempt: Option<Attempt>,
    next_attempt_at: Option<Timestamp>,
    node: Option<String>,
    actions: Vec<String>,
}

#[derive(Deserialize)]
struct Endpoint {
    url: String,
}

#[derive(Deserialize)]
struct Attempt {
    response: String,
}

impl Explain {
    pub async fn run(self) -> anyhow::Result<()> {
        let session = self.remote.open()?;
        let path = format!("{}/explain", self.owner.message(&session.client, &self.message).await?);
        if session.output.json {
            return session.show(&path).await;
        }
        let explanation: Explanation = session.client.get(&path).await?;
        explanation.lines().iter().for_each(|line| say(one_line(line)));
        Ok(())
    }
}

impl Explanation {
    fn lines(&self) -> Vec<String> {
        let Message { id, event_type, timestamp } = &self.message;
        let mut lines = vec![
            format!("{id}  {event_type}, accepted for {} at {timestamp}", self.owner.name),
            self.summary.clone(),
        ];
        for delivery in &self.deliveries {
            let Delivery { endpoint_id, stage, explanation, .. } = delivery;
            let url = delivery.endpoint.as_ref().map_or("(deleted)", |endpoint| &endpoint.url);
            lines.extend([String::new(), format!("{endpoint_id}  {url}")]);
            let mut add = |label: &str, text: &str| lines.push(format!("  {label:<10}  {text}"));
            add(stage, explanation);
            let reply = delivery.last_attempt.as_ref().map(|attempt| &attempt.response);
            if let Some(reply) = reply.filter(|reply| !reply.is_empty()) {
                add("last reply", &format!("{reply:.200}"));
            }
            if let Some(at) = delivery.next_attempt_at {
                add(
                    "next",
                    &format!("{at}, by {}", delivery.node.as_deref().unwrap_or("any node")),
                );
            }
            for action in &delivery.actions {
                add(&format!("to {action}"), &self.command(action, endpoint_id));
            }
        }
        if !self.done {
            lines.extend([String::new(), "It has more deliveries than these.".to_owned()]);
        }
        lines
    }

    fn command(&self, action: &str, endpoint: &str) -> String {
        let name = self.owner.uid.as_ref().unwrap_or(&self.owner.id);
        let owner = match self.owner.kind.as_str() {
            "application" => format!("--app={name}"),
            "source" => format!("--source={name}"),
            _ => "--notices".to_owned(),
        };
        match action {
            "resume" => format!("surehook endpoint resume {endpoint} {owner}"),
            "enable" => format!("surehook endpoint update {endpoint} --disabled=false {owner}"),
            _ => format!("surehook message {action} {} --endpoint={endpoint}", self.message.id),
        }
    }
}
