//! What the scheduler's statements and people's pages read on PostgreSQL does not depend on the
//! backlog, or on history.
//!
//! `SUREHOOK_TEST_BACKLOG` sets its size, and `--nocapture` shows the figures.

use std::time::{Duration, Instant};

use serde_json::json;
use surehook_core::delivery::{Next, Status};
use surehook_core::id::{Id, MessageId};
use surehook_core::lane::Wanted;
use surehook_core::time::{DAY, HOUR};
use surehook_store::{DeliveryFilter, Location, PageRequest, Search};
use surehook_testkit::{Database, Postgres};

use crate::lane::{DELIVERED, EXHAUSTED, Lane};
use crate::world::{Home, World, first, keyed};

/// For one statement. To walk the default backlog takes over 2,000.
const MAX_BLOCKS: usize = 400;

#[tokio::test]
async fn a_backlog_is_not_walked_with_fresh_statistics() {
    check(true).await;
}

#[tokio::test]
async fn a_backlog_is_not_walked_with_statistics_of_empty_tables() {
    check(false).await;
}

async fn check(fresh_statistics: bool) {
    let settings = ["fsync=off", "autovacuum=off", "shared_preload_libraries=pg_stat_statements"];
    let postgres = Postgres::start(&settings);
    let database = Database::on(&postgres.url()).await;
    database.query("CREATE EXTENSION pg_stat_statements").await;
    let world = World::at(Location::Postgres(database.url.to_string()), Home::Database(database));
    let world = world.await;
    let Home::Database(database) = &world.home else { unreachable!() };
    database.query("VACUUM ANALYZE").await;
    let (lane, _) = world.lane(json!({"ordering": "fifo"}), [keyed("0")]).await;
    fill(&world, &lane).await;
    if fresh_statistics {
        database.query("ANALYZE").await;
    }

    let mut meter = Meter { database, excesses: Vec::new() };
    let due = meter.run("look", lane.look(Wanted::Due, 12)).await.deliveries;
    meter.run("look for a probe", lane.look(Wanted::LeastTried, 12)).await;
    for (name, deadline) in [("look, all overdue", HOUR), ("look, none overdue", 9 * DAY)] {
        meter.run(name, lane.look(Wanted::Overdue { deadline: Some(deadline) }, 12)).await;
    }
    let nexts = [DELIVERED, EXHAUSTED, Next::Retry(world.now() + HOUR), Next::Park];
    let entries: Vec<_> = (due.into_iter().zip(nexts.into_iter().cycle()))
        .map(|(seen, next)| lane.entry_for(seen.delivery, Some(500), next))
        .collect();
    assert_eq!(entries.len(), 12);
    meter.run("record", world.store.record(entries[..6].into(), false)).await.unwrap();
    meter.run("record again", world.store.record(entries[4..].into(), true)).await.unwrap();
    meter.run("save activity", world.store.save_activity()).await.unwrap();
    meter.run("accept", world.publish([keyed("1")])).await;
    meter.run("heartbeat", world.store.heartbeat(lane.node, false)).await.unwrap();
    let mut release = lane.idle_release();
    release.rest.as_mut().unwrap().deadline = Some(DAY);
    meter.run("release", world.store.release(vec![release])).await.unwrap();
    let polled = meter.run("poll", world.store.poll(lane.node, 10, Duration::ZERO)).await;

    assert_eq!(polled.unwrap().acquired.len(), 1);
    read_pages(&world, &lane, &mut meter).await;
    assert!(meter.excesses.is_empty(), "{}", meter.excesses.join("\n"));
}

async fn read_pages(world: &World, lane: &Lane, meter: &mut Meter<'_>) {
    let (store, app, id) = (&world.store, world.app, lane.endpoint.id);
    store.count_backlogs().await.unwrap();
    meter.run("look for a pile", store.count_backlogs()).await.unwrap();
    let survey = meter.run("survey", async { run!(store.read, |tx| tx.survey()) }).await;
    assert_eq!(survey.unwrap().backlog(), world.count("pending").await as i64);
    meter.run("statistics", world.statistics(id)).await;
    meter.run("stuck", async { run!(store.read, |tx| tx.stuck()) }).await.unwrap();
    let message = MessageId::from_bits(5_000);
    meter.run("trace", async { run!(store.read, |tx| tx.trace(app, message, 9)) }).await.unwrap();

    let newest = || PageRequest { descending: true, ..first(10) };
    let rare = [Status::Pending, Status::Fail, Status::Canceled].map(Some);
    for status in rare {
        let (filter, request) = (DeliveryFilter { status, ..Default::default() }, newest());
        let list = async {
            run!(store.read, |tx| tx.list_endpoint_deliveries(id, &filter, false, request))
        };
        meter.run(&format!("deliveries, {status:?}"), list).await.unwrap();
    }
    for app in [None, Some(app)] {
        meter.run("feed", async { run!(store.read, |tx| tx.feed(app, None, 10)) }).await.unwrap();
        let any = Search { app, ..Default::default() };
        let by_status = rare.map(|status| Search { status, ..any.clone() });
        let by_name = ["7", "absent"].map(|name| Search { name: name.parse().ok(), ..any.clone() });
        for search in by_status.into_iter().chain(by_name).chain([any]) {
            let (name, request) =
                (format!("search, {:?} {:?}", search.status, search.name), newest());
            let found = async { run!(store.read, |tx| tx.search_messages(&search, request)) };
            meter.run(&name, found).await.unwrap();
        }
    }
}

/// Gives the lane a backlog that has all been tried, and surrounds it with lanes that sleep after
/// some work this hour.
async fn fill(world: &World, lane: &Lane) {
    let rows = std::env::var("SUREHOOK_TEST_BACKLOG").map_or(100_000, |it| it.parse().unwrap());
    let (app, endpoint) = (world.app.bits(), lane.endpoint.id.bits());
    let (since, later) = ((world.now() - DAY).micros(), (world.now() + DAY).micros());
    let hour = world.now().floor(HOUR).micros();
    let sql = format!(
        "INSERT INTO pending (endpoint_id, message_id, due_at, started_at, expires_at,
                              payload_bytes, key, sequence, attempts, resends)
         SELECT '{endpoint:032x}', lpad(to_hex(n), 32, '0')::uuid, {since} + n, {since} + n,
                {later} + n, 2, n % 1000, n, 1 + n % 3, 0
         FROM generate_series(1, {rows}) n;

         INSERT INTO deliveries (app_id, message_id, endpoint_id)
         SELECT '{app:032x}', message_id, endpoint_id FROM pending WHERE attempts > 0;

         INSERT INTO messages (app_id, id, event_type, key, sequence)
         SELECT '{app:032x}', message_id, 'a', key, sequence FROM pending WHERE attempts > 0;

         INSERT INTO attempts (app_id, message_id, place, id, endpoint_id, url, duration_ms,
                               status_code, response, manual)
         SELECT '{app:032x}', message_id, message_id, message_id, endpoint_id, '', 1, 500, '', FALSE
         FROM pending WHERE attempts > 0;

         INSERT INTO lanes (endpoint_id, app_id, epoch, due_at, state)
         SELECT lpad(to_hex(n), 32, '0')::uuid, '{app:032x}', 0, {later} + n, '{{}}'
         FROM generate_series(1, {rows} / 2) n;

         INSERT INTO activity (endpoint_id, step_seconds, at, counts)
         SELECT endpoint_id, 3600, {hour}, '{{}}' FROM lanes WHERE endpoint_id <> '{endpoint:032x}'",
        rows = rows as u32,
    );
    world.sql(&sql).await;
}

struct Meter<'a> {
    database: &'a Database,
    excesses: Vec<String>,
}

impl Meter<'_> {
    async fn run<T>(&mut self, name: &str, operation: impl Future<Output = T>) -> T {
        self.database.query("SELECT pg_stat_statements_reset()").await;
        let start = Instant::now();
        let (result, took) = (operation.await, start.elapsed());
        let sql = "SELECT shared_blks_hit + shared_blks_read, query FROM pg_stat_statements
                   WHERE query NOT LIKE '%pg_stat_statements%'";
        let mut total = 0;
        for row in self.database.query(sql).await {
            let blocks: usize = row[0].parse().unwrap();
            total += blocks;
            if blocks > MAX_BLOCKS {
                self.excesses.push(format!("{name} read {blocks} blocks in: {}", row[1]));
            }
        }
        assert!(total > 0, "{name} was not measured");
        println!("{name}: {total} blocks, {took:.1?}");
        result
    }
}
