use clap::{Args, Subcommand};
use http::Method;
use serde::Serialize;
use serde_json::json;
use surehook_types::time::{Seconds, Timestamp};

use crate::api::http::query::List;
use crate::api::polling::poll::{PollOut, SkippedOut};
use crate::cli::support::client::API;
use crate::cli::support::output::{Columns, note, word};
use crate::cli::support::owner::default_app;
use crate::cli::support::resource::{Fields, Manage};
use crate::cli::support::session::{Item, Name, Remote, Session, with_query};
use crate::cli::support::subscription::SubscriptionFlags;
use crate::config::{times, values};

const CONSUMER_COLUMNS: Columns = &[
    ("name", "name"),
    ("stalled", "stalled"),
    ("last poll", "lastPolledAt"),
    ("oldest unread", "oldestUnreadAt"),
];

const MESSAGE_COLUMNS: Columns =
    &[("id", "id"), ("accepted", "timestamp"), ("type", "eventType"), ("key", "key")];

/// Manage an application's polling destinations, and read them.
///
/// An ID is a destination's id or uid.
#[derive(Args)]
pub struct Destination {
    #[command(subcommand)]
    action: Action,

    /// An application's id or uid [default: demo]
    #[arg(long, global = true)]
    app: Option<Name>,

    #[command(flatten)]
    remote: Remote,
}

#[derive(Subcommand)]
enum Action {
    #[command(flatten)]
    Manage(Box<Manage<DestinationFields>>),
    /// Make a token that can only poll it, in place of the one that it has
    RotateToken {
        id: Name,
        /// How long the new token lasts [default: for ever]
        #[arg(long, value_name = "TIME", value_parser = values::seconds)]
        expiry: Option<Seconds>,
        /// How long the old token still works
        #[arg(long, value_name = "TIME", default_value = "5min", value_parser = values::seconds)]
        grace: Seconds,
    },
    /// Print what a consumer has not read, and acknowledge it. --json has the payloads
    Poll { id: Name, consumer: Name },
    /// List its consumers, and how far behind each is
    Consumers { id: Name },
    /// Move a consumer back, to read messages again, or forward, to pass over them
    Seek {
        id: Name,
        consumer: Name,
        /// It goes on with the messages since then, such as 2h, yesterday or now
        #[arg(long, value_name = "WHEN", value_parser = times::moment)]
        since: Timestamp,
    },
    /// Delete a consumer, so that retention no longer waits for it
    DeleteConsumer { id: Name, consumer: Name },
}

#[derive(Args, Serialize)]
#[serde(rename_all = "camelCase")]
struct DestinationFields {
    #[arg(skip = "pollingEndpoint")]
    r#type: String,

    /// Your own id for it
    #[arg(long)]
    uid: Option<String>,

    #[command(flatten)]
    #[serde(flatten)]
    subscription: SubscriptionFlags,

    /// How long a message may stay unread before it needs attention [default: 1h]
    #[arg(long = "max-lag", value_name = "TIME", value_parser = values::seconds)]
    max_lag_seconds: Option<Seconds>,

    /// enabled, or disabled to refuse polls
    #[arg(long, value_parser = values::word)]
    status: Option<String>,
}

impl Fields for DestinationFields {
    const COLUMNS: Columns = &[
        ("id", "id"),
        ("uid", "uid"),
        ("status", "status"),
        ("stalled", "stalled"),
        ("oldest unread", "oldestUnreadAt"),
    ];
}

impl Destination {
    pub async fn run(self) -> anyhow::Result<()> {
        let session = self.remote.open()?;
        let app = match &self.app {
            Some(app) => format!("/app/{app}"),
            None => format!("/app/{}", default_app()),
        };
        match self.action {
            Action::Manage(action) => {
                action.run(&session, &format!("{API}{app}/destination")).await
            }
            Action::RotateToken { id, expiry, grace } => {
                let path = format!("{API}/auth{app}/poller/{id}/token/rotate");
                let body = json!({"expiry": expiry, "oldTokenExpiry": grace});
                session.change(Method::POST, &path, body).await
            }
            Action::Poll { id, consumer } => {
                drain(&session, &format!("{API}{app}/poller/{id}/consumer/{consumer}")).await
            }
            Action::Consumers { id } => {
                let path = format!("{API}{app}/destination/{id}/consumer");
                let consumers: List<Item> = session.client.get(&path).await?;
                session.output.table(CONSUMER_COLUMNS).print(&consumers.data);
                if consumers.data.is_empty() {
                    session.output.status("There are none.");
                }
                Ok(())
            }
            Action::Seek { id, consumer, since } => {
                let path = format!("{API}{app}/poller/{id}/consumer/{consumer}/seek");
                session.change(Method::POST, &path, json!({"after": since})).await
            }
            Action::DeleteConsumer { id, consumer } => {
                let path = format!("{API}{app}/destination/{id}/consumer/{consumer}");
                session.act(Method::DELETE, &path, "Deleted.").await
            }
        }
    }
}

/// Each page is acknowledged only once it has been printed, by the request for the next.
async fn drain(session: &Session, consumer: &str) -> anyhow::Result<()> {
    let mut table = session.output.table(MESSAGE_COLUMNS);
    let mut iterator = None;
    let mut printed = 0;
    loop {
        let path = with_query(consumer, [("iterator", &iterator)])?;
        let page: PollOut = session.client.get(&path).await?;
        table.print(&page.data);
        printed += page.data.len();
        for SkippedOut { id, reason } in &page.skipped {
            note(format_args!("{id} is skipped: {}", word(reason)));
        }
        if iterator.as_ref() == Some(&page.iterator) {
            break;
        }
        iterator = Some(page.iterator);
    }
    if printed == 0 {
        session.output.status("There is nothing new.");
    }
    Ok(())
}
