//! `/api/v1/auth` and `/api/v1/token`: making and ending tokens and sessions.

pub mod portal;
pub mod sessions;
pub mod tokens;
