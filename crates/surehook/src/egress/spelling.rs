//! The letter case of a request's header names. HTTP ignores it, but some receivers do not.

use std::convert::Infallible;
use std::future::ready;
use std::io::Cursor;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use http::{Extensions, Request, Response};
use http_body_util::Empty;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;

/// Names that other clients capitalise. The rest go in lower case, as `webhook-id` is specified.
const USUAL: [&str; 6] =
    ["Accept", "Authorization", "Content-Length", "Content-Type", "Host", "User-Agent"];

/// How the names of a request's headers are spelled.
pub struct Spelling {
    custom: Vec<String>,
    extensions: Extensions,
}

impl Spelling {
    /// The `custom` names go as they are written, even where the usual spelling differs.
    ///
    /// hyper has no call that sets a spelling. It only passes on those of a message that it has
    /// read, as a proxy needs. So it is given a request with these names to read, in memory.
    pub async fn new(custom: &[&str]) -> Self {
        let lines: String =
            custom.iter().chain(&USUAL).flat_map(|name| [*name, ": 0\r\n"]).collect();
        let sample = Cursor::new(format!("GET / HTTP/1.1\r\n{lines}\r\n"));
        let found = Arc::new(OnceLock::new());
        let slot = found.clone();
        let keep = service_fn(move |request: Request<Incoming>| {
            slot.set(request.into_parts().0.extensions).ok();
            ready(Ok::<_, Infallible>(Response::new(Empty::<Bytes>::new())))
        });
        let stream = TokioIo::new(tokio::io::join(sample, tokio::io::sink()));
        let mut reader = http1::Builder::new();
        reader.preserve_header_case(true).half_close(true).keep_alive(false);
        // Every name was checked when it was stored. At worst, all go in lower case.
        reader.serve_connection(stream, keep).await.ok();
        Self {
            custom: custom.iter().map(|&name| name.to_owned()).collect(),
            extensions: found.get().cloned().unwrap_or_default(),
        }
    }

    pub fn is_for(&self, custom: &[&str]) -> bool {
        self.custom == custom
    }

    pub fn apply<B>(&self, request: &mut Request<B>) {
        *request.extensions_mut() = self.extensions.clone();
    }
}
