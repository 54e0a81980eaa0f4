//! The manual: its commands work as written, and what it names exists.

pub mod links;
pub mod page;
mod reference;

mod terminal;
mod transcript;
mod tutorials;
