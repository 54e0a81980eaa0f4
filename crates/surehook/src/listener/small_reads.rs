//! Keeps a connection's read buffer small, since a node may hold thousands.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncReadExt, ReadBuf};

/// hyper starts with a buffer of 8 KiB, and enlarges it whenever a read fills it. Its own limit on
/// that cannot be set lower than the limit on headers.
const MAX_READ_BYTES: u64 = (8 << 10) - 1;

pub struct SmallReads<R>(pub R);

impl<R: AsyncRead + Unpin> AsyncRead for SmallReads<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut (&mut self.0).take(MAX_READ_BYTES)).poll_read(context, buffer)
    }
}
