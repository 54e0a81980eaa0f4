//! An endpoint's OAuth client, its client certificate and the authorities that it trusts.

use std::collections::BTreeMap;

use axum::Json;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use surehook_core::model::endpoint::{AuthMethod, Destination, Endpoint, GrantType, OAuth};
use surehook_store::Error;
use surehook_types::Invalid;
use utoipa::ToSchema;

use super::credentials::edit_if_unchanged;
use crate::api::access::{Authorized, OwnerPath, RequestState, Routes, routes, to};
use crate::api::http::query::Query;
use crate::api::http::{
    ApiResponse, Fields, FromFields, IfUnchanged, Input, Result, SettingsInput,
};
use crate::egress::{Authorities, CertificateOut, Identity};

pub fn routes() -> Routes {
    routes![get_oauth, put_oauth, delete_oauth, get_mtls, put_mtls, delete_mtls, get_ca, put_ca]
}

async fn edit(
    api: &RequestState,
    path: OwnerPath,
    unchanged: IfUnchanged,
    edit: impl FnOnce(&mut Endpoint) -> Result<(), Invalid> + Send + 'static,
) -> Result<ApiResponse> {
    api.store
        .write(move |tx| async move { edit_if_unchanged(&tx, &path, unchanged, edit).await })
        .await?;
    Ok(ApiResponse::DONE)
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OauthOut {
    grant_type: GrantType,
    auth_method: AuthMethod,
    client_id: String,
    token_url: String,
    scopes: Vec<String>,
    /// A value is `***` if a header of that name would not be read back.
    extra_params: BTreeMap<String, String>,
    /// It was given for another origin than the URL's, and is not used until it is given again.
    withheld: bool,
}

/// Get an endpoint's OAuth client, without its secret. If it has none, the answer is 404.
#[utoipa::path(get, path = "/endpoint/{endpoint_id}/oauth", tag = "Endpoints",
    responses((status = OK, body = OauthOut)))]
async fn get_oauth(api: Authorized<to::View>, path: OwnerPath) -> Result<Json<OauthOut>> {
    let endpoint = path.read_endpoint(&api.store).await?;
    let bound = endpoint.credentials.authentication.oauth.as_ref();
    let stored = bound.ok_or(Error::NotFound("OAuth client"))?.stored();
    let shown = api.viewer.oauth(OAuth::clone(stored));
    Ok(Json(OauthOut {
        grant_type: shown.grant_type,
        auth_method: shown.auth_method,
        client_id: shown.client_id,
        token_url: shown.token_url.shown().to_owned(),
        scopes: shown.scopes.unwrap_or_default(),
        extra_params: shown.extra_params.unwrap_or_default(),
        withheld: endpoint.oauth().is_none(),
    }))
}

/// What only an answer has. A client may send back what it has read.
const READ_ONLY: &[&str] = &["withheld"];

impl FromFields for OAuth {
    fn from_fields(mut fields: Fields) -> Result<Self, Invalid> {
        fields.discard(READ_ONLY);
        fields.finish()
    }
}

/// Have each request carry a token from an OAuth 2 server.
///
/// Every change needs the secret again, so nobody can send it to another token URL without knowing it.
#[utoipa::path(put, path = "/endpoint/{endpoint_id}/oauth", tag = "Endpoints",
    params(IfUnchanged), request_body = OAuth, responses((status = NO_CONTENT)))]
async fn put_oauth(
    api: Authorized<to::ManageEndpoints>,
    path: OwnerPath,
    Query(unchanged): Query<IfUnchanged>,
    SettingsInput(oauth): SettingsInput<OAuth>,
) -> Result<ApiResponse> {
    let destinations = api.destinations.clone();
    let set = move |endpoint: &mut Endpoint| {
        let token_url = Destination::Web(oauth.token_url.clone());
        endpoint.set_oauth(oauth)?;
        let checked = destinations.check(endpoint.app_id, &token_url);
        checked.map_err(|refusal| Invalid::new("tokenUrl", refusal))
    };
    edit(&api, path, unchanged, set).await
}

/// Stop sending an OAuth token, and forget the client.
#[utoipa::path(delete, path = "/endpoint/{endpoint_id}/oauth", tag = "Endpoints",
    params(IfUnchanged), responses((status = NO_CONTENT)))]
async fn delete_oauth(
    api: Authorized<to::ManageEndpoints>,
    path: OwnerPath,
    Query(unchanged): Query<IfUnchanged>,
) -> Result<ApiResponse> {
    let forget = |endpoint: &mut Endpoint| {
        endpoint.credentials.authentication.oauth = None;
        Ok(())
    };
    edit(&api, path, unchanged, forget).await
}

#[derive(Serialize, ToSchema)]
pub struct MtlsOut {
    #[serde(flatten)]
    certificate: CertificateOut,
    /// It was given for another origin than the URL's, and is not used until it is given again.
    withheld: bool,
}

/// Describe an endpoint's client certificate. If it has none, the answer is 404.
#[utoipa::path(get, path = "/endpoint/{endpoint_id}/mtls", tag = "Endpoints",
    responses((status = OK, body = MtlsOut)))]
async fn get_mtls(api: Authorized<to::View>, path: OwnerPath) -> Result<Json<MtlsOut>> {
    let endpoint = path.read_endpoint(&api.store).await?;
    let bound = endpoint.credentials.authentication.mtls.as_ref();
    let pem = bound.ok_or(Error::NotFound("client certificate"))?.stored();
    let certificate = Identity::read(pem).map_err(Error::Internal)?.describe();
    Ok(Json(MtlsOut { certificate, withheld: endpoint.identity().is_none() }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MtlsIn {
    /// One PEM with the private key, its certificate and any intermediates. It is never read back.
    pub identity: String,
}

/// Have an endpoint's connections present a client certificate.
#[utoipa::path(put, path = "/endpoint/{endpoint_id}/mtls", tag = "Endpoints",
    params(IfUnchanged), request_body = MtlsIn, responses((status = NO_CONTENT)))]
async fn put_mtls(
    api: Authorized<to::ManageEndpoints>,
    path: OwnerPath,
    Query(unchanged): Query<IfUnchanged>,
    Input(body): Input<MtlsIn>,
) -> Result<ApiResponse> {
    let pem = Identity::check(&body.identity, api.store.clock().now());
    let pem = pem.map_err(|problem| Invalid::new("identity", problem))?;
    edit(&api, path, unchanged, |endpoint| endpoint.set_identity(pem)).await
}

/// Stop presenting a client certificate, and forget its key.
#[utoipa::path(delete, path = "/endpoint/{endpoint_id}/mtls", tag = "Endpoints",
    params(IfUnchanged), responses((status = NO_CONTENT)))]
async fn delete_mtls(
    api: Authorized<to::ManageEndpoints>,
    path: OwnerPath,
    Query(unchanged): Query<IfUnchanged>,
) -> Result<ApiResponse> {
    let forget = |endpoint: &mut Endpoint| {
        endpoint.credentials.authentication.mtls = None;
        Ok(())
    };
    edit(&api, path, unchanged, forget).await
}

#[derive(Serialize, ToSchema)]
pub struct CaOut {
    /// Null for the usual authorities.
    #[schema(required = true)]
    cert: Option<String>,
    /// Those in `cert`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    certificates: Vec<CertificateOut>,
}

/// Get the certificates that an endpoint trusts in place of the usual authorities.
#[utoipa::path(get, path = "/endpoint/{endpoint_id}/ca", tag = "Endpoints",
    responses((status = OK, body = CaOut)))]
async fn get_ca(api: Authorized<to::View>, path: OwnerPath) -> Result<Json<CaOut>> {
    let pem = path.read_endpoint(&api.store).await?.credentials.authentication.ca;
    let authorities = pem.as_deref().map(Authorities::read).transpose().map_err(Error::Internal)?;
    Ok(Json(CaOut {
        cert: pem.as_deref().map(String::from),
        certificates: authorities.iter().flat_map(Authorities::describe).collect(),
    }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CaIn {
    /// PEM certificates: authorities', or the receiver's own. Null for the usual authorities.
    // It must be given, so that a forgotten body removes nothing.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schema(required = true)]
    pub cert: Option<String>,
    /// A client may send back what it has read.
    #[serde(rename = "certificates")]
    #[schema(ignore)]
    _certificates: Option<Value>,
}

/// Have an endpoint trust only these certificates, or the usual authorities again.
#[utoipa::path(put, path = "/endpoint/{endpoint_id}/ca", tag = "Endpoints",
    params(IfUnchanged), request_body = CaIn, responses((status = NO_CONTENT)))]
async fn put_ca(
    api: Authorized<to::ManageEndpoints>,
    path: OwnerPath,
    Query(unchanged): Query<IfUnchanged>,
    Input(body): Input<CaIn>,
) -> Result<ApiResponse> {
    let pem = body.cert.map(|pem| Authorities::check(&pem, api.store.clock().now())).transpose();
    let pem = pem.map_err(|problem| Invalid::new("cert", problem))?;
    edit(&api, path, unchanged, |endpoint| endpoint.set_authorities(pem)).await
}
