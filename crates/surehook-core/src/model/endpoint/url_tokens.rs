//! Hiding the parts of a URL that may be a receiver's credentials.

use super::Headers;

/// Stands for the credentials wherever a URL is shown or stored in the clear.
pub const MASK: &str = "***";

/// A run of letters that is longer than this is not taken for a word.
const LONGEST_WORD: usize = 15;

/// Anything this short, such as `v2`, is too short to be a token.
const SHORT: usize = 3;

/// Anything this short, such as `4711`, is taken for an id and not for a secret.
const LONGEST_ID: usize = 6;

/// Parameters that hold a secret, beside those whose names would make a header sensitive.
const SECRET_PARAMETERS: [&str; 3] = ["code", "pass", "sig"];

/// A part of a URL that may be hidden.
enum Part<'a> {
    /// What stands between two slashes of the path.
    Step,
    /// The value of the parameter with this name.
    Value(&'a str),
    /// A fragment, or a part of the query that has no plain name.
    Other,
}

/// The URL with `***` for its query's values, its fragment, and each step of its path that is not
/// plain words. Also gives the text that was hidden.
pub fn without_tokens(url: &str) -> (String, Vec<&str>) {
    mask(url, |part, text| matches!(part, Part::Step) && is_words(text))
}

/// The URL with `***` for only what is likely to be a secret: the value of a parameter such as
/// `token`, and any part with a long run that is not words.
pub fn without_secrets(url: &str) -> String {
    let is_secret = |name: &str| {
        Headers::is_sensitive(name)
            || SECRET_PARAMETERS.iter().any(|it| it.eq_ignore_ascii_case(name))
    };
    let is_safe = |part: Part<'_>, text: &str| {
        odd_bytes(text) <= LONGEST_ID && !matches!(part, Part::Value(name) if is_secret(name))
    };
    mask(url, is_safe).0
}

fn mask(url: &str, is_safe: impl Fn(Part<'_>, &str) -> bool) -> (String, Vec<&str>) {
    let mut hidden = Vec::new();
    let mut show = |text, is_safe: bool| {
        if is_safe || str::is_empty(text) {
            return text;
        }
        hidden.push(text);
        MASK
    };
    let (url, fragment) = split(url, '#');
    let (url, query) = split(url, '?');

    // The first three steps are the scheme, nothing, and the host.
    let steps = url
        .split('/')
        .enumerate()
        .map(|(at, step)| show(step, at < 3 || is_safe(Part::Step, step)));
    let mut shown = steps.collect::<Vec<_>>().join("/");
    for (at, pair) in query.into_iter().flat_map(|query| query.split('&')).enumerate() {
        shown.push(if at == 0 { '?' } else { '&' });
        match pair.split_once('=') {
            Some((name, value)) if is_words(name) => {
                shown += &format!("{name}={}", show(value, is_safe(Part::Value(name), value)));
            }
            _ => shown += show(pair, is_safe(Part::Other, pair)),
        }
    }
    if let Some(fragment) = fragment {
        shown += &format!("#{}", show(fragment, is_safe(Part::Other, fragment)));
    }
    (shown, hidden)
}

fn split(text: &str, at: char) -> (&str, Option<&str>) {
    text.split_once(at).map_or((text, None), |(before, after)| (before, Some(after)))
}

fn is_words(text: &str) -> bool {
    odd_bytes(text) <= SHORT
}

/// How much of a text is not plain words.
fn odd_bytes(text: &str) -> usize {
    let is_word = |part: &str| {
        let rest = part.strip_prefix(|first: char| first.is_ascii_uppercase()).unwrap_or(part);
        part.len() <= LONGEST_WORD && rest.bytes().all(|byte| byte.is_ascii_lowercase())
    };
    let odd = text.split(['-', '_', '.']).filter(|part| !is_word(part));
    odd.map(str::len).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_export_keeps_short_ids_and_hides_likely_secrets() {
        for (url, shown) in [
            (
                "https://a.example/v2/shops/4711?tenant=acme&n=1",
                "https://a.example/v2/shops/4711?tenant=acme&n=1",
            ),
            ("https://a.example/in?api_key=abcd&sig=x", "https://a.example/in?api_key=***&sig=***"),
            (
                "https://a.example/services/T024BE7LD/x?a=9f8e7d6c",
                "https://a.example/services/***/x?a=***",
            ),
        ] {
            assert_eq!(without_secrets(url), shown);
        }
    }

    #[test]
    fn only_the_host_and_plain_words_are_shown() {
        for (url, shown) in [
            ("https://a1b2.example:8443", "https://a1b2.example:8443"),
            (
                "https://***@a.example/api/v2/Orders-paid/",
                "https://***@a.example/api/v2/Orders-paid/",
            ),
            ("https://a.example/in?token=abcd&empty=", "https://a.example/in?token=***&empty="),
            ("https://a.example?secret&c2VjcmV0==#x/y", "https://a.example?***&***#***"),
            ("https://a.example/services/T024BE7LD/xKqPzW", "https://a.example/services/***/***"),
            ("https://a.example/7d4-4e5-9f0/abcdefghijklmnop", "https://a.example/***/***"),
        ] {
            assert_eq!(without_tokens(url).0, shown);
        }
        assert_eq!(without_tokens("http://a.example/12345?key=abcd").1, ["12345", "abcd"]);
    }
}
