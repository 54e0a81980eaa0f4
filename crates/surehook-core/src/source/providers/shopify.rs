//! Shopify. It sends one body under several topics, and signs neither the topic nor an id.

use super::{FormField, Provider, Sample};
use crate::source::profile::{Profile, Proof, Selector};
use crate::source::scheme::{Encoding, HeaderField, HmacScheme};

pub(super) static PROVIDER: Provider = Provider {
    name: "shopify",
    label: "Shopify",
    is_svix_type: true,
    fields: &[FormField::secret(
        "It is the app's client secret, or the key on the store's page of webhooks.",
    )],
    issues_secret: true,
    steps: &["Subscribe your Shopify app or store to webhooks, with this URL."],
    signs: "body",
    repeat_known_by: "the body, the topic and the webhook id",
    caveat: "Whoever has seen a request can send it again under another id or topic. \
        The shop's domain is not signed.",
    sample: Sample {
        secret: Some("sample-secret"),
        headers: &[
            ("x-shopify-topic", "orders/paid"),
            ("x-shopify-webhook-id", "b54557e4-bdd9-4b37-8a5f-bf7d70bcd043"),
            ("x-shopify-hmac-sha256", "rgjNL4lBlStaOBzSdmvPNYnFg+BwVlIKis9JR23S+Wg="),
        ],
        body: r#"{"id":820982911946154508}"#,
        event_type: "orders/paid",
        event_id: None,
    },
    build_profile: |_| Ok(profile()),
};

fn profile() -> Profile {
    let scheme = HmacScheme::new(HeaderField::header("x-shopify-hmac-sha256"), "{body}");
    Profile {
        proof: Proof::Hmac(HmacScheme { encoding: Encoding::Base64, ..scheme }),
        delivery_id: Some(HeaderField::header("x-shopify-webhook-id").or("x-shopify-event-id")),
        event_type: vec![Selector::header("x-shopify-topic")],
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
