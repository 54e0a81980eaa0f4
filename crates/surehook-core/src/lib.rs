//! The rules of Surehook's server, as pure functions and state machines.
//!
//! Nothing here opens a socket, reads a clock or draws a random number: time and randomness are
//! arguments. Ids, events and signatures are in [`surehook_types`], which the mailbox shares.
//!
//! | module | answers |
//! |---|---|
//! | [`model`] | What is stored, and which settings are valid? |
//! | [`source`] | Is this inbound request genuine, and which event does it hold? |
//! | [`dispatch`] | Which delivery is sent, and when? |
//! | [`polling`] | Which messages does a poll give, and what does it acknowledge? |
//! | [`egress`] | Where may a request go, and what is kept of its reply? |
//! | [`access`] | What may a token do and see? |
//! | [`audit`] | What does the audit log say of a request? |
//! | [`report`] | How is the present state explained to a person? |
//! | [`signature`] | How is a signature described, by a source and by an endpoint? |
//! | [`trace`] | Which trace headers of a request are passed on? |
//! | [`fair`] | Whose item is served next from a shared queue? |

pub mod access;
pub mod audit;
pub mod dispatch;
pub mod egress;
pub mod fair;
pub mod model;
pub mod polling;
mod redaction;
pub mod report;
pub mod signature;
pub mod source;
pub mod trace;

#[cfg(test)]
mod fuzz;
