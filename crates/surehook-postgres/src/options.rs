//! libpq's options. Each comes from the connection string, or else its service, or else a variable.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::environment::Environment;
use crate::keys::{OPTIONS, is_known};
use crate::parameters::{self, Parameters};
use crate::{BadUrl, service_file};

struct Given {
    value: String,
    /// The variable that it came from, if it did.
    variable: Option<&'static str>,
}

pub(crate) struct Options(BTreeMap<String, Given>);

impl Options {
    pub fn gather(text: &str, environment: &impl Environment) -> Result<Self, BadUrl> {
        let mut options = Self(BTreeMap::new());
        let parameters = parameters::parse(text)?;
        refuse_unknown(&parameters)?;
        // In a string the last of two values wins, and in a service the first does.
        options.fill_from(parameters.into_iter().rev())?;

        options.fill_from_variable("service", "PGSERVICE", environment);
        if let Some(service) = options.get("service") {
            let in_service = |BadUrl(problem)| options.refusal("service", &problem);
            let parameters = service_file::find(service, environment).map_err(in_service)?;
            options.fill_from(parameters)?;
        }

        for &(key, variable) in OPTIONS {
            if let Some(variable) = variable {
                options.fill_from_variable(key, variable, environment);
            }
        }
        if environment.variable("PGREQUIRESSL").is_some_and(|value| value.starts_with('1')) {
            options.fill("sslmode", "require".into(), Some("PGREQUIRESSL"));
        }
        Ok(options)
    }

    fn fill(&mut self, key: &str, value: String, variable: Option<&'static str>) {
        self.0.entry(key.to_owned()).or_insert(Given { value, variable });
    }

    fn fill_from(
        &mut self,
        parameters: impl IntoIterator<Item = (String, String)>,
    ) -> Result<(), BadUrl> {
        for (key, value) in parameters {
            let (key, value) = translate(&key, &value)?;
            self.fill(key, value.to_owned(), None);
        }
        Ok(())
    }

    fn fill_from_variable(
        &mut self,
        key: &str,
        name: &'static str,
        environment: &impl Environment,
    ) {
        if let Some(value) = environment.variable(name) {
            let value = if key == "password" { value } else { value.trim().to_owned() };
            self.fill(key, value, Some(name));
        }
    }

    /// An option that is given empty has its default, and hides its variable.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(|given| given.value.as_str()).filter(|value| !value.is_empty())
    }

    pub fn path(&self, key: &str) -> Option<PathBuf> {
        self.get(key).map(PathBuf::from)
    }

    pub fn number(&self, key: &str) -> Result<Option<i32>, BadUrl> {
        let number = self.get(key).map(|value| value.trim().parse()).transpose();
        number.map_err(|_| self.refusal(key, "must be a whole number"))
    }

    /// What the option's word stands for. As in libpq, an empty word is an error.
    pub fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Result<Option<T>, BadUrl> {
        let Some(given) = self.0.get(key) else { return Ok(None) };
        let found = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(&given.value));
        found.map(|&(_, meaning)| Some(meaning)).ok_or_else(|| {
            let words: Vec<_> = choices.iter().map(|&(word, _)| word).collect();
            self.refusal(key, &format!("must be one of {}", words.join(", ")))
        })
    }

    /// An error that names the option as the user gave it, by its key or by its variable.
    pub fn refusal(&self, key: &str, problem: &str) -> BadUrl {
        let variable = self.0.get(key).and_then(|given| given.variable);
        BadUrl(format!("{} {problem}", variable.unwrap_or(key)))
    }
}

fn refuse_unknown(parameters: &Parameters) -> Result<(), BadUrl> {
    let Some(at) = parameters.iter().position(|(key, _)| !is_known(key)) else { return Ok(()) };
    // It may be the rest of a password that lacks its quotes.
    if parameters[..at].last().is_some_and(|(key, _)| key.ends_with("password")) {
        return Err(BadUrl::new("the option after the password is unknown"));
    }
    Err(BadUrl(format!("Surehook does not know the option `{}`", parameters[at].0)))
}

fn translate<'a>(key: &'a str, value: &'a str) -> Result<(&'a str, &'a str), BadUrl> {
    Ok(match (key, &*value.to_ascii_lowercase()) {
        ("keepalives_retries", _) => ("keepalives_count", value),
        ("requiressl" | "ssl", "1") | ("ssl", "true") => ("sslmode", "require"),
        ("requiressl", _) => ("sslmode", "prefer"),
        ("ssl", "0" | "false") => ("sslmode", "disable"),
        // node-postgres's word for TLS with no check.
        ("ssl" | "sslmode", "no-verify") => ("sslmode", "require"),
        // asyncpg's name for the mode.
        ("ssl", "disable" | "allow" | "prefer" | "require" | "verify-ca" | "verify-full") => {
            ("sslmode", value)
        }
        ("ssl", _) => return Err(BadUrl::new("ssl must be true, false or an sslmode")),
        _ => (key, value),
    })
}
