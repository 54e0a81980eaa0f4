//! The server's settings, from flags, variables and the settings file.

pub mod connections;
pub mod file;
pub mod key_files;
pub mod logs;
pub mod placeholder;
pub mod portal;
pub mod values;
pub mod variables;

pub const DEFAULT_DATABASE: &str = "surehook-data/surehook.db";
pub const DEFAULT_URL: &str = "http://127.0.0.1:8071";
