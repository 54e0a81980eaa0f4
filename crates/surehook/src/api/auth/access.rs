//! What a token may do if it is not an admin's. A route that is not listed here is for admins only.

use axum::RequestPartsExt;
use axum::extract::MatchedPath;
use http::Method;
use http::request::Parts;
use serde::Serialize;
use surehook_core::access::token::Capability::{self, *};
use surehook_core::access::token::{Portal, Scope};
use surehook_core::access::visibility::Viewer;
use surehook_core::model::endpoint::Destination;
use surehook_store::ReadTx;
use surehook_types::id::AppId;

use crate::api::http::path::At;
use crate::api::{Api, ApiError, Result};
use crate::destinations::Destinations;

/// What a route asks of a token. An admin's always has it.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Need {
    Admin,
    Any,
    Metrics,
    #[serde(untagged)]
    Portal(Capability),
}

const APPLICATION: &str = "/api/v1/app/{app_id}";

/// Routes under [`APPLICATION`], which must be the token's own.
const IN_APPLICATION: &[(&str, &str, Capability)] = &[
    ("GET", "", ViewBase),
    ("GET", "/attempt/endpoint/{endpoint_id}", ViewBase),
    ("GET", "/attempt/msg/{msg_id}", ViewBase),
    ("GET", "/endpoint", ViewBase),
    ("GET", "/endpoint/{endpoint_id}", ViewBase),
    ("GET", "/endpoint/{endpoint_id}/activity", ViewBase),
    ("GET", "/endpoint/{endpoint_id}/attempt-stats", ViewBase),
    ("GET", "/endpoint/{endpoint_id}/blocked", ViewBase),
    ("GET", "/endpoint/{endpoint_id}/headers", ViewBase),
    ("GET", "/endpoint/{endpoint_id}/health", ViewBase),
    ("GET", "/endpoint/{endpoint_id}/msg", ViewBase),
    ("GET", "/endpoint/{endpoint_id}/stats", ViewBase),
    ("GET", "/feed/attempt", ViewBase),
    ("GET", "/msg", ViewBase),
    ("GET", "/msg/{msg_id}", ViewBase),
    ("GET", "/msg/{msg_id}/attempt/{attempt_id}", ViewBase),
    ("GET", "/msg/{msg_id}/endpoint", ViewBase),
    ("GET", "/msg/{msg_id}/explain", ViewBase),
    ("GET", "/msg/{msg_id}/payload", ViewBase),
    ("GET", "/search/msg", ViewBase),
    ("GET", "/endpoint/{endpoint_id}/secret", ViewEndpointSecret),
    ("POST", "/endpoint/{endpoint_id}/secret/rotate", ManageEndpointSecret),
    ("POST", "/endpoint/{endpoint_id}/bulk-replay", CreateAttempts),
    ("POST", "/endpoint/{endpoint_id}/recover", CreateAttempts),
    ("POST", "/endpoint/{endpoint_id}/replay-missing", CreateAttempts),
    ("POST", "/endpoint/{endpoint_id}/send-example", CreateAttempts),
    ("POST", "/msg/{msg_id}/endpoint/{endpoint_id}/resend", CreateAttempts),
    ("POST", "/endpoint", ManageEndpoint),
    ("PUT", "/endpoint/{endpoint_id}", ManageEndpoint),
    ("PATCH", "/endpoint/{endpoint_id}", ManageEndpoint),
    ("DELETE", "/endpoint/{endpoint_id}", ManageEndpoint),
    ("POST", "/endpoint/{endpoint_id}/cancel-msgs", ManageEndpoint),
    ("PUT", "/endpoint/{endpoint_id}/headers", ManageEndpoint),
    ("PATCH", "/endpoint/{endpoint_id}/headers", ManageEndpoint),
    ("POST", "/endpoint/{endpoint_id}/pause", ManageEndpoint),
    ("POST", "/endpoint/{endpoint_id}/resume", ManageEndpoint),
    ("POST", "/msg/{msg_id}/endpoint/{endpoint_id}/cancel", ManageEndpoint),
    ("POST", "/msg/{msg_id}/endpoint/{endpoint_id}/skip", ManageEndpoint),
];

/// These name no application.
const ELSEWHERE: &[(&str, &str, Need)] = &[
    ("GET", "/metrics", Need::Metrics),
    ("GET", "/api/v1/auth/whoami", Need::Any),
    ("POST", "/api/v1/auth/logout", Need::Portal(ViewBase)),
    ("GET", "/api/v1/background-task", Need::Portal(ViewBase)),
    ("GET", "/api/v1/background-task/{task_id}", Need::Portal(ViewBase)),
    ("GET", "/api/v1/event-type", Need::Portal(ViewBase)),
    ("GET", "/api/v1/event-type/{*event_type_name}", Need::Portal(ViewBase)),
    ("POST", "/api/v1/retry/explain", Need::Portal(ViewBase)),
    ("GET", "/api/v1/task", Need::Portal(ViewBase)),
    ("GET", "/api/v1/task/{task_id}", Need::Portal(ViewBase)),
];

impl Need {
    /// `route` is a path as the router has it, with its parameters' names.
    pub fn of(method: &str, route: &str) -> Self {
        fn find<T: Copy>(table: &[(&str, &str, T)], wanted: (&str, &str)) -> Option<T> {
            table.iter().find(|&&(method, route, _)| (method, route) == wanted).map(|row| row.2)
        }
        let listed = match route.strip_prefix(APPLICATION) {
            Some(rest) => find(IN_APPLICATION, (method, rest)).map(Self::Portal),
            None => find(ELSEWHERE, (method, route)),
        };
        listed.unwrap_or(Self::Admin)
    }

    fn check(self, scope: &Scope) -> Result<()> {
        let missing = match self {
            Self::Any => return Ok(()),
            Self::Metrics if *scope == Scope::Metrics => return Ok(()),
            Self::Portal(capability) if scope.can(capability) => return Ok(()),
            Self::Admin => "an admin token".to_owned(),
            Self::Metrics => "an admin or metrics token".to_owned(),
            Self::Portal(capability) => format!("an admin token, or the capability {capability:?}"),
        };
        Err(ApiError::forbidden(format!("this needs {missing}")))
    }
}

impl Api {
    /// Lets a request through that is not an admin's, or refuses it before its body is read.
    /// That of a portal token goes on with its [`Viewer`].
    pub async fn admit(&self, scope: &Scope, parts: &mut Parts) -> Result<()> {
        let method = if parts.method == Method::HEAD { &Method::GET } else { &parts.method };
        let route = parts.extensions.get().map_or("", MatchedPath::as_str);
        Need::of(method.as_str(), route).check(scope)?;

        let Some(portal) = scope.portal() else { return Ok(()) };
        if route.starts_with(APPLICATION) {
            let (own, at) = (portal.app_id, parts.extract::<At>().await?);
            self.store
                .for_application(&own.to_string())
                .read(move |tx| async move { check_application(&tx, &at, own).await })
                .await?;
        }
        parts.extensions.insert(self.viewer(portal).await?);
        Ok(())
    }

    async fn viewer(&self, portal: &Portal) -> Result<Viewer> {
        let read = |tx: ReadTx| async move { Ok(tx.event_types().flagged().await?.into()) };
        let flagged = self.flagged_types.get(&(), || self.store.read(read)).await?;
        Ok(Viewer::customer(portal.clone(), &flagged))
    }
}

/// The answer does not tell another's application from one that does not exist.
async fn check_application(tx: &ReadTx, at: &At, own: AppId) -> Result<()> {
    if let Ok(name) = at.app_ref()
        && tx.applications().find(&name).await?.is_some_and(|named| named.id == own)
    {
        return Ok(());
    }
    Err(ApiError::forbidden("this token is for another application"))
}

/// A link leads to one of the operator's own connections.
pub fn check_target(destinations: &Destinations, viewer: &Viewer, url: &Destination) -> Result<()> {
    match url {
        Destination::Link(link) if !viewer.is_operator() && destinations.supports(url) => {
            let kind = link.scheme();
            Err(ApiError::forbidden(format!(
                "an endpoint with a {kind}:// URL needs an admin token"
            )))
        }
        _ => Ok(()),
    }
}
