//! What a token's holder may do, and in which applications. These rules are pure.

use std::slice;
use std::sync::{Arc, LazyLock};

use serde::Serialize;
use surehook_core::access::token::{Capability, Portal, Scope, ScopeName, Token};
use surehook_store::{TokenHash, hash_token};
use surehook_types::id::{AppId, OwnerKind};
use utoipa::ToSchema;

/// What a route asks of its caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub enum Permission {
    /// Ask what the token itself is.
    Identify,
    ReadMetrics,
    Publish,
    /// Read endpoints, history and the catalogue, without secrets.
    View,
    /// Sign in to the console, and list and search across the applications that the token reaches.
    Browse,
    /// Read what concerns the whole server, such as its overview, sources and mailboxes.
    ViewServer,
    ViewSecrets,
    RotateSecrets,
    /// Send stored messages again.
    Resend,
    SendExamples,
    /// Pause and resume an endpoint, and skip what holds up a key.
    Intervene,
    /// Retry and skip a mailbox's rows and gaps.
    RepairMailboxes,
    ManageEndpoints,
    /// Read a polling destination, and move its consumers.
    Poll,
    ManageTransformations,
    /// Try a change to an endpoint. `ManageEndpoints` or `ManageTransformations` gives this.
    Preview,
    /// Everything else.
    Administer,
}

impl Permission {
    /// The scopes of the operator's tokens that have it.
    pub(super) fn scopes(self) -> &'static [ScopeName] {
        use ScopeName::{Admin, Metrics, Publish, Read, Support};
        match self {
            Self::Identify => &[Admin, Support, Read, Publish, Metrics],
            Self::ReadMetrics => &[Admin, Support, Read, Metrics],
            Self::Publish => &[Admin, Publish],
            Self::View | Self::Browse | Self::ViewServer => &[Admin, Support, Read],
            Self::Resend | Self::Intervene | Self::RepairMailboxes => &[Admin, Support],
            _ => &[Admin],
        }
    }

    /// Whether it tells of every application, so that no confined token has it.
    fn is_server_wide(self) -> bool {
        matches!(self, Self::ReadMetrics | Self::ViewServer | Self::RepairMailboxes)
    }

    /// The capability that gives a portal token this permission, if one does.
    fn capability(self) -> Option<Capability> {
        match self {
            Self::View => Some(Capability::ViewBase),
            Self::ViewSecrets => Some(Capability::ViewEndpointSecret),
            Self::RotateSecrets => Some(Capability::ManageEndpointSecret),
            Self::Resend | Self::SendExamples => Some(Capability::CreateAttempts),
            Self::ManageEndpoints | Self::Intervene | Self::Poll | Self::Preview => {
                Some(Capability::ManageEndpoint)
            }
            Self::ManageTransformations => Some(Capability::ManageTransformations),
            _ => None,
        }
    }

    /// Who has it, as the OpenAPI document's `x-access` says.
    pub fn documented(self) -> String {
        match (self, self.capability()) {
            (_, Some(capability)) => format!("{capability:?}"),
            (Self::Identify, None) => "any".into(),
            (Self::ReadMetrics, None) => "metrics".into(),
            (_, None) => "admin".into(),
        }
    }

    /// Such as "an admin or support token".
    fn operators_tokens(self) -> String {
        let names: Vec<_> = self.scopes().iter().map(|scope| scope.as_str()).collect();
        match &names[..] {
            [] | [_] => "an admin token".into(),
            [others @ .., last] => format!("an {} or {last} token", others.join(", ")),
        }
    }

    /// Who has it, as a refusal says.
    fn holders(self) -> String {
        let tokens = self.operators_tokens();
        match (self, self.capability()) {
            (Self::Poll, Some(capability)) => {
                format!("the destination's token, {tokens}, or the capability {capability:?}")
            }
            (_, Some(capability)) => format!("{tokens}, or the capability {capability:?}"),
            (_, None) => tokens,
        }
    }
}

/// The owners whose endpoints and messages a principal can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Applications<'a> {
    /// Every application, every source, and the operator's notices.
    All,
    Only(&'a [AppId]),
}

/// The holder of the token that a request came with.
#[derive(Clone)]
pub struct Principal {
    pub token_hash: TokenHash,
    pub token: Arc<Token>,
}

/// `--admin-token` is not stored, so this stands for it.
static ROOT_TOKEN: LazyLock<Arc<Token>> = LazyLock::new(|| {
    let name = "--admin-token".parse().expect("a short, printable name");
    Arc::new(Token { id: Token::root_id(), name, scope: Scope::Admin, expires_at: None })
});

impl Principal {
    /// The holder of `--admin-token`.
    pub fn root(token_hash: TokenHash) -> Self {
        Self { token_hash, token: ROOT_TOKEN.clone() }
    }

    pub fn is_root(&self) -> bool {
        self.token.id == ROOT_TOKEN.id
    }

    /// Stays the same when the holder signs in to the console again with the same token, or gets a
    /// new portal link with the same rights. A page's idempotency keys belong to this.
    pub fn hash_across_sign_ins(&self) -> TokenHash {
        match &self.token.scope {
            scope @ (Scope::Session { .. } | Scope::Portal(_)) => {
                hash_token(serde_json::to_vec(scope).expect("a scope is plain data"))
            }
            Scope::Admin | Scope::Metrics | Scope::Narrow(_) | Scope::Poller(_) => self.token_hash,
        }
    }

    pub fn portal(&self) -> Option<&Portal> {
        self.token.scope.portal()
    }

    pub fn has(&self, permission: Permission) -> bool {
        match &self.token.scope {
            _ if permission == Permission::Identify => true,
            _ if permission == Permission::Preview => {
                self.has(Permission::ManageEndpoints) || self.has(Permission::ManageTransformations)
            }
            Scope::Poller(_) => permission == Permission::Poll,
            Scope::Portal(portal) => {
                permission.capability().is_some_and(|needed| portal.capabilities.contains(&needed))
            }
            scope if scope.apps().is_some() && permission.is_server_wide() => false,
            scope => permission.scopes().contains(&scope.name()),
        }
    }

    pub fn applications(&self) -> Applications<'_> {
        match &self.token.scope {
            scope @ (Scope::Admin | Scope::Session { .. } | Scope::Narrow(_)) => {
                scope.apps().map_or(Applications::All, Applications::Only)
            }
            Scope::Metrics => Applications::Only(&[]),
            Scope::Portal(portal) => Applications::Only(slice::from_ref(&portal.app_id)),
            Scope::Poller(access) => Applications::Only(slice::from_ref(&access.app_id)),
        }
    }

    /// Checks all that can be checked without the database, and says who would be let in.
    /// `owner` is the kind that the route serves, if it serves one.
    pub fn check(&self, permission: Permission, owner: Option<OwnerKind>) -> Result<(), String> {
        let is_operators = owner.is_some_and(OwnerKind::is_operators);
        if self.has(permission) && (!is_operators || self.applications() == Applications::All) {
            return Ok(());
        }
        let scope = &self.token.scope;
        Err(if scope.apps().is_some() && permission.scopes().contains(&scope.name()) {
            "a token that is not confined to some applications".into()
        } else if is_operators {
            permission.operators_tokens()
        } else {
            permission.holders()
        })
    }
}

#[cfg(test)]
mod tests {
    use surehook_types::id::Id;

    use super::*;

    #[test]
    fn no_capability_reaches_a_source_or_the_notices() {
        let portal = Portal {
            app_id: AppId::from_bits(1),
            capabilities: Capability::ALL.into(),
            feature_flags: Vec::new(),
            session_id: None,
        };
        let token = Token { scope: Scope::Portal(portal), ..Token::clone(&ROOT_TOKEN) };
        let customer = Principal { token_hash: [0; 32], token: Arc::new(token) };

        assert_eq!(customer.check(Permission::View, Some(OwnerKind::Application)), Ok(()));
        for kind in [OwnerKind::Source, OwnerKind::System] {
            let holders = "an admin, support or read token";
            assert_eq!(customer.check(Permission::View, Some(kind)), Err(holders.into()));
            assert_eq!(Principal::root([0; 32]).check(Permission::View, Some(kind)), Ok(()));
        }
    }
}
