use clap::builder::BoolishValueParser;
use clap::{Args, Subcommand};
use http::Method;
use serde::Serialize;
use serde_json::{Map, Value, json};
use surehook_core::dispatch::lane::{Health, HealthState};
use surehook_types::time::Seconds;

use super::message::ATTEMPT_COLUMNS;
use crate::cli::support::authentication::AuthenticationAction;
use crate::cli::support::output::Columns;
use crate::cli::support::owner::Owner;
use crate::cli::support::preview::PreviewOptions;
use crate::cli::support::recovery::{DeliverAllOptions, note_if_inbox, retry_now};
use crate::cli::support::resource::{Fields, Manage};
use crate::cli::support::script::TransformationOptions;
use crate::cli::support::session::{Name, Paging, Remote, with_query};
use crate::cli::support::subscription::SubscriptionFlags;
use crate::cli::support::task::Period;
use crate::config::values;

const BLOCKED_COLUMNS: Columns =
    &[("message", "msgId"), ("sequence", "sequence"), ("waiting", "waiting"), ("key", "key")];

/// Manage endpoints, and get their deliveries going again.
///
/// An ID is an endpoint's id or uid. Unless an owner is given, that is the application demo.
#[derive(Args)]
pub struct Endpoint {
    #[command(subcommand)]
    action: Action,

    #[command(flatten)]
    owner: Owner,

    #[command(flatten)]
    remote: Remote,
}

#[derive(Subcommand)]
enum Action {
    #[command(flatten)]
    Manage(Box<Manage<EndpointFields>>),
    /// Show its state, the cause, and its backlog
    Health { id: Name },
    /// List its attempts, newest first
    Attempts {
        id: Name,
        #[command(flatten)]
        paging: Paging,
    },
    /// List the keys that wait behind a message that failed for good
    Blocked {
        id: Name,
        #[command(flatten)]
        paging: Paging,
    },
    /// Stop sending to it. It goes on collecting deliveries
    Pause { id: Name },
    /// End a pause, or enable it after a 410
    Resume { id: Name },
    /// Enable it. If a 410 disabled it, it is sent what it missed
    Enable {
        id: Name,
        /// Whether it is sent what it missed, whoever disabled it
        #[arg(long, value_name = "BOOL", value_parser = BoolishValueParser::new())]
        replay_missed: Option<bool>,
    },
    /// Make its waiting deliveries due, and end a hold
    RetryNow { id: Name },
    /// Resume or enable it, send all that it has not received, and wait for the result
    DeliverAll {
        id: Name,
        #[command(flatten)]
        options: DeliverAllOptions,
    },
    /// Send again what failed for good
    Recover {
        id: Name,
        #[command(flatten)]
        period: Period,
    },
    /// Send what it never got, as before it was created
    ReplayMissing {
        id: Name,
        #[command(flatten)]
        period: Period,
    },
    /// Take its failed deliveries off the list of what needs attention. They can still be recovered
    DismissFailures { id: Name },
    /// Send it a test event
    Test { id: Name },
    /// Show the script that changes its requests, after any changes
    Transformation {
        id: Name,
        #[command(flatten)]
        options: TransformationOptions,
    },
    /// Show what other event types, another filter or another script would do to the latest messages
    Preview {
        id: Name,
        #[command(flatten)]
        options: Box<PreviewOptions>,
    },
    /// Show the key that verifies its signatures
    Secret { id: Name },
    /// Replace its secret
    RotateSecret {
        id: Name,
        /// How long the old secret goes on signing too
        #[arg(long, value_name = "TIME", default_value = "24h", value_parser = values::seconds)]
        grace: Seconds,
    },
    /// Show its custom headers, after any changes
    Headers {
        id: Name,
        /// NAME:VALUE sets one, and NAME: removes one
        #[arg(value_parser = header)]
        changes: Vec<(String, Value)>,
    },
    #[command(flatten)]
    Authentication(Box<AuthenticationAction>),
}

#[derive(Args, Serialize)]
#[serde(rename_all = "camelCase")]
struct EndpointFields {
    /// Where it receives
    #[arg(long, value_name = "URL")]
    #[serde(rename = "url")]
    to: Option<String>,

    /// Your own id for it
    #[arg(long)]
    uid: Option<String>,

    /// A note for people
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,

    #[command(flatten)]
    #[serde(flatten)]
    subscription: SubscriptionFlags,

    /// How events that share a key are sent: none, fifo or latest
    #[arg(long, value_name = "MODE", value_parser = values::word)]
    ordering: Option<String>,

    /// Requests a second
    #[arg(long, value_name = "RATE")]
    throttle_rate: Option<u32>,

    /// Also sign its requests as this provider does: stripe or github
    #[arg(long, value_name = "PROVIDER", value_parser = values::word)]
    #[serde(rename = "extraSignature.provider")]
    extra_signature: Option<String>,

    /// The secret of that second signature
    #[arg(long, value_name = "SECRET")]
    #[serde(rename = "extraSignature.secret")]
    extra_secret: Option<String>,

    /// Whether it gets no new deliveries
    #[arg(long, value_name = "BOOL", value_parser = BoolishValueParser::new())]
    disabled: Option<bool>,
}

impl Fields for EndpointFields {
    const LIST_QUERY: &str = "?with_health=true";
    const COLUMNS: Columns = &[
        ("id", "id"),
        ("uid", "uid"),
        ("state", "health.state"),
        ("backlog", "health.backlog"),
        ("url", "url"),
    ];
    const URL_ADVICE: Option<&str> = Some("An endpoint's URL is --to; --url is the server's");

    fn check(body: &Value, is_new: bool) -> Result<(), &'static str> {
        match is_new {
            true if body["url"].is_null() => {
                Err("give the endpoint's URL as --to; --url is the server's")
            }
            false if *body == json!({}) => {
                Err("there is nothing to change. An endpoint's URL is --to; --url is the server's")
            }
            _ => Ok(()),
        }
    }
}

impl Endpoint {
    pub async fn run(self) -> anyhow::Result<()> {
        let session = self.remote.open()?;
        let owner = self.owner.or_default();
        let at = |id: Name, route: &str| format!("{owner}/endpoint/{id}/{route}");
        let arguments = |id: &Name| format!("{id}{}", self.owner.flag());
        let replay = async |id: Name, period: Period, route: &str| -> anyhow::Result<()> {
            period.run(&session, &at(id.clone(), route)).await?;
            note_if_inbox(&session, &format!("{owner}/endpoint/{id}")).await;
            Ok(())
        };
        match self.action {
            Action::Manage(action) => action.run(&session, &format!("{owner}/endpoint")).await,
            Action::Health { id } => session.show(&at(id, "health")).await,
            Action::Attempts { id, paging } => {
                let path = format!("{owner}/attempt/endpoint/{id}");
                session.list(&path, ATTEMPT_COLUMNS, paging).await
            }
            Action::Blocked { id, paging } => {
                session.list(&at(id, "blocked"), BLOCKED_COLUMNS, paging).await
            }
            Action::Pause { id } => session.act(Method::POST, &at(id, "pause"), "Paused.").await,
            Action::Resume { id } => {
                session.client.fetch(Method::POST, &at(id.clone(), "resume"), "{}").await?;
                let health: Health = session.client.get(&at(id.clone(), "health")).await?;
                session.output.status(match health.state {
                    HealthState::Disabled => format!(
                        "It is not paused, but still disabled. Run `surehook endpoint enable {}`.",
                        arguments(&id)
                    ),
                    _ => "Resumed.".to_owned(),
                });
                Ok(())
            }
            Action::Enable { id, replay_missed } => {
                let path = format!("{owner}/endpoint/{id}");
                let path = with_query(&path, [("replay_missed", replay_missed)])?;
                session.change(Method::PATCH, &path, json!({"disabled": false})).await
            }
            Action::RetryNow { id } => retry_now(&session, &format!("{owner}/endpoint/{id}")).await,
            Action::DeliverAll { id, options } => {
                options.run(&session, &format!("{owner}/endpoint/{id}"), &arguments(&id)).await
            }
            Action::Recover { id, period } => replay(id, period, "recover").await,
            Action::ReplayMissing { id, period } => replay(id, period, "replay-missing").await,
            Action::DismissFailures { id } => {
                session.act(Method::POST, &at(id, "dismiss-failures"), "Dismissed.").await
            }
            Action::Test { id } => {
                let body = json!({"eventType": "surehook.ping"});
                session.change(Method::POST, &at(id, "send-example"), body).await
            }
            Action::Authentication(action) => action.run(&session, at).await,
            Action::Transformation { id, options } => {
                options.run(&session, &at(id, "transformation")).await
            }
            Action::Preview { id, options } => {
                options.run(&session, &format!("{owner}/endpoint/{id}")).await
            }
            Action::Secret { id } => session.show(&at(id, "secret")).await,
            Action::RotateSecret { id, grace } => {
                let body = json!({"gracePeriodSeconds": grace});
                session.change(Method::POST, &at(id, "secret/rotate?with_body=true"), body).await
            }
            Action::Headers { id, changes } => {
                let path = at(id, "headers");
                if !changes.is_empty() {
                    let body = json!({"headers": Map::from_iter(changes)});
                    session.client.fetch(Method::PATCH, &path, body.to_string()).await?;
                }
                session.show(&path).await
            }
        }
    }
}

fn header(text: &str) -> Result<(String, Value), &'static str> {
    let (name, value) = text.split_once(':').ok_or("must be like X-Team:billing")?;
    Ok((name.trim().to_owned(), Some(value.trim()).filter(|value| !value.is_empty()).into()))
}
