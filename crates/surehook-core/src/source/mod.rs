//! An inbound source: an application with a verifier in front.
//!
//! A request passes these steps in order, and nothing parses its body before the last:
//! [`Verifier::claim`] reads the headers, [`Verifier::check_time`] the timestamp,
//! [`Verifier::verify`] the signature, and [`Verifier::read`] makes an event of it.
//!
//! What differs between senders is in [`PROVIDERS`], with one file for each.

mod diagnosis;
mod document;
mod key;
mod order;
mod parse;
mod profile;
mod providers;
mod query;
mod refusal;
mod repeat;
mod scheme;
mod secrets;
mod settings;
mod verifier;

pub use document::Pointer;
pub use key::{KeyState, Review};
pub use order::{Admission, Mode, SourceOrdering};
pub use parse::{Arrival, Parsed, Queued};
pub use profile::Acknowledgement;
pub use providers::{FormField, PROVIDERS, Provider, Sample, SourceType, Verify, VerifyProvider};
pub use query::{QUERY_HEADER, query_secrets, shown_headers};
pub use refusal::{Refusal, RefusalReason};
pub use repeat::{Fingerprint, Likeness};
pub use secrets::SourceSecrets;
pub use settings::{Dedupe, SourceSettings};
use surehook_types::Invalid;
use surehook_types::id::AppId;
use surehook_types::time::Timestamp;
pub use verifier::{Inbound, SignatureClaim, Verifier};

#[derive(Clone, Debug)]
pub struct Source {
    pub id: AppId,
    pub settings: SourceSettings,
    pub secrets: SourceSecrets,
    pub updated_at: Timestamp,
}

impl Source {
    /// Whether a request must prove more than that its sender knows the URL.
    pub fn is_verified(&self) -> bool {
        self.secrets.has_secret()
    }

    /// Replaces the settings. Without a new secret, the present one stays if the provider does.
    ///
    /// `verified` is what the caller says of the result. Only `false` turns verification off.
    pub fn configure(
        &mut self,
        settings: SourceSettings,
        secret: Option<String>,
        verified: Option<bool>,
    ) -> Result<(), Invalid> {
        let must_verify = verified.unwrap_or(self.is_verified());
        let turns_off = verified == Some(false) && secret.is_none();
        if turns_off || settings.provider() != self.settings.provider() {
            self.secrets.clear();
        }
        if let Some(secret) = secret {
            self.secrets.replace(secret);
        }
        self.settings = settings;
        self.settings.check_verification(self.is_verified(), must_verify)
    }

    /// Fails if the settings are wrong, or the secrets are not of the provider's kind.
    pub fn verifier(&self, now: Timestamp) -> Result<Verifier, Invalid> {
        Verifier::new(self.settings.clone(), self.secrets.live(now))
    }
}
