//! What an attempt's answer means.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::time::{DAY, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Status { code: u16, retry_after: Option<Duration> },
    Fault(Fault),
}

/// Why an attempt got no HTTP status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum Fault {
    /// The address guard refused the target.
    Blocked,
    Dns,
    Connect,
    Tls,
    Timeout,
    /// The connection broke, or the reply was not HTTP.
    Network,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Success,
    /// Likely to pass: retried until the deadline.
    Failure,
    /// The receiver is alive and asks for less.
    Throttled,
    /// Unlikely to pass: retried only for the grace period.
    Rejected,
    /// The receiver asks for no more.
    Gone,
}

impl Answer {
    pub fn meaning(self) -> Meaning {
        match self {
            Self::Status { code: 200..=299, .. } => Meaning::Success,
            Self::Status { code: 408 | 425, .. } => Meaning::Failure,
            Self::Status { code: 410, .. } => Meaning::Gone,
            Self::Status { code: 429, .. } => Meaning::Throttled,
            Self::Status { code: 300..=499, .. } | Self::Fault(Fault::Blocked) => Meaning::Rejected,
            Self::Status { .. } | Self::Fault(_) => Meaning::Failure,
        }
    }

    /// How long the receiver asked to be left alone, on a status where that counts.
    pub fn wait(self) -> Option<Duration> {
        match self {
            Self::Status { code: 429 | 503, retry_after } => retry_after.map(|wait| wait.min(DAY)),
            _ => None,
        }
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Status { code, .. } => return write!(f, "HTTP {code}"),
            Self::Fault(Fault::Blocked) => "an address that the guard refuses",
            Self::Fault(Fault::Dns) => "a DNS error",
            Self::Fault(Fault::Connect) => "a failure to connect",
            Self::Fault(Fault::Tls) => "a TLS error",
            Self::Fault(Fault::Timeout) => "a timeout",
            Self::Fault(Fault::Network) => "a broken connection",
        })
    }
}

/// Reads a `Retry-After` header: a number of seconds, or an HTTP date.
pub fn retry_after(header: &str, now: Timestamp) -> Option<Duration> {
    let header = header.trim();
    if !header.is_empty() && header.bytes().all(|byte| byte.is_ascii_digit()) {
        return Some(header.parse().map_or(Duration::MAX, Duration::from_secs));
    }
    httpdate::parse_http_date(header).ok().map(|date| Timestamp::from(date) - now)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_status_has_its_meaning() {
        for (codes, meaning) in [
            (&[200, 204, 299][..], Meaning::Success),
            (&[101, 408, 425, 500, 503, 999], Meaning::Failure),
            (&[301, 308, 400, 401, 404, 422], Meaning::Rejected),
            (&[429], Meaning::Throttled),
            (&[410], Meaning::Gone),
        ] {
            for &code in codes {
                assert_eq!(Answer::Status { code, retry_after: None }.meaning(), meaning, "{code}");
            }
        }
    }

    #[test]
    fn retry_after_is_read_in_both_forms_and_capped() {
        let now = "2030-01-31T09:00:00Z".parse().unwrap();
        let wait = |code, header| {
            let answer = Answer::Status { code, retry_after: retry_after(header, now) };
            answer.wait().map(|wait| wait.as_secs())
        };
        assert_eq!(wait(429, " 120 "), Some(120));
        assert_eq!(wait(503, "Thu, 31 Jan 2030 09:01:00 GMT"), Some(60));
        assert_eq!(wait(503, "Thursday, 31-Jan-30 09:01:00 GMT"), Some(60));
        assert_eq!(wait(503, "Wed, 30 Jan 2030 09:00:00 GMT"), Some(0));
        assert_eq!(wait(429, "99999999999999999999999999"), Some(86_400));
        for (code, header) in [(500, "120"), (429, "-1"), (429, "soon"), (429, "")] {
            assert_eq!(wait(code, header), None);
        }
    }
}
