//! `SUREHOOK_*` variables that name no setting.
//!
//! Kubernetes adds such variables, and so may a user's own scripts, so most deserve only a warning.
//! One that looks like a setting is refused, as the default would take its place unnoticed.

use std::ffi::OsStr;

use anyhow::bail;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};
use strsim::{jaro, osa_distance};

use super::file::FileValues;

const PREFIX: &str = "SUREHOOK_";

/// Our settings, each with the first words of the names that other programs use for it.
const SYNONYMS: [(&str, &[&str]); 6] = [
    ("DATABASE", &["DB", "DSN", "DATA", "PG", "POSTGRES", "POSTGRESQL", "SQLITE"]),
    ("LISTEN", &["ADDR", "ADDRESS", "BIND", "HOST", "PORT"]),
    ("BROKER", &["AMQP", "RABBIT", "RABBITMQ"]),
    ("MAILBOX", &["INBOX", "OUTBOX"]),
    ("SMTP_URL", &["MAIL"]),
    ("DEDUPE_RETENTION", &["DEDUP"]),
];

/// The names and values of the variables that no subcommand reads.
fn unknown_with_values(command: &Command) -> Vec<(String, String)> {
    let arguments = command.get_subcommands().flat_map(Command::get_arguments);
    let known: Vec<_> = arguments.filter_map(Arg::get_env).collect();
    let unknown = std::env::vars_os().filter(|(name, _)| !known.contains(&name.as_os_str()));
    unknown
        .map(|(name, value)| (name.display().to_string(), value.display().to_string()))
        .filter(|(name, _)| name.to_ascii_uppercase().starts_with(PREFIX))
        .collect()
}

pub fn unknown(command: &Command) -> Vec<String> {
    unknown_with_values(command).into_iter().map(|(name, _)| name).collect()
}

/// Refuses a variable that was probably meant for one of the subcommand's settings.
pub fn refuse_misnamed(
    command: &Command,
    subcommand: &Command,
    given: &ArgMatches,
    from_file: &FileValues,
) -> anyhow::Result<()> {
    let settings: Vec<_> = subcommand.get_arguments().filter_map(setting_name).collect();
    for (name, value) in unknown_with_values(command) {
        if value.is_empty() || is_from_kubernetes(&name, &value) {
            continue;
        }
        let Some(meant) = resembled(&name.to_ascii_uppercase()[PREFIX.len()..], &settings) else {
            continue;
        };
        // It is harmless if the setting contains its value, as when a script puts a password in a URL.
        let has_value = |argument: &Arg| {
            let id = argument.get_id().as_str();
            let is_default = given.value_source(id) == Some(ValueSource::DefaultValue);
            let raw = given.get_raw(id).filter(|_| !is_default).into_iter().flatten();
            let in_file = argument.get_long().and_then(|flag| from_file.get(flag));
            let mut texts = raw
                .map(OsStr::to_string_lossy)
                .chain(in_file.into_iter().flatten().map(Into::into));
            texts.any(|text| text.contains(&value))
        };
        if !subcommand
            .get_arguments()
            .filter(|flag| setting_name(flag) == Some(meant))
            .any(has_value)
        {
            bail!("the variable {name} is unknown: use {PREFIX}{meant}, or unset it");
        }
    }
    Ok(())
}

fn setting_name(argument: &Arg) -> Option<&str> {
    argument.get_env()?.to_str()?.strip_prefix(PREFIX)
}

/// The closest setting that begins with the same word, or with a synonym, give or take a typo.
fn resembled<'a>(name: &str, settings: &[&'a str]) -> Option<&'a str> {
    let word = first_word(name);
    if let Some((setting, _)) = SYNONYMS.iter().find(|(_, synonyms)| synonyms.contains(&word)) {
        return settings.iter().copied().find(|known| known == setting);
    }
    // Short words must match exactly, and longer ones may have two typos.
    let is_close = |typed: &str, right: &str| {
        osa_distance(typed, right) <= right.len().saturating_sub(3).min(2)
    };
    let similar = (settings.iter().copied())
        .filter(|setting| is_close(name, setting) || is_close(word, first_word(setting)));
    similar.max_by(|one, other| jaro(name, one).total_cmp(&jaro(name, other)))
}

fn first_word(name: &str) -> &str {
    name.split(['_', '-']).find(|word| !word.is_empty()).unwrap_or_default()
}

/// A service named `surehook-db` gives each pod `SUREHOOK_DB_SERVICE_HOST`, `SUREHOOK_DB_PORT`,
/// `SUREHOOK_DB_PORT_5432_TCP_ADDR` and the like.
fn is_from_kubernetes(name: &str, value: &str) -> bool {
    let is_numbered = |port: &str| port.starts_with(|first: char| first.is_ascii_digit());
    name.ends_with("_SERVICE_HOST")
        || name.contains("_SERVICE_PORT")
        || name.split("_PORT_").skip(1).any(is_numbered)
        || name.ends_with("_PORT") && value.contains("://")
}

#[cfg(test)]
mod tests {
    use clap::Args;

    use super::*;
    use crate::config::settings::Config;

    #[test]
    fn a_near_miss_leads_to_its_setting_and_another_name_to_none() {
        let serve = Config::augment_args(Command::new("serve"));
        let settings: Vec<_> = serve.get_arguments().filter_map(setting_name).collect();
        for (name, meant) in [
            ("DATABASE_URL", "DATABASE"),
            ("DATABSE", "DATABASE"),
            ("DB_DSN", "DATABASE"),
            ("RETENSION", "RETENTION"),
            ("RETENTION_DAYS", "RETENTION"),
            ("DEDUP_RETENTION", "DEDUPE_RETENTION"),
            ("MASTER_KEY_FILE", "MASTER_KEY"),
            ("ADMINTOKEN", "ADMIN_TOKEN"),
            ("MAILBOXES", "MAILBOX"),
            ("ALLOWED_CIDRS", "ALLOW_CIDR"),
            ("HTTP_ONLY", "HTTPS_ONLY"),
            ("PORT", "LISTEN"),
        ] {
            assert_eq!(resembled(name, &settings), Some(meant), "{name}");
        }
        for name in ["VERSION", "IMAGE_TAG", "API_TOKEN", "TEST_POSTGRES", "SEED", "RECORD", ""] {
            assert_eq!(resembled(name, &settings), None, "{name}");
        }
    }
}
