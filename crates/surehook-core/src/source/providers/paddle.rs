//! Paddle Billing.

use super::{FormField, Provider, Sample};
use crate::source::profile::{Profile, Proof, Selector};
use crate::source::scheme::{HeaderField, HmacScheme};

pub(super) static PROVIDER: Provider = Provider {
    name: "paddle",
    label: "Paddle",
    is_svix_type: false,
    fields: &[FormField::secret("Paddle shows the destination's secret key.")],
    issues_secret: true,
    steps: &["In Paddle's dashboard, add a notification destination with this URL."],
    signs: "time, body",
    repeat_known_by: "the id in the body",
    caveat: "",
    sample: Sample {
        secret: Some("sample-secret"),
        headers: &[(
            "paddle-signature",
            "ts=1700000000;h1=c528fc6dfffcbf3db346693a12d349306863cfa5ae171ff6659078eae5b9e321",
        )],
        body: r#"{"event_id":"evt_01","event_type":"transaction.paid"}"#,
        event_type: "transaction.paid",
        event_id: Some("evt_01"),
    },
    build_profile: |_| Ok(profile()),
};

fn profile() -> Profile {
    let entry = |prefix| HeaderField::header("paddle-signature").split_at(';').after(prefix);
    let scheme = HmacScheme::new(entry("h1="), "{timestamp}:{body}");
    Profile {
        proof: Proof::Hmac(HmacScheme { timestamp: Some(entry("ts=")), ..scheme }),
        event_id: Some(Selector::body("/event_id")),
        event_type: vec![Selector::body("/event_type")],
        ..Profile::default()
    }
}
