//! What makes two connections interchangeable.

use surehook_core::model::endpoint::Origin;

use super::tls::TlsSettings;

/// Everything that decides who is at the other end of a connection, and who that peer takes us for.
///
/// A connection is opened from its key alone, keeps it, and is reused only for an equal key. So a
/// request never rides a connection that was authenticated, verified or routed for someone else.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ConnectionKey {
    pub origin: Origin,
    /// The authorities to trust, and the client's identity.
    pub tls: TlsSettings,
    pub route: EgressRoute,
}

/// How the origin is reached. A proxy belongs here, as a variant that holds its address and login.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum EgressRoute {
    Direct,
}
