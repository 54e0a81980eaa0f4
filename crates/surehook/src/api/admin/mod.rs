//! Routes about the whole installation.

pub mod attention;
pub mod audit;
pub mod diagnosis;
mod iterator;
pub mod mailbox_rows;
pub mod mailbox_selection;
pub mod mailboxes;
pub mod master_key;
pub mod overview;
pub mod scrape;
pub mod service;
