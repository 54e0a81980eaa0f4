//! Gaps in a `strict` key. Accepting an event only marks its key for review, which keeps that
//! commit short; a review forwards what has become free, and tells the owner of a gap that lasts.

use surehook_core::model::notice::{self, Notice};
use surehook_core::source::{KeyState, Review, SourceOrdering};
use surehook_types::id::{AppId, MessageId};
use surehook_types::name::{EventOrigin, Key};
use surehook_types::origin::{ScopedKey, after_every_scope};
use surehook_types::time::Timestamp;

use super::gate::LockedKeys;
use crate::error::{Error, Result};
use crate::handles::{Gaps, GapsMut};
use crate::page::{Page, PageRequest};
use crate::sql::{Batch, Query, params};
use crate::store::Store;
use crate::tx::WriteTx;
use crate::upkeep::chores::{Reached, reached};
use crate::wakeup::Wakeup;

/// A transaction reviews this many keys, and forwards this many events of each.
const KEYS: usize = 16;
const EVENTS: usize = 64;

/// A transaction asks this many sources whether it is their turn.
const SOURCES_ASKED: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub struct Gap {
    pub key: ScopedKey,
    /// The first number that is missing.
    pub awaited: i64,
    /// The lowest number that has come after it.
    pub next: i64,
    /// Events behind the gap, counted up to 1,000.
    pub waiting: i64,
    pub since: Timestamp,
}

impl Store {
    /// Reviews some keys that are due, and returns whether there were any.
    pub async fn review_keys(&self) -> Result<bool> {
        let review = |tx: WriteTx| async move {
            let mut due = tx.source_keys().lock_due(None, KEYS / 2).await?;
            // So many are due that one source's could keep the others waiting.
            if due.len() == KEYS / 2
                && let Some(source) = tx.gaps().next_source_to_review().await?
            {
                due.extend(tx.source_keys().lock_due(Some(source), KEYS / 2).await?);
            }
            let any = !due.is_empty();
            tx.gaps().review(due).await.map(|()| any)
        };
        self.background_step(review).await
    }
}

impl Gaps<'_> {
    pub async fn list(
        self,
        source: AppId,
        key: Option<Key>,
        request: PageRequest<ScopedKey>,
    ) -> Result<Page<Gap, ScopedKey>> {
        let ordering = self.tx.sources().ordering(source).await?;
        let query = Query::new(
            "SELECT k.key, k.passed, k.gap_since,
                    (SELECT w.sequence FROM withheld w WHERE w.app_id = k.app_id AND w.key = k.key
                     ORDER BY w.sequence LIMIT 1),
                    (SELECT count(*) FROM (SELECT 1 FROM withheld w
                                           WHERE w.app_id = k.app_id AND w.key = k.key
                                           ORDER BY w.sequence LIMIT 1000) waiting)
             FROM source_keys k",
        );
        let query = (query.and("k.app_id = ?", source).and_some("k.key >= ?", key.as_ref()))
            .and_some("k.key < ?", key.as_deref().map(after_every_scope));
        let query = query.and_sql("k.gap_since IS NOT NULL");
        let page =
            self.tx
                .pages()
                .by_column(query, "k.key", request, |row: &(ScopedKey, _, _, _, _)| row.0.clone());
        let Page { items, ends, done } = page.await?;
        let gap = |(key, passed, since, lowest, waiting)| {
            let (awaited, next) = bounds(ordering.as_ref(), passed, lowest)?;
            Some(Gap { key, awaited, next, waiting, since })
        };
        Ok(Page { items: items.into_iter().filter_map(gap).collect(), ends, done })
    }

    /// The gap that a caller means by a key. `origin` chooses among several, and is empty for the
    /// one that has none.
    pub async fn find(self, source: AppId, key: Key, origin: Option<&str>) -> Result<ScopedKey> {
        if let Some(origin) = origin {
            return Ok(ScopedKey { name: key, origin: EventOrigin::of_source(origin) });
        }
        let request = PageRequest { limit: 2, descending: false, cursor: None };
        let mut gaps = self.list(source, Some(key.clone()), request).await?.items;
        if gaps.len() > 1 {
            return Err(Error::Conflict("this key has gaps from several origins: name one".into()));
        }
        Ok(gaps.pop().map_or(key.into(), |gap| gap.key))
    }

    /// The lowest events behind a key's gap.
    async fn waiting(self, source: AppId, key: &ScopedKey) -> Result<Vec<(MessageId, i64)>> {
        let sql = "SELECT message_id, sequence FROM withheld WHERE app_id = $1 AND key = $2
                   ORDER BY sequence LIMIT $3";
        self.tx.all(sql, params![source, key, EVENTS]).await
    }
}

impl GapsMut<'_> {
    /// Lets a key go on from the lowest number that waits. `from` and `to` are the first and the
    /// last number that the caller means to give up, and must be the gap's.
    pub async fn skip(
        self,
        source: AppId,
        key: ScopedKey,
        from: Option<i64>,
        to: Option<i64>,
    ) -> Result<()> {
        let of_source = (source, key.clone());
        let mut locked = self.tx.source_keys().lock([&of_source].into()).await?;
        let state = locked.state(&of_source)?;
        let lowest = self.waiting(source, &key).await?.first().map(|&(_, lowest)| lowest);
        let ordering = self.tx.sources().ordering(source).await?;
        let Some((awaited, next)) = bounds(ordering.as_ref(), state.passed, lowest) else {
            return Err(Error::Conflict("this key has no gap".into()));
        };
        let last = next - 1;
        if from.is_some_and(|from| from != awaited) || to.is_some_and(|to| to != last) {
            return Err(Error::Conflict(format!(
                "the key's gap is now from {awaited} to {last}, so nothing was skipped"
            )));
        }
        state.skip_to(next);
        self.review(locked).await
    }

    /// A step of the chore that follows a change of a source's ordering. It marks no more keys than
    /// one review takes, so other sources' keys do not queue behind them.
    pub(crate) async fn mark_for_review(self, source: AppId, after: &str) -> Result<Reached> {
        self.tx.wake(Wakeup::Task);
        let sql = "SELECT key FROM source_keys
                   WHERE app_id = $1 AND key > $2 AND gap_since IS NOT NULL ORDER BY key LIMIT $3";
        let keys: Vec<String> = self.tx.all(sql, params![source, after, KEYS]).await?;
        let batch = Batch::of(&keys)
            .with("app_id", |_| source)
            .with("key", |key| key)
            .with("now", |_| self.tx.now());
        let sql = "UPDATE source_keys SET review_at = batch.now FROM batch
                   WHERE source_keys.app_id == batch.app_id AND source_keys.key == batch.key";
        self.tx.execute_each(sql, batch).await?;
        Ok(reached(&keys, KEYS))
    }

    /// Asks a few sources in turn, and returns the first that has a review due.
    async fn next_source_to_review(self) -> Result<Option<AppId>> {
        let sql = "SELECT app_id, review_at FROM source_keys
                   WHERE app_id >= $1 AND review_at IS NOT NULL ORDER BY app_id, review_at LIMIT 1";
        let round = &self.tx.shared().background.reviews;
        for _ in 0..SOURCES_ASKED {
            let next = self.tx.background().next_in_turn::<Timestamp>(round, sql).await?;
            if let Some((source, _)) = next.filter(|&(_, review_at)| review_at <= self.tx.now()) {
                return Ok(Some(source));
            }
        }
        Ok(None)
    }

    async fn review(self, mut keys: LockedKeys) -> Result<()> {
        for ((source, key), state) in keys.states() {
            self.review_key(*source, key, state).await?;
        }
        self.tx.source_keys().save(&keys).await
    }

    async fn review_key(self, source: AppId, key: &ScopedKey, state: &mut KeyState) -> Result<()> {
        let numbering = self.tx.source_keys().numbering(source).await?;
        if let Some(numbering) =
            numbering.as_ref().filter(|numbering| numbering.changed_at.is_some())
        {
            // Forward the events of an earlier numbering: no new event can close a gap in numbers
            // that the source no longer reads. The query compares an expression so that the planner
            // does not use the primary key, with which it would sort all of the source's withheld
            // events.
            let sql = "SELECT message_id FROM withheld
                       WHERE app_id = $1 AND key = $2 AND coalesce(message_id, message_id) < $3
                       ORDER BY sequence LIMIT $4";
            let outdated: Vec<MessageId> =
                self.tx.all(sql, params![source, key, numbering.first_message(), EVENTS]).await?;
            if !outdated.is_empty() {
                state.review_at = Some(self.tx.now());
                return self.free(source, &outdated).await;
            }
        }
        let ordering = numbering.map(|numbering| numbering.ordering);
        let (ids, numbers): (Vec<_>, Vec<_>) = self.waiting(source, key).await?.into_iter().unzip();
        let Review { freed, overdue } =
            state.review(ordering.as_ref(), &numbers, numbers.len() == EVENTS, self.tx.now());
        self.free(source, &ids[..freed]).await?;

        let Some((awaited, since)) = overdue else { return Ok(()) };
        let ScopedKey { name: key, origin } = key.clone();
        let gap = |subject| Notice::Gap(notice::Gap { subject, key, origin, awaited, since });
        self.tx.notices().raise_for_source(source, gap).await
    }

    async fn free(self, source: AppId, messages: &[MessageId]) -> Result<()> {
        let batch = Batch::of(messages).with("app_id", |_| source).with("id", |id| id);
        let sql = "DELETE FROM withheld USING batch
                   WHERE withheld.app_id == batch.app_id AND withheld.message_id == batch.id";
        self.tx.execute_each(sql, batch).await?;
        self.tx.fan_outs().forward(source, messages).await
    }
}

/// A key's first missing number, and the `lowest` that waits. Absent if nothing is missing, as when
/// the gap has just closed and the key's review is still to come.
fn bounds(
    ordering: Option<&SourceOrdering>,
    passed: Option<i64>,
    lowest: Option<i64>,
) -> Option<(i64, i64)> {
    let awaited = ordering.filter(|ordering| ordering.is_strict())?.awaited(passed);
    lowest.filter(|&lowest| lowest > awaited).map(|lowest| (awaited, lowest))
}
