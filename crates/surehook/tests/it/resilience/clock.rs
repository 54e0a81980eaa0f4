//! On SQLite, the machine's clock is set back.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use surehook_testkit::Server;
use surehook_types::time::{HOUR, MINUTE, Timestamp};
use tempfile::TempDir;

use super::rig::{answered, obey, time};
use crate::cluster::nodes::libfaketime;
use crate::support::{App, Kind, Receiver, Storage};

/// A server whose clock the test sets, with one endpoint.
struct Machine {
    server: Server,
    app: App,
    receiver: Receiver,
    endpoint: String,
    behind: Duration,
    storage: Storage,
    folder: TempDir,
}

impl Machine {
    async fn new(settings: Value) -> Self {
        let (storage, folder) = (Storage::new(Kind::Sqlite).await, tempfile::tempdir().unwrap());
        std::fs::write(folder.path().join("offset"), "+0").unwrap();
        let (server, receiver) = (serve(&storage, &folder).await, Receiver::start(obey).await);
        let app = App::create(&server.api).await;
        let endpoint = format!("/endpoint/{}", app.endpoint(&receiver.url, settings).await);
        Self { server, app, receiver, endpoint, behind: Duration::ZERO, storage, folder }
    }

    /// Sets the clock this far behind the true time.
    fn set_clock(&mut self, behind: Duration) {
        let new = self.folder.path().join("new");
        std::fs::write(&new, format!("-{}", behind.as_secs())).unwrap();
        std::fs::rename(new, self.folder.path().join("offset")).unwrap();
        self.behind = behind;
    }

    async fn restart_with_clock(&mut self, behind: Duration) {
        self.server.process.signal("KILL");
        self.server.process.wait().await;
        self.set_clock(behind);
        self.server = serve(&self.storage, &self.folder).await;
        self.app = self.app.through(&self.server.api);
    }

    fn now(&self) -> Timestamp {
        Timestamp::from(SystemTime::now()) - self.behind
    }

    /// Publishes a message, and waits for it to be delivered.
    async fn deliver(&self, fields: Value) -> String {
        let id = self.app.publish(fields).await;
        assert_eq!(self.app.ended(&id).await["reason"], "delivered");
        id
    }

    async fn explain(&self, message: &str) -> Value {
        self.app.get(&format!("/msg/{message}/explain")).await.expect(200)["deliveries"][0].take()
    }
}

async fn serve(storage: &Storage, folder: &TempDir) -> Server {
    let mut command = storage.command();
    command.env("LD_PRELOAD", libfaketime());
    command.env("FAKETIME_TIMESTAMP_FILE", folder.path().join("offset"));
    Server::start(command.env("FAKETIME_NO_CACHE", "1").env("FAKETIME_DONT_FAKE_MONOTONIC", "1"))
        .await
}

/// `restart` says whether the clock is set back while the server is stopped.
async fn new_messages_go_and_waits_are_kept(restart: bool) {
    // The rate limit makes the lane remember when it may next send.
    let mut machine = Machine::new(json!({"throttleRate": 50, "retry": {"schedule": [600]}})).await;
    let deliver_at = machine.now() + 10 * MINUTE;
    let scheduled = machine.app.publish(json!({"deliverAt": deliver_at})).await;
    let retrying = machine.app.publish(answered(500)).await;
    machine.app.attempts(&retrying, 1).await;

    match restart {
        true => machine.restart_with_clock(HOUR).await,
        false => machine.set_clock(HOUR),
    }

    let new = machine.deliver(json!({"expiresAt": machine.now() + 5 * MINUTE})).await;
    let explained = machine.explain(&retrying).await;
    let wait = time(&explained["nextAttemptAt"]) - machine.now();
    assert!(
        explained["stage"] == "retrying" && (5 * MINUTE..12 * MINUTE).contains(&wait),
        "{explained}"
    );
    let explained = machine.explain(&scheduled).await;
    assert_eq!(explained["stage"], "scheduled");
    assert_eq!(time(&explained["nextAttemptAt"]), deliver_at);

    // Ids still rise, through another restart too.
    machine.restart_with_clock(HOUR).await;
    let newest = machine.deliver(json!({})).await;
    let listed = machine.app.list("/msg?order=ascending").await;
    let listed: Vec<_> = listed.iter().map(|message| message["id"].as_str().unwrap()).collect();
    assert_eq!(listed, [&scheduled, &retrying, &new, &newest]);
}

#[tokio::test]
async fn new_messages_go_at_once_when_the_clock_is_set_back() {
    new_messages_go_and_waits_are_kept(false).await;
}

#[tokio::test]
async fn new_messages_go_at_once_when_the_clock_was_set_back_during_a_restart() {
    new_messages_go_and_waits_are_kept(true).await;
}

#[tokio::test]
async fn a_backlog_from_before_the_clock_was_set_back_does_not_hold_up_its_key() {
    let mut machine = Machine::new(json!({"ordering": "fifo"})).await;
    machine.app.post(&format!("{}/pause", machine.endpoint), json!({})).await.expect(204);
    let old = machine.app.publish(json!({"key": "k"})).await;

    machine.set_clock(HOUR);
    machine.app.post(&format!("{}/resume", machine.endpoint), json!({})).await.expect(204);

    let new = machine.deliver(json!({"key": "k"})).await;
    assert_eq!(super::rig::ids(&machine.receiver.received()), [old, new]);
}

#[tokio::test]
async fn no_deadline_passes_because_a_wrong_clock_is_put_right() {
    let retry = json!({"schedule": [600], "deadlineSeconds": 1_800});
    let mut machine = Machine::new(json!({"retry": retry})).await;
    let retrying = machine.app.publish(answered(500)).await;
    machine.app.attempts(&retrying, 1).await;

    for behind in [HOUR, Duration::ZERO] {
        machine.set_clock(behind);
        machine.deliver(json!({})).await;
    }

    let explained = machine.explain(&retrying).await;
    assert_eq!((&explained["stage"], &explained["attempts"]), (&json!("retrying"), &json!(1)));
}
