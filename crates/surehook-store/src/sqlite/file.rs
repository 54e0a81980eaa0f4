//! The database file, which one process at a time may use.

use std::fs::{DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

/// Creates the file if need be, and returns its real path with a lock that ends with the process.
pub(super) fn claim(path: &Path) -> Result<(PathBuf, File)> {
    let unusable = |error| Error::Unusable(format!("cannot open {}: {error}", path.display()));
    if !path.exists() {
        let folder = path.parent().unwrap_or(path);
        DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(unusable)?;
        create_private(path).map_err(unusable)?;
    }
    let real = path.canonicalize().map_err(unusable)?;
    if real.is_dir() {
        return Err(unusable(io::ErrorKind::IsADirectory.into()));
    }
    // SQLite locks the database itself, so the lock between processes is on a file of its own.
    let lock = create_private(&real.with_added_extension("lock")).map_err(unusable)?;
    match lock.try_lock() {
        Ok(()) => Ok((real, lock)),
        Err(TryLockError::Error(error)) => Err(unusable(error)),
        Err(TryLockError::WouldBlock) => Err(Error::Unusable(format!(
            "{} is in use by another Surehook process; to run several, use PostgreSQL",
            path.display()
        ))),
    }
}

pub(super) fn create_private(path: &Path) -> io::Result<File> {
    File::options().create(true).append(true).mode(0o600).open(path)
}
