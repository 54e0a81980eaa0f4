//! The query of an ingest URL. It is stored and forwarded as a header, and may hold a secret that
//! is meant for the receiver.

use std::collections::{BTreeMap, BTreeSet};

use percent_encoding::{CONTROLS, percent_decode_str, utf8_percent_encode};
use surehook_types::message::{Context, Event};
use url::form_urlencoded;

use crate::model::endpoint::{Headers, MASK};

pub const QUERY_HEADER: &str = "webhook-source-query";

/// Parameters that usually hold a secret, beside those that are named like a secret header.
const SECRET_NAMES: [&str; 7] = ["code", "credential", "hmac", "jwt", "pass", "pwd", "sig"];

pub(super) fn as_written(url: &str) -> &str {
    url.split_once('?').map_or("", |(_, query)| query)
}

/// A URL's query, as a header's value. Only what a header cannot carry is percent-encoded.
pub(super) fn of_url(url: &str, left_out: Option<&str>) -> String {
    let is_kept = |parameter: &&str| {
        let name = form_urlencoded::parse(parameter.as_bytes()).next().map(|(name, _)| name);
        left_out.is_none() || name.as_deref() != left_out
    };
    let kept: Vec<_> = as_written(url).split('&').filter(is_kept).collect();
    utf8_percent_encode(&kept.join("&"), CONTROLS).to_string()
}

/// The name and value of a parameter that may hold a secret.
fn secret(parameter: &str) -> Option<(&str, &str)> {
    let (name, value) = parameter.split_once('=')?;
    let plain = percent_decode_str(name).decode_utf8_lossy().to_ascii_lowercase();
    let is_secret = Headers::is_sensitive(&plain) || SECRET_NAMES.contains(&plain.as_str());
    (is_secret && !value.is_empty()).then_some((name, value))
}

/// The headers for people to read, with the query's secrets as `***`.
pub fn shown_headers(context: &Context) -> BTreeMap<String, String> {
    let mask = |parameter: &str| match secret(parameter) {
        Some((name, _)) => format!("{name}={MASK}"),
        None => parameter.to_owned(),
    };
    let mut headers = context.headers.clone();
    if let Some(query) = headers.get_mut(QUERY_HEADER) {
        *query = query.split('&').map(mask).collect::<Vec<_>>().join("&");
    }
    headers
}

/// The query's secrets, as written and decoded. They must not be kept if a receiver echoes them.
pub fn query_secrets(event: &Event) -> Vec<String> {
    let query = event.context.as_ref().and_then(|context| context.headers.get(QUERY_HEADER));
    let secrets = query.into_iter().flat_map(|query| query.split('&')).filter_map(secret);
    let spellings = |(_, value): (_, &str)| {
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        // Only some receivers read a plus as a space.
        BTreeSet::from([value.to_owned(), decode(value), decode(&value.replace('+', " "))])
    };
    secrets.flat_map(spellings).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_values_of_secret_parameters_are_hidden() {
        let url = "http://a/in?order=4711&API%5FKey=a%2Fb+c&flag&pr%6Fof=1&zipcode=1&sig=x=&q=é?";
        let query = of_url(url, Some("proof"));
        let context =
            Context { headers: [(QUERY_HEADER.into(), query)].into(), ..Context::default() };
        assert_eq!(
            shown_headers(&context)[QUERY_HEADER],
            "order=4711&API%5FKey=***&flag&zipcode=1&sig=***&q=%C3%A9?"
        );
        let event =
            Event { context: context.boxed(), ..Event::new("a".parse().unwrap(), "".into()) };
        assert_eq!(query_secrets(&event), ["a%2Fb+c", "a/b c", "a/b+c", "x="]);
    }
}
