use anyhow::bail;
use clap::{Args, Subcommand, ValueEnum};
use http::Method;
use serde::{Serialize, Serializer};
use surehook_core::model::delivery;
use surehook_types::time::Timestamp;

use crate::api::applications::names::EndpointName;
use crate::api::http::query::List;
use crate::cli::support::exit::Exit;
use crate::cli::support::output::{self, Columns};
use crate::cli::support::owner::Owner;
use crate::cli::support::recovery::note_if_inbox;
use crate::cli::support::session::{Name, Paging, Remote, Session, with_query};
use crate::config::times;

const COLUMNS: Columns = &[
    ("id", "id"),
    ("time", "timestamp"),
    ("owner", "owner.name"),
    ("type", "eventType"),
    ("success", "deliveries.success"),
    ("pending", "deliveries.pending"),
    ("fail", "deliveries.fail"),
    ("canceled", "deliveries.canceled"),
    ("event id", "eventId"),
];

const UNWANTED_COLUMNS: Columns =
    &[("endpoint", "endpoint.id"), ("url", "endpoint.url"), ("why", "explanation")];

pub const ATTEMPT_COLUMNS: Columns = &[
    ("time", "timestamp"),
    ("message", "msgId"),
    ("endpoint", "endpointId"),
    ("result", "statusText"),
    ("answer", "errorKind|responseStatusCode"),
    ("ms", "responseDurationMs"),
    ("reply", "response"),
];

/// Find messages, and resend, cancel or skip them. `surehook send` publishes one.
///
/// A MESSAGE is an id or an event id. It is looked for everywhere, unless an owner is given.
#[derive(Args)]
pub struct Message {
    #[command(subcommand)]
    action: Action,

    #[command(flatten)]
    owner: Owner,

    #[command(flatten)]
    remote: Remote,
}

#[derive(Subcommand)]
enum Action {
    /// List those that match, newest first
    #[command(visible_alias = "search")]
    List {
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show one
    Get { message: Name },
    /// Print its payload. A file or a pipe gets the exact bytes
    Payload { message: Name },
    /// List its attempts, newest first
    Attempts {
        message: Name,
        #[command(flatten)]
        paging: Paging,
    },
    /// List the endpoints that do not want it, each with the condition that it misses
    UnwantedBy {
        message: Name,
        #[command(flatten)]
        paging: Paging,
    },
    /// Send it once more, under the same id
    Resend(Delivery),
    /// Cancel its pending delivery
    Cancel(Delivery),
    /// Let its key go on without it
    Skip(Delivery),
    /// Erase its payload and the replies to it for good, and cancel its pending deliveries
    Erase { message: Name },
}

#[derive(Args, Serialize)]
struct Filter {
    /// A message id, an event id or a key
    #[serde(rename = "q")]
    query: Option<String>,

    /// With this value in its payload, such as an invoice's number. Give --app or --source too
    #[arg(long, value_name = "TEXT")]
    payload: Option<String>,

    /// With a delivery in this status
    #[arg(long, ignore_case = true)]
    status: Option<Status>,

    /// Of this type (repeats)
    #[arg(long = "type", value_name = "NAME")]
    event_types: Vec<String>,

    /// About this object
    #[arg(long)]
    key: Option<String>,

    /// In this channel
    #[arg(long)]
    channel: Option<String>,

    /// With this tag
    #[arg(long)]
    tag: Option<String>,

    /// A date, a time, or how long ago, such as 2030-01-31, yesterday or 2h
    #[arg(long, value_name = "WHEN", value_parser = times::moment)]
    #[serde(rename = "after")]
    since: Option<Timestamp>,

    /// The same, for the end. A date means its start
    #[arg(long, value_name = "WHEN", value_parser = times::moment)]
    #[serde(rename = "before")]
    until: Option<Timestamp>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Status {
    Success = delivery::Status::Success as isize,
    Pending = delivery::Status::Pending as isize,
    #[value(alias = "failed")]
    Fail = delivery::Status::Fail as isize,
    #[value(alias = "cancelled")]
    Canceled = delivery::Status::Canceled as isize,
}

impl Serialize for Status {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u8(*self as u8)
    }
}

#[derive(Args)]
struct Delivery {
    message: Name,

    /// An endpoint's id or uid [default: the message's only one]
    #[arg(long)]
    endpoint: Option<Name>,
}

impl Message {
    pub async fn run(self) -> anyhow::Result<()> {
        let session = &self.remote.open()?;
        let owner = &self.owner;
        let find = async |message| owner.message(&session.client, &message).await;
        match self.action {
            Action::List { filter, paging } => {
                if filter.payload.is_some() && owner.path().is_none() {
                    bail!(Exit::BadInput.because("--payload needs --app, --source or --notices"));
                }
                let path = with_query(&format!("{}/search/msg", owner.or_everyone()), filter)?;
                let path = with_query(&path, [("with_content", session.output.json)])?;
                session.list(&path, COLUMNS, paging).await
            }
            Action::Get { message } => session.show(&find(message).await?).await,
            Action::Payload { message } => {
                let path = format!("{}/payload", find(message).await?);
                let payload = session.client.fetch(Method::GET, &path, "").await?;
                output::payload(&payload);
                Ok(())
            }
            Action::UnwantedBy { message, paging } => {
                let path = owner.message(&session.client, &message).await?;
                session.list(&format!("{path}/unwanted-by"), UNWANTED_COLUMNS, paging).await
            }
            Action::Attempts { message, paging } => {
                let (base, message) = owner.locate(&session.client, &message).await?;
                session
                    .list(&format!("{base}/attempt/msg/{message}"), ATTEMPT_COLUMNS, paging)
                    .await
            }
            Action::Resend(delivery) => {
                delivery.act(session, owner, "resend", "Queued to be sent.").await
            }
            Action::Cancel(delivery) => delivery.act(session, owner, "cancel", "Canceled.").await,
            Action::Skip(delivery) => delivery.act(session, owner, "skip", "Skipped.").await,
            Action::Erase { message } => {
                let path = format!("{}/content", find(message).await?);
                session.act(Method::DELETE, &path, "Erased.").await
            }
        }
    }
}

impl Delivery {
    async fn act(
        self,
        session: &Session,
        owner: &Owner,
        action: &str,
        done: &str,
    ) -> anyhow::Result<()> {
        let (owner, message) = owner.locate(&session.client, &self.message).await?;
        let endpoints = format!("{owner}/msg/{message}/endpoint");
        let endpoint = match self.endpoint {
            Some(endpoint) => endpoint.to_string(),
            None => only_id(&session.client.get(&endpoints).await?, action)?,
        };
        session.act(Method::POST, &format!("{endpoints}/{endpoint}/{action}"), done).await?;
        if action == "resend" {
            note_if_inbox(session, &format!("{owner}/endpoint/{endpoint}")).await;
        }
        Ok(())
    }
}

fn only_id(endpoints: &List<EndpointName>, action: &str) -> anyhow::Result<String> {
    let ids: Vec<_> = endpoints.data.iter().map(|endpoint| endpoint.id.to_string()).collect();
    let problem = match &ids[..] {
        [only] => return Ok(only.to_owned()),
        [] if action == "resend" => "it has no delivery; give --endpoint".to_owned(),
        [] => format!("it has no delivery to {action}"),
        _ => format!("it has several deliveries; give --endpoint, from {}", ids.join(", ")),
    };
    bail!(Exit::BadInput.because(problem))
}
