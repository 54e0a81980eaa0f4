//! What the holder of a token may do and see.

pub mod portal_limits;
pub mod token;
pub mod visibility;
