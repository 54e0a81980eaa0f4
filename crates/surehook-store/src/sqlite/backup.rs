use std::fs::{self, File};
use std::path::Path;

use super::connection::SqliteConnection;
use super::file;
use crate::error::{Error, Result};

/// Writes a consistent copy of a SQLite database, which a server may be using, to a new file.
pub fn backup(database: &Path, copy: &Path) -> Result<()> {
    if !database.is_file() {
        return Err(Error::Unusable(format!("there is no database at {}", database.display())));
    }
    if copy.exists() {
        return Err(Error::Unusable(format!("{} exists already", copy.display())));
    }
    let unwritable = |error| Error::Unusable(format!("cannot write {}: {error}", copy.display()));

    // An interrupted copy must not look like a backup.
    let partial = copy.with_added_extension("partial");
    let file = file::create_private(&partial).map_err(unwritable)?;
    file.set_len(0).map_err(unwritable)?;
    let vacuum = |source: SqliteConnection| {
        source.lock().execute("VACUUM INTO ?1", [partial.to_string_lossy()])?;
        // Copying leaves old copies of rows too, so a server that opens this file scrubs all of it.
        SqliteConnection::open(&partial, "PRAGMA user_version = 0").map(drop)
    };
    if let Err(error) =
        SqliteConnection::open(database, "PRAGMA secure_delete = ON").and_then(vacuum)
    {
        // The partial copy may be what filled the disk.
        fs::remove_file(&partial).ok();
        return Err(error);
    }
    let publish = || {
        file.sync_all()?;
        fs::rename(&partial, copy)?;
        File::open(std::path::absolute(copy)?.with_file_name("."))?.sync_all()
    };
    publish().map_err(unwritable)
}
