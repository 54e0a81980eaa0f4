//! What each provider does: one function each. The docs' table of providers follows this file.

use surehook_types::Invalid;

use super::document::{Document, Pointer};
use super::scheme::{Algorithm, Encoding, Field, Part, Scheme, Template};
use super::{Provider, SourceSettings, SourceType, Verify};

#[derive(Default)]
pub(super) struct Profile {
    pub proof: Proof,
    /// The event's id, where it is as trustworthy as the body.
    pub event_id: Option<Location>,
    /// An id that the signature does not cover.
    pub delivery_id: Option<Field>,
    /// The first of these that is present gives the event's type.
    pub event_type: Vec<Location>,
    /// Whether distinct events routinely have the same body. Their type and their delivery id are
    /// then trusted to tell them apart.
    pub shares_bodies: bool,
    /// The headers that describe the event, and are passed on. None is a signature or a secret.
    pub headers: &'static [&'static str],
    /// The answer to a verified request that is a check of the URL and no event.
    pub handshake: Option<fn(&Document<'_>) -> Option<String>>,
    pub acknowledgement: Acknowledgement,
}

#[derive(Default)]
pub(super) enum Proof {
    /// Only the URL's token.
    #[default]
    None,
    /// The secret itself, in a header.
    Token(Field),
    /// The secret is the key, as text.
    Signature(Scheme),
    /// The secret is the key, in base64.
    Standard(Scheme),
    Twilio,
}

pub(super) enum Location {
    Header(Field),
    /// In every event.
    Body(Pointer),
    /// In some kinds of event.
    SomeBodies(Pointer),
}

/// How a provider wants to hear that its request was taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Acknowledgement {
    /// 200, with a body for whoever reads the provider's log.
    #[default]
    Receipt,
    /// 200 alone, since a body would be shown to the provider's user.
    Empty,
    /// 204, since a body would be read as instructions.
    NoContent,
}

impl Profile {
    pub fn of(settings: &SourceSettings, has_secret: bool) -> Result<Self, Invalid> {
        Ok(match (settings.r#type, &settings.verify) {
            (SourceType::Github, _) => github(has_secret),
            (SourceType::Shopify, _) => shopify(),
            (SourceType::Slack, _) => slack(),
            (SourceType::Stripe, _) => stripe(),
            (SourceType::Svix, _) => standard_webhooks(),
            (SourceType::GenericWebhook, None) => {
                Self { event_type: usual_types(), ..Self::default() }
            }
            (SourceType::GenericWebhook, Some(verify)) => match verify.provider {
                Provider::Gitlab => gitlab(),
                Provider::Hmac => hmac(verify)?,
                Provider::Paddle => paddle(),
                Provider::Twilio => twilio(),
            },
        })
    }
}

fn header(name: &str) -> Location {
    Location::Header(Field::header(name))
}

fn body(pointer: &str) -> Location {
    Location::Body(Pointer::known(pointer))
}

fn usual_types() -> Vec<Location> {
    ["/type", "/event_type", "/eventType"].map(body).into()
}

/// GitHub's secret is optional.
fn github(has_secret: bool) -> Profile {
    let scheme = Scheme::new(Field::header("x-hub-signature-256").after("sha256="), "{body}");
    Profile {
        proof: if has_secret { Proof::Signature(scheme) } else { Proof::None },
        event_id: (!has_secret).then(|| header("x-github-delivery")),
        delivery_id: Some(Field::header("x-github-delivery")),
        event_type: vec![header("x-github-event")],
        headers: &[
            "x-github-delivery",
            "x-github-event",
            "x-github-hook-id",
            "x-github-hook-installation-target-id",
            "x-github-hook-installation-target-type",
        ],
        ..Profile::default()
    }
}

fn gitlab() -> Profile {
    Profile {
        proof: Proof::Token(Field::header("x-gitlab-token")),
        event_id: Some(header("idempotency-key")),
        // Before 17.4 there is only the event's UUID, which events that cause each other share.
        delivery_id: Some(Field::header("idempotency-key").or("x-gitlab-event-uuid")),
        event_type: vec![body("/object_kind"), body("/event_name")],
        headers: &[
            "x-gitlab-event",
            "x-gitlab-event-uuid",
            "x-gitlab-instance",
            "x-gitlab-webhook-uuid",
        ],
        ..Profile::default()
    }
}

fn hmac(options: &Verify) -> Result<Profile, Invalid> {
    let signed = options.signed_string.as_deref().unwrap_or("{timestamp}.{body}");
    let signed: Template = signed.parse().map_err(|it| Invalid::new("verify.signedString", it))?;
    let id = options.id_header.as_deref().map(Field::header);
    if signed.has(Part::Id) && id.is_none() {
        return Err(Invalid::new("verify.idHeader", "is required if {id} is signed"));
    }
    let signature = Field::header(options.signature_header.as_deref().unwrap_or("x-signature"));
    let timestamp = Field::header(options.timestamp_header.as_deref().unwrap_or("x-timestamp"));
    let signed_id = id.clone().filter(|_| signed.has(Part::Id));
    Ok(Profile {
        event_id: signed_id.clone().map(Location::Header),
        delivery_id: id,
        event_type: options.type_header.as_deref().map_or_else(usual_types, |it| vec![header(it)]),
        proof: Proof::Signature(Scheme {
            signature: signature.after(options.prefix.as_deref().unwrap_or_default()),
            timestamp: signed.has(Part::Timestamp).then_some(timestamp),
            id: signed_id,
            signed,
            algorithm: options.algorithm.unwrap_or(Algorithm::Sha256),
            encoding: options.encoding.unwrap_or(Encoding::Hex),
        }),
        ..Profile::default()
    })
}

fn paddle() -> Profile {
    let entry = |prefix| Field::header("paddle-signature").split_at(';').after(prefix);
    let scheme = Scheme::new(entry("h1="), "{timestamp}:{body}");
    Profile {
        proof: Proof::Signature(Scheme { timestamp: Some(entry("ts=")), ..scheme }),
        event_id: Some(body("/event_id")),
        event_type: vec![body("/event_type")],
        ..Profile::default()
    }
}

fn shopify() -> Profile {
    let scheme = Scheme::new(Field::header("x-shopify-hmac-sha256"), "{body}");
    Profile {
        proof: Proof::Signature(Scheme { encoding: Encoding::Base64, ..scheme }),
        delivery_id: Some(Field::header("x-shopify-webhook-id").or("x-shopify-event-id")),
        event_type: vec![header("x-shopify-topic")],
        shares_bodies: true,
        headers: &[
            "x-shopify-api-version",
            "x-shopify-event-id",
            "x-shopify-shop-domain",
            "x-shopify-topic",
            "x-shopify-triggered-at",
            "x-shopify-webhook-id",
        ],
        ..Profile::default()
    }
}

/// The Events API sends JSON. Interactions and slash commands are forms, and have no id.
fn slack() -> Profile {
    let scheme =
        Scheme::new(Field::header("x-slack-signature").after("v0="), "v0:{timestamp}:{body}");
    let timestamp = Some(Field::header("x-slack-request-timestamp"));
    Profile {
        proof: Proof::Signature(Scheme { timestamp, ..scheme }),
        event_id: Some(Location::SomeBodies(Pointer::known("/event_id"))),
        event_type: vec![body("/event/type"), body("/type"), body("/command")],
        handshake: Some(|document| {
            let field = |pointer| document.text(&Pointer::known(pointer));
            match field("/type").as_deref() {
                Some("url_verification") => field("/challenge"),
                _ => field("/ssl_check").map(|_| String::new()),
            }
        }),
        acknowledgement: Acknowledgement::Empty,
        ..Profile::default()
    }
}

fn standard_webhooks() -> Profile {
    let field = |name| Field::header(&format!("webhook-{name}")).or(&format!("svix-{name}"));
    let scheme =
        Scheme::new(field("signature").split_at(' ').after("v1,"), "{id}.{timestamp}.{body}");
    Profile {
        proof: Proof::Standard(Scheme {
            timestamp: Some(field("timestamp")),
            id: Some(field("id")),
            encoding: Encoding::Base64,
            ..scheme
        }),
        event_id: Some(Location::Header(field("id"))),
        event_type: usual_types(),
        ..Profile::default()
    }
}

fn stripe() -> Profile {
    let entry = |prefix| Field::header("stripe-signature").split_at(',').after(prefix);
    let scheme = Scheme::new(entry("v1="), "{timestamp}.{body}");
    Profile {
        proof: Proof::Signature(Scheme { timestamp: Some(entry("t=")), ..scheme }),
        event_id: Some(body("/id")),
        event_type: vec![body("/type")],
        ..Profile::default()
    }
}

fn twilio() -> Profile {
    Profile {
        proof: Proof::Twilio,
        delivery_id: Some(Field::header("i-twilio-idempotency-token")),
        event_type: vec![body("/EventType")],
        headers: &["i-twilio-idempotency-token"],
        acknowledgement: Acknowledgement::NoContent,
        ..Profile::default()
    }
}
