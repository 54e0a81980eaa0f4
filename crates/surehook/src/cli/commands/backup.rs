use std::path::PathBuf;

use anyhow::bail;
use clap::Args;
use surehook_store::Location;

use crate::cli::support::output::say;
use crate::config::{DEFAULT_DATABASE, key_files, values};

/// Write a consistent copy of a SQLite database, while the server runs or not.
#[derive(Args)]
pub struct Backup {
    /// The new file
    to: PathBuf,

    /// The SQLite file
    #[arg(long, env = "SUREHOOK_DATABASE", hide_env_values = true, default_value = DEFAULT_DATABASE)]
    database: String,
}

impl Backup {
    pub fn run(self) -> anyhow::Result<()> {
        let Ok(Location::Sqlite(database)) = values::database(&self.database) else {
            bail!("--database must be a SQLite file; back up PostgreSQL with its own tools");
        };
        surehook_store::backup(&database, &self.to)?;
        let key_file = key_files::path(&database, key_files::MASTER_KEY);
        let where_it_is = match key_file.exists() {
            true => format!("It is in {}.", key_file.display()),
            false => "It is the server's --master-key.".to_owned(),
        };
        say(format!("Wrote {}.", self.to.display()));
        say(format!("Keep the master key too: the copy does not open without it. {where_it_is}"));
        Ok(())
    }
}
