//! The admin token and the master key, kept in owner-only files beside a SQLite database.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use surehook_store::{Location, MasterKey};

pub const ADMIN_TOKEN: &str = "admin-token";
pub const MASTER_KEY: &str = "master-key";

pub fn path(database: &Path, name: &str) -> PathBuf {
    database.with_file_name(name)
}

/// The key that was given, or else the one beside the database.
pub fn master_key(given: Option<&str>, location: &Location) -> anyhow::Result<MasterKey> {
    let text = match (given, location) {
        (Some(key), _) => key.to_owned(),
        (None, Location::Sqlite(database)) => {
            let path = path(database, MASTER_KEY);
            let has_data = database.metadata().is_ok_and(|file| file.is_file() && file.len() > 0);
            // A new key could not decrypt the existing data, and would hide that the old key is missing.
            ensure!(
                path.exists() || !has_data,
                "{} is missing; restore it, or give --master-key",
                path.display()
            );
            read_or_create(&path, MasterKey::generate)?
        }
        (None, Location::Postgres(_)) => {
            bail!("with PostgreSQL, give --master-key, as from `openssl rand -base64 32`")
        }
    };
    text.parse().map_err(|problem| anyhow!("--master-key {problem}"))
}

pub fn read(path: &Path) -> anyhow::Result<String> {
    let text =
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').trim().to_owned())
}

pub fn read_or_create(path: &Path, generate: fn() -> String) -> anyhow::Result<String> {
    if !path.exists() {
        create(path, &generate()).with_context(|| format!("cannot write {}", path.display()))?;
    }
    read(path)
}

/// The file appears whole or not at all, and is on disk before anything depends on it.
fn create(path: &Path, secret: &str) -> io::Result<()> {
    let folder = std::path::absolute(path)?.parent().map(Path::to_owned).unwrap_or_default();
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    let partial = path.with_added_extension(format!("{:x}", rand::random::<u64>()));
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(&partial)?;
    writeln!(file, "{secret}")?;
    file.sync_all()?;
    // Unlike a rename, a link does not replace the file of a process that got there first.
    let linked = fs::hard_link(&partial, path);
    fs::remove_file(&partial)?;
    linked.or_else(|error| if path.exists() { Ok(()) } else { Err(error) })?;
    File::open(folder)?.sync_all()
}
