use clap::{Args, Subcommand};
use http::Method;
use serde::Serialize;
use serde_json::json;
use surehook_types::time::Seconds;

use crate::cli::support::client::API;
use crate::cli::support::output::Columns;
use crate::cli::support::resource::{Fields, Manage};
use crate::cli::support::session::{Name, Paging, Remote};
use crate::config::values;

/// Manage applications: the customers or systems that messages are for.
#[derive(Args)]
pub struct App {
    #[command(subcommand)]
    action: Action,

    #[command(flatten)]
    remote: Remote,
}

#[derive(Subcommand)]
enum Action {
    #[command(flatten)]
    Manage(Manage<AppFields>),
    /// List those with a text in their name or uid
    Search {
        /// In any letter case
        text: Name,
        #[command(flatten)]
        paging: Paging,
    },
    /// Make a link to the portal, for the application's owner
    Portal {
        /// Its id or uid
        id: Name,
        /// How long the link works
        #[arg(long, value_name = "TIME", default_value = "7d", value_parser = values::seconds)]
        expiry: Seconds,
        /// It shows no secret and changes nothing
        #[arg(long)]
        read_only: bool,
    },
    /// End all of its portal links
    ExpirePortal {
        /// Its id or uid
        id: Name,
    },
}

#[derive(Args, Serialize)]
#[serde(rename_all = "camelCase")]
struct AppFields {
    /// A name for people
    #[arg(long)]
    name: Option<String>,

    /// Your own id for it
    #[arg(long)]
    uid: Option<String>,

    /// Requests a second to each endpoint that sets no rate of its own
    #[arg(long, value_name = "RATE")]
    throttle_rate: Option<u32>,

    /// Where its owner is told of trouble
    #[arg(long, value_name = "ADDRESS")]
    notify_email: Option<String>,
}

impl Fields for AppFields {
    const COLUMNS: Columns =
        &[("id", "id"), ("uid", "uid"), ("created", "createdAt"), ("name", "name")];
}

impl App {
    pub async fn run(self) -> anyhow::Result<()> {
        let session = self.remote.open()?;
        match self.action {
            Action::Manage(action) => action.run(&session, &format!("{API}/app")).await,
            Action::Search { text, paging } => {
                session.list(&format!("{API}/app?q={text}"), AppFields::COLUMNS, paging).await
            }
            Action::Portal { id, expiry, read_only } => {
                let body = json!({"expiry": expiry, "readOnly": read_only});
                let path = format!("{API}/auth/app-portal-access/{id}");
                session.change(Method::POST, &path, body).await
            }
            Action::ExpirePortal { id } => {
                let path = format!("{API}/auth/app/{id}/expire-all");
                session.act(Method::POST, &path, "Its portal links have ended.").await
            }
        }
    }
}
