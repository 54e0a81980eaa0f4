//! Values as people type them in flags, variables and the settings file.

use std::convert::Infallible;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Duration;

use ipnet::IpNet;
use jiff::{Span, SpanRelativeTo};
use surehook_core::model::endpoint::Target;
use surehook_store::Location;
use surehook_types::time::{DAY, Seconds};

/// Such as `30d`, `6 months` or `1h30m`. A month has 30 days, and a year 365.
pub fn duration(text: &str) -> Result<Duration, String> {
    let length = span(text)?.filter(|span| span.is_positive()).and_then(length_of);
    length.ok_or_else(|| "must be a length of time with its unit, such as 90s, 12h or 30d".into())
}

/// The text as a length, if it is one. With `ago` after it, it is negative.
pub(super) fn span(text: &str) -> Result<Option<Span>, String> {
    refuse_ambiguous(text)?;
    Ok(text.trim().to_ascii_lowercase().replace(char::is_whitespace, " ").parse().ok())
}

/// The span must not be negative.
pub(super) fn length_of(span: Span) -> Option<Duration> {
    let days = 365 * span.get_years().unsigned_abs() as u32 + 30 * span.get_months() as u32;
    let rest = span.years(0).months(0).to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    Some(days * DAY + rest.unsigned_abs())
}

/// The parser would read `3M` as minutes and `1,500h` as 1.5 hours. A retention that is read too
/// short deletes data, so these are refused.
fn refuse_ambiguous(text: &str) -> Result<(), String> {
    // In ISO 8601, as in P3M and PT3M, the position tells months from minutes.
    let is_iso = text.trim_start().starts_with(['P', 'p']);
    if !is_iso && text.split(|next: char| !next.is_alphabetic()).any(|unit| unit == "M") {
        return Err("M is ambiguous: write min for minutes, or mo for months".into());
    }
    let has_thousands = text.split(',').zip(text.split(',').skip(1)).any(|(before, after)| {
        before.ends_with(|last: char| last.is_ascii_digit())
            && after.bytes().take_while(u8::is_ascii_digit).count() == 3
    });
    if has_thousands {
        return Err(
            "a comma before three digits is ambiguous: write 1500h or 1.5h, in your unit".into()
        );
    }
    Ok(())
}

/// A duration, or a bare number of seconds.
pub fn seconds(text: &str) -> Result<Seconds, String> {
    let bare =
        text.trim().parse().ok().filter(|seconds: &f64| seconds.is_finite() && *seconds >= 0.0);
    bare.map_or_else(|| duration(text).map(|length| length.as_secs_f64()), Ok).map(Seconds)
}

/// What `--database` names. It may hold a password, so no error quotes it.
pub fn database(text: &str) -> Result<Location, &'static str> {
    // Parsing trims the name, which would then open a new, empty database beside this file.
    if text != text.trim() && Path::new(text).is_file() {
        return Err("names a file with white space around its name: rename the file");
    }
    text.parse()
}

/// One of the API's lower-case words, which the server checks.
pub fn word(text: &str) -> Result<String, Infallible> {
    Ok(text.trim().to_ascii_lowercase())
}

/// Such as `2MiB`, `500 kB` or `1048576`.
pub fn size(text: &str) -> Result<usize, String> {
    let text = text.trim().to_ascii_lowercase();
    let (number, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let units =
        [("", 1), ("b", 1), ("kb", 1_000), ("kib", 1 << 10), ("mb", 1_000_000), ("mib", 1 << 20)];
    let factor = units.iter().find(|(name, _)| *name == unit.trim()).map(|(_, factor)| factor);
    let bytes = number
        .parse::<usize>()
        .ok()
        .zip(factor)
        .and_then(|(count, factor)| count.checked_mul(*factor));
    let bytes = bytes.filter(|bytes| (1 << 10..=128 << 20).contains(bytes));
    bytes.ok_or_else(|| "must be a size from 1KiB to 128MiB".into())
}

/// A range, or one address.
pub fn cidr(text: &str) -> Result<IpNet, String> {
    let text = text.trim();
    let range = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    range.map_err(|_| "must be a range such as 10.0.0.0/8, or one address".into())
}

/// Such as `443` or `8000-8999`.
pub fn ports(text: &str) -> Result<RangeInclusive<u16>, String> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first @ 1..), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("must be a port from 1 to 65535, or a range such as 8000-8999".into()),
    }
}

pub fn listen_address(text: &str) -> Result<SocketAddr, String> {
    let address =
        text.trim().to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    address.ok_or_else(|| "must be an address and a port, such as 127.0.0.1:8071".into())
}

pub fn dns_server(text: &str) -> Result<SocketAddr, String> {
    let text = text.trim();
    let address =
        text.parse().or_else(|_| text.parse().map(|address| SocketAddr::new(address, 53)));
    address.map_err(|_| "must be an IP address, with a port unless that is 53".into())
}

/// An http or https URL, without its final slash.
pub fn base_url(text: &str) -> Result<String, String> {
    let target: Target = text.parse()?;
    if target.shown() != text.trim() {
        return Err("must not have a user or a password".into());
    }
    if text.contains(['?', '#']) {
        return Err("must end before its ? or #".into());
    }
    Ok(target.shown().trim_end_matches('/').to_owned())
}

/// A server's URL. People copy it with the API's own path, which every request adds again.
pub fn server_url(text: &str) -> Result<String, String> {
    let url = base_url(text)?;
    let paths = ["/ingest/api/v1", "/api/v1"];
    Ok(paths.iter().find_map(|path| url.strip_suffix(path)).unwrap_or(&url).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::times::{expiry, moment};

    #[test]
    fn a_duration_needs_a_unit_and_may_be_spelt_out() {
        for text in
            ["30d", "30 days", " 30D\r", "720h", "P30D", "1\u{a0}month", "1mo", "P1M", "PT43200M"]
        {
            assert_eq!(duration(text), Ok(30 * DAY), "{text}");
        }
        for text in ["30", "-1d", "0s", "-1 month", "soon"] {
            assert!(duration(text).is_err(), "{text}");
        }
        assert_eq!(duration("1y 6 Months 1w"), Ok((365 + 180 + 7) * DAY));
    }

    #[test]
    fn an_ambiguous_length_is_refused_by_every_reader() {
        for text in ["3M", "3 M", "1y6M", "1,000h"] {
            let errors =
                [duration(text).err(), seconds(text).err(), moment(text).err(), expiry(text).err()];
            for error in errors {
                assert!(error.unwrap().contains("ambiguous"), "{text}");
            }
        }
        assert_eq!([seconds("3m"), seconds("3 MIN")], [Ok(Seconds(180.0)), Ok(Seconds(180.0))]);
    }

    #[test]
    fn sizes_and_ports_are_read_or_refused() {
        assert_eq!(
            [size("2MiB"), size("2 mib"), size("2097152")],
            [Ok(2 << 20), Ok(2 << 20), Ok(2 << 20)]
        );
        assert!(size("99999999999999999999mb").is_err() && size("2 parsecs").is_err());
        assert_eq!(ports("8000 - 8999"), Ok(8_000..=8_999));
        assert!(ports("0").is_err() && ports("9-1").is_err() && ports("70000").is_err());
    }
}
