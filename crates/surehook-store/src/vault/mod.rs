//! Secrets at rest. The database names the one master key that seals. A process may hold a second
//! key too, so that the key can be changed while nodes run.

pub(crate) mod rotation;
mod sealing;
