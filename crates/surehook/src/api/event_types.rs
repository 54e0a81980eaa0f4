//! The catalogue of event types. A name may contain `/`, which some SDKs do not escape.

use axum::Json;
use serde::Deserialize;
use surehook_core::model::event_type::{EventType, EventTypeSettings};
use surehook_store::{Error, WriteTx};
use surehook_types::Invalid;
use surehook_types::name::EventTypeName;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::api::http::answer::{Answer, Once};
use crate::api::http::body::Input;
use crate::api::http::document::Document;
use crate::api::http::path::At;
use crate::api::http::query::{Flag, List, Order, PageQuery, Query};
use crate::api::{Result, Routes, State};

const NOT_FOUND: Error = Error::NotFound("event type");

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_event_types, create_event_type)).routes(routes!(
        get_event_type,
        put_event_type,
        patch_event_type,
        delete_event_type
    ))
}

fn name(at: &At) -> Result<EventTypeName, Error> {
    at.name("event_type_name", "event type")
}

/// Checks the schemas that a body gives. Call it before the transaction, which must not wait for it.
async fn check_schemas(api: &State, body: &Document) -> Result<()> {
    let schemas = body.clone().take("schemas")?;
    let settings = EventTypeSettings { schemas, ..Default::default() };
    settings.check()?;
    Ok(api.intake.event_types.check_schemas(&settings).await??)
}

/// The path names the event type, and the body may only agree.
fn without_name(body: Document, name: &EventTypeName) -> Result<Document, Invalid> {
    let mut body = body.named_by_path("name", name)?;
    body.take::<EventTypeName>("name").map(|_| body)
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct ListQuery {
    #[param(inline)]
    include_archived: Flag,
    /// Whether schemas are included.
    #[param(inline)]
    with_content: Flag,
}

/// List event types. A portal token sees those with feature flags only if it has one of them.
#[utoipa::path(get, path = "/event-type", tag = "Event types", params(PageQuery, ListQuery),
    responses((status = OK, body = List<EventType>)))]
async fn list_event_types(
    api: State,
    Query(page): Query<PageQuery>,
    Query(ListQuery { include_archived, with_content }): Query<ListQuery>,
) -> Result<Json<List<EventType>>> {
    let request = page.request(Order::Ascending)?;
    let page = api
        .store
        .read(move |tx| async move { tx.event_types().list(include_archived.0, request).await });
    Ok(Json(List::of(page.await?, |mut event_type| {
        event_type.settings.schemas.take_if(|_| !with_content.0);
        event_type
    })))
}

#[derive(Deserialize, ToSchema)]
pub struct EventTypeIn {
    pub name: EventTypeName,
    #[serde(flatten)]
    pub settings: EventTypeSettings,
}

/// Create an event type, or bring back an archived one.
#[utoipa::path(post, path = "/event-type", tag = "Event types", request_body = EventTypeIn,
    responses((status = CREATED, body = EventType)))]
async fn create_event_type(
    api: State,
    once: Once,
    Input(mut body): Input<Document>,
) -> Result<Answer> {
    let name = body.take("name")?.ok_or(Invalid::new("name", "is required"))?;
    check_schemas(&api, &body).await?;
    let new = EventTypeIn { name, settings: body.create()? };
    let create = |tx: WriteTx| async move {
        Ok(Answer::saved(true, tx.event_types().save(&new.name, &new.settings, false).await?))
    };
    once.write(&api.store, create).await.inspect(|_| api.forget_event_types())
}

/// Get an event type.
#[utoipa::path(get, path = "/event-type/{*event_type_name}", tag = "Event types",
    responses((status = OK, body = EventType)))]
async fn get_event_type(api: State, at: At) -> Result<Json<EventType>> {
    let found =
        api.store.read(|tx| async move { tx.event_types().find(&name(&at)?).await }).await?;
    Ok(Json(found.ok_or(NOT_FOUND)?))
}

/// Replace or create an event type.
#[utoipa::path(put, path = "/event-type/{*event_type_name}", tag = "Event types",
    request_body = EventTypeSettings,
    responses((status = OK, body = EventType), (status = CREATED, body = EventType)))]
async fn put_event_type(api: State, at: At, Input(body): Input<Document>) -> Result<Answer> {
    let name = at.new_name("event_type_name")?;
    check_schemas(&api, &body).await?;
    let put = |tx: WriteTx| async move {
        let present = tx.event_types().lock(&name).await?.map(|it| it.settings);
        let created = present.is_none();
        let settings = without_name(body, &name)?.replace(&present.unwrap_or_default())?;
        Ok(Answer::saved(created, tx.event_types().save(&name, &settings, true).await?))
    };
    api.store.write(put).await.inspect(|_| api.forget_event_types())
}

/// Change some of an event type's fields.
#[utoipa::path(patch, path = "/event-type/{*event_type_name}", tag = "Event types",
    request_body = EventTypeSettings, responses((status = OK, body = EventType)))]
async fn patch_event_type(
    api: State,
    at: At,
    Input(body): Input<Document>,
) -> Result<Json<EventType>> {
    check_schemas(&api, &body).await?;
    let patch = |tx: WriteTx| async move {
        let EventType { name, settings, .. } =
            tx.event_types().lock(&name(&at)?).await?.ok_or(NOT_FOUND)?;
        let settings = without_name(body, &name)?.patch(&settings)?;
        Ok(tx.event_types().save(&name, &settings, true).await?)
    };
    api.store.write(patch).await.inspect(|_| api.forget_event_types()).map(Json)
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct DeleteQuery {
    /// Removes it from the catalogue instead.
    #[param(inline)]
    expunge: Flag,
}

/// Archive an event type, so that new messages of it are refused.
#[utoipa::path(delete, path = "/event-type/{*event_type_name}", tag = "Event types", params(DeleteQuery),
    responses((status = NO_CONTENT)))]
async fn delete_event_type(api: State, at: At, Query(query): Query<DeleteQuery>) -> Result<Answer> {
    let delete = move |tx: WriteTx| async move {
        let EventType { name, settings, .. } =
            tx.event_types().lock(&name(&at)?).await?.ok_or(NOT_FOUND)?;
        if query.expunge.0 {
            tx.event_types().delete(&name).await?;
        } else {
            tx.event_types()
                .save(&name, &EventTypeSettings { archived: true, ..settings }, true)
                .await?;
        }
        Ok(Answer::DONE)
    };
    api.store.write(delete).await.inspect(|_| api.forget_event_types())
}
