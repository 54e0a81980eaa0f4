//! What an application's pollers want, and why one passes over a message.

use surehook_core::model::endpoint::{FilterInput, Miss, Subscription};
use surehook_core::polling::Poller;
use surehook_types::id::{AppId, MessageId, PollerId};

use crate::computing::compute;
use crate::error::Result;
use crate::handles::Pollers;
use crate::history::missed::MAX_COST;
use crate::page::PageRequest;

/// The pollers that are asked.
const NEWEST: PageRequest<PollerId> = PageRequest { limit: 50, descending: true, cursor: None };

impl Pollers<'_> {
    /// What each of an application's pollers wants, unless it has too many to ask, or one that this
    /// node cannot read. A disabled one counts, since its messages are kept for it.
    pub async fn subscriptions(self, app: AppId) -> Result<Option<Vec<Subscription>>> {
        let pollers = self.list(app, NEWEST).await?.items;
        let are_all = self.count(app, NEWEST.limit as u32 + 1).await? as usize == pollers.len();
        Ok(are_all.then(|| pollers.iter().map(|poller| poller.settings.subscription()).collect()))
    }

    /// Those of an application's newest pollers that do not want a message, by their present
    /// settings. Fewer are asked if their filters would cost too much.
    pub async fn unwanted_by(self, app: AppId, id: MessageId) -> Result<Vec<(Poller, Miss)>> {
        let mut page = self.list(app, NEWEST).await?;
        let event = self.tx.messages().get(app, id).await?.event;

        let cost_of = |it: &Poller| it.settings.filter.as_ref().map_or(0, |it| it.cost(&event));
        page.shorten(MAX_COST, false, cost_of, |poller| poller.id);
        let cost = page.items.iter().map(cost_of).sum();
        let explain = move || {
            let input = FilterInput::new(&event);
            let with_miss = |poller: Poller| {
                let miss = poller.settings.subscription().miss_of_input(&event, &input)?;
                Some((poller, miss))
            };
            page.items.into_iter().filter_map(with_miss).collect()
        };
        compute(app, cost, explain).await
    }
}
