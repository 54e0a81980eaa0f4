//! List, get, create, update and delete, written once for every kind of resource.

use std::path::PathBuf;

use anyhow::Context;
use clap::{Args, Subcommand};
use http::Method;
use serde::Serialize;
use serde_json::{Map, Value, json};
use surehook_types::Invalid;

use super::client::bad_input;
use super::exit::Exit;
use super::input::read_text;
use super::output::Columns;
use super::session::{Item, Name, Paging, Session};
use crate::api::http::MUST_BE_TEXT;

const METADATA_ENTRY: &str = "metadata.";

/// A resource's most used fields, as flags. They serialise under the API's names.
pub trait Fields: Args + Serialize {
    const COLUMNS: Columns;
    /// Asks for what the columns need beyond the usual fields.
    const LIST_QUERY: &str = "";
    /// Asks for a deletion for good, where the route does less by default.
    const DELETE_QUERY: &str = "";

    /// What to say if the resource has a URL of its own, which a slip could give as `--url`. The
    /// token is then sent only to what answers like Surehook.
    const URL_ADVICE: Option<&str> = None;

    /// Refuses a request that must not even be sent.
    fn check(_body: &Value, _is_new: bool) -> Result<(), &'static str> {
        Ok(())
    }
}

#[derive(Subcommand)]
pub enum Manage<F: Fields> {
    /// List them
    List(Paging),
    /// Show one
    Get {
        /// Its id or uid
        id: Name,
    },
    /// Create one
    Create(Settings<F>),
    /// Change the given settings of one, and keep the rest
    Update {
        /// Its id or uid
        id: Name,
        #[command(flatten)]
        settings: Settings<F>,
    },
    /// Delete one for good
    Delete {
        /// Its id or uid
        id: Name,
    },
}

impl<F: Fields> Manage<F> {
    pub async fn run(self, session: &Session, all: &str) -> anyhow::Result<()> {
        match self {
            Self::List(paging) => {
                session.list(&format!("{all}{}", F::LIST_QUERY), F::COLUMNS, paging).await
            }
            Self::Get { id } => session.show(&format!("{all}/{id}")).await,
            Self::Create(settings) => settings.send(session, Method::POST, all).await,
            Self::Update { id, settings } => {
                settings.send(session, Method::PATCH, &format!("{all}/{id}")).await
            }
            Self::Delete { id } => {
                let path = format!("{all}/{id}{}", F::DELETE_QUERY);
                session.act(Method::DELETE, &path, "Deleted.").await
            }
        }
    }
}

#[derive(Args)]
pub struct Settings<F: Fields> {
    #[command(flatten)]
    fields: F,

    /// Any field of the API, such as metadata.team=billing; null resets one (repeats)
    #[arg(long, value_name = "FIELD=VALUE", value_parser = assignment)]
    set: Vec<(String, Value)>,

    /// A JSON file of fields, or - for standard input. Flags win over it
    #[arg(long, value_name = "FILE")]
    data: Option<PathBuf>,
}

impl<F: Fields> Settings<F> {
    async fn send(self, session: &Session, method: Method, path: &str) -> anyhow::Result<()> {
        session.output.item(&self.call(session, method, path, |_| {}).await?);
        Ok(())
    }

    /// Sends the settings once `complete` has added to them, and gives the answer.
    pub async fn call(
        self,
        session: &Session,
        method: Method,
        path: &str,
        complete: impl FnOnce(&mut Value),
    ) -> anyhow::Result<Item> {
        let assigned: Vec<_> = self.set.iter().map(|(field, _)| field.clone()).collect();
        let mut body = self.body(method == Method::POST)?;
        complete(&mut body);
        if let Some(advice) = F::URL_ADVICE
            && !session.client.is_surehook().await?
        {
            let cause = session.client.not_surehook();
            return Err(Exit::BadInput.because(format_args!("{cause}. {advice}")).into());
        }
        let reply = session.client.request(method, path, body.to_string()).await?;
        let unquoted = bad_input(&reply)
            .filter(|invalid| invalid.problem == MUST_BE_TEXT && assigned.contains(&invalid.field));
        match (session.client.parse(reply), unquoted) {
            (Err(error), Some(Invalid { field, .. })) => Err(Exit::BadInput
                .because(format_args!(
                    "{error}; text that looks like JSON needs quotes: --set '{field}=\"TEXT\"'"
                ))
                .into()),
            (answer, _) => answer,
        }
    }

    fn body(self, is_new: bool) -> anyhow::Result<Value> {
        let mut body = Value::Object(self.file().context(Exit::BadInput.because("--data"))?);
        let flags: Map<_, _> = serde_json::from_value(json!(self.fields))?;
        let given = flags.into_iter().filter(|(_, value)| !value.is_null());
        for (path, value) in given.chain(self.set) {
            // Send `metadata.NAME` as one key, so that the API changes that entry and keeps the others.
            if path.starts_with(METADATA_ENTRY) {
                body[path] = value;
                continue;
            }
            let field = path.split('.').fold(&mut body, |parent, step| {
                if !parent.is_object() {
                    *parent = json!({});
                }
                &mut parent[step]
            });
            *field = value;
        }
        F::check(&body, is_new).map_err(|problem| Exit::BadInput.because(problem))?;
        Ok(body)
    }

    fn file(&self) -> anyhow::Result<Map<String, Value>> {
        let Some(path) = &self.data else { return Ok(Map::new()) };
        serde_json::from_str(&read_text(path)?).context("must be one JSON object")
    }
}

/// Parses `FIELD=VALUE`. The value is read as JSON if it is valid JSON, and otherwise as text. An
/// entry of the metadata is text even if it looks like a number.
fn assignment(text: &str) -> Result<(String, Value), &'static str> {
    let (path, value) = text.split_once('=').ok_or("must be like retry.maxAttempts=5")?;
    let path = path.trim();
    let fits =
        |json: &Value| json.is_null() || json.is_string() || !path.starts_with(METADATA_ENTRY);
    let json = serde_json::from_str(value).ok().filter(fits);
    Ok((path.to_owned(), json.unwrap_or_else(|| value.into())))
}
