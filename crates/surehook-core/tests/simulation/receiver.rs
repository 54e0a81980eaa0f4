//! The ways in which a receiver answers.

use std::time::Duration;

use fastrand::Rng;
use surehook_types::answer::{Answer, Fault};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mood {
    Healthy,
    /// Succeeds after seconds.
    Slow,
    /// Succeeds after just this long.
    Takes(Duration),
    Down,
    Hanging,
    /// Answers everything with this status and `Retry-After`.
    Refusing(u16, Option<Duration>),
    /// Takes each request, and loses half of its answers.
    Forgetful,
    /// In another mood for each request.
    Erratic,
}

pub struct Reply {
    pub answer: Answer,
    pub after: Duration,
    pub taken: bool,
}

impl Mood {
    pub fn reply(self, poison: bool, timeout: Duration, rng: &mut Rng) -> Reply {
        let status = |code, retry_after| Answer::Status { code, retry_after };
        let soon = Duration::from_micros(rng.u64(1_000..40_000));
        let (answer, after, taken) = match self {
            Self::Erratic => return Self::any_steady(rng).reply(poison, timeout, rng),
            Self::Down => (Answer::Fault(Fault::Connect), soon, false),
            Self::Hanging => (Answer::Fault(Fault::Timeout), timeout, false),
            Self::Refusing(code, wait) => (status(code, wait), soon, false),
            _ if poison => (status(500, None), soon, false),
            Self::Forgetful if rng.bool() => (Answer::Fault(Fault::Network), soon, true),
            Self::Slow => (status(200, None), timeout.mul_f64(rng.f64()), true),
            Self::Takes(time) => (status(200, None), time, true),
            Self::Healthy | Self::Forgetful => (status(200, None), soon, true),
        };
        Reply { answer, after, taken }
    }

    fn any_steady(rng: &mut Rng) -> Self {
        match rng.u8(..12) {
            0 => Self::Down,
            1 => Self::Hanging,
            2 => Self::Refusing(429, None),
            3 => Self::Refusing(503, Some(Duration::from_secs(rng.u64(..5)))),
            4 => Self::Refusing(400, None),
            5 => Self::Slow,
            6 => Self::Forgetful,
            _ => Self::Healthy,
        }
    }
}
