//! Surehook's types and rules, as pure functions and state machines.
//!
//! Nothing here opens a socket, reads a clock or draws a random number: time and randomness are
//! arguments.
//!
//! Without the default feature `server`, it has only what the mailbox needs.

pub mod answer;
pub mod envelope;
pub mod id;
pub mod message;
pub mod name;
pub mod origin;
pub mod signing;
pub mod time;

#[cfg(feature = "server")]
pub mod activity;
#[cfg(feature = "server")]
pub mod address;
#[cfg(feature = "server")]
pub mod application;
#[cfg(feature = "server")]
pub mod delivery;
#[cfg(feature = "server")]
pub mod endpoint;
#[cfg(feature = "server")]
pub mod event_type;
#[cfg(feature = "server")]
pub mod fair;
#[cfg(feature = "server")]
pub mod lane;
#[cfg(feature = "server")]
pub mod notice;
#[cfg(feature = "server")]
pub mod portal_limits;
#[cfg(feature = "server")]
pub mod reply;
#[cfg(feature = "server")]
pub mod retry;
#[cfg(feature = "server")]
pub mod scheduler;
#[cfg(feature = "server")]
pub mod source;
#[cfg(feature = "server")]
pub mod standing;
#[cfg(feature = "server")]
pub mod survey;
#[cfg(feature = "server")]
pub mod token;
#[cfg(feature = "server")]
pub mod visibility;

#[cfg(test)]
mod fuzz;
mod invalid;
#[cfg(feature = "server")]
mod trace;

pub use invalid::Invalid;
