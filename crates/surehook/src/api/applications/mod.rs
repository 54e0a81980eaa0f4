//! `/api/v1/app`: applications.

pub mod names;

use axum::Json;
use serde::{Deserialize, Serialize};
use surehook_core::dispatch::lane::SWEEP;
use surehook_core::model::application::{Application, ApplicationSettings};
use surehook_store::{ApplicationFilter, Ref, WriteTx};
use surehook_types::id::{AppId, Id};
use surehook_types::time::Timestamp;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::api::http::answer::{Answer, Once};
use crate::api::http::body::Input;
use crate::api::http::document::Document;
use crate::api::http::path::{At, uid_to_create};
use crate::api::http::query::{Flag, List, Order, PageQuery, Query, bad_query};
use crate::api::{Result, Routes, State};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_applications, create_application)).routes(routes!(
        get_application,
        put_application,
        patch_application,
        delete_application
    ))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApplicationOut {
    pub id: AppId,
    #[serde(flatten)]
    pub settings: ApplicationSettings,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl From<Application> for ApplicationOut {
    fn from(Application { id, settings, updated_at }: Application) -> Self {
        Self { id, settings, created_at: id.time(), updated_at }
    }
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct ListQuery {
    #[param(inline)]
    exclude_apps_with_no_endpoints: Flag,
    /// Leaves out those whose endpoints are all disabled.
    #[param(inline)]
    exclude_apps_with_disabled_endpoints: Flag,
    #[param(ignore)]
    exclude_apps_with_svix_play_endpoints: Flag,
}

/// List applications.
#[utoipa::path(get, path = "/app", tag = "Applications", params(PageQuery, ListQuery),
    responses((status = OK, body = List<ApplicationOut>)))]
async fn list_applications(
    api: State,
    Query(page): Query<PageQuery>,
    Query(query): Query<ListQuery>,
) -> Result<Json<List<ApplicationOut>>> {
    if query.exclude_apps_with_svix_play_endpoints.0 {
        return Err(bad_query("exclude_apps_with_svix_play_endpoints", "is not supported"));
    }
    let filter = ApplicationFilter {
        with_endpoints: query.exclude_apps_with_no_endpoints.0,
        with_enabled_endpoints: query.exclude_apps_with_disabled_endpoints.0,
    };
    let request = page.request(Order::Ascending)?;
    let page =
        api.store.read(move |tx| async move { tx.applications().list(filter, request).await });
    Ok(Json(List::of(page.await?, ApplicationOut::from)))
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct CreateQuery {
    /// Gives the application that has this uid, in place of a 409.
    #[param(inline)]
    get_if_exists: Flag,
}

/// Create an application.
#[utoipa::path(post, path = "/app", tag = "Applications", params(CreateQuery),
    request_body = ApplicationSettings,
    responses((status = CREATED, body = ApplicationOut), (status = OK, body = ApplicationOut)))]
async fn create_application(
    api: State,
    once: Once,
    Query(query): Query<CreateQuery>,
    Input(body): Input<Document>,
) -> Result<Answer> {
    once.write(&api.store, move |tx| async move {
        let (application, created) = match query.get_if_exists {
            Flag(true) => tx.applications().ensure(body.create()?).await?,
            Flag(false) => (tx.applications().create(body.create()?).await?, true),
        };
        Ok(Answer::saved(created, ApplicationOut::from(application)))
    })
    .await
}

/// Get an application. A portal token gets neither its metadata nor its email.
#[utoipa::path(get, path = "/app/{app_id}", tag = "Applications",
    responses((status = OK, body = ApplicationOut)))]
async fn get_application(api: State, at: At) -> Result<Json<ApplicationOut>> {
    let name = at.app_ref()?;
    let application =
        api.store.read(|tx| async move { tx.applications().get(&name).await }).await?;
    let settings = api.viewer.application(application.settings);
    Ok(Json(Application { settings, ..application }.into()))
}

/// Replace an application's settings, or create one with the uid in the path.
#[utoipa::path(put, path = "/app/{app_id}", tag = "Applications", request_body = ApplicationSettings,
    responses((status = OK, body = ApplicationOut), (status = CREATED, body = ApplicationOut)))]
async fn put_application(api: State, at: At, Input(body): Input<Document>) -> Result<Answer> {
    let name: Ref<AppId> = at.new_name("app_id")?;
    let put = |tx: WriteTx| async move {
        let body = body.keeping_name(&name);
        let (application, created) = match tx.applications().find(&name).await? {
            Some(application) => (application, false),
            None => {
                let uid = uid_to_create(name, "application")?;
                tx.applications().ensure(body.clone().named_by_path("uid", &uid)?.create()?).await?
            }
        };
        let edit = |present: &_| body.replace(present);
        let application = if created {
            application
        } else {
            tx.applications().update(application.id, edit).await?
        };
        Ok(Answer::saved(created, ApplicationOut::from(application)))
    };
    api.store.write(put).await
}

/// Change some of an application's settings.
#[utoipa::path(patch, path = "/app/{app_id}", tag = "Applications", request_body = ApplicationSettings,
    responses((status = OK, body = ApplicationOut)))]
async fn patch_application(
    api: State,
    at: At,
    Input(body): Input<Document>,
) -> Result<Json<ApplicationOut>> {
    let patched = api.store.write(|tx| async move {
        tx.applications().update(at.app(&tx).await?, |present| body.patch(present)).await
    });
    Ok(Json(patched.await?.into()))
}

/// Delete an application, with its endpoints and its history.
#[utoipa::path(delete, path = "/app/{app_id}", tag = "Applications", responses((status = NO_CONTENT)))]
async fn delete_application(api: State, at: At) -> Result<Answer> {
    let delete = |tx: WriteTx| async move {
        let app = at.app(&tx).await?;
        tx.applications().delete(app).await.map(|()| app)
    };
    until_stopped(&api, api.store.write(delete).await?).await;
    Ok(Answer::DONE)
}

/// Waits until nothing more is sent for a deleted application: its endpoints are gone, or each of
/// their lanes has had to read the store since.
pub async fn until_stopped(api: &State, app: AppId) {
    tokio::time::timeout(SWEEP, api.store.wait_for_chores(app)).await.ok();
}
