//! Serves HTTP on a socket, within limits, until told to stop.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use http::{Request, Uri};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tower_service::Service;

/// Also how long a connection may be idle: just over the 60 seconds usual for load balancers.
const HEADER_TIMEOUT: Duration = Duration::from_secs(65);

/// Also what a connection reads ahead. A request that waits for its turn holds about twice this.
const MAX_HEADER_BYTES: usize = 16 << 10;

/// How long requests get to finish after the stop.
const GRACE: Duration = Duration::from_secs(10);

pub async fn serve(
    listener: TcpListener,
    router: Router,
    max_connections: usize,
    stop: CancellationToken,
) {
    let (room, open) = (Arc::new(Semaphore::new(max_connections)), GracefulShutdown::new());
    let accept = || async { (room.clone().acquire_owned().await, listener.accept().await) };
    while let Some((permit, accepted)) = stop.run_until_cancelled(accept()).await {
        let Ok((stream, _)) = accepted.inspect_err(|error| tracing::warn!(%error, "cannot accept"))
        else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        stream.set_nodelay(true).ok();
        let router = router.clone();
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            // A sender may close as soon as it has written. Its request is still carried out.
            .half_close(true)
            .header_read_timeout(HEADER_TIMEOUT)
            .max_buf_size(MAX_HEADER_BYTES)
            .serve_connection(
                TokioIo::new(stream),
                service_fn(move |request| router.clone().call(without_trailing_slash(request))),
            );
        let connection = open.watch(connection);
        tokio::spawn(async move {
            let _permit = permit;
            connection.await
        });
    }
    drop(listener);
    tokio::time::timeout(GRACE, open.shutdown()).await.ok();
}

/// Older Svix SDKs end every path with a slash.
fn without_trailing_slash<B>(mut request: Request<B>) -> Request<B> {
    let uri = request.uri();
    if let Some(path) = uri.path().strip_suffix('/').filter(|path| !path.is_empty())
        && let Ok(uri) = Uri::try_from(format!("{path}?{}", uri.query().unwrap_or_default()))
    {
        *request.uri_mut() = uri;
    }
    request
}
