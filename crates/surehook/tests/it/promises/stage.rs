//! The server and the receiver on which a release's data is recorded, and later opened.

use aws_lc_rs::hmac;
use serde_json::{Value, json};
use surehook_testkit::{Client, Server};

use super::past::Past;
use crate::api::rig::text;
use crate::support::dns::Dns;
use crate::support::{App, Received, Receiver, Respond};

pub const PAYLOAD: &str = r#"{"y":1, "x":18014398509481985,"f":3.0,"s":"\u00E9 é"}"#;

/// A server whose endpoints' host, `receiver.test`, is a receiver of this test's. Their port is part
/// of the stored data, so each receiver takes a loopback address of its own.
pub struct Stage {
    pub server: Server,
    pub receiver: Receiver,
    _dns: Dns,
}

impl Stage {
    pub async fn new(past: &Past, script: fn(&Received) -> Respond) -> Self {
        let address = format!("127.{}.{}.2", fastrand::u8(1..), fastrand::u8(..));
        let receiver = Receiver::on(&format!("{address}:9471"), script).await;
        let dns = Dns::start().await;
        dns.set("receiver.test", &[&address]);
        let flags = ["--public-url=http://surehook.test", "--dns-server", &dns.address];
        Self { server: past.serve(&flags).await, receiver, _dns: dns }
    }

    pub fn app(&self) -> App {
        App { api: self.server.api.clone(), path: "/app/acme".into() }
    }

    pub fn source(&self) -> App {
        App { api: self.server.api.under("/ingest/api/v1"), path: "/source/hub".into() }
    }

    pub fn root(&self) -> Client {
        self.server.api.under("")
    }

    /// Publishes the first message, always under the same idempotency key.
    pub async fn publish_first(&self) -> Value {
        let body = format!(
            r#"{{"eventType":"order.paid","eventId":"first","key":"order-1","channels":["eu"],
                "tags":["vip"],"payload":{PAYLOAD}}}"#
        );
        let client = self.server.api.with("idempotency-key", "publish");
        client.send("POST", "/app/acme/msg", body).await.expect(202)
    }

    pub async fn create_token(&self) -> Value {
        let client = self.server.api.with("idempotency-key", "token");
        client.post("/token", json!({"name": "Deploys"})).await.expect(201)
    }

    /// Posts an event to the source, and gives the status and whether it was a repeat.
    pub async fn provide(&self, number: u32, secret: &str) -> (u16, bool) {
        let url = text(&self.source().get("").await.expect(200)["ingestUrl"]);
        let body = json!({"repository": "a", "number": number}).to_string();
        let tag =
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), body.as_bytes());
        let client =
            self.root().with("x-hub-signature-256", &format!("sha256={}", hex::encode(tag)));
        let reply = client.send("POST", &url.replace("http://surehook.test", ""), body).await;
        (reply.status, reply.expect(reply.status)["duplicate"] == true)
    }

    pub async fn arrivals(&self, target: &str, count: usize) -> Vec<Received> {
        let there = |log: &[Received]| -> Vec<_> {
            log.iter().filter(|it| it.target == target).cloned().collect()
        };
        there(&self.receiver.wait_until(|log| there(log).len() >= count).await)
    }
}

pub async fn add_endpoint(owner: &App, uid: &str, mut settings: Value) {
    (settings["uid"], settings["timeoutSeconds"]) = (uid.into(), 300.into());
    settings["url"] = format!("http://me:password@receiver.test:9471/{uid}").into();
    owner.post("/endpoint", settings).await.expect(201);
}
