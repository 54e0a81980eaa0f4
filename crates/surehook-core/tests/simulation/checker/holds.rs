//! When a whole endpoint is to be left alone, and the most time that it can have been held.

use std::time::Duration;

use surehook_types::time::Timestamp;

use super::{Moment, Rule, is_success, retry_after};
use crate::log::Event;

/// Once a fault is over, this covers a lease running out, and a sweep for what a wake-up missed.
const NOTICE: Duration = Duration::from_secs(20);

/// A lane remembers this many holds apart. Beyond that it may count the time between them too.
const REMEMBERED: usize = 32;

#[derive(Default)]
pub struct Holds {
    pub stopped: bool,
    /// When the latest fault's effects are over.
    pub calm_at: Timestamp,
    /// When the lane must know of the latest pause or resume.
    noticed_at: Timestamp,
    asked_until: Timestamp,
    /// The breaker cannot have opened before this, the start of the latest ordinary request.
    closed_at: Timestamp,
    spans: Vec<(Timestamp, Timestamp)>,
    /// The indexes in `spans` of the latest stop, and of a breaker that is open.
    stop: Option<usize>,
    open: Option<usize>,
}

impl Holds {
    pub fn judge(&mut self, moment: &mut Moment) {
        let now = moment.now;
        match moment.event {
            Event::Fault { until } => {
                self.calm_at = self.calm_at.max(until + NOTICE);
                if now <= self.noticed_at {
                    self.notice_by(self.calm_at);
                }
            }
            Event::Stopped(stopped) => {
                self.stopped = stopped;
                if stopped {
                    self.stop = Some(self.begin(now, Timestamp::MAX));
                }
                self.notice_by(self.calm_at.max(now + NOTICE));
            }
            Event::Requested(request) => {
                moment.require(Rule::Pause, !self.stopped || now <= self.noticed_at);
                moment.require(Rule::RetryAfter, now >= self.asked_until);
                if !request.probe {
                    self.closed_at = now;
                } else if self.open.is_none() {
                    self.open = Some(self.begin(self.closed_at, Timestamp::MAX));
                }
            }
            Event::Answered { request, answer } => {
                let longest = moment.settings.breaker.max_pause_seconds.duration();
                let until = now + retry_after(answer).min(longest);
                if until > now {
                    self.asked_until = self.asked_until.max(until);
                    self.begin(now, until);
                }
                let closes = is_success(answer) && moment.in_flight[&request].1.probe;
                if let Some(open) = self.open.take_if(|_| closes) {
                    (self.spans[open].1, self.closed_at) = (now, now);
                }
            }
            _ => {}
        }
    }

    fn begin(&mut self, from: Timestamp, to: Timestamp) -> usize {
        self.spans.push((from, to));
        self.spans.len() - 1
    }

    fn notice_by(&mut self, at: Timestamp) {
        self.noticed_at = at;
        if let Some(stop) = self.stop.filter(|_| !self.stopped) {
            self.spans[stop].1 = at;
        }
    }

    pub fn at_most(&self, from: Timestamp, to: Timestamp) -> Duration {
        if self.spans.len() > REMEMBERED {
            return to - from;
        }
        let mut spans = self.spans.clone();
        spans.sort();
        let (mut total, mut reached) = (Duration::ZERO, from);
        for (start, end) in spans {
            total += end.min(to) - start.max(reached);
            reached = reached.max(end);
        }
        total
    }
}
