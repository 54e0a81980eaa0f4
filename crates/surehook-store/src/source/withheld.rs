//! Events that are stored and not forwarded: behind a gap, or until a person decides.

use std::collections::HashSet;

use surehook_core::model::notice::{Notice, SourceSubject, Withheld};
use surehook_types::id::{AppId, MessageId};
use surehook_types::message::Message;
use surehook_types::origin::ScopedKey;

use crate::error::{Error, Result};
use crate::handles::{NoticesMut, WithheldEvents, WithheldEventsMut};
use crate::history::messages::{SUMMARY, Summary};
use crate::page::{Page, PageRequest};
use crate::sql::{Batch, Query, params};

impl WithheldEvents<'_> {
    pub async fn list(
        self,
        source: AppId,
        with_payloads: bool,
        request: PageRequest<MessageId>,
    ) -> Result<Page<Message, MessageId>> {
        let query = Query::new(format!(
            "SELECT {SUMMARY} FROM withheld w JOIN messages m ON m.app_id = w.app_id AND m.id = w.message_id"
        ));
        let query = query.and("w.app_id = ?", source);
        let cursor_of = |(summary, ()): &(Summary, ())| summary.message.id;
        let page = self
            .tx
            .messages()
            .page(query, "w.message_id", with_payloads, request, cursor_of)
            .await?;
        page.try_map(|(message, ())| Ok(message))
    }

    /// Those of these messages that are withheld.
    pub async fn among(self, messages: &[(AppId, MessageId)]) -> Result<HashSet<MessageId>> {
        let batch = Batch::of(messages.iter().filter(|(app, _)| app.is_source()))
            .with("app_id", |(app, _)| app)
            .with("id", |(_, id)| id);
        let sql = "SELECT w.message_id FROM batch, withheld w
                   WHERE w.app_id == batch.app_id AND w.message_id == batch.id";
        Ok(self.tx.each(sql, batch).await?.into_iter().collect())
    }
}

impl WithheldEventsMut<'_> {
    pub(super) async fn add(self, early: Vec<Message>, doubtful: Vec<Message>) -> Result<()> {
        let rows = |messages| {
            Batch::of(messages)
                .with("app_id", |message: &Message| message.app_id)
                .with("message_id", |message| message.id)
        };
        let waiting = rows(&early)
            .with("key", |message| message.event.scoped_key())
            .with("sequence", |message| message.event.sequence);
        self.tx.insert("withheld", waiting).await?;
        let undecided =
            rows(&doubtful).with("original_id", |message| message.event.problem()?.same_body_as);
        self.tx.insert("withheld", undecided).await?;

        for Message { id, app_id, event } in &doubtful {
            let Some(problem) = event.problem().cloned() else { continue };
            let msg_id = *id;
            let msg_event_id = event.event_id.clone();
            let notice =
                |subject| Notice::Withheld(Withheld { subject, msg_id, msg_event_id, problem });
            self.tx.notices().raise_for_source(*app_id, notice).await?;
        }
        let unaddressed = early.into_iter().chain(doubtful).map(|message| (message, Vec::new()));
        self.tx.messages().store_addressed(unaddressed.collect()).await
    }

    /// Forwards an event in spite of its problem.
    pub async fn release(self, source: AppId, message: MessageId) -> Result<()> {
        self.remove(source, message).await?;
        self.tx.fan_outs().forward(source, &[message]).await
    }

    /// Decides against forwarding an event. It stays in the history.
    pub async fn dismiss(self, source: AppId, message: MessageId) -> Result<()> {
        let sql = "INSERT INTO dismissed_copies (app_id, message_id, original_id)
                   SELECT app_id, message_id, original_id FROM withheld
                   WHERE app_id = $1 AND message_id = $2 AND original_id IS NOT NULL
                   ON CONFLICT DO NOTHING";
        self.tx.execute(sql, params![source, message]).await?;
        self.remove(source, message).await?;
        let summary = self.tx.messages().summaries(&[(source, message)]).await?.pop();
        self.set_dismissed(&summary.ok_or(Error::NotFound("message"))?.message, true).await
    }

    /// Marks an event as dismissed, so that replays pass over it, or clears that mark.
    pub(crate) async fn set_dismissed(self, message: &Message, dismissed: bool) -> Result<()> {
        let Some(mut context) = message.event.context.clone() else { return Ok(()) };
        match &mut context.problem {
            Some(problem) if problem.dismissed != dismissed => problem.dismissed = dismissed,
            _ => return Ok(()),
        }
        if !dismissed {
            let sql = "DELETE FROM dismissed_copies WHERE app_id = $1 AND message_id = $2";
            self.tx.execute(sql, params![message.app_id, message.id]).await?;
        }
        self.tx.messages().save_contexts(message.app_id, &[(message.id, context)]).await
    }

    async fn remove(self, source: AppId, message: MessageId) -> Result<()> {
        let sql = "DELETE FROM withheld WHERE app_id = $1 AND message_id = $2 RETURNING key";
        match self.tx.first::<Option<ScopedKey>>(sql, params![source, message]).await? {
            Some(None) => Ok(()),
            Some(Some(_)) => {
                Err(Error::Conflict("the event waits behind a gap; skip the gap".into()))
            }
            None => Err(Error::Conflict("the event is not withheld".into())),
        }
    }
}

impl NoticesMut<'_> {
    pub(super) async fn raise_for_source(
        self,
        source_id: AppId,
        notice: impl FnOnce(SourceSubject) -> Notice,
    ) -> Result<()> {
        let Some(settings) = self.tx.sources().settings(source_id).await? else { return Ok(()) };
        let notice = notice(SourceSubject { source_id, source_uid: settings.uid });
        self.raise(settings.notify_email.as_ref(), &[notice]).await
    }
}
