//! An event's rows in every mailbox that this node has: where it came from, and whether it was handled.

mod wording;

use std::fmt::Display;

use axum::Json;
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use surehook_core::model::endpoint::Link;
use surehook_mailbox::operate::{Action, Arrival, InboxRow, OutboxRow, Side, State};
use surehook_mailbox::{Envelope, Error, Mailbox};
use surehook_types::id::Id;
use surehook_types::message::Message;
use surehook_types::name::{Label, Uid};
use surehook_types::time::Timestamp;
use tokio::time::timeout;
use utoipa::{IntoParams, ToSchema};
pub use wording::{REPLAY_RUNS_NO_HANDLER, handling_summary};

use crate::api::access::{Authorized, Routes, routes, to};
use crate::api::http::query::Query;
use crate::bridge::{BoundMailbox, Connections};
use crate::metrics::STATUS_TIMEOUT;

pub fn routes() -> Routes {
    routes![search_mailboxes]
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct EventRowsOut {
    pub outbox: Vec<EventOutboxRowOut>,
    pub inbox: Vec<EventInboxRowOut>,
    /// For people: why rows may be missing from these.
    pub warnings: Vec<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct EventOutboxRowOut {
    pub mailbox: Uid,
    pub row: OutboxRow,
    /// For people. Its wording may change.
    pub explanation: String,
    pub actions: Vec<Action>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EventInboxRowOut {
    pub mailbox: Uid,
    pub source: String,
    pub received_at: Timestamp,
    /// Absent once it has finished and been pruned.
    pub row: Option<InboxRow>,
    /// For people. Its wording may change.
    pub explanation: String,
    pub actions: Vec<Action>,
}

impl EventRowsOut {
    pub fn has_rows(&self) -> bool {
        !self.outbox.is_empty() || !self.inbox.is_empty()
    }

    fn new(mailbox: &Uid, outbox: Vec<OutboxRow>, inbox: Vec<Arrival>, partial: bool) -> Self {
        let of_outbox = |row: OutboxRow| EventOutboxRowOut {
            mailbox: mailbox.clone(),
            explanation: wording::of_outbox_row(row.state).into(),
            actions: remedies(Side::Outbox, row.state),
            row,
        };
        let of_inbox = |Arrival { source, received_at, row, .. }| EventInboxRowOut {
            mailbox: mailbox.clone(),
            source,
            received_at,
            explanation: wording::of_inbox_row(row.as_ref()).into(),
            actions: (row.as_ref().filter(|row| row.erased_at.is_none()))
                .map_or_else(Vec::new, |row| remedies(Side::Inbox, row.state)),
            row,
        };
        let warning = || format!("The mailbox {mailbox} has more rows than one search looks at.");
        Self {
            outbox: outbox.into_iter().map(of_outbox).collect(),
            inbox: inbox.into_iter().map(of_inbox).collect(),
            warnings: partial.then(warning).into_iter().collect(),
        }
    }

    /// Asks every mailbox at once. One that does not answer leaves a warning.
    async fn gather<'a, F>(
        connections: &'a Connections,
        search: impl Fn(&'a Uid, &'a Mailbox) -> F + Copy,
    ) -> Self
    where
        F: Future<Output = Result<Self, Error>>,
    {
        let mut searches = Vec::new();
        for (name, bound) in &connections.mailboxes {
            searches.push(Self::ask(name, bound, search));
        }
        let mut all = Self::default();
        for found in join_all(searches).await {
            all.outbox.extend(found.outbox);
            all.inbox.extend(found.inbox);
            all.warnings.extend(found.warnings);
        }
        all
    }

    async fn ask<'a, F>(
        name: &'a Uid,
        bound: &'a BoundMailbox,
        search: impl Fn(&'a Uid, &'a Mailbox) -> F,
    ) -> Self
    where
        F: Future<Output = Result<Self, Error>>,
    {
        let asked = async {
            let mailbox = bound.open().await.map_err(|error| unread(name, error))?;
            search(name, mailbox).await.map_err(|error| unread(name, error))
        };
        let late = |_| Err(unread(name, format_args!("no answer in {STATUS_TIMEOUT:?}")));
        let found = timeout(STATUS_TIMEOUT, asked).await.unwrap_or_else(late);
        found.unwrap_or_else(|warning| Self { warnings: vec![warning], ..Self::default() })
    }

    /// The outbox row that a message came from, and the inbox rows that it became, by whatever way.
    /// `delivered_to` are the inboxes that have taken it.
    pub async fn of_message(
        connections: &Connections,
        message: &Message,
        delivered_to: &[Link],
    ) -> Self {
        let search = |name, mailbox| follow(name, mailbox, message, delivered_to);
        let mut rows = Self::gather(connections, search).await;
        for link in delivered_to {
            if let Err(cause) = link.find_in(&connections.mailboxes) {
                rows.warnings.push(unread(&link.connection, cause));
            }
        }
        rows
    }
}

fn unread(mailbox: &Uid, cause: impl Display) -> String {
    format!("The mailbox {mailbox} could not be searched: {cause}.")
}

/// What would help a row. One that is on its way needs nothing.
fn remedies(side: Side, state: State) -> Vec<Action> {
    let actions = match state {
        State::Pending | State::Blocked => &[][..],
        _ => &[Action::Retry, Action::Skip, Action::Reprocess],
    };
    actions.iter().copied().filter(|action| action.applies_to(side, state)).collect()
}

async fn follow(
    name: &Uid,
    mailbox: &Mailbox,
    message: &Message,
    delivered_to: &[Link],
) -> Result<EventRowsOut, Error> {
    let (id, envelope) = (message.id.to_string(), Envelope::of(message));
    let sent = match message.event.origin() {
        Some(origin) => mailbox.find_sent(&id, origin, message.id.time()).await?,
        None => None,
    };

    let delivered_here: Vec<_> =
        delivered_to.iter().filter(|link| link.connection == *name).collect();

    // A webhook without an envelope is stored under the message's own id.
    let mut found = mailbox.find_received(&id, None).await?;
    if envelope.id != id {
        let enveloped = mailbox.find_received(&envelope.id, envelope.origin().as_deref()).await?;
        // A row from before origins were kept may be another sender's, with the same id.
        let is_this_event = |arrival: &Arrival| {
            arrival.origin.is_some()
                || match &arrival.row {
                    Some(row) => row.event_type == envelope.event_type,
                    None => delivered_here.iter().any(|link| *link.name == arrival.source),
                }
        };
        found.items.extend(enveloped.items.into_iter().filter(is_this_event));
        found.partial |= enveloped.partial;
    }

    let mut rows = EventRowsOut::new(name, Vec::from_iter(sent), found.items, found.partial);
    for link in delivered_here {
        if !found.partial && !rows.inbox.iter().any(|arrival| arrival.source == *link.name) {
            rows.warnings.push(wording::forgotten_by(link));
        }
    }
    Ok(rows)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct EventQuery {
    #[param(inline)]
    event_id: Option<Label>,
}

/// Find an event id in every mailbox: in the outbox if it has not been sent, and in the inbox.
///
/// Events of different origins may share an id, so the rows need not be one event's.
#[utoipa::path(get, path = "/search/mailbox", tag = "Insight", params(EventQuery),
    responses((status = OK, body = EventRowsOut)))]
async fn search_mailboxes(
    api: Authorized<to::ViewServer>,
    Query(EventQuery { event_id }): Query<EventQuery>,
) -> Json<EventRowsOut> {
    let Some(event_id) = &event_id else { return Json(EventRowsOut::default()) };
    let search = |name, mailbox| find(name, mailbox, event_id);
    Json(EventRowsOut::gather(&api.connections, search).await)
}

async fn find(name: &Uid, mailbox: &Mailbox, event_id: &str) -> Result<EventRowsOut, Error> {
    let unsent = mailbox.find_unsent(event_id).await?;
    let received = mailbox.find_received(event_id, None).await?;
    Ok(EventRowsOut::new(name, unsent.items, received.items, unsent.partial || received.partial))
}
