//! One HTTP/1.1 connection, to an address that the guard has checked.

use std::io;
use std::net::IpAddr;
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::client::conn::http1::{Builder, SendRequest};
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use surehook_core::model::endpoint::Origin;
use surehook_types::answer::Fault;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::failure::Failure;
use super::key::{ConnectionKey, EgressRoute};

/// For TCP and TLS together.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// How long one address gets before the next is tried beside it, as in RFC 8305.
const HEAD_START: Duration = Duration::from_millis(250);

const MAX_HEADER_BYTES: usize = 64 * 1024;

pub struct Connection {
    key: ConnectionKey,
    address: IpAddr,
    sender: SendRequest<Full<Bytes>>,
    _driver: AbortOnDropHandle<hyper::Result<()>>,
}

impl Connection {
    /// Connects to one of `addresses`, which are the origin's. Every other setting is in the key.
    pub async fn open(key: ConnectionKey, addresses: &[IpAddr]) -> Result<Self, Failure> {
        let open = async {
            let ConnectionKey { origin, tls, route } = &key;
            let connected = match route {
                EgressRoute::Direct => race(addresses, origin.port).await,
            };
            let (address, stream) =
                connected.map_err(|error| Failure::new(Fault::Connect, error))?;
            if !origin.tls {
                return Self::start(key, address, stream).await;
            }
            let handshake = tls.connector().connect(server_name(origin)?, stream).await;
            let stream = handshake.map_err(|error| Failure::new(Fault::Tls, error))?;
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
        let handshake =
            Builder::new().max_buf_size(MAX_HEADER_BYTES).handshake(TokioIo::new(stream)).await;
        let (sender, driver) = handshake.map_err(|error| Failure::new(Fault::Network, error))?;
        Ok(Self { key, address, sender, _driver: AbortOnDropHandle::new(tokio::spawn(driver)) })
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

    pub async fn send(
        &mut self,
        request: Request<Full<Bytes>>,
    ) -> hyper::Result<Response<Incoming>> {
        self.sender.send_request(request).await
    }
}

fn server_name(origin: &Origin) -> Result<ServerName<'static>, Failure> {
    match origin.address() {
        Some(address) => Ok(address.into()),
        None => ServerName::try_from(origin.host.to_string())
            .map_err(|error| Failure::new(Fault::Tls, error)),
    }
}

/// Connects to whichever address answers first.
async fn race(addresses: &[IpAddr], port: u16) -> io::Result<(IpAddr, TcpStream)> {
    let mut waiting = addresses.iter().copied();
    let mut tries = JoinSet::new();
    let mut last_error = io::ErrorKind::AddrNotAvailable.into();
    loop {
        if let Some(address) = waiting.next() {
            // All but the last two give up early, so that few sockets are open at once.
            let limit = if waiting.len() > 1 { 2 * HEAD_START } else { CONNECT_TIMEOUT };
            tries.spawn(async move {
                let stream = timeout(limit, TcpStream::connect((address, port))).await??;
                stream.set_nodelay(true).map(|()| (address, stream))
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
