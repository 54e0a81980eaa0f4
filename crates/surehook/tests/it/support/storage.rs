use std::process::Command;

use surehook_testkit::{Database, Server};
use tempfile::TempDir;

use crate::resilience::python;

pub const BINARY: &str = env!("CARGO_BIN_EXE_surehook");

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Sqlite,
    Postgres,
}

/// An empty database, which outlives the servers that are started on it.
pub enum Storage {
    Sqlite(TempDir),
    Postgres(Database),
}

impl Storage {
    pub async fn new(kind: Kind) -> Self {
        match kind {
            Kind::Sqlite => Self::Sqlite(tempfile::tempdir().unwrap()),
            Kind::Postgres => Self::Postgres(Database::new().await),
        }
    }

    /// The value for `--database`.
    pub fn location(&self) -> String {
        match self {
            Self::Sqlite(folder) => folder.path().join("surehook.db").display().to_string(),
            Self::Postgres(database) => database.url.to_string(),
        }
    }

    /// Runs a statement on the server's own tables.
    pub async fn sql(&self, statement: &str) -> Vec<Vec<String>> {
        match self {
            Self::Postgres(database) => {
                let settings = "SET search_path = surehook_server;
                                SET TRANSACTION ISOLATION LEVEL READ COMMITTED";
                database.query(&format!("{settings}; {statement}")).await
            }
            Self::Sqlite(_) => {
                let arguments = [&self.location(), statement];
                serde_json::from_value(python::run("query_sqlite.py", &arguments).await).unwrap()
            }
        }
    }

    pub fn command(&self) -> Command {
        Server::command(BINARY, &self.location())
    }

    pub async fn serve(&self, flags: &[&str]) -> Server {
        Server::start(self.command().args(flags)).await
    }
}
