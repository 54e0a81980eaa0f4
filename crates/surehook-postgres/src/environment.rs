//! What libpq falls back on, for whatever a connection string leaves out.

use std::fs::Metadata;
use std::path::PathBuf;

pub(crate) trait Environment {
    /// Nothing if it is empty.
    fn variable(&self, name: &str) -> Option<String>;
    /// A file in the home folder, if it exists.
    fn home_file(&self, name: &str) -> Option<PathBuf>;
}

pub(crate) struct ThisProcess;

impl Environment for ThisProcess {
    fn variable(&self, name: &str) -> Option<String> {
        let value = std::env::var_os(name)?.to_string_lossy().into_owned();
        (!value.is_empty()).then_some(value)
    }

    fn home_file(&self, name: &str) -> Option<PathBuf> {
        Some(std::env::home_dir()?.join(name)).filter(|path| path.exists())
    }
}

/// A file's owner and permission bits.
#[cfg(unix)]
pub(crate) fn owner_and_mode(file: &Metadata) -> (u32, u32) {
    use std::os::unix::fs::MetadataExt;
    (file.uid(), file.mode())
}

/// libpq checks permissions only on Unix.
#[cfg(not(unix))]
pub(crate) fn owner_and_mode(_: &Metadata) -> (u32, u32) {
    (0, 0o600)
}

/// For tests: variables as `NAME=value` and files by their last name, with spaces between them.
#[cfg(test)]
impl Environment for &str {
    fn variable(&self, name: &str) -> Option<String> {
        self.split(' ').find_map(|word| word.strip_prefix(name)?.strip_prefix('=')).map(Into::into)
    }

    fn home_file(&self, name: &str) -> Option<PathBuf> {
        self.split(' ').find(|word| name.rsplit('/').next() == Some(word)).map(Into::into)
    }
}
