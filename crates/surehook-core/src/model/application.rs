//! An application: one customer or system whose endpoints receive its messages.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use surehook_types::Invalid;
use surehook_types::id::AppId;
use surehook_types::name::{Email, Label, Uid};
use surehook_types::time::Timestamp;
use utoipa::ToSchema;

#[derive(Clone, Debug)]
pub struct Application {
    pub id: AppId,
    pub settings: ApplicationSettings,
    pub updated_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApplicationSettings {
    pub name: Label,
    pub uid: Option<Uid>,
    /// The id that it had before `surehook import`. It works wherever a uid does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub former_id: Option<Uid>,
    #[serde(default)]
    pub metadata: BTreeMap<String, String>,
    /// Requests a second to each endpoint that sets no rate of its own.
    #[schema(minimum = 1, maximum = 65535)]
    pub throttle_rate: Option<u32>,
    /// Where notices go for each endpoint that names no address of its own.
    pub notify_email: Option<Email>,
}

impl ApplicationSettings {
    /// The defaults.
    pub fn new(name: Label) -> Self {
        Self {
            name,
            uid: None,
            former_id: None,
            metadata: BTreeMap::new(),
            throttle_rate: None,
            notify_email: None,
        }
    }

    pub fn check(&self) -> Result<(), Invalid> {
        check_metadata(&self.metadata)?;
        check_throttle_rate(self.throttle_rate)
    }
}

impl Application {
    /// Whether a text is its id, or a part of its name, its uid or its former id, in any letter case.
    pub fn matches(&self, text: &str) -> bool {
        let wanted = text.trim().to_lowercase();
        let contains = |name: &str| name.to_lowercase().contains(&wanted);
        contains(&self.settings.name)
            || self.settings.uid.as_ref().is_some_and(|uid| contains(uid))
            || self.settings.former_id.as_ref().is_some_and(|id| contains(id))
            || self.id.to_string().eq_ignore_ascii_case(&wanted)
    }
}

pub(crate) fn check_metadata(metadata: &BTreeMap<String, String>) -> Result<(), Invalid> {
    let bytes = metadata.iter().map(|(name, value)| name.len() + value.len()).sum();
    Invalid::unless_at_most("metadata", bytes, 4_096, "bytes")
}

pub(crate) fn check_throttle_rate(rate: Option<u32>) -> Result<(), Invalid> {
    Invalid::unless_within("throttleRate", rate, 1..=65_535)
}
