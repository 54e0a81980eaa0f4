//! Secrets at rest. The database names the one master key that seals, and a process may hold a
//! second one, so that the key can be changed while nodes run.

mod key;
mod rotation;

use bytes::Bytes;
pub use key::MasterKey;
pub use rotation::RotationStep;

use crate::handles::{Vault, VaultMut};
use crate::sql::params;
use crate::{Error, Result};

/// The setting that names the key which seals.
const SEALING_KEY: &str = "master_key_id";

/// The keys that a process holds.
#[derive(Clone)]
pub struct Keyring {
    pub master: MasterKey,
    /// What a rotation changes to.
    pub next: Option<MasterKey>,
}

impl From<MasterKey> for Keyring {
    fn from(master: MasterKey) -> Self {
        Self { master, next: None }
    }
}

impl Keyring {
    fn keys(&self) -> impl Iterator<Item = &MasterKey> {
        std::iter::once(&self.master).chain(&self.next)
    }

    fn find(&self, id: &str) -> Option<&MasterKey> {
        self.keys().find(|key| key.id() == id)
    }

    /// For the node's row, where a rotation looks for them.
    pub(crate) fn ids(&self) -> String {
        self.keys().map(MasterKey::id).collect::<Vec<_>>().join(" ")
    }
}

impl Vault<'_> {
    pub(crate) fn unseal(self, owner: u128, sealed: &[u8]) -> Result<Vec<u8>> {
        let opened = self.tx.shared().keyring.keys().find_map(|key| key.open(owner, sealed));
        opened.ok_or_else(|| Error::internal("a sealed value does not open with the master key"))
    }
}

impl<'a> VaultMut<'a> {
    /// `owner` is the primary key of the row that will hold the value, in a column that
    /// `rotation::SEALED` must list.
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
        if rotation.is_some_and(|it| sealing.is_err() || lacks(&it.old_key_id)) {
            return Err(Error::Unusable(
                "a rotation of the master key is unfinished; serve with both --master-key and \
                 --next-master-key, and run `surehook rotate-key`"
                    .into(),
            ));
        }
        sealing.map(drop)
    }

    /// The lock makes a rotation wait for this transaction, so nothing that is sealed with the old
    /// key can commit behind its back.
    async fn sealing_key(self) -> Result<&'a MasterKey> {
        let sql = "SELECT value FROM settings WHERE name = $1 FOR SHARE";
        let id: Option<String> = self.tx.first(sql, params![SEALING_KEY]).await?;
        id.and_then(|id| self.tx.shared().keyring.find(&id)).ok_or_else(|| {
            Error::Unusable(
                "the master key is not the one that this database's secrets are sealed with".into(),
            )
        })
    }
}
