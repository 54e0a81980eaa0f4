//! Long jobs, done a small transaction at a time: users' tasks, chores and retention.

mod bulk;
mod catch_up;
mod chores;
mod endpoints;
mod prune;
mod reorder;
mod retention;
mod tasks;
mod turns;
mod wide;

pub(crate) use chores::{Chore, Reached, reached};
pub use retention::Retention;
pub use tasks::{Task, TaskFilter, Work};
pub(crate) use turns::Background;

/// Rows a transaction. Each takes a few milliseconds, so publishers never wait long behind one.
const STEP: usize = 250;
