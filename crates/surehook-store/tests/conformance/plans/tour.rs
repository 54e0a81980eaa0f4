//! Runs every statement of the store, against the tables that [`fill`] made. To check a new statement,
//! add a call that runs it to the function for its subject. A stop's name only labels failures, and
//! keeps a statement's cheap uses apart from its dear ones.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::json;
use surehook_core::access::token::{Capability, Portal, Scope, Token};
use surehook_core::access::visibility::Viewer;
use surehook_core::dispatch::lane::{Alert, AlertKind, Wanted};
use surehook_core::model::delivery::{Next, Status};
use surehook_core::model::endpoint::{Endpoint, Ordering};
use surehook_core::report::activity::Period;
use surehook_core::source::{Inbound, Mode, Parsed, Refusal, RefusalReason};
use surehook_store::{
    ApplicationFilter, AttemptFilter, DeliveryFilter, IdempotencyKey, Incident, Keyring, MasterKey,
    MessageFilter, PageRequest, Publish, Ref, Relayed, Retention, Search, Store, TaskFilter, Work,
    hash_token,
};
use surehook_testkit::MASTER_KEY;
use surehook_types::id::{AppId, Id, MessageId, NodeId, OwnerKind};
use surehook_types::message::Event;
use surehook_types::name::EventOrigin;
use surehook_types::time::{DAY, HOUR, MINUTE, Timestamp};

use super::Log;
use super::fill::{self, Cast, FILLED_CHORE};
use crate::lane::{DELIVERED, EXHAUSTED, Lane};
use crate::schema::reopenable;
use crate::world::{World, accepted, create_endpoint, event, first, keyed, verdicts, with_id};

/// Like `run!`, with its own copy of each value that is named first, and no error expected.
macro_rules! call {
    ($($store:ident).+, [$($value:ident),*], |$tx:ident| $call:expr) => {{
        $(let $value = ToOwned::to_owned(&$value);)*
        let result: surehook_store::Result<_> = run!($($store).+, |$tx| $call);
        result.unwrap()
    }};
}

struct Tour<'a> {
    world: &'a World,
    store: &'a Store,
    cast: &'a Cast,
    log: &'a Log,
}

fn watch(store: &Store, log: &Log) {
    let log = log.clone();
    store.measure_statements(move |sql, work| log.note(sql, work));
}

fn newest<C>() -> PageRequest<C> {
    PageRequest { descending: true, ..first(10) }
}

fn portal(app_id: AppId) -> Portal {
    let (capabilities, session_id) = (Capability::ALL.into(), "one".parse().ok());
    Portal { app_id, capabilities, feature_flags: Vec::new(), session_id }
}

/// Each matches none of the history, but for the first and the last two.
fn message_filters(began: Timestamp) -> [MessageFilter; 7] {
    let all = MessageFilter::default;
    [
        all(),
        MessageFilter { event_types: Some(vec![event().event_type]), ..all() },
        MessageFilter { except_types: vec!["old".parse().unwrap()], ..all() },
        MessageFilter { channel: "c".parse().ok(), tag: "t".parse().ok(), ..all() },
        MessageFilter { key: "absent".parse().ok(), ..all() },
        MessageFilter { key: "0".parse().ok(), ..all() },
        MessageFilter { since: Some(began), until: Some(began + Duration::from_secs(1)), ..all() },
    ]
}

pub async fn run(world: World, cast: Cast, log: &Log) {
    watch(&world.store, log);
    let tour = Tour { world: &world, store: &world.store, cast: &cast, log };
    log.stop("count backlogs");
    world.store.count_backlogs().await.unwrap();
    tour.read_as(Viewer::Operator).await;
    let hidden = ("old".parse().unwrap(), vec!["flag".parse().unwrap()]);
    tour.read_as(Viewer::customer(portal(world.app), &[hidden])).await;
    tour.overview().await;
    tour.catalogue().await;
    tour.accept().await;
    tour.fan_out().await;
    tour.dispatch().await;
    tour.intervene().await;
    tour.receive().await;
    tour.tasks().await;
    tour.wide_message().await;
    tour.change_and_delete().await;
    rotate_key(&world, log).await;
}

impl Tour<'_> {
    async fn read_as(&self, viewer: Viewer) {
        let Self { world, cast, log, .. } = *self;
        let (store, app, message) =
            (self.store.seen_by(viewer.clone()), world.app, cast.message(5_000));
        let endpoints = [&cast.delivered, &cast.failed, &cast.canceled, &cast.pending, &cast.quiet];
        let statuses = [Status::Success, Status::Pending, Status::Fail, Status::Canceled].map(Some);
        let statuses = [&[None][..], &statuses].concat();
        let everywhere = viewer.is_operator().then_some(None);

        for messages in message_filters(cast.began) {
            for (stop, app) in [("list messages", app), ("list no messages", cast.quiet.app_id)] {
                log.stop(stop);
                call!(store.read, [messages], |tx| tx.messages().list(
                    app,
                    &messages,
                    true,
                    newest()
                ));
            }
            log.stop("search");
            let search =
                Search { app: Some(app), messages: messages.clone(), ..Default::default() };
            call!(store.read, [], |tx| tx.messages().search(&search, newest()));
        }
        let [all, rare, ..] = message_filters(cast.began);
        let [.., recent] = message_filters(cast.began);
        for (app, endpoint) in endpoints.map(|it| (it.app_id, it.id)) {
            for (status, messages) in
                statuses.iter().map(|it| (*it, &all)).chain([(None, &rare), (None, &recent)])
            {
                log.stop(if app == world.app {
                    "list an endpoint's history"
                } else {
                    "list no history"
                });
                let filter = DeliveryFilter { status, messages: messages.clone() };
                call!(store.read, [], |tx| tx.deliveries().list_for_endpoint(
                    endpoint,
                    &filter,
                    false,
                    newest()
                ));
                let filter = AttemptFilter {
                    endpoint: Some(endpoint),
                    status,
                    messages: messages.clone(),
                    ..Default::default()
                };
                call!(store.read, [], |tx| tx.attempts().list(app, &filter, false, newest()));
            }
        }
        for app in [Some(app), Some(cast.quiet.app_id)].into_iter().chain(everywhere) {
            log.stop(if app == Some(cast.quiet.app_id) { "search nothing" } else { "search" });
            let any = Search { app, ..Default::default() };
            let by_status = statuses.iter().map(|&status| Search { status, ..any.clone() });
            let by_name =
                ["0", "id7", "absent"].map(|it| Search { name: it.parse().ok(), ..any.clone() });
            for search in by_status.chain(by_name) {
                call!(store.read, [], |tx| tx.messages().search(&search, newest()));
            }
            call!(store.read, [], |tx| tx.attempts().feed(app, None, 10));
        }

        log.stop("read one message");
        let filter = AttemptFilter {
            message: Some(message),
            endpoint: Some(cast.failed.id),
            status_class: Some(500),
            ..Default::default()
        };
        let page = call!(store.read, [], |tx| tx.attempts().list(app, &filter, false, newest()));
        let attempt = page.items[0].1.attempt.id;
        call!(store.read, [], |tx| tx.attempts().get(app, message, attempt));
        call!(store.read, [], |tx| tx.deliveries().list_for_message(app, message, first(9)));
        call!(store.read, [], |tx| tx.messages().is_visible(app, message));
        call!(store.read, [], |tx| tx.messages().explain(app, message, 9));
        for name in [message.to_string(), "id7".into()] {
            let name = name.parse().unwrap();
            call!(store.read, [], |tx| tx.messages().resolve(app, &name));
        }

        log.stop("read the catalogue");
        call!(store.read, [], |tx| tx.endpoints().list(app, newest()));
        call!(store.read, [], |tx| tx.event_types().list(false, first(10)));
        for (stop, filter) in [
            ("list tasks", TaskFilter::default()),
            (
                "list no tasks",
                TaskFilter {
                    kinds: Some(&["absent"]),
                    finished: Some(false),
                    failed: Some(true),
                    ..Default::default()
                },
            ),
            (
                "list an endpoint's tasks",
                TaskFilter {
                    endpoint_id: Some(cast.failed.id),
                    failed: Some(true),
                    ..Default::default()
                },
            ),
            (
                "list an application's tasks",
                TaskFilter { app_id: Some(cast.quiet.app_id), ..Default::default() },
            ),
        ] {
            log.stop(stop);
            call!(store.read, [], |tx| tx.tasks().list(&filter, newest()));
        }
    }

    async fn overview(&self) {
        let Self { store, cast, log, .. } = *self;
        log.stop("overview");
        call!(store.read, [], |tx| tx.overview().of_all_endpoints());
        call!(store.read, [], |tx| tx.overview().stuck_work());
        call!(store.read, [], |tx| tx.nodes().list());
        call!(store.read, [], |tx| tx.database().engine());
        call!(store.read, [], |tx| tx.activity().series(None, Period::Week));
        let (began, second) = (cast.began, Duration::from_secs(1));
        for id in [cast.failed.id, cast.pending.id] {
            call!(store.read, [], |tx| tx.overview().of_endpoint(id));
            call!(store.read, [], |tx| tx.order().list_blocked_keys(id, first(10)));
            for until in [began + second * 2, began + MINUTE * 59, Timestamp::MAX] {
                call!(store.read, [], |tx| tx.counts().of_endpoint(id, began + second, until));
            }
        }
    }

    async fn catalogue(&self) {
        let Self { world, store, log, .. } = *self;
        let app = world.app;
        log.stop("applications");
        let filter = ApplicationFilter { with_endpoints: true, with_enabled_endpoints: true };
        for filter in [filter, ApplicationFilter::default()] {
            call!(store.read, [], |tx| tx.applications().list(filter, newest()));
        }
        let uid = Ref::Uid("test".parse().unwrap());
        call!(store.read, [], |tx| tx.applications().get(&uid));
        let uid = Ref::Uid("absent".parse().unwrap());
        call!(store.read, [], |tx| tx.applications().find_id(OwnerKind::Application, &uid));
        call!(store.read, [], |tx| tx.applications().find_id(OwnerKind::Source, &Ref::Id(app)));
        let uid = Ref::Uid("uid".parse().unwrap());
        call!(store.read, [], |tx| tx.endpoints().find(app, &uid));
        call!(store.write, [], |tx| tx.applications().update(app, |before| {
            let mut settings = before.clone();
            settings.throttle_rate = 100.try_into().ok();
            Ok(settings)
        }));

        log.stop("limits of tenants");
        call!(store.write, [], |tx| tx.quotas().has_more_endpoints_than(app, 100));
        call!(store.write, [], |tx| tx.quotas().has_more_tasks_than(app, 5));
        call!(store.write, [], |tx| tx.quotas().has_more_deletions_than(app, 5));

        log.stop("event types");
        let (name, settings) = (event().event_type, serde_json::from_str("{}").unwrap());
        call!(store.write, [name], |tx| tx.event_types().save(&name, &settings, false));
        call!(store.read, [name], |tx| tx.event_types().find(&name));
        call!(store.write, [name], |tx| tx.event_types().lock(&name));
        call!(store.write, [], |tx| tx.event_types().delete(&name));
        call!(store.read, [], |tx| tx.event_types().flagged());

        log.stop("tokens");
        call!(store.write, [], |tx| async {
            let name = "token".parse().unwrap();
            let token = Token { id: tx.new_id(), name, scope: Scope::Admin, expires_at: None };
            tx.tokens().create(&token, hash_token("token")).await?;
            tx.tokens().find(hash_token("token")).await?;
            tx.tokens().get(token.id).await?;
            tx.tokens().update(&token).await?;
            tx.tokens().revoke(token.id).await?;
            tx.tokens().expire_portal(app, &["7".parse().unwrap()], tx.now() + DAY / 2).await?;
            tx.tokens().expire_portal(app, &[], tx.now() + DAY / 2).await
        });
        call!(store.read, [], |tx| tx.tokens().list(first(10)));

        log.stop("mailboxes");
        call!(store.read, [], |tx| tx.database().id());
        call!(store.read, [], |tx| tx.database().location_hash());
        call!(store.read, [], |tx| tx.nodes().any_without_origins());
        let numbers = BTreeMap::from([((app, "passed".parse().unwrap()), 7)]);
        call!(store.write, [], |tx| tx.key_numbers().skip_past(&numbers));
        call!(store.write, [], |tx| tx.mailboxes().raise_mark("shop"));
        call!(store.read, [], |tx| tx.mailboxes().mark("shop"));
    }

    async fn accept(&self) {
        let Self { world, store, log, .. } = *self;
        log.stop("publish");
        let numbered = |sequence| Event { sequence: Some(sequence), ..keyed("given") };
        let events =
            [keyed("0"), with_id("id7", event()), numbered(1), with_id("new", numbered(1))];
        for (key, partial) in [("a", true), ("a", true), ("b", false)] {
            let key = Some(IdempotencyKey::new(b"token", "path", key.as_bytes()));
            let app = Ref::Uid("test".parse().unwrap());
            store
                .publish(Publish { app, key, partial, ..world.request(events.clone()) })
                .await
                .unwrap();
        }

        log.stop("relay");
        let mut row = with_id("row", Event { sequence: Some(1), ..keyed("relayed") });
        row.set_origin(EventOrigin::of_source("/shop"));
        row.set_key_origin(None);
        let message_id = Some(MessageId::new(world.now() - HOUR, 0));
        let old =
            Event { event_id: "old row".parse().ok(), key: None, sequence: None, ..row.clone() };
        let rows = vec![
            Relayed { event: Ok(row), message_id, predates_origins: false },
            Relayed { event: Ok(old), message_id: None, predates_origins: true },
        ];
        store.relay(Ref::Id(world.app), rows).await.unwrap();
        // With this, the event id is in two origins.
        world.publish([with_id("row", event())]).await;
        let search =
            Search { app: Some(world.app), name: "row".parse().ok(), ..Default::default() };
        call!(store.read, [], |tx| tx.messages().search(&search, newest()));
    }

    async fn fan_out(&self) {
        let Self { world, store, cast, log } = *self;
        let (app, id) = (cast.queued.app_id, cast.queued.id);
        log.stop("fan out in steps");
        let request = Publish { app: Ref::Id(app), ..world.request([keyed("k")]) };
        let message = accepted(&verdicts(store.publish(request).await)[0]).0;
        call!(store.write, [], |tx| tx.endpoints().update(app, id, |_| Ok(())));
        call!(store.read, [], |tx| tx.overview().of_endpoint(id));
        call!(store.write, [], |tx| tx.deliveries().cancel(id, message));
        for _ in 0..2 {
            assert!(store.run_fan_out_step().await.unwrap());
        }
    }

    /// Takes the lanes that are due, and gives an endpoint's.
    async fn lane_of(&self, node: NodeId, endpoint: &Endpoint) -> Lane {
        let polled = self.store.poll(node, 100, Duration::ZERO).await.unwrap();
        let found = polled.acquired.into_iter().find(|(lease, _)| lease.endpoint_id == endpoint.id);
        let (lease, state) = found.expect("the lane is due");
        Lane { store: self.store.clone(), node, lease, state, endpoint: endpoint.clone() }
    }

    async fn dispatch(&self) {
        let Self { world, store, cast, log } = *self;
        log.stop("take lanes");
        create_endpoint(store, AppId::SYSTEM, json!({})).await;
        // This node has room for fewer lanes than are due.
        let small = store.join().await.unwrap();
        store.poll(small, 1, Duration::ZERO).await.unwrap();
        store.leave(small).await.unwrap();
        let node = store.join().await.unwrap();
        let mut lane = self.lane_of(node, &cast.pending).await;
        store.heartbeat(node, false).await.unwrap();

        log.stop("fetch due deliveries");
        let due = lane.fetch_due(Wanted::Due, 12).await.deliveries;
        lane.fetch_due(Wanted::LeastTried, 12).await;
        for deadline in [HOUR, DAY * 9] {
            lane.fetch_due(Wanted::Overdue { deadline: Some(deadline) }, 12).await;
        }
        store.messages(vec![(world.app, cast.message(1))]).await.unwrap();

        log.stop("record");
        let nexts = [DELIVERED, Next::Retry(world.now() + HOUR), EXHAUSTED, Next::WaitForKey];
        let mut entries: Vec<_> = (due.into_iter().zip(nexts.into_iter().cycle()))
            .map(|(fetched, next)| lane.entry_for(fetched.delivery, Some(500), next))
            .collect();
        let failing = Alert { kind: AlertKind::Failing, cause: "500".into(), since: None };
        entries[0].record.alerts.push(failing);
        entries[0].record.state = Some(lane.state.clone().into());
        entries[1].record.step.as_mut().unwrap().ordering = Ordering::Latest;
        store.record(entries[..6].into(), false).await.unwrap();
        store.record(entries[4..].into(), true).await.unwrap();
        store.save_activity().await.unwrap();
        let (app, waiting) = (world.app, cast.message(4));
        call!(store.read, [], |tx| tx.messages().explain(app, waiting, 9));
        let (id, head) = (lane.endpoint.id, cast.message(2));
        call!(store.write, [], |tx| tx.deliveries().cancel(id, head));

        log.stop("emails");
        for wait in [Some(Duration::ZERO), None] {
            let email = store.claim_email(&[]).await.unwrap().unwrap();
            store.claim_email(&vec![email.clone(); 4]).await.unwrap();
            store.settle_email(email, wait).await.unwrap();
        }

        log.stop("scheduled deliveries");
        let soon = world.now() + MINUTE;
        world.publish([Event { deliver_at: Some(soon), ..keyed("0") }]).await;
        let mut fetch = lane.fetch_request(Wanted::Due, 12);
        fetch.now = soon + MINUTE;
        store.fetch_due(vec![fetch]).await.unwrap();

        log.stop("give lanes back");
        lane.endpoint = call!(store.read, [], |tx| tx.endpoints().get(app, &Ref::Id(id)));
        let mut release = lane.idle_release();
        release.idle.as_mut().unwrap().deadline = Some(DAY);
        store.release(vec![release]).await.unwrap();
        store.disown(vec![lane.lease]).await.unwrap();
        store.leave(node).await.unwrap();
    }

    async fn intervene(&self) {
        let Self { world, store, cast, log } = *self;
        let (app, [one, two, three]) = (world.app, [101, 102, 103].map(|n| cast.message(n)));
        log.stop("intervene");
        for endpoint in [&cast.delivered, &cast.failed, &cast.pending].map(Clone::clone) {
            call!(store.write, [], |tx| tx.deliveries().resend(&endpoint, one));
        }
        let (failed, pending) = (cast.failed.id, cast.pending.clone());
        call!(store.write, [], |tx| tx.deliveries().skip(failed, two));
        call!(store.write, [pending], |tx| tx.deliveries().cancel(pending.id, two));
        call!(store.write, [], |tx| tx.deliveries().send_example(&pending, event()));
        let attempt = world.attempts(three).await[0].attempt.id;
        call!(store.write, [], |tx| tx.attempts().erase_response(app, three, attempt));
        call!(store.write, [], |tx| tx.erasure().expunge(app, &[three]));
    }

    async fn receive(&self) {
        let Self { world, store, cast, log } = *self;
        let source = cast.source;
        log.stop("receive");
        let settings = serde_json::from_value(json!({"name": "New", "type": "generic-webhook"}));
        call!(store.write, [], |tx| tx.sources().create(settings.unwrap(), None));
        call!(store.read, [], |tx| tx.sources().find(&Ref::Uid("absent".parse().unwrap())));
        create_endpoint(store, source, json!({})).await;
        let record = call!(store.read, [], |tx| tx.sources().get(&Ref::Id(source)));
        let verifier = record.source.verifier(world.now()).unwrap();
        let receive = async |url: &str, body: &'static str| {
            let request = Inbound { url, headers: &Default::default(), body: &body.into() };
            let Parsed::Event(arrival) = verifier.read(&request) else { panic!("a handshake") };
            store.receive_request(source, *arrival).await.unwrap()
        };
        let original = accepted(&receive("https://a/?q", r#"{"key": "k", "n": 1}"#).await).0;
        receive("https://a/?q", r#"{"key": "k", "n": 1}"#).await;
        let doubtful = accepted(&receive("https://a/?other", r#"{"key": "k", "n": 1}"#).await).0;
        receive("https://a/", r#"{"key": "k", "n": 3}"#).await;
        let mut continued = Event { sequence: Some(10), ..keyed("7") };
        continued.set_key_origin(EventOrigin::of_source("/shop"));
        store.receive(source, vec![continued]).await.unwrap();
        let refusal = Incident::Refused(Refusal::new(RefusalReason::BadSignature, "wrong"));
        call!(store.write, [], |tx| tx.incidents().note(BTreeMap::from([(source, vec![refusal])])));

        log.stop("read a source");
        call!(store.read, [], |tx| tx.incidents().refusals(source));
        call!(store.read, [], |tx| tx.withheld().list(source, false, newest()));
        call!(store.read, [], |tx| tx.gaps().list(source, None, first(10)));
        call!(store.read, [], |tx| tx.sources().list(PageRequest { descending: true, ..first(1) }));
        call!(store.read, [], |tx| tx.sources().reading_queues());
        let gap = call!(store.read, [], |tx| tx.gaps().find(source, "gap".parse().unwrap(), None));
        let copy = call!(store.read, [], |tx| tx.incidents().list_duplicates(source, newest()))
            .items[0]
            .id;

        log.stop("decide on a source's events");
        call!(store.write, [], |tx| tx.incidents().release_duplicate(source, copy));
        call!(store.write, [], |tx| tx.withheld().dismiss(source, doubtful));
        let endpoint =
            call!(store.read, [], |tx| tx.endpoints().list(source, first(1))).items.remove(0);
        call!(store.write, [], |tx| tx.deliveries().resend(&endpoint, doubtful));
        call!(store.write, [], |tx| tx.gaps().skip(source, gap, None, None));
        store.review_keys().await.unwrap();
        world
            .sql("UPDATE source_keys SET review_at = 1 WHERE key LIKE '10_' OR key LIKE '11_'")
            .await;
        store.review_keys().await.unwrap();
        store.review_keys().await.unwrap();
        let copied = cast.original(5_000);
        call!(store.write, [], |tx| tx.erasure().expunge(source, &[original, copied]));

        log.stop("erase an inbound message with many deliveries");
        let wide = accepted(&receive("https://a/", r#"{"key": "wide", "n": 1}"#).await).0;
        receive("https://a/?copy", r#"{"key": "wide", "n": 1}"#).await;
        fill::widen(world, source, wide, 3).await;
        call!(store.write, [], |tx| tx.erasure().expunge(source, &[wide]));
        self.take_steps(3).await;

        log.stop("renumber a source");
        call!(store.write, [], |tx| tx.sources().update(source, |source| {
            let ordering = source.settings.ordering.as_mut().unwrap();
            (ordering.mode, ordering.sequence) =
                (Mode::Latest, serde_json::from_value(json!("/m")).unwrap());
            Ok(())
        }));
        for body in [r#"{"key": "new", "n": 2, "m": 2}"#, r#"{"key": "new", "n": 1, "m": 1}"#] {
            receive("https://a/", body).await;
        }
        store.review_keys().await.unwrap();
        self.take_steps(1).await;

        log.stop("send a source's latest event");
        let endpoint =
            call!(store.read, [], |tx| tx.endpoints().list(source, first(1))).items.remove(0);
        let node = store.join().await.unwrap();
        let lane = self.lane_of(node, &endpoint).await;
        let due = lane.fetch_due(Wanted::Due, 12).await.deliveries.into_iter();
        let entries = due.map(|fetched| lane.entry_for(fetched.delivery, Some(200), DELIVERED));
        store.record(entries.collect(), false).await.unwrap();
        store.leave(node).await.unwrap();
    }

    /// Takes the first steps of the unfinished tasks and chores, and then drops them.
    async fn take_steps(&self, steps: usize) {
        // The chores that the tables were filled with take turns too.
        for _ in 0..2 * steps {
            self.store.run_task_step().await.unwrap();
        }
        self.world.sql("UPDATE tasks SET finished = TRUE WHERE NOT finished").await;
        self.world.sql(&format!("DELETE FROM chores WHERE work <> '{FILLED_CHORE}'")).await;
    }

    async fn tasks(&self) {
        let Self { world, store, cast, log } = *self;
        let (app, all) = (world.app, MessageFilter::default);
        let bulk = || Work::BulkReplay { messages: all(), status: None, status_class: Some(500) };
        for (stop, endpoint, work) in [
            ("recover", Some(&cast.failed), Work::Recover(all())),
            ("replay what is missing", Some(&cast.canceled), Work::ReplayMissing(all())),
            ("replay in bulk", Some(&cast.failed), bulk()),
            ("replay the latest in bulk", Some(&cast.delivered), bulk()),
            ("cancel", Some(&cast.pending), Work::Cancel(all())),
            ("a task that fails", Some(&cast.quiet), Work::ReplayMissing(all())),
            ("expunge all", None, Work::ExpungeAll),
        ] {
            log.stop(stop);
            let endpoint = endpoint.map(|it| it.id);
            call!(store.write, [], |tx| tx.tasks().start(app, endpoint, work));
            self.take_steps(2).await;
        }

        log.stop("catch up");
        let id = cast.pending.id;
        for disabled in [true, false] {
            call!(store.write, [], |tx| tx.endpoints().update_replaying(
                app,
                id,
                Some(true),
                |it| {
                    it.settings.disabled = disabled;
                    it.disabled_at = disabled.then(|| tx.now());
                    Ok(())
                }
            ));
        }
        self.take_steps(3).await;

        log.stop("retention");
        fill::add_old_wide_message(world, cast).await;
        let history = world.now() - (cast.began - fill::EARLIER / 2);
        world.sql("UPDATE messages SET erase_at = 0 WHERE sequence < 600").await;
        store.enforce_retention(Retention { history, dedupe: history }).await.unwrap();
    }

    /// One delivery of a message that has very many.
    async fn wide_message(&self) {
        let Self { world, store, cast, log } = *self;
        let (app, endpoint) = (cast.quiet.app_id, cast.quiet.id);
        log.stop("a message with many deliveries");
        let request = Publish { app: Ref::Id(app), ..world.request([event()]) };
        let message = accepted(&verdicts(store.publish(request).await)[0]).0;
        fill::widen(world, app, message, 3).await;

        let node = store.join().await.unwrap();
        self.lane_of(node, &cast.quiet).await.attempt(message, 500, EXHAUSTED).await;
        store.leave(node).await.unwrap();
        let filter = AttemptFilter {
            message: Some(message),
            endpoint: Some(endpoint),
            ..Default::default()
        };
        call!(store.read, [], |tx| tx.attempts().list(app, &filter, false, newest()));
        let work = Work::BulkReplay {
            messages: Default::default(),
            status: None,
            status_class: Some(500),
        };
        call!(store.write, [], |tx| tx.tasks().start(app, Some(endpoint), work));
        self.take_steps(1).await;

        log.stop("erase a message with many deliveries");
        call!(store.write, [], |tx| tx.erasure().expunge(app, &[message]));
        let work = async {
            while world.count("chores WHERE work LIKE '%erase%'").await > 0 {
                store.run_task_step().await.unwrap();
            }
        };
        tokio::join!(store.wait_for_chores(app), work).0.unwrap();
    }

    async fn change_and_delete(&self) {
        let Self { world, store, cast, log } = *self;
        let (app, source) = (world.app, cast.source);
        log.stop("change the ordering");
        for id in [cast.failed.id, cast.pending.id] {
            call!(store.write, [], |tx| tx.endpoints().update(app, id, |endpoint| {
                endpoint.settings.ordering = Ordering::None;
                Ok(())
            }));
        }
        self.take_steps(4).await;

        log.stop("delete an endpoint");
        let id = cast.pending.id;
        call!(store.write, [], |tx| tx.endpoints().delete(app, id));
        self.take_steps(2).await;
        log.stop("delete an application");
        call!(store.write, [], |tx| tx.applications().delete(app));
        self.take_steps(10).await;
        log.stop("delete a source");
        call!(store.write, [], |tx| tx.sources().delete(source));
        self.take_steps(4).await;
        log.stop("delete a new application");
        let settings = serde_json::from_value(json!({"name": "New"})).unwrap();
        let new = call!(store.write, [], |tx| tx.applications().create(settings)).id;
        call!(store.write, [], |tx| tx.applications().delete(new));
        self.take_steps(4).await;
    }
}

async fn rotate_key(world: &World, log: &Log) {
    log.stop("rotate the master key");
    let location = reopenable(world);
    let next = MasterKey::generate().parse().ok();
    let keyring = Keyring { master: MASTER_KEY.parse().unwrap(), next };
    let wakeups = tokio::sync::mpsc::unbounded_channel().0;
    let store = Store::open(&location, keyring, wakeups).await.unwrap();
    watch(&store, log);
    store.join().await.unwrap();
    while !call!(store.write, [], |tx| tx.vault().rotate_master_key()).done {}
}
