//! Erasing leaves no copy. Each payload here has a marker, and the database's files are searched for it.
//! Only these payloads are large enough to be compressed, so the files are searched for zstd frames too.

use std::process::Command;

use http::Response;
use serde_json::{Value, json};
use surehook_testkit::{Database, Postgres, Process, Server, eventually};

use super::python;
use crate::api::rig::text;
use crate::inbound::rig::{SECRET, create_source, sign};
use crate::support::{App, BINARY, Kind, Received, Receiver, Respond, Storage, success};

on_both_stores!(
    erasing_a_message_leaves_no_copy,
    a_reply_that_comes_after_the_erasure_is_not_kept,
    erasing_a_sources_message_leaves_no_duplicate_withheld_request_or_query,
    the_answer_that_is_kept_for_a_test_event_has_no_payload,
    a_payloads_own_retention_leaves_no_copy,
    retention_leaves_no_copy,
    deleting_an_application_and_erasing_all_of_another_leave_no_copy,
);

const MARKER: &str = "erase-me-4711";
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

struct Rig {
    server: Server,
    app: App,
    receiver: Receiver,
    endpoint: String,
    storage: Storage,
    /// The tests' shared server may not be ours to read the files of.
    _postgres: Option<Postgres>,
}

/// Refuses a request, and quotes it.
fn echo(request: &Received) -> Respond {
    Respond::With(Response::builder().status(500).body(request.body.clone().into()).unwrap())
}

/// A payload that begins and ends with the marker.
fn marked(bytes: usize) -> Value {
    let filler: String = std::iter::repeat_with(fastrand::alphanumeric).take(bytes).collect();
    json!({"payload": {"text": format!("{MARKER}{filler}{MARKER}")}})
}

impl Rig {
    async fn new(kind: Kind, flags: &[&str]) -> Self {
        let postgres = (kind == Kind::Postgres).then(|| Postgres::start(&["fsync=off"]));
        let storage = match &postgres {
            Some(postgres) => Storage::Postgres(Database::on(&postgres.url()).await),
            None => Storage::new(kind).await,
        };
        let (server, receiver) = (storage.serve(flags).await, Receiver::start(echo).await);
        let app = App::create(&server.api).await;
        let settings = json!({"retry": {"maxAttempts": 1}});
        let endpoint = format!("/endpoint/{}", app.endpoint(&receiver.url, settings).await);
        // Each failure then makes a notice, which is stored, sent and quoted too.
        let notices = App { api: server.api.clone(), path: "/operational-webhook".into() };
        notices.endpoint(&receiver.url, json!({"retry": {"maxAttempts": 1}})).await;
        Self { server, app, receiver, endpoint, storage, _postgres: postgres }
    }

    /// Publishes, and waits for the reply that quotes the payload.
    async fn publish(&self, fields: Value) -> String {
        let id = self.app.publish(fields).await;
        assert!(text(&self.app.attempts(&id, 1).await[0]["response"]).contains(MARKER));
        id
    }

    /// The names of the database's files that have the marker. For PostgreSQL, these are its tables
    /// and catalogues after the `VACUUM FULL` that the manual gives, and not its write-ahead log.
    async fn files_with_marker(&self) -> Vec<String> {
        match &self.storage {
            Storage::Sqlite(folder) => {
                let has_marker = |path: &std::path::PathBuf| {
                    let bytes = std::fs::read(path).unwrap();
                    String::from_utf8_lossy(&bytes).contains(MARKER)
                        || bytes.windows(4).any(|it| it == ZSTD_MAGIC)
                };
                let paths = folder.path().read_dir().unwrap().map(|entry| entry.unwrap().path());
                paths.filter(has_marker).map(|path| path.display().to_string()).collect()
            }
            Storage::Postgres(database) => {
                for table in ["messages", "attempts", "incidents"] {
                    database.query(&format!("VACUUM FULL surehook_server.{table}")).await;
                }
                database.query("ANALYZE").await;
                database.query("CHECKPOINT").await;
                let sql = format!(
                    "SELECT name FROM pg_database, concat('base/', oid) folder, pg_ls_dir(folder) name,
                         pg_read_binary_file(folder || '/' || name, 0, 1e8::int, true) bytes
                     WHERE datname = current_database()
                       AND position('{MARKER}' IN bytes) + position(decode('{}', 'hex') IN bytes) > 0",
                    hex::encode(ZSTD_MAGIC)
                );
                database.query(&sql).await.concat()
            }
        }
    }

    async fn assert_stored(&self) {
        assert_ne!(self.files_with_marker().await, [""; 0]);
    }

    async fn assert_gone(&self) {
        assert_eq!(self.files_with_marker().await, [""; 0]);
        assert!(!self.server.process.output().contains(MARKER));
        if let Storage::Sqlite(_) = self.storage {
            assert_eq!(self.sql("PRAGMA integrity_check").await, [["ok"]]);
        }
    }

    async fn until_gone(&self) {
        let gone = async || self.files_with_marker().await.is_empty().then_some(());
        eventually("the marker to leave the files", gone).await;
        self.assert_gone().await;
    }

    async fn sql(&self, statement: &str) -> Vec<Vec<String>> {
        match &self.storage {
            Storage::Postgres(database) => {
                database.query(&format!("SET search_path = surehook_server; {statement}")).await
            }
            Storage::Sqlite(_) => {
                let arguments = [&self.storage.location(), statement];
                serde_json::from_value(python::run("query_sqlite.py", &arguments).await).unwrap()
            }
        }
    }

    async fn until_no_task_runs(&self) {
        let root = App { api: self.server.api.clone(), path: String::new() };
        let all_finished = |page: &Value| {
            page["data"].as_array().unwrap().iter().all(|task| task["status"] == "finished")
        };
        root.until("/task", all_finished).await;
    }
}

async fn erase(owner: &App, message: &str) {
    owner.send("DELETE", &format!("/msg/{message}/content"), json!({})).await.expect(204);
}

async fn erasing_a_message_leaves_no_copy(kind: Kind) {
    let rig = Rig::new(kind, &[]).await;
    let kept = rig.app.publish(json!({"payload": {"text": "kept"}})).await;
    let small = rig.publish(marked(10)).await;
    let large = rig.publish(marked(100_000)).await;
    let uncompressed = rig.publish(marked(1 << 20)).await;
    let keyed = rig.app.through(&rig.server.api.with("idempotency-key", "once"));
    let once = keyed.publish(marked(500)).await;
    rig.app.attempts(&once, 1).await;
    rig.assert_stored().await;

    erase(&rig.app, &small).await;
    rig.app
        .post("/msg/bulk-expunge", json!({"ids": [large, uncompressed, once]}))
        .await
        .expect(200);

    rig.assert_gone().await;
    let attempt = rig.app.attempts(&small, 1).await.remove(0);
    assert_eq!((&attempt["response"], &attempt["responseStatusCode"]), (&json!(""), &json!(500)));
    assert_eq!(rig.app.attempts(&kept, 1).await[0]["response"], r#"{"text":"kept"}"#);
}

async fn a_reply_that_comes_after_the_erasure_is_not_kept(kind: Kind) {
    let rig = Rig::new(kind, &[]).await;
    rig.receiver.switch_to(|_| Respond::Hold);
    let id = rig.app.publish(marked(10)).await;
    rig.receiver.wait_for(1).await;
    erase(&rig.app, &id).await;

    rig.receiver.switch_to(echo);

    assert_eq!(rig.app.attempts(&id, 1).await[0]["response"], "");
    rig.assert_gone().await;
}

async fn erasing_a_sources_message_leaves_no_duplicate_withheld_request_or_query(kind: Kind) {
    let rig = Rig::new(kind, &[]).await;
    let (source, provider) = create_source(&rig.server.api, json!({"type": "github"})).await;
    source.endpoint(&rig.receiver.url, json!({"retry": {"maxAttempts": 1}})).await;
    let body = marked(10).to_string();
    let signature = format!("sha256={}", hex::encode(sign(SECRET, body.as_bytes())));
    let provider =
        provider.asking(&format!("name={MARKER}")).with("x-hub-signature-256", &signature);
    let id = text(&provider.send(&body).await.expect(200)["id"]);
    provider.send(&body).await.expect(200);
    provider.with("x-github-event", "another").send(&body).await.expect(200);
    let third = provider.with("x-github-event", "third").send(&body).await.expect(200);
    let dismiss = format!("/withheld/{}", text(&third["id"]));
    source.send("DELETE", &dismiss, json!({})).await.expect(204);
    source.attempts(&id, 1).await;
    assert_eq!(
        (source.list("/duplicate").await.len(), source.list("/withheld").await.len()),
        (1, 1)
    );
    rig.assert_stored().await;

    erase(&source, &id).await;

    rig.assert_gone().await;
    assert_eq!(
        (source.list("/duplicate").await.len(), source.list("/withheld").await.len()),
        (0, 0)
    );
}

/// That answer is sealed, so it is a repeat of the request that would show a copy.
async fn the_answer_that_is_kept_for_a_test_event_has_no_payload(kind: Kind) {
    let rig = Rig::new(kind, &[]).await;
    let keyed = rig.app.through(&rig.server.api.with("idempotency-key", "once"));
    let example = json!({"eventType": "test.event", "payload": {"text": MARKER}});
    let path = format!("{}/send-example", rig.endpoint);
    let send = async || keyed.post(&path, example.clone()).await.expect(202);
    let first = send().await;
    assert_eq!((&first["payload"]["text"], &send().await), (&json!(MARKER), &first));

    erase(&rig.app, &text(&first["id"])).await;

    let repeat = send().await;
    assert_eq!((&repeat["id"], &repeat["payload"]), (&first["id"], &json!({})));
    assert_eq!(rig.app.list("/msg").await.len(), 1);
}

async fn a_payloads_own_retention_leaves_no_copy(kind: Kind) {
    let mut rig = Rig::new(kind, &[]).await;
    let mut fields = marked(10_000);
    fields["payloadRetentionHours"] = 1.into();
    let id = rig.publish(fields).await;
    rig.assert_stored().await;

    // Two hours pass. Retention runs at each start.
    rig.server.process.signal("TERM");
    rig.server.process.wait().await;
    rig.sql("UPDATE messages SET erase_at = erase_at - 7200000000").await;
    rig.server = rig.storage.serve(&[]).await;

    let app = rig.app.through(&rig.server.api);
    app.until(&format!("/msg/{id}"), |message| message["payload"] == json!({})).await;
    rig.until_gone().await;
}

async fn retention_leaves_no_copy(kind: Kind) {
    let rig = Rig::new(kind, &["--retention", "1s"]).await;
    rig.receiver.switch_to(|_| Respond::Hold);
    let ids = rig.app.publish_all([10, 1_000, 50_000].map(marked)).await;
    rig.assert_stored().await;

    rig.receiver.switch_to(echo);

    rig.app.until("/msg", |page| page["data"] == json!([])).await;
    assert!(ids.iter().all(|id| rig.receiver.received().iter().any(|it| it.id == *id)));
    rig.until_gone().await;
}

/// Deleting rows makes SQLite move their neighbours, which leaves copies that `secure_delete` misses.
async fn deleting_an_application_and_erasing_all_of_another_leave_no_copy(kind: Kind) {
    let rig = Rig::new(kind, &[]).await;
    let (deleted, erased) =
        (App::create(&rig.server.api).await, App::create(&rig.server.api).await);
    let mut sizes = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        for (app, most) in [(&deleted, 5), (&erased, 2)] {
            let count = sizes.usize(1..=most);
            app.publish_all(Vec::from_iter((0..count).map(|_| marked(sizes.usize(..1_000))))).await;
        }
    }

    deleted.send("DELETE", "", json!({})).await.expect(204);
    rig.until_no_task_runs().await;
    rig.assert_stored().await;
    erased.post("/msg/expunge-all-contents", json!({})).await.expect(202);
    rig.until_no_task_runs().await;

    rig.assert_gone().await;
}

#[tokio::test]
async fn what_an_earlier_version_left_in_free_pages_is_cleared_at_the_first_start() {
    let mut rig = Rig::new(Kind::Sqlite, &[]).await;
    let id = rig.app.publish(json!({"payload": {"text": "kept"}})).await;
    rig.server.process.signal("TERM");
    rig.server.process.wait().await;
    let script = format!(
        "PRAGMA secure_delete = FAST; PRAGMA user_version = 0;
         CREATE TABLE old AS SELECT replace(hex(zeroblob(200000)), '00', '{MARKER}');
         DROP TABLE old"
    );
    let program = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])";
    let mut command = Command::new("python3");
    success(command.args(["-c", program, &rig.storage.location(), &script])).await;
    rig.assert_stored().await;

    rig.server = rig.storage.serve(&[]).await;

    rig.assert_gone().await;
    let message = rig.app.through(&rig.server.api).get(&format!("/msg/{id}")).await.expect(200);
    assert_eq!(message["payload"]["text"], "kept");
}

#[tokio::test]
async fn erasing_in_a_restored_backup_leaves_no_copy() {
    let mut rig = Rig::new(Kind::Sqlite, &[]).await;
    let app = App::create(&rig.server.api).await;
    let ids = app.publish_all((0..200).map(|size| marked(5 * size))).await;
    let restored = Storage::new(Kind::Sqlite).await;
    let mut backup = Command::new(BINARY);
    success(backup.args(["backup", "--database", &rig.storage.location(), &restored.location()]))
        .await;
    (rig.server, rig.storage) = (restored.serve(&[]).await, restored);
    rig.assert_stored().await;

    app.through(&rig.server.api).post("/msg/bulk-expunge", json!({"ids": ids})).await.expect(200);

    rig.assert_gone().await;
}

#[tokio::test]
async fn an_erasure_that_a_long_read_holds_up_is_not_reported_as_done() {
    let rig = Rig::new(Kind::Sqlite, &[]).await;
    let id = rig.publish(marked(10)).await;
    let program = "import sqlite3, sys, time
database = sqlite3.connect(sys.argv[1], isolation_level=None)
database.execute('BEGIN').execute('SELECT count(*) FROM messages').fetchall()
print('reading', flush=True)
time.sleep(600)";
    let mut command = Command::new("python3");
    let reader = Process::spawn(command.args(["-c", program, &rig.storage.location()]), "KILL");
    reader.logged("reading").await;

    let refusal =
        rig.app.send("DELETE", &format!("/msg/{id}/content"), json!({})).await.expect(503);

    assert!(refusal.to_string().contains("a long read"), "{refusal}");
    rig.app.get(&format!("/msg/{id}/payload")).await.expect(404);
    drop(reader);
    rig.until_gone().await;
}
