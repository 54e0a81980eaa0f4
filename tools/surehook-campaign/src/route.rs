//! The ways from the outbox to the inbox. A later stage that sorts would hide an earlier one's
//! disorder, so each route leaves the order to another stage.

use std::net::SocketAddr;

use serde_json::{Value, json};
use surehook_mailbox::rabbitmq::Broker;
use surehook_mailbox::{Mailbox, Ordering, SourceSettings};
use surehook_testkit::Client;
use url::Url;

pub const TIMEOUT_SECONDS: u64 = 3;

const SECRET: &str = "whsec_BwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcH";

const UNWRAP: &str = "function handler(webhook) {
    webhook.payload = webhook.payload.order;
    return webhook;
}";

/// Its name is that of its application, exchange, queue, inbound source and source in the inbox.
#[derive(Clone, Copy)]
pub struct Route {
    pub name: &'static str,
    by_queue: bool,
    pub treatment: Treatment,
    endpoint: Ordering,
    source: Ordering,
    inbox: Ordering,
}

/// What the sender's endpoint does to the events, besides sending them.
#[derive(Clone, Copy, PartialEq)]
pub enum Treatment {
    Plain,
    /// Each order follows a draft with its key, which the endpoint's filter leaves out.
    Filtered,
    /// Each order is published inside another object, and the endpoint's script takes it out.
    Transformed,
}

pub const ROUTES: [Route; 6] = {
    use Ordering::{Fifo, None, Strict};
    use Treatment::{Filtered, Plain, Transformed};
    // No stage waits for a missing number, so each must keep the order that it was given.
    let fifo = Route {
        name: "fifo",
        by_queue: false,
        treatment: Plain,
        endpoint: Fifo,
        source: Fifo,
        inbox: Fifo,
    };
    [
        fifo,
        // Retries shuffle the events, and the source sorts them.
        Route { name: "strict", endpoint: None, source: Strict, ..fifo },
        // Nothing but the inbox sorts.
        Route {
            name: "queue",
            by_queue: true,
            endpoint: None,
            source: None,
            inbox: Strict,
            ..fifo
        },
        // With no key, only its id tells a repeat.
        Route { name: "keyless", endpoint: None, source: None, inbox: None, ..fifo },
        Route { name: "filtered", treatment: Filtered, ..fifo },
        Route { name: "transformed", treatment: Transformed, ..fifo },
    ]
};

pub async fn declare_queues(broker_url: &str) {
    for Route { name, .. } in ROUTES.into_iter().filter(|route| route.by_queue) {
        Broker::new(broker_url).unwrap().declare(name, name, "#").await.unwrap();
    }
}

impl Route {
    pub fn has_keys(self) -> bool {
        self.inbox != Ordering::None
    }

    /// Whether the first release had all that it needs.
    pub fn is_plain(self) -> bool {
        self.treatment == Treatment::Plain
    }

    /// Its application and its source, in the API.
    pub fn paths(self) -> [String; 2] {
        ["/api/v1/app", "/ingest/api/v1/source"].map(|list| format!("{list}/{}", self.name))
    }

    /// `gateway` is the address at which endpoints reach the sources.
    pub async fn create(
        self,
        api: &Client,
        receiver: &Mailbox,
        broker_url: &str,
        gateway: SocketAddr,
    ) {
        let (name, api) = (self.name, api.under(""));
        let settings = SourceSettings::default().ordering(self.inbox).max_attempts(100);
        receiver.configure(name, settings).await.unwrap();

        let mut source = if self.by_queue {
            declare_queues(broker_url).await;
            json!({"type": "generic-webhook", "queue": format!("broker://rabbit/{name}")})
        } else {
            json!({"type": "svix", "config": {"secret": SECRET}})
        };
        source["name"] = name.into();
        if self.source != Ordering::None {
            source["ordering"] = json!({"mode": self.source});
        }
        let [app_path, source_path] = self.paths();
        let source = api.put(&source_path, source).await.expect(201);
        let inbox = endpoint(format!("mailbox://receiver/{name}"));
        api.put(&format!("{source_path}/endpoint/out"), inbox).await.expect(201);

        let mut out = endpoint(if self.by_queue {
            format!("broker://rabbit/{name}")
        } else {
            let ingest: Url = source["ingestUrl"].as_str().unwrap().parse().unwrap();
            format!("http://{gateway}{}", ingest.path())
        });
        out["ordering"] = json!(self.endpoint);
        if self.treatment == Treatment::Filtered {
            out["filter"] = json!({"payload": {"draft": {"$exist": false}}});
        }
        api.put(&app_path, json!({"name": name})).await.expect(201);
        api.put(&format!("{app_path}/endpoint/out"), out).await.expect(201);
        if self.treatment == Treatment::Transformed {
            let script = json!({"code": UNWRAP, "enabled": true});
            api.patch(&format!("{app_path}/endpoint/out/transformation"), script).await.expect(204);
        }
    }
}

/// Waits are short, so that a campaign spends its time under load.
fn endpoint(url: String) -> Value {
    json!({
        "url": url,
        "secret": SECRET,
        "format": "cloudevents",
        "timeoutSeconds": TIMEOUT_SECONDS,
        "retry": {"baseSeconds": 0.2, "capSeconds": 1},
        "breaker": {"pauseSeconds": 0.25, "maxPauseSeconds": 1},
    })
}
