//! The facts for the list of what needs attention, where no node is at work.

use std::ops::RangeInclusive;

use serde_json::json;
use surehook_core::report::attention::{
    Item, Kind, MAX_ENDPOINTS, MAX_EXAMINED, Subject, WorkKind,
};
use surehook_store::Work;
use surehook_types::time::{DAY, HOUR, MINUTE, Timestamp};

use crate::world::{World, event};

on_every_store!(
    background_work_is_stuck_once_it_has_waited_for_a_minute,
    an_endpoint_is_behind_after_an_hour_unless_its_messages_are_scheduled,
    every_endpoint_in_trouble_is_found_until_the_list_says_that_it_stopped,
    a_search_that_finds_nothing_stops_too_and_says_so,
    a_count_of_stuck_work_stops_at_a_thousand,
);

async fn items(world: &World) -> Vec<Item> {
    run!(world.store.read, |tx| tx.attention().facts(true)).unwrap().items(world.now())
}

async fn background_work_is_stuck_once_it_has_waited_for_a_minute(world: World) {
    let app = world.app;
    world.endpoint(json!({})).await;
    world.publish([event()]).await;
    run!(world.store.write, |tx| tx.tasks().start(app, None, Work::ExpungeAll)).unwrap();
    let now = world.now().micros();
    for insert in [
        format!("INSERT INTO fan_outs SELECT app_id, id, {now}, 0, FALSE, id FROM messages"),
        format!("INSERT INTO chores SELECT app_id, id, '', '', {now} FROM messages"),
        format!(
            "INSERT INTO emails (subject_id, kind, recipient, notice, notices, noticed_at, due_at)
             SELECT id, 'endpoint.failing', '', '', 1, {now}, {now} FROM endpoints"
        ),
    ] {
        world.sql(&insert).await;
    }
    assert_eq!(items(&world).await, []);

    let since = world.now() - MINUTE * 2;
    for (table, column) in [
        ("lanes", "due_at"),
        ("fan_outs", "position"),
        ("tasks", "updated_at"),
        ("chores", "updated_at"),
        ("emails", "due_at"),
    ] {
        world.sql(&format!("UPDATE {table} SET {column} = {}", since.micros())).await;
    }
    let stuck = items(&world).await;
    assert!(stuck.iter().all(|item| item.since == since && item.detail.starts_with("1 ")));
    let subjects: Vec<_> = stuck.into_iter().map(|item| item.subject).collect();
    assert_eq!(subjects, WorkKind::ALL.map(Subject::Work));
}

async fn an_endpoint_is_behind_after_an_hour_unless_its_messages_are_scheduled(world: World) {
    let endpoint = world.endpoint(json!({})).await;
    world.publish([event()]).await;
    world.sql("UPDATE lanes SET due_at = NULL").await;
    let (earlier, later) = (world.now() - HOUR, world.now() + DAY);
    // Never tried; waiting for a retry; and scheduled.
    for (started_at, due_at, is_behind) in
        [(earlier, earlier, true), (earlier, later, true), (later, later, false)]
    {
        let [started_at, due_at] = [started_at.micros(), due_at.micros()];
        world
            .sql(&format!("UPDATE pending SET started_at = {started_at}, due_at = {due_at}"))
            .await;
        let found: Vec<_> =
            items(&world).await.iter().map(|it| (it.group.kind, it.since)).collect();
        assert_eq!(found, Vec::from_iter(is_behind.then_some((Kind::EndpointBehind, earlier))));
        let endpoint = endpoint.clone();
        let health = run!(world.store.read, |tx| tx.lanes().health(&endpoint)).unwrap();
        assert_eq!(health.behind_since, is_behind.then_some(earlier));
    }
}

/// Copies the latest endpoint under some low ids, and sets one of its times.
async fn copy_endpoint(world: &World, ids: RangeInclusive<usize>, column: &str, at: Timestamp) {
    let id = match world.store.is_clustered() {
        true => "CAST(lpad(to_hex(n), 32, '0') AS uuid)",
        false => "unhex(printf('%032x', n))",
    };
    let ((first, last), at) = (ids.into_inner(), at.micros());
    let sql = format!(
        "WITH RECURSIVE up (n) AS (SELECT {first} UNION ALL SELECT n + 1 FROM up WHERE n < {last})
         INSERT INTO endpoints (id, app_id, version, settings, credentials, {column}, gone, updated_at)
         SELECT {id}, app_id, 0, settings, credentials, {at}, FALSE, 1
         FROM up, (SELECT * FROM endpoints ORDER BY id DESC LIMIT 1) original"
    );
    world.sql(&sql).await;
}

async fn every_endpoint_in_trouble_is_found_until_the_list_says_that_it_stopped(world: World) {
    world.endpoint(json!({})).await;
    let add_paused = async |ids| {
        copy_endpoint(&world, ids, "paused_at", world.now()).await;
        let items = items(&world).await;
        let count = |kind| items.iter().filter(|item| item.group.kind == kind).count();
        (count(Kind::EndpointPaused), count(Kind::ListIncomplete))
    };
    assert_eq!(add_paused(1..=MAX_ENDPOINTS).await, (MAX_ENDPOINTS, 0));
    assert_eq!(add_paused(MAX_ENDPOINTS + 1..=MAX_ENDPOINTS + 1).await, (MAX_ENDPOINTS, 1));
}

async fn a_search_that_finds_nothing_stops_too_and_says_so(world: World) {
    world.endpoint(json!({})).await;
    // These have missed nothing, so they are looked at and not listed.
    let add_disabled = async |ids| {
        copy_endpoint(&world, ids, "disabled_at", world.now()).await;
        Vec::from_iter(items(&world).await.iter().map(|item| item.group.kind))
    };
    assert_eq!(add_disabled(1..=MAX_EXAMINED).await, []);
    assert_eq!(add_disabled(MAX_EXAMINED + 1..=MAX_EXAMINED + 1).await, [Kind::ListIncomplete]);
}

async fn a_count_of_stuck_work_stops_at_a_thousand(world: World) {
    world.endpoint(json!({})).await;
    copy_endpoint(&world, 1..=1_001, "retry_at", world.now()).await;
    let lanes = "INSERT INTO lanes (endpoint_id, app_id, epoch, due_at, state)
                 SELECT id, app_id, 0, 1, '{}' FROM endpoints WHERE retry_at IS NOT NULL";
    world.sql(lanes).await;
    let details = Vec::from_iter(items(&world).await.into_iter().map(|item| item.detail));
    assert_eq!(details, ["at least 1000 endpoints have deliveries that no node takes"]);
}
