//! Iterators, and where a consumer goes on from.
//!
//! | a poll has | it acknowledges | its page begins after |
//! |---|---|---|
//! | no iterator | nothing | what is acknowledged |
//! | an iterator from before the last seek | nothing | what is acknowledged |
//! | any other iterator | all up to that iterator | that iterator |
//!
//! So a process that passes each iterator on sees every message, whatever another process does
//! under its name. An iterator may be of a consumer or a seek that the database does not know, as
//! after a restore. The consumer then takes the iterator's word for where it is.

use std::time::Duration;

use surehook_types::id::PollerId;
use surehook_types::name::Label;
use surehook_types::time::{MINUTE, Timestamp};

/// The most consumers that one poller may have.
pub const MAX_CONSUMERS: usize = 100;

/// The least difference between two positions.
const TICK: Duration = Duration::from_micros(1);

/// What an iterator stands for. A cursor of a later seek is greater than any of an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PollCursor {
    /// The time of its consumer's last seek, or else of its first poll.
    pub sought_at: Timestamp,
    /// The last position that has been read.
    pub position: Timestamp,
}

impl PollCursor {
    /// For a reader that is no consumer, and so never seeks.
    pub fn at(position: Timestamp) -> Self {
        Self { sought_at: Timestamp::MIN, position }
    }

    /// The iterator ends in a checksum, so one that was cut short or is another reader's is refused.
    pub fn to_iterator(self, poller: PollerId, consumer: Option<&Label>) -> String {
        let numbers = format!("{:x}-{:x}", self.sought_at.micros(), self.position.micros());
        let whose = format!("{numbers} {poller} {}", consumer.map_or("", |name| name));
        format!("{numbers}-{:08x}", crc32fast::hash(whose.as_bytes()))
    }

    pub fn from_iterator(text: &str, poller: PollerId, consumer: Option<&Label>) -> Option<Self> {
        let time = |digits| i64::from_str_radix(digits, 16).ok().map(Timestamp::from_micros);
        let mut times = text.split('-').map(time);
        let cursor = Self { sought_at: times.next()??, position: times.next()?? };
        (cursor.to_iterator(poller, consumer) == text).then_some(cursor)
    }
}

/// The two ends of an application's log.
#[derive(Clone, Copy, Debug, Default)]
pub struct LogBounds {
    /// The highest position that retention has deleted.
    pub pruned_through: Timestamp,
    /// The highest position that has been given out.
    pub head: Timestamp,
}

/// Why reading on from a position could miss messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unreachable {
    /// Retention has deleted a message that came after it.
    Pruned,
    /// New messages would come before it: the database was restored, and its clock is behind.
    InTheFuture,
}

impl LogBounds {
    /// The position after which a poller with this `start` has all its messages.
    pub fn beginning(self, start: Timestamp) -> Timestamp {
        start.max(self.pruned_through)
    }

    /// The position after which come the messages from a time on. It is never past the head, since
    /// a commit that is still open may yet take a position from before that time.
    pub fn before(self, time: Timestamp, start: Timestamp) -> Timestamp {
        (time - TICK).min(self.head).max(self.beginning(start))
    }

    /// The positions for messages that enter now.
    pub fn next_positions(self, now: Timestamp) -> impl Iterator<Item = Timestamp> {
        std::iter::successors(Some(now.max(self.head + TICK)), |&last| Some(last + TICK))
    }

    pub fn check(self, position: Timestamp, now: Timestamp) -> Result<(), Unreachable> {
        if position < self.pruned_through {
            Err(Unreachable::Pruned)
        } else if position > self.head.max(now) {
            Err(Unreachable::InTheFuture)
        } else {
            Ok(())
        }
    }
}

/// A named reader, whose position the server keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Consumer {
    pub acknowledged: PollCursor,
    /// It may be a minute behind, so that a poll which finds nothing seldom writes.
    pub polled_at: Option<Timestamp>,
}

impl Consumer {
    /// What a poll makes of a consumer, and where its page begins. A new consumer with no iterator
    /// starts at `beginning`.
    pub fn poll(
        stored: Option<Self>,
        iterator: Option<PollCursor>,
        beginning: Timestamp,
        now: Timestamp,
    ) -> (Self, PollCursor) {
        let first = PollCursor { sought_at: now, position: beginning };
        let kept = stored.map(|stored| stored.acknowledged).or(iterator).unwrap_or(first);
        let from = iterator.filter(|given| given.sought_at >= kept.sought_at).unwrap_or(kept);
        let recent = stored.and_then(|stored| stored.polled_at).filter(|&at| now - at < MINUTE);
        (Self { acknowledged: kept.max(from), polled_at: recent.or(Some(now)) }, from)
    }

    /// Whether a poll could make a consumer need messages that retention is free to delete.
    pub fn may_move_back(stored: Option<Self>, iterator: Option<PollCursor>) -> bool {
        let sought_at = iterator.map(|given| given.sought_at);
        stored.is_none_or(|stored| sought_at > Some(stored.acknowledged.sought_at))
    }

    /// Moves a consumer, and voids the iterators that it has been given.
    pub fn seek(stored: Option<Self>, position: Timestamp, now: Timestamp) -> Self {
        let sought_at = stored.map_or(now, |stored| now.max(stored.acknowledged.sought_at + TICK));
        let polled_at = stored.and_then(|stored| stored.polled_at);
        Self { acknowledged: PollCursor { sought_at, position }, polled_at }
    }
}

#[cfg(test)]
mod tests {
    use surehook_types::id::Id;

    use super::*;

    fn time(micros: i64) -> Timestamp {
        Timestamp::from_micros(micros)
    }

    fn cursor((sought_at, position): (i64, i64)) -> PollCursor {
        PollCursor { sought_at: time(sought_at), position: time(position) }
    }

    #[test]
    fn no_iterator_makes_a_consumer_pass_what_it_has_not_been_given() {
        for (case, stored, iterator, acknowledged, from) in [
            ("new", None, None, (99, 1), (99, 1)),
            ("no iterator", Some((5, 20)), None, (5, 20), (5, 20)),
            ("the next page", Some((5, 20)), Some((5, 30)), (5, 30), (5, 30)),
            ("stale", Some((5, 20)), Some((5, 10)), (5, 20), (5, 10)),
            ("from before a seek", Some((6, 20)), Some((5, 30)), (6, 20), (6, 20)),
            ("a restore lost its seek", Some((5, 20)), Some((6, 10)), (6, 10), (6, 10)),
            ("a restore lost the consumer", None, Some((5, 30)), (5, 30), (5, 30)),
        ] {
            let stored = stored.map(|at| Consumer { acknowledged: cursor(at), polled_at: None });
            let (saved, begins) = Consumer::poll(stored, iterator.map(cursor), time(1), time(99));
            assert_eq!(
                (saved.acknowledged, begins),
                (cursor(acknowledged), cursor(from)),
                "{case}"
            );
        }
    }

    #[test]
    fn an_iterator_works_only_whole_and_for_its_own_reader() {
        let (poller, name) = (PollerId::from_bits(1), "billing".parse().unwrap());
        let text = cursor((5, 20)).to_iterator(poller, Some(&name));
        assert_eq!(PollCursor::from_iterator(&text, poller, Some(&name)), Some(cursor((5, 20))));
        assert_eq!(PollCursor::from_iterator(&text, poller, None), None);
        assert_eq!(PollCursor::from_iterator(&text, PollerId::from_bits(2), Some(&name)), None);
        assert_eq!(PollCursor::from_iterator(&text[..text.len() - 1], poller, Some(&name)), None);
    }

    #[test]
    fn positions_rise_and_none_is_passed_in_silence_whatever_the_clock_says() {
        let bounds = LogBounds { pruned_through: time(10), head: time(50) };
        assert_eq!(Vec::from_iter(bounds.next_positions(time(7)).take(2)), [time(51), time(52)]);
        let sought = [0, 30, 90].map(|at| bounds.before(time(at), time(3)));
        assert_eq!(sought, [10, 29, 50].map(time));
        let checked = [9, 10, 60, 61].map(|at| bounds.check(time(at), time(60)).err());
        assert_eq!(
            checked,
            [Some(Unreachable::Pruned), None, None, Some(Unreachable::InTheFuture)]
        );
    }
}
