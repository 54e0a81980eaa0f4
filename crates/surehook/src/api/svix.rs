//! Svix's spellings, where they differ from Surehook's or from each other.

use serde_json::{Map, Value};

/// Names that older SDKs give to settings, each with its present one.
const RENAMED: [(&str, &str); 2] = [("rateLimit", "throttleRate"), ("filterTypes", "eventTypes")];

/// The SDKs refuse a whole answer that has any other kind of task.
pub const TASK_KINDS: [&str; 4] =
    ["application.purge_content", "endpoint.bulk-replay", "endpoint.recover", "endpoint.replay"];

/// Rewrites a body of settings from any SDK into the present spelling.
pub fn respell(body: &mut Map<String, Value>) {
    for (old, new) in RENAMED {
        if let Some(value) = body.remove(old) {
            body.entry(new).or_insert(value);
        }
    }
    // Older SDKs give one feature flag. To drop it would show a hidden event type to everyone.
    if let Some(flag) = body.remove("featureFlag").filter(|flag| !flag.is_null())
        && body.get("featureFlags").is_none_or(Value::is_null)
    {
        body.insert("featureFlags".into(), vec![flag].into());
    }
}
