//! Single values: times, ids, names, secrets, addresses and URLs.

use std::net::IpAddr;
use std::time::{Duration, UNIX_EPOCH};

use http::{HeaderMap, HeaderValue};
use percent_encoding::percent_decode_str;
use serde_json::json;
use surehook_types::answer::{Answer, retry_after};
use surehook_types::id::{AppId, Id, Position};
use surehook_types::name::{Email, Key};
use surehook_types::origin::{ScopedKey, after_every_scope};
use surehook_types::signing::Secret;
use surehook_types::time::{DAY, Timestamp};
use url::Url;

use super::{Property, parse, split_once, text};
use crate::model::endpoint::{Link, Target, without_secrets};
use crate::source::{AddressRange, sender};

properties![
    a_time_is_written_back_as_itself_and_survives_a_query_string,
    an_id_has_one_spelling_apart_from_case,
    a_position_has_one_spelling_apart_from_case,
    a_key_with_its_origin_reads_back_the_same_and_sorts_with_its_name,
    a_key_is_kept_as_it_is_and_fits_any_database,
    an_email_address_is_one_address_and_reads_back_the_same,
    a_secret_is_stored_as_the_same_key,
    retry_after_means_what_it_says_up_to_a_day,
    a_url_leads_where_a_browser_would_go_by_the_path_that_was_written,
    a_url_is_shown_without_credentials_and_reads_back_the_same,
    a_link_reads_back_the_same,
    a_url_keeps_its_origin_and_loses_its_token_when_its_secrets_are_hidden,
    a_range_of_addresses_reads_back_the_same,
    no_claim_hides_the_sender_that_a_proxy_names,
];

fn a_time_is_written_back_as_itself_and_survives_a_query_string() -> Property {
    let samples = [
        "2030-01-31T09:00:00Z",
        "2024-02-29 23:59:60.123456789+05:30",
        "1970-01-01t00:00:00-0100",
        "9999-12-31T23:59:59.9999999+00:00",
    ];
    Property::new(&samples, |input| {
        let time: Timestamp = parse(input)?;
        assert_eq!(time.to_string().parse(), Ok(time));
        if let Some(exact) = parse::<jiff::Timestamp>(input) {
            assert_eq!(time, Timestamp::from_micros(exact.as_microsecond()));
        }
        if let Ok(unescaped) = text(input)?.replace('+', " ").parse::<Timestamp>() {
            assert_eq!(unescaped, time);
        }
        Some(())
    })
}

fn an_id_has_one_spelling_apart_from_case() -> Property {
    let ids =
        [0, u128::MAX, 0x0123_4567_89ab_cdef << 60].map(|it| AppId::from_bits(it).to_string());
    Property::new(&ids, |input| {
        let id: AppId = parse(input)?;
        assert!(id.to_string().as_bytes().eq_ignore_ascii_case(input));
        assert_eq!(id.time().to_string().parse(), Ok(id.time()));
        Some(())
    })
}

/// The iterator of most lists is an id or a position.
fn a_position_has_one_spelling_apart_from_case() -> Property {
    Property::new(&["pos_03670KHC67EPB15JJR8H1QWQ7MQ"], |input| {
        let position: Position = parse(input)?;
        assert!(position.to_string().as_bytes().eq_ignore_ascii_case(input));
        Some(())
    })
}

fn a_key_with_its_origin_reads_back_the_same_and_sorts_with_its_name() -> Property {
    Property::new(&["order-17", "order-17\u{1f}/shop"], |input| {
        let key: ScopedKey = parse(input)?;
        let written = key.to_string();
        assert_eq!(written.as_bytes(), input);
        assert!(*key.name <= *written && written < after_every_scope(&key.name));
        Some(())
    })
}

fn a_key_is_kept_as_it_is_and_fits_any_database() -> Property {
    Property::new(&["order-17", "Zoë's 🛒"], |input| {
        let key: Key = parse(input)?;
        assert_eq!(key.as_bytes(), input);
        assert!(key.len() <= 256 && !key.contains(['\0', '\r', '\n']));
        Some(())
    })
}

fn an_email_address_is_one_address_and_reads_back_the_same() -> Property {
    Property::new(&["ops@example.com", " O'Neil+hooks@Mail.Example.COM "], |input| {
        let email = Email::try_from(text(input)?.to_owned()).ok()?;
        assert!(email.as_str().len() <= 254 && !email.as_str().contains([' ', ',', '<', '\n']));
        assert_eq!(Email::try_from(email.as_str().to_owned()), Ok(email));
        Some(())
    })
}

fn a_secret_is_stored_as_the_same_key() -> Property {
    let seed = "BwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwc";
    Property::new(&[format!("whsec_{seed}="), format!("whsk_{seed}"), seed[..24].into()], |input| {
        let secret: Secret = parse(input)?;
        let stored: Secret = serde_json::from_value(json!(secret)).unwrap();
        assert_eq!(stored.verifying_key(), secret.verifying_key());
        Some(())
    })
}

fn retry_after_means_what_it_says_up_to_a_day() -> Property {
    let samples = ["120", " 0 ", "Sun, 06 Nov 2033 08:49:37 GMT", "Sunday, 06-Nov-33 08:49:37 GMT"];
    let now = UNIX_EPOCH + Duration::from_secs(2_014_870_000);
    Property::new(&samples, move |input| {
        let header = text(input)?.trim();
        let asked = retry_after(header, now.into())?;
        let expected = match httpdate::parse_http_date(header) {
            Ok(date) => date.duration_since(now).unwrap_or_default().as_secs_f64(),
            Err(_) => header.parse().unwrap(),
        };
        let wait = Answer::Status { code: 503, retry_after: Some(asked) }.wait().unwrap();
        assert_eq!(wait.as_secs_f64(), expected.min(DAY.as_secs_f64()));
        Some(())
    })
}

const URLS: [&str; 5] = [
    "https://example.com/hooks?a=1&a=%7e#part",
    "http://me:p%40ss@example.com:8080/a@b",
    "https://k@bücher.example/ü b",
    "http://[2001:db8::1]:81?x",
    "HTTP://0xc0.0.2.1",
];

/// Otherwise the guard would judge one host, and a person or a proxy would see another.
fn a_url_leads_where_a_browser_would_go_by_the_path_that_was_written() -> Property {
    Property::new(&URLS, |input| {
        let (target, written): (Target, _) = (parse(input)?, text(input)?.trim());
        let url = Url::parse(written).unwrap();
        assert_eq!(url.host().map(|host| host.to_owned()), Some(target.origin.host));
        assert_eq!(url.port_or_known_default(), Some(target.origin.port));

        let sent = target.path_and_query.to_string();
        assert!(sent.starts_with('/') && sent.bytes().all(|byte| byte.is_ascii_graphic()));
        let decoded = |text: &str| percent_decode_str(text).collect::<Vec<_>>();
        assert!(decoded(written.split('#').next()?).ends_with(&decoded(&sent[1..])));
        Some(())
    })
}

/// What is shown is also what is stored, so an endpoint could otherwise never be read again.
fn a_url_is_shown_without_credentials_and_reads_back_the_same() -> Property {
    Property::new(&URLS, |input| {
        let target: Target = parse(input)?;
        let shown = Url::parse(target.shown()).unwrap();
        assert!(["", "***"].contains(&shown.username()) && shown.password().is_none());
        let stored: Target = target.shown().parse().unwrap();
        assert_eq!(stored.shown(), target.shown());
        assert_eq!((stored.origin, stored.path_and_query), (target.origin, target.path_and_query));
        Some(())
    })
}

fn a_link_reads_back_the_same() -> Property {
    Property::new(&["mailbox://Shop/orders/EU", "BROKER://bus/events"], |input| {
        let link: Link = parse(input)?;
        assert_eq!(serde_json::from_value::<Link>(json!(link)).unwrap(), link);
        Some(())
    })
}

fn a_url_keeps_its_origin_and_loses_its_token_when_its_secrets_are_hidden() -> Property {
    Property::new(&URLS, |input| {
        let written = text(input)?.trim().split('#').next()?;
        let separator = if written.contains('?') { '&' } else { '?' };
        let target: Target = format!("{written}{separator}token=Xq7").parse().ok()?;
        let hidden = without_secrets(target.shown());
        assert!(hidden.ends_with("token=***"));
        assert_eq!(Url::parse(&hidden).unwrap().host().unwrap().to_owned(), target.origin.host);
        Some(())
    })
}

fn a_range_of_addresses_reads_back_the_same() -> Property {
    Property::new(&["203.0.113.0/24", " 2001:db8::1 ", "::ffff:192.0.2.1"], |input| {
        let range = AddressRange::try_from(text(input)?.to_owned()).ok()?;
        assert_eq!(AddressRange::try_from(String::from(range)), Ok(range));
        Some(())
    })
}

/// An input is what a sender claims in `X-Forwarded-For` on a line, and what a proxy then appends.
fn no_claim_hides_the_sender_that_a_proxy_names() -> Property {
    let samples = ["10.0.0.2, 192.0.2.9\n203.0.113.7", "unknown\n[2001:db8::1]:443, 10.0.0.3"];
    let (proxy, proxies) = (IpAddr::from([10, 0, 0, 1]), ["10.0.0.0/8".parse().unwrap()]);
    Property::new(&samples, move |input| {
        let sender_of = |hops: &[u8]| {
            let mut headers = HeaderMap::new();
            headers.insert("x-forwarded-for", HeaderValue::from_bytes(hops).ok()?);
            Some(sender(proxy, &headers, &proxies))
        };
        let (claimed, appended) = split_once(input, b'\n')?;
        let named = sender_of(appended)??;
        if matches!(named, IpAddr::V4(address) if address.octets()[0] == 10) {
            return None;
        }
        assert_eq!(sender_of(&[claimed, b",", appended].concat())?, Some(named));
        Some(())
    })
}
