//! The URL that providers post to: verify, store once, and only then answer.

use axum::Json;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use http::header::{CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use http::{Method, StatusCode};
use serde::Serialize;
use surehook_core::source::{
    Acknowledgement, Inbound, Parsed, Refusal, RefusalReason, Source, Verifier,
};
use surehook_store::Error;
use surehook_types::id::{AppId, MessageId};
use utoipa::ToSchema;

use crate::api::access::{Public, Routes, routes};
use crate::api::http::{ApiError, PathParams, Requester, Result, body};
use crate::api::state::Api;
use crate::intake::Received;
use crate::metrics::METRICS;
use crate::tenant::Tenant;

#[derive(Serialize, ToSchema)]
struct ReceiptOut {
    id: MessageId,
    duplicate: bool,
}

/// Why a request made no message.
enum NotAccepted {
    Refused(StatusCode, Refusal),
    Failed(ApiError),
}

pub fn routes() -> Routes {
    routes![ingest, answer_challenge]
}

pub fn url(public_url: &str, source: &Source) -> String {
    format!("{public_url}/in/{}/{}", source.id, source.secrets.token())
}

/// Answer a Standard Webhooks sender that checks a source's URL.
///
/// The header `webhook-challenge` is answered in `webhook-challenge-response`.
#[utoipa::path(get, path = "/in/{source_id}/{token}", tag = "Sources", responses((status = OK)))]
async fn answer_challenge(api: Public, path: PathParams, request: Request) -> Result<Response> {
    ingest(api, path, request).await
}

/// Take a provider's webhook. This is a source's `ingestUrl`.
///
/// A provider that needs an empty answer gets one, and a handshake gets the text that it asks for.
#[utoipa::path(post, path = "/in/{source_id}/{token}", tag = "Sources",
    request_body(content = Value, description = "The provider's bytes, of any content type."),
    responses(
        (status = OK, content((ReceiptOut = "application/json"), (String = "text/plain"))),
        (status = NO_CONTENT)))]
async fn ingest(api: Public, path: PathParams, request: Request) -> Result<Response> {
    let unknown = || {
        METRICS.refused_inbound(None);
        Error::NotFound("source")
    };
    let id = path.name("source_id", "source").map_err(|_| unknown())?;
    let token: String = path.name("token", "source")?;
    let source = api.intake.source(id).await?.filter(|source| source.secrets.has_token(&token));
    let source = source.ok_or_else(unknown)?;
    let verifier = source.verifier.as_ref().map_err(Error::clone)?;
    if let Some(answer) = verifier.answer_challenge(request.headers()) {
        return Ok([("webhook-challenge-response", answer)].into_response());
    }
    if request.method() != Method::POST {
        return Err(ApiError::wrong_method());
    }
    match api.receive(id, verifier, request).await {
        Ok(answer) => Ok(answer),
        Err(NotAccepted::Failed(error)) => Err(error),
        Err(NotAccepted::Refused(status, refusal)) => {
            api.intake.note_refusal(id, refusal.clone()).await;
            Err(ApiError::new(status, refusal.reason.code(), refusal))
        }
    }
}

impl Api {
    async fn receive(
        &self,
        id: AppId,
        verifier: &Verifier,
        request: Request,
    ) -> Result<Response, NotAccepted> {
        let (mut head, body) = request.into_parts();
        Requester::admit(&mut head, Tenant::source(id), None)
            .map_err(|error| NotAccepted::Failed(error.into()))?;
        let now = self.store.clock().now();
        let claim = verifier.claim(&head.headers);
        let claim = match claim.and_then(|claim| verifier.check_time(&claim, now).map(|()| claim)) {
            Ok(claim) => claim,
            Err(refusal) => {
                body::drain(body);
                return Err(refusal.into());
            }
        };
        let body = self.inbound_bodies.read(&head, body, self.max_inbound_bytes).await?;
        let url = format!(
            "{}{}",
            self.public_url,
            head.uri.path_and_query().map_or("", |target| target.as_str())
        );
        let request = Inbound { url: &url, headers: &head.headers, body: &body.bytes };
        verifier.verify(&claim, &request)?;

        let arrival = match verifier.read(&request) {
            Parsed::Event(arrival) => arrival,
            Parsed::Handshake(text) => {
                let headers = [(CONTENT_TYPE, "text/plain"), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
                return Ok((headers, text).into_response());
            }
        };
        let received = self.intake.receive_webhook(id, *arrival).await;
        let Received { id, duplicate } =
            received.map_err(|error| NotAccepted::Failed(error.into()))?;
        Ok(match verifier.acknowledgement() {
            Acknowledgement::Receipt => Json(ReceiptOut { id, duplicate }).into_response(),
            Acknowledgement::Empty => StatusCode::OK.into_response(),
            Acknowledgement::NoContent => StatusCode::NO_CONTENT.into_response(),
        })
    }
}

impl From<Refusal> for NotAccepted {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(StatusCode::UNAUTHORIZED, refusal)
    }
}

/// For the errors of reading a body.
impl From<ApiError> for NotAccepted {
    fn from(error: ApiError) -> Self {
        match error {
            ApiError::Plain(status, error) if status.is_client_error() => {
                Self::Refused(status, Refusal::new(RefusalReason::BadBody, error.detail))
            }
            error => Self::Failed(error),
        }
    }
}
