//! `/ingest/api/v1/source`: inbound sources, in Svix's shapes.

pub mod arrivals;
pub mod ingest;

use axum::Json;
use http::StatusCode;
use serde::{Deserialize, Serialize};
use surehook_core::source::{Source, SourceSettings};
use surehook_store::{Ref, SourceRecord, WriteTx};
use surehook_types::Invalid;
use surehook_types::id::{AppId, Id};
use surehook_types::time::{Seconds, Timestamp};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::api::endpoints::credentials::grace_period;
use crate::api::http::answer::{Answer, Once};
use crate::api::http::body::Input;
use crate::api::http::document::Document;
use crate::api::http::path::{At, uid_to_create};
use crate::api::http::query::{List, Order, PageQuery, Query};
use crate::api::{Api, Result, Routes, State};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_sources, create_source))
        .routes(routes!(get_source, put_source, patch_source, delete_source))
        .routes(routes!(rotate_source_token))
        .routes(routes!(rotate_source_secret))
        .routes(routes!(end_previous_source_secrets))
}

/// Only describes a body, which [`split`] reads.
#[derive(Serialize, ToSchema)]
pub struct SourceIn {
    #[serde(flatten)]
    pub settings: SourceSettings,
    #[schema(required = false)]
    pub config: Config,
    /// False if only its URL protects the source. A change that would turn verification off is
    /// refused, unless it gives `false` here.
    #[schema(required = false)]
    pub verified: bool,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The provider's secret, which is never read back. With `verify`, it may be given there.
    #[serde(skip_serializing)]
    #[schema(write_only)]
    pub secret: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SourceOut {
    pub id: AppId,
    #[serde(flatten)]
    pub given: SourceIn,
    /// Where the provider posts. It holds a token, so treat it as a secret.
    pub ingest_url: String,
    /// When each secret that has been rotated out stops verifying.
    pub previous_secrets_expire_at: Vec<Timestamp>,
    /// Requests that failed verification.
    pub refused: i64,
    pub duplicates: i64,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

/// What a body says of verification, beside the settings.
struct Verification {
    secret: Option<String>,
    verified: Option<bool>,
}

/// Takes out of a body what is no setting, such as what a client has read and sends back.
fn split(mut body: Document) -> Result<(Document, Verification), Invalid> {
    for field in ["ingestUrl", "previousSecretsExpireAt", "refused", "duplicates"] {
        body.take::<serde::de::IgnoredAny>(field)?;
    }
    let config: Config = body.take("config")?.unwrap_or_default();
    let secret = body.take_within("verify", "secret")?.or(config.secret);
    let verified = body.take("verified")?;
    Ok((body, Verification { secret, verified }))
}

impl Api {
    fn show_source(&self, record: SourceRecord) -> SourceOut {
        let SourceRecord { source, refused, duplicates } = record;
        let ingest_url = ingest::url(&self.public_url, &source);
        let verified = source.is_verified();
        let Source { id, settings, secrets, updated_at } = source;
        SourceOut {
            id,
            given: SourceIn { settings, config: Config::default(), verified },
            ingest_url,
            previous_secrets_expire_at: secrets.grace_ends(self.store.clock().now()),
            refused,
            duplicates,
            created_at: id.time(),
            updated_at,
        }
    }

    fn with_known_queue(&self, settings: SourceSettings) -> Result<SourceSettings, Invalid> {
        let known = settings
            .queue
            .as_ref()
            .map_or(Ok(()), |queue| queue.find_in(&self.connections.brokers).map(drop));
        known.map(|()| settings).map_err(|problem| Invalid::new("queue", problem))
    }

    /// It asks the broker, so it is done before the transaction begins.
    async fn refuse_stream(&self, body: &Document) -> Result<(), Invalid> {
        let Ok(Some(queue)) = body.clone().take("queue") else { return Ok(()) };
        self.connections.check_queue(&queue).await.map_err(|problem| Invalid::new("queue", problem))
    }

    async fn create_source(&self, tx: &WriteTx, body: Document) -> Result<Answer> {
        let (body, Verification { secret, verified }) = split(body)?;
        let settings = self.with_known_queue(body.create()?)?;
        settings.check_verification(secret.is_some(), verified == Some(true))?;
        let record = tx.sources().create(settings, secret).await?;
        Ok(Answer::new(StatusCode::CREATED, self.show_source(record)))
    }

    async fn configure_source(
        &self,
        tx: &WriteTx,
        id: AppId,
        body: Document,
        merge: fn(Document, &SourceSettings) -> Result<SourceSettings, Invalid>,
    ) -> Result<Answer> {
        let (body, Verification { secret, verified }) = split(body)?;
        let edit = |source: &mut Source| {
            let settings = self.with_known_queue(merge(body, &source.settings)?)?;
            // The type is as it was, so only an explicit `"verify": null` can have removed it.
            let removes_verify = settings.r#type == source.settings.r#type
                && source.settings.verify.is_some()
                && settings.verify.is_none();
            source.configure(settings, secret, verified.or(removes_verify.then_some(false)))
        };
        Ok(Answer::new(StatusCode::OK, self.show_source(tx.sources().update(id, edit).await?)))
    }
}

/// Commits a change to a source, which this node then heeds at once.
async fn change<F>(
    api: State,
    once: Once,
    work: impl FnOnce(State, WriteTx) -> F + Send + 'static,
) -> Result<Answer>
where
    F: Future<Output = Result<Answer>> + Send + 'static,
{
    let shared = api.clone();
    once.write(&api.store, |tx| work(shared, tx)).await.inspect(|_| api.intake.forget_sources())
}

/// For `work` that may change the ordering of the source that it gives. The answer waits until
/// every endpoint follows that.
async fn configure<F>(
    api: State,
    work: impl FnOnce(State, WriteTx) -> F + Send + 'static,
) -> Result<Answer>
where
    F: Future<Output = Result<(Answer, Option<AppId>)>> + Send + 'static,
{
    let shared = api.clone();
    let (answer, changed) = api.store.write(|tx| work(shared, tx)).await?;
    api.intake.forget_sources();
    if let Some(source) = changed {
        api.store.wait_for_chores(source).await?;
    }
    Ok(answer)
}

/// List sources.
#[utoipa::path(get, path = "/source", tag = "Sources", params(PageQuery),
    responses((status = OK, body = List<SourceOut>)))]
async fn list_sources(api: State, Query(page): Query<PageQuery>) -> Result<Json<List<SourceOut>>> {
    let request = page.request(Order::Ascending)?;
    let page = api.store.read(|tx| async move { tx.sources().list(request).await }).await?;
    Ok(Json(List::of(page, |record| api.show_source(record))))
}

/// Create a source.
#[utoipa::path(post, path = "/source", tag = "Sources", request_body = SourceIn,
    responses((status = CREATED, body = SourceOut)))]
async fn create_source(api: State, once: Once, Input(body): Input<Document>) -> Result<Answer> {
    api.refuse_stream(&body).await?;
    change(api, once, |api, tx| async move { api.create_source(&tx, body).await }).await
}

/// Get a source.
#[utoipa::path(get, path = "/source/{source_id}", tag = "Sources",
    responses((status = OK, body = SourceOut)))]
async fn get_source(api: State, at: At) -> Result<Json<SourceOut>> {
    Ok(Json(api.show_source(api.store.read(|tx| async move { at.source(&tx).await }).await?)))
}

/// Replace a source's settings, or create one with the uid in the path.
///
/// The secret and Surehook's own fields keep their values if they are left out.
#[utoipa::path(put, path = "/source/{source_id}", tag = "Sources", request_body = SourceIn,
    responses((status = OK, body = SourceOut), (status = CREATED, body = SourceOut)))]
async fn put_source(api: State, at: At, Input(body): Input<Document>) -> Result<Answer> {
    api.refuse_stream(&body).await?;
    let name: Ref<AppId> = at.new_name("source_id")?;
    configure(api, |api, tx| async move {
        let body = body.keeping_name(&name);
        match tx.sources().find(&name).await? {
            Some(found) => {
                let id = found.source.id;
                Ok((api.configure_source(&tx, id, body, Document::replace).await?, Some(id)))
            }
            None => {
                let uid = uid_to_create(name, "source")?;
                Ok((api.create_source(&tx, body.named_by_path("uid", &uid)?).await?, None))
            }
        }
    })
    .await
}

/// Change some of a source's settings.
#[utoipa::path(patch, path = "/source/{source_id}", tag = "Sources", request_body = SourceIn,
    responses((status = OK, body = SourceOut)))]
async fn patch_source(api: State, at: At, Input(body): Input<Document>) -> Result<Answer> {
    api.refuse_stream(&body).await?;
    configure(api, |api, tx| async move {
        let id = at.app(&tx).await?;
        Ok((api.configure_source(&tx, id, body, Document::patch).await?, Some(id)))
    })
    .await
}

/// Delete a source, with its endpoints and its history.
#[utoipa::path(delete, path = "/source/{source_id}", tag = "Sources", responses((status = NO_CONTENT)))]
async fn delete_source(api: State, at: At) -> Result<Answer> {
    let delete = |tx: WriteTx| async move {
        let source = at.app(&tx).await?;
        tx.sources().delete(source).await.map(|()| source)
    };
    let source = api.store.write(delete).await?;
    api.intake.forget_sources();
    crate::api::applications::until_stopped(&api, source).await;
    Ok(Answer::DONE)
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RotateTokenOut {
    pub ingest_url: String,
}

/// Give a source a new URL. The old one stops working.
#[utoipa::path(post, path = "/source/{source_id}/token/rotate", tag = "Sources",
    responses((status = OK, body = RotateTokenOut)))]
async fn rotate_source_token(api: State, at: At, once: Once) -> Result<Answer> {
    change(api, once, |api, tx| async move {
        let rotate = |source: &mut Source| {
            source.secrets.rotate_token(rand::random());
            Ok(())
        };
        let source = tx.sources().update(at.app(&tx).await?, rotate).await?.source;
        Ok(Answer::new(
            StatusCode::OK,
            RotateTokenOut { ingest_url: ingest::url(&api.public_url, &source) },
        ))
    })
    .await
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RotateSourceSecretIn {
    pub secret: String,
    /// How long the present secret goes on verifying. A day by default, and a week at most.
    /// Earlier secrets keep the time that they have, but 0 ends them all.
    #[schema(value_type = Option<f64>, minimum = 0, maximum = 604800)]
    pub grace_period_seconds: Option<Seconds>,
}

/// Take the provider's new secret. The present one verifies for a while too.
#[utoipa::path(post, path = "/source/{source_id}/secret/rotate", tag = "Sources",
    request_body = RotateSourceSecretIn, responses((status = NO_CONTENT)))]
async fn rotate_source_secret(
    api: State,
    at: At,
    once: Once,
    Input(body): Input<RotateSourceSecretIn>,
) -> Result<Answer> {
    let grace = grace_period(body.grace_period_seconds)?;
    change(api, once, move |_, tx| async move {
        let rotate = |source: &mut Source| {
            source.secrets.rotate(body.secret, grace, tx.now())?;
            source.verifier(tx.now()).map(drop).map_err(|it| Invalid::new("secret", it.problem))
        };
        tx.sources().update(at.app(&tx).await?, rotate).await?;
        Ok(Answer::DONE)
    })
    .await
}

/// End the grace of every secret that has been rotated out. Only the present one verifies.
#[utoipa::path(delete, path = "/source/{source_id}/secret/previous", tag = "Sources",
    responses((status = NO_CONTENT)))]
async fn end_previous_source_secrets(api: State, at: At) -> Result<Answer> {
    change(api, Once(None), |_, tx| async move {
        let end = |source: &mut Source| {
            source.secrets.end_graces();
            Ok(())
        };
        tx.sources().update(at.app(&tx).await?, end).await?;
        Ok(Answer::DONE)
    })
    .await
}
