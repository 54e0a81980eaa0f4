//! What a release's server stored opens whole, and its pending work is still done.

use serde_json::{Map, Value, json};
use surehook_testkit::{Database, Postgres, Server, eventually};

use super::past::{OPENED_AT, Past, RECORDED_AT};
use super::stage::{PAYLOAD, Stage, add_endpoint};
use super::{Release, second_release};
use crate::api::rig::{assert_says, signature, text};
use crate::support::{App, BINARY, Kind, Received, Respond};

on_both_stores!(
    stored_data_opens_whole_and_pending_work_is_done,
    what_0_1_0_parked_behind_a_scheduled_delivery_goes_on,
);

const OLD_SECRET: &str = "whsec_b2xkLW9sZC1vbGQtb2xkLW9sZA==";
const SECRET: &str = "whsec_bmV3LW5ldy1uZXctbmV3LW5ldw==";

/// Whatever these gave when the data was recorded, they must give again.
const READS: &str = "
    /api/v1/app /api/v1/event-type?with_content=true /api/v1/token /api/v1/task
    /api/v1/operational-webhook/endpoint /api/v1/app/acme/endpoint /api/v1/app/acme/msg
    /api/v1/app/acme/endpoint/up/msg /api/v1/app/acme/endpoint/up/stats
    /api/v1/app/acme/endpoint/broken/msg /api/v1/app/acme/endpoint/broken/secret
    /api/v1/app/acme/endpoint/down/msg /api/v1/app/acme/endpoint/down/headers
    /api/v1/app/acme/endpoint/down/secret /api/v1/app/acme/endpoint/paused/msg
    /api/v1/app/acme/endpoint/paused/health /api/v1/app/acme/attempt/msg/first
    /ingest/api/v1/source /ingest/api/v1/source/hub/msg /ingest/api/v1/source/hub/gap
    /ingest/api/v1/source/hub/refusal /ingest/api/v1/source/hub/duplicate";

/// These fields depend on how long ago the data was recorded.
fn remove_what_time_changes(read: &mut Value) {
    match read {
        Value::Object(fields) => {
            fields.retain(|name, _| !["behindSince", "stalled"].contains(&name.as_str()));
            fields.values_mut().for_each(remove_what_time_changes);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_what_time_changes),
        _ => {}
    }
}

async fn configure(stage: &Stage) {
    let (api, app, source) = (&stage.server.api, stage.app(), stage.source());
    let schemas = json!({"1": {"type": "object"}});
    let paid = json!({"description": "Paid", "schemas": schemas, "enforceSchema": true});
    api.put("/event-type/order.paid", paid).await.expect(201);
    let acme = json!({"name": "Äcme", "metadata": {"plan": "gold"}, "throttleRate": 500});
    app.send("PUT", "", acme).await.expect(201);

    add_endpoint(&app, "up", json!({"format": "cloudevents", "channels": ["eu"]})).await;
    let broken =
        json!({"retry": {"maxAttempts": 1}, "signatureScheme": "ed25519", "channels": ["eu"]});
    add_endpoint(&app, "broken", broken).await;
    let headers = json!({"X-Api-Key": "hidden", "X-Team": "billing"});
    let retry = json!({"schedule": [1_800]});
    let down =
        json!({"secret": OLD_SECRET, "headers": headers, "retry": retry, "channels": ["eu"]});
    add_endpoint(&app, "down", down).await;
    app.post("/endpoint/down/secret/rotate", json!({"key": SECRET})).await.expect(204);
    add_endpoint(&app, "paused", json!({"ordering": "fifo", "eventTypes": ["order.paid"]})).await;
    assert!(app.post("/endpoint/paused/pause", json!({})).await.status < 300);
    let notices = App { api: api.clone(), path: "/operational-webhook".into() };
    add_endpoint(&notices, "notices", json!({})).await;

    let ordering = json!({"mode": "strict", "key": "/repository", "sequence": "/number"});
    let hub = json!({"name": "Hub", "type": "github", "config": {"secret": "right"}, "ordering": ordering});
    source.send("PUT", "", hub).await.expect(201);
    add_endpoint(&source, "forward", json!({})).await;
}

async fn record(release: &Release, kind: Kind, name: &str) {
    let past = Past::at(RECORDED_AT, kind).await;
    let mut stage = Stage::new(&past, |request| match request.target.as_str() {
        "/down" | "/broken" => Respond::Status(500),
        _ => Respond::Status(200),
    })
    .await;
    configure(&stage).await;

    let app = stage.app();
    let (first, token) = (stage.publish_first().await, stage.create_token().await);
    app.attempts("first", 3).await;
    app.publish(json!({"eventType": "order.paid", "key": "order-1", "payload": {"n": 2}})).await;
    let extras = json!({"rawPayload": "a,b\r\n", "headers": {"content-type": "text/csv"}});
    let later = json!({"channels": ["eu"], "deliverAt": "2080-01-01T12:30:00Z", "transformationsParams": extras});
    app.publish(later).await;
    app.post("/endpoint/up/recover", json!({"since": RECORDED_AT})).await.expect(202);
    let root = App { api: stage.root(), path: String::new() };
    root.until("/api/v1/task", |page| page["data"][0]["status"] == "finished").await;
    let portal =
        stage.server.api.post("/auth/app-portal-access/acme", json!({"readOnly": true})).await;
    for (number, secret) in [(1, "right"), (1, "right"), (3, "right"), (4, "wrong")] {
        stage.provide(number, secret).await;
    }
    for list in ["/attempt/endpoint/forward", "/refusal", "/duplicate"] {
        stage.source().until(list, |page| page["data"][0].is_object()).await;
    }

    let publisher = second_release::store(&stage).await;

    let mut reads = Map::new();
    for path in [READS, second_release::READS].into_iter().flat_map(str::split_whitespace) {
        let mut read = root.get(path).await.expect(200);
        remove_what_time_changes(&mut read);
        reads.insert(path.into(), read);
    }
    stage.server.process.signal("TERM");
    assert!(stage.server.process.wait().await.success());
    let answers = json!({
        "reads": reads,
        "first": first,
        "token": token,
        "portal": portal.expect(200),
        "publisher": publisher,
    });
    release.write(&format!("{name}.json"), &answers.to_string().replace("},\"/", "},\n\"/"));
    release.write(&format!("{name}.sql"), &past.dump().await);
}

/// The locations where the old answer's values are no longer. New fields do not count.
fn losses(location: &str, old: &Value, new: &Value) -> Vec<String> {
    match (old, new) {
        (Value::Object(fields), Value::Object(_)) => (fields.iter())
            .flat_map(|(name, old)| losses(&format!("{location}.{name}"), old, &new[name]))
            .collect(),
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).flat_map(|(old, new)| losses(location, old, new)).collect()
        }
        _ if old == new => Vec::new(),
        _ => vec![format!("{location} was {old}, and is {new}")],
    }
}

async fn check_answers(release: &Release, stage: &Stage, old: &Value) {
    let mut reads = Map::new();
    for path in old["reads"].as_object().unwrap().keys() {
        reads.insert(path.clone(), stage.root().get(path).await.expect(200));
    }
    let (first, token) = (stage.publish_first().await, stage.create_token().await);
    let mut new = old.clone();
    (new["reads"], new["first"], new["token"]) = (reads.into(), first, token);
    release.assert_none("Stored data reads differently", losses("", old, &new));

    let bearing =
        |token: &Value| stage.server.api.with("authorization", &format!("Bearer {}", text(token)));
    bearing(&old["token"]["token"]).get("/app").await.expect(200);
    let portal = stage.app().through(&bearing(&old["portal"]["token"]));
    portal.get("/endpoint/up").await.expect(200);
    portal.get("/endpoint/up/secret").await.expect(403);

    let repeat = json!({"eventType": "t", "eventId": "first", "payload": {}});
    stage.app().post("/msg", repeat).await.expect(409);
    let unfit = json!({"eventType": "order.paid", "payload": []});
    stage.app().post("/msg", unfit).await.expect(422);
    assert_eq!(stage.provide(1, "right").await, (200, true));
}

async fn check_pending_work(stage: &Stage, first: &Value) {
    stage.receiver.heal();
    let down = stage.arrivals("/down", 2).await;
    let retry = down.iter().find(|it| it.id == first["id"]).unwrap();
    assert_eq!((&retry.body[..], retry.header("x-api-key")), (PAYLOAD.as_bytes(), "hidden"));
    assert_eq!(retry.header("authorization"), "Basic bWU6cGFzc3dvcmQ=");
    for secret in [SECRET, OLD_SECRET] {
        assert_says(retry.header("webhook-signature"), &signature(secret, retry));
    }
    assert!(down.iter().any(|it| it.body == "a,b\r\n" && it.header("content-type") == "text/csv"));

    let app = stage.app();
    let third = json!({"eventType": "order.paid", "key": "order-1", "payload": {"n": 3}});
    assert_eq!(app.post("/msg", third).await.expect(202)["sequence"], 3);
    assert!(app.post("/endpoint/paused/resume", json!({})).await.status < 300);
    let bodies = |all: Vec<Received>| all.into_iter().map(|it| it.body).collect::<Vec<_>>();
    assert_eq!(bodies(stage.arrivals("/paused", 3).await), [PAYLOAD, r#"{"n":2}"#, r#"{"n":3}"#]);

    assert_eq!(stage.provide(2, "right").await, (200, false));
    let expected = [2, 3].map(|number| json!({"repository": "a", "number": number}).to_string());
    assert_eq!(bodies(stage.arrivals("/forward", 2).await), expected);

    let kept = stage.source().list("/duplicate").await.pop().unwrap();
    let release = format!("/duplicate/{}/release", text(&kept["id"]));
    stage.source().post(&release, json!({})).await.expect(202);
    let first_event = json!({"repository": "a", "number": 1}).to_string();
    assert_eq!(bodies(stage.arrivals("/forward", 3).await)[2], first_event);

    let repeats = stage.receiver.received().into_iter().filter(|it| it.id == first["id"]);
    assert_eq!(repeats.map(|it| it.target).collect::<Vec<_>>(), ["/down", "/paused"]);
}

async fn stored_data_opens_whole_and_pending_work_is_done(kind: Kind) {
    let name = format!("{kind:?}").to_lowercase();
    if let Some(release) = Release::to_record() {
        record(&release, kind, &name).await;
    }
    let new = Past::at(OPENED_AT, kind).await;
    drop(new.serve(&[]).await);

    for release in Release::all() {
        let past = Past::at(OPENED_AT, kind).await;
        past.run(&release.read(&format!("{name}.sql"))).await;
        // Held requests leave everything as it was stored, until it has been read.
        let stage = Stage::new(&past, |_| Respond::Hold).await;
        release.assert_same_schema(&past.catalogue().await, &new.catalogue().await);
        let answers = serde_json::from_str(&release.read(&format!("{name}.json"))).unwrap();
        check_answers(&release, &stage, &answers).await;
        let usage = stage.app().get("/event-type-usage?event_types=order.paid").await.expect(200);
        assert_eq!(usage["data"][0]["published"], true);
        check_pending_work(&stage, &answers["first"]).await;
        if release != Release::named("0.1.0") {
            second_release::check(&stage, &answers["publisher"]).await;
        }
    }
}

async fn what_0_1_0_parked_behind_a_scheduled_delivery_goes_on(kind: Kind) {
    let past = Past::at(OPENED_AT, kind).await;
    past.run(&Release::named("0.1.0").read(&format!("{kind:?}.sql").to_lowercase())).await;
    // The rows of the paused `fifo` endpoint, as they would be had its first been due in a month.
    let pending = if kind == Kind::Sqlite { "pending" } else { "surehook_server.pending" };
    let later = "2080-02-01T12:00:00Z".parse::<jiff::Timestamp>().unwrap().as_microsecond();
    past.run(&format!(
        "UPDATE {pending} SET due_at = {later}, started_at = {later}
         WHERE key = 'order-1' AND sequence = 1 AND attempts = 0;
         UPDATE {pending} SET due_at = NULL WHERE key = 'order-1' AND sequence = 2"
    ))
    .await;

    let stage = Stage::new(&past, |_| Respond::Status(200)).await;
    let app = stage.app();
    assert!(app.post("/endpoint/paused/resume", json!({})).await.status < 300);

    assert_eq!(stage.arrivals("/paused", 1).await[0].body, r#"{"n":2}"#);
    app.post("/msg/first/endpoint/paused/resend", json!({})).await.expect(202);
    assert_eq!(stage.arrivals("/paused", 2).await[1].body, PAYLOAD);
}

/// Samples that PostgreSQL keeps for its planner would outlive an erasure.
#[tokio::test]
async fn the_upgrade_drops_the_samples_of_payloads_and_replies_and_no_more_are_taken() {
    let past = Past::at(OPENED_AT, Kind::Postgres).await;
    past.run(&Release::named("0.1.0").read("postgres.sql")).await;
    let sampled = "SELECT attname FROM pg_stats WHERE schemaname = 'surehook_server'
                     AND attname IN ('payload', 'context', 'response')";
    past.run("ANALYZE").await;
    assert!(!past.database().query(sampled).await.is_empty());

    drop(Stage::new(&past, |_| Respond::Hold).await);

    past.run("ANALYZE").await;
    assert_eq!(past.database().query(sampled).await.concat(), [""; 0]);
}

/// It holds the table that an upgrade locks last, and then asks for one that the upgrade has. The
/// long timeout makes the upgrade the deadlock's victim.
const CROSSING_READER: &str = "SET deadlock_timeout = '1min';
    DO $$ DECLARE taken regclass; BEGIN
        EXECUTE format('SELECT FROM surehook_server.%I', (SELECT (array_agg(tablename))[count(*)]
                       FROM pg_tables WHERE schemaname = 'surehook_server'));
        WHILE NOT EXISTS (SELECT FROM pg_locks WHERE NOT granted) LOOP
            PERFORM pg_sleep(0.01);
        END LOOP;
        SELECT relation INTO STRICT taken FROM pg_locks
        WHERE mode = 'AccessExclusiveLock' AND granted AND relation IS NOT NULL LIMIT 1;
        EXECUTE format('SELECT FROM %s', taken);
    END $$";

/// It runs on the real clock, since PostgreSQL finds no deadlock on a false one.
#[tokio::test]
async fn an_upgrade_goes_on_after_a_deadlock_with_a_running_nodes_read() {
    let postgres = Postgres::start(&["fsync=off"]);
    let database = Database::on(&postgres.url()).await;
    database.query(&Release::named("0.1.0").read("postgres.sql")).await;
    let upgrade = async {
        let waiting = "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
        eventually("the reader", async || database.query(waiting).await.pop()).await;
        Server::start(&mut Server::command(BINARY, database.url.as_str())).await
    };

    let (_, server) = tokio::join!(database.query(CROSSING_READER), upgrade);

    server.api.get("/audit").await.expect(200);
}
