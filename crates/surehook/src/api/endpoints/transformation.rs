//! An endpoint's transformation: the script that changes its requests.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Json;
use serde::{Deserialize, Serialize};
use surehook_core::model::endpoint::Endpoint;
use surehook_core::model::endpoint::transformation::{Transformation, Variables};
use surehook_store::{Error, WriteTx};
use surehook_types::Invalid;
use surehook_types::id::AppId;
use surehook_types::time::Timestamp;
use utoipa::ToSchema;

use super::credentials::edit_if_unchanged;
use crate::api::access::{Authorized, OwnerPath, Routes, routes, to};
use crate::api::http::query::Query;
use crate::api::http::{
    ApiResponse, Field, Fields, FromFields, IfUnchanged, Result, SettingsInput,
};
use crate::api::state::Api;
use crate::scripts::{Caller, NotRun};
use crate::tenant::Tenant;

/// How long a request waits behind its owner's other previews and checks.
pub(super) const TURN_LIMIT: Duration = Duration::from_secs(10);

pub fn routes() -> Routes {
    routes![get_transformation, patch_transformation]
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TransformationOut {
    /// Absent if there is none, or if the token may not see it.
    pub code: Option<String>,
    pub enabled: bool,
    /// A value is `***` where a header of that name would not be read back.
    pub variables: Option<Variables>,
    /// The endpoint's.
    pub updated_at: Timestamp,
}

#[derive(Deserialize, ToSchema)]
pub struct TransformationPatch {
    /// JavaScript that declares `handler(webhook)`. Null removes it.
    #[serde(default)]
    #[schema(value_type = Option<String>, max_length = 65536)]
    pub code: Field<String>,
    /// The code runs only while this is true. It starts as false.
    #[serde(default)]
    #[schema(value_type = Option<bool>)]
    pub enabled: Field<bool>,
    /// The script's `webhook.env`. They replace all the present ones, but `***` keeps a value.
    #[serde(default)]
    #[schema(value_type = Option<std::collections::BTreeMap<String, String>>)]
    pub variables: Field<Variables>,
}

impl FromFields for TransformationPatch {
    fn from_fields(fields: Fields) -> Result<Self, Invalid> {
        fields.finish()
    }
}

impl TransformationPatch {
    pub fn apply(self, endpoint: &mut Endpoint) -> Result<(), Invalid> {
        let kept = &mut endpoint.credentials.transformation;
        let mut changed = kept.as_deref().cloned().unwrap_or_default();
        let code = self.code.optional(Some(changed.code));
        changed.code = code.filter(|code| !code.trim().is_empty()).unwrap_or_default();
        changed.enabled = self.enabled.defaulted(changed.enabled, false);
        let variables = self.variables.defaulted(changed.variables.clone(), Variables::new());
        changed.set_variables(variables)?;
        *kept = (changed != Transformation::default()).then(|| Arc::new(changed));
        Ok(())
    }
}

impl From<NotRun> for Error {
    fn from(not_run: NotRun) -> Self {
        match not_run {
            NotRun::Late => Self::Overloaded,
            NotRun::Failed(cause) => Self::Unavailable(format!("a script was not run: {cause}")),
        }
    }
}

/// The caller for a script that is run for a request, and not for a delivery.
pub(super) fn for_drafts(owner: AppId) -> Caller {
    Caller { tenant: Tenant::drafts(owner), start_by: Instant::now() + TURN_LIMIT }
}

impl Api {
    /// Refuses new code that every attempt would fail on. It may take seconds, so call it outside any
    /// transaction.
    pub(in crate::api) async fn check_code(
        &self,
        endpoint: &Endpoint,
        code: Option<&String>,
    ) -> Result<(), Error> {
        let Some(code) = code.filter(|code| !code.trim().is_empty()) else {
            return Ok(());
        };
        Transformation::check_code(code)?;
        let caller = for_drafts(endpoint.app_id);
        match self.destinations.scripts.check(caller, endpoint.id, code).await? {
            Some(problem) => Err(Invalid::new("code", problem).into()),
            None => Ok(()),
        }
    }
}

/// Get an endpoint's transformation.
#[utoipa::path(get, path = "/endpoint/{endpoint_id}/transformation", tag = "Endpoints",
    responses((status = OK, body = TransformationOut)))]
async fn get_transformation(
    api: Authorized<to::View>,
    path: OwnerPath,
) -> Result<Json<TransformationOut>> {
    let endpoint = path.read_endpoint(&api.store).await?;
    let saved = endpoint.credentials.transformation.unwrap_or_default();
    let variables = saved.masked_variables(|name| api.viewer.sees_header_value(name));
    Ok(Json(TransformationOut {
        code: Some(saved.code.clone()).filter(|code| !code.is_empty() && api.viewer.sees_code()),
        enabled: saved.enabled,
        variables: Some(variables).filter(|variables| !variables.is_empty()),
        updated_at: endpoint.updated_at,
    }))
}

/// Change an endpoint's transformation. Deliveries that wait for a retry fall due.
#[utoipa::path(patch, path = "/endpoint/{endpoint_id}/transformation", tag = "Endpoints",
    params(IfUnchanged), request_body = TransformationPatch, responses((status = NO_CONTENT)))]
async fn patch_transformation(
    api: Authorized<to::ManageTransformations>,
    path: OwnerPath,
    Query(unchanged): Query<IfUnchanged>,
    SettingsInput(patch): SettingsInput<TransformationPatch>,
) -> Result<ApiResponse> {
    let read = |tx| async move { Ok::<_, Error>((path.endpoint(&tx).await?, path)) };
    let (endpoint, path) = api.store.read(read).await?;
    api.check_code(&endpoint, patch.code.given()).await?;

    let least_interval = api.least_retry_interval();
    let write = move |tx: WriteTx| async move {
        let edit = |endpoint: &mut Endpoint| {
            let before = endpoint.script().cloned();
            patch.apply(endpoint)?;
            if endpoint.script() != before.as_ref() {
                endpoint.ask_for_retry(least_interval, tx.now());
            }
            Ok(())
        };
        edit_if_unchanged(&tx, &path, unchanged, edit).await
    };
    api.store.write(write).await?;
    Ok(ApiResponse::DONE)
}
