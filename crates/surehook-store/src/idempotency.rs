//! Idempotency keys. A key and its answer commit with the change that they stand for, so a crash
//! leaves both or neither.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use aws_lc_rs::digest;
use bytes::Bytes;
use surehook_types::time::DAY;

use crate::error::Result;
use crate::handles::IdempotencyMut;
use crate::sql::{Batch, params};

/// How long a key repeats its answer.
pub(crate) const IDEMPOTENCY_LIFETIME: Duration = DAY;

/// A caller's key, within one token and path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct IdempotencyKey(u128);

impl IdempotencyKey {
    pub fn new(token: &[u8], path: &str, key: &[u8]) -> Self {
        let mut hash = digest::Context::new(&digest::SHA256);
        for part in [token, path.as_bytes(), key] {
            hash.update(&(part.len() as u64).to_be_bytes());
            hash.update(part);
        }
        Self(u128::from_be_bytes(*hash.finish().as_ref().first_chunk().expect("32 bytes")))
    }

    /// For a request that changes another database, such as a mailbox. That database stores the
    /// key.
    pub fn to_hex(self) -> String {
        format!("{:032x}", self.0)
    }
}

/// What came of claiming a key.
pub enum KeyClaim {
    /// The key is new.
    Taken(ClaimedKey),
    /// An earlier request with this key got this answer.
    Answered(Vec<u8>),
}

/// A key whose row this transaction has written and locked, and must save an answer for.
pub struct ClaimedKey(IdempotencyKey);

impl IdempotencyMut<'_> {
    /// Takes the key, unless it has an answer already. If a request with the same key is running,
    /// this waits for its transaction to end.
    pub async fn claim(self, key: IdempotencyKey) -> Result<KeyClaim> {
        match self.claim_many(vec![(key, Bytes::new())]).await?.remove(&key) {
            Some(sealed) => Ok(KeyClaim::Answered(self.tx.vault().unseal(key.0, &sealed)?)),
            None => Ok(KeyClaim::Taken(ClaimedKey(key))),
        }
    }

    /// Saves the answer that repeats of this key will get. It is sealed, as it may hold a secret.
    pub async fn save_answer(self, ClaimedKey(key): ClaimedKey, answer: &[u8]) -> Result<()> {
        let sealed = self.tx.vault().seal(key.0, answer).await?;
        self.save_answers(&[(key, sealed)]).await
    }

    /// Claims distinct keys, saving the answer that each is expected to get. Returns the saved
    /// answers of the keys that were taken already.
    pub(crate) async fn claim_many(
        self,
        mut keys: Vec<(IdempotencyKey, Bytes)>,
    ) -> Result<HashMap<IdempotencyKey, Bytes>> {
        keys.sort_by_key(|(key, _)| *key);
        let batch = Batch::of(&keys)
            .with("hash", |(key, _)| key.0)
            .with("created_at", |_| self.tx.now())
            .with("answer", |(_, answer)| answer);
        let clauses = format!(
            "ON CONFLICT (hash) DO UPDATE SET created_at = excluded.created_at, answer = excluded.answer
             WHERE idempotency_keys.created_at < excluded.created_at - {}
             RETURNING batch.hash",
            IDEMPOTENCY_LIFETIME.as_micros()
        );
        let taken = self.tx.insert_with("idempotency_keys", batch, &clauses).await?;
        let taken: HashSet<u128> = taken.into_iter().collect();

        let repeats = keys.iter().filter(|(key, _)| !taken.contains(&key.0));
        let sql =
            "SELECT k.hash, k.answer FROM batch, idempotency_keys k WHERE k.hash == batch.hash";
        let answers = self.tx.each(sql, Batch::of(repeats).with("hash", |(key, _)| key.0)).await?;
        Ok(answers.into_iter().map(|(hash, answer)| (IdempotencyKey(hash), answer)).collect())
    }

    pub(crate) async fn save_answers(self, answers: &[(IdempotencyKey, Bytes)]) -> Result<()> {
        let batch =
            Batch::of(answers).with("hash", |(key, _)| key.0).with("answer", |(_, answer)| answer);
        let sql = "UPDATE idempotency_keys SET answer = batch.answer FROM batch
                   WHERE idempotency_keys.hash == batch.hash";
        self.tx.execute_each(sql, batch).await
    }

    /// Frees the key of a request that failed, so that the caller can try again with it.
    pub(crate) async fn release(self, key: IdempotencyKey) -> Result<()> {
        self.tx.execute("DELETE FROM idempotency_keys WHERE hash = $1", params![key.0]).await
    }
}
