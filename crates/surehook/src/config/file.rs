//! The settings file that `--config` names.
//!
//! An error gives the line and the key. It never quotes a value, which may be a secret.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use clap::parser::ValueSource;
use clap::{ArgMatches, FromArgMatches};
use serde::de::IntoDeserializer;
use toml::Spanned;
use toml::de::{DeTable, Deserializer};

use super::settings::Config;
use super::{placeholder, text};

/// The values that were taken from the file, as text, by their flag's name.
pub type FileValues = BTreeMap<String, Vec<String>>;

/// Reads the file, and lays the flags and variables in `given` over it.
pub fn load(path: &Path, given: &ArgMatches) -> anyhow::Result<(Config, FileValues)> {
    let load = || parse(&std::fs::read_to_string(path)?, given);
    load().with_context(|| format!("in {}", path.display()))
}

fn parse(source: &str, given: &ArgMatches) -> anyhow::Result<(Config, FileValues)> {
    let line = |span: Option<Range<usize>>| {
        let before = span.map_or("", |span| &source[..span.start]);
        format!("line {}", before.matches('\n').count() + 1)
    };
    // The library's full message would quote the line.
    let document = DeTable::parse(source).map_err(|error| {
        let pasted = error.span().and_then(|span| pasted_character(source, span.start));
        anyhow!("{}: {}", line(error.span()), pasted.unwrap_or(error.message()))
    })?;

    let flags = Config::flags();
    let mut table = DeTable::new();
    let mut values = FileValues::new();
    for (key, value) in document.into_inner() {
        let at = line(Some(key.span()));
        let name = key.get_ref().to_ascii_lowercase().replace('_', "-");
        let flag = flags.get_arguments().find(|flag| flag.get_long() == Some(&name));
        let flag = flag.with_context(|| format!("{at}: unknown key {:?}", key.get_ref()))?;
        // An overridden value is not even checked, so a file may hold a stand-in for a secret.
        if is_explicit(given, flag.get_id().as_str()) {
            continue;
        }
        let texts = text::texts(value.clone().into_deserializer())
            .map_err(|error| anyhow!("{at}: {name}: {}", error.message()))?;
        for text in &texts {
            placeholder::refuse(&name, text).with_context(|| at.clone())?;
        }
        // An empty array leaves the default, as a flag that is given no times does.
        if !texts.is_empty() {
            ensure!(values.insert(name.clone(), texts).is_none(), "{at}: {name} is given twice");
            table.insert(Spanned::new(key.span(), name.into()), value);
        }
    }

    let deserializer = Deserializer::from(Spanned::new(0..source.len(), table));
    let mut config: Config = serde_path_to_error::deserialize(deserializer).map_err(|error| {
        anyhow!("{}: {}: {}", line(error.inner().span()), error.path(), error.inner().message())
    })?;
    config.update_from_arg_matches(&without_defaults(given)?)?;
    Ok((config, values))
}

/// Names a character in the line at `offset` that looks right, and came from a web page or a word processor.
fn pasted_character(source: &str, offset: usize) -> Option<&'static str> {
    let line = source.lines().nth(source[..offset].matches('\n').count())?;
    line.chars().take_while(|&next| next != '#').find_map(|next| match next {
        '“' | '”' | '‘' | '’' => Some("has a curly quote: type a plain one"),
        _ if next.is_whitespace() && !next.is_ascii() => {
            Some("has a no-break space: type a plain one")
        }
        _ => None,
    })
}

fn is_explicit(given: &ArgMatches, id: &str) -> bool {
    matches!(given.value_source(id), Some(ValueSource::CommandLine | ValueSource::EnvVariable))
}

fn without_defaults(given: &ArgMatches) -> anyhow::Result<ArgMatches> {
    let mut explicit = given.clone();
    for id in given.ids().filter(|id| !is_explicit(given, id.as_str())) {
        explicit.try_clear_id(id.as_str())?;
    }
    Ok(explicit)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn with_flags(source: &str, flags: &[&str]) -> anyhow::Result<Config> {
        let given = Config::flags().try_get_matches_from(flags).unwrap();
        parse(source, &given).map(|(config, _)| config)
    }

    fn from_flags(flags: &[&str]) -> Config {
        Config::from_arg_matches(&Config::flags().try_get_matches_from(flags).unwrap()).unwrap()
    }

    fn example() -> String {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/surehook.example.toml");
        std::fs::read_to_string(path).unwrap()
    }

    /// The example's settings, without the `#` in front of each.
    fn example_settings() -> Vec<String> {
        let example = example();
        let comments = example.lines().filter_map(|line| line.strip_prefix('#'));
        comments.filter(|rest| rest.starts_with(char::is_alphabetic)).map(Into::into).collect()
    }

    #[test]
    fn the_example_has_every_flag_and_changes_nothing_as_it_stands() {
        let given = Config::flags().get_matches_from([""; 0]);
        let (_, values) = parse(&example_settings().join("\n"), &given).unwrap();

        let flags = Config::flags();
        let names: BTreeSet<_> = flags.get_arguments().filter_map(|flag| flag.get_long()).collect();
        assert_eq!(values.keys().map(String::as_str).collect::<BTreeSet<_>>(), names);
        assert!(with_flags(&example(), &[]).unwrap() == Config::default());
    }

    #[test]
    fn each_key_of_the_example_does_what_its_flag_does_and_shows_its_default() {
        let flags = Config::flags();
        let given = flags.clone().get_matches_from([""; 0]);
        for setting in example_settings() {
            let (config, values) = parse(&setting, &given).unwrap();

            let (name, texts) = values.first_key_value().unwrap();
            let arguments: Vec<_> = texts.iter().map(|text| format!("--{name}={text}")).collect();
            let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
            assert!(config == from_flags(&arguments), "{setting}");

            let flag = flags.get_arguments().find(|flag| flag.get_long() == Some(name)).unwrap();
            let has_default = !flag.get_default_values().is_empty();
            assert_eq!(config == Config::default(), has_default, "{setting}");
        }
    }

    #[test]
    fn keys_and_values_may_be_spelt_as_variables_are() {
        for (source, flags) in [
            (
                "ALLOW_CIDR = '10.0.0.0/8, ::1'",
                &["--allow-cidr=10.0.0.0/8", "--allow-cidr=::1"][..],
            ),
            ("allow_port = 443", &["--allow-port=443"]),
            ("allow-port = []", &[]),
            ("https-only = 'yes'\nsvix-headers = 1", &["--https-only", "--svix-headers"]),
            ("log-format = 'JSON'", &["--log-format=json"]),
            ("max-publish-size = 4_096", &["--max-publish-size=4KiB"]),
            ("retention = ['7d']", &["--retention=7d"]),
            ("admin-token = 12345", &["--admin-token=12345"]),
            ("mailbox = 'a=postgres://b,c/d'", &["--mailbox=a=postgres://b,c/d"]),
            ("portal-max-timeout = 0.5", &["--portal-max-timeout=500ms"]),
        ] {
            assert!(with_flags(source, &[]).unwrap() == from_flags(flags), "{source}");
        }
    }

    #[test]
    fn a_flag_replaces_its_key_whole_and_leaves_the_other_keys() {
        let source = "allow-port = [80, 81]\nadmin-token = '${TOKEN}'\nretention = '7d'";
        let config = with_flags(source, &["--allow-port=443", "--admin-token=a"]).unwrap();
        assert!(config == from_flags(&["--allow-port=443", "--admin-token=a", "--retention=7d"]));
    }

    #[test]
    fn an_error_names_the_line_and_the_key_and_never_the_value() {
        for (setting, expected) in [
            ("colour = 'hunter2'", r#"line 2: unknown key "colour""#),
            ("config = 'hunter2'", r#"line 2: unknown key "config""#),
            ("retention = 'hunter2'", "line 2: retention: must be a length of time"),
            ("allow_cidr = ['::1', 'hunter2']", "line 2: allow-cidr: must be a range"),
            ("https-only = 'hunter2'", "line 2: https-only: must be true or false"),
            ("admin-token = ['hunter2', 'b']", "line 2: admin-token: takes only one value"),
            ("[mailbox]\nshop = 'hunter2'", "line 2: mailbox: cannot be a TOML table"),
            ("master-key = '${hunter2}'", "line 2: master-key has a placeholder"),
            ("log_level = 'warn'", "line 2: log-level is given twice"),
            ("master-key = hunter2", "line 2: "),
            ("master-key =\u{a0}'hunter2'", "line 2: has a no-break space"),
            ("master-key\u{a0}= 'hunter2'", "line 2: has a no-break space"),
            ("master-key = “hunter2”", "line 2: has a curly quote"),
        ] {
            let source = format!("log-level = 'info'\n{setting}");
            let error = format!("{:#}", with_flags(&source, &[]).err().unwrap());
            assert!(error.starts_with(expected) && !error.contains("hunter2"), "{error}");
        }
    }
}
