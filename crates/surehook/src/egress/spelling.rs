//! The letter case of a request's header names. HTTP ignores it, but some receivers do not.

use std::collections::HashMap;
use std::convert::Infallible;
use std::future::ready;
use std::io::Cursor;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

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

/// The cache starts over when it would hold more.
const MAX_SPELLINGS: usize = 128;

/// The spellings that were used lately, by their custom names. Requests share them, because each
/// holds one of hyper's read buffers, of 8 KiB or more.
#[derive(Default)]
pub struct Spellings(Mutex<HashMap<String, Extensions>>);

impl Spellings {
    /// The extensions for a request whose `custom` names go as they are written, even where the
    /// usual spelling differs.
    pub async fn of(&self, custom: &[&str]) -> Extensions {
        let key = custom.join(":");
        if let Some(known) = self.lock().get(&key) {
            return known.clone();
        }
        let spelling = Box::pin(learn(custom)).await;
        let mut known = self.lock();
        if known.len() >= MAX_SPELLINGS {
            known.clear();
        }
        known.insert(key, spelling.clone());
        spelling
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Extensions>> {
        self.0.lock().expect("the spellings are never poisoned")
    }
}

/// hyper has no call that sets a spelling. It only passes on those of a message that it has read,
/// as a proxy needs. So it is given a request with these names to read, in memory.
async fn learn(custom: &[&str]) -> Extensions {
    let lines: String = custom.iter().chain(&USUAL).flat_map(|name| [*name, ": 0\r\n"]).collect();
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
    found.get().cloned().unwrap_or_default()
}
