//! A server with one source that forwards to a receiver, and a provider that posts to it.

use aws_lc_rs::hmac;
use serde_json::{Value, json};
use surehook_testkit::{Client, Reply, Server};

use crate::api::rig::text;
use crate::support::{App, Kind, Receiver, Storage};

pub const SECRET: &str = "whsec_not-base64";

pub struct Rig {
    pub source: App,
    pub provider: Provider,
    pub receiver: Receiver,
    pub endpoint: String,
    pub server: Server,
    pub storage: Storage,
}

impl Rig {
    /// `settings` are laid over those of a Stripe source.
    pub async fn new(kind: Kind, settings: Value) -> Self {
        let storage = Storage::new(kind).await;
        let server = storage.serve(&[]).await;
        Self::around(storage, server, settings).await
    }

    pub async fn around(storage: Storage, server: Server, settings: Value) -> Self {
        let (source, provider) = create_source(&server.api, settings).await;
        let receiver = Receiver::answering(200).await;
        let endpoint = source.endpoint(&receiver.url, json!({})).await;
        Self { source, provider, receiver, endpoint, server, storage }
    }

    /// Posts a Stripe event with these fields, and gives its message's id.
    pub async fn post(&self, event: Value) -> String {
        text(&self.provider.stripe(&event.to_string()).await.expect(200)["id"])
    }

    /// The `id` in each body that has been forwarded, once there are this many.
    pub async fn forwarded(&self, count: usize) -> Vec<String> {
        let all = self.receiver.wait_for(count).await;
        all.iter()
            .map(|it| text(&serde_json::from_slice::<Value>(&it.body).unwrap()["id"]))
            .collect()
    }
}

pub fn ingest_api(api: &Client) -> Client {
    api.under("/ingest/api/v1")
}

pub async fn create_source(api: &Client, settings: Value) -> (App, Provider) {
    let mut body = json!({"name": "Test", "type": "stripe", "config": {"secret": SECRET}});
    body.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
    let created = ingest_api(api).post("/source", body).await.expect(201);
    let source = App { api: ingest_api(api), path: format!("/source/{}", text(&created["id"])) };
    (source, Provider::at(api, &created["ingestUrl"]))
}

#[derive(Clone)]
pub struct Provider {
    pub client: Client,
    pub path: String,
}

impl Provider {
    pub fn at(api: &Client, url: &Value) -> Self {
        let path = text(url).parse::<http::Uri>().unwrap().path().to_owned();
        Self { client: api.under("").with("authorization", ""), path }
    }

    pub fn through(&self, api: &Client) -> Self {
        Self::at(api, &self.path.as_str().into())
    }

    pub fn with(&self, name: &'static str, value: &str) -> Self {
        Self { client: self.client.with(name, value), path: self.path.clone() }
    }

    /// The same provider, with a query on its URL.
    pub fn asking(&self, query: &str) -> Self {
        Self { client: self.client.clone(), path: format!("{}?{query}", self.path) }
    }

    pub async fn send(&self, body: impl AsRef<[u8]>) -> Reply {
        self.client.send("POST", &self.path, body.as_ref().to_vec()).await
    }

    pub fn signing(&self, body: &str) -> Self {
        self.with("stripe-signature", &stripe_signature(SECRET, now(), body))
    }

    pub async fn stripe(&self, body: &str) -> Reply {
        self.signing(body).send(body).await
    }

    pub async fn github(&self, event: &str, delivery: &str, body: impl AsRef<[u8]>) -> Reply {
        let signature = format!("sha256={}", hex::encode(sign(SECRET, body.as_ref())));
        let signed = self.with("x-hub-signature-256", &signature);
        signed.with("x-github-event", event).with("x-github-delivery", delivery).send(body).await
    }
}

pub fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

pub fn sign(secret: &str, bytes: &[u8]) -> hmac::Tag {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), bytes)
}

pub fn stripe_signature(secret: &str, at: i64, body: &str) -> String {
    format!("t={at},v1={}", hex::encode(sign(secret, format!("{at}.{body}").as_bytes())))
}
