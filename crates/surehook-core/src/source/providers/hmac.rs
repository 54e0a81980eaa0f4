//! Any sender that signs with an HMAC. The user describes its scheme in the source's `verify`.

use surehook_types::Invalid;

use super::{FormField, Provider, Sample, Setup};
use crate::source::profile::{Profile, Proof, Selector};
use crate::source::scheme::{Algorithm, Encoding, HeaderField, HmacScheme, Part, Template};

pub(super) static PROVIDER: Provider = Provider {
    name: "hmac",
    label: "Another, with an HMAC",
    is_svix_type: false,
    fields: &[
        FormField::secret("Choose any text, and give the same to the sender."),
        FormField {
            default: Some(SIGNED_STRING),
            ..FormField::optional("verify.signedString", "What is signed")
        },
        FormField {
            default: Some("sha256"),
            choices: &["sha256", "sha512", "sha1"],
            ..FormField::optional("verify.algorithm", "Hash")
        },
        FormField {
            default: Some("hex"),
            choices: &["hex", "base64"],
            ..FormField::optional("verify.encoding", "Encoding")
        },
        FormField {
            default: Some(SIGNATURE_HEADER),
            ..FormField::optional("verify.signatureHeader", "Signature header")
        },
        FormField {
            help: Some("Optional, such as sha256=."),
            ..FormField::optional("verify.prefix", "Signature prefix")
        },
        FormField {
            default: Some(TIMESTAMP_HEADER),
            ..FormField::optional("verify.timestampHeader", "Timestamp header")
        },
        FormField {
            help: Some("Optional. {id} stands for it."),
            ..FormField::optional("verify.idHeader", "Event id header")
        },
        FormField {
            help: Some("Optional."),
            ..FormField::optional("verify.typeHeader", "Event type header")
        },
    ],
    issues_secret: false,
    steps: &[
        "Have the sender post to this URL.",
        "Describe how it signs in the source's settings.",
    ],
    signs: "as you set; time and body by default",
    repeat_known_by: "a signed id; else the body, with `idHeader` or the time",
    caveat: "With no `idHeader`, a retry that is signed anew is a new event.",
    sample: Sample {
        secret: Some("sample-secret"),
        headers: &[
            ("x-timestamp", "1700000000"),
            ("x-signature", "b643a7d353ed73857a782a65b44e7ccb767f9d0fabf7559f8421f339f992bf9c"),
        ],
        body: r#"{"type":"order.paid"}"#,
        event_type: "order.paid",
        event_id: None,
    },
    build_profile: profile,
};

const SIGNED_STRING: &str = "{timestamp}.{body}";
const SIGNATURE_HEADER: &str = "x-signature";
const TIMESTAMP_HEADER: &str = "x-timestamp";

fn profile(setup: &Setup<'_>) -> Result<Profile, Invalid> {
    let options = setup.verify.cloned().unwrap_or_default();
    let signed = options.signed_string.as_deref().unwrap_or(SIGNED_STRING);
    let signed: Template =
        signed.parse().map_err(|rule| Invalid::new("verify.signedString", rule))?;
    let id = options.id_header.as_deref().map(HeaderField::header);
    if signed.has(Part::Id) && id.is_none() {
        return Err(Invalid::new("verify.idHeader", "is required if {id} is signed"));
    }
    let signature =
        HeaderField::header(options.signature_header.as_deref().unwrap_or(SIGNATURE_HEADER));
    let timestamp =
        HeaderField::header(options.timestamp_header.as_deref().unwrap_or(TIMESTAMP_HEADER));
    let signed_id = id.clone().filter(|_| signed.has(Part::Id));
    Ok(Profile {
        event_id: signed_id.clone().map(Selector::Header),
        delivery_id: id,
        event_type: options
            .type_header
            .as_deref()
            .map_or_else(Selector::usual_types, |name| vec![Selector::header(name)]),
        proof: Proof::Hmac(HmacScheme {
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
