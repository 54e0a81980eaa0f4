//! Brings a database's schema up to this version's.

use surehook_core::model::application::ApplicationSettings;
use surehook_types::id::AppId;

use crate::error::{Error, Result};
use crate::handles::{DatabaseInfo, DatabaseInfoMut};
use crate::sql::params;
use crate::{postgres, sqlite};

const SETTINGS: &str =
    "CREATE TABLE IF NOT EXISTS settings (name text PRIMARY KEY, value text NOT NULL)";

/// `CREATE SCHEMA IF NOT EXISTS` needs the right to create a schema even when it exists, so this
/// checks first. It reads `pg_namespace`, because a lookup by name may use a cache from before this
/// node waited for another's migration.
const SCHEMA: &str = "DO $$ BEGIN
    IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'surehook_server') THEN
        CREATE SCHEMA surehook_server;
    END IF;
END $$";

impl DatabaseInfo<'_> {
    pub(crate) async fn setting(self, name: &str) -> Result<Option<String>> {
        self.tx.first("SELECT value FROM settings WHERE name = $1", params![name]).await
    }
}

impl DatabaseInfoMut<'_> {
    /// Migrates in one transaction, so a node that dies midway leaves nothing behind.
    pub(crate) async fn migrate(self) -> Result<()> {
        let migrations = if self.tx.is_clustered() {
            self.tx.connection().script(SCHEMA).await?;
            postgres::MIGRATIONS
        } else {
            sqlite::MIGRATIONS
        };
        self.tx.connection().script(SETTINGS).await?;

        let version = self.setting("schema_version").await?.map_or(Ok(0), |text| text.parse());
        let version: usize = version.map_err(Error::internal)?;
        let missing = migrations.get(version..).ok_or_else(|| {
            Error::Unusable(format!(
                "the database's schema is version {version}, newer than this binary's {}; \
                 upgrade Surehook",
                migrations.len()
            ))
        })?;
        if self.tx.is_clustered() && version > 0 && !missing.is_empty() {
            self.tx.connection().script(&postgres::begin_upgrade()).await?;
        }
        for migration in missing {
            self.tx.connection().script(migration).await?;
        }
        if !missing.is_empty() {
            self.set_setting("schema_version", &migrations.len().to_string()).await?;
        }
        if version == 0 {
            self.initialise().await?;
        }
        self.tx.nodes().compress_once_upgraded().await?;
        self.tx.vault().check_keyring().await
    }

    async fn initialise(self) -> Result<()> {
        self.tx.vault().adopt_master_key().await?;
        self.set_setting("database_id", &format!("{:032x}", rand::random::<u128>())).await?;
        let system = ApplicationSettings::new("Notices".parse().map_err(Error::Internal)?);
        self.tx.applications().insert(AppId::SYSTEM, &system).await.map(drop)
    }

    pub(crate) async fn set_setting(self, name: &str, value: &str) -> Result<()> {
        let sql = "INSERT INTO settings (name, value) VALUES ($1, $2)
                   ON CONFLICT (name) DO UPDATE SET value = excluded.value";
        self.tx.execute(sql, params![name, value]).await
    }
}
