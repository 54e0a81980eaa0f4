//! The two forms of a libpq connection string: a URL, or `key=value` pairs.
//!
//! Either may hold a password, even in the wrong field by mistake, so no error quotes a value.

use percent_encoding::percent_decode_str;

use crate::BadUrl;
use crate::keys::is_known;

/// Keys and values, in the order in which they were written.
pub(crate) type Parameters = Vec<(String, String)>;

/// Whether the text begins like a connection string. It may still be wrong further on.
pub fn is_connection_string(text: &str) -> bool {
    split_scheme(text.trim()).is_some() || split_keyword(text.trim()).is_some()
}

pub(crate) fn parse(text: &str) -> Result<Parameters, BadUrl> {
    match split_scheme(text.trim()) {
        Some((dialect, rest)) => from_url(dialect, rest),
        None if is_connection_string(text) => from_keywords(text.trim()),
        None => Err(BadUrl::new("it must be a postgres:// URL, or like 'host=db dbname=shop'")),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    Libpq,
    /// Its scheme names a driver, as in `postgresql+psycopg://`. In its query a plus is a space,
    /// and `host` repeats.
    SqlAlchemy,
}

fn split_scheme(text: &str) -> Option<(Dialect, &str)> {
    let (scheme, rest) = text.split_once("://")?;
    let (database, dialect) = match scheme.split_once('+') {
        Some((database, _driver)) => (database, Dialect::SqlAlchemy),
        None => (scheme, Dialect::Libpq),
    };
    let is_postgres = ["postgres", "postgresql"].contains(&&*database.to_ascii_lowercase());
    is_postgres.then_some((dialect, rest))
}

fn from_url(dialect: Dialect, url: &str) -> Result<Parameters, BadUrl> {
    let (login, rest) = split_login(url);
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (hosts, dbname) = address.split_once('/').unwrap_or((address, ""));
    let (host, port) = split_hosts(hosts);

    // A part that the URL leaves empty is not given at all, so a variable may still fill it.
    let mut parameters = Parameters::new();
    let parts = [
        ("user", user),
        ("host", &host),
        ("port", &port),
        ("dbname", dbname),
        ("password", password),
    ];
    for (key, value) in parts.into_iter().filter(|(_, value)| !value.is_empty()) {
        parameters.push((key.to_owned(), decode(value)?));
    }

    let mut query = match dialect {
        Dialect::Libpq => from_query(query)?,
        Dialect::SqlAlchemy => from_query(&query.replace('+', " "))?,
    };
    if dialect == Dialect::SqlAlchemy {
        let hosts: Vec<_> =
            query.extract_if(.., |(key, _)| key == "host").map(|(_, host)| host).collect();
        let (host, port) = split_hosts(&hosts.join(","));
        let lists = [("host".to_owned(), host), ("port".to_owned(), port)];
        query.extend(lists.into_iter().filter(|(_, list)| list.contains(|next| next != ',')));
    }
    // The query goes first, so that none of its keys seems to continue the login's password. It
    // still wins over the rest of the URL.
    parameters.retain(|(key, _)| query.iter().all(|(in_query, _)| in_query != key));
    query.extend(parameters);
    Ok(query)
}

/// Splits `user:password@` off a URL that has lost its scheme. People leave `?` and `/` unescaped in
/// passwords, and `@` in queries, so the first `@` may or may not end a login.
fn split_login(url: &str) -> (&str, &str) {
    let Some((login, rest)) = url.split_once('@') else { return ("", url) };
    let is_in_query = login.match_indices('?').any(|(at, _)| {
        let key = split_keyword(&login[at + 1..]).map(|(key, _)| key);
        key.is_some_and(|key| is_known(key) || login[..at].contains('/'))
    });
    let is_in_dbname = login.split_once('/').is_some_and(|(hosts, _)| {
        let has_ports =
            split_hosts(hosts).1.chars().all(|next| next.is_ascii_digit() || next == ',');
        let rest_of_path = rest.split('?').next().unwrap_or_default();
        has_ports && !rest_of_path.contains(['/', ':'])
    });
    if is_in_query || is_in_dbname { ("", url) } else { (login, rest) }
}

/// Turns `a:1,[::1]:2` into `a,::1` and `1,2`.
fn split_hosts(list: &str) -> (String, String) {
    let (mut hosts, mut ports) = (Vec::new(), Vec::new());
    for item in list.split(',') {
        let (host, port) = match item.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            Some((address, port)) => (address, port.strip_prefix(':').unwrap_or(port)),
            // A socket's folder may have colons, as Cloud SQL's do.
            None if item.starts_with('/') => (item, ""),
            None => item.split_once(':').unwrap_or((item, "")),
        };
        hosts.push(host);
        ports.push(port);
    }
    (hosts.join(","), ports.join(","))
}

fn from_query(query: &str) -> Result<Parameters, BadUrl> {
    let mut parameters = Parameters::new();
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (key, value) =
            pair.split_once('=').ok_or(BadUrl::new("each part of its query must be key=value"))?;
        parameters.push((decode(key)?, decode(value)?));
    }
    Ok(parameters)
}

fn decode(text: &str) -> Result<String, BadUrl> {
    let decoded = percent_decode_str(text).decode_utf8();
    decoded.map(String::from).map_err(|_| BadUrl::new("a %-escape is not UTF-8; write % as %25"))
}

fn from_keywords(mut text: &str) -> Result<Parameters, BadUrl> {
    let mut parameters = Parameters::new();
    while !text.is_empty() {
        let (key, rest) = split_keyword(text).ok_or(BadUrl::new(
            "each setting must be key=value, with single quotes around a value that has spaces",
        ))?;
        let (value, rest) = split_value(rest).ok_or(BadUrl::new("a quote is not closed"))?;
        parameters.push((key.to_owned(), value));
        text = rest.trim_start();
    }
    Ok(parameters)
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
    use std::collections::BTreeMap;

    use super::*;

    fn read(text: &str) -> BTreeMap<String, String> {
        parse(text).unwrap().into_iter().collect()
    }

    #[test]
    fn both_forms_mean_the_same() {
        let url = read("postgres://me%40corp:a%20'b?%2F@one:1,two:2/shop");
        for text in [
            r"host=one,two port=1,2 user=me@corp password='a \'b?/' dbname=shop",
            " dbname=other host = one,two\tport=1,2 user='me@corp' password=a\\ 'b?/ dbname=shop\r\n",
            "PostgreSQL://me%40corp:a%20'b?/@one:1,two:2/shop",
            "postgres://one:1,two:2/shop?user=me@corp&password=a%20'b?/&",
            "postgresql+psycopg:///shop?host=one:1&host=two:2&user=me@corp&password=a+'b?/",
        ] {
            assert_eq!(read(text), url, "{text}");
        }
    }

    #[test]
    fn each_part_of_a_url_is_told_from_the_signs_in_another() {
        for (url, keywords) in [
            ("db?user=me@corp", "host=db user=me@corp"),
            ("db/shop?colour=a@b", "host=db dbname=shop colour=a@b"),
            ("db:1/a@b", "host=db port=1 dbname=a@b"),
            ("me:a?b=c#d@db", "user=me password=a?b=c#d host=db"),
            ("me:a/b@db", "user=me password=a/b host=db"),
            ("me:12/b@db/shop", "user=me password=12/b host=db dbname=shop"),
            ("me:a+b:c@[::1]:1,db/?", "user=me password=a+b:c host=::1,db port=1,"),
            ("%2Frun%2Fpg/shop", "host=/run/pg dbname=shop"),
            (":1?options=a+b", "port=1 options=a+b"),
            ("a:1/x?host=b&dbname=y", "host=b port=1 dbname=y"),
        ] {
            assert_eq!(read(&format!("postgres://{url}")), read(keywords), "{url}");
        }
        let cloud = read("postgresql+asyncpg://me@/shop?host=/cloudsql/a:b:c");
        assert_eq!(cloud, read("user=me dbname=shop host=/cloudsql/a:b:c"));
    }
}
