//! Reads the process's arguments, and refuses those that would be misread in silence.

use anyhow::ensure;
use clap::error::{ContextKind, ContextValue};
use clap::{ArgMatches, Command};

use super::{config_file, variables};

/// These open a database that has a default, so a setting that is missed shows only much later.
const STRICT: [&str; 2] = ["serve", "backup"];

pub fn parse(command: Command) -> anyhow::Result<ArgMatches> {
    let matches = command.clone().try_get_matches();
    let matches = matches.unwrap_or_else(|error| without_passwords(error).exit());
    let matches = config_file::add_to(matches, command.clone())?;
    if let Some((name, given)) = matches.subcommand().filter(|(name, _)| STRICT.contains(name)) {
        let subcommand = command.find_subcommand(name).expect("it has just matched");
        variables::refuse_misnamed(&command, subcommand, given)?;
        for argument in subcommand.get_arguments() {
            let Some(long) = argument.get_long() else { continue };
            let mut values = given.get_raw(argument.get_id().as_str()).into_iter().flatten();
            values.try_for_each(|value| refuse_placeholder(long, &value.to_string_lossy()))?;
        }
    }
    Ok(matches)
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

/// A placeholder that was never filled in must not become a token that anyone can guess.
pub fn refuse_placeholder(setting: &str, value: &str) -> anyhow::Result<()> {
    ensure!(
        !has_placeholder(value.trim()),
        "{setting} has a placeholder such as ${{NAME}}, and Surehook expands none: give the value \
         itself, as in the variable SUREHOOK_{}",
        setting.to_ascii_uppercase().replace('-', "_")
    );
    Ok(())
}

/// Those of shells, Compose, Kubernetes, template engines and manuals. A random secret may have
/// any of their signs, so a name must follow.
fn has_placeholder(value: &str) -> bool {
    let is_name = |text: &str| {
        text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
            && text.chars().all(|next| next.is_ascii_alphanumeric() || "_-".contains(next))
    };
    let is_inside = |(open, close): (&str, &str)| {
        value.split(open).skip(1).filter_map(|rest| rest.split_once(close)).any(|(inside, _)| {
            inside.trim_start_matches([' ', '.']).split([' ', '.', ':']).next().is_some_and(is_name)
        })
    };
    let is_whole = |(open, close): (&str, &str)| {
        value.strip_prefix(open).and_then(|rest| rest.strip_suffix(close)).is_some_and(is_name)
    };
    let is_one_case = value == value.to_uppercase() || value == value.to_lowercase();
    [("${", "}"), ("$(", ")"), ("{{", "}}")].into_iter().any(is_inside)
        || is_one_case && [("$", ""), ("%", "%"), ("<", ">")].into_iter().any(is_whole)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_placeholder_is_told_from_a_secret_with_its_signs() {
        for value in [
            "${TOKEN}",
            "${TOKEN:-default}",
            "$ADMIN_TOKEN",
            "$(cat /run/token)",
            "{{ .Values.token }}",
            "${{ secrets.TOKEN }}",
            "%TOKEN%",
            "<your-token>",
            "postgres://app:${PASSWORD}@db/app",
        ] {
            assert!(has_placeholder(value), "{value}");
        }
        for value in ["$k9Xq2LmB", "a$b{c}", "x${9!}y", "postgres://a:%41%42@db", "Ann <a@b.test>"]
        {
            assert!(!has_placeholder(value), "{value}");
        }
    }
}
