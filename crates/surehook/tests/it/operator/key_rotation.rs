//! Changing the master key.

use std::cell::Cell;

use serde_json::{Value, json};
use surehook_testkit::{Client, MASTER_KEY};

use super::shell::{run, surehook};
use crate::api::rig::{Rig, assert_says, signature, text};
use crate::cluster::nodes::{Cluster, Route, serve};
use crate::support::{App, Kind, Receiver};

const NEW_KEY: &str = "CQkJCQkJCQkJCQkJCQkJCQkJCQkJCQkJCQkJCQkJCQk=";
const BOTH: [&str; 2] = ["--next-master-key", NEW_KEY];
const ONLY_NEW: [&str; 2] = ["--master-key", NEW_KEY];

on_both_stores!(a_rotation_goes_on_after_a_crash_and_then_only_the_new_key_works);

/// Makes a secret of every kind that is sealed, or with the same key, reads the answers back.
async fn make_secrets(app: &App, receiver: &Receiver) -> Value {
    let keyed = app.through(&app.api.with("idempotency-key", "k"));
    let endpoint = keyed.endpoint(&receiver.url, json!({"headers": {"X-Team": "red"}})).await;
    json!({
        "token": keyed.api.post("/token", json!({"name": "ci"})).await.expect(201),
        "secret": app.get(&format!("/endpoint/{endpoint}/secret")).await.expect(200),
        "message": keyed.publish(json!({})).await,
    })
}

async fn step(api: &Client) -> Value {
    api.post("/master-key/rotate", json!({})).await.expect(200)
}

async fn kill(rig: &mut Rig) {
    rig.server.process.signal("KILL");
    rig.server.process.wait().await;
}

async fn start(rig: &mut Rig, flags: &[&str]) {
    rig.server = rig.storage.serve(flags).await;
    rig.api = rig.server.api.clone();
    rig.app = rig.app.through(&rig.api);
}

async fn assert_refuses_to_start(rig: &Rig, flags: &[&str], cause: &str) {
    let mut command = rig.storage.command();
    command.args(flags);
    run(command, "").await.fails(1, cause);
}

async fn a_rotation_goes_on_after_a_crash_and_then_only_the_new_key_works(kind: Kind) {
    let mut rig = Rig::new(kind).await;
    let before = make_secrets(&rig.app, &rig.receiver).await;
    rig.app.ended(&text(&before["message"])).await;
    surehook(&rig.api, "rotate-key").await.fails(5, "--next-master-key");
    // A node that leaves in good order does not count against the rotation.
    rig.server.process.signal("TERM");
    rig.server.process.wait().await;
    assert_refuses_to_start(&rig, &["--next-master-key=abc"], "--next-master-key must be").await;

    start(&mut rig, &BOTH).await;
    assert_eq!(step(&rig.api).await, json!({"resealed": 0, "done": false}));
    assert_eq!(step(&rig.api).await, json!({"resealed": 1, "done": false}));
    assert_eq!(make_secrets(&rig.app, &rig.receiver).await, before);
    kill(&mut rig).await;
    assert_refuses_to_start(&rig, &[], "unfinished").await;
    assert_refuses_to_start(&rig, &ONLY_NEW, "unfinished").await;

    start(&mut rig, &BOTH).await;
    let rest = surehook(&rig.api, "rotate-key --json").await.item();
    assert_eq!(rest, json!({"resealed": 2, "done": true}));
    assert_says(&surehook(&rig.api, "rotate-key").await.ok(), "sealed again: 0.");
    rig.server.process.signal("TERM");
    rig.server.process.wait().await;
    assert_refuses_to_start(&rig, &[], "not the one").await;

    start(&mut rig, &ONLY_NEW).await;
    assert_eq!(make_secrets(&rig.app, &rig.receiver).await, before);
}

/// How many values, in any column of bytes, a key has sealed.
async fn sealed_with(cluster: &Cluster, key_id: &str) -> usize {
    let columns = "SELECT table_name || ' WHERE encode(substr(' || column_name
                   FROM information_schema.columns
                   WHERE table_schema = 'surehook_server' AND data_type = 'bytea'";
    let mut count = 0;
    for column in cluster.sql(columns).await {
        count += cluster.count(&format!("{column}, 1, 4), 'hex') = '{key_id}'")).await;
    }
    count
}

#[tokio::test]
async fn a_cluster_rotates_under_load_once_every_node_has_the_key() {
    let (mut cluster, receiver) =
        (Cluster::new(Route::PgBouncer).await, Receiver::answering(200).await);
    let mut lagging = cluster.node().await;
    make_secrets(&lagging.app, &receiver).await;
    let old =
        cluster.sql("SELECT value FROM settings WHERE name = 'master_key_id'").await.remove(0);
    let first = cluster.start(serve(&cluster.url).args(BOTH)).await;
    surehook(&first.api, "rotate-key")
        .await
        .fails(5, "not every node has this next key (1 without)");
    lagging.stop().await;
    let second = cluster.start(serve(&cluster.url).args(BOTH)).await;
    assert!(sealed_with(&cluster, &old).await >= 3);

    let endpoint = format!("/endpoint/{}", text(&first.app.list("/endpoint").await[0]["id"]));
    let finished = Cell::new(false);
    let load = async {
        loop {
            let rotate = json!({"gracePeriodSeconds": 0});
            let key =
                second.app.post(&format!("{endpoint}/secret/rotate?with_body=true"), rotate).await;
            second.app.publish(json!({})).await;
            if finished.get() {
                break text(&key.expect(200)["key"]);
            }
            key.expect(200);
        }
    };
    let rotations = async {
        let [one, other] = [&first.api, &second.api].map(|api| surehook(api, "rotate-key"));
        <[_; 2]>::from(tokio::join!(one, other)).into_iter().for_each(|ran| drop(ran.ok()));
        finished.set(true);
    };
    let (secret, ()) = tokio::join!(load, rotations);
    cluster.drained().await;
    assert_eq!(sealed_with(&cluster, &old).await, 0);

    let last = cluster.start(serve(&cluster.url).args(ONLY_NEW)).await;
    for mut node in [first, second] {
        node.stop().await;
        assert!(![MASTER_KEY, NEW_KEY].iter().any(|key| node.process.output().contains(key)));
    }
    let id = last.app.publish(json!({})).await;
    let request = receiver.wait_until(|log| log.iter().any(|it| it.id == id)).await.pop().unwrap();
    assert_eq!(request.header("webhook-signature"), signature(&secret, &request));
    assert_eq!(request.header("x-team"), "red");
}
