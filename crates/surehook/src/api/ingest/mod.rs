//! The URL that providers post to: verify, store once, and only then answer.

mod incidents;

use std::sync::Arc;

use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router, routing};
use http::header::{CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use http::{Method, StatusCode};
use serde::Serialize;
use surehook_core::source::{
    Acknowledgement, Arrival, Inbound, Parsed, Refusal, RefusalReason, Source, SourceSecrets,
    Verifier,
};
use surehook_store::{Error, Incident, Ref, Tx, Verdict};
use surehook_types::id::{AppId, MessageId};

use super::body::{self, BodyBudget};
use super::cached::Credentials;
use super::path::At;
use super::sender::Sender;
use super::{Api, ApiError, Result, State};
use crate::metrics::METRICS;
use crate::tenant::Tenant;
use incidents::Incidents;

pub struct Ingest {
    max_bytes: usize,
    /// Its own, so that providers' bodies and publishers' cannot crowd each other out.
    bodies: BodyBudget,
    doors: Credentials<AppId, Arc<Door>>,
    incidents: Incidents,
}

/// What a source's requests must pass.
struct Door {
    secrets: SourceSecrets,
    verifier: Verifier,
}

#[derive(Serialize)]
struct Receipt {
    id: MessageId,
    duplicate: bool,
}

/// Why a request made no message.
enum Stop {
    Refused(StatusCode, Refusal),
    Failed(ApiError),
}

impl Ingest {
    pub fn new(max_bytes: usize) -> Self {
        let (doors, incidents) = Default::default();
        Self { max_bytes, bodies: BodyBudget::new(max_bytes), doors, incidents }
    }

    /// Makes a change to a source take effect at once on this node.
    pub fn forget_sources(&self) {
        self.doors.clear();
    }
}

pub fn routes() -> Router<Arc<Api>> {
    Router::new().route("/in/{source_id}/{token}", routing::any(ingest))
}

pub fn url(public_url: &str, source: &Source) -> String {
    format!("{public_url}/in/{}/{}", source.id, source.secrets.token())
}

async fn ingest(api: State, at: At, request: Request) -> Result<Response> {
    let unknown = || {
        METRICS.refused_inbound(None);
        Error::NotFound("source")
    };
    let id = at.name("source_id", "source").map_err(|_| unknown())?;
    let token: String = at.name("token", "source")?;
    let door = api.door(id).await?.filter(|door| door.secrets.has_token(&token));
    let door = door.ok_or_else(unknown)?;
    if let Some(answer) = door.verifier.answer_challenge(request.headers()) {
        return Ok([("webhook-challenge-response", answer)].into_response());
    }
    if request.method() != Method::POST {
        return Err(ApiError::wrong_method());
    }
    match api.receive(id, &door.verifier, request).await {
        Ok(answer) => Ok(answer),
        Err(Stop::Failed(error)) => Err(error),
        Err(Stop::Refused(status, refusal)) => {
            METRICS.refused_inbound(Some(refusal.reason));
            api.ingest.incidents.note(&api.store, id, Incident::Refused(refusal.clone())).await;
            Err(ApiError::new(status, refusal.reason.code(), refusal))
        }
    }
}

impl Api {
    pub async fn count_duplicate(&self, source: AppId) {
        self.ingest.incidents.note(&self.store, source, Incident::Duplicate).await;
    }

    async fn door(&self, id: AppId) -> Result<Option<Arc<Door>>> {
        let read = move |tx: Tx| async move {
            let Some(record) = tx.find_source(&Ref::Id(id)).await? else { return Ok(None) };
            let verifier =
                record.source.verifier(tx.now()).map_err(|it| Error::Internal(it.to_string()))?;
            Ok(Some(Arc::new(Door { secrets: record.source.secrets, verifier })))
        };
        Ok(self.ingest.doors.find(&id, || self.store.read(read)).await?)
    }

    async fn receive(
        &self,
        id: AppId,
        verifier: &Verifier,
        request: Request,
    ) -> Result<Response, Stop> {
        let (mut head, body) = request.into_parts();
        Sender::admit(&mut head, Tenant::source(id)).map_err(|it| Stop::Failed(it.into()))?;
        let now = self.store.clock().now();
        let claim = verifier.claim(&head.headers);
        let claim = match claim.and_then(|it| verifier.check_time(&it, now).map(|()| it)) {
            Ok(claim) => claim,
            Err(refusal) => {
                body::drain(body);
                return Err(refusal.into());
            }
        };
        let body = self.ingest.bodies.read(&head, body, self.ingest.max_bytes).await?;
        let url = format!(
            "{}{}",
            self.public_url,
            head.uri.path_and_query().map_or("", |it| it.as_str())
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
        let receipt =
            self.store_arrival(id, *arrival).await.map_err(|it| Stop::Failed(it.into()))?;
        Ok(match verifier.acknowledgement() {
            Acknowledgement::Receipt => Json(receipt).into_response(),
            Acknowledgement::Empty => StatusCode::OK.into_response(),
            Acknowledgement::NoContent => StatusCode::NO_CONTENT.into_response(),
        })
    }

    async fn store_arrival(&self, source: AppId, arrival: Arrival) -> Result<Receipt, Error> {
        match self.store.receive_request(source, arrival).await? {
            Verdict::Accepted { id, .. } => Ok(Receipt { id, duplicate: false }),
            Verdict::Duplicate { id } => {
                self.count_duplicate(source).await;
                Ok(Receipt { id, duplicate: true })
            }
            other => Err(Error::Internal(format!("an inbound event got the verdict {other:?}"))),
        }
    }
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(StatusCode::UNAUTHORIZED, refusal)
    }
}

/// For the errors of reading a body.
impl From<ApiError> for Stop {
    fn from(error: ApiError) -> Self {
        match error {
            ApiError::Plain(status, error) if status.is_client_error() => {
                Self::Refused(status, Refusal::new(RefusalReason::BadBody, error.detail))
            }
            error => Self::Failed(error),
        }
    }
}
