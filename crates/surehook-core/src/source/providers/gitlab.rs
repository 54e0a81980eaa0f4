//! GitLab. It signs nothing, and sends the secret itself in a header.

use super::{FormField, Provider, Sample};
use crate::source::profile::{Profile, Proof, Selector};
use crate::source::scheme::HeaderField;

pub(super) static PROVIDER: Provider = Provider {
    name: "gitlab",
    label: "GitLab",
    is_svix_type: false,
    fields: &[FormField::secret("Choose any text, and give the same to GitLab.")],
    issues_secret: false,
    steps: &["In the project's or group's settings, add a webhook with this URL."],
    signs: "nothing: it sends the secret",
    repeat_known_by: "`Idempotency-Key`",
    caveat: "Whoever sees one request can forge any.",
    sample: Sample {
        secret: Some("sample-secret"),
        headers: &[("x-gitlab-token", "sample-secret"), ("idempotency-key", "f5e5f430-f57b")],
        body: r#"{"object_kind":"push"}"#,
        event_type: "push",
        event_id: Some("f5e5f430-f57b"),
    },
    build_profile: |_| Ok(profile()),
};

fn profile() -> Profile {
    Profile {
        proof: Proof::Token(HeaderField::header("x-gitlab-token")),
        event_id: Some(Selector::header("idempotency-key")),
        // Before 17.4 there is only the event's UUID, which events that cause each other share.
        delivery_id: Some(HeaderField::header("idempotency-key").or("x-gitlab-event-uuid")),
        event_type: vec![Selector::body("/object_kind"), Selector::body("/event_name")],
        headers: &[
            "x-gitlab-event",
            "x-gitlab-event-uuid",
            "x-gitlab-instance",
            "x-gitlab-webhook-uuid",
        ],
        ..Profile::default()
    }
}
