//! The settings file. A flag wins over a variable, and that over the file.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use clap::error::{ContextKind, ContextValue};
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};
use toml::{Table, Value};

/// Parses the process's arguments again, with the keys of `serve`'s settings file as further flags.
pub fn add_to(matches: ArgMatches, command: Command) -> anyhow::Result<ArgMatches> {
    let Some((serve, given)) =
        command.find_subcommand("serve").zip(matches.subcommand_matches("serve"))
    else {
        return Ok(matches);
    };
    let Some(path) = given.get_one::<PathBuf>("config") else { return Ok(matches) };
    let in_file = || format!("in {}", path.display());
    let flags = read_flags(path, serve, given).with_context(in_file)?;
    let arguments = std::env::args_os().chain(flags.into_iter().map(OsString::from));
    command.try_get_matches_from(arguments).map_err(|error| {
        let message = without_passwords(error).to_string();
        let first_line = message.lines().next().unwrap_or_default().trim_start_matches("error: ");
        anyhow::anyhow!("{}: {first_line}", in_file())
    })
}

fn read_flags(path: &Path, serve: &Command, given: &ArgMatches) -> anyhow::Result<Vec<String>> {
    let text = std::fs::read_to_string(path)?;
    // The parser's full message quotes the line, which may hold a secret.
    let table: Table = text.parse().map_err(|error: toml::de::Error| {
        let line = error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1);
        anyhow::anyhow!("line {line}: {}", error.message())
    })?;

    let mut flags = Vec::new();
    for (key, value) in table {
        let long = key.to_ascii_lowercase().replace('_', "-");
        let is_it = |argument: &&Arg| argument.get_long() == Some(&long) && long != "config";
        let argument =
            serve.get_arguments().find(is_it).with_context(|| format!("unknown key {key:?}"))?;
        let source = given.value_source(argument.get_id().as_str());
        if matches!(source, Some(ValueSource::CommandLine | ValueSource::EnvVariable)) {
            continue;
        }
        for value in value.as_array().cloned().unwrap_or_else(|| vec![value]) {
            flags.push(match value {
                Value::String(text) => format!("--{long}={text}"),
                Value::Integer(number) => format!("--{long}={number}"),
                Value::Boolean(flag) => format!("--{long}={flag}"),
                other => bail!("{key} cannot be a {}", other.type_str()),
            });
        }
    }
    Ok(flags)
}

/// The parser's errors quote what it could not use, such as a connection string without its quotes.
pub fn without_passwords(mut error: clap::Error) -> clap::Error {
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
