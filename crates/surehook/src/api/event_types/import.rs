//! Event types from an OpenAPI document, by Svix's route.

use std::collections::HashSet;

use axum::extract::Request;
use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use surehook_core::audit::Draft;
use surehook_core::model::event_type::{EventType, EventTypeSettings};
use surehook_core::model::openapi::{self, Webhook};
use surehook_store::{Cursor, PageRequest, ReadTx, WriteTx};
use surehook_types::Invalid;
use surehook_types::name::EventTypeName;
use tokio::sync::Semaphore;
use utoipa::ToSchema;

use crate::api::access::{Authorized, RequestState, Routes, routes, to};
use crate::api::http::{ApiError, ApiResponse, Idempotency, Result, body, off_the_runtime, within};
use crate::yaml;

const MAX_BODY_BYTES: usize = 8 << 20;
const MAX_VALUES: usize = 500_000;
const MAX_DEPTH: usize = 64;

/// `replaceAll` reads at most this many pages of the catalogue.
const MAX_PAGES: usize = 20;
const PAGE_ITEMS: usize = 250;

/// A parsed document takes many times the room of its text, so a node holds one at a time.
static TURN: Semaphore = Semaphore::const_new(1);

pub fn routes() -> Routes {
    routes![import_event_types]
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct EventTypeImportIn {
    /// The document.
    #[schema(value_type = Option<Object>)]
    spec: Option<Box<RawValue>>,
    /// The document as YAML or JSON text, in place of `spec`.
    spec_raw: Option<String>,
    /// Changes nothing, and answers with what would be saved.
    dry_run: Option<bool>,
    /// Archives every event type that is not in the document.
    replace_all: Option<bool>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct EventTypeImportOut {
    pub data: ImportedEventTypes,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct ImportedEventTypes {
    /// Every event type in the document.
    pub modified: Vec<EventTypeName>,
    /// Those of them that are new.
    pub created: Vec<EventTypeName>,
    /// Those of them that were as the document says.
    pub unchanged: Vec<EventTypeName>,
    /// Those that `replaceAll` archives.
    pub archived: Vec<EventTypeName>,
    /// In a dry run, each of `modified` as it would be.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub to_modify: Vec<ImportedEventType>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ImportedEventType {
    name: EventTypeName,
    #[serde(flatten)]
    settings: EventTypeSettings,
}

/// Create or update an event type for each of an OpenAPI document's `webhooks` or `x-webhooks`.
///
/// All are saved or none. An archived one is brought back.
#[utoipa::path(post, path = "/event-type/import/openapi", tag = "Event types",
    request_body = EventTypeImportIn, responses((status = OK, body = EventTypeImportOut)))]
async fn import_event_types(
    api: Authorized<to::Administer>,
    idempotency: Idempotency,
    request: Request,
) -> Result<ApiResponse> {
    let (head, text) = request.into_parts();
    let text = api.bodies.read(&head, text, MAX_BODY_BYTES).await?;
    let EventTypeImportIn { spec, spec_raw, dry_run, replace_all } = body::parse(&text.bytes)?;
    let (field, document) = match (spec, spec_raw) {
        (Some(json), None) => ("spec", json.get().to_owned()),
        (None, Some(text)) => ("specRaw", text),
        _ => {
            let detail = "give the document as either spec or specRaw";
            return Err(ApiError::new(StatusCode::BAD_REQUEST, "bad_request", detail));
        }
    };

    let _turn = TURN.acquire().await.expect("never closed");
    let webhooks = read(&api, document).await?.map_err(|invalid| within(field, invalid))?;
    let dry_run = dry_run.unwrap_or(false);
    if dry_run {
        api.store.auditor().with(Draft::waive);
    }
    // A dry run's answer is large, and there is nothing to do only once.
    let idempotency = if dry_run { Idempotency(None) } else { idempotency };
    let import = move |tx: WriteTx| async move {
        let data = import(&tx, &webhooks, replace_all.unwrap_or(false), dry_run).await?;
        Ok(ApiResponse::new(StatusCode::OK, EventTypeImportOut { data }))
    };
    idempotency.write(&api.store, import).await.inspect(|_| api.forget_event_types())
}

/// Parses a document and compiles its schemas. It may take seconds, so call it outside any transaction.
async fn read(api: &RequestState, document: String) -> Result<Result<Vec<Webhook>, Invalid>> {
    let parse = move || {
        let options = yaml::options(MAX_VALUES, MAX_DEPTH);
        let document: Value = serde_saphyr::from_str_with_options(&document, options)
            .map_err(|error| Invalid::new("", yaml::describe(&error)))?;
        openapi::webhooks(&document)
    };
    let parsed = off_the_runtime(parse).await?;
    for webhook in parsed.iter().flatten() {
        let settings = webhook.apply(EventTypeSettings::default());
        if let Err(invalid) = api.intake.event_types.check_schemas(&settings).await? {
            return Ok(Err(webhook.locate(invalid)));
        }
    }
    Ok(parsed)
}

async fn import(
    tx: &WriteTx,
    webhooks: &[Webhook],
    replace_all: bool,
    dry_run: bool,
) -> Result<ImportedEventTypes> {
    let mut out = ImportedEventTypes::default();
    for webhook in webhooks {
        let name = webhook.name.clone();
        let present = tx.event_types().lock(&name).await?.map(|found| found.settings);
        let settings = webhook.apply(present.clone().unwrap_or_default());
        let is_unchanged = present.as_ref() == Some(&settings);
        out.modified.push(name.clone());
        out.created.extend(present.is_none().then(|| name.clone()));
        out.unchanged.extend(is_unchanged.then(|| name.clone()));
        if dry_run {
            out.to_modify.push(ImportedEventType { name, settings });
        } else if !is_unchanged {
            tx.event_types().save(&name, &settings, true).await?;
        }
    }

    if replace_all {
        let imported: HashSet<_> = out.modified.iter().collect();
        out.archived = live_names(tx).await?;
        out.archived.retain(|name| !imported.contains(name));
    }
    for name in out.archived.iter().filter(|_| !dry_run) {
        if let Some(EventType { settings, .. }) = tx.event_types().lock(name).await? {
            let archived = EventTypeSettings { archived: true, ..settings };
            tx.event_types().save(name, &archived, true).await?;
        }
    }
    Ok(out)
}

/// The event types that are not archived.
async fn live_names(tx: &ReadTx) -> Result<Vec<EventTypeName>> {
    let mut names = Vec::new();
    let mut cursor = None;
    for _ in 0..MAX_PAGES {
        let request = PageRequest { limit: PAGE_ITEMS, descending: false, cursor };
        let page = tx.event_types().list(false, request).await?;
        names.extend(page.items.into_iter().map(|event_type| event_type.name));
        if page.done {
            return Ok(names);
        }
        cursor = page.ends.map(|(_, last)| Cursor::After(last));
    }
    let problem = "works only on a catalogue of at most 5000 event types and 40 MiB";
    Err(Invalid::new("replaceAll", problem).into())
}
