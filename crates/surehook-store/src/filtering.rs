//! Where endpoints' filters are applied.
//!
//! A filter reads payloads, so no transaction that writes applies one. It only looks results up. An
//! event that does not match gets no delivery, so lanes know nothing of filters.
//!
//! | who needs a result | it is found | if it is lacking |
//! |---|---|---|
//! | the accepting commit | by the publisher, before it queues for the writer | the fan-out is deferred |
//! | a step of a fan-out or of a task | between steps, and kept in `shared::filter_results` | the step asks for it, and stops there |
//! | a count or an explanation | in its read transaction, up to a cost | it says that it is partial |
//!
//! A result belongs to a filter's content, not to an endpoint or a version. So none is ever stale,
//! and endpoints with equal filters share one.

use std::time::{Duration, Instant};

use surehook_core::model::endpoint::{Filter, FilterInput};
use surehook_types::message::Event;

use crate::computing::SMALL_COST;
use crate::shared::filter_results::EventResults;

/// How long one application's filters run before the next has its turn.
const SLICE: Duration = Duration::from_millis(20);

/// One turn's time for applying filters. It always has room for one.
pub(crate) struct TimeSlice {
    /// Absent for work that is too small to need an end.
    ends_at: Option<Instant>,
    is_over: bool,
}

impl TimeSlice {
    pub fn start(cost: usize) -> Self {
        Self { ends_at: (cost > SMALL_COST).then(|| Instant::now() + SLICE), is_over: false }
    }

    /// The results of as many of these filters as there is time for.
    pub fn apply<'a>(
        &mut self,
        event: &Event,
        filters: impl IntoIterator<Item = &'a Filter>,
    ) -> EventResults {
        let mut results = EventResults::new();
        if self.is_over {
            return results;
        }
        let input = FilterInput::new(event);
        for filter in filters {
            results.entry(filter.id()).or_insert_with(|| filter.matches(&input));
            if self.is_used_up() {
                return results;
            }
        }
        // Going through filters that do not apply to the event takes time too.
        self.is_used_up();
        results
    }

    fn is_used_up(&mut self) -> bool {
        self.is_over = self.ends_at.is_some_and(|end| Instant::now() > end);
        self.is_over
    }
}
