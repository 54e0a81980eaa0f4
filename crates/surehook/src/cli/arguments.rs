//! Reads the process's arguments, and refuses those that would be misread without a sign.

use clap::error::{ContextKind, ContextValue};
use clap::{CommandFactory, FromArgMatches};

use super::commands::Command;
use crate::config::file::{self, FileValues};
use crate::config::{placeholder, variables};

/// The subcommands whose settings are checked for likely mistakes. Their database has a default, so
/// a setting that is missed would show only much later.
const STRICT: [&str; 2] = ["serve", "backup"];

pub fn parse() -> anyhow::Result<Command> {
    let parser = Command::command();
    let matches = parser.clone().try_get_matches();
    let matches = matches.unwrap_or_else(|error| without_passwords(error).exit());
    let mut command = Command::from_arg_matches(&matches)?;
    let Some((name, given)) = matches.subcommand().filter(|(name, _)| STRICT.contains(name)) else {
        return Ok(command);
    };

    let mut from_file = FileValues::new();
    if let Command::Serve(serve) = &mut command
        && let Some(path) = &serve.file
    {
        (serve.config, from_file) = file::load(path, given)?;
    }
    let subcommand = parser.find_subcommand(name).expect("it has just matched");
    variables::refuse_misnamed(&parser, subcommand, given, &from_file)?;
    for argument in subcommand.get_arguments() {
        let Some(long) = argument.get_long() else { continue };
        let mut values = given.get_raw(argument.get_id().as_str()).into_iter().flatten();
        values.try_for_each(|value| placeholder::refuse(long, &value.to_string_lossy()))?;
    }
    Ok(command)
}

/// clap's errors quote the argument that it could not use, which may be part of a connection string.
fn without_passwords(mut error: clap::Error) -> clap::Error {
    let may_have_one = |text: &str| {
        text.to_ascii_lowercase().contains("password=")
            || text.split_once("://").is_some_and(|(_, rest)| rest.contains('@'))
    };
    for kind in [ContextKind::InvalidArg, ContextKind::InvalidValue, ContextKind::InvalidSubcommand]
    {
        if matches!(error.get(kind), Some(ContextValue::String(text)) if may_have_one(text)) {
            error.insert(kind, ContextValue::String("***".into()));
            error.remove(ContextKind::Suggested);
        }
    }
    error
}
