//! The manual: its commands work as written, and what it names exists.

mod links;
mod page;
mod reference;

mod terminal;
mod transcript;
mod tutorials;
