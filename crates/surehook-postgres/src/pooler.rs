//! Tells a direct connection from one through a pooler.
//!
//! At the login, PostgreSQL gives the client its backend's process id, for canceling queries. A
//! pooler has no one backend to name, so it makes an id up.

use std::convert::Infallible;
use std::future::{Ready, ready};
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_postgres::tls::{ChannelBinding, TlsConnect, TlsStream};
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Error};

/// A made-up id may be right by chance, so the backend must also have been started under this
/// client's application name. A pooler's has the pooler's name, or gets the client's by `SET`.
const IS_OWN_BACKEND: &str = "
    SELECT pg_backend_pid() = $1 AND source = 'client' AND setting = $2::name
    FROM pg_settings WHERE name = 'application_name'";

pub(crate) async fn is_absent(client: &Client, application_name: &str) -> Result<bool, Error> {
    let process_id = announced_process_id(client).await?;
    let params = [(&process_id as _, Type::INT4), (&application_name as _, Type::TEXT)];
    let rows = client.query_typed(IS_OWN_BACKEND, &params).await?;
    Ok(rows.first().is_some_and(|row| matches!(row.try_get(0), Ok(true))))
}

/// The driver keeps the id to itself, but writes it in a request to cancel. So one is written to
/// memory. It ends with the id and a key, of four bytes each.
async fn announced_process_id(client: &Client) -> Result<Option<i32>, Error> {
    let mut request = Vec::new();
    client.cancel_token().cancel_query_raw(Recorder(&mut request), NoHandshake).await?;
    let id = request.last_chunk::<8>().and_then(|id_and_key| id_and_key.first_chunk());
    Ok(id.copied().map(i32::from_be_bytes))
}

/// Stands in for a server's socket. It agrees to TLS, and keeps what is written.
struct Recorder<'a>(&'a mut Vec<u8>);

impl AsyncRead for Recorder<'_> {
    fn poll_read(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        buffer.put_slice(b"S");
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Recorder<'_> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.0.extend_from_slice(bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

impl TlsStream for Recorder<'_> {
    fn channel_binding(&self) -> ChannelBinding {
        ChannelBinding::none()
    }
}

struct NoHandshake;

impl<'a> TlsConnect<Recorder<'a>> for NoHandshake {
    type Stream = Recorder<'a>;
    type Error = Infallible;
    type Future = Ready<Result<Recorder<'a>, Infallible>>;

    fn connect(self, stream: Recorder<'a>) -> Self::Future {
        ready(Ok(stream))
    }
}
