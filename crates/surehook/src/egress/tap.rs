//! Keeps the first bytes of each reply, so that its status is known even if hyper refuses the rest.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, ready};

use http::StatusCode;
use surehook_core::egress::reply;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// Enough for a version and a status.
const KEPT_BYTES: usize = 32;

#[derive(Clone, Default)]
pub struct Tap(Arc<Mutex<Heard>>);

#[derive(Default)]
struct Heard {
    /// Whether the present request has begun to go out. Earlier bytes are no answer to it.
    is_sent: bool,
    start: Vec<u8>,
}

impl Tap {
    pub fn around<S>(&self, stream: S) -> Tapped<S> {
        Tapped { stream, tap: self.clone(), has_written: false }
    }

    /// Forgets the last reply. Call it before each request.
    pub fn reset(&self) {
        let mut heard = self.lock();
        heard.is_sent = false;
        heard.start.clear();
    }

    /// The status that the reply began with, if it is a final one.
    pub fn status(&self) -> Option<StatusCode> {
        reply::final_status(&self.lock().start)
    }

    fn lock(&self) -> MutexGuard<'_, Heard> {
        self.0.lock().expect("a tap is never poisoned")
    }
}

pub struct Tapped<S> {
    stream: S,
    tap: Tap,
    has_written: bool,
}

impl<S> Tapped<S> {
    fn note_write(&mut self, context: &Context<'_>) {
        self.tap.lock().is_sent = true;
        if !self.has_written {
            self.has_written = true;
            // One task both reads and writes, and may read from now on.
            context.waker().wake_by_ref();
        }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Tapped<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        // Some receivers answer as soon as they accept. hyper would then give up and send nothing.
        if !self.has_written {
            return Poll::Pending;
        }
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?;
        let mut heard = self.tap.lock();
        if heard.is_sent {
            let room = KEPT_BYTES - heard.start.len();
            heard.start.extend(buffer.filled()[before..].iter().take(room));
        }
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Tapped<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.note_write(context);
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.note_write(context);
        Pin::new(&mut self.stream).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
