//! What every route needs of HTTP: bodies, paths, queries, answers and errors.

mod accounts;
pub mod answer;
pub mod body;
mod budget;
pub mod document;
pub mod error;
pub mod path;
pub mod query;
pub mod sender;
pub mod unread;
