//! What an ordered source remembers of one key, and when it must look at that key again.

use surehook_types::time::Timestamp;

use super::order::{Admission, SourceOrdering};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KeyState {
    /// The highest number that has gone through.
    pub passed: Option<i64>,
    /// Since when events have been waiting for a missing number.
    pub gap_since: Option<Timestamp>,
    /// When [`Self::review`] must next be called.
    pub review_at: Option<Timestamp>,
    /// Whether the owner has had a notice of the present gap.
    pub notified: bool,
    /// The source's latest change of numbering that this key has caught up with.
    pub renumbered_at: Option<Timestamp>,
    /// Under `latest`, every endpoint cancels the key's events below this number. That includes an
    /// endpoint whose filter passed over the event that has the number.
    pub superseded_below: Option<i64>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Review {
    /// How many of the waiting events, from the lowest, may go.
    pub freed: usize,
    /// The missing number and the gap's start, if the owner is to be told now.
    pub overdue: Option<(i64, Timestamp)>,
}

impl KeyState {
    pub fn admit(&mut self, ordering: &SourceOrdering, sequence: i64, now: Timestamp) -> Admission {
        let admission = ordering.admit(&mut self.passed, sequence);
        match (admission, self.gap_since) {
            (Admission::Early, None) => {
                self.gap_since = Some(now);
                self.review_at = Some(now + ordering.gap_notice_seconds.duration());
            }
            // The awaited number has come. If events still wait, that is a new gap.
            (Admission::Pass, Some(_)) => self.restart_gap(Some(now)),
            (Admission::Superseded(newest), _) => self.superseded_below = Some(newest),
            _ => {}
        }
        admission
    }

    /// Whether an event with this number would be the first to wait.
    pub fn opens_gap(&self, ordering: &SourceOrdering, sequence: i64) -> bool {
        ordering.is_strict() && self.gap_since.is_none() && sequence > ordering.awaited(self.passed)
    }

    /// Forgets the numbers from before the source's numbering changed. A key that was in use then
    /// goes on from `resume_at`, and any other starts at the first number.
    pub fn renumber(&mut self, changed_at: Timestamp, resume_at: Option<i64>) {
        self.renumbered_at = Some(changed_at);
        self.passed = resume_at.map(|sequence| sequence - 1);
        self.superseded_below = None;
    }

    pub fn skip_to(&mut self, sequence: i64) {
        self.passed = self.passed.max(Some(sequence - 1));
    }

    /// Decides which waiting events may go, and whether the gap is due a notice. `waiting` has the
    /// lowest numbers that wait, and `more` says that there may be others.
    pub fn review(
        &mut self,
        ordering: Option<&SourceOrdering>,
        waiting: &[i64],
        more: bool,
        now: Timestamp,
    ) -> Review {
        let strict = ordering.filter(|ordering| ordering.is_strict());
        let mut is_free = |&&sequence: &&i64| {
            strict.is_none_or(|ordering| {
                ordering.admit(&mut self.passed, sequence) != Admission::Early
            })
        };
        let freed = waiting.iter().take_while(&mut is_free).count();
        if freed > 0 || waiting.is_empty() {
            self.passed = self.passed.max(waiting[..freed].last().copied());
            self.restart_gap((more || freed < waiting.len()).then_some(now));
        }

        let mut overdue = None;
        if let (Some(ordering), Some(since)) = (strict, self.gap_since)
            && freed < waiting.len()
        {
            let notify_at = since + ordering.gap_notice_seconds.duration();
            if !self.notified && notify_at <= now {
                self.notified = true;
                overdue = Some((ordering.awaited(self.passed), since));
            }
            self.review_at = (!self.notified).then_some(notify_at);
        }
        Review { freed, overdue }
    }

    fn restart_gap(&mut self, at: Option<Timestamp>) {
        self.gap_since = at;
        self.review_at = at;
        self.notified = false;
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use surehook_types::time::{HOUR, MINUTE};

    use super::*;

    const START: Timestamp = Timestamp::MIN;

    fn strict() -> SourceOrdering {
        serde_json::from_value(json!({"mode": "strict", "gapNoticeSeconds": 60})).unwrap()
    }

    #[test]
    fn each_gap_that_lasts_is_told_of_once() {
        let (ordering, mut key) = (strict(), KeyState::default());
        assert_eq!([2, 4].map(|number| key.admit(&ordering, number, START)), [Admission::Early; 2]);
        assert_eq!(key.review_at, Some(START + MINUTE));
        let review = key.review(Some(&ordering), &[2, 4], false, START + MINUTE);
        assert_eq!((review.freed, review.overdue, key.review_at), (0, Some((1, START)), None));
        assert_eq!(key.review(Some(&ordering), &[2, 4], false, START + HOUR).overdue, None);

        let later = START + HOUR;
        assert_eq!((key.admit(&ordering, 1, later), key.review_at), (Admission::Pass, Some(later)));
        assert_eq!(
            key.review(Some(&ordering), &[2, 4], false, later),
            Review { freed: 1, overdue: None }
        );
        assert_eq!(
            key.review(Some(&ordering), &[4], false, later + MINUTE).overdue,
            Some((3, later))
        );

        key.skip_to(4);
        assert_eq!(key.review(Some(&ordering), &[4], false, later).freed, 1);
        assert_eq!(key, KeyState { passed: Some(4), ..KeyState::default() });
    }

    #[test]
    fn a_source_that_is_no_longer_strict_frees_everything() {
        let mut key = KeyState::default();
        key.admit(&strict(), 5, START);
        assert_eq!((key.review(None, &[5, 9], true, START).freed, key.review_at), (2, Some(START)));
        assert_eq!((key.review(None, &[], false, START).freed, key.review_at), (0, None));
    }
}
