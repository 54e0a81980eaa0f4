//! What a user sets on an endpoint.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use surehook_types::Invalid;
use surehook_types::name::{Channel, Email, Uid};
use surehook_types::time::Seconds;
use utoipa::ToSchema;

use super::Destination;
use super::filter::Filter;
use super::subscription::{EventTypePattern, Subscription, WildcardFlags};
use crate::model::application::{check_metadata, check_throttle_rate};
use crate::model::breaker::BreakerPolicy;
use crate::model::retry::RetryPolicy;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EndpointSettings {
    /// Credentials in it become Basic authentication, and are shown as `***`. An admin may also
    /// give `mailbox://NAME/source` or `broker://NAME/exchange`.
    #[schema(value_type = String, format = "uri")]
    pub url: Destination,
    pub uid: Option<Uid>,
    /// The id that it had before `surehook import`. It works wherever a uid does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub former_id: Option<Uid>,
    #[serde(default)]
    #[schema(max_length = 4096)]
    pub description: String,
    #[serde(default)]
    pub metadata: BTreeMap<String, String>,
    /// A disabled endpoint keeps the deliveries that it has, and gets no new ones. If a 410 disabled
    /// it, enabling it sends what it missed.
    #[serde(default)]
    pub disabled: bool,
    /// Only messages of these types. Absent for all. `*` stands for any run of characters.
    #[schema(min_items = 1, max_items = 1000)]
    pub event_types: Option<Vec<EventTypePattern>>,
    /// No request sets this: `Viewer::subscribe` does.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(ignore)]
    pub wildcard_flags: WildcardFlags,
    /// Only messages in one of these channels. Absent for all.
    #[schema(min_items = 1, max_items = 10)]
    pub channels: Option<Vec<Channel>>,
    /// Only messages that meet these conditions on `eventType`, `payload`, `channels`, `tags` and
    /// `key`, and for a source on `headers`: `{"payload": {"amount": {"$gt": 1000}}}`.
    #[schema(value_type = Option<Object>)]
    pub filter: Option<Filter>,
    /// Requests a second, evenly paced, retries included. Absent for the application's.
    #[schema(minimum = 1, maximum = 65535)]
    pub throttle_rate: Option<u32>,
    /// Requests in flight at once.
    #[serde(default = "default_concurrency")]
    #[schema(minimum = 1, maximum = 1000)]
    pub max_concurrency: u32,
    /// For the whole attempt, the reply's body included.
    #[serde(default = "default_timeout")]
    #[schema(value_type = f64, minimum = 0.01, maximum = 300)]
    pub timeout_seconds: Seconds,
    #[serde(default)]
    pub retry: RetryPolicy,
    #[serde(default)]
    pub breaker: BreakerPolicy,
    /// By default `none`, and `fifo` for a `mailbox://` or `broker://` URL.
    #[serde(default)]
    pub ordering: Ordering,
    #[serde(default)]
    pub format: Format,
    /// Where the owner is told of trouble. Absent for the application's.
    pub notify_email: Option<Email>,
}

fn default_concurrency() -> u32 {
    32
}

fn default_timeout() -> Seconds {
    Seconds(15.0)
}

/// How events that share a key are sent. `fifo` and `latest` send one of them at a time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Ordering {
    #[default]
    None,
    /// The lowest unfinished number goes next.
    Fifo,
    /// The highest number goes next, and older ones are canceled.
    Latest,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// The payload's bytes.
    #[default]
    Raw,
    /// The payload inside a CloudEvents envelope.
    CloudEvents,
}

impl EndpointSettings {
    /// The defaults for an endpoint with this URL.
    pub fn new(url: Destination) -> Self {
        let is_web = url.origin().is_some();
        Self {
            url,
            uid: None,
            former_id: None,
            description: String::new(),
            metadata: BTreeMap::new(),
            disabled: false,
            event_types: None,
            wildcard_flags: WildcardFlags::new(),
            channels: None,
            filter: None,
            throttle_rate: None,
            max_concurrency: default_concurrency(),
            timeout_seconds: default_timeout(),
            retry: RetryPolicy::default(),
            breaker: BreakerPolicy::default(),
            ordering: if is_web { Ordering::None } else { Ordering::Fifo },
            format: Format::default(),
            notify_email: None,
        }
    }

    pub fn has_filter_or_wildcard(&self) -> bool {
        self.filter.is_some()
            || self.event_types.iter().flatten().any(EventTypePattern::is_wildcard)
    }

    pub fn check(&self) -> Result<(), Invalid> {
        Invalid::unless_at_most("description", self.description.len(), 4_096, "bytes")?;
        check_metadata(&self.metadata)?;
        self.subscription().check()?;
        check_throttle_rate(self.throttle_rate)?;
        Invalid::unless_within("maxConcurrency", self.max_concurrency, 1..=1_000)?;
        Invalid::unless_within("timeoutSeconds", self.timeout_seconds.0, 0.01..=300.0)?;
        self.retry.check()?;
        self.breaker.check()
    }

    pub fn subscription(&self) -> Subscription {
        Subscription {
            event_types: self.event_types.clone(),
            wildcard_flags: self.wildcard_flags.clone(),
            channels: self.channels.clone(),
            filter: self.filter.clone(),
        }
    }
}
