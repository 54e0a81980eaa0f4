//! Slack. The Events API sends JSON. Interactions and slash commands are forms, and have no id.

use super::{FormField, Provider, Sample};
use crate::source::document::Pointer;
use crate::source::profile::{Acknowledgement, Profile, Proof, Selector};
use crate::source::scheme::{HeaderField, HmacScheme};

pub(super) static PROVIDER: Provider = Provider {
    name: "slack",
    label: "Slack",
    is_svix_type: true,
    fields: &[FormField::secret("It is the signing secret in the app's basic information.")],
    issues_secret: true,
    steps: &[
        "Set the secret first, because Slack checks the URL at once.",
        "Give this URL as the Slack app's request URL.",
    ],
    signs: "time, body",
    repeat_known_by: "`event_id`, else the body and the time",
    caveat: "",
    sample: Sample {
        secret: Some("sample-secret"),
        headers: &[
            ("x-slack-request-timestamp", "1700000000"),
            (
                "x-slack-signature",
                "v0=7dc020d8b793cbb21eca3a6d30960e9170e133d44c3f98a71301163314b6543e",
            ),
        ],
        body: r#"{"type":"event_callback","event_id":"Ev08","event":{"type":"app_mention"}}"#,
        event_type: "app_mention",
        event_id: Some("Ev08"),
    },
    build_profile: |_| Ok(profile()),
};

fn profile() -> Profile {
    let scheme = HmacScheme::new(
        HeaderField::header("x-slack-signature").after("v0="),
        "v0:{timestamp}:{body}",
    );
    let timestamp = Some(HeaderField::header("x-slack-request-timestamp"));
    Profile {
        proof: Proof::Hmac(HmacScheme { timestamp, ..scheme }),
        event_id: Some(Selector::SomeBodies(Pointer::known("/event_id"))),
        event_type: vec![
            Selector::body("/event/type"),
            Selector::body("/type"),
            Selector::body("/command"),
        ],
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
