//! Routes about the whole installation.

pub mod diagnosis;
pub mod mailboxes;
pub mod master_key;
pub mod overview;
pub mod scrape;
pub mod service;
