//! What users configure: applications, endpoints, event types and tokens.

pub(crate) mod applications;
pub(crate) mod endpoints;
mod event_types;
mod published_types;
mod quotas;
pub(crate) mod tokens;
