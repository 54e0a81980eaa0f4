//! Compressing a request's payloads before it queues, so that the writer spends no time on that.

use std::collections::HashMap;

use bytes::Bytes;
use surehook_types::id::MessageId;

use crate::compression::compress;
use crate::computing::compute;
use crate::error::Result;
use crate::store::Store;
use crate::submission::Publish;

/// The compressed payloads of some messages. Any other is stored as it is.
pub(super) type CompressedPayloads = HashMap<MessageId, Bytes>;

impl Store {
    /// Returns a result for each event, or none at all.
    pub(super) async fn compress_ahead(&self, request: &Publish) -> Result<Vec<Option<Bytes>>> {
        if !self.database.shared.may_compress() {
            return Ok(Vec::new());
        }
        let payloads: Vec<_> =
            request.events.iter().map(|event| event.as_ref().ok()?.payload.clone()).collect();
        let bytes = payloads.iter().flatten().map(Bytes::len).sum();
        let work = move || payloads.into_iter().map(|payload| compress(&payload?)).collect();
        compute(&request.app, bytes, work).await
    }
}
