//! Whose endpoints and messages a subcommand is about.

use anyhow::bail;
use clap::Args;
use serde::Deserialize;

use super::client::{API, Client, DEFAULT_APP, SOURCES};
use super::exit::Exit;
use super::session::{Name, Page, with_query};

#[derive(Args)]
#[command(next_help_heading = "Owner")]
pub struct Owner {
    /// An application's id or uid
    #[arg(long, global = true, conflicts_with_all = ["source", "notices"])]
    app: Option<Name>,

    /// A source's id or uid
    #[arg(long, global = true, conflicts_with = "notices")]
    source: Option<Name>,

    /// The operator's own notices
    #[arg(long, global = true)]
    notices: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Found {
    id: String,
    event_id: Option<String>,
    owner: FoundOwner,
}

#[derive(Deserialize)]
struct FoundOwner {
    path: String,
}

impl Owner {
    /// The base of its routes, if one was named.
    fn path(&self) -> Option<String> {
        match self {
            Self { app: Some(app), .. } => Some(format!("{API}/app/{app}")),
            Self { source: Some(source), .. } => Some(format!("{SOURCES}/{source}")),
            Self { notices, .. } => notices.then(|| format!("{API}/operational-webhook")),
        }
    }

    pub fn or_default(&self) -> String {
        self.path().unwrap_or_else(|| format!("{API}/app/{DEFAULT_APP}"))
    }

    /// For routes that cover everyone unless they are under an owner.
    pub fn or_everyone(&self) -> String {
        self.path().unwrap_or_else(|| API.to_owned())
    }

    /// A message's path.
    pub async fn message(&self, client: &Client, name: &Name) -> anyhow::Result<String> {
        self.locate(client, name).await.map(|(owner, message)| format!("{owner}/msg/{message}"))
    }

    /// A message's owner and name, as parts of a path. Someone with an id need not know whose it is.
    pub async fn locate(&self, client: &Client, name: &Name) -> anyhow::Result<(String, String)> {
        if let Some(owner) = self.path() {
            return Ok((owner, name.to_string()));
        }
        let search = with_query(&format!("{API}/search/msg?limit=250"), [("q", name)])?;
        let mut found = client.get::<Page<Found>>(&search).await?.data;
        // The search matches keys too.
        let name = name.as_str();
        found.retain(|it| it.id.eq_ignore_ascii_case(name) || it.event_id.as_deref() == Some(name));
        match &found[..] {
            [Found { id, owner, .. }] => Ok((owner.path.clone(), id.clone())),
            [] => bail!(Exit::NotFound.because("no message has this id or event id")),
            _ => {
                bail!(Exit::BadInput.because("several have this event id; give --app or --source"))
            }
        }
    }
}
