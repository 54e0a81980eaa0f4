//! Receivers at the level of bytes, for what an HTTP library would not do or show.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

pub struct Wire {
    pub address: SocketAddr,
    pub url: String,
    connections: Arc<AtomicUsize>,
    _task: AbortOnDropHandle<()>,
}

impl Wire {
    /// Hands each connection to `serve`.
    pub async fn on<F: Future<Output = ()> + Send + 'static>(
        address: &str,
        serve: impl Fn(TcpStream) -> F + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind(address).await.unwrap();
        let (address, connections) =
            (listener.local_addr().unwrap(), Arc::new(AtomicUsize::new(0)));
        let counted = connections.clone();
        let task = tokio::spawn(async move {
            let mut open = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                counted.fetch_add(1, Ordering::Relaxed);
                open.spawn(serve(stream));
            }
        });
        let url = format!("http://{address}");
        Self { address, url, connections, _task: AbortOnDropHandle::new(task) }
    }

    /// Answers each request with 200, and with `name` and the request's head as the body.
    pub async fn echoing(address: &str, name: &'static str) -> Self {
        Self::on(address, move |stream| echo(stream, name)).await
    }

    pub fn connections(&self) -> usize {
        self.connections.load(Ordering::Relaxed)
    }
}

/// Holds an address without listening on it, so that connections are refused.
pub fn closed_port(address: &str) -> TcpSocket {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(address.parse().unwrap()).unwrap();
    socket
}

/// Reads a whole request and gives its head, unless the connection ends first.
pub async fn read_request(stream: &mut (impl AsyncRead + Unpin)) -> Option<String> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        head.push(stream.read_u8().await.ok()?.into());
    }
    let lower = head.to_ascii_lowercase();
    let length = lower.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    stream.read_exact(&mut vec![0; length.unwrap_or(0)]).await.ok()?;
    Some(head)
}

pub async fn echo(mut stream: impl AsyncRead + AsyncWrite + Unpin, name: &str) {
    while let Some(head) = read_request(&mut stream).await {
        let body = format!("{name}\n{head}");
        let reply = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        stream.write_all(reply.as_bytes()).await.ok();
        stream.flush().await.ok();
    }
}
