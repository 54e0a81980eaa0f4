//! GitHub. Its secret is optional, and without one its requests are not signed.

use super::{FormField, Provider, Sample};
use crate::source::profile::{Profile, Proof, Selector};
use crate::source::scheme::{HeaderField, HmacScheme};

pub(super) static PROVIDER: Provider = Provider {
    name: "github",
    label: "GitHub",
    is_svix_type: true,
    fields: &[FormField {
        required: false,
        ..FormField::secret("Choose any text, and give the same to GitHub.")
    }],
    issues_secret: false,
    steps: &[
        "In the repository's or organisation's settings, add a webhook with this payload URL.",
    ],
    signs: "body",
    repeat_known_by: "the body and `X-GitHub-Delivery`",
    caveat: "A captured request passes again once its record has expired. \
        With no secret, only the URL protects it.",
    sample: Sample {
        secret: Some("sample-secret"),
        headers: &[
            ("x-github-event", "push"),
            ("x-github-delivery", "72d3162e-cc78-11e3-81ab-4c9367dc0958"),
            (
                "x-hub-signature-256",
                "sha256=1caac23f7c918110f04346aefd6c5f14d78bcd84761d5e8ef567c360caf0b7c6",
            ),
        ],
        body: r#"{"ref":"refs/heads/main"}"#,
        event_type: "push",
        event_id: None,
    },
    build_profile: |setup| Ok(profile(setup.has_secret)),
};

fn profile(has_secret: bool) -> Profile {
    let scheme =
        HmacScheme::new(HeaderField::header("x-hub-signature-256").after("sha256="), "{body}");
    Profile {
        proof: if has_secret { Proof::Hmac(scheme) } else { Proof::None },
        event_id: (!has_secret).then(|| Selector::header("x-github-delivery")),
        delivery_id: Some(HeaderField::header("x-github-delivery")),
        event_type: vec![Selector::header("x-github-event")],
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
