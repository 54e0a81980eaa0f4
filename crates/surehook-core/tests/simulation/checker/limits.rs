//! How much an endpoint is sent: one holder, the cap, the rate and the single probe.

use std::collections::HashMap;
use std::time::Duration;

use surehook_types::answer::Answer;
use surehook_types::time::Timestamp;

use super::{Moment, Rule, is_success, status};
use crate::log::{Event, Request};

const SECOND: Duration = Duration::from_secs(1);

/// Even pacing may make up this much of a late timer.
const TIMER_SLACK: Duration = Duration::from_millis(2);

#[derive(Default)]
pub struct Limits {
    epoch: i64,
    starts: Vec<Timestamp>,
    first_tried_at: HashMap<usize, Timestamp>,
    last_success_at: Timestamp,
    failures_in_a_row: u32,
    /// While the failures so far must have opened the breaker: the requests made since.
    probes: Option<Vec<usize>>,
    /// When the latest of those failed, and under which settings.
    failed_probe: Option<(Timestamp, i64)>,
}

impl Limits {
    pub fn judge(&mut self, moment: &mut Moment) {
        match moment.event {
            Event::Acquired { epoch, .. } => self.epoch = epoch,
            Event::Requested(request) => {
                let cap = moment.settings.max_concurrency as usize;
                moment.require(Rule::OneHolder, request.epoch == self.epoch);
                moment.require(Rule::Concurrency, moment.in_flight.len() < cap);
                self.judge_rate(moment);
                self.judge_probe(moment, request);
            }
            Event::Answered { request, answer } => {
                self.count(moment, moment.in_flight[&request].1, answer);
            }
            _ => {}
        }
    }

    fn judge_rate(&mut self, moment: &mut Moment) {
        let now = moment.now;
        if let Some(rate) = moment.settings.throttle_rate {
            let since = |back: u32| self.starts.iter().nth_back(back as usize).map(|&at| now - at);
            moment.require(Rule::Rate, since(rate - 1).is_none_or(|time| time >= SECOND));
            moment
                .require(Rule::Rate, since(0).is_none_or(|gap| gap + TIMER_SLACK >= SECOND / rate));
        }
        self.starts.push(now);
    }

    fn judge_probe(&mut self, moment: &mut Moment, request: Request) {
        self.first_tried_at.entry(request.message).or_insert(moment.now);
        let mut probing = moment.in_flight.values().any(|(_, other)| other.probe);
        if let Some(probes) = &mut self.probes {
            probing |= probes.last().is_some_and(|probe| moment.in_flight.contains_key(probe));
            probes.push(request.number);
        }
        // A change to the endpoint cuts the pause short.
        let pause = moment.settings.breaker.pause_seconds.duration();
        let early = |(at, version)| moment.now < at + pause && version == request.version;
        moment.require(Rule::SingleProbe, !probing && !self.failed_probe.is_some_and(early));
    }

    fn count(&mut self, moment: &Moment, request: Request, answer: Answer) {
        if is_success(answer) {
            (self.failures_in_a_row, self.probes, self.failed_probe) = (0, None, None);
            self.last_success_at = moment.now;
        } else if let Some(probes) = &self.probes {
            if probes.contains(&request.number) {
                self.failed_probe = Some((moment.now, request.version));
            }
        } else if !matches!(status(answer), Some(410 | 429))
            && self.last_success_at < self.first_tried_at[&request.message]
        {
            self.failures_in_a_row += 1;
            let opens = self.failures_in_a_row >= moment.settings.breaker.consecutive_failures;
            self.probes = opens.then(Vec::new);
        }
    }
}
