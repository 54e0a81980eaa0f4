use anyhow::{Context, bail, ensure};
use clap::Args;
use surehook_store::{Keyring, Location, Store, Transferred};
use tokio::sync::mpsc;

use crate::cli::support::output::say;
use crate::cli::support::progress::progress_bar;
use crate::config::{key_files, values};

/// Move everything from SQLite to an empty PostgreSQL database.
///
/// Stop the server first. An interrupted move leaves nothing behind, and can be run again.
#[derive(Args)]
pub struct Migrate {
    /// The SQLite file
    #[arg(long, value_name = "SQLITE")]
    from: String,

    /// A postgres:// URL, or libpq's settings, as in 'host=db dbname=hooks'
    #[arg(long, value_name = "POSTGRES")]
    to: String,

    /// [default: the file beside the SQLite file]
    #[arg(long, env = "SUREHOOK_MASTER_KEY", hide_env_values = true, value_name = "KEY")]
    master_key: Option<String>,
}

impl Migrate {
    pub async fn run(self) -> anyhow::Result<()> {
        let Ok(Location::Sqlite(file)) = values::database(&self.from) else {
            bail!("--from must be a SQLite file")
        };
        ensure!(file.is_file(), "--from: there is no database at {}", file.display());
        let Ok(to @ Location::Postgres(_)) = self.to.parse() else {
            bail!("--to must be a postgres:// URL, or settings like 'host=db dbname=hooks'")
        };
        let from = Location::Sqlite(file);
        let key = Keyring::from(key_files::master_key(self.master_key.as_deref(), &from)?);
        let (wakeups, _) = mpsc::unbounded_channel();
        let source = Store::open(&from, key.clone(), wakeups.clone()).await.context("--from")?;
        let target = Store::open(&to, key, wakeups).await.context("--to")?;

        let bar = progress_bar(0, "rows")?;
        let shown = bar.clone();
        let moved = surehook_store::transfer(&source, &target, move |done, total| {
            shown.set_length(total.unsigned_abs());
            shown.set_position(done.unsigned_abs());
        });
        let moved = moved.await;
        bar.finish_and_clear();
        match moved? {
            Transferred::Before => say("This database has been moved there already."),
            Transferred::Now(tables) => {
                for (table, rows) in tables.iter().filter(|(_, rows)| *rows > 0) {
                    say(format!("{rows:>12}  {table}"));
                }
                say("Moved, and every table has the same count on both sides.");
            }
        }
        say("Start the nodes with that --database, and the same master key and admin token.");
        Ok(())
    }
}
