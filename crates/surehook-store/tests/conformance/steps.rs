//! No transaction's work grows with an application's endpoints, backlog or history.

use std::time::Duration;

use serde_json::json;
use surehook_core::access::token::{Portal, Scope, Token};
use surehook_core::model::endpoint::{Endpoint, Ordering};
use surehook_core::source::Source;
use surehook_store::{Error, PortalExpiry, Retention, Work, hash_token};
use surehook_types::id::{AppId, Id, MessageId, TokenId};
use surehook_types::message::Event;
use surehook_types::time::DAY;

use crate::lane::Lane;
use crate::world::{World, accepted, event, keyed};

on_every_store!(
    an_application_is_deleted_in_steps,
    a_change_of_ordering_releases_waiting_deliveries_in_steps,
    a_sources_endpoints_are_rebound_in_steps,
    an_inherited_rate_reaches_every_endpoint_in_steps,
    a_wide_message_is_erased_in_steps,
    large_payloads_are_erased_in_steps,
    a_requests_copies_are_erased_in_steps,
    retention_sizes_its_steps_by_rows,
    portal_tokens_are_ended_in_steps,
    a_superseded_event_writes_no_row_for_each_endpoint,
);

impl World {
    /// Runs tasks and chores to their end, and gives the most of these rows that one call removed.
    async fn largest_step(&self, rows: &str) -> usize {
        let (store, mut largest) = (self.other_store().await, 0);
        let mut before = self.count(rows).await;
        while store.run_task_step().await.unwrap() {
            let after = self.count(rows).await;
            largest = largest.max(std::mem::replace(&mut before, after).saturating_sub(after));
        }
        assert_eq!(before, 0, "{rows}");
        largest
    }

    async fn source(&self) -> AppId {
        let settings = json!({"name": "Shop", "type": "generic-webhook"});
        let settings = serde_json::from_value(settings).unwrap();
        run!(self.store.write, |tx| tx.sources().create(settings, None)).unwrap().source.id
    }

    /// Gives each delivery an attempt, as if its receiver had just quoted the payload.
    async fn answer_all(&self) {
        self.sql(
            "INSERT INTO attempts (app_id, message_id, place, id, endpoint_id, url, duration_ms,
                                   status_code, response, manual)
             SELECT app_id, message_id, endpoint_id, endpoint_id, endpoint_id, 'http://a', 1, 200,
                    'quoted', FALSE
             FROM deliveries",
        )
        .await;
    }

    /// A message with 2,100 deliveries and as many attempts.
    async fn wide_message(&self, event: Event) -> MessageId {
        self.endpoints(2_100, json!({})).await;
        let [id] = self.publish([event]).await;
        self.fan_out().await;
        self.answer_all().await;
        id
    }
}

async fn an_application_is_deleted_in_steps(world: World) {
    let (app, last) = (world.app, world.endpoints(150, json!({})).await.pop().unwrap());
    world.wide_message(event()).await;

    run!(world.store.write, |tx| tx.applications().delete(app)).unwrap();

    assert_eq!(world.count("endpoints").await, 2_150);
    let left =
        run!(world.store.read, |tx| tx.endpoints().find(app, &surehook_store::Ref::Id(last.id)));
    assert!(left.unwrap().is_none(), "one that is left counts as deleted");
    // A call takes a chore's step and a task's.
    world.store.run_task_step().await.unwrap();
    assert_eq!(world.count("endpoints").await, 1_950);
    assert_eq!(world.largest_step("deliveries").await, 1_000);
    for table in ["endpoints", "lanes", "pending", "messages", "attempts", "chores"] {
        assert_eq!(world.count(table).await, 0, "{table}");
    }
}

async fn a_change_of_ordering_releases_waiting_deliveries_in_steps(world: World) {
    let (app, id) = (world.app, world.endpoint(json!({"ordering": "fifo"})).await.id);
    for _ in 0..4 {
        world.judge(vec![keyed("a"); 900]).await;
    }
    world.sql("UPDATE pending SET due_at = NULL").await;
    world
        .sql("INSERT INTO blocked_keys SELECT endpoint_id, key, sequence, message_id FROM pending")
        .await;

    let unorder = |endpoint: &mut Endpoint| {
        endpoint.settings.ordering = Ordering::None;
        Ok(())
    };
    run!(world.store.write, |tx| tx.endpoints().update(app, id, unorder)).unwrap();

    let waiting = "pending WHERE due_at IS NULL";
    assert_eq!([world.count(waiting).await, world.count("blocked_keys").await], [2_600; 2]);
    assert_eq!(world.largest_step(waiting).await, 1_000);
    assert_eq!(world.count("blocked_keys").await, 0);
}

async fn a_sources_endpoints_are_rebound_in_steps(mut world: World) {
    let id = world.source().await;
    world.app = id;
    world.endpoints(70, json!({})).await;

    let order = |source: &mut Source| {
        let ordering = json!({"mode": "fifo", "key": "/id"});
        source.settings.ordering = serde_json::from_value(ordering).unwrap();
        Ok(())
    };
    run!(world.store.write, |tx| tx.sources().update(id, order)).unwrap();

    let unordered = r#"endpoints WHERE settings LIKE '%"ordering":"none"%'"#;
    assert_eq!(world.count(unordered).await, 50);
    let (largest, waited) =
        tokio::join!(world.largest_step(unordered), world.store.wait_for_chores(id));
    assert_eq!((largest, waited), (20, Ok(())));
}

async fn an_inherited_rate_reaches_every_endpoint_in_steps(world: World) {
    let (app, version) = (world.app, world.endpoints(350, json!({})).await[349].version);

    run!(world.store.write, |tx| tx.applications().update(app, |present| {
        let mut settings = present.clone();
        settings.throttle_rate = Some(5);
        Ok(settings)
    }))
    .unwrap();

    let stale = format!("endpoints WHERE version <= {version}");
    assert_eq!((world.count(&stale).await, world.largest_step(&stale).await), (250, 100));
}

async fn a_wide_message_is_erased_in_steps(world: World) {
    let (app, id) = (world.app, world.wide_message(event()).await);

    run!(world.store.write, |tx| async { tx.erasure().expunge(app, &[id]).await }).unwrap();

    world.store.run_task_step().await.unwrap();
    assert_eq!(world.count("messages WHERE payload IS NOT NULL").await, 0);
    let rows = "(SELECT 1 FROM pending UNION ALL SELECT 1 FROM attempts WHERE response <> '') t";
    assert_eq!((world.count(rows).await, world.largest_step(rows).await), (4_200, 1_000));
    assert_eq!(world.count("deliveries WHERE canceled").await, 2_100);

    // The task that erases everything ends only when its chores have.
    world.sql("UPDATE attempts SET response = 'quoted'").await;
    let task =
        run!(world.store.write, |tx| tx.tasks().start(app, None, Work::ExpungeAll)).unwrap().id;
    while !run!(world.store.read, |tx| tx.tasks().get(task)).unwrap().finished {
        assert!(world.store.run_task_step().await.unwrap());
    }
    assert_eq!(world.count(rows).await, 0);
}

async fn large_payloads_are_erased_in_steps(world: World) {
    let large = Event::new("test.event".parse().unwrap(), vec![b' '; 3 << 20].into());
    let (app, ids) = (world.app, world.publish([(); 5].map(|()| large.clone())).await);

    run!(world.store.write, |tx| async { tx.erasure().expunge(app, &ids).await }).unwrap();

    let rows = "messages WHERE payload IS NOT NULL";
    assert_eq!((world.count(rows).await, world.largest_step(rows).await), (3, 1));
}

async fn a_requests_copies_are_erased_in_steps(world: World) {
    let source = world.source().await;
    let verdicts = world.store.receive(source, vec![event(); 1_101]).await.unwrap();
    let (original, _) = accepted(&verdicts[0]);
    let others =
        "FROM messages m, (SELECT id FROM messages ORDER BY id LIMIT 1) o WHERE m.id <> o.id";
    for insert in [
        "INSERT INTO withheld (app_id, message_id, original_id) SELECT m.app_id, m.id, o.id",
        "INSERT INTO incidents (app_id, id, original_id, payload) SELECT m.app_id, m.id, o.id, m.payload",
    ] {
        world.sql(&format!("{insert} {others}")).await;
    }

    run!(world.store.write, |tx| async { tx.erasure().expunge(source, &[original]).await })
        .unwrap();

    let rows = "(SELECT payload FROM messages UNION ALL SELECT payload FROM incidents) t
                WHERE payload IS NOT NULL";
    assert!(world.largest_step(rows).await <= 500);
    assert_eq!(world.count("withheld").await, 0);
}

async fn retention_sizes_its_steps_by_rows(world: World) {
    world.endpoints(30, json!({})).await;
    world.judge(vec![event(); 120]).await;
    let brief = Event { erase_at: Some(world.now()), ..event() };
    let wide = world.wide_message(brief).await;
    let none = Retention { history: Duration::ZERO, dedupe: DAY };
    world.store.enforce_retention(none).await.unwrap();
    assert_eq!(world.count("messages WHERE payload IS NOT NULL").await, 121, "all are pending");

    world.sql("DELETE FROM pending").await;
    world.sql("UPDATE messages SET erase_at = 0 WHERE erase_at IS NOT NULL").await;
    world.store.enforce_retention(Retention { history: DAY, dedupe: DAY }).await.unwrap();
    while world.store.run_task_step().await.unwrap() {}
    let app = world.app;
    assert!(
        run!(world.store.read, |tx| tx.messages().get(app, wide)).unwrap().event.payload.is_none()
    );

    // Each deletion is logged with the transaction that made it.
    world.sql("CREATE TABLE log (commit_id text)").await;
    if world.store.is_clustered() {
        world
            .sql(
                "CREATE FUNCTION log() RETURNS trigger LANGUAGE plpgsql AS
             $$ BEGIN INSERT INTO log VALUES (txid_current()); RETURN NULL; END $$;
             CREATE TRIGGER log AFTER DELETE ON deliveries FOR EACH ROW EXECUTE FUNCTION log()",
            )
            .await;
    } else {
        // SQLite has no such id. But a step deletes its attempts first, so their count tells it apart.
        world.sql("CREATE TABLE erased AS SELECT 0 AS attempts").await;
        world.sql("CREATE TRIGGER a AFTER DELETE ON attempts BEGIN UPDATE erased SET attempts = attempts + 1; END").await;
        world.sql("CREATE TRIGGER d AFTER DELETE ON deliveries BEGIN INSERT INTO log SELECT attempts FROM erased; END").await;
    }
    world.store.enforce_retention(none).await.unwrap();

    assert_eq!([world.count("messages").await, world.count("log").await], [0, 3_600 + 2_130]);
    let large = "(SELECT 1 FROM log GROUP BY commit_id HAVING count(*) > 1000) t";
    assert_eq!(world.count(large).await, 0);
}

async fn portal_tokens_are_ended_in_steps(world: World) {
    let (app, now) = (world.app, world.now());
    for _ in 0..5 {
        let create = world.store.write(move |tx| async move {
            for number in 0..900 {
                let session_id = if number < 500 { "a" } else { "b" }.parse().ok();
                let portal =
                    Portal { app_id: app, capabilities: vec![], feature_flags: vec![], session_id };
                let (name, scope) = ("portal".parse().unwrap(), Scope::Portal(portal));
                let token = Token { id: tx.new_id(), name, scope, expires_at: Some(now + DAY) };
                tx.tokens().create(&token, hash_token(token.id.to_string())).await?;
            }
            Ok::<_, Error>(())
        });
        create.await.unwrap();
    }
    let lasting = format!("tokens WHERE expires_at > {}", now.micros());

    let counted = run!(world.store.read, |tx| tx.tokens().of_portal(app)).unwrap();
    assert_eq!((counted.count, counted.is_exact), (1_000, false));

    let (first, last) = (TokenId::from_bits(0), TokenId::first_at(now + DAY));
    for (sessions, before, left) in
        [(vec![], first, 4_500), (vec!["a".parse().unwrap()], last, 2_000), (vec![], last, 0)]
    {
        let expiry = PortalExpiry { app, sessions, before, by: now };
        world.store.expire_portal_tokens(&expiry).await.unwrap();
        assert_eq!(world.count(&lasting).await, left);
    }
}

async fn a_superseded_event_writes_no_row_for_each_endpoint(mut world: World) {
    let settings = json!({"name": "Shop", "type": "generic-webhook",
                          "ordering": {"mode": "latest", "key": "/key", "sequence": "/n"}});
    let settings = serde_json::from_value(settings).unwrap();
    let source =
        run!(world.store.write, |tx| tx.sources().create(settings, None)).unwrap().source.id;
    world.app = source;
    world.endpoints(20, json!({"eventTypes": ["other.event"]})).await;
    let endpoint = world.endpoint(json!({"eventTypes": ["test.event"]})).await;
    let numbered = |sequence| Event { sequence: Some(sequence), ..keyed("a") };

    let later = Event { event_type: "unwanted.event".parse().unwrap(), ..numbered(2) };
    world.store.receive(source, vec![later]).await.unwrap();
    let (id, _) = accepted(&world.store.receive(source, vec![numbered(1)]).await.unwrap()[0]);

    assert_eq!(world.count("latest_numbers").await, 0);
    let lane = Lane::take(&world.store, world.store.join().await.unwrap(), endpoint).await;
    assert_eq!(lane.due().await, [(id, true)]);
}
