//! Finding the filters' results that fan-outs and tasks need. See [`crate::filtering`].

use std::collections::HashMap;
use std::time::Duration;

use surehook_core::model::endpoint::{Endpoint, Subscription};
use surehook_types::id::{AppId, MessageId};
use surehook_types::message::{Event, Message};

use crate::computing::{SMALL_COST, compute};
use crate::error::{Error, Result};
use crate::filtering::TimeSlice;
use crate::handles::{Messages, Routes};
use crate::history::messages::Summary;
use crate::reference::Ref;
use crate::shared::filter_results::EventResults;
use crate::shared::routes::FilteredRoutes;
use crate::store::Store;
use crate::submission::Publish;
use crate::tx::ReadTx;

/// A publisher waits this long for its filters, and then leaves them to a deferred fan-out.
const MAX_WAIT: Duration = Duration::from_millis(100);

/// One turn reads at most this many messages, and this much payload unless one alone is larger.
const TURN_MESSAGES: usize = 250;
const TURN_BYTES: usize = 1 << 20;

/// Messages that an endpoint's types and channels cover, by what its filter has said of them.
#[derive(Default)]
pub(crate) struct Wanted {
    pub matching: Vec<MessageId>,
    pub unknown: Vec<MessageId>,
}

impl Store {
    /// Applies the filters that a request's application last had. Returns each event's results, or
    /// nothing if no filter is known. Results may be lacking.
    pub(super) async fn filter_ahead(&self, publish: &Publish) -> Vec<EventResults> {
        let cache = &self.database.shared.routes;
        let routes = match &publish.app {
            Ref::Id(app) => cache.filtered(*app),
            Ref::Uid(uid) => cache.filtered_by_uid(uid),
        };
        let Some(routes) = routes else { return Vec::new() };
        let cost = cost_of(&routes, publish.events.iter().flatten());
        let app = routes.app;
        let events = publish.events.clone();
        let apply = move || {
            let mut slice = TimeSlice::start(cost);
            let results = |event: &Result<Event, _>| match event {
                Ok(event) => slice.apply(event, routes.filters_for(event)),
                Err(_) => EventResults::new(),
            };
            events.iter().map(results).collect()
        };
        // Boxed, so that a publish with no filter does not carry its state.
        match Box::pin(tokio::time::timeout(MAX_WAIT, compute(app, cost, apply))).await {
            Ok(Ok(results)) => results,
            _ => Vec::new(),
        }
    }

    /// Spends one turn on the filters that an application's steps have asked about, if any have.
    pub(crate) async fn answer_filter_questions(&self, app: AppId) -> Result<()> {
        let known = &self.database.shared.filter_results;
        let mut questions = known.take_questions(app);
        if questions.is_empty() {
            return Ok(());
        }
        let ids: Vec<_> = questions.keys().take(TURN_MESSAGES).copied().collect();
        let read =
            move |tx: ReadTx| async move { tx.messages().read_within(app, &ids, TURN_BYTES).await };
        let messages = self.database.read(read).await?;

        let shared = self.database.shared.clone();
        let apply = move || {
            let mut slice = TimeSlice::start(usize::MAX);
            for (id, message) in messages {
                let Some(filters) = questions.get_mut(&id) else { continue };
                let results = match message {
                    Some(message) => slice.apply(&message.event, &*filters),
                    None => filters.iter().map(|filter| (filter.id(), false)).collect(),
                };
                filters.retain(|filter| !results.contains_key(&filter.id()));
                shared.filter_results.note(app, id, &results);
            }
            questions.retain(|_, filters| !filters.is_empty());
            shared.filter_results.put_back(app, questions);
        };
        compute(app, usize::MAX, apply).await
    }
}

/// The cost of applying every filter to every event. It is exact only while it is small.
fn cost_of<'a>(routes: &FilteredRoutes, events: impl Iterator<Item = &'a Event>) -> usize {
    let mut costs = events.flat_map(|event| routes.filters().map(|filter| filter.cost(event)));
    let add = |sum: usize, cost| Some(sum + cost).filter(|&sum| sum <= SMALL_COST);
    costs.try_fold(0, add).unwrap_or(usize::MAX)
}

impl Routes<'_> {
    /// Call this after saving an endpoint. This node's publishers then apply its filter at once, so
    /// that their next messages need not be deferred.
    pub async fn expect_filter_of(self, endpoint: &Endpoint) -> Result<()> {
        if endpoint.settings.filter.is_none() {
            return Ok(());
        }
        let app = endpoint.app_id;
        let owner = self.tx.applications().by_ids([app]).await?.remove(&app);
        let cache = &self.tx.shared().routes;
        cache.expect(app, endpoint.settings.subscription());
        if let Some(uid) = owner.filter(|_| !app.is_source()).and_then(|owner| owner.settings.uid) {
            cache.note_uid(&uid, app);
        }
        Ok(())
    }
}

impl Messages<'_> {
    /// The first of these messages, with as many payloads as fit in `bytes`, and at least one. A
    /// message that has been deleted is `None`.
    pub(crate) async fn read_within(
        self,
        app: AppId,
        ids: &[MessageId],
        bytes: usize,
    ) -> Result<Vec<(MessageId, Option<Message>)>> {
        let mut ids: Vec<_> = ids.iter().map(|&id| (app, id)).collect();
        let size = |summary: Summary| (summary.message.id, summary.payload_bytes.unwrap_or(0));
        let sizes: HashMap<_, _> = self.summaries(&ids).await?.into_iter().map(size).collect();
        let mut total = 0;
        let fitting = ids.iter().take_while(|(_, id)| {
            total += sizes.get(id).map_or(0, |&size| size as usize);
            total <= bytes
        });
        let count = fitting.count().max(1);
        ids.truncate(count);

        let messages = self.by_ids(&ids).await?.into_iter();
        let mut messages: HashMap<_, _> = messages.map(|message| (message.id, message)).collect();
        Ok(ids.into_iter().map(|(_, id)| (id, messages.remove(&id))).collect())
    }

    /// Which of these messages a subscription wants, by the results that are known already.
    pub(crate) fn known_wanted(
        self,
        app: AppId,
        subscription: &Subscription,
        messages: &[Summary],
    ) -> Wanted {
        let covered = messages.iter().filter(|it| subscription.covers(&it.message.event));
        let covered: Vec<_> = covered.map(|summary| summary.message.id).collect();
        let Some(filter) = &subscription.filter else {
            return Wanted { matching: covered, unknown: Vec::new() };
        };
        let results = self.tx.shared().filter_results.of(app, filter, &covered);
        let mut wanted = Wanted::default();
        for (id, result) in covered.into_iter().zip(results) {
            match result {
                Some(true) => wanted.matching.push(id),
                Some(false) => {}
                None => wanted.unknown.push(id),
            }
        }
        wanted
    }

    /// Asks that a subscription's filter be applied to these messages, after this transaction.
    pub(crate) fn ask_filter(self, app: AppId, subscription: &Subscription, ids: &[MessageId]) {
        if let Some(filter) = &subscription.filter {
            self.tx.shared().filter_results.ask(app, ids.iter().map(|&id| (id, filter.clone())));
        }
    }

    /// Keeps the messages that a task may send to an endpoint: those that it wants now, and test
    /// events, which have never had to match. Fails with [`Error::FilterPending`] until that is known.
    pub(crate) fn retain_wanted(self, endpoint: &Endpoint, all: &mut Vec<Summary>) -> Result<()> {
        let subscription = endpoint.settings.subscription();
        let Wanted { matching, unknown } = self.known_wanted(endpoint.app_id, &subscription, all);
        if !unknown.is_empty() {
            self.ask_filter(endpoint.app_id, &subscription, &unknown);
            return Err(Error::FilterPending(endpoint.app_id));
        }
        all.retain(|Summary { message, .. }| {
            message.event.stays_with_its_endpoint() || matching.contains(&message.id)
        });
        Ok(())
    }
}
