//! Changing the master key. One commit makes the next key the one that seals, and further commits
//! each seal some rows again. The progress is saved with each, so any node can go on from there.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::sealing::SEALING_KEY;
use crate::error::{Error, Result};
use crate::handles::{Vault, VaultMut};
use crate::sql::{Batch, Json, params};

/// Each table with sealed values, its primary key, and their column.
const SEALED: &[(&str, &str, &str)] = &[
    ("endpoints", "id", "credentials"),
    ("idempotency_keys", "hash", "answer"),
    ("sources", "app_id", "secrets"),
];

/// The setting that exists while a rotation is unfinished.
const ROTATION: &str = "key_rotation";

const STEP_ROWS: usize = 500;

#[derive(Serialize, Deserialize)]
pub(super) struct Rotation {
    pub old_key_id: String,
    /// An index into [`SEALED`], which may therefore grow only at its end.
    table: usize,
    /// The first primary key that has not been looked at.
    from: u128,
}

#[derive(Debug, PartialEq, Eq)]
pub struct RotationStep {
    pub resealed: usize,
    /// Whether nothing needs the old key any more.
    pub done: bool,
}

impl Vault<'_> {
    pub(super) async fn rotation(self, lock: &str) -> Result<Option<Rotation>> {
        let sql = format!("SELECT value FROM settings WHERE name = $1 {lock}");
        Ok(self.tx.first(&sql, params![ROTATION]).await?.map(|Json(rotation)| rotation))
    }
}

impl VaultMut<'_> {
    /// Takes the next step toward this process's next key.
    pub async fn rotate_master_key(self) -> Result<RotationStep> {
        let resealed = match self.rotation("FOR UPDATE").await? {
            Some(rotation) => self.reseal_next(rotation).await?,
            None => self.begin_rotation().await.map(|()| 0)?,
        };
        Ok(RotationStep { resealed, done: self.rotation("").await?.is_none() })
    }

    async fn save_rotation(self, rotation: &Rotation) -> Result<()> {
        self.tx
            .database()
            .set_setting(ROTATION, &serde_json::to_string(rotation).map_err(Error::internal)?)
            .await
    }

    async fn begin_rotation(self) -> Result<()> {
        let Some(next) = &self.tx.shared().keyring.next else {
            let problem = "this node has no next key; restart every node with --next-master-key";
            return Err(Error::Conflict(problem.into()));
        };
        // This lock waits for every transaction that is sealing or joining. After it, every running
        // node is in the table `nodes`.
        self.tx
            .execute("SELECT name FROM settings WHERE name = $1 FOR UPDATE", params![SEALING_KEY])
            .await?;
        let old_key_id = self.sealing_key().await?.id();
        if old_key_id == next.id() {
            return Ok(());
        }
        let sql = "SELECT count(*) FROM nodes WHERE strpos(master_keys, $1) = 0";
        if self.tx.is_clustered()
            && let Some(lacking @ 1..) = self.tx.first::<i64>(sql, params![next.id()]).await?
        {
            return Err(Error::Conflict(format!(
                "not every node has this next key ({lacking} without); restart them with the same \
                 --next-master-key. One that was killed counts until its lease ends"
            )));
        }
        self.tx.database().set_setting(SEALING_KEY, &next.id()).await?;
        self.save_rotation(&Rotation { old_key_id, table: 0, from: 0 }).await
    }

    async fn reseal_next(self, mut rotation: Rotation) -> Result<usize> {
        let Some(&(table, id, column)) = SEALED.get(rotation.table) else {
            self.tx.execute("DELETE FROM settings WHERE name = $1", params![ROTATION]).await?;
            return Ok(0);
        };
        let old = self.tx.shared().keyring.find(&rotation.old_key_id);
        let old = old.ok_or_else(|| Error::internal("this node lacks the old master key"))?;
        let new = self.sealing_key().await?;

        // Most idempotency keys are those of publishes, whose answers are not sealed.
        let sql = format!(
            "SELECT {id}, CASE WHEN substr({column}, 1, 4) = $2 THEN {column} END
             FROM {table} WHERE {id} >= $1 ORDER BY {id} LIMIT {STEP_ROWS}"
        );
        let rows: Vec<(u128, Option<Bytes>)> =
            self.tx.all(&sql, params![rotation.from, old.prefix()]).await?;
        let mut changes = Vec::new();
        for (owner, value) in &rows {
            if let Some(before) = value
                && let Some(plain) = old.open(*owner, before)
            {
                changes.push((owner, before, new.seal(*owner, &plain)?));
            }
        }
        // A value that has changed since it was read is sealed with the new key already.
        let batch = Batch::of(&changes)
            .with("id", |(owner, ..)| owner)
            .with("stale", |(_, before, _)| before)
            .with("fresh", |(.., after)| after);
        let sql = format!(
            "UPDATE {table} SET {column} = batch.fresh FROM batch
             WHERE {table}.{id} == batch.id AND {table}.{column} = batch.stale"
        );
        self.tx.execute_each(&sql, batch).await?;

        match rows.get(STEP_ROWS - 1).and_then(|(last, _)| last.checked_add(1)) {
            Some(from) => rotation.from = from,
            None => (rotation.table, rotation.from) = (rotation.table + 1, 0),
        }
        self.save_rotation(&rotation).await.map(|()| changes.len())
    }
}
