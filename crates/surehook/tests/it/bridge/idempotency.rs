//! A mailbox's commands under an `Idempotency-Key`.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::rig::{Rig, flag, rows};
use crate::support::{App, Kind};

on_both_stores!(a_repeated_reprocess_runs_once_also_in_a_race_or_after_a_crash);

const HANDLE: &str = "SELECT surehook.complete(id, token) FROM surehook.claim('in')";
const STATE: &str = "SELECT state FROM surehook.inbox ORDER BY id";

fn keyed(rig: &Rig, key: &str) -> App {
    rig.mailbox().through(&rig.server.api.with("idempotency-key", key))
}

async fn a_repeated_reprocess_runs_once_also_in_a_race_or_after_a_crash(kind: Kind) {
    let mut rig = Rig::new(kind, &[]).await;
    let reprocess = async |app: App| app.post("/inbox/1/reprocess", json!({})).await;
    rig.shop.query("SELECT surehook.receive('in', 'e1', 'a', '{}')").await;
    // A refusal does not use up the key.
    reprocess(keyed(&rig, "k")).await.expect(409);
    rig.shop.query(HANDLE).await;

    for reply in join_all((0..8).map(|_| reprocess(keyed(&rig, "k")))).await {
        reply.expect(204);
    }
    assert_eq!(rig.shop.query(HANDLE).await.len(), 1);
    rig.server.process.signal("KILL");
    rig.server.process.wait().await;
    rig.server = rig.storage.serve(&["--mailbox", &flag("shop", &rig.shop)]).await;
    reprocess(keyed(&rig, "k")).await.expect(204);
    assert_eq!(rig.shop.query(STATE).await, [["handled"]]);

    reprocess(keyed(&rig, "other")).await.expect(204);
    assert_eq!(rig.shop.query(HANDLE).await.len(), 1);
    rig.shop.query("UPDATE surehook.command_keys SET used_at = now() - interval '25 hours'").await;
    reprocess(keyed(&rig, "k")).await.expect(204);
    assert_eq!(rig.shop.query(STATE).await, [["pending"]]);
    assert_eq!(rig.shop.query("SELECT count(*) FROM surehook.command_keys").await, [["1"]]);
}

#[tokio::test]
async fn every_other_command_of_a_mailbox_runs_once() {
    let rig = Rig::new(Kind::Sqlite, &[]).await;
    let post = async |path: &str, body: Value| keyed(&rig, "k").post(path, body).await.expect(204);
    let command = async |path: &str| post(path, json!({})).await;
    rig.shop
        .query(
            "SELECT surehook.configure('in', 'strict', max_attempts => 1);
             SELECT surehook.receive('in', n::text, 'a', '{}', 'k', n) FROM unnest('{1,3,5}'::int[]) n;
             SELECT surehook.publish('absent', 'a', '{}')",
        )
        .await;
    let fail = "SELECT surehook.fail(id, token, 'broken') FROM surehook.claim('in')";
    rig.shop.query(fail).await;
    rows(&rig.shop, "SELECT id FROM surehook.outbox WHERE state = 'parked'", 1).await;

    for _ in 0..2 {
        for path in ["/inbox/1/retry", "/inbox/1/skip", "/outbox/1/retry", "/outbox/1/skip"] {
            command(path).await;
        }
        post("/gap/skip", json!({"source": "in", "key": "k"})).await;
        rig.shop.query(HANDLE).await;
    }
    assert_eq!(rig.mailbox().list("/gap").await[0]["awaited"], 4);

    command("/new-origin").await;
    let origin = rig.shop.query("SELECT id FROM surehook.identity").await;
    command("/new-origin").await;
    assert_eq!(rig.shop.query("SELECT id FROM surehook.identity").await, origin);

    command("/bind").await;
    let other = "0".repeat(32);
    rig.shop.query(&format!("SELECT surehook._bind('{other}-00000000')")).await;
    command("/bind").await;
    assert_eq!(rig.shop.query("SELECT server FROM surehook.binding").await, [[other]]);
}
