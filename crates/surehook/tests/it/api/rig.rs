//! What most tests of the API start from, and the checks that they share.

use std::time::Duration;

use aws_lc_rs::hmac;
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde_json::{Value, json};
use surehook_testkit::{Client, Reply, Server};

use crate::support::{App, Kind, Received, Receiver, Storage};

/// A server with one application, and a receiver that answers 200 until it is told otherwise.
pub struct Rig {
    pub api: Client,
    pub app: App,
    pub server: Server,
    pub receiver: Receiver,
    pub storage: Storage,
}

impl Rig {
    pub async fn new(kind: Kind) -> Self {
        Self::with(kind, &[]).await
    }

    pub async fn with(kind: Kind, flags: &[&str]) -> Self {
        let storage = Storage::new(kind).await;
        let server = storage.serve(flags).await;
        Self::around(storage, server).await
    }

    pub async fn around(storage: Storage, server: Server) -> Self {
        let (api, receiver) = (server.api.clone(), Receiver::answering(200).await);
        Self { app: App::create(&api).await, api, server, receiver, storage }
    }

    /// Makes the receiver an endpoint, and gives its path within the application.
    pub async fn endpoint(&self, settings: Value) -> String {
        format!("/endpoint/{}", self.app.endpoint(&self.receiver.url, settings).await)
    }

    /// For paths that are under no application.
    pub fn root(&self) -> App {
        App { api: self.api.clone(), path: String::new() }
    }

    pub fn bearing(&self, token: &str) -> Client {
        self.api.with("authorization", &format!("Bearer {token}"))
    }

    /// The application, as the holder of a new portal token reaches it.
    pub async fn portal(&self, access: Value) -> App {
        let path = format!("/auth/app-portal-access/{}", self.app.id());
        let token = text(&self.api.post(&path, access).await.expect(200)["token"]);
        self.app.through(&self.bearing(&token))
    }

    /// Publishes a message to a new application with one endpoint.
    pub async fn send_to(&self, url: &str, settings: Value) -> (App, String) {
        let app = App::create(&self.api).await;
        app.endpoint(url, settings).await;
        let id = app.publish(json!({})).await;
        (app, id)
    }

    /// The only attempt at a message to this URL.
    pub async fn attempt_at(&self, url: &str, mut settings: Value) -> Value {
        settings["retry"] = json!({"maxAttempts": 1});
        let (app, id) = self.send_to(url, settings).await;
        app.attempts(&id, 1).await.remove(0)
    }

    /// Kills the server, if it still runs, and starts another on its database.
    pub async fn restart(&mut self) {
        self.server.process.signal("KILL");
        self.server.process.wait().await;
        self.server = self.storage.serve(&[]).await;
        self.api = self.server.api.clone();
        self.app = self.app.through(&self.api);
    }
}

/// Checks that a 422 names this location, such as `body.url`, and gives its message.
#[track_caller]
pub fn refused(reply: &Reply, location: &str) -> String {
    assert_eq!(reply.status, 422, "{location}: {}", reply.text());
    let violation = &reply.expect(422)["detail"][0];
    let steps: Vec<_> = violation["loc"].as_array().unwrap().iter().map(text).collect();
    assert_eq!(steps.join("."), location, "{violation}");
    text(&violation["msg"])
}

/// Checks that an object has these fields, whatever others it has.
#[track_caller]
pub fn assert_has(object: &Value, fields: Value) {
    for (name, value) in fields.as_object().unwrap() {
        assert_eq!(&object[name], value, "{name} in {object}");
    }
}

#[track_caller]
pub fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

#[track_caller]
pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text")).to_owned()
}

#[track_caller]
pub fn time(value: &Value) -> Timestamp {
    text(value).parse().unwrap()
}

pub fn from_now(seconds: f64) -> Timestamp {
    Timestamp::from_millisecond(Timestamp::now().as_millisecond()).unwrap()
        + Duration::from_secs_f64(seconds)
}

/// One field of each item.
pub fn column(items: &[Value], field: &str) -> Vec<String> {
    items.iter().map(|item| text(&item[field])).collect()
}

/// The `v1` signature that a request should have under a `whsec_…` secret.
pub fn signature(secret: &str, request: &Received) -> String {
    let key = BASE64_STANDARD.decode(secret.strip_prefix("whsec_").unwrap()).unwrap();
    let prefix = format!("{}.{}.", request.id, request.header("webhook-timestamp"));
    let signed = [prefix.as_bytes(), &request.body].concat();
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), &signed);
    format!("v1,{}", BASE64_STANDARD.encode(tag))
}
