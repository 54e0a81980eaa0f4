//! Who is calling. The check wraps every guarded route, so a handler cannot forget it.

use std::sync::Arc;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use axum::extract::{FromRequestParts, Request};
use axum::middleware::Next;
use axum::response::Response;
use http::header::{AUTHORIZATION, COOKIE};
use http::request::Parts;
use http::{HeaderMap, Method, StatusCode};
use surehook_core::access::token::{Scope, Token};
use surehook_store::{TokenHash, hash_token};
use surehook_types::id::{Id, TokenId};

use crate::api::http::body::Shares;
use crate::api::http::error;
use crate::api::http::sender::Sender;
use crate::api::{Api, ApiError, Result, State};
use crate::tenant::Tenant;

/// Starts every token that Surehook makes, so that secret scanners can find one.
const TOKEN_PREFIX: &str = "surehook_";

pub const SESSION_COOKIE: &str = "surehook_session";

/// The cookie counts only with this header. Another origin's page cannot send it, since that needs
/// a CORS preflight, which is never granted.
const CONSOLE_HEADER: &str = "x-surehook-console";

/// The token that a request came with.
#[derive(Clone)]
pub struct Caller {
    pub hash: TokenHash,
    pub token: Arc<Token>,
}

impl Caller {
    /// The holder of `--admin-token`, which is not stored.
    pub fn root(admin_token: &str) -> Self {
        let name = "--admin-token".parse().expect("a short, printable name");
        let token =
            Token { id: TokenId::from_bits(0), name, scope: Scope::Admin, expires_at: None };
        Self { hash: hash_token(admin_token), token: Arc::new(token) }
    }

    pub fn scope(&self) -> &Scope {
        &self.token.scope
    }
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        parts.extensions.get().cloned().ok_or_else(no_token)
    }
}

pub fn generate_token() -> String {
    format!("{TOKEN_PREFIX}{:032x}{:032x}", rand::random::<u128>(), rand::random::<u128>())
}

pub async fn require_token(api: State, request: Request, next: Next) -> Result<Response> {
    let (mut parts, body) = request.into_parts();
    let caller = api.identify(&parts.headers).await?;
    let is_admin = caller.scope().is_admin();
    let tenant = tenant(caller.scope(), parts.uri.path());
    Sender::admit(&mut parts, tenant)?;
    if !is_admin {
        Box::pin(api.admit(caller.scope(), &mut parts)).await?;
    }
    let is_portals_read = parts.method == Method::GET && caller.scope().portal().is_some();
    parts.extensions.insert(caller);
    let shares = Shares::default();
    parts.extensions.insert(shares.clone());
    let response = next.run(Request::from_parts(parts, body)).await;
    if is_portals_read {
        return Ok(Box::pin(api.unread_answers.count(tenant, response)).await?);
    }
    Ok(if is_admin { error::with_cause(response) } else { response })
}

fn tenant(scope: &Scope, path: &str) -> Tenant {
    let app = path.strip_prefix("/api/v1/app/").and_then(|rest| rest.split('/').next());
    match (scope.portal(), app) {
        (Some(portal), _) => Tenant::portal(portal.app_id),
        (None, Some(app)) if scope.is_admin() => Tenant::application(app),
        (None, _) => Tenant::OPERATOR,
    }
}

impl Api {
    /// Mixes in `--admin-token`, so that changing it ends every session, and so that a cookie is
    /// of no use as a bearer token.
    pub fn session_hash(&self, cookie: &str) -> TokenHash {
        hash_token([&self.root.hash, cookie.as_bytes()].concat())
    }

    async fn identify(&self, headers: &HeaderMap) -> Result<Caller> {
        let unknown = || refuse("the token is unknown, revoked or expired");
        if let Some(token) = bearer_token(headers) {
            let hash = hash_token(token);
            if verify_slices_are_equal(&hash, &self.root.hash).is_ok() {
                return Ok(self.root.clone());
            }
            if !token.starts_with(TOKEN_PREFIX) {
                return Err(unknown());
            }
            return self.holder(hash).await?.ok_or_else(unknown);
        }
        let cookie = session_cookie(headers).ok_or_else(no_token)?;
        if !headers.contains_key(CONSOLE_HEADER) {
            return Err(refuse("a session's cookie needs the header X-Surehook-Console"));
        }
        self.holder(self.session_hash(cookie)).await?.ok_or_else(|| refuse("the session has ended"))
    }

    async fn holder(&self, hash: TokenHash) -> Result<Option<Caller>> {
        let load = || {
            self.store
                .read(move |tx| async move { Ok(tx.tokens().find(hash).await?.map(Arc::new)) })
        };
        let token = self.tokens.find(&hash, load).await?;
        let live = token.filter(|it| it.expires_at.is_none_or(|at| at > self.store.clock().now()));
        Ok(live.map(|token| Caller { hash, token }))
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// Other programs on the same host may have left cookies that are not ASCII.
fn session_cookie(headers: &HeaderMap) -> Option<&str> {
    let lines = headers.get_all(COOKIE).into_iter();
    lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b';')).find_map(|cookie| {
        str::from_utf8(cookie).ok()?.trim().strip_prefix(SESSION_COOKIE)?.strip_prefix('=')
    })
}

fn no_token() -> ApiError {
    refuse("send a token, as in Authorization: Bearer TOKEN")
}

fn refuse(detail: &str) -> ApiError {
    ApiError::new(StatusCode::UNAUTHORIZED, "authentication_failed", detail)
}
