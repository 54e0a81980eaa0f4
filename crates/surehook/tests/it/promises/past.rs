//! Databases and servers whose clocks stand at a fixed date, so that nothing recorded ever expires.

use std::path::{Path, PathBuf};
use std::process::Command;

use jiff::Timestamp;
use surehook_testkit::{Database, Postgres, Server};
use tempfile::TempDir;

use super::catalogue::Catalogue;
use crate::cluster::nodes::libfaketime;
use crate::support::{BINARY, Kind, run};

/// The date is in the future because PostgreSQL's signal handlers may read the real clock. If that
/// were ahead, they would take every timeout for expired.
pub const RECORDED_AT: &str = "2080-01-01T12:00:00Z";
pub const OPENED_AT: &str = "2080-01-01T13:00:00Z";

const SQLITE_TOOL: &str = include_str!("sqlite.py");

pub struct Past {
    clock: Vec<(String, String)>,
    backend: Backend,
}

enum Backend {
    Sqlite(PathBuf, #[expect(dead_code, reason = "it keeps the file")] TempDir),
    Postgres(Database, Box<Postgres>),
}

impl Past {
    /// An empty database, whose clock starts at this time.
    pub async fn at(time: &str, kind: Kind) -> Self {
        let offset = time.parse::<Timestamp>().unwrap().as_second() - Timestamp::now().as_second();
        let clock = vec![
            ("LD_PRELOAD".into(), libfaketime().display().to_string()),
            ("FAKETIME".into(), format!("{offset:+}")),
            ("FAKETIME_DONT_FAKE_MONOTONIC".into(), "1".into()),
        ];
        let backend = match kind {
            Kind::Sqlite => {
                let folder = tempfile::tempdir().unwrap();
                Backend::Sqlite(folder.path().join("surehook.db"), folder)
            }
            Kind::Postgres => {
                let postgres = Postgres::start_with(&["fsync=off", "timezone=UTC"], clock.clone());
                Backend::Postgres(Database::on(&postgres.url()).await, postgres.into())
            }
        };
        Self { clock, backend }
    }

    pub fn database(&self) -> &Database {
        let Backend::Postgres(database, _) = &self.backend else { panic!("this is SQLite") };
        database
    }

    pub async fn serve(&self, flags: &[&str]) -> Server {
        let location = match &self.backend {
            Backend::Sqlite(path, _) => path.display().to_string(),
            Backend::Postgres(database, _) => database.url.to_string(),
        };
        Server::start(Server::command(BINARY, &location).envs(self.clock.clone()).args(flags)).await
    }

    /// Runs a script, such as a dump.
    pub async fn run(&self, script: &str) {
        match &self.backend {
            Backend::Sqlite(path, _) => drop(sqlite(path, &["run", script]).await),
            Backend::Postgres(database, _) => drop(database.query(script).await),
        }
    }

    pub async fn catalogue(&self) -> Catalogue {
        match &self.backend {
            Backend::Sqlite(path, _) => Catalogue::from_rows(
                serde_json::from_str(&sqlite(path, &["describe"]).await).unwrap(),
            ),
            Backend::Postgres(database, _) => Catalogue::of_postgres(database).await,
        }
    }

    pub async fn dump(&self) -> String {
        let (database, postgres) = match &self.backend {
            Backend::Sqlite(path, _) => return sqlite(path, &["dump"]).await,
            Backend::Postgres(database, postgres) => (database, postgres),
        };
        // What is left runs on any version of PostgreSQL, and without psql.
        let is_needed = |line: &&str| {
            let is_noise = ["--", "\\", "SET "].iter().any(|start| line.starts_with(start));
            !line.is_empty() && (!is_noise || line.contains("check_function_bodies"))
        };
        let dump = postgres.dump(database, &["--no-owner", "--inserts"]);
        dump.lines().filter(is_needed).collect::<Vec<_>>().join("\n")
    }
}

async fn sqlite(path: &Path, arguments: &[&str]) -> String {
    run(Command::new("python3").args(["-c", SQLITE_TOOL]).arg(path).args(arguments)).await.unwrap()
}
