//! What Surehook's server and its mailbox must agree on: ids, names, times, events, the envelope
//! and signatures.
//!
//! Nothing here opens a socket, reads a clock or draws a random number: time and randomness are
//! arguments.

#![deny(missing_docs)]

pub mod answer;
pub mod envelope;
pub mod id;
pub mod message;
pub mod name;
pub mod origin;
pub mod signing;
pub mod time;

mod invalid;

pub use invalid::Invalid;
