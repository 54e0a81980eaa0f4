//! Whom a request counts against, when the node is shared out.

use std::sync::Arc;

use http::request::Parts;
use surehook_store::{Error, TokenHash};

use crate::listener::Connection;
use crate::tenant::Tenant;

/// Who sent a request, and the connection that it came on.
#[derive(Clone)]
pub struct Requester {
    pub tenant: Tenant,
    /// Whose its idempotency key is. Absent for a provider's webhook.
    pub token: Option<TokenHash>,
    pub connection: Arc<Connection>,
}

impl Requester {
    /// Counts a request against its tenant, once it has shown a token or a source's URL.
    pub fn admit(parts: &mut Parts, tenant: Tenant, token: Option<TokenHash>) -> Result<(), Error> {
        let connection: Arc<Connection> = parts.extensions.remove().ok_or_else(not_admitted)?;
        connection.admit(tenant)?;
        parts.extensions.insert(Self { tenant, token, connection });
        Ok(())
    }

    pub fn of(parts: &Parts) -> Result<&Self, Error> {
        parts.extensions.get().ok_or_else(not_admitted)
    }
}

fn not_admitted() -> Error {
    Error::Internal("a request must be admitted once, before its body is read".into())
}
