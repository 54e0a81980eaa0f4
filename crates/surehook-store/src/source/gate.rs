//! Applies a source's ordering to its new events, after duplicates are turned away and before the
//! fan-out.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use surehook_core::source::{Admission, KeyState};
use surehook_types::id::{AppId, MessageId};
use surehook_types::message::{Message, Problem, ProblemReason};
use surehook_types::origin::ScopedKey;

use crate::error::{Error, Result};
use crate::handles::SourceKeysMut;
use crate::sql::{Batch, FromRow, Query, Row};
use crate::wakeup::Wakeup;

/// The states of sources' keys whose rows this transaction has locked. Only these can be saved.
pub(super) struct LockedKeys(BTreeMap<(AppId, ScopedKey), KeyState>);

/// The columns of `source_keys` that make one entry of [`LockedKeys`].
const KEY_STATE: &str =
    "app_id, key, passed, gap_since, review_at, told, renumbered_at, superseded_below";

impl LockedKeys {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    pub fn state(&mut self, key: &(AppId, ScopedKey)) -> Result<&mut KeyState> {
        self.0.get_mut(key).ok_or_else(|| Error::internal("a key is changed without its lock"))
    }

    pub fn states(&mut self) -> impl Iterator<Item = (&(AppId, ScopedKey), &mut KeyState)> {
        self.0.iter_mut()
    }
}

impl FromRow for KeyState {
    fn from_row(row: &mut Row) -> Result<Self> {
        let (passed, gap_since, review_at, notified) = FromRow::from_row(row)?;
        let (renumbered_at, superseded_below) = FromRow::from_row(row)?;
        Ok(Self { passed, gap_since, review_at, notified, renumbered_at, superseded_below })
    }
}

impl SourceKeysMut<'_> {
    /// Stores those of these sources' events that may not be forwarded yet, and returns the others.
    pub(crate) async fn admit(self, messages: Vec<Message>) -> Result<Vec<Message>> {
        let admissions = self.judge_order(&messages).await?;
        let mut admitted = Vec::new();
        let mut early = Vec::new();
        let mut doubtful = Vec::new();
        for mut message in messages {
            match admissions.get(&message.id) {
                Some(Admission::Early) => {
                    early.push(message);
                    continue;
                }
                Some(Admission::Late) => {
                    let detail = "its key has gone on without it";
                    message.event.note_problem(Problem::new(ProblemReason::TooLate, detail));
                }
                // The lanes cancel a superseded event, as its key's state tells them to.
                Some(Admission::Pass | Admission::Superseded(_)) | None => {}
            }
            let is_doubtful = message.event.problem().is_some_and(Problem::withholds);
            if is_doubtful { &mut doubtful } else { &mut admitted }.push(message);
        }
        self.tx.withheld().add(early, doubtful).await?;
        Ok(admitted)
    }

    /// Judges the numbered events, in the order of their numbers. Under `fifo` all pass, but their
    /// keys still keep count, so that the source can change to another mode.
    async fn judge_order(self, messages: &[Message]) -> Result<HashMap<MessageId, Admission>> {
        let numberings = self.numberings(messages.iter().collect()).await?;
        let mut numbered = Vec::new();
        for Message { id, app_id, event } in messages {
            let Some((key, sequence)) = event.scoped_key().zip(event.sequence) else { continue };
            if let Some(Some(numbering)) = numberings.get(app_id) {
                numbered.push(((*app_id, key), sequence, *id, numbering));
            }
        }
        numbered.sort_by(|one, other| (&one.0, one.1).cmp(&(&other.0, other.1)));

        let mut keys = self.lock(numbered.iter().map(|(key, ..)| key).collect()).await?;
        let mut admissions = HashMap::new();
        for (key, sequence, id, numbering) in numbered {
            let state = keys.state(&key)?;
            self.refresh_key(&key, state, numbering, sequence).await?;
            admissions.insert(id, state.admit(&numbering.ordering, sequence, self.tx.now()));
        }
        self.save(&keys).await.map(|()| admissions)
    }

    /// Locks these keys, and gives a row to each that has none. The set's order keeps two nodes'
    /// transactions from deadlocking.
    pub(super) async fn lock(self, keys: BTreeSet<&(AppId, ScopedKey)>) -> Result<LockedKeys> {
        let batch = Batch::of(keys).with("app_id", |(app, _)| app).with("key", |(_, key)| key);
        // The update changes nothing. It makes the statement return, and lock, the earlier row.
        let clauses = format!(
            "ON CONFLICT (app_id, key) DO UPDATE SET told = source_keys.told RETURNING {KEY_STATE}"
        );
        let rows = self.tx.insert_with("source_keys", batch, &clauses).await?;
        Ok(LockedKeys(rows.into_iter().collect()))
    }

    /// Locks up to `limit` keys, of one source or of all, that are due for review and that no other
    /// node is reviewing. It takes those that have been due longest.
    pub(super) async fn lock_due(self, source: Option<AppId>, limit: usize) -> Result<LockedKeys> {
        let query = Query::new(format!("SELECT {KEY_STATE} FROM source_keys"))
            .and_some("app_id = ?", source)
            .and("review_at <= ?", self.tx.now());
        let clauses = format!("ORDER BY review_at LIMIT {limit} FOR UPDATE SKIP LOCKED");
        let rows = self.tx.select(query, &clauses).await?;
        Ok(LockedKeys(rows.into_iter().collect()))
    }

    pub(super) async fn save(self, LockedKeys(states): &LockedKeys) -> Result<()> {
        if states.values().any(|state| state.review_at.is_some_and(|at| at <= self.tx.now())) {
            self.tx.wake(Wakeup::Task);
        }
        let states: Vec<_> = states.iter().collect();
        let batch = Batch::of(&states)
            .with("app_id", |((app, _), _)| app)
            .with("key", |((_, key), _)| key)
            .with("passed", |(_, state)| state.passed)
            .with("gap_since", |(_, state)| state.gap_since)
            .with("review_at", |(_, state)| state.review_at)
            .with("told", |(_, state)| state.notified)
            .with("renumbered_at", |(_, state)| state.renumbered_at)
            .with("superseded_below", |(_, state)| state.superseded_below);
        let sql = "UPDATE source_keys
                   SET passed = batch.passed, gap_since = batch.gap_since,
                       review_at = batch.review_at, told = batch.told,
                       renumbered_at = batch.renumbered_at,
                       superseded_below = batch.superseded_below
                   FROM batch
                   WHERE source_keys.app_id == batch.app_id AND source_keys.key == batch.key";
        self.tx.execute_each(sql, batch).await
    }
}
