//! The folders in `tests/releases`, and the guard that keeps a released one as it is.

use std::fs;
use std::path::{Path, PathBuf};

use aws_lc_rs::digest;

use super::catalogue::Catalogue;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/releases");
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Each version that has been released, with the [`Release::checksum`] of its folder.
const RELEASED: &[(&str, &str)] =
    &[("0.1.0", "c9aace2cbc78c7a4ad2be5800b87a8950475f784709f22d4aa6d8e09edb3352d")];

/// What was recorded of one version. The present one has no folder until it is first recorded.
#[derive(PartialEq)]
pub struct Release {
    version: String,
}

impl Release {
    pub fn named(version: &str) -> Self {
        Self { version: version.into() }
    }

    /// This version, if it is to be recorded.
    pub fn to_record() -> Option<Self> {
        let asked = std::env::var("SUREHOOK_RECORD").ok()?;
        may_record(&asked, VERSION).unwrap_or_else(|refusal| panic!("{refusal}"));
        let release = Self::named(VERSION);
        fs::create_dir_all(release.folder()).unwrap();
        Some(release)
    }

    /// Those that are released, and this version if it has been recorded.
    pub fn all() -> Vec<Self> {
        let released = RELEASED.iter().map(|(version, _)| Self::named(version));
        let present = Self::named(VERSION);
        let is_recorded = !is_released(VERSION) && present.folder().exists();
        released.chain(is_recorded.then_some(present)).collect()
    }

    fn folder(&self) -> PathBuf {
        Path::new(FOLDER).join(&self.version)
    }

    pub fn read(&self, name: &str) -> String {
        let path = self.folder().join(name);
        fs::read_to_string(&path)
            .unwrap_or_else(|error| panic!("{}: {error}. {}", path.display(), self.advice()))
    }

    pub fn write(&self, name: &str, content: &str) {
        assert!(!is_released(&self.version), "{}", self.advice());
        fs::write(self.folder().join(name), format!("{}\n", content.trim())).unwrap();
    }

    /// The SHA-256 of its files' names and contents.
    fn checksum(&self) -> String {
        let mut hash = digest::Context::new(&digest::SHA256);
        for name in names_in(&self.folder()) {
            hash.update(format!("{name}\0{}\0", self.read(&name)).as_bytes());
        }
        hex::encode(hash.finish())
    }

    fn advice(&self) -> String {
        let version = &self.version;
        match is_released(version) {
            true => {
                format!("{version} is released, so its folder stays as it is: change the code.")
            }
            false => format!("To record {version} again, run with SUREHOOK_RECORD={version}."),
        }
    }

    #[track_caller]
    pub fn assert_none(&self, what: &str, breaches: impl IntoIterator<Item: AsRef<str>>) {
        let lines: String = breaches.into_iter().map(|it| format!("  {}\n", it.as_ref())).collect();
        assert!(lines.is_empty(), "{what}, against {}:\n{lines}{}", self.version, self.advice());
    }

    /// Without a migration for each change, an upgraded database would differ from a new one.
    #[track_caller]
    pub fn assert_same_schema(&self, upgraded: &Catalogue, new: &Catalogue) {
        self.assert_none("The schema has changed with no migration", upgraded.differences(new));
    }
}

fn is_released(version: &str) -> bool {
    RELEASED.iter().any(|(released, _)| *released == version)
}

/// `asked` is the value of `SUREHOOK_RECORD`, and `built` is the version in `Cargo.toml`.
fn may_record(asked: &str, built: &str) -> Result<(), String> {
    if let Some(version) = [asked, built].into_iter().find(|version| is_released(version)) {
        Err(format!("{version} is released, and is never recorded again"))
    } else if asked != built {
        Err(format!("name the version to record: SUREHOOK_RECORD={built}"))
    } else {
        Ok(())
    }
}

/// In order, and without those that a file manager or an editor may have left.
fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> =
        entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    names
}

#[test]
fn what_was_recorded_of_a_release_has_not_changed() {
    for (version, checksum) in RELEASED {
        let release = Release::named(version);
        assert_eq!(release.checksum(), *checksum, "restore tests/releases/{version} from git");
    }
    for version in names_in(Path::new(FOLDER)).iter().filter(|version| *version != VERSION) {
        let line = format!("({version:?}, {:?})", Release::named(version).checksum());
        assert!(is_released(version), "if {version} was released, add {line} to RELEASED");
    }
}

#[test]
fn only_an_unreleased_version_can_be_recorded_and_only_by_its_name() {
    assert_eq!(may_record("9.0.0", "9.0.0"), Ok(()));
    for (asked, built, refusal) in [
        ("0.1.0", "0.1.0", "0.1.0 is released"),
        ("1", "0.1.0", "0.1.0 is released"),
        ("0.1.0", "9.0.0", "0.1.0 is released"),
        ("1", "9.0.0", "SUREHOOK_RECORD=9.0.0"),
    ] {
        assert!(may_record(asked, built).unwrap_err().contains(refusal), "{asked} of {built}");
    }
}
