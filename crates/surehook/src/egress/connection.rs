//! One HTTP/1.1 connection, to an address that the guard has checked.

use std::net::IpAddr;
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response, StatusCode};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::client::conn::http1::{Builder, SendRequest};
use hyper_util::rt::TokioIo;
use surehook_types::answer::Fault;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::CONNECT_TIMEOUT;
use super::failure::Failure;
use super::key::{ConnectionKey, Route};
use super::tap::Tap;
use super::tls::late_refusal;

/// How long one address gets before the next is tried beside it, as in RFC 8305.
const HEAD_START: Duration = Duration::from_millis(250);

const MAX_HEADER_BYTES: usize = 64 * 1024;
const MAX_HEADERS: usize = 1_000;

pub enum Received {
    Response(Response<Incoming>),
    /// What follows the status cannot be read, but the receiver has given its answer.
    StatusOnly(StatusCode),
}

pub struct Connection {
    key: ConnectionKey,
    address: IpAddr,
    sender: SendRequest<Full<Bytes>>,
    tap: Tap,
    _driver: AbortOnDropHandle<hyper::Result<()>>,
}

impl Connection {
    /// Connects to one of `addresses`, which are the origin's. Every other setting is in the key.
    pub async fn open(key: ConnectionKey, addresses: &[IpAddr]) -> Result<Self, Failure> {
        let open = async {
            let ConnectionKey { origin, tls, route } = &key;
            let (address, stream) = race(route, addresses, origin.port).await?;
            if !origin.tls {
                return Self::start(key, address, stream).await;
            }
            let stream = tls.connect(&origin.host, stream).await?;
            Self::start(key, address, stream).await
        };
        timeout(CONNECT_TIMEOUT, open).await.map_err(|_| Failure {
            fault: Fault::Timeout,
            detail: format!("no connection within {CONNECT_TIMEOUT:?}"),
        })?
    }

    async fn start(
        key: ConnectionKey,
        address: IpAddr,
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    ) -> Result<Self, Failure> {
        let tap = Tap::default();
        let handshake = Builder::new()
            .max_buf_size(MAX_HEADER_BYTES)
            .max_headers(MAX_HEADERS)
            .allow_obsolete_multiline_headers_in_responses(true)
            .allow_spaces_after_header_name_in_responses(true)
            .ignore_invalid_headers_in_responses(true)
            .handshake(TokioIo::new(tap.around(stream)));
        let (sender, driver) = handshake.await.map_err(explain)?;
        let _driver = AbortOnDropHandle::new(tokio::spawn(driver));
        Ok(Self { key, address, sender, tap, _driver })
    }

    pub fn key(&self) -> &ConnectionKey {
        &self.key
    }

    pub fn address(&self) -> IpAddr {
        self.address
    }

    pub fn is_closed(&self) -> bool {
        self.sender.is_closed()
    }

    /// Waits briefly until it can take a request. It never can if the receiver answered the last
    /// request without reading all of it.
    pub async fn becomes_ready(&mut self) -> bool {
        self.sender.is_ready()
            || matches!(timeout(HEAD_START, self.sender.ready()).await, Ok(Ok(())))
    }

    pub async fn send(&mut self, request: Request<Full<Bytes>>) -> hyper::Result<Received> {
        self.tap.reset();
        match self.sender.send_request(request).await {
            Ok(response) => Ok(Received::Response(response)),
            Err(error) if error.is_parse_too_large() => Err(error),
            Err(error) if error.is_parse() || error.is_incomplete_message() => {
                self.tap.status().map(Received::StatusOnly).ok_or(error)
            }
            Err(error) => Err(error),
        }
    }
}

/// Why a request on an open connection got no reply.
pub fn explain(error: hyper::Error) -> Failure {
    let detail = if error.is_parse_too_large() {
        format!(
            "the reply's headers are too large: the receiver must send at most {} KiB, in \
             {MAX_HEADERS} lines",
            MAX_HEADER_BYTES / 1024
        )
    } else if error.is_parse() {
        "the reply is not HTTP/1: check the URL's scheme and port, and that the receiver begins \
         with a line such as HTTP/1.1 200 OK"
            .into()
    } else if error.is_incomplete_message() {
        "the receiver closed the connection without an answer".into()
    } else {
        return late_refusal(&error).unwrap_or_else(|| Failure::new(Fault::Network, error));
    };
    Failure { fault: Fault::Network, detail }
}

/// Connects to whichever address answers first.
async fn race(
    route: &Route,
    addresses: &[IpAddr],
    port: u16,
) -> Result<(IpAddr, TcpStream), Failure> {
    let mut waiting = addresses.iter().copied();
    let mut tries = JoinSet::new();
    let not_connected = |detail: &str| Failure { fault: Fault::Connect, detail: detail.into() };
    let mut last_error = not_connected("the host has no address");
    loop {
        if let Some(address) = waiting.next() {
            // All but the last two give up early, so that few sockets are open at once.
            let limit = if waiting.len() > 1 { 2 * HEAD_START } else { CONNECT_TIMEOUT };
            let route = route.clone();
            tries.spawn(async move {
                let connected = timeout(limit, route.connect(address, port)).await;
                let stream = connected.map_err(|_| not_connected("timed out"))?;
                stream.map(|stream| (address, stream))
            });
        }
        match timeout(HEAD_START, tries.join_next()).await {
            Ok(Some(Ok(Ok(connected)))) => return Ok(connected),
            Ok(Some(Ok(Err(error)))) => last_error = error,
            Ok(None) => return Err(last_error),
            Ok(Some(Err(_))) | Err(_) => {}
        }
    }
}
