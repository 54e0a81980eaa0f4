//! What the SDKs that the tests do not run need of the API, as their source says.

use serde_json::{Value, json};

use crate::api::rig::{Rig, assert_has, refused};
use crate::inbound::rig::{create_source, ingest_api};
use crate::support::{App, Kind};

/// Java, Kotlin and C# throw on a body where Svix has none.
#[tokio::test]
async fn every_call_that_has_no_result_in_svix_gets_204() {
    let rig = Rig::new(Kind::Sqlite).await;
    let (source, _) = create_source(&rig.api, json!({})).await;
    let notices = App { path: "/operational-webhook".into(), ..rig.root() };
    let done = async |owner: &App, method: &str, path: &str, body: Value| {
        let reply = owner.send(method, path, body).await;
        assert_eq!((reply.status, reply.text()), (204, String::new()), "{method} {path}");
    };

    rig.endpoint(json!({})).await;
    let message = rig.app.publish(json!({})).await;
    let attempt = rig.app.attempts(&message, 1).await.remove(0);
    let attempt = format!("/msg/{message}/attempt/{}/content", attempt["id"].as_str().unwrap());
    done(&rig.app, "DELETE", &attempt, json!({})).await;
    done(&rig.app, "DELETE", &format!("/msg/{message}/content"), json!({})).await;
    for owner in [&rig.app, &source, &notices] {
        owner.endpoint(&rig.receiver.url, json!({"uid": "a"})).await;
        done(owner, "POST", "/endpoint/a/secret/rotate", json!({})).await;
        done(owner, "PUT", "/endpoint/a/headers", json!({"headers": {}})).await;
        done(owner, "PATCH", "/endpoint/a/headers", json!({"headers": {}})).await;
        done(owner, "DELETE", "/endpoint/a", json!({})).await;
    }

    let root = rig.root();
    rig.api.put("/event-type/a", json!({})).await.expect(201);
    done(&root, "DELETE", "/event-type/a", json!({})).await;
    let customer = root.through(&rig.portal(json!({})).await.api);
    done(&customer, "POST", "/auth/logout", json!({})).await;
    done(&root, "POST", &format!("/auth/app/{}/expire-all", rig.app.id()), json!({})).await;
    done(&source, "DELETE", "", json!({})).await;
    done(&rig.app, "DELETE", "", json!({})).await;
    assert_eq!(rig.api.get("/health").await.expect(204), Value::Null);
}

#[tokio::test]
async fn health_and_a_rotation_have_a_body_for_those_who_ask() {
    let rig = Rig::new(Kind::Sqlite).await;
    assert_eq!(rig.api.get("/health?with_body=true").await.expect(200), json!({"status": "ready"}));
    rig.api.get("/health?with_body=false").await.expect(204);
    refused(&rig.api.get("/health?with_body=maybe").await, "query.with_body");

    let secret = rig.endpoint(json!({})).await + "/secret";
    let rotated = rig.app.post(&format!("{secret}/rotate?with_body=true"), json!({})).await;
    assert_eq!(rotated.expect(200), rig.app.get(&secret).await.expect(200));
}

#[tokio::test]
async fn a_rotation_gives_the_key_only_to_the_sdks_that_read_it() {
    let rig = Rig::new(Kind::Sqlite).await;
    let notices = App { path: "/operational-webhook".into(), ..rig.root() };
    for (agent, status) in [
        ("svix-libs/1.99.1/java jre/17.0.15", 204),
        ("svix-libs/2.0.0-rc.1/kotlin", 204),
        ("svix-libs/2.6.2/csharp dotnet/v8.0.0", 204),
        ("svix-libs/2.7.0/java jre/17.0.15", 200),
        ("svix-libs/2.10.0/go/suffix go/go1.25", 200),
        ("svix-libs/3.0.0/ruby", 200),
        ("svix-libs/", 204),
        ("curl/8.14.1", 204),
    ] {
        // No SDK reads it from an endpoint for notices.
        for (owner, status) in [(&rig.app, status), (&notices, 204)] {
            let endpoint = owner.endpoint(&rig.receiver.url, json!({})).await;
            let sdk = owner.through(&rig.api.with("user-agent", agent));
            let reply = sdk.post(&format!("/endpoint/{endpoint}/secret/rotate"), json!({})).await;
            assert_eq!(reply.status, status, "{agent} at {}", owner.path);
        }
    }
}

#[tokio::test]
async fn whoami_has_what_svixs_command_line_reads() {
    let rig = Rig::new(Kind::Sqlite).await;
    let portal = rig.portal(json!({})).await;
    for (client, app) in [(&rig.api, Value::Null), (&portal.api, rig.app.id().into())] {
        let found = client.get("/auth/whoami").await.expect(200);
        assert_has(&found, json!({"permissionSource": "Unknown", "appId": app}));
    }
}

#[tokio::test]
async fn a_generic_source_has_a_config_for_every_sdk_but_rusts() {
    let rig = Rig::new(Kind::Sqlite).await;
    let (generic, github) = ("generic-webhook", "github");
    for (number, (agent, kind, config)) in [
        ("svix-libs/2.9.1/rust rust/1.95.0 Linux/x86_64", generic, None),
        ("svix-libs/1.60.0/rust", generic, None),
        ("svix-libs/2.9.1/rust rust/1.95.0 Linux/x86_64", github, Some(json!({}))),
        ("svix-libs/2.0.0/csharp", generic, Some(json!({}))),
        ("", generic, Some(json!({}))),
    ]
    .into_iter()
    .enumerate()
    {
        let api = ingest_api(&rig.api).with("user-agent", agent);
        let path = format!("/source/s{number}");
        let body = json!({"name": "a", "uid": format!("s{number}"), "type": kind});
        for answer in [
            api.post("/source", body.clone()).await.expect(201),
            api.put(&path, body).await.expect(200),
            api.get(&path).await.expect(200),
            api.get("/source").await.expect(200)["data"][number].take(),
        ] {
            assert_eq!(answer.get("config"), config.as_ref(), "{agent}: {answer}");
        }
    }
}

#[tokio::test]
async fn the_empty_list_that_php_writes_for_an_empty_map_is_taken_for_one() {
    let rig = Rig::new(Kind::Sqlite).await;
    let saved = rig.app.send("PUT", "", json!({"name": "a", "metadata": []})).await.expect(200);
    assert_eq!(saved["metadata"], json!({}));

    let headers = rig.endpoint(json!({"metadata": [], "headers": []})).await + "/headers";
    for (method, body) in [
        ("PUT", json!({"headers": []})),
        ("PATCH", json!({"headers": [], "deleteHeaders": ["X-A"]})),
    ] {
        rig.app.send("PUT", &headers, json!({"headers": {"X-A": "1"}})).await.expect(204);
        rig.app.send(method, &headers, body).await.expect(204);
        assert_eq!(rig.app.get(&headers).await.expect(200)["headers"], json!({}));
        refused(&rig.app.send(method, &headers, json!({"headers": ["a"]})).await, "body.headers");
    }
    refused(&rig.app.send("PATCH", "", json!({"metadata": ["a"]})).await, "body.metadata");
}
