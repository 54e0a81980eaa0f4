//! Tokens, of which only a hash is kept.

use aws_lc_rs::digest;
use bytes::Bytes;
use surehook_core::access::token::{Portal, Scope, Token};
use surehook_types::id::{AppId, TokenId};
use surehook_types::name::Label;
use surehook_types::time::Timestamp;

use crate::error::{Error, Result};
use crate::handles::{Tokens, TokensMut};
use crate::page::{Page, PageRequest};
use crate::reference::Ref;
use crate::sql::{Batch, FromRow, Json, Query, Row, params};

const SELECT: &str = "SELECT id, name, scope, expires_at FROM tokens";

pub type TokenHash = [u8; 32];

/// Tokens are long and random, so a fast hash is enough.
pub fn hash_token(token: impl AsRef<[u8]>) -> TokenHash {
    *digest::digest(&digest::SHA256, token.as_ref()).as_ref().first_chunk().expect("32 bytes")
}

impl FromRow for Token {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self { id: row.take()?, name: row.take()?, scope: row.json()?, expires_at: row.take()? })
    }
}

impl Tokens<'_> {
    /// A session lasts no longer than its parent, and a portal token no longer than its application.
    pub async fn find(self, hash: TokenHash) -> Result<Option<Token>> {
        let sql = format!("{SELECT} WHERE hash = $1");
        let Some(token) = self.tx.first::<Token>(&sql, params![Bytes::from_owner(hash)]).await?
        else {
            return Ok(None);
        };
        Ok(match token.scope {
            Scope::Session { parent: Some(parent) } => {
                self.find_listed(parent).await?.map(|parent| Token {
                    expires_at: Timestamp::earliest(token.expires_at, parent.expires_at),
                    ..token
                })
            }
            Scope::Portal(Portal { app_id, .. }) => {
                self.tx.applications().find(&Ref::Id(app_id)).await?.map(|_| token)
            }
            _ => Some(token),
        })
    }

    /// An admin or metrics token.
    pub async fn get(self, id: TokenId) -> Result<Token> {
        self.find_listed(id).await?.ok_or(Error::NotFound("token"))
    }

    async fn find_listed(self, id: TokenId) -> Result<Option<Token>> {
        self.tx.first(&format!("{SELECT} WHERE id = $1 AND listed"), params![id]).await
    }

    /// Lists the admin and metrics tokens.
    pub async fn list(self, request: PageRequest<TokenId>) -> Result<Page<Token, TokenId>> {
        let query = Query::new(SELECT).and_sql("listed");
        self.tx.pages().by_id(query, "id", request, |token: &Token| token.id).await
    }
}

impl TokensMut<'_> {
    pub async fn create(self, token: &Token, hash: TokenHash) -> Result<()> {
        let Token { id, name, scope, expires_at } = token;
        let sql =
            "INSERT INTO tokens (id, hash, name, scope, listed, app_id, session_id, expires_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8)";
        let params = params![
            id,
            Bytes::from_owner(hash),
            name,
            Json(scope),
            matches!(scope, Scope::Admin | Scope::Metrics),
            scope.portal().map(|portal| portal.app_id),
            scope.portal().and_then(|portal| portal.session_id.as_ref()),
            expires_at,
        ];
        self.tx.execute(sql, params).await
    }

    /// Saves a token's name and expiry.
    pub async fn update(self, token: &Token) -> Result<()> {
        let sql = "UPDATE tokens SET name = $2, expires_at = $3 WHERE id = $1";
        self.tx.execute(sql, params![token.id, token.name, token.expires_at]).await
    }

    pub async fn revoke(self, id: TokenId) -> Result<()> {
        let revoked =
            self.tx.first("DELETE FROM tokens WHERE id = $1 RETURNING id", params![id]).await?;
        revoked.map(|_: TokenId| ()).ok_or(Error::NotFound("token"))
    }

    /// Ends an application's portal tokens by a time: those of the given sessions, or else all.
    pub async fn expire_portal(self, app: AppId, sessions: &[Label], by: Timestamp) -> Result<()> {
        if sessions.is_empty() {
            let sql = "UPDATE tokens SET expires_at = least(expires_at, $2) WHERE app_id = $1";
            return self.tx.execute(sql, params![app, by]).await;
        }
        let batch = Batch::of(sessions)
            .with("app_id", |_| app)
            .with("session_id", |id| id)
            .with("expires_at", |_| by);
        let sql =
            "UPDATE tokens SET expires_at = least(tokens.expires_at, batch.expires_at) FROM batch
                   WHERE tokens.app_id == batch.app_id AND tokens.session_id == batch.session_id";
        self.tx.execute_each(sql, batch).await
    }
}
