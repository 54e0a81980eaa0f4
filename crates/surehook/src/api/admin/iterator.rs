//! Iterators of lists whose order is by more than an id.

use std::fmt;
use std::str::FromStr;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Any value, as text that needs no escaping in a URL.
#[derive(Clone)]
pub struct Encoded<T>(pub T);

impl<T: Serialize> fmt::Display for Encoded<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let json = serde_json::to_vec(&self.0).map_err(|_| fmt::Error)?;
        f.write_str(&BASE64_URL_SAFE_NO_PAD.encode(json))
    }
}

impl<T: DeserializeOwned> FromStr for Encoded<T> {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let json = BASE64_URL_SAFE_NO_PAD.decode(text).map_err(drop)?;
        serde_json::from_slice(&json).map(Self).map_err(drop)
    }
}
