//! Stripe. Its secret starts with `whsec_`, but is used as text and not decoded.

use super::{FormField, Provider, Sample};
use crate::source::profile::{Profile, Proof, Selector};
use crate::source::scheme::{HeaderField, HmacScheme};

pub(super) static PROVIDER: Provider = Provider {
    name: "stripe",
    label: "Stripe",
    is_svix_type: true,
    fields: &[FormField::secret(
        "Stripe shows the endpoint's signing secret, which starts with whsec_.",
    )],
    issues_secret: true,
    steps: &["In Stripe's dashboard, add a webhook endpoint with this URL."],
    signs: "time, body",
    repeat_known_by: "the id in the body",
    caveat: "",
    sample: Sample {
        secret: Some("whsec_sample"),
        headers: &[(
            "stripe-signature",
            "t=1700000000,v1=a2c7931b80a1085acf1fdcdf45f0c10a1158d635e3af7f8ca291ed809a0f16c2",
        )],
        body: r#"{"id":"evt_1","type":"invoice.paid"}"#,
        event_type: "invoice.paid",
        event_id: Some("evt_1"),
    },
    build_profile: |_| Ok(profile()),
};

fn profile() -> Profile {
    let entry = |prefix| HeaderField::header("stripe-signature").split_at(',').after(prefix);
    let scheme = HmacScheme::new(entry("v1="), "{timestamp}.{body}");
    Profile {
        proof: Proof::Hmac(HmacScheme { timestamp: Some(entry("t=")), ..scheme }),
        event_id: Some(Selector::body("/id")),
        event_type: vec![Selector::body("/type")],
        ..Profile::default()
    }
}
