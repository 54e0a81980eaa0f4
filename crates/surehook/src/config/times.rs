//! Points in time as people type them after a flag.
//!
//! jiff reads dates, times and lengths. It has no words for days, so those are replaced by their
//! dates first.

use std::time::SystemTime;

use jiff::ToSpan;
use jiff::civil::{Date, DateTime};
use jiff::fmt::temporal::Pieces;
use jiff::tz::TimeZone;
use surehook_types::time::Timestamp;

use super::values::{length_of, span};

const DAYS: [(&str, i8); 3] = [("yesterday", -1), ("today", 0), ("tomorrow", 1)];

/// Which way a length counts from now.
#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Back,
    Ahead,
}

/// A date, a time, or how long ago.
pub fn moment(text: &str) -> Result<Timestamp, String> {
    read(text, Direction::Back, SystemTime::now().into(), local_zone())
}

/// A date, a time, or how long from now.
pub fn expiry(text: &str) -> Result<Timestamp, String> {
    read(text, Direction::Ahead, SystemTime::now().into(), local_zone())
}

/// A machine that names no zone is in UTC. There is none if `TZ` names one that is not installed.
fn local_zone() -> Option<TimeZone> {
    TimeZone::try_system()
        .ok()
        .or_else(|| std::env::var_os("TZ").is_none().then_some(TimeZone::UTC))
}

fn read(
    text: &str,
    direction: Direction,
    now: Timestamp,
    zone: Option<TimeZone>,
) -> Result<Timestamp, String> {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if text.eq_ignore_ascii_case("now") {
        return Ok(now);
    }
    if let Some(span) = span(&text)? {
        let length = length_of(span.abs()).ok_or("is too long")?;
        return match direction {
            Direction::Back => Ok(now - length),
            Direction::Ahead if span.is_negative() => Err("is in the past".into()),
            Direction::Ahead => Ok(now + length),
        };
    }

    let zone = zone.ok_or("needs a time zone, and TZ names none that is installed");
    let text = with_date_for_word(text, now, zone.as_ref().map_err(|&problem| problem))?;
    if let Ok(instant) = text.parse() {
        return Ok(instant);
    }
    // A name in brackets, as in 09:00[Europe/Paris], must not be passed over.
    let pieces = Pieces::parse(&text).ok().filter(|pieces| pieces.time_zone_annotation().is_none());
    let pieces = pieces.ok_or_else(|| advice(&text, direction))?;
    let local = DateTime::from_parts(pieces.date(), pieces.time().unwrap_or_default());
    let candidates = zone?.to_ambiguous_timestamp(local);
    let instant = match pieces.time() {
        Some(_) => candidates.unambiguous(),
        // A day has a start even where the clocks change at midnight.
        None => candidates.compatible(),
    };
    let instant = instant.map_err(|_| {
        format!("is ambiguous, as the clocks change then: add its offset, as in {local}+01:00")
    })?;
    Ok(Timestamp::from_micros(instant.as_microsecond()))
}

/// Turns `yesterday 14:30` into `2030-01-30 14:30`.
fn with_date_for_word(
    text: String,
    now: Timestamp,
    zone: Result<&TimeZone, &str>,
) -> Result<String, String> {
    let (first, rest) = text.split_at(text.find(' ').unwrap_or(text.len()));
    let Some((_, days)) = DAYS.iter().find(|(word, _)| word.eq_ignore_ascii_case(first)) else {
        return Ok(text);
    };
    let now = jiff::Timestamp::from_microsecond(now.micros()).map_err(|error| error.to_string())?;
    let today: Date = zone?.to_datetime(now).date();
    Ok(format!("{}{rest}", today.saturating_add(days.days())))
}

fn advice(text: &str, direction: Direction) -> String {
    let first = text.split(' ').next().unwrap_or_default();
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let parts: Vec<_> = first.split(['/', '.', '-']).collect();
    if is_number(text) {
        "is ambiguous without a unit: write a length such as 30min, or a date such as 2030-01-31"
    } else if parts.len() == 3 && parts.iter().all(|part| is_number(part)) && parts[0].len() < 3 {
        "is ambiguous, as countries order a date differently: write it like 2030-01-31"
    } else if direction == Direction::Back {
        "must be a real date or time, or how long ago, such as 2030-01-31, '2030-01-31 14:30', \
         2030-01-31T14:30Z, yesterday, 2h or '2 hours ago'"
    } else {
        "must be a real date or time, or how long from now, such as 2030-01-31, \
         '2030-01-31 14:30', 2030-01-31T14:30Z, tomorrow or 90d"
    }
    .into()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads it in central Europe, half an hour into 31 December there.
    fn in_berlin(text: &str, direction: Direction) -> Result<String, String> {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").ok();
        read(text, direction, "2026-12-30T23:30:00Z".parse().unwrap(), zone)
            .map(|at| at.to_string())
    }

    #[test]
    fn each_way_to_type_a_time_gives_its_instant() {
        for (text, expected) in [
            ("2026-12-29", "2026-12-28T23:00:00Z"),
            ("2026-07-01", "2026-06-30T22:00:00Z"),
            (" 2026-12-29\u{a0} 14:30\r\n", "2026-12-29T13:30:00Z"),
            ("2026-12-29T14:30Z", "2026-12-29T14:30:00Z"),
            ("2026-12-29 14:30:05+05:30", "2026-12-29T09:00:05Z"),
            ("Yesterday", "2026-12-29T23:00:00Z"),
            ("yesterday 14:30", "2026-12-30T13:30:00Z"),
            ("today", "2026-12-30T23:00:00Z"),
            ("now", "2026-12-30T23:30:00Z"),
            ("2h", "2026-12-30T21:30:00Z"),
            ("2 Hours ago", "2026-12-30T21:30:00Z"),
            ("1.5 hours ago", "2026-12-30T22:00:00Z"),
            ("1 day, 2 hours ago", "2026-12-29T21:30:00Z"),
            ("1 month ago", "2026-11-30T23:30:00Z"),
        ] {
            assert_eq!(in_berlin(text, Direction::Back).as_deref(), Ok(expected), "{text}");
        }
        assert_eq!(in_berlin("2d", Direction::Ahead).unwrap(), "2027-01-01T23:30:00Z");
        assert_eq!(in_berlin("tomorrow", Direction::Ahead).unwrap(), "2026-12-31T23:00:00Z");
        assert_eq!(in_berlin("2d ago", Direction::Ahead).unwrap_err(), "is in the past");
    }

    #[test]
    fn a_time_that_could_mean_two_things_is_refused_with_the_cause() {
        for (text, cause) in [
            ("01/02/2026", "order a date"),
            ("1.2.26 14:30", "order a date"),
            ("30", "without a unit"),
            ("1767139200", "without a unit"),
            ("3M ago", "M is ambiguous"),
            ("2026-10-25 02:30", "clocks change"),
            ("2026-03-29 02:30", "clocks change"),
            ("2026-02-30", "a real date"),
            ("2026-12-29T09:00[Asia/Tokyo]", "a real date"),
            ("last week", "how long ago"),
            ("", "how long ago"),
        ] {
            let error = in_berlin(text, Direction::Back).unwrap_err();
            assert!(error.contains(cause), "{text}: {error}");
        }
        let without_zone = |text| read(text, Direction::Back, Timestamp::MIN, None);
        assert!(without_zone("2026-12-29").unwrap_err().contains("TZ"));
        assert!(without_zone("2026-12-29T09:00Z").is_ok());
    }

    #[test]
    fn every_example_in_the_advice_is_accepted() {
        for (text, direction) in [
            ("soon", Direction::Back),
            ("soon", Direction::Ahead),
            ("01/02/2026", Direction::Back),
            ("2026-10-25 02:30", Direction::Back),
        ] {
            let error = in_berlin(text, direction).unwrap_err();
            let examples =
                ["such as ", "like ", "as in "].iter().find_map(|lead| error.split_once(lead));
            for example in examples.unwrap().1.replace(" or ", ", ").split(", ") {
                assert!(in_berlin(example.trim_matches('\''), direction).is_ok(), "{example}");
            }
        }
    }
}
