//! An endpoint: where an application's messages go, and by what rules.

mod authentication;
mod credentials;
mod destination;
mod extra_signature;
mod filter;
mod headers;
mod oauth;
mod settings;
mod subscription;
mod target;
pub mod transformation;
mod url_tokens;

use std::sync::Arc;
use std::time::Duration;

pub use authentication::{Authentication, AuthenticationPart, Bound};
pub use credentials::Credentials;
pub use destination::{Destination, Link};
pub use extra_signature::{ExtraHeaders, ExtraPreset, ExtraScheme, ExtraSignature};
pub use filter::{Filter, FilterId, FilterInput, Miss};
pub use headers::Headers;
pub(crate) use headers::MAX_HEADER_BYTES;
pub use oauth::{AuthMethod, GrantType, OAuth};
pub use settings::{EndpointSettings, Format, Ordering};
pub use subscription::{EventTypePattern, Subscription, WildcardFlags};
use surehook_types::Invalid;
use surehook_types::id::{AppId, EndpointId, Id};
use surehook_types::signing::Secret;
use surehook_types::time::Timestamp;
use target::Login;
pub use target::{Origin, Target};
use transformation::Transformation;
pub(crate) use url_tokens::without_tokens;
pub use url_tokens::{MASK, without_secrets};

/// A message's time is when its transaction began. So a message that missed an endpoint because it
/// was disabled can be older than the disabling, by at most this long.
const LONGEST_TRANSACTION: Duration = Duration::from_secs(30);

#[derive(Clone, Debug)]
pub struct Endpoint {
    pub id: EndpointId,
    pub app_id: AppId,
    /// Rises with every change, so that a lane can tell that its copy is stale.
    pub version: i64,
    pub settings: EndpointSettings,
    pub credentials: Credentials,
    /// Settings that a newer version saved, and that the fields above lack. While it has any, this
    /// node neither sends to the endpoint nor changes it.
    pub unknown_settings: Vec<String>,
    /// The application's `throttleRate`.
    pub inherited_rate: Option<u32>,
    pub paused_at: Option<Timestamp>,
    pub disabled_at: Option<Timestamp>,
    /// Whether it was the receiver's 410 that disabled it.
    pub gone: bool,
    /// While it is disabled, the time of its last change before that.
    pub changed_before_disabled_at: Option<Timestamp>,
    /// The time of the latest retry that someone asked for. No wait that began before it lasts
    /// beyond it.
    pub retry_at: Option<Timestamp>,
    /// It is owed the messages from this time on. That is its creation, unless it was added to a
    /// source that had no endpoint: then it is also owed the events that came while there was none.
    pub owed_since: Timestamp,
    pub updated_at: Timestamp,
}

impl Endpoint {
    pub fn new(
        id: EndpointId,
        app_id: AppId,
        settings: EndpointSettings,
        secret: Secret,
    ) -> Result<Self, Invalid> {
        let mut endpoint = Self {
            id,
            app_id,
            version: 1,
            settings: settings.clone(),
            credentials: Credentials::new(secret),
            unknown_settings: Vec::new(),
            inherited_rate: None,
            paused_at: None,
            disabled_at: None,
            gone: false,
            changed_before_disabled_at: None,
            retry_at: None,
            owed_since: id.time(),
            updated_at: id.time(),
        };
        endpoint.configure(settings, id.time())?;
        Ok(endpoint)
    }

    /// Replaces the settings, and moves any credentials out of the URL.
    pub fn configure(
        &mut self,
        mut settings: EndpointSettings,
        now: Timestamp,
    ) -> Result<(), Invalid> {
        settings.check()?;
        settings.filter.iter().try_for_each(|filter| filter.check_owner(self.app_id.kind()))?;
        // A login is never shown, so it must not follow the URL to an origin where it could be read.
        let same_origin = settings.url.origin() == self.settings.url.origin();
        match settings.url.take_login() {
            Login::Absent => self.credentials.login = None,
            Login::Given(login) => self.credentials.login = Some(login),
            Login::Unchanged if same_origin && self.credentials.login.is_some() => {}
            Login::Unchanged => {
                return Err(Invalid::new("url", "has *** where its credentials should be"));
            }
        }
        self.credentials.change_origin(&self.settings.url.audience(), &settings.url.audience());
        if settings.disabled {
            self.disable(now);
        } else {
            self.enable();
        }
        self.settings = settings;
        Ok(())
    }

    /// Obeys a 410.
    pub fn disable_as_gone(&mut self, now: Timestamp) {
        self.disable(now);
        self.gone = true;
    }

    /// Ends a pause, and enables the endpoint whatever disabled it.
    pub fn resume_and_enable(&mut self) {
        self.paused_at = None;
        self.enable();
    }

    /// Ends a pause, and enables the endpoint if it was a 410 that disabled it.
    pub fn resume(&mut self) {
        self.paused_at = None;
        if self.gone {
            self.enable();
        }
    }

    /// Asks that waiting deliveries fall due, and that a hold ends. That happens now, unless the
    /// last such retry was less than `least_interval` ago.
    pub fn ask_for_retry(&mut self, least_interval: Duration, now: Timestamp) {
        self.retry_at = Some(match self.retry_at {
            None => now,
            Some(planned) if planned > now => planned.min(now + least_interval),
            Some(last) => now.max(last + least_interval),
        });
    }

    /// Whether both have the same URL, with the same login in it.
    pub fn has_url_of(&self, other: &Self) -> bool {
        self.settings.url == other.settings.url && self.credentials.login == other.credentials.login
    }

    /// Whether both have the same settings and credentials. A pause is neither.
    pub fn has_settings_of(&self, other: &Self) -> bool {
        let credentials = |endpoint: &Self| serde_json::to_vec(&endpoint.credentials).ok();
        self.settings == other.settings && credentials(self) == credentials(other)
    }

    /// Its transformation, if that is enabled and has code.
    pub fn script(&self) -> Option<&Arc<Transformation>> {
        self.credentials.transformation.as_ref().filter(|it| it.enabled && !it.code.is_empty())
    }

    fn disable(&mut self, now: Timestamp) {
        self.settings.disabled = true;
        if self.disabled_at.is_none() {
            self.disabled_at = Some(now);
            self.changed_before_disabled_at = Some(self.updated_at);
        }
    }

    fn enable(&mut self) {
        self.settings.disabled = false;
        self.gone = false;
        self.disabled_at = None;
        self.changed_before_disabled_at = None;
    }

    /// The time of the earliest message that it may have missed by being disabled. Absent while it
    /// is enabled.
    pub fn missed_since(&self) -> Option<Timestamp> {
        let disabled_at = self.disabled_at?;
        // A message from before its last change was not missed because of the disabling.
        let changed_at = self.changed_before_disabled_at.unwrap_or(disabled_at);
        Some(changed_at.clamp(disabled_at - LONGEST_TRANSACTION, disabled_at))
    }

    /// Names a setting of it that version 0.1.0 would send without, if it has one.
    pub fn setting_unknown_to_first_release(&self) -> Option<&'static str> {
        let Credentials { authentication, extra_signature, transformation, .. } = &self.credentials;
        let settings = [
            ("filters and wildcards", self.settings.has_filter_or_wildcard()),
            ("OAuth clients, certificates and authorities", !authentication.is_empty()),
            ("second signatures", extra_signature.is_some()),
            ("transformations", transformation.is_some()),
            ("former ids", self.settings.former_id.is_some()),
        ];
        settings.into_iter().find_map(|(name, is_set)| is_set.then_some(name))
    }

    /// Says why this node does not send to the endpoint, if it has unknown settings.
    pub fn waits_for_newer_node(&self) -> Option<String> {
        let names = self.unknown_settings.join(", ");
        (!names.is_empty())
            .then(|| format!("only a node of a newer version can send with its settings ({names})"))
    }

    pub fn throttle_rate(&self) -> Option<u32> {
        self.settings.throttle_rate.or(self.inherited_rate)
    }

    /// Since when nothing may be sent, because the endpoint is paused or disabled.
    pub fn stopped_at(&self) -> Option<Timestamp> {
        Timestamp::earliest(self.paused_at, self.disabled_at)
    }
}
