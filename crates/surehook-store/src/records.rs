//! Settings as they are stored, which nodes of different versions share during an upgrade.
//!
//! A record is a JSON object. What a node makes of one depends on what it holds:
//!
//! | the record | this node |
//! |---|---|
//! | has only members that it knows, and null ones | uses it |
//! | has another member | shows the rest, and routes by it; it refuses to change it, or to send or verify with it |
//! | has a value that it cannot read, or a higher `recordVersion` | refuses every use, and leaves it out of lists |
//!
//! So a new setting must be absent or null in a record until a user sets it, or older nodes would
//! stop at every record that a newer one has saved. If older nodes would misread the members that
//! they know, or route too widely by them, the record must also have a higher `recordVersion`.
//! A record without that member is of version 1. An endpoint's is of version 2 while it has a filter
//! or a wildcard.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_path_to_error::Segment;
use surehook_core::model::endpoint::{
    EndpointSettings, EventTypePattern, Filter, Subscription, WildcardFlags,
};
use surehook_types::name::Channel;

use crate::error::{Error, Result};

const VERSION_MEMBER: &str = "recordVersion";

/// The highest version that this node can read.
const VERSION: u64 = 2;

/// What this node knows of a record.
pub(crate) struct Known<T> {
    pub known: T,
    /// The members that it does not know, as dotted paths.
    pub unknown: Vec<String>,
}

/// Reads a record. `what` says whose it is, such as `endpoint`.
pub(crate) fn read<T: DeserializeOwned>(what: &str, record: impl AsRef<[u8]>) -> Result<Known<T>> {
    let record = record.as_ref();
    let mut unknown = Vec::new();
    // A path has a question mark for each optional member that it goes through.
    let mut note = |path: serde_ignored::Path<'_>| unknown.push(path.to_string().replace(".?", ""));
    // A closure's type differs with `T`. Each field's reader would be compiled again for each.
    let mut note: &mut dyn FnMut(serde_ignored::Path<'_>) = &mut note;
    let mut json = serde_json::Deserializer::from_slice(record);
    let reader = serde_ignored::Deserializer::new(&mut json, &mut note);
    let known = serde_path_to_error::deserialize(reader).map_err(|e| failed_at(what, &e))?;

    if !unknown.is_empty() {
        let record: Value = serde_json::from_slice(record).map_err(Error::internal)?;
        check_version(what, record.get(VERSION_MEMBER))?;
        let is_null = |path: &str| {
            record.pointer(&format!("/{}", path.replace('.', "/"))).is_some_and(Value::is_null)
        };
        unknown.retain(|path| path != VERSION_MEMBER && !is_null(path));
    }
    Ok(Known { known, unknown })
}

/// Reads a record that is about to be changed or obeyed, so all of it must be known.
pub(crate) fn read_whole<T: DeserializeOwned>(what: &str, record: impl AsRef<[u8]>) -> Result<T> {
    let Known { known, unknown } = read(what, record)?;
    require_known(what, &unknown).map(|()| known)
}

pub(crate) fn require_known(what: &str, unknown: &[String]) -> Result<()> {
    if unknown.is_empty() {
        return Ok(());
    }
    Err(Error::UnknownSettings(format!(
        "the {what} has settings that only a node of a newer version knows: {}",
        unknown.join(", ")
    )))
}

/// An endpoint's settings, as they are to be stored.
pub(crate) fn of_endpoint(settings: &EndpointSettings) -> impl Serialize {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Record<'a> {
        #[serde(flatten)]
        settings: &'a EndpointSettings,
        #[serde(skip_serializing_if = "Option::is_none")]
        record_version: Option<u64>,
    }
    Record { settings, record_version: settings.has_filter_or_wildcard().then_some(2) }
}

/// Reads only which messages an endpoint gets. Its deliveries are then stored even if this node
/// cannot read where they go. The record `null` gives nothing.
pub(crate) fn subscription(record: &str) -> Result<Option<Subscription>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Routing {
        record_version: Option<Value>,
        event_types: Option<Vec<EventTypePattern>>,
        #[serde(default)]
        wildcard_flags: WildcardFlags,
        channels: Option<Vec<Channel>>,
        filter: Option<Filter>,
    }
    let routing: Option<Routing> = serde_json::from_str(record)
        .map_err(|_| unreadable("endpoint", "eventTypes, channels or filter"))?;
    let Some(Routing { record_version, event_types, wildcard_flags, channels, filter }) = routing
    else {
        return Ok(None);
    };
    check_version("endpoint", record_version.as_ref())?;
    Ok(Some(Subscription { event_types, wildcard_flags, channels, filter }))
}

/// Lets a list go on without a row that cannot be read.
pub(crate) fn if_readable<T>(row: Result<T>) -> Result<Option<T>> {
    match row {
        Err(Error::UnknownSettings(cause)) => {
            tracing::warn!(cause, "a row is left out");
            Ok(None)
        }
        row => row.map(Some),
    }
}

fn check_version(what: &str, version: Option<&Value>) -> Result<()> {
    match version.map(Value::as_u64) {
        None | Some(Some(..=VERSION)) => Ok(()),
        Some(_) => Err(unreadable(what, VERSION_MEMBER)),
    }
}

/// Names only the member, since a parser's message may quote a secret.
fn failed_at(what: &str, error: &serde_path_to_error::Error<serde_json::Error>) -> Error {
    match error.path().iter().next() {
        Some(Segment::Map { key }) => unreadable(what, key),
        _ => unreadable(what, "the whole record"),
    }
}

fn unreadable(what: &str, member: &str) -> Error {
    Error::UnknownSettings(format!(
        "this node cannot read the {what}'s settings ({member}): a node of a newer version saved \
         them, or they are damaged"
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use surehook_core::model::endpoint::Credentials;
    use surehook_types::signing::{Scheme, Secret};

    use super::*;

    fn unknown_in(mut record: Value) -> Result<Vec<String>> {
        record["url"] = "https://a.example".into();
        Ok(read::<EndpointSettings>("endpoint", record.to_string())?.unknown)
    }

    #[test]
    fn a_member_is_unknown_at_any_depth_unless_it_is_null() {
        let record = json!({"oauth": null, "retry": {"budget": 3, "other": null}, "proxy": "a"});
        let mut unknown = unknown_in(record).unwrap();
        unknown.sort();
        assert_eq!(unknown, ["proxy", "retry.budget"]);
    }

    #[test]
    fn a_higher_version_is_unreadable() {
        assert_eq!(unknown_in(json!({"recordVersion": 2})), Ok(Vec::new()));
        assert!(matches!(unknown_in(json!({"recordVersion": 3})), Err(Error::UnknownSettings(_))));
        assert!(subscription(r#"{"recordVersion": 3}"#).is_err());
    }

    #[test]
    fn only_a_filter_or_a_wildcard_raises_a_records_version() {
        for (mut settings, version) in [
            (json!({"eventTypes": ["a"]}), json!(null)),
            (json!({"eventTypes": ["a*"]}), json!(2)),
            (json!({"filter": {"key": "a"}}), json!(2)),
        ] {
            settings["url"] = "https://a.example".into();
            let settings = serde_json::from_value(settings).unwrap();
            assert_eq!(json!(of_endpoint(&settings))[VERSION_MEMBER], version);
        }
    }

    #[test]
    fn no_error_quotes_a_sealed_value() {
        let mut record = json!(Credentials::new(Secret::generate(Scheme::Hmac, [0; 32])));
        record["oauth"] = json!({"clientSecret": "hunter2"});
        let unknown = read_whole::<Credentials>("endpoint", record.to_string()).unwrap_err();
        record["login"] = "hunter2".into();
        record["retiring"] = "hunter2".into();
        let unreadable = read_whole::<Credentials>("endpoint", record.to_string()).unwrap_err();
        assert!(unknown.to_string().ends_with(": oauth"));
        assert!(!unreadable.to_string().contains("hunter2"));
    }
}
