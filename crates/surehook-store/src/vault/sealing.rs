//! Sealing and opening secrets with the master key that the database names.

use bytes::Bytes;

use crate::error::{Error, Result};
use crate::handles::{Vault, VaultMut};
use crate::keyring::MasterKey;
use crate::sql::params;

/// The setting that names the key which seals.
pub(super) const SEALING_KEY: &str = "master_key_id";

impl Vault<'_> {
    pub(crate) fn unseal(self, owner: u128, sealed: &[u8]) -> Result<Vec<u8>> {
        let opened = self.tx.shared().keyring.keys().find_map(|key| key.open(owner, sealed));
        opened.ok_or_else(|| Error::internal("a sealed value does not open with the master key"))
    }
}

impl<'a> VaultMut<'a> {
    /// Seals a value for the row whose primary key is `owner`. List its column in
    /// `rotation::SEALED`.
    pub(crate) async fn seal(self, owner: u128, plain: &[u8]) -> Result<Bytes> {
        self.sealing_key().await?.seal(owner, plain)
    }

    pub(crate) async fn adopt_master_key(self) -> Result<()> {
        self.tx.database().set_setting(SEALING_KEY, &self.tx.shared().keyring.master.id()).await
    }

    /// Checks that this process can open every sealed value.
    pub(crate) async fn check_keyring(self) -> Result<()> {
        let sealing = self.sealing_key().await;
        let rotation = self.rotation("").await?;
        let lacks = |id: &str| self.tx.shared().keyring.find(id).is_none();
        if rotation.is_some_and(|rotation| sealing.is_err() || lacks(&rotation.old_key_id)) {
            return Err(Error::Unusable(
                "a rotation of the master key is unfinished; serve with both --master-key and \
                 --next-master-key, and run `surehook rotate-key`"
                    .into(),
            ));
        }
        sealing.map(drop)
    }

    /// The lock makes a rotation wait for this transaction. Otherwise a value sealed with the old
    /// key could commit after the rotation had passed its row.
    pub(super) async fn sealing_key(self) -> Result<&'a MasterKey> {
        let sql = "SELECT value FROM settings WHERE name = $1 FOR SHARE";
        let id: Option<String> = self.tx.first(sql, params![SEALING_KEY]).await?;
        id.and_then(|id| self.tx.shared().keyring.find(&id)).ok_or_else(|| {
            Error::Unusable(
                "the master key is not the one that this database's secrets are sealed with".into(),
            )
        })
    }
}
