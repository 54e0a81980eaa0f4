//! The parts of a source that are encrypted at rest.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use surehook_types::Invalid;
use surehook_types::time::Timestamp;

use super::profile::is_same;

/// Each live secret is tried on every request.
const MAX_PREVIOUS: usize = 9;

/// A secret that has been replaced, and goes on verifying until the given time.
type Previous = (String, Timestamp);

/// What a user gives in a source's `config`.
#[derive(Default)]
pub struct Credentials {
    /// What the provider's requests are checked against: a secret, a public key or an id.
    pub credential: Option<String>,
    pub verify_token: Option<String>,
}

impl From<Option<String>> for Credentials {
    fn from(credential: Option<String>) -> Self {
        Self { credential, verify_token: None }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SourceSecrets {
    /// The last part of the source's URL.
    token: String,
    /// The provider's secret or other credential, as the user gave it.
    secret: Option<String>,
    /// The secret before that one.
    retiring: Option<Previous>,
    /// Those before that, the newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    older: Vec<Previous>,
    /// What the provider's check of the URL must show.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) verify_token: Option<String>,
}

impl SourceSecrets {
    pub fn new(credentials: impl Into<Credentials>, random: u128) -> Self {
        let Credentials { credential: secret, verify_token } = credentials.into();
        let mut secrets =
            Self { token: String::new(), secret, retiring: None, older: Vec::new(), verify_token };
        secrets.rotate_token(random);
        secrets
    }

    pub fn token(&self) -> &str {
        &self.token
    }

    pub fn has_token(&self, token: &str) -> bool {
        is_same(token.as_bytes(), &self.token)
    }

    pub fn rotate_token(&mut self, random: u128) {
        self.token = format!("{random:032x}");
    }

    /// The present credential and verify token, without any earlier secret.
    pub fn credentials(&self) -> Credentials {
        Credentials { credential: self.secret.clone(), verify_token: self.verify_token.clone() }
    }

    pub(crate) fn present(&self) -> Option<&str> {
        self.secret.as_deref()
    }

    /// Takes a new secret. The present one verifies for the `grace` too, and each earlier one keeps
    /// the grace that it has. A grace of zero ends them all.
    pub fn rotate(&mut self, new: String, grace: Duration, now: Timestamp) -> Result<(), Invalid> {
        let present = self.secret.clone().map(|secret| (secret, now + grace));
        let mut previous: Vec<_> = present.into_iter().chain(self.previous(now).cloned()).collect();
        previous.retain(|(secret, _)| !grace.is_zero() && *secret != new);
        if previous.len() > MAX_PREVIOUS {
            let problem = format!("{MAX_PREVIOUS} earlier secrets still verify; wait, or give 0");
            return Err(Invalid::new("gracePeriodSeconds", problem));
        }
        let mut previous = previous.into_iter();
        (self.secret, self.retiring) = (Some(new), previous.next());
        self.older = previous.collect();
        Ok(())
    }

    /// Only the present secret verifies from now on.
    pub fn end_graces(&mut self) {
        (self.retiring, self.older) = (None, Vec::new());
    }

    /// When each earlier secret stops verifying, the newest secret first.
    pub fn grace_ends(&self, now: Timestamp) -> Vec<Timestamp> {
        self.previous(now).map(|&(_, until)| until).collect()
    }

    /// Replaces the present secret at once. Earlier ones keep their grace.
    pub(super) fn replace(&mut self, secret: String) {
        self.secret = Some(secret);
    }

    pub(super) fn clear(&mut self) {
        (self.secret, self.verify_token) = (None, None);
        self.end_graces();
    }

    pub(super) fn live(&self, now: Timestamp) -> impl Iterator<Item = &str> {
        self.secret.iter().chain(self.previous(now).map(|(secret, _)| secret)).map(String::as_str)
    }

    fn previous(&self, now: Timestamp) -> impl Iterator<Item = &Previous> {
        self.retiring.iter().chain(&self.older).filter(move |(_, until)| now < *until)
    }
}

impl std::fmt::Debug for SourceSecrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("SourceSecrets").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use surehook_types::time::HOUR;

    use super::*;

    #[test]
    fn each_earlier_secret_lives_for_its_own_grace_even_if_a_call_is_repeated() {
        let (mut secrets, now) = (SourceSecrets::new(Some("old".to_owned()), 1), Timestamp::MIN);
        secrets.rotate("typo".into(), 2 * HOUR, now).unwrap();
        secrets.rotate("new".into(), HOUR, now).unwrap();
        secrets.rotate("new".into(), HOUR, now).unwrap();
        assert_eq!(secrets.live(now).collect::<Vec<_>>(), ["new", "typo", "old"]);
        assert_eq!(secrets.live(now + HOUR).collect::<Vec<_>>(), ["new", "old"]);
        assert_eq!(secrets.live(now + 2 * HOUR).collect::<Vec<_>>(), ["new"]);
    }
}
