//! Adobe Acrobat Sign. It signs nothing. It sends its client id, and counts a request as taken only
//! if the answer repeats that.
//!
//! Source: "Verification of intent" in Acrobat Sign's webhook documentation.

use http::Method;

use super::{FormField, Provider, Sample};
use crate::source::answer::Answer;
use crate::source::profile::{Keys, Profile, Selector, Token, is_same};
use crate::source::refusal::{Refusal, RefusalReason};
use crate::source::request::{Field, Request};

pub(super) static PROVIDER: Provider = Provider {
    name: "adobe-sign",
    label: "Adobe Acrobat Sign",
    is_svix_type: true,
    fields: &[FormField::public(
        "config.clientId",
        "Client id",
        "The id of the Acrobat Sign application that creates the webhook.",
    )],
    verifies: false,
    steps: &["In Acrobat Sign, create a webhook with this URL."],
    signs: "nothing",
    repeat_known_by: "`webhookNotificationId`",
    caveat: "The client id is no secret, so only the URL protects it.",
    sample: Sample {
        credential: Some("UB7E5BXCXY"),
        headers: &[("x-adobesign-clientid", "UB7E5BXCXY")],
        body: r#"{"webhookNotificationId":"d20d758a","event":"AGREEMENT_CREATED"}"#,
        event_type: "AGREEMENT_CREATED",
        event_id: Some("d20d758a"),
        ..Sample::BASE
    },
    build_profile: |_| Ok(profile()),
    ..Provider::BASE
};

fn profile() -> Profile {
    Profile {
        token: Token::at(Field::header(CLIENT_ID)),
        event_id: Some(Selector::some_bodies("/webhookNotificationId")),
        event_type: vec![Selector::body("/event")],
        open_handshake: Some(check_of_intent),
        acknowledgement: Some(repeat_client_id),
        ..Profile::default()
    }
}

const CLIENT_ID: &str = "x-adobesign-clientid";

fn check_of_intent(
    keys: Keys<'_>,
    method: &Method,
    request: &Request<'_>,
) -> Result<Option<Answer>, Refusal> {
    if method != Method::GET {
        return Ok(None);
    }
    let Some(given) = request.header(CLIENT_ID) else { return Ok(None) };
    if !keys.credentials.iter().any(|client_id| is_same(given.as_bytes(), client_id)) {
        return Err(Refusal::new(RefusalReason::BadSignature, "the token is not the client id"));
    }
    Ok(Some(repeat_client_id(request)))
}

fn repeat_client_id(request: &Request<'_>) -> Answer {
    Answer::header(CLIENT_ID, request.header(CLIENT_ID).unwrap_or_default())
}
