//! Whose endpoints and messages a subcommand is about.

use anyhow::bail;
use clap::Args;

use super::client::{API, Client, DEFAULT_APP, SOURCES};
use super::exit::Exit;
use super::output::note;
use super::session::{Name, with_query};
use crate::api::http::query::List;
use crate::api::messages::search::FoundOut;

const MAX_IDS_SHOWN: usize = 3;

/// Gives the application that is used when none is named, and says so on standard error. Otherwise
/// an empty list or a 404 would seem to be about every application.
pub fn default_app() -> &'static str {
    note(format_args!("Using the application {DEFAULT_APP}. Give --app for another."));
    DEFAULT_APP
}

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

impl Owner {
    /// The base of the owner's routes, if a flag named an owner.
    pub fn path(&self) -> Option<String> {
        match self {
            Self { app: Some(app), .. } => Some(format!("{API}/app/{app}")),
            Self { source: Some(source), .. } => Some(format!("{SOURCES}/{source}")),
            Self { notices, .. } => notices.then(|| format!("{API}/operational-webhook")),
        }
    }

    /// The flag that named the owner, after a space, for a command that is given as advice.
    pub fn flag(&self) -> String {
        match self {
            Self { app: Some(app), .. } => format!(" --app={app}"),
            Self { source: Some(source), .. } => format!(" --source={source}"),
            Self { notices: true, .. } => " --notices".to_owned(),
            _ => String::new(),
        }
    }

    /// The base of the owner's routes, or of the [`default_app`]'s if none was named.
    pub fn or_default(&self) -> String {
        self.path().unwrap_or_else(|| format!("{API}/app/{}", default_app()))
    }

    /// The base of a route that covers all owners if none was named.
    pub fn or_everyone(&self) -> String {
        self.path().unwrap_or_else(|| API.to_owned())
    }

    /// A message's path.
    pub async fn message(&self, client: &Client, name: &Name) -> anyhow::Result<String> {
        self.locate(client, name).await.map(|(owner, message)| format!("{owner}/msg/{message}"))
    }

    /// A message's owner and name, as parts of a path. If no owner was named, it searches them all.
    pub async fn locate(&self, client: &Client, name: &Name) -> anyhow::Result<(String, String)> {
        if let Some(owner) = self.path() {
            return Ok((owner, name.to_string()));
        }
        let search = with_query(&format!("{API}/search/msg?limit=250"), [("q", name)])?;
        let mut found = client.get::<List<FoundOut>>(&search).await?.data;
        // The search also finds messages by their key, which is not wanted here.
        let name = name.as_str();
        found.retain(|FoundOut { message, .. }| {
            message.id.to_string().eq_ignore_ascii_case(name)
                || message.event_id.as_deref() == Some(name)
        });
        match &found[..] {
            [FoundOut { message, owner, .. }] => Ok((owner.path.clone(), message.id.to_string())),
            [] => bail!(Exit::NotFound.because("no message has this id or event id")),
            several => {
                // One owner may have several too, from different origins.
                let ids =
                    several.iter().take(MAX_IDS_SHOWN).map(|found| found.message.id.to_string());
                bail!(Exit::BadInput.because(format_args!(
                    "several have this event id; give --app or --source, or a message's own id, \
                     such as {}",
                    ids.collect::<Vec<_>>().join(" or ")
                )))
            }
        }
    }
}
