//! Episodes of trouble, so that an owner hears of each one once.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use surehook_types::answer::{Answer, Outcome};
use surehook_types::time::{HOUR, Timestamp};

/// An episode of rejections ends after this long without one. So an endpoint that rejects some
/// messages and takes others is in one long episode, not many.
const REJECTIONS_OVER: Duration = Duration::from_secs(600);

/// Something that the owner is to be told.
#[derive(Clone, Debug, PartialEq)]
pub struct Alert {
    pub kind: AlertKind,
    pub cause: String,
    pub since: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AlertKind {
    Failing,
    Rejecting,
    Recovered,
    /// The receiver answered 410, so the endpoint is also to be disabled.
    Gone,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Episode {
    /// The first failure since the last success.
    pub failing_since: Option<Timestamp>,
    /// The latest failure, in words.
    pub cause: String,
    /// Whether the owner has had this episode's `Failing` alert.
    #[serde(rename = "told_failing")]
    alerted_failing: bool,
    last_rejection_at: Option<Timestamp>,
    /// When the previous episode ended. Rejections that begin soon after it are a relapse, and keep
    /// this. Later ones clear it.
    recovered_at: Option<Timestamp>,
}

impl Episode {
    /// `was_rejected` says that the receiver had rejected this delivery before.
    pub fn fail(
        &mut self,
        answer: Answer,
        was_rejected: bool,
        breaker_opened: bool,
        now: Timestamp,
    ) -> Vec<Alert> {
        let since = *self.failing_since.get_or_insert(now);
        self.cause = answer.to_string();
        let mut kinds = Vec::new();
        match answer.outcome() {
            Outcome::Gone => kinds.push(AlertKind::Gone),
            // The owner has already heard of this delivery. Its retries can be hours apart, and must
            // not each begin an episode.
            Outcome::Rejected if was_rejected && self.last_rejection_at.is_none() => {}
            Outcome::Rejected if self.last_rejection_at.replace(now).is_none() => {
                self.recovered_at.take_if(|at| now - *at >= REJECTIONS_OVER);
                kinds.push(AlertKind::Rejecting);
            }
            _ => {}
        }
        if !self.alerted_failing && (breaker_opened || now - since >= HOUR) {
            self.alerted_failing = true;
            kinds.push(AlertKind::Failing);
        }
        let alert = |kind| Alert { kind, cause: self.cause.clone(), since: Some(since) };
        kinds.into_iter().map(alert).collect()
    }

    /// `was_rejected` says that the receiver took a delivery which it had rejected before.
    pub fn succeed(&mut self, was_rejected: bool, now: Timestamp) -> Option<Alert> {
        let since = self.failing_since.take();
        // Taking a delivery that it rejected before shows that the receiver is fixed. After a relapse
        // it does not, since only some of the receiver's servers may be broken.
        let fixed = was_rejected && self.recovered_at.is_none();
        let rejections_over = |at| fixed || now - at >= REJECTIONS_OVER;
        (self.alerted_failing || self.last_rejection_at.is_some_and(rejections_over)).then(|| {
            let cause = format!("a delivery succeeded after {}", self.cause);
            *self = Self { recovered_at: Some(now), ..Self::default() };
            Alert { kind: AlertKind::Recovered, cause, since }
        })
    }
}

#[cfg(test)]
mod tests {
    use surehook_types::time::MINUTE;

    use super::*;

    fn fail(episode: &mut Episode, code: u16, minute: u32) -> Vec<AlertKind> {
        let answer = Answer::Status { code, retry_after: None };
        let alerts = episode.fail(answer, false, false, Timestamp::MIN + MINUTE * minute);
        alerts.iter().map(|alert| alert.kind).collect()
    }

    #[test]
    fn an_hour_of_failures_is_told_once_and_so_is_its_end() {
        let mut episode = Episode::default();
        let told = [0, 59, 60, 200].map(|minute| fail(&mut episode, 500, minute));
        assert_eq!(told, [vec![], vec![], vec![AlertKind::Failing], vec![]]);
        assert!(episode.succeed(false, Timestamp::MAX).is_some());
        assert!(episode.succeed(false, Timestamp::MAX).is_none());
    }

    #[test]
    fn rejections_among_successes_are_one_episode() {
        let mut episode = Episode::default();
        assert_eq!(fail(&mut episode, 400, 0), [AlertKind::Rejecting]);
        assert!(episode.succeed(false, Timestamp::MIN + MINUTE).is_none());
        assert_eq!(fail(&mut episode, 400, 2), []);
        assert!(episode.succeed(false, Timestamp::MIN + HOUR).is_some());
    }

    #[test]
    fn late_retries_of_one_rejected_message_begin_no_new_episodes() {
        let mut episode = Episode::default();
        assert_eq!(fail(&mut episode, 400, 0), [AlertKind::Rejecting]);
        assert!(episode.succeed(false, Timestamp::MIN + HOUR).is_some());

        let rejection = Answer::Status { code: 400, retry_after: None };
        assert_eq!(episode.fail(rejection, true, false, Timestamp::MIN + HOUR * 2), []);
        assert!(episode.succeed(false, Timestamp::MIN + HOUR * 3).is_none());
        assert_eq!(fail(&mut episode, 400, 200), [AlertKind::Rejecting]);
    }

    #[test]
    fn a_relapse_ends_only_when_the_rejections_have_stopped() {
        let mut episode = Episode::default();
        let mut reject_and_take = |minute| {
            let began = fail(&mut episode, 404, minute).len();
            (began, episode.succeed(true, Timestamp::MIN + MINUTE * minute).is_some())
        };
        let told = [0, 60, 61, 62, 70].map(&mut reject_and_take);
        assert_eq!(told, [(1, true), (1, true), (1, false), (0, false), (0, false)]);
        assert!(episode.succeed(false, Timestamp::MIN + MINUTE * 80).is_some());
    }
}
