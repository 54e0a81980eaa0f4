//! Answers that their clients have not read yet. Each stays in memory until it has been sent.

use axum::body::{Body, HttpBody};
use axum::response::Response;
use bytes::Bytes;
use http_body_util::BodyExt;
use surehook_store::Error;

use super::budget::{Budget, Share};
use crate::tenant::Tenant;

/// A connection's own buffers are as large, so a smaller answer is not counted.
const SMALL_BYTES: usize = 16 << 10;
const TENANT_BYTES: usize = 16 << 20;
const TENANTS: usize = 4;

pub struct UnreadAnswers(Budget);

struct Counted {
    bytes: Bytes,
    _share: Share,
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Default for UnreadAnswers {
    fn default() -> Self {
        Self(Budget::new(TENANT_BYTES, TENANTS))
    }
}

impl UnreadAnswers {
    /// Counts an answer's memory until it has been sent. If there is no room, it fails at once, since
    /// an answer that waited would use the memory anyway. So use it only for requests that only read.
    pub async fn count(&self, tenant: Tenant, response: Response) -> Result<Response, Error> {
        let length = response.body().size_hint().exact().unwrap_or(0) as usize;
        if length <= SMALL_BYTES {
            return Ok(response);
        }
        let mut share = self.0.share(tenant);
        if !share.try_take(length.min(TENANT_BYTES)) {
            return Err(Error::Overloaded);
        }
        let (head, body) = response.into_parts();
        let body = body.collect().await.map_err(|error| Error::Internal(error.to_string()))?;
        let counted = Counted { bytes: body.to_bytes(), _share: share };
        Ok(Response::from_parts(head, Body::from(Bytes::from_owner(counted))))
    }
}
