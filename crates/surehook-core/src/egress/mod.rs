//! Rules for outgoing requests: where they may go, and what is kept of their replies.

pub mod address;
pub mod reply;
