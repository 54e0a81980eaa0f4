//! Who is calling and what they may do, and the routes `/auth` and `/token`.

pub mod access;
pub mod authenticate;
pub mod portal;
pub mod portal_limits;
pub mod sessions;
pub mod tokens;
