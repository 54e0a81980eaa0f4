//! The advisory locks that transactions take as they begin.

/// The first key of Surehook's advisory locks: "sure" in ASCII.
pub(super) const LOCK_CLASS: i32 = 0x7375_7265;

/// Every writer holds this one shared, so that others can wait for the writers that are open.
pub(super) const WRITER_LOCK: i32 = 1;

/// A migration or a transfer holds this one alone.
pub(super) const EXCLUSIVE_LOCK: i32 = 2;
