//! Trying other event types, another filter or another script on stored messages, before saving them.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Json;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use surehook_core::access::visibility::Viewer;
use surehook_core::model::endpoint::transformation::{Decision, Variables};
use surehook_core::model::endpoint::{Endpoint, EventTypePattern, Filter};
use surehook_core::report::preview::{Change, Fate, PreviewSide, reason_to_pass_over};
use surehook_store::{Cursor, Error, MessageFilter, Page, PageRequest, ReadTx};
use surehook_types::Invalid;
use surehook_types::id::{EndpointId, MessageId};
use surehook_types::message::Message;
use surehook_types::name::{Channel, EventTypeName};
use surehook_types::time::Timestamp;
use tokio::time::timeout;
use utoipa::ToSchema;

use super::transformation::{TURN_LIMIT, TransformationPatch, for_drafts};
use crate::api::access::{Authorized, OwnerPath, Permission, RequestState, Routes, routes, to};
use crate::api::http::query::List;
use crate::api::http::{
    ApiError, Field, Fields, FromFields, Result, SettingsInput, off_the_runtime,
};
use crate::tenant::Tenant;

const DEFAULT_MESSAGES: usize = 50;
const MAX_MESSAGES: usize = 250;

/// A preview takes no further message once it has run this long, or once its answer is this large.
const TIME_LIMIT: Duration = Duration::from_secs(5);
const FULL_BYTES: usize = 2 << 20;

pub fn routes() -> Routes {
    routes![preview]
}

/// What is left out stays as the endpoint has it, and null removes it.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct PreviewIn {
    #[serde(default)]
    #[schema(value_type = Option<Vec<EventTypePattern>>)]
    event_types: Field<Vec<EventTypePattern>>,
    #[serde(default)]
    #[schema(value_type = Option<Vec<Channel>>)]
    channels: Field<Vec<Channel>>,
    #[serde(default)]
    #[schema(value_type = Option<Object>)]
    filter: Field<Value>,
    /// A script. It is run even if the endpoint's transformation is not enabled.
    #[serde(default)]
    #[schema(value_type = Option<String>, max_length = 65536)]
    code: Field<String>,
    #[serde(default)]
    #[schema(value_type = Option<std::collections::BTreeMap<String, String>>)]
    variables: Field<Variables>,
    /// Only messages from this time on.
    since: Option<Timestamp>,
    /// How many of the latest messages to try. 50 by default.
    #[schema(minimum = 1, maximum = 250)]
    limit: Option<usize>,
    /// That of an earlier answer, to go on with older messages.
    #[schema(value_type = Option<String>)]
    iterator: Option<MessageId>,
}

impl FromFields for PreviewIn {
    fn from_fields(fields: Fields) -> Result<Self, Invalid> {
        fields.finish()
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PreviewOut {
    pub message_id: MessageId,
    pub event_type: EventTypeName,
    pub change: Change,
    /// With the endpoint's present settings.
    pub before: PreviewSide,
    pub after: PreviewSide,
}

impl PreviewIn {
    fn page_request(&self) -> Result<PageRequest<MessageId>, Invalid> {
        Invalid::unless_within("limit", self.limit, 1..=MAX_MESSAGES)?;
        let limit = self.limit.unwrap_or(DEFAULT_MESSAGES);
        Ok(PageRequest { limit, descending: true, cursor: self.iterator.map(Cursor::After) })
    }

    fn tries_a_script(&self) -> bool {
        !matches!((&self.code, &self.variables), (Field::Absent, Field::Absent))
    }

    /// The endpoint as it would be. It is held to the same rules as one that is saved.
    async fn draft(self, api: &RequestState, saved: &Endpoint) -> Result<Endpoint> {
        let mut draft = saved.clone();
        let settings = &mut draft.settings;
        let shown_types = api.viewer.endpoint(saved.settings.clone()).event_types;
        settings.event_types = self.event_types.optional(shown_types);
        settings.channels = self.channels.optional(settings.channels.take());
        settings.filter = self.filter.try_map(Filter::new)?.optional(settings.filter.take());
        let present = saved.settings.subscription();
        settings.wildcard_flags =
            api.viewer.subscribe(&mut settings.event_types, Some(&present))?;
        draft.configure(draft.settings.clone(), saved.updated_at)?;

        let enabled = if self.code.given().is_some() { Field::Given(true) } else { Field::Absent };
        let patch = TransformationPatch { code: self.code, enabled, variables: self.variables };
        api.check_code(saved, patch.code.given()).await?;
        patch.apply(&mut draft)?;
        Ok(draft)
    }
}

/// A script could show whatever it is given, so it is given nothing that the viewer may not read.
fn without_secrets(mut endpoint: Endpoint, viewer: &Viewer) -> Endpoint {
    endpoint.settings.url = viewer.endpoint(endpoint.settings.clone()).url;
    if let Some(saved) = &mut endpoint.credentials.transformation {
        *saved = Arc::new(saved.with_stand_ins(|name| viewer.sees_header_value(name)));
    }
    endpoint
}

/// Show what an endpoint would send for its owner's latest messages, now and after a change.
///
/// It sends nothing and saves nothing. The capability `ManageTransformations` allows it too, and
/// `code` and `variables` need that.
#[utoipa::path(post, path = "/endpoint/{endpoint_id}/preview", tag = "Endpoints",
    request_body = PreviewIn, responses((status = OK, body = List<PreviewOut>)))]
async fn preview(
    api: Authorized<to::Preview>,
    path: OwnerPath,
    SettingsInput(body): SettingsInput<PreviewIn>,
) -> Result<Response> {
    if body.tries_a_script() && !api.principal.has(Permission::ManageTransformations) {
        return Err(ApiError::forbidden("a script needs the capability ManageTransformations"));
    }
    let saved = path.read_endpoint(&api.store).await?;
    let (owner, id) = (saved.app_id, saved.id);
    let permit = timeout(TURN_LIMIT, api.previews.wait(Tenant::drafts(owner))).await;
    let _permit = permit.map_err(|_| Error::Overloaded)?;

    let request = body.page_request()?;
    let period = MessageFilter { since: body.since, ..MessageFilter::default() };
    let before = Arc::new(without_secrets(saved, &api.viewer));
    let after = Arc::new(body.draft(&api, &before).await?);
    let read = move |tx: ReadTx| async move {
        let page = tx.messages().list(owner, &period, true, request).await?;
        let tests = page.items.iter().filter(|message| message.event.stays_with_its_endpoint());
        let tests: Vec<_> = tests.map(|message| (id, message.id)).collect();
        Ok::<_, Error>(History { own_tests: tx.deliveries().existing_among(&tests).await?, page })
    };
    let list = compare(&api, &before, &after, api.store.read(read).await?).await?;
    Ok(api.unread_answers.count(Tenant::drafts(owner), Json(list).into_response()).await?)
}

/// The messages to try.
struct History {
    page: Page<Message, MessageId>,
    /// The test events among them that went to the endpoint.
    own_tests: HashSet<(EndpointId, MessageId)>,
}

async fn compare(
    api: &RequestState,
    before: &Arc<Endpoint>,
    after: &Arc<Endpoint>,
    History { page, own_tests }: History,
) -> Result<List<PreviewOut>, Error> {
    let (began, mut bytes) = (Instant::now(), 0);
    let iterator = page.ends.map(|(_, last)| last.to_string());
    let mut list = List { data: Vec::new(), iterator, prev_iterator: None, done: page.done };
    for message in page.items.into_iter().map(Arc::new) {
        if let Some(PreviewOut { message_id, .. }) = list.data.last()
            && (bytes > FULL_BYTES || began.elapsed() > TIME_LIMIT)
        {
            (list.iterator, list.done) = (Some(message_id.to_string()), false);
            break;
        }
        let is_own_test = own_tests.contains(&(before.id, message.id));
        let before = fate(api, before, &message, is_own_test).await?;
        let after = fate(api, after, &message, is_own_test).await?;
        let out = PreviewOut {
            message_id: message.id,
            event_type: message.event.event_type.clone(),
            change: before.change_to(&after),
            before: before.shown_to(&api.viewer),
            after: after.shown_to(&api.viewer),
        };
        bytes += out.before.bytes() + out.after.bytes();
        list.data.push(out);
    }
    Ok(list)
}

async fn fate(
    api: &RequestState,
    endpoint: &Arc<Endpoint>,
    message: &Arc<Message>,
    is_own_test: bool,
) -> Result<Fate, Error> {
    let (subscription, stored) = (endpoint.settings.subscription(), message.clone());
    let find_reason = move || reason_to_pass_over(&subscription, &stored.event, is_own_test);
    if let Some(reason) = off_the_runtime(find_reason).await? {
        return Ok(Fate::NotSent(reason));
    }
    let owner = endpoint.app_id;
    let decision = api.destinations.scripts.transform(for_drafts(owner), endpoint, message).await?;
    if let Decision::Send(transformed) = &decision
        && transformed.endpoint.settings.url.origin() != endpoint.settings.url.origin()
        && let Err(refusal) = api.destinations.check(owner, &transformed.endpoint.settings.url)
    {
        return Ok(Fate::Failed(format!("the script's URL is refused: {refusal}")));
    }
    off_the_runtime(|| Fate::of(decision)).await
}
