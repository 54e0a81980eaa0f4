//! What tokens other than an admin's may see. Every such rule is here.
//!
//! A customer's view leaves out whole records, and hides fields of the rest:
//!
//! | what | a customer sees it |
//! |---|---|
//! | an endpoint, with its deliveries and tasks | if it has an `http` or `https` URL |
//! | an attempt | if it sees the endpoint, and the attempt went to such a URL |
//! | an event type | if it has no feature flag, or one that the token has |
//! | a message | unless it is a test event or of a hidden type, and went to no endpoint that it sees |
//! | an endpoint's metadata, email, headers, OAuth parameters and whole URLs; a poller's metadata | with the capability `ViewEndpointSecret` |
//! | an endpoint's script | with `ViewEndpointSecret` or `ManageTransformations`; its variables as headers are |
//! | the application's metadata and email; nodes; the causes of the server's own errors | never |
//!
//! The store applies the first four to every query of a request, so that pages, counts and
//! iterators agree with them. The API passes what it shows through the methods below.
//!
//! A `read` or `support` token sees all records of the applications that it reaches. It sees no
//! script, no header's value, and no part of a URL that may be a token.

use std::net::IpAddr;
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use serde_json::Value;
use surehook_types::Invalid;
use surehook_types::answer::Fault;
use surehook_types::id::AppId;
use surehook_types::message::{Event, Message};
use surehook_types::name::{Email, EventTypeName, Label};

use crate::access::token::{Capability, Narrow, Portal};
use crate::egress::reply;
use crate::model::application::ApplicationSettings;
use crate::model::delivery::Attempt;
use crate::model::endpoint::{
    Destination, Endpoint, EndpointSettings, EventTypePattern, Headers, MASK, OAuth, Subscription,
    WildcardFlags, without_tokens,
};
use crate::polling::PollerSettings;

/// An event type that has feature flags, and those flags.
pub type Flagged = (EventTypeName, Vec<Label>);

/// Whom a request's answer is for.
#[derive(Clone, Debug)]
pub enum Viewer {
    Operator,
    /// One of the operator's people or programs that sees no secret.
    Narrow(Narrow),
    Customer(Arc<Customer>),
}

#[derive(Debug)]
pub struct Customer {
    portal: Portal,
    hidden_types: Vec<EventTypeName>,
}

impl Viewer {
    /// The holder of a portal token. `flagged` has every event type with feature flags.
    pub fn customer(portal: Portal, flagged: &[Flagged]) -> Self {
        let hidden = flagged.iter().filter(|(_, flags)| !has_one_of(&portal, flags));
        let hidden_types = hidden.map(|(name, _)| name.clone()).collect();
        Self::Customer(Arc::new(Customer { portal, hidden_types }))
    }

    pub fn portal(&self) -> Option<&Portal> {
        match self {
            Self::Operator | Self::Narrow(_) => None,
            Self::Customer(customer) => Some(&customer.portal),
        }
    }

    /// Whether it is on the operator's side, and so no customer.
    pub fn is_operator(&self) -> bool {
        self.portal().is_none()
    }

    /// The only applications that it may learn of. Absent if it sees every owner.
    pub fn confinement(&self) -> Option<&[AppId]> {
        match self {
            Self::Operator => None,
            Self::Narrow(narrow) => narrow.apps.as_deref(),
            Self::Customer(customer) => Some(std::slice::from_ref(&customer.portal.app_id)),
        }
    }

    pub fn reaches(&self, owner: AppId) -> bool {
        self.confinement().is_none_or(|apps| apps.contains(&owner))
    }

    fn sees_secrets(&self) -> bool {
        let may_view = |it: &Portal| it.capabilities.contains(&Capability::ViewEndpointSecret);
        matches!(self, Self::Operator) || self.portal().is_some_and(may_view)
    }

    fn sees_metadata(&self) -> bool {
        self.is_operator() || self.sees_secrets()
    }

    pub fn hidden_types(&self) -> &[EventTypeName] {
        match self {
            Self::Operator | Self::Narrow(_) => &[],
            Self::Customer(customer) => &customer.hidden_types,
        }
    }

    /// Whether an event type with these feature flags is in the viewer's catalogue.
    pub fn sees_type_with(&self, flags: Option<&[Label]>) -> bool {
        let flags = flags.unwrap_or_default();
        flags.is_empty() || self.portal().is_none_or(|portal| has_one_of(portal, flags))
    }

    /// Whether a message is shown only if it went to an endpoint that the viewer sees.
    pub fn needs_delivery_to_see(&self, event: &Event) -> bool {
        !self.is_operator() && (event.is_test() || self.hidden_types().contains(&event.event_type))
    }

    pub fn sees_header_value(&self, name: &str) -> bool {
        self.sees_secrets() && !Headers::is_sensitive(name)
    }

    /// Code may have a secret written into it.
    pub fn sees_code(&self) -> bool {
        let may_edit = |it: &Portal| it.capabilities.contains(&Capability::ManageTransformations);
        self.sees_secrets() || self.portal().is_some_and(may_edit)
    }

    /// The value for a viewer on the operator's side, and `None` for a customer.
    pub fn operators<T>(&self, value: Option<T>) -> Option<T> {
        value.filter(|_| self.is_operator())
    }

    /// The cause of a failure in the server itself, which can name its hosts, roles and tables.
    pub fn cause(&self, cause: String) -> String {
        self.operators(Some(cause)).unwrap_or_else(|| "the operator can see why".into())
    }

    pub fn application(&self, mut settings: ApplicationSettings) -> ApplicationSettings {
        if !self.is_operator() {
            settings.metadata.clear();
            settings.notify_email = None;
        }
        settings
    }

    pub fn endpoint(&self, mut settings: EndpointSettings) -> EndpointSettings {
        if let Some(types) = &mut settings.event_types {
            types.retain(|pattern| !self.names_hidden_type(pattern));
        }
        if !self.is_operator() {
            settings.wildcard_flags.clear();
        }
        if !self.sees_secrets() {
            settings.url.hide_tokens();
        }
        if !self.sees_metadata() {
            settings.metadata.clear();
            settings.notify_email = None;
        }
        settings
    }

    /// An OAuth client's parameters are shown or not as headers of their names would be.
    pub fn oauth(&self, mut oauth: OAuth) -> OAuth {
        for (name, value) in oauth.extra_params.iter_mut().flatten() {
            if !self.sees_header_value(name) {
                *value = MASK.into();
            }
        }
        if !self.sees_secrets() {
            oauth.token_url.hide_tokens();
        }
        oauth
    }

    pub fn poller(&self, mut settings: PollerSettings) -> PollerSettings {
        if let Some(types) = &mut settings.event_types {
            types.retain(|pattern| !self.names_hidden_type(pattern));
        }
        if !self.sees_metadata() {
            settings.metadata.clear();
        }
        settings
    }

    pub fn attempt(&self, mut attempt: Attempt) -> Attempt {
        // What the server's DNS gives, and which servers it asks, describes the operator's network.
        let first_word = attempt.response.split(' ').next().unwrap_or_default();
        match attempt.answer.fault().filter(|_| !self.is_operator()) {
            Some(Fault::Blocked) if first_word.parse::<IpAddr>().is_ok() => {
                attempt.response = "the host has no address that this server may send to".into();
            }
            Some(Fault::Dns) => attempt.response = "the host's name could not be resolved".into(),
            _ => {}
        }
        if !self.sees_secrets() && !Destination::is_link(&attempt.url) {
            // A receiver's error page often repeats the URL.
            let (url, tokens) = without_tokens(&attempt.url);
            let decoded = |token: &str| percent_decode_str(token).decode_utf8_lossy().into_owned();
            let forms = tokens.iter().flat_map(|&token| [token.to_owned(), decoded(token)]);
            attempt.response =
                reply::excerpt(attempt.response.as_bytes(), &forms.collect::<Vec<_>>());
            attempt.url = url;
        }
        attempt
    }

    /// A notice about an endpoint has that endpoint's URL, whose tokens may need hiding.
    pub fn message(&self, mut message: Message) -> Message {
        if message.app_id == AppId::SYSTEM
            && !self.sees_secrets()
            && let Some(payload) = &mut message.event.payload
            && let Ok(mut notice) = serde_json::from_slice::<Value>(payload)
            && let Some(Value::String(url)) = notice.pointer_mut("/data/url")
            && !Destination::is_link(url)
        {
            *url = without_tokens(url).0;
            *payload = notice.to_string().into();
        }
        message
    }

    fn names_hidden_type(&self, pattern: &EventTypePattern) -> bool {
        pattern.name().is_some_and(|name| self.hidden_types().contains(name))
    }

    /// Holds a new subscription to the event types that the viewer may subscribe to.
    ///
    /// - It refuses the name of a hidden type.
    /// - It adds the hidden types of the `present` subscription, which the operator chose and which
    ///   the viewer could not have sent back.
    /// - It confines a wildcard that a customer adds to that customer's feature flags, and returns
    ///   the flags of each confined wildcard.
    pub fn subscribe(
        &self,
        event_types: &mut Option<Vec<EventTypePattern>>,
        present: Option<&Subscription>,
    ) -> Result<WildcardFlags, Invalid> {
        let Some(wanted) = event_types else { return Ok(WildcardFlags::new()) };
        if let Some(index) = wanted.iter().position(|pattern| self.names_hidden_type(pattern)) {
            let problem = "is not an event type that this token may subscribe to";
            return Err(Invalid::new(format!("eventTypes[{index}]"), problem));
        }
        let had = present.and_then(|it| it.event_types.as_deref()).unwrap_or_default();
        wanted.extend(had.iter().filter(|pattern| self.names_hidden_type(pattern)).cloned());

        let flags_of = |pattern: &EventTypePattern| match had.contains(pattern) {
            true => present?.wildcard_flags.get(pattern).cloned(),
            false => Some(self.portal()?.feature_flags.clone()),
        };
        let wildcards = wanted.iter().filter(|pattern| pattern.is_wildcard());
        Ok(wildcards.filter_map(|it| Some((it.clone(), flags_of(it)?))).collect())
    }
}

/// Who is emailed about an endpoint. An application's address is its customer's, who is told nothing
/// of the operator's endpoints.
pub fn notice_recipient<'a>(
    endpoint: &'a Endpoint,
    owner: &'a ApplicationSettings,
) -> Option<&'a Email> {
    let owner_sees_it =
        endpoint.app_id.kind().is_operators() || endpoint.settings.url.origin().is_some();
    let fallback = owner.notify_email.as_ref().filter(|_| owner_sees_it);
    endpoint.settings.notify_email.as_ref().or(fallback)
}

fn has_one_of(portal: &Portal, flags: &[Label]) -> bool {
    flags.iter().any(|flag| portal.feature_flags.contains(flag))
}
