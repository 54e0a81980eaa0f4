//! Puts [`repair_frame`] between the network and the client library.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use async_rs::traits::Reactor;
use async_rs::util::RuntimeParts;
use async_rs::{Runtime, Tokio};
use futures_io::{AsyncRead, AsyncWrite};
use futures_util::Stream;
use lapin::tcp::{AMQPUriTcpExt, TLSConfig};
use lapin::uri::AMQPUri;
use lapin::{AsyncTcpStream, Connection, ConnectionProperties};

use super::repair::repair_frame;

const READ_BYTES: usize = 64 * 1024;

pub(super) async fn connect(
    uri: AMQPUri,
    authorities: Option<String>,
    properties: ConnectionProperties,
) -> lapin::Result<Connection> {
    let tokio = Tokio::current();
    let runtime = Runtime::new(RuntimeParts::new(tokio.clone(), SocketReactor(tokio.clone())));
    let dial = async move |uri: AMQPUri, _| {
        let tls = TLSConfig { identity: None, cert_chain: authorities.as_deref() };
        // With `amqps` this stream already decrypts, so the library must take it as plain.
        let stream = uri.connect_with_config_async(tls, &Runtime::new(tokio.clone())).await?;
        Ok(AsyncTcpStream::Plain(Socket::new(stream)))
    };
    Connection::connector(uri, runtime, dial, properties).await
}

/// A connection to the broker that gives out whole, repaired frames.
struct Socket {
    stream: AsyncTcpStream<<Tokio as Reactor>::TcpStream>,
    /// The start of a frame.
    partial: Vec<u8>,
    repaired: io::Cursor<Vec<u8>>,
}

impl Socket {
    fn new(stream: AsyncTcpStream<<Tokio as Reactor>::TcpStream>) -> Self {
        Self { stream, partial: Vec::new(), repaired: io::Cursor::default() }
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        while self.repaired.position() == self.repaired.get_ref().len() as u64 {
            let mut chunk = [0; READ_BYTES];
            let size = ready!(Pin::new(&mut self.stream).poll_read(context, &mut chunk))?;
            if size == 0 {
                return Poll::Ready(Ok(0));
            }
            self.partial.extend(&chunk[..size]);
            let (mut repaired, mut used) = (Vec::new(), 0);
            while let Some(length) = repair_frame(&self.partial[used..], &mut repaired) {
                used += length;
            }
            self.partial.drain(..used);
            self.repaired = io::Cursor::new(repaired);
        }
        Poll::Ready(io::Read::read(&mut self.repaired, buffer))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_close(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_close(context)
    }
}

/// Tokio, with [`Socket`] as its type of stream. The library takes a stream of no other type than
/// its reactor's.
#[derive(Clone, Debug)]
struct SocketReactor(Tokio);

impl Reactor for SocketReactor {
    type TcpStream = Socket;
    type Sleep = <Tokio as Reactor>::Sleep;

    /// The library never calls this, and the bound that Tokio's needs is private.
    fn register<H>(
        &self,
        _: H,
    ) -> io::Result<impl AsyncRead + AsyncWrite + Send + Unpin + 'static> {
        Err::<Socket, _>(io::ErrorKind::Unsupported.into())
    }

    fn sleep(&self, length: Duration) -> Self::Sleep {
        self.0.sleep(length)
    }

    fn interval(&self, length: Duration) -> impl Stream<Item = Instant> + Send + 'static {
        self.0.interval(length)
    }

    fn tcp_connect_addr(
        &self,
        address: SocketAddr,
    ) -> impl Future<Output = io::Result<Socket>> + Send + 'static {
        let stream = self.0.tcp_connect_addr(address);
        async { Ok(Socket::new(AsyncTcpStream::Plain(stream.await?))) }
    }
}
