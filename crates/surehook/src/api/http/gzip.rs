//! Bodies that come compressed. The limit and the budget apply to what they expand to.

use std::io::{self, Read};

use axum::body::Body;
use flate2::read::MultiGzDecoder;
use http::StatusCode;
use http::header::CONTENT_ENCODING;
use http::request::Parts;

use super::blocking::off_the_runtime;
use super::body::{BodyBudget, CountedBody, HEADROOM_BYTES};
use super::error::{ApiError, Result};
use super::requester::Requester;

/// Both forms are held at once, so this must fit beside a body of the largest size.
const MAX_COMPRESSED_BYTES: usize = HEADROOM_BYTES;

pub struct ExpandedBody {
    pub body: CountedBody,
    /// The body as it was sent, if that was compressed.
    pub compressed: Option<CountedBody>,
}

impl BodyBudget {
    /// Like [`Self::read`], for a body that may be in gzip.
    pub async fn read_expanding(
        &self,
        head: &Parts,
        body: Body,
        limit: usize,
    ) -> Result<ExpandedBody> {
        let is_gzip = head.headers.get(CONTENT_ENCODING).is_some_and(|encoding| {
            let encoding = encoding.as_bytes();
            encoding.eq_ignore_ascii_case(b"gzip") || encoding.eq_ignore_ascii_case(b"x-gzip")
        });
        if !is_gzip {
            return Ok(ExpandedBody {
                body: self.read(head, body, limit).await?,
                compressed: None,
            });
        }
        let compressed = self.read_as_sent(head, body, limit.min(MAX_COMPRESSED_BYTES)).await?;

        // The first pass only counts, so that the memory is taken from the budget before it is used.
        let bytes = compressed.bytes.clone();
        let size = expand_or_refuse(move || {
            io::copy(&mut MultiGzDecoder::new(&*bytes).take(limit as u64 + 1), &mut io::sink())
        });
        let size = size.await? as usize;
        if size > limit {
            let detail = format!("the body expands to more than the limit of {limit} bytes");
            return Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "payload_too_large", detail));
        }
        let mut share = self.share(Requester::of(head)?.tenant, size);
        if size > 0 {
            share.grow(size, size).await?;
        }
        expand_or_refuse(move || {
            let mut bytes = vec![0; size];
            MultiGzDecoder::new(&*compressed.bytes).read_exact(&mut bytes)?;
            let body = CountedBody { bytes: bytes.into(), share };
            Ok(ExpandedBody { body, compressed: Some(compressed) })
        })
        .await
    }
}

async fn expand_or_refuse<T: Send + 'static>(
    expand: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T> {
    off_the_runtime(expand).await?.map_err(|error| {
        let detail = format!("the body is not valid gzip: {error}");
        ApiError::new(StatusCode::BAD_REQUEST, "broken_body", detail)
    })
}
