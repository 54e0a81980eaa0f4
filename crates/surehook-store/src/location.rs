//! Which database a setting names.

use std::path::PathBuf;
use std::str::FromStr;

use surehook_postgres::is_connection_string;

use crate::error::Result;

#[derive(Clone, PartialEq, Eq)]
pub enum Location {
    Sqlite(PathBuf),
    /// A URL, or libpq's `key=value` form.
    Postgres(String),
}

impl FromStr for Location {
    type Err = &'static str;

    /// A path's file is created if it is missing, and the path is printed. So text that looks like
    /// another kind of address, which may hold a password, is refused. So is text that a shell
    /// should have expanded.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        if is_connection_string(text) {
            return Ok(Self::Postgres(text.to_owned()));
        }
        if text.starts_with("~/") || text.starts_with('$') {
            return Err("begins with ~ or $, and Surehook expands neither: write the value out");
        }
        let first_step = text.split('/').next().unwrap_or_default();
        let is_doubtful = first_step.contains([':', '@', '=', '$', '"', '\''])
            || first_step.starts_with('~')
            || text.contains("://");
        if text.is_empty() || is_doubtful {
            return Err("must be a postgres:// URL, settings like 'host=db dbname=hooks', or the \
                        path of a SQLite file, with ./ in front if that has any of :@=$~ or a quote");
        }
        Ok(Self::Sqlite(text.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_path_is_a_file() {
        for text in ["a.db", " data/a=b.db\r", "./host=db", "/srv/me@corp/a.db"] {
            assert!(text.parse() == Ok(Location::Sqlite(text.trim().into())), "{text}");
        }
        for text in
            ["host=db", "host = /run/postgresql", "POSTGRESQL://db", "postgresql+psycopg://db"]
        {
            assert!(matches!(text.parse(), Ok(Location::Postgres(_))), "{text}");
        }
        for text in [
            " ",
            "postgres:/app:secret@db/hooks",
            "app:secret@db/hooks",
            "db.internal:5432/hooks",
            "User ID=app;Password=secret",
            "'host=db'",
            ":memory:",
            "sqlite:a.db",
            "$DATABASE_URL",
            "~/a.db",
        ] {
            assert!(text.parse::<Location>().is_err(), "{text}");
        }
    }
}
