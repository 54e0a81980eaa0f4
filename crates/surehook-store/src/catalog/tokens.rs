//! Tokens, of which only a hash is kept.

use aws_lc_rs::digest;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use surehook_core::access::token::{PollerAccess, Portal, Scope, Token};
use surehook_core::audit::Actor;
use surehook_types::Invalid;
use surehook_types::id::{AppId, Id, TokenId};
use surehook_types::name::Label;
use surehook_types::time::{MINUTE, Timestamp};

use crate::auditor::Auditor;
use crate::error::{Error, Result};
use crate::handles::{Tokens, TokensMut};
use crate::page::{Page, PageRequest};
use crate::reference::Ref;
use crate::sql::{Batch, FromRow, Json, Query, Row, params};
use crate::store::Store;
use crate::tx::WriteTx;

const COLUMNS: &str = "id, name, scope, expires_at, updated_at, created_by, last_used_at";

/// Tokens that one transaction changes.
const STEP: usize = 1_000;

/// A count of portal tokens stops here.
const MAX_COUNT: i64 = 1_000;

pub type TokenHash = [u8; 32];

#[derive(Clone, Debug)]
pub struct TokenRecord {
    pub token: Token,
    pub updated_at: Timestamp,
    /// Only a listed token has these two.
    pub created_by: Option<Actor>,
    pub last_used_at: Option<Timestamp>,
}

/// An application's portal tokens, in sum.
#[derive(Clone, Copy, Debug)]
pub struct PortalTokens {
    /// Those that have not expired.
    pub count: i64,
    pub is_exact: bool,
    /// When the latest was made, or else the application.
    pub updated_at: Timestamp,
}

/// Which of an application's portal tokens are to end, and when. It covers no token that is made
/// later, so it can be carried out again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PortalExpiry {
    pub app: AppId,
    /// Only the tokens of these sessions, if there are any.
    pub sessions: Vec<Label>,
    /// Only the tokens with lower ids.
    pub before: TokenId,
    pub by: Timestamp,
}

/// Tokens are long and random, so a fast hash is enough.
pub fn hash_token(token: impl AsRef<[u8]>) -> TokenHash {
    *digest::digest(&digest::SHA256, token.as_ref()).as_ref().first_chunk().expect("32 bytes")
}

impl FromRow for Token {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self { id: row.take()?, name: row.take()?, scope: row.json()?, expires_at: row.take()? })
    }
}

impl FromRow for TokenRecord {
    fn from_row(row: &mut Row) -> Result<Self> {
        let token = Token::from_row(row)?;
        let updated_at: Option<Timestamp> = row.take()?;
        Ok(Self {
            updated_at: updated_at.unwrap_or(token.id.time()),
            token,
            created_by: row.take::<Option<_>>()?.map(|Json(actor)| actor),
            last_used_at: row.take()?,
        })
    }
}

impl Tokens<'_> {
    /// Looks up a token that someone has shown, which counts as a use of it.
    ///
    /// A session lasts no longer than its parent, and a portal's or a poller's token no longer
    /// than its application.
    pub async fn find(self, hash: TokenHash) -> Result<Option<Token>> {
        let sql = format!("SELECT {COLUMNS} FROM tokens WHERE hash = $1");
        let found = self.tx.first(&sql, params![Bytes::from_owner(hash)]).await?;
        let Some(record) = found else { return Ok(None) };
        self.note_use(&record);
        let token = record.token;
        Ok(match token.scope {
            Scope::Session { parent: Some(id), .. } => {
                let parent = self.find_listed(id).await?.inspect(|parent| self.note_use(parent));
                parent.map(|TokenRecord { token: parent, .. }| Token {
                    id: token.id,
                    scope: Scope::Session {
                        parent: Some(id),
                        narrow: parent.scope.narrow().cloned(),
                    },
                    expires_at: Timestamp::earliest(token.expires_at, parent.expires_at),
                    name: parent.name,
                })
            }
            Scope::Portal(Portal { app_id, .. }) | Scope::Poller(PollerAccess { app_id, .. }) => {
                self.tx.applications().find(&Ref::Id(app_id)).await?.map(|_| token)
            }
            _ => Some(token),
        })
    }

    /// A use is saved later and at most once a minute, so that no request waits for a write.
    fn note_use(self, TokenRecord { token, last_used_at, .. }: &TokenRecord) {
        let now = self.tx.now();
        let works = token.expires_at.is_none_or(|end| end > now);
        if token.scope.is_listed() && works && last_used_at.is_none_or(|at| at + MINUTE <= now) {
            self.tx.shared().token_uses.lock().expect("never poisoned").insert(token.id, now);
        }
    }

    /// A token that is [listed](Scope::is_listed).
    pub async fn get(self, id: TokenId) -> Result<TokenRecord> {
        self.find_listed(id).await?.ok_or(Error::NotFound("token"))
    }

    async fn find_listed(self, id: TokenId) -> Result<Option<TokenRecord>> {
        let sql = format!("SELECT {COLUMNS} FROM tokens WHERE id = $1 AND listed");
        self.tx.first(&sql, params![id]).await
    }

    pub async fn list(self, request: PageRequest<TokenId>) -> Result<Page<TokenRecord, TokenId>> {
        let query = Query::new(format!("SELECT {COLUMNS} FROM tokens")).and_sql("listed");
        self.tx.pages().by_id(query, "id", request, |it: &TokenRecord| it.token.id).await
    }

    pub async fn of_portal(self, app: AppId) -> Result<PortalTokens> {
        let sql = format!(
            "SELECT (SELECT count(*) FROM (SELECT 1 FROM tokens WHERE app_id = $1 AND expires_at > $2
                                           ORDER BY expires_at LIMIT {MAX_COUNT} + 1) counted),
                    (SELECT id FROM tokens WHERE app_id = $1 AND NOT listed
                     ORDER BY id DESC LIMIT 1)"
        );
        let (count, latest): (i64, Option<TokenId>) =
            self.tx.first(&sql, params![app, self.tx.now()]).await?.unwrap_or_default();
        Ok(PortalTokens {
            count: count.min(MAX_COUNT),
            is_exact: count <= MAX_COUNT,
            updated_at: latest.map_or(app.time(), TokenId::time),
        })
    }
}

impl TokensMut<'_> {
    pub async fn create(self, token: &Token, hash: TokenHash) -> Result<()> {
        let Token { id, name, scope, expires_at } = token;
        let sql =
            "INSERT INTO tokens (id, hash, name, scope, listed, app_id, session_id, expires_at,
                                 created_by)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)";
        let maker = self.tx.auditor().with(|draft| draft.actor().clone());
        let params = params![
            id,
            Bytes::from_owner(hash),
            name,
            Json(scope),
            scope.is_listed(),
            scope.portal().map(|portal| portal.app_id),
            scope.portal().and_then(|portal| portal.session_id.as_ref()),
            expires_at,
            maker.filter(|_| scope.is_listed()).map(Json),
        ];
        self.tx.auditor().note(None, Some(token));
        self.tx.execute(sql, params).await
    }

    /// Lets `edit` change a listed token's name, scope and expiry.
    pub async fn update(
        self,
        id: TokenId,
        edit: impl FnOnce(Token) -> Result<Token, Invalid>,
    ) -> Result<TokenRecord> {
        self.tx.execute("SELECT id FROM tokens WHERE id = $1 FOR UPDATE", params![id]).await?;
        let before = self.get(id).await?;
        let (token, updated_at) = (edit(before.token.clone())?, self.tx.now());
        let sql = "UPDATE tokens SET name = $2, scope = $3, expires_at = $4, updated_at = $5
                   WHERE id = $1";
        let params = params![id, token.name, Json(&token.scope), token.expires_at, updated_at];
        self.tx.execute(sql, params).await?;
        self.tx.auditor().note(Some(&before.token), Some(&token));
        Ok(TokenRecord { token, updated_at, ..before })
    }

    /// Returns when the token was last changed.
    pub async fn revoke(self, id: TokenId) -> Result<Timestamp> {
        let sql = format!("DELETE FROM tokens WHERE id = $1 RETURNING {COLUMNS}");
        let revoked: Option<TokenRecord> = self.tx.first(&sql, params![id]).await?;
        let TokenRecord { token, updated_at, .. } = revoked.ok_or(Error::NotFound("token"))?;
        // A session's rights are its parent's, so its own row would misstate them.
        if !matches!(token.scope, Scope::Session { .. }) {
            self.tx.auditor().note(Some(&token), None);
        }
        Ok(updated_at)
    }

    async fn save_uses(self, uses: &[(TokenId, Timestamp)]) -> Result<()> {
        let batch = Batch::of(uses).with("id", |(id, _)| id).with("at", |(_, at)| at);
        let sql =
            "UPDATE tokens SET last_used_at = batch.at FROM batch WHERE tokens.id == batch.id";
        self.tx.execute_each(sql, batch).await
    }

    /// Ends a step's worth of the tokens, and returns whether there may be more.
    async fn expire_next(self, expiry: &PortalExpiry) -> Result<bool> {
        let ids = self.outlasting(expiry).await?;
        let batch = Batch::of(&ids).with("id", |id| id).with("expires_at", |_| expiry.by);
        let sql =
            "UPDATE tokens SET expires_at = least(tokens.expires_at, batch.expires_at) FROM batch
                   WHERE tokens.id == batch.id";
        self.tx.execute_each(sql, batch).await?;
        Ok(ids.len() >= STEP)
    }

    /// About a step's worth of the tokens that would last for too long.
    async fn outlasting(self, expiry: &PortalExpiry) -> Result<Vec<TokenId>> {
        let query = Query::new("SELECT id FROM tokens").and("app_id = ?", expiry.app);
        let query = query.and("expires_at > ?", expiry.by).and("id < ?", expiry.before);
        if expiry.sessions.is_empty() {
            return self.tx.select(query, &format!("ORDER BY expires_at LIMIT {STEP}")).await;
        }
        let mut ids = Vec::new();
        for session in &expiry.sessions {
            let query = query.clone().and("session_id = ?", session);
            ids.extend(self.tx.select::<TokenId>(query, &format!("LIMIT {STEP}")).await?);
            if ids.len() >= STEP {
                break;
            }
        }
        Ok(ids)
    }
}

impl Store {
    /// Saves when tokens were last used. One that fails to be saved is noted again at its next use.
    pub async fn save_token_uses(&self) -> Result<()> {
        let noted = &self.database.shared.token_uses;
        let uses = Vec::from_iter(std::mem::take(&mut *noted.lock().expect("never poisoned")));
        for step in uses.chunks(STEP).map(<[_]>::to_vec) {
            let save = move |tx: WriteTx| async move { tx.tokens().save_uses(&step).await };
            self.background_step(save).await?;
        }
        Ok(())
    }

    /// Ends portal tokens, in as many transactions as that takes.
    pub async fn expire_portal_tokens(&self, expiry: &PortalExpiry) -> Result<()> {
        // The request that decided this is in the audit log already.
        let store = self.clone().audited_by(Auditor::default());
        loop {
            let expiry = expiry.clone();
            let step = move |tx: WriteTx| async move { tx.tokens().expire_next(&expiry).await };
            if !store.write(step).await? {
                return Ok(());
            }
        }
    }
}
