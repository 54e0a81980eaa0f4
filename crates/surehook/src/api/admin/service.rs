//! Routes that concern no stored resource.

use axum::Json;
use serde::{Deserialize, Serialize};
use surehook_core::model::retry::{Explanation, RetryPolicy};
use surehook_store::Error;
use surehook_types::Invalid;
use surehook_types::time::Seconds;
use utoipa::ToSchema;

use crate::api::access::{Authorized, Public, Routes, routes, to};
use crate::api::http::query::Query;
use crate::api::http::{
    ApiResponse, Field, Fields, FromFields, Nested, OptionalBody, Result, SettingsInput,
};

pub fn health() -> Routes {
    routes![is_ready, is_alive]
}

pub fn routes() -> Routes {
    routes![explain_retry]
}

#[derive(Serialize, ToSchema)]
pub struct Up {
    pub status: &'static str,
}

/// Whether this node can take requests. It fails while the database is away, or the writer is stuck.
#[utoipa::path(get, path = "/health", tag = "Service", params(OptionalBody),
    responses((status = NO_CONTENT), (status = OK, body = Up)))]
async fn is_ready(api: Public, Query(wanted): Query<OptionalBody>) -> Result<ApiResponse> {
    let reached: Result<(), Error> = api.store.read(async |_| Ok(())).await;
    reached.map_err(|error| Error::Unavailable(error.to_string()))?;
    api.store.check_writer().await?;
    Ok(wanted.answer(Up { status: "ready" }))
}

/// Whether the process is running, whatever the database does.
#[utoipa::path(get, path = "/health/live", tag = "Service", responses((status = OK, body = Up)))]
async fn is_alive(_: Public) -> Json<Up> {
    Json(Up { status: "alive" })
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExplainIn {
    #[serde(default)]
    pub retry: RetryPolicy,
    #[schema(value_type = Option<f64>, minimum = 0, maximum = 1000000000)]
    pub outage_seconds: Option<Seconds>,
}

impl FromFields for ExplainIn {
    /// Reads `retry` as an endpoint's is read, so that a null field stands for its default.
    fn from_fields(fields: Fields) -> Result<Self, Invalid> {
        #[derive(Default, Deserialize)]
        #[serde(rename_all = "camelCase", default)]
        struct Given {
            retry: Field<Nested<RetryPolicy>>,
            outage_seconds: Option<Seconds>,
        }
        let Given { retry, outage_seconds } = fields.finish()?;
        let retry = retry.merged("retry", RetryPolicy::default(), RetryPolicy::default())?;
        Ok(Self { retry, outage_seconds })
    }
}

/// Explain a retry policy.
#[utoipa::path(post, path = "/retry/explain", tag = "Service", request_body = ExplainIn,
    responses((status = OK, body = Explanation)))]
async fn explain_retry(
    _: Authorized<to::View>,
    SettingsInput(body): SettingsInput<ExplainIn>,
) -> Result<Json<Explanation>> {
    let ExplainIn { retry, outage_seconds } = body;
    retry.check()?;
    Invalid::unless_within("outageSeconds", outage_seconds.map(|seconds| seconds.0), 0.0..=1e9)?;
    Ok(Json(retry.explain(outage_seconds)))
}
