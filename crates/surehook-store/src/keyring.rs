//! A master key, which seals with XChaCha20-Poly1305.
//!
//! A sealed value is the key's 4-byte id, a 24-byte nonce, and the ciphertext. The id of the row
//! that holds it is authenticated too, so that it cannot be moved to another.

use std::str::FromStr;

use aws_lc_rs::hmac;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use bytes::Bytes;
use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};

use crate::error::{Error, Result};

#[derive(Clone)]
pub struct MasterKey {
    cipher: XChaCha20Poly1305,
    id: [u8; 4],
}

impl MasterKey {
    /// A new key, in base64.
    pub fn generate() -> String {
        BASE64_STANDARD.encode(rand::random::<[u8; 32]>())
    }

    /// Names the key without revealing it.
    pub(crate) fn id(&self) -> String {
        format!("{:08x}", u32::from_be_bytes(self.id))
    }

    /// What each value that it sealed begins with.
    pub(crate) fn prefix(&self) -> Bytes {
        Bytes::copy_from_slice(&self.id)
    }

    pub(crate) fn seal(&self, owner: u128, plain: &[u8]) -> Result<Bytes> {
        let nonce: [u8; 24] = rand::random();
        let payload = Payload { msg: plain, aad: &owner.to_be_bytes() };
        let sealed = self.cipher.encrypt(&nonce.into(), payload).map_err(Error::internal)?;
        Ok([&self.id[..], &nonce, &sealed].concat().into())
    }

    pub(crate) fn open(&self, owner: u128, sealed: &[u8]) -> Option<Vec<u8>> {
        let (nonce, msg) = sealed.strip_prefix(&self.id)?.split_first_chunk::<24>()?;
        self.cipher.decrypt(&(*nonce).into(), Payload { msg, aad: &owner.to_be_bytes() }).ok()
    }
}

impl FromStr for MasterKey {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bytes = BASE64_STANDARD_NO_PAD.decode(text.trim().trim_end_matches('=')).ok();
        let key: [u8; 32] = bytes
            .and_then(|bytes| bytes.try_into().ok())
            .ok_or("must be 32 bytes in base64, as from `openssl rand -base64 32`")?;
        let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), b"surehook key id");
        let id = *tag.as_ref().first_chunk().expect("a tag has 32 bytes");
        Ok(Self { cipher: XChaCha20Poly1305::new(&key.into()), id })
    }
}

/// The keys that a process holds.
#[derive(Clone)]
pub struct Keyring {
    pub master: MasterKey,
    /// The key that a rotation changes to.
    pub next: Option<MasterKey>,
}

impl From<MasterKey> for Keyring {
    fn from(master: MasterKey) -> Self {
        Self { master, next: None }
    }
}

impl Keyring {
    pub(crate) fn keys(&self) -> impl Iterator<Item = &MasterKey> {
        std::iter::once(&self.master).chain(&self.next)
    }

    pub(crate) fn find(&self, id: &str) -> Option<&MasterKey> {
        self.keys().find(|key| key.id() == id)
    }

    /// The keys' ids. A node saves them in its row, so that a rotation can check that every node
    /// has the next key.
    pub(crate) fn ids(&self) -> String {
        self.keys().map(MasterKey::id).collect::<Vec<_>>().join(" ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sealed_value_opens_only_with_its_key_in_its_row() {
        let [key, other] = [(); 2].map(|()| MasterKey::generate().parse::<MasterKey>().unwrap());
        let sealed = key.seal(1, b"secret").unwrap();
        assert_eq!(key.open(1, &sealed).unwrap(), b"secret");
        assert!(key.open(2, &sealed).is_none() && other.open(1, &sealed).is_none());
    }
}
