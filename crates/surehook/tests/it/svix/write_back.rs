//! A client that reads a resource and writes it back changes nothing.

use serde_json::{Value, json};
use surehook_testkit::{Client, RabbitMq, RawQueue};

use crate::api::rig::{Rig, assert_says, text};
use crate::api::sdks::{MAJORS, run_against};
use crate::support::{App, Kind};

on_both_stores!(no_client_changes_what_it_reads_and_writes_back);

const SOURCES: &str = "/ingest/api/v1/source";

fn endpoint_settings(rig: &Rig) -> Value {
    json!({
        "url": rig.receiver.url.replace("//", "//ann:password@") + "/a%2Fb?c=d",
        "uid": "full",
        "formerId": "ep_1",
        "description": "Orders",
        "metadata": {"team": "billing"},
        "disabled": true,
        "eventTypes": ["order.paid", "refund.*"],
        "filter": {"payload": {"id": {"$neq": null}, "amount": {"$gt": 0.5}}},
        "channels": ["eu", "us"],
        "throttleRate": 7,
        "maxConcurrency": 3,
        "timeoutSeconds": 2.5,
        "retry": {"schedule": [1, 2], "deadlineSeconds": 600, "rejectionGraceSeconds": 5},
        "breaker": {"consecutiveFailures": 9, "windowFailures": 4, "windowSeconds": 60},
        "ordering": "latest",
        "format": "cloudevents",
        "notifyEmail": "endpoint@example.com",
        "headers": {"X-Team": "blue", "X-Api-Key": "hidden"},
        "signatureScheme": "ed25519",
    })
}

fn source_settings() -> Value {
    json!({
        "name": "Shop",
        "uid": "shop",
        "metadata": {"team": "billing"},
        "type": "generic-webhook",
        "verify": {"provider": "hmac", "secret": "first", "idHeader": "x-delivery"},
        "allowedAddresses": ["203.0.113.0/24"],
        "toleranceSeconds": 60,
        "eventId": "/id",
        "eventType": "/kind",
        "dedupe": "header",
        "ordering": {"mode": "strict", "key": "/order", "sequence": "/n", "first": 0},
        "forwardHeaders": ["x-shop"],
        "notifyEmail": "source@example.com",
    })
}

/// Fails if the document has a setting that none of the bodies sets, such as a new one.
fn assert_sets_all(document: &Value, schema: &str, bodies: &[&Value]) {
    let settings = document["components"]["schemas"][schema]["properties"].as_object().unwrap();
    for name in settings.keys() {
        assert!(bodies.iter().any(|body| !body[name].is_null()), "{schema}.{name} is not set");
    }
}

/// Makes resources with every setting set, and some with none. Gives their paths.
async fn furnish(rig: &Rig, root: &Client) -> Vec<String> {
    let create = async |all: &str, body: &Value| {
        let made = root.post(all, body.clone()).await.expect(201);
        format!("{all}/{}", text(made.get("id").unwrap_or(&made["name"])))
    };
    let application = json!({"name": "Acme", "uid": "acme", "metadata": {"plan": "gold"},
        "formerId": "app_1", "throttleRate": 5, "notifyEmail": "app@example.com"});
    let event_type = json!({"name": "order/paid", "description": "Paid", "archived": false,
        "deprecated": true, "schemas": {"1": {"type": "object", "properties": {}}},
        "enforceSchema": true, "groupName": "Orders", "featureFlags": ["beta", "gold"]});
    let queue = format!("broker://bus/{}", RawQueue::new(RabbitMq::shared(), "classic").name);
    let of_a_queue = json!({"name": "Bus", "type": "generic-webhook", "queue": queue});
    let github = json!({"name": "GitHub", "type": "github", "config": {"secret": "s"}});
    let (source, endpoint) = (source_settings(), endpoint_settings(rig));

    let document = rig.api.get("/openapi.json").await.expect(200);
    assert_sets_all(&document, "ApplicationSettings", &[&application]);
    assert_sets_all(&document, "EndpointSettings", &[&endpoint]);
    assert_sets_all(&document, "EventTypeSettings", &[&event_type]);
    assert_sets_all(&document, "SourceSettings", &[&source, &of_a_queue]);

    let application = create("/api/v1/app", &application).await;
    let (source, github) = (create(SOURCES, &source).await, create(SOURCES, &github).await);
    root.post(&format!("{source}/secret/rotate"), json!({"secret": "second"})).await.expect(204);
    let mut paths = vec![
        format!("/api/v1{}", rig.app.path),
        create("/api/v1/event-type", &event_type).await,
        create("/api/v1/event-type", &json!({"name": "plain"})).await,
        create(SOURCES, &of_a_queue).await,
        source,
    ];
    // A source with an ordering would impose it on its endpoints.
    for owner in [&application, &github, "/api/v1/operational-webhook"] {
        let all = format!("{owner}/endpoint");
        let full = create(&all, &endpoint).await;
        for action in ["secret/rotate", "pause"] {
            root.post(&format!("{full}/{action}"), json!({})).await.expect(204);
        }
        paths.extend([full, create(&all, &json!({"url": rig.receiver.url})).await]);
    }
    paths.extend([application, github]);
    paths
}

/// All that can be read of a resource, and apart from that, when it was last written.
async fn read(root: &Client, path: &str) -> (Value, Value) {
    let resource = App { api: root.clone(), path: path.into() };
    let mut all = resource.get("").await.expect(200);
    if path.contains("/endpoint/") {
        all["secret"] = resource.get("/secret").await.expect(200);
        all["headers"] = resource.get("/headers").await.expect(200);
        all["state"] = resource.get("/health").await.expect(200)["state"].take();
    }
    let updated_at = all["updatedAt"].take();
    (all, updated_at)
}

async fn no_client_changes_what_it_reads_and_writes_back(kind: Kind) {
    let rig = Rig::with(kind, &["--broker", &format!("bus={}", RabbitMq::shared().url())]).await;
    let root = rig.api.under("");
    let mut resources = Vec::new();
    for path in furnish(&rig, &root).await {
        resources.push((read(&root, &path).await, path));
    }
    let mut assert_written_unchanged = async |client: &str| {
        for ((before, written_before), path) in &mut resources {
            let (after, written) = read(&root, path).await;
            assert_eq!(after, *before, "{client} changed {path}");
            assert_ne!(written, *written_before, "{client} did not write {path}");
            *written_before = written;
        }
    };

    for major in MAJORS {
        for mut script in [major.python("write_back.py"), major.node("write_back.mjs")] {
            let output = run_against(&rig.server, &mut script).await;
            assert_says(&output, &major.last_words());
            assert_written_unchanged(&format!("{major:?} of {:?}", script.get_program())).await;
        }
    }

    for method in ["PUT", "PATCH"] {
        for ((before, _), path) in &resources {
            root.send(method, path, root.get(path).await.body).await.expect(200);
            assert_eq!(read(&root, path).await.0, *before, "{method} changed {path}");
        }
    }
}

#[tokio::test]
async fn an_edit_of_a_whole_answer_is_not_undone_by_the_older_names_in_it() {
    let rig = Rig::new(Kind::Sqlite).await;
    rig.endpoint(json!({"uid": "a", "eventTypes": ["a"], "throttleRate": 5})).await;
    for (types, rate) in [(json!(["b"]), json!(9)), (Value::Null, Value::Null)] {
        let mut listed = rig.app.list("/endpoint?with_health=true").await.remove(0);
        (listed["eventTypes"], listed["throttleRate"]) = (types.clone(), rate.clone());
        let saved = rig.app.send("PUT", "/endpoint/a", listed).await.expect(200);
        assert_eq!([&saved["eventTypes"], &saved["filterTypes"]], [&types; 2]);
        assert_eq!([&saved["throttleRate"], &saved["rateLimit"]], [&rate; 2]);
    }
}
