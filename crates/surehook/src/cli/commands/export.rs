use clap::Args;
use futures_util::{StreamExt, TryStreamExt, stream};
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;

use crate::api::declared::{ExportedOut, Kind};
use crate::cli::support::client::{AT_ONCE, Client};
use crate::cli::support::declared::{self, SECTIONS, endpoints_of};
use crate::cli::support::output::write;
use crate::cli::support::session::Remote;
use crate::cli::support::variables;

/// These fields come first, since they say what an entry is.
const FIRST: [&str; 6] = ["id", "uid", "formerId", "name", "provider", "url"];

/// Print the server's settings as a file for `apply`, with *** for each secret.
#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    remote: Remote,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Member {
    Setting(Value),
    Endpoints(Vec<Entry>),
}

type Entry = IndexMap<String, Member>;

impl Export {
    pub async fn run(self) -> anyhow::Result<()> {
        let session = self.remote.open()?;
        // Nothing is printed before all is read, so that a failure leaves no half of a file.
        let mut file = IndexMap::new();
        for (section, kind) in SECTIONS {
            let exported = declared::export(&session.client, kind, None).await?;
            let entries = exported.into_iter().map(|it| with_endpoints(&session.client, kind, it));
            let entries: Vec<_> = stream::iter(entries).buffered(AT_ONCE).try_collect().await?;
            file.insert(section, entries);
        }

        if session.output.json {
            session.output.item(&file);
        } else {
            let options = serde_saphyr::ser_options! {
                compact_list_indent: false,
                folded_wrap_chars: usize::MAX,
            };
            write(serde_saphyr::to_string_with_options(&file, options)?.as_bytes());
        }
        Ok(())
    }
}

async fn with_endpoints(
    client: &Client,
    kind: Kind,
    exported: ExportedOut,
) -> anyhow::Result<Entry> {
    let mut endpoints = Vec::new();
    if let Some(kind) = endpoints_of(kind) {
        let exported = declared::export(client, kind, Some(&exported.id)).await?;
        endpoints.extend(exported.into_iter().map(|endpoint| entry(kind, endpoint)));
    }
    let mut entry = entry(kind, exported);
    if !endpoints.is_empty() {
        entry.insert("endpoints".into(), Member::Endpoints(endpoints));
    }
    Ok(entry)
}

fn entry(kind: Kind, exported: ExportedOut) -> Entry {
    let ExportedOut { id, uid, mut settings, .. } = exported;
    if uid.is_none() && kind != Kind::EventType {
        settings.insert("id".into(), id.into());
    }
    settings.iter_mut().for_each(|(field, value)| escape(field, value));
    let mut entry: Entry =
        settings.into_iter().map(|(field, value)| (field, Member::Setting(value))).collect();
    let place = |field: &str| FIRST.iter().position(|first| *first == field).unwrap_or(FIRST.len());
    entry.sort_by_cached_key(|field, _| place(field));
    entry
}

/// Keeps `apply` from taking text for a variable. It looks for none in code and in schemas.
fn escape(path: &str, value: &mut Value) {
    match value {
        _ if ["schemas", "transformation.code"].contains(&path) => {}
        Value::String(text) => *text = variables::escape(text),
        Value::Array(items) => items.iter_mut().for_each(|item| escape(path, item)),
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(name, value)| escape(&format!("{path}.{name}"), value));
        }
        _ => {}
    }
}
