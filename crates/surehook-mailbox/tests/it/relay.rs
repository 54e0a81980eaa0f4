use std::collections::HashMap;
use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use surehook_mailbox::operate::State;
use surehook_mailbox::{BatchTransport, Event, Outcome, Outgoing, SendError};
use tokio::sync::{Notify, Semaphore};

use crate::world::{DELICATE, Log, Service, Task, Via, event, ids, noting};

const SHORT_LEASE: Duration = Duration::from_millis(300);

fn passing() -> Result<(), SendError> {
    Err(SendError::Passing("try later".into()))
}

/// A transport that notes each row, and answers once it is given a permit.
fn gated(
    log: &Log<Outgoing>,
    gate: &Arc<Semaphore>,
    answer: Result<(), SendError>,
) -> impl BatchTransport + 'static {
    let (log, gate) = (log.clone(), gate.clone());
    Via(move |row| {
        log.push(row);
        let (gate, answer) = (gate.clone(), answer.clone());
        async move {
            gate.acquire().await.unwrap().forget();
            answer
        }
    })
}

#[tokio::test]
async fn a_commit_is_sent_without_waiting_for_the_sweep() {
    let (service, sent) = (Service::new().await, Log::default());
    let relay = service.relay(noting(&sent, |_| Ok(()))).sweep_every(Duration::from_hours(1));
    let _relay = Task::spawn(relay.run(pending()));

    for (count, payload) in [(1, DELICATE), (2, "plain"), (3, "")] {
        service.publish(Event::new("shop", "t", payload).key("k").channels(["eu"])).await;
        let row = sent.wait(count).await.pop().unwrap();
        assert_eq!((&*row.envelope.data, row.channels), (payload.as_bytes(), vec!["eu".into()]));
        assert_eq!(row.envelope.sequence, Some(count as i64));
        assert_eq!(row.envelope.content_type == "application/json", count == 1);
    }
}

#[tokio::test]
async fn the_sweep_finds_a_lower_id_that_commits_later() {
    let (service, sent) = (Service::new().await, Log::default());
    let _relay = service.start_relay(noting(&sent, |_| Ok(())));
    let slow = service.session().await;
    slow.run("BEGIN; SELECT surehook.publish('shop', 't', '{}', 'slow')").await;
    service.publish(event("quick")).await;
    service.outbox(State::Sent, 1).await;

    slow.run("COMMIT").await;

    assert_eq!(ids(&sent.wait(2).await), ["quick", "slow"]);
}

#[tokio::test]
async fn a_passing_fault_is_retried_while_followers_wait_and_other_keys_flow() {
    let (service, sent) = (Service::new().await, Log::default());
    for (id, key) in [("a1", "a"), ("a2", "a"), ("a3", "a"), ("b1", "b")] {
        service.publish(event(id).key(key)).await;
    }
    let healed = Arc::new(AtomicBool::new(false));
    let is_healed = healed.clone();
    let fails = move |row: &Outgoing| row.envelope.id == "a1" && !is_healed.load(Relaxed);
    let _relay =
        service.start_relay(noting(&sent, move |row| if fails(row) { passing() } else { Ok(()) }));

    assert_eq!(service.outbox(State::Sent, 1).await[0].event_id, "b1");
    let failed = service.outbox(State::Retrying, 1).await.remove(0);
    assert_eq!(failed.error.as_deref(), Some("try later"));
    assert!(failed.due_at.unwrap() - failed.created_at >= Duration::from_millis(500));
    service.outbox(State::Blocked, 2).await;
    healed.store(true, Relaxed);

    let rows = service.outbox(State::Sent, 4).await;
    assert_eq!((rows[1].attempts, rows[2].attempts, &rows[0].error), (1, 1, &None));
    assert!(ids(&sent.all()).ends_with(&["a1", "a2", "a3"]));
}

#[tokio::test]
async fn an_unknown_error_parks_its_row_and_raises_the_alert() {
    let (service, alerts) = (Service::new().await, Log::default());
    let noted = alerts.clone();
    let relay = service
        .relay(noting(&Log::default(), |row| match &*row.envelope.id {
            "bad" => Err(SendError::Unknown("what\0 is this".into())),
            "worse" => panic!("a bug"),
            _ => Ok(()),
        }))
        .on_parked(move |parked| {
            noted.push(parked.row.envelope.id);
            async { panic!("a bug in the alert") }
        });
    let metrics = relay.metrics();
    for (id, key) in [("bad", "a"), ("behind", "a"), ("worse", "b"), ("good", "c")] {
        service.publish(event(id).key(key)).await;
    }
    let _relay = Task::spawn(relay.concurrency(1).run(pending()));

    assert_eq!(alerts.wait(2).await, ["bad", "worse"]);
    let parked = service.outbox(State::Parked, 2).await;
    assert_eq!(parked[0].error.as_deref(), Some("what\u{FFFD} is this"));
    assert_eq!(parked[1].error.as_deref(), Some("the transport panicked: a bug"));
    assert_eq!(metrics.parked(), 2);
    assert_eq!(service.outbox(State::Sent, 1).await[0].event_id, "good");

    service.skip_outbox(parked[0].id).await.unwrap();
    assert_eq!(service.outbox(State::Sent, 2).await[0].event_id, "behind");
    service.retry_outbox(parked[1].id).await.unwrap();
    assert_eq!(alerts.wait(3).await[2], "worse");
}

#[tokio::test]
async fn the_rows_of_a_dead_relay_are_sent_again_under_the_same_id() {
    let (service, sent) = (Service::new().await, Log::default());
    let id = service.publish(Event::new("shop", "t", "{}")).await;
    let stuck = service.instance().relay(gated(&sent, &Semaphore::new(0).into(), Ok(())));
    let dying = Task::spawn(stuck.lease(SHORT_LEASE).run(pending()));
    sent.wait(1).await;

    drop(dying);
    let _relay = service.start_relay(noting(&sent, |_| Ok(())));

    service.outbox(State::Sent, 1).await;
    assert!(sent.all().len() >= 2 && ids(&sent.all()).iter().all(|sent| *sent == id));
}

#[tokio::test]
async fn a_slow_send_keeps_its_lease_and_is_finished_before_a_stop() {
    let (service, sent, gate) = (Service::new().await, Log::default(), Arc::new(Semaphore::new(0)));
    service.publish(event("a")).await;
    let stop = Notify::new();
    let relay = service.relay(gated(&sent, &gate, Ok(()))).lease(Duration::from_secs(3));

    tokio::join!(relay.run(stop.notified()), async {
        sent.wait(1).await;
        stop.notify_one();
        let due = async || service.outbox(State::Pending, 1).await[0].due_at;
        let first = due().await;
        surehook_testkit::eventually("a renewal", async || (due().await > first).then_some(()))
            .await;
        gate.add_permits(1);
    });

    assert_eq!((service.status().await.unwrap().outbox.pending, sent.all().len()), (0, 1));
}

#[tokio::test]
async fn a_success_stands_whichever_side_of_a_racing_failure_it_is_on() {
    for success_first in [true, false] {
        let (service, sent) = (Service::new().await, Log::default());
        service.publish(event("a")).await;
        let gates = [(); 2].map(|()| Arc::new(Semaphore::new(0)));
        let answers = [Ok(()), Err(SendError::Unknown("refused".into()))];
        let (stop, mut relays) = (tokio::sync::watch::Sender::new(false), Vec::new());
        // The first relay loses its lease in mid-send, as if it had been frozen.
        for (count, (gate, answer)) in gates.iter().zip(answers).enumerate() {
            service.database.query("UPDATE surehook.outbox SET due_at = now()").await;
            let relay = service.relay(gated(&sent, gate, answer)).concurrency(1);
            let mut stopped = stop.subscribe();
            let stopped = async move { drop(stopped.changed().await) };
            relays.push(tokio::spawn(relay.lease(Duration::from_hours(1)).run(stopped)));
            sent.wait(count + 1).await;
        }

        stop.send_replace(true);
        for at in if success_first { [0, 1] } else { [1, 0] } {
            gates[at].add_permits(1);
            (&mut relays[at]).await.unwrap();
        }

        assert_eq!(service.column("SELECT state FROM surehook.outbox").await, ["sent"]);
    }
}

#[tokio::test]
async fn a_row_waits_for_its_time_unless_the_other_side_can_delay_it() {
    struct Delaying;
    impl BatchTransport for Delaying {
        const DELAYS: bool = true;
        async fn send_batch(&self, rows: &[Outgoing]) -> Vec<Outcome> {
            vec![Outcome::Sent; rows.len()]
        }
    }
    let service = Service::new().await;
    let (now, soon) = (SystemTime::now(), Duration::from_millis(700));
    service.publish(event("tomorrow").key("k").deliver_at(now + Duration::from_hours(24))).await;
    service.publish(event("soon").key("k").deliver_at(now + soon)).await;
    service.publish(event("now").key("k")).await;
    let (sent, stop) = (Log::default(), Notify::new());

    tokio::join!(service.relay(noting(&sent, |_| Ok(()))).run(stop.notified()), async {
        assert!(service.outbox(State::Sent, 2).await[0].finished_at >= Some((now + soon).into()));
        stop.notify_one();
    });
    assert_eq!(sent.all().len(), 2, "tomorrow's row holds up neither");
    assert_eq!(service.status().await.unwrap().outbox.lag_seconds, 0.0);

    service.publish(event("early").deliver_at(now + Duration::from_hours(24))).await;
    let _relay = service.start_relay(Delaying);
    assert_eq!(service.outbox(State::Sent, 3).await[2].event_id, "early");
}

#[tokio::test]
async fn a_batch_that_fails_whole_counts_only_against_each_keys_first_row() {
    struct Refusing;
    impl BatchTransport for Refusing {
        async fn send_batch(&self, rows: &[Outgoing]) -> Vec<Outcome> {
            vec![Outcome::Failed(SendError::Unknown("no such app".into())); rows.len()]
        }
    }
    let service = Service::new().await;
    for event in [event("a1").key("a"), event("a2").key("a"), event("x"), event("y")] {
        service.publish(event).await;
    }
    let _relay = service.start_relay(Refusing);

    service.outbox(State::Parked, 3).await;
    let follower = service.outbox(State::Blocked, 1).await.remove(0);
    assert_eq!((&*follower.event_id, follower.attempts), ("a2", 0));
}

#[tokio::test(flavor = "multi_thread")]
async fn several_relays_keep_each_keys_order_while_an_old_transaction_stays_open() {
    let (service, sent) = (Service::new().await, Log::default());
    let unrelated = service.session().await;
    unrelated.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_current_xact_id()").await;
    let relay = |_| {
        let sent = sent.clone();
        let flaky = Via(move |row: Outgoing| {
            let sent = sent.clone();
            async move {
                tokio::time::sleep(Duration::from_millis(row.id as u64 % 3)).await;
                if row.id % 97 == 0 && row.attempt == 1 {
                    return passing();
                }
                sent.push(row);
                Ok(())
            }
        });
        let relay = service.instance().relay(flaky).batch_rows(7).lease(Duration::from_hours(1));
        Task::spawn(relay.run(pending()))
    };
    let _relays = [0, 1, 2].map(relay);

    let publisher = async |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..100 {
            service.publish(Event::new("shop", "t", "{}").key(random.u8(..5).to_string())).await;
        }
    };
    tokio::join!(publisher(1), publisher(2), publisher(3), publisher(4));

    service.outbox(State::Sent, 400).await;
    let mut last = HashMap::new();
    for Outgoing { envelope, .. } in sent.all() {
        let before = last.insert(envelope.key, envelope.sequence.unwrap()).unwrap_or(0);
        assert_eq!(envelope.sequence, Some(before + 1));
    }
    assert_eq!(last.values().sum::<i64>(), 400);
}
