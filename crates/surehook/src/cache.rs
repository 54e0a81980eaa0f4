//! What every publish needs from the database, remembered for a moment.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use surehook_store::{Error, Result};
use tokio::sync::{OnceCell, Semaphore};
use tokio::time::timeout;

/// How long an entry is used. A change made on another node takes effect here within this time.
const LIFETIME: Duration = Duration::from_secs(1);

/// The cache starts over when it would hold more.
const MAX_ENTRIES: usize = 4_096;

/// When a value was asked for, and the value once it has come.
type CacheEntry<V> = (Instant, Arc<OnceCell<Result<V>>>);

pub struct Cached<K, V>(Mutex<HashMap<K, CacheEntry<V>>>);

impl<K, V> Default for Cached<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Clone + Eq + Hash, V: Clone> Cached<K, V> {
    /// Requests that miss together share one load, and its error.
    pub async fn get<F: Future<Output = Result<V>>>(
        &self,
        key: &K,
        load: impl FnOnce() -> F,
    ) -> Result<V> {
        let cell = {
            let mut entries = self.0.lock().expect("the cache is never poisoned");
            let is_good = |(since, cell): &&CacheEntry<V>| {
                since.elapsed() < LIFETIME && !matches!(cell.get(), Some(Err(_)))
            };
            if entries.get(key).filter(is_good).is_none() {
                if entries.len() >= MAX_ENTRIES {
                    entries.clear();
                }
                entries.insert(key.clone(), (Instant::now(), Arc::default()));
            }
            entries[key].1.clone()
        };
        cell.get_or_init(|| Box::pin(load())).await.clone()
    }

    pub fn clear(&self) {
        self.0.lock().expect("the cache is never poisoned").clear();
    }
}

/// How many keys that were never found may be looked up at once, and how long such a lookup waits
/// for its turn.
const FIRST_LOOKUPS: usize = 2;
const FIRST_LOOKUP_WAIT: Duration = Duration::from_secs(2);

/// The keys that are remembered as genuine.
const MAX_FOUND: usize = 65_536;

/// A cache for keys that anyone can make up: tokens, and the ids in ingest URLs. Keys that have
/// never been found have their own entries and few lookups, so they cannot delay or evict real ones.
pub struct CredentialCache<K, V> {
    /// The keys that were found when they were last looked up.
    found: Mutex<HashSet<K>>,
    known: Cached<K, Option<V>>,
    unknown: Cached<K, Option<V>>,
    first_lookups: Semaphore,
}

impl<K, V> Default for CredentialCache<K, V> {
    fn default() -> Self {
        let (found, known, unknown) = Default::default();
        Self { found, known, unknown, first_lookups: Semaphore::new(FIRST_LOOKUPS) }
    }
}

impl<K: Clone + Eq + Hash, V: Clone> CredentialCache<K, V> {
    pub async fn find<F: Future<Output = Result<Option<V>>>>(
        &self,
        key: &K,
        load: impl FnOnce() -> F,
    ) -> Result<Option<V>> {
        let found = || self.found.lock().expect("the cache is never poisoned");
        if found().contains(key) {
            let value = self.known.get(key, load).await?;
            if value.is_none() {
                found().remove(key);
            }
            return Ok(value);
        }
        let load_in_turn = || async {
            let turn = timeout(FIRST_LOOKUP_WAIT, self.first_lookups.acquire()).await;
            let _turn = turn.map_err(|_| Error::Overloaded)?;
            load().await
        };
        let value = self.unknown.get(key, load_in_turn).await?;
        if value.is_some() {
            let mut found = found();
            if found.len() >= MAX_FOUND {
                found.clear();
            }
            found.insert(key.clone());
        }
        Ok(value)
    }

    pub fn clear(&self) {
        self.known.clear();
        self.unknown.clear();
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::future::{pending, ready};

    use futures_util::FutureExt;
    use futures_util::future::join_all;

    use super::*;

    #[tokio::test]
    async fn made_up_keys_take_few_lookups_and_keep_no_genuine_one_waiting() {
        let (cache, lookups) = (CredentialCache::<u32, u32>::default(), Cell::new(0));
        assert_eq!(cache.find(&0, || ready(Ok(Some(1)))).await, Ok(Some(1)));
        let hang = || {
            lookups.set(lookups.get() + 1);
            pending()
        };
        let keys: Vec<_> = (1..20).collect();
        let mut made_up = join_all(keys.iter().map(|key| cache.find(key, hang)));
        assert!((&mut made_up).now_or_never().is_none());
        assert_eq!(lookups.get(), FIRST_LOOKUPS);
        assert_eq!(cache.find(&0, || ready(Ok(Some(2)))).now_or_never(), Some(Ok(Some(2))));
    }
}
