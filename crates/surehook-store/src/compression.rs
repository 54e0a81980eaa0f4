//! Payloads as they are stored: compressed with zstd, where that saves room.
//!
//! A row's `uncompressed_bytes` says that its `payload` is compressed, and how large it was. Nothing
//! is guessed from the bytes, since a sender's own payload may be a zstd frame.

use std::cell::RefCell;
use std::ops::RangeInclusive;

use bytes::Bytes;
use zstd::bulk::Compressor;

use crate::error::{Error, Result};

/// A smaller payload gains nothing. For a larger one, SQLite would pass too many pages to reach the
/// column with its size, which every list reads.
const SIZES: RangeInclusive<usize> = 256..=1 << 20;

/// Higher levels take several times as long, and save a few percent more.
const LEVEL: i32 = 1;

thread_local! {
    /// It is kept, since making one is much of the work for a small payload.
    static COMPRESSOR: RefCell<Compressor<'static>> =
        Compressor::new(LEVEL).expect("the level is valid").into();
}

/// Returns `None` unless it saves an eighth.
pub(crate) fn compress(payload: &[u8]) -> Option<Bytes> {
    if !SIZES.contains(&payload.len()) {
        return None;
    }
    let compressed = COMPRESSOR.with_borrow_mut(|compressor| compressor.compress(payload)).ok()?;
    // The copy frees the buffer, which is as large as the payload.
    (compressed.len() <= payload.len() / 8 * 7).then(|| Bytes::copy_from_slice(&compressed))
}

pub(crate) fn decompress(compressed: &[u8], uncompressed_bytes: usize) -> Result<Bytes> {
    let damaged = |error| Error::Internal(format!("a stored payload is damaged: {error}"));
    zstd::bulk::decompress(compressed, uncompressed_bytes).map(Bytes::from).map_err(damaged)
}
