//! An event's number within its key. Each origin's keys are its own.
//!
//! Rows are taken in sorted order, so that two nodes' transactions cannot deadlock.

use std::collections::{BTreeMap, HashMap, HashSet};

use surehook_types::id::{AppId, MessageId};
use surehook_types::message::Message;
use surehook_types::name::Key;
use surehook_types::origin::ScopedKey;

use super::candidate::Candidate;
use crate::error::Result;
use crate::handles::{KeyNumbers, KeyNumbersMut};
use crate::sql::Batch;
use crate::submission::{Provenance, Verdict};

type Keyed<'a> = ((AppId, ScopedKey), &'a mut Candidate);
type Counters = HashMap<(AppId, ScopedKey), Counter>;

/// Proof that this transaction has locked the counter of each key that its messages have. Another
/// node's commit with one of those keys has then either ended, or waits for this one.
pub(super) struct LockedCounters(());

impl LockedCounters {
    /// A message with no key needs no lock.
    pub fn unless_keyed(message: &Message) -> Option<Self> {
        message.event.key.is_none().then_some(Self(()))
    }
}

struct Counter {
    by_publisher: bool,
    highest: i64,
    /// The highest number as it is stored.
    saved: i64,
}

impl Counter {
    /// Gives out this number, or the next free one if the key is already past it.
    fn at_least(&mut self, sequence: i64) -> i64 {
        self.highest = self.highest.saturating_add(1).max(sequence);
        self.highest
    }
}

impl KeyNumbers<'_> {
    /// Version 0.1.0 listed an outbox key's numbers in `key_numbers`, and left its counter at 0.
    /// This sets such a counter to the highest number listed.
    async fn count_given_numbers(self, keyed: &[Keyed<'_>], counters: &mut Counters) -> Result<()> {
        let uncounted: HashSet<_> = (keyed.iter())
            .filter(|(_, candidate)| matches!(candidate.provenance, Provenance::Relayed { .. }))
            .map(|(key, _)| key)
            .filter(|key| key.1.origin.is_none())
            .filter(|key| counters.get(key).is_some_and(|counter| counter.highest == 0))
            .collect();
        let batch = Batch::of(uncounted).with("app_id", |(app, _)| app).with("key", |(_, key)| key);
        let sql = "SELECT batch.app_id, batch.key,
                          (SELECT n.sequence FROM key_numbers n
                           WHERE n.app_id = batch.app_id AND n.key = batch.key
                           ORDER BY n.sequence DESC LIMIT 1)
                   FROM batch";
        for (key, highest) in self.tx.each::<((AppId, ScopedKey), Option<i64>)>(sql, batch).await? {
            counters.entry(key).and_modify(|counter| counter.highest = highest.unwrap_or(0));
        }
        Ok(())
    }
}

impl KeyNumbersMut<'_> {
    /// Gives each keyed candidate its number, or checks the one that its publisher gave.
    pub(super) async fn assign(self, candidates: &mut [Candidate]) -> Result<LockedCounters> {
        let mut keyed: Vec<_> = (candidates.iter_mut())
            .filter(|candidate| candidate.verdict.is_none())
            .filter_map(|candidate| {
                Some(((candidate.message.app_id, candidate.message.event.scoped_key()?), candidate))
            })
            .collect();
        let mut counters = self.lock_counters(&keyed).await?;
        self.count_given_numbers(&keyed, &mut counters).await?;

        let conflict = |problem: &str| Some(Verdict::Conflict { problem: problem.to_owned() });
        let mut given = Vec::new();
        for (key, Candidate { message, verdict, provenance, .. }) in &mut keyed {
            let Some(counter) = counters.get_mut(key) else { continue };
            let is_source = message.app_id.is_source();
            let event = &mut message.event;
            // A source's settings decide who numbers its keys, and they can change.
            let by_publisher =
                if is_source { event.sequence.is_some() } else { counter.by_publisher };
            match (event.sequence, by_publisher) {
                // An outbox sends a key's rows in order. So if a number is not new, the outbox was
                // restored and its counter went back. The event then gets the key's next free
                // number.
                (Some(sequence), _) if matches!(provenance, Provenance::Relayed { .. }) => {
                    event.sequence = Some(counter.at_least(sequence));
                }
                (Some(sequence), true) => {
                    if is_source {
                        counter.highest = counter.highest.max(sequence);
                    }
                    given.push((key.clone(), sequence, message.id));
                }
                (None, false) => event.sequence = Some(counter.at_least(1)),
                (Some(_), false) => {
                    *verdict = conflict("Surehook numbers this key; give no sequence")
                }
                (None, true) => {
                    *verdict = conflict("its publisher numbers this key; give a sequence")
                }
            }
        }

        let batch = Batch::of(&given)
            .with("app_id", |((app, _), _, _)| app)
            .with("key", |((_, key), _, _)| key)
            .with("sequence", |(_, sequence, _)| sequence)
            .with("message_id", |(_, _, id)| id);
        let clauses = "ON CONFLICT DO NOTHING RETURNING batch.message_id";
        let mut repeated: HashSet<_> = given.iter().map(|(_, _, id)| *id).collect();
        for id in self.tx.insert_with::<MessageId>("key_numbers", batch, clauses).await? {
            repeated.remove(&id);
        }
        for (_, candidate) in
            keyed.iter_mut().filter(|(_, candidate)| repeated.contains(&candidate.message.id))
        {
            candidate.verdict = conflict("another event of this key has this sequence number");
        }

        let raised: Vec<_> =
            counters.iter().filter(|(_, counter)| counter.highest != counter.saved).collect();
        let batch = Batch::of(&raised)
            .with("app_id", |((app, _), _)| app)
            .with("key", |((_, key), _)| key)
            .with("highest", |(_, counter)| counter.highest);
        let sql = "UPDATE key_counters SET highest = batch.highest FROM batch
                   WHERE key_counters.app_id == batch.app_id AND key_counters.key == batch.key";
        self.tx.execute_each(sql, batch).await?;
        Ok(LockedCounters(()))
    }

    /// Makes each key go on after the given number. After a restore, this keeps Surehook from
    /// giving a number twice.
    pub async fn skip_past(self, numbers: &BTreeMap<(AppId, Key), i64>) -> Result<()> {
        let numbers: Vec<_> = numbers.iter().collect();
        let batch = Batch::of(&numbers)
            .with("app_id", |((app, _), _)| app)
            .with("key", |((_, key), _)| key)
            .with("highest", |(_, highest)| highest)
            .with("by_publisher", |_| false)
            .with("undecided", |_| true)
            .with("origin_known", |_| true);
        let clauses = "ON CONFLICT (app_id, key)
                       DO UPDATE SET highest = greatest(key_counters.highest, excluded.highest)";
        self.tx.upsert("key_counters", batch, clauses).await
    }

    /// Locks each key's counter, so that its numbers follow the order of the commits. A new key
    /// gets a counter, and its first event decides whether Surehook or the publisher numbers it.
    async fn lock_counters(self, keyed: &[Keyed<'_>]) -> Result<Counters> {
        let mut keys = BTreeMap::new();
        for (key, candidate) in keyed {
            keys.entry(key).or_insert(candidate.message.event.sequence.is_some());
        }
        let keys: Vec<_> = keys.into_iter().collect();
        let batch = Batch::of(&keys)
            .with("app_id", |((app, _), _)| app)
            .with("key", |((_, key), _)| key)
            .with("by_publisher", |(_, by_publisher)| by_publisher)
            .with("highest", |_| 0_i64)
            .with("origin_known", |_| true);
        let clauses = "ON CONFLICT (app_id, key) DO UPDATE
                       SET by_publisher = CASE WHEN key_counters.undecided THEN excluded.by_publisher
                                               ELSE key_counters.by_publisher END,
                           undecided = FALSE
                       RETURNING app_id, key, by_publisher, highest";
        let rows = self.tx.insert_with("key_counters", batch, clauses).await?;
        let counter =
            |(key, by_publisher, highest)| (key, Counter { by_publisher, highest, saved: highest });
        Ok(rows.into_iter().map(counter).collect())
    }
}
