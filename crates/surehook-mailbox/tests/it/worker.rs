use std::future::pending;
use std::time::Duration;

use serde::Deserialize;
use surehook_mailbox::operate::State;
use surehook_mailbox::{Envelope, Failure, SourceSettings};
use tokio::sync::Notify;

use crate::world::{Log, Service, Task, envelope, event};

#[tokio::test]
async fn changes_events_and_the_mark_commit_together_or_roll_back_under_one_key() {
    let (service, keys) = (Service::new().await, Log::default());
    service.database.query("CREATE TABLE effects (attempt integer)").await;
    let noted = keys.clone();
    let worker = service.worker("s").otherwise(move |tx, row| {
        noted.push(row.idempotency_key.clone());
        async move {
            tx.execute("INSERT INTO effects VALUES ($1)", &[&row.attempt]).await?;
            tx.publish(&event(&format!("attempt-{}", row.attempt))).await?;
            match (row.attempt, &*row.event_id) {
                (1, "a") => Err(Failure::retry_in(Duration::MAX, "not\0 yet")),
                _ => Ok(()),
            }
        }
    });
    let _worker = Task::spawn(worker.run(pending()));
    service.receive("s", &envelope("a")).await.unwrap();

    let failed = service.inbox(State::Retrying, 1).await.remove(0);
    assert_eq!(failed.error.as_deref(), Some("not\u{FFFD} yet"));
    let effects =
        "SELECT attempt::text FROM effects UNION ALL SELECT event_id FROM surehook.outbox";
    assert!(service.column(effects).await.is_empty());

    service.database.query("UPDATE surehook.inbox SET due_at = now()").await;
    service.inbox(State::Handled, 1).await;
    assert_eq!(service.column(effects).await, ["2", "attempt-2"]);
    service.receive("s", &envelope("b")).await.unwrap();
    let keys = keys.wait(3).await;
    assert!(keys[0] == keys[1] && keys[1] != keys[2], "{keys:?}");
}

#[tokio::test]
async fn every_way_to_fail_is_recorded_with_its_cause() {
    #[derive(Deserialize)]
    struct Nothing {}

    let service = Service::new().await;
    service.configure("s", SourceSettings::default().max_attempts(1)).await.unwrap();
    let worker = service
        .worker("s")
        .on("sql", async |tx, _, Nothing {}| Ok(tx.batch_execute("SELECT 1 / 0").await?))
        .on("ignored", async |tx, _, Nothing {}| {
            tx.batch_execute("SELECT 1 / 0").await.ok();
            Ok(())
        })
        .on("foreign", async |_, _, Nothing {}| Ok("x".parse::<u8>().map(drop)?))
        .on("panic", async |_, _, Nothing {}| panic!("a bug"))
        .on("mistyped", async |_, _, _: u8| Ok(()));
    let _worker = Task::spawn(worker.concurrency(1).run(pending()));

    let cases = [
        ("sql", "division by zero"),
        ("ignored", "current transaction is aborted"),
        ("foreign", "invalid digit"),
        ("panic", "the handler panicked: a bug"),
        ("mistyped", "the payload is unreadable"),
        ("new", "no handler is registered for new"),
    ];
    for (name, _) in cases {
        service.receive("s", &Envelope::new(name, name, "{}".into())).await.unwrap();
    }

    for (row, (_, cause)) in service.inbox(State::Parked, cases.len()).await.iter().zip(cases) {
        assert!(row.error.as_ref().unwrap().contains(cause), "{row:?}");
    }
}

#[tokio::test]
async fn a_payload_of_the_wrong_shape_is_parked_at_once() {
    let service = Service::new().await;
    let worker = service.worker("s").on("changed", async |_, _, _: Vec<u8>| Ok(()));
    let _worker = Task::spawn(worker.run(pending()));
    service.receive("s", &envelope("a")).await.unwrap();

    assert_eq!(service.inbox(State::Parked, 1).await[0].attempts, 1);
}

#[tokio::test]
async fn a_handler_that_hangs_loses_its_row_and_its_changes() {
    let service = Service::new().await;
    let worker = service.worker("s").otherwise(async |tx, row| {
        if row.attempt == 1 {
            tx.publish(&event("lost")).await?;
            pending::<()>().await;
        }
        Ok(())
    });
    let _worker = Task::spawn(worker.lease(Duration::from_secs(1)).run(pending()));
    service.receive("s", &envelope("a")).await.unwrap();

    assert!(service.inbox(State::Handled, 1).await[0].attempts >= 2);
    assert_eq!(service.status().await.unwrap().outbox.pending, 0);
}

#[tokio::test]
async fn a_frozen_worker_cannot_hold_its_row() {
    let (service, frozen) = (Service::new().await, Notify::new());
    service.receive("s", &envelope("a")).await.unwrap();
    let worker = service.instance().worker("s").otherwise(async |_, _| {
        frozen.notify_one();
        pending().await
    });
    let mut running = Box::pin(worker.lease(Duration::from_secs(2)).run(pending()));
    // From here on it is never polled, and its transaction stays open.
    tokio::select! { () = &mut running => unreachable!(), () = frozen.notified() => {} }

    let (seen, _worker) = service.note("s");

    assert!(seen.wait(1).await[0].attempt >= 2);
}

#[tokio::test]
async fn an_arrival_wakes_the_worker_and_a_stop_lets_its_handler_finish() {
    let (service, stop) = (Service::new().await, Notify::new());
    let worker = service.worker("s").otherwise(async |tx, row| {
        if row.event_id == "last" {
            stop.notify_one();
        }
        Ok(tx.batch_execute("SELECT pg_sleep(0.05)").await?)
    });

    tokio::join!(worker.poll_every(Duration::from_hours(1)).run(stop.notified()), async {
        service.receive("s", &envelope("first")).await.unwrap();
        service.inbox(State::Handled, 1).await;
        service.receive("s", &envelope("last")).await.unwrap();
    });

    assert_eq!(service.column("SELECT state FROM surehook.inbox").await, ["handled"; 2]);
}
