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
use tokio_rustls::TlsConnector;
use tokio_util::task::AbortOnDropHandle;

use super::Failure;

/// For TCP and TLS together.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// How long one address gets before the next is tried beside it, as in RFC 8305.
const HEAD_START: Duration = Duration::from_millis(250);

const MAX_HEADER_BYTES: usize = 64 * 1024;

pub struct Connection {
    pub address: IpAddr,
    sender: SendRequest<Full<Bytes>>,
    _driver: AbortOnDropHandle<hyper::Result<()>>,
}

impl Connection {
    pub async fn open(
        origin: &Origin,
        addresses: &[IpAddr],
        tls: &TlsConnector,
    ) -> Result<Self, Failure> {
        let open = async {
            let connected = race(addresses, origin.port).await;
            let (address, stream) =
                connected.map_err(|error| Failure::new(Fault::Connect, error))?;
            if !origin.tls {
                return Self::start(address, stream).await;
            }
            let name = origin.address().map(ServerName::from).map_or_else(
                || {
                    ServerName::try_from(origin.host.to_string())
                        .map_err(|e| Failure::new(Fault::Tls, e))
                },
                Ok,
            )?;
            let stream =
                tls.connect(name, stream).await.map_err(|e| Failure::new(Fault::Tls, e))?;
            Self::start(address, stream).await
        };
        timeout(CONNECT_TIMEOUT, open).await.map_err(|_| Failure {
            fault: Fault::Timeout,
            detail: format!("no connection within {CONNECT_TIMEOUT:?}"),
        })?
    }

    async fn start(
        address: IpAddr,
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    ) -> Result<Self, Failure> {
        let handshake =
            Builder::new().max_buf_size(MAX_HEADER_BYTES).handshake(TokioIo::new(stream)).await;
        let (sender, driver) = handshake.map_err(|error| Failure::new(Fault::Network, error))?;
        Ok(Self { address, sender, _driver: AbortOnDropHandle::new(tokio::spawn(driver)) })
    }

    pub fn is_closed(&self) -> bool {
        self.sender.is_closed()
    }

    /// One whose receiver answered without reading all of the last request never does.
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

/// Connects to whichever address answers first.
async fn race(addresses: &[IpAddr], port: u16) -> io::Result<(IpAddr, TcpStream)> {
    let (mut waiting, mut tries) = (addresses.iter().copied(), JoinSet::new());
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
