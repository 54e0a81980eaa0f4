//! The two forms of a libpq connection string: a URL, or `key=value` pairs.
//!
//! Either may hold a password, even in the wrong field by mistake, so no error quotes a value.

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use tokio_postgres::Config;
use tokio_postgres::config::Host;

use crate::{BadUrl, describe};

const SCHEME: &str = "postgres://";

/// Whether the text begins like a connection string. It may still be wrong further on.
pub fn is_connection_string(text: &str) -> bool {
    after_scheme(text.trim()).is_some() || split_keyword(text.trim()).is_some()
}

/// A connection string in parts.
pub(crate) struct Parameters {
    /// What a URL has between its scheme and its query.
    address: String,
    pairs: Vec<(String, String)>,
}

impl Parameters {
    pub fn parse(text: &str) -> Result<Self, BadUrl> {
        match after_scheme(text.trim()) {
            Some(rest) => Self::from_url(rest),
            None if is_connection_string(text) => Self::from_keywords(text.trim()),
            None => Err(BadUrl::new("it must be a postgres:// URL, or like 'host=db dbname=shop'")),
        }
    }

    fn from_url(rest: &str) -> Result<Self, BadUrl> {
        // A password may have a question mark too.
        let starts_query = |&at: &usize| split_keyword(&rest[at + 1..]).is_some();
        let start = rest.match_indices('?').map(|(at, _)| at).find(starts_query);
        let (address, query) = start.map_or((rest, ""), |at| (&rest[..at], &rest[at + 1..]));
        let decode = |text| percent_decode_str(text).decode_utf8().ok().map(String::from);
        // The driver would read such a query by itself, and miss what it says of TLS.
        if address.rsplit('@').next().is_some_and(|hosts| hosts.trim_end_matches('?').contains('?'))
        {
            return Err(BadUrl::new("its query must begin with key=value"));
        }
        let address = address.trim_end_matches('?');
        let mut pairs = Vec::new();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let pair = pair.split_once('=').and_then(|(key, value)| decode(key).zip(decode(value)));
            pairs.push(pair.ok_or(BadUrl::new("each parameter must be key=value, in UTF-8"))?);
        }
        Ok(Self { address: address.to_owned(), pairs })
    }

    fn from_keywords(mut text: &str) -> Result<Self, BadUrl> {
        let mut pairs: Vec<(String, String)> = Vec::new();
        while !text.is_empty() {
            let (key, rest) = split_keyword(text).ok_or(BadUrl::new(
                "each setting must be key=value, with single quotes around a value that has spaces",
            ))?;
            let (value, rest) = split_value(rest).ok_or(BadUrl::new("a quote is not closed"))?;
            pairs.retain(|(earlier, _)| earlier != key);
            pairs.push((key.to_owned(), value));
            text = rest.trim_start();
        }
        Ok(Self { address: String::new(), pairs })
    }

    /// Removes a parameter that the driver does not know. The last one of its name counts.
    pub fn take(&mut self, key: &str) -> Option<String> {
        self.pairs.extract_if(.., |(name, _)| name == key).last().map(|(_, value)| value)
    }

    pub fn push(&mut self, key: &str, value: String) {
        self.pairs.push((key.to_owned(), value));
    }

    pub fn into_config(self) -> Result<Config, BadUrl> {
        let encode = |text| utf8_percent_encode(text, NON_ALPHANUMERIC);
        let mut query = Vec::new();
        for (key, value) in self.pairs.iter().filter(|(_, value)| !value.is_empty()) {
            // In a query, the driver takes one host at a time.
            let values = value.split(|next| next == ',' && key == "host");
            query.extend(values.map(|value| format!("{}={}", encode(key), encode(value))));
        }
        let url = format!("{SCHEME}{}?{}", self.address, query.join("&"));
        let config = url.parse().map_err(|error| BadUrl(self.hide_password(describe(&error))))?;
        check_names(&config).map(|()| config)
    }

    /// An unknown key after the password may be the rest of a password that lacks its quotes.
    fn hide_password(&self, message: String) -> String {
        let mut later = self.pairs.iter().skip_while(|(key, _)| key != "password");
        match later.nth(1) {
            Some((key, _)) if message.ends_with(&format!("unknown option `{key}`")) => {
                "the option after the password is unknown".into()
            }
            _ => message,
        }
    }
}

/// These names are sent to DNS and come back in errors, so none may have swallowed the password.
fn check_names(config: &Config) -> Result<(), BadUrl> {
    if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
        return Err(BadUrl::new("it names no host"));
    }
    let is_odd =
        |host: &Host| matches!(host, Host::Tcp(name) if name.contains(['@', '=', ';', ' ']));
    if config.get_hosts().iter().any(is_odd) {
        return Err(BadUrl::new(
            "the host is no name: part settings with spaces, and in a URL's password write @ as %40",
        ));
    }
    for (key, name) in [("user", config.get_user()), ("dbname", config.get_dbname())] {
        let name = name.unwrap_or_default().to_ascii_lowercase();
        if name.contains("password=") || name.contains("://") {
            return Err(BadUrl(format!("{key} has another setting in it")));
        }
    }
    Ok(())
}

fn after_scheme(text: &str) -> Option<&str> {
    let (scheme, rest) = text.split_once("://")?;
    ["postgres", "postgresql"]
        .iter()
        .any(|known| known.eq_ignore_ascii_case(scheme))
        .then_some(rest)
}

/// The key at the start of the text, and what follows its `=`.
fn split_keyword(text: &str) -> Option<(&str, &str)> {
    let (key, rest) = text.split_once('=')?;
    let key = key.trim_end();
    let is_word = key.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
    (is_word && !key.is_empty()).then(|| (key, rest.trim_start()))
}

/// The value at the start of the text, and what follows it. A backslash escapes any character.
fn split_value(text: &str) -> Option<(String, &str)> {
    let quoted = text.strip_prefix('\'');
    let (mut rest, mut value) = (quoted.unwrap_or(text).chars(), String::new());
    loop {
        match rest.next() {
            Some('\\') => value.extend(rest.next()),
            Some('\'') if quoted.is_some() => break,
            Some(next) if next.is_whitespace() && quoted.is_none() => break,
            Some(next) => value.push(next),
            None if quoted.is_some() => return None,
            None => break,
        }
    }
    Some((value, rest.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(text: &str) -> Result<Config, BadUrl> {
        Parameters::parse(text)?.into_config()
    }

    #[test]
    fn both_forms_mean_the_same() {
        let url = config("postgres://me%40corp:a%20'b?%2F@one:1,two:2/shop").unwrap();
        for text in [
            r"host=one,two port=1,2 user=me@corp password='a \'b?/' dbname=shop",
            " dbname=other host = one,two\tport=1,2 user='me@corp' password=a\\ 'b?/ dbname=shop\r\n",
            "PostgreSQL://me%40corp:a%20'b?/@one:1,two:2/shop",
            "postgres://one:1,two:2/shop?user=me@corp&password=a%20'b?/&",
        ] {
            assert_eq!(config(text).unwrap(), url, "{text}");
        }
    }

    #[test]
    fn a_slip_is_refused_and_its_password_is_not_quoted() {
        for (text, cause) in [
            ("host=db password=correct hunter2", "single quotes"),
            ("host=db password=correct hunter=2", "after the password"),
            ("host=db password='hunter2", "not closed"),
            ("host=db user= password=hunter2", "user has another"),
            ("host=db;user=app;password=hunter2", "with spaces"),
            ("Host=db;Username=app;Password=hunter2", "`Host`"),
            ("host=db dbname=postgres://me:hunter2@db", "dbname has another"),
            ("user=app password=hunter2", "no host"),
            ("postgres://me:a@hunter2@db/shop", "%40"),
            ("mysql://me:hunter2@db/shop", "postgres://"),
        ] {
            let error = config(text).unwrap_err().to_string();
            assert!(error.contains(cause) && !error.contains("hunter"), "{text}: {error}");
        }
    }
}
