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
use crate::store::Store;
use crate::tx::WriteTx;

const SELECT: &str = "SELECT id, name, scope, expires_at FROM tokens";

/// Portal tokens that one transaction ends.
const STEP: usize = 1_000;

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
    /// Call [`Store::expire_most_portal_tokens`] first, as this ends only as many as fit in a step.
    pub async fn expire_portal(self, app: AppId, sessions: &[Label], by: Timestamp) -> Result<()> {
        self.expire(&self.outlasting(app, sessions, by, 2 * STEP).await?, by).await
    }

    /// Up to `limit` of those portal tokens that would last beyond `by`.
    async fn outlasting(
        self,
        app: AppId,
        sessions: &[Label],
        by: Timestamp,
        limit: usize,
    ) -> Result<Vec<TokenId>> {
        let query =
            Query::new("SELECT id FROM tokens").and("app_id = ?", app).and("expires_at > ?", by);
        if sessions.is_empty() {
            return self.tx.select(query, &format!("ORDER BY expires_at LIMIT {limit}")).await;
        }
        let mut ids = Vec::new();
        for session in sessions {
            let query = query.clone().and("session_id = ?", session);
            ids.extend(self.tx.select::<TokenId>(query, &format!("LIMIT {limit}")).await?);
            if ids.len() >= limit {
                break;
            }
        }
        Ok(ids)
    }

    async fn expire(self, ids: &[TokenId], by: Timestamp) -> Result<()> {
        let batch = Batch::of(ids).with("id", |id| id).with("expires_at", |_| by);
        let sql =
            "UPDATE tokens SET expires_at = least(tokens.expires_at, batch.expires_at) FROM batch
                   WHERE tokens.id == batch.id";
        self.tx.execute_each(sql, batch).await
    }
}

impl Store {
    /// Ends portal tokens in steps, until the rest fit in one [`TokensMut::expire_portal`].
    pub async fn expire_most_portal_tokens(
        &self,
        app: AppId,
        sessions: &[Label],
        by: Timestamp,
    ) -> Result<()> {
        loop {
            let sessions = sessions.to_vec();
            let step = move |tx: WriteTx| async move {
                let ids = tx.tokens().outlasting(app, &sessions, by, STEP).await?;
                let are_many = ids.len() >= STEP;
                if are_many {
                    tx.tokens().expire(&ids, by).await?;
                }
                Ok::<_, Error>(are_many)
            };
            if !self.background_step(step).await? {
                return Ok(());
            }
        }
    }
}
