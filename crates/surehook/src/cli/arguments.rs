//! Reads the process's arguments, and refuses those that would be misread in silence.

use clap::{ArgMatches, Command};

use crate::config::file::{self, without_passwords};
use crate::config::{placeholder, variables};

/// These open a database that has a default, so a setting that is missed shows only much later.
const STRICT: [&str; 2] = ["serve", "backup"];

pub fn parse(command: Command) -> anyhow::Result<ArgMatches> {
    let matches = command.clone().try_get_matches();
    let matches = matches.unwrap_or_else(|error| without_passwords(error).exit());
    let matches = file::add_to(matches, command.clone())?;
    if let Some((name, given)) = matches.subcommand().filter(|(name, _)| STRICT.contains(name)) {
        let subcommand = command.find_subcommand(name).expect("it has just matched");
        variables::refuse_misnamed(&command, subcommand, given)?;
        for argument in subcommand.get_arguments() {
            let Some(long) = argument.get_long() else { continue };
            let mut values = given.get_raw(argument.get_id().as_str()).into_iter().flatten();
            values.try_for_each(|value| placeholder::refuse(long, &value.to_string_lossy()))?;
        }
    }
    Ok(matches)
}
