//! An endpoint's secret and its custom headers.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::Json;
use serde::{Deserialize, Serialize};
use surehook_core::model::endpoint::Endpoint;
use surehook_store::WriteTx;
use surehook_types::Invalid;
use surehook_types::id::OwnerKind;
use surehook_types::signing::{Scheme, Secret};
use surehook_types::time::{DAY, Seconds};
use utoipa::ToSchema;

use crate::api::access::{Authorized, OwnerPath, Routes, routes, to};
use crate::api::http::query::Query;
use crate::api::http::{ApiResponse, Idempotency, IfUnchanged, Input, OptionalBody, Result};
use crate::api::svix::{self, Reader};

pub fn routes() -> Routes {
    routes![get_secret, rotate_secret, get_headers, put_headers, patch_headers]
}

/// The given secret, or a new one.
pub fn choose_secret(
    given: Option<Secret>,
    scheme: Option<Scheme>,
    usual: Scheme,
) -> Result<Secret, Invalid> {
    match given {
        Some(secret) if scheme.is_some_and(|scheme| scheme != secret.scheme()) => {
            Err(Invalid::new("signatureScheme", "is not that of the given secret"))
        }
        Some(secret) => Ok(secret),
        None => Ok(Secret::generate(scheme.unwrap_or(usual), rand::random())),
    }
}

/// How long a secret that has been replaced stays in use.
pub fn grace_period(given: Option<Seconds>) -> Result<Duration, Invalid> {
    Invalid::unless_within("gracePeriodSeconds", given.map(|seconds| seconds.0), 0.0..=604_800.0)?;
    Ok(given.map_or(DAY, Seconds::duration))
}

pub fn set_headers(
    endpoint: &mut Endpoint,
    headers: &BTreeMap<String, String>,
) -> Result<(), Invalid> {
    headers.iter().try_for_each(|(name, value)| endpoint.credentials.set_header(name, value))
}

pub async fn edit_if_unchanged(
    tx: &WriteTx,
    path: &OwnerPath,
    unchanged: IfUnchanged,
    edit: impl FnOnce(&mut Endpoint) -> Result<(), Invalid> + Send,
) -> Result<Endpoint> {
    let mut updated_at = None;
    let edit = |endpoint: &mut Endpoint| {
        updated_at = Some(endpoint.updated_at);
        edit(endpoint)
    };
    let edited = path.edit_endpoint(tx, edit).await?;
    unchanged.check("endpoint", updated_at).map(|()| edited)
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SecretOut {
    /// What the receiver verifies with: `whsec_…`, or the public key `whpk_…`.
    pub key: String,
}

impl From<Endpoint> for SecretOut {
    fn from(endpoint: Endpoint) -> Self {
        Self { key: endpoint.credentials.secret.verifying_key() }
    }
}

/// Get the key that verifies an endpoint's signatures.
#[utoipa::path(get, path = "/endpoint/{endpoint_id}/secret", tag = "Endpoints",
    responses((status = OK, body = SecretOut)))]
async fn get_secret(api: Authorized<to::ViewSecrets>, path: OwnerPath) -> Result<Json<SecretOut>> {
    Ok(Json(path.read_endpoint(&api.store).await?.into()))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RotateIn {
    /// One is made if it is absent.
    #[schema(value_type = Option<String>)]
    pub key: Option<Secret>,
    /// The kind of secret to make. By default, the present kind.
    pub signature_scheme: Option<Scheme>,
    /// How long earlier secrets go on signing. A day by default, and a week at most.
    #[schema(value_type = Option<f64>, minimum = 0, maximum = 604800)]
    pub grace_period_seconds: Option<Seconds>,
}

/// Replace an endpoint's secret. Requests carry both signatures for a while.
///
/// For an application's endpoint, Svix's SDKs from 2.7 on get the body without asking.
#[utoipa::path(post, path = "/endpoint/{endpoint_id}/secret/rotate", tag = "Endpoints",
    params(IfUnchanged, OptionalBody), request_body = RotateIn,
    responses((status = NO_CONTENT), (status = OK, body = SecretOut)))]
async fn rotate_secret(
    api: Authorized<to::RotateSecrets>,
    path: OwnerPath,
    idempotency: Idempotency,
    Query(unchanged): Query<IfUnchanged>,
    Query(wanted): Query<OptionalBody>,
    reader: Reader,
    Input(body): Input<RotateIn>,
) -> Result<ApiResponse> {
    let wanted = wanted.or(path.kind() == OwnerKind::Application && reader.needs_rotated_key());
    let grace = grace_period(body.grace_period_seconds)?;
    idempotency
        .write(&api.store, move |tx| async move {
            let rotated =
                edit_if_unchanged(&tx, &path, unchanged, |Endpoint { credentials, .. }| {
                    let secret = choose_secret(
                        body.key,
                        body.signature_scheme,
                        credentials.secret.scheme(),
                    )?;
                    credentials.rotate(secret, grace, tx.now())
                });
            Ok(wanted.answer(SecretOut::from(rotated.await?)))
        })
        .await
}

#[derive(Default, Serialize, ToSchema)]
pub struct HeadersOut {
    pub headers: BTreeMap<String, String>,
    /// The names of those whose values are never read back.
    pub sensitive: Vec<String>,
    /// The names of those that were given for another origin than the URL's, and are not sent.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub withheld: Vec<String>,
}

/// Get an endpoint's custom headers. To a token that may see no secret, all are sensitive.
#[utoipa::path(get, path = "/endpoint/{endpoint_id}/headers", tag = "Endpoints",
    responses((status = OK, body = HeadersOut)))]
async fn get_headers(api: Authorized<to::View>, path: OwnerPath) -> Result<Json<HeadersOut>> {
    let endpoint = path.read_endpoint(&api.store).await?;
    let withheld = endpoint.credentials.withheld_headers().map(String::from).collect();
    let mut out = HeadersOut { withheld, ..Default::default() };
    for (name, value) in endpoint.credentials.headers().iter() {
        if api.viewer.sees_header_value(name) {
            out.headers.insert(name.to_owned(), value.to_owned());
        } else {
            out.sensitive.push(name.to_owned());
        }
    }
    Ok(Json(out))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct HeadersIn {
    #[serde(deserialize_with = "svix::map_or_empty_list")]
    pub headers: BTreeMap<String, String>,
}

/// Replace an endpoint's custom headers.
#[utoipa::path(put, path = "/endpoint/{endpoint_id}/headers", tag = "Endpoints", request_body = HeadersIn,
    responses((status = NO_CONTENT)))]
async fn put_headers(
    api: Authorized<to::ManageEndpoints>,
    path: OwnerPath,
    Input(body): Input<HeadersIn>,
) -> Result<ApiResponse> {
    let replace = move |endpoint: &mut Endpoint| {
        endpoint.credentials.clear_headers();
        set_headers(endpoint, &body.headers)
    };
    api.store.write(|tx| async move { path.edit_endpoint(&tx, replace).await }).await?;
    Ok(ApiResponse::DONE)
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct HeadersPatchIn {
    /// A null value deletes the header.
    #[serde(default, deserialize_with = "svix::map_or_empty_list")]
    pub headers: BTreeMap<String, Option<String>>,
    pub delete_headers: Option<Vec<String>>,
}

/// Change some of an endpoint's custom headers.
#[utoipa::path(patch, path = "/endpoint/{endpoint_id}/headers", tag = "Endpoints",
    params(IfUnchanged), request_body = HeadersPatchIn, responses((status = NO_CONTENT)))]
async fn patch_headers(
    api: Authorized<to::ManageEndpoints>,
    path: OwnerPath,
    Query(unchanged): Query<IfUnchanged>,
    Input(body): Input<HeadersPatchIn>,
) -> Result<ApiResponse> {
    let patch = move |endpoint: &mut Endpoint| {
        let credentials = &mut endpoint.credentials;
        body.delete_headers
            .iter()
            .flatten()
            .chain(body.headers.keys())
            .for_each(|name| credentials.remove_header(name));
        let mut given =
            body.headers.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
        given.try_for_each(|(name, value)| credentials.set_header(name, value))
    };
    api.store
        .write(move |tx| async move { edit_if_unchanged(&tx, &path, unchanged, patch).await })
        .await?;
    Ok(ApiResponse::DONE)
}
