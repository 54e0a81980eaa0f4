//! A source's order within a key, which is settled before an event is fanned out.

use std::cmp::Ordering::{Equal, Greater, Less};

use serde::{Deserialize, Serialize};
use surehook_types::Invalid;
use surehook_types::message::{Event, Problem, ProblemReason};
use surehook_types::time::{Seconds, Timestamp};
use utoipa::ToSchema;

use super::document::{Document, Pointer};
use crate::model::endpoint::Ordering;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SourceOrdering {
    pub mode: Mode,
    /// Where the key is in the body. By default, the envelope's `/partitionkey`.
    pub key: Option<Pointer>,
    /// Where its number, or an RFC 3339 time, is. By default, the envelope's `/sequence`; without
    /// that too, `fifo` keeps the order of arrival.
    pub sequence: Option<Pointer>,
    /// Under `strict`, a key's first number.
    #[serde(default = "default_first")]
    #[schema(minimum = 0)]
    pub first: i64,
    /// Under `strict`, how long a gap lasts before the owner is told.
    #[serde(default = "default_gap_notice")]
    #[schema(value_type = f64, minimum = 0, maximum = 604800)]
    pub gap_notice_seconds: Seconds,
}

fn default_first() -> i64 {
    1
}

fn default_gap_notice() -> Seconds {
    Seconds(300.0)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// The lowest unfinished number goes next. Absent numbers are not waited for.
    Fifo,
    /// Each number waits for the one before it.
    Strict,
    /// What is older than the newest seen is canceled.
    Latest,
}

/// What becomes of an event that has a key and a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    Pass,
    /// It waits for the numbers before it.
    Early,
    /// Its key has gone on without it.
    Late,
    /// This later number has been seen.
    Superseded(i64),
}

impl SourceOrdering {
    /// How the source's endpoints must send, to keep the order in which events pass.
    pub fn of_endpoints(&self) -> Ordering {
        if self.mode == Mode::Latest { Ordering::Latest } else { Ordering::Fifo }
    }

    pub fn is_strict(&self) -> bool {
        self.mode == Mode::Strict
    }

    /// The number that a `strict` key waits for. `passed` is the highest that has gone through.
    pub fn awaited(&self, passed: Option<i64>) -> i64 {
        passed.map_or(self.first, |passed| passed.saturating_add(1).max(self.first))
    }

    pub fn admit(&self, passed: &mut Option<i64>, sequence: i64) -> Admission {
        match (self.mode, sequence.cmp(&self.awaited(*passed)), *passed) {
            (Mode::Strict, Greater, _) => return Admission::Early,
            (Mode::Strict, Less, _) => return Admission::Late,
            (Mode::Latest, _, Some(newest)) if newest > sequence => {
                return Admission::Superseded(newest);
            }
            (Mode::Strict, Equal, _) | (Mode::Fifo | Mode::Latest, _, _) => {}
        }
        *passed = Some(sequence).max(*passed);
        Admission::Pass
    }

    pub(super) fn check(&self) -> Result<(), Invalid> {
        Invalid::unless_within("ordering.first", self.first, 0..=i64::MAX)?;
        Invalid::unless_within(
            "ordering.gapNoticeSeconds",
            self.gap_notice_seconds.0,
            0.0..=604_800.0,
        )
    }

    /// Whether a number means under this ordering what it meant under the other.
    pub fn numbers_like(&self, other: &Self) -> bool {
        self.key_at() == other.key_at() && self.number_at() == other.number_at()
    }

    /// Reads an event's key and number again, in case they were read under earlier settings.
    pub fn reread_key_and_sequence(&self, event: &mut Event) {
        let payload = event.payload.clone().unwrap_or_default();
        (event.key, event.sequence) = (None, None);
        if let Err(problem) = self.read_key_and_sequence(event, &Document::new(&payload)) {
            event.note_problem(problem);
        }
    }

    fn key_at(&self) -> Pointer {
        self.key.clone().unwrap_or_else(|| Pointer::known("/partitionkey"))
    }

    fn number_at(&self) -> Pointer {
        self.sequence.clone().unwrap_or_else(|| Pointer::known("/sequence"))
    }

    /// Gives the event its key and its number, or neither.
    pub(super) fn read_key_and_sequence(
        &self,
        event: &mut Event,
        body: &Document<'_>,
    ) -> Result<(), Problem> {
        // A CloudEvent in binary mode has its envelope's own key and number in headers.
        let attributes =
            event.context.as_ref().and_then(|context| Document::of_attributes(&context.headers));
        let envelope = attributes.as_ref().unwrap_or(body);
        let with_key = if self.key.is_some() { body } else { envelope };
        let with_number = if self.sequence.is_some() { body } else { envelope };

        let key_at = self.key_at();
        let key = with_key
            .text(&key_at)
            .ok_or_else(|| "is missing".to_owned())
            .and_then(|text| text.parse());
        let key = key.map_err(|rule| {
            Problem::new(ProblemReason::NoKey, format!("its key at {key_at} {rule}"))
        })?;

        let number_at = self.number_at();
        let lacks = |rule| {
            Problem::new(ProblemReason::NoSequence, format!("its sequence at {number_at} {rule}"))
        };
        event.sequence = match with_number.text(&number_at) {
            Some(text) => {
                Some(number(&text).ok_or_else(|| lacks("is no whole number from 0, and no time"))?)
            }
            None if self.mode == Mode::Fifo && self.sequence.is_none() => None,
            None => return Err(lacks("is missing")),
        };
        event.key = Some(key);
        // Only the envelope's own number belongs to an origin. A number at a pointer that the user
        // chose may be shared by several origins.
        let is_from_envelope = event.sequence.is_some() && number_at == Pointer::known("/sequence");
        event.set_key_origin(is_from_envelope.then(|| with_number.sequence_origin()).flatten());
        Ok(())
    }
}

fn number(text: &str) -> Option<i64> {
    let time = || text.parse().ok().map(Timestamp::micros);
    text.trim().parse().ok().or_else(time).filter(|&number| number >= 0)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Admission::{Early, Late, Pass, Superseded};
    use super::*;

    #[test]
    fn each_mode_admits_by_its_own_rule() {
        for (mode, admissions) in [
            ("fifo", [Pass, Pass, Pass, Pass]),
            ("strict", [Early, Pass, Late, Pass]),
            ("latest", [Pass, Superseded(3), Superseded(3), Superseded(3)]),
        ] {
            let ordering: SourceOrdering = serde_json::from_value(json!({"mode": mode})).unwrap();
            let mut passed = None;
            assert_eq!(
                [3, 1, 0, 2].map(|number| ordering.admit(&mut passed, number)),
                admissions,
                "{mode}"
            );
        }
    }

    #[test]
    fn a_sequence_is_a_number_padded_or_not_or_a_time() {
        assert_eq!(number("00000000000000000012"), Some(12));
        assert_eq!(number("1970-01-01T01:00:01+01:00"), Some(1_000_000));
        for text in ["-1", "1.5", "soon", "9223372036854775808"] {
            assert_eq!(number(text), None, "{text}");
        }
    }
}
