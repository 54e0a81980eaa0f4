//! Messages, their deliveries and their attempts, and what a user can do to them.

pub(crate) mod attempts;
pub(crate) mod backlog;
pub(crate) mod counts;
mod deferred_counts;
pub(crate) mod deliveries;
mod intervene;
pub(crate) mod messages;
pub(crate) mod missed;
