//! Answers to requests that change something, and their repeats under an `Idempotency-Key`.

use axum::extract::{FromRequestParts, OriginalUri};
use axum::response::{IntoResponse, Response};
use futures_util::future::BoxFuture;
use http::header::CONTENT_TYPE;
use http::request::Parts;
use http::{HeaderValue, StatusCode};
use serde::{Deserialize, Serialize};
use surehook_core::audit::Draft;
use surehook_store::{Error, IdempotencyKey, KeyClaim, Store, WriteTx};
use surehook_types::Invalid;
use surehook_types::message::JSON;

use super::error::{ApiError, Result};
use super::requester::Requester;

pub const MAX_KEY_BYTES: usize = 256;

/// A success, in the form in which it can be stored.
pub struct ApiResponse {
    status: StatusCode,
    json: Vec<u8>,
}

impl ApiResponse {
    pub const DONE: Self = Self { status: StatusCode::NO_CONTENT, json: Vec::new() };

    pub fn new(status: StatusCode, body: impl Serialize) -> Self {
        Self { status, json: serde_json::to_vec(&body).expect("answers are plain data") }
    }

    /// 201 if something was created, and 200 if it was there.
    pub fn saved(created: bool, body: impl Serialize) -> Self {
        Self::new(if created { StatusCode::CREATED } else { StatusCode::OK }, body)
    }

    /// Its body, if that has this shape.
    pub fn body<'a, T: Deserialize<'a>>(&'a self) -> Option<T> {
        serde_json::from_slice(&self.json).ok()
    }

    fn encode(&self) -> Vec<u8> {
        [self.status.as_str().as_bytes(), &self.json].concat()
    }

    fn decode(stored: &[u8]) -> Option<Self> {
        let (status, json) = stored.split_at_checked(3)?;
        Some(Self { status: StatusCode::from_bytes(status).ok()?, json: json.to_vec() })
    }
}

impl IntoResponse for ApiResponse {
    fn into_response(self) -> Response {
        if self.json.is_empty() {
            return self.status.into_response();
        }
        (self.status, [(CONTENT_TYPE, HeaderValue::from_static(JSON))], self.json).into_response()
    }
}

/// A POST's idempotency key, if it has one.
pub struct Idempotency(pub Option<IdempotencyKey>);

impl<S: Sync> FromRequestParts<S> for Idempotency {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let key = parts.headers.get("idempotency-key").filter(|key| !key.is_empty());
        let Some((key, Requester { token: Some(token), .. })) = key.zip(parts.extensions.get())
        else {
            return Ok(Self(None));
        };
        Invalid::unless_at_most("idempotency-key", key.len(), MAX_KEY_BYTES, "bytes")
            .map_err(|invalid| ApiError::Invalid("header", invalid))?;
        let uri = parts.extensions.get().map_or(&parts.uri, |OriginalUri(uri)| uri);
        Ok(Self(Some(IdempotencyKey::new(token, uri.path(), key.as_bytes()))))
    }
}

/// Boxed, so that the work around it is compiled once and not for each route.
type Change = Box<dyn FnOnce(WriteTx) -> BoxFuture<'static, Result<ApiResponse>> + Send>;

impl Idempotency {
    /// Commits a change together with its answer, or gives the answer that the key already has.
    pub fn write<F>(
        self,
        store: &Store,
        change: impl FnOnce(WriteTx) -> F + Send + 'static,
    ) -> impl Future<Output = Result<ApiResponse>> + Send
    where
        F: Future<Output = Result<ApiResponse>> + Send + 'static,
    {
        self.write_boxed(store, Box::new(|tx| Box::pin(change(tx))))
    }

    async fn write_boxed(self, store: &Store, change: Change) -> Result<ApiResponse> {
        let Some(key) = self.0 else { return store.write(change).await };
        let change = move |tx: WriteTx| async move {
            let claimed = match tx.idempotency().claim(key).await? {
                KeyClaim::Taken(claimed) => claimed,
                KeyClaim::Answered(stored) => {
                    tx.auditor().with(Draft::waive);
                    let answer = ApiResponse::decode(&stored);
                    return Ok(answer.ok_or(Error::Internal("a damaged answer".into()))?);
                }
            };
            let answer = change(tx.clone()).await?;
            tx.idempotency().save_answer(claimed, &answer.encode()).await?;
            Ok(answer)
        };
        store.write(change).await
    }
}
