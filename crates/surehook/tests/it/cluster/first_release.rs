//! A cluster in which a node of version 0.1.0 still runs.

use serde_json::json;
use surehook_testkit::eventually;

use crate::api::rig::{Rig, assert_says, text};
use crate::receivers::certificate::Form;
use crate::support::Kind;

const JOIN: &str = "INSERT INTO nodes VALUES (gen_random_uuid(), 'VERSION', 9e18, NULL, '')";

/// As if it had joined before the upgrade.
async fn add_old_node(rig: &Rig) {
    rig.storage.sql(&JOIN.replace("VERSION", "old")).await;
    rig.storage.sql("UPDATE nodes SET version = '0.1.0' WHERE version = 'old'").await;
}

#[tokio::test]
async fn what_such_a_node_would_ignore_is_refused_until_it_is_gone() {
    let rig = Rig::new(Kind::Postgres).await;
    add_old_node(&rig).await;

    let (url, endpoint) = (&rig.receiver.url, rig.endpoint(json!({})).await);
    let authority = Form::authority("Root").sign(None).certificate.to_pem().unwrap();
    let oauth = json!({"tokenUrl": url, "clientId": "a", "clientSecret": "b"});
    let script = json!({"code": "const handler = (webhook) => webhook", "enabled": true});
    let changes = [
        ("POST", "/endpoint".into(), json!({"url": url, "filter": {"key": "a"}}), 201),
        ("POST", "/destination".into(), json!({"type": "pollingEndpoint"}), 201),
        ("PATCH", endpoint.clone(), json!({"extraSignature": {"secret": "a"}}), 200),
        ("PATCH", format!("{endpoint}/transformation"), script, 204),
        ("PUT", format!("{endpoint}/oauth"), oauth, 204),
        (
            "PUT",
            format!("{endpoint}/ca"),
            json!({"cert": str::from_utf8(&authority).unwrap()}),
            204,
        ),
    ];
    for (method, path, body, _) in &changes {
        let refusal = rig.app.send(method, path, body.clone()).await.expect(409);
        assert_says(&text(&refusal["detail"]), "0.1.0");
    }
    rig.storage.sql("UPDATE nodes SET expires_at = 0 WHERE version = '0.1.0'").await;
    for (method, path, body, status) in changes {
        rig.app.send(method, &path, body).await.expect(status);
    }
}

#[tokio::test]
async fn payloads_are_compressed_only_once_such_a_node_is_gone_for_good() {
    let mut rig = Rig::new(Kind::Postgres).await;
    add_old_node(&rig).await;
    rig.restart().await;
    let is_compressed = async || {
        rig.app.publish(json!({"payload": {"text": "a".repeat(1_000)}})).await;
        let sql = "SELECT 1 FROM messages WHERE uncompressed_bytes IS NOT NULL";
        !rig.storage.sql(sql).await.is_empty()
    };
    assert!(!is_compressed().await);

    rig.storage.sql("UPDATE nodes SET expires_at = 1 WHERE version = '0.1.0'").await;
    eventually("a compressed payload", async || is_compressed().await.then_some(())).await;

    let join = format!(
        "DO $$ BEGIN {}; EXCEPTION WHEN raise_exception THEN NULL; END $$",
        JOIN.replace("VERSION", "0.1.0")
    );
    rig.storage.sql(&join).await;
    assert!(rig.storage.sql("SELECT 1 FROM nodes WHERE version = '0.1.0'").await.is_empty());
}
