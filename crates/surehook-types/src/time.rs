//! Instants and lengths of time.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use jiff::fmt::temporal::Pieces;
use serde::{Deserialize, Serialize, Serializer};

/// 60 seconds.
pub const MINUTE: Duration = Duration::from_secs(60);
/// 60 minutes.
pub const HOUR: Duration = Duration::from_secs(3_600);
/// 24 hours.
pub const DAY: Duration = Duration::from_secs(86_400);

/// An instant, to the microsecond. Arithmetic saturates at 1970 and in the year 9999.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "String")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(value_type = String, format = DateTime))]
pub struct Timestamp(i64);

impl Timestamp {
    /// The start of 1970, in UTC.
    pub const MIN: Self = Self(0);
    /// An instant late in 9999, which also stands for "never".
    pub const MAX: Self = Self(253_400_000_000_000_000);

    /// The instant this many microseconds after 1970 began, kept within `MIN` and `MAX`.
    pub fn from_micros(micros: i64) -> Self {
        Self(micros.clamp(Self::MIN.0, Self::MAX.0))
    }

    /// Microseconds since 1970.
    pub fn micros(self) -> i64 {
        self.0
    }

    /// Whole seconds since 1970.
    pub fn seconds(self) -> i64 {
        self.0 / 1_000_000
    }

    /// The start of the hour that this instant is in.
    pub fn hour(self) -> Self {
        self.floor(HOUR)
    }

    /// The start of the step, counted from 1970, that this instant is in.
    pub fn floor(self, step: Duration) -> Self {
        Self(self.0 - self.0 % micros(step))
    }

    /// The earlier of two instants, either of which may be absent.
    pub fn earliest(one: Option<Self>, other: Option<Self>) -> Option<Self> {
        one.into_iter().chain(other).min()
    }
}

fn micros(duration: Duration) -> i64 {
    duration.as_micros().try_into().unwrap_or(i64::MAX)
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self::MIN + time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self::from_micros(self.0.saturating_add(micros(duration)))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self::from_micros(self.0.saturating_sub(micros(duration)))
    }
}

/// The time since an earlier instant, or zero if that is in fact later.
impl Sub for Timestamp {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        Duration::from_micros((self.0 - earlier.0).try_into().unwrap_or(0))
    }
}

impl FromStr for Timestamp {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut text = text.trim().to_owned();
        // In a query string, an unescaped plus arrives as a space after the time of day.
        if let Some(space) = text.rfind(' ').filter(|&at| text[..at].contains(':'))
            && text[space + 1..].starts_with(|next: char| next.is_ascii_digit())
        {
            text.replace_range(space..=space, "+");
        }
        let is_in_the_last_year =
            |pieces: Pieces<'_>| pieces.date().year() == 9999 && pieces.offset().is_some();
        match text.parse::<jiff::Timestamp>() {
            Ok(instant) => Ok(Self::from_micros(instant.as_microsecond())),
            // Many languages' greatest date, which stands for "never", is just beyond the parser's.
            Err(_) if Pieces::parse(&text).is_ok_and(is_in_the_last_year) => Ok(Self::MAX),
            Err(_) if Pieces::parse(&text).is_ok_and(|pieces| pieces.time().is_none()) => {
                Err("has no time of day and no time zone: add both, as in 2030-01-31T00:00:00Z"
                    .into())
            }
            Err(_) if text.parse::<jiff::civil::DateTime>().is_ok() => {
                Err("has no time zone: end it with Z or an offset, as in 2030-01-31T09:00:00Z"
                    .into())
            }
            Err(_) => Err("is not an RFC 3339 time, such as 2030-01-31T09:00:00Z".into()),
        }
    }
}

impl TryFrom<String> for Timestamp {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        jiff::Timestamp::from_microsecond(self.0).map_err(|_| fmt::Error)?.fmt(f)
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A length of time as users write it in settings. Fractions are allowed.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Seconds(pub f64);

impl Seconds {
    /// The same as a `Duration`. A negative length becomes zero.
    pub fn duration(self) -> Duration {
        Duration::try_from_secs_f64(self.0.max(0.0)).unwrap_or(Duration::MAX)
    }
}

impl Serialize for Seconds {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0.fract() == 0.0 {
            serializer.serialize_i64(self.0 as i64)
        } else {
            serializer.serialize_f64(self.0)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_an_instant_reads_the_same() {
        for text in [
            "2030-01-31T09:00:00Z",
            "2030-01-31t09:00:00.000z",
            "2030-01-31 09:00:00+00:00",
            "2030-01-31T14:30:00+05:30",
            "2030-01-31T14:30:00 05:30",
            "2030-01-31 14:30:00 0530",
            " 2030-01-31T01:00-08:00\r\n",
        ] {
            assert_eq!(text.parse::<Timestamp>().unwrap().to_string(), "2030-01-31T09:00:00Z");
        }
    }

    #[test]
    fn an_ambiguous_time_is_refused_with_the_cause() {
        for text in ["2030-01-31T09:00:00", "2030-01-31 09:00:00", "2030-01-31"] {
            assert!(text.parse::<Timestamp>().unwrap_err().contains("no time zone"), "{text}");
        }
        assert!("2030-01-31".parse::<Timestamp>().unwrap_err().contains("no time of day"));
        assert!("01/02/2030".parse::<Timestamp>().unwrap_err().contains("RFC 3339"));
    }

    #[test]
    fn arithmetic_saturates_at_instants_that_still_print() {
        let last = Timestamp::MIN + Duration::MAX;
        assert_eq!(last.to_string().parse(), Ok(Timestamp::MAX));
        assert_eq!(last - Duration::MAX, Timestamp::MIN);
        assert_eq!(Timestamp::MIN - last, Duration::ZERO);
    }
}
