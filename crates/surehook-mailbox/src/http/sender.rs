use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use axum::http::{Request, Uri, header};
use bytes::Bytes;
use futures_util::future::join_all;
use http_body_util::{BodyExt, Full, Limited};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rustls::{ClientConfig, RootCertStore};
use surehook_types::answer::{Answer, Outcome};
use surehook_types::envelope;
use surehook_types::id::{EndpointId, Id};
use surehook_types::signing::{Secret, Signed};
use tokio::time::{Instant, timeout_at};

use super::shared_secret;
use crate::error::with_causes;
use crate::transport::SEND_LIMIT;
use crate::{Error, Outgoing, SendError, Timestamp, Transport};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// Enough of a reply to show why a row was refused.
const MAX_REPLY_BYTES: usize = 2_000;

/// A header takes only ASCII, and a dot would blur where the id ends in the signed bytes.
const ESCAPED_IN_ID: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

/// A [`Transport`] that posts each row as a signed envelope to the URLs of its app.
///
/// A network error, a timeout, 408, 425, 429 and 5xx are transient faults. Any other refusal parks
/// the row, and so does an app with no route.
#[derive(Clone, Debug)]
#[must_use]
pub struct Sender {
    client: Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
    routes: HashMap<String, Vec<Route>>,
    timeout: Duration,
}

#[derive(Clone, Debug)]
struct Route {
    url: Uri,
    secret: Secret,
}

impl Default for Sender {
    fn default() -> Self {
        Self::new()
    }
}

impl Sender {
    /// It trusts the system's certificate authorities, or those in `SSL_CERT_FILE`.
    pub fn new() -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        let provider = rustls::crypto::aws_lc_rs::default_provider();
        let tls = ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .expect("the default provider has the default versions")
            .with_root_certificates(roots)
            .with_no_client_auth();
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        let connector = HttpsConnectorBuilder::new()
            .with_tls_config(tls)
            .https_or_http()
            .enable_http1()
            .wrap_connector(tcp);
        // One untidy header must not turn a receiver's 200 into a failure.
        let client = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .http1_allow_obsolete_multiline_headers_in_responses(true)
            .http1_allow_spaces_after_header_name_in_responses(true)
            .http1_ignore_invalid_headers_in_responses(true)
            .build(connector);
        Self { client, routes: HashMap::new(), timeout: Duration::from_secs(15) }
    }

    /// Sends the rows of `app` to `url`, signed with a `whsec_…` secret. An app may have several
    /// routes: a row is then sent to all of them until all have taken it in one attempt.
    pub fn route(mut self, app: impl Into<String>, url: &str, secret: &str) -> Result<Self, Error> {
        let is_usable = |url: &Uri| {
            matches!(url.scheme_str(), Some("http" | "https"))
                && url.authority().is_some_and(|authority| !authority.as_str().contains('@'))
        };
        let url = url.trim().parse().ok().filter(is_usable).ok_or_else(|| {
            Error::Invalid("the URL must be http:// or https://, with no user or password".into())
        })?;
        let route = Route { url, secret: shared_secret(secret)? };
        self.routes.entry(app.into()).or_default().push(route);
        Ok(self)
    }

    /// The limit for one request: 15 seconds by default, and at most 60.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: timeout.min(SEND_LIMIT), ..self }
    }

    async fn post(&self, route: &Route, id: &str, body: Bytes) -> Result<(), SendError> {
        let timestamp = Timestamp::from(SystemTime::now()).seconds().to_string();
        let signed = Signed { message_id: id, timestamp: &timestamp, body: &body };
        let request = Request::post(&route.url)
            .header(header::ACCEPT, "*/*")
            .header(header::CONTENT_TYPE, envelope::CONTENT_TYPE)
            .header(header::USER_AGENT, concat!("Surehook-Mailbox/", env!("CARGO_PKG_VERSION")))
            .header("webhook-id", id)
            .header("webhook-timestamp", &timestamp)
            // Only Ed25519 signatures cover the endpoint.
            .header("webhook-signature", route.secret.sign(EndpointId::from_bits(0), &signed))
            .body(Full::new(body))
            .expect("the URL was checked, and the headers are ASCII");

        // The rest of a URL may hold a token, which must not reach a log.
        let host = route.url.authority().map_or("", |authority| authority.as_str());
        let deadline = Instant::now() + self.timeout;
        let response = timeout_at(deadline, self.client.request(request))
            .await
            .map_err(|_| format!("no answer in {:?}", self.timeout))
            .and_then(|response| response.map_err(|error| with_causes(&error)))
            .map_err(|cause| SendError::Passing(format!("{host}: {cause}")))?;

        let answer = Answer::Status { code: response.status().as_u16(), retry_after: None };
        let reply = Limited::new(response.into_body(), MAX_REPLY_BYTES).collect();
        let reply = timeout_at(deadline, reply).await.ok().and_then(Result::ok);
        let reply = reply.map(|reply| reply.to_bytes()).unwrap_or_default();
        let cause = || format!("{host}: {answer} {}", String::from_utf8_lossy(&reply));
        match answer.outcome() {
            Outcome::Delivered => Ok(()),
            Outcome::Retry | Outcome::Throttled => Err(SendError::Passing(cause())),
            Outcome::Rejected | Outcome::Gone => Err(SendError::Unknown(cause())),
        }
    }
}

impl Transport for Sender {
    async fn send(&self, row: &Outgoing) -> Result<(), SendError> {
        let no_route = || SendError::Unknown(format!("app {} has no route", row.app));
        let routes = self.routes.get(&row.app).ok_or_else(no_route)?;
        let id = utf8_percent_encode(&row.envelope.id, ESCAPED_IN_ID).to_string();
        let body = Bytes::from(row.envelope.write());
        let results =
            join_all(routes.iter().map(|route| self.post(route, &id, body.clone()))).await;
        // A transient fault takes precedence, because a parked row would never reach the route that
        // is only down for now.
        let faults = results.into_iter().filter_map(Result::err);
        faults.min_by_key(|fault| matches!(fault, SendError::Unknown(_))).map_or(Ok(()), Err)
    }
}
