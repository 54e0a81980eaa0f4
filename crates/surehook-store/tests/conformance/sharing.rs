//! Neither another's requests nor another's open transaction holds up the work.

use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::json;
use surehook_core::dispatch::lane::Wanted;
use surehook_core::model::delivery::Next;
use surehook_store::{MessageFilter, Result, Store, Work};
use surehook_testkit::eventually;
use surehook_types::id::{Id, MessageId};
use surehook_types::time::HOUR;
use tokio::sync::{mpsc, watch};

use crate::lane::DELIVERED;
use crate::record::resend;
use crate::world::{Home, Kind, World, event, keyed};

on_every_store!(reads_leave_turns_for_other_applications_and_for_intake);

async fn reads_leave_turns_for_other_applications_and_for_intake(world: World) {
    let (started, mut has_started) = mpsc::unbounded_channel();
    let (_finish, may_finish) = watch::channel(());
    let flood = |name: &'static str| {
        for _ in 0..10 {
            let store = world.store.for_application(name);
            let (started, mut may_finish) = (started.clone(), may_finish.clone());
            tokio::spawn(async move {
                let _: Result<()> = run!(store.read, |_tx| async {
                    started.send(name).ok();
                    may_finish.changed().await.ok();
                    Ok(())
                });
            });
        }
    };
    let works = async |store: Store| run!(store.read, |tx| tx.database().id()).unwrap();

    flood("a");
    assert_eq!([has_started.recv().await, has_started.recv().await], [Some("a"); 2]);
    works(world.store.for_application("b")).await;
    flood("b");
    assert_eq!([has_started.recv().await, has_started.recv().await], [Some("b"); 2]);

    // Every turn for reading is taken now.
    works(world.store.clone()).await;
    for store in [world.store.clone(), world.store.for_application("a")] {
        run!(store.write, |tx| tx.mailboxes().raise_mark("shop")).unwrap();
    }
    world.publish([event()]).await;
    assert!(has_started.is_empty());
}

#[tokio::test]
async fn a_lane_beside_an_open_transaction_passes_its_dead_rows_seldom_and_skips_no_late_one() {
    const ROWS: usize = 20_000;
    let world = World::new(Kind::Postgres).await;
    let Home::Database(database) = &world.home else { unreachable!() };
    let (lane, _) = world.lane(json!({}), [event()]).await;
    let (endpoint, since) = (lane.endpoint.id.bits(), (world.now() - HOUR).micros());
    let queue = |numbers: String| {
        format!(
            "INSERT INTO pending (endpoint_id, message_id, due_at, started_at, payload_bytes, resends)
             SELECT '{endpoint:032x}', lpad(to_hex(n), 32, '0')::uuid, {since} + n, {since} + n, 2, 0
             FROM generate_series({numbers}) n"
        )
    };
    world.sql(&queue(format!("1, {ROWS} + 2000"))).await;
    let (other, driver) =
        tokio_postgres::connect(database.url.as_str(), tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(driver);
    let late = queue("0, 0".into());
    let begin = "BEGIN ISOLATION LEVEL READ COMMITTED; SET search_path = surehook_server";
    other.batch_execute(&format!("{begin}; {late}")).await.unwrap();
    world.sql(&format!("DELETE FROM pending WHERE due_at <= {since} + {ROWS}")).await;

    let scans = Arc::new(Mutex::new(Vec::new()));
    let noted = scans.clone();
    world.store.measure_statements(move |sql, work| {
        noted.lock().unwrap().extend(sql.contains("BETWEEN $4").then_some(work as usize));
    });
    for _ in 0..40 {
        let due = lane.fetch_due(Wanted::Due, 50).await.deliveries.into_iter();
        let entries: Vec<_> =
            due.map(|it| lane.entry_for(it.delivery, Some(200), DELIVERED)).collect();
        assert_eq!(world.store.record(entries.into(), false).await.unwrap().len(), 50);
    }
    let mut scans = scans.lock().unwrap().clone();
    scans.sort_unstable();
    assert!(scans[39] > ROWS && scans[20] < ROWS / 8, "{scans:?}");

    other.batch_execute("COMMIT").await.unwrap();
    eventually("the row that committed behind the scans", async || {
        lane.due().await.iter().find(|(id, _)| *id == MessageId::from_bits(0)).map(drop)
    })
    .await;
}

#[tokio::test]
async fn a_deep_key_beside_an_open_transaction_passes_its_dead_rows_seldom_and_keeps_its_order() {
    const DEAD: usize = 5_000;
    let world = World::new(Kind::Postgres).await;
    let Home::Database(database) = &world.home else { unreachable!() };
    let (lane, [oldest]) = world.lane(json!({"ordering": "fifo"}), [keyed("a")]).await;
    let (other, driver) =
        tokio_postgres::connect(database.url.as_str(), tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(driver);
    other.batch_execute("BEGIN; SELECT pg_current_xact_id()").await.unwrap();
    let ended = format!(
        "INSERT INTO pending (endpoint_id, message_id, key, sequence, started_at, payload_bytes, resends)
         SELECT endpoint_id, gen_random_uuid(), key, sequence, started_at, 2, 0
         FROM pending, generate_series(1, {DEAD})"
    );
    world.sql(&ended).await;
    world.sql("DELETE FROM pending WHERE due_at IS NULL").await;
    let mut expected = vec![oldest];
    expected.extend(world.publish(["a"; 40].map(keyed)).await);

    let searches = Arc::new(Mutex::new(Vec::new()));
    let noted = searches.clone();
    world.store.measure_statements(move |sql, work| {
        noted.lock().unwrap().extend(sql.contains("batch.start").then_some(work as usize));
    });
    let mut sent = Vec::new();
    for round in 0..42 {
        if round == 35 {
            resend(&lane, oldest).await.unwrap();
            expected.insert(round, oldest);
        }
        let (behind, heads): (Vec<_>, Vec<_>) =
            lane.fetch_due(Wanted::Due, 50).await.deliveries.into_iter().partition(|it| it.behind);
        sent.extend(heads.iter().map(|it| it.delivery.message_id));
        let waits =
            behind.into_iter().map(|it| lane.entry_for(it.delivery, None, Next::WaitForKey));
        let ends = heads.into_iter().map(|it| lane.entry_for(it.delivery, Some(200), DELIVERED));
        world.store.record(waits.chain(ends).collect(), false).await.unwrap();
    }

    assert_eq!((sent, world.count("pending").await), (expected, 0));
    let mut searches = searches.lock().unwrap().clone();
    searches.sort_unstable();
    assert!(
        searches[searches.len() - 1] > DEAD && searches[searches.len() / 2] < 100,
        "{searches:?}"
    );
}

#[tokio::test]
async fn a_record_beside_an_open_transaction_passes_no_counts_that_earlier_records_left() {
    const RECORDS: usize = 200;
    let world = World::new(Kind::Postgres).await;
    let Home::Database(database) = &world.home else { unreachable!() };
    let (lane, _) = world.lane(json!({}), [(); RECORDS].map(|()| event())).await;
    let (app, id) = (world.app, lane.endpoint.id);
    let work = Work::DeliverAll(MessageFilter::default());
    run!(world.store.write, |tx| tx.tasks().start(app, Some(id), work)).unwrap();
    eventually("the task to take every delivery", async || {
        world.store.run_task_step().await.unwrap();
        (world.count("pending WHERE task_id IS NULL").await == 0).then_some(())
    })
    .await;
    let (other, driver) =
        tokio_postgres::connect(database.url.as_str(), tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(driver);
    other.batch_execute("BEGIN; SELECT pg_current_xact_id()").await.unwrap();

    let due = lane.fetch_due(Wanted::Due, RECORDS).await.deliveries;
    let most = Arc::new(AtomicI64::new(0));
    let noted = most.clone();
    world.store.measure_statements(move |_, work| {
        noted.fetch_max(work, Ordering::Relaxed);
    });
    for fetched in due {
        lane.save(&lane.entry_for(fetched.delivery, Some(200), DELIVERED), false).await;
    }

    assert!(most.load(Ordering::Relaxed) < RECORDS as i64 / 4, "{most:?}");
    assert_eq!(world.counts(id).await.succeeded, RECORDS as i64);
    assert_eq!(world.count(&format!("task_counts WHERE succeeded = {RECORDS}")).await, 1);
}
