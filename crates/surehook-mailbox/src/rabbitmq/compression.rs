//! The `content_encoding` property, which publishers use for compression and for character sets alike.

use std::io::Read;

use bytes::Bytes;
use flate2::read::{MultiGzDecoder, ZlibDecoder};

const GZIP: [&str; 2] = ["gzip", "x-gzip"];
const ZLIB: [&str; 2] = ["deflate", "zlib"];

/// The most that either of those makes of one byte.
const MAX_RATIO: usize = 1_032;

/// Bodies in these cannot be read. Any other word, such as `utf-8` or `binary`, is no compression.
const UNSUPPORTED: [&str; 9] =
    ["br", "bzip2", "compress", "lz4", "lzma", "snappy", "xz", "zip", "zstd"];

/// Spring writes the compression before the character set, as in `gzip:UTF-8`.
fn compression(encoding: &str) -> String {
    encoding.split([':', ',']).next().unwrap_or_default().trim().to_ascii_lowercase()
}

/// The most bytes that a body can have once it is decompressed.
pub(super) fn largest_size(body: &[u8], encoding: &str) -> usize {
    let word = compression(encoding);
    let is_compressed = GZIP.contains(&&*word) || ZLIB.contains(&&*word);
    body.len().saturating_mul(if is_compressed { MAX_RATIO } else { 1 })
}

/// The body as it was before it was compressed, or why it cannot be read.
pub(super) fn decompress(body: &Bytes, encoding: &str, max_bytes: usize) -> Result<Bytes, String> {
    let word = compression(encoding);
    let decoder: Box<dyn Read> = match &*word {
        word if GZIP.contains(&word) => Box::new(MultiGzDecoder::new(&body[..])),
        word if ZLIB.contains(&word) => Box::new(ZlibDecoder::new(&body[..])),
        word if UNSUPPORTED.contains(&word) => {
            return Err(format!(
                "content_encoding {word} is not supported: publish with gzip, deflate or none"
            ));
        }
        _ => return Ok(body.clone()),
    };
    let mut plain = Vec::new();
    let read = decoder.take((max_bytes as u64).saturating_add(1)).read_to_end(&mut plain);
    read.map_err(|error| format!("content_encoding is {word}, but the body is not: {error}"))?;
    if plain.len() > max_bytes {
        return Err(format!("the body has more than {max_bytes} bytes once it is decompressed"));
    }
    Ok(plain.into())
}

#[cfg(test)]
mod tests {
    use flate2::Compression;
    use flate2::read::{GzEncoder, ZlibEncoder};

    use super::*;

    fn all(mut reader: impl Read) -> Bytes {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).unwrap();
        bytes.into()
    }

    fn gzip(plain: &[u8]) -> Bytes {
        all(GzEncoder::new(plain, Compression::fast()))
    }

    #[test]
    fn each_publishers_spelling_is_read() {
        for (encoding, body) in [
            ("gzip", gzip(b"{}")),
            ("GZIP:UTF-8", gzip(b"{}")),
            ("gzip, utf-8", [gzip(b"{"), gzip(b"}")].concat().into()),
            ("deflate", all(ZlibEncoder::new(&b"{}"[..], Compression::fast()))),
            ("utf-8", "{}".into()),
            ("binary", "{}".into()),
            ("", "{}".into()),
        ] {
            assert_eq!(decompress(&body, encoding, 2).unwrap(), "{}", "{encoding}");
        }
    }

    #[test]
    fn what_cannot_be_read_is_refused_with_its_cause() {
        let whole = gzip(b"{}");
        for (encoding, body, cause) in [
            ("gzip", gzip(b"[1]"), "more than 2 bytes"),
            ("gzip", whole.slice(..whole.len() - 1), "the body is not"),
            ("gzip", "{}".into(), "the body is not"),
            ("zstd", "{}".into(), "zstd is not supported"),
        ] {
            assert!(decompress(&body, encoding, 2).unwrap_err().contains(cause), "{cause}");
        }
    }
}
