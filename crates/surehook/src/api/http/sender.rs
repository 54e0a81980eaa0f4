//! Whose a request is, for the purpose of sharing the node.

use std::sync::Arc;

use http::request::Parts;
use surehook_store::Error;

use crate::listener::Connection;
use crate::tenant::Tenant;

/// The tenant that sent a request, and the connection that it came on.
#[derive(Clone)]
pub struct Sender {
    pub tenant: Tenant,
    pub connection: Arc<Connection>,
}

impl Sender {
    /// Counts a request against its tenant, once it has shown a token or a source's URL.
    pub fn admit(parts: &mut Parts, tenant: Tenant) -> Result<(), Error> {
        let connection: Arc<Connection> = parts.extensions.remove().ok_or_else(not_admitted)?;
        connection.admit(tenant)?;
        parts.extensions.insert(Self { tenant, connection });
        Ok(())
    }

    pub fn of(parts: &Parts) -> Result<&Self, Error> {
        parts.extensions.get().ok_or_else(not_admitted)
    }
}

fn not_admitted() -> Error {
    Error::Internal("a request must be admitted once, before its body is read".into())
}
