//! Queries for what is unfinished. Each follows one index and stops at a limit, so that neither
//! history nor a backlog adds to its cost.
//!
//! A state is compared as a range, and is the first thing that rows are ordered by. With a plain
//! `=`, the planner could walk the primary key instead, and test every row of history.

use std::fmt::Display;

/// The relation `sources`: the `name` of each source that has unfinished rows, and last a NULL.
/// It takes one step through the index for each.
pub(super) const INBOX_SOURCES: &str = "sources (name) AS (
    SELECT (SELECT source FROM surehook.inbox
            WHERE state IN ('pending', 'retrying', 'blocked', 'parked') ORDER BY source LIMIT 1)
    UNION ALL
    SELECT (SELECT source FROM surehook.inbox
            WHERE state IN ('pending', 'retrying', 'blocked', 'parked') AND source > sources.name
            ORDER BY source LIMIT 1)
    FROM sources WHERE name IS NOT NULL)";

/// The same for `routes`: each `reply_to` that a request waits on.
pub(super) const REPLY_ROUTES: &str = "routes (name) AS (
    SELECT (SELECT reply_to FROM surehook.outbox_requests
            WHERE finished_at IS NULL ORDER BY reply_to LIMIT 1)
    UNION ALL
    SELECT (SELECT reply_to FROM surehook.outbox_requests
            WHERE finished_at IS NULL AND reply_to > routes.name ORDER BY reply_to LIMIT 1)
    FROM routes WHERE name IS NOT NULL)";

/// The pending and retrying rows, the longest due first.
pub(super) fn due_outbox_rows(limit: usize) -> String {
    format!(
        "SELECT id, state, event_id, greatest(created_at, deliver_at) AS since FROM surehook.outbox
         WHERE finished_at IS NULL AND due_at IS NOT NULL ORDER BY due_at LIMIT {limit}"
    )
}

/// The rows after an id that are in a state: retrying, blocked, parked or skipped.
pub(super) fn held_outbox_rows(state: &str, after: &str, limit: usize) -> String {
    format!(
        "SELECT o.id, o.event_id, greatest(o.created_at, o.deliver_at) AS since FROM surehook.outbox o
         WHERE o.state IN ('retrying', 'blocked', 'parked', 'skipped')
           AND o.state BETWEEN {state} AND {state} AND o.id > {after}
         ORDER BY o.state, o.id LIMIT {limit}"
    )
}

/// A source's rows after an id that are in an unfinished state.
pub(super) fn inbox_rows(source: &str, state: &str, after: &str, limit: usize) -> String {
    format!(
        "SELECT i.id, i.created_at AS since FROM surehook.inbox i
         WHERE i.state IN ('pending', 'retrying', 'blocked', 'parked') AND i.source = {source}
           AND i.state BETWEEN {state} AND {state} AND i.id > {after}
         ORDER BY i.state, i.id LIMIT {limit}"
    )
}

/// The requests that wait on the route `routes.name`, the latest deadline first.
pub(super) fn waiting_requests(condition: &str, limit: impl Display) -> String {
    format!(
        "SELECT * FROM surehook.outbox_requests
         WHERE finished_at IS NULL AND reply_to = routes.name AND {condition}
         ORDER BY deadline DESC LIMIT {limit}"
    )
}

pub(super) fn timed_out_requests(limit: impl Display) -> String {
    format!(
        "SELECT * FROM surehook.outbox_requests WHERE state = 'timed_out'
         ORDER BY deadline DESC LIMIT {limit}"
    )
}
