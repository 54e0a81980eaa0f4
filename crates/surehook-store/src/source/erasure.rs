//! What erasing a source's message must remove, beside the payload itself.

use std::collections::BTreeSet;

use surehook_core::source::QUERY_HEADER;
use surehook_types::id::{AppId, MessageId};
use surehook_types::message::Context;

use crate::error::Result;
use crate::handles::{ErasuresMut, MessagesMut};
use crate::sql::{Batch, Json};

impl ErasuresMut<'_> {
    /// Returns these messages, with the requests that were withheld or dismissed for having the
    /// same bodies. They all stop waiting for a person, since there will be nothing left to
    /// release.
    pub(crate) async fn gather_copies(
        self,
        app: AppId,
        messages: &[MessageId],
    ) -> Result<Vec<MessageId>> {
        if !app.is_source() {
            return Ok(messages.to_vec());
        }
        let batch = || Batch::of(messages).with("app_id", |_| app).with("id", |id| id);
        // This takes two statements because, in one, SQLite would walk all of the source's withheld
        // events.
        let sql = "SELECT w.message_id FROM batch, withheld w
                   WHERE w.app_id == batch.app_id AND w.original_id == batch.id
                     AND w.original_id IS NOT NULL";
        let copies: Vec<MessageId> = self.tx.each(sql, batch()).await?;
        let copies = Batch::of(&copies).with("app_id", |_| app).with("id", |id| id);
        let sql = "DELETE FROM withheld USING batch
                   WHERE withheld.app_id == batch.app_id AND withheld.message_id == batch.id
                   RETURNING message_id";
        let mut all: BTreeSet<MessageId> = self.tx.each(sql, copies).await?.into_iter().collect();
        let sql = "DELETE FROM dismissed_copies USING batch
                   WHERE dismissed_copies.app_id == batch.app_id
                     AND dismissed_copies.original_id == batch.id
                   RETURNING message_id";
        all.extend(self.tx.each::<MessageId>(sql, batch()).await?);
        all.extend(messages);
        // A message that waits behind a gap stays withheld, so that its number is not missed later.
        let sql = "DELETE FROM withheld USING batch
                   WHERE withheld.app_id == batch.app_id AND withheld.message_id == batch.id
                     AND withheld.key IS NULL";
        self.tx.execute_each(sql, batch()).await?;
        Ok(all.into_iter().collect())
    }

    /// Removes the query that each message's request had.
    pub(crate) async fn erase_queries(self, app: AppId, messages: &[MessageId]) -> Result<()> {
        if !app.is_source() {
            return Ok(());
        }
        let ids: Vec<_> = messages.iter().map(|&id| (app, id)).collect();
        let mut changed = Vec::new();
        for summary in self.tx.messages().summaries(&ids).await? {
            let Some(mut context) = summary.message.event.context else { continue };
            if context.headers.remove(QUERY_HEADER).is_some() {
                changed.push((summary.message.id, context));
            }
        }
        self.tx.messages().save_contexts(app, &changed).await
    }
}

impl MessagesMut<'_> {
    pub(super) async fn save_contexts(
        self,
        app: AppId,
        contexts: &[(MessageId, Box<Context>)],
    ) -> Result<()> {
        let batch = Batch::of(contexts)
            .with("app_id", |_| app)
            .with("id", |(id, _)| id)
            .with("context", |(_, context)| Json(context));
        let sql = "UPDATE messages SET context = batch.context FROM batch
                   WHERE messages.app_id == batch.app_id AND messages.id == batch.id";
        self.tx.execute_each(sql, batch).await
    }
}
