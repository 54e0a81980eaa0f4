//! Where a message is, who will try it next and when, and why it stopped.

use axum::Json;
use serde::{Deserialize, Serialize};
use surehook_core::model::delivery::{Ending, Status};
use surehook_core::model::endpoint::Link;
use surehook_core::report::explain::{self, Remedy, Stage};
use surehook_store::{ExplainedDelivery, ExplainedMessage, PageRequest, ReadTx};
use surehook_types::envelope::is_envelope;
use surehook_types::id::{EndpointId, MessageId, NodeId};
use surehook_types::message::Message;
use surehook_types::time::Timestamp;
use utoipa::ToSchema;

use crate::api::access::{Applications, Authorized, OwnerPath, RequestState, Routes, routes, to};
use crate::api::applications::names::{EndpointName, OwnerOut};
use crate::api::http::{ApiError, Result};
use crate::api::messages::MessageOut;
use crate::api::messages::attempts::AttemptOut;
use crate::api::messages::mailboxes::{EventRowsOut, REPLAY_RUNS_NO_HANDLER, handling_summary};
use crate::api::messages::unwanted::{UnwantedByDestinationOut, UnwantedOut};

const MAX_DELIVERIES: usize = 50;

/// The endpoints that are asked whether they want the message.
const NEWEST_ENDPOINTS: PageRequest<EndpointId> =
    PageRequest { limit: 50, descending: true, cursor: None };

pub fn routes() -> Routes {
    routes![explain_message]
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExplanationOut {
    /// Without its payload.
    pub message: MessageOut,
    pub owner: OwnerOut,
    pub summary: String,
    /// It is still being queued for its endpoints, so it may get more deliveries.
    #[serde(default)]
    #[schema(required)]
    pub fanning_out: bool,
    /// Up to 50. Those that were not delivered come first.
    pub deliveries: Vec<DeliveryExplanationOut>,
    /// There are no more deliveries than these.
    pub done: bool,
    /// The endpoints that have no delivery and do not want it, among the 50 newest.
    #[serde(default)]
    #[schema(required)]
    pub unwanted_by: Vec<UnwantedOut>,
    /// Other endpoints were not asked. The route `unwanted-by` has pages of all.
    #[serde(default)]
    #[schema(required)]
    pub unwanted_by_is_partial: bool,
    /// The polling destinations that do not want it, among the 50 newest.
    #[serde(default)]
    #[schema(required)]
    pub unwanted_by_destinations: Vec<UnwantedByDestinationOut>,
    /// The outbox row that it came from, and the inbox rows that it became. Empty for a token that
    /// is confined to some applications.
    #[serde(default)]
    #[schema(required)]
    pub mailboxes: EventRowsOut,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = StandingOut)]
pub struct DeliveryExplanationOut {
    pub endpoint_id: EndpointId,
    /// Absent if it has been deleted.
    pub endpoint: Option<EndpointName>,
    pub status_text: Status,
    pub stage: Stage,
    /// For people. Its wording may change.
    pub explanation: String,
    /// Since it was last started.
    pub attempts: u32,
    /// Also counts those from before a resend or a replay.
    #[serde(default)]
    #[schema(required)]
    pub attempts_in_all: u32,
    pub last_attempt: Option<AttemptOut>,
    /// The earliest that it can go, if that is known.
    pub next_attempt_at: Option<Timestamp>,
    /// The node that sends to its endpoint now. Absent if any may, and for a portal token.
    pub node: Option<NodeId>,
    /// The message of its key that it is behind.
    pub waiting_for: Option<MessageId>,
    pub actions: Vec<Remedy>,
}

/// Say where a message is at each endpoint, why, and what happens next.
#[utoipa::path(get, path = "/msg/{msg_id}/explain", tag = "Insight",
    responses((status = OK, body = ExplanationOut)))]
async fn explain_message(
    api: Authorized<to::View>,
    path: OwnerPath,
) -> Result<Json<ExplanationOut>> {
    let read = |tx: ReadTx| async move {
        let (app, id) = path.message(&tx).await?;
        let explained = tx.messages().explain(app, id, MAX_DELIVERIES).await?;
        let unwanted = tx.deliveries().list_unwanted_by(app, id, NEWEST_ENDPOINTS).await?;
        let is_unread = tx.poll_log().is_unread(app, id).await?;
        let unpolled = match is_unread {
            Some(_) => tx.pollers().unwanted_by(app, id).await?,
            None => Vec::new(),
        };
        Ok::<_, ApiError>((explained, unwanted, is_unread, unpolled))
    };
    let (explained, unwanted, is_unread, unpolled) = api.store.read(read).await?;
    let ExplainedMessage { message, owner, withheld, fanning_out, counts, deliveries, done } =
        explained;
    let mailboxes = mailbox_rows(&api, &message, &deliveries).await?;
    let delivered = match (fanning_out, is_unread) {
        (true, _) => explain::summary_so_far(&counts),
        (false, Some(is_unread)) => explain::summary_with_pollers(&counts, is_unread),
        (false, None) => explain::summary(&counts, withheld, message.event.problem()),
    };
    let states = mailboxes.inbox.iter().map(|found| Some(found.row.as_ref()?.state));
    let handled = handling_summary(&states.collect::<Vec<_>>());
    let show = |explained: ExplainedDelivery| DeliveryExplanationOut {
        explanation: explanation(&explained),
        endpoint_id: explained.endpoint_id,
        endpoint: explained.endpoint.map(|endpoint| EndpointName::new(endpoint, &api.viewer)),
        status_text: explained.delivery.status(),
        stage: explained.explanation.stage,
        attempts: explained.delivery.attempts,
        attempts_in_all: explained.attempts_in_all,
        last_attempt: explained.last_attempt.map(|attempt| AttemptOut::new(attempt, &api.viewer)),
        next_attempt_at: explained.explanation.next_attempt_at,
        node: api.viewer.operators(explained.node),
        waiting_for: explained.head.map(|head| head.message_id),
        actions: explained.explanation.remedies,
    };
    Ok(Json(ExplanationOut {
        summary: [vec![delivered], handled].concat().join(" "),
        mailboxes,
        fanning_out,
        message: MessageOut::new(message, false),
        owner: owner.into(),
        deliveries: deliveries.into_iter().map(show).collect(),
        done,
        unwanted_by: unwanted
            .items
            .into_iter()
            .map(|it| UnwantedOut::new(it, &api.viewer))
            .collect(),
        unwanted_by_is_partial: !unwanted.done,
        unwanted_by_destinations: unpolled.into_iter().map(Into::into).collect(),
    }))
}

async fn mailbox_rows(
    api: &RequestState,
    message: &Message,
    deliveries: &[ExplainedDelivery],
) -> Result<EventRowsOut> {
    if api.connections.mailboxes.is_empty() || api.principal.applications() != Applications::All {
        return Ok(EventRowsOut::default());
    }
    // A payload that is an envelope has the id under which inboxes know it.
    let (app, id) = (message.app_id, message.id);
    let message = match is_envelope(message.event.content_type()) {
        true => api.store.read(move |tx| async move { tx.messages().get(app, id).await }).await?,
        false => message.clone(),
    };
    let delivered_to: Vec<_> = deliveries.iter().filter_map(inbox_that_took).collect();
    Ok(EventRowsOut::of_message(&api.connections, &message, &delivered_to).await)
}

fn inbox_that_took(explained: &ExplainedDelivery) -> Option<Link> {
    let is_delivered = explained.delivery.ending == Some(Ending::Delivered);
    Link::of_inbox(&explained.last_attempt.as_ref().filter(|_| is_delivered)?.attempt.url)
}

fn explanation(explained: &ExplainedDelivery) -> String {
    if inbox_that_took(explained).is_some() {
        return format!("The inbox took it. {REPLAY_RUNS_NO_HANDLER}");
    }
    let usual = &explained.explanation.explanation;
    let waiting = explained.endpoint.as_ref().filter(|_| explained.delivery.ending.is_none());
    match waiting.and_then(|endpoint| endpoint.waits_for_newer_node()) {
        Some(cause) => format!("{usual} It waits, because {cause}."),
        None => usual.clone(),
    }
}
