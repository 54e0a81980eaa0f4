//! A token, and what its holder may do.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use surehook_types::Invalid;
use surehook_types::id::{AppId, Id, PollerId, TokenId};
use surehook_types::name::Label;
use surehook_types::time::Timestamp;
use utoipa::ToSchema;

#[derive(Clone, Debug, PartialEq)]
pub struct Token {
    pub id: TokenId,
    pub name: Label,
    pub scope: Scope,
    pub expires_at: Option<Timestamp>,
}

impl Token {
    /// The id that stands for `--admin-token`, which is not stored.
    pub fn root_id() -> TokenId {
        TokenId::from_bits(0)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Admin,
    /// Someone at the console. It ends with its parent, which is absent for `--admin-token`.
    Session {
        parent: Option<TokenId>,
        /// The parent's, unless that is an admin's. It is not stored, so that a session follows
        /// a change to its parent.
        #[serde(skip)]
        narrow: Option<Narrow>,
    },
    Metrics,
    Narrow(Narrow),
    Portal(Portal),
    Poller(PollerAccess),
}

/// A scope as the API names it. A session has its parent's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ScopeName {
    Admin,
    Support,
    Read,
    Publish,
    Metrics,
    Portal,
    Poller,
}

impl ScopeName {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Admin => "admin",
            Self::Support => "support",
            Self::Read => "read",
            Self::Publish => "publish",
            Self::Metrics => "metrics",
            Self::Portal => "portal",
            Self::Poller => "poller",
        }
    }
}

/// The rights of someone on the operator's side who is not an admin.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Narrow {
    pub role: Role,
    /// The applications that it is confined to, if it is.
    pub apps: Option<Arc<[AppId]>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Publish,
    Read,
    Support,
}

/// The right to poll one destination.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PollerAccess {
    pub app_id: AppId,
    pub poller_id: PollerId,
    /// Those of the portal token that made it. Absent if an admin did.
    pub feature_flags: Option<Vec<Label>>,
}

/// One customer's access to one application.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Portal {
    pub app_id: AppId,
    pub capabilities: Vec<Capability>,
    /// An event type that has feature flags is hidden, unless one of them is among these.
    pub feature_flags: Vec<Label>,
    /// The operator's name for the customer's login, by which its tokens can be expired.
    pub session_id: Option<Label>,
}

/// What a portal token may do, by Svix's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum Capability {
    ViewBase,
    ViewEndpointSecret,
    ManageEndpointSecret,
    ManageTransformations,
    CreateAttempts,
    ManageEndpoint,
}

impl Capability {
    pub const ALL: [Self; 6] = [
        Self::ViewBase,
        Self::ViewEndpointSecret,
        Self::ManageEndpointSecret,
        Self::ManageTransformations,
        Self::CreateAttempts,
        Self::ManageEndpoint,
    ];

    /// The capabilities that were asked for, and those that they imply. With `read_only`, it is
    /// `ViewBase` alone.
    pub fn grant(asked: Option<&[Self]>, read_only: bool) -> Result<Vec<Self>, Invalid> {
        let asked = if read_only { &[Self::ViewBase] } else { asked.unwrap_or(&Self::ALL) };
        if !asked.contains(&Self::ViewBase) {
            return Err(Invalid::new("capabilities", "must include ViewBase"));
        }
        Ok(Self::ALL.into_iter().filter(|&it| asked.iter().any(|own| own.implies(it))).collect())
    }

    fn implies(self, other: Self) -> bool {
        match self {
            _ if self == other => true,
            Self::ManageEndpoint => Self::ManageEndpointSecret.implies(other),
            Self::ManageEndpointSecret => other == Self::ViewEndpointSecret,
            _ => false,
        }
    }
}

impl Scope {
    pub fn name(&self) -> ScopeName {
        match self {
            Self::Admin | Self::Session { narrow: None, .. } => ScopeName::Admin,
            Self::Narrow(narrow) | Self::Session { narrow: Some(narrow), .. } => {
                match narrow.role {
                    Role::Publish => ScopeName::Publish,
                    Role::Read => ScopeName::Read,
                    Role::Support => ScopeName::Support,
                }
            }
            Self::Metrics => ScopeName::Metrics,
            Self::Portal(_) => ScopeName::Portal,
            Self::Poller(_) => ScopeName::Poller,
        }
    }

    /// Whether it is a token that an admin names, lists and revokes.
    pub fn is_listed(&self) -> bool {
        matches!(self, Self::Admin | Self::Metrics | Self::Narrow(_))
    }

    pub fn narrow(&self) -> Option<&Narrow> {
        match self {
            Self::Narrow(narrow) => Some(narrow),
            Self::Session { narrow, .. } => narrow.as_ref(),
            _ => None,
        }
    }

    /// The applications that a narrow token is confined to, if it is.
    pub fn apps(&self) -> Option<&[AppId]> {
        self.narrow()?.apps.as_deref()
    }

    pub fn portal(&self) -> Option<&Portal> {
        if let Self::Portal(portal) = self { Some(portal) } else { None }
    }

    /// The application of a token that a customer may hold.
    pub fn customer(&self) -> Option<AppId> {
        match self {
            Self::Portal(Portal { app_id, .. }) | Self::Poller(PollerAccess { app_id, .. }) => {
                Some(*app_id)
            }
            Self::Admin | Self::Session { .. } | Self::Metrics | Self::Narrow(_) => None,
        }
    }

    /// The portal whose view its holder has. A poller's token sees no more than its maker did.
    pub fn portal_view(&self) -> Option<Portal> {
        let Self::Poller(PollerAccess { app_id, feature_flags, .. }) = self else {
            return self.portal().cloned();
        };
        let feature_flags = feature_flags.clone()?;
        Some(Portal { app_id: *app_id, capabilities: Vec::new(), feature_flags, session_id: None })
    }

    pub fn can(&self, capability: Capability) -> bool {
        match self.name() {
            ScopeName::Admin => true,
            ScopeName::Read | ScopeName::Support => capability == Capability::ViewBase,
            _ => self.portal().is_some_and(|it| it.capabilities.contains(&capability)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Capability::*;
    use super::*;

    #[test]
    fn managing_an_endpoint_includes_its_secret_but_not_its_attempts() {
        assert_eq!(
            Capability::grant(Some(&[ManageEndpoint, ViewBase]), false).unwrap(),
            [ViewBase, ViewEndpointSecret, ManageEndpointSecret, ManageEndpoint]
        );
    }

    #[test]
    fn read_only_wins_over_any_capability() {
        assert_eq!(Capability::grant(None, false).unwrap(), Capability::ALL);
        assert_eq!(Capability::grant(Some(&Capability::ALL), true).unwrap(), [ViewBase]);
    }
}
