//! Admin tokens, and what the database may not hold in the clear.

use serde_json::json;
use surehook_testkit::{TOKEN, eventually};

use super::rig::{Rig, assert_says, from_now, refused, text};
use crate::support::{Kind, Storage, run};

on_both_stores!(
    a_token_works_until_it_is_revoked_or_expires,
    the_database_holds_no_token_secret_or_header_value,
    another_master_key_stops_the_start,
);

async fn a_token_works_until_it_is_revoked_or_expires(kind: Kind) {
    let rig = Rig::new(kind).await;
    let with = |token: &str| rig.api.with("authorization", &format!("bearer {token}"));
    let made = rig.api.post("/token", json!({"name": "ci"})).await.expect(201);
    let client = with(&text(&made["token"]));
    let listed = client.get("/token").await.expect(200)["data"].take();
    assert_eq!((&listed[0]["id"], listed[0].get("token")), (&made["id"], None));
    with(&(text(&made["token"]) + "0")).get("/app").await.expect(401);

    rig.api.delete(&format!("/token/{}", text(&made["id"]))).await.expect(204);
    assert_eq!(client.get("/app").await.expect(401)["code"], "authentication_failed");

    let past = json!({"name": "past", "expiresAt": "2020-01-01T00:00:00Z"});
    refused(&rig.api.post("/token", past).await, "body.expiresAt");
    // A busy machine may take longer than the token's life to make it.
    let brief = eventually("a brief token", async || {
        let body = json!({"name": "brief", "expiresAt": from_now(0.5).to_string()});
        Some(rig.api.post("/token", body).await).filter(|reply| reply.status == 201)
    });
    let client = with(&text(&brief.await.expect(201)["token"]));
    eventually("its expiry", async || (client.get("/app").await.status == 401).then_some(())).await;
}

/// Every byte of SQLite's files, or every row of PostgreSQL's tables, as text.
async fn contents(storage: &Storage) -> String {
    let mut all = String::new();
    match storage {
        Storage::Sqlite(folder) => {
            for file in folder.path().read_dir().unwrap() {
                all += &String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap());
            }
        }
        Storage::Postgres(database) => {
            let tables =
                "SELECT tablename::text FROM pg_tables WHERE schemaname = 'surehook_server'";
            for table in database.query(tables).await.concat() {
                let rows = format!("SELECT t::text FROM surehook_server.{table} t");
                all += &database.query(&rows).await.concat().concat();
            }
        }
    }
    all
}

async fn the_database_holds_no_token_secret_or_header_value(kind: Kind) {
    let rig = Rig::new(kind).await;
    // Answers are stored under their idempotency keys, so those must be sealed too.
    let keyed = rig.app.through(&rig.api.with("idempotency-key", "k"));
    let token = text(&keyed.api.post("/token", json!({"name": "ci"})).await.expect(201)["token"]);
    let (key, encoded) = ("an-imported-signing-key!", "YW4taW1wb3J0ZWQtc2lnbmluZy1rZXkh");
    let settings = json!({"secret": encoded, "headers": {"X-Team": "a-header-value"}});
    let url = rig.receiver.url.replace("//", "//ann:a-url-password@");
    let endpoint = keyed.endpoint(&url, settings).await;
    let rotated =
        keyed.post(&format!("/endpoint/{endpoint}/secret/rotate?with_body=true"), json!({})).await;
    let rotated = text(&rotated.expect(200)["key"]);
    rig.app.ended(&rig.app.publish(json!({"payload": "a-plain-payload"})).await).await;

    let all = contents(&rig.storage).await;
    let holds = |text: &str| {
        let hex: String = text.bytes().map(|byte| format!("{byte:02x}")).collect();
        all.contains(text) || all.contains(&hex)
    };
    assert!(holds("a-plain-payload"));
    for secret in [TOKEN, &token, key, encoded, &rotated[6..], "a-header-value", "a-url-password"] {
        assert!(!holds(secret), "{secret}");
    }
}

async fn another_master_key_stops_the_start(kind: Kind) {
    let storage = Storage::new(kind).await;
    drop(storage.serve(&[]).await);
    let other = format!("--master-key={}=", "A".repeat(43));
    assert_says(&run(storage.command().arg(other)).await.unwrap_err(), "master");
}
