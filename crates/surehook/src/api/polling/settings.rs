//! A polling destination's settings, as a client sends them.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use surehook_core::access::visibility::Viewer;
use surehook_core::model::endpoint::{EventTypePattern, Filter};
use surehook_core::polling::PollerSettings;
use surehook_types::Invalid;
use surehook_types::name::{Channel, Uid};
use surehook_types::time::Seconds;
use utoipa::ToSchema;

use crate::api::http::{Field, Fields, FromFields, MetadataPatch};

/// Svix has other types, which Surehook refuses.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum DestinationType {
    PollingEndpoint,
}

/// A disabled destination refuses polls, and keeps its messages.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum DestinationStatus {
    Enabled,
    Disabled,
}

impl DestinationStatus {
    pub fn of(disabled: bool) -> Self {
        if disabled { Self::Disabled } else { Self::Enabled }
    }
}

// The body of a POST, a PUT or a PATCH.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DestinationIn {
    #[serde(default)]
    #[schema(value_type = DestinationType, required = true)]
    r#type: Field<String>,
    #[serde(default)]
    #[schema(value_type = Option<Uid>)]
    pub uid: Field<Uid>,
    #[serde(default)]
    #[schema(value_type = Option<DestinationStatus>)]
    status: Field<DestinationStatus>,
    /// Only messages of these types. Absent or empty for all. `*` stands for any run of characters.
    #[serde(default)]
    #[schema(value_type = Option<Vec<EventTypePattern>>, max_items = 1000)]
    event_types: Field<Vec<EventTypePattern>>,
    /// Only messages in one of these channels. Absent or empty for all.
    #[serde(default)]
    #[schema(value_type = Option<Vec<Channel>>, max_items = 10)]
    channels: Field<Vec<Channel>>,
    /// Only messages that meet these conditions, as for an endpoint.
    #[serde(default)]
    #[schema(value_type = Option<Object>)]
    filter: Field<Value>,
    #[serde(default)]
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    metadata: MetadataPatch,
    /// The size of a page, for a poll that gives no `limit`. 50 by default.
    #[serde(default)]
    #[schema(value_type = Option<u32>, minimum = 1, maximum = 250)]
    batch_size: Field<usize>,
    /// How long a message may stay unread before the destination needs attention. An hour by default.
    #[serde(default)]
    #[schema(value_type = Option<f64>, minimum = 1, maximum = 2592000)]
    max_lag_seconds: Field<Seconds>,
}

/// What Svix's SDKs may send, and a polling destination has no use for.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Unused {
    config: Option<Value>,
    max_wait_secs: Option<u64>,
}

/// What only an answer has. A client may send back what it has read.
const READ_ONLY: &[&str] =
    &["url", "currentIterator", "oldestUnreadAt", "stalled", "tokenCreatedAt", "tokenExpiresAt"];

impl FromFields for DestinationIn {
    fn from_fields(mut fields: Fields) -> Result<Self, Invalid> {
        fields.discard(READ_ONLY);
        let Unused { config, max_wait_secs } = fields.take()?;
        let metadata = fields.take_metadata()?;
        let body = Self { metadata, ..fields.finish()? };

        if let Some(other) = body.r#type.given().filter(|name| *name != "pollingEndpoint") {
            let problem = format!("must be pollingEndpoint; {other} is not supported");
            return Err(Invalid::new("type", problem));
        }
        // PHP writes an empty map as `[]`.
        if config.is_some_and(|config| config != json!({}) && config != json!([])) {
            return Err(Invalid::new("config", "must be empty for a pollingEndpoint"));
        }
        if max_wait_secs.is_some_and(|seconds| seconds > 0) {
            return Err(Invalid::new("maxWaitSecs", "must be 0, since a poll never waits"));
        }
        Ok(body)
    }
}

impl DestinationIn {
    pub fn create(self, viewer: &Viewer) -> Result<PollerSettings, Invalid> {
        self.r#type.demand("type")?;
        self.apply(PollerSettings::default(), viewer)
    }

    /// What this body does as a PUT to a destination that exists.
    pub fn into_replacement(self) -> Self {
        Self {
            uid: self.uid.reset_if_absent(),
            status: self.status.reset_if_absent(),
            event_types: self.event_types.reset_if_absent(),
            channels: self.channels.reset_if_absent(),
            metadata: self.metadata.reset_if_absent(),
            batch_size: self.batch_size.reset_if_absent(),
            ..self
        }
    }

    pub fn apply(self, stored: PollerSettings, viewer: &Viewer) -> Result<PollerSettings, Invalid> {
        // The patch applies to what the caller sees. `subscribe` puts hidden event types back.
        let present = viewer.poller(stored.clone());
        let mut event_types = self.event_types.optional(present.event_types);
        let wildcard_flags = viewer.subscribe(&mut event_types, Some(&stored.subscription()))?;
        let filter = self.filter.try_map(Filter::new)?.optional(present.filter);
        let status = self.status.optional(Some(DestinationStatus::of(present.disabled)));
        let default = PollerSettings::default();
        Ok(PollerSettings {
            uid: self.uid.optional(present.uid),
            disabled: status == Some(DestinationStatus::Disabled),
            event_types: event_types.filter(|list| !list.is_empty()),
            wildcard_flags,
            channels: self.channels.optional(present.channels).filter(|list| !list.is_empty()),
            filter,
            metadata: self.metadata.apply(present.metadata),
            batch_size: self.batch_size.defaulted(present.batch_size, default.batch_size),
            max_lag_seconds: (self.max_lag_seconds)
                .defaulted(present.max_lag_seconds, default.max_lag_seconds),
        })
    }
}
