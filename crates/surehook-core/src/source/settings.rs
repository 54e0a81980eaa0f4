//! What a user sets on a source.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use surehook_types::Invalid;
use surehook_types::name::{Email, HeaderName, Label, Uid};
use surehook_types::signing::TOLERANCE;
use utoipa::ToSchema;

use super::addresses::AddressRange;
use super::cron::Cron;
use super::document::Pointer;
use super::order::SourceOrdering;
use super::providers::{Provider, SourceType, Verify};
use crate::model::application::{ApplicationSettings, check_metadata};
use crate::model::endpoint::{Headers, Link};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SourceSettings {
    pub name: Label,
    pub uid: Option<Uid>,
    #[serde(default)]
    pub metadata: BTreeMap<String, String>,
    pub r#type: SourceType,
    /// For a `generic-webhook`, its provider and that provider's options.
    pub verify: Option<Verify>,
    /// For the type `cron`. The API has it in `config`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(ignore, value_type = Object)]
    pub cron: Option<Cron>,
    /// The only addresses that it takes requests from. Without it, any.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(max_items = 256)]
    pub allowed_addresses: Option<Vec<AddressRange>>,
    /// A RabbitMQ queue that a `generic-webhook` reads, as `broker://NAME/queue`.
    #[schema(value_type = Option<String>)]
    pub queue: Option<Link>,
    /// How far a signed timestamp may be from this clock, either way.
    #[serde(default = "default_tolerance")]
    #[schema(minimum = 1, maximum = 604800)]
    pub tolerance_seconds: u32,
    /// Where the event's id is in the body, in place of the provider's usual one.
    pub event_id: Option<Pointer>,
    /// Where the event's type is in the body, in place of the provider's usual one.
    pub event_type: Option<Pointer>,
    #[serde(default)]
    pub dedupe: Dedupe,
    pub ordering: Option<SourceOrdering>,
    /// Headers to pass on, beside the provider's own event headers.
    #[serde(default)]
    #[schema(max_items = 16)]
    pub forward_headers: Vec<HeaderName>,
    /// Where notices go, for the source and for each endpoint that names no address of its own.
    pub notify_email: Option<Email>,
}

fn default_tolerance() -> u32 {
    TOLERANCE.as_secs() as u32
}

/// What tells a repeat from a new event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Dedupe {
    /// The event's id where the signature covers it, else a hash of the body.
    #[default]
    Signed,
    /// The provider's delivery id, which anyone who has seen a request could change.
    Header,
}

/// What a request must have, beside the source's URL. The weakest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protection {
    UrlOnly,
    /// An address on the source's list.
    Addresses,
    /// A signature or a token. A source that takes no requests is as safe.
    Proof,
}

impl SourceSettings {
    /// The defaults.
    pub fn new(name: Label, r#type: SourceType) -> Self {
        Self {
            name,
            uid: None,
            metadata: BTreeMap::new(),
            r#type,
            verify: None,
            cron: None,
            allowed_addresses: None,
            queue: None,
            tolerance_seconds: default_tolerance(),
            event_id: None,
            event_type: None,
            dedupe: Dedupe::default(),
            ordering: None,
            forward_headers: Vec::new(),
            notify_email: None,
        }
    }

    /// The provider that `verify` names, or else the one that `type` names.
    pub fn provider(&self) -> &'static Provider {
        self.verify.as_ref().map_or(self.r#type.provider(), |verify| verify.provider.provider())
    }

    /// How well a source with these settings knows who sends to it.
    pub fn protection(&self, has_credential: bool) -> Protection {
        match &self.allowed_addresses {
            _ if !self.provider().takes_requests => Protection::Proof,
            _ if has_credential && self.provider().verifies => Protection::Proof,
            Some(_) => Protection::Addresses,
            None => Protection::UrlOnly,
        }
    }

    /// Refuses a source that would have less protection than `least`.
    pub fn require(&self, least: Protection, has_credential: bool) -> Result<(), Invalid> {
        if self.protection(has_credential) >= least {
            return Ok(());
        }
        let provider = self.provider();
        let field = match provider.credential() {
            // The verifier refuses to be built without a credential that is required.
            Some(field) if field.required && !has_credential => return Ok(()),
            Some(field) if provider.verifies => field.name,
            Some(_) => "allowedAddresses",
            None => "verify",
        };
        let problem = "is required, or requests would not be verified; \
                       to accept unsigned ones, give verified: false";
        Err(Invalid::new(field, problem))
    }

    /// The part that a source has in common with an application.
    pub fn application(&self) -> ApplicationSettings {
        ApplicationSettings {
            name: self.name.clone(),
            uid: self.uid.clone(),
            former_id: None,
            metadata: self.metadata.clone(),
            throttle_rate: None,
            notify_email: self.notify_email.clone(),
        }
    }

    pub(super) fn check(&self) -> Result<(), Invalid> {
        check_metadata(&self.metadata)?;
        Invalid::unless_within("toleranceSeconds", self.tolerance_seconds, 1..=604_800)?;
        Invalid::unless_at_most("forwardHeaders", self.forward_headers.len(), 16, "entries")?;
        let addresses = self.allowed_addresses.as_ref().map_or(0, Vec::len);
        Invalid::unless_at_most("allowedAddresses", addresses, 256, "entries")?;
        let token_header = self.verify.as_ref().and_then(|verify| verify.token_header.as_ref());
        let is_private = |name: &&HeaderName| {
            let holds_token = token_header.is_some_and(|token| token.eq_ignore_ascii_case(name));
            holds_token || Headers::is_reserved(name) || Headers::is_sensitive(name)
        };
        if let Some(name) = self.forward_headers.iter().find(is_private) {
            let problem = format!("{name} is set by Surehook, or may hold a secret");
            return Err(Invalid::new("forwardHeaders", problem));
        }
        if let Some(queue) = &self.queue {
            if queue.scheme() != "broker" {
                return Err(Invalid::new("queue", "must be of the form broker://NAME/queue"));
            }
            if self.provider() != SourceType::generic().provider() {
                return Err(Invalid::new("queue", "needs the type generic-webhook, and no verify"));
            }
        }
        self.verify.as_ref().map_or(Ok(()), |verify| verify.check(self.r#type))?;
        self.check_cron()?;
        self.ordering.as_ref().map_or(Ok(()), SourceOrdering::check)
    }

    fn check_cron(&self) -> Result<(), Invalid> {
        if self.provider().takes_requests {
            return Ok(());
        }
        let of_requests = [
            ("allowedAddresses", self.allowed_addresses.is_some()),
            ("eventId", self.event_id.is_some()),
            ("eventType", self.event_type.is_some()),
            ("forwardHeaders", !self.forward_headers.is_empty()),
            ("ordering", self.ordering.is_some()),
        ];
        if let Some((field, _)) = of_requests.into_iter().find(|&(_, is_set)| is_set) {
            return Err(Invalid::new(field, "is not used by cron; set it to null"));
        }
        self.cron.as_ref().ok_or_else(|| Invalid::new(Cron::SCHEDULE, "is required"))?.check()
    }
}
