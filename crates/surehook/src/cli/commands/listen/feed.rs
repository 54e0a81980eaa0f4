//! Follows a source's events. All that it knows is in this process, so nothing is left on the server.

use std::collections::BTreeMap;
use std::time::Duration;

use surehook_core::model::endpoint::Format;
use surehook_core::polling::sort_within_keys;
use surehook_types::id::{Id, MessageId};
use surehook_types::time::Timestamp;

use crate::api::http::query::List;
use crate::api::messages::MessageOut;
use crate::api::sources::feed::{
    EventFeedOut, EventFeedQuery, FeedEventOut, FeedEventState, MAX_EVENTS,
};
use crate::cli::support::client::Client;
use crate::cli::support::output::note;
use crate::cli::support::session::{PAGE_ITEMS, with_query};

const POLL: Duration = Duration::from_millis(500);

/// The withheld events that are watched. Beyond that, the oldest are given up.
const MAX_WATCHED: usize = 1_000;

/// The most pages that are read together, to put their keys in order.
const MAX_ROUNDS: usize = 4;

pub struct Feed<'a> {
    client: &'a Client,
    /// The source's path.
    source: &'a str,
    format: Format,
    iterator: Option<MessageId>,
    since: Option<Timestamp>,
    /// Each with its number.
    withheld: BTreeMap<MessageId, Option<i64>>,
    is_caught_up: bool,
    pub svix_headers: bool,
}

impl<'a> Feed<'a> {
    /// Begins at a time, or at the source's first event.
    pub fn new(
        client: &'a Client,
        source: &'a str,
        format: Format,
        since: Option<Timestamp>,
    ) -> Self {
        let (iterator, withheld, is_caught_up, svix_headers) = Default::default();
        Self { client, source, format, iterator, since, withheld, is_caught_up, svix_headers }
    }

    /// Fails if the token may not read the feed. It asks for an id that no message has.
    pub async fn check_access(&mut self) -> anyhow::Result<()> {
        self.by_id(MessageId::from_bits(0)).await.map(drop)
    }

    /// Passes over all of the source's events but this many of the latest.
    pub async fn skip_all_but(&mut self, latest: usize) -> anyhow::Result<()> {
        let path = format!("{}/msg?with_content=false&limit={}", self.source, latest + 1);
        let newest_first: List<MessageOut> = self.client.get(&path).await?;
        self.iterator = newest_first.data.get(latest).map(|message| message.id);
        Ok(())
    }

    /// An endpoint gets an event when that is released, however long ago it came.
    pub async fn watch_withheld(&mut self) -> anyhow::Result<()> {
        let path = format!("{}/withheld?with_content=false&order=descending", self.source);
        let mut iterator = None;
        while self.withheld.len() < MAX_WATCHED {
            let next = with_query(&path, (("limit", PAGE_ITEMS), ("iterator", iterator)))?;
            let page: List<MessageOut> = self.client.get(&next).await?;
            self.withheld.extend(page.data.iter().map(|message| (message.id, message.sequence)));
            if page.done {
                break;
            }
            iterator = page.iterator;
        }
        Ok(())
    }

    /// Waits for the next events. One that is withheld comes twice: as such, and once it is decided.
    pub async fn next(&mut self) -> anyhow::Result<Vec<FeedEventOut>> {
        if self.is_caught_up {
            tokio::time::sleep(POLL).await;
        }
        let mut events = Vec::new();
        // An event with a number may have been released for one that has come since its page was
        // read. Another round finds that one.
        for _ in 0..MAX_ROUNDS {
            let mut found = self.read_page().await?;
            found.extend(self.read_decided().await?);
            let is_numbered = found.iter().any(|event| event.sequence.is_some());
            events.extend(found);
            if !is_numbered {
                break;
            }
        }
        Ok(sort_within_keys(events, |event| {
            let is_ready = event.state == FeedEventState::Ready;
            event.order_key.clone().zip(event.sequence).filter(|_| is_ready)
        }))
    }

    pub async fn by_id(&mut self, id: MessageId) -> anyhow::Result<Option<FeedEventOut>> {
        Ok(self.read(EventFeedQuery { ids: vec![id], ..Default::default() }).await?.data.pop())
    }

    async fn read_page(&mut self) -> anyhow::Result<Vec<FeedEventOut>> {
        let query =
            EventFeedQuery { iterator: self.iterator, after: self.since, ..Default::default() };
        let page = self.read(query).await?;
        self.iterator = page.iterator;
        self.is_caught_up = page.done;
        for event in &page.data {
            match event.state {
                FeedEventState::Withheld => self.withheld.insert(event.id, event.sequence),
                _ => self.withheld.remove(&event.id),
            };
        }
        while self.withheld.len() > MAX_WATCHED
            && let Some((id, _)) = self.withheld.pop_first()
        {
            note(format_args!("Too many events are withheld to watch {id}. Use --replay for it."));
        }
        Ok(page.data)
    }

    /// The watched events that are no longer withheld. Those that a page is still to bring are left
    /// to that page.
    async fn read_decided(&mut self) -> anyhow::Result<Vec<FeedEventOut>> {
        let mut watched: Vec<_> = self.withheld.iter().map(|(&id, &number)| (number, id)).collect();
        watched.retain(|&(_, id)| self.is_caught_up || Some(id) <= self.iterator);
        watched.sort_unstable();
        let mut decided = Vec::new();
        for some in watched.chunks(MAX_EVENTS) {
            let ids: Vec<_> = some.iter().map(|&(_, id)| id).collect();
            let page = self.read(EventFeedQuery { ids: ids.clone(), ..Default::default() }).await?;
            for id in ids {
                let is_watched = match page.data.iter().find(|event| event.id == id) {
                    Some(event) => event.state == FeedEventState::Withheld,
                    None => !page.done,
                };
                if !is_watched {
                    self.withheld.remove(&id);
                }
            }
            decided.extend(page.data.into_iter().filter(|it| it.state != FeedEventState::Withheld));
            if !page.done {
                break;
            }
        }
        Ok(decided)
    }

    async fn read(&mut self, query: EventFeedQuery) -> anyhow::Result<EventFeedOut> {
        let query = EventFeedQuery { format: Some(self.format), ..query };
        let path = with_query(&format!("{}/feed/event", self.source), query)?;
        let page: EventFeedOut = self.client.get_when_available(&path).await?;
        self.svix_headers = page.svix_headers;
        Ok(page)
    }
}
