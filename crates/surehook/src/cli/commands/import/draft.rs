//! What is to be saved for one thing of Svix's, and what of it cannot be.
//!
//! A draft starts from what an earlier import made. So a second import keeps what Svix does not have,
//! and the secrets that have been given by hand since.

use serde_json::{Value, json};
use surehook_core::model::endpoint::MASK;
use surehook_types::id::{AppId, EndpointId};

use crate::api::declared::{ExportedOut, Kind, Settings};

/// Only another Surehook has these.
const SUREHOOKS_FIELDS: [&str; 9] = [
    "breaker",
    "enforceSchema",
    "filter",
    "format",
    "maxConcurrency",
    "notifyEmail",
    "ordering",
    "retry",
    "timeoutSeconds",
];

fn svixs_fields(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::EventType => &[
            "name",
            "description",
            "archived",
            "deprecated",
            "schemas",
            "groupName",
            "featureFlags",
        ],
        Kind::Application => &["name", "metadata", "throttleRate"],
        _ => &[
            "url",
            "description",
            "metadata",
            "disabled",
            "eventTypes",
            "channels",
            "throttleRate",
        ],
    }
}

pub fn text<'a>(object: &'a Settings, field: &str) -> Option<&'a str> {
    object.get(field)?.as_str()
}

/// The id by which programs know something of Svix's. Another Surehook may have imported it in turn.
pub fn former_id(theirs: &Settings) -> Option<&str> {
    text(theirs, "formerId").or_else(|| text(theirs, "id"))
}

/// Svix's id, unless it is another Surehook's, whose form no uid may have.
fn id_as_uid(theirs: &Settings) -> Option<&str> {
    text(theirs, "id")
        .filter(|id| id.parse::<AppId>().is_err() && id.parse::<EndpointId>().is_err())
}

/// What something of Svix's is called: its uid, or else its id. An event type has its name.
pub fn key(theirs: &Settings) -> &str {
    ["uid", "id", "name"].iter().find_map(|field| text(theirs, field)).unwrap_or_default()
}

pub struct Draft {
    pub kind: Kind,
    /// The id of what an earlier import made.
    pub id: Option<String>,
    pub settings: Settings,
    /// What could not be copied, each as a sentence.
    pub gaps: Vec<String>,
    before: Value,
}

/// What an endpoint's own routes say. Each is null where there is no such route.
pub struct EndpointParts {
    pub secret: String,
    pub headers: Value,
    pub transformation: Value,
    pub ca: Value,
    pub oauth: Value,
    pub mtls: Value,
}

impl Draft {
    pub fn new(kind: Kind, theirs: &Settings, ours: Option<&ExportedOut>) -> Self {
        let mut settings = ours.map(|ours| ours.settings.clone()).unwrap_or_default();
        let before = Value::Object(settings.clone());
        for &field in svixs_fields(kind) {
            settings.insert(field.into(), theirs.get(field).cloned().unwrap_or_default());
        }
        for field in SUREHOOKS_FIELDS {
            settings.extend(theirs.get(field).map(|value| (field.to_owned(), value.clone())));
        }
        if kind != Kind::EventType {
            // Svix's SDKs and the notices give a uid, and no former id. So the id stands in for one.
            let uid = text(theirs, "uid").or(before["uid"].as_str()).or(id_as_uid(theirs));
            settings.insert("uid".into(), uid.into());
            settings.insert("formerId".into(), former_id(theirs).into());
        }
        // Only an endpoint that says nothing of this stays disabled after a 410.
        settings.retain(|field, value| !value.is_null() && (field != "disabled" || *value == true));
        Self { kind, id: ours.map(|ours| ours.id.clone()), settings, gaps: Vec::new(), before }
    }

    pub fn add_endpoint_parts(&mut self, theirs: &Settings, parts: EndpointParts) {
        self.add_secret(parts.secret);
        self.keep_login();
        self.add_headers(&parts.headers);
        self.add_transformation(parts.transformation);
        if parts.ca["cert"].is_string() {
            self.settings.insert("ca".into(), json!({"cert": parts.ca["cert"]}));
        }

        // Svix has routes that tell of these, and Surehook has fields.
        let theirs = Value::Object(theirs.clone());
        let has = |part: &str| {
            theirs["authentication"].as_array().is_some_and(|it| it.contains(&part.into()))
        };
        for (field, exists, what) in [
            ("oauth", parts.oauth["enabled"] == true || has("oauth"), "OAuth client"),
            ("mtls", parts.mtls["enabled"] == true || has("mtls"), "client certificate"),
            ("extraSignature", theirs["extraSignature"].is_object(), "extraSignature"),
        ] {
            if exists && self.before[field].is_null() {
                self.cannot_read(what);
            }
        }
        if theirs["wildcardFlags"].is_object() {
            self.gaps.push("its wildcards are no longer confined by feature flags".into());
        }
    }

    fn cannot_read(&mut self, what: &str) {
        self.gaps.push(format!("its {what} cannot be read, so set that again"));
    }

    fn add_secret(&mut self, key: String) {
        if key.starts_with("whpk_") {
            self.settings.insert("signatureScheme".into(), "ed25519".into());
            let gap = "its Ed25519 key cannot be read, so it has a new one that its receiver needs";
            self.gaps.push(gap.into());
        } else {
            self.settings.remove("signatureScheme");
            self.settings.insert("secret".into(), key.into());
        }
    }

    /// Svix gives a URL's login, and Surehook gives `***` for it.
    fn keep_login(&mut self) {
        const LOGIN: &str = "://***@";
        let has_login = |url: &Value| url.as_str().is_some_and(|url| url.contains(LOGIN));
        if let Some(url) = self.settings.get_mut("url")
            && has_login(url)
            && !has_login(&self.before["url"])
        {
            *url = url.as_str().unwrap_or_default().replacen(LOGIN, "://", 1).into();
            self.cannot_read("URL's login");
        }
    }

    fn add_headers(&mut self, theirs: &Value) {
        let ours = self.before["headers"].as_object().into_iter().flatten();
        let mut headers: Settings = ours
            .filter(|(_, value)| *value == MASK)
            .map(|(name, it)| (name.clone(), it.clone()))
            .collect();
        for (name, value) in theirs["headers"].as_object().into_iter().flatten() {
            headers.retain(|held, _| !held.eq_ignore_ascii_case(name));
            headers.insert(name.clone(), value.clone());
        }
        let unread = ["sensitive", "withheld"].map(|list| theirs[list].as_array());
        for name in unread.into_iter().flatten().flatten().filter_map(Value::as_str) {
            let mut ours = self.before["headers"].as_object().into_iter().flatten();
            match ours.find(|(held, _)| held.eq_ignore_ascii_case(name)) {
                Some((held, value)) => drop(headers.insert(held.clone(), value.clone())),
                None => self.cannot_read(&format!("header {name}")),
            }
        }
        self.settings.insert("headers".into(), headers.into());
    }

    fn add_transformation(&mut self, theirs: Value) {
        let Some(code) = theirs["code"].as_str().filter(|code| !code.trim().is_empty()) else {
            return;
        };
        let mut variables = Settings::new();
        for (name, value) in theirs["variables"].as_object().into_iter().flatten() {
            if value == MASK && self.before["transformation"]["variables"][name].is_null() {
                self.cannot_read(&format!("transformation's variable {name}"));
            } else {
                variables.insert(name.clone(), value.clone());
            }
        }
        let enabled = theirs["enabled"] == true;
        let transformation = json!({"code": code, "enabled": enabled, "variables": variables});
        self.settings.insert("transformation".into(), transformation);
    }
}
