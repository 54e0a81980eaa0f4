//! Outgoing HTTP, behind the address guard. It follows no redirect, and uses no proxy but the one
//! that it is given.

mod connection;
mod failure;
mod key;
mod policies;
mod pool;
mod proxy;
mod resolver;
mod spelling;
mod tap;
#[cfg(test)]
mod tests;
mod tls;

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use connection::{Connection, Received, explain};
pub use failure::Failure;
use http::header::{ACCEPT, CONTENT_LENGTH, HOST};
use http::{HeaderMap, HeaderValue, Method, Request, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use key::{ConnectionKey, Route};
pub use policies::Policies;
use pool::Pool;
pub use proxy::Proxy;
use resolver::Resolver;
use spelling::Spellings;
use surehook_core::egress::address::AddressPolicy;
use surehook_core::model::endpoint::{Origin, Target};
use surehook_types::answer::Fault;
pub use tls::{Authorities, CertificateOut, Identity, TlsSettings};
use tokio::time::{Instant, timeout_at};
use url::Host;

/// For TCP, any proxy and TLS together.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// A socket takes a body of this size whole, whether or not the receiver reads it.
const SMALL_BODY_BYTES: usize = 16 << 10;

pub struct Egress {
    resolver: Resolver,
    pool: Arc<Pool>,
    proxy: Option<Arc<Proxy>>,
    spellings: Spellings,
}

pub struct Outgoing<'a> {
    pub method: Method,
    pub target: &'a Target,
    pub tls: &'a TlsSettings,
    /// Called once, or twice if a reused connection turns out to be closed.
    pub headers: &'a (dyn Fn() -> HeaderMap + Sync),
    /// Names among the headers that are sent in this letter case.
    pub custom_names: &'a [&'a str],
    pub body: Bytes,
    /// For everything, from DNS to the reply's body.
    pub timeout: Duration,
    pub max_reply_bytes: usize,
}

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// As much as came before the cap, the deadline or an error.
    pub body: Vec<u8>,
}

impl Egress {
    /// With no `dns_servers`, it uses the system's.
    pub fn new(dns_servers: &[SocketAddr], max_idle: usize) -> anyhow::Result<Self> {
        Ok(Self {
            resolver: Resolver::new(dns_servers)?,
            pool: Pool::start(max_idle),
            proxy: None,
            spellings: Spellings::default(),
        })
    }

    /// Makes every request go through the proxy, unless that bypasses its address.
    pub fn through(self, proxy: Option<Proxy>) -> Self {
        Self { proxy: proxy.map(Arc::new), ..self }
    }

    pub async fn send(
        &self,
        policy: &AddressPolicy,
        request: Outgoing<'_>,
    ) -> Result<Reply, Failure> {
        let deadline = Instant::now() + request.timeout;
        policy
            .check_target(request.target)
            .map_err(|refusal| Failure::new(Fault::Blocked, refusal))?;
        let origin = &request.target.origin;
        let mut addresses = timeout_at(deadline, self.checked_addresses(policy, origin))
            .await
            .map_err(|_| resolver::no_answer(&origin.host, request.timeout))??;
        let route = self.route(&mut addresses);
        let exchanged = timeout_at(deadline, self.exchange(&route, &addresses, &request))
            .await
            .unwrap_or_else(|_| Err(Failure::timeout(request.timeout)));
        let (mut connection, received) = match (exchanged, &route) {
            (Ok(exchanged), _) => exchanged,
            (Err(failure), Route::Direct) => return Err(failure),
            (Err(failure), Route::Through(proxy)) => {
                return Err(Box::pin(proxy.blame(failure)).await);
            }
        };

        let (head, incoming) = match received {
            Received::Response(response) => response.into_parts(),
            Received::StatusOnly(status) => {
                return Ok(Reply { status, headers: HeaderMap::new(), body: Vec::new() });
            }
        };
        let mut body = Vec::new();
        let is_read = timeout_at(deadline, read(incoming, &mut body, request.max_reply_bytes))
            .await
            == Ok(true);
        // If the receiver answered without reading a large request, the connection still holds the
        // payload, and must not keep it in the pool.
        if is_read && (request.body.len() <= SMALL_BODY_BYTES || connection.becomes_ready().await) {
            self.pool.put(connection);
        }
        Ok(Reply { status: head.status, headers: head.headers, body })
    }

    /// Chooses the route, and keeps the addresses that it is for. A host with any address that
    /// bypasses the proxy is reached directly, and only at such addresses.
    fn route(&self, addresses: &mut Vec<IpAddr>) -> Route {
        let Some(proxy) = &self.proxy else { return Route::Direct };
        if !addresses.iter().any(|&address| proxy.bypasses(address)) {
            return Route::Through(proxy.clone());
        }
        addresses.retain(|&address| proxy.bypasses(address));
        Route::Direct
    }

    async fn exchange(
        &self,
        route: &Route,
        addresses: &[IpAddr],
        request: &Outgoing<'_>,
    ) -> Result<(Connection, Received), Failure> {
        let key = ConnectionKey {
            origin: request.target.origin.clone(),
            tls: request.tls.clone(),
            route: route.clone(),
        };

        // A receiver may close an idle connection just as it is used. That is no failure of the
        // receiver's, so the request goes again on a new one.
        if let Some(mut connection) = self.pool.take(&key, addresses)
            && connection.becomes_ready().await
        {
            match connection.send(self.build(request).await).await {
                Ok(received) => return Ok((connection, received)),
                Err(error) if error.is_parse() => return Err(explain(error)),
                Err(_) => {}
            }
        }
        // The handshake's future is large. Boxing it keeps this one small for reused connections.
        let mut connection = Box::pin(Connection::open(key, addresses)).await?;
        let received = connection.send(self.build(request).await).await;
        Ok((connection, received.map_err(explain)?))
    }

    async fn build(&self, outgoing: &Outgoing<'_>) -> Request<Full<Bytes>> {
        let spelling = self.spellings.of(outgoing.custom_names).await;
        let mut request = Request::new(Full::new(outgoing.body.clone()));
        *request.extensions_mut() = spelling;
        *request.method_mut() = outgoing.method.clone();
        *request.uri_mut() = outgoing.target.path_and_query.clone();
        let mut given = (outgoing.headers)();
        given.remove(HOST);
        // Firewalls refuse requests that lack what other clients send, or where `Host` is not first.
        let headers = request.headers_mut();
        headers.reserve(given.len() + 3);
        headers.insert(HOST, outgoing.target.host_header.clone());
        headers.insert(ACCEPT, HeaderValue::from_static("*/*"));
        headers.extend(given);
        // hyper gives the length only of a body that is not empty.
        if outgoing.body.is_empty() && !outgoing.method.is_safe() {
            headers.insert(CONTENT_LENGTH, HeaderValue::from_static("0"));
        }
        request
    }

    /// The addresses that the name has now and that the policy allows. Only these are connected to.
    async fn checked_addresses(
        &self,
        policy: &AddressPolicy,
        origin: &Origin,
    ) -> Result<Vec<IpAddr>, Failure> {
        let mut addresses = match &origin.host {
            Host::Domain(name) => Box::pin(self.resolver.resolve(name)).await?,
            Host::Ipv4(address) => vec![IpAddr::V4(*address)],
            Host::Ipv6(address) => vec![IpAddr::V6(*address)],
        };
        let mut refusal = None;
        addresses.retain(|&address| {
            policy.check_address(address).map_err(|cause| refusal = Some(cause)).is_ok()
        });
        match refusal {
            Some(refusal) if addresses.is_empty() => Err(Failure::new(Fault::Blocked, refusal)),
            _ => Ok(addresses),
        }
    }
}

/// Reads a body up to a cap, and says whether it reached the end.
async fn read(mut incoming: Incoming, body: &mut Vec<u8>, cap: usize) -> bool {
    while let Some(frame) = incoming.frame().await {
        let Ok(frame) = frame else { return false };
        let data = frame.into_data().unwrap_or_default();
        body.extend_from_slice(&data[..data.len().min(cap - body.len())]);
        if body.len() == cap {
            return false;
        }
    }
    true
}
