//! Erasing a payload, with every copy of it.
//!
//! A receiver's reply may quote the payload, and a source may have kept the request's duplicates.
//! Notices and the answers to idempotent requests never hold a payload, so they need no erasing.

use surehook_core::model::delivery::Ending;
use surehook_types::id::{AppId, Id, MessageId, Position};

use super::chores::Chore;
use crate::error::Result;
use crate::handles::ErasuresMut;
use crate::sql::{Batch, params};

/// Messages that this transaction has locked, so no resend can give them a new delivery.
pub(super) struct LockedMessages(Vec<(AppId, MessageId)>);

impl LockedMessages {
    pub fn ids(&self) -> &[(AppId, MessageId)] {
        &self.0
    }
}

fn batch(messages: &[(AppId, MessageId)]) -> Batch {
    Batch::of(messages).with("app_id", |(app, _)| app).with("id", |(_, id)| id).into()
}

impl ErasuresMut<'_> {
    /// Erases payloads, and cancels the deliveries that still needed them. Once it has committed,
    /// [`Store::wait_for_chores`](crate::Store::wait_for_chores) waits for what did not fit in this
    /// transaction, and then [`Store::finish_erasing`](crate::Store::finish_erasing) clears the
    /// database's files.
    pub async fn expunge(self, app: AppId, messages: &[MessageId]) -> Result<()> {
        let ids: Vec<_> = messages.iter().map(|&id| (app, id)).collect();
        let (now, later) = messages.split_at(self.tx.messages().fitting_in_step(&ids).await?);
        let later: Vec<_> = later.iter().map(|&id| Chore::Erase(id)).collect();
        self.tx.chores().queue(app, &later).await?;

        let messages = self.gather_copies(app, now).await?;
        let ids: Vec<_> = messages.iter().map(|&id| (app, id)).collect();
        // Lanes are locked before messages.
        self.cancel_as_expunged(&ids).await?;
        self.erase_queries(app, &messages).await?;
        self.blank_payloads(&ids).await?;
        if self.tx.is_clustered() {
            // A resend may have committed in between.
            self.cancel_as_expunged(&ids).await?;
        }
        self.erase_copies(&ids).await
    }

    /// Locks up to `limit` messages whose payloads' own retention has run out.
    pub(super) async fn lock_expired(self, limit: usize) -> Result<LockedMessages> {
        let sql = "SELECT app_id, id FROM messages WHERE erase_at <= $1 ORDER BY erase_at LIMIT $2
                   FOR UPDATE SKIP LOCKED";
        Ok(LockedMessages(self.tx.all(sql, params![self.tx.now(), limit]).await?))
    }

    /// Erases the payloads of messages that no delivery needs.
    pub(super) async fn erase_unneeded(
        self,
        locked: &LockedMessages,
        messages: &[(AppId, MessageId)],
    ) -> Result<()> {
        debug_assert!(messages.iter().all(|message| locked.ids().contains(message)));
        self.blank_payloads(messages).await?;
        self.erase_copies(messages).await
    }

    /// Call this for messages whose attempts were just saved, although their deliveries had ended
    /// during the request. If a message was erased or deleted meanwhile, its reply must not outlive
    /// it.
    pub(crate) async fn erase_late_replies(self, messages: &[(AppId, MessageId)]) -> Result<()> {
        for &(app, id) in messages {
            match self.tx.messages().lock_shared(app, &[id]).await?.pop() {
                Some(summary) if summary.payload_bytes.is_some() => {}
                Some(_) => {
                    self.erase_replies_to(&[(app, id)], Position::first_at(self.tx.id_time()))
                        .await?
                }
                None => self.tx.messages().delete(&[(app, id)]).await?,
            }
        }
        Ok(())
    }

    async fn cancel_as_expunged(self, messages: &[(AppId, MessageId)]) -> Result<()> {
        let deliveries = self.tx.deliveries().of_messages(messages).await?.into_iter();
        let pending: Vec<_> = deliveries
            .filter(|(.., delivery)| delivery.ending.is_none())
            .map(|(message, endpoint, _)| (endpoint, message))
            .collect();
        self.tx.deliveries().cancel_pending(&pending, Ending::Expunged).await
    }

    pub(crate) async fn blank_payloads(self, messages: &[(AppId, MessageId)]) -> Result<()> {
        if messages.is_empty() {
            return Ok(());
        }
        self.tx.connection().note_erasure();
        let sql = "UPDATE messages SET payload = NULL, uncompressed_bytes = NULL, erase_at = NULL
                   FROM batch
                   WHERE messages.app_id == batch.app_id AND messages.id == batch.id";
        self.tx.execute_each(sql, batch(messages)).await
    }

    async fn erase_copies(self, messages: &[(AppId, MessageId)]) -> Result<()> {
        self.erase_replies_to(messages, Position::from_bits(0)).await?;
        let inbound: Vec<_> = messages.iter().copied().filter(|(app, _)| app.is_source()).collect();
        let sql = "DELETE FROM incidents USING batch
                   WHERE incidents.app_id == batch.app_id AND incidents.original_id == batch.id
                     AND incidents.original_id IS NOT NULL";
        self.tx.execute_each(sql, batch(&inbound)).await
    }

    /// Erases the replies of the attempts that were recorded from the position `first` on.
    async fn erase_replies_to(
        self,
        messages: &[(AppId, MessageId)],
        first: Position,
    ) -> Result<()> {
        if messages.is_empty() {
            return Ok(());
        }
        self.tx.connection().note_erasure();
        let batch = Batch::of(messages)
            .with("app_id", |(app, _)| app)
            .with("id", |(_, id)| id)
            .with("lowest", |_| first);
        let sql = "UPDATE attempts SET response = '' FROM batch
                   WHERE attempts.app_id == batch.app_id AND attempts.message_id == batch.id
                     AND attempts.place >= batch.lowest AND attempts.response <> ''";
        self.tx.execute_each(sql, batch).await
    }
}
