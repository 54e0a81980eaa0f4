//! Standard Webhooks, with its headers named `webhook-*` or `svix-*`.

use super::{FormField, Provider, Sample};
use crate::source::profile::{Profile, Proof, Selector};
use crate::source::scheme::{Encoding, HeaderField, HmacScheme};

pub(super) static PROVIDER: Provider = Provider {
    name: "svix",
    label: "Standard Webhooks, or Svix",
    is_svix_type: true,
    fields: &[FormField::secret(
        "The sender shows the endpoint's signing secret, which starts with whsec_.",
    )],
    issues_secret: true,
    steps: &["Add an endpoint with this URL at the sender."],
    signs: "id, time, body",
    repeat_known_by: "that id",
    caveat: "",
    sample: Sample {
        secret: Some("whsec_YSBzYW1wbGUga2V5IG9mIDI0IGJ5dGVz"),
        headers: &[
            ("webhook-id", "msg_1"),
            ("webhook-timestamp", "1700000000"),
            ("webhook-signature", "v1,Bkm2vdVelo/O75GZbXpA523J2dbJLpHv6ZqKE0aa6wI="),
        ],
        body: r#"{"type":"user.created"}"#,
        event_type: "user.created",
        event_id: Some("msg_1"),
    },
    build_profile: |_| Ok(profile()),
};

fn profile() -> Profile {
    let field = |name| HeaderField::header(&format!("webhook-{name}")).or(&format!("svix-{name}"));
    let scheme =
        HmacScheme::new(field("signature").split_at(' ').after("v1,"), "{id}.{timestamp}.{body}");
    Profile {
        proof: Proof::StandardHmac(HmacScheme {
            timestamp: Some(field("timestamp")),
            id: Some(field("id")),
            encoding: Encoding::Base64,
            ..scheme
        }),
        event_id: Some(Selector::Header(field("id"))),
        event_type: Selector::usual_types(),
        ..Profile::default()
    }
}
