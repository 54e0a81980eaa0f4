//! The server's settings. Each is a flag, a variable and a key of the settings file, and wins in
//! that order.
//!
//! To add a setting, add a field to [`Config`] and a line to `deploy/surehook.example.toml`.

pub mod ca_file;
pub mod connections;
pub mod file;
pub mod key_files;
pub mod logs;
pub mod placeholder;
mod settings;
mod text;
pub mod times;
mod types;
pub mod values;
pub mod variables;

pub use settings::{Config, DEFAULT_DATABASE, DEFAULT_URL};
