use std::time::{Duration, UNIX_EPOCH};

use percent_encoding::percent_decode_str;
use serde_json::json;
use surehook_testkit::fuzz;
use surehook_types::answer::{Answer, retry_after};
use surehook_types::id::{AppId, Id};
use surehook_types::name::{Email, Key};
use surehook_types::signing::Secret;
use surehook_types::time::{DAY, Timestamp};
use url::Url;

use super::{parse, text};
use crate::model::endpoint::{Link, Target};

#[test]
fn a_time_is_written_back_as_itself_and_survives_a_query_string() {
    let samples = [
        "2030-01-31T09:00:00Z",
        "2024-02-29 23:59:60.123456789+05:30",
        "1970-01-01t00:00:00-0100",
        "9999-12-31T23:59:59.9999999+00:00",
    ];
    fuzz(&samples, |input| {
        let time: Timestamp = parse(input)?;
        assert_eq!(time.to_string().parse(), Ok(time));
        if let Some(exact) = parse::<jiff::Timestamp>(input) {
            assert_eq!(time, Timestamp::from_micros(exact.as_microsecond()));
        }
        if let Ok(unescaped) = text(input)?.replace('+', " ").parse::<Timestamp>() {
            assert_eq!(unescaped, time);
        }
        Some(())
    });
}

#[test]
fn an_id_has_one_spelling_apart_from_case() {
    let ids =
        [0, u128::MAX, 0x0123_4567_89ab_cdef << 60].map(|it| AppId::from_bits(it).to_string());
    fuzz(&ids, |input| {
        let id: AppId = parse(input)?;
        assert!(id.to_string().as_bytes().eq_ignore_ascii_case(input));
        assert_eq!(id.time().to_string().parse(), Ok(id.time()));
        Some(())
    });
}

#[test]
fn a_key_is_kept_as_it_is_and_fits_any_database() {
    fuzz(&["order-17", "Zoë's 🛒"], |input| {
        let key: Key = parse(input)?;
        assert_eq!(key.as_bytes(), input);
        assert!(key.len() <= 256 && !key.contains(['\0', '\r', '\n']));
        Some(())
    });
}

#[test]
fn an_email_address_is_one_address_and_reads_back_the_same() {
    fuzz(&["ops@example.com", " O'Neil+hooks@Mail.Example.COM "], |input| {
        let email = Email::try_from(text(input)?.to_owned()).ok()?;
        assert!(email.as_str().len() <= 254 && !email.as_str().contains([' ', ',', '<', '\n']));
        assert_eq!(Email::try_from(email.as_str().to_owned()), Ok(email));
        Some(())
    });
}

#[test]
fn a_secret_is_stored_as_the_same_key() {
    let seed = "BwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwc";
    fuzz(&[format!("whsec_{seed}="), format!("whsk_{seed}"), seed[..24].into()], |input| {
        let secret: Secret = parse(input)?;
        let stored: Secret = serde_json::from_value(json!(secret)).unwrap();
        assert_eq!(stored.verifying_key(), secret.verifying_key());
        Some(())
    });
}

#[test]
fn retry_after_means_what_it_says_up_to_a_day() {
    let samples = ["120", " 0 ", "Sun, 06 Nov 2033 08:49:37 GMT", "Sunday, 06-Nov-33 08:49:37 GMT"];
    let now = UNIX_EPOCH + Duration::from_secs(2_014_870_000);
    fuzz(&samples, |input| {
        let header = text(input)?.trim();
        let asked = retry_after(header, now.into())?;
        let expected = match httpdate::parse_http_date(header) {
            Ok(date) => date.duration_since(now).unwrap_or_default().as_secs_f64(),
            Err(_) => header.parse().unwrap(),
        };
        let wait = Answer::Status { code: 503, retry_after: Some(asked) }.wait().unwrap();
        assert_eq!(wait.as_secs_f64(), expected.min(DAY.as_secs_f64()));
        Some(())
    });
}

const URLS: [&str; 5] = [
    "https://example.com/hooks?a=1&a=%7e#part",
    "http://me:p%40ss@example.com:8080/a@b",
    "https://k@bücher.example/ü b",
    "http://[2001:db8::1]:81?x",
    "HTTP://0xc0.0.2.1",
];

/// Otherwise the guard would judge one host, and a person or a proxy would see another.
#[test]
fn a_url_leads_where_a_browser_would_go_by_the_path_that_was_written() {
    fuzz(&URLS, |input| {
        let (target, written): (Target, _) = (parse(input)?, text(input)?.trim());
        let url = Url::parse(written).unwrap();
        assert_eq!(url.host().map(|host| host.to_owned()), Some(target.origin.host));
        assert_eq!(url.port_or_known_default(), Some(target.origin.port));

        let sent = target.path_and_query.to_string();
        assert!(sent.starts_with('/') && sent.bytes().all(|byte| byte.is_ascii_graphic()));
        let decoded = |text: &str| percent_decode_str(text).collect::<Vec<_>>();
        assert!(decoded(written.split('#').next()?).ends_with(&decoded(&sent[1..])));
        Some(())
    });
}

/// What is shown is also what is stored, so an endpoint could otherwise never be read again.
#[test]
fn a_url_is_shown_without_credentials_and_reads_back_the_same() {
    fuzz(&URLS, |input| {
        let target: Target = parse(input)?;
        let shown = Url::parse(target.shown()).unwrap();
        assert!(["", "***"].contains(&shown.username()) && shown.password().is_none());
        let stored: Target = target.shown().parse().unwrap();
        assert_eq!(stored.shown(), target.shown());
        assert_eq!((stored.origin, stored.path_and_query), (target.origin, target.path_and_query));
        Some(())
    });
}

#[test]
fn a_link_reads_back_the_same() {
    fuzz(&["mailbox://Shop/orders/EU", "BROKER://bus/events"], |input| {
        let link: Link = parse(input)?;
        assert_eq!(serde_json::from_value::<Link>(json!(link)).unwrap(), link);
        Some(())
    });
}
