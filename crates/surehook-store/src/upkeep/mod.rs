//! Long jobs, done a small transaction at a time: users' tasks, and retention.

mod bulk;
mod catch_up;
mod prune;
mod retention;
mod tasks;

pub use retention::Retention;
pub use tasks::{Task, TaskFilter, Work};

/// Rows a transaction. Each takes a few milliseconds, so publishers never wait long behind one.
const STEP: usize = 250;
