//! Finding messages, in one application or in all.

use std::collections::HashMap;

use surehook_core::model::application::Application;
use surehook_core::model::delivery::Status;
use surehook_core::report::explain::StatusCounts;
use surehook_types::id::{AppId, Id, MessageId};
use surehook_types::message::Message;
use surehook_types::name::Key;
use surehook_types::origin::after_every_scope;

use super::status_counts::CountAllowance;
use crate::error::Result;
use crate::handles::Messages;
use crate::history::messages::{MessageFilter, PAGE_BYTES};
use crate::page::{Page, PageRequest};
use crate::span::{Hit, Hits, Index, Span, WINDOWS};
use crate::sql::params;

#[derive(Clone, Debug, Default)]
pub struct Search {
    pub app: Option<AppId>,
    /// A message's id, event id or key.
    pub name: Option<Key>,
    /// A status that at least one of its deliveries has.
    pub status: Option<Status>,
    pub messages: MessageFilter,
    pub with_payloads: bool,
}

pub struct Found {
    /// Without its payload, unless the search asks for that.
    pub message: Message,
    pub owner: Application,
    pub deliveries: StatusCounts,
}

impl Search {
    /// The index that leaves out most of history, if there is one.
    fn index(&self) -> Option<Index<'_>> {
        let by_status = match self.status {
            Some(Status::Pending | Status::Sending) => Some(Index::Pending),
            Some(Status::Fail) => Some(Index::Failed),
            Some(Status::Canceled) => Some(Index::Canceled),
            Some(Status::Success) | None => None,
        };
        self.name.as_ref().or(self.messages.key.as_ref()).map(Index::Key).or(by_status)
    }
}

impl Messages<'_> {
    /// A page may end short, or empty, and yet not be the last.
    pub async fn search(
        self,
        search: &Search,
        request: PageRequest<MessageId>,
    ) -> Result<Page<Found, MessageId>> {
        let mut span =
            self.tx.pages().span(search.messages.since, search.messages.until, &request).await?;
        let wanted = request.limit + 1;
        let mut found = Vec::new();
        let mut stopped_at = None;
        let mut budget = CountAllowance::new();
        for window in [wanted].into_iter().chain(WINDOWS) {
            let hits = self.hits(search, span, (wanted, window)).await?;
            let (mut messages, owners) = self.matching_hits(search, &hits.rows).await?;
            if search.status.is_none() {
                messages.truncate(wanted - found.len());
            }
            let counts = self.tx.deliveries().count_by_status(&messages, &mut budget).await?;
            stopped_at = if counts.len() < messages.len() {
                messages[..counts.len()].last().map(|message| message.id.bits())
            } else {
                hits.stopped_at
            };
            for (message, mut deliveries) in messages.into_iter().zip(counts) {
                if search.status.is_none_or(|status| *deliveries.of(status) > 0) {
                    let owner = owners[&message.app_id].clone();
                    found.push(Found { message, owner, deliveries });
                }
            }
            match stopped_at {
                Some(id) if found.len() < wanted && !budget.is_spent() => span = span.past(id),
                _ => break,
            }
        }
        let backward = request.is_backward();
        let mut page =
            request.page(found, stopped_at.map(MessageId::from_bits), |found| found.message.id);
        if search.with_payloads {
            self.add_payloads(&mut page, backward).await?;
        }
        Ok(page)
    }

    /// Shortens the page first, if its payloads are large.
    async fn add_payloads(self, page: &mut Page<Found, MessageId>, backward: bool) -> Result<()> {
        let ids = |items: &[Found]| -> Vec<_> {
            items.iter().map(|found| (found.message.app_id, found.message.id)).collect()
        };
        let summaries = self.summaries(&ids(&page.items)).await?;
        let sizes: HashMap<_, _> = summaries
            .iter()
            .filter_map(|summary| Some((summary.message.id, summary.payload_bytes? as usize)))
            .collect();
        let size = |found: &Found| sizes.get(&found.message.id).copied().unwrap_or(0);
        page.shorten(PAGE_BYTES, backward, size, |found| found.message.id);

        let whole = self.by_ids(&ids(&page.items)).await?;
        let mut payloads: HashMap<_, _> =
            whole.into_iter().map(|message| (message.id, message.event.payload)).collect();
        for Found { message, .. } in &mut page.items {
            message.event.payload = payloads.remove(&message.id).flatten();
        }
        Ok(())
    }

    async fn hits(self, search: &Search, span: Span, counts: (usize, usize)) -> Result<Hits> {
        let hit = |(id, app): (u128, AppId)| Hit { id, app, parent: app.bits() };
        let mut hits = self.tx.pages().next_hits(search.index(), search.app, span, counts).await?;
        if let Some(name) = &search.name {
            let passed = hits.stopped_at.map_or(span, |id| span.through(id));
            let named = self.named(search.app, name).await?.into_iter().map(hit);
            hits.rows.extend(named.filter(|hit| passed.contains(hit.id)));
            hits.rows.sort_by_key(|hit| span.rank(hit.id));
            hits.rows.dedup_by_key(|hit| hit.id);
        }
        Ok(hits)
    }

    /// The messages that have a name as their id or as their event id.
    async fn named(self, app: Option<AppId>, name: &Key) -> Result<Vec<(u128, AppId)>> {
        let of_origin = |offset| {
            format!(
                "(SELECT e.message_id FROM event_ids e
                  WHERE e.app_id = a.id AND e.event_id >= $1 AND e.event_id < $2
                  ORDER BY e.event_id LIMIT 1 OFFSET {offset})"
            )
        };
        let sql = format!(
            "SELECT id, app_id, second IS NOT NULL
             FROM (SELECT {} AS id, a.id AS app_id, {} AS second FROM applications a WHERE {}) found
             WHERE id IS NOT NULL
             UNION ALL SELECT id, app_id, FALSE FROM messages WHERE id = $4",
            of_origin(0),
            of_origin(1),
            app.map_or("TRUE", |_| "a.id = $3"),
        );
        let params = params![name, after_every_scope(name), app, name.parse::<MessageId>().ok()];
        let mut named = Vec::new();
        for (id, owner, has_more) in self.tx.all::<(u128, AppId, bool)>(&sql, params).await? {
            named.push((id, owner));
            if has_more {
                let all = self.with_event_id(owner, name).await?;
                named.extend(all.into_iter().map(|(_, id)| (id.bits(), owner)));
            }
        }
        named.retain(|&(_, owner)| app.is_none_or(|app| app == owner));
        Ok(named)
    }

    /// The messages that the search lets through, whatever their status, and their applications.
    async fn matching_hits(
        self,
        search: &Search,
        hits: &[Hit],
    ) -> Result<(Vec<Message>, HashMap<AppId, Application>)> {
        let ids: Vec<_> = hits.iter().map(|hit| (hit.app, MessageId::from_bits(hit.id))).collect();
        let summaries = self.summaries(&ids).await?.into_iter().map(|summary| summary.message);
        let mut by_id: HashMap<_, _> = summaries.map(|message| (message.id, message)).collect();
        let mut messages: Vec<_> = ids.iter().filter_map(|(_, id)| by_id.remove(id)).collect();
        messages.retain(|message| search.messages.matches_content(&message.event));
        self.tx.visibility().retain_visible(&mut messages).await?;

        // An application that is being deleted still has messages.
        let owners =
            self.tx.applications().by_ids(messages.iter().map(|message| message.app_id)).await?;
        messages.retain(|message| owners.contains_key(&message.app_id));
        Ok((messages, owners))
    }
}
